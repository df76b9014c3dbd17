//! Allocation traffic for each phase.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use pgloop_base::Result;
use pgloop_catalog::Catalog;
use pgloop_memory::{Event, Meter, Observer, Traffic};
use pgloop_workload::{QueryMode, Statement};
use serde::{Deserialize, Serialize, Serializer};

use crate::{Failure, Job, Phase, Probe, Stage, StatementServer, Variant};

/// The traffic of one phase. The figures are whole unless they are the mean of a mix of statements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// Calls of palloc. A repalloc is not one.
    #[serde(serialize_with = "whole_if_it_is")]
    pub pallocs: f64,
    /// Those that list code made.
    #[serde(serialize_with = "whole_if_it_is")]
    pub list_pallocs: f64,
    /// Bytes that the pallocs asked for.
    #[serde(serialize_with = "whole_if_it_is")]
    pub bytes: f64,
    /// Those that list code asked for.
    #[serde(serialize_with = "whole_if_it_is")]
    pub list_bytes: f64,
    /// Bytes that the chunks took, with their headers, rounding and growth.
    #[serde(serialize_with = "whole_if_it_is")]
    pub consumed_bytes: f64,
    /// The most bytes in live chunks at any moment of the phase, those of earlier phases included.
    #[serde(serialize_with = "whole_if_it_is")]
    pub peak_bytes: f64,
    /// Calls of repalloc.
    #[serde(serialize_with = "whole_if_it_is")]
    pub repallocs: f64,
    /// Calls of pfree.
    #[serde(serialize_with = "whole_if_it_is")]
    pub frees: f64,
}

impl Counts {
    /// Adds `times` occurrences of `other`. Peaks do not add: the larger stays.
    pub fn add(&mut self, other: &Counts, times: f64) {
        self.pallocs += times * other.pallocs;
        self.list_pallocs += times * other.list_pallocs;
        self.bytes += times * other.bytes;
        self.list_bytes += times * other.list_bytes;
        self.consumed_bytes += times * other.consumed_bytes;
        self.peak_bytes = self.peak_bytes.max(other.peak_bytes);
        self.repallocs += times * other.repallocs;
        self.frees += times * other.frees;
    }

    fn new(traffic: Traffic, peak: usize) -> Self {
        Counts {
            pallocs: traffic.pallocs as f64,
            list_pallocs: traffic.list_pallocs as f64,
            bytes: traffic.requested as f64,
            list_bytes: traffic.list_requested as f64,
            consumed_bytes: traffic.consumed as f64,
            peak_bytes: peak as f64,
            repallocs: traffic.repallocs as f64,
            frees: traffic.pfrees as f64,
        }
    }
}

/// An integer if it is whole, as counts are unless they are means.
pub fn count_json(count: f64) -> serde_json::Value {
    if (count - count.round()).abs() < 1e-9 { (count.round() as i64).into() } else { count.into() }
}

/// Writes a count as [`count_json`] does.
pub fn whole_if_it_is<S: Serializer>(count: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    count_json(*count).serialize(serializer)
}

/// Counts for each phase, in the order in which the phases run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PhaseCounts(BTreeMap<Phase, Counts>);

impl PhaseCounts {
    pub fn iter(&self) -> impl Iterator<Item = (Phase, &Counts)> {
        self.0.iter().map(|(phase, counts)| (*phase, counts))
    }

    /// Zeros if the phase did not run.
    pub fn get(&self, phase: Phase) -> Counts {
        self.0.get(&phase).copied().unwrap_or_default()
    }

    /// The sum of the phases up to and including `last`.
    pub fn through(&self, last: Phase) -> Counts {
        sum(self.0.range(..=last).map(|(_, counts)| counts))
    }

    pub fn total(&self) -> Counts {
        sum(self.0.values())
    }

    /// Adds `times` occurrences of `other`.
    pub fn add(&mut self, other: &PhaseCounts, times: f64) {
        for (phase, counts) in other.iter() {
            self.0.entry(phase).or_default().add(counts, times);
        }
    }

    /// Rows of zeros, so that a phase with no traffic is still reported.
    fn zeros(phases: impl Iterator<Item = Phase>) -> Self {
        PhaseCounts(phases.map(|phase| (phase, Counts::default())).collect())
    }
}

fn sum<'c>(parts: impl Iterator<Item = &'c Counts>) -> Counts {
    let mut sum = Counts::default();
    parts.for_each(|part| sum.add(part, 1.0));
    sum
}

/// The traffic of a mean transaction of `job`.
pub fn count_transaction(job: &Job, variant: Variant) -> Result<PhaseCounts, Failure> {
    count_parts(job, variant, |_, _, _| {})
}

/// The same, and `each` gets every statement's index, its runs in a mean transaction, and the traffic of one run.
pub fn count_parts(
    job: &Job,
    variant: Variant,
    mut each: impl FnMut(usize, f64, &PhaseCounts),
) -> Result<PhaseCounts, Failure> {
    let counter = Rc::new(Counter::default());
    let sql = match job {
        Job::Sql(sql) => sql,
        Job::Trace(replay) => {
            let mut mean = PhaseCounts::zeros(Phase::of_a_server());
            replay.run_parts(variant.setup, counter.clone(), |share| mean.add(&counter.phases.take(), share))?;
            return Ok(mean);
        }
        Job::Sort(_) | Job::Queue(_) => {
            job.engine(variant, 0, Some(counter.clone()))?.run(1)?;
            return Ok(counter.phases.take());
        }
    };
    let stages = variant.setup.stage.and_earlier().map(Phase::Stage);
    let mut mean = PhaseCounts::zeros(stages.chain([Phase::Transaction]));
    // The first parts are the statements.
    let mut statements = sql.mix().map(|(index, ..)| index);
    sql.run_parts(variant, counter.clone(), |times| {
        let counts = counter.phases.take();
        statements.next().into_iter().for_each(|index| each(index, times, &counts));
        mean.add(&counts, times);
    })?;
    Ok(mean)
}

/// Counts statements one at a time.
pub struct StatementCounter {
    server: StatementServer,
    counter: Rc<Counter>,
    last: Stage,
}

impl StatementCounter {
    pub fn new(catalog: Arc<Catalog>, variant: Variant, mode: QueryMode) -> Self {
        let counter = Rc::new(Counter::default());
        let server = StatementServer::new(catalog, variant, mode, counter.clone());
        StatementCounter { server, counter, last: variant.setup.stage }
    }

    /// The traffic of one run of `statement`, whose index in its workload is `index`.
    pub fn count(&mut self, index: usize, statement: &Statement) -> Result<PhaseCounts> {
        self.server.serve(index, statement)?;
        let mut counts = PhaseCounts::zeros(self.last.and_earlier().map(Phase::Stage));
        counts.add(&self.counter.phases.take(), 1.0);
        Ok(counts)
    }
}

#[derive(Default)]
struct Counter {
    meter: Meter,
    /// The running phase, and the traffic before it.
    running: Cell<Option<(Phase, Traffic)>>,
    phases: RefCell<PhaseCounts>,
}

impl Observer for Counter {
    fn observe(&self, event: Event) {
        self.meter.observe(event);
    }
}

impl Probe for Counter {
    fn enter(&self, phase: Phase) {
        self.meter.take_peak();
        self.running.set(Some((phase, self.meter.traffic())));
    }

    fn leave(&self) {
        if let Some((phase, before)) = self.running.take() {
            let counts = Counts::new(self.meter.traffic() - before, self.meter.take_peak());
            self.phases.borrow_mut().0.entry(phase).or_default().add(&counts, 1.0);
        }
    }

    fn warmed_up(&self) {
        self.phases.take();
    }
}
