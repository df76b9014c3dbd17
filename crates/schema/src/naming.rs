//! The names that a server makes up for indexes, constraints, sequences and array types.

use pgloop_base::limits::MAX_NAME_BYTES;
use pgloop_base::{Name, Oid};

use crate::Loader;

impl Loader<'_> {
    /// A name like `ship_name_idx` that no relation in the table's schema has, nor, for a key, any constraint.
    pub(crate) fn new_relation_name(&self, table: Oid, columns: &[String], label: &str) -> String {
        let table = self.catalog.relation(table);
        let is_key = !matches!(label, "idx" | "seq");
        first_free(&table.name, columns, label, |name| {
            self.catalog.find_relation(&[table.namespace], name.into()).is_some()
                || is_key && self.has_constraint_named(table.namespace, name)
        })
    }

    /// A name like `ship_name_check` that no constraint in the table's schema has.
    pub(crate) fn new_constraint_name(&self, table: Oid, columns: &[String], label: &str) -> String {
        let table = self.catalog.relation(table);
        first_free(&table.name, columns, label, |name| self.has_constraint_named(table.namespace, name))
    }

    pub(crate) fn note_constraint_name(&mut self, table: Oid, name: &str) {
        let tables =
            self.constraint_names.entry((self.catalog.relation(table).namespace, name.to_owned())).or_default();
        // Or a table that is created and dropped again and again would make each search longer.
        tables.pop_if(|last| !self.catalog.exists::<pgloop_catalog::Relation>(*last));
        tables.push(table);
    }

    fn has_constraint_named(&self, namespace: Oid, name: &str) -> bool {
        let tables = self.constraint_names.get(&(namespace, name.to_owned())).into_iter().flatten();
        tables.map(|&oid| self.catalog.relation(oid)).any(|table| {
            table.namespace == namespace
                && self.catalog.exists::<pgloop_catalog::Relation>(table.oid)
                && table.find_constraint(Name::new(name)).is_some()
        })
    }

    /// `_ship`, or `_ship_1` and so on if that is taken.
    pub(crate) fn new_array_name(&self, namespace: Oid, element: &str) -> String {
        let candidate = |attempt: u32| {
            let suffix = if attempt == 0 { String::new() } else { format!("_{attempt}") };
            format!("_{}{suffix}", &element[..element.floor_char_boundary(MAX_NAME_BYTES - 1 - suffix.len())])
        };
        let is_free = |name: &String| self.catalog.find_type(&[namespace], name.as_str().into()).is_none();
        (0..).map(candidate).find(is_free).unwrap_or_default()
    }
}

/// `table_columns_label`, with a number after the label if that is needed.
pub(crate) fn first_free(table: &str, columns: &[String], label: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let columns = columns.join("_");
    let numbered = (1..).map(|number| format!("{label}{number}"));
    let mut names = std::iter::once(label.to_owned()).chain(numbered).map(|label| fit(table, &columns, &label));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// Joins the parts, and takes what is too much from the longer of the first two.
fn fit(table: &str, columns: &str, label: &str) -> String {
    let room = MAX_NAME_BYTES - label.len() - 1 - usize::from(!columns.is_empty());
    let columns_length = columns.len().min((room / 2).max(room.saturating_sub(table.len())));
    let table = &table[..table.floor_char_boundary(room - columns_length)];
    match &columns[..columns.floor_char_boundary(columns_length)] {
        "" => format!("{table}_{label}"),
        columns => format!("{table}_{columns}_{label}"),
    }
}

/// Numbers the repeats among the names of an index's columns: `expr`, `expr1`.
pub(crate) fn distinct(names: Vec<String>) -> Vec<String> {
    let mut result: Vec<String> = Vec::new();
    for name in names {
        let candidates = std::iter::once(name.clone()).chain((1..).map(|number| format!("{name}{number}")));
        result.extend({ candidates }.find(|candidate| !result.contains(candidate)));
    }
    result
}
