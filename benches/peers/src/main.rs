//! Times pgloop's parser beside its peers, on the statements of any SQL files.
//!
//! In a round, every side parses every statement for a short batch, with the sides in a new random order for each
//! statement. A round gives one geometric mean over statements, and the intervals are across rounds. They cover the
//! machine's noise during the run, but not the placement of code, which can move a ratio by several percent.
#![forbid(unsafe_code)]

mod sides;

use std::hint::black_box;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use pgloop_base::SourceFile;
use pgloop_parser::split::{PieceKind, split};

use sides::Side;

/// The peers allocate on the global heap, so they get a fast one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BATCH: Duration = Duration::from_micros(50);
/// Enough for the mean over rounds to be near normal.
const MIN_ROUNDS: usize = 30;

/// Times pgloop's parser beside its peers, on the statements that all of them accept.
#[derive(Parser)]
struct Options {
    /// Files of SQL statements. Each is measured by itself.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Seconds for each file, or longer if 30 rounds need it.
    #[arg(short = 'T', long, default_value_t = 5)]
    time: u16,
}

/// A statement, with each side's number of parses in a batch. A partial side that refuses it has none.
struct Case<'t> {
    sql: &'t str,
    repeats: Vec<Option<u32>>,
}

/// For each statement and side, the logarithm of the nanoseconds for one parse.
type Round = Vec<Vec<Option<f64>>>;

fn main() -> Result<()> {
    let options = Options::parse();
    let mut sides = sides::all();
    options.files.iter().try_for_each(|path| measure_file(path, &mut sides, Duration::from_secs(options.time.into())))
}

fn measure_file(path: &Path, sides: &mut [Side], time: Duration) -> Result<()> {
    let file = SourceFile::read(path)?;
    let statements = split(&file.text).filter(|piece| matches!(piece.kind, PieceKind::Statement(_)));
    let statements: Vec<&str> = statements.map(|piece| &file.text[piece.range]).collect();
    let cases: Vec<Case> = statements.iter().filter_map(|sql| calibrate(sql, sides)).collect();
    ensure!(!cases.is_empty(), "{}: none of its {} statements is accepted by every side", file.name, statements.len());

    let (start, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < MIN_ROUNDS || start.elapsed() < time {
        rounds.push(cases.iter().map(|case| time_case(case, sides)).collect::<Round>());
    }

    let mut out = io::stdout().lock();
    writeln!(out, "{}: {} of {} statements, {} rounds", file.name, cases.len(), statements.len(), rounds.len())?;
    writeln!(out, "{:28} {:>10} {:>10} {:>7}  95% interval", "", "statements", "ns", "ratio")?;
    for (at, side) in sides.iter().enumerate() {
        let count = cases.iter().filter(|case| case.repeats[at].is_some()).count();
        writeln!(out, "{:28} {count:10} {}", side.name, if count > 0 { summary(&rounds, at) } else { String::new() })?;
    }
    Ok(writeln!(out)?)
}

/// `None` unless every whole side accepts `sql`.
fn calibrate<'t>(sql: &'t str, sides: &mut [Side]) -> Option<Case<'t>> {
    let mut repeats = Vec::new();
    for side in sides {
        let accepts = (side.parse)(sql) && (side.validate)(sql);
        if !accepts && !side.is_partial {
            return None;
        }
        let once = (0..3).map(|_| nanoseconds(side, sql, 1)).fold(f64::MAX, f64::min);
        repeats.push(accepts.then_some((BATCH.as_nanos() as f64 / once.max(1.0)).ceil() as u32));
    }
    Some(Case { sql, repeats })
}

fn time_case(case: &Case, sides: &mut [Side]) -> Vec<Option<f64>> {
    let mut order: Vec<usize> = (0..sides.len()).collect();
    fastrand::shuffle(&mut order);
    let mut times = vec![None; sides.len()];
    for at in order {
        times[at] = case.repeats[at].map(|repeats| {
            // Untimed, so that a side with one parse in its batch has warm caches too.
            nanoseconds(&mut sides[at], case.sql, 2);
            nanoseconds(&mut sides[at], case.sql, repeats).ln()
        });
    }
    times
}

/// The time of one parse.
fn nanoseconds(side: &mut Side, sql: &str, repeats: u32) -> f64 {
    let start = Instant::now();
    for _ in 0..repeats {
        black_box((side.parse)(black_box(sql)));
    }
    start.elapsed().as_nanos() as f64 / f64::from(repeats)
}

/// A side's time, and its ratio to the first side's on the same statements.
fn summary(rounds: &[Round], side: usize) -> String {
    let time = mean(rounds.iter().flatten().filter_map(|times| times[side]));
    let ratios: Vec<f64> =
        rounds.iter().map(|round| mean(round.iter().filter_map(|times| Some(times[side]? - times[0]?)))).collect();
    let ratio = mean(ratios.iter().copied());
    let variance = mean(ratios.iter().map(|each| (each - ratio).powi(2))) / (ratios.len() - 1) as f64;
    // Student's t for the fewest rounds; more would only narrow it a little.
    let margin = 2.05 * variance.sqrt();
    format!("{:10.0} {:7.2}  {:.2} to {:.2}", time.exp(), ratio.exp(), (ratio - margin).exp(), (ratio + margin).exp())
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
