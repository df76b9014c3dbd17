//! The checks that every layout must pass: random operations, replayed against `Vec`.
//!
//! Run it under AddressSanitizer too. Only the `malloc` context lets that see a stray access.

use std::cmp::Reverse;

use pgloop_list::{Design, Layout, List, ListVar, OwnedList, Using};
use pgloop_memory::{Allocator, Context, Mcx};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const LISTS: usize = 3;
const CASES: u32 = if cfg!(miri) { 1 } else { 96 };
const MAX_OPERATIONS: usize = 80;

/// Checks that the layout `L` behaves as a sequence under every allocator. The cases are seeded, so they repeat.
///
/// # Panics
/// If it does not, with the shortest failing series of operations that was found.
pub fn check_layout<L: Layout>() {
    let config = Config { cases: CASES, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let cases =
        (prop::sample::select(Allocator::ALL), prop::collection::vec((0..LISTS, operation()), 0..MAX_OPERATIONS));
    let outcome = TestRunner::new(config).run(&cases, |(allocator, operations)| {
        Context::new(allocator).scope(&(), |mcx: Mcx<'_, Using<L>>, _| replay(mcx, &operations));
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("the layout {} is not a sequence: {failure}", L::NAME);
    }
    for &allocator in if cfg!(miri) { &Allocator::ALL[..1] } else { Allocator::ALL } {
        Context::new(allocator).scope(&(), |mcx: Mcx<'_, Using<L>>, _| {
            check_nested_lists(mcx);
            check_worklist(mcx);
        });
    }
}

/// A `usize` is a position, taken modulo what the list allows.
#[derive(Clone, Debug)]
enum Operation {
    Append(Vec<u64>),
    Prepend(u64),
    Insert(usize, u64),
    MakeThree([u64; 3]),
    Remove(usize),
    Truncate(usize),
    RetainMultiples(u64),
    Invert,
    Sort,
    Free,
    /// Takes over the next list.
    Concat,
    /// Shares the next list, and appends a copy of it.
    Extend,
    /// Shares this list and the next, and becomes a copy of both.
    ConcatCopy,
    /// Becomes a copy of a part of the next list.
    CopyRange(usize, usize),
    /// Goes to another context and back.
    CopyAcross,
}

fn operation() -> impl Strategy<Value = Operation> {
    let value = || prop_oneof![0..4_u64, any::<u64>(), Just(1 << 63), Just(u64::MAX)];
    let position = || 0..1000_usize;
    prop_oneof![
        4 => prop::collection::vec(value(), 1..3).prop_map(Operation::Append),
        2 => prop::collection::vec(value(), 1..40).prop_map(Operation::Append),
        2 => value().prop_map(Operation::Prepend),
        2 => (position(), value()).prop_map(|(at, value)| Operation::Insert(at, value)),
        1 => [value(), value(), value()].prop_map(Operation::MakeThree),
        3 => position().prop_map(Operation::Remove),
        1 => position().prop_map(Operation::Truncate),
        1 => (1..4_u64).prop_map(Operation::RetainMultiples),
        1 => Just(Operation::Invert),
        1 => Just(Operation::Sort),
        1 => Just(Operation::Free),
        2 => Just(Operation::Concat),
        1 => Just(Operation::Extend),
        1 => Just(Operation::ConcatCopy),
        2 => (position(), position()).prop_map(|(start, count)| Operation::CopyRange(start, count)),
        1 => Just(Operation::CopyAcross),
    ]
}

/// A list, and what it should hold.
#[derive(Default)]
struct Modelled<'m, D: Design> {
    list: OwnedList<'m, u64, D>,
    model: Vec<u64>,
}

fn replay<'m, D: Design>(mcx: Mcx<'m, D>, operations: &[(usize, Operation)]) {
    let mut lists: [Modelled<'m, D>; LISTS] = Default::default();
    let mut shared = Vec::new();
    for (target, operation) in operations {
        let [own, next] = lists.get_disjoint_mut([*target, (target + 1) % LISTS]).expect("two different lists");
        own.apply(mcx, operation, next, &mut shared);
        lists.iter().for_each(Modelled::check);
    }
    for (list, model) in shared {
        assert_eq!(list.iter().collect::<Vec<_>>(), model, "a shared list changed");
    }
}

impl<'m, D: Design> Modelled<'m, D> {
    fn apply(
        &mut self,
        mcx: Mcx<'m, D>,
        operation: &Operation,
        next: &mut Self,
        shared: &mut Vec<(List<'m, u64, D>, Vec<u64>)>,
    ) {
        let Modelled { list, model } = self;
        let places = model.len() + 1;
        match *operation {
            Operation::Append(ref values) => {
                list.append_all(mcx, values.iter().copied());
                model.extend(values);
            }
            Operation::Prepend(value) => {
                list.lcons(mcx, value);
                model.insert(0, value);
            }
            Operation::Insert(at, value) => {
                list.insert(mcx, at % places, value);
                model.insert(at % places, value);
            }
            Operation::MakeThree(values) => (*list, *model) = (OwnedList::of(mcx, values), values.into()),
            Operation::Remove(at) => {
                let expected = (at % places < model.len()).then(|| model.remove(at % places));
                assert_eq!(list.remove(mcx, at % places), expected);
            }
            Operation::Truncate(len) => {
                list.truncate(mcx, len % places);
                model.truncate(len % places);
            }
            Operation::RetainMultiples(divisor) => {
                let mut asked = Vec::new();
                list.retain(mcx, |value| asked.push_mut(value).is_multiple_of(divisor));
                assert_eq!(asked, *model, "retain must ask once for each cell, in order");
                model.retain(|value| value.is_multiple_of(divisor));
            }
            Operation::Invert => {
                list.update(mcx, |value| !value);
                model.iter_mut().for_each(|value| *value = !*value);
            }
            Operation::Sort => {
                list.sort_by(mcx, |left, right| right.cmp(&left));
                model.sort_by_key(|&value| Reverse(value));
            }
            Operation::Free => {
                list.take().free(mcx);
                model.clear();
            }
            Operation::Concat => {
                list.concat(mcx, next.list.take());
                model.append(&mut next.model);
            }
            Operation::Extend => {
                let (source, values) = shared.push_mut((next.list.take().share(), std::mem::take(&mut next.model)));
                list.extend(mcx, *source);
                model.extend(&*values);
            }
            Operation::ConcatCopy => {
                let (first, second) = (list.take().share(), next.list.take().share());
                shared.extend([(first, model.clone()), (second, next.model.clone())]);
                *list = first.concat_copy(mcx, second);
                model.append(&mut next.model);
            }
            Operation::CopyRange(start, count) => {
                let start = start % (next.model.len() + 1);
                let end = start + count % (next.model.len() - start + 1);
                (*list, *model) = (next.list.copy_range(mcx, start..end), next.model[start..end].into());
            }
            Operation::CopyAcross => Context::new(Allocator::Malloc).scope(&(), |other: Mcx<'_, D>, _| {
                *list = list.copy_with(other, |value| !value).copy_with(mcx, |value| !value);
            }),
        }
    }

    fn check(&self) {
        let Modelled { list, model } = self;
        assert_eq!(list.iter().collect::<Vec<_>>(), *model);
        assert_eq!(
            (list.len(), list.first(), list.last()),
            (model.len(), model.first().copied(), model.last().copied())
        );
        assert_eq!(list.single(), model.first().copied().filter(|_| model.len() == 1));
        for index in [1, model.len() / 2, model.len()] {
            assert_eq!(list.nth(index), model.get(index).copied(), "nth({index})");
        }
    }
}

/// Cells may hold pointers, and the handles of other lists.
fn check_nested_lists<D: Design>(mcx: Mcx<'_, D>) {
    let inner = [0, 1, 2, 9].map(|len| List::collect(mcx, (0..len).map(|value| mcx.node(value))));
    for list in inner {
        assert_eq!(List::of(mcx, [List::of(mcx, [list])]).single().and_then(|middle| middle.single()), Some(list));
    }
    let sums = List::of(mcx, inner).iter().map(|list| list.iter().sum()).collect::<Vec<u64>>();
    assert_eq!(sums, [0, 0, 1, 36]);
}

/// An iterator's place must outlast appends that move the list.
fn check_worklist<D: Design>(mcx: Mcx<'_, D>) {
    let worklist = ListVar::from(OwnedList::of(mcx, [1_u64]));
    let mut snapshot = List::NIL;
    let mut seen = Vec::new();
    for value in &worklist {
        seen.push(value);
        if value == 20 {
            snapshot = worklist.get();
        }
        if value < 100 {
            worklist.lappend(mcx, 2 * value);
            worklist.lappend(mcx, 2 * value + 1);
        }
    }
    assert_eq!(seen, (1..200).collect::<Vec<_>>(), "a worklist must visit what is appended to it");
    assert_eq!(snapshot.iter().collect::<Vec<_>>(), (1..40).collect::<Vec<_>>(), "a shared list changed");
}
