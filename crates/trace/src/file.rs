//! A trace as a JSON document, with its version and a checksum.

use std::fmt::Write;
use std::hash::Hasher;
use std::num::NonZeroU64;
use std::sync::Arc;

use pgloop_base::SourceFile;
use pgloop_memory::replay::Program;
use serde::{Deserialize, Serialize};

use crate::{Context, Coverage, STAGES, Site, Trace, Transaction};

const FORMAT_VERSION: u64 = 1;
/// The value of `kind`, by which a trace is told from other inputs.
pub const MARK: &str = "allocation_trace";
const MODES: [&str; 3] = ["simple", "extended", "prepared"];

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("{0}: the trace is damaged: {1}")]
    Damaged(Arc<str>, String),
    #[error(
        "{0}: has format_version {1}, and this pgloop reads traces only up to {FORMAT_VERSION}; use a newer pgloop"
    )]
    Newer(Arc<str>, u64),
}

#[derive(Serialize)]
struct Written<'t> {
    format_version: u64,
    kind: &'static str,
    checksum: String,
    #[serde(flatten)]
    trace: &'t Trace,
}

/// It is read apart from the rest, so that a later format is told from damage, and errors keep their lines.
#[derive(Deserialize)]
struct Head {
    format_version: NonZeroU64,
    #[serde(default)]
    checksum: String,
}

impl Trace {
    pub fn read(file: &SourceFile) -> Result<Trace, TraceError> {
        let damaged = |cause: String| TraceError::Damaged(file.name.clone(), cause);
        let Head { format_version, checksum } =
            serde_json::from_str(&file.text).map_err(|error| damaged(error.to_string()))?;
        if format_version.get() > FORMAT_VERSION {
            return Err(TraceError::Newer(file.name.clone(), format_version.get()));
        }
        let trace: Trace = serde_json::from_str(&file.text).map_err(|error| damaged(error.to_string()))?;
        trace.programs().map_err(damaged)?;
        match trace.checksum() == checksum {
            true => Ok(trace),
            false => Err(damaged("its checksum does not match, so it has changed since it was recorded".into())),
        }
    }

    pub fn to_json(&self) -> String {
        let written = Written { format_version: FORMAT_VERSION, kind: MARK, checksum: self.checksum(), trace: self };
        let mut json = Vec::new();
        let formatter = serde_json::ser::PrettyFormatter::with_indent(b"");
        let mut writer = serde_json::Serializer::with_formatter(&mut json, formatter);
        written.serialize(&mut writer).expect("a trace has only string keys");
        String::from_utf8(json).expect("JSON is UTF-8") + "\n"
    }

    /// One for each transaction, or what is wrong with the trace.
    pub fn programs(&self) -> Result<Vec<Program>, String> {
        let shares = || self.transactions.iter().map(|transaction| transaction.share);
        let faults = [
            (!MODES.contains(&self.mode.as_str()), "its mode is none of simple, extended and prepared"),
            (self.statements_per_transaction < 0.0, "its number of statements is negative"),
            (self.sites.iter().any(|site| !STAGES.contains(&site.stage.as_str())), "a site has an unknown stage"),
            (self.transactions.is_empty(), "it has no transactions"),
            (shares().any(|share| share <= 0.0), "a transaction's share is not positive"),
            ((shares().sum::<f64>() - 1.0).abs() > 1e-6, "the transactions' shares do not add up to 1"),
        ];
        if let Some((_, fault)) = faults.iter().find(|(is_there, _)| *is_there) {
            return Err((*fault).into());
        }
        let lasting = Vec::from_iter(self.contexts.iter().map(|context| context.lasts));
        let program = |(number, Transaction { events, .. }): (usize, &Transaction)| {
            let calls = events.iter().map(|event| (event.call, self.sites[event.site as usize].by_list));
            match events.iter().position(|event| event.site as usize >= self.sites.len()) {
                Some(at) => Err((at, "the site does not exist")),
                None => Program::new(&lasting, calls),
            }
            .map_err(|(at, cause)| format!("event {} of transaction {}: {cause}", at + 1, number + 1))
        };
        self.transactions.iter().enumerate().map(program).collect()
    }

    /// Of what the trace says, not of its text, so that the file may be saved with other line ends or laid out anew.
    fn checksum(&self) -> String {
        struct Sum(fnv::FnvHasher);
        impl Write for Sum {
            fn write_str(&mut self, text: &str) -> std::fmt::Result {
                self.0.write(text.as_bytes());
                Ok(())
            }
        }
        // A number's last digits may change on being read.
        let rounded = |number: f64| format!("{:e}", number as f32);
        let mut sum = Sum(fnv::FnvHasher::default());
        let mut add = |part: std::fmt::Arguments<'_>| writeln!(sum, "{part}").expect("a sum takes any text");
        add(format_args!("{} {} {}", self.server, self.mode, rounded(self.statements_per_transaction)));
        if let Some(percent) = self.kept_percent {
            add(format_args!("kept {}", rounded(percent)));
        }
        if let Some(Coverage { calls, covered_calls }) = self.coverage {
            add(format_args!("covers {covered_calls} {calls}"));
        }
        for Context { name, kind, first_block, max_block, lasts } in &self.contexts {
            add(format_args!("{name} {} {first_block} {max_block} {lasts}", *kind as u8));
        }
        for Site { stage, function, call, by_list } in &self.sites {
            add(format_args!("{stage} {function} {call} {by_list}"));
        }
        for Transaction { share, events } in &self.transactions {
            add(format_args!("{}", rounded(*share)));
            events.iter().for_each(|event| add(format_args!("{event}")));
        }
        format!("{:016x}", sum.0.finish())
    }
}
