//! Functions in FROM, and ROWS FROM.

use pgloop_base::limits::MAX_TARGET_ENTRIES;
use pgloop_catalog::{TypeKind, oids};
use pgloop_nodes::expr::{Expr, FullType, FuncExpr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{ColumnTypes, RangeTblFunction, RteSource};
use pgloop_nodes::raw;

use super::Naming;
use crate::expr::{RowField, raw_column_name};
use crate::scope::ScopeItem;
use crate::select::first_var_of_level;
use crate::state::{Analyzer, Clause};

/// As many as a table can have.
const MAX_DEFINED_COLUMNS: usize = 1_600;

/// The calls of one item of FROM, each with its name and its column definitions.
#[derive(Default)]
struct Calls<'m, D: Design> {
    exprs: OwnedList<'m, Expr<'m, D>, D>,
    names: OwnedList<'m, Str<'m>, D>,
    definitions: OwnedList<'m, raw::ColumnDefs<'m, D>, D>,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias("transformRangeFunction", "addRangeTableEntryForFunction"))]
    pub(super) fn functions(&self, raw: &raw::RangeFunction<'m, D>) -> Result<&'m ScopeItem<'m, D>> {
        let mcx = self.mcx;
        let calls = self.calls(raw)?;
        let only_alias = raw.alias.filter(|_| calls.exprs.len() == 1).map(|alias| alias.aliasname);
        let (mut functions, mut fields) = (OwnedList::new(), Buffer::new());
        for ((call, name), definitions) in calls.exprs.iter().zip(&calls.names).zip(&calls.definitions) {
            let before = fields.len();
            let function = self.function_columns(call, name, only_alias, definitions, &mut fields)?;
            functions
                .lappend(mcx, mcx.node(RangeTblFunction { column_count: (fields.len() - before) as u32, ..function }));
            check_column_count(
                fields.len() + usize::from(raw.ordinality),
                calls.exprs.first().map_or(Location::NONE, Expr::location),
            )?;
        }
        if raw.ordinality {
            fields.push(mcx, field(name!("ordinality"), FullType::plain(oids::INT8)));
        }
        let name = calls.names.first().unwrap_or(name!("?column?"));
        let lateral = raw.lateral || first_var_of_level(&calls.exprs.share(), 0).is_some();
        let naming = Naming { lateral, ..Naming::listed(name, raw.alias) };
        let names =
            naming.rename(mcx, fields.iter().map(|field| if field.dropped { name!("") } else { field.name }))?;
        let source = RteSource::Function { functions: functions.share(), ordinality: raw.ordinality };
        Ok(self.add_derived(naming, names, fields.iter().map(|field| field.ty), source))
    }

    fn calls(&self, raw: &raw::RangeFunction<'m, D>) -> Result<Calls<'m, D>> {
        let (mcx, mut calls) = (self.mcx, Calls::default());
        for item in raw.functions {
            if let Some(unnest) = parallel_unnest(item) {
                for arg in unnest.args {
                    let name = List::of(mcx, [name!("pg_catalog"), name!("unnest")]);
                    let call = raw::FuncCall::new(name, List::of(mcx, [arg]), unnest.funcformat, unnest.location);
                    self.add_call(&mut calls, raw::Expr::new(mcx, call), List::NIL)?;
                }
                continue;
            }
            self.add_call(&mut calls, item.function, item.coldeflist)?;
            if let (Some(_), Some(outer)) = (item.coldeflist.first(), raw.coldeflist.first()) {
                bail!(SYNTAX_ERROR, at outer.location, "multiple column definition lists are not allowed for the same function");
            }
        }
        calls.exprs.iter().try_for_each(|call| self.assign_collations(call))?;
        if let Some(first) = raw.coldeflist.first() {
            if calls.exprs.len() > 1 || raw.ordinality {
                return Err(misplaced_definitions(calls.exprs.len(), raw.is_rowsfrom).at(first.location));
            }
            calls.definitions = OwnedList::of(mcx, [raw.coldeflist]);
        }
        Ok(calls)
    }

    fn add_call(
        &self,
        calls: &mut Calls<'m, D>,
        raw: raw::Expr<'m, D>,
        definitions: raw::ColumnDefs<'m, D>,
    ) -> Result<()> {
        let outer = self.last_srf.take();
        let call = self.expr_in(raw, Clause::FromFunction)?;
        if let Some(set) = self.last_srf.replace(outer).filter(|set| !set.is_same(call)) {
            bail!(FEATURE_NOT_SUPPORTED, at set.location(), "set-returning functions must appear at top level of FROM");
        }
        calls.exprs.lappend(self.mcx, call);
        calls.names.lappend(self.mcx, raw_column_name(raw).unwrap_or(name!("?column?")));
        calls.definitions.lappend(self.mcx, definitions);
        Ok(())
    }

    /// Adds the columns of one call to `fields`.
    fn function_columns(
        &self,
        call: Expr<'m, D>,
        name: Str<'m>,
        only_alias: Option<Str<'m>>,
        definitions: raw::ColumnDefs<'m, D>,
        fields: &mut Buffer<'m, RowField<'m>>,
    ) -> Result<RangeTblFunction<'m, D>> {
        let mut function =
            RangeTblFunction { call, column_count: 0, column_names: List::NIL, columns: ColumnTypes::default() };
        let oid = call.type_oid();
        match (self.row_shape(call)?, definitions.first()) {
            (Some(shape), None) => fields.extend_from_slice(self.mcx, shape),
            (Some(_), Some(first)) => {
                let kind = if oid == oids::RECORD { "with OUT parameters" } else { "returning a named composite type" };
                bail!(SYNTAX_ERROR, at first.location, "a column definition list is redundant for a function {kind}");
            }
            (None, Some(first)) if oid != oids::RECORD => bail!(SYNTAX_ERROR, at first.location,
                "a column definition list is only allowed for functions returning \"record\""),
            (None, Some(_)) => {
                let defined = self.defined_columns(definitions)?;
                function.column_names = List::collect(self.mcx, defined.iter().map(|field| field.name));
                function.columns = ColumnTypes::collect(self.mcx, defined.iter().map(|field| field.ty));
                fields.extend_from_slice(self.mcx, &defined);
            }
            (None, None) if oid == oids::RECORD => bail!(SYNTAX_ERROR, at call.location(),
                "a column definition list is required for functions returning \"record\""),
            (None, None)
                if self.catalog.ty(oid).kind == TypeKind::Pseudo && !matches!(oid, oids::VOID | oids::CSTRING) =>
            {
                bail!(DATATYPE_MISMATCH, at call.location(),
                    "function \"{name}\" in FROM has unsupported return type {}", self.catalog.format_type(oid));
            }
            (None, None) => {
                fields.push(self.mcx, field(self.output_name(call).or(only_alias).unwrap_or(name), call.full_type()));
            }
        }
        Ok(function)
    }

    /// The name of the only OUT parameter of the function that `call` calls.
    fn output_name(&self, call: Expr<'m, D>) -> Option<Str<'m>> {
        let mut outputs = self.catalog.function(call.get::<FuncExpr<D>>()?.function).outputs();
        let only = outputs.next().filter(|output| !output.name.is_empty() && outputs.next().is_none())?;
        Some(self.mcx.name(only.name.as_name()))
    }

    /// The type in a column's definition.
    pub(super) fn column_type_name(
        &self,
        column: Str<'m>,
        raw: &raw::TypeName<'m, D>,
        location: Location,
    ) -> Result<FullType> {
        if raw.setof {
            bail!(INVALID_TABLE_DEFINITION, at location, "column \"{column}\" cannot be declared SETOF");
        }
        self.type_name(raw)
    }

    fn defined_columns(&self, definitions: raw::ColumnDefs<'m, D>) -> Result<Buffer<'m, RowField<'m>>> {
        if let Some(first) = definitions.first().filter(|_| definitions.len() > MAX_DEFINED_COLUMNS) {
            bail!(TOO_MANY_COLUMNS, at first.location, "column definition lists can have at most {MAX_DEFINED_COLUMNS} entries");
        }
        let mut fields = Buffer::with_capacity(self.mcx, definitions.len());
        for definition in definitions {
            let mut ty = self.column_type_name(definition.colname, definition.type_name, definition.location)?;
            if let Some(clause) = definition.coll_clause {
                let collation = self.collation_named(clause.collname, clause.location)?;
                if !ty.collation.is_valid() {
                    bail!(DATATYPE_MISMATCH, at clause.location,
                        "collations are not supported by type {}", self.catalog.format_type(ty.oid));
                }
                ty.collation = collation;
            }
            fields.push(self.mcx, field(definition.colname, ty));
        }
        for (at, field) in fields.iter().enumerate() {
            if fields[..at].iter().any(|earlier| earlier.name == field.name) {
                bail!(DUPLICATE_COLUMN, "column name \"{}\" specified more than once", field.name);
            }
        }
        for &RowField { name, ty: FullType { oid, .. }, .. } in fields.iter() {
            let oid = self.catalog.element_type(oid).unwrap_or(oid);
            if self.catalog.ty(oid).kind == TypeKind::Pseudo && oid != oids::RECORD {
                bail!(INVALID_TABLE_DEFINITION, "column \"{name}\" has pseudo-type {}", self.catalog.format_type(oid));
            }
        }
        Ok(fields)
    }
}

pub(super) fn field(name: Str<'_>, ty: FullType) -> RowField<'_> {
    RowField { name, ty, dropped: false }
}

pub(super) fn check_column_count(count: usize, location: Location) -> Result<()> {
    if count > MAX_TARGET_ENTRIES {
        bail!(TOO_MANY_COLUMNS, at location, "functions in FROM can return at most {MAX_TARGET_ENTRIES} columns");
    }
    Ok(())
}

/// The call, if it is a plain `unnest(a, b)`, which stands for `ROWS FROM (unnest(a), unnest(b))`.
fn parallel_unnest<'m, D: Design>(item: &raw::RowsFromItem<'m, D>) -> Option<&'m raw::FuncCall<'m, D>> {
    let call = item.function.get::<raw::FuncCall<D>>()?;
    let plain = call.agg_order.is_empty() && !call.agg_distinct && !call.func_variadic && item.coldeflist.is_empty();
    (plain && call.args.len() > 1 && call.funcname.single() == Some(name!("unnest"))).then_some(call)
}

#[cold]
fn misplaced_definitions(calls: usize, is_rows_from: bool) -> Error {
    match (calls, is_rows_from) {
        (1, _) => error!(SYNTAX_ERROR, "WITH ORDINALITY cannot be used with a column definition list")
            .with_hint("Put the column definition list inside ROWS FROM()."),
        (_, true) => error!(SYNTAX_ERROR, "ROWS FROM() with multiple functions cannot have a column definition list")
            .with_hint("Put a separate column definition list for each function inside ROWS FROM()."),
        (_, false) => error!(SYNTAX_ERROR, "UNNEST() with multiple arguments cannot have a column definition list")
            .with_hint(
                "Use separate UNNEST() calls inside ROWS FROM(), and attach a column definition list to each one.",
            ),
    }
}
