//! Finds, by binary search, the cells of a table's bounds that can hold the rows that pass one test.

use std::cmp::Ordering;
use std::ops::Range;

use pgloop_catalog::{BoundValue, Bounds, Catalog, Partitions};
use pgloop_nodes::expr::Datum;
use pgloop_nodes::plan::KeyTest;
use pgloop_values::compare_bound;

/// Where rows can be.
#[derive(Default)]
pub(super) struct Span {
    pub(super) cells: Range<usize>,
    /// One of `cells` that is left out.
    pub(super) except: Option<usize>,
    /// In the partition that lists null.
    pub(super) null: bool,
    /// Whether they can be in the default partition, even if each of `cells` belongs to another.
    pub(super) default: bool,
}

impl Span {
    /// The rows with no null key.
    pub(super) fn not_null(partitions: &Partitions) -> Span {
        let count = match &partitions.bounds {
            Bounds::Range { owners, .. } => owners.len(),
            Bounds::List { owners, .. } => owners.len(),
            Bounds::Hash { .. } | Bounds::Unknown => partitions.oids.len(),
        };
        Span { cells: 0..count, default: true, ..Span::default() }
    }

    /// The rows with a null in a range's key or a list's.
    pub(super) fn null(partitions: &Partitions) -> Span {
        let null = matches!(partitions.bounds, Bounds::List { null: Some(_), .. });
        Span { null, default: !null, ..Span::default() }
    }

    /// The rows whose keys hash to `hash`.
    pub(super) fn hashed(residues: &[(u32, u32)], hash: u64) -> Span {
        // Each modulus divides the next, so there are few.
        let mut start = 0;
        while let Some(&(modulus, _)) = residues.get(start) {
            if let Ok(cell) = residues.binary_search(&(modulus, (hash % u64::from(modulus)) as u32)) {
                return Span { cells: cell..cell + 1, ..Span::default() };
            }
            start = residues.partition_point(|residue| residue.0 <= modulus);
        }
        Span::default()
    }

    /// The rows whose leading keys pass `test` against `values`; `None` if those cannot be placed among the bounds.
    pub(super) fn compared(
        catalog: &Catalog,
        partitions: &Partitions,
        test: KeyTest,
        values: &[Datum<'_>],
    ) -> Option<Span> {
        let order = |bound: &[BoundValue]| {
            let keys = bound.iter().zip(values).zip(&partitions.orders);
            let mut keys = keys.map(|((bound, &value), &order)| compare_bound(catalog, bound, value, order));
            keys.find(|found| *found != Some(Ordering::Equal)).unwrap_or(Some(Ordering::Equal))
        };
        match &partitions.bounds {
            Bounds::Range { edges, .. } => {
                let equal = equal_range(edges, |edge| order(edge))?;
                let cells = range_cells(edges, equal, test, values.len());
                // A key that is not tested may be null, and such rows go to the default partition.
                Some(Span { cells, default: values.len() < partitions.orders.len(), ..Span::default() })
            }
            Bounds::List { values: listed, is_keys_order, .. } => {
                let Range { start, end } = equal_range(listed, |value| order(std::slice::from_ref(value)))?;
                let cells = match test {
                    KeyTest::Equal => start..end,
                    KeyTest::Unequal => 0..listed.len(),
                    _ if !is_keys_order => return None,
                    KeyTest::Less => 0..start,
                    KeyTest::LessOrEqual => 0..end,
                    KeyTest::GreaterOrEqual => start..listed.len(),
                    KeyTest::Greater => end..listed.len(),
                };
                let except = Some(start).filter(|_| test == KeyTest::Unequal && start < end);
                Some(Span { cells, except, null: false, default: test != KeyTest::Equal || start == end })
            }
            Bounds::Hash { .. } | Bounds::Unknown => None,
        }
    }
}

/// The places of the items that `order` calls equal, or the empty range where they would be.
fn equal_range<T>(items: &[T], order: impl Fn(&T) -> Option<Ordering>) -> Option<Range<usize>> {
    let mut is_known = true;
    let mut count = |is_before: fn(Ordering) -> bool| {
        items.partition_point(|item| {
            let found = order(item);
            is_known &= found.is_some();
            found.is_some_and(is_before)
        })
    };
    let range = count(Ordering::is_lt)..count(Ordering::is_le);
    is_known.then_some(range)
}

/// The cells of range bounds that pass `test`. `equal` has the bounds whose first `keys` values are the tested ones.
fn range_cells(edges: &[Vec<BoundValue>], equal: Range<usize>, test: KeyTest, keys: usize) -> Range<usize> {
    let has = |edge: usize, key: usize, end: BoundValue| edges.get(edge).and_then(|edge| edge.get(key)) == Some(&end);
    let is_whole = edges.first().is_none_or(|edge| edge.len() == keys);
    // No row lies below an edge at MINVALUE, or above one at MAXVALUE.
    let bottom = usize::from(has(0, keys - 1, BoundValue::Least));
    let top = edges.len() - usize::from(has(edges.len().wrapping_sub(1), keys - 1, BoundValue::Greatest));
    let (first, last) = match test {
        KeyTest::Equal if is_whole => (equal.end, equal.end),
        KeyTest::Equal => {
            (equal.start + usize::from(!equal.is_empty() && has(equal.start, keys, BoundValue::Least)), equal.end)
        }
        KeyTest::Less => (bottom, equal.start),
        KeyTest::LessOrEqual => (bottom, equal.end),
        KeyTest::GreaterOrEqual if !is_whole => (equal.start, top),
        KeyTest::GreaterOrEqual | KeyTest::Greater => (equal.end, top),
        KeyTest::Unequal => (0, edges.len()),
    };
    first..last + 1
}
