//! The workloads in `workloads/`, embedded in the binary.

use pgloop_base::SourceFile;
use pgloop_workload::Input;

use crate::sized::{self, Growth, USUAL_PARTITIONS};

/// A workload that needs no files.
#[derive(Debug)]
pub(crate) struct Builtin {
    /// What `WORKLOAD` and `-b` call it.
    pub(crate) name: &'static str,
    /// One line.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) description: &'static str,
    /// A pgbench script, for when it is given no size. One without is always generated.
    script: Option<&'static str>,
    /// Only one that takes a size has this.
    pub(crate) growth: Option<Growth>,
    /// The tables that it needs.
    pub(crate) schema: &'static BuiltinSchema,
}

/// The tables of a built-in workload. No two schemas share a table's name, so any can be loaded together.
#[derive(Debug)]
pub(crate) struct BuiltinSchema {
    /// What messages call it.
    pub(crate) name: &'static str,
    /// For a number of partitions.
    ddl: fn(u32) -> String,
    /// SQL that fills its tables on a real server, once `:scale` and `:size` are replaced.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    rows: &'static str,
}

macro_rules! schema {
    ($name:literal) => {
        schema!($name, |_| include_str!(concat!("../../workloads/", $name, ".schema.sql")).into())
    };
    ($name:literal, $ddl:expr) => {
        BuiltinSchema {
            name: concat!("<builtin: ", $name, " schema>"),
            ddl: $ddl,
            rows: include_str!(concat!("../../workloads/", $name, ".rows.sql")),
        }
    };
}

/// pgbench's tables, which are the default schema.
pub(crate) static PGBENCH_SCHEMA: BuiltinSchema = schema!("pgbench");
static SHOP_SCHEMA: BuiltinSchema = schema!("shop");
static RANGE_SCHEMA: BuiltinSchema = schema!("readings", sized::range_schema);
static HASH_SCHEMA: BuiltinSchema = schema!("samples", sized::hash_schema);

macro_rules! builtins {
    (
        $($name:literal, $schema:ident, $growth:expr, $description:literal;)+
        generated: $($own_name:literal, $own_schema:ident, $own_growth:expr, $own_description:literal;)+
    ) => {
        &[
            $(Builtin {
                name: $name,
                description: $description,
                script: Some(include_str!(concat!("../../workloads/", $name, ".sql"))),
                growth: $growth,
                schema: &$schema,
            },)+
            $(Builtin {
                name: $own_name,
                description: $own_description,
                script: None,
                growth: Some($own_growth),
                schema: &$own_schema,
            },)+
        ]
    };
}

/// Every built-in workload. The first is the default.
pub(crate) static BUILTINS: &[Builtin] = builtins! {
    "select-only", PGBENCH_SCHEMA, None, "pgbench -S: one column of one row, by its key";
    "simple-update", PGBENCH_SCHEMA, None, "pgbench -N: an UPDATE, a SELECT and an INSERT";
    "tpcb-like", PGBENCH_SCHEMA, None, "pgbench's default: three UPDATEs, a SELECT and an INSERT";
    "four-columns", PGBENCH_SCHEMA, None, "four columns of one row, as in the array list's thread";
    "select-1", PGBENCH_SCHEMA, None, "SELECT 1: the least that a statement costs";
    "wide-targetlist", PGBENCH_SCHEMA, Some(sized::TARGETS), "100 output columns, or --size";
    "long-arguments", PGBENCH_SCHEMA, None, "calls with 48, 24 and 12 arguments";
    "long-in-list", PGBENCH_SCHEMA, Some(sized::IN_LIST), "an IN list of 200 keys, or --size";
    "many-joins", SHOP_SCHEMA, Some(sized::JOINS), "a join of nine tables, or --size";
    "views", SHOP_SCHEMA, None, "four views, three levels deep";
    "analytic", SHOP_SCHEMA, None, "four reports: grouping, CTEs, a window, subqueries and UNION ALL";
    generated:
    "partitions", RANGE_SCHEMA, sized::RANGE_LOOKUP, "a lookup by timestamptz in 64 partitions, or --size";
    "partitions-scan", RANGE_SCHEMA, sized::RANGE_SCAN, "all of those partitions, in the order of their key";
    "partitions-join", RANGE_SCHEMA, sized::RANGE_JOIN, "all of those partitions, joined to themselves";
    "hash-partitions", HASH_SCHEMA, sized::HASH_LOOKUP, "a lookup by integer in 64 hash partitions, or --size";
    "hash-partitions-scan", HASH_SCHEMA, sized::HASH_SCAN, "all of those partitions, in the order of their key";
    "hash-partitions-join", HASH_SCHEMA, sized::HASH_JOIN, "all of those partitions, joined to themselves";
};

impl Builtin {
    /// The workload with this name, or the only one whose name starts with it.
    ///
    /// A prefix that pgbench accepts, such as `se`, means what it means to pgbench.
    pub(crate) fn find(name: &str) -> Result<&'static Builtin, String> {
        const PGBENCH_BUILTINS: usize = 3;
        if let Some(exact) = BUILTINS.iter().find(|builtin| builtin.name == name) {
            return Ok(exact);
        }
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
    #[cfg(feature = "cli")]
    pub(crate) fn find_weighted(text: &str) -> Result<(&'static Builtin, u32), String> {
        let (name, weight) = pgloop_workload::split_weight(text).map_err(|error| error.to_string())?;
        Ok((Builtin::find(name)?, weight))
    }

    /// Its script, ready to load. `size` counts only if it takes one.
    pub(crate) fn input(&self, weight: u32, size: Option<u32>) -> Input {
        let script = match self.growth.as_ref().filter(|_| size.is_some() || self.script.is_none()) {
            Some(growth) => (growth.script)(size.unwrap_or(USUAL_PARTITIONS)),
            None => self.script.unwrap_or_default().to_owned(),
        };
        Input::Script { source: SourceFile::new(&format!("<builtin: {}>", self.name), script), weight }
    }
}

impl BuiltinSchema {
    /// Its DDL, ready to load.
    pub(crate) fn source(&self, size: Option<u32>) -> SourceFile {
        SourceFile::new(self.name, (self.ddl)(size.unwrap_or(USUAL_PARTITIONS)))
    }

    /// The SQL that fills it.
    #[cfg(feature = "cli")]
    pub(crate) fn rows(&self, scale: i64, size: Option<u32>) -> SourceFile {
        let sql = self.rows.replace(":scale", &format!("{scale}::bigint"));
        SourceFile::new(self.name, sql.replace(":size", &size.unwrap_or(USUAL_PARTITIONS).to_string()))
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
    fn each_builtin_loads_cleanly() {
        for builtin in BUILTINS {
            let workload = Workload::load(&[builtin.input(1, None)], &Options::default()).unwrap();
            let mut texts = workload.statements().iter().map(|statement| statement.text.as_str());
            assert_eq!(workload.warnings(), [], "{}", builtin.name);
            let has_variable = |text: &str| text.split(':').skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
            assert!(!texts.any(has_variable), "{} leaves a variable undefined", builtin.name);
            assert_eq!(Builtin::find(builtin.name).unwrap().name, builtin.name);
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
