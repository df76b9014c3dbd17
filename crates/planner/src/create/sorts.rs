//! Finds the columns that path keys stand for, and sorts by them.

use pgloop_catalog::strategy;
use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::plan::{Estimate, GroupKey, Plan, PlanKind, SortKey};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, SortGroupClause, TargetEntry, TargetList};
use pgloop_nodes::tree::{Step, visit};

use super::{Builder, PlanRef, cost_of, is_same_value, with_cost};
use crate::cost::sort_cost;
use crate::state::{PathKey, PathKeys, Relids};

impl<'m, D: Design> Builder<'m, D> {
    /// Sorts `input`, which is made to compute any key that it lacks.
    #[doc(alias = "make_sort_from_pathkeys")]
    pub(super) fn sort(
        self,
        mut input: PlanRef<'m, D>,
        order: PathKeys<'m, D>,
        presorted: usize,
        estimate: Estimate,
    ) -> Result<PlanRef<'m, D>> {
        let mut targets = input.targets.get();
        let keys = self.sort_keys(&mut targets, order, Relids::EMPTY)?;
        if targets.len() > input.targets.get().len() {
            input = self.retarget(input, targets);
        }
        Ok(self.mcx.node(Plan::new(PlanKind::Sort { keys, presorted }, targets, Some(input), estimate)))
    }

    /// A sort that no path has costed, of which `limit` rows are read.
    pub(super) fn plain_sort(self, input: PlanRef<'m, D>, keys: &'m [SortKey], limit: Option<f64>) -> PlanRef<'m, D> {
        let estimate = input.estimate.get();
        let estimate = with_cost(estimate, sort_cost(cost_of(input).total, estimate.rows, estimate.width, limit));
        self.mcx.node(Plan::new(PlanKind::Sort { keys, presorted: 0 }, input.targets.get(), Some(input), estimate))
    }

    /// The keys of `order` as columns of `targets`, to which those that must be computed are added. They may be in
    /// terms of the children among `rels`.
    #[doc(alias = "prepare_sort_from_pathkeys")]
    pub(super) fn sort_keys(
        self,
        targets: &mut TargetList<'m, D>,
        order: PathKeys<'m, D>,
        rels: Relids<'m>,
    ) -> Result<&'m [SortKey]> {
        let mut keys = Buffer::with_capacity(self.mcx, order.len());
        for key in order {
            let (column, type_oid) = self.key_column(targets, key, rels)?;
            keys.push(self.mcx, self.sort_key(key, type_oid, column)?);
        }
        Ok(keys.into_slice())
    }

    pub(super) fn sort_key(self, key: &PathKey<'m, D>, type_oid: Oid, column: AttrNumber) -> Result<SortKey> {
        let operator =
            self.key_operator(key, type_oid, if key.descending { strategy::GREATER } else { strategy::LESS })?;
        Ok(SortKey { column, operator, collation: key.class.collation, nulls_first: key.nulls_first })
    }

    /// What tells apart the rows of `input` in the first `count` keys of its order.
    pub(super) fn unique_keys(
        self,
        input: PlanRef<'m, D>,
        order: PathKeys<'m, D>,
        count: usize,
    ) -> Result<&'m [GroupKey]> {
        let (mut keys, mut targets) = (Buffer::with_capacity(self.mcx, count), input.targets.get());
        for key in order.iter().take(count) {
            let (column, type_oid) = self.key_column(&mut targets, key, Relids::EMPTY)?;
            let equality = self.key_operator(key, type_oid, strategy::EQUAL)?;
            keys.push(self.mcx, GroupKey { column, equality, collation: key.class.collation });
        }
        Ok(keys.into_slice())
    }

    fn key_operator(self, key: &PathKey<'m, D>, type_oid: Oid, strategy: u16) -> Result<Oid> {
        let operator = self.root.catalog.family_member(key.family, type_oid, type_oid, strategy);
        operator.ok_or_else(|| error!(INTERNAL_ERROR, "family {} cannot compare type {type_oid}", key.family))
    }

    /// A column that holds a member of the key's class, and the type that it is compared as.
    fn key_column(
        self,
        targets: &mut TargetList<'m, D>,
        key: &PathKey<'m, D>,
        rels: Relids<'m>,
    ) -> Result<(AttrNumber, Oid)> {
        let class = key.class;
        // Two calls of a volatile function are two values, so only the sort-group reference says which is meant.
        let holds = |entry: &TargetEntry<'m, D>, member: Expr<'m, D>| match class.volatile {
            true => entry.sort_group_ref.get() == class.sort_ref,
            false => is_same_value(entry.expr.get().strip_relabels(), member.strip_relabels()),
        };
        let present = targets.iter().find_map(|entry| {
            let member = class.members_for(rels).find(|member| holds(entry, member.expr))?;
            Some((entry.resno.get(), member.type_oid))
        });
        let computed = || {
            let member =
                class.members_for(rels).find(|member| !class.volatile && can_compute(*targets, member.expr))?;
            Some((self.column_for(targets, member.expr, true), member.type_oid))
        };
        present.or_else(computed).ok_or_else(|| error!(INTERNAL_ERROR, "could not find a path key's value to sort by"))
    }

    /// The labelled columns of `input` that `clauses` name.
    pub(super) fn group_keys(
        self,
        input: PlanRef<'m, D>,
        clauses: impl IntoIterator<Item = &'m SortGroupClause>,
    ) -> Result<&'m [GroupKey]> {
        let mut keys = Buffer::new();
        for clause in clauses {
            let Some(entry) = input.targets.get().iter().find(|entry| entry.sort_group_ref.get() == clause.target_ref)
            else {
                bail!(INTERNAL_ERROR, "a grouping key is not among its input's columns");
            };
            let collation = entry.expr.get().collation();
            keys.push(self.mcx, GroupKey { column: entry.resno.get(), equality: clause.equality, collation });
        }
        Ok(keys.into_slice())
    }
}

/// Whether `targets` has all that `value` reads.
fn can_compute<'m, D: Design>(targets: TargetList<'m, D>, value: Expr<'m, D>) -> bool {
    !visit(&value, |expr| match expr.kind() {
        ExprKind::Var(_)
        | ExprKind::PlaceHolderVar(_)
        | ExprKind::Aggref(_)
        | ExprKind::WindowFunc(_)
        | ExprKind::GroupingFunc(_) => {
            if targets.iter().any(|entry| is_same_value(entry.expr.get(), expr)) {
                Step::Skip
            } else {
                Step::Stop
            }
        }
        _ => Step::Descend,
    })
}
