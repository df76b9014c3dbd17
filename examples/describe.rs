//! Types a statement's columns and parameters, as a server's Describe does.

fn main() -> Result<(), pgloop::Error> {
    let catalog = pgloop::Catalog::from_ddl("CREATE TABLE orders (id bigint PRIMARY KEY, total numeric, placed date)");
    let description =
        catalog.describe("SELECT placed, sum(total) AS total FROM orders WHERE id = ANY($1) GROUP BY 1 LIMIT $2")?;
    for column in &description.columns {
        println!("column {}: {}", column.name, column.type_name);
    }
    for (index, type_name) in description.params.iter().enumerate() {
        println!("${}: {type_name}", index + 1);
    }
    Ok(())
}
