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
    /// For each arm, the number of the process that it wants.
    ///
    /// palloc ends in one jump to its allocator. A processor predicts that well for one allocator only, and charges a
    /// second up to a quarter of the loop's time. So each allocator, and each tuning of it, has a process of its own.
    pub(super) homes: Vec<usize>,
}

impl Lineup {
    /// `arms` has the baseline and at least one more. `twins` are two compiled copies of one design.
    pub fn new(arms: Vec<Arm>, twins: Option<[FrontEnd; 2]>) -> Lineup {
        let memory = |arm: &Arm| (arm.variant.setup.allocator, arm.variant.setup.tuning);
        let first_alike = |arm| arms.iter().position(|other| memory(other) == memory(arm)).expect("it is one of them");
        let (judged, counts_for, homes) =
            (arms.len() - 1, (0..arms.len()).collect(), arms.iter().map(first_alike).collect());
        let mut lineup = Lineup { arms, judged, control: (0, 0), counts_for, homes };
        lineup.control = match twins.filter(|_| (1..=judged).any(|arm| !lineup.are_one_copy(0, arm))) {
            Some(twins) => lineup.add_twins(twins),
            None => {
                // The control stands as the other arms do, so that it shows what a process of its own is worth.
                let home = if lineup.is_one_process() { 0 } else { lineup.arms.len() };
                (lineup.push(format!("{} again", lineup.arms[0].name), lineup.baseline(), 0, home), 0)
            }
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

    /// Whether two arms run the same compiled copy in the same process.
    pub(super) fn share_code(&self, left: usize, right: usize) -> bool {
        self.are_one_copy(left, right) && self.homes[left] == self.homes[right]
    }

    pub(super) fn is_one_process(&self) -> bool {
        self.homes.iter().all(|home| *home == 0)
    }

    fn are_one_copy(&self, left: usize, right: usize) -> bool {
        self.arms[left].variant.front_end.is_same_copy(self.arms[right].variant.front_end)
    }

    fn add_twins(&mut self, [original, twin]: [FrontEnd; 2]) -> (usize, usize) {
        let setup = self.baseline().setup;
        let is_original =
            |Arm { variant, .. }: &Arm| variant.front_end.is_same_copy(original) && variant.setup == setup;
        let found = self.arms.iter().position(is_original);
        let copied = found.unwrap_or_else(|| {
            self.push(original.list.into(), Variant { front_end: original, setup }, self.arms.len(), 0)
        });
        (self.push(format!("{} compiled twice", original.list), Variant { front_end: twin, setup }, copied, 0), copied)
    }

    /// Code that runs more often is warmer, so each compiled copy gets as many arms as any other.
    fn balance(&mut self) {
        let sharing =
            |lineup: &Lineup, arm| (0..lineup.arms.len()).filter(|&other| lineup.share_code(arm, other)).count();
        let most = (0..self.arms.len()).map(|arm| sharing(self, arm)).max().unwrap_or(0);
        for arm in 0..self.arms.len() {
            for _ in sharing(self, arm)..most {
                self.push(
                    format!("{} again", self.arms[arm].name),
                    self.arms[arm].variant,
                    self.counts_for[arm],
                    self.homes[arm],
                );
            }
        }
    }

    fn push(&mut self, name: String, variant: Variant, counts_for: usize, home: usize) -> usize {
        self.homes.push(home);
        self.counts_for.push(counts_for);
        self.arms.push(Arm { name, variant });
        self.arms.len() - 1
    }
}
