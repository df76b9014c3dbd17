//! Which changes queue events for AFTER triggers. A server checks foreign keys and deferrable keys with those.

use fnv::FnvHashMap;
use pgloop_catalog::{Catalog, ConstraintKind, Event, Relation, TriggerTiming};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, Query};

/// A set of INSERT, UPDATE and DELETE.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Events(u8);

impl Events {
    const NONE: Events = Events(0);
    const INSERT: Events = Events(1);
    const UPDATE: Events = Events(2);
    const DELETE: Events = Events(4);

    /// What `query` does to its result relation.
    #[inline]
    pub(crate) fn of<D: Design>(query: &Query<'_, D>) -> Self {
        let upserts = query.on_conflict.get().is_some_and(|conflict| conflict.updates);
        let actions = query.merge_actions.get().iter().filter_map(|action| action.command);
        let commands = actions.chain([query.command.get()]).chain(upserts.then_some(Command::Update));
        commands.fold(Events::NONE, |all, command| match command {
            Command::Insert => all.with(Events::INSERT),
            Command::Update => all.with(Events::UPDATE),
            Command::Delete => all.with(Events::DELETE),
            Command::Select | Command::Merge | Command::Utility => all,
        })
    }

    const fn with(self, other: Events) -> Events {
        Events(self.0 | other.0)
    }

    const fn among(self, other: Events) -> Events {
        Events(self.0 & other.0)
    }
}

const NEW_ROWS: Events = Events::INSERT.with(Events::UPDATE);
const OLD_ROWS: Events = Events::UPDATE.with(Events::DELETE);

/// For each table, the events that fire an AFTER trigger on it or on a table that a change to it reaches.
#[derive(Default)]
pub(crate) struct AfterTriggers(FnvHashMap<Oid, Events>);

impl AfterTriggers {
    pub(crate) fn new(catalog: &Catalog) -> Self {
        let mut all = AfterTriggers::default();
        for (oid, table) in catalog.user_objects::<Relation>() {
            for trigger in table.triggers.iter().filter(|trigger| trigger.timing == TriggerTiming::After) {
                for event in &trigger.events {
                    let events = match event {
                        Event::Insert => Events::INSERT,
                        Event::Update => Events::UPDATE,
                        Event::Delete => Events::DELETE,
                        Event::Truncate => continue,
                    };
                    match trigger.for_each_row {
                        true => all.add_for_rows(catalog, oid, events),
                        false => _ = all.add(oid, events),
                    }
                }
            }
            for constraint in table.constraints.iter() {
                if constraint.kind == ConstraintKind::ForeignKey {
                    all.add_for_rows(catalog, constraint.referenced_relation, OLD_ROWS);
                }
                if constraint.kind == ConstraintKind::ForeignKey || constraint.deferrable {
                    all.add_for_rows(catalog, oid, NEW_ROWS);
                }
            }
        }
        all
    }

    #[inline]
    pub(crate) fn fire(&self, table: Oid, events: Events) -> bool {
        self.0.get(&table).is_some_and(|known| known.among(events) != Events::NONE)
    }

    /// Partitions get their parent's row triggers, and a change to a parent reaches its children's rows.
    fn add_for_rows(&mut self, catalog: &Catalog, table: Oid, events: Events) {
        if !catalog.exists::<Relation>(table) {
            return;
        }
        let mut below = vec![table];
        while let Some(table) = below.pop().map(|oid| catalog.relation(oid)) {
            self.add(table.oid, events);
            below.extend(table.children.iter().filter(|_| table.partition_key.is_some()));
        }
        let mut above = Vec::from_iter(catalog.relation(table).parents.iter().copied());
        while let Some(parent) = above.pop().map(|oid| catalog.relation(oid)) {
            // Only a partitioned table passes new rows on.
            if self.add(parent.oid, if parent.partition_key.is_some() { events } else { events.among(OLD_ROWS) }) {
                above.extend(parent.parents.iter());
            }
        }
    }

    /// Says whether any of them is new.
    fn add(&mut self, table: Oid, events: Events) -> bool {
        let known = self.0.entry(table).or_default();
        std::mem::replace(known, known.with(events)).among(events) != events
    }
}
