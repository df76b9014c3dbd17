//! `--against`: a gate for CI.

use std::path::Path;

use pgloop_measure::{Growth, Profile, Saved, SavedResult, Site};
use serde_json::{Value, json};

use crate::cli::output::{note, warn};
use crate::cli::table::{Table, figure};
use crate::cli::{Exit, Outcome};

const SITES_SHOWN: usize = 20;
/// For each of [`Profile::totals_since`], a site's part in it.
const FIGURES: [fn(&Site) -> f64; 2] = [|site| site.pallocs, |site| site.bytes];

pub(super) struct Gate {
    earlier: Box<Profile>,
    max_increase: f64,
}

impl Gate {
    pub(super) fn open(path: &Path, max_increase: f64) -> Outcome<Gate> {
        match Saved::read(path).map_err(Exit::usage)?.result {
            SavedResult::Profile(earlier) => Ok(Gate { earlier, max_increase }),
            _ => Err(Exit::usage(format_args!("{}: not a profile; make one with `profile --save`", path.display()))),
        }
    }

    pub(super) fn json(&self, profile: &Profile) -> Value {
        let totals = profile.totals_since(&self.earlier);
        let [by_pallocs, by_bytes] = FIGURES.map(|figure| profile.sites_grown_since(&self.earlier, figure));
        json!({
            "max_increase": self.max_increase,
            "passed": !totals.iter().any(|total| total.exceeds(self.max_increase)),
            "totals": totals,
            "sites_with_more_pallocs": by_pallocs,
            "sites_with_more_bytes": by_bytes,
        })
    }

    /// Says how the totals moved, and fails if one grew too much.
    pub(super) fn check(&self, profile: &Profile) -> Outcome {
        let flags = |profile: &Profile| format!("{} with --list {}", profile.workload, profile.list);
        if flags(&self.earlier) != flags(profile) {
            warn(format_args!("the saved profile is of {}, and this one of {}", flags(&self.earlier), flags(profile)));
        }
        let mut failed = Vec::new();
        for (total, figure) in profile.totals_since(&self.earlier).into_iter().zip(FIGURES) {
            note(format_args!("{}: {}", total.name, change(&total)));
            if total.exceeds(self.max_increase) {
                note(site_table(&profile.sites_grown_since(&self.earlier, figure)));
                failed.push(total.name);
            }
        }
        match failed.is_empty() {
            true => Ok(()),
            false => {
                Err(Exit::failed(format_args!("{} grew by more than {}%", failed.join(" and "), self.max_increase)))
            }
        }
    }
}

fn change(Growth { before, after, .. }: &Growth) -> String {
    let percent = if *before > 0.0 { format!(" ({:+.1}%)", 100.0 * (after / before - 1.0)) } else { String::new() };
    format!("from {} to {}{percent}", figure(*before), figure(*after))
}

fn site_table(grown: &[Growth]) -> Table {
    let mut table = Table::new(2);
    grown.iter().take(SITES_SHOWN).for_each(|site| table.row([format!("  {}", site.name), change(site)]));
    if grown.len() > SITES_SHOWN {
        table.row([format!("  and {} more; --format json has all", grown.len() - SITES_SHOWN)]);
    }
    table
}
