//! What the analyzer knows while it works on one query level.

use std::cell::RefCell;

use pgloop_catalog::Catalog;
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;

/// The types of `$1`, `$2` and so on, as far as they are known.
pub(crate) type ParamTypes<'m> = RefCell<Buffer<'m, Oid>>;

/// One query level. It lives on the stack, and points to the levels around it.
pub(crate) struct Analyzer<'a, 'm, D: Design> {
    pub mcx: Mcx<'m, D>,
    pub catalog: &'m Catalog,
    /// Where unqualified names are looked up.
    pub path: &'m [Oid],
    /// Shared by all levels.
    pub params: &'a ParamTypes<'m>,
    pub parent: Option<&'a Analyzer<'a, 'm, D>>,
    /// The query being built. Its range table and flags fill as the clauses are analyzed.
    pub query: &'m Query<'m, D>,
    /// The clause being analyzed.
    pub clause: Cell<Clause>,
    /// The latest call of a set-returning function: if it changes while an argument is analyzed, the argument has one.
    pub last_set_call: Cell<Option<Expr<'m, D>>>,
}

/// Where an expression stands, which decides what it may contain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clause {
    /// Between clauses.
    None,
    JoinOn,
    JoinUsing,
    FromSubquery,
    FromFunction,
    Where,
    Having,
    Filter,
    WindowPartition,
    WindowOrder,
    FrameRange,
    FrameRows,
    FrameGroups,
    SelectTarget,
    InsertTarget,
    UpdateSource,
    UpdateTarget,
    MergeWhen,
    GroupBy,
    OrderBy,
    DistinctOn,
    Limit,
    Offset,
    Returning,
    MergeReturning,
    Values,
    /// The only row of an `INSERT ... VALUES`.
    SingleValues,
    IndexExpression,
    IndexPredicate,
    CycleMark,
    /// An expression from the catalog.
    Stored,
}

impl<'a, 'm, D: Design> Analyzer<'a, 'm, D> {
    /// Runs `work` with `clause` as the current clause.
    #[inline]
    pub(crate) fn within<T>(&self, clause: Clause, work: impl FnOnce() -> T) -> T {
        let outer = self.clause.replace(clause);
        let result = work();
        self.clause.set(outer);
        result
    }

    /// This level, and then each one around it.
    #[inline]
    pub(crate) fn levels(&self) -> impl Iterator<Item = &Analyzer<'a, 'm, D>> {
        std::iter::successors(Some(self), |level| level.parent)
    }

    /// The level that is `levels_up` from this one.
    #[inline]
    pub(crate) fn level(&self, levels_up: u32) -> &Analyzer<'a, 'm, D> {
        self.levels().nth(levels_up as usize).expect("a reference stays inside its statement")
    }
}
