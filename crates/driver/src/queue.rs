//! WAL decoding, as in the 2013 thread on palloc: changes are queued until a commit, each is turned into text in a context
//! that is then reset, and at last all are freed in order. The calls and their sizes are those of 18 with `test_decoding`.

use std::hint::black_box;
use std::marker::PhantomData;
use std::rc::Rc;

use pgloop_base::limits::MAX_CONTEXT_BYTES;
use pgloop_base::{abort, error};
use pgloop_memory::{Allocator, Buffer, Context, Mcx, Owned, Palloc, Sizes, Tuning};

use crate::engine::{in_phase, new_context};
use crate::{Engine, Failure, Lap, Phase, Probe, Setup};

const COLUMNS: [&str; 5] = ["tid", "bid", "aid", "delta", "mtime"];
const FIXED_BLOCKS: Sizes = Sizes::Exact(8 << 10, 8 << 10);
/// What a server's string buffers start with.
const BUFFER_BYTES: usize = 1024;

/// The `queue` workload. One transaction queues and decodes `changes` inserts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Queue {
    pub changes: u64,
}

/// Its place in the log, and room for what a server keeps beside that.
type Change = [u64; 10];

struct Tuple {
    _headers: [u64; 6],
    values: [u64; COLUMNS.len()],
}

/// Under `slab` each context has the allocator that it has in a server. Any other allocator takes all three.
pub(crate) fn engine<C: Palloc>(queue: Queue, setup: Setup, probe: Option<Rc<dyn Probe>>) -> Box<dyn Engine> {
    let on = |allocator, sizes| new_context(Setup { allocator, tuning: Tuning::NONE, ..setup }, sizes, &probe);
    let [changes, tuples, text] = match setup.allocator {
        Allocator::Slab => [
            new_context(setup, FIXED_BLOCKS, &probe),
            on(Allocator::Generation, FIXED_BLOCKS),
            on(Allocator::Aset, Sizes::Default),
        ],
        _ => [(); 3].map(|()| new_context(setup, Sizes::Default, &probe)),
    };
    Box::new(Decoder::<C> { queue, changes, tuples, text, line: Vec::new(), probe, call: PhantomData })
}

struct Decoder<C> {
    queue: Queue,
    changes: Context,
    tuples: Context,
    text: Context,
    /// A server too writes every line into one buffer.
    line: Vec<u8>,
    probe: Option<Rc<dyn Probe>>,
    call: PhantomData<C>,
}

impl<C: Palloc> Decoder<C> {
    fn decode_transaction(&mut self) {
        let Decoder { queue, changes, tuples, text, line, .. } = self;
        changes.lend(&(), |changes: Mcx<'_, C>, _| {
            tuples.lend(&(), |tuples: Mcx<'_, C>, _| {
                let read = |row| (Owned::<Change>::new(changes, [row; _]), Owned::copied(tuples, Tuple::of(row)));
                // The queue's links are on the global heap, since they are not what is being compared.
                let queued = Vec::from_iter((1..=black_box(queue.changes)).map(read));
                for (_, tuple) in &queued {
                    text.scope(&(), |mcx: Mcx<'_, C>, _| write_line(mcx, tuple, line));
                    black_box(&mut *line);
                }
                for (change, tuple) in queued {
                    tuple.free(tuples);
                    change.free(changes);
                }
            });
        });
        if !changes.allocator().reuses_chunks() {
            changes.reset();
            tuples.reset();
        }
    }
}

impl Tuple {
    fn of(row: u64) -> Tuple {
        Tuple { _headers: [row; _], values: std::array::from_fn(|column| (column as u64 + 1) * row % 100_000) }
    }
}

/// Each name and each value comes from a function that returns a string of its own.
fn write_line<C: Palloc>(mcx: Mcx<'_, C>, tuple: &Tuple, line: &mut Vec<u8>) {
    let string =
        |text: &str| &mcx.array(text.len() + 1, |at| text.as_bytes().get(at).copied().unwrap_or(0))[..text.len()];
    let (schema, mut table) = (string("public"), Buffer::with_capacity(mcx, BUFFER_BYTES));
    [schema, b".history"].into_iter().for_each(|part| table.extend_from_slice(mcx, part));
    line.clear();
    [b"table ", &*table, b": INSERT:"].into_iter().for_each(|part| line.extend_from_slice(part));
    for (name, value) in COLUMNS.iter().zip(tuple.values) {
        let (type_name, value) = (string("bigint"), string(itoa::Buffer::new().format(value)));
        [b" ", name.as_bytes(), b"[", type_name, b"]:", value]
            .into_iter()
            .for_each(|part| line.extend_from_slice(part));
    }
}

impl<C: Palloc> Engine for Decoder<C> {
    fn run(&mut self, transactions: u64) -> Result<Lap, Failure> {
        // The context would refuse them too, but only after the queue's links had taken their memory.
        if self.queue.changes > (MAX_CONTEXT_BYTES / size_of::<Tuple>()) as u64 {
            let limit = MAX_CONTEXT_BYTES >> 30;
            return Err(error!(OUT_OF_MEMORY, "so many changes pass the limit of {limit} GiB for one context").into());
        }
        let probe = self.probe.clone();
        Ok(Lap::of(|| {
            abort::catch(|| {
                (0..transactions).for_each(|_| in_phase(&probe, Phase::Queue, || self.decode_transaction()));
                Ok(())
            })
        })?)
    }
}

#[cfg(test)]
mod tests {
    use pgloop_memory::Function;

    use super::*;

    #[test]
    fn a_change_becomes_the_line_that_a_server_writes() {
        let mut line = Vec::new();
        Context::new(Allocator::Aset)
            .scope(&(), |mcx: Mcx<'_, Function>, _| write_line(mcx, &Tuple::of(21), &mut line));
        assert_eq!(
            String::from_utf8(line).unwrap(),
            "table public.history: INSERT: tid[bigint]:21 bid[bigint]:42 aid[bigint]:63 delta[bigint]:84 mtime[bigint]:105"
        );
    }
}
