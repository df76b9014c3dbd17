//! The size and the paths of an append relation, from those of its members.

use pgloop_nodes::prelude::*;

use super::param::Scan;
use super::translate::{clause_for_child, to_child};
use super::{add_paths, bitmap, index_paths, simple, size_rel, subquery};
use crate::cost::{append_cost, merge_append_cost, sort_cost};
use crate::order::{KeyOrder, compare_pathkeys, order_can_matter, pathkeys_contained_in};
use crate::paths::Criterion;
use crate::state::{AppendRelInfo, Cost, Path, PathKeys, PathKind, PathRef, Paths, Rel, Relids, Root};

/// Records that `rel` has no rows.
pub(crate) fn mark_dummy<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    if !rel.is_dummy() {
        rel.rows.set(0.0);
        rel.paths.set(List::NIL);
        rel.add_path(root.mcx, append_path(root, rel, List::NIL, List::NIL, rel.lateral.get()));
        rel.set_cheapest(root.mcx);
    }
}

fn live_children<'m, D: Design>(rel: Rel<'m, D>) -> impl Iterator<Item = Rel<'m, D>> {
    rel.base().children.iter().filter(|child| !child.is_dummy())
}

pub(super) fn size_append_rel<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> Result<()> {
    for child in live_children(rel) {
        if let Some(append) = root.append_info(child.base().index) {
            inherit_joins(root, rel, child, append);
        }
        size_rel(root, child)?;
    }
    let sum = |each: &dyn Fn(Rel<'m, D>) -> f64| live_children(rel).map(each).sum::<f64>();
    let rows = sum(&|child| child.rows.get());
    if rows == 0.0 {
        mark_dummy(root, rel);
        return Ok(());
    }
    rel.rows.set(rows);
    rel.base().tuples.set(sum(&|child| child.base().tuples.get()));
    rel.target.get().width.set((sum(&|child| f64::from(child.width()) * child.rows.get()) / rows).round() as i32);
    Ok(())
}

/// Gives a child its parent's target, join clauses and places in classes.
fn inherit_joins<'m, D: Design>(
    root: Root<'m, D>,
    parent: Rel<'m, D>,
    child: Rel<'m, D>,
    append: &AppendRelInfo<'m, D>,
) {
    let mcx = root.mcx;
    child.target.get().exprs.put(to_child(root, &parent.target.get().exprs, append).take(mcx));
    for clause in parent.join_clauses.iter().filter(|clause| !clause.barred.overlaps(parent.relids)) {
        child.join_clauses.lappend(mcx, clause_for_child(root, clause, append));
    }
    child.consider_param_startup.set(parent.consider_param_startup.get());
    child.has_class_joins.set(parent.has_class_joins.get());
    child.class_positions.set(parent.class_positions.get());
    if !order_can_matter(root, parent) {
        return;
    }
    for class in root.classes_at(parent.class_positions.get()).filter(|class| !class.volatile) {
        root.glob.spend(class.child_members.len() / 64);
        for member in class.members_for(parent.relids).filter(|member| member.relids.get() == parent.relids) {
            class.add_child_member(mcx, member, to_child(root, &member.expr, append), child.relids);
        }
    }
}

pub(super) fn add_append_paths<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    let mcx = root.mcx;
    live_children(rel).for_each(|child| add_paths(root, child));
    let children = List::collect(mcx, live_children(rel));
    if children.is_empty() {
        return mark_dummy(root, rel);
    }
    let add = |pathkeys: PathKeys<'m, D>, required_outer, choose: &dyn Fn(Rel<'m, D>) -> Option<PathRef<'m, D>>| {
        let mut paths = OwnedList::new();
        for child in children {
            let Some(path) = choose(child) else { return };
            match path.kind {
                PathKind::Append { children } | PathKind::MergeAppend { children } => paths.extend(mcx, children),
                _ => paths.lappend(mcx, path),
            }
        }
        let make = if pathkeys.is_empty() { append_path } else { merge_append_path };
        rel.add_path(mcx, make(root, rel, paths.share(), pathkeys, required_outer));
    };
    let cheapest = |child: Rel<'m, D>| child.cheapest_total.get().filter(|path| path.param.is_none());
    add(List::NIL, Relids::EMPTY, &cheapest);
    if rel.consider_startup {
        add(List::NIL, Relids::EMPTY, &|child| child.cheapest_startup.get());
    }

    let (mut orders, mut parameters) = (OwnedList::new(), OwnedList::new());
    for path in children.iter().flat_map(|child| &child.paths) {
        if !path.pathkeys.is_empty()
            && !orders.iter().any(|known| compare_pathkeys(known, path.pathkeys) == KeyOrder::Equal)
        {
            orders.lappend(mcx, path.pathkeys);
        }
        if path.param.is_some() && !parameters.contains(path.required_outer()) {
            parameters.lappend(mcx, path.required_outer());
        }
    }
    for order in &orders {
        let best =
            |child: Rel<'m, D>, by| child.cheapest_with_order(order, Relids::EMPTY, by).or_else(|| cheapest(child));
        add(order, Relids::EMPTY, &|child| best(child, Criterion::Total));
        let address = |child, by| best(child, by).map(std::ptr::from_ref);
        if children.iter().any(|child| address(child, Criterion::Startup) != address(child, Criterion::Total)) {
            add(order, Relids::EMPTY, &|child| best(child, Criterion::Startup));
        }
    }
    for required_outer in &parameters {
        add(List::NIL, required_outer, &|child| cheapest_with_parameters(root, child, required_outer));
    }
}

/// The children of an Append must all test the same join clauses, so one that needs fewer relations is given more.
fn cheapest_with_parameters<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    outer: Relids<'m>,
) -> Option<PathRef<'m, D>> {
    let cheapest = rel.cheapest_with_order(List::NIL, outer, Criterion::Total)?;
    if cheapest.required_outer() == outer {
        return Some(cheapest);
    }
    let usable = rel.paths.iter().filter(|path| path.required_outer().is_subset(outer));
    let widened = usable.filter_map(|path| with_parameters(root, path, outer));
    widened.min_by(|first, second| first.cost.get().compare(second.cost.get(), Criterion::Total))
}

fn with_parameters<'m, D: Design>(
    root: Root<'m, D>,
    path: PathRef<'m, D>,
    outer: Relids<'m>,
) -> Option<PathRef<'m, D>> {
    let rel = path.parent;
    let widened = match path.kind {
        _ if path.required_outer() == outer => return Some(path),
        PathKind::Index(scan) => index_paths::index_path(root, rel, scan, path.pathkeys, outer),
        PathKind::BitmapHeap { bitmap } => bitmap::heap_path(root, rel, bitmap, outer),
        PathKind::SubqueryScan { subpath } => subquery::subquery_scan_path(root, rel, subpath, path.pathkeys, outer),
        PathKind::Append { children } => {
            let children = children.try_map(root.mcx, |child| guard(|| with_parameters(root, child, outer)).ok_or(()));
            append_path(root, rel, children.ok()?, List::NIL, outer)
        }
        PathKind::MergeAppend { .. } | PathKind::TidScan { .. } => return None,
        _ => simple::scan_path(root, rel, outer),
    };
    Some(root.mcx.node(widened))
}

/// An Append of `children`, which are sorted if they lack `pathkeys`. One child alone needs no Append node.
pub(crate) fn append_path<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    children: Paths<'m, D>,
    pathkeys: PathKeys<'m, D>,
    required_outer: Relids<'m>,
) -> Path<'m, D> {
    let (mut cost, rows) = sum_children(root, rel, children, pathkeys);
    if pathkeys.is_empty() {
        cost.startup = children.first().map_or(0.0, |first| first.startup_cost());
    }
    let scan = match (&rel.base, required_outer.is_empty()) {
        (None, false) => Scan { rel, param: Some(crate::join::bare_param(root, rel, required_outer)) },
        _ => Scan::new(root, rel, required_outer),
    };
    let kind = PathKind::Append { children };
    match children.single() {
        Some(only) if pathkeys_contained_in(pathkeys, only.pathkeys) => {
            Path { rows, pathkeys: only.pathkeys, ..scan.path(kind, cost) }
        }
        _ => Path { rows, pathkeys, ..scan.path(kind, append_cost(cost, rows)) },
    }
}

/// A Merge Append of `children`, which are sorted if they lack `pathkeys`.
pub(crate) fn merge_append_path<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    children: Paths<'m, D>,
    pathkeys: PathKeys<'m, D>,
    required_outer: Relids<'m>,
) -> Path<'m, D> {
    let (cost, rows) = sum_children(root, rel, children, pathkeys);
    let cost = if children.len() == 1 { cost } else { merge_append_cost(cost, rows, children.len()) };
    Path { rows, pathkeys, ..Scan::new(root, rel, required_outer).path(PathKind::MergeAppend { children }, cost) }
}

fn sum_children<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    children: Paths<'m, D>,
    order: PathKeys<'m, D>,
) -> (Cost, f64) {
    let limit = root.limit_tuples.get().filter(|_| rel.relids == root.all_base_rels.get());
    children.iter().fold((Cost::default(), 0.0), |(sum, rows), child| {
        let is_sorted = pathkeys_contained_in(order, child.pathkeys);
        let cost =
            if is_sorted { child.cost.get() } else { sort_cost(child.total_cost(), child.rows, child.width(), limit) };
        (Cost { startup: sum.startup + cost.startup, total: sum.total + cost.total }, rows + child.rows)
    })
}
