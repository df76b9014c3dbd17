//! A whole profile, in the form that is printed as JSON and saved.

use std::ops::Bound;

use indexmap::IndexMap;
use pgloop_driver::{Failure, Job, Phase, Stage, Variant};
use pgloop_list::Methods;
use pgloop_list::Operation;
use serde::{Deserialize, Serialize};

use crate::{Counts, ListUse, PhaseLists, Scope, Settings, Site, Sites, StatementName, layout_costs};
use pgloop_driver::{count_parts, whole_if_it_is};

/// A profile names at most this many statements.
const STATEMENTS_KEPT: usize = 100;

/// Where a mean transaction's allocations come from. A part that was not asked for is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub workload: String,
    #[serde(flatten)]
    pub scope: Scope,
    pub list: String,
    pub alloc: String,
    #[serde(flatten)]
    pub settings: Settings,
    pub stages: IndexMap<String, Counts>,
    /// The subtotal that leaves out the planner, which is the least exact stage.
    pub through_rewrite: Counts,
    pub total: Counts,
    /// Where there are several, those with the most pallocs, the most first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<StatementShare>,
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

/// One statement's part of a mean transaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatementShare {
    #[serde(flatten)]
    pub name: StatementName,
    /// How often it runs.
    #[serde(serialize_with = "whole_if_it_is")]
    pub runs: f64,
    /// In all those runs.
    #[serde(serialize_with = "whole_if_it_is")]
    pub pallocs: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub bytes: f64,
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

impl Profile {
    /// The counts of `job`, by stage and by statement.
    pub fn count(workload: String, job: &Job, variant: Variant) -> Result<Self, Failure> {
        let mut parts = Vec::new();
        let counts = count_parts(job, variant, |index, runs, counts| parts.push((index, runs, counts.total())))?;
        parts.sort_by(|left, right| (right.1 * right.2.pallocs).total_cmp(&(left.1 * left.2.pallocs)));
        let statements = match job {
            Job::Sql(sql) if parts.len() > 1 => (parts.into_iter().take(STATEMENTS_KEPT))
                .map(|(index, runs, Counts { pallocs, bytes, .. })| {
                    let name = StatementName::new(&sql.workload.statements()[index]);
                    StatementShare { name, runs, pallocs: runs * pallocs, bytes: runs * bytes }
                })
                .collect(),
            _ => Vec::new(),
        };
        Ok(Profile {
            workload,
            scope: Scope::new(job, variant),
            list: variant.front_end.list.into(),
            alloc: variant.setup.allocator.name().into(),
            settings: Settings::new(variant.setup),
            stages: counts.iter().map(|(phase, counts)| (phase.name().into(), *counts)).collect(),
            through_rewrite: counts.through(Phase::Stage(Stage::Rewrite)),
            total: counts.total(),
            statements,
            ..Profile::default()
        })
    }

    /// `sort` and `queue` have none.
    pub fn has_stages(&self) -> bool {
        self.stages.contains_key(Stage::Parse.name())
    }

    /// The flags that bear on it. A trace has its server's lists, and `sort` and `queue` have none.
    pub fn design(&self) -> String {
        let list = (self.has_stages() && self.scope.trace_of.is_none()).then(|| format!("--list {}", self.list));
        let flags = list.into_iter().chain([format!("--alloc {}", self.alloc)]).chain(self.settings.flags());
        Vec::from_iter(flags).join(" ")
    }

    pub fn set_sites(&mut self, Sites { sites, stacks }: Sites) {
        self.sites = sites;
        self.stacks = stacks.into_iter().map(|(frames, pallocs)| Stack { frames, pallocs }).collect();
    }

    pub fn set_lengths(&mut self, phases: &PhaseLists, layouts: &[&'static Methods]) {
        let [all, early] = totals(phases).map(|lists| lists.lengths);
        let row =
            |(&length, &lists)| Length { length, lists, through_rewrite: early.get(&length).copied().unwrap_or(0.0) };
        self.lengths = all.iter().map(row).collect();
        self.layouts = (layout_costs(layouts, &all).into_iter().zip(layout_costs(layouts, &early)))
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
}

/// All phases together, and those through rewrite.
fn totals(phases: &PhaseLists) -> [ListUse; 2] {
    [Bound::Unbounded, Bound::Included(Phase::Stage(Stage::Rewrite))].map(|last| {
        let mut sum = ListUse::default();
        phases.range((Bound::Unbounded, last)).for_each(|(_, lists)| sum.add(lists, 1.0));
        sum
    })
}
