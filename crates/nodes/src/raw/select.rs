//! `SELECT`, `VALUES` and their clauses.

use super::*;
use crate::prelude::*;

/// A `SELECT`; a `VALUES`, if `values_lists` is not empty; or a set operation, if `set_op` is there.
/// The last two have only the clauses from `sort_clause` on. `TABLE t` is `SELECT * FROM t`.
#[derive(Clone, Tree)]
#[tree(recursive)]
pub struct SelectStmt<'m, D: Design> {
    /// The expressions of `DISTINCT ON`, or one `None` for plain `DISTINCT`.
    pub distinct_clause: List<'m, Option<Expr<'m, D>>, D>,
    pub into_clause: Option<&'m IntoClause<'m, D>>,
    pub target_list: Targets<'m, D>,
    pub from_clause: List<'m, FromItem<'m, D>, D>,
    pub where_clause: Option<Expr<'m, D>>,
    pub group_clause: Exprs<'m, D>,
    pub group_distinct: bool,
    pub having_clause: Option<Expr<'m, D>>,
    pub window_clause: List<'m, &'m WindowDef<'m, D>, D>,
    pub values_lists: List<'m, Exprs<'m, D>, D>,
    pub set_op: Option<&'m SetOp<'m, D>>,
    pub sort_clause: SortList<'m, D>,
    pub limit_offset: Option<Expr<'m, D>>,
    /// `LIMIT ALL` is a null constant.
    pub limit_count: Option<Expr<'m, D>>,
    pub limit_option: LimitOption,
    pub locking_clause: List<'m, &'m LockingClause<'m, D>, D>,
    pub with_clause: Option<&'m WithClause<'m, D>>,
}

impl<'m, D: Design> SelectStmt<'m, D> {
    /// A bare `SELECT`, with no clause at all.
    #[inline]
    pub fn empty() -> Self {
        SelectStmt {
            distinct_clause: List::NIL,
            into_clause: None,
            target_list: List::NIL,
            from_clause: List::NIL,
            where_clause: None,
            group_clause: List::NIL,
            group_distinct: false,
            having_clause: None,
            window_clause: List::NIL,
            values_lists: List::NIL,
            set_op: None,
            sort_clause: List::NIL,
            limit_offset: None,
            limit_count: None,
            limit_option: LimitOption::Default,
            locking_clause: List::NIL,
            with_clause: None,
        }
    }

    /// The expressions of `DISTINCT ON`; none for plain `DISTINCT`.
    #[inline]
    pub fn distinct_on(&self) -> impl Iterator<Item = Expr<'m, D>> + use<'m, D> {
        self.distinct_clause.iter().flatten()
    }
}

/// `larg UNION [ALL] rarg`, and so on.
#[derive(Clone, Tree)]
pub struct SetOp<'m, D: Design> {
    pub op: SetOperation,
    pub all: bool,
    pub larg: &'m SelectStmt<'m, D>,
    pub rarg: &'m SelectStmt<'m, D>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum SetOperation {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum LimitOption {
    /// Neither `LIMIT` nor `OFFSET` was written.
    Default,
    Count,
    WithTies,
}

/// `SELECT ... INTO rel`
#[derive(Clone, Tree)]
pub struct IntoClause<'m, D: Design> {
    pub rel: &'m RangeVar<'m, D>,
}

pub type Targets<'m, D> = List<'m, &'m ResTarget<'m, D>, D>;

/// `val [AS name]`
#[derive(Clone, Tree)]
pub struct ResTarget<'m, D: Design> {
    pub name: Option<Str<'m>>,
    pub val: Expr<'m, D>,
    pub location: Location,
}

pub type SortList<'m, D> = List<'m, &'m SortBy<'m, D>, D>;

/// An item of `ORDER BY`.
#[derive(Clone, Tree)]
pub struct SortBy<'m, D: Design> {
    pub node: Expr<'m, D>,
    pub sortby_dir: SortByDir,
    pub sortby_nulls: SortByNulls,
    /// The operator of `USING`.
    pub use_op: Names<'m, D>,
    /// Of that operator.
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum SortByDir {
    Default,
    Asc,
    Desc,
    Using,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum SortByNulls {
    Default,
    First,
    Last,
}

/// `()`, `ROLLUP`, `CUBE` or `GROUPING SETS`. It stands only in `GROUP BY`, and in `GROUPING SETS`.
#[derive(Clone, Tree)]
pub struct GroupingSet<'m, D: Design> {
    pub kind: GroupingSetKind,
    pub content: Exprs<'m, D>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum GroupingSetKind {
    Empty,
    Rollup,
    Cube,
    Sets,
}

/// An item of `WINDOW`, or what follows `OVER`.
#[derive(Clone, Tree)]
pub struct WindowDef<'m, D: Design> {
    /// What `WINDOW` calls it, or the name in `OVER name`.
    pub name: Option<Str<'m>>,
    /// The name in `(name ...)`.
    pub refname: Option<Str<'m>>,
    pub partition_clause: Exprs<'m, D>,
    pub order_clause: SortList<'m, D>,
    /// Bits of [`frame`].
    pub frame_options: u32,
    pub start_offset: Option<Expr<'m, D>>,
    pub end_offset: Option<Expr<'m, D>>,
    pub location: Location,
}

/// The bits of a window's frame, with a server's values. Each `END_` bit is twice its `START_` bit.
pub mod frame {
    /// A frame was written.
    pub const NONDEFAULT: u32 = 1;
    pub const RANGE: u32 = 1 << 1;
    pub const ROWS: u32 = 1 << 2;
    pub const GROUPS: u32 = 1 << 3;
    pub const BETWEEN: u32 = 1 << 4;
    pub const START_UNBOUNDED_PRECEDING: u32 = 1 << 5;
    pub const END_UNBOUNDED_PRECEDING: u32 = 1 << 6;
    pub const START_UNBOUNDED_FOLLOWING: u32 = 1 << 7;
    pub const END_UNBOUNDED_FOLLOWING: u32 = 1 << 8;
    pub const START_CURRENT_ROW: u32 = 1 << 9;
    pub const END_CURRENT_ROW: u32 = 1 << 10;
    pub const START_OFFSET_PRECEDING: u32 = 1 << 11;
    pub const END_OFFSET_PRECEDING: u32 = 1 << 12;
    pub const START_OFFSET_FOLLOWING: u32 = 1 << 13;
    pub const END_OFFSET_FOLLOWING: u32 = 1 << 14;
    pub const EXCLUDE_CURRENT_ROW: u32 = 1 << 15;
    pub const EXCLUDE_GROUP: u32 = 1 << 16;
    pub const EXCLUDE_TIES: u32 = 1 << 17;
    pub const DEFAULTS: u32 = RANGE | START_UNBOUNDED_PRECEDING | END_CURRENT_ROW;
}

/// `FOR UPDATE [OF locked_rels]`, and so on.
#[derive(Clone, Tree)]
pub struct LockingClause<'m, D: Design> {
    pub locked_rels: List<'m, &'m RangeVar<'m, D>, D>,
    pub strength: LockClauseStrength,
    pub wait_policy: LockWaitPolicy,
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Tree)]
pub enum LockClauseStrength {
    ForKeyShare,
    ForShare,
    ForNoKeyUpdate,
    ForUpdate,
}

impl LockClauseStrength {
    #[doc(alias = "LCS_asString")]
    pub fn keywords(self) -> &'static str {
        match self {
            LockClauseStrength::ForKeyShare => "FOR KEY SHARE",
            LockClauseStrength::ForShare => "FOR SHARE",
            LockClauseStrength::ForNoKeyUpdate => "FOR NO KEY UPDATE",
            LockClauseStrength::ForUpdate => "FOR UPDATE",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Tree)]
pub enum LockWaitPolicy {
    Block,
    Skip,
    Error,
}

#[derive(Clone, Tree)]
pub struct WithClause<'m, D: Design> {
    pub ctes: List<'m, &'m CommonTableExpr<'m, D>, D>,
    pub recursive: bool,
    pub location: Location,
}

/// `ctename [(aliascolnames)] AS (ctequery)`
#[derive(Clone, Tree)]
pub struct CommonTableExpr<'m, D: Design> {
    pub ctename: Str<'m>,
    pub aliascolnames: Names<'m, D>,
    pub ctematerialized: CteMaterialize,
    pub ctequery: PreparableStmt<'m, D>,
    pub search_clause: Option<&'m CteSearchClause<'m, D>>,
    pub cycle_clause: Option<&'m CteCycleClause<'m, D>>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum CteMaterialize {
    Default,
    Always,
    Never,
}

/// `SEARCH DEPTH FIRST BY search_col_list SET search_seq_column`
#[derive(Clone, Tree)]
pub struct CteSearchClause<'m, D: Design> {
    pub search_col_list: Names<'m, D>,
    pub search_breadth_first: bool,
    pub search_seq_column: Str<'m>,
    pub location: Location,
}

/// `CYCLE cycle_col_list SET cycle_mark_column [TO value DEFAULT default] USING cycle_path_column`
#[derive(Clone, Tree)]
pub struct CteCycleClause<'m, D: Design> {
    pub cycle_col_list: Names<'m, D>,
    pub cycle_mark_column: Str<'m>,
    /// `true` unless it was written.
    pub cycle_mark_value: Expr<'m, D>,
    pub cycle_mark_default: Expr<'m, D>,
    pub cycle_path_column: Str<'m>,
    pub location: Location,
}
