//! What the analyzer knows while it works on one query level.

use pgloop_catalog::{Catalog, Function};
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinExpr, Query};
use pgloop_nodes::raw;

use crate::expr::Parameters;
use crate::scope::Scope;
use crate::select::Cte;

/// What all levels of a statement share.
#[derive(Default)]
pub(crate) struct Statement<'m> {
    pub params: Parameters<'m>,
    /// Whether a COLLATE or a conflict of collations was seen.
    pub unusual_collations: Cell<bool>,
    /// How many CTEs were met.
    pub cte_count: Cell<usize>,
    /// Where the table of a `SELECT INTO` is named, which is the only place for an INTO.
    pub new_table: Option<Location>,
    /// Whether its own search path finds the same operators as the catalog's.
    pub has_usual_operators: bool,
    /// The function whose body this is. The names of its arguments stand for parameters.
    pub function: Option<&'m Function>,
}

/// One query level. It lives on the stack, and points to the levels around it.
pub(crate) struct Analyzer<'a, 'm, D: Design> {
    pub mcx: Mcx<'m, D>,
    pub catalog: &'m Catalog,
    /// Where unqualified names are looked up.
    pub path: &'m [Oid],
    pub shared: &'a Statement<'m>,
    pub parent: Option<&'a Analyzer<'a, 'm, D>>,
    /// The query being built. Its range table and flags fill as the clauses are analyzed.
    pub query: &'m Query<'m, D>,
    /// The clause being analyzed.
    pub clause: Cell<Clause>,
    /// The latest call of a set-returning function: if it changes while an argument is analyzed, the argument has one.
    pub last_srf: Cell<Option<Expr<'m, D>>>,

    /// What names can refer to here and now.
    pub scope: Scope<'m, D>,
    /// Whether a LATERAL item is being analyzed, which sees the items to its left.
    pub lateral_active: Cell<bool>,
    /// By range table index: the outer joins so far that can null that entry. It stops at the last such entry.
    pub nulling_joins: ListVar<'m, Bitset<'m>, D>,
    pub joins: ListVar<'m, &'m JoinExpr<'m, D>, D>,
    /// How many items FROM has had, joins aside.
    pub table_count: Cell<usize>,

    /// The members of this level's WITH that can be referred to.
    pub ctes: ListVar<'m, &'m Cte<'m, D>, D>,
    /// All its members, including those that cannot be yet.
    pub written_ctes: Cell<List<'m, &'m raw::CommonTableExpr<'m, D>, D>>,
    /// The CTE whose body this level is.
    pub defines: Option<&'m Cte<'m, D>>,
    /// Those of the WINDOW clause, and then those written after OVER.
    pub window_defs: ListVar<'m, &'m raw::WindowDef<'m, D>, D>,
    /// How many `SET (...) = (SELECT ...)` it has had.
    pub row_subqueries: Cell<u32>,
    /// Whether outputs of type `unknown` are left for the enclosing INSERT or set operation to settle.
    pub keeps_unknowns: bool,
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

impl Clause {
    /// What messages call it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Clause::None | Clause::Stored => "this context",
            Clause::JoinOn => "JOIN/ON",
            Clause::JoinUsing => "JOIN/USING",
            Clause::FromSubquery => "sub-SELECT in FROM",
            Clause::FromFunction => "function in FROM",
            Clause::Where => "WHERE",
            Clause::Having => "HAVING",
            Clause::Filter => "FILTER",
            Clause::WindowPartition => "window PARTITION BY",
            Clause::WindowOrder => "window ORDER BY",
            Clause::FrameRange => "window RANGE",
            Clause::FrameRows => "window ROWS",
            Clause::FrameGroups => "window GROUPS",
            Clause::SelectTarget => "SELECT",
            Clause::InsertTarget => "INSERT",
            Clause::UpdateSource | Clause::UpdateTarget => "UPDATE",
            Clause::MergeWhen => "MERGE WHEN",
            Clause::GroupBy => "GROUP BY",
            Clause::OrderBy => "ORDER BY",
            Clause::DistinctOn => "DISTINCT ON",
            Clause::Limit => "LIMIT",
            Clause::Offset => "OFFSET",
            Clause::Returning | Clause::MergeReturning => "RETURNING",
            Clause::Values | Clause::SingleValues => "VALUES",
            Clause::IndexExpression => "index expression",
            Clause::IndexPredicate => "index predicate",
            Clause::CycleMark => "CYCLE",
        }
    }

    /// What follows "... are not allowed in".
    pub(crate) fn place(self) -> &'static str {
        match self {
            Clause::JoinOn | Clause::JoinUsing => "JOIN conditions",
            Clause::FromFunction => "functions in FROM",
            Clause::MergeWhen => "MERGE WHEN conditions",
            Clause::IndexExpression => "index expressions",
            Clause::IndexPredicate => "index predicates",
            _ => self.name(),
        }
    }

    /// Whether it is a part of a window's definition.
    pub(crate) fn defines_window(self) -> bool {
        use Clause::*;
        matches!(self, WindowPartition | WindowOrder | FrameRange | FrameRows | FrameGroups)
    }
}

impl<'a, 'm, D: Design> Analyzer<'a, 'm, D> {
    /// The top level of a statement.
    #[inline]
    pub(crate) fn new(mcx: Mcx<'m, D>, catalog: &'m Catalog, path: &'m [Oid], shared: &'a Statement<'m>) -> Self {
        Analyzer {
            mcx,
            catalog,
            path,
            shared,
            parent: None,
            query: mcx.node(Query { can_set_tag: Cell::new(true), ..Query::default() }),
            clause: Cell::new(Clause::None),
            last_srf: Cell::new(None),
            scope: ListVar::new(),
            lateral_active: Cell::new(false),
            nulling_joins: ListVar::new(),
            joins: ListVar::new(),
            table_count: Cell::new(0),
            ctes: ListVar::new(),
            written_ctes: Cell::default(),
            defines: None,
            window_defs: ListVar::new(),
            row_subqueries: Cell::new(0),
            keeps_unknowns: false,
        }
    }

    /// A new level inside this one.
    #[inline]
    #[doc(alias = "make_parsestate")]
    pub(crate) fn nested(&self) -> Analyzer<'_, 'm, D> {
        Analyzer { parent: Some(self), ..Analyzer::new(self.mcx, self.catalog, self.path, self.shared) }
    }

    /// Runs `work` with `clause` as the current clause.
    #[inline(always)]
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
