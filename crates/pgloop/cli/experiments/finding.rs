//! A claim against its measurements. Nothing is said of a cause but what those show.

use pgloop_measure::{Agreement, Check, Finding, Verdict};
use pgloop_report::describe_checks;

use super::claims::{Claim, Number, Reading, Thread};
use super::lab::Lab;
use crate::cli::Outcome;
use crate::cli::job::TRACES;

/// A claim's agreement is the first of these that any of its numbers has.
const WORST_FIRST: [Agreement; 5] =
    [Agreement::Disagrees, Agreement::CannotSee, Agreement::Undecided, Agreement::Agrees, Agreement::NotMeasuredThere];

pub(super) fn finding(lab: &mut Lab<'_>, thread: &Thread, claim: &Claim) -> Outcome<Finding> {
    let mut finding = Finding {
        thread: thread.title.into(),
        subject: thread.subject.map(str::to_owned),
        claim: claim.text.into(),
        measured: "nothing".into(),
        agreement: Agreement::LeftOut,
        why: String::new(),
        checks: Vec::new(),
        comparisons: Vec::new(),
        servers: Vec::new(),
    };
    if let Some(features) = claim.numbers.iter().find_map(|number| lab.missing_features(number.flags)) {
        return Ok(Finding { why: format!("Build with `--features {features}`."), ..finding });
    }
    if let Some(missing) = claim.releases().into_iter().flatten().find(|version| lab.server(**version).is_none()) {
        return Ok(Finding { why: format!("Name a server of version {missing} with `--server`."), ..finding });
    }
    for number in claim.numbers {
        let check = check(lab, number, &mut finding)?;
        finding.checks.push(check);
    }
    let checks = &finding.checks;
    let worst = WORST_FIRST.iter().find_map(|worst| checks.iter().find(|check| check.agreement == *worst));
    let worst = worst.expect("a claim has a number");
    let mut why = why(worst, checks.len() > 1);
    if claim.releases().is_some() {
        why = format!("{why} Releases differ in much more than this one change.").trim_start().into();
    }
    Ok(Finding { measured: describe_checks(checks), agreement: worst.agreement, why, ..finding })
}

/// Adds what it measures to `finding`.
fn check(lab: &mut Lab<'_>, Number { flags, reading, claimed }: &Number, finding: &mut Finding) -> Outcome<Check> {
    let judged = |what: String, unit: &str, measured: f64, interval: Option<[f64; 2]>| {
        let agreement = match claimed.range {
            [None, None] => Agreement::NotMeasuredThere,
            _ => claimed.judge(interval.unwrap_or([measured; 2])),
        };
        let what = format!("{}, {what}", source(flags, reading));
        Check { what, unit: unit.into(), claimed: *claimed, measured, interval, agreement }
    };
    Ok(match reading {
        Reading::Share(what, read) => judged((*what).into(), "%", read(lab.profile(flags)?), None),
        Reading::Change(name) => {
            let comparison = keep(&mut finding.comparisons, lab.compare(flags)?);
            let arm = comparison.results.iter().find(|arm| arm.name == *name).expect("a claim names one of its arms");
            let on = flags.split(" --").filter(|part| !part.contains(',')).collect::<Vec<_>>().join(" --");
            let what = format!("{name} against {} on {on}", comparison.baseline);
            let check = judged(what, "%", arm.change.change_percent, Some(arm.change.interval));
            let agreement = if arm.allocates_nothing { Agreement::CannotSee } else { check.agreement };
            Check { agreement, ..check }
        }
        Reading::FewestPallocs => {
            let comparison = keep(&mut finding.comparisons, lab.compare(flags)?);
            // Every larger number must be found too, so that one lucky arm does not count.
            let found = comparison.results.iter().rev().take_while(|arm| arm.change.verdict == Verdict::Slower).last();
            let most = comparison.results.last().map_or(0.0, |arm| arm.change_pallocs);
            let what = if found.is_some() { "the fewest that can be measured" } else { "none was found in a trial of" };
            let fewest = found.map_or(most, |arm| arm.change_pallocs);
            // A longer run may find fewer.
            judged(what.into(), " pallocs", fewest, Some([1.0, fewest]))
        }
        Reading::Release(versions, place) => {
            let report = keep(&mut finding.servers, lab.execute(flags, versions)?);
            let ([before, after], change) =
                ([0, *place].map(|at| &report.servers[at].build.version), report.results[place - 1].change);
            judged(format!("{after} against {before} on {flags}"), "%", change.change_percent, Some(change.interval))
        }
    })
}

fn source(flags: &str, reading: &Reading) -> &'static str {
    match reading {
        Reading::Release(..) => "real servers",
        _ if TRACES.iter().any(|trace| flags.starts_with(trace.name)) => "a trace",
        _ => "the model",
    }
}

fn keep<'r, R: Clone + PartialEq>(kept: &mut Vec<R>, result: &'r R) -> &'r R {
    if !kept.contains(result) {
        kept.push(result.clone());
    }
    result
}

fn why(Check { what, unit, claimed, measured, interval, agreement }: &Check, is_one_of_several: bool) -> String {
    let ends = claimed.range.into_iter().flatten();
    let same_sign = |claimed: f64| claimed * measured > 0.0;
    let excludes_zero = interval.is_some_and(|[low, high]| low * high > 0.0) && unit == "%";
    let size = claimed.value.or((ends.clone().count() == 2).then(|| ends.clone().sum::<f64>() / 2.0));
    let why = match (agreement, size) {
        (Agreement::CannotSee, _) => "what is compared makes no palloc here under either design".into(),
        (Agreement::Undecided, _) => "the interval lies partly in the claim's range".into(),
        (Agreement::Disagrees, Some(size)) if excludes_zero && ends.clone().all(same_sign) => {
            format!("the direction is the same, and the size is {:.1} times the thread's", measured / size)
        }
        (Agreement::Disagrees, _) if excludes_zero && !ends.clone().any(same_sign) => {
            "the direction is the opposite".into()
        }
        _ => return String::new(),
    };
    if is_one_of_several { format!("For {what}, {why}.") } else { format!("{}{}.", why[..1].to_uppercase(), &why[1..]) }
}

#[cfg(test)]
mod tests {
    use pgloop_measure::Claimed;

    use super::*;

    #[test]
    fn only_what_was_measured_is_given_as_a_reason() {
        let claimed = Claimed { value: Some(-3.5), range: [Some(-4.4), Some(-2.6)] };
        let said = |measured: f64| {
            let interval = [measured - 0.2, measured + 0.2];
            let (what, unit, agreement) = (String::new(), "%".into(), claimed.judge(interval));
            why(&Check { what, unit, claimed, measured, interval: Some(interval), agreement }, false)
        };
        assert_eq!(said(-0.9), "The direction is the same, and the size is 0.3 times the thread's.");
        assert_eq!([said(2.0), said(0.1), said(-3.5)], ["The direction is the opposite.", "", ""]);
    }
}
