//! A compiled copy of the four stages, with its design erased.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use pgloop_base::Result;
use pgloop_catalog::Catalog;
use pgloop_explain::{ExplainOptions, Explained};
use pgloop_list::{Design, Layout, Methods};
use pgloop_memory::Palloc;
use pgloop_nodes::tree::Inspect;
use pgloop_workload::{QueryMode, Sent, Statement};

use crate::pipeline::Pipeline;
use crate::transaction::{Needs, Snapshot};
use crate::{Description, Engine, Probe, Queue, Replay, SearchPath, Setup, Sort, Stage, queue, replay, sort};

type OptionalProbe = Option<Rc<dyn Probe>>;

/// The stages, compiled for one list layout and one form of palloc.
#[derive(Clone, Copy)]
pub struct FrontEnd {
    /// The value of `--list`.
    pub list: &'static str,
    pub layout: &'static Methods,
    /// The value of `--palloc`.
    pub palloc: &'static str,
    open: fn(Arc<Catalog>, Setup, QueryMode, OptionalProbe) -> Box<dyn Session>,
    pub(crate) sort: fn(Sort, Setup, OptionalProbe) -> Box<dyn Engine>,
    pub(crate) queue: fn(Queue, Setup, OptionalProbe) -> Box<dyn Engine>,
    pub(crate) replay: fn(&Replay, Setup, usize) -> Box<dyn Engine>,
}

impl FrontEnd {
    /// Each use with a new `D` compiles the whole front end again.
    pub const fn of<D: Design>() -> Self {
        FrontEnd {
            list: D::Layout::NAME,
            layout: Methods::of::<D::Layout>(),
            palloc: D::Call::NAME,
            open: |catalog, setup, mode, probe| Box::new(Pipeline::<D>::new(catalog, setup, mode, probe)),
            sort: sort::engine::<D::Call>,
            queue: queue::engine::<D::Call>,
            replay: replay::engine::<D::Call>,
        }
    }

    /// Whether both run the same machine code at the same addresses.
    pub fn is_same_copy(self, other: FrontEnd) -> bool {
        std::ptr::fn_addr_eq(self.open, other.open)
    }

    /// One client's contexts and caches.
    pub fn open(self, catalog: Arc<Catalog>, setup: Setup, mode: QueryMode, probe: OptionalProbe) -> Box<dyn Session> {
        (self.open)(catalog, setup, mode, probe)
    }
}

impl fmt::Debug for FrontEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FrontEnd({}, {})", self.list, self.palloc)
    }
}

/// One client's front end. A text may hold several statements, as an entry of a log does.
pub trait Session {
    /// Does what a server does with a client's statement under the session's mode, short of executing it.
    fn serve(&mut self, sent: Sent<'_>, snapshot: Snapshot, needs: Needs<'_>) -> Result<()>;

    /// Answers a Sync message of the extended protocol.
    fn sync(&mut self, is_in_block: bool);

    /// Takes a text through the stages, with no plan cache, and drops the result.
    fn run(&mut self, text: &str) -> Result<()>;

    /// Takes a text through the stages, and says what it returns. `show` is lent each tree of the last stage.
    fn examine(&mut self, text: &str, show: Option<Show<'_>>) -> Result<Examined>;

    /// From now on [`run`](Self::run) and [`examine`](Self::examine) have this statement's search path, and plan for
    /// the values of its parameters, unless the session's mode would settle on a generic plan.
    fn use_statement(&mut self, statement: &Statement);

    /// From now on names are looked up on this path, or on the catalog's. See [`search_path_of`].
    fn use_search_path(&mut self, path: Option<Rc<SearchPath>>);
}

/// A session that can do what no timed one needs.
pub trait Inspector: Session {
    /// From now on, a plan that fails the planner's own checks is an error.
    fn verify_plans(&mut self);

    /// From now on, plans are shown as [`Shown::Explained`].
    fn explain_plans(&mut self, options: ExplainOptions);
}

/// Each use with a new `D` compiles the whole front end again, with EXPLAIN and the plan checker.
pub fn inspector<D: Design>(catalog: Arc<Catalog>, setup: Setup, mode: QueryMode) -> Box<dyn Inspector> {
    Box::new(Pipeline::<D>::new(catalog, setup, mode, None))
}

/// Gives the calling crate a function `front_end`, with a copy for this layout and form of palloc if the `cfg` holds.
///
/// Each copy is alone in a crate. In one crate the compiler would merge what two have in common, and inline by how many
/// of them call a function. Apart, they also compile in parallel, and a change to one leaves the others alone.
/// No such crate may depend on another, or it would call that one's functions where they are not inlined. So source that
/// several copies share is in `crates/list/families`.
#[macro_export]
macro_rules! timed_copy {
    ($($design:ty),+, if $wanted:meta) => {
        /// Not inlined, so that the copy is compiled here.
        #[inline(never)]
        pub fn front_end() -> Option<$crate::FrontEnd> {
            const { if cfg!($wanted) { Some($crate::FrontEnd::of::<$crate::Using<$($design),+>>()) } else { None } }
        }
    };
}

/// The path that a statement's script or logged session had set.
pub fn search_path_of(statement: &Statement, catalog: &Catalog) -> Option<Rc<SearchPath>> {
    statement.search_path.as_ref().map(|schemas| Rc::new(SearchPath::new(catalog, schemas)))
}

/// Is lent each tree. Its error becomes the statement's.
pub type Show<'s> = &'s mut dyn FnMut(Shown<'_>) -> Result<()>;

/// What [`Session::examine`] finds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Examined {
    /// A utility statement, with its command tag.
    Skipped(String),
    /// It parses, and that was the last stage.
    Parsed,
    Described(Description),
}

/// A tree, lent while its context lasts.
pub enum Shown<'t> {
    /// After [`Stage::Parse`], a raw statement; after [`Stage::Plan`], a plan; and otherwise a query.
    Tree(Stage, &'t dyn Inspect),
    /// See [`Inspector::explain_plans`].
    Explained(Explained),
}
