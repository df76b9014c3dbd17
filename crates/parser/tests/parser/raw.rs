//! The other entry points, and what can be done with their trees.

use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::walk::{self, Visitor};
use pgloop_nodes::raw::{AConst, Expr, Value};

use crate::in_context;

#[test]
fn an_expression_starts_at_its_leftmost_token() {
    // A field selection has no place in a server's errors, so the cast is the leftmost.
    for (sql, offset) in [("(a + b) * c", 1), (" int '1' IS NULL", 1), ("(a).b::t IN (SELECT)", 5), ("NOT a", 0)] {
        let location = in_context(|mcx| pgloop_parser::parse_expr(mcx, sql).unwrap().location());
        assert_eq!(location, Location::new(offset), "{sql}");
    }
}

#[test]
fn a_type_name_is_all_of_its_text() {
    let names =
        |sql| in_context(|mcx| pgloop_parser::parse_type_name(mcx, sql).map(|name| format!("{:?}", name.names)));
    assert_eq!(names("double precision[]").unwrap(), r#"["pg_catalog", "float8"]"#);
    assert_eq!(names("int a").unwrap_err().message(), r#"syntax error at or near "a""#);
}

#[test]
fn the_walker_meets_each_expression_once() {
    struct Integers(Vec<i32>);
    impl<'m, D: Design> Visitor<'m, D> for Integers {
        fn expr(&mut self, node: Expr<'m, D>) -> Result<()> {
            if let Some(AConst { val: Value::Integer(number), .. }) = node.get() {
                self.0.push(*number);
            }
            walk::expr(self, node)
        }
    }
    let sql =
        "WITH a AS (SELECT 1 UNION VALUES (2) LIMIT 3) UPDATE t SET (b, c) = (SELECT f(4) OVER (ORDER BY 5)), d[6] = 7
               FROM g(8) JOIN (SELECT 9) s ON CASE WHEN 10 THEN 11 END WHERE e IN (12) RETURNING JSON_ARRAY(13)";
    let mut seen = Integers(Vec::new());
    in_context(|mcx| seen.stmt(pgloop_parser::parse(mcx, sql)?.first().unwrap().stmt.preparable().unwrap())).unwrap();
    assert_eq!(seen.0, Vec::from_iter(1..=13));
}
