//! Nested loops, whose inner side may be parameterized, materialized or memoized.

use pgloop_nodes::expr::{Expr, Exprs};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::legality::splits_placeholder;
use super::methods::{Joining, MadeUnique};
use crate::cost::{
    CPU_OPERATOR_COST, CPU_TUPLE_COST, HashCost, NestLoopCost, clamp_rows, clauses_cost, expr_width, material_cost,
    memoized_rescan_cost, spill_cost,
};
use crate::estimate::count_groups;
use crate::prep::is_volatile;
use crate::state::{Cost, JoinPath, Path, PathKeys, PathKind, PathRef, Paths, Relids, Root};

/// The inner paths to try under each outer path.
pub(super) struct Inners<'m, D: Design> {
    /// The cheapest for each set of parameters.
    plain: Paths<'m, D>,
    /// A stored copy of the cheapest, or else the side made unique.
    extra: Option<PathRef<'m, D>>,
    can_cache: bool,
}

impl<'m, D: Design> Joining<'m, D> {
    /// `None` if a nested loop cannot make this kind of join.
    pub(super) fn nest_loop_inners(&self) -> Option<Inners<'m, D>> {
        if self.keeps_inner_rows() || self.join_type == JoinType::RightSemi {
            return None;
        }
        let cheapest = self.cheapest_inner();
        if let MadeUnique::Inner(_) = self.made_unique {
            return Some(Inners { plain: List::NIL, extra: cheapest, can_cache: false });
        }
        let material = cheapest.filter(|path| !stores_its_rows(path)).map(|subpath| {
            let cost = Cell::new(material_cost(subpath.cost.get(), subpath.rows, subpath.width()));
            self.root.mcx.node(Path {
                kind: PathKind::Material { subpath },
                cost,
                target: subpath.target.clone(),
                ..*subpath
            })
        });
        let plain = self.inner.cheapest_parameterized.get();
        let can_cache = plain.last().is_some_and(|path| path.param.is_some()) && self.is_inner_repeatable();
        Some(Inners { plain, extra: material, can_cache })
    }

    /// Whether the inner side will be read again, and then gives the same rows for the same parameters.
    fn is_inner_repeatable(&self) -> bool {
        let Some(base) = self.inner.base.as_ref().filter(|_| self.outer.rows.get() >= 2.0) else { return false };
        let mut placeholders = self.root.placeholders.iter();
        !placeholders.any(|it| !it.lateral.get().is_empty() && it.eval_at.get() == self.inner.relids)
            && !base.restrictions.iter().any(|clause| clause.volatile)
            && !is_volatile(self.root.catalog, &self.inner.target.get().exprs)
    }

    pub(super) fn add_nest_loops(&self, outer: PathRef<'m, D>, inners: &Inners<'m, D>, pathkeys: PathKeys<'m, D>) {
        for inner in inners.plain {
            self.try_nest_loop(outer, inner, pathkeys);
            if inners.can_cache
                && let Some(memoized) = self.memoize(inner, outer.rows)
            {
                self.try_nest_loop(outer, memoized, pathkeys);
            }
        }
        if let Some(inner) = inners.extra {
            self.try_nest_loop(outer, inner, pathkeys);
        }
    }

    /// Most pairs are refused, and this part is small so that they cost little.
    #[inline(never)]
    #[doc(alias = "try_nestloop_path")]
    fn try_nest_loop(&self, outer: PathRef<'m, D>, inner: PathRef<'m, D>, pathkeys: PathKeys<'m, D>) {
        if outer.param.is_none() && inner.param.is_none() {
            self.cost_nest_loop(outer, inner, OwnedBitset::new(), pathkeys);
        } else {
            self.try_with_parameters(outer, inner, pathkeys);
        }
    }

    #[inline(never)]
    fn try_with_parameters(&self, outer: PathRef<'m, D>, inner: PathRef<'m, D>, pathkeys: PathKeys<'m, D>) {
        let (root, parameters) = (self.root, inner.required_outer());
        let required = self.required_outer(outer, inner);
        // In a star schema, the large table takes its parameters from several small ones, one loop at a time.
        let is_star = || parameters.overlaps(self.outer.relids) && !parameters.is_subset(self.outer.relids);
        let is_useful = required.view().is_empty()
            || (self.are_useful_parameters(required.view()) || is_star())
                && !splits_placeholder(root, self.outer.relids, parameters);
        if !is_useful {
            return required.free(root.mcx);
        }
        self.cost_nest_loop(outer, inner, required, pathkeys);
    }

    #[inline(always)]
    fn cost_nest_loop(
        &self,
        outer: PathRef<'m, D>,
        inner: PathRef<'m, D>,
        required: OwnedBitset<'m>,
        pathkeys: PathKeys<'m, D>,
    ) {
        let rescan = rescan_cost(self.root, inner);
        let cost = NestLoopCost { outer: outer.into(), inner: inner.into(), rescan, first_match: self.first_match };
        if let Some(required) = self.admit(required, cost.lower_bound(), pathkeys) {
            self.add_nest_loop([outer, inner], rescan, required, pathkeys);
        }
    }

    #[inline(never)]
    #[doc(alias = "create_nestloop_path")]
    fn add_nest_loop(
        &self,
        [outer, inner]: [PathRef<'m, D>; 2],
        rescan: Cost,
        required: Relids<'m>,
        pathkeys: PathKeys<'m, D>,
    ) {
        let root = self.root;
        let cost = NestLoopCost { outer: outer.into(), inner: inner.into(), rescan, first_match: self.first_match };
        let clauses = match inner.needs(self.outer.relids) {
            true => List::collect(root.mcx, self.clauses.iter().filter(|clause| !inner.has_taken_over(clause))),
            false => self.clauses,
        };
        let (join, param) = self.join_path([outer, inner], clauses, required);
        let is_indexed = self.first_match.is_some() && self.is_left_to_index(&join);
        self.offer(
            PathKind::NestLoop(join),
            param,
            cost.finish(clauses_cost(root.catalog, join.clauses), is_indexed),
            pathkeys,
        );
    }

    /// Whether an index of the inner side tests all the conditions of the join.
    fn is_left_to_index(&self, join: &JoinPath<'m, D>) -> bool {
        let bitmap = if let PathKind::BitmapHeap { bitmap } = join.inner.kind { bitmap } else { join.inner };
        let (PathKind::Index(scan), Some(param), true) = (bitmap.kind, join.inner.param, join.clauses.is_empty())
        else {
            return false;
        };
        let mut conditions =
            param.clauses.iter().filter(|it| it.can_move_into(self.inner.relids, self.rel.relids)).peekable();
        conditions.peek().is_some() && conditions.all(|clause| scan.enforces(clause))
    }

    /// A cache over `subpath`, if all that its rows depend on can be hashed.
    #[doc(alias = "get_memoize_path")]
    fn memoize(&self, subpath: PathRef<'m, D>, calls: f64) -> Option<PathRef<'m, D>> {
        let (mcx, catalog, param, base) = (self.root.mcx, self.root.catalog, subpath.param?, self.inner.base.as_ref()?);
        // A join that stops at the first match leaves a cache entry incomplete, unless there can be no second match.
        let reads_all = self.first_match.is_none()
            || self.inner_unique && self.clauses.iter().all(|clause| param.serials.contains(clause.serial as usize));
        if !reads_all || param.clauses.iter().any(|clause| clause.volatile) {
            return None;
        }
        let (mut keys, mut operators, mut binary) =
            (OwnedList::new(), OwnedList::new(), !base.lateral_vars.get().is_empty());
        let mut add_key = |key: Expr<'m, D>| {
            let operator = Some(catalog.type_operators(key.type_oid())).filter(|it| it.hashable)?.equal;
            if !keys.iter().any(|known: Expr<'m, D>| known.equal(&key)) {
                keys.lappend(mcx, key);
                operators.lappend(mcx, operator);
            }
            Some(())
        };
        for clause in param.clauses {
            let operands =
                clause.operands_from(self.outer.relids).filter(|_| clause.links(self.outer.relids, self.inner.relids));
            add_key(operands?.0)?;
            // An operator that is not a hashable equality may tell equal values apart, so keys are compared bit by bit.
            binary |= !clause.hashable.get();
        }
        base.lateral_vars.get().iter().try_for_each(add_key)?;
        if keys.is_empty() {
            return None;
        }
        let kind = PathKind::Memoize {
            subpath,
            keys: keys.share(),
            operators: operators.share(),
            binary,
            calls: clamp_rows(calls),
        };
        let cost =
            Cost { startup: subpath.startup_cost() + CPU_TUPLE_COST, total: subpath.total_cost() + CPU_TUPLE_COST };
        Some(mcx.node(Path { kind, cost: Cell::new(cost), target: subpath.target.clone(), ..*subpath }))
    }
}

fn stores_its_rows<D: Design>(path: &Path<'_, D>) -> bool {
    matches!(
        path.kind,
        PathKind::FunctionScan | PathKind::TableFuncScan | PathKind::CteScan(_) | PathKind::WorkTableScan
    )
}

/// The cost of reading `path` again, which is less than the first time if it keeps something.
#[inline(always)]
#[doc(alias = "cost_rescan")]
fn rescan_cost<'m, D: Design>(root: Root<'m, D>, path: &Path<'m, D>) -> Cost {
    let rereading = |per_row: f64| Cost::running(per_row * path.rows + spill_cost(path.rows, path.width()));
    match path.kind {
        PathKind::FunctionScan => Cost::running(path.cost.get().run()),
        PathKind::HashJoin { join, .. } if !HashCost::table(join.inner.into()).1 => {
            Cost::running(path.cost.get().run())
        }
        PathKind::CteScan(_) | PathKind::WorkTableScan => rereading(CPU_TUPLE_COST),
        PathKind::Material { .. } => rereading(CPU_OPERATOR_COST),
        PathKind::Memoize { subpath, keys, calls, .. } => cached_rescan_cost(root, subpath, keys, calls),
        _ => path.cost.get(),
    }
}

#[inline(never)]
fn cached_rescan_cost<'m, D: Design>(root: Root<'m, D>, subpath: &Path<'m, D>, keys: Exprs<'m, D>, calls: f64) -> Cost {
    // A cache that rests on a guess could be all misses, so it is costed as that.
    let distinct = Some(count_groups(root, keys, calls)).filter(|it| !it.is_guess).map_or(calls, |it| it.count);
    let key_bytes = keys.iter().map(|key| f64::from(expr_width(root, key))).sum();
    memoized_rescan_cost(subpath.into(), key_bytes, calls, distinct)
}
