//! FROM: each item becomes a range table entry, a node of the join tree, and some items of the scope.

mod entry;
mod function;
mod join;
mod table;
mod table_func;

use pgloop_base::limits::MAX_JOINED_TABLES;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNode, RangeTblRef};
use pgloop_nodes::raw::{self, FromItemKind};

pub(crate) use self::entry::Naming;
use crate::scope::{Reach, ScopeItem, ScopeItems, check_name_conflicts};
use crate::state::{Analyzer, Clause};

/// An analyzed item of FROM.
pub(crate) struct Source<'m, D: Design> {
    node: JoinNode<'m, D>,
    /// The item as a whole.
    top: &'m ScopeItem<'m, D>,
    /// All that it brings into scope: `top`, and for a join with no alias its inputs too.
    items: ScopeItems<'m, D>,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// Adds the items of FROM to the join tree and the scope.
    #[inline(always)]
    #[doc(alias = "transformFromClause")]
    pub(crate) fn add_sources(&self, items: impl IntoIterator<Item = raw::FromItem<'m, D>>) -> Result<()> {
        for raw in items {
            let Source { node, items, .. } = self.source(raw)?;
            check_name_conflicts(self.scope.iter(), &items)?;
            items.iter().for_each(|item| item.reach.set(Reach::Lateral));
            self.query.join_tree.items.lappend(self.mcx, node);
            self.scope.concat(self.mcx, items);
        }
        self.scope.iter().for_each(|item| item.reach.set(Reach::Everywhere));
        Ok(())
    }

    /// The leaf of the join tree for an item.
    #[inline]
    pub(crate) fn leaf(&self, item: &ScopeItem<'m, D>) -> JoinNode<'m, D> {
        JoinNode::new(self.mcx, RangeTblRef { rel: Cell::new(item.rel) })
    }

    #[doc(alias = "transformFromClauseItem")]
    fn source(&self, raw: raw::FromItem<'m, D>) -> Result<Source<'m, D>> {
        let top = match raw.kind() {
            FromItemKind::Join(join) => return guard(|| self.join(join)),
            FromItemKind::Relation(name) => self.table_or_cte(name),
            FromItemKind::Subselect(subselect) => self.subselect(subselect),
            FromItemKind::Function(functions) => self.laterally(true, || self.functions(functions)),
            FromItemKind::TableSample(sample) => self.sampled_table(sample),
            FromItemKind::XmlTable(table) => self.laterally(true, || self.xml_table(table)),
            FromItemKind::JsonTable(table) => self.laterally(true, || self.json_table(table)),
        }?;
        self.table_count.update(|count| count + 1);
        if self.table_count.get() > MAX_JOINED_TABLES {
            bail!(PROGRAM_LIMIT_EXCEEDED, "a join can have at most {MAX_JOINED_TABLES} tables");
        }
        Ok(Source { node: self.leaf(top), top, items: OwnedList::of(self.mcx, [top]) })
    }

    #[doc(alias = "transformRangeSubselect")]
    fn subselect(&self, raw: &raw::RangeSubselect<'m, D>) -> Result<&'m ScopeItem<'m, D>> {
        let query =
            self.laterally(raw.lateral, || self.within(Clause::FromSubquery, || self.subquery(raw.subquery)))?;
        let naming = Naming { lateral: raw.lateral, ..Naming::listed(name!("unnamed_subquery"), raw.alias) };
        let item = self.add_subquery(query, naming)?;
        item.name_visible.set(raw.alias.is_some());
        Ok(item)
    }

    /// Runs `work`, which sees the items to its left if `lateral`.
    #[inline]
    fn laterally<T>(&self, lateral: bool, work: impl FnOnce() -> T) -> T {
        self.lateral_active.set(lateral);
        let result = work();
        self.lateral_active.set(false);
        result
    }
}
