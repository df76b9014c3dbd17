//! Call sites as text: the functions that allocate most, and then a tree by what is allocated.

use std::collections::BTreeMap;

use pgloop_measure::{Profile, Site};

use crate::Table;
use crate::phrases::{figure, share};

const LEADING_FUNCTIONS: usize = 12;
/// Rows with less of the pallocs are summed up.
const SMALLEST_SHARE: f64 = 0.005;

type Group<'s> = (String, Vec<&'s Site>);

/// `top` is the most rows under another; with 0, nothing is summed up.
pub(super) fn sites(profile: &Profile, top: usize) -> String {
    let all = Vec::from_iter(&profile.sites);
    let mut leading = Rows::new("function", profile, if top == 0 { 0 } else { LEADING_FUNCTIONS });
    for (function, members) in leading.cut(group(&all, |site| Some(site.function.clone()))) {
        leading.add(0, &function, &members);
    }
    let mut tree = Rows::new("what, how and where", profile, top);
    tree.add(0, "palloc", &all);
    tree.add_below(&all, 0);
    format!("{}\n{}", leading.table, tree.table)
}

/// What was allocated, the call unless that says the same, and the function that made it.
fn labels(site: &Site) -> Vec<String> {
    let kind = match (site.by_list, site.kind.as_str()) {
        (true, "create") => "new list".to_owned(),
        (true, operation) => format!("list {operation}"),
        (false, kind) => kind.to_owned(),
    };
    let call = Some(site.call.clone()).filter(|call| *call != kind && call != "palloc");
    [kind].into_iter().chain(call).chain([site.function.clone()]).collect()
}

/// The most pallocs first.
fn group<'s>(sites: &[&'s Site], label: impl Fn(&Site) -> Option<String>) -> Vec<Group<'s>> {
    let mut groups: BTreeMap<String, Vec<&Site>> = BTreeMap::new();
    sites
        .iter()
        .filter_map(|site| Some((label(site)?, site)))
        .for_each(|(label, site)| groups.entry(label).or_default().push(site));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by(|left, right| pallocs(&right.1).total_cmp(&pallocs(&left.1)));
    groups
}

fn pallocs(sites: &[&Site]) -> f64 {
    sites.iter().map(|site| site.pallocs).sum()
}

struct Rows {
    table: Table,
    total: f64,
    top: usize,
    columns: usize,
}

impl Rows {
    fn new(heading: &str, profile: &Profile, top: usize) -> Self {
        let (mut table, columns) = (Table::new(1), if profile.has_stages() { 4 } else { 3 });
        table.row([heading, "share", "pallocs", "through rewrite"].into_iter().take(columns));
        Rows { table, total: profile.total.pallocs, top, columns }
    }

    fn matters(&self, sites: &[&Site]) -> bool {
        self.top == 0 || pallocs(sites) >= SMALLEST_SHARE * self.total
    }

    /// The groups that matter, and one for the rest unless that is too small to show.
    fn cut<'s>(&self, mut groups: Vec<Group<'s>>) -> Vec<Group<'s>> {
        let large = groups.iter().take_while(|(_, members)| self.matters(members)).count();
        let rest = groups.split_off(if self.top == 0 { large } else { large.min(self.top) });
        let label = if let [(only, _)] = &rest[..] { only.clone() } else { format!("{} more", rest.len()) };
        let members: Vec<_> = rest.into_iter().flat_map(|(_, members)| members).collect();
        let is_visible = !groups.is_empty() && pallocs(&members) >= SMALLEST_SHARE / 5.0 * self.total;
        groups.extend((is_visible && !members.is_empty()).then_some((label, members)));
        groups
    }

    fn add_below(&mut self, sites: &[&Site], depth: usize) {
        let label_of = |site: &Site| labels(site).into_iter().nth(depth);
        for (label, members) in self.cut(group(sites, label_of)) {
            self.add(depth + 1, &label, &members);
            if label_of(members[0]) == Some(label) {
                self.add_below(&members, depth + 1);
            }
        }
    }

    fn add(&mut self, depth: usize, label: &str, sites: &[&Site]) {
        let early: Vec<&Site> = sites.iter().copied().filter(|site| site.is_through_rewrite()).collect();
        let (label, all) = (format!("{}{label}", "  ".repeat(depth)), pallocs(sites));
        let cells = [label, share(all, self.total), figure(all), figure(pallocs(&early))];
        self.table.row(cells.into_iter().take(self.columns));
    }
}
