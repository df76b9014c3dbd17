//! One backend process, and the extension's loop in it.

use std::time::Duration;

use pgloop_driver::{Lap, Stage};
use pgloop_workload::SearchPath;
use serde::de::DeserializeOwned;

use crate::connection::{Connection, literal};
use crate::events::{EventFile, Stack};
use crate::tally;
use crate::{Allocations, Cluster, Error};

/// For one statement. It takes several minutes to record so many.
const MOST_EVENTS: u64 = 50_000_000;

/// A connection to a [`Cluster`], which lives at least as long.
pub struct Backend {
    connection: Connection,
    events: Option<EventFile>,
    path: SearchPath,
    cluster: Cluster,
}

impl Backend {
    pub(crate) fn new(connection: Connection, cluster: Cluster) -> Self {
        Backend { connection, events: None, path: None, cluster }
    }

    /// Its cluster.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// For the statements that follow.
    pub(crate) fn use_search_path(&mut self, path: &SearchPath) -> Result<(), Error> {
        if self.path != *path {
            self.cluster.answer(self.connection.execute(&self.cluster.path_setting(path)))?;
            self.path.clone_from(path);
        }
        Ok(())
    }

    /// Takes each statement through the stages once, and returns the time that this took inside the server.
    pub(crate) fn time<S: AsRef<str>>(&mut self, statements: &[S], through: Stage) -> Result<Lap, Error> {
        let statements: Vec<_> = statements.iter().map(|statement| literal(statement.as_ref())).collect();
        let call = |statements: &[String]| format!("pgloop.loop(ARRAY[{}], '{through}')", statements.join(","));
        // Reading the request has pushed the stages out of the processor's caches.
        match &statements[..statements.len() / 8] {
            [] => self.lap(&call(&statements)),
            lead_in => self.lap(&format!("CASE WHEN {} >= 0 THEN {} END", call(lead_in), call(&statements))),
        }
    }

    /// The time of `passes` passes over one statement, right after as many that warm the processor's caches.
    pub fn time_warm(&mut self, statement: &str, through: Stage, passes: u32) -> Result<Lap, Error> {
        let call = format!("pgloop.loop(ARRAY[{}], '{through}', {passes})", literal(statement));
        self.lap(&format!("CASE WHEN {call} >= 0 THEN {call} END"))
    }

    /// Counts what the stages up to `through` allocate for a statement.
    pub(crate) fn count(&mut self, statement: &str, through: Stage) -> Result<Allocations, Error> {
        let events = match &mut self.events {
            Some(events) => events,
            none => none.insert(EventFile::new(&self.cluster, &mut self.connection, MOST_EVENTS)?),
        };
        events.clear()?;
        let rows = format!("ARRAY(SELECT pgloop.record_statement({}, '{through}'))", literal(statement));
        let stacks: Vec<Stack> = self.cluster.answer(self.connection.value(&rows))?;
        let too_many =
            || Error::Unusable(format!("it makes over {MOST_EVENTS} calls of the allocator; add --times-only"));
        tally::count(events, &stacks, &[0, events.end()?.ok_or_else(too_many)?])
    }

    fn lap(&mut self, call: &str) -> Result<Lap, Error> {
        let times: [u64; 2] =
            self.value(&format!("SELECT ARRAY[ns, pgloop.interrupted()] FROM (SELECT {call} OFFSET 0) AS timed (ns)"))?;
        let [elapsed, interrupted] = times.map(Duration::from_nanos);
        Ok(Lap { elapsed, interrupted })
    }

    fn value<T: DeserializeOwned>(&mut self, expression: &str) -> Result<T, Error> {
        self.cluster.answer(self.connection.value(expression))
    }
}
