//! From the design flags' lists to the arms that run.

use pgloop_driver::Stage;
use pgloop_measure::{Arm, Lineup};

use crate::cli::design_args::{Choice, DesignArgs, refuse_idle_tuning};
use crate::cli::input_args::InputArgs;
use crate::cli::{Exit, Outcome};
use crate::designs::Designs;

const MAX_COMBINATIONS: usize = 64;

/// A value for each flag. For each flag that has several, the value's place and name.
#[derive(Clone, Default)]
struct Combination(Choice, Vec<(usize, String)>);

/// Also the combinations that cannot run, each with the cause.
pub(in crate::cli) fn lineup(
    design: &DesignArgs,
    inputs: &InputArgs,
    designs: &Designs,
) -> Outcome<(Lineup, Vec<String>)> {
    let (design, has_lists) =
        (&design.for_workload(inputs), !matches!(inputs.memory_workload(), Some("sort" | "queue")));
    if !has_lists && design.list.len() > 1 {
        return Err(Exit::usage("sort and queue make no lists; compare them with --alloc or --palloc"));
    }
    let every_layout = || designs.layouts().map(|front_end| front_end.list.to_owned()).collect();
    let (arms, left_out) = match combine(design)?.len() == 1 && has_lists && design.list.is_empty() {
        true => arms(&DesignArgs { list: every_layout(), ..design.clone() }, designs)?,
        false => arms(design, designs)?,
    };
    if arms.len() < 2 {
        return Err(Exit::usage("nothing to compare; give a design flag a list, as in `--alloc aset,bump`"));
    }
    Ok((Lineup::new(arms, designs.twins()), left_out))
}

/// Those that the flags name, each after the values that set it apart, and the causes of those that cannot run.
pub(in crate::cli) fn arms(design: &DesignArgs, designs: &Designs) -> Outcome<(Vec<Arm>, Vec<String>)> {
    let combinations = combine(design)?;
    let stage = design.stage.unwrap_or(Stage::Plan);
    let works = |combination: &&Combination| combination.0.variant(designs, stage).is_ok();
    let is_used =
        |(flag, value)| combinations.iter().filter(works).any(|other: &Combination| other.1.get(flag) == Some(value));
    let (mut arms, mut left_out) = (Vec::new(), Vec::new());
    for Combination(choice, values) in &combinations {
        let name = values.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join("+");
        match choice.variant(designs, stage) {
            Ok(variant) => arms.push(Arm { name, variant }),
            Err(Exit::Usage(cause)) if !arms.is_empty() && values.iter().enumerate().all(is_used) => {
                left_out.push(format!("{name}: {cause}"));
            }
            Err(exit) => return Err(exit),
        }
    }
    refuse_idle_tuning(arms.iter().map(|arm| arm.variant))?;
    Ok((arms, left_out))
}

/// Every combination of the flags' values. The first has the first value of each.
fn combine(design: &DesignArgs) -> Outcome<Vec<Combination>> {
    let [lists, allocators] = [&design.list, &design.alloc]
        .map(|names| Vec::from_iter(names.iter().map(|name| name.trim().to_ascii_lowercase())));
    let all = cross(vec![Combination::default()], &lists, |choice| &mut choice.list)?;
    let all = cross(all, &allocators, |choice| &mut choice.alloc)?;
    let all = cross(all, &design.first_block, |choice| &mut choice.first_block)?;
    let all = cross(all, &design.max_block, |choice| &mut choice.max_block)?;
    let all = cross(all, &design.chunk_limit, |choice| &mut choice.chunk_limit)?;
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
