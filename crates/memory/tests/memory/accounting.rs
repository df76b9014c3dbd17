//! Each allocator's sizes and rules, against a server's.

use std::rc::Rc;

use pgloop_base::{SqlState, abort};
use pgloop_memory::{Allocator, Buffer, Context, Inline, Keepable, Kept, Mcx, Meter, Owned, Sizes, Str, Tuning};

use crate::Memory;

fn palloc(mcx: Memory<'_>, size: usize) -> Buffer<'_, u8> {
    Buffer::with_capacity(mcx, size)
}

fn consumed(allocator: Allocator, sizes: Sizes, size: usize) -> usize {
    let meter = Rc::new(Meter::default());
    Context::with_sizes(allocator, sizes).observed(meter.clone()).scope(&(), |mcx, _| {
        palloc(mcx, size);
        meter.live()
    })
}

/// The bytes held after each new block, as 64-byte chunks are added.
fn growth(allocator: Allocator, sizes: Sizes, blocks: usize) -> Vec<usize> {
    let mut context = Context::with_sizes(allocator, sizes);
    let mut held = Vec::new();
    while held.len() < blocks {
        context.lend(&(), |mcx, _| _ = palloc(mcx, 64));
        held.push(context.usage().held);
        held.dedup();
    }
    held
}

#[test]
fn a_chunk_takes_its_header_and_rounding() {
    let expected = [
        (Allocator::Aset, [16, 72, 136]),
        (Allocator::Aset15, [24, 80, 144]),
        (Allocator::Bump, [8, 64, 72]),
        (Allocator::Malloc, [25, 88, 89]),
        (Allocator::Mimalloc, [25, 88, 89]),
        (Allocator::AsetMimalloc, [16, 72, 136]),
        (Allocator::Generation, [16, 72, 80]),
        (Allocator::Generation15, [32, 88, 96]),
        (Allocator::GenerationSearch, [24, 80, 88]),
        (Allocator::GenerationSearchCached, [24, 80, 88]),
        (Allocator::AsetNofree, [16, 72, 80]),
    ];
    assert_eq!(expected.map(|(allocator, _)| allocator), Allocator::ALL);
    for (allocator, bytes) in expected {
        assert_eq!([1, 64, 65].map(|size| consumed(allocator, Sizes::Default, size)), bytes, "{allocator}");
    }
}

#[test]
fn past_the_chunk_limit_aset_rounds_only_to_8() {
    assert_eq!([4097, 8192, 8193].map(|size| consumed(Allocator::Aset, Sizes::Default, size)), [8200, 8200, 8208]);
    assert_eq!([513, 1025].map(|size| consumed(Allocator::Aset, Sizes::Small, size)), [1032, 1040]);
}

#[test]
fn the_block_after_the_keeper_has_the_first_size_again() {
    for allocator in [Allocator::Aset, Allocator::Generation, Allocator::Bump] {
        assert_eq!(growth(allocator, Sizes::Default, 4), [8 << 10, 16 << 10, 32 << 10, 64 << 10], "{allocator}");
    }
    assert_eq!(growth(Allocator::Aset, Sizes::Small, 6), [1 << 10, 2 << 10, 4 << 10, 8 << 10, 16 << 10, 24 << 10]);
}

#[test]
fn tuning_changes_the_default_sizes_and_the_chunk_limit() {
    let held = |tuning, sizes, size, count| {
        let mut context = Context::tuned(Allocator::Aset, Sizes::Default, tuning).sibling(sizes);
        context.lend(&(), |mcx, _| (0..count).for_each(|_| _ = palloc(mcx, size)));
        context.usage().held
    };
    let first = Tuning::new(Some(64 << 10), None, None).unwrap();
    assert_eq!([Sizes::Default, Sizes::Small].map(|sizes| held(first, sizes, 8, 1)), [64 << 10, 1 << 10]);
    assert_eq!(held(first, Sizes::Default, 1024, 64), 128 << 10);
    assert_eq!(held(Tuning::new(None, Some(8 << 10), None).unwrap(), Sizes::Default, 1024, 22), 32 << 10);

    // A block of its own has 48 bytes of headers.
    let limit = |limit| Tuning::new(None, None, Some(limit)).unwrap();
    assert_eq!([100, 101].map(|size| held(limit(100), Sizes::Default, size, 1)), [8192, 8192 + 104 + 48]);
    assert_eq!([8192, 32 << 10].map(|most| held(limit(most), Sizes::Default, 9000, 1)), [8192 + 9048, 8192 + 32_768]);
}

#[test]
fn tuning_that_cannot_work_is_refused() {
    let refusal = |first, largest, limit| Tuning::new(first, largest, limit).unwrap_err();
    assert!(refusal(Some(1000), None, None).starts_with("--first-block is a multiple of 8"));
    assert!(refusal(None, Some(1 << 40), None).starts_with("--max-block is a multiple of 8"));
    assert!(refusal(None, Some(4096), None).contains("larger than --max-block"));
    assert!(refusal(None, Some(8192), Some(4096)).starts_with("four chunks"));
    assert!(refusal(None, None, Some(u64::MAX)).starts_with("--chunk-limit is at most"));
}

#[test]
fn the_keeper_has_room_for_what_a_server_has() {
    // 8,192 bytes less 240 hold 497 chunks of 16.
    for (chunks, held) in [(497, 8 << 10), (498, 16 << 10)] {
        let mut context = Context::new(Allocator::Aset);
        context.lend(&(), |mcx, _| (0..chunks).for_each(|_| _ = palloc(mcx, 8)));
        assert_eq!(context.usage().held, held);
    }
}

#[test]
fn aset_reuses_the_last_freed_chunk_of_a_class_and_the_tails_of_blocks() {
    Context::new(Allocator::Aset).scope(&(), |mcx, _| {
        let [first, second] = [palloc(mcx, 40), palloc(mcx, 64)];
        let addresses = [second.as_ptr(), first.as_ptr()];
        first.free(mcx);
        second.free(mcx);
        assert_eq!([palloc(mcx, 33).as_ptr(), palloc(mcx, 50).as_ptr()], addresses);

        palloc(mcx, 8192);
        assert_eq!(palloc(mcx, 4096).as_ptr().addr(), addresses[0].addr() + 72);
    });
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn generation_frees_a_block_when_its_chunks_are_freed_and_keeps_one_spare() {
    for &allocator in Allocator::ALL.iter().filter(|allocator| allocator.name().starts_with("generation")) {
        let mut context = Context::with_sizes(allocator, Sizes::Small);
        context.lend(&(), |mcx: Memory<'_>, _| {
            let chunks: Vec<_> = (0..5_000).map(|_| Owned::new(mcx, [0_u64; 8])).collect();
            chunks.into_iter().for_each(|chunk| chunk.free(mcx));
        });
        // The keeper and a spare; from 17 the current block stays too.
        let held = if allocator == Allocator::Generation { 10 << 10 } else { 2 << 10 };
        assert_eq!(context.usage().held, held, "{allocator}");
        assert!(context.usage().peak_held > 5_000 * 72);
    }
}

#[test]
fn a_reset_deletes_children_and_a_deleted_context_is_reused() {
    let first_chunk = |context: &mut Context| context.lend(&(), |mcx, _| palloc(mcx, 8).as_ptr().addr());
    let mut parent = Context::new(Allocator::Aset);
    let child = parent.add_child(Sizes::Small);
    child.add_child(Sizes::Default);
    let address = first_chunk(child);
    assert_eq!(parent.usage().held, (8 + 1 + 8) << 10);

    parent.reset();
    assert_eq!((parent.children().len(), parent.usage().held), (0, 8 << 10));
    assert_eq!(first_chunk(parent.add_child(Sizes::StartSmall)), address);
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn more_deleted_contexts_than_the_free_list_holds_are_freed() {
    let mut parent = Context::new(Allocator::Aset);
    for _ in 0..2 {
        (0..250).for_each(|_| _ = parent.add_child(Sizes::Small));
        assert_eq!(parent.usage().held, (8 + 250) << 10);
        parent.reset();
    }
}

#[test]
fn an_observer_sees_inlined_pallocs_and_those_of_children() {
    let meter = Rc::new(Meter::default());
    let mut context = Context::new(Allocator::Bump).observed(meter.clone());
    context.add_child(Sizes::Small).lend(&(), |mcx: Mcx<'_, Inline>, _| _ = mcx.node(1_u32));
    context.lend(&(), |mcx: Mcx<'_, Inline>, _| _ = mcx.list_memory().palloc(20));
    let traffic = meter.traffic();
    assert_eq!((traffic.pallocs, traffic.list_pallocs, traffic.requested, traffic.consumed), (2, 1, 24, 32));
    context.reset();
    assert_eq!((meter.live(), meter.take_peak()), (0, 32));
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn past_a_limit_the_statement_fails_and_the_context_goes_on() {
    for &allocator in Allocator::ALL {
        let mut context = Context::new(allocator);
        for (size, count) in [(1 << 30, 1), (usize::MAX, 1), (1 << 29, 4)] {
            let attempt = || Ok(context.scope(&(), |mcx, _| (0..count).for_each(|_| _ = palloc(mcx, size))));
            assert_eq!(abort::catch(attempt).unwrap_err().sqlstate(), SqlState::OUT_OF_MEMORY, "{allocator}");
        }
        assert_eq!(context.scope(&(), |mcx: Memory<'_>, _| *mcx.node(7)), 7);
        assert!(context.usage().held <= 8 << 10);
    }
}

#[test]
fn a_kept_tree_outlasts_the_context_that_it_was_copied_from() {
    struct Text;
    impl Keepable for Text {
        type Of<'m> = Str<'m>;
    }
    let kept = crate::in_context(|mcx| {
        let text = mcx.str("kept");
        Kept::<Text>::new(Context::new(Allocator::Malloc), |own: Memory<'_>| Ok::<_, ()>(own.name(text.name())))
    });
    assert!(kept.unwrap().read(|text| text == "kept"));
}
