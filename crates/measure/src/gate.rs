//! A profile against an earlier one: a gate for CI.

use std::collections::BTreeMap;

use pgloop_driver::{Phase, Stage};
use pgloop_workload::QueryMode;
use serde::Serialize;

use crate::{Coverage, Profile, Site};
use pgloop_driver::whole_if_it_is;

/// What a gate found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gate {
    pub max_increase: f64,
    pub passed: bool,
    /// The ways in which the two did not measure the same thing. Any fails the gate.
    pub differences: Vec<String>,
    /// Pallocs and bytes.
    pub totals: [Growth; 2],
    /// The largest growth first.
    pub sites_with_more_pallocs: Vec<Growth>,
    pub sites_with_more_bytes: Vec<Growth>,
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

impl Gate {
    /// `max_increase` is in percent.
    pub fn new(earlier: &Profile, profile: &Profile, max_increase: f64) -> Gate {
        let (before, after) = (&earlier.total, &profile.total);
        let totals = [("pallocs", before.pallocs, after.pallocs), ("bytes", before.bytes, after.bytes)]
            .map(|(name, before, after)| Growth { name: name.into(), before, after });
        let differences = differences(earlier, profile);
        Gate {
            max_increase,
            passed: differences.is_empty() && !totals.iter().any(|total| total.exceeds(max_increase)),
            differences,
            totals,
            sites_with_more_pallocs: grown_sites([earlier, profile], |site| site.pallocs),
            sites_with_more_bytes: grown_sites([earlier, profile], |site| site.bytes),
        }
    }

    /// Why it did not pass.
    pub fn failure(&self) -> Option<String> {
        let grown = self.totals.iter().filter(|total| total.exceeds(self.max_increase));
        let grown = grown.map(|total| total.name.as_str()).collect::<Vec<_>>().join(" and ");
        let grown = (!grown.is_empty()).then(|| format!("{grown} grew by more than {}%", self.max_increase));
        (!self.passed).then(|| self.differences.iter().cloned().chain(grown).collect::<Vec<_>>().join("; "))
    }
}

fn differences(earlier: &Profile, profile: &Profile) -> Vec<String> {
    let ([stage_before, mode_before], [stage, mode]) = (stage_and_mode(earlier), stage_and_mode(profile));
    let mut differences = Vec::new();
    for (what, before, after) in [("stage", stage_before, stage), ("mode", mode_before, mode)] {
        differences
            .extend((before != after).then(|| format!("the {what} is {after}, and the baseline's was {before}")));
    }
    let describe = |coverage: Option<Coverage>| match coverage {
        Some(Coverage { calls, covered_calls, .. }) => format!("{covered_calls} of {calls} calls"),
        None => "no export or log".into(),
    };
    let (before, after) = (earlier.scope.coverage, profile.scope.coverage);
    let is_recorded = earlier.scope.left_out.is_some();
    let only_utilities_are_missing = profile.scope.left_out.as_ref().map(Vec::len) == profile.scope.skipped;
    match before.zip(after) {
        Some((before, after)) if (before.percent - after.percent).abs() < 1e-9 => {}
        // The first release saved no coverage, but its baseline cannot have covered more than this.
        None if !is_recorded && only_utilities_are_missing => {}
        None if !is_recorded => differences.push(format!(
            "the coverage is {}, and the baseline does not say what its own was; save it again",
            describe(after)
        )),
        None if before == after => {}
        _ => differences.push(format!(
            "the coverage is {}, and the baseline's was {}",
            describe(after),
            describe(before)
        )),
    }
    differences
}

/// Where a file does not name them, its rows show them.
fn stage_and_mode(profile: &Profile) -> [&str; 2] {
    let has = |name| profile.stages.contains_key(name);
    let last = Stage::ALL.iter().map(|stage| stage.name()).rfind(|name| has(*name));
    let mode = match profile.stages.get(Stage::Parse.name()) {
        _ if has(Phase::PlanCache.name()) => QueryMode::Extended.name(),
        Some(parse) if parse.pallocs == 0.0 => QueryMode::Prepared.name(),
        Some(_) => QueryMode::Simple.name(),
        None => "none",
    };
    let stage = last.or(profile.stages.keys().next().map(String::as_str)).unwrap_or("none");
    [profile.scope.stage.as_deref().unwrap_or(stage), profile.scope.mode.as_deref().unwrap_or(mode)]
}

/// The functions whose `figure` is larger in the second profile than in the first.
fn grown_sites(profiles: [&Profile; 2], figure: fn(&Site) -> f64) -> Vec<Growth> {
    let mut functions: BTreeMap<String, [f64; 2]> = BTreeMap::new();
    for (side, profile) in profiles.into_iter().enumerate() {
        for site in &profile.sites {
            functions.entry(format!("{}: {}", site.stage, site.function)).or_default()[side] += figure(site);
        }
    }
    let all = functions.into_iter().map(|(name, [before, after])| Growth { name, before, after });
    let mut grown: Vec<Growth> = all.filter(|growth| growth.exceeds(0.0)).collect();
    grown.sort_by(|left, right| (right.after - right.before).total_cmp(&(left.after - left.before)));
    grown
}
