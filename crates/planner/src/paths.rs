//! Keeps the paths of a relation that no other path beats, and picks the cheapest.

use std::cmp::Ordering;

use pgloop_memory::Owned;
use pgloop_nodes::prelude::*;

use crate::order::{KeyOrder, compare_pathkeys, pathkeys_contained_in};
use crate::state::{Cost, Path, PathKeys, PathRef, Rel, RelOptInfo, Relids};

/// Costs within this factor of each other count as the same.
const FUZZ: f64 = 1.01;
/// Breaks ties between paths that are alike in all else, without heeding rounding errors.
const TIE_FUZZ: f64 = 1.000_000_000_1;

/// Which of a path's two costs matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Criterion {
    Total,
    Startup,
}

impl Criterion {
    pub(crate) const BOTH: [Criterion; 2] = [Criterion::Total, Criterion::Startup];
}

impl Cost {
    /// Compares by `criterion`, and then by the other cost.
    #[inline]
    pub(crate) fn compare(self, other: Cost, criterion: Criterion) -> Ordering {
        let order = |own: f64, other: f64| (own > other).cmp(&(own < other));
        let (startup, total) = (order(self.startup, other.startup), order(self.total, other.total));
        if criterion == Criterion::Startup { startup.then(total) } else { total.then(startup) }
    }

    /// Compares the costs of fetching a share of the rows; a share outside (0, 1) means all.
    pub(crate) fn compare_fraction(self, other: Cost, fraction: f64) -> Ordering {
        if fraction <= 0.0 || fraction >= 1.0 {
            return self.compare(other, Criterion::Total);
        }
        let part = |cost: Cost| cost.startup + fraction * (cost.total - cost.startup);
        part(self).total_cmp(&part(other))
    }

    /// `quick_start` says whose startup cost is of interest.
    #[inline(always)]
    #[doc(alias = "compare_path_costs_fuzzily")]
    fn compare_fuzzily(self, other: Cost, fuzz: f64, quick_start: impl Fn(usize) -> bool) -> Leads {
        let (starts_sooner, starts_later) =
            (|| other.startup > self.startup * fuzz, || self.startup > other.startup * fuzz);
        if self.total > other.total * fuzz {
            if quick_start(0) && starts_sooner() { Leads::BOTH } else { Leads::SECOND }
        } else if other.total > self.total * fuzz {
            if quick_start(1) && starts_later() { Leads::BOTH } else { Leads::FIRST }
        } else {
            Leads::of(starts_sooner(), starts_later())
        }
    }
}

/// Which of two paths are better in some respect.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Leads(u8);

impl Leads {
    const NEITHER: Leads = Leads(0);
    const FIRST: Leads = Leads(1);
    const SECOND: Leads = Leads(2);
    const BOTH: Leads = Leads(3);

    #[inline(always)]
    fn of(first: bool, second: bool) -> Leads {
        Leads(u8::from(first) | u8::from(second) << 1)
    }

    #[inline(always)]
    fn and(self, other: Leads) -> Leads {
        Leads(self.0 | other.0)
    }
}

impl<'m, D: Design> RelOptInfo<'m, D> {
    /// Offers a new path. It is freed if another beats it; those that it beats leave the list, but may be in use.
    #[inline(always)]
    pub(crate) fn add_path(&self, mcx: Mcx<'m, D>, path: Path<'m, D>) {
        let path = Owned::new(mcx, path);
        match self.make_room(mcx, &path) {
            Some(position) => self.paths.edit(mcx, |paths| paths.insert(mcx, position, path.share())),
            None => path.free(mcx),
        }
    }

    /// Offers a path that something else may refer to.
    #[inline(always)]
    pub(crate) fn add_shared_path(&self, mcx: Mcx<'m, D>, path: PathRef<'m, D>) {
        if let Some(position) = self.make_room(mcx, path) {
            self.paths.edit(mcx, |paths| paths.insert(mcx, position, path));
        }
    }

    /// Drops the paths that `new` beats, and says where it goes, unless it is beaten itself.
    #[inline(always)]
    fn make_room(&self, mcx: Mcx<'m, D>, new: &Path<'m, D>) -> Option<usize> {
        if self.paths.is_empty() { Some(0) } else { self.make_room_among_others(mcx, new) }
    }

    #[inline(never)]
    fn make_room_among_others(&self, mcx: Mcx<'m, D>, new: &Path<'m, D>) -> Option<usize> {
        let mut position = 0;
        for (at, old) in self.paths.iter().enumerate() {
            match self.rank(new, old) {
                Leads::FIRST => return self.drop_beaten(mcx, new, at, position),
                Leads::SECOND => return None,
                _ if new.total_cost() >= old.total_cost() => position = at + 1,
                _ => {}
            }
        }
        Some(position)
    }

    /// Goes on from `first`, the place of the first path that `new` beats.
    #[inline(never)]
    fn drop_beaten(&self, mcx: Mcx<'m, D>, new: &Path<'m, D>, first: usize, mut position: usize) -> Option<usize> {
        let (mut beaten, mut seen, mut kept) = (false, 0, first);
        self.paths.retain(mcx, |old| {
            seen += 1;
            if seen <= first + 1 || beaten {
                return seen != first + 1;
            }
            match self.rank(new, old) {
                Leads::FIRST => return false,
                Leads::SECOND => beaten = true,
                _ => {}
            }
            kept += 1;
            if new.total_cost() >= old.total_cost() {
                position = kept;
            }
            true
        });
        (!beaten).then_some(position)
    }

    /// Compares parameters, order, cost and rows. Of two paths that are alike in all, the old one leads.
    #[inline(always)]
    fn rank(&self, new: &Path<'m, D>, old: &Path<'m, D>) -> Leads {
        // The order of a parameterized path is of no use, since it will be the inner side of a nested loop.
        let mut leads = match (new.param, old.param) {
            (None, None) => match compare_pathkeys(new.pathkeys, old.pathkeys) {
                KeyOrder::Equal => Leads::NEITHER,
                KeyOrder::FirstIsLonger => Leads::FIRST,
                KeyOrder::SecondIsLonger => Leads::SECOND,
                KeyOrder::Different => return Leads::BOTH,
            },
            (None, Some(_)) => Leads::FIRST,
            (Some(_), None) => Leads::SECOND,
            (Some(new), Some(old)) => {
                let (new, old) = (new.required_outer, old.required_outer);
                Leads::of(!old.is_subset(new), !new.is_subset(old))
            }
        };
        if new.rows != old.rows {
            leads = leads.and(if new.rows < old.rows { Leads::FIRST } else { Leads::SECOND });
        }
        let quick_start = |which: usize| self.wants_quick_start([new, old][which].param.is_some());
        let costs = |fuzz| new.cost.get().compare_fuzzily(old.cost.get(), fuzz, quick_start);
        match leads.and(costs(FUZZ)) {
            Leads::NEITHER if costs(TIE_FUZZ) == Leads::FIRST => Leads::FIRST,
            Leads::NEITHER => Leads::SECOND,
            leads => leads,
        }
    }

    #[inline]
    fn wants_quick_start(&self, parameterized: bool) -> bool {
        if parameterized { self.consider_param_startup.get() } else { self.consider_startup }
    }

    /// Whether a path that costs at least `cost` could be kept, and so is worth making.
    #[inline(always)]
    #[doc(alias = "add_path_precheck")]
    pub(crate) fn could_keep(&self, cost: Cost, pathkeys: PathKeys<'m, D>, required_outer: Relids<'_>) -> bool {
        let parameterized = !required_outer.is_empty();
        let quick_start = self.wants_quick_start(parameterized);
        for old in &self.paths {
            if cost.total <= old.total_cost() * FUZZ {
                break;
            }
            if (!quick_start || cost.startup > old.startup_cost() * FUZZ)
                && match old.param {
                    None => !parameterized && pathkeys_contained_in(pathkeys, old.pathkeys),
                    Some(param) => parameterized && param.required_outer == required_outer,
                }
            {
                return false;
            }
        }
        true
    }

    /// Picks the cheapest paths. If all have parameters, the cheapest in total is the best of the least demanding.
    pub(crate) fn set_cheapest(&self, mcx: Mcx<'m, D>) {
        let Some(only) = self.paths.single().filter(|only| only.param.is_none()) else {
            return self.choose_cheapest(mcx);
        };
        self.cheapest_startup.set(Some(only));
        self.cheapest_total.set(Some(only));
        self.cheapest_unique.set(None);
        self.cheapest_parameterized.set(List::of(mcx, [only]));
    }

    #[inline(never)]
    fn choose_cheapest(&self, mcx: Mcx<'m, D>) {
        let (mut startup, mut total, mut least_demanding) = (None, None, None::<PathRef<'m, D>>);
        let mut parameterized = OwnedList::new();
        for path in &self.paths {
            if path.param.is_none() {
                keep_better(&mut startup, path, Criterion::Startup);
                keep_better(&mut total, path, Criterion::Total);
                continue;
            }
            parameterized.lappend(mcx, path);
            let is_better = |best: PathRef<'m, D>| {
                let by_cost = || path.cost.get().compare(best.cost.get(), Criterion::Total);
                compare_sets(path.required_outer(), best.required_outer())
                    .is_some_and(|by| by.then_with(by_cost).is_lt())
            };
            if total.is_none() && least_demanding.is_none_or(is_better) {
                least_demanding = Some(path);
            }
        }
        if let Some(total) = total {
            parameterized.lcons(mcx, total);
        }
        self.cheapest_startup.set(startup);
        self.cheapest_total.set(total.or(least_demanding));
        self.cheapest_unique.set(None);
        self.cheapest_parameterized.set(parameterized.share());
    }

    /// The cheapest path that has an order and needs no relations but `allowed_outer`.
    #[doc(alias = "get_cheapest_path_for_pathkeys")]
    pub(crate) fn cheapest_with_order(
        &self,
        pathkeys: PathKeys<'m, D>,
        allowed_outer: Relids<'m>,
        criterion: Criterion,
    ) -> Option<PathRef<'m, D>> {
        self.both_cheapest_with_order(pathkeys, allowed_outer).map(|both| both[criterion as usize])
    }

    /// The same by each of [`Criterion::BOTH`], in one pass.
    #[inline]
    pub(crate) fn both_cheapest_with_order(
        &self,
        pathkeys: PathKeys<'m, D>,
        allowed_outer: Relids<'m>,
    ) -> Option<[PathRef<'m, D>; 2]> {
        let mut both = None;
        for path in &self.paths {
            if !pathkeys_contained_in(pathkeys, path.pathkeys) || !path.required_outer().is_subset(allowed_outer) {
                continue;
            }
            for (best, criterion) in both.get_or_insert([path; 2]).iter_mut().zip(Criterion::BOTH) {
                if path.cost.get().compare(best.cost.get(), criterion).is_lt() {
                    *best = path;
                }
            }
        }
        both
    }
}

/// Of two paths that cost the same, the better sorted wins.
#[inline]
fn keep_better<'m, D: Design>(best: &mut Option<PathRef<'m, D>>, path: PathRef<'m, D>, criterion: Criterion) {
    let is_better = |best: PathRef<'m, D>| match path.cost.get().compare(best.cost.get(), criterion) {
        Ordering::Equal => compare_pathkeys(path.pathkeys, best.pathkeys) == KeyOrder::FirstIsLonger,
        order => order.is_lt(),
    };
    if best.is_none_or(is_better) {
        *best = Some(path);
    }
}

/// `Less` for a proper subset, and `None` if neither holds the other.
#[inline]
fn compare_sets(first: Relids<'_>, second: Relids<'_>) -> Option<Ordering> {
    match (first.is_subset(second), second.is_subset(first)) {
        (false, false) => None,
        (within, around) => Some(around.cmp(&within)),
    }
}

/// The best path for a reader that fetches only some rows: a share of them if below 1, their number otherwise.
#[doc(alias = "get_cheapest_fractional_path")]
pub(crate) fn cheapest_for_fraction<D: Design>(rel: Rel<'_, D>, tuple_fraction: f64) -> PathRef<'_, D> {
    let mut best = rel.cheapest();
    if tuple_fraction > 0.0 {
        let share = if tuple_fraction >= 1.0 && best.rows > 0.0 { tuple_fraction / best.rows } else { tuple_fraction };
        for path in rel.paths.iter().filter(|path| path.param.is_none()) {
            if path.cost.get().compare_fraction(best.cost.get(), share).is_lt() {
                best = path;
            }
        }
    }
    best
}
