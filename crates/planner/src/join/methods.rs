//! What the three join methods share when they join one relation, as the outer side, to another.

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::legality::Pair;
use super::uniqueness::is_unique_for;
use crate::clauses::binary_operands;
use crate::cost::{FirstMatch, JoinInput, clamp_rows, clauses_cost};
use crate::estimate::Estimator;
use crate::order::useful_pathkeys;
use crate::state::{
    Clause, Clauses, Cost, JoinPath, ParamPathInfo, Path, PathKeys, PathKind, PathRef, QualCost, Rel, Relids, Root,
};

/// For a semijoin done as an inner join: which input was made unique, and that input's path.
#[derive(Clone, Copy)]
pub(super) enum MadeUnique<'m, D: Design> {
    Neither,
    Outer(PathRef<'m, D>),
    Inner(PathRef<'m, D>),
}

pub(super) struct Joining<'m, D: Design> {
    pub(super) root: Root<'m, D>,
    pub(super) rel: Rel<'m, D>,
    pub(super) pair: Pair<'m, D>,
    pub(super) outer: Rel<'m, D>,
    pub(super) inner: Rel<'m, D>,
    pub(super) join_type: JoinType,
    pub(super) made_unique: MadeUnique<'m, D>,
    pub(super) clauses: Clauses<'m, D>,
    pub(super) inner_unique: bool,
    /// Set if the join stops at the first match of each outer row.
    pub(super) first_match: Option<FirstMatch>,
    /// A path with parameters is worth keeping only if it takes some from these relations.
    useful_sources: Relids<'m>,
}

impl<'m, D: Design> Joining<'m, D> {
    pub(super) fn new(
        root: Root<'m, D>,
        rel: Rel<'m, D>,
        pair: Pair<'m, D>,
        [outer, inner]: [Rel<'m, D>; 2],
        (join_type, made_unique): (JoinType, MadeUnique<'m, D>),
        clauses: Clauses<'m, D>,
    ) -> Self {
        let useful_sources = useful_sources(root, rel);
        let (inner_unique, first_match) = (false, None);
        let mut joining = Joining {
            root,
            rel,
            pair,
            outer,
            inner,
            join_type,
            made_unique,
            clauses,
            inner_unique,
            first_match,
            useful_sources,
        };
        let is_semi = matches!(join_type, JoinType::Semi | JoinType::Anti);
        joining.inner_unique = match made_unique {
            MadeUnique::Inner(_) => pair.special.is_some_and(|special| special.min_left.get().is_subset(outer.relids)),
            _ => !is_semi && is_unique_for(root, inner, outer.relids, joining.conditions()),
        };
        joining.first_match = (is_semi || joining.inner_unique).then(|| joining.estimate_matches());
        joining
    }

    #[doc(alias("add_paths_to_joinrel", "match_unsorted_outer"))]
    pub(super) fn add_paths(&self) {
        let merging = self.merge_clauses();
        if let Some(merging) = merging {
            self.add_sorted_merges(merging);
        }
        let loops = self.nest_loop_inners();
        let only = if let MadeUnique::Outer(path) = self.made_unique { Some(path) } else { None };
        let presorting = merging.zip(self.cheapest_inner()).filter(|_| only.is_none());
        for outer in self.outer.paths.iter().take_while(|_| only.is_none()).chain(only) {
            if outer.needs(self.inner.relids) {
                continue;
            }
            let pathkeys = self.output_order(outer.pathkeys);
            if let Some(loops) = &loops {
                self.add_nest_loops(outer, loops, pathkeys);
            }
            if let Some((merging, inner)) = presorting {
                self.add_presorted_merges(merging, [outer, inner], pathkeys);
            }
        }
        self.add_hash_joins();
    }

    /// The clauses that decide which rows match. The others filter the result of an outer join.
    #[inline]
    pub(super) fn conditions(&self) -> impl Iterator<Item = Clause<'m, D>> + use<'m, D> {
        let is_outer = !matches!(self.join_type, JoinType::Inner | JoinType::Semi | JoinType::RightSemi);
        let join = self.rel.relids;
        self.clauses.iter().filter(move |clause| !is_outer || !clause.is_filter_at(join))
    }

    #[doc(alias = "compute_semi_anti_join_factors")]
    fn estimate_matches(&self) -> FirstMatch {
        let sides = self.pair.size(self.pair.left.rows.get(), self.pair.right.rows.get()).sides;
        let matched_share = Estimator::of_join(self.root, sides).clauses(self.conditions());
        let pair_share = Estimator::of_inner_join(self.root).clauses(self.conditions());
        let matches = if matched_share > 0.0 { pair_share * self.inner.rows.get() / matched_share } else { 1.0 };
        FirstMatch { matched_share, matches: matches.max(1.0) }
    }

    /// Whether it adds rows for the inner rows that have no match.
    #[inline]
    pub(super) fn keeps_inner_rows(&self) -> bool {
        matches!(self.join_type, JoinType::Right | JoinType::RightAnti | JoinType::Full)
    }

    /// The useful part of the order that the join has, if its outer side has `pathkeys`.
    #[inline]
    #[doc(alias = "build_join_pathkeys")]
    pub(super) fn output_order(&self, pathkeys: PathKeys<'m, D>) -> PathKeys<'m, D> {
        if self.keeps_inner_rows() { List::NIL } else { useful_pathkeys(self.root, self.rel, pathkeys) }
    }

    /// The cheapest path of the outer side, unless it needs the inner.
    #[inline]
    pub(super) fn cheapest_outer(&self) -> Option<PathRef<'m, D>> {
        let path = if let MadeUnique::Outer(path) = self.made_unique { path } else { self.outer.cheapest() };
        (!path.needs(self.inner.relids)).then_some(path)
    }

    /// The cheapest path of the inner side, unless it needs the outer.
    #[inline]
    pub(super) fn cheapest_inner(&self) -> Option<PathRef<'m, D>> {
        let path = if let MadeUnique::Inner(path) = self.made_unique { path } else { self.inner.cheapest() };
        (!path.needs(self.outer.relids)).then_some(path)
    }

    /// What a join of two paths still needs from other relations.
    #[inline(always)]
    #[doc(alias = "calc_nestloop_required_outer")]
    pub(super) fn required_outer(&self, outer: PathRef<'m, D>, inner: PathRef<'m, D>) -> OwnedBitset<'m> {
        if outer.param.is_none() && inner.param.is_none() {
            return OwnedBitset::new();
        }
        let mut required = inner.required_outer().copy(self.root.mcx);
        required.insert_all(self.root.mcx, outer.required_outer());
        required.remove_all(self.outer.relids);
        required
    }

    #[inline]
    pub(super) fn are_useful_parameters(&self, required: Relids<'_>) -> bool {
        required.is_empty() || required.overlaps(self.useful_sources)
    }

    /// [`required_outer`](Self::required_outer) for a merge or hash join, if a path with those parameters is of use.
    #[inline(always)]
    pub(super) fn useful_parameters(&self, outer: PathRef<'m, D>, inner: PathRef<'m, D>) -> Option<OwnedBitset<'m>> {
        let required = self.required_outer(outer, inner);
        if self.are_useful_parameters(required.view()) {
            return Some(required);
        }
        required.free(self.root.mcx);
        None
    }

    /// Returns the parameters `required` if a path that costs at least `bound` could be kept, and otherwise frees them.
    #[inline(always)]
    pub(super) fn admit(
        &self,
        required: OwnedBitset<'m>,
        bound: Cost,
        pathkeys: PathKeys<'m, D>,
    ) -> Option<Relids<'m>> {
        if self.rel.could_keep(bound, pathkeys, required.view()) {
            return Some(required.share());
        }
        required.free(self.root.mcx);
        None
    }

    /// The join of two paths, which tests `clauses` and those that its parameters bring down to it.
    #[inline(always)]
    pub(super) fn join_path(
        &self,
        [outer, inner]: [PathRef<'m, D>; 2],
        clauses: Clauses<'m, D>,
        required: Relids<'m>,
    ) -> (JoinPath<'m, D>, Option<&'m ParamPathInfo<'m, D>>) {
        let join =
            |clauses| JoinPath { join_type: self.join_type, inner_unique: self.inner_unique, outer, inner, clauses };
        if required.is_empty() {
            return (join(clauses), None);
        }
        let mut whole = join(clauses);
        let param = self.parameterize(&mut whole, required);
        (join(whole.clauses), Some(param))
    }

    /// Offers a path, adding the cost of its target.
    #[inline(always)]
    pub(super) fn offer(
        &self,
        kind: PathKind<'m, D>,
        param: Option<&'m ParamPathInfo<'m, D>>,
        cost: Cost,
        pathkeys: PathKeys<'m, D>,
    ) {
        let (rel, target) = (self.rel, self.rel.target.get());
        let rows = param.map_or(rel.rows.get(), |param| param.rows);
        let cost = Cell::new(cost.evaluating(target.cost.get(), rows));
        rel.add_path(self.root.mcx, Path { kind, parent: rel, target: Cell::new(target), param, rows, cost, pathkeys });
    }

    /// The cost of the clauses that a merge or hash join works by, and that of the join's others.
    pub(super) fn split_costs(&self, join: &JoinPath<'m, D>, keys: Clauses<'m, D>) -> (QualCost, QualCost) {
        let (all, own) = (clauses_cost(self.root.catalog, join.clauses), clauses_cost(self.root.catalog, keys));
        (own, QualCost { startup: all.startup - own.startup, per_tuple: all.per_tuple - own.per_tuple })
    }

    /// Roughly how many pairs of rows pass `keys`.
    pub(super) fn matching_pairs(&self, join: &JoinPath<'m, D>, keys: Clauses<'m, D>) -> f64 {
        let estimator = Estimator::of_inner_join(self.root);
        clamp_rows(keys.iter().map(|key| estimator.clause(key)).product::<f64>() * join.outer.rows * join.inner.rows)
    }

    /// Whether `clause` compares the two sides in a way that can be turned to have the outer on the left.
    #[inline]
    pub(super) fn can_be_key(&self, clause: Clause<'m, D>) -> bool {
        let commutes = || {
            binary_operands(clause.expr)
                .is_some_and(|(call, ..)| self.root.catalog.operator(call.operator).commutator.is_valid())
        };
        clause.links(self.outer.relids, self.inner.relids) && (clause.left_is_from(self.outer.relids) || commutes())
    }
}

/// The relations from which a path of `rel` may usefully take parameters: those that a special join or a lateral
/// reference keeps from being joined in first. A server calls them `param_source_rels`.
fn useful_sources<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> Relids<'m> {
    let mut sources = rel.lateral.get();
    for special in &root.special_joins {
        let (left, right) = (special.min_left.get(), special.min_right.get());
        let side = match (rel.relids.overlaps(left), rel.relids.overlaps(right)) {
            (false, true) => right,
            (true, false) if special.join_type == JoinType::Full => left,
            _ => continue,
        };
        sources = root.all_base_rels.get().difference(root.mcx, side).with_all(root.mcx, sources);
    }
    sources
}

impl<D: Design> From<&Path<'_, D>> for JoinInput {
    #[inline]
    fn from(path: &Path<'_, D>) -> Self {
        JoinInput { cost: path.cost.get(), rows: path.rows, width: path.width() }
    }
}
