//! Rebuilds a tree that the catalog stores, with the names that its objects have now.
//!
//! A stored tree depends on no name that can change. A relation's entry keeps only the column aliases that were written, and
//! a `regclass` constant is an OID. The labels of enums are the exception, and go through the renames since.

use pgloop_catalog::{Catalog, LabelRename, Resolved, oids};
use pgloop_nodes::expr::{Const, Datum, Expr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Alias, ColumnNames, Query, RangeTblEntry};
use pgloop_nodes::tree::{Flat, FlatReader, Mutator, Walk};

/// `T` is the type that was stored: an expression, or a reference to a query.
#[doc(alias = "stringToNode")]
pub(crate) fn restore<'m, D: Design, T: Flat<'m, D> + Walk<'m, D>>(
    mcx: Mcx<'m, D>,
    catalog: &Catalog,
    resolved: &Resolved,
) -> Result<T> {
    let tree = T::rebuild(mcx, &mut FlatReader::new(resolved.tree.as_ref().map_err(Error::clone)?));
    let renames = &catalog.label_renames()[resolved.label_renames..];
    Ok(tree.mutate(mcx, &mut Namer { mcx, catalog, renames }))
}

struct Namer<'c, 'm, D: Design> {
    mcx: Mcx<'m, D>,
    catalog: &'c Catalog,
    renames: &'c [LabelRename],
}

impl<'m, D: Design> Mutator<'m, D> for Namer<'_, 'm, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        match expr.get::<Const>() {
            Some(constant) => {
                Expr::new(self.mcx, Const { value: self.value(constant.value, constant.type_oid), ..constant.clone() })
            }
            None => expr.mutate_children(self.mcx, self),
        }
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        query.range_table.iter().for_each(|entry| self.name_entry(entry));
        guard(|| self.mcx.node(Query::mutate(query, self.mcx, self)))
    }
}

impl<'m, D: Design> Namer<'_, 'm, D> {
    fn name_entry(&self, entry: &RangeTblEntry<'m, D>) {
        let Some(relation) = entry.relation().map(|oid| self.catalog.relation(oid)) else { return };
        let (mcx, stored) = (self.mcx, entry.names.get());
        let mut aliases = stored.columns.iter();
        let columns = relation.columns.iter().map(|column| match aliases.next() {
            _ if column.dropped => name!(""),
            Some(alias) => alias,
            None => mcx.name(column.name.as_name()),
        });
        // The entry keeps its name from before any rename, as in a server, whose EXPLAIN uses it for child tables.
        entry.names.set(mcx.node(Alias { name: stored.name, columns: ColumnNames::collect(mcx, columns) }));
    }

    fn value(&self, value: Datum<'m>, type_oid: Oid) -> Datum<'m> {
        let element = self.catalog.element_type(type_oid).map(|oid| self.catalog.base_type(oid));
        match (value, element) {
            (Datum::Int(oid), _) if type_oid == oids::REGCLASS => {
                Datum::Text(self.mcx.str(&self.catalog.format_relation(Oid(oid as u32))))
            }
            (Datum::Array(items), Some(element)) => {
                Datum::Array(self.mcx.array(items.len(), |at| self.value(items[at], element)))
            }
            (Datum::Text(text), _) if self.renames.iter().any(|it| it.enumeration == element.unwrap_or(type_oid)) => {
                Datum::Text(match element {
                    Some(element) => self.mcx.str(&respell_array(&text, |label| self.label(label, element).into())),
                    None => self.mcx.str(self.label(&text, type_oid)),
                })
            }
            _ => value,
        }
    }

    fn label<'l>(&'l self, label: &'l str, enumeration: Oid) -> &'l str {
        let renames = self.renames.iter().filter(|rename| rename.enumeration == enumeration);
        renames.fold(label, |label, rename| if rename.old == label { &rename.new } else { label })
    }
}

/// A valid array literal, with each element replaced by what `respell` makes of it.
fn respell_array(literal: &str, respell: impl Fn(&str) -> String) -> String {
    let (mut result, mut item, mut is_quoted) = (String::new(), String::new(), false);
    // Where the element starts in `literal`, and how much of `item` is not trailing space.
    let (mut start, mut length) = (0, 0);
    let mut characters = literal.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '{' | '}' | ',' if !is_quoted => {
                let new = respell(&item[..length]);
                match new == item[..length] {
                    true => result += &literal[start..at],
                    false if new.contains(|it: char| !it.is_alphanumeric() && it != '_') => {
                        result += &format!("\"{}\"", new.replace('\\', "\\\\").replace('"', "\\\""));
                    }
                    false => result += &new,
                }
                result.push(character);
                (item, start, length) = (String::new(), at + 1, 0);
                continue;
            }
            _ if character.is_ascii_whitespace() && !is_quoted => {
                item.extend((!item.is_empty()).then_some(character));
                continue;
            }
            '"' => is_quoted = !is_quoted,
            '\\' => item.extend(characters.next().map(|(_, escaped)| escaped)),
            _ => item.push(character),
        }
        length = item.len();
    }
    result
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_renamed_elements_of_an_array_are_respelled() {
        let respell = |label: &str| if label == "a b" { "c,\"d" } else { label }.to_owned();
        let respelled = super::respell_array(r#"{{ a b ,"a b"},{"a b ",NULL}}"#, respell);
        assert_eq!(respelled, r#"{{"c,\"d","c,\"d"},{"a b ",NULL}}"#);
    }
}
