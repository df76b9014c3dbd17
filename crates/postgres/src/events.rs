//! The file to which the extension writes each call of a context's method.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use pgloop_trace::Kind;
use serde::Deserialize;

use crate::connection::{Connection, literal};
use crate::{Cluster, Error};

/// About as long as one line of the file.
const BYTES_FOR_AN_EVENT: u64 = 80;

pub(crate) struct EventFile {
    file: File,
    limit: u64,
}

/// A row of the extension's type `pgloop.stack`.
#[derive(Deserialize)]
pub(crate) struct Stack {
    pub(crate) id: u64,
    pub(crate) stage: String,
    pub(crate) site: String,
    pub(crate) asker: String,
    pub(crate) list_pallocs: u64,
    pub(crate) list_lengths: Vec<u32>,
    /// The innermost first.
    pub(crate) callers: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Palloc,
    /// Only one that a flag zeroes. The stack tells of the others.
    ZeroedPalloc,
    Repalloc,
    Pfree,
    Reset,
    Delete,
    /// One of the last four is about to give memory back.
    Release,
}

/// One line. Addresses only tell things apart.
pub(crate) struct Event<'l> {
    pub(crate) operation: Operation,
    pub(crate) stack: u64,
    pub(crate) context: u64,
    pub(crate) chunk: u64,
    pub(crate) former: u64,
    pub(crate) size: u64,
    pub(crate) space: u64,
    pub(crate) held: u64,
    /// The first and the largest.
    pub(crate) blocks: [u64; 2],
    pub(crate) kind: Kind,
    pub(crate) name: &'l str,
}

impl EventFile {
    /// Has `connection`'s backend write to a new file, of at most so many events, whenever it records.
    pub(crate) fn new(cluster: &Cluster, connection: &mut Connection, events: u64) -> Result<Self, Error> {
        let ((path, file), limit) = (cluster.shared_file("events")?, events * BYTES_FOR_AN_EVENT);
        let path = literal(&path.to_string_lossy());
        cluster.answer(connection.execute(&format!("SELECT pgloop.trace_to({path}, {limit})")))?;
        Ok(EventFile { file, limit })
    }

    /// The file, and where each transaction starts and the last ends.
    #[cfg(test)]
    pub(crate) fn of(transactions: &[&str]) -> (Self, Vec<u64>) {
        use std::io::Write;
        let mut file = tempfile::tempfile().unwrap();
        let mut end_of = |text: &&str| file.write_all(text.as_bytes()).and_then(|()| file.stream_position()).unwrap();
        let borders = [""].iter().chain(transactions).map(&mut end_of).collect();
        (EventFile { file, limit: u64::MAX }, borders)
    }

    /// Where the next event will be; `None` if some were lost for want of room.
    pub(crate) fn end(&self) -> Result<Option<u64>, Error> {
        let length = self.file.metadata().map_err(Error::io(UNREADABLE))?.len();
        Ok((length < self.limit).then_some(length))
    }

    pub(crate) fn clear(&self) -> Result<(), Error> {
        self.file.set_len(0).map_err(Error::io("cannot empty the backend's events"))
    }

    /// How many lie between two places.
    pub(crate) fn count(&self, places: [u64; 2]) -> Result<u64, Error> {
        let mut count = 0;
        self.read(places, |_| {
            count += 1;
            Some(())
        })?;
        Ok(count)
    }

    /// Gives `each` the events between two places. It returns `None` for one that makes no sense.
    pub(crate) fn read(
        &self,
        [start, end]: [u64; 2],
        mut each: impl FnMut(&Event<'_>) -> Option<()>,
    ) -> Result<(), Error> {
        let mut read = || -> io::Result<()> {
            let mut file = BufReader::new(&self.file);
            file.seek(SeekFrom::Start(start))?;
            for line in file.take(end - start).split(b'\n') {
                let line = line?;
                let line = String::from_utf8_lossy(&line);
                let event = Event::parse(&line).ok_or(io::ErrorKind::InvalidData)?;
                // A backend hands in its statistics by the clock, so these would make the counts differ from run to run.
                if !event.name.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("pgstat")) {
                    each(&event).ok_or(io::ErrorKind::InvalidData)?;
                }
            }
            Ok(())
        };
        read().map_err(Error::io(UNREADABLE))
    }
}

const UNREADABLE: &str = "cannot read the backend's events";

impl<'l> Event<'l> {
    fn parse(line: &'l str) -> Option<Self> {
        let mut fields = line.splitn(12, ' ');
        let operation = match fields.next()? {
            "a" => Operation::Palloc,
            "z" => Operation::ZeroedPalloc,
            "r" => Operation::Repalloc,
            "f" => Operation::Pfree,
            "x" => Operation::Reset,
            "d" => Operation::Delete,
            _ => Operation::Release,
        };
        let mut numbers = [0; 9];
        numbers.iter_mut().try_for_each(|number| fields.next()?.parse().ok().map(|found| *number = found))?;
        let [stack, context, chunk, former, size, space, held, blocks @ ..] = numbers;
        let kind = match fields.next()? {
            "generation" => Kind::Generation,
            "slab" => Kind::Slab,
            "bump" => Kind::Bump,
            _ => Kind::Aset,
        };
        Some(Event { operation, stack, context, chunk, former, size, space, held, blocks, kind, name: fields.next()? })
    }
}

#[cfg(test)]
impl Stack {
    pub(crate) fn of(id: u64, stage: &str, site: &str, callee: &str) -> Stack {
        let callers = [callee, site, "PostgresMain", "?"].map(String::from).into();
        let (stage, site, asker, list_pallocs) =
            (stage.into(), site.into(), callee.into(), (callee == "lappend").into());
        Stack { id, stage, site, asker, list_pallocs, list_lengths: Vec::new(), callers }
    }
}
