//! The tables and facts of a report on real servers, which the text and the page both show.

use pgloop_measure::{
    BuildResult, Comparison, CountChanges, Counterpart, Counts, Server, ServerReport, Side, Usage, redact,
};

use crate::grid::{Grid, row};
use crate::phrases::{self, counted, figure, signed, span};

/// Longer names are given numbers in the heads of columns.
const LONGEST_HEADING: usize = 18;

type Cell<'c> = &'c dyn Fn(&Usage) -> Option<String>;
type SideCell<'c> = Box<dyn Fn(&Side) -> Option<String> + 'c>;

pub(crate) fn headline(report: &ServerReport) -> String {
    let workload = redact::words(&report.workload);
    match (&report.baseline, report.results.first()) {
        (Some(baseline), Some(first)) => {
            let ns = figure(first.change.baseline_ns);
            format!("{workload}: against {baseline}, which takes {ns} ns for each statement")
        }
        _ => workload,
    }
}

/// For pgloop's own arms.
pub(crate) fn own_headline(Comparison { baseline, control, results, unit, .. }: &Comparison) -> String {
    let ns = figure(results.first().unwrap_or(control).change.baseline_ns);
    format!("pgloop, in the same rounds: against {baseline}, which takes {ns} ns for each {unit}")
}

/// A server's change in pallocs and in bytes for one statement, if both it and the baseline were counted.
pub(crate) fn amounts(report: &ServerReport, result: usize) -> Option<[f64; 2]> {
    let (before, after) =
        (report.servers.first()?.side.total.counts?, report.servers.get(result + 1)?.side.total.counts?);
    Some(
        [after.pallocs - before.pallocs, after.bytes - before.bytes]
            .map(|change| change / report.statements_per_transaction),
    )
}

/// What differs comes first. Each list of sites or contexts has at most `shown`.
pub(crate) fn grids(report: &ServerReport, shown: usize) -> Vec<Grid> {
    let mut grids = Vec::new();
    for (at, server) in report.servers.iter().enumerate().skip(1) {
        if let Some(changes) = report.differences.get(at - 1).filter(|_| shown > 0) {
            grids.extend([changed_callers(changes, shown), changed_sites(changes, shown)]);
            grids.push(changed_contexts(&report.servers[0], server, shown));
        }
        grids.extend(report.results.get(at - 1).map(changed_stages));
    }
    let pallocs = |usage: &Usage| usage.counts.map(|counts| with_lists(counts.pallocs, counts.list_pallocs));
    grids.push(by_stage(report, "pallocs (by lists)", &pallocs));
    if let [server] = &report.servers[..] {
        grids.push(by_stage(report, "bytes", &|usage| usage.counts.map(|counts| figure(counts.bytes))));
        let sites = server
            .sites
            .iter()
            .map(|site| (&*site.stage, &*site.function, site.counts.pallocs, site.counts.list_pallocs));
        grids.extend([memory(report), contexts(server, shown), busiest(&heading(report, 0), sites.collect(), shown)]);
        grids.extend(report.pgloop.iter().map(|model| {
            let sites = model.sites.iter().map(|site| (&*site.stage, &*site.function, site.pallocs, site.list_pallocs));
            busiest("pgloop", sites.collect(), shown)
        }));
        grids.extend(report.pgloop.iter().map(|model| side_by_side(&model.counterparts, shown)));
    } else {
        grids.push(memory(report));
    }
    if report.results.is_empty() || report.pgloop.is_some() {
        grids.extend([by_stage(report, "ns", &|usage| usage.ns.map(|ns| figure(ns.round()))), speeds(report)]);
    }
    grids.retain(|grid| grid.rows.len() > 1);
    grids
}

/// What was measured on what, and how; each fact after its label.
pub(crate) fn facts(report: &ServerReport) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    let statements = figure(report.statements_per_transaction);
    let noun = if statements == "1" { "statement" } else { "statements" };
    facts.push(("tables", format!("are for a mean transaction, of {statements} {noun}")));
    for (at, Server { build, .. }) in report.servers.iter().enumerate() {
        let number = if heading(report, at) == build.name { String::new() } else { format!("({}) ", at + 1) };
        let level =
            Vec::from_iter(build.flags.iter().filter(|flag| flag.starts_with("-O") || flag.starts_with("-flto")));
        let level: String = level.iter().map(|flag| format!(" {flag}")).collect();
        facts.push(("server", format!("{number}{}: {}, {}{level}", build.name, build.version, build.compiler)));
    }
    if let Some(own) = &report.pgloop {
        let design = format!("--list {} --alloc {} --palloc {}", own.list, own.alloc, own.palloc);
        facts.push(("pgloop", [vec![design], own.settings.flags()].concat().join(" ")));
    }
    let own = report.pgloop.iter().filter_map(|model| model.comparison.as_deref()).flat_map(phrases::method);
    facts.extend(
        own.filter(|(label, _)| !matches!(*label, "all arms" | "machine" | "command"))
            .map(|(label, fact)| ("pgloop", format!("{label}: {fact}"))),
    );
    facts.push(match report.executes {
        true => ("not seen", "the client, the network, waits, other sessions and the server's other processes".into()),
        false => {
            let unseen = "execution, the protocol, the plan cache, transactions, and locks, which are taken only once";
            ("not seen", format!("{unseen}; --execute sees those, and its verdict can be the opposite"))
        }
    });
    if report.server_starts > 0 {
        facts.extend(sampling(report));
    }
    facts.extend(report.warnings.iter().map(|warning| ("warning", warning.clone())));
    let [machine, command] = [&report.machine.to_string(), &report.command].map(|text| redact::words(text));
    facts.into_iter().chain([("machine", machine), ("command", command)]).collect()
}

fn sampling(report: &ServerReport) -> Vec<(&'static str, String)> {
    let ServerReport { server_starts, seconds, margin_percent, seed, placement_percent, .. } = report;
    let placement = match report.relinked {
        _ if report.results.is_empty() => None,
        true => Some("sampled: each start had the code linked in a new order".to_owned()),
        false if *placement_percent > 0.0 => Some(format!(
            "not sampled, as the servers were not linked anew; intervals allow an SD of {placement_percent:.1}% for it"
        )),
        false => Some("the same, as the servers are one program".to_owned()),
    };
    let clock = if report.executes { "; times are the backend's CPU time" } else { "" };
    let starts = counted(*server_starts as u64, "start");
    let sample = format!("{starts} of each server in {seconds:.1} s; margin {margin_percent}%; seed {seed}{clock}");
    let state = phrases::state(report.results.iter().map(|result| result.state_percent));
    let facts = placement.map(|text| ("placement", text)).into_iter().chain([("sample", sample)]);
    facts.chain(state).chain(report.interruptions.map(phrases::set_aside)).collect()
}

fn heading(report: &ServerReport, at: usize) -> String {
    let name = &report.servers[at].build.name;
    let room = if report.servers.len() == 1 { 2 * LONGEST_HEADING } else { LONGEST_HEADING };
    if name.chars().count() > room { format!("({})", at + 1) } else { name.clone() }
}

fn sides(report: &ServerReport) -> Vec<(String, &Side)> {
    let servers = report.servers.iter().enumerate().map(|(at, server)| (heading(report, at), &server.side));
    servers.chain(report.pgloop.iter().map(|model| ("pgloop".to_owned(), &model.side))).collect()
}

fn with_lists(pallocs: f64, list_pallocs: f64) -> String {
    format!("{} ({})", figure(pallocs), figure(list_pallocs))
}

/// A column for each side. A row that no side has a figure for is left out.
fn across<'r>(report: &'r ServerReport, head: &str, rows: impl Iterator<Item = (&'r str, SideCell<'r>)>) -> Grid {
    let sides = sides(report);
    let rows = rows.filter_map(|(label, cell)| {
        let cells = Vec::from_iter(sides.iter().map(|(_, side)| cell(side)));
        cells.iter().any(Option::is_some).then(|| row(label, cells.into_iter().map(Option::unwrap_or_default)))
    });
    Grid { title: None, rows: [row(head, sides.iter().map(|(heading, _)| heading))].into_iter().chain(rows).collect() }
}

fn by_stage<'r>(report: &'r ServerReport, head: &str, cell: Cell<'r>) -> Grid {
    let mut rows: Vec<(&str, SideCell<'_>)> = Vec::new();
    for stage in report.servers.iter().take(1).flat_map(|server| server.side.stages.keys()) {
        // The subtotal leaves out the stage in which pgloop is least like a server.
        if stage == "plan" && report.pgloop.is_some() {
            rows.push(("through rewrite", Box::new(move |side| cell(&side.through_rewrite))));
        }
        rows.push((stage, Box::new(move |side| cell(side.stages.get(stage)?))));
    }
    if rows.len() != 1 {
        rows.push(("total", Box::new(move |side| cell(&side.total))));
    }
    across(report, head, rows.into_iter())
}

fn memory(report: &ServerReport) -> Grid {
    type Read = fn(&Usage) -> Option<f64>;
    let rows: [(&str, Read); 6] = [
        ("repallocs", |total| Some(total.counts?.repallocs)),
        ("frees", |total| Some(total.counts?.frees)),
        ("bytes requested", |total| Some(total.counts?.bytes)),
        ("bytes consumed", |total| Some(total.counts?.consumed_bytes)),
        ("bytes at the peak", |total| Some(total.counts?.peak_bytes)),
        ("bytes held in blocks", |total| Some(total.held_bytes? as f64)),
    ];
    let cell = |read: Read| -> SideCell<'_> { Box::new(move |side| read(&side.total).map(figure)) };
    across(report, "memory", rows.into_iter().map(|(label, read)| (label, cell(read))))
}

const CONTEXT_COLUMNS: [&str; 4] = ["pallocs", "consumed", "peak", "held"];

fn context_figures(usage: Option<&Usage>) -> [f64; 4] {
    let Counts { pallocs, consumed_bytes, peak_bytes, .. } = usage.and_then(|usage| usage.counts).unwrap_or_default();
    [pallocs, consumed_bytes, peak_bytes, usage.and_then(|usage| usage.held_bytes).unwrap_or(0) as f64]
}

fn contexts(server: &Server, shown: usize) -> Grid {
    let rows = server.contexts.iter().take(shown).map(|(name, usage)| {
        let mut cells = context_figures(Some(usage)).map(figure);
        cells[3] = usage.held_bytes.map(|held| figure(held as f64)).unwrap_or_default();
        row(name, cells)
    });
    Grid { title: None, rows: [row("context", CONTEXT_COLUMNS)].into_iter().chain(rows).collect() }
}

/// For each stage, the first `shown` of `sites`, which are in order: stage, function, pallocs and list pallocs.
fn busiest(heading: &str, sites: Vec<(&str, &str, f64, f64)>, shown: usize) -> Grid {
    let mut rows = vec![row("pallocs (by lists) by site", [heading])];
    for stage in sites.chunk_by(|one, two| one.0 == two.0).filter(|stage| shown > 0 && stage[0].2 > 0.0) {
        let stage = Vec::from_iter(stage.iter().filter(|site| site.2 > 0.0));
        let (first, rest) = stage.split_at(shown.min(stage.len()));
        rows.push(row(stage[0].0, [""]));
        rows.extend(first.iter().map(|site| row(format!("  {}", site.1), [with_lists(site.2, site.3)])));
        let others = rest.iter().map(|site| (site.2, site.3)).reduce(|sum, site| (sum.0 + site.0, sum.1 + site.1));
        rows.extend(others.map(|(pallocs, list_pallocs)| row("  others", [with_lists(pallocs, list_pallocs)])));
    }
    Grid { title: None, rows }
}

/// For each stage, the first `shown` of the functions in which the two differ.
fn side_by_side(all: &[Counterpart], shown: usize) -> Grid {
    let mut rows = vec![row("pallocs that differ", ["server", "pgloop", "its counterpart"])];
    let differing =
        Vec::from_iter(all.iter().filter(|pair| shown > 0 && figure(pair.pallocs) != figure(pair.server_pallocs)));
    for stage in differing.chunk_by(|one, two| one.stage == two.stage) {
        rows.push(row(&stage[0].stage, [""; 3]));
        rows.extend(stage.iter().take(shown).map(|pair| {
            let own = pair.own_functions.first().and_then(|path| path.split_once("::")).map_or("", |(_, rest)| rest);
            row(format!("  {}", pair.function), [figure(pair.server_pallocs), figure(pair.pallocs), own.to_owned()])
        }));
    }
    Grid { title: None, rows }
}

fn speeds(report: &ServerReport) -> Grid {
    let speeds = report.pgloop.iter().flat_map(|model| &model.speed_through).map(|(stage, speed)| {
        let interval = speed.interval.map(|[low, high]| format!("{low:.2} to {high:.2}")).unwrap_or_default();
        row(format!("through {stage}"), [format!("{:.2}", speed.ratio), interval])
    });
    let first = report.servers.first().map(|_| heading(report, 0)).unwrap_or_default();
    let head = row(format!("pgloop against {first}"), ["times as fast", "95% interval"]);
    Grid { title: None, rows: [head].into_iter().chain(speeds).collect() }
}

fn changed_callers(changes: &CountChanges, shown: usize) -> Grid {
    let rows = changes.callers.iter().take(shown).map(|(caller, pallocs)| row(caller, [signed(*pallocs)]));
    let title = Some(format!("The calls of palloc that {} changes:", changes.name));
    Grid { title, rows: [row("made in", ["pallocs"])].into_iter().chain(rows).collect() }
}

fn changed_sites(changes: &CountChanges, shown: usize) -> Grid {
    let cells = |counts: &Counts| [counts.pallocs, counts.repallocs, counts.frees, counts.consumed_bytes].map(signed);
    let (first, rest) = changes.sites.split_at(shown.min(changes.sites.len()));
    let mut rows = vec![row("site", ["stage", "pallocs", "repallocs", "frees", "consumed"])];
    rows.extend(first.iter().map(|site| row(&site.function, row(&site.stage, cells(&site.counts)))));
    if !rest.is_empty() {
        let mut others = Counts::default();
        rest.iter().for_each(|site| others.add(&site.counts, 1.0));
        rows.push(row(counted(rest.len() as u64, "other"), row("", cells(&others))));
    }
    Grid { title: Some(format!("The sites that {} changes:", changes.name)), rows }
}

fn changed_contexts(baseline: &Server, server: &Server, shown: usize) -> Grid {
    let own = server.contexts.keys().filter(|name| !baseline.contexts.contains_key(*name));
    let are_held = baseline.side.total.held_bytes.and(server.side.total.held_bytes).is_some();
    let columns = if are_held { CONTEXT_COLUMNS.len() } else { CONTEXT_COLUMNS.len() - 1 };
    let change = |name: &String| {
        let [before, after] = [baseline, server].map(|side| context_figures(side.contexts.get(name)));
        (name.clone(), Vec::from_iter((0..columns).map(|column| after[column] - before[column])))
    };
    let size = |changes: &[f64]| changes.iter().map(|change| change.abs()).fold(0.0, f64::max);
    let mut changes = Vec::from_iter(baseline.contexts.keys().chain(own).map(change).filter(|(_, it)| size(it) >= 1.0));
    changes.sort_by(|(_, one), (_, two)| size(two).total_cmp(&size(one)));
    let rows = changes.into_iter().take(shown).map(|(name, changes)| row(name, changes.into_iter().map(signed)));
    let head = row("context", CONTEXT_COLUMNS.into_iter().take(columns));
    Grid {
        title: Some(format!("The contexts that {} changes:", server.build.name)),
        rows: [head].into_iter().chain(rows).collect(),
    }
}

fn changed_stages(result: &BuildResult) -> Grid {
    let rows = result.stages.iter().filter(|stage| stage.time_percent != 0.0 || stage.points != 0.0).map(|stage| {
        let interval = stage.interval.map(span).unwrap_or_default();
        row(&stage.stage, [format!("{:+.2}", stage.points), interval, format!("{:.1}%", stage.time_percent)])
    });
    let title = Some(format!("The {:+.2}% of {}, by stage:", result.change.change_percent, result.name));
    Grid { title, rows: [row("stage", ["points", "95% interval", "of the time"])].into_iter().chain(rows).collect() }
}
