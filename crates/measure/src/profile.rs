//! A whole profile, in the form that is printed as JSON and saved.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use pgloop_driver::{Phase, Stage, Variant};
use pgloop_list::Operation;
use serde::{Deserialize, Serialize};

use crate::count::whole_if_it_is;
use crate::{Counts, ListUse, PhaseCounts, PhaseLists, Site, Sites, layout_costs};

/// Where a mean transaction's allocations come from. A part that was not asked for is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub workload: String,
    pub list: String,
    pub alloc: String,
    pub stages: IndexMap<String, Counts>,
    /// The subtotal that leaves out the planner, which is the least exact stage.
    pub through_rewrite: Counts,
    pub total: Counts,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Site>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stacks: Vec<Stack>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lengths: Vec<Length>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layouts: Vec<LayoutSpend>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<OperationUse>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    /// From the stage down, with `;` between them.
    pub frames: String,
    #[serde(serialize_with = "whole_if_it_is")]
    pub pallocs: f64,
}

/// The lists that had one length at the end of the stage that made them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Length {
    pub length: usize,
    #[serde(serialize_with = "whole_if_it_is")]
    pub lists: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub through_rewrite: f64,
}

/// What a layout would spend to build all those lists by appending.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayoutSpend {
    pub list: String,
    #[serde(serialize_with = "whole_if_it_is")]
    pub pallocs: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub through_rewrite: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub bytes: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub consumed_bytes: f64,
}

/// One operation's calls, and the pallocs that the profile's layout made in them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperationUse {
    pub operation: String,
    #[serde(serialize_with = "whole_if_it_is")]
    pub calls: f64,
    /// The calls through rewrite.
    #[serde(serialize_with = "whole_if_it_is")]
    pub through_rewrite: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub pallocs: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub bytes: f64,
}

/// A figure in two profiles.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Growth {
    pub name: String,
    #[serde(serialize_with = "whole_if_it_is")]
    pub before: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub after: f64,
}

impl Growth {
    /// Whether it grew by more than `percent`. The slack covers the rounding of means in a saved file.
    pub fn exceeds(&self, percent: f64) -> bool {
        self.after > self.before * (1.0 + percent / 100.0) + 1e-4
    }
}

impl Profile {
    pub fn new(workload: String, variant: Variant, counts: &PhaseCounts) -> Self {
        Profile {
            workload,
            list: variant.front_end.list.into(),
            alloc: variant.setup.allocator.name().into(),
            stages: counts.iter().map(|(phase, counts)| (phase.name().into(), *counts)).collect(),
            through_rewrite: counts.through(Phase::Stage(Stage::Rewrite)),
            total: counts.total(),
            ..Profile::default()
        }
    }

    pub fn set_sites(&mut self, Sites { sites, stacks }: Sites) {
        self.sites = sites;
        self.stacks = stacks.into_iter().map(|(frames, pallocs)| Stack { frames, pallocs }).collect();
    }

    pub fn set_lengths(&mut self, phases: &PhaseLists) {
        let [all, early] = totals(phases).map(|lists| lists.lengths);
        let row =
            |(&length, &lists)| Length { length, lists, through_rewrite: early.get(&length).copied().unwrap_or(0.0) };
        self.lengths = all.iter().map(row).collect();
        self.layouts = (layout_costs(&all).into_iter().zip(layout_costs(&early)))
            .map(|(all, early)| LayoutSpend {
                list: all.layout.into(),
                pallocs: all.pallocs,
                through_rewrite: early.pallocs,
                bytes: all.bytes,
                consumed_bytes: all.consumed_bytes,
            })
            .collect();
    }

    /// The pallocs come from the sites, so those are set first.
    pub fn set_operations(&mut self, phases: &PhaseLists) {
        let [all, early] = totals(phases).map(|lists| lists.calls);
        let row = |operation: Operation| {
            let sites = self.sites.iter().filter(|site| site.by_list && site.kind == operation.name());
            let (pallocs, bytes) = sites.fold((0.0, 0.0), |sum, site| (sum.0 + site.pallocs, sum.1 + site.bytes));
            let [calls, through_rewrite] = [&all, &early].map(|calls| calls.get(&operation).copied().unwrap_or(0.0));
            OperationUse { operation: operation.name().into(), calls, through_rewrite, pallocs, bytes }
        };
        self.operations = Operation::ALL.map(row).into();
    }

    /// The totals that a gate watches, in `earlier` and here.
    pub fn totals_since(&self, earlier: &Profile) -> [Growth; 2] {
        let (before, after) = (&earlier.total, &self.total);
        [("pallocs", before.pallocs, after.pallocs), ("bytes", before.bytes, after.bytes)]
            .map(|(name, before, after)| Growth { name: name.into(), before, after })
    }

    /// The functions whose `figure` is larger here than in `earlier`, the largest growth first.
    pub fn sites_grown_since(&self, earlier: &Profile, figure: fn(&Site) -> f64) -> Vec<Growth> {
        let mut functions: BTreeMap<String, [f64; 2]> = BTreeMap::new();
        for (side, profile) in [earlier, self].into_iter().enumerate() {
            for site in &profile.sites {
                functions.entry(format!("{}: {}", site.stage, site.function)).or_default()[side] += figure(site);
            }
        }
        let all = functions.into_iter().map(|(name, [before, after])| Growth { name, before, after });
        let mut grown: Vec<Growth> = all.filter(|growth| growth.exceeds(0.0)).collect();
        grown.sort_by(|left, right| (right.after - right.before).total_cmp(&(left.after - left.before)));
        grown
    }
}

/// All phases together, and those through rewrite.
fn totals(phases: &PhaseLists) -> [ListUse; 2] {
    [Phase::PlanCache, Phase::Stage(Stage::Rewrite)].map(|last| {
        let mut sum = ListUse::default();
        phases.range(..=last).for_each(|(_, lists)| sum.add(lists, 1.0));
        sum
    })
}
