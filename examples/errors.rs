//! Shows an error's fields, and the token that it points at.

fn main() {
    let catalog = pgloop::Catalog::from_ddl("CREATE TABLE users (id bigint, name text)");
    for sql in ["SELECT id,\n       nmae FROM users", "SELECT id FROM users WHERE id >= name", "SELECT (1"] {
        let error = catalog.describe(sql).expect_err("each statement has a mistake");
        println!("{error:#}");
        if let Some(span) = error.span() {
            println!("{} at bytes {span:?}: {:?}\n", error.sqlstate(), &sql[span.clone()]);
        }
    }
}
