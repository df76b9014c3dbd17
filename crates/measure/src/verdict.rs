//! From the samples of many processes to an interval and a verdict. Changes are logarithms until they are shown.

use std::fmt;

use distrs::{Normal, StudentsT};
use serde::{Deserialize, Serialize};

use crate::Replicate;

/// The chances that the shown interval, and the one that calls an arm faster or slower, miss for any arm.
const RISKS: [f64; 2] = [0.05, 0.005];
/// One process in this many, at each extreme, is set aside.
const TRIMMED_ONE_IN: usize = 10;
/// The standard deviation of code placement, for a loop of so many nanoseconds. Between the two it is interpolated.
const PLACEMENT_NOISE: [(f64, f64); 2] = [(300.0, 0.06), (4_000.0, 0.025)];

/// What an interval says. Negative changes are faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    Equivalent,
    Inconclusive,
}

impl Verdict {
    /// `equivalent` comes first: a change that is real, but surely inside the margin, does not matter.
    fn of([low, high]: [f64; 2], [strict_low, strict_high]: [f64; 2], margin: f64) -> Self {
        if -margin <= low && high <= margin {
            Verdict::Equivalent
        } else if strict_high < 0.0 {
            Verdict::Faster
        } else if strict_low > 0.0 {
            Verdict::Slower
        } else {
            Verdict::Inconclusive
        }
    }

    pub fn is_a_difference(self) -> bool {
        matches!(self, Verdict::Faster | Verdict::Slower)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Verdict::Faster => "faster",
            Verdict::Slower => "slower",
            Verdict::Equivalent => "equivalent",
            Verdict::Inconclusive => "inconclusive",
        })
    }
}

/// One arm's time against another's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub change_percent: f64,
    /// The 95% interval, in percent.
    pub interval: [f64; 2],
    pub verdict: Verdict,
    /// The 99.5% interval.
    pub verdict_interval: [f64; 2],
    /// The 95% interval without the allowance for code placement: the part that more time narrows.
    pub sampled_interval: [f64; 2],
    pub change_ns: f64,
    pub baseline_ns: f64,
}

impl Change {
    /// With its nanoseconds for one of a transaction's `parts`.
    #[must_use]
    pub fn per(self, parts: f64) -> Self {
        Change { change_ns: self.change_ns / parts, baseline_ns: self.baseline_ns / parts, ..self }
    }

    /// Half the width of the sampled interval, in percent.
    pub fn precision(&self) -> f64 {
        (self.sampled_interval[1] - self.sampled_interval[0]) / 2.0
    }
}

/// What would settle an inconclusive verdict, if the estimate stays where it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// So many times as many processes.
    Longer(f64),
    /// No length of run would: the allowance for code placement is too wide.
    Relink,
}

/// The rules of one comparison.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judge {
    pub margin_percent: f64,
    /// The arms that get a verdict. Their intervals are widened to hold all at once, by Bonferroni's rule.
    pub arms: usize,
}

impl Judge {
    /// `arm` against `against`, from at least two samples. `placement` is from [`placement_noise`], or 0.
    pub fn change(self, samples: &[Replicate], arm: usize, against: usize, placement: f64) -> Change {
        let estimate = Estimate::of(samples.iter().map(|sample| sample.change(arm, against)).collect());
        let around = |half: f64| [percent(estimate.mean - half), percent(estimate.mean + half)];
        let halves = self.half_widths(estimate, placement);
        let [interval, verdict_interval] = halves.map(|(sampled, allowed)| around(sampled.hypot(allowed)));
        let baseline_ns = Estimate::of(samples.iter().map(|sample| sample.ns(against)).collect()).mean;
        Change {
            change_percent: percent(estimate.mean),
            interval,
            verdict: Verdict::of(interval, verdict_interval, self.margin_percent),
            verdict_interval,
            sampled_interval: around(halves[0].0),
            change_ns: baseline_ns * estimate.mean.exp_m1(),
            baseline_ns,
        }
    }

    /// The quicker way out of `inconclusive`: an interval inside the margin, or one that excludes zero.
    pub fn remedy(self, samples: &[Replicate], arm: usize, against: usize, placement: f64) -> Remedy {
        let estimate = Estimate::of(samples.iter().map(|sample| sample.change(arm, against)).collect());
        let size = estimate.mean.abs();
        let targets = [(self.margin_percent / 100.0).ln_1p() - size, size];
        let ways = self.half_widths(estimate, placement).into_iter().zip(targets);
        let factors = ways
            .filter(|((_, allowed), target)| target > allowed)
            .map(|((sampled, allowed), target)| sampled.powi(2) / (target.powi(2) - allowed.powi(2)));
        match factors.reduce(f64::min) {
            Some(factor) => Remedy::Longer(factor),
            None if placement > 0.0 => Remedy::Relink,
            None => Remedy::Longer(f64::INFINITY),
        }
    }

    /// For each of the [`RISKS`], the half-widths that sampling and placement call for.
    fn half_widths(self, estimate: Estimate, placement: f64) -> [(f64, f64); 2] {
        RISKS.map(|risk| {
            let level = 1.0 - risk / 2.0 / self.arms.max(1) as f64;
            (StudentsT::ppf(level, estimate.freedom) * estimate.error, Normal::ppf(level, 0.0, 1.0) * placement)
        })
    }
}

/// The standard deviation to allow between two compiled copies of a loop of `loop_ns`, if they were not relinked.
///
/// One link is one draw, so a control that shows little proves nothing. One that shows more than is usual is believed.
pub fn placement_noise(loop_ns: f64, control: &Change) -> f64 {
    let [(short, wide), (long, narrow)] = PLACEMENT_NOISE;
    let usual = wide + (narrow - wide) * (loop_ns / short).log(long / short).clamp(0.0, 1.0);
    let [low, high] = control.sampled_interval.map(|percent| (percent / 100.0).ln_1p());
    usual.max(low).max(-high)
}

/// Stays finite however wide an interval is, as JSON needs.
fn percent(logarithm: f64) -> f64 {
    100.0 * logarithm.min(20.0).exp_m1()
}

/// A trimmed mean, with Tukey and McLaughlin's standard error.
#[derive(Clone, Copy)]
struct Estimate {
    mean: f64,
    error: f64,
    freedom: f64,
}

impl Estimate {
    fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let trimmed = values.len() / TRIMMED_ONE_IN;
        let middle = &values[trimmed..values.len() - trimmed];
        let kept = middle.len() as f64;
        let winsorized = values.iter().map(|value| value.clamp(middle[0], middle[middle.len() - 1]));
        let centre = winsorized.clone().sum::<f64>() / values.len() as f64;
        let squares: f64 = winsorized.map(|value| (value - centre).powi(2)).sum();
        let error = (squares / (kept * (kept - 1.0))).sqrt();
        Estimate { mean: middle.iter().sum::<f64>() / kept, error, freedom: kept - 1.0 }
    }
}

#[cfg(test)]
mod tests;
