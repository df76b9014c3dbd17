//! A report on real servers as text, narrow enough for a mailing list.

use pgloop_measure::{ArmResult, ServerReport};

use super::comparison::{cells, table};
use super::grid::grid;
use super::{scope, wrap};
use crate::servers::{amounts, facts, grids, headline, own_headline};

/// Each list of sites or contexts has at most `shown`.
pub fn servers(report: &ServerReport, shown: usize) -> String {
    let mut text = wrap("", &headline(report)) + "\n";
    if !report.results.is_empty() {
        let results = report.results.iter().enumerate();
        text += &(table(results.map(|(at, arm)| cells(&arm.name, &arm.change, amounts(report, at)))) + "\n");
    }
    let own = report.pgloop.iter().filter_map(|model| model.comparison.as_deref());
    for comparison in own.clone() {
        let rows = comparison
            .results
            .iter()
            .map(|arm| cells(&arm.name, &arm.change, Some([arm.change_pallocs, arm.change_bytes])));
        text += &format!("{}\n{}\n", wrap("", &own_headline(comparison)), table(rows));
    }
    text.extend(grids(report, shown).iter().map(grid));
    for result in &report.results {
        text.extend(result.advice.iter().map(|advice| wrap("unsettled", &format!("{}: {advice}", result.name))));
    }
    for ArmResult { name, advice, .. } in own.flat_map(|comparison| &comparison.results) {
        text.extend(advice.iter().map(|advice| wrap("unsettled", &format!("pgloop's {name}: {advice}"))));
    }
    text += &scope(&report.scope);
    text.extend(facts(report).iter().map(|(label, fact)| wrap(label, fact)));
    text
}
