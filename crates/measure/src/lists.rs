//! What lists are like: their lengths, and what is done to them. Neither depends on the layout.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use pgloop_base::Result;
use pgloop_catalog::Catalog;
use pgloop_driver::{Failure, Phase, Probe, Setup, Sql, StatementServer, Variant};
use pgloop_inspector::recording;
use pgloop_list::{Erased, Methods, Operation, OwnedList, Record, Using};
use pgloop_memory::{Allocator, Context, Event, Mcx, Meter, Observer};
use pgloop_workload::{QueryMode, Statement};

/// The lists of one phase, or of several.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListUse {
    /// The lists made in a phase, by their length at its end. As in a server's counts, freed lists are missing.
    pub lengths: BTreeMap<usize, f64>,
    pub calls: BTreeMap<Operation, f64>,
}

impl ListUse {
    /// Adds `times` occurrences of `other`.
    pub fn add(&mut self, other: &ListUse, times: f64) {
        other.lengths.iter().for_each(|(length, lists)| *self.lengths.entry(*length).or_default() += times * lists);
        other.calls.iter().for_each(|(operation, calls)| *self.calls.entry(*operation).or_default() += times * calls);
    }
}

impl From<Record> for ListUse {
    fn from(record: Record) -> Self {
        ListUse {
            lengths: record.lengths.into_iter().map(|(length, lists)| (length, lists as f64)).collect(),
            calls: Operation::ALL.into_iter().zip(record.operations.map(|calls| calls as f64)).collect(),
        }
    }
}

pub type PhaseLists = BTreeMap<Phase, ListUse>;

/// The lists of a mean transaction.
pub fn record_lists(sql: &Sql, setup: Setup) -> Result<PhaseLists, Failure> {
    let (recorder, mut mean) = (Rc::new(Recorder::default()), PhaseLists::new());
    sql.run_parts(Variant { front_end: recording(), setup }, recorder.clone(), |times| {
        recorder.phases.take().into_iter().for_each(|(phase, lists)| mean.entry(phase).or_default().add(&lists, times));
    })?;
    Ok(mean)
}

/// Records statements one at a time.
pub struct StatementRecorder {
    server: StatementServer,
    recorder: Rc<Recorder>,
}

impl StatementRecorder {
    pub fn new(catalog: Arc<Catalog>, setup: Setup, mode: QueryMode) -> Self {
        let (recorder, variant) = (Rc::new(Recorder::default()), Variant { front_end: recording(), setup });
        StatementRecorder { server: StatementServer::new(catalog, variant, mode, recorder.clone()), recorder }
    }

    /// The lists of one run of `statement`, whose index in its workload is `index`.
    pub fn record(&mut self, index: usize, statement: &Statement) -> Result<PhaseLists> {
        self.server.serve(index, statement)?;
        Ok(self.recorder.phases.take())
    }
}

#[derive(Default)]
struct Recorder {
    running: Cell<Option<Phase>>,
    phases: RefCell<PhaseLists>,
}

impl Observer for Recorder {
    fn observe(&self, _: Event) {}
}

impl Probe for Recorder {
    fn enter(&self, phase: Phase) {
        Record::take();
        self.running.set(Some(phase));
    }

    fn leave(&self) {
        if let Some(phase) = self.running.take() {
            self.phases.borrow_mut().entry(phase).or_default().add(&Record::take().into(), 1.0);
        }
    }

    fn warmed_up(&self) {
        self.phases.take();
    }
}

/// What a layout would spend on some lists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayoutCost {
    pub layout: &'static str,
    pub pallocs: f64,
    pub bytes: f64,
    /// Under `aset`, with headers, rounding and growth.
    pub consumed_bytes: f64,
}

/// What each of `layouts` would spend to build lists of these lengths by appending. None needs a timed copy.
pub fn layout_costs(layouts: &[&'static Methods], lengths: &BTreeMap<usize, f64>) -> Vec<LayoutCost> {
    layouts.iter().map(|layout| layout.stand_in(|| cost(layout.name, lengths))).collect()
}

/// Grows one list through all the lengths, and reads the meter at each.
fn cost(layout: &'static str, lengths: &BTreeMap<usize, f64>) -> LayoutCost {
    let meter = Rc::new(Meter::default());
    let mut cost = LayoutCost { layout, pallocs: 0.0, bytes: 0.0, consumed_bytes: 0.0 };
    Context::new(Allocator::Aset).observed(meter.clone()).scope(&(), |mcx: Mcx<'_, Using<Erased>>, _| {
        let mut list = OwnedList::new();
        for (&length, lists) in lengths {
            list.append_all(mcx, list.len()..length);
            let traffic = meter.traffic();
            cost.pallocs += lists * traffic.pallocs as f64;
            cost.bytes += lists * traffic.requested as f64;
            cost.consumed_bytes += lists * traffic.consumed as f64;
        }
    });
    cost
}
