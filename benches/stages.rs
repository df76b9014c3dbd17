//! The SELECT workloads through each stage, under each layout that is compiled in.
//!
//! Criterion times one benchmark after another, so drift in the machine's speed passes for a difference. The summary at
//! the end therefore compares the layouts again, by the method of `pgloop compare`.

#[cfg(feature = "compare")]
#[path = "stages/summary.rs"]
mod summary;

use std::collections::BTreeSet;
use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use pgloop::layout::Array;
use pgloop::{Allocator, Run, Stage, Workload};
use pgloop_list::Using;
use pgloop_memory::{Context, Mcx};
use pgloop_parser::parse;

#[global_allocator]
static GLOBAL: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The workloads and stages that no filter left out.
type Measured = BTreeSet<(&'static str, Stage)>;

fn main() {
    #[cfg(feature = "compare")]
    let processes = pgloop::Processes::start(summary::layouts);
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .sample_size(20)
        .nresamples(5_000)
        .configure_from_args();
    let mut measured = Measured::new();
    for name in Workload::builtin_names() {
        let workload = Workload::builtin(name).expect("a built-in workload loads");
        if workload.statements().all(is_select) {
            bench_workload(&mut criterion, name, &workload, &mut measured);
        }
    }
    bench_parsers(&mut criterion);
    criterion.final_summary();
    #[cfg(feature = "compare")]
    if pgloop::lists().len() > 1 && std::env::args().any(|argument| argument == "--bench") {
        summary::print(processes, &measured);
    }
}

fn is_select(sql: &str) -> bool {
    let mut selects = true;
    let script = pgloop::parse(sql).expect("a built-in statement parses");
    script.for_each_statement(|statement| selects &= statement.kind() == "SelectStmt");
    selects
}

fn bench_workload(criterion: &mut Criterion, name: &'static str, workload: &Workload, measured: &mut Measured) {
    let statements = workload.statements().count() as f64;
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    for &stage in Stage::ALL {
        for list in pgloop::lists() {
            let mut runner = None;
            group.bench_function(format!("{stage}/{list}"), |bencher| {
                let start = || Run::new().stage(stage).list(list).start(workload).expect("a built-in workload runs");
                let runner = runner.get_or_insert_with(start);
                bencher.iter_custom(|transactions| runner.run(transactions).expect("a built-in workload runs"));
            });
            // A filter may have left the benchmark out.
            if let Some(runner) = runner {
                let counts = runner.total_counts();
                let (pallocs, by_lists) = (counts.pallocs / statements, counts.list_pallocs / statements);
                println!("{:24}pallocs: {pallocs:.0} for each statement, {by_lists:.0} by lists\n", "");
                measured.insert((name, stage));
            }
        }
    }
    group.finish();
}

/// The main parser beside `select.pest`, which builds the same tree. Neither has the driver's work of pasting variables.
fn bench_parsers(criterion: &mut Criterion) {
    const SQL: &str = "SELECT abalance FROM pgbench_accounts WHERE aid = 1";
    let mut context = Context::new(Allocator::Aset);
    let mut group = criterion.benchmark_group("parsers");
    group.bench_function("hand-written", |bencher| {
        bencher
            .iter(|| context.scope(&(), |mcx: Mcx<'_, Using<Array>>, _| parse(mcx, black_box(SQL)).expect(SQL).len()));
    });
    group.bench_function("select.pest", |bencher| {
        bencher.iter(|| {
            context.scope(&(), |mcx: Mcx<'_, Using<Array>>, _| pgloop_peg::parse(mcx, black_box(SQL)).expect(SQL).len())
        });
    });
    group.finish();
}
