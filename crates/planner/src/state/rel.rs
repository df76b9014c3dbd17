//! Relations: the tables, joins and upper steps that paths are collected for.

use pgloop_catalog::{AccessMethod, Index, PartitionKey, Relation};
use pgloop_nodes::expr::{Expr, Exprs};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RangeTblEntry, RtIndex, TargetList};

use super::{Clause, Clauses, Keys, ParamPathInfo, PathKind, PathRef, PlanParam, QualCost, Root};

/// A set of range table indexes.
pub(crate) type Relids<'m> = Bitset<'m>;
pub(crate) type Rel<'m, D> = &'m RelOptInfo<'m, D>;
pub(crate) type Target<'m, D> = &'m PathTarget<'m, D>;

/// A base relation, a member of an append relation, a join, or a step above the joins.
pub(crate) struct RelOptInfo<'m, D: Design> {
    pub(crate) relids: Relids<'m>,
    pub(crate) rows: Cell<f64>,
    /// What its paths give unless they say otherwise.
    pub(crate) target: Cell<Target<'m, D>>,
    /// Whether a path is worth keeping for its startup cost alone, without and with parameters.
    pub(crate) consider_startup: bool,
    pub(crate) consider_param_startup: Cell<bool>,

    /// In order of total cost.
    pub(crate) paths: ListVar<'m, PathRef<'m, D>, D>,
    pub(crate) cheapest_startup: Cell<Option<PathRef<'m, D>>>,
    pub(crate) cheapest_total: Cell<Option<PathRef<'m, D>>>,
    pub(crate) cheapest_unique: Cell<Option<PathRef<'m, D>>>,
    /// The cheapest path without parameters, and then all those with some.
    pub(crate) cheapest_parameterized: Cell<List<'m, PathRef<'m, D>, D>>,
    pub(crate) param_infos: ListVar<'m, &'m ParamPathInfo<'m, D>, D>,
    /// The rows and width of the last path that a merge join wanted sorted, and the cost of sorting so much.
    pub(crate) last_sort: Cell<((f64, i32), f64)>,

    /// The clauses that need it and some other relation, apart from those that classes imply.
    pub(crate) join_clauses: ListVar<'m, Clause<'m, D>, D>,
    pub(crate) has_class_joins: Cell<bool>,
    /// The classes that have a member from it, by their places in the level's list.
    pub(crate) class_positions: Cell<Bitset<'m>>,
    /// The relations that it reads laterally: directly, and transitively.
    pub(crate) direct_lateral: Cell<Relids<'m>>,
    pub(crate) lateral: Cell<Relids<'m>>,

    /// Set if it is one range table entry.
    pub(crate) base: Option<BaseRel<'m, D>>,
}

/// What only a single range table entry has.
pub(crate) struct BaseRel<'m, D: Design> {
    pub(crate) index: RtIndex,
    pub(crate) rte: &'m RangeTblEntry<'m, D>,
    /// The append relation that it is a member of.
    pub(crate) parent: Option<Rel<'m, D>>,
    pub(crate) children: ListVar<'m, Rel<'m, D>, D>,
    /// Set once a partitioned table is expanded.
    pub(crate) partitioning: Cell<Option<&'m Partitioning<'m, D>>>,
    pub(crate) pages: Cell<f64>,
    pub(crate) tuples: Cell<f64>,
    /// By column number, from `first_column`; see [`ColumnInfo`].
    pub(crate) needed: &'m [Cell<Relids<'m>>],
    pub(crate) widths: &'m [Cell<i32>],
    pub(crate) first_column: AttrNumber,
    /// The numbers of the columns that hold no nulls, in the table and in its children.
    pub(crate) not_null: Bitset<'m>,
    pub(crate) indexes: Cell<List<'m, &'m IndexOptInfo<'m, D>, D>>,

    /// The clauses that need no other relation.
    pub(crate) restrictions: ListVar<'m, Clause<'m, D>, D>,
    pub(crate) restriction_cost: Cell<QualCost>,
    pub(crate) min_security: Cell<u32>,
    /// The outer joins that can null it, by their range table indexes.
    pub(crate) nulled_by: Cell<Bitset<'m>>,
    /// What it reads of other relations, and the relations that read it.
    pub(crate) lateral_vars: Cell<Exprs<'m, D>>,
    pub(crate) lateral_referencers: Cell<Relids<'m>>,
    /// Outer sides for which it has been proved to have at most one matching row.
    pub(crate) unique_for: ListVar<'m, Relids<'m>, D>,

    /// For a subquery: its level, and what that needs from this one.
    pub(crate) subroot: Cell<Option<Root<'m, D>>>,
    pub(crate) subplan_params: Cell<List<'m, &'m PlanParam<'m, D>, D>>,
}

/// A partitioned table's key, in terms of some relation.
#[derive(Clone, Copy)]
pub(crate) struct Scheme<'m, D: Design> {
    pub(crate) table: &'m Relation,
    pub(crate) key: &'m PartitionKey,
    pub(crate) keys: Keys<'m, D>,
}

pub(crate) struct Partitioning<'m, D: Design> {
    pub(crate) scheme: Scheme<'m, D>,
    /// The places of the partitions that were not pruned. The relation's children are these, in order.
    pub(crate) live: Bitset<'m>,
}

pub(crate) struct ColumnInfo<'m> {
    /// The relations whose joining needs it; 0 stands for the final target list.
    pub(crate) needed: &'m Cell<Relids<'m>>,
    /// 0 until estimated.
    pub(crate) width: &'m Cell<i32>,
}

impl<'m, D: Design> RelOptInfo<'m, D> {
    /// A relation with no paths and an empty target.
    #[inline]
    pub(crate) fn new(root: Root<'m, D>, relids: Relids<'m>, base: Option<BaseRel<'m, D>>) -> Rel<'m, D> {
        root.mcx.node(RelOptInfo {
            relids,
            rows: Cell::new(0.0),
            target: Cell::new(root.mcx.node(PathTarget::default())),
            consider_startup: root.tuple_fraction.get() > 0.0,
            consider_param_startup: Cell::new(false),
            paths: ListVar::new(),
            cheapest_startup: Cell::new(None),
            cheapest_total: Cell::new(None),
            cheapest_unique: Cell::new(None),
            cheapest_parameterized: Cell::default(),
            param_infos: ListVar::new(),
            last_sort: Cell::new(((0.0, -1), 0.0)),
            join_clauses: ListVar::new(),
            has_class_joins: Cell::new(false),
            class_positions: Cell::default(),
            direct_lateral: Cell::default(),
            lateral: Cell::default(),
            base,
        })
    }

    #[inline]
    pub(crate) fn base(&self) -> &BaseRel<'m, D> {
        self.base.as_ref().expect("only a single range table entry is scanned")
    }

    /// The base relation that it is a member of, or else itself.
    #[inline]
    pub(crate) fn top_parent(&'m self) -> Rel<'m, D> {
        std::iter::successors(Some(self), |rel| rel.base.as_ref()?.parent).last().unwrap_or(self)
    }

    #[inline]
    pub(crate) fn cheapest(&self) -> PathRef<'m, D> {
        self.cheapest_total.get().expect("a relation's cheapest path is chosen before it is used")
    }

    #[inline]
    pub(crate) fn width(&self) -> i32 {
        self.target.get().width.get()
    }

    /// What its paths that need `required_outer` share, if one has been made.
    #[inline]
    pub(crate) fn find_param_info(&self, required_outer: Relids<'_>) -> Option<&'m ParamPathInfo<'m, D>> {
        self.param_infos.iter().find(|param| param.required_outer == required_outer)
    }

    /// The same for a join, which gets one with `rows` if it has none.
    pub(crate) fn join_param_info(
        &self,
        mcx: Mcx<'m, D>,
        required_outer: Relids<'m>,
        rows: impl FnOnce() -> f64,
    ) -> &'m ParamPathInfo<'m, D> {
        self.find_param_info(required_outer).unwrap_or_else(|| {
            let param =
                mcx.node(ParamPathInfo { required_outer, rows: rows(), clauses: List::NIL, serials: Bitset::EMPTY });
            self.param_infos.lappend(mcx, param);
            param
        })
    }

    /// Whether it is known to have no rows. Its one path is then an Append of nothing.
    #[inline]
    pub(crate) fn is_dummy(&self) -> bool {
        self.paths.first().is_some_and(|path| matches!(path.kind, PathKind::Append { children } if children.is_empty()))
    }
}

impl<'m, D: Design> BaseRel<'m, D> {
    #[inline]
    pub(crate) fn column(&self, number: AttrNumber) -> ColumnInfo<'m> {
        let at = (number - self.first_column) as usize;
        ColumnInfo { needed: &self.needed[at], width: &self.widths[at] }
    }
}

/// The columns that a path gives.
#[derive(Clone, Default)]
pub(crate) struct PathTarget<'m, D: Design> {
    pub(crate) exprs: ListVar<'m, Expr<'m, D>, D>,
    /// The sort-group reference of each expression; may be shorter than `exprs`, the rest being 0.
    pub(crate) sort_group_refs: Cell<&'m [u32]>,
    pub(crate) cost: Cell<QualCost>,
    pub(crate) width: Cell<i32>,
}

/// An index of a base relation.
pub(crate) struct IndexOptInfo<'m, D: Design> {
    pub(crate) index: &'m Index,
    pub(crate) method: &'m AccessMethod,
    pub(crate) pages: f64,
    pub(crate) tuples: f64,
    pub(crate) keys: Keys<'m, D>,
    /// For each key and included column: its number in the table, or 0 for an expression; and whether the index can give
    /// its values back.
    pub(crate) column_numbers: &'m [AttrNumber],
    pub(crate) can_return: &'m [bool],
    /// What those columns hold, for an index-only scan.
    pub(crate) target_list: TargetList<'m, D>,
    /// The conjuncts of a partial index's condition, and whether the restrictions imply them.
    pub(crate) predicate: Exprs<'m, D>,
    pub(crate) predicate_holds: Cell<bool>,
    /// The relation's restrictions, without those that the predicate implies.
    pub(crate) restrictions: Cell<Clauses<'m, D>>,
}

/// The members of an append relation that are not known to be empty.
pub(crate) fn live_children<'m, D: Design>(rel: Rel<'m, D>) -> impl Iterator<Item = Rel<'m, D>> {
    rel.base().children.iter().filter(|child| !child.is_dummy())
}
