//! GROUP BY, with its grouping sets, and PARTITION BY.

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{GroupRefs, GroupingSet, GroupingSetKind, SortGroupClause, SortGroupClauses};
use pgloop_nodes::raw;

use super::sort::{KeyList, Keys, key_for};
use crate::state::{Analyzer, Clause};

const MAX_CUBE_MEMBERS: usize = 12;

type Sets<'m, D> = OwnedList<'m, &'m GroupingSet<'m, D>, D>;

/// Collects the keys of one clause, each once.
struct Grouping<'a, 'm, D: Design> {
    analyzer: &'a Analyzer<'a, 'm, D>,
    lookup: Keys<'a, 'm, D>,
    /// The ORDER BY that goes with it. A key in both takes its operators from there, so that one sort serves both.
    order: SortGroupClauses<'m, D>,
    keys: KeyList<'m, D>,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformGroupClause")]
    pub(super) fn group_by(&self, items: raw::Exprs<'m, D>, distinct: bool) -> Result<()> {
        let query = self.query;
        let lookup = Keys::of_output(&query.target_list, Clause::GroupBy);
        let mut grouping = Grouping { analyzer: self, lookup, order: query.sort_clause.get(), keys: OwnedList::new() };
        let items = unparenthesized(self.mcx, items);
        if items.iter().any(|item| item.is::<raw::GroupingSet<D>>()) {
            query.grouping_sets.set(grouping.top_sets(items)?.share());
        } else {
            items.iter().try_for_each(|item| grouping.key(item, true).map(drop))?;
        }
        query.group_clause.set(grouping.keys.share());
        query.group_distinct.set(distinct);
        Ok(())
    }

    pub(super) fn partition_keys(
        &self,
        items: raw::Exprs<'m, D>,
        order: SortGroupClauses<'m, D>,
    ) -> Result<SortGroupClauses<'m, D>> {
        let lookup = Keys::of_input(&self.query.target_list, Clause::WindowPartition);
        let mut grouping = Grouping { analyzer: self, lookup, order, keys: OwnedList::new() };
        unparenthesized(self.mcx, items).iter().try_for_each(|item| grouping.key(item, true).map(drop))?;
        Ok(grouping.keys.share())
    }
}

impl<'m, D: Design> Grouping<'_, 'm, D> {
    /// Adds the key for an expression, and returns its reference.
    fn key(&mut self, raw: raw::Expr<'m, D>, at_top: bool) -> Result<u32> {
        let Analyzer { mcx, .. } = *self.analyzer;
        let entry = self.analyzer.key_entry(raw, self.lookup)?;
        match key_for(entry, self.order.iter()) {
            Some(sorted) if key_for(entry, self.keys.iter()).is_none() => {
                // Inside a grouping set nulls sort last, so that totals follow the groups that they sum up.
                self.keys
                    .lappend(mcx, mcx.node(SortGroupClause { nulls_first: sorted.nulls_first && at_top, ..*sorted }));
            }
            _ => self.analyzer.add_group_key(&mut self.keys, entry, self.lookup.targets, raw.location())?,
        }
        Ok(entry.sort_group_ref.get())
    }

    /// The items of a GROUP BY that has sets. A `()` beside other items changes nothing.
    fn top_sets(&mut self, items: raw::Exprs<'m, D>) -> Result<Sets<'m, D>> {
        let (mcx, mut sets) = (self.analyzer.mcx, OwnedList::new());
        for item in items {
            match item.get::<raw::GroupingSet<D>>() {
                Some(set) if set.kind == raw::GroupingSetKind::Empty => {}
                Some(set) => sets.lappend(mcx, self.set(set)?),
                None => sets.lappend(mcx, simple_set(mcx, List::of(mcx, [self.key(item, true)?]), item.location())),
            }
        }
        if sets.is_empty() {
            sets.lappend(mcx, simple_set(mcx, List::NIL, Location::NONE));
        }
        Ok(sets)
    }

    fn set(&mut self, raw: &raw::GroupingSet<'m, D>) -> Result<&'m GroupingSet<'m, D>> {
        let kind = match raw.kind {
            raw::GroupingSetKind::Empty => GroupingSetKind::Simple,
            raw::GroupingSetKind::Rollup => GroupingSetKind::Rollup,
            raw::GroupingSetKind::Cube => GroupingSetKind::Cube,
            raw::GroupingSetKind::Sets => GroupingSetKind::Sets,
        };
        let mut sets = OwnedList::new();
        self.add_members(raw.content, &mut sets)?;
        if kind == GroupingSetKind::Cube && sets.len() > MAX_CUBE_MEMBERS {
            bail!(TOO_MANY_COLUMNS, at raw.location, "CUBE is limited to {MAX_CUBE_MEMBERS} elements");
        }
        Ok(self.analyzer.mcx.node(GroupingSet { kind, refs: List::NIL, sets: sets.share(), location: raw.location }))
    }

    fn add_members(&mut self, members: raw::Exprs<'m, D>, sets: &mut Sets<'m, D>) -> Result<()> {
        let mcx = self.analyzer.mcx;
        for member in members {
            match member.get::<raw::GroupingSet<D>>() {
                Some(set) if set.kind == raw::GroupingSetKind::Sets => guard(|| self.add_members(set.content, sets))?,
                Some(set) => sets.lappend(mcx, self.set(set)?),
                None => sets.lappend(mcx, simple_set(mcx, self.columns(member)?, member.location())),
            }
        }
        Ok(())
    }

    /// `a` or `(a, b)` inside a set.
    fn columns(&mut self, member: raw::Expr<'m, D>) -> Result<GroupRefs<'m, D>> {
        let (mcx, mut items, mut refs) = (self.analyzer.mcx, OwnedList::new(), OwnedList::new());
        add_unparenthesized(mcx, member, &mut items);
        for item in &items {
            let reference = self.key(item, false)?;
            if !refs.contains(reference) {
                refs.lappend(mcx, reference);
            }
        }
        Ok(refs.share())
    }
}

fn simple_set<'m, D: Design>(mcx: Mcx<'m, D>, refs: GroupRefs<'m, D>, location: Location) -> &'m GroupingSet<'m, D> {
    mcx.node(GroupingSet { kind: GroupingSetKind::Simple, refs, sets: List::NIL, location })
}

/// Here `(a, b)` is two keys, and only `ROW(a, b)` is a row.
fn unparenthesized<'m, D: Design>(mcx: Mcx<'m, D>, items: raw::Exprs<'m, D>) -> raw::Exprs<'m, D> {
    let mut flat = OwnedList::new();
    items.iter().for_each(|item| add_unparenthesized(mcx, item, &mut flat));
    flat.share()
}

#[doc(alias = "flatten_grouping_sets")]
fn add_unparenthesized<'m, D: Design>(
    mcx: Mcx<'m, D>,
    item: raw::Expr<'m, D>,
    flat: &mut OwnedList<'m, raw::Expr<'m, D>, D>,
) {
    match item.get::<raw::RowExpr<D>>().filter(|row| row.row_format == raw::CoercionForm::ImplicitCast) {
        Some(row) => guard(|| row.args.iter().for_each(|arg| add_unparenthesized(mcx, arg, flat))),
        None => flat.lappend(mcx, item),
    }
}
