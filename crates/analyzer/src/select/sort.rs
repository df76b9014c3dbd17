//! ORDER BY and DISTINCT, and what they share with GROUP BY: keys that refer to target entries.

use pgloop_catalog::strategy;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SortGroupClause, SortGroupClauses, TargetEntry};
use pgloop_nodes::raw::{self, SortByDir, SortByNulls};

use super::Targets;
use super::locate::{first_aggregate_of_level, first_window_call};
use crate::state::{Analyzer, Clause};

pub(super) type KeyList<'m, D> = OwnedList<'m, &'m SortGroupClause, D>;

/// Where the keys of a clause are looked up. One that is not among the targets is added as junk.
#[derive(Clone, Copy)]
pub(super) struct Keys<'t, 'm, D: Design> {
    pub targets: &'t Targets<'m, D>,
    clause: Clause,
    /// Whether a name or a number can stand for an output column.
    by_label: bool,
}

impl<'t, 'm, D: Design> Keys<'t, 'm, D> {
    pub(super) fn of_output(targets: &'t Targets<'m, D>, clause: Clause) -> Self {
        Keys { targets, clause, by_label: true }
    }

    pub(super) fn of_input(targets: &'t Targets<'m, D>, clause: Clause) -> Self {
        Keys { targets, clause, by_label: false }
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The target entry that a key stands for.
    #[doc(alias = "findTargetlistEntrySQL92")]
    pub(super) fn key_entry(&self, raw: raw::Expr<'m, D>, keys: Keys<'_, 'm, D>) -> Result<&'m TargetEntry<'m, D>> {
        if keys.by_label
            && let Some(entry) = self.labelled_entry(raw, keys)?
        {
            if keys.clause == Clause::GroupBy {
                self.check_groupable(entry)?;
            }
            return Ok(entry);
        }
        let expr = self.expr_in(raw, keys.clause)?;
        match keys.targets.iter().find(|entry| entry.expr.get().strip_implicit_casts().equal(&expr)) {
            Some(entry) => Ok(entry),
            None => self.add_target(keys.targets, expr, None),
        }
    }

    /// The output column that a bare name or a number means. In GROUP BY, an input column's name comes first.
    fn labelled_entry(&self, raw: raw::Expr<'m, D>, keys: Keys<'_, 'm, D>) -> Result<Option<&'m TargetEntry<'m, D>>> {
        let clause = keys.clause.name();
        let mut outputs = keys.targets.iter().filter(|entry| !entry.junk.get());
        match raw.kind() {
            raw::ExprKind::Column(&raw::ColumnRef { fields, location })
                if let Some(name) = fields.single().and_then(raw::Field::name) =>
            {
                if keys.clause == Clause::GroupBy && self.is_local_column(name, location)? {
                    return Ok(None);
                }
                let mut named = outputs.filter(|entry| entry.name.get() == Some(name));
                let first = named.next();
                if first.is_some_and(|first| named.any(|other| !other.expr.equal(&first.expr))) {
                    bail!(AMBIGUOUS_COLUMN, at location, "{clause} \"{name}\" is ambiguous");
                }
                Ok(first)
            }
            raw::ExprKind::Const(&raw::AConst { val: raw::Value::Integer(position), location }) => {
                let index = usize::try_from(position).ok().and_then(|position| position.checked_sub(1));
                match index.and_then(|index| outputs.nth(index)) {
                    None => {
                        bail!(INVALID_COLUMN_REFERENCE, at location, "{clause} position {position} is not in select list")
                    }
                    entry => Ok(entry),
                }
            }
            raw::ExprKind::Const(constant) => {
                bail!(SYNTAX_ERROR, at constant.location, "non-integer constant in {clause}")
            }
            _ => Ok(None),
        }
    }

    fn check_groupable(&self, entry: &TargetEntry<'m, D>) -> Result<()> {
        if self.query.has_aggs.get()
            && let Some(location) = first_aggregate_of_level(&entry.expr, 0)
        {
            bail!(GROUPING_ERROR, at location, "aggregate functions are not allowed in GROUP BY");
        }
        if self.query.has_window_funcs.get()
            && let Some(location) = first_window_call(&entry.expr)
        {
            bail!(WINDOWING_ERROR, at location, "window functions are not allowed in GROUP BY");
        }
        Ok(())
    }

    #[doc(alias = "transformSortClause")]
    pub(super) fn sort_keys(
        &self,
        items: raw::SortList<'m, D>,
        keys: Keys<'_, 'm, D>,
    ) -> Result<SortGroupClauses<'m, D>> {
        let mut list = OwnedList::new();
        for item in items {
            self.add_sort_key(&mut list, self.key_entry(item.node, keys)?, keys.targets, item)?;
        }
        Ok(list.share())
    }

    /// Appends a key that sorts `entry` as `item` says, unless an earlier key already sorts it, in either direction.
    #[doc(alias = "addTargetToSortList")]
    pub(super) fn add_sort_key(
        &self,
        list: &mut KeyList<'m, D>,
        entry: &TargetEntry<'m, D>,
        targets: &Targets<'m, D>,
        item: &raw::SortBy<'m, D>,
    ) -> Result<()> {
        let (oid, location) = (self.settled_type(entry)?, item.location.or(item.node.location()));
        let mut key = match item.sortby_dir {
            SortByDir::Using => self.key_of_operator(item.use_op, oid, location)?,
            direction => self.key_of_order(oid, direction == SortByDir::Desc, location)?,
        };
        key.target_ref = reference_to(entry, targets);
        key.nulls_first = match item.sortby_nulls {
            SortByNulls::Default => key.descending,
            nulls => nulls == SortByNulls::First,
        };
        let reversed = |operator| self.catalog.operator(operator).commutator;
        let same_order =
            |other: &SortGroupClause| other.ordering == key.ordering || other.ordering.map(reversed) == key.ordering;
        if !list.iter().any(|other| other.target_ref == key.target_ref && same_order(other)) {
            list.lappend(self.mcx, self.mcx.node(key));
        }
        Ok(())
    }

    fn key_of_order(&self, oid: Oid, descending: bool, location: Location) -> Result<SortGroupClause> {
        let operators = self.catalog.type_operators(oid);
        let ordering = if descending { operators.greater } else { operators.less }.valid();
        if ordering.is_none() {
            let error = self.unsortable_error(oid, location);
            return Err(error.with_hint("Use an explicit ordering operator or modify the query."));
        }
        Ok(SortGroupClause { ordering, descending, ..self.key_of_type(oid, location)? })
    }

    #[cold]
    pub(super) fn unsortable_error(&self, oid: Oid, location: Location) -> Error {
        error!(UNDEFINED_FUNCTION, at location, "could not identify an ordering operator for type {}", self.catalog.format_type(oid))
    }

    /// `ORDER BY ... USING name`.
    fn key_of_operator(&self, name: raw::Names<'m, D>, oid: Oid, location: Location) -> Result<SortGroupClause> {
        let operator = self.compatible_operator(name, oid, oid, location)?;
        let member = self.catalog.ordering_membership(operator.oid);
        let equality = member.and_then(|it| self.catalog.family_member(it.family, it.left, it.left, strategy::EQUAL));
        let Some((member, equality)) = member.zip(equality) else {
            return Err(
                error!(WRONG_OBJECT_TYPE, at location, "operator {} is not a valid ordering operator", operator.name)
                    .with_hint("Ordering operators must be \"<\" or \">\" members of btree operator families."),
            );
        };
        Ok(SortGroupClause {
            target_ref: 0,
            equality,
            ordering: Some(operator.oid),
            descending: member.strategy == strategy::GREATER,
            nulls_first: false,
            hashable: self.catalog.can_hash_join(equality, oid),
        })
    }

    /// The key that groups values of a type. It refers to no entry yet.
    #[inline]
    pub(super) fn key_of_type(&self, oid: Oid, location: Location) -> Result<SortGroupClause> {
        let operators = self.catalog.type_operators(oid);
        let Some(equality) = operators.equal.valid() else {
            bail!(UNDEFINED_FUNCTION, at location,
                "could not identify an equality operator for type {}", self.catalog.format_type(oid));
        };
        let (ordering, hashable) = (operators.less.valid(), operators.hashable);
        Ok(SortGroupClause { target_ref: 0, equality, ordering, descending: false, nulls_first: false, hashable })
    }

    /// Appends a key that groups by `entry`, unless there is one.
    #[doc(alias = "addTargetToGroupList")]
    pub(super) fn add_group_key(
        &self,
        list: &mut KeyList<'m, D>,
        entry: &TargetEntry<'m, D>,
        targets: &Targets<'m, D>,
        location: Location,
    ) -> Result<()> {
        let oid = self.settled_type(entry)?;
        if key_for(entry, list.iter()).is_none() {
            let key = self.key_of_type(oid, location)?;
            list.lappend(self.mcx, self.mcx.node(SortGroupClause { target_ref: reference_to(entry, targets), ..key }));
        }
        Ok(())
    }

    pub(super) fn select_distinct(&self, raw: &raw::SelectStmt<'m, D>) -> Result<()> {
        let query = self.query;
        query.has_distinct_on.set(raw.distinct_on().next().is_some());
        let keys = if query.has_distinct_on.get() {
            self.distinct_on(raw)?
        } else {
            self.distinct_keys(&query.target_list, query.sort_clause.get(), |location| {
                error!(INVALID_COLUMN_REFERENCE, at location, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
            })?
        };
        if keys.is_empty() {
            bail!(SYNTAX_ERROR, "SELECT DISTINCT must have at least one column");
        }
        query.distinct_clause.set(keys);
        Ok(())
    }

    /// A key for every output, those of `order` first, so that one sort serves both.
    #[doc(alias = "transformDistinctClause")]
    pub(super) fn distinct_keys(
        &self,
        targets: &Targets<'m, D>,
        order: SortGroupClauses<'m, D>,
        hidden_key_error: fn(Location) -> Error,
    ) -> Result<SortGroupClauses<'m, D>> {
        let mut list = OwnedList::new();
        for key in order {
            let entry = entry_for(key, targets);
            if entry.junk.get() {
                return Err(hidden_key_error(entry.expr.get().location()));
            }
            list.lappend(self.mcx, self.mcx.node(*key));
        }
        for entry in targets.iter().filter(|entry| !entry.junk.get()) {
            self.add_group_key(&mut list, entry, targets, entry.expr.get().location())?;
        }
        Ok(list.share())
    }

    /// ORDER BY must sort by all of DISTINCT ON, in any order, before it sorts by anything else.
    #[doc(alias = "transformDistinctOnClause")]
    fn distinct_on(&self, raw: &raw::SelectStmt<'m, D>) -> Result<SortGroupClauses<'m, D>> {
        let targets = &self.query.target_list;
        let mut entries = OwnedList::new();
        for item in raw.distinct_on() {
            let entry = self.key_entry(item, Keys::of_output(targets, Clause::DistinctOn))?;
            reference_to(entry, targets);
            entries.lappend(self.mcx, entry);
        }
        let written = || entries.iter().zip(raw.distinct_on());
        let mismatch = |item: raw::Expr<'m, D>| error!(INVALID_COLUMN_REFERENCE, at item.location(), "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
        let (mut list, mut sorts_by_other) = (OwnedList::new(), false);
        for key in self.query.sort_clause.get() {
            match written().find(|(entry, _)| entry.sort_group_ref.get() == key.target_ref) {
                Some((_, item)) if sorts_by_other => return Err(mismatch(item)),
                Some(_) => list.lappend(self.mcx, self.mcx.node(*key)),
                None => sorts_by_other = true,
            }
        }
        for (entry, item) in written() {
            if sorts_by_other && key_for(entry, list.iter()).is_none() {
                return Err(mismatch(item));
            }
            self.add_group_key(&mut list, entry, targets, item.location())?;
        }
        Ok(list.share())
    }
}

/// The sort-group reference of `entry`, which is assigned on first use.
#[doc(alias = "assignSortGroupRef")]
fn reference_to<'m, D: Design>(entry: &TargetEntry<'m, D>, targets: &Targets<'m, D>) -> u32 {
    if entry.sort_group_ref.get() == 0 {
        entry.sort_group_ref.set(targets.iter().fold(0, |most, other| other.sort_group_ref.get().max(most)) + 1);
    }
    entry.sort_group_ref.get()
}

#[inline]
pub(super) fn key_for<'k, D: Design>(
    entry: &TargetEntry<'_, D>,
    mut keys: impl Iterator<Item = &'k SortGroupClause>,
) -> Option<&'k SortGroupClause> {
    keys.find(|key| key.target_ref == entry.sort_group_ref.get())
}

pub(super) fn entry_for<'m, D: Design>(key: &SortGroupClause, targets: &Targets<'m, D>) -> &'m TargetEntry<'m, D> {
    targets.iter().find(|entry| entry.sort_group_ref.get() == key.target_ref).expect("a key refers to a target entry")
}
