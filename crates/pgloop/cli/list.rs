//! `pgloop list`.

use pgloop_memory::Allocator;
use pgloop_report::Table;
use serde::Serialize;

use super::Outcome;
use super::job::{MEMORY_WORKLOADS, TRACES};
use super::output::{FORMAT_VERSION, Output};
use crate::builtin::BUILTINS;
use crate::designs::Designs;
use crate::layout::LAYOUTS;

/// What this build has.
#[derive(Serialize)]
struct Inventory {
    format_version: u32,
    lists: Vec<Entry>,
    absent_lists: Vec<Entry>,
    allocators: Vec<Entry>,
    /// They run no SQL.
    one_size_allocators: Vec<Entry>,
    pallocs: [Form; 3],
    workloads: Vec<Entry>,
    traces: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    summary: &'static str,
}

/// A form of palloc, and the layouts that it is compiled for.
#[derive(Serialize)]
struct Form {
    name: &'static str,
    lists: Vec<&'static str>,
}

pub(super) fn execute(designs: &Designs, out: &mut Output) -> Outcome {
    let is_absent = |(name, _): &(&str, &str)| designs.layouts().all(|front_end| front_end.list != *name);
    let allocators = |all: &[Allocator]| entries(all.iter().map(|allocator| (allocator.name(), allocator.summary())));
    let inventory = Inventory {
        format_version: FORMAT_VERSION,
        lists: entries(designs.layouts().map(|front_end| (front_end.list, front_end.layout.summary))),
        absent_lists: entries(LAYOUTS.iter().map(|layout| (layout.name, layout.summary)).filter(is_absent)),
        allocators: allocators(designs.allocators()),
        one_size_allocators: allocators(&[Allocator::Slab]),
        pallocs: ["function", "macro", "inline"].map(|name| {
            let compiled = designs.all().iter().filter(|front_end| front_end.palloc == name);
            Form { name, lists: compiled.map(|front_end| front_end.list).collect() }
        }),
        workloads: entries(BUILTINS.iter().map(|builtin| (builtin.name, builtin.description)).chain(MEMORY_WORKLOADS)),
        traces: entries(TRACES.iter().map(|trace| (trace.name, trace.description))),
    };
    out.result(&inventory, || inventory.text())
}

fn entries(pairs: impl Iterator<Item = (&'static str, &'static str)>) -> Vec<Entry> {
    pairs.map(|(name, summary)| Entry { name, summary }).collect()
}

impl Inventory {
    fn text(&self) -> String {
        let rows =
            |entries: &[Entry]| Vec::from_iter(entries.iter().map(|entry| (entry.name, entry.summary.to_owned())));
        let with = |form: &Form| match &form.lists[..] {
            [] => (form.name, "build with --features palloc-forms".to_owned()),
            lists => (form.name, format!("with {}", lists.join(", "))),
        };
        let sections: [(_, Vec<_>); _] = [
            ("Lists (--list)", rows(&self.lists)),
            ("Other lists (build with --features list-NAME)", rows(&self.absent_lists)),
            ("Allocators (--alloc)", [rows(&self.allocators), rows(&self.one_size_allocators)].concat()),
            ("Forms of palloc (--palloc)", self.pallocs.iter().map(with).collect()),
            ("Workloads", rows(&self.workloads)),
            ("Traces (one for each -M)", rows(&self.traces)),
        ];
        let section = |(title, rows): (&str, Vec<(&str, String)>)| {
            let mut table = Table::new(2);
            rows.into_iter().for_each(|(name, summary)| table.row([format!("  {name}"), summary]));
            format!("{title}\n{table}")
        };
        sections.into_iter().filter(|(_, rows)| !rows.is_empty()).map(section).collect::<Vec<_>>().join("\n")
    }
}
