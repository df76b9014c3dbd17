//! The statistics on a simulated machine, where the truth is known.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::shuffled;

const ONE_ARM: Judge = Judge { margin_percent: 1.0, arms: 1 };

/// Its speed drifts by a factor of two, a twentieth of its batches are interrupted, and each process favours some
/// arms by about 1%, or now and then by 8%.
struct Machine {
    random: Xoshiro256PlusPlus,
    slowness: f64,
}

impl Machine {
    fn new(seed: u64) -> Self {
        Machine { random: Xoshiro256PlusPlus::seed_from_u64(seed), slowness: 1.5 }
    }

    fn noise(&mut self, deviation: f64) -> f64 {
        Normal::ppf(self.random.random_range(1e-9..1.0), 0.0, deviation).exp()
    }

    fn process(&mut self, costs: &[f64]) -> Replicate {
        let in_this_process = |cost: &f64| {
            let deviation = if self.random.random_bool(0.03) { 0.08 } else { 0.007 };
            cost * self.noise(deviation)
        };
        let costs: Vec<f64> = costs.iter().map(in_this_process).collect();
        Replicate::of(50, (0..16).map(|_| self.round(&costs)).collect())
    }

    fn round(&mut self, costs: &[f64]) -> Vec<u64> {
        let mut times = vec![0; costs.len()];
        for arm in shuffled(costs.len(), self.random.random()) {
            self.slowness = (self.slowness * self.noise(0.01)).clamp(1.0, 2.0);
            let interruption = if self.random.random_bool(0.05) { self.random.random_range(5e4..4e6) } else { 0.0 };
            times[arm] = (2e5 * costs[arm] * self.slowness * self.noise(0.01) + interruption) as u64;
        }
        times
    }

    fn processes(&mut self, count: usize, costs: &[f64]) -> Vec<Replicate> {
        (0..count).map(|_| self.process(costs)).collect()
    }
}

fn covers(change: Change, truth: f64) -> bool {
    (change.interval[0]..=change.interval[1]).contains(&truth)
}

/// The share of seeded trials that pass.
fn share(trials: u64, passes: impl Fn(Machine) -> bool) -> f64 {
    (0..trials).filter(|&seed| passes(Machine::new(seed))).count() as f64 / trials as f64
}

/// Noiseless processes whose second arm differs by these percentages.
fn exactly(percents: &[f64]) -> Vec<Replicate> {
    percents.iter().map(|percent| Replicate::of(1, vec![vec![100_000_000, (1e8 + 1e6 * percent) as u64]])).collect()
}

#[test]
fn the_interval_covers_the_truth_through_drift_and_outliers() {
    for processes in [3, 12, 40] {
        let covered = share(600, |mut machine| {
            covers(ONE_ARM.change(&machine.processes(processes, &[1.0, 0.97]), 1, 0, 0.0), -3.0)
        });
        assert!((0.93..0.985).contains(&covered), "{covered} with {processes} processes");
    }
}

#[test]
fn the_intervals_of_six_arms_hold_all_at_once() {
    let all_covered = |arms| {
        share(250, |mut machine| {
            let samples = machine.processes(12, &[1.0; 7]);
            (1..=6).all(|arm| covers(Judge { arms, ..ONE_ARM }.change(&samples, arm, 0, 0.0), 0.0))
        })
    };
    let (corrected, uncorrected) = (all_covered(6), all_covered(1));
    assert!(corrected >= 0.93 && uncorrected < 0.9, "{corrected} and {uncorrected}");
}

#[test]
fn equal_arms_are_rarely_called_different_and_one_percent_is_found() {
    let called = |cost, verdict: fn(Verdict) -> bool| {
        let judge = Judge { margin_percent: 0.0, arms: 1 };
        share(300, |mut machine| verdict(judge.change(&machine.processes(40, &[1.0, cost]), 1, 0, 0.0).verdict))
    };
    assert!(called(1.0, Verdict::is_a_difference) <= 0.015);
    assert!(called(1.01, |verdict| verdict == Verdict::Slower) >= 0.8);
}

#[test]
fn moving_the_control_changes_no_verdict() {
    for (cost, expected) in [(0.95, Verdict::Faster), (1.0, Verdict::Equivalent), (1.05, Verdict::Slower)] {
        // The control copies the baseline or the arm, and stands anywhere.
        let places = [([1.0, 1.0, cost], 2, 0), ([1.0, cost, 1.0], 1, 0), ([cost, 1.0, cost], 2, 1)];
        for (seed, (costs, arm, baseline)) in (0..).zip(places) {
            let samples = Machine::new(seed).processes(100, &costs);
            assert_eq!(ONE_ARM.change(&samples, arm, baseline, 0.0).verdict, expected, "{costs:?}");
        }
    }
}

#[test]
fn swapping_the_arms_only_flips_the_sign() {
    let samples = Machine::new(0).processes(20, &[1.0, 0.8]);
    let [there, back] = [(1, 0), (0, 1)].map(|(arm, against)| ONE_ARM.change(&samples, arm, against, 0.02));
    for (there, back) in [(there.change_percent, back.change_percent), (there.interval[0], back.interval[1])] {
        assert!(((1.0 + there / 100.0) * (1.0 + back / 100.0) - 1.0).abs() < 1e-9);
    }
}

#[test]
fn the_allowance_covers_placement_that_no_process_samples() {
    let covered = |allowed: bool| {
        share(200, |mut machine| {
            let costs = [1.0, machine.noise(0.025), machine.noise(0.025)];
            let samples = machine.processes(12, &costs);
            let noise = placement_noise(4_000.0, &ONE_ARM.change(&samples, 2, 0, 0.0));
            covers(ONE_ARM.change(&samples, 1, 0, if allowed { noise } else { 0.0 }), 0.0)
        })
    };
    assert!(covered(true) >= 0.93 && covered(false) < 0.5);
}

#[test]
fn the_allowance_grows_for_short_loops_and_with_the_control() {
    let control = |percent| ONE_ARM.change(&exactly(&[percent; 3]), 1, 0, 0.0);
    let noise = |ns, percent| (placement_noise(ns, &control(percent)) * 1000.0).round();
    assert_eq!([noise(100.0, 0.0), noise(1_100.0, 0.0), noise(1e6, 1.0), noise(1e6, -8.0)], [60.0, 42.0, 25.0, 83.0]);
}

#[test]
fn a_few_samples_get_students_interval() {
    // The mean is 0.2 and its error 0.0577; t is 4.303 for two degrees of freedom.
    let [low, high] = ONE_ARM.change(&exactly(&[0.1, 0.2, 0.3]), 1, 0, 0.0).interval;
    assert!((low + 0.048).abs() < 0.001 && (high - 0.449).abs() < 0.001, "{low} to {high}");
}

#[test]
fn verdicts_follow_the_two_intervals() {
    assert_eq!(Verdict::of([0.4, 0.9], [0.3, 1.1], 1.0), Verdict::Equivalent);
    assert_eq!(Verdict::of([0.4, 1.1], [0.3, 1.2], 1.0), Verdict::Slower);
    assert_eq!(Verdict::of([-3.0, -0.4], [-3.3, -0.1], 1.0), Verdict::Faster);
    assert_eq!(Verdict::of([-3.0, -0.2], [-3.3, 0.1], 1.0), Verdict::Inconclusive);
}

#[test]
fn the_remedy_settles_the_verdict() {
    let spread = [-1.0, 1.0, 2.0, 3.0, 5.0, 2.0];
    assert_eq!(ONE_ARM.change(&exactly(&spread), 1, 0, 0.0).verdict, Verdict::Inconclusive);
    let Remedy::Longer(factor) = ONE_ARM.remedy(&exactly(&spread), 1, 0, 0.0) else { panic!("time is enough") };
    assert_eq!(ONE_ARM.change(&exactly(&spread.repeat(factor.ceil() as usize)), 1, 0, 0.0).verdict, Verdict::Slower);
    assert_eq!(ONE_ARM.remedy(&exactly(&spread), 1, 0, 0.025), Remedy::Relink);
}
