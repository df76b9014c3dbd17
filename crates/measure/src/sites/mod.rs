//! Who asked for each palloc. Stacks are kept as addresses during the pass, and named afterwards.

mod frame;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use pgloop_driver::{Failure, Job, Phase, Probe, Stage, Variant};
use pgloop_memory::{Event, Observer};
use serde::{Deserialize, Serialize};

use self::frame::{Frame, Names, Role};
use pgloop_driver::whole_if_it_is;

/// Enough to get out of the observer, the list code and a tree copy, also in a build that inlines nothing.
const SITE_FRAMES: usize = if cfg!(debug_assertions) { 160 } else { 64 };
/// Outer frames past this are cut off, so that a deep tree does not cost the square of its depth.
const STACK_FRAMES: usize = 16 * SITE_FRAMES;

/// The pallocs that one function asked for in one way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub stage: String,
    /// For lists: `create`, `copy`, `append`, `prepend`, `insert` or `concat`. Else `node`, `string`, `set` or `array`.
    /// A trace has only `list` and `other`.
    pub kind: String,
    /// What the function called, such as `lappend` or `copy_to`.
    pub call: String,
    /// With its crate and module.
    pub function: String,
    pub by_list: bool,
    #[serde(serialize_with = "whole_if_it_is")]
    pub pallocs: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub bytes: f64,
}

impl Site {
    /// Whether it is part of the subtotal through rewrite.
    pub fn is_through_rewrite(&self) -> bool {
        Phase::named(&self.stage).is_some_and(|phase| phase <= Phase::Stage(Stage::Rewrite))
    }
}

/// A mean transaction's pallocs by their callers. Each of the two adds up to the stage counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sites {
    /// The most pallocs first.
    pub sites: Vec<Site>,
    /// Pallocs for each stack, from the stage down, with `;` between the frames. Empty unless asked for.
    pub stacks: BTreeMap<String, f64>,
}

/// Traces every palloc of a mean transaction. Whole stacks take several times as long as sites.
pub fn trace_sites(job: &Job, variant: Variant, whole_stacks: bool) -> Result<Sites, Failure> {
    pgloop_inspector::with_names(variant, |variant| trace_named_sites(job, variant, whole_stacks))
}

fn trace_named_sites(job: &Job, variant: Variant, whole_stacks: bool) -> Result<Sites, Failure> {
    let frames = if whole_stacks { STACK_FRAMES } else { SITE_FRAMES };
    let tracer = Rc::new(Tracer { frames, ..Tracer::default() });
    let mut mean = Traces::new();
    let mut tally = |times: f64| {
        for (trace, (pallocs, bytes)) in tracer.traces.take() {
            let sum = mean.entry(trace).or_default();
            *sum = (sum.0 + times * pallocs, sum.1 + times * bytes);
        }
    };
    match job {
        Job::Sql(sql) => sql.run_parts(variant, tracer.clone(), tally)?,
        Job::Trace(replay) => return Ok(recorded_sites(&replay.trace, whole_stacks)),
        Job::Sort(_) | Job::Queue(_) => job.engine(variant, 0, Some(tracer.clone()))?.run(1).map(|_| tally(1.0))?,
    }
    Ok(name_traces(mean, whole_stacks))
}

/// A server's own, whose stacks have only the site and the helper that it called.
fn recorded_sites(trace: &pgloop_trace::Trace, whole_stacks: bool) -> Sites {
    let (mut sums, mut stacks) = (BTreeMap::<_, (f64, f64)>::new(), BTreeMap::new());
    for (share, pgloop_trace::Site { stage, function, call, by_list }, _, size) in trace.pallocs() {
        let call = if call == function { "palloc" } else { call };
        let sum = sums.entry((stage, function, call, *by_list)).or_default();
        *sum = (sum.0 + share, sum.1 + share * f64::from(size));
    }
    let mut sites = Vec::new();
    for ((stage, function, call, by_list), (pallocs, bytes)) in sums {
        if whole_stacks {
            *stacks.entry(format!("{stage};{function};{call}")).or_default() += pallocs;
        }
        let [stage, kind, call, function] =
            [stage.as_str(), if by_list { "list" } else { "other" }, call, function].map(str::to_owned);
        sites.push(Site { stage, kind, call, function, by_list, pallocs, bytes });
    }
    sites.sort_by(|left, right| right.pallocs.total_cmp(&left.pallocs));
    Sites { sites, stacks }
}

#[derive(PartialEq, Eq, Hash)]
struct Trace {
    phase: Phase,
    by_list: bool,
    /// Innermost first.
    addresses: Vec<usize>,
}

/// Pallocs and bytes.
type Traces = HashMap<Trace, (f64, f64)>;

#[derive(Default)]
struct Tracer {
    frames: usize,
    is_warming_up: Cell<bool>,
    phase: Cell<Option<Phase>>,
    traces: RefCell<Traces>,
}

impl Observer for Tracer {
    fn observe(&self, event: Event) {
        let (Event::Palloc { requested, by_list, .. }, Some(phase)) = (event, self.phase.get()) else { return };
        let mut addresses = Vec::with_capacity(SITE_FRAMES);
        backtrace::trace(|frame| {
            addresses.push(frame.ip().addr());
            addresses.len() < self.frames
        });
        let mut traces = self.traces.borrow_mut();
        let sum = traces.entry(Trace { phase, by_list, addresses }).or_default();
        *sum = (sum.0 + 1.0, sum.1 + requested as f64);
    }
}

impl Probe for Tracer {
    fn enter(&self, phase: Phase) {
        self.phase.set((!self.is_warming_up.get()).then_some(phase));
    }

    fn leave(&self) {
        self.phase.set(None);
    }

    fn warming_up(&self) {
        self.is_warming_up.set(true);
    }

    fn warmed_up(&self) {
        self.is_warming_up.set(false);
    }
}

fn name_traces(traces: Traces, whole_stacks: bool) -> Sites {
    // In a fixed order, so that sums of fractions repeat to the last bit.
    let mut traces = Vec::from_iter(traces);
    traces.sort_by(|(_, left), (_, right)| left.0.total_cmp(&right.0).then(left.1.total_cmp(&right.1)));
    let names = Names::of(traces.iter().flat_map(|(trace, _)| trace.addresses.iter().copied()));
    let (mut sites, mut stacks) = (BTreeMap::new(), BTreeMap::new());
    for (Trace { phase, by_list, addresses }, (pallocs, bytes)) in &traces {
        let frames: Vec<&Frame> = addresses.iter().flat_map(|&address| names.at(address)).collect();
        let (kind, call, function) = classify(&frames, *by_list);
        if whole_stacks {
            *stacks.entry(fold(*phase, &frames, call)).or_default() += pallocs;
        }
        let sum: &mut (f64, f64) = sites.entry((*phase, kind, call, function, *by_list)).or_default();
        *sum = (sum.0 + pallocs, sum.1 + bytes);
    }
    let site = |((phase, kind, call, function, by_list), (pallocs, bytes)): ((Phase, &str, &str, &str, _), _)| {
        let [stage, kind, call, function] = [phase.name(), kind, call, function].map(str::to_owned);
        Site { stage, kind, call, function, by_list, pallocs, bytes }
    };
    let mut sites: Vec<Site> = sites.into_iter().map(site).collect();
    sites.sort_by(|left, right| right.pallocs.total_cmp(&left.pallocs));
    Sites { sites, stacks }
}

/// A palloc's kind, call and function, from its frames, innermost first.
fn classify<'f>(frames: &[&'f Frame], by_list: bool) -> (&'static str, &'f str, &'f str) {
    let inner = &frames[..frames.iter().position(|frame| frame.role >= Role::Nodes).unwrap_or(frames.len())];
    let asker = asker(frames);
    let is_api = |frame: &&&Frame| !frame.is_closure() && frame.role == if by_list { Role::List } else { Role::Memory };
    let tree_call = frames[..asker.unwrap_or(frames.len())].iter().rev().find_map(|frame| frame.tree_call());
    let call = tree_call.or(inner.iter().rfind(is_api).map(|frame| frame.name())).unwrap_or("palloc");
    let kind = if by_list { list_operation(inner) } else { chunk_kind(inner) };
    (kind, call, asker.map_or("(too deep to trace)", |at| &frames[at].path))
}

/// The innermost function of a stage. A closure counts for the function that it is written in, not one that calls it.
fn asker(frames: &[&Frame]) -> Option<usize> {
    let module = frames.iter().find(|frame| frame.role == Role::Stage)?.module();
    let mut functions = (0..frames.len()).filter(|&at| frames[at].role == Role::Stage && !frames[at].is_closure());
    functions.clone().find(|&at| frames[at].module() == module).or(functions.next())
}

/// The outermost method of the layout says what was done to the list.
fn list_operation(inner: &[&Frame]) -> &'static str {
    let methods = inner.iter().rev().filter(|frame| frame.role == Role::Layout);
    let mut operations = methods.filter_map(|frame| match frame.name() {
        "one" | "make" => Some("create"),
        "copy" | "update" => Some("copy"),
        "append" => Some("append"),
        "insert" if inner.iter().any(|frame| frame.name() == "lcons") => Some("prepend"),
        "insert" => Some("insert"),
        "extend" | "concat" | "concat_copy" => Some("concat"),
        _ => None,
    });
    operations.next().unwrap_or("list")
}

fn chunk_kind(inner: &[&Frame]) -> &'static str {
    let mut kinds =
        inner.iter().rev().filter(|frame| frame.role == Role::Memory).filter_map(|frame| match frame.name() {
            _ if frame.path.starts_with("memory::string") => Some("string"),
            _ if frame.path.starts_with("memory::bitset") => Some("set"),
            _ if frame.path.starts_with("memory::buffer") => Some("array"),
            "array" => Some("array"),
            _ => None,
        });
    kinds.next().unwrap_or("node")
}

/// The stage's own functions, outermost first, with direct recursion shown once.
fn fold(phase: Phase, frames: &[&Frame], call: &str) -> String {
    let own =
        frames.iter().rev().filter(|frame| frame.role == Role::Stage && !frame.is_closure() && !frame.is_driver());
    let mut names: Vec<&str> =
        [phase.name()].into_iter().chain(own.map(|frame| frame.path.as_str())).chain([call]).collect();
    names.dedup();
    names.join(";")
}
