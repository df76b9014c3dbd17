//! FOR UPDATE and its kin.

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Query, RangeTblEntry, RowMarkClause, RtIndex, RteSource};
use pgloop_nodes::raw;

use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformLockingClause")]
    pub(super) fn lock_rows(&self, clause: &raw::LockingClause<'m, D>) -> Result<()> {
        let (query, lock) = (self.query, clause.strength.keywords());
        if clause.locked_rels.is_empty() {
            return self.lock_all(query, clause, false);
        }
        check_lockable(query, lock)?;
        for &raw::RangeVar { schemaname, relname, location, .. } in clause.locked_rels {
            if schemaname.is_some() {
                bail!(SYNTAX_ERROR, at location, "{lock} must specify unqualified relation names");
            }
            let Some((rel, entry)) = listed_entries(query).find(|&(rel, entry)| self.goes_by(rel, entry, relname))
            else {
                bail!(UNDEFINED_TABLE, at location, "relation \"{relname}\" in {lock} clause not found in FROM clause");
            };
            let unlockable = match entry.source.get() {
                RteSource::Join(_) => "a join",
                RteSource::Function { .. } => "a function",
                RteSource::TableFunc(_) => "a table function",
                RteSource::Cte { .. } => "a WITH query",
                _ => {
                    self.lock_entry(query, rel, entry, clause, false)?;
                    continue;
                }
            };
            bail!(FEATURE_NOT_SUPPORTED, at location, "{lock} cannot be applied to {unlockable}");
        }
        Ok(())
    }

    /// Whether `FOR UPDATE OF name` means this entry. Names made up for a missing alias do not match.
    fn goes_by(&self, rel: RtIndex, entry: &RangeTblEntry<'m, D>, name: Str<'m>) -> bool {
        match entry.source.get() {
            RteSource::Join(_) | RteSource::Subquery { .. } if !entry.aliased => {
                self.scope.iter().any(|item| item.rel == rel && item.is_using_alias() && item.names.name == name)
            }
            _ => entry.names.get().name == name,
        }
    }

    fn lock_all(&self, query: &Query<'m, D>, clause: &raw::LockingClause<'m, D>, pushed_down: bool) -> Result<()> {
        check_lockable(query, clause.strength.keywords())?;
        listed_entries(query).try_for_each(|(rel, entry)| self.lock_entry(query, rel, entry, clause, pushed_down))
    }

    /// Marks a table, or a subquery and all the tables in it. Of two locks on one entry, the stronger holds.
    fn lock_entry(
        &self,
        query: &Query<'m, D>,
        rel: RtIndex,
        entry: &RangeTblEntry<'m, D>,
        clause: &raw::LockingClause<'m, D>,
        pushed_down: bool,
    ) -> Result<()> {
        if entry.relation().is_none() && entry.subquery().is_none() {
            return Ok(());
        }
        query.has_for_update.update(|written| written || !pushed_down);
        if let Some(mark) = query.row_marks.iter().find(|mark| mark.rel.get() == rel) {
            mark.strength.update(|strength| strength.max(clause.strength));
            mark.wait_policy.update(|policy| policy.max(clause.wait_policy));
            mark.pushed_down.update(|earlier| earlier && pushed_down);
        } else {
            let (strength, wait_policy) = (Cell::new(clause.strength), Cell::new(clause.wait_policy));
            let mark =
                RowMarkClause { rel: Cell::new(rel), strength, wait_policy, pushed_down: Cell::new(pushed_down) };
            query.row_marks.lappend(self.mcx, self.mcx.node(mark));
        }
        entry.subquery().map_or(Ok(()), |subquery| guard(|| self.lock_all(subquery, clause, true)))
    }
}

fn listed_entries<'m, D: Design>(query: &Query<'m, D>) -> impl Iterator<Item = (RtIndex, &'m RangeTblEntry<'m, D>)> {
    (1..).map(RtIndex::new).zip(&query.range_table).filter(|(_, entry)| entry.in_from_clause)
}

/// Each output row must come from one row of each table.
#[doc(alias = "CheckSelectLocking")]
fn check_lockable<D: Design>(query: &Query<'_, D>, lock: &str) -> Result<()> {
    let obstacles = [
        (query.set_operations.get().is_some(), "UNION/INTERSECT/EXCEPT"),
        (!query.distinct_clause.get().is_empty(), "DISTINCT clause"),
        (!query.group_clause.get().is_empty() || !query.grouping_sets.get().is_empty(), "GROUP BY clause"),
        (query.having.get().is_some(), "HAVING clause"),
        (query.has_aggs.get(), "aggregate functions"),
        (query.has_window_funcs.get(), "window functions"),
        (query.has_target_srfs.get(), "set-returning functions in the target list"),
    ];
    match obstacles.iter().find(|(present, _)| *present) {
        Some((_, obstacle)) => bail!(FEATURE_NOT_SUPPORTED, "{lock} is not allowed with {obstacle}"),
        None => Ok(()),
    }
}
