//! Putting each view's query in the place of its name.

use pgloop_catalog::{Relation, RelationKind, View};
use pgloop_nodes::expr::{Expr, FullType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    AttrNumber, Command, JoinNode, JoinNodeKind, Query, RangeTblEntry, RowMarkClause, RtIndex, RteSource, TargetEntry,
    change_rel,
};

use crate::row_security::each_sublink;
use crate::{Rewriter, search_cycle};

impl<'m, D: Design> Rewriter<'_, 'm, D> {
    /// Expands the views that `query` and its subqueries read.
    #[doc(alias = "fireRIRrules")]
    pub(crate) fn expand_views(&mut self, query: &'m Query<'m, D>) -> Result<()> {
        if query.has_recursive.get() {
            search_cycle::add_columns(self.mcx, self.catalog, query)?;
        }
        for (entry, index) in query.range_table.iter().zip(1..=query.range_table.len()) {
            match entry.source.get() {
                RteSource::Subquery { query: subquery, .. } => guard(|| self.expand_views(subquery))?,
                RteSource::Relation { oid, .. } => {
                    let relation = self.catalog.relation(oid);
                    if let (RelationKind::View, Some(view)) = (relation.kind, &relation.view) {
                        self.expand_view(query, RtIndex::new(index), entry, relation, view)?;
                    }
                }
                _ => {}
            }
        }
        for cte in &query.ctes {
            guard(|| self.expand_views(cte.query.get()))?;
        }
        if query.has_sublinks.get() {
            self.expand_sublinks(query)?;
        }
        if self.catalog.roles.matter { self.add_policies(query) } else { Ok(()) }
    }

    #[inline(never)]
    fn expand_sublinks(&mut self, query: &'m Query<'m, D>) -> Result<()> {
        each_sublink(query, &mut |subquery| self.expand_views(subquery))
    }

    #[inline(never)]
    #[doc(alias = "ApplyRetrieveRule")]
    fn expand_view(
        &mut self,
        query: &'m Query<'m, D>,
        index: RtIndex,
        entry: &'m RangeTblEntry<'m, D>,
        relation: &'m Relation,
        view: &'m View,
    ) -> Result<()> {
        if query.result_relation.get() == Some(index) {
            if query.command.get() == Command::Insert {
                return Ok(());
            }
            self.split_target(query, index, entry, relation);
        } else if !query.join_tree.items.iter().any(|item| reads(item, index)) {
            // A view that is not in the join tree is not read: EXCLUDED, OLD, NEW, or a target that has been replaced.
            return Ok(());
        }
        if self.open_views.contains(relation.oid) {
            return Err(infinite_recursion(relation));
        }
        let definition = self.definitions.view_query(self.mcx, &view.query)?;
        self.spend(definition)?;
        if !view.security_invoker {
            self.lend_owner(relation, definition);
        }
        if let Some(mark) = query.row_marks.iter().find(|mark| mark.rel.get() == index) {
            definition.join_tree.items.iter().for_each(|item| push_row_mark(self.mcx, definition, item, mark));
        }
        self.open_views.lappend(self.mcx, relation.oid);
        guard(|| self.expand_views(definition))?;
        self.open_views.pop(self.mcx);
        let security_barrier = view.security_barrier;
        entry.source.set(RteSource::Subquery { query: definition, view: Some(relation.oid), security_barrier });
        entry.inherits.set(false);
        Ok(())
    }

    /// A trigger changes the view, and is given each old row whole. So the view needs two entries: one to read, which
    /// is expanded, and a new one to change.
    fn split_target(&self, query: &Query<'m, D>, index: RtIndex, entry: &RangeTblEntry<'m, D>, view: &Relation) {
        let mcx = self.mcx;
        let target = query.add_rte(mcx, mcx.node(entry.copy_to(mcx)));
        query.result_relation.set(Some(target));
        query.returning.set(change_rel(mcx, &query.returning.get(), index, target));
        let old_row = Expr::new(mcx, Var::new(index, 0, FullType::plain(view.row_type)));
        let last = query.target_list.last().map_or(0, |entry| entry.resno.get());
        let resno = last.max(query.target_list.len() as AttrNumber) + 1;
        query.target_list.lappend(mcx, mcx.node(TargetEntry::new(old_row, resno, Some(name!("wholerow")), true)));
    }
}

pub(crate) fn infinite_recursion(relation: &Relation) -> Error {
    error!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in rules for relation \"{}\"", relation.name)
}

/// Whether the entry `index` is a leaf of a join tree.
pub(crate) fn reads<D: Design>(node: JoinNode<'_, D>, index: RtIndex) -> bool {
    guard(|| match node.kind() {
        JoinNodeKind::RangeTblRef(leaf) => leaf.rel.get() == index,
        JoinNodeKind::JoinExpr(join) => reads(join.right.get(), index) || reads(join.left.get(), index),
        JoinNodeKind::FromExpr(from) => from.items.iter().any(|item| reads(item, index)),
    })
}

/// Locks the tables and subqueries under `node` as `mark` locks the view.
#[doc(alias = "markQueryForLocking")]
fn push_row_mark<'m, D: Design>(mcx: Mcx<'m, D>, query: &Query<'m, D>, node: JoinNode<'m, D>, mark: &RowMarkClause) {
    let push = |query, node| guard(|| push_row_mark(mcx, query, node, mark));
    match node.kind() {
        JoinNodeKind::JoinExpr(join) => {
            [join.left.get(), join.right.get()].into_iter().for_each(|side| push(query, side))
        }
        JoinNodeKind::FromExpr(from) => from.items.iter().for_each(|item| push(query, item)),
        JoinNodeKind::RangeTblRef(leaf) => {
            let entry = query.rte(leaf.rel.get());
            if let Some(subquery) = entry.subquery() {
                subquery.join_tree.items.iter().for_each(|item| push(subquery, item));
            } else if entry.relation().is_none() {
                return;
            }
            match query.row_marks.iter().find(|own| own.rel.get() == leaf.rel.get()) {
                Some(own) => {
                    own.strength.set(own.strength.get().max(mark.strength.get()));
                    own.wait_policy.set(own.wait_policy.get().max(mark.wait_policy.get()));
                }
                None => {
                    let pushed = RowMarkClause { rel: leaf.rel.clone(), pushed_down: Cell::new(true), ..mark.clone() };
                    query.row_marks.lappend(mcx, mcx.node(pushed));
                }
            }
        }
    }
}
