//! INSERT, UPDATE, DELETE and MERGE: completing each, and deciding which queries run in its place.

use pgloop_catalog::{Event, Relation, RelationKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, CommonTableExpr, Overriding, Query, RtIndex};

use crate::assignments::Assignment;
use crate::rules::{self, Fired};
use crate::views::infinite_recursion;
use crate::{Rewriter, updatable};

pub(crate) type Queries<'m, D> = OwnedList<'m, &'m Query<'m, D>, D>;

/// A command on one relation. Meeting it again while its own rules are applied means infinite recursion.
#[derive(PartialEq, Eq)]
pub(crate) struct Change {
    relation: Oid,
    command: Command,
}

impl<'m, D: Design> Rewriter<'_, 'm, D> {
    /// The queries that run for `query`. Its last `done_ctes` CTEs have been rewritten already.
    #[inline]
    #[doc(alias = "RewriteQuery")]
    pub(crate) fn rewrite_changes(&mut self, query: &'m Query<'m, D>, done_ctes: usize) -> Result<Queries<'m, D>> {
        if query.result_relation.get().is_none() && query.ctes.is_empty() {
            return Ok(OwnedList::of(self.mcx, [query]));
        }
        self.rewrite_all_changes(query, done_ctes)
    }

    #[inline(never)]
    fn rewrite_all_changes(&mut self, query: &'m Query<'m, D>, done_ctes: usize) -> Result<Queries<'m, D>> {
        for cte in query.ctes.iter().take(query.ctes.len().saturating_sub(done_ctes)) {
            if cte.query.get().command.get() != Command::Select {
                self.rewrite_cte(cte)?;
            }
        }
        let Some((index, relation)) = self.target(query) else { return Ok(OwnedList::of(self.mcx, [query])) };
        self.complete(query, relation)?;
        if relation.rules.is_empty() && relation.kind != RelationKind::View {
            return Ok(OwnedList::of(self.mcx, [query]));
        }
        let queries = self.redirect(query, index, relation)?;
        if !query.ctes.is_empty() && queries.iter().filter(|query| query.command.get() != Command::Utility).count() > 1
        {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "WITH cannot be used in a query that is rewritten by rules into multiple queries"
            );
        }
        Ok(queries)
    }

    fn target(&self, query: &Query<'m, D>) -> Option<(RtIndex, &'m Relation)> {
        let index = query.result_relation.get()?;
        Some((index, self.catalog.relation(query.rte(index).relation()?)))
    }

    fn rewrite_cte(&mut self, cte: &CommonTableExpr<'m, D>) -> Result<()> {
        let written = cte.query.get();
        let queries = self.rewrite_changes(written, 0)?;
        let rules = || self.target(written).into_iter().flat_map(|(_, own)| rules::of(own, written.command.get()));
        let kind = match queries.single() {
            Some(query) if query.command.get() != Command::Utility => {
                query.can_set_tag.set(false);
                cte.query.set(query);
                return Ok(());
            }
            Some(_) => "DO INSTEAD NOTIFY",
            None if queries.is_empty() => "DO INSTEAD NOTHING",
            None if rules().any(|rule| rule.instead && rule.condition.is_some()) => "conditional DO INSTEAD",
            None if rules().any(|rule| !rule.instead) => "DO ALSO",
            None => "multi-statement DO INSTEAD",
        };
        bail!(FEATURE_NOT_SUPPORTED, "{kind} rules are not supported for data-modifying statements in WITH")
    }

    /// Completes every list of assignments that the statement has.
    fn complete(&self, query: &'m Query<'m, D>, relation: &'m Relation) -> Result<()> {
        let assignment = |command, overriding| Assignment { query, relation, command, overriding };
        let command = query.command.get();
        if matches!(command, Command::Insert | Command::Update) {
            let written = query.target_list.iter();
            query.target_list.put(self.complete_assignments(&assignment(command, query.overriding.get()), written)?);
        }
        if command == Command::Insert {
            let is_replaced = rules::of(relation, command).any(|rule| rule.instead && rule.condition.is_none());
            self.fill_rows(query, relation, !is_replaced && changes_through(relation, query))?;
        }
        if let Some(conflict) = query.on_conflict.get().filter(|conflict| conflict.updates) {
            let update = assignment(Command::Update, Overriding::NotSet);
            conflict.set.set(self.complete_assignments(&update, conflict.set.get().iter())?.share());
        }
        for action in query.merge_actions.get() {
            if let Some(command @ (Command::Insert | Command::Update)) = action.command {
                let written = action.target_list.get().iter();
                let entries = self.complete_assignments(&assignment(command, action.overriding), written)?;
                action.target_list.set(entries.share());
            }
        }
        Ok(())
    }

    /// Applies the target's rules and, if it is a view that nothing else changes, aims the statement at its table.
    ///
    /// An INSERT runs before its rules' actions, so that they see the new rows; other changes run after them.
    fn redirect(&mut self, query: &'m Query<'m, D>, index: RtIndex, relation: &'m Relation) -> Result<Queries<'m, D>> {
        let (mcx, command) = (self.mcx, query.command.get());
        let mut fired = self.fire_rules(query, index, relation)?;
        let add_in_turn = |queries: &mut Queries<'m, D>, query| {
            if command == Command::Insert { queries.lcons(mcx, query) } else { queries.lappend(mcx, query) }
        };
        let goes_through = !fired.replaces_always && changes_through(relation, query);
        if goes_through && fired.replaces_sometimes {
            let reason = "Views with conditional DO INSTEAD rules are not automatically updatable.";
            return Err(updatable::not_updatable(relation, query, reason));
        }
        if goes_through {
            add_in_turn(&mut fired.actions, self.aim_at_table(query, index, relation)?);
        }
        let mut queries = self.rewrite_consequences(&fired.actions, query, relation)?;
        if !goes_through {
            check_clauses(query, relation, &fired)?;
            if !fired.replaces_always {
                add_in_turn(&mut queries, query);
            }
        }
        Ok(queries)
    }

    fn rewrite_consequences(
        &mut self,
        consequences: &Queries<'m, D>,
        cause: &Query<'m, D>,
        relation: &Relation,
    ) -> Result<Queries<'m, D>> {
        let mut queries = OwnedList::new();
        if consequences.is_empty() {
            return Ok(queries);
        }
        let change = self.mcx.node(Change { relation: relation.oid, command: cause.command.get() });
        if self.open_changes.contains(change) {
            return Err(infinite_recursion(relation));
        }
        self.open_changes.lappend(self.mcx, change);
        for query in consequences {
            queries.concat(self.mcx, guard(|| self.rewrite_changes(query, cause.ctes.len()))?);
        }
        self.open_changes.pop(self.mcx);
        Ok(queries)
    }
}

/// Whether `relation` is a view that lacks an INSTEAD OF trigger for something that `query` does.
fn changes_through<D: Design>(relation: &Relation, query: &Query<'_, D>) -> bool {
    relation.kind == RelationKind::View && events(query).any(|event| !relation.has_instead_trigger(event))
}

/// What a statement may do to a row: for MERGE, what each of its actions does.
pub(crate) fn events<D: Design>(query: &Query<'_, D>) -> impl Iterator<Item = Event> {
    let actions = query.merge_actions.get().iter().filter_map(|action| action.command);
    actions.chain([query.command.get()]).filter_map(event_of)
}

pub(crate) fn event_of(command: Command) -> Option<Event> {
    match command {
        Command::Insert => Some(Event::Insert),
        Command::Update => Some(Event::Update),
        Command::Delete => Some(Event::Delete),
        Command::Select | Command::Merge | Command::Utility => None,
    }
}

pub(crate) fn keyword(event: Event) -> &'static str {
    match event {
        Event::Insert => "INSERT",
        Event::Update => "UPDATE",
        Event::Delete => "DELETE",
        Event::Truncate => "TRUNCATE",
    }
}

/// Refuses a RETURNING or an ON CONFLICT that the rules cannot honour.
fn check_clauses<'m, D: Design>(query: &Query<'m, D>, relation: &Relation, fired: &Fired<'m, D>) -> Result<()> {
    let is_replaced = fired.replaces_always || fired.replaces_sometimes;
    if is_replaced && !query.returning.get().is_empty() && !fired.returns {
        let verb = event_of(query.command.get()).map_or("MERGE", keyword);
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot perform {verb} RETURNING on relation \"{}\"", relation.name)
            .with_hint(format!("You need an unconditional ON {verb} DO INSTEAD rule with a RETURNING clause.")));
    }
    let has_update_rule = relation.rules.iter().any(|rule| rule.event == Event::Update);
    if query.on_conflict.get().is_some() && (has_update_rule || !fired.actions.is_empty()) {
        bail!(
            FEATURE_NOT_SUPPORTED,
            "INSERT with ON CONFLICT clause cannot be used with table that has INSERT or UPDATE rules"
        );
    }
    Ok(())
}
