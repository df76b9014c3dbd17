//! A profile as tables.

use std::collections::BTreeMap;

use pgloop_measure::{Counts, Profile, Site};

use super::Grouping;
use crate::cli::Outcome;
use crate::cli::output::Output;
use crate::cli::table::{Table, figure};

const BAR_WIDTH: f64 = 30.0;
/// Longer lists are shown in ranges that double.
const LONGEST_SHOWN_ALONE: usize = 16;

pub(super) fn write(profile: &Profile, by: Grouping, top: usize, out: &mut Output) -> Outcome {
    writeln!(out, "One transaction of {}, with --list {} --alloc {}\n", profile.workload, profile.list, profile.alloc)?;
    match by {
        Grouping::Stage | Grouping::Statement => write!(out, "{}", stages(profile)),
        Grouping::Site => write!(out, "{}", sites(profile, top)),
        Grouping::Length => {
            write!(out, "{}\nTo build those lists by appending:\n{}", lengths(profile), layouts(profile))
        }
        Grouping::Operation => write!(out, "{}", operations(profile)),
    }
}

/// Counts are whole unless they are the means of a mix; flame graph tools take decimals too.
pub(super) fn write_folded(profile: &Profile, out: &mut Output) -> Outcome {
    profile
        .stacks
        .iter()
        .try_for_each(|stack| writeln!(out, "{} {}", stack.frames, (stack.pallocs * 1e6).round() / 1e6))
}

fn share(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.1}%", 100.0 * part / whole) } else { String::new() }
}

fn stages(profile: &Profile) -> Table {
    let mut table = Table::new(1);
    table.row(["stage", "pallocs", "by lists", "frees", "requested", "consumed", "peak"]);
    let mut add = |label: &str, counts: &Counts| {
        let Counts { pallocs, list_pallocs, frees, bytes, consumed_bytes, peak_bytes, .. } = *counts;
        table.row(
            [label.to_owned()]
                .into_iter()
                .chain([pallocs, list_pallocs, frees, bytes, consumed_bytes, peak_bytes].map(figure)),
        );
    };
    for (stage, counts) in &profile.stages {
        add(stage, counts);
        if stage == "rewrite" {
            add("through rewrite", &profile.through_rewrite);
        }
    }
    add("total", &profile.total);
    table
}

/// palloc, then what was allocated, then the call, and then the function that made it.
fn sites(profile: &Profile, top: usize) -> Table {
    let mut table = Table::new(1);
    table.row(["", "share", "pallocs", "through rewrite"]);
    let levels: [fn(&Site) -> String; _] = [
        |_| "palloc".to_owned(),
        |site| match (site.by_list, site.kind.as_str()) {
            (true, "create") => "new list".to_owned(),
            (true, operation) => format!("list {operation}"),
            (false, kind) => kind.to_owned(),
        },
        |site| site.call.clone(),
        |site| site.function.clone(),
    ];
    SiteTree { table: &mut table, levels: &levels, total: profile.total.pallocs, top }
        .add(profile.sites.iter().collect(), 0);
    table
}

struct SiteTree<'t> {
    table: &'t mut Table,
    levels: &'t [fn(&Site) -> String],
    total: f64,
    top: usize,
}

impl SiteTree<'_> {
    fn add(&mut self, sites: Vec<&Site>, depth: usize) {
        let Some(label) = self.levels.get(depth) else { return };
        let mut groups: BTreeMap<String, Vec<&Site>> = BTreeMap::new();
        sites.into_iter().for_each(|site| groups.entry(label(site)).or_default().push(site));
        let mut groups = Vec::from_iter(groups);
        groups.sort_by(|left, right| pallocs(&right.1).total_cmp(&pallocs(&left.1)));
        let is_cut = depth + 1 == self.levels.len() && self.top > 0 && groups.len() - 1 > self.top;
        let rest = if is_cut { groups.split_off(self.top) } else { Vec::new() };
        for (label, members) in groups {
            self.row(depth, &label, &members);
            self.add(members, depth + 1);
        }
        if is_cut {
            self.row(
                depth,
                &format!("{} more", rest.len()),
                &rest.into_iter().flat_map(|(_, members)| members).collect::<Vec<_>>(),
            );
        }
    }

    fn row(&mut self, depth: usize, label: &str, sites: &[&Site]) {
        let early: Vec<&Site> = sites.iter().copied().filter(|site| !site.stage.starts_with("plan")).collect();
        let all = pallocs(sites);
        self.table.row([
            format!("{}{label}", "  ".repeat(depth)),
            share(all, self.total),
            figure(all),
            figure(pallocs(&early)),
        ]);
    }
}

fn pallocs(sites: &[&Site]) -> f64 {
    sites.iter().map(|site| site.pallocs).sum()
}

fn lengths(profile: &Profile) -> Table {
    let mut ranges: BTreeMap<usize, [f64; 2]> = BTreeMap::new();
    for row in &profile.lengths {
        let longest = if row.length <= LONGEST_SHOWN_ALONE { row.length } else { row.length.next_power_of_two() };
        let [lists, early] = ranges.entry(longest).or_default();
        (*lists, *early) = (*lists + row.lists, *early + row.through_rewrite);
    }
    let [total, total_early] = [0, 1].map(|column| ranges.values().map(|counts| counts[column]).sum::<f64>());
    let mut table = Table::new(0);
    table.row(["length", "lists", "through rewrite", "share", "at most"]);
    let mut so_far = 0.0;
    for (longest, [lists, early]) in ranges {
        so_far += lists;
        let label =
            if longest <= LONGEST_SHOWN_ALONE { longest.to_string() } else { format!("{}-{longest}", longest / 2 + 1) };
        let bar = format!("{:<1$}", "#".repeat((BAR_WIDTH * lists / total).round() as usize), BAR_WIDTH as usize);
        table.row([label, figure(lists), figure(early), share(lists, total), share(so_far, total), bar]);
    }
    table.row(["total".to_owned(), figure(total), figure(total_early)]);
    table
}

fn layouts(profile: &Profile) -> Table {
    let mut table = Table::new(1);
    table.row(["layout", "pallocs", "through rewrite", "requested", "consumed"]);
    for spend in &profile.layouts {
        let figures = [spend.pallocs, spend.through_rewrite, spend.bytes, spend.consumed_bytes];
        table.row([spend.list.clone()].into_iter().chain(figures.map(figure)));
    }
    table
}

fn operations(profile: &Profile) -> Table {
    let mut table = Table::new(1);
    table.row(["operation", "calls", "through rewrite", "pallocs", "of list pallocs", "requested"]);
    for used in &profile.operations {
        let [calls, early, pallocs, bytes] = [used.calls, used.through_rewrite, used.pallocs, used.bytes].map(figure);
        table.row([
            used.operation.clone(),
            calls,
            early,
            pallocs,
            share(used.pallocs, profile.total.list_pallocs),
            bytes,
        ]);
    }
    table
}
