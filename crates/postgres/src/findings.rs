//! From counts and times to the values of a result.

use std::collections::{BTreeMap, BTreeSet};

use pgloop_driver::{Failure, Job, Sql, Stage, Variant};
use pgloop_measure::{
    BuildResult, CountChanges, Counts, Judge, Model, ModelSite, Server, ServerReport, ServerSite, Settings, Side,
    Split, Stack, StageTime, StatementCounts, Usage, Verdict, count_json, count_transaction, redact, trace_sites,
};

use crate::allocations::STAGES;
use crate::counterparts::side_by_side;
use crate::{Allocations, Cluster, Timed};

/// The standard deviation of the change between two builds that differ only in where their code lies.
/// `just check-servers` measures it, and this is a third more than that finds.
const PLACEMENT_NOISE: f64 = 0.015;
/// The stages through rewrite.
const EXACT_STAGES: usize = 3;
/// Of more stacks, the smallest are summed up.
const STACKS_KEPT: usize = 3000;
/// A mean that changes by less has not changed: it is rounding, or the odd transaction that fills a page.
const SMALLEST_CHANGE: f64 = 0.05;

/// A server with nothing counted or timed yet.
pub fn server(cluster: &Cluster) -> Server {
    let (side, contexts, sites, stacks, statements) = Default::default();
    Server { build: cluster.installation().build.clone(), side, contexts, sites, stacks, statements }
}

/// pgloop's counts. Unless the server `executes`, only the stages count, since its loop starts no transactions.
///
/// With the `server`'s counts, the two are also set side by side.
pub fn model(job: &Job, variant: Variant, executes: bool, server: Option<&Allocations>) -> Result<Model, Failure> {
    let stages = &STAGES[..if executes { STAGES.len() } else { variant.setup.stage.and_earlier().count() }];
    // A server sorts and decodes in its executor.
    let place =
        |name: &str| stages.iter().position(|stage| *stage == if STAGES.contains(&name) { name } else { "execute" });
    let (phases, mut own) = (count_transaction(job, variant)?, Allocations::default());
    own.stages.extend(phases.iter().filter_map(|(phase, counts)| Some((place(phase.name())?, *counts))));
    let mut sites: BTreeMap<(usize, String), ModelSite> = BTreeMap::new();
    let traced = trace_sites(job, variant, server.is_some())?;
    for site in traced.sites {
        let Some(stage) = place(&site.stage) else { continue };
        let key = (stage, site.function.clone());
        let (stage, function, pallocs, list_pallocs, bytes) = (site.stage, site.function, 0.0, 0.0, 0.0);
        let sum = sites.entry(key).or_insert(ModelSite { stage, function, pallocs, list_pallocs, bytes });
        sum.pallocs += site.pallocs;
        sum.list_pallocs += if site.by_list { site.pallocs } else { 0.0 };
        sum.bytes += site.bytes;
    }
    let mut sites = Vec::from_iter(sites);
    sites.sort_by(|(left, one), (right, two)| left.0.cmp(&right.0).then(two.pallocs.total_cmp(&one.pallocs)));
    Ok(Model {
        list: variant.front_end.list.into(),
        alloc: variant.setup.allocator.name().into(),
        palloc: variant.front_end.palloc.into(),
        settings: Settings::new(variant.setup),
        side: side(&own, stages.len()),
        sites: sites.into_iter().map(|(_, site)| site).collect(),
        counterparts: server.map(|server| side_by_side(&server.stacks, &traced.stacks)).unwrap_or_default(),
        speed_through: Default::default(),
        comparison: None,
    })
}

/// The mean transaction of the statements that `counted` has, by index. Each also gets a row in `server`.
pub fn add_statements(
    server: &mut Server,
    sql: &Sql,
    through: Stage,
    counted: &BTreeMap<usize, Allocations>,
) -> Allocations {
    let mut mean = Allocations::default();
    for (index, statement, runs) in sql.mix() {
        mean.add(&counted[&index], runs);
        let (file, line) = (redact::path(&statement.origin.file), statement.origin.line);
        let stages = side(&counted[&index], through.and_earlier().count()).stages;
        server.statements.push(StatementCounts { file, line, runs, stages });
    }
    mean
}

/// Gives each server of `report` its mean transaction, of the stages up to `through`, or else of all.
pub fn add_counts(report: &mut ServerReport, means: &[Allocations], through: Option<Stage>) {
    let kept = largest_stacks(means);
    for (server, mean) in report.servers.iter_mut().zip(means) {
        server.side = side(mean, through.map_or(STAGES.len(), |last| last.and_earlier().count()));
        server.sites = sites(mean.sites.iter().map(|(site, counts)| (site, *counts)));
        server.sites.sort_by_key(|site| STAGES.iter().position(|stage| *stage == site.stage));
        let held = |name: &str| mean.held.get(name).copied().filter(|held| *held > 0);
        let usage =
            |(name, counts): (&String, &Counts)| (name.clone(), Usage { held_bytes: held(name), ..usage(*counts) });
        server.contexts = mean.contexts.iter().map(usage).collect();
        server.contexts.sort_by(|one, _, two, _| mean.contexts[two].pallocs.total_cmp(&mean.contexts[one].pallocs));
        let mut stacks: BTreeMap<String, f64> = BTreeMap::new();
        for (frames, pallocs) in &mean.stacks {
            let others = || format!("{};(others)", frames.split(';').next().unwrap_or_default());
            *stacks.entry(if kept.contains(frames) { frames.clone() } else { others() }).or_default() += pallocs;
        }
        server.stacks = stacks.into_iter().map(|(frames, pallocs)| Stack { frames, pallocs }).collect();
    }
    let others = report.servers.iter().zip(means).skip(1);
    report.differences = others.map(|(server, mean)| changes(&server.build.name, &means[0], mean)).collect();
}

/// Gives `report` its times and, with several clusters, its verdicts.
pub fn add_times(report: &mut ServerReport, clusters: &[Cluster], Timed { samples, seconds, sides }: Timed) {
    let own = report.pgloop.iter_mut().map(|model| &mut model.side);
    let all = report.servers.iter_mut().map(|server| &mut server.side).chain(own);
    all.zip(&sides).for_each(|(side, split)| add_split(side, split));
    if let Some((model, split)) = report.pgloop.as_mut().zip(sides.get(clusters.len())) {
        model.speed_through = split.speeds(&sides[0]).map(|(stage, speed)| (stage.to_owned(), speed)).collect();
    }
    let (judge, baseline) = (Judge { margin_percent: report.margin_percent, arms: clusters.len() - 1 }, &sides[0]);
    report.relinked = clusters.iter().all(|cluster| cluster.installation().is_relinked());
    for (cluster, split) in clusters.iter().zip(&sides).skip(1) {
        let is_placed_alike = report.relinked || cluster.installation().is_same_program(clusters[0].installation());
        let placement = if is_placed_alike { 0.0 } else { PLACEMENT_NOISE };
        let state = samples.state_noise(&split.total.log_ratio(&baseline.total));
        let allowance = placement.hypot(state);
        let change = judge.change(&split.total, &baseline.total, allowance);
        let advice = || judge.advice(&split.total, &baseline.total, allowance, seconds);
        report.placement_percent = report.placement_percent.max(100.0 * placement);
        report.results.push(BuildResult {
            name: cluster.name().into(),
            change: change.per(report.statements_per_transaction.max(f64::MIN_POSITIVE.sqrt())),
            state_percent: 100.0 * state,
            advice: (change.verdict == Verdict::Inconclusive).then(advice),
            stages: split.changes(baseline, allowance),
        });
    }
    report.baseline = (clusters.len() > 1).then(|| clusters[0].name().into());
    (report.server_starts, report.seconds) = (samples.count(), seconds);
    report.interruptions = (!report.executes).then(|| samples.interruptions());
    report.samples = Some(samples.without_items());
}

/// Where pgloop's pallocs and the first server's differ by more than half, so that its figures say little of a server.
pub fn misfits(report: &ServerReport) -> Option<String> {
    let (model, server) = (report.pgloop.as_ref()?, report.servers.first()?);
    let stages = model.side.stages.iter().filter_map(|(stage, own)| {
        let (own, real) = (own.counts?.pallocs, server.side.stages.get(stage)?.counts?.pallocs);
        // A stage with a handful is no ground for doubt.
        ((own - real).abs() > (real / 2.0).max(10.0)).then(|| format!("{own:.0} against {real:.0} in {stage}"))
    });
    let stages = stages.reduce(|all, stage| format!("{all}, {stage}"))?;
    Some(format!("pgloop's pallocs differ from those of {} by more than half: {stages}", server.build.name))
}

fn usage(counts: Counts) -> Usage {
    Usage { counts: Some(counts), ..Usage::default() }
}

fn side(allocations: &Allocations, stages: usize) -> Side {
    let stage = |(at, name): (usize, &&str)| {
        let lengths = allocations.lengths.range((at, 0)..=(at, u32::MAX));
        let list_lengths = lengths.map(|((_, length), lists)| (length.to_string(), count_json(*lists))).collect();
        ((*name).to_owned(), Usage { list_lengths, ..usage(allocations.stages.get(&at).copied().unwrap_or_default()) })
    };
    let held_bytes = Some(allocations.held_in_all).filter(|held| *held > 0);
    Side {
        stages: STAGES[..stages].iter().enumerate().map(stage).collect(),
        through_rewrite: usage(allocations.of_first(EXACT_STAGES)),
        total: Usage { held_bytes, ..usage(allocations.of_first(stages)) },
    }
}

fn add_split(side: &mut Side, split: &Split) {
    let set = |usage: &mut Usage, time: StageTime| (usage.ns, usage.ns_interval) = (Some(time.ns), time.interval);
    split.stages().for_each(|(stage, time)| set(side.stages.entry(stage.into()).or_default(), time));
    split.first(EXACT_STAGES).into_iter().for_each(|time| set(&mut side.through_rewrite, time));
    set(&mut side.total, StageTime::new(&split.total));
}

/// Those with the most pallocs, either way, first; and then by bytes.
fn sites<'s>(all: impl Iterator<Item = (&'s (usize, String), Counts)>) -> Vec<ServerSite> {
    let site = |((stage, function), counts): (&(usize, String), _)| ServerSite {
        stage: STAGES[*stage].into(),
        function: function.clone(),
        counts,
    };
    let mut sites = Vec::from_iter(all.map(site));
    let size = |site: &ServerSite| [site.counts.pallocs, site.counts.consumed_bytes].map(f64::abs);
    sites.sort_by(|one, two| size(two).partial_cmp(&size(one)).expect("counts are numbers"));
    sites
}

fn changes(name: &str, before: &Allocations, after: &Allocations) -> CountChanges {
    let change = |site| {
        let [before, mut change] = [before, after].map(|side| side.sites.get(site).copied().unwrap_or_default());
        let peak_bytes = change.peak_bytes - before.peak_bytes;
        change.add(&before, -1.0);
        (site, Counts { peak_bytes, ..change })
    };
    let has_changed = |(_, counts): &(_, Counts)| {
        let Counts { pallocs, bytes, consumed_bytes, repallocs, frees, .. } = *counts;
        [pallocs, repallocs, frees, bytes / 16.0, consumed_bytes / 16.0].iter().any(|it| it.abs() >= SMALLEST_CHANGE)
    };
    let all = BTreeSet::from_iter(before.sites.keys().chain(after.sites.keys()));
    let pallocs = |side: &Allocations, caller| side.callers.get(caller).copied().unwrap_or(0.0);
    let callers = BTreeSet::from_iter(before.callers.keys().chain(after.callers.keys())).into_iter();
    let callers = callers.map(|caller| (caller.clone(), pallocs(after, caller) - pallocs(before, caller)));
    let mut callers = Vec::from_iter(callers.filter(|(_, change)| change.abs() >= SMALLEST_CHANGE));
    callers.sort_by(|(_, one), (_, two)| two.abs().total_cmp(&one.abs()));
    let sites = sites(all.into_iter().map(change).filter(has_changed));
    CountChanges { name: name.into(), sites, callers: callers.into_iter().collect() }
}

/// The same ones for all servers, so that summing up the rest makes no difference between them.
fn largest_stacks(means: &[Allocations]) -> BTreeSet<&String> {
    let mut stacks = Vec::from_iter(means.iter().flat_map(|mean| &mean.stacks));
    stacks.sort_by(|(_, one), (_, two)| two.total_cmp(one));
    stacks.into_iter().take(STACKS_KEPT * means.len()).map(|(frames, _)| frames).collect()
}
