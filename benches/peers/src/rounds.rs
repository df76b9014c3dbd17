//! The timing. In a round, every side takes every statement for a short batch, in a new random order each time.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::sides::Side;

const BATCH: Duration = Duration::from_micros(100);
const FEWEST_ROUNDS: usize = 5;

/// A statement, with each side's number of passes in a batch. A partial side that refuses it has none.
pub struct Case<'t> {
    sql: &'t str,
    passes: Vec<Option<u32>>,
}

/// For each statement and side, the logarithm of the nanoseconds for one pass.
pub type Round = Vec<Vec<Option<f64>>>;

impl<'t> Case<'t> {
    /// `None` unless every whole side accepts `sql`.
    pub fn new(sql: &'t str, sides: &mut [Side]) -> Option<Self> {
        let passes = sides.iter_mut().map(|side| match passes_in_a_batch(side, sql) {
            None if !side.is_partial => None,
            passes => Some(passes),
        });
        Some(Case { sql, passes: passes.collect::<Option<_>>()? })
    }

    fn time(&self, sides: &mut [Side]) -> Result<Vec<Option<f64>>> {
        let mut order: Vec<usize> = (0..sides.len()).collect();
        fastrand::shuffle(&mut order);
        let mut times = vec![None; sides.len()];
        for at in order {
            let Some(passes) = self.passes[at] else { continue };
            let side = &mut sides[at];
            let time =
                (side.time)(self.sql, passes).with_context(|| format!("{} failed on {}", side.name, self.sql))?;
            times[at] = Some((time.as_nanos() as f64 / f64::from(passes)).ln());
        }
        Ok(times)
    }
}

fn passes_in_a_batch(side: &mut Side, sql: &str) -> Option<u32> {
    const TRIAL_PASSES: u32 = 4;
    let trial = (side.time)(sql, TRIAL_PASSES).filter(|_| (side.accepts)(sql))?;
    Some(BATCH.div_duration_f64((trial / TRIAL_PASSES).max(Duration::from_nanos(10))).ceil() as u32)
}

pub fn run(cases: &[Case], sides: &mut [Side], time: Duration) -> Result<Vec<Round>> {
    let (start, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < FEWEST_ROUNDS || start.elapsed() < time {
        rounds.push(cases.iter().map(|case| case.time(sides)).collect::<Result<Round>>()?);
    }
    Ok(rounds)
}
