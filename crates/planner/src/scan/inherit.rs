//! Makes the members of append relations: the children and partitions of tables, and the arms of UNION ALL.

use pgloop_catalog::{Relation, RelationKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Alias, ColumnNames, RangeTblEntry, RtIndex, RteSource, conjuncts};

use super::append::mark_dummy;
use super::exclusion::is_excluded;
use super::rels::build_base_rel;
use crate::clauses::{Placement, restrict};
use crate::partition::prune;
use crate::prep::{is_pseudo_constant, simplify};
use crate::state::{AppendRelInfo, Rel, RestrictInfo, Root};
use crate::stored::column_var;
use crate::translate::to_child;

/// Expands each append relation. This comes late, so that partitions can be pruned by all the restrictions.
pub(crate) fn expand_append_rels<D: Design>(root: Root<'_, D>) -> Result<()> {
    root.all_base_rels.get().iter().try_for_each(|index| expand(root, root.rel(index)))
}

#[doc(alias = "expand_inherited_rtentry")]
fn expand<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> Result<()> {
    let base = rel.base();
    if !base.rte.inherits.get() || rel.is_dummy() {
        return Ok(());
    }
    let Some(table) = base.rte.relation().map(|oid| root.catalog.relation(oid)) else {
        let mut arms = root.append_rels.iter().filter(|append| append.parent.get() == base.index);
        return arms.try_for_each(|append| add_member(root, rel, append));
    };
    let add = |member| add_member(root, rel, add_child_entry(root, rel, table, root.catalog.relation(member)));
    match &table.partition_key {
        Some(key) => prune(root, rel, table, key)?.iter().map(|place| key.partitions.oids[place]).try_for_each(add),
        None => descendants(root, table).iter().try_for_each(add),
    }
}

/// A table and all that inherit from it, each once.
#[doc(alias = "find_all_inheritors")]
fn descendants<'m, D: Design>(root: Root<'m, D>, table: &Relation) -> List<'m, Oid, D> {
    let found = ListVar::from(OwnedList::of(root.mcx, [table.oid]));
    for oid in &found {
        // A server takes them in order of creation, whenever they were attached.
        let children = root.mcx.slice(&root.catalog.relation(oid).children);
        children.sort_unstable();
        for child in children.iter().map(|&child| root.catalog.relation(child)) {
            if child.parents.len() == 1 || !found.contains(child.oid) {
                found.lappend(root.mcx, child.oid);
            }
        }
    }
    found.get()
}

/// Adds a range table entry for `child`, whose columns are matched with the parent's by name.
#[doc(alias = "expand_single_inheritance_child")]
fn add_child_entry<'m, D: Design>(
    root: Root<'m, D>,
    parent: Rel<'m, D>,
    table: &Relation,
    child: &Relation,
) -> &'m AppendRelInfo<'m, D> {
    let (mcx, parent_rte) = (root.mcx, parent.base().rte);
    let index = RtIndex::new(root.query.range_table.len() + 1);
    let translated = table.columns.iter().map(|column| {
        let own = child.find_column(column.name.as_name()).filter(|_| !column.dropped);
        own.map(|own| column_var(mcx, index, own))
    });
    let append = mcx.node(AppendRelInfo {
        parent: Cell::new(parent.base().index),
        child: Cell::new(index),
        parent_type: table.row_type,
        child_type: child.row_type,
        translated_vars: Cell::new(List::collect(mcx, translated)),
    });
    let aliases = parent_rte.names.get().columns;
    let has_aliases =
        aliases.iter().zip(table.columns.iter()).any(|(alias, own)| !own.dropped && own.name != alias.name());
    let names = child.columns.iter().map(|column| {
        let inherited = has_aliases.then(|| table.find_column(column.name.as_name())).flatten();
        let alias = inherited.and_then(|inherited| aliases.nth(inherited.number as usize - 1));
        if column.dropped { name!("") } else { alias.unwrap_or_else(|| mcx.name(column.name.as_name())) }
    });
    let names =
        mcx.node(Alias { name: parent_rte.names.get().name.copy_to(mcx), columns: ColumnNames::collect(mcx, names) });
    let sample = if let RteSource::Relation { sample, .. } = parent_rte.source.get() { sample } else { None };
    let rte = RangeTblEntry {
        aliased: true,
        inherits: Cell::new(child.kind == RelationKind::PartitionedTable),
        lateral: parent_rte.lateral.clone(),
        ..RangeTblEntry::new(names, RteSource::Relation { oid: child.oid, sample })
    };
    root.add_child(mcx.node(rte), append);
    append
}

fn add_member<'m, D: Design>(root: Root<'m, D>, parent: Rel<'m, D>, append: &'m AppendRelInfo<'m, D>) -> Result<()> {
    let child = build_base_rel(root, append.child.get(), Some(parent));
    parent.base().children.lappend(root.mcx, child);
    // An Append needs the same parameters in all its children, so each takes on the lateral references of all.
    child.direct_lateral.set(parent.direct_lateral.get());
    child.lateral.set(parent.lateral.get());
    child.base().lateral_referencers.set(parent.base().lateral_referencers.get());
    inherit_restrictions(root, parent, child, append)?;
    if is_excluded(root, child) {
        mark_dummy(root, child);
    }
    guard(|| expand(root, child))
}

#[doc(alias = "apply_child_basequals")]
fn inherit_restrictions<'m, D: Design>(
    root: Root<'m, D>,
    parent: Rel<'m, D>,
    child: Rel<'m, D>,
    append: &AppendRelInfo<'m, D>,
) -> Result<()> {
    let add = |condition, security_level| {
        for expr in conjuncts(root.mcx, Some(condition)) {
            let pseudoconstant = is_pseudo_constant(root.catalog, expr);
            root.has_pseudoconstants.set(root.has_pseudoconstants.get() || pseudoconstant);
            let placement = Placement { pseudoconstant, security_level, ..Placement::default() };
            restrict(root, child, RestrictInfo::new(root, expr, placement));
        }
    };
    for clause in &parent.base().restrictions {
        // A column may be a constant in this child, which can decide the clause.
        add(simplify(root, to_child(root, &clause.expr, append))?, clause.security_level);
    }
    (0..).zip(child.base().rte.security_quals.get()).for_each(|(level, barrier)| add(barrier, level));
    Ok(())
}
