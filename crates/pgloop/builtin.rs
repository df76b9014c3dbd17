//! The workloads in `workloads/`, embedded in the binary.

use pgloop_base::SourceFile;
use pgloop_workload::{Input, split_weight};

/// A workload that needs no files.
#[derive(Debug, PartialEq, Eq)]
pub struct Builtin {
    /// What `WORKLOAD` and `-b` call it.
    pub name: &'static str,
    /// One line.
    pub description: &'static str,
    /// A pgbench script.
    pub script: &'static str,
    /// The tables that it needs.
    pub schema: &'static BuiltinSchema,
    /// Whether it holds only SELECTs, and so is measured by `cargo bench`.
    pub is_select: bool,
}

/// The DDL of a built-in workload. No two schemas share a table's name, so any can be loaded together.
#[derive(Debug, PartialEq, Eq)]
pub struct BuiltinSchema {
    /// What messages call it.
    pub name: &'static str,
    /// Its text.
    pub ddl: &'static str,
}

/// pgbench's tables, which are the default schema.
pub static PGBENCH_SCHEMA: BuiltinSchema =
    BuiltinSchema { name: "<builtin: pgbench schema>", ddl: include_str!("../../workloads/pgbench.schema.sql") };

static SHOP_SCHEMA: BuiltinSchema =
    BuiltinSchema { name: "<builtin: shop schema>", ddl: include_str!("../../workloads/shop.schema.sql") };

macro_rules! builtins {
    ($($name:literal, $schema:ident, is_select: $is_select:literal, $description:literal;)+) => {
        &[$(Builtin {
            name: $name,
            description: $description,
            script: include_str!(concat!("../../workloads/", $name, ".sql")),
            schema: &$schema,
            is_select: $is_select,
        }),+]
    };
}

/// Every built-in workload. The first is the default.
pub static BUILTINS: &[Builtin] = builtins! {
    "select-only", PGBENCH_SCHEMA, is_select: true, "pgbench -S: one column of one row, by its key";
    "simple-update", PGBENCH_SCHEMA, is_select: false, "pgbench -N: an UPDATE, a SELECT and an INSERT";
    "tpcb-like", PGBENCH_SCHEMA, is_select: false, "pgbench's default: three UPDATEs, a SELECT and an INSERT";
    "four-columns", PGBENCH_SCHEMA, is_select: true, "four columns of one row, as in the array list's thread";
    "select-1", PGBENCH_SCHEMA, is_select: true, "SELECT 1: the least that a statement costs";
    "wide-targetlist", PGBENCH_SCHEMA, is_select: true, "100 output columns";
    "long-arguments", PGBENCH_SCHEMA, is_select: true, "calls with 48, 24 and 12 arguments";
    "long-in-list", PGBENCH_SCHEMA, is_select: true, "an IN list of 200 keys";
    "many-joins", SHOP_SCHEMA, is_select: true, "a join of nine tables";
    "views", SHOP_SCHEMA, is_select: true, "four views, three levels deep";
    "analytic", SHOP_SCHEMA, is_select: true, "four reports: grouping, CTEs, a window, subqueries and UNION ALL";
};

impl Builtin {
    /// The workload with this name, or the only one whose name starts with it.
    ///
    /// A prefix that pgbench accepts, such as `se`, means what it means to pgbench.
    pub fn find(name: &str) -> Result<&'static Builtin, String> {
        const PGBENCH_BUILTINS: usize = 3;
        for group in [&BUILTINS[..PGBENCH_BUILTINS], BUILTINS] {
            let matches: Vec<_> = group.iter().filter(|builtin| builtin.name.starts_with(name)).collect();
            match matches[..] {
                [] => {}
                [only] => return Ok(only),
                _ => return Err(format!("\"{name}\" is ambiguous: it may be {}", names(matches))),
            }
        }
        Err(format!("no built-in workload is named \"{name}\"; there are {}", names(BUILTINS)))
    }

    /// `NAME[@WEIGHT]`, as `-b` takes it.
    pub fn find_weighted(text: &str) -> Result<(&'static Builtin, u32), String> {
        let (name, weight) = split_weight(text).map_err(|error| error.to_string())?;
        Ok((Builtin::find(name)?, weight))
    }

    /// Its script, ready to load.
    pub fn input(&self, weight: u32) -> Input {
        Input::Script { source: SourceFile::new(&format!("<builtin: {}>", self.name), self.script), weight }
    }
}

impl BuiltinSchema {
    /// Its DDL, ready to load.
    pub fn source(&self) -> SourceFile {
        SourceFile::new(self.name, self.ddl)
    }
}

fn names<'b>(builtins: impl IntoIterator<Item = &'b Builtin>) -> String {
    builtins.into_iter().map(|builtin| builtin.name).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use pgloop_workload::{Options, Workload};

    use super::*;

    #[test]
    fn each_builtin_loads_cleanly_and_says_whether_it_only_selects() {
        for builtin in BUILTINS {
            let workload = Workload::load(&[builtin.input(1)], &Options::default()).unwrap();
            let mut texts = workload.statements().iter().map(|statement| statement.text.as_str());
            assert_eq!(workload.warnings(), [], "{}", builtin.name);
            assert!(texts.clone().all(|text| !text.contains(':')), "{} leaves a variable undefined", builtin.name);
            assert_eq!(texts.all(|text| text.starts_with("SELECT") || text.starts_with("WITH")), builtin.is_select);
            assert_eq!(Builtin::find(builtin.name), Ok(builtin));
        }
    }

    #[test]
    fn a_unique_prefix_names_a_builtin() {
        let found = |text| Builtin::find_weighted(text).map(|(builtin, weight)| (builtin.name, weight));
        assert_eq!(found("se@9"), Ok(("select-only", 9)));
        assert_eq!(found("wide"), Ok(("wide-targetlist", 1)));
        assert_eq!(found("long"), Err("\"long\" is ambiguous: it may be long-arguments, long-in-list".into()));
        assert!(
            found("tpch").unwrap_err().starts_with("no built-in workload is named \"tpch\"; there are select-only")
        );
    }
}
