//! Whatever calls a program is given, it refuses them or replays them with nothing left over.

use std::rc::Rc;

use pgloop_memory::replay::{Call, Player, Program};
use pgloop_memory::{Allocator, Context, Function, Meter};
use proptest::prelude::*;

const LASTING: [bool; 3] = [true, false, false];

fn call() -> impl Strategy<Value = Call> {
    let (context, chunk, size) = (0..4_u32, 0..12_u32, prop_oneof![0..200_u32, 8000..9000_u32]);
    prop_oneof![
        1 => context.clone().prop_map(|context| Call::Create { context }),
        1 => context.clone().prop_map(|context| Call::Reset { context }),
        1 => context.clone().prop_map(|context| Call::Delete { context }),
        4 => (context.clone(), size.clone()).prop_map(|(context, size)| Call::Palloc { context, size }),
        2 => (context, size.clone()).prop_map(|(context, size)| Call::Palloc0 { context, size }),
        3 => (chunk.clone(), size).prop_map(|(chunk, size)| Call::Repalloc { chunk, size }),
        3 => chunk.prop_map(|chunk| Call::Pfree { chunk }),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn the_calls_that_are_accepted_can_be_repeated_without_growth(mut calls in prop::collection::vec(call(), 0..80)) {
        let program = loop {
            match Program::new(&LASTING, calls.iter().map(|call| (*call, false))) {
                Ok(program) => break program,
                Err((wrong, _)) => _ = calls.remove(wrong),
            }
        };
        let (meter, mut player) = (Rc::new(Meter::default()), Player::<Function>::default());
        let live = [(); 3].map(|()| {
            player.play(&program, |_| Context::new(Allocator::Malloc).observed(meter.clone()), |_| {});
            meter.live()
        });
        let pallocs = calls.iter().filter(|call| matches!(call, Call::Palloc { .. } | Call::Palloc0 { .. })).count();
        prop_assert_eq!((live, meter.traffic().pallocs), ([live[0]; 3], 3 * pallocs as u64));
    }
}
