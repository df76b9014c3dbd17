//! The part of a query level in which references are rewritten, and how a subquery's range table joins a level's.

use std::ops::Range;

use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::plan::Shortcut;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    FromExpr, JoinColumns, JoinExpr, JoinNode, JoinNodeKind, Query, RangeTblEntry, Renumbering, RtIndex, RteSource,
    has_vars_of_rel, is_correlated,
};
use pgloop_nodes::tree::{Mutator, Step, Walk, visit_deep};

use crate::state::Root;

/// With more range table entries or CTEs than this, trees are copied only where they change. A server always copies,
/// which takes quadratic memory.
const MANY: usize = 100;

/// Whether a level with `count` range table entries or CTEs is so large that its trees are reused and not copied.
#[inline]
pub(super) fn is_large<D: Design>(root: Root<'_, D>, count: usize) -> bool {
    root.glob.takes(Shortcut::MovedTrees, count > MANY)
}

/// Whether subqueries are copied before they are merged into the level, as in a server.
pub(super) fn copies_trees<D: Design>(root: Root<'_, D>) -> bool {
    !is_large(root, root.query.range_table.len()) && root.copies_subqueries()
}

/// A subquery whose own clauses may be changed on its way into the level.
pub(super) fn query_to_merge<'m, D: Design>(root: Root<'m, D>, query: &Query<'m, D>) -> &'m Query<'m, D> {
    root.mcx.node(if copies_trees(root) { query.copy_to(root.mcx) } else { query.clone() })
}

/// A query's clauses, with the range table entries and append relations that belong to them.
///
/// That is a whole level, or a subquery on its way up whose entries are already in the level's range table.
pub(super) struct Region<'m, D: Design> {
    pub(super) root: Root<'m, D>,
    pub(super) query: &'m Query<'m, D>,
    /// Places in the level's lists, from 0.
    pub(super) entries: Range<usize>,
    pub(super) append_rels: Range<usize>,
}

/// What [`Region::update`] does to each clause.
pub(super) trait Update<'m, D: Design>: Mutator<'m, D> {
    /// The relation whose columns are all that it changes, if there is one.
    fn only_rel(&self) -> Option<RtIndex> {
        None
    }

    /// Is told which join's condition comes next, and `None` after it.
    fn enter_join(&mut self, _join: Option<&JoinExpr<'m, D>>) {}
}

impl<'m, D: Design> Region<'m, D> {
    pub(super) fn whole(root: Root<'m, D>) -> Self {
        let (entries, append_rels) = (0..root.query.range_table.len(), 0..root.append_rels.len());
        Region { root, query: root.query, entries, append_rels }
    }

    /// Replaces each expression that can refer to the region's relations by what `change` makes of it.
    pub(super) fn update(&self, change: &mut dyn Update<'m, D>) {
        let (root, query) = (self.root, self.query);
        let wanted = change.only_rel().filter(|_| is_large(root, root.query.range_table.len()));
        let mut updater = Updater { mcx: root.mcx, change, wanted };
        if updater.wants(&query.target_list) {
            query
                .target_list
                .put(OwnedList::collect(root.mcx, query.target_list.iter().map(|entry| updater.copy(entry))));
        }
        updater.cell(&query.returning);
        updater.cell(&query.having);
        updater.cell(&query.merge_join_condition);
        if let Some(conflict) = query.on_conflict.get() {
            updater.cell(&conflict.set);
            updater.cell(&conflict.quals);
        }
        for action in query.merge_actions.get() {
            updater.cell(&action.quals);
            updater.cell(&action.target_list);
        }
        query.check_options.iter().for_each(|option| updater.cell(&option.quals));
        updater.join_list(&query.join_tree);
        for append in root.append_rels.iter().take(self.append_rels.end).skip(self.append_rels.start) {
            updater.cell(&append.translated_vars);
        }
        for entry in root.query.range_table.iter().take(self.entries.end).skip(self.entries.start) {
            updater.entry(entry);
        }
    }
}

struct Updater<'c, 'm, D: Design> {
    mcx: Mcx<'m, D>,
    change: &'c mut dyn Update<'m, D>,
    /// If set, a clause with no column of this relation is left as it is.
    wanted: Option<RtIndex>,
}

impl<'m, D: Design> Updater<'_, 'm, D> {
    fn wants(&self, tree: &impl Walk<'m, D>) -> bool {
        self.wanted.is_none_or(|rel| has_vars_of_rel(tree, rel))
    }

    fn copy<T: Walk<'m, D>>(&mut self, tree: T) -> T {
        if self.wants(&tree) { tree.mutate(self.mcx, self.change) } else { tree }
    }

    fn cell<T: Copy + Walk<'m, D>>(&mut self, cell: &Cell<T>) {
        cell.set(self.copy(cell.get()));
    }

    fn join_list(&mut self, from: &FromExpr<'m, D>) {
        from.items.iter().for_each(|item| self.join_node(item));
        self.cell(&from.quals);
    }

    fn join_node(&mut self, node: JoinNode<'m, D>) {
        guard(|| match node.kind() {
            JoinNodeKind::RangeTblRef(_) => {}
            JoinNodeKind::FromExpr(from) => self.join_list(from),
            JoinNodeKind::JoinExpr(join) => {
                self.join_node(join.left.get());
                self.join_node(join.right.get());
                self.change.enter_join(Some(join));
                self.cell(&join.quals);
                self.change.enter_join(None);
            }
        });
    }

    fn entry(&mut self, entry: &RangeTblEntry<'m, D>) {
        if !entry.security_quals.get().is_empty() {
            self.cell(&entry.security_quals);
        }
        match entry.source.get() {
            RteSource::Join(columns) if !columns.alias_vars.is_empty() => {
                let alias_vars = self.copy(columns.alias_vars);
                entry.source.set(RteSource::Join(self.mcx.node(JoinColumns { alias_vars, ..*columns })));
            }
            RteSource::Group(_) => self.cell(&entry.source),
            _ if entry.lateral.get() => self.cell(&entry.source),
            _ => {}
        }
    }
}

/// Moves the range table of `subquery`, which has no WITH, to the end of that of the query one level up. Returns how
/// to renumber its other parts.
///
/// It `is_closed` if it is known to refer to nothing outside itself.
pub(super) fn absorb_range_table<'m, D: Design>(
    mcx: Mcx<'m, D>,
    query: &Query<'m, D>,
    subquery: &Query<'m, D>,
    is_lateral: bool,
    is_closed: bool,
) -> Renumbering<'m, D> {
    let renumbering = Renumbering::new(mcx).offsetting(query.range_table.len()).shifting(-1, 1);
    let entries = subquery.range_table.copy_with(mcx, |entry| {
        let stays = |inner| !entry.lateral.get() && (is_closed || shift_in_place(mcx, inner, -1));
        let moved =
            if entry.subquery().is_some_and(stays) { mcx.node(entry.clone()) } else { renumbering.apply(&entry) };
        renumbering.update_cte_level(moved);
        if moved.permission_index.get() > 0 {
            moved.permission_index.set(moved.permission_index.get() + query.permissions.len() as u32);
        }
        moved.lateral.set(moved.lateral.get() || (is_lateral && can_be_lateral(moved)));
        moved
    });
    query.range_table.concat(mcx, entries);
    query.permissions.concat(mcx, subquery.permissions.copy(mcx));
    query.has_sublinks.set(query.has_sublinks.get() || subquery.has_sublinks.get());
    renumbering
}

fn can_be_lateral<D: Design>(entry: &RangeTblEntry<'_, D>) -> bool {
    matches!(
        entry.source.get(),
        RteSource::Relation { sample: Some(_), .. }
            | RteSource::Subquery { .. }
            | RteSource::Function { .. }
            | RteSource::TableFunc(_)
            | RteSource::Values { .. }
    )
}

/// Adjusts `query` in place for use `delta` levels further down, and says whether it could. It can if its only outer
/// references are CTEs in FROM.
fn shift_in_place<'m, D: Design>(mcx: Mcx<'m, D>, query: &'m Query<'m, D>, delta: i32) -> bool {
    if !is_correlated(query) {
        return true;
    }
    let needs_copy = visit_deep(query, |expr: Expr<'m, D>, depth| match expr.kind() {
        ExprKind::Var(var) if var.levels_up <= depth => Step::Skip,
        ExprKind::Var(_) | ExprKind::PlaceHolderVar(_) | ExprKind::SubLink(_) => Step::Stop,
        _ => Step::Descend,
    });
    if !needs_copy {
        shift_cte_levels(mcx, query, delta, 1);
    }
    !needs_copy
}

/// `query` for use `depth` levels further down. It is used up.
pub(crate) fn moved_down<'m, D: Design>(mcx: Mcx<'m, D>, query: &'m Query<'m, D>, depth: u32) -> &'m Query<'m, D> {
    if depth == 0 || shift_in_place(mcx, query, depth as i32) {
        return query;
    }
    Renumbering::new(mcx).shifting(depth as i32, 1).query(query)
}

fn shift_cte_levels<'m, D: Design>(mcx: Mcx<'m, D>, query: &Query<'m, D>, delta: i32, min_level: u32) {
    let renumbering = Renumbering::new(mcx).shifting(delta, min_level);
    query.range_table.iter().for_each(|entry| renumbering.update_cte_level(entry));
    let subqueries = query.range_table.iter().filter_map(RangeTblEntry::subquery);
    for inner in subqueries.chain(query.ctes.iter().map(|cte| cte.query.get())) {
        guard(|| shift_cte_levels(mcx, inner, delta, min_level + 1));
    }
}

/// A copy of a subquery's join tree for the level above.
pub(super) fn lift_join_tree<'m, D: Design>(
    renumbering: Renumbering<'m, D>,
    from: &FromExpr<'m, D>,
) -> FromExpr<'m, D> {
    let lifted = renumbering.apply(from);
    lifted.items.iter().for_each(|item| renumbering.update_join_node(item));
    lifted
}

/// Puts `node` in the place of item `at`.
pub(super) fn set_item<'m, D: Design>(mcx: Mcx<'m, D>, from: &FromExpr<'m, D>, at: usize, node: JoinNode<'m, D>) {
    let mut places = 0..;
    from.items.edit(mcx, |items| items.update(mcx, |item| if places.next() == Some(at) { node } else { item }));
}
