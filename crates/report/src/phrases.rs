//! Figures and sentences that every format words alike.

use pgloop_measure::{
    Cause, Change, Check, Claimed, Comparison, Coverage, Interruptions, LeftOut, Scope, StatementName, redact,
    shown_percent,
};

/// What every reader of the experiments must know.
pub(crate) const READING_EXPERIMENTS: &str = "Times are changes, with 95% intervals; negative is faster. Each figure \
    says what it is of: the model, which is pgloop's loop and has no executor and no network; a trace of a real backend's \
    allocations; or real servers. The threads timed whole servers, so a percentage of the model is of a smaller whole. A \
    measurement agrees if its whole interval is in the claim's range, disagrees if none of it is, and is otherwise \
    undecided. Where a thread gave one number, the range is a quarter of it either way for a time, and five points for a \
    share.";

/// A figure with thousands separators, and one decimal if it is small and not whole.
pub fn figure(value: f64) -> String {
    let tenths = (value.abs() * 10.0).round();
    if tenths < 1000.0 && tenths % 10.0 != 0.0 {
        return format!("{value:.1}");
    }
    let whole = value.abs().round() as u64;
    let sign = if value < 0.0 && whole > 0 { "-" } else { "" };
    format!("{sign}{}", indicatif::HumanCount(whole))
}

/// `count` and its noun: "1 client", "2 clients".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn signed(value: f64) -> String {
    let shown = figure(value);
    if value > 0.0 && shown != "0" { format!("+{shown}") } else { shown }
}

pub(crate) fn share(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.1}%", 100.0 * part / whole) } else { String::new() }
}

pub(crate) fn span([low, high]: [f64; 2]) -> String {
    format!("{low:+.2} to {high:+.2}")
}

pub fn with_interval(change: &Change) -> String {
    format!("{:+.2}% ({})", change.change_percent, span(change.interval))
}

pub(crate) fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(cut, _)| format!("{}...", &text[..cut]))
}

pub fn coverage(coverage: &Coverage) -> String {
    format!("covering {} of {}", coverage.shown_percent(), counted(coverage.calls, "call"))
}

/// The stage, the mode, the coverage and the number left out, as far as they are known.
pub(crate) fn scope(scope: &Scope) -> Option<String> {
    let left_out = scope.left_out.as_ref().filter(|left_out| !left_out.is_empty());
    let parts = [
        scope.stage.as_ref().map(|stage| match &scope.trace_of {
            Some(version) => format!("only the allocations, replayed from a trace of {version}"),
            None if stage == "execute" => "whole transactions".into(),
            None => format!("through {stage}"),
        }),
        scope.mode.as_ref().map(|mode| format!("-M {mode}")),
        scope.kept_percent.map(|percent| format!("the most common {} of its transactions", shown_percent(percent))),
        scope.coverage.as_ref().map(coverage),
        left_out.map(|left_out| format!("{} left out", counted(left_out.len() as u64, "statement"))),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

/// The `most` with the most calls, and a line for the rest.
pub(crate) fn left_out(scope: &Scope, most: usize) -> Vec<String> {
    // The first release's JSON has no mode, and its reasons may quote literals.
    let has_safe_reasons = scope.mode.is_some();
    let mut all: Vec<_> = scope.left_out.iter().flatten().collect();
    all.sort_by_key(|left_out| std::cmp::Reverse(left_out.calls));
    let line = |LeftOut { file, line, calls, reason, .. }: &LeftOut| {
        let reason = if has_safe_reasons { reason } else { reason.split(':').next().unwrap_or("") };
        let calls = calls.map(|calls| format!(" ({})", counted(calls, "call"))).unwrap_or_default();
        format!("{}:{line}: {reason}{calls}", redact::path(file))
    };
    let rest = (all.len() > most).then(|| format!("and {} more, which the JSON lists", all.len() - most));
    all.into_iter().take(most).map(line).chain(rest).collect()
}

pub(crate) fn place(name: &StatementName) -> String {
    format!("{}:{}", name.file, name.line)
}

/// Where it is, and its text.
pub(crate) fn cause(cause: &Cause) -> (String, &str) {
    match &cause.statement {
        Some(name) => (place(name), &name.text),
        None => ("between statements".into(), "starting and ending transactions"),
    }
}

/// How a comparison was measured, each fact after its label.
pub(crate) fn method(comparison: &Comparison) -> Vec<(&'static str, String)> {
    let Comparison { control, processes, seconds, seed, margin_percent, placement_percent, control_percent, .. } =
        comparison;
    let mut control = format!("{}: {}", control.name, with_interval(&control.change));
    if *control_percent > 0.0 {
        control += &format!("; for that, intervals allow an SD of {control_percent:.2}%");
    }
    let mut placement =
        if comparison.relinked { "sampled: each process had its code in a new order" } else { "not sampled" }
            .to_owned();
    placement.extend(comparison.why_not_relinked.iter().map(|why| format!(", as {}", redact::words(why))));
    if *placement_percent > 0.0 {
        placement += &format!("; intervals allow an SD of {placement_percent:.1}% for it");
    }
    let mut sample =
        format!("{} in {seconds:.1} s; margin {margin_percent}%; seed {seed}", counted(*processes as u64, "sample"));
    if let strata @ 2.. = comparison.samples.as_ref().map_or(0, |samples| samples.shares().len()) {
        sample += &format!("; the mix was timed in {strata} strata by cost, and weighted");
    }
    let set_aside = comparison.interruptions.map(set_aside);
    let state = state(comparison.results.iter().map(|arm| arm.state_percent));
    let [machine, command] = [&comparison.machine.to_string(), &comparison.command].map(|text| redact::words(text));
    let facts =
        [("control", control), ("placement", placement), ("sample", sample)].into_iter().chain(state).chain(set_aside);
    let shared = Some(("all arms", comparison.shared_design.clone())).filter(|(_, flags)| !flags.is_empty());
    shared.into_iter().chain(facts).chain([("machine", machine), ("command", command)]).collect()
}

pub(crate) fn set_aside(lost: Interruptions) -> (&'static str, String) {
    let [interrupted, all] = [lost.interrupted_batches, lost.batches].map(|count| figure(count as f64));
    ("set aside", format!("interruptions of {interrupted} of {all} batches, {:.1}% of the time", lost.percent()))
}

/// `percents` are the arms' allowances for the machine's state.
pub(crate) fn state(percents: impl Iterator<Item = f64>) -> Option<(&'static str, String)> {
    let largest = percents.fold(0.0, f64::max);
    (largest >= 0.05).then(|| {
        ("state", format!("changes vary with the machine's load; intervals allow an SD of up to {largest:.1}% for it"))
    })
}

/// Each number as measured, and as claimed.
pub fn describe_checks(checks: &[Check]) -> String {
    checks.iter().map(check).collect::<Vec<_>>().join("; ")
}

pub(crate) fn check(Check { what, unit, claimed, measured, interval, .. }: &Check) -> String {
    let is_change = unit == "%" && interval.is_some();
    let number = |value: f64| if is_change { format!("{value:+.1}") } else { figure(value) };
    let measured = match interval {
        Some(interval) if is_change => format!("{measured:+.2}% ({})", span(*interval)),
        Some(_) => format!("at most {}{unit}", figure(*measured)),
        None => format!("{}{unit} exactly", figure(*measured)),
    };
    let Claimed { value, range } = claimed;
    let range = match range.map(|end| end.map(number)) {
        [Some(least), Some(most)] => format!("{least} to {most}{unit}"),
        [Some(least), None] => format!("{least}{unit} or more"),
        [None, Some(most)] => format!("{most}{unit} or less"),
        [None, None] => return format!("{what}: {measured}"),
    };
    let claimed = value.map_or_else(|| range.clone(), |value| format!("{}{unit} ({range})", number(value)));
    format!("{what}: {measured}, for a claim of {claimed}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_keep_a_decimal_only_where_it_matters() {
        let shown = [0.0, 6.0, 2.25, -3.5, -0.01, 99.96, 1234.5, -1_000_000.0].map(super::figure);
        assert_eq!(shown, ["0", "6", "2.2", "-3.5", "0", "100", "1,235", "-1,000,000"]);
    }
}
