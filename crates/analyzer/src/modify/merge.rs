//! MERGE. Its join tree holds only the source: the planner joins the target to it.

use pgloop_catalog::RelationKind;
use pgloop_nodes::expr::{Expr, MergeSupportFunc};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, MergeAction};
use pgloop_nodes::raw::{self, MergeCommand, MergeMatchKind};

use super::Target;
use super::insert::overriding;
use crate::scope::ScopeItem;
use crate::state::{Analyzer, Clause};

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformMergeStmt")]
    pub(crate) fn merge(&self, raw: &raw::MergeStmt<'m, D>) -> Result<()> {
        let (mcx, query) = (self.mcx, self.query);
        if raw.with_clause.is_some_and(|clause| clause.recursive) {
            bail!(SYNTAX_ERROR, "WITH RECURSIVE is not supported for MERGE statement");
        }
        self.with(raw.with_clause)?;
        check_reachable(raw)?;
        let target = self.add_target_table(Command::Merge, raw.relation, raw.relation.inh)?;
        query.merge_target.set(Some(target.item.rel));
        check_mergeable(target)?;

        self.add_sources([raw.source_relation])?;
        let source = self.scope.last().expect("an item of FROM ends with its own scope item");
        if source.names.name == target.item.names.name {
            return Err(error!(DUPLICATE_ALIAS, "name \"{}\" specified more than once", source.names.name)
                .with_detail("The name is used both as MERGE target table and data source."));
        }
        self.scope.lappend(mcx, target.item);
        // A server does not cast this condition to boolean, so it gives a parameter no type.
        query.merge_join_condition.set(Some(self.expr_in(raw.join_condition, Clause::JoinOn)?));
        self.returning(target, raw.returning_clause, Clause::MergeReturning)?;
        let actions =
            raw.merge_when_clauses.try_map(mcx, |when| Ok::<_, Error>(mcx.node(self.when(target, source, when)?)))?;
        query.merge_actions.set(actions);
        self.assign_query_collations(query)
    }

    /// `merge_action()`, in the RETURNING of this level or of one around it.
    pub(crate) fn merge_action(&self, location: Location) -> Result<Expr<'m, D>> {
        if !self.levels().any(|level| level.clause.get() == Clause::MergeReturning) {
            bail!(SYNTAX_ERROR, at location, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command");
        }
        Ok(Expr::new(self.mcx, MergeSupportFunc { location }))
    }

    /// A WHEN sees only the sides of the join that have a row.
    fn when(
        &self,
        target: Target<'m, D>,
        source: &ScopeItem<'m, D>,
        raw: &raw::MergeWhenClause<'m, D>,
    ) -> Result<MergeAction<'m, D>> {
        target.item.set_visible(raw.match_kind != MergeMatchKind::NotMatchedByTarget);
        source.set_visible(raw.match_kind != MergeMatchKind::NotMatchedBySource);
        let quals = self.condition(raw.condition, Clause::MergeWhen, "WHEN")?;
        let (command, entries) = match raw.command_type {
            MergeCommand::Insert => {
                let destination = self.destination(target, raw.cols)?;
                let row =
                    if raw.values.is_empty() { OwnedList::new() } else { self.single_row(destination, raw.values)? };
                (Some(Command::Insert), self.inserted_entries(destination, &row))
            }
            MergeCommand::Update => (Some(Command::Update), self.set_list(target, raw.target_list)?),
            MergeCommand::Delete => (Some(Command::Delete), OwnedList::new()),
            MergeCommand::Nothing => (None, OwnedList::new()),
        };
        let (quals, target_list) = (Cell::new(quals), Cell::new(entries.share()));
        Ok(MergeAction {
            match_kind: raw.match_kind,
            command,
            overriding: overriding(raw.overriding),
            quals,
            target_list,
        })
    }
}

/// No WHEN may follow one of its kind that has no condition.
fn check_reachable<D: Design>(raw: &raw::MergeStmt<'_, D>) -> Result<()> {
    let mut closed = [false; 3];
    for when in raw.merge_when_clauses {
        if std::mem::replace(&mut closed[when.match_kind as usize], when.condition.is_none()) {
            bail!(SYNTAX_ERROR, "unreachable WHEN clause specified after unconditional WHEN clause");
        }
    }
    Ok(())
}

fn check_mergeable<D: Design>(target: Target<'_, D>) -> Result<()> {
    let kind = match target.table.kind {
        RelationKind::MaterializedView => "materialized views",
        RelationKind::ForeignTable => "foreign tables",
        RelationKind::Sequence => "sequences",
        _ => return Ok(()),
    };
    Err(error!(FEATURE_NOT_SUPPORTED, "cannot execute MERGE on relation \"{}\"", target.table.name)
        .with_detail(format!("This operation is not supported for {kind}.")))
}
