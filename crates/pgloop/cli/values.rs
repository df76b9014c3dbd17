//! Values that several commands' flags take.

use std::time::Duration;

use clap::{Args, ValueEnum};
use pgloop_measure::{DEFAULT_MIN_COVERAGE, Scope, Verdict};

use super::{Exit, Outcome};

pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|seconds| (1e-6..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}

pub(super) fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.filter(|percent| (0.0..=1e9).contains(percent)).ok_or("expected a percentage that is not negative")
}

/// Bytes, from a number and a server's unit in any letter case. A bare number counts in `usual_unit`s.
pub(super) fn parse_bytes(text: &str, usual_unit: u64) -> Result<u64, String> {
    let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(text.trim().len()));
    let unit = match unit.to_ascii_lowercase().as_str() {
        "" => usual_unit,
        "b" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        "t" | "tb" | "tib" => 1 << 40,
        _ => return Err(format!("unknown unit \"{unit}\"; use B, kB, MB, GB or TB")),
    };
    let number = number.trim().parse().ok().filter(|number: &f64| *number >= 0.0);
    Ok((number.ok_or("expected a size, such as 64kB")? * unit as f64) as u64)
}

#[derive(Args)]
pub(super) struct CoverageFloor {
    /// Stop if less than this share of an export's or a log's calls can run; 0 goes on regardless
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_MIN_COVERAGE, value_parser = parse_percent)]
    min_coverage: f64,
}

impl CoverageFloor {
    pub(super) fn check(&self, scope: &Scope) -> Outcome {
        let advice = format!("{}, or go on with a lower --min-coverage.", scope.remedy());
        scope.shortfall(self.min_coverage).map_or(Ok(()), |why| Err(Exit::failed(format_args!("{why}\n{advice}"))))
    }
}

#[derive(Args)]
pub(super) struct FailIf {
    /// Exit with 1 if an arm gets this verdict
    #[arg(long, value_name = "VERDICT", value_enum, value_delimiter = ',', ignore_case = true)]
    fail_if: Vec<Unwanted>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Unwanted {
    Slower,
    Inconclusive,
}

impl FailIf {
    pub(super) fn is_set(&self) -> bool {
        !self.fail_if.is_empty()
    }

    pub(super) fn check<'n>(&self, arms: impl Iterator<Item = (&'n str, Verdict)>) -> Outcome {
        let is_unwanted = |verdict| {
            self.fail_if.iter().any(|unwanted| {
                matches!(
                    (unwanted, verdict),
                    (Unwanted::Slower, Verdict::Slower) | (Unwanted::Inconclusive, Verdict::Inconclusive)
                )
            })
        };
        let failed =
            arms.filter(|(_, verdict)| is_unwanted(*verdict)).map(|(name, verdict)| format!("{name} is {verdict}"));
        match failed.collect::<Vec<_>>().join(", ") {
            failed if failed.is_empty() => Ok(()),
            failed => Err(Exit::failed(format_args!("--fail-if: {failed}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_verdicts_named_fail() {
        let check = |fail_if, verdict| FailIf { fail_if }.check([("a", Verdict::Faster), ("b", verdict)].into_iter());
        assert!(
            matches!(check(vec![Unwanted::Slower], Verdict::Slower), Err(Exit::Failed(why)) if why.ends_with(": b is slower"))
        );
        assert!(
            check(vec![Unwanted::Slower], Verdict::Inconclusive).is_ok() && check(Vec::new(), Verdict::Slower).is_ok()
        );
    }
}
