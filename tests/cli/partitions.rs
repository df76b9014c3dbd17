//! What partitions cost, and the steps that a plan keeps for an executor. `tests/plans/cases` has the plans.

use pgloop_base::SourceFile;
use pgloop_list::Plain;
use pgloop_list::Using;
use pgloop_memory::{Allocator, Context};
use pgloop_nodes::plan::{PartitionPlace, PlanKind};
use pgloop_nodes::prelude::*;

use crate::plan_checker::NoDefinitions;
use crate::support::Folder;

fn table(strategy: &str, count: usize) -> String {
    let partitions = (0..count).map(|at| {
        let bound = match strategy {
            "RANGE" => format!("FROM ({at}) TO ({})", at + 1),
            "LIST" => format!("IN ({at})"),
            _ => format!("WITH (MODULUS {count}, REMAINDER {at})"),
        };
        format!("CREATE TABLE t_{at} PARTITION OF t FOR VALUES {bound};\n")
    });
    format!("CREATE TABLE t (k int PRIMARY KEY, v int) PARTITION BY {strategy} (k);\n{}", String::from_iter(partitions))
}

fn pallocs(schema: &str, sql: &str) -> u64 {
    let folder = Folder::new();
    folder.write("s.sql", schema);
    folder.write("q.sql", sql);
    folder.run("run -t 1 --format json --schema s.sql -f q.sql").json()["stages"]["plan"]["pallocs"].as_f64().unwrap()
        as u64
}

#[test]
fn a_partition_that_is_pruned_costs_nothing() {
    for strategy in ["RANGE", "LIST", "HASH"] {
        let counts = [(16, 7), (1_024, 7), (1_024, 1_000)]
            .map(|(count, key)| pallocs(&table(strategy, count), &format!("SELECT * FROM t WHERE k = {key}")));
        assert_eq!(counts, [counts[0]; 3], "{strategy}");
    }
}

#[test]
fn joins_and_orders_grow_with_the_partitions() {
    for sql in ["SELECT * FROM t a JOIN t b USING (k)", "SELECT * FROM t ORDER BY k"] {
        let [few, many] = [100, 1_000].map(|count| pallocs(&table("RANGE", count), sql));
        assert!(many <= 10 * few, "{sql}: {few} and {many}");
    }
}

/// For the Append at the top of a plan: when it prunes, and where it has each partition.
fn pruning(sql: &str) -> Option<(bool, bool, Vec<PartitionPlace>)> {
    let loaded = pgloop_schema::load(&[SourceFile::new("s.sql", table("RANGE", 3)).into()], &Default::default());
    Context::new(Allocator::Aset).scope(&loaded.catalog.unwrap(), |mcx: Mcx<'_, Using<Plain>>, catalog| {
        let raw = pgloop_parser::parse(mcx, sql).unwrap().single().unwrap();
        let query = pgloop_analyzer::analyze(mcx, catalog, raw).unwrap().query;
        let planned = pgloop_planner::plan(mcx, catalog, &NoDefinitions, query).unwrap();
        let PlanKind::Append { pruning, .. } = planned.plan.kind.get() else { panic!("{sql} has no Append") };
        pruning.first().map(|it| (it.at_start.is_some(), it.on_change.is_some(), it.places.to_vec()))
    })
}

#[test]
fn a_generic_plan_keeps_the_steps_that_need_values() {
    use PartitionPlace::{Absent, Member};
    let all = vec![Member(0), Member(1), Member(2)];
    assert_eq!(pruning("SELECT * FROM t WHERE k = $1"), Some((true, false, all.clone())));
    assert_eq!(pruning("SELECT * FROM t WHERE k = (SELECT 1)"), Some((false, true, all)));
    assert_eq!(
        pruning("SELECT * FROM t WHERE k > 0 AND k >= 1 AND k < $1"),
        Some((true, false, vec![Absent, Member(0), Member(1)]))
    );
    assert_eq!(pruning("SELECT * FROM t WHERE k >= 1 AND v = $1"), None);
    assert_eq!(pruning("SELECT * FROM t WHERE k = (random() * 3)::int"), None);
}
