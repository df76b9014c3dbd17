//! Each layout's conformance, and its allocations against figures worked out from its description.

use std::rc::Rc;

use pgloop::layout::*;
use pgloop_conformance::check_layout;
use pgloop_list::{Erased, List, ListVar, Methods, OwnedList, Plain, Record, Recorded, Using};
use pgloop_memory::{Allocator, Context, Mcx, Meter, Traffic};

/// Pallocs, and the bytes that they ask for.
type Cost = (u64, u64);

/// The traffic of `measured`, given two lists of `len` elements that were built by appending.
fn traffic<L: Layout>(
    len: u64,
    measured: impl for<'m> FnOnce(Mcx<'m, Using<L>>, [OwnedList<'m, u64, Using<L>>; 2]),
) -> Traffic {
    let meter = Rc::new(Meter::default());
    Context::new(Allocator::Aset).observed(meter.clone()).scope(&(), |mcx, _| {
        let lists = [(); 2].map(|()| OwnedList::collect(mcx, 0..len));
        let before = meter.traffic();
        measured(mcx, lists);
        meter.traffic() - before
    })
}

fn cost(traffic: Traffic) -> Cost {
    assert_eq!(traffic.pallocs, traffic.list_pallocs);
    (traffic.pallocs, traffic.requested)
}

fn check_costs<L: Layout>(appended: fn(u64) -> Cost, copied: fn(u64) -> Cost) {
    for len in 1..=if cfg!(miri) { 2 } else { 40 } {
        let built = traffic::<L>(0, |mcx, [mut list, _]| list.append_all(mcx, 0..len));
        assert_eq!(cost(built), appended(len), "appending {len}");
        assert_eq!(cost(traffic::<L>(len, |mcx, [list, _]| _ = list.copy(mcx))), copied(len), "copying {len}");
        assert_eq!(traffic::<L>(len, |mcx, [list, _]| list.free(mcx)).pfrees, built.pallocs, "freeing {len}");
    }
}

fn cons(len: u64) -> Cost {
    (1 + len, 24 + 16 * len)
}

fn first_cell(len: u64) -> Cost {
    (len, 32 + 16 * (len - 1))
}

fn prealloc<const CELLS: u64>(len: u64) -> Cost {
    let further = len.saturating_sub(CELLS);
    (1 + further, 40 + 16 * CELLS + 16 * further)
}

fn blocks(len: u64) -> Cost {
    let further = len.div_ceil(8) - 1;
    (1 + further, 168 + 136 * further)
}

fn array_copy(len: u64) -> Cost {
    match len {
        ..=5 => (1, 64),
        6..=13 => (1, 128),
        14..=29 => (1, 256),
        _ => (1, 512),
    }
}

macro_rules! layouts {
    ($($name:ident: $layout:ty, $appended:expr, $copied:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn conforms() {
                check_layout::<$layout>();
            }

            #[test]
            fn allocates_as_described() {
                check_costs::<$layout>($appended, $copied);
            }

            #[test]
            fn is_the_same_when_erased() {
                Methods::of::<$layout>().stand_in(|| check_costs::<Erased>($appended, $copied));
            }
        }
    )*};
}

layouts! {
    cons: Cons, cons, cons;
    array: Array, |len| if len <= 5 { (1, 64) } else { (2, 64 + 16 * 8) }, array_copy;
    array_split: ArraySplit, |_| (2, 64), |len| (2, array_copy(len).1);
    array_small: ArraySmall, |len| if len == 1 { (1, 32) } else { (2, 32 + 16 * 8) }, |len| if len == 1 { (1, 32) } else { array_copy(len) };
    first_cell: FirstCell, first_cell, first_cell;
    sized: SizedList, first_cell, |len| (1, 24 + 8 * len);
    blocks: Blocks, blocks, blocks;
    prealloc4: Prealloc4, prealloc::<4>, prealloc::<4>;
    prealloc8: Prealloc8, prealloc::<8>, prealloc::<8>;
    prealloc16: Prealloc16, prealloc::<16>, prealloc::<16>;
    prealloc32: Prealloc32, prealloc::<32>, prealloc::<32>;
    prealloc8_slowcopy: Prealloc8SlowCopy, prealloc::<8>, |len| (len, 168 + 16 * (len - 1));
    prealloc8_grow: Prealloc8Grow, |_| (1, 168), |_| (1, 168);
    slim: Slim, |len| if len == 1 { (0, 0) } else { (1, 64) }, |len| if len == 1 { (0, 0) } else { (1, 8 + 8 * len) };
}

#[test]
fn growth_by_repalloc_comes_at_the_described_lengths() {
    fn growths<L: Layout>() -> Vec<u64> {
        (1..=40).filter(|&len| traffic::<L>(len - 1, |mcx, [mut list, _]| list.lappend(mcx, 0)).repallocs > 0).collect()
    }
    assert_eq!(growths::<Array>(), [17, 33]);
    assert_eq!(growths::<Prealloc8Grow>(), [9, 17, 25, 33]);
    assert_eq!(growths::<Slim>(), [8, 32]);
}

#[test]
fn making_a_list_whole_costs_as_described() {
    fn three<L: Layout>() -> Cost {
        cost(traffic::<L>(0, |mcx, _| _ = List::of(mcx, [1_u64, 2, 3])))
    }
    assert_eq!(
        [three::<Cons>(), three::<Array>(), three::<SizedList>(), three::<Slim>()],
        [(4, 72), (1, 64), (1, 48), (1, 32)]
    );
}

#[test]
fn concat_splices_or_copies_as_described() {
    fn pallocs_and_frees<L: Layout>() -> (u64, u64) {
        let traffic = traffic::<L>(10, |mcx, [mut first, second]| first.concat(mcx, second));
        (traffic.pallocs, traffic.pfrees)
    }
    assert_eq!(pallocs_and_frees::<Cons>(), (0, 0));
    assert_eq!(pallocs_and_frees::<Blocks>(), (0, 0));
    assert_eq!(pallocs_and_frees::<FirstCell>(), (1, 1));
    assert_eq!(pallocs_and_frees::<Prealloc8>(), (10, 3));
    let onto_nil = traffic::<Array>(3, |mcx, [list, _]| OwnedList::new().concat(mcx, list));
    assert_eq!(cost(onto_nil), (1, 64));
    let copied = traffic::<Array>(4, |mcx, [first, second]| _ = first.share().concat_copy(mcx, second.share()));
    assert_eq!((cost(copied), copied.repallocs), ((1, 128), 0));
}

#[test]
fn deleting_frees_a_cons_cell_and_truncating_does_not() {
    assert_eq!(traffic::<Cons>(3, |mcx, [mut list, _]| _ = list.remove(mcx, 1)).pfrees, 1);
    assert_eq!(traffic::<Cons>(1, |mcx, [mut list, _]| _ = list.pop(mcx)).pfrees, 2);
    assert_eq!(traffic::<Cons>(3, |mcx, [mut list, _]| list.truncate(mcx, 1)).pfrees, 0);
    let refilled = traffic::<Prealloc8>(8, |mcx, [mut list, _]| {
        list.remove(mcx, 2);
        list.lappend(mcx, 0);
    });
    assert_eq!(refilled, Traffic::default());
}

#[test]
fn a_variable_copies_only_after_it_is_shared() {
    let in_place = traffic::<Cons>(3, |mcx, [list, _]| ListVar::from(list).lappend(mcx, 3));
    let shared = traffic::<Cons>(3, |mcx, [list, _]| ListVar::from(list.share()).lappend(mcx, 3));
    assert_eq!((in_place.pallocs, shared.pallocs), (1, 5));
}

#[test]
fn an_iterator_outlasts_the_deletion_of_its_cell() {
    Context::new(Allocator::Malloc).scope(&(), |mcx: Mcx<'_, Using<Cons>>, _| {
        let var = ListVar::from(OwnedList::collect(mcx, 0..6_u64));
        let seen: Vec<u64> = var.iter().inspect(|&seen| var.retain(mcx, |value| value != seen)).collect();
        assert_eq!(seen, [0, 2, 4]);
    });
}

#[test]
fn an_observer_cannot_free_a_list_that_is_being_copied() {
    use std::cell::OnceCell;

    use pgloop_memory::{Event, Keepable, Kept, Observer};

    struct Reachable;
    impl Keepable for Reachable {
        type Of<'m> = (Mcx<'m, Using<Array>>, &'m ListVar<'m, u64, Using<Array>>);
    }
    struct Meddler(Rc<OnceCell<Kept<Reachable>>>);
    impl Observer for Meddler {
        fn observe(&self, event: Event) {
            if let (Event::Palloc { .. }, Some(kept)) = (event, self.0.get()) {
                kept.read(|(mcx, var)| var.take(mcx).free(mcx));
            }
        }
    }
    let kept = Kept::<Reachable>::new(Context::new(Allocator::Malloc), |mcx: Mcx<'_, Using<Array>>| {
        Ok::<_, ()>((mcx, mcx.node(ListVar::from(OwnedList::of(mcx, [1, 2, 3])))))
    });
    let kept = Rc::new(OnceCell::from(kept.unwrap()));
    let mut watched = Context::new(Allocator::Malloc).observed(Rc::new(Meddler(kept.clone())));
    let copy =
        || watched.scope(&(), |other, _| kept.get().unwrap().read(|(_, var)| var.copy_with(other, |item| item).len()));
    let refusal = std::panic::catch_unwind(std::panic::AssertUnwindSafe(copy)).unwrap_err();
    assert_eq!(refusal.downcast_ref::<&str>(), Some(&"an observer cannot read a kept tree"));
}

#[test]
fn a_wrong_layout_fails_the_suite() {
    /// Appends whatever index it is given.
    struct Forgetful;
    // SAFETY: it is wrong, but only ever passes valid arguments to `Array`, and the suite's cells are integers.
    unsafe impl Layout for Forgetful {
        const NAME: &'static str = "forgetful";
        const SUMMARY: &'static str = "";

        fn one<C: Palloc>(memory: ListMemory<'_, C>, cell: Word) -> Handle {
            Array::one(memory, cell)
        }
        unsafe fn len(list: Handle) -> usize {
            // SAFETY: the same contract.
            unsafe { Array::len(list) }
        }
        unsafe fn step(list: Handle, index: usize, place: &mut Word) -> Word {
            // SAFETY: the same contract.
            unsafe { Array::step(list, index, place) }
        }
        unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, _: usize, cell: Word) -> Handle {
            // SAFETY: the same contract.
            unsafe { Array::append(memory, list, cell) }
        }
        unsafe fn retain<C: Palloc>(
            memory: ListMemory<'_, C>,
            list: Handle,
            keep: impl FnMut(Word) -> bool,
        ) -> Option<Handle> {
            // SAFETY: the same contract.
            unsafe { Array::retain(memory, list, keep) }
        }
        unsafe fn update<C: Palloc>(
            memory: ListMemory<'_, C>,
            list: Handle,
            change: impl FnMut(Word) -> Word,
        ) -> Handle {
            // SAFETY: the same contract.
            unsafe { Array::update(memory, list, change) }
        }
        unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
            // SAFETY: the same contract.
            unsafe { Array::free(memory, list) }
        }
    }
    let failure = std::panic::catch_unwind(check_layout::<Forgetful>).unwrap_err();
    assert!(failure.downcast_ref::<String>().unwrap().starts_with("the layout forgetful is not a sequence"));
}

#[test]
fn the_recording_layout_conforms_and_notes_each_call() {
    check_layout::<Recorded>();
    Record::take();
    traffic::<Recorded>(3, |mcx, [mut kept, freed]| {
        kept.lcons(mcx, 7);
        kept.concat(mcx, freed.copy(mcx));
        kept.remove(mcx, 1);
        freed.free(mcx);
    });
    let record = Record::take();
    assert_eq!(Vec::from_iter(record.lengths), [(3, 1), (6, 1)]);
    assert_eq!(record.operations, [2, 4, 1, 0, 1, 1, 1, 1, 1]);
}

#[test]
fn the_untimed_layouts_conform() {
    check_layout::<Plain>();
    Methods::of::<Slim>().stand_in(check_layout::<Erased>);
}

fn list_pallocs_of_parsing<L: Layout>(sql: &str) -> u64 {
    Methods::of::<L>().stand_in(|| {
        let meter = Rc::new(Meter::default());
        let mut context = Context::new(Allocator::Aset).observed(meter.clone());
        context.scope(&(), |mcx: Mcx<'_, Using<Erased>>, ()| pgloop_parser::parse(mcx, sql).map(drop)).unwrap();
        meter.traffic().list_pallocs
    })
}

#[test]
fn parsing_the_pgbench_statement_makes_six_lists() {
    let sql = "SELECT abalance FROM pgbench_accounts WHERE aid = 1";
    assert_eq!((list_pallocs_of_parsing::<Array>(sql), list_pallocs_of_parsing::<Cons>(sql)), (6, 12));
}

#[test]
fn parentheses_in_a_chain_copy_nothing() {
    let flat = format!("SELECT a{}", " AND a".repeat(100));
    let nested = format!("SELECT {}a{}", "(".repeat(100), " AND a)".repeat(100));
    assert_eq!(list_pallocs_of_parsing::<Cons>(&nested), list_pallocs_of_parsing::<Cons>(&flat));
}
