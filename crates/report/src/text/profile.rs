//! A profile as tables.

use std::collections::BTreeMap;

use pgloop_measure::{Counts, Gate, Growth, Profile, StatementName};

use super::sites::sites;
use crate::Table;
use crate::phrases::{figure, place, share, shortened};

const STATEMENTS_SHOWN: usize = 10;
const GROWN_SITES_SHOWN: usize = 20;
const EXCERPT_CHARACTERS: usize = 40;
const BAR_WIDTH: f64 = 30.0;
/// Longer lists are shown in ranges that double.
const LONGEST_SHOWN_ALONE: usize = 16;

/// Which table of a profile to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Stage,
    /// With the most rows to show under another, or 0 for all.
    Site(usize),
    Length,
    Operation,
}

pub fn profile(profile: &Profile, by: Grouping) -> String {
    let Profile { workload, scope, .. } = profile;
    let tables = match by {
        Grouping::Stage if profile.statements.is_empty() => stages(profile).to_string(),
        Grouping::Stage => format!("{}\n{}", stages(profile), leading_statements(profile)),
        Grouping::Site(top) => sites(profile, top),
        Grouping::Length => format!("{}\nTo build those lists by appending:\n{}", lengths(profile), layouts(profile)),
        Grouping::Operation => operations(profile).to_string(),
    };
    format!("One transaction of {workload}, with {}\n{}\n{tables}", profile.design(), super::scope(scope))
}

/// Counts are whole unless they are the means of a mix; flame graph tools take decimals too.
pub fn folded(profile: &Profile) -> String {
    profile.stacks.iter().map(|stack| format!("{} {}\n", stack.frames, (stack.pallocs * 1e6).round() / 1e6)).collect()
}

/// One run of a statement.
pub struct StatementRow {
    pub name: StatementName,
    /// How often it runs in a mean transaction.
    pub runs: f64,
    pub calls: Option<u64>,
    pub parse: Counts,
    pub through_rewrite: Counts,
    pub total: Counts,
}

/// Every statement, ranked by its share of all pallocs.
pub fn statements(mut rows: Vec<StatementRow>) -> String {
    let weight = |row: &StatementRow| row.runs * row.total.pallocs;
    rows.sort_by(|left, right| weight(right).total_cmp(&weight(left)));
    let (whole, is_recorded) = (rows.iter().map(weight).sum(), rows.iter().any(|row| row.calls.is_some()));
    let mut table = Table::new(2);
    let header =
        ["statement", "", "share", "parse", "through rewrite", "pallocs", "by lists", "bytes", "calls", "queryid"];
    table.row(header.into_iter().take(if is_recorded { 10 } else { 8 }));
    for row @ StatementRow { name, calls, parse, through_rewrite, total, .. } in &rows {
        let figures = [parse.pallocs, through_rewrite.pallocs, total.pallocs, total.list_pallocs, total.bytes];
        let figures = figures.into_iter().chain(calls.map(|calls| calls as f64)).map(figure);
        let labels = [place(name), shortened(&name.text, EXCERPT_CHARACTERS), share(weight(row), whole)];
        table.row(labels.into_iter().chain(figures).chain(name.queryid.map(|queryid| queryid.to_string())));
    }
    table.to_string()
}

fn leading_statements(profile: &Profile) -> Table {
    let mut table = Table::new(2);
    table.row(["statement", "", "share", "pallocs"]);
    for statement in profile.statements.iter().take(STATEMENTS_SHOWN) {
        let (name, pallocs) = (&statement.name, statement.pallocs);
        table.row([
            place(name),
            shortened(&name.text, EXCERPT_CHARACTERS),
            share(pallocs, profile.total.pallocs),
            figure(pallocs),
        ]);
    }
    if profile.statements.len() > STATEMENTS_SHOWN {
        table.row(["...", "--by statement has all"]);
    }
    table
}

/// How the totals moved, with the sites that grew where a total grew too much.
pub fn gate(gate: &Gate) -> String {
    let change = |Growth { before, after, .. }: &Growth| {
        let percent = if *before > 0.0 { format!(" ({:+.1}%)", 100.0 * (after / before - 1.0)) } else { String::new() };
        format!("from {} to {}{percent}", figure(*before), figure(*after))
    };
    let mut text = String::new();
    for (total, grown) in gate.totals.iter().zip([&gate.sites_with_more_pallocs, &gate.sites_with_more_bytes]) {
        text += &format!("{}: {}\n", total.name, change(total));
        if total.exceeds(gate.max_increase) {
            let mut table = Table::new(2);
            grown.iter().take(GROWN_SITES_SHOWN).for_each(|site| table.row([format!("  {}", site.name), change(site)]));
            if grown.len() > GROWN_SITES_SHOWN {
                table.row([format!("  and {} more; --format json has all", grown.len() - GROWN_SITES_SHOWN)]);
            }
            text += &table.to_string();
        }
    }
    text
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
