//! Results as plain text.

mod comparison;
mod experiments;
mod grid;
mod profile;
mod run;
mod servers;
mod sites;
mod sweep;

use pgloop_measure::Scope;
use pgloop_measure::redact::printable;

pub use self::comparison::comparison;
pub use self::experiments::experiments;
pub use self::profile::{Grouping, StatementRow, folded, gate, profile, statements};
pub use self::run::run;
pub use self::servers::servers;
pub use self::sweep::sweep;
use crate::phrases;

/// As a mailing list likes it.
const WIDTH: usize = 72;
const LEFT_OUT_SHOWN: usize = 5;

/// A paragraph, indented after `label` unless that is empty.
fn wrap(label: &str, text: &str) -> String {
    let first = if label.is_empty() { String::new() } else { format!("{label:<11}") };
    let rest = " ".repeat(first.len());
    let options = textwrap::Options::new(WIDTH).initial_indent(&first).subsequent_indent(&rest);
    textwrap::fill(&printable(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}

/// What was measured, and what was left out.
pub fn scope(scope: &Scope) -> String {
    let labels = ["left out"].into_iter().chain(std::iter::repeat(" "));
    let left_out = labels.zip(phrases::left_out(scope, LEFT_OUT_SHOWN)).map(|(label, line)| wrap(label, &line));
    let thresholds = scope.thresholds.iter().map(|warning| wrap("warning", warning));
    phrases::scope(scope).map(|text| wrap("measured", &text)).into_iter().chain(left_out).chain(thresholds).collect()
}
