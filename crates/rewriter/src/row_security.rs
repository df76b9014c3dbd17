//! Row security: a table's policies become conditions on the rows that are read, and tests of those that are written.

use pgloop_catalog::{Event, Policy, Relation, RelationKind, SqlText};
use pgloop_nodes::expr::{BoolExprType, Const, Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, Query, RangeTblEntry, RtIndex, WithCheckOption, change_rel, has_sublinks};
use pgloop_nodes::tree::{Step, Walk, visit};

use crate::Rewriter;
use crate::views::reads;

type Conditions<'m, D> = OwnedList<'m, Expr<'m, D>, D>;

/// What a row is tested for.
#[derive(Clone, Copy)]
enum Access {
    Select,
    /// It is about to be changed or locked.
    Old(Event),
    /// It is being written.
    New(Event),
}

impl Access {
    fn condition(self, policy: &Policy) -> Option<&SqlText> {
        match self {
            Access::Select => policy.using.as_ref().filter(|_| policy.on_select),
            Access::Old(event) | Access::New(event) if !policy.events.contains(&event) => None,
            Access::Old(_) => policy.using.as_ref(),
            Access::New(_) => policy.check.as_ref().or(policy.using.as_ref()),
        }
    }
}

/// One use of a table, by a role that its policies limit.
#[derive(Clone, Copy)]
struct Use<'m> {
    table: &'m Relation,
    index: RtIndex,
    role: Option<&'m str>,
    as_owner_of: Option<Oid>,
    /// Whether the statement reads its columns, so that a change also needs the policies for SELECT.
    is_read: bool,
}

impl<'m, D: Design> Rewriter<'_, 'm, D> {
    /// Applies the policies of the tables of one query level, whose views are already expanded.
    #[inline(never)]
    #[doc(alias = "get_row_security_policies")]
    pub(crate) fn add_policies(&mut self, query: &'m Query<'m, D>) -> Result<()> {
        for (entry, index) in query.range_table.iter().zip(1..) {
            let Some(used) = self.limited_use(query, entry, RtIndex(index)) else { continue };
            let (filters, tests) = (self.filters(query, used)?, self.tests(query, used)?);
            let (filters, tests) = (filters.share(), tests.share());
            if has_sublinks(&filters) || has_sublinks(&tests) {
                query.has_sublinks.set(true);
                self.expand_policies(used, &filters)?;
                self.expand_policies(used, &tests)?;
            }
            let mcx = self.mcx;
            entry.security_quals.set(filters.concat_copy(mcx, entry.security_quals.get()).share());
            let option = |test| {
                mcx.node(WithCheckOption { relation: used.table.oid, quals: Cell::new(Some(test)), cascaded: false })
            };
            query.check_options.set(tests.map(mcx, option).concat_copy(mcx, query.check_options.get()).share());
        }
        Ok(())
    }

    fn limited_use(&self, query: &Query<'m, D>, entry: &RangeTblEntry<'m, D>, index: RtIndex) -> Option<Use<'m>> {
        let (catalog, roles) = (self.catalog, &self.catalog.roles);
        let table = catalog.relation(entry.relation()?);
        if !table.row_security || !matches!(table.kind, RelationKind::Table | RelationKind::PartitionedTable) {
            return None;
        }
        let permissions = query.permissions.nth((entry.permission_index.get() as usize).wrapping_sub(1))?;
        let as_owner_of = permissions.as_owner_of.get();
        let role = match as_owner_of {
            Some(other) => catalog.relation(other).owner.as_deref(),
            None => roles.current.as_deref().or(table.owner.as_deref()),
        };
        // EXCLUDED, OLD and NEW are neither changed nor scanned, so no policy applies to them.
        let is_used =
            query.result_relation.get() == Some(index) || query.join_tree.items.iter().any(|it| reads(it, index));
        let is_read = !permissions.selected.get().is_empty()
            || query.on_conflict.get().is_some_and(|clause| clause.constraint.is_some())
            || query.merge_actions.get().iter().any(|action| action.command.is_none());
        (is_used && roles.is_limited(role, table)).then_some(Use { table, index, role, as_owner_of, is_read })
    }

    /// The conditions that hide rows from the statement, in the order in which they are tested.
    fn filters(&mut self, query: &Query<'m, D>, used: Use<'m>) -> Result<Conditions<'m, D>> {
        let is_target = query.result_relation.get() == Some(used.index);
        let is_locked = query.row_marks.iter().any(|mark| mark.rel.get() == used.index);
        let select = used.is_read.then_some(Access::Select);
        let accesses = match query.command.get() {
            _ if !is_target => [is_locked.then_some(Access::Old(Event::Update)), Some(Access::Select)],
            Command::Update => [Some(Access::Old(Event::Update)), select],
            Command::Delete => [Some(Access::Old(Event::Delete)), select],
            Command::Merge => [None, select],
            _ => [None, None],
        };
        let mut filters = OwnedList::new();
        for access in accesses.into_iter().flatten() {
            let (permitted, restrictions) = self.conditions(used, access)?;
            restrictions.iter().chain([permitted]).for_each(|it| add_new(self.mcx, &mut filters, it));
        }
        Ok(filters)
    }

    /// The conditions whose failure is an error: on new rows, and on old ones that ON CONFLICT or MERGE has met.
    fn tests(&mut self, query: &Query<'m, D>, used: Use<'m>) -> Result<Conditions<'m, D>> {
        let mut tests = OwnedList::new();
        if query.result_relation.get() != Some(used.index) {
            return Ok(tests);
        }
        let (command, mcx) = (query.command.get(), self.mcx);
        let select = used.is_read.then_some(Access::Select);
        let [insert, update] = [Event::Insert, Event::Update].map(|event| Some(Access::New(event)));
        let [old_update, old_delete] = [Event::Update, Event::Delete].map(|event| Some(Access::Old(event)));
        let (is_merge, upserts) = (command == Command::Merge, query.on_conflict.get().is_some_and(|it| it.updates));
        let returns_inserted = !is_merge || !query.returning.get().is_empty();
        // Each pair is checked at a different point of execution, so a repeated condition is dropped only within a
        // pair. As in a server, MERGE gets the checks of every action.
        let moments = [
            (command == Command::Insert, [insert, select]),
            (upserts, [old_update, select]),
            (is_merge, [old_update, None]),
            (upserts || is_merge || command == Command::Update, [update, select]),
            (is_merge, [old_delete, None]),
            (is_merge, [insert, select.filter(|_| returns_inserted)]),
        ];
        for (_, accesses) in moments.into_iter().filter(|(happens, _)| *happens) {
            let mut own = OwnedList::new();
            for access in accesses.into_iter().flatten() {
                let (permitted, restrictions) = self.conditions(used, access)?;
                [permitted].into_iter().chain(&restrictions).for_each(|it| add_new(mcx, &mut own, it));
            }
            tests.concat(mcx, own);
        }
        Ok(tests)
    }

    /// The OR of the permissive policies, and the restrictive ones. With no permissive policy, no row passes.
    fn conditions(&mut self, used: Use<'m>, access: Access) -> Result<(Expr<'m, D>, Conditions<'m, D>)> {
        let (mcx, catalog) = (self.mcx, self.catalog);
        let (mut permissions, mut restrictions) = (OwnedList::new(), OwnedList::new());
        for policy in used.table.policies.iter().filter(|policy| catalog.roles.is_named_by(used.role, policy)) {
            let Some(text) = access.condition(policy) else { continue };
            self.spend_units(1)?;
            let condition = self.definitions.expr(mcx, text, Some(used.table.oid), None)?;
            let condition =
                if used.index == RtIndex(1) { condition } else { change_rel(mcx, &condition, RtIndex(1), used.index) };
            // A server has the permissive ones in reverse order of name.
            if policy.permissive { permissions.lcons(mcx, condition) } else { restrictions.lappend(mcx, condition) }
        }
        Ok(match permissions.len() {
            0 => (Expr::new(mcx, Const::bool(false)), OwnedList::new()),
            _ => (
                permissions.single().unwrap_or_else(|| Expr::logical(mcx, BoolExprType::Or, permissions.share())),
                restrictions,
            ),
        })
    }

    /// The subqueries of policies have views and policies of their own.
    fn expand_policies(&mut self, used: Use<'m>, conditions: &impl Walk<'m, D>) -> Result<()> {
        if self.open_views.contains(used.table.oid) {
            bail!(
                INVALID_OBJECT_DEFINITION,
                "infinite recursion detected in policy for relation \"{}\"",
                used.table.name
            );
        }
        self.open_views.lappend(self.mcx, used.table.oid);
        each_sublink(conditions, &mut |query| {
            self.spend(query)?;
            use_as_owner_of(query, used.as_owner_of);
            guard(|| self.expand_views(query))
        })?;
        self.open_views.pop(self.mcx);
        Ok(())
    }

    /// Makes the tables under `query`, a copy of a view or of a rule's action, use the policies for the owner of
    /// `relation`.
    #[inline]
    pub(crate) fn lend_owner(&self, relation: &Relation, query: &'m Query<'m, D>) {
        if self.catalog.roles.matter {
            use_as_owner_of(query, Some(relation.oid));
        }
    }
}

fn use_as_owner_of<'m, D: Design>(query: &'m Query<'m, D>, relation: Option<Oid>) {
    query.permissions.iter().for_each(|permissions| permissions.as_owner_of.set(relation));
    let below = query.range_table.iter().filter_map(|entry| entry.subquery());
    below.chain(query.ctes.iter().map(|cte| cte.query.get())).for_each(|it| guard(|| use_as_owner_of(it, relation)));
    visit(query, |expr| {
        if let ExprKind::SubLink(link) = expr.kind() {
            guard(|| use_as_owner_of(link.query, relation));
        }
        Step::Descend
    });
}

/// Calls `each` for the subqueries in the expressions of one level.
pub(crate) fn each_sublink<'m, D: Design>(
    tree: &impl Walk<'m, D>,
    each: &mut impl FnMut(&'m Query<'m, D>) -> Result<()>,
) -> Result<()> {
    let mut outcome = Ok(());
    visit(tree, |expr| {
        if let ExprKind::SubLink(link) = expr.kind() {
            outcome = each(link.query);
        }
        if outcome.is_ok() { Step::Descend } else { Step::Stop }
    });
    outcome
}

fn add_new<'m, D: Design>(mcx: Mcx<'m, D>, all: &mut Conditions<'m, D>, condition: Expr<'m, D>) {
    if !all.iter().any(|known| known.equal(&condition)) {
        all.lappend(mcx, condition);
    }
}
