//! Readies every expression of a level: no join aliases, constants folded, sublinks planned, outer columns as parameters.

use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, JoinNode, JoinNodeKind, RangeTblEntry, RteSource};
use pgloop_nodes::tree::{Walk, replace};

use crate::params::pass_outer_values;
use crate::state::Root;
use crate::{prep, subplan};

/// Preprocesses an expression that was out of sight when its level was: a placeholder in a lateral subquery.
#[doc(alias = "preprocess_phv_expression")]
pub(crate) fn preprocess_expr<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> Result<Expr<'m, D>> {
    Passes::of(root, true).apply(&expr)
}

pub(super) fn preprocess_level<D: Design>(root: Root<'_, D>, has_joins: bool) -> Result<()> {
    let (query, passes) = (root.query, Passes::of(root, has_joins));
    query.target_list.set(passes.apply(&query.target_list.get())?);
    if query.command.get() != Command::Select {
        passes.changes()?;
    }
    query.join_tree.items.iter().try_for_each(|item| passes.join_tree(item))?;
    passes.condition(&query.join_tree.quals)?;
    passes.condition(&query.having)?;
    for window in query.windows.get() {
        passes.value(&window.start_offset)?;
        passes.value(&window.end_offset)?;
    }
    passes.value(&query.limit_offset)?;
    passes.value(&query.limit_count)?;
    for append in &root.append_rels {
        append.translated_vars.set(passes.apply(&append.translated_vars.get())?);
    }
    for entry in &query.range_table {
        let is_plain_table = matches!(entry.source.get(), RteSource::Relation { sample: None, .. });
        if !is_plain_table || !entry.security_quals.get().is_empty() {
            passes.entry(entry)?;
        }
    }
    Ok(())
}

/// The passes that some kind of expression goes through.
#[derive(Clone, Copy)]
struct Passes<'m, D: Design> {
    root: Root<'m, D>,
    aliases: bool,
    fold: bool,
    /// Null counts as false.
    is_condition: bool,
}

impl<'m, D: Design> Passes<'m, D> {
    fn of(root: Root<'m, D>, has_joins: bool) -> Self {
        Passes { root, aliases: has_joins, fold: true, is_condition: false }
    }

    #[doc(alias = "preprocess_expression")]
    fn apply<T: Walk<'m, D> + Copy>(self, tree: &T) -> Result<T> {
        let (root, mut tree) = (self.root, *tree);
        if self.aliases {
            tree = prep::flatten_join_aliases(root, &tree);
        }
        if self.fold {
            tree = prep::simplify_all(root, &tree)?;
        }
        if self.is_condition {
            tree = replace(root.mcx, &tree, |qual| Some(prep::canonicalize_qual(root, qual, false)));
        }
        if root.query.has_sublinks.get() {
            tree = subplan::plan_sublinks(root, &tree)?;
        }
        if root.parent.is_some() {
            tree = pass_outer_values(root, &tree);
        }
        Ok(tree)
    }

    #[inline]
    fn value(self, value: &Cell<Option<Expr<'m, D>>>) -> Result<()> {
        if let Some(expr) = value.get() {
            value.set(Some(self.apply(&expr)?));
        }
        Ok(())
    }

    #[inline]
    fn condition(self, quals: &Cell<Option<Expr<'m, D>>>) -> Result<()> {
        Passes { is_condition: true, ..self }.value(quals)
    }

    #[doc(alias = "preprocess_qual_conditions")]
    fn join_tree(self, node: JoinNode<'m, D>) -> Result<()> {
        match node.kind() {
            JoinNodeKind::RangeTblRef(_) => Ok(()),
            JoinNodeKind::FromExpr(from) => guard(|| {
                from.items.iter().try_for_each(|item| self.join_tree(item))?;
                self.condition(&from.quals)
            }),
            JoinNodeKind::JoinExpr(join) => guard(|| {
                self.join_tree(join.left.get())?;
                self.join_tree(join.right.get())?;
                self.condition(&join.quals)
            }),
        }
    }

    /// The clauses that only INSERT, UPDATE, DELETE and MERGE have.
    #[inline(never)]
    fn changes(self) -> Result<()> {
        let query = self.root.query;
        query.check_options.iter().try_for_each(|option| self.condition(&option.quals))?;
        if !query.returning.get().is_empty() {
            query.returning.set(self.apply(&query.returning.get())?);
        }
        if let Some(clause) = query.on_conflict.get() {
            clause.arbiters.set(self.apply(&clause.arbiters.get())?);
            self.condition(&clause.arbiter_where)?;
            clause.set.set(self.apply(&clause.set.get())?);
            self.condition(&clause.quals)?;
        }
        for action in query.merge_actions.get() {
            action.target_list.set(self.apply(&action.target_list.get())?);
            self.condition(&action.quals)?;
        }
        self.condition(&query.merge_join_condition)
    }

    #[inline(never)]
    fn entry(self, entry: &RangeTblEntry<'m, D>) -> Result<()> {
        // Only a lateral entry can read a join's columns.
        let own = Passes { aliases: self.aliases && entry.lateral.get(), ..self };
        match entry.source.get() {
            RteSource::Relation { sample: None, .. } | RteSource::Join(_) => {}
            RteSource::Cte { .. } | RteSource::Result | RteSource::Spent => {}
            RteSource::Subquery { query, view, security_barrier } => {
                if own.aliases {
                    let query = prep::flatten_join_aliases(self.root, &query);
                    entry.source.set(RteSource::Subquery { query, view, security_barrier });
                }
            }
            // These were folded before subqueries were pulled up.
            source @ RteSource::Function { .. } if !own.aliases => {
                entry.source.set(Passes { fold: false, ..own }.apply(&source)?);
            }
            source @ RteSource::Group(_) => entry.source.set(self.apply(&source)?),
            source => entry.source.set(own.apply(&source)?),
        }
        if !entry.security_quals.get().is_empty() {
            entry.security_quals.set(Passes { is_condition: true, ..self }.apply(&entry.security_quals.get())?);
        }
        Ok(())
    }
}
