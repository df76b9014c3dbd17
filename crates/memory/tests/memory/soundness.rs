//! What safe code must not be able to do. Miri sees more of these than a plain run does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use pgloop_memory::{Allocator, Buffer, Context, Event, Observer, OwnedBitset, StrBuf};

use crate::Memory;

struct PanicsOnRepalloc;

impl Observer for PanicsOnRepalloc {
    fn observe(&self, event: Event) {
        assert!(!matches!(event, Event::Repalloc { .. }));
    }
}

#[test]
fn a_panic_after_a_repalloc_leaves_no_pointer_to_the_old_chunk() {
    Context::new(Allocator::Aset).observed(Rc::new(PanicsOnRepalloc)).scope(&(), |mcx: Memory<'_>, _| {
        let mut buffer = Buffer::filled(mcx, 8, 7_u64);
        assert!(catch_unwind(AssertUnwindSafe(|| buffer.push(mcx, 7))).is_err());
        assert_eq!(*buffer, []);

        let mut text = StrBuf::with_capacity(mcx, 0);
        assert!(catch_unwind(AssertUnwindSafe(|| text.push_str("é"))).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| text.push_str("aéééééé"))).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| text.finish())).is_err());
    });
}

#[test]
fn a_filled_buffer_and_a_set_of_one_word_reach_their_headers_to_be_freed() {
    Context::new(Allocator::Aset).scope(&(), |mcx: Memory<'_>, _| {
        let buffer = Buffer::filled(mcx, 2, 1_u64);
        let address = buffer.as_ptr();
        buffer.free(mcx);
        let mut set = OwnedBitset::new();
        set.insert(mcx, 3);
        set.free(mcx);
        assert_eq!(Buffer::<u64>::with_capacity(mcx, 2).as_ptr(), address, "both gave the one chunk back");
    });
}
