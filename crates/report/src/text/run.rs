//! A run as text.

use pgloop_measure::{Details, Row, RunResult, shown_percent};

use super::wrap;
use crate::Table;
use crate::phrases::{self, counted, figure};

pub fn run(result: &RunResult) -> String {
    let mut text = format!("{}\n{}", facts(result), stages(result));
    if result.total_time.is_some() && result.stages.contains_key("portal") {
        text += "\nThe time of plan includes plan_cache, portal and protocol.\n";
    }
    if !result.why_total_differs.is_empty() {
        let why = result.why_total_differs.join(", and ");
        text += &format!("\n{}", wrap("", &format!("The total is not the loop's time: {why}.")));
    }
    text
}

fn facts(result: &RunResult) -> Table {
    let RunResult { workload, list, alloc, palloc, seconds, .. } = result;
    let mut design = format!("--alloc {alloc} --palloc {palloc}");
    design.extend(result.tuning.iter().map(|(key, size)| format!(" --{} {size}", key.replace('_', "-"))));
    let mut facts = Table::new(2);
    let in_a_transaction = |statements| match figure(statements).as_str() {
        "1" => format!("{workload}, 1 statement in a transaction"),
        statements => format!("{workload}, {statements} statements in a transaction"),
    };
    match result.details {
        Details::Sql(ref sql) => {
            facts.row(["workload", &in_a_transaction(sql.statements_per_transaction)]);
            phrases::scope(&sql.scope).iter().for_each(|scope| facts.row(["measured", scope]));
            design = format!("--list {list} {design} --xact {}", sql.xact);
            design.extend((sql.extra_pallocs > 0).then(|| format!(" --extra-pallocs {}", sql.extra_pallocs)));
        }
        Details::Sort {
            rows,
            work_mem,
            tuple_bytes,
            tuples_in_first_run,
            tuples_per_run,
            runs,
            merge_order,
            merge_passes,
        } => {
            let [work_mem, first, later, runs] =
                [work_mem >> 10, tuples_in_first_run, tuples_per_run, runs].map(|count| figure(count as f64));
            facts.row(["workload", &format!("sort, {} in {work_mem} kB", counted(rows, "row"))]);
            facts.row(["tuples", &format!("{tuple_bytes} bytes each; {first} in the first run, then {later}")]);
            facts.row(["runs", &format!("{runs}, at a merge order of {merge_order}")]);
            facts.row(["merge passes", &merge_passes.to_string()]);
        }
        Details::Trace { statements_per_transaction, alloc_percent, ref scope } => {
            facts.row(["workload", &in_a_transaction(statements_per_transaction)]);
            phrases::scope(scope).iter().for_each(|scope| facts.row(["measured", scope]));
            if alloc_percent < 100.0 {
                design += &format!(", for {} of the pallocs", shown_percent(alloc_percent));
            }
        }
        Details::Queue { changes } => {
            facts.row(["workload", &format!("queue, {} in a transaction", counted(changes, "change"))])
        }
    }
    facts.row(["design", &design]);
    let (clients, threads) = (counted(result.clients as u64, "client"), counted(result.threads as u64, "thread"));
    let transactions = counted(result.transactions, "transaction");
    facts.row(["ran", &format!("{transactions} in {seconds:.2} s, {clients} on {threads}")]);
    facts.row(["time", &format!("{} ns for each transaction", figure(result.ns_per_transaction))]);
    facts
}

/// A transaction's counts and times, with the subtotal that leaves out the least exact stage.
fn stages(RunResult { stages, total, total_time, details, .. }: &RunResult) -> Table {
    let mut table = Table::new(1);
    let columns = if total_time.is_some() { 6 } else { 4 };
    table.row(["stage", "pallocs", "list pallocs", "bytes", "ns", "95% interval"].into_iter().take(columns));
    let mut add = |label: &str, Row { counts, time }: &Row| {
        let (counts, whole) =
            ([counts.pallocs, counts.list_pallocs, counts.bytes].map(figure), |ns: f64| figure(ns.round()));
        let interval = time.and_then(|time| time.interval).map(|ends| ends.map(whole).join(" to "));
        table.row([label.to_owned()].into_iter().chain(counts).chain(time.map(|time| whole(time.ns))).chain(interval));
    };
    for (&stage, row) in stages {
        add(stage, row);
        if let ("rewrite", Details::Sql(sql)) = (stage, details) {
            add("through rewrite", &Row { counts: sql.through_rewrite, time: sql.through_rewrite_time });
        }
    }
    if stages.len() > 1 {
        add("total", &Row { counts: *total, time: *total_time });
    }
    table
}
