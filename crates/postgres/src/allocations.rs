//! Counts by stage and call site, in the terms that a server and pgloop have in common.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::RangeBounds;

use pgloop_driver::Stage;

/// The figures are whole unless they are the mean of a mix of statements.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    /// Calls of palloc. A repalloc is not one.
    pub pallocs: f64,
    /// Those that list code made.
    pub list_pallocs: f64,
    /// Bytes that the pallocs asked for.
    pub bytes: f64,
}

/// What a statement, or a mean transaction, allocates in its own context, with warm caches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Allocations {
    pub(crate) sites: BTreeMap<(Stage, String), Traffic>,
    pub(crate) lengths: BTreeMap<(Stage, u32), f64>,
    /// The server is stripped, so its static functions' requests appear under their callers.
    pub has_unnamed_callers: bool,
}

impl Traffic {
    fn add(&mut self, other: Traffic, times: f64) {
        self.pallocs += times * other.pallocs;
        self.list_pallocs += times * other.list_pallocs;
        self.bytes += times * other.bytes;
    }
}

impl Sum for Traffic {
    fn sum<I: Iterator<Item = Traffic>>(parts: I) -> Self {
        let mut sum = Traffic::default();
        parts.for_each(|part| sum.add(part, 1.0));
        sum
    }
}

impl Allocations {
    /// Adds to what `function` asked for.
    pub fn add_site(&mut self, stage: Stage, function: &str, traffic: Traffic) {
        self.sites.entry((stage, function.to_owned())).or_default().add(traffic, 1.0);
    }

    /// Adds `times` occurrences of `other`.
    pub fn add(&mut self, other: &Allocations, times: f64) {
        for (site, traffic) in &other.sites {
            self.sites.entry(site.clone()).or_default().add(*traffic, times);
        }
        for (length, lists) in &other.lengths {
            *self.lengths.entry(*length).or_default() += times * lists;
        }
        self.has_unnamed_callers |= other.has_unnamed_callers;
    }

    /// The sum over the sites of some stages.
    pub fn total(&self, stages: impl RangeBounds<Stage>) -> Traffic {
        self.sites.iter().filter(|((stage, _), _)| stages.contains(stage)).map(|(_, traffic)| *traffic).sum()
    }

    /// The functions that asked for memory in a stage, those with the most pallocs first.
    pub fn sites(&self, stage: Stage) -> Vec<(&str, Traffic)> {
        let of_stage = self.sites.iter().filter(|((own, _), _)| *own == stage);
        let mut sites: Vec<_> = of_stage.map(|((_, function), traffic)| (function.as_str(), *traffic)).collect();
        sites.sort_by(|(_, a), (_, b)| b.pallocs.total_cmp(&a.pallocs));
        sites
    }

    /// Zeros if `function` asked for nothing in `stage`.
    pub fn site(&self, stage: Stage, function: &str) -> Traffic {
        self.sites.get(&(stage, function.to_owned())).copied().unwrap_or_default()
    }

    /// For each length, how many of the lists that a stage made have it at the stage's end.
    pub fn list_lengths(&self, stage: Stage) -> impl Iterator<Item = (u32, f64)> {
        self.lengths.range((stage, 0)..=(stage, u32::MAX)).map(|((_, length), lists)| (*length, *lists))
    }
}
