//! The messages of the extended protocol, as pgbench sends them and a server reads and answers them.
//!
//! There is no socket: the client's side writes each message straight into the buffer that a server would read it into.

use std::hint::black_box;

use pgloop_memory::{Buffer, Calling, Mcx};
use pgloop_workload::Parameters;

use crate::plan_cache::ResultColumn;

/// The first size of a server's string buffers.
const BUFFER_BYTES: usize = 1024;
const TEXT_FORMAT: u16 = 0;
/// The end of the text, and a count of no types.
const AFTER_STATEMENT: &[u8] = &[0; 3];
const NULL_LENGTH: u32 = u32::MAX;

/// The body of a message that has been received, from the next field on.
pub(crate) struct Fields<'m>(&'m [u8]);

impl<'m> Fields<'m> {
    /// The statement's name, its text, and no types.
    pub(crate) fn parse<D: Calling>(mcx: Mcx<'m, D>, name: &str, text: &str) -> Self {
        Fields::of(mcx, &[name.as_bytes(), b"\0", text.as_bytes(), AFTER_STATEMENT])
    }

    /// The unnamed portal, the statement's name, `count` values as text, and one format for all columns.
    /// A value that the script does not give is null.
    pub(crate) fn bind<D: Calling>(mcx: Mcx<'m, D>, name: &str, count: usize, values: &Parameters) -> Self {
        let (mut body, mut values) = (Buffer::with_capacity(mcx, BUFFER_BYTES), values.iter());
        append(mcx, &mut body, &[b"\0", name.as_bytes(), b"\0", &(count as u16).to_be_bytes()]);
        for _ in 0..count {
            match values.next() {
                Some(value) => append(mcx, &mut body, &[&(value.len() as u32).to_be_bytes(), value.as_bytes()]),
                None => append(mcx, &mut body, &[&NULL_LENGTH.to_be_bytes()]),
            }
        }
        append(mcx, &mut body, &[&1_u16.to_be_bytes(), &TEXT_FORMAT.to_be_bytes()]);
        Fields(body.into_slice())
    }

    /// Of the unnamed portal.
    pub(crate) fn describe<D: Calling>(mcx: Mcx<'m, D>) -> Self {
        Fields::of(mcx, &[b"P\0"])
    }

    /// The unnamed portal, for all its rows.
    pub(crate) fn execute<D: Calling>(mcx: Mcx<'m, D>) -> Self {
        Fields::of(mcx, &[b"\0", &[0; 4]])
    }

    pub(crate) fn sync<D: Calling>(mcx: Mcx<'m, D>) -> Self {
        Fields::of(mcx, &[])
    }

    fn of<D: Calling>(mcx: Mcx<'m, D>, parts: &[&[u8]]) -> Self {
        let mut body = Buffer::with_capacity(mcx, BUFFER_BYTES);
        append(mcx, &mut body, parts);
        Fields(black_box(body.into_slice()))
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.take(1)[0]
    }

    pub(crate) fn int16(&mut self) -> u16 {
        u16::from_be_bytes([self.byte(), self.byte()])
    }

    pub(crate) fn int32(&mut self) -> u32 {
        u32::from(self.int16()) << 16 | u32::from(self.int16())
    }

    pub(crate) fn string(&mut self) -> &'m str {
        let text = checked(self.take(memchr::memchr(0, self.0).expect("a string ends")));
        self.byte();
        text
    }

    /// The text of a Parse message. It ends where the message's last fields start, so a zero byte in it cuts nothing off.
    pub(crate) fn statement(&mut self) -> &'m str {
        checked(self.take(self.0.len() - AFTER_STATEMENT.len()))
    }

    /// A parameter's text, unless it is null.
    pub(crate) fn value(&mut self) -> Option<&'m str> {
        Some(self.int32()).filter(|&length| length != NULL_LENGTH).map(|length| checked(self.take(length as usize)))
    }

    fn take(&mut self, count: usize) -> &'m [u8] {
        self.0.split_off(..count).expect("a message is read as it was written")
    }
}

fn append<'m, D: Calling>(mcx: Mcx<'m, D>, body: &mut Buffer<'m, u8>, parts: &[&[u8]]) {
    parts.iter().for_each(|part| body.extend_from_slice(mcx, part));
}

/// A server checks the encoding of all text that it receives.
fn checked(text: &[u8]) -> &str {
    str::from_utf8(text).expect("the client sends UTF-8")
}

/// The answers that have not been flushed.
#[derive(Default)]
pub(crate) struct Replies(Vec<u8>);

impl Replies {
    pub(crate) fn parse_complete(&mut self) {
        self.put(b'1', |_| {});
    }

    pub(crate) fn bind_complete(&mut self) {
        self.put(b'2', |_| {});
    }

    /// RowDescription, or NoData.
    pub(crate) fn describe(&mut self, columns: &[ResultColumn], formats: &[u16]) {
        if columns.is_empty() {
            return self.put(b'n', |_| {});
        }
        self.put(b'T', |body| {
            body.extend((columns.len() as u16).to_be_bytes());
            for (column, format) in columns.iter().zip(formats) {
                body.extend(column.name.as_bytes());
                body.push(0);
                body.extend(column.type_oid.0.to_be_bytes());
                body.extend(column.typmod.to_be_bytes());
                body.extend(format.to_be_bytes());
            }
        });
    }

    pub(crate) fn command_complete(&mut self) {
        self.put(b'C', |_| {});
    }

    /// ReadyForQuery, which a server builds in a buffer of its own, and the flush.
    pub(crate) fn ready<D: Calling>(&mut self, mcx: Mcx<'_, D>, is_in_block: bool) {
        let mut status = Buffer::with_capacity(mcx, BUFFER_BYTES);
        status.push(mcx, if is_in_block { b'T' } else { b'I' });
        self.put(b'Z', |body| body.extend_from_slice(&status));
        status.free(mcx);
        black_box(&mut self.0).clear();
    }

    fn put(&mut self, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) {
        self.0.extend([kind, 0, 0, 0, 0]);
        let start = self.0.len() - size_of::<u32>();
        fill(&mut self.0);
        let length = (self.0.len() - start) as u32;
        self.0[start..][..size_of::<u32>()].copy_from_slice(&length.to_be_bytes());
    }
}
