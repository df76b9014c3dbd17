//! The state of a statement, and of each of its query levels.

use pgloop_base::abort;
use pgloop_catalog::Catalog;
use pgloop_nodes::definitions::Definitions;
use pgloop_nodes::expr::{Datum, Expr, PlaceHolderVar};
use pgloop_nodes::plan::{PlanRowMark, Shortcut, Shortcuts};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Query, RangeTblEntry, RtIndex, SetOperation, TargetEntry};

use super::{EquivalenceClass, ForeignKeyInfo, JoinDomain, PathKey, PathKeys, PathRef, Rel, Relids, SpecialJoinInfo};

/// The units of work that one statement may take. A unit is about one pair of relations tried for a join.
const MAX_WORK: u64 = 20_000_000;

/// What all the levels of a statement share.
pub(crate) struct PlannerGlobal<'m, D: Design> {
    pub(crate) mcx: Mcx<'m, D>,
    pub(crate) catalog: &'m Catalog,
    pub(crate) definitions: &'m dyn Definitions<D>,
    /// The values of `$1`, `$2` and so on. A generic plan has none.
    pub(crate) bound_values: &'m [Datum<'m>],
    /// The types of the parameters that plan nodes pass to each other, by id.
    pub(crate) exec_param_types: ListVar<'m, Oid, D>,
    pub(crate) last_placeholder_id: Cell<u32>,
    pub(crate) subplans: super::Subplans<'m, D>,
    pub(crate) shortcuts: Cell<Shortcuts>,
    work: Cell<u64>,
}

impl<'m, D: Design> PlannerGlobal<'m, D> {
    pub(crate) fn new(
        mcx: Mcx<'m, D>,
        catalog: &'m Catalog,
        definitions: &'m dyn Definitions<D>,
        bound_values: &'m [Datum<'m>],
    ) -> &'m Self {
        mcx.node(PlannerGlobal {
            mcx,
            catalog,
            definitions,
            bound_values,
            exec_param_types: ListVar::new(),
            last_placeholder_id: Cell::new(0),
            subplans: Default::default(),
            shortcuts: Cell::default(),
            work: Cell::new(0),
        })
    }

    /// Returns `is_taken`, and if it is true records `shortcut` so that it can be reported to the user.
    #[inline]
    pub(crate) fn takes(&self, shortcut: Shortcut, is_taken: bool) -> bool {
        if is_taken {
            self.shortcuts.update(|taken| taken.with(shortcut));
        }
        is_taken
    }

    /// Counts work, and aborts the statement with 54000 once there has been too much.
    #[inline]
    pub(crate) fn spend(&self, units: usize) {
        self.work.set(self.work.get() + units as u64);
        if self.work.get() > MAX_WORK {
            too_much_work();
        }
    }
}

#[cold]
fn too_much_work() -> ! {
    abort::raise(error!(
        PROGRAM_LIMIT_EXCEEDED,
        "statement needs more than the limit of {MAX_WORK} units of planner work"
    ))
}

pub(crate) type Root<'m, D> = &'m PlannerInfo<'m, D>;

/// One query level.
pub(crate) struct PlannerInfo<'m, D: Design> {
    pub(crate) mcx: Mcx<'m, D>,
    pub(crate) catalog: &'m Catalog,
    pub(crate) glob: &'m PlannerGlobal<'m, D>,
    pub(crate) query: &'m Query<'m, D>,
    pub(crate) parent: Option<Root<'m, D>>,
    /// 1 at the top.
    pub(crate) level: u32,

    /// The values of this level that the subquery now being planned needs.
    pub(crate) plan_params: ListVar<'m, &'m PlanParam<'m, D>, D>,
    /// The members of this level's WITH that were not inlined.
    pub(crate) ctes: ListVar<'m, &'m PlannedCte<'m, D>, D>,
    /// In a recursive union, its first term, for the estimate of the work table.
    pub(crate) non_recursive_path: Cell<Option<PathRef<'m, D>>>,
    pub(crate) append_rels: ListVar<'m, &'m AppendRelInfo<'m, D>, D>,
    /// The relations whose rows are locked, or are fetched again to recheck a change.
    pub(crate) row_marks: ListVar<'m, &'m PlanRowMark, D>,
    pub(crate) upper: super::UpperState<'m, D>,

    /// What the scans and joins must supply the columns for, along with HAVING.
    pub(crate) target_list: ListVar<'m, &'m TargetEntry<'m, D>, D>,
    /// The share of the rows that will be fetched if below 1, their number otherwise, and 0 for all.
    pub(crate) tuple_fraction: Cell<f64>,
    /// The most rows that are needed from the scans and joins, if that is known.
    pub(crate) limit_tuples: Cell<Option<f64>>,
    /// The order that is most useful to the steps above the joins.
    pub(crate) query_pathkeys: Cell<PathKeys<'m, D>>,
    /// The orders for GROUP BY and DISTINCT, whose keys are useful in any sequence.
    pub(crate) group_pathkeys: Cell<PathKeys<'m, D>>,
    pub(crate) distinct_pathkeys: Cell<PathKeys<'m, D>>,

    /// These three go by range table index, and are empty until [`index_range_table`](Self::index_range_table). The
    /// last stays so in a level that has no append relations.
    entries: Slots<'m, &'m RangeTblEntry<'m, D>>,
    rels: Slots<'m, Rel<'m, D>>,
    appends: Slots<'m, &'m AppendRelInfo<'m, D>>,
    pub(crate) all_base_rels: Cell<Relids<'m>>,
    pub(crate) special_joins: ListVar<'m, &'m SpecialJoinInfo<'m, D>, D>,
    pub(crate) placeholders: ListVar<'m, &'m PlaceHolderInfo<'m, D>, D>,
    pub(crate) foreign_keys: ListVar<'m, &'m ForeignKeyInfo<'m, D>, D>,
    pub(crate) classes: ListVar<'m, &'m EquivalenceClass<'m, D>, D>,
    /// Whether no more classes will be merged, so that path keys can be made.
    pub(crate) classes_are_final: Cell<bool>,
    pub(crate) canonical_pathkeys: ListVar<'m, &'m PathKey<'m, D>, D>,
    pub(crate) has_lateral_references: Cell<bool>,
    /// Whether some clause has no column of this level, and so gates a plan node.
    pub(crate) has_pseudoconstants: Cell<bool>,
    /// The highest security level of any clause: the most barrier conditions that one relation has.
    pub(crate) security_level: Cell<u32>,
    pub(crate) last_clause_serial: Cell<u32>,
    /// The first is that of WHERE.
    domains: ListVar<'m, &'m JoinDomain<'m>, D>,
}

/// An array of optional values, by range table index.
struct Slots<'m, T>(Cell<&'m [Cell<Option<T>>]>);

impl<'m, T: Copy> Slots<'m, T> {
    fn new() -> Self {
        Slots(Cell::new(&[]))
    }

    #[inline]
    fn get(&self, index: usize) -> Option<T> {
        self.0.get().get(index)?.get()
    }

    #[inline]
    fn set(&self, index: usize, value: Option<T>) {
        self.0.get()[index].set(value);
    }

    /// Makes room for `count`, at least doubling, so that adding partitions one by one takes linear time.
    fn reserve<D: Design>(&self, mcx: Mcx<'m, D>, count: usize) {
        let room = self.0.get().len();
        if count > room {
            self.0.set(mcx.array(count.max(2 * room), |index| Cell::new(self.get(index))));
        }
    }
}

impl<'m, D: Design> PlannerInfo<'m, D> {
    pub(crate) fn new(
        glob: &'m PlannerGlobal<'m, D>,
        query: &'m Query<'m, D>,
        parent: Option<Root<'m, D>>,
    ) -> Root<'m, D> {
        glob.mcx.node(PlannerInfo {
            mcx: glob.mcx,
            catalog: glob.catalog,
            glob,
            query,
            parent,
            level: parent.map_or(1, |parent| parent.level + 1),
            plan_params: ListVar::new(),
            ctes: ListVar::new(),
            non_recursive_path: Cell::new(None),
            append_rels: ListVar::new(),
            row_marks: ListVar::new(),
            upper: Default::default(),
            target_list: ListVar::new(),
            tuple_fraction: Cell::new(0.0),
            limit_tuples: Cell::new(None),
            query_pathkeys: Cell::default(),
            group_pathkeys: Cell::default(),
            distinct_pathkeys: Cell::default(),
            entries: Slots::new(),
            rels: Slots::new(),
            appends: Slots::new(),
            all_base_rels: Cell::default(),
            special_joins: ListVar::new(),
            placeholders: ListVar::new(),
            foreign_keys: ListVar::new(),
            classes: ListVar::new(),
            classes_are_final: Cell::new(false),
            canonical_pathkeys: ListVar::new(),
            has_lateral_references: Cell::new(false),
            has_pseudoconstants: Cell::new(false),
            security_level: Cell::new(0),
            last_clause_serial: Cell::new(0),
            domains: OwnedList::of(glob.mcx, [glob.mcx.node(JoinDomain::default())]).into(),
        })
    }

    /// The domain of WHERE.
    #[inline]
    pub(crate) fn top_domain(&self) -> &'m JoinDomain<'m> {
        self.domains.first().expect("a level starts with a domain")
    }

    /// A domain for a side of an outer join that can be nulled.
    pub(crate) fn new_domain(&self) -> &'m JoinDomain<'m> {
        let domain = self.mcx.node(JoinDomain::default());
        self.domains.lappend(self.mcx, domain);
        domain
    }

    /// The level `levels_up` above this one.
    pub(crate) fn ancestor(&'m self, levels_up: u32) -> Root<'m, D> {
        (0..levels_up).fold(self, |root, _| root.parent.expect("a reference does not reach above the statement"))
    }

    /// The CTE that one of this level's range table entries names.
    pub(crate) fn find_cte(&'m self, name: Str<'m>, levels_up: u32) -> Option<&'m PlannedCte<'m, D>> {
        self.ancestor(levels_up).ctes.iter().find(|cte| cte.name == name)
    }

    /// Makes room for a relation for each range table entry, once pulling up has ended.
    #[inline(always)]
    #[doc(alias = "setup_simple_rel_arrays")]
    pub(crate) fn index_range_table(&self) {
        self.entries.reserve(self.mcx, self.slot_count());
        self.rels.reserve(self.mcx, self.slot_count());
        self.query.range_table.iter().zip(1..).for_each(|(rte, index)| self.entries.set(index, Some(rte)));
        for append in &self.append_rels {
            self.appends.reserve(self.mcx, self.slot_count());
            self.appends.set(append.child.get().get(), Some(append));
        }
    }

    /// Adds a child of an inherited table to a range table that is already indexed.
    pub(crate) fn add_child(&self, rte: &'m RangeTblEntry<'m, D>, append: &'m AppendRelInfo<'m, D>) {
        let index = self.query.add_rte(self.mcx, rte).get();
        self.entries.reserve(self.mcx, index + 1);
        self.rels.reserve(self.mcx, index + 1);
        self.appends.reserve(self.mcx, index + 1);
        self.append_rels.lappend(self.mcx, append);
        self.entries.set(index, Some(rte));
        self.appends.set(index, Some(append));
    }

    /// More than any range table index.
    pub(crate) fn slot_count(&self) -> usize {
        self.query.range_table.len() + 1
    }

    /// A range table entry, in constant time once the range table is indexed.
    #[inline]
    pub(crate) fn rte(&self, index: RtIndex) -> &'m RangeTblEntry<'m, D> {
        self.entries.get(index.get()).unwrap_or_else(|| self.query.rte(index))
    }

    /// The relation of a range table index, unless it is a join, was pulled up or was removed.
    #[inline]
    pub(crate) fn find_rel(&self, index: usize) -> Option<Rel<'m, D>> {
        self.rels.get(index)
    }

    #[inline]
    pub(crate) fn rel(&self, index: usize) -> Rel<'m, D> {
        self.find_rel(index).expect("a column or a set of relations names a relation of its level")
    }

    pub(crate) fn set_rel(&self, index: RtIndex, rel: Option<Rel<'m, D>>) {
        self.rels.set(index.get(), rel);
    }

    /// The base relations and the members of append relations, in range table order.
    pub(crate) fn rels(&self) -> impl Iterator<Item = Rel<'m, D>> + use<'m, D> {
        self.rels.0.get().iter().filter_map(Cell::get)
    }

    /// How a member of an append relation stands to its parent.
    #[inline]
    pub(crate) fn append_info(&self, child: RtIndex) -> Option<&'m AppendRelInfo<'m, D>> {
        self.appends.get(child.get())
    }
}

/// A column, placeholder or aggregate of one level that a lower level reads as a parameter.
pub(crate) struct PlanParam<'m, D: Design> {
    pub(crate) item: Expr<'m, D>,
    pub(crate) id: u32,
}

/// A CTE that has a plan of its own.
pub(crate) struct PlannedCte<'m, D: Design> {
    pub(crate) name: Str<'m>,
    /// Its place in the list of subplans, from 1.
    pub(crate) plan_id: u32,
    pub(crate) root: Root<'m, D>,
    pub(crate) path: PathRef<'m, D>,
}

/// Ties a child table, or an arm of a flattened UNION ALL, to its parent.
pub(crate) struct AppendRelInfo<'m, D: Design> {
    pub(crate) parent: Cell<RtIndex>,
    pub(crate) child: Cell<RtIndex>,
    /// The row types of two tables; invalid for UNION ALL.
    pub(crate) parent_type: Oid,
    pub(crate) child_type: Oid,
    /// What each column of the parent is in the child. `None` is a dropped column.
    pub(crate) translated_vars: Cell<List<'m, Option<Expr<'m, D>>, D>>,
}

/// Where a placeholder is computed, and how far up it is carried.
pub(crate) struct PlaceHolderInfo<'m, D: Design> {
    /// The placeholder, with no join nulling it.
    pub(crate) var: &'m PlaceHolderVar<'m, D>,
    pub(crate) eval_at: Cell<Relids<'m>>,
    /// The relations outside `eval_at` that its expression reads.
    pub(crate) lateral: Cell<Relids<'m>>,
    /// The relations whose joining needs it; 0 stands for the final target list.
    pub(crate) needed: Cell<Relids<'m>>,
    pub(crate) width: i32,
}

/// What the reader of a level wants of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Goal<'m, D: Design> {
    /// See [`PlannerInfo::tuple_fraction`].
    pub(crate) tuple_fraction: f64,
    /// It is the union of a recursive CTE.
    pub(crate) recursive: bool,
    /// It is an input of this set operation, which can use sorted rows.
    pub(crate) set_operation: Option<&'m SetOperation<'m, D>>,
}
