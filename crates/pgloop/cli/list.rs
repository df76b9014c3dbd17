//! `pgloop list`.

use pgloop_memory::Allocator;
use serde_json::{Value, json};

use super::Outcome;
use super::inputs::MEMORY_WORKLOADS;
use super::output::{FORMAT_VERSION, Output};
use super::table::Table;
use crate::builtin::BUILTINS;
use crate::designs::{Designs, KNOWN_LAYOUTS};

type Entries = Vec<(&'static str, &'static str)>;

pub(super) fn execute(designs: &Designs, out: &mut Output) -> Outcome {
    let lists: Entries = designs.layouts().map(|front_end| (front_end.list, front_end.summary)).collect();
    let absent: Entries =
        KNOWN_LAYOUTS.iter().copied().filter(|known| !lists.iter().any(|list| list.0 == known.0)).collect();
    let allocators: Entries = Allocator::ALL.iter().map(|allocator| (allocator.name(), allocator.summary())).collect();
    let workloads: Entries =
        BUILTINS.iter().map(|builtin| (builtin.name, builtin.description)).chain(MEMORY_WORKLOADS).collect();
    let forms = ["function", "macro", "inline"].map(|form| {
        let compiled = designs.all().iter().filter(|front_end| front_end.palloc == form);
        (form, compiled.map(|front_end| front_end.list).collect::<Vec<_>>())
    });

    if out.is_json() {
        let objects = |entries: &Entries| -> Value {
            entries.iter().map(|(name, summary)| json!({ "name": name, "summary": summary })).collect()
        };
        return out.line(json!({
            "format_version": FORMAT_VERSION,
            "lists": objects(&lists),
            "absent_lists": objects(&absent),
            "allocators": objects(&allocators),
            "pallocs": forms.iter().map(|(name, lists)| json!({ "name": name, "lists": lists })).collect::<Value>(),
            "workloads": objects(&workloads),
        }));
    }
    section(out, "Lists (--list)", lists)?;
    section(out, "\nOther lists (build with --features list-NAME)", absent)?;
    section(out, "\nAllocators (--alloc)", allocators)?;
    let with = |lists: &[&str]| match lists {
        [] => "build with --features palloc-forms".to_owned(),
        _ => format!("with {}", lists.join(", ")),
    };
    section(out, "\nForms of palloc (--palloc)", forms.iter().map(|(name, lists)| (*name, with(lists))).collect())?;
    section(out, "\nWorkloads", workloads)
}

fn section(out: &mut Output, title: &str, entries: Vec<(&str, impl Into<String>)>) -> Outcome {
    if entries.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(2);
    entries.into_iter().for_each(|(name, summary)| table.row([format!("  {name}"), summary.into()]));
    write!(out, "{title}\n{table}")
}
