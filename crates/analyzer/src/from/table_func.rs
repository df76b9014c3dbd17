//! XMLTABLE and JSON_TABLE.

use pgloop_catalog::oids;
use pgloop_nodes::expr::{Expr, FullType, JsonExpr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{ColumnTypes, RteSource, TableFunc};
use pgloop_nodes::raw::{self, JsonBehaviorType, JsonTableColumnType};

use super::Naming;
use super::function::{check_column_count, field};
use crate::expr::RowField;
use crate::scope::ScopeItem;
use crate::select::first_var_of_level;
use crate::state::{Analyzer, Clause};

type JsonColumns<'m, D> = List<'m, &'m raw::JsonTableColumn<'m, D>, D>;

/// The columns so far, and the expressions that compute them.
#[derive(Default)]
struct Output<'m, D: Design> {
    fields: Buffer<'m, RowField<'m>>,
    exprs: OwnedList<'m, Expr<'m, D>, D>,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformRangeTableFunc")]
    pub(super) fn xml_table(&self, raw: &raw::RangeTableFunc<'m, D>) -> Result<&'m ScopeItem<'m, D>> {
        let mut args = OwnedList::of(self.mcx, [self.item_argument(raw.rowexpr, oids::TEXT, -1, "XMLTABLE")?]);
        let document = self.item_argument(raw.docexpr, oids::XML, -1, "XMLTABLE")?;
        check_column_count(raw.columns.len(), raw.location)?;
        let output = self.xml_columns(raw.columns)?;
        for (at, namespace) in raw.namespaces.iter().enumerate() {
            args.lappend(self.mcx, self.item_argument(namespace.val, oids::TEXT, -1, "XMLTABLE")?);
            if raw.namespaces.iter().take(at).any(|earlier| earlier.name == namespace.name) {
                match namespace.name {
                    Some(name) => bail!(SYNTAX_ERROR, at namespace.location, "namespace name \"{name}\" is not unique"),
                    None => bail!(SYNTAX_ERROR, at namespace.location, "only one default namespace is allowed"),
                }
            }
        }
        let naming = Naming { lateral: raw.lateral, ..Naming::listed(name!("xmltable"), raw.alias) };
        self.add_table_func(naming, false, document, args, output, raw.location)
    }

    fn xml_columns(&self, columns: List<'m, &'m raw::RangeTableFuncCol<'m, D>, D>) -> Result<Output<'m, D>> {
        let (mut output, mut numbered) = (Output::default(), false);
        for column in columns {
            let ty = match column.type_name {
                Some(type_name) => self.column_type_name(column.colname, type_name, column.location)?,
                None => ordinality_type(&mut numbered, column.location)?,
            };
            for (raw, oid, typmod) in [(column.colexpr, oids::TEXT, -1), (column.coldefexpr, ty.oid, ty.typmod)] {
                if let Some(raw) = raw {
                    output.exprs.lappend(self.mcx, self.item_argument(raw, oid, typmod, "XMLTABLE")?);
                }
            }
            if output.fields.iter().any(|earlier| earlier.name == column.colname) {
                bail!(SYNTAX_ERROR, at column.location, "column name \"{}\" is not unique", column.colname);
            }
            output.fields.push(self.mcx, field(column.colname, ty));
        }
        Ok(output)
    }

    #[doc(alias = "transformJsonTable")]
    pub(super) fn json_table(&self, raw: &raw::JsonTable<'m, D>) -> Result<&'m ScopeItem<'m, D>> {
        if let Some(behavior) = raw.on_error
            && !matches!(behavior.btype, JsonBehaviorType::Error | JsonBehaviorType::EmptyArray)
        {
            return Err(error!(SYNTAX_ERROR, at behavior.location, "invalid ON ERROR behavior")
                .with_detail("Only EMPTY [ ARRAY ] or ERROR is allowed in the top-level ON ERROR clause."));
        }
        check_column_count(count_json_columns(raw.columns), raw.location)?;
        self.check_json_names(raw.columns, &mut OwnedList::collect(self.mcx, raw.pathspec.name))?;
        let mut output = Output::default();
        let document = self.within(Clause::FromFunction, || {
            let document = self.json_table_document(raw)?;
            let item_type = document.get::<JsonExpr<D>>().map_or(oids::JSONB, |json| json.document.type_oid());
            self.json_columns(raw.columns, item_type, &mut output).map(|()| document)
        })?;
        let naming = Naming { lateral: raw.lateral, ..Naming::listed(name!("json_table"), raw.alias) };
        self.add_table_func(naming, true, document, OwnedList::new(), output, raw.location)
    }

    /// Columns and paths, however nested, share one set of names.
    fn check_json_names(&self, columns: JsonColumns<'m, D>, seen: &mut OwnedList<'m, Str<'m>, D>) -> Result<()> {
        for column in columns {
            let (name, location) = match column.pathspec {
                Some(path) if column.coltype == JsonTableColumnType::Nested => (path.name, path.name_location),
                _ => (column.name, column.location),
            };
            if let Some(name) = name {
                if seen.contains(name) {
                    bail!(DUPLICATE_ALIAS, at location, "duplicate JSON_TABLE column or path name: {name}");
                }
                seen.lappend(self.mcx, name);
            }
            guard(|| self.check_json_names(column.columns, seen))?;
        }
        Ok(())
    }

    /// A level's own columns come before those of its nested paths.
    fn json_columns(&self, columns: JsonColumns<'m, D>, item_type: Oid, output: &mut Output<'m, D>) -> Result<()> {
        let mut numbered = false;
        for (column, name) in columns.iter().filter_map(|column| Some((column, column.name?))) {
            let ty = if column.coltype == JsonTableColumnType::ForOrdinality {
                ordinality_type(&mut numbered, column.location)?
            } else {
                let value = self.json_table_column(column, item_type)?;
                self.assign_collations(value)?;
                output.exprs.lappend(self.mcx, value);
                value.full_type()
            };
            output.fields.push(self.mcx, field(name, ty));
        }
        columns.iter().try_for_each(|column| guard(|| self.json_columns(column.columns, item_type, output)))
    }

    #[doc(alias = "addRangeTableEntryForTableFunc")]
    fn add_table_func(
        &self,
        mut naming: Naming<'m, D>,
        is_json: bool,
        document: Expr<'m, D>,
        args: OwnedList<'m, Expr<'m, D>, D>,
        Output { fields, exprs }: Output<'m, D>,
        location: Location,
    ) -> Result<&'m ScopeItem<'m, D>> {
        if naming.column_aliases().len() > fields.len() {
            let keyword = if is_json { "JSON_TABLE" } else { "XMLTABLE" };
            return Err(naming.too_many_aliases(format_args!("{keyword} function"), fields.len()));
        }
        let names = naming.rename(self.mcx, fields.iter().map(|field| field.name))?;
        let columns = ColumnTypes::collect(self.mcx, fields.iter().map(|field| field.ty));
        let function = self.mcx.node(TableFunc {
            is_json,
            document,
            args: args.share(),
            columns,
            column_exprs: exprs.share(),
            location,
        });
        naming.lateral |= first_var_of_level(function, 0).is_some();
        Ok(self.add_derived(naming, names, columns.iter(), RteSource::TableFunc(function)))
    }
}

fn count_json_columns<D: Design>(columns: JsonColumns<'_, D>) -> usize {
    columns.iter().map(|column| usize::from(column.name.is_some()) + guard(|| count_json_columns(column.columns))).sum()
}

/// The type of a FOR ORDINALITY column, if it is the first.
fn ordinality_type(numbered: &mut bool, location: Location) -> Result<FullType> {
    if std::mem::replace(numbered, true) {
        bail!(SYNTAX_ERROR, at location, "only one FOR ORDINALITY column is allowed");
    }
    Ok(FullType::plain(oids::INT4))
}
