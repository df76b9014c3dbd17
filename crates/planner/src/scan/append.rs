//! The paths of an append relation, from those of its members. An Append of nothing stands for an empty relation.

use pgloop_nodes::prelude::*;

use super::index_paths::PathList;
use super::param::Scan;
use super::{bitmap, index_paths, simple};
use crate::cost::{append_cost, merge_append_cost, sort_cost};
use crate::order::{KeyOrder, compare_pathkeys, pathkeys_contained_in};
use crate::partition::{BoundOrder, Direction};
use crate::paths::{Criterion, cheapest_for_fraction};
use crate::state::{Cost, Path, PathKeys, PathKind, PathRef, Paths, Rel, Relids, Root, live_children};

/// Records that `rel` has no rows.
#[doc(alias = "mark_dummy_rel")]
pub(crate) fn mark_dummy<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    if !rel.is_dummy() {
        rel.rows.set(0.0);
        rel.paths.set(List::NIL);
        rel.add_path(root.mcx, append_path(root, rel, List::NIL, List::NIL, rel.lateral.get()));
        rel.set_cheapest(root.mcx);
    }
}

/// Gives `rel` its paths, from those that its members have.
#[doc(alias = "add_paths_to_append_rel")]
pub(crate) fn combine_members<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    let mcx = root.mcx;
    let members = Members { root, rel, children: List::collect(mcx, live_children(rel)) };
    if members.children.is_empty() {
        return mark_dummy(root, rel);
    }
    members.add_unordered(Relids::EMPTY, &cheapest_alone);
    if rel.consider_startup {
        let fraction = root.tuple_fraction.get();
        members.add_unordered(Relids::EMPTY, &|child| {
            cheapest_alone(child).map(|_| cheapest_for_fraction(child, fraction))
        });
    }

    let (mut orders, mut parameters) = (OwnedList::new(), OwnedList::new());
    for path in members.children.iter().flat_map(|child| &child.paths) {
        if !path.pathkeys.is_empty()
            && !orders.iter().any(|known| compare_pathkeys(known, path.pathkeys) == KeyOrder::Equal)
        {
            orders.lappend(mcx, path.pathkeys);
        }
        if path.param.is_some() && !parameters.contains(path.required_outer()) {
            parameters.lappend(mcx, path.required_outer());
        }
    }
    let of_bounds = BoundOrder::of(root, rel);
    for order in &orders {
        members.add_ordered(order, of_bounds.as_ref().and_then(|known| known.direction_for(order)));
    }
    for required_outer in &parameters {
        members.add_unordered(required_outer, &|child| cheapest_with_parameters(root, child, required_outer));
    }
}

fn cheapest_alone<D: Design>(rel: Rel<'_, D>) -> Option<PathRef<'_, D>> {
    rel.cheapest_total.get().filter(|path| path.param.is_none())
}

/// Picks a path of a member.
type Choice<'c, 'm, D> = &'c dyn Fn(Rel<'m, D>) -> Option<PathRef<'m, D>>;

/// The members of `rel` that are not known to be empty.
struct Members<'m, D: Design> {
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    children: List<'m, Rel<'m, D>, D>,
}

impl<'m, D: Design> Members<'m, D> {
    /// Adds a member's path, or else its own members' paths. In a `direction`, each member's rows stay together.
    #[doc(alias = "accumulate_append_subpath")]
    fn gather(&self, paths: &mut PathList<'m, D>, path: PathRef<'m, D>, direction: Option<Direction>) {
        match path.kind {
            PathKind::Append { children } | PathKind::MergeAppend { children }
                if direction.is_none() || children.len() == 1 =>
            {
                paths.extend(self.root.mcx, children)
            }
            _ => paths.lappend(self.root.mcx, path),
        }
    }

    fn add_unordered(&self, required_outer: Relids<'m>, choose: Choice<'_, 'm, D>) {
        let mut paths = OwnedList::new();
        for child in self.children {
            let Some(path) = choose(child) else { return };
            self.gather(&mut paths, path, None);
        }
        self.rel.add_path(self.root.mcx, append_path(self.root, self.rel, paths.share(), List::NIL, required_outer));
    }

    /// The members are appended if that gives `order` when they are read in `direction`, and are otherwise merged.
    /// There is a path for the first row, one for all, and one for the share that will be fetched.
    #[doc(alias = "generate_orderedappend_paths")]
    fn add_ordered(&self, order: PathKeys<'m, D>, direction: Option<Direction>) {
        let (&Members { root, rel, children }, fraction) = (self, self.root.tuple_fraction.get());
        let ([mut quickest, mut cheapest, mut partial], mut differ) = ([const { OwnedList::new() }; 3], false);
        let mut add = |child: Rel<'m, D>| {
            let sorted = child.both_cheapest_with_order(order, Relids::EMPTY);
            let [total, startup] = sorted.or_else(|| cheapest_alone(child).map(|path| [path; 2]))?;
            differ |= !std::ptr::eq(total, startup);
            self.gather(&mut quickest, startup, direction);
            self.gather(&mut cheapest, total, direction);
            if fraction > 0.0 {
                let share = if fraction >= 1.0 { fraction / total.rows } else { fraction };
                let sorted =
                    child.paths.iter().filter(|it| it.param.is_none() && pathkeys_contained_in(order, it.pathkeys));
                let best = sorted.min_by(|one, other| one.cost.get().compare_fraction(other.cost.get(), share));
                self.gather(&mut partial, best.unwrap_or(total), direction);
            }
            Some(())
        };
        let has_all = if direction == Some(Direction::Backward) {
            let mut forward = Buffer::with_capacity(root.mcx, children.len());
            children.iter().for_each(|child| forward.push(root.mcx, child));
            let has_all = forward.iter().rev().copied().try_for_each(&mut add);
            forward.free(root.mcx);
            has_all
        } else {
            children.iter().try_for_each(&mut add)
        };
        let make = if direction.is_some() { append_path } else { merge_append_path };
        for (paths, is_wanted) in [(quickest, true), (cheapest, differ), (partial, fraction > 0.0)] {
            if is_wanted && has_all.is_some() {
                rel.add_path(root.mcx, make(root, rel, paths.share(), order, Relids::EMPTY));
            }
        }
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

#[doc(alias = "reparameterize_path")]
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
        PathKind::SubqueryScan { subpath } => simple::subquery_scan_path(root, rel, subpath, path.pathkeys, outer),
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
#[doc(alias = "create_append_path")]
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
        (None, false) => Scan { rel, param: Some(rel.join_param_info(root.mcx, required_outer, || 0.0)) },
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
#[doc(alias = "create_merge_append_path")]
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

/// The level's LIMIT, if no join stands between it and `rel`.
pub(crate) fn rows_wanted<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> Option<f64> {
    root.limit_tuples.get().filter(|_| rel.relids == root.all_base_rels.get())
}

fn sum_children<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    children: Paths<'m, D>,
    order: PathKeys<'m, D>,
) -> (Cost, f64) {
    let limit = rows_wanted(root, rel);
    children.iter().fold((Cost::default(), 0.0), |(sum, rows), child| {
        let is_sorted = pathkeys_contained_in(order, child.pathkeys);
        let cost =
            if is_sorted { child.cost.get() } else { sort_cost(child.total_cost(), child.rows, child.width(), limit) };
        (Cost { startup: sum.startup + cost.startup, total: sum.total + cost.total }, rows + child.rows)
    })
}
