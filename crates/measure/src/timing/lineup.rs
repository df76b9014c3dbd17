//! From the arms that were asked for to those that run.

use pgloop_driver::{Failure, FrontEnd, Job, Variant};

use super::{Figure, Pace, Sample, in_random_order, take_sample};

/// One design in a comparison.
#[derive(Clone, Debug)]
pub struct Arm {
    pub name: String,
    pub variant: Variant,
}

/// The baseline, the arms that get a verdict, and then those that only the method needs.
#[derive(Clone, Debug)]
pub struct Lineup {
    pub(super) arms: Vec<Arm>,
    /// How many get a verdict.
    pub(super) judged: usize,
    /// The control, and the arm that it copies.
    pub(super) control: (usize, usize),
    /// For each arm, the one whose time it adds to: itself, or the one that it is a copy of.
    pub(super) counts_for: Vec<usize>,
}

impl Lineup {
    /// `arms` has the baseline and at least one more. `twins` are two compiled copies of one design.
    pub fn new(arms: Vec<Arm>, twins: Option<[FrontEnd; 2]>) -> Lineup {
        let mut lineup =
            Lineup { judged: arms.len() - 1, counts_for: (0..arms.len()).collect(), arms, control: (0, 0) };
        lineup.control = match twins.filter(|_| (1..=lineup.judged).any(|arm| !lineup.share_code(0, arm))) {
            Some(twins) => lineup.add_twins(twins),
            None => (lineup.push(format!("{} again", lineup.arms[0].name), lineup.baseline(), 0), 0),
        };
        lineup.balance();
        lineup
    }

    pub fn baseline(&self) -> Variant {
        self.arms[0].variant
    }

    pub fn variants(&self) -> Vec<Variant> {
        self.arms[..=self.judged].iter().map(|arm| arm.variant).collect()
    }

    /// One sample in this process. `job` has been given the pace's seed, and stratified.
    pub fn sample(&self, job: &Job, pace: Pace) -> Result<Sample, Failure> {
        let mut engines =
            in_random_order(self.arms.len(), pace.seed, |arm| job.engine(self.arms[arm].variant, 0, None))?;
        take_sample(&mut engines, &job.strata(), pace)
    }

    /// The mean of a figure over `arm` and its copies. They have run the same design, so their time is not wasted.
    pub(super) fn pooled(&self, arm: usize, figure: impl Fn(usize) -> Figure) -> Figure {
        let copies = (0..self.arms.len()).filter(|&other| self.counts_for[other] == arm);
        let count = copies.clone().count() as f64;
        Figure::sum(copies.map(figure)).map(|sum| sum / count)
    }

    /// Whether two arms run the same compiled copy.
    pub(super) fn share_code(&self, left: usize, right: usize) -> bool {
        self.arms[left].variant.front_end.is_same_copy(self.arms[right].variant.front_end)
    }

    fn add_twins(&mut self, [original, twin]: [FrontEnd; 2]) -> (usize, usize) {
        let setup = self.baseline().setup;
        let is_original =
            |Arm { variant, .. }: &Arm| variant.front_end.is_same_copy(original) && variant.setup == setup;
        let found = self.arms.iter().position(is_original);
        let copied = found.unwrap_or_else(|| {
            self.push(original.list.into(), Variant { front_end: original, setup }, self.arms.len())
        });
        (self.push(format!("{} compiled twice", original.list), Variant { front_end: twin, setup }, copied), copied)
    }

    /// Code that runs more often is warmer, so each compiled copy gets as many arms as any other.
    fn balance(&mut self) {
        let sharing =
            |lineup: &Lineup, arm| (0..lineup.arms.len()).filter(|&other| lineup.share_code(arm, other)).count();
        let most = (0..self.arms.len()).map(|arm| sharing(self, arm)).max().unwrap_or(0);
        for arm in 0..self.arms.len() {
            for _ in sharing(self, arm)..most {
                self.push(format!("{} again", self.arms[arm].name), self.arms[arm].variant, self.counts_for[arm]);
            }
        }
    }

    fn push(&mut self, name: String, variant: Variant, counts_for: usize) -> usize {
        self.counts_for.push(counts_for);
        self.arms.push(Arm { name, variant });
        self.arms.len() - 1
    }
}
