//! Pulling up subqueries: merging one in FROM into the query around it, so that their joins are searched together.
//!
//! A subquery's range table joins the level's first, so that it is renumbered once however deep it is. Its own
//! subqueries are pulled up next, and then its columns are replaced in the query that held it.

use pgloop_nodes::expr::{Const, Expr, Exprs};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Command, FromExpr, JoinExpr, JoinNode, JoinNodeKind, JoinType, Query, RangeTblEntry, RangeTblRef, RtIndex,
    RteSource, TargetEntry, is_correlated,
};
use pgloop_nodes::tree::Walk;

use super::aliases::{flatten_join_aliases, forget_join_aliases};
use super::from_items::{add_result_if_empty, expand_virtual_columns_in, simplify_functions_in};
use super::questions::{JoinRels, has_set_call, is_outer, is_row_type, is_volatile, join_tree_rels, rels_of_level};
use super::region::{Region, absorb_range_table, is_large, lift_join_tree, query_to_merge, set_item};
use super::sublinks::pull_up_sublinks_in;
use super::substitution::Substitution;
use super::union_all;
use crate::state::{AppendRelInfo, Root};

/// Pulls up the level's subqueries, UNION ALLs, single-row VALUES and constant functions, where that is legal.
pub(crate) fn pull_up_subqueries<D: Design>(root: Root<'_, D>) -> Result<()> {
    let is_candidate = |entry: &RangeTblEntry<'_, D>| {
        matches!(entry.source.get(), RteSource::Subquery { .. } | RteSource::Values { .. } | RteSource::Function { .. })
    };
    if !root.query.range_table.iter().any(is_candidate) {
        return Ok(());
    }
    if is_large(root, root.query.range_table.len()) {
        forget_join_aliases(root);
    }
    Holder::top(root).pull_up_items(&root.query.join_tree, None)
}

/// The query whose join tree is being searched: the level's own, or a subquery on its way up.
#[derive(Clone, Copy)]
pub(super) struct Holder<'m, D: Design> {
    pub(super) root: Root<'m, D>,
    query: &'m Query<'m, D>,
    /// Where its range table entries and its append relations start in the level's lists.
    first_entry: usize,
    first_append: usize,
    /// Whether it is known to refer to nothing outside itself.
    is_closed: bool,
    /// Whether it is a member of an append relation, and so must remain one relation with no condition.
    stays_single: bool,
}

/// The lowest outer join above a place in the join tree.
#[derive(Clone, Copy)]
pub(super) struct OuterJoin<'m, D: Design> {
    join: &'m JoinExpr<'m, D>,
    /// The length of the range table when the search entered the join. All later entries come from under it.
    known_entries: usize,
}

type Above<'m, D> = Option<OuterJoin<'m, D>>;

impl<'m, D: Design> Holder<'m, D> {
    pub(super) fn top(root: Root<'m, D>) -> Self {
        Holder { root, query: root.query, first_entry: 0, first_append: 0, is_closed: false, stays_single: false }
    }

    fn region(&self) -> Region<'m, D> {
        let whole = Region::whole(self.root);
        let (entries, append_rels) = (self.first_entry..whole.entries.end, self.first_append..whole.append_rels.end);
        Region { query: self.query, entries, append_rels, ..whole }
    }

    fn pull_up_items(&self, from: &FromExpr<'m, D>, above: Above<'m, D>) -> Result<()> {
        for (at, item) in from.items.iter().enumerate() {
            let pulled = self.pull_up(item, above)?;
            if !pulled.is_same(item) {
                set_item(self.root.mcx, from, at, pulled);
            }
        }
        Ok(())
    }

    /// What takes the place of `node`.
    #[doc(alias = "pull_up_subqueries_recurse")]
    fn pull_up(&self, node: JoinNode<'m, D>, above: Above<'m, D>) -> Result<JoinNode<'m, D>> {
        guard(|| {
            match node.kind() {
                JoinNodeKind::RangeTblRef(leaf) => {
                    return Ok(self.pull_up_leaf(leaf.rel.get(), above)?.unwrap_or(node));
                }
                JoinNodeKind::FromExpr(from) => self.pull_up_items(from, above)?,
                JoinNodeKind::JoinExpr(join) => {
                    let own = OuterJoin { join, known_entries: self.root.query.range_table.len() };
                    let above = if join.join_type.get() == JoinType::Inner { above } else { Some(own) };
                    join.left.set(self.pull_up(join.left.get(), above)?);
                    join.right.set(self.pull_up(join.right.get(), above)?);
                }
            }
            Ok(node)
        })
    }

    fn pull_up_leaf(&self, rel: RtIndex, above: Above<'m, D>) -> Result<Option<JoinNode<'m, D>>> {
        let entry = self.root.query.rte(rel);
        match entry.source.get() {
            RteSource::Subquery { query, .. } if self.can_merge(entry, query, above, self.stays_single) => {
                let region = self.region();
                let (node, substitution) = self.merge(rel, entry, query, above, self.stays_single)?;
                substitution.apply(&region);
                return Ok(Some(node));
            }
            RteSource::Subquery { query, .. } if union_all::is_plain(query) => {
                union_all::pull_up(self, rel, entry, query, self.is_closed_off(entry, query))?;
            }
            RteSource::Values { rows, .. } if self.region().entries.len() == 1 => {
                if let Some(row) =
                    rows.single().filter(|row| !has_set_call(row) && !is_volatile(self.root.catalog, row))
                {
                    self.replace_by_row(rel, entry, row);
                }
            }
            RteSource::Function { functions, ordinality: false } => {
                let is_scalar =
                    |call: Expr<'m, D>| call.is::<Const>() && !is_row_type(self.root.catalog, call.type_oid());
                if let Some(function) = functions.single().filter(|function| is_scalar(function.call)) {
                    self.replace_by_row(rel, entry, List::of(self.root.mcx, [function.call]));
                }
            }
            _ => {}
        }
        Ok(None)
    }

    /// Pulls up an arm of a UNION ALL, whose columns only `append` refers to.
    pub(super) fn pull_up_member(&self, append: &AppendRelInfo<'m, D>, entry: &'m RangeTblEntry<'m, D>) -> Result<()> {
        let (rel, Some(query)) = (append.child.get(), entry.subquery()) else { return Ok(()) };
        if self.can_merge(entry, query, None, true) {
            let (node, mut substitution) = guard(|| self.merge(rel, entry, query, None, true))?;
            append.translated_vars.set(append.translated_vars.get().mutate(self.root.mcx, &mut substitution));
            append.child.set(sole_leaf(node).unwrap_or(rel));
        } else if union_all::is_plain(query) {
            guard(|| union_all::pull_up(self, rel, entry, query, self.is_closed_off(entry, query)))?;
        }
        Ok(())
    }

    /// `FROM a, (SELECT x + 1 AS y FROM b WHERE p) s WHERE q(s.y)` becomes `FROM a, b WHERE p AND q(b.x + 1)`.
    ///
    /// Legal if the subquery only joins, filters and computes: no grouping, ordering, limit, lock, set-returning or
    /// volatile output, or security barrier.
    #[doc(alias = "is_simple_subquery")]
    fn can_merge(
        &self,
        entry: &RangeTblEntry<'m, D>,
        query: &'m Query<'m, D>,
        above: Above<'m, D>,
        single: bool,
    ) -> bool {
        only_scans_and_joins(query)
            && !matches!(entry.source.get(), RteSource::Subquery { security_barrier: true, .. })
            && (!single || (query.join_tree.quals.get().is_none() && is_one_relation(&query.join_tree)))
            && (!entry.lateral.get() || self.keeps_lateral_references_legal(query, above))
            && !is_volatile(self.root.catalog, &query.target_list)
    }

    /// A LATERAL reference may not come to cross an outer join, the subquery's own or the one above it.
    fn keeps_lateral_references_legal(&self, query: &'m Query<'m, D>, above: Above<'m, D>) -> bool {
        let root = self.root;
        let inside =
            above.map(|above| (join_tree_rels(root.mcx, above.join.into(), JoinRels::All), above.known_entries));
        let is_legal = |rels: Bitset<'m>| {
            inside.is_none_or(|(inside, known)| rels.iter().all(|rel| rel > known || inside.contains(rel)))
        };
        conditions_satisfy(root, (&query.join_tree).into(), &is_legal)
            && (above.is_none() || is_legal(rels_of_level(root, &query.target_list, 1)))
    }

    fn is_closed_off(&self, entry: &RangeTblEntry<'m, D>, query: &'m Query<'m, D>) -> bool {
        (self.is_closed && !entry.lateral.get()) || !is_correlated(query)
    }

    /// Brings the subquery's relations into the level. Returns its join tree, and what its columns now are.
    #[doc(alias = "pull_up_simple_subquery")]
    fn merge(
        &self,
        rel: RtIndex,
        entry: &'m RangeTblEntry<'m, D>,
        subquery: &'m Query<'m, D>,
        above: Above<'m, D>,
        stays_single: bool,
    ) -> Result<(JoinNode<'m, D>, Substitution<'m, D>)> {
        let (root, mcx) = (self.root, self.root.mcx);
        root.glob.spend(subquery.range_table.len() + subquery.target_list.len());
        let is_closed = self.is_closed_off(entry, subquery);
        let subquery = query_to_merge(root, subquery);
        let has_joins = subquery.range_table.iter().any(|own| matches!(own.source.get(), RteSource::Join(_)));
        add_result_if_empty(mcx, subquery);
        pull_up_sublinks_in(root, subquery)?;
        simplify_functions_in(root, subquery)?;

        let (first_entry, first_append) = (root.query.range_table.len(), root.append_rels.len());
        let renumbering = absorb_range_table(mcx, root.query, subquery, entry.lateral.get(), is_closed);
        for mark in &subquery.row_marks {
            mark.rel.set(renumbering.rel(mark.rel.get()));
            root.query.row_marks.lappend(mcx, mark);
        }
        let query = mcx.node(Query {
            target_list: renumbering.apply(&subquery.target_list),
            join_tree: lift_join_tree(renumbering, &subquery.join_tree),
            ..Query::default()
        });
        entry.source.set(RteSource::Spent);
        let inner = Holder { root, query, first_entry, first_append, is_closed, stays_single };
        expand_virtual_columns_in(&inner.region())?;
        inner.pull_up_items(&query.join_tree, above)?;

        let targets = query.target_list.get();
        let can_move = !has_joins && is_large(root, root.query.range_table.len());
        let targets = if can_move { targets } else { flatten_join_aliases(root, &targets) };
        let from = &query.join_tree;
        let node = from.items.single().filter(|_| from.quals.get().is_none()).unwrap_or(from.into());
        let rels = join_tree_rels(mcx, node, JoinRels::None);
        Ok((node, Substitution::new(root, rel, entry, targets, rels)))
    }

    /// Makes a relation whose one row is `row` into one with no columns, and uses the values in their place.
    #[doc(alias = "pull_up_simple_values")]
    fn replace_by_row(&self, rel: RtIndex, entry: &'m RangeTblEntry<'m, D>, row: Exprs<'m, D>) {
        let mcx = self.root.mcx;
        let entries = row.iter().zip(1..).map(|(value, resno)| mcx.node(TargetEntry::new(value, resno, None, false)));
        let substitution =
            Substitution::new(self.root, rel, entry, List::collect(mcx, entries), Bitset::of(mcx, rel.get()));
        entry.source.set(RteSource::Result);
        substitution.apply(&self.region());
        entry.lateral.set(false);
    }
}

fn only_scans_and_joins<D: Design>(query: &Query<'_, D>) -> bool {
    query.command.get() == Command::Select
        && query.set_operations.get().is_none()
        && !(query.has_aggs.get() || query.has_window_funcs.get() || query.has_target_srfs.get())
        && query.group_clause.get().is_empty()
        && query.grouping_sets.get().is_empty()
        && query.having.get().is_none()
        && query.sort_clause.get().is_empty()
        && query.distinct_clause.get().is_empty()
        && query.limit_offset.get().is_none()
        && query.limit_count.get().is_none()
        && !query.has_for_update.get()
        && query.ctes.is_empty()
}

/// An empty FROM counts as one.
fn is_one_relation<D: Design>(from: &FromExpr<'_, D>) -> bool {
    from.items.is_empty() || from.items.single().is_some_and(|item| item.is::<RangeTblRef>())
}

fn sole_leaf<D: Design>(node: JoinNode<'_, D>) -> Option<RtIndex> {
    node.get::<RangeTblRef>().map(|leaf| leaf.rel.get())
}

/// Whether `is_legal` accepts the lateral references of each condition under `node`. An outer join may have none.
fn conditions_satisfy<'m, D: Design>(
    root: Root<'m, D>,
    node: JoinNode<'m, D>,
    is_legal: &dyn Fn(Bitset<'m>) -> bool,
) -> bool {
    guard(|| match node.kind() {
        JoinNodeKind::RangeTblRef(_) => true,
        JoinNodeKind::FromExpr(from) => {
            from.items.iter().all(|item| conditions_satisfy(root, item, is_legal))
                && is_legal(rels_of_level(root, &from.quals, 1))
        }
        JoinNodeKind::JoinExpr(join) if is_outer(join.join_type.get()) => rels_of_level(root, &node, 1).is_empty(),
        JoinNodeKind::JoinExpr(join) => {
            [join.left.get(), join.right.get()].into_iter().all(|side| conditions_satisfy(root, side, is_legal))
                && is_legal(rels_of_level(root, &join.quals, 1))
        }
    })
}
