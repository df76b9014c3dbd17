//! The result. A round gives one geometric mean over statements, and the intervals are across rounds.
//!
//! They cover the machine's noise during the run, but not the placement of code, which can move a ratio by several percent.

use std::io::{self, Write};

use distrs::StudentsT;
use pgloop_driver::Stage;

use crate::rounds::Round;
use crate::sides::Side;

/// Each side's time, and its ratios to the first two sides of its stage, which are pgloop's.
pub fn write(out: &mut impl Write, sides: &[Side], rounds: &[Round]) -> io::Result<()> {
    for &stage in Stage::ALL {
        let of_stage: Vec<usize> = (0..sides.len()).filter(|&at| sides[at].stage == stage).collect();
        let heading = format!("Through {stage}");
        writeln!(out, "\n{heading:30}{:>10}{:>10}{:>24}{:>24}", "statements", "ns", "/ array, aset", "/ our best")?;
        for &at in &of_stage {
            let count = rounds[0].iter().filter(|times| times[at].is_some()).count();
            write!(out, "{:30}{count:10}", sides[at].name)?;
            if count > 0 {
                let ns = mean(rounds.iter().flatten().filter_map(|times| times[at])).exp();
                write!(out, "{ns:10.0}{:>24}{:>24}", ratio(rounds, at, of_stage[0]), ratio(rounds, at, of_stage[1]))?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

/// With its 95% interval.
fn ratio(rounds: &[Round], side: usize, base: usize) -> String {
    if side == base {
        return "1".to_owned();
    }
    let in_round = |round: &Round| mean(round.iter().filter_map(|times| Some(times[side]? - times[base]?)));
    let ratios: Vec<f64> = rounds.iter().map(in_round).collect();
    let (ratio, freedom) = (mean(ratios.iter().copied()), (ratios.len() - 1) as f64);
    let error = (mean(ratios.iter().map(|each| (each - ratio).powi(2))) / freedom).sqrt();
    let margin = StudentsT::ppf(0.975, freedom) * error;
    format!("{:.2} ({:.2}-{:.2})", ratio.exp(), (ratio - margin).exp(), (ratio + margin).exp())
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
