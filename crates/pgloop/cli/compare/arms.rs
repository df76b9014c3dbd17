//! From the design flags' lists to the arms that run.

use pgloop_driver::{Stage, Variant};

use crate::cli::design_args::{Choice, DesignArgs};
use crate::cli::{Exit, Outcome};
use crate::designs::Designs;

const MAX_COMBINATIONS: usize = 64;

pub(super) struct Arm {
    pub(super) name: String,
    pub(super) variant: Variant,
    is_salted: bool,
}

/// The baseline, the arms that get a verdict, and then those that only the method needs.
pub(super) struct Arms {
    pub(super) all: Vec<Arm>,
    /// How many get a verdict.
    pub(super) judged: usize,
    /// The control, and the arm that it copies.
    pub(super) control: (usize, usize),
    /// Combinations that cannot run, each with the cause.
    pub(super) left_out: Vec<String>,
    has_lists: bool,
}

/// A value for each flag. For each flag that has several, the value's place and name.
#[derive(Clone, Default)]
struct Combination(Choice, Vec<(usize, String)>);

impl Arms {
    pub(super) fn new(design: &DesignArgs, designs: &Designs, has_lists: bool) -> Outcome<Arms> {
        if !has_lists && design.list.len() > 1 {
            return Err(Exit::usage("sort and queue make no lists; compare them with --alloc or --palloc"));
        }
        let mut combinations = combine(design)?;
        if combinations.len() == 1 && has_lists && design.list.is_empty() {
            let list = designs.layouts().map(|front_end| front_end.list.to_owned()).collect();
            combinations = combine(&DesignArgs { list, ..design.clone() })?;
        }
        let stage = design.stage.unwrap_or(Stage::Plan);
        let works = |combination: &&Combination| combination.0.variant(designs, stage).is_ok();
        let is_used = |(flag, value)| {
            combinations.iter().filter(works).any(|other: &Combination| other.1.get(flag) == Some(value))
        };
        let (mut all, mut left_out) = (Vec::new(), Vec::new());
        for Combination(choice, values) in &combinations {
            let name = values.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join("+");
            match choice.variant(designs, stage) {
                Ok(variant) => all.push(Arm { name, variant, is_salted: false }),
                Err(Exit::Usage(cause)) if !all.is_empty() && values.iter().enumerate().all(is_used) => {
                    left_out.push(format!("{name}: {cause}"));
                }
                Err(exit) => return Err(exit),
            }
        }
        if all.len() < 2 {
            return Err(Exit::usage("nothing to compare; give a design flag a list, as in `--alloc aset,bump`"));
        }
        let mut arms = Arms { judged: all.len() - 1, all, control: (0, 0), left_out, has_lists };
        arms.add_control(designs);
        arms.balance();
        Ok(arms)
    }

    /// Whether two arms run the same compiled copy.
    pub(super) fn share_code(&self, left: usize, right: usize) -> bool {
        let code = |Arm { variant, is_salted, .. }: &Arm| {
            (self.has_lists.then_some(variant.front_end.list), variant.front_end.palloc, *is_salted)
        };
        code(&self.all[left]) == code(&self.all[right])
    }

    /// A second compiled copy of a layout where the arms' code differs, and otherwise the baseline again.
    fn add_control(&mut self, designs: &Designs) {
        let baseline = self.all[0].variant;
        let code_differs = self.has_lists && (1..self.all.len()).any(|arm| !self.share_code(0, arm));
        let Some((original, salted)) = designs.control().filter(|_| code_differs) else {
            self.control = (self.push(format!("{} again", self.all[0].name), baseline, false), 0);
            return;
        };
        let is_original = |Arm { variant: Variant { front_end, setup }, .. }: &Arm| {
            (front_end.list, front_end.palloc, *setup) == (original.list, original.palloc, baseline.setup)
        };
        let found = self.all.iter().position(is_original);
        let copied =
            found.unwrap_or_else(|| self.push(String::new(), Variant { front_end: original, ..baseline }, false));
        let name = format!("{} compiled twice", original.list);
        self.control = (self.push(name, Variant { front_end: salted, ..baseline }, true), copied);
    }

    /// Code that runs more often is warmer, so each compiled copy gets as many arms as any other.
    fn balance(&mut self) {
        let sharing = |arms: &Arms, arm| (0..arms.all.len()).filter(|&other| arms.share_code(arm, other)).count();
        let most = (0..self.all.len()).map(|arm| sharing(self, arm)).max().unwrap_or(0);
        for arm in 0..self.all.len() {
            for _ in sharing(self, arm)..most {
                self.push(String::new(), self.all[arm].variant, self.all[arm].is_salted);
            }
        }
    }

    fn push(&mut self, name: String, variant: Variant, is_salted: bool) -> usize {
        self.all.push(Arm { name, variant, is_salted });
        self.all.len() - 1
    }
}

/// Every combination of the flags' values. The first has the first value of each.
fn combine(design: &DesignArgs) -> Outcome<Vec<Combination>> {
    let lists: Vec<String> = design.list.iter().map(|list| list.trim().to_ascii_lowercase()).collect();
    let all = cross(vec![Combination::default()], &lists, |choice| &mut choice.list)?;
    let all = cross(all, &design.alloc, |choice| &mut choice.alloc)?;
    let all = cross(all, &design.palloc, |choice| &mut choice.palloc)?;
    let all = cross(all, &design.xact, |choice| &mut choice.xact)?;
    cross(all, &design.extra_pallocs, |choice| &mut choice.extra_pallocs)
}

fn cross<T: Clone + ToString>(
    so_far: Vec<Combination>,
    values: &[T],
    flag: fn(&mut Choice) -> &mut Option<T>,
) -> Outcome<Vec<Combination>> {
    if values.is_empty() {
        return Ok(so_far);
    }
    if so_far.len() * values.len() > MAX_COMBINATIONS {
        return Err(Exit::usage(format_args!("the lists make more than {MAX_COMBINATIONS} arms, which is the limit")));
    }
    let mut crossed = Vec::new();
    for combination in &so_far {
        for (place, value) in values.iter().enumerate() {
            let mut next = combination.clone();
            *flag(&mut next.0) = Some(value.clone());
            next.1.extend((values.len() > 1).then(|| (place, value.to_string())));
            crossed.push(next);
        }
    }
    Ok(crossed)
}
