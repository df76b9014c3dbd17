//! Parses a script, and lists the tables and functions that each statement names.

const SCRIPT: &str = "
    SELECT u.name, count(*) FROM users u JOIN app.orders o ON o.user_id = u.id GROUP BY 1;
    UPDATE users SET name = pg_catalog.lower(name) WHERE id IN (SELECT user_id FROM bans);
";

fn main() -> Result<(), pgloop::Error> {
    pgloop::parse(SCRIPT)?.for_each_statement(|statement| {
        println!("{}", statement.kind());
        statement.walk(|node| {
            let (what, name) = match node.kind() {
                "RangeVar" => ("table", node.text("relname")),
                "FuncCall" => ("function", node.text("funcname")),
                _ => return,
            };
            if let (Some(name), Some(offset)) = (name, node.offset()) {
                println!("  {what} {name}, at byte {offset}");
            }
        });
    });
    Ok(())
}
