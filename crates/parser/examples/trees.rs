//! Reads SQL texts, one JSON string on each line, and prints the tree or the error of each as a line of JSON.
//!
//! `tools/compare_parser.py` compares this with libpg_query.

use std::io::{self, BufRead, Write};

use pgloop_list::Plain;
use pgloop_list::Using;
use pgloop_memory::{Allocator, Context, Mcx};
use serde_json::json;

fn main() -> io::Result<()> {
    let mut context = Context::new(Allocator::Aset);
    let mut out = io::BufWriter::new(io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let sql: String = serde_json::from_str(&line?)?;
        let reply = context.scope(&(), |mcx: Mcx<'_, Using<Plain>>, _| match pgloop_parser::parse(mcx, &sql) {
            Ok(statements) => {
                let trees = statements.iter().map(|raw| {
                    let mut tree = String::new();
                    pgloop_nodes::raw::write_json(&raw.stmt, &mut tree);
                    tree
                });
                format!("[{}]", trees.collect::<Vec<_>>().join(","))
            }
            Err(error) => {
                json!({"sqlstate": error.sqlstate().as_str(), "message": error.message(), "position": error.position(&sql)}).to_string()
            }
        });
        writeln!(out, "{reply}")?;
    }
    out.flush()
}
