//! The SELECT workloads through each stage, under each layout that is compiled in.
//!
//! Criterion times one benchmark after another, so drift in the machine's speed passes for a difference. The summary at
//! the end therefore times the layouts again in alternation. For a verdict, use `pgloop compare`.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use pgloop::layout::Array;
use pgloop::{Allocator, Run, Runner, Stage, Workload};
use pgloop_list::Using;
use pgloop_memory::{Context, Mcx};
use pgloop_parser::{parse, peg};

#[global_allocator]
static GLOBAL: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SUMMARY_ROUNDS: usize = 101;
const SUMMARY_BATCH: Duration = Duration::from_micros(300);

/// For each workload and stage that ran, a runner for each layout.
type Measured = BTreeMap<(Stage, &'static str), Vec<(&'static str, Runner)>>;

fn main() {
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
    if pgloop::lists().len() > 1 && std::env::args().any(|argument| argument == "--bench") {
        summarize(&mut measured);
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
                bencher.iter_custom(|transactions| time(runner, transactions));
            });
            // A filter may have left the benchmark out.
            if let Some(runner) = runner {
                let counts = runner.total_counts();
                let (pallocs, by_lists) = (counts.pallocs / statements, counts.list_pallocs / statements);
                println!("{:24}pallocs: {pallocs:.0} for each statement, {by_lists:.0} by lists\n", "");
                measured.entry((stage, name)).or_default().push((list, runner));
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
            context.scope(&(), |mcx: Mcx<'_, Using<Array>>, _| peg::parse(mcx, black_box(SQL)).expect(SQL).len())
        });
    });
    group.finish();
}

fn time(runner: &mut Runner, transactions: u64) -> Duration {
    runner.run(transactions).expect("a built-in workload runs")
}

/// Prints each layout's time as a share of the first's: the geometric mean over the workloads.
fn summarize(measured: &mut Measured) {
    let lists = pgloop::lists();
    println!("Time through each stage, relative to {} (geometric mean of paired medians)", lists[0]);
    println!("{:8}{}", "", lists.iter().map(|list| format!("{list:>20}")).collect::<String>());
    for &stage in Stage::ALL {
        let complete =
            measured.iter_mut().filter(|((last, _), runners)| *last == stage && runners.len() == lists.len());
        let workloads: Vec<Vec<f64>> = complete.map(|(_, runners)| log_ratios(runners)).collect();
        let mean = |list: usize| workloads.iter().map(|ratios| ratios[list]).sum::<f64>() / workloads.len() as f64;
        if !workloads.is_empty() {
            println!(
                "{stage:8}{}",
                (0..lists.len()).map(|list| format!("{:20.3}", mean(list).exp())).collect::<String>()
            );
        }
    }
}

/// For each runner, the median over the rounds of the logarithm of its time over the first's.
fn log_ratios(runners: &mut [(&str, Runner)]) -> Vec<f64> {
    let batch = SUMMARY_BATCH.div_duration_f64(time(&mut runners[0].1, 10) / 10).max(1.0) as u64;
    let mut ratios = vec![Vec::new(); runners.len()];
    for round in 0..SUMMARY_ROUNDS {
        let mut seconds = vec![0.0; runners.len()];
        for turn in 0..runners.len() {
            let arm = (round + turn) % runners.len();
            seconds[arm] = time(&mut runners[arm].1, batch).as_secs_f64();
        }
        ratios.iter_mut().zip(&seconds).for_each(|(ratios, own)| ratios.push((own / seconds[0]).ln()));
    }
    ratios.iter_mut().map(|ratios| *ratios.select_nth_unstable_by(SUMMARY_ROUNDS / 2, f64::total_cmp).1).collect()
}
