//! Whole transactions. Every cluster gets the same ones in the same order, so their tables stay alike.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use pgloop_driver::{Engine, Failure, Items, Lap};
use pgloop_measure::{Engines, LACKS_VALUES, Split};
use pgloop_parser::split::{Token, tokens};
use pgloop_trace::Coverage;
use pgloop_workload::{QueryMode, Reason, Seed, Stratum, Workload, is_query, verb};

use crate::allocations::STAGES;
use crate::events::{EventFile, Stack};
use crate::recorder::Recorder;
use crate::sampling::{Estimate, MOST_EVENTS, Sampling};
use crate::session::{Session, Stop};
use crate::{Allocations, Cluster, Recording, Refusal, Timed, Timer, tables, tally};

/// A prepared statement gets five custom plans, and the sixth run may make a generic one.
const RUNS_TO_A_GENERIC_PLAN: u64 = 7;
/// The second run shows a key that the first has taken.
const REHEARSALS: u64 = 2;
/// Passes that show how many statements a script with branches sends, if they are quick.
const PASSES_FOR_BRANCHES: u64 = 200;
const QUICK: Duration = Duration::from_millis(5);
/// Counting takes some microseconds for each call of an allocator. Even transactions get about so many in all.
const EVENTS_COUNTED: u64 = 200_000;
/// What the extension's timer waits between two looks at the stack.
const SAMPLING_INTERVAL: Duration = Duration::from_micros(50);

/// What a sample of the transactions allocates.
pub struct Counted {
    /// Each cluster's mean transaction.
    pub means: Vec<Allocations>,
    /// If the transactions are too uneven for the sample, the percentage that a mean may be off by, at 95%.
    pub doubt_percent: Option<f64>,
    /// How many of some kind were counted, if no more fitted and they are too few to show any doubt.
    pub too_few: Option<usize>,
    pub recording: Option<Recording>,
}

/// A workload that every cluster has been seen to execute.
pub struct Transactions {
    clusters: Vec<Cluster>,
    /// Without the statements of exports and logs that cannot run.
    pub workload: Workload,
    pub statements_per_transaction: f64,
    /// Roughly each statement's nanoseconds, by index.
    costs: Vec<f32>,
    /// For each cluster, the sum of its sessions' digests.
    digests: Vec<Rc<Cell<u64>>>,
}

impl Transactions {
    /// Runs each script, and each statement of an export or a log. `workload` was loaded to be executed.
    pub fn rehearse(clusters: &[Cluster], mut workload: Workload) -> Result<Self, Failure> {
        // Every logged value may lead to other rows.
        workload.separate(|_, text| text.to_owned());
        leave_out_all_but_queries(&mut workload);
        let (costs, digests) =
            (vec![1.0; workload.statements().len()], clusters.iter().map(|_| Rc::default()).collect());
        let mut this =
            Transactions { clusters: clusters.to_vec(), workload, statements_per_transaction: 0.0, costs, digests };
        let (mut arms, mut kept) = (this.arms()?, 0.0);
        for kind in this.kinds()? {
            match this.rehearse_kind(&mut arms, &kind) {
                Ok(statements) => {
                    this.statements_per_transaction += kind.share * statements;
                    kept += kind.share;
                }
                Err((arm, Stop::Refused(index, Refusal { sqlstate, message, .. })))
                    if this.workload.statements()[index].calls.is_some() =>
                {
                    let server = clusters[arm].name().to_owned();
                    this.workload.leave_out(index, Reason::Refused { server, sqlstate, message });
                }
                Err((arm, stop)) => return Err(arms[arm].explain(stop)),
            }
        }
        this.statements_per_transaction /= f64::max(kept, f64::MIN_POSITIVE);
        Ok(this)
    }

    /// The tables that the workload names, and that have never had a row.
    pub fn empty_tables(&self) -> Result<Vec<String>, Failure> {
        let texts = self.workload.statements().iter().map(|statement| statement.text.as_str());
        let name = |word: &str| match word.strip_prefix('"') {
            Some(quoted) => quoted.trim_end_matches('"').to_owned(),
            None => word.to_ascii_lowercase(),
        };
        let mut words = Vec::from_iter(texts.flat_map(|text| tokens(text).map(|(_, range)| name(&text[range]))));
        words.sort_unstable();
        Ok(self.clusters[0].answer(tables::empty_tables_in(&mut self.clusters[0].open()?, &words))?)
    }

    /// What a mean transaction allocates in each cluster, and if `records`, the very transactions counted in the first.
    ///
    /// `None` if one makes too many calls to count.
    pub fn count(&self, records: bool) -> Result<Option<Counted>, Failure> {
        let (kinds, mut arms) = (self.kinds()?, self.arms()?);
        let (mut means, mut recorder) = (vec![Allocations::default(); arms.len()], records.then(Recorder::default));
        let files = arms.iter_mut().zip(&self.clusters);
        let files = files.map(|(arm, cluster)| EventFile::new(cluster, arm.session.connection(), MOST_EVENTS));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let (mut estimate, mut too_few) = (Estimate::default(), None);
        for kind in &kinds {
            let (mut sampling, mut is_whole) = (Sampling::new(EVENTS_COUNTED / kinds.len() as u64), true);
            for (at, ((arm, file), mean)) in arms.iter_mut().zip(&files).zip(&mut means).enumerate() {
                arm.warm(kind)?;
                let Some(Watched { stacks, borders, statements }) = arm.watch(file, &mut sampling)? else {
                    is_whole = false;
                    continue;
                };
                let counted = sampling.counted();
                mean.add(
                    &tally::count(file, &stacks, &borders[borders.len() - 1 - counted..])?,
                    kind.share / counted as f64,
                );
                if let Some(recorder) = recorder.as_mut().filter(|_| at == 0) {
                    recorder.add(file, &stacks, (&borders, &statements[statements.len() - counted..]), kind.share)?;
                }
            }
            if !is_whole {
                return Ok(None);
            }
            estimate.add(sampling.estimate(), kind.share);
            too_few = too_few.or(sampling.is_too_small().then(|| sampling.counted()));
        }
        let (server, mode) = (&self.clusters[0].installation().build.version, self.workload.mode().name());
        let coverage = self.workload.coverage().map(|it| Coverage { calls: it.calls, covered_calls: it.covered_calls });
        let recording = recorder.map(|recorder| recorder.into_recording(server, mode, coverage));
        Ok(Some(Counted { means, doubt_percent: estimate.doubt().map(|part| 100.0 * part), too_few, recording }))
    }

    /// Times the backends by their CPU clocks. Where all have the extension, some rounds also sample the stages.
    pub fn time(&self, timer: Timer<'_>) -> Result<Timed, Failure> {
        let strata = self.workload.clients()?[0].strata(&self.costs);
        let (kinds, has_stages) = (self.kinds()?, self.clusters.iter().all(|cluster| cluster.lack().is_none()));
        let engines = |seed, arm: Option<usize>| -> Result<Engines, Failure> {
            let Some(arm) = arm else { return Ok(Vec::new()) };
            let mut arm = self.arm(arm, &Rc::new(self.workload.clone().with_seed(Seed(seed))))?;
            kinds.iter().try_for_each(|kind| arm.warm(kind))?;
            arm.strata.clone_from(&strata);
            Ok(vec![Box::new(arm)])
        };
        let shares = Vec::from_iter(strata.iter().map(|stratum| stratum.share));
        let (samples, seconds) = timer.collect((&self.clusters, 1), &shares, has_stages, &engines)?;
        let sides = (0..self.clusters.len()).map(|arm| Split::sampled(&samples, arm, &STAGES)).collect();
        Ok(Timed { samples, seconds, sides })
    }

    /// One for each cluster, which runs the whole mix.
    pub fn engines(&self) -> Result<Engines, Failure> {
        let (kinds, whole) = (self.kinds()?, self.workload.clients()?[0].whole());
        let warm = |mut arm: Arm| -> Result<Box<dyn Engine>, Failure> {
            kinds.iter().try_for_each(|kind| arm.warm(kind))?;
            arm.session.keep_to(&whole);
            Ok(Box::new(arm))
        };
        self.arms()?.into_iter().map(warm).collect()
    }

    /// A warning for each cluster in which some statement has returned or changed other numbers of rows than in the first.
    pub fn divergences(&self) -> Vec<String> {
        let (digests, first) = (self.clusters.iter().zip(&self.digests), self.clusters[0].name());
        let diverged = digests.filter(|(_, digest)| digest.get() != self.digests[0].get());
        diverged
            .map(|(it, _)| format!("{} and {first} returned or changed different numbers of rows", it.name()))
            .collect()
    }

    fn kinds(&self) -> Result<Vec<Stratum>, Failure> {
        Ok(self.workload.clients()?[0].kinds())
    }

    fn arms(&self) -> Result<Vec<Arm>, Failure> {
        let workload = Rc::new(self.workload.clone());
        (0..self.clusters.len()).map(|arm| self.arm(arm, &workload)).collect()
    }

    fn arm(&self, arm: usize, workload: &Rc<Workload>) -> Result<Arm, Failure> {
        let (session, digest) = (Session::new(&self.clusters[arm], workload)?, self.digests[arm].clone());
        Ok(Arm { session, workload: Rc::clone(workload), strata: Vec::new(), digest })
    }

    /// Returns the statements that it sends. A failure comes with the number of its arm.
    fn rehearse_kind(&mut self, arms: &mut [Arm], kind: &Stratum) -> Result<f64, (usize, Stop)> {
        let (indexes, sent) = (kind.statements(), arms[0].session.statements());
        let mut run = |transactions| {
            let outcomes = arms.iter_mut().enumerate().map(|(at, Arm { session, .. })| {
                session.keep_to(kind);
                session.time(transactions).map(|time| (time, session.statements())).map_err(|stop| (at, stop))
            });
            // All run before a failure counts, so that they stay alike.
            Vec::from_iter(outcomes).into_iter().collect::<Result<Vec<_>, _>>().map(|all| all[0])
        };
        run(REHEARSALS - 1)?;
        let ((time, mut statements), mut runs) = (run(1)?, REHEARSALS);
        if statements - sent != REHEARSALS * indexes.len() as u64 && time < QUICK {
            (statements, runs) = (run(PASSES_FOR_BRANCHES)?.1, runs + PASSES_FOR_BRANCHES);
        }
        indexes.iter().for_each(|&index| self.costs[index] = time.as_nanos() as f32 / indexes.len() as f32);
        Ok((statements - sent) as f64 / runs as f64)
    }
}

/// A statement of an export or a log runs alone and again and again, which BEGIN or DROP TABLE cannot. Nor can `$1`.
fn leave_out_all_but_queries(workload: &mut Workload) {
    for index in 0..workload.statements().len() {
        let statement = &workload.statements()[index];
        if statement.calls.is_some() && !is_query(&statement.text) {
            let first = verb(&statement.text).to_ascii_uppercase();
            let is_word = first.chars().all(|character| character.is_ascii_alphabetic());
            workload.leave_out(index, Reason::Utility(if is_word { first } else { "it".into() }));
        } else if statement.calls.is_some() && tokens(&statement.text).any(|(token, _)| token == Token::Parameter) {
            workload.leave_out(index, Reason::Unreadable(LACKS_VALUES.into()));
        }
    }
}

struct Watched {
    stacks: Vec<Stack>,
    /// Where in the file each transaction starts, and the last ends.
    borders: Vec<u64>,
    /// How many each sent.
    statements: Vec<u64>,
}

/// One cluster's session.
struct Arm {
    session: Session,
    workload: Rc<Workload>,
    strata: Vec<Stratum>,
    digest: Rc<Cell<u64>>,
}

impl Arm {
    fn execute(&mut self, transactions: u64) -> Result<(), Failure> {
        self.session.run(transactions).map_err(|stop| self.explain(stop))
    }

    /// Fills the backend's caches for `kind`, and keeps to it.
    fn warm(&mut self, kind: &Stratum) -> Result<(), Failure> {
        self.session.keep_to(kind);
        self.execute(if self.workload.mode() == QueryMode::Prepared { RUNS_TO_A_GENERIC_PLAN } else { 1 })
    }

    /// Runs some transactions under the extension's eye. The first arm's set their number, and the others follow.
    fn watch(&mut self, file: &EventFile, sampling: &mut Sampling) -> Result<Option<Watched>, Failure> {
        file.clear()?;
        self.ask::<serde::de::IgnoredAny>("pgloop.record_all()::text")?;
        let (mut borders, leads, mut goes_on) = (vec![file.end()?], sampling.transactions() == 0, true);
        let mut statements = Vec::new();
        while goes_on {
            let sent = self.session.statements();
            self.execute(1)?;
            statements.push(self.session.statements() - sent);
            borders.push(file.end()?);
            goes_on = match borders[..] {
                _ if !leads => borders.len() <= sampling.transactions(),
                [.., Some(start), Some(end)] => sampling.goes_on_after(file.count([start, end])?),
                _ => sampling.goes_on_after(MOST_EVENTS),
            };
        }
        let stacks: Vec<Stack> = self.ask("ARRAY(SELECT pgloop.recorded())")?;
        let borders: Option<Vec<u64>> = borders.into_iter().collect();
        Ok(borders.map(|borders| Watched { stacks, borders, statements }))
    }

    fn ask<T: serde::de::DeserializeOwned>(&mut self, expression: &str) -> Result<T, Failure> {
        let reply = self.session.connection().value(expression);
        Ok(self.session.cluster().answer(reply)?)
    }

    fn explain(&self, stop: Stop) -> Failure {
        match stop {
            Stop::Failed(failure) => failure,
            Stop::Refused(index, refusal) => {
                let (origin, name) = (&self.workload.statements()[index].origin, self.session.cluster().name());
                Failure::External(format!("{origin}: {name} refuses the statement: {refusal}"))
            }
        }
    }
}

impl Engine for Arm {
    fn run(&mut self, transactions: u64) -> Result<Lap, Failure> {
        let elapsed = self.session.time(transactions).map_err(|stop| self.explain(stop))?;
        Ok(Lap { elapsed, interrupted: Duration::ZERO })
    }

    fn keep_to(&mut self, stratum: usize) {
        self.session.keep_to(&self.strata[stratum]);
    }

    /// Its items are the stages.
    fn itemize(&mut self, transactions: u64, each: Items<'_>) -> Result<Lap, Failure> {
        self.ask::<serde::de::IgnoredAny>("pgloop.sample_stages()::text")?;
        let lap = self.run(transactions)?;
        let samples: HashMap<String, u32> = self.ask("pgloop.sampled_stages()::pg_catalog.json")?;
        STAGES.iter().enumerate().for_each(|(at, stage)| each(Some(at), SAMPLING_INTERVAL * samples[*stage]));
        Ok(lap)
    }
}

impl Drop for Arm {
    fn drop(&mut self) {
        self.digest.set(self.digest.get().wrapping_add(self.session.digest()));
    }
}
