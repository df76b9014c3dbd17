//! Loads a catalog from a file and from text, and shows what could not be loaded.

fn main() -> Result<(), pgloop::Error> {
    let catalog = pgloop::Catalog::builder()
        .path(concat!(env!("CARGO_MANIFEST_DIR"), "/workloads/pgbench.schema.sql"))
        .ddl("CREATE SCHEMA reports; CREATE VIEW reports.rich AS SELECT aid FROM pgbench_accounts WHERE abalance > 0")
        .ddl("ALTER TABLE missing ADD COLUMN note text")
        .search_path(["reports", "public"])
        .build()?;
    for warning in catalog.warnings() {
        println!("warning: {warning}");
    }
    println!("{:?}", catalog.describe("TABLE rich")?.columns);
    Ok(())
}
