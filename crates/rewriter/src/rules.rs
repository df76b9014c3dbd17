//! Rules on INSERT, UPDATE and DELETE.
//!
//! An action runs once for each row that the statement would change. So it takes over the statement's range table,
//! FROM and WHERE; OLD becomes the target, and NEW becomes the assigned values.

use pgloop_catalog::{Relation, Rule, SqlText};
use pgloop_nodes::expr::{BoolTestType, BooleanTest, Const, Expr, Param, ParamKind, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Command, JoinNode, Query, RangeTblEntry, RangeTblRef, Renumbering, RtIndex, RteSource, and_also, has_sublinks,
    has_vars_of_level, has_vars_of_rel, replace_vars, shift_levels, target_expr, whole_row,
};
use pgloop_nodes::tree::{Walk, any};

use crate::Rewriter;
use crate::changes::{Queries, event_of};
use crate::view_target::{Columns, type_of};

const OLD: RtIndex = RtIndex(1);
const NEW: RtIndex = RtIndex(2);

/// What a relation's rules make of one statement.
#[derive(Default)]
pub(crate) struct Fired<'m, D: Design> {
    pub(crate) actions: Queries<'m, D>,
    /// Whether an INSTEAD rule with no condition fired, so that the statement itself does not run.
    pub(crate) replaces_always: bool,
    /// Whether a conditional INSTEAD rule fired, so that the statement runs only for the other rows.
    pub(crate) replaces_sometimes: bool,
    /// Whether an action supplies the statement's RETURNING.
    pub(crate) returns: bool,
}

/// The statement that fires rules, and its target.
struct Cause<'m, D: Design> {
    query: &'m Query<'m, D>,
    target: RtIndex,
    relation: &'m Relation,
}

/// The rules that `command` fires.
pub(crate) fn of(relation: &Relation, command: Command) -> impl Iterator<Item = &Rule> {
    relation.rules.iter().filter(move |rule| rule.enabled && Some(rule.event) == event_of(command))
}

impl<'m, D: Design> Rewriter<'_, 'm, D> {
    /// Builds the rules' actions, and keeps from `query` the rows that a conditional INSTEAD rule takes.
    #[doc(alias = "fireRules")]
    pub(crate) fn fire_rules(
        &mut self,
        query: &'m Query<'m, D>,
        target: RtIndex,
        relation: &'m Relation,
    ) -> Result<Fired<'m, D>> {
        let command = query.command.get();
        if command == Command::Merge && relation.rules.iter().any(|rule| rule.enabled) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot execute MERGE on relation \"{}\"", relation.name)
                .with_detail("MERGE is not supported for relations with rules."));
        }
        let cause = Cause { query, target, relation };
        let (mut fired, mut heir) = (Fired::default(), None);
        for rule in of(relation, command) {
            fired.replaces_always |= rule.instead && rule.condition.is_none();
            fired.replaces_sometimes |= rule.instead && rule.condition.is_some();
            for text in rule.actions.iter() {
                let action = self.action(&cause, rule, text)?;
                self.take_returning(&cause, action, &mut fired.returns)?;
                action.can_set_tag.set(false);
                fired.actions.lappend(self.mcx, action);
                heir = Some(action).filter(|_| rule.instead && action.command.get() == command).or(heir);
            }
        }
        if !fired.replaces_always {
            of(relation, command).filter(|rule| rule.instead).try_for_each(|rule| self.exclude_rows(&cause, rule))?;
        } else if let Some(heir) = heir {
            heir.can_set_tag.set(query.can_set_tag.get());
        }
        Ok(fired)
    }

    #[doc(alias = "rewriteRuleAction")]
    fn action(&mut self, cause: &Cause<'m, D>, rule: &'m Rule, text: &'m SqlText) -> Result<&'m Query<'m, D>> {
        let action = self.definitions.rule_action(self.mcx, text, cause.relation.oid)?;
        self.lend_owner(cause.relation, action);
        self.spend(action)?;
        self.spend(cause.query)?;
        if action.command.get() == Command::Utility {
            return Ok(action);
        }
        let Some((entry, select)) = inserted_select(action) else { return self.graft(cause, rule, action) };
        if cause.query.has_modifying_cte.get() {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "INSERT ... SELECT rule actions are not supported for queries having data-modifying statements in WITH"
            );
        }
        let query = self.graft(cause, rule, select)?;
        entry.source.set(RteSource::Subquery { query, view: None, security_barrier: false });
        Ok(action)
    }

    /// Joins the statement into `body`, the query level of an action that has OLD and NEW.
    fn graft(&self, cause: &Cause<'m, D>, rule: &'m Rule, body: &'m Query<'m, D>) -> Result<&'m Query<'m, D>> {
        let (mcx, statement) = (self.mcx, cause.query);
        add_qual(mcx, body, self.condition(cause, rule)?);
        let reads_target = has_vars_of_rel(body, OLD)
            || (statement.command.get() == Command::Update && has_vars_of_rel(body, NEW))
            || has_vars_of_rel(&statement.join_tree.quals, cause.target);
        for entry in &body.range_table {
            if entry.subquery().is_some_and(|subquery| has_vars_of_level(subquery, 1)) {
                entry.lateral.set(true);
            }
        }
        let renumbering = Renumbering::new(mcx).offsetting(statement.range_table.len()).changing(OLD, cause.target);
        let body = renumbering.query(body);
        let body = mcx.node(self.replace_new(cause, body, renumbering.rel(NEW))?);
        self.take_range_table(statement, body)?;
        self.take_ctes(statement, body)?;
        let mut items = statement.join_tree.items.copy_with(mcx, |item| item.copy_to(mcx));
        items.retain(mcx, |item| reads_target || !is_leaf(item, cause.target));
        if body.set_operations.get().is_some() && !(items.is_empty() && body.join_tree.quals.get().is_none()) {
            bail!(FEATURE_NOT_SUPPORTED, "conditional UNION/INTERSECT/EXCEPT statements are not implemented");
        }
        items.concat(mcx, body.join_tree.items.take(mcx));
        body.join_tree.items.put(items);
        add_qual(mcx, body, statement.join_tree.quals.get().copy_to(mcx));
        body.has_sublinks.set(body.has_sublinks.get() || statement.has_sublinks.get());
        Ok(body)
    }

    fn condition(&self, cause: &Cause<'m, D>, rule: &'m Rule) -> Result<Option<Expr<'m, D>>> {
        rule.condition
            .as_ref()
            .map(|text| self.definitions.rule_condition(self.mcx, text, cause.relation.oid, rule.event))
            .transpose()
    }

    /// A column of NEW is what is assigned to it; or else the old value under UPDATE, and null under INSERT.
    fn replace_new<T: Walk<'m, D>>(&self, cause: &Cause<'m, D>, tree: &T, new: RtIndex) -> Result<T> {
        let (mcx, targets) = (self.mcx, cause.query.target_list.get());
        let mut splits_assignment = false;
        let mut value = |var: &Var<'m>| match target_expr(targets, var.attno) {
            Some(value) => {
                let is_part =
                    |expr: Expr<'m, D>| expr.get::<Param>().is_some_and(|own| own.kind == ParamKind::MultiExpr);
                splits_assignment |= any(&value, is_part);
                shift_levels(mcx, &value, var.levels_up as i32, 0)
            }
            None if cause.query.command.get() == Command::Update => {
                Expr::new(mcx, Var { rel: cause.target, syntactic_rel: cause.target, ..*var })
            }
            None => Expr::new(mcx, Const::null(var.ty)),
        };
        let replaced = replace_vars(mcx, tree, new, |var| match var.attno {
            0 => whole_row(mcx, var, cause.query.rte(cause.target), |attno| {
                let column = cause.relation.column(attno).filter(|column| !column.dropped)?;
                Some(value(&Var { attno, syntactic_attno: attno, ty: type_of(column), ..*var }))
            }),
            _ => value(var),
        });
        if splits_assignment {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "NEW variables in ON UPDATE rules cannot reference columns that are part of a multiple assignment in the \
                 subject UPDATE command"
            );
        }
        Ok(replaced)
    }

    /// Puts a copy of the statement's range table in front of the action's, whose indexes already allow for it.
    fn take_range_table(&self, statement: &Query<'m, D>, body: &Query<'m, D>) -> Result<()> {
        let mcx = self.mcx;
        for entry in body.range_table.iter().filter(|entry| entry.permission_index.get() > 0) {
            entry.permission_index.set(entry.permission_index.get() + statement.permissions.len() as u32);
        }
        let mut entries = statement.range_table.copy_with(mcx, |entry| mcx.node(entry.copy_to(mcx)));
        entries.iter().try_for_each(|entry| self.clear_defaults(entry))?;
        entries.concat(mcx, body.range_table.take(mcx));
        body.range_table.put(entries);
        let mut permissions = statement.permissions.copy_with(mcx, |own| mcx.node(own.copy_to(mcx)));
        permissions.concat(mcx, body.permissions.take(mcx));
        body.permissions.put(permissions);
        Ok(())
    }

    fn take_ctes(&self, statement: &Query<'m, D>, body: &Query<'m, D>) -> Result<()> {
        if let Some(cte) = statement.ctes.iter().find(|cte| body.ctes.iter().any(|own| own.name == cte.name)) {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "WITH query name \"{}\" appears in both a rule action and the query being rewritten",
                cte.name
            );
        }
        body.ctes.concat(self.mcx, statement.ctes.copy_with(self.mcx, |cte| self.mcx.node(cte.copy_to(self.mcx))));
        body.has_recursive.set(body.has_recursive.get() || statement.has_recursive.get());
        body.has_modifying_cte.set(body.has_modifying_cte.get() || statement.has_modifying_cte.get());
        Ok(())
    }

    /// An action's RETURNING lists the target's columns. It becomes the statement's, in terms of those.
    fn take_returning(&self, cause: &Cause<'m, D>, action: &Query<'m, D>, returns: &mut bool) -> Result<()> {
        let (wanted, targets) = (cause.query.returning.get(), action.returning.take());
        let Some(table) = action.result_relation.get().filter(|_| !wanted.is_empty() && !targets.is_empty()) else {
            return Ok(());
        };
        if std::mem::replace(returns, true) {
            bail!(FEATURE_NOT_SUPPORTED, "cannot have RETURNING lists in multiple rules");
        }
        let columns = Columns { mcx: self.mcx, entry: cause.query.rte(cause.target), targets, table };
        action.returning.set(replace_vars(self.mcx, &wanted, cause.target, |var| columns.value(var)));
        action.has_sublinks.set(action.has_sublinks.get() || cause.query.has_sublinks.get());
        Ok(())
    }

    /// Adds `condition IS NOT TRUE` to the statement.
    #[doc(alias = "CopyAndAddInvertedQual")]
    fn exclude_rows(&self, cause: &Cause<'m, D>, rule: &'m Rule) -> Result<()> {
        let Some(condition) = self.condition(cause, rule)? else { return Ok(()) };
        let renumbering =
            Renumbering::new(self.mcx).offsetting(cause.query.range_table.len()).changing(OLD, cause.target);
        let arg = self.replace_new(cause, &renumbering.apply(&condition), renumbering.rel(NEW))?;
        let test = BooleanTest { arg, test: BoolTestType::IsNotTrue, location: Location::NONE };
        add_qual(self.mcx, cause.query, Some(Expr::new(self.mcx, test)));
        Ok(())
    }
}

pub(crate) fn add_qual<'m, D: Design>(mcx: Mcx<'m, D>, query: &Query<'m, D>, qual: Option<Expr<'m, D>>) {
    query.join_tree.quals.set(and_also(mcx, query.join_tree.quals.get(), qual));
    query.has_sublinks.set(query.has_sublinks.get() || has_sublinks(&qual));
}

fn is_leaf<D: Design>(item: JoinNode<'_, D>, index: RtIndex) -> bool {
    item.get::<RangeTblRef>().is_some_and(|leaf| leaf.rel.get() == index)
}

/// The SELECT of an action that is INSERT ... SELECT, with its entry.
#[doc(alias = "getInsertSelectQuery")]
fn inserted_select<'m, D: Design>(action: &Query<'m, D>) -> Option<(&'m RangeTblEntry<'m, D>, &'m Query<'m, D>)> {
    let item = action.join_tree.items.single().filter(|_| action.command.get() == Command::Insert)?;
    let entry = action.rte(item.get::<RangeTblRef>()?.rel.get());
    Some((entry, entry.subquery()?))
}
