//! Finds the table or the column that a name means.

use pgloop_catalog::{oids, system_column};
use pgloop_nodes::expr::{CoercionForm, Expr, FullType, RowExpr, Var, VarReturning};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RteSource};
use pgloop_nodes::raw;

use super::{Columns, Reach, ScopeColumn, ScopeItem};
use crate::coerce::is_row_type;
use crate::resolve::too_many_names;
use crate::state::{Analyzer, Clause};

/// A scope item, and the level that has it.
#[derive(Clone, Copy)]
pub(super) struct Found<'a, 'm, D: Design> {
    pub item: &'m ScopeItem<'m, D>,
    pub level: &'a Analyzer<'a, 'm, D>,
    pub levels_up: u32,
}

/// What stands before the last dot of a column reference.
#[derive(Clone, Copy)]
pub(super) struct Qualifier<'m> {
    pub schema: Option<Str<'m>>,
    pub table: Str<'m>,
}

impl<'m, D: Design> ScopeItem<'m, D> {
    /// The number of the one column with this name, which may be a system column.
    #[inline(always)]
    #[doc(alias = "scanRTEForColumn")]
    fn find_column(&self, name: Str<'m>, location: Location) -> Result<Option<AttrNumber>> {
        let found = match self.columns {
            Columns::Table { table, renamed: false, .. } => table.find_column(name.name()).map(|column| column.number),
            _ => match self.search_names(name) {
                (_, 2..) => return Err(ambiguous_column(name, location)),
                (number, matches) => (matches == 1).then_some(number),
            },
        };
        Ok(if found.is_none() && may_be_system(name) { self.find_system_column(name) } else { found })
    }

    /// The number of the last column with this name, and how many have it.
    #[inline(never)]
    fn search_names(&self, name: Str<'m>) -> (AttrNumber, usize) {
        let (mut number, mut matches) = (0, 0);
        for (index, column) in self.names.columns.iter().enumerate() {
            if column == name {
                (number, matches) = (index as AttrNumber + 1, matches + 1);
            }
        }
        (number, matches)
    }

    #[inline(never)]
    fn find_system_column(&self, name: Str<'m>) -> Option<AttrNumber> {
        let Columns::Table { table, has_system_columns: true, .. } = self.columns else { return None };
        table.find_system_column(name.name()).map(|column| column.number)
    }
}

/// A quick test that most names fail: every system column has a name of four letters, but `tableoid`.
#[inline]
fn may_be_system(name: Str<'_>) -> bool {
    name.len() == 4 || name == name!("tableoid")
}

#[cold]
pub(super) fn ambiguous_column(name: Str<'_>, location: Location) -> Error {
    error!(AMBIGUOUS_COLUMN, at location, "column reference \"{name}\" is ambiguous")
}

#[cold]
fn ambiguous_table(name: &dyn std::fmt::Display, location: Location) -> Error {
    error!(AMBIGUOUS_ALIAS, at location, "table reference {name} is ambiguous")
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// `a`, `t.a`, `t` or `t.*`; the last two are the whole row.
    #[inline(always)]
    #[doc(alias = "transformColumnRef")]
    pub(crate) fn column_ref(&self, reference: &raw::ColumnRef<'m, D>) -> Result<Expr<'m, D>> {
        match reference.fields.single().and_then(raw::Field::name) {
            Some(name) => self.unqualified_name(name, reference),
            None => self.qualified_name(reference),
        }
    }

    #[inline(never)]
    fn qualified_name(&self, reference: &raw::ColumnRef<'m, D>) -> Result<Expr<'m, D>> {
        let location = reference.location;
        let name = reference.fields.last().and_then(raw::Field::name);
        let Some(qualifier) = qualifier_of(reference)? else {
            bail!(SYNTAX_ERROR, at location, "improper use of \"*\"");
        };
        let Some(found) = self.find_table(qualifier, location)? else {
            return self.function_argument(reference)?.ok_or_else(|| self.missing_table_error(qualifier, location));
        };
        let Some(name) = name else { return self.whole_row(found, location) };
        if let Some(column) = found.item.find_column(name, location)? {
            return self.column_var(found, column, location);
        }
        // `t.f` is another way to write `f(t)`.
        let call = self.field_or_function(self.whole_row(found, location)?, name, location)?;
        call.ok_or_else(|| self.missing_column_error(Some(qualifier.table), name, location))
    }

    /// The column `name` of the entry that a whole-row Var stands for.
    pub(crate) fn whole_row_column(
        &self,
        row: &Var<'m>,
        name: Str<'m>,
        location: Location,
    ) -> Result<Option<Expr<'m, D>>> {
        let Some(found) = self.item_of_row(row) else { return Ok(None) };
        found.item.find_column(name, location)?.map(|column| self.column_var(found, column, location)).transpose()
    }

    /// Whether `name` is a column of this level's own FROM.
    pub(crate) fn is_local_column(&self, name: Str<'m>, location: Location) -> Result<bool> {
        Ok(self.find_local_column(name, location)?.is_some())
    }

    #[inline(never)]
    #[doc(alias = "colNameToVar")]
    fn unqualified_name(&self, name: Str<'m>, reference: &raw::ColumnRef<'m, D>) -> Result<Expr<'m, D>> {
        match self.find_local_column(name, reference.location)? {
            Some((item, column)) => {
                self.column_var(Found { item, level: self, levels_up: 0 }, column, reference.location)
            }
            None => self.name_of_no_local_column(name, reference),
        }
    }

    #[inline(never)]
    fn name_of_no_local_column(&self, name: Str<'m>, reference: &raw::ColumnRef<'m, D>) -> Result<Expr<'m, D>> {
        let location = reference.location;
        for (levels_up, level) in (0..).zip(self.levels()).skip(1) {
            if let Some((item, column)) = level.find_local_column(name, location)? {
                return self.column_var(Found { item, level, levels_up }, column, location);
            }
        }
        match self.find_table(Qualifier { schema: None, table: name }, location)? {
            Some(found) => self.whole_row(found, location),
            None => self.function_argument(reference)?.ok_or_else(|| self.missing_column_error(None, name, location)),
        }
    }

    /// In a function's body: `[function.]argument[.field]`, where a field of `*` is the whole argument.
    #[inline(never)]
    fn function_argument(&self, reference: &raw::ColumnRef<'m, D>) -> Result<Option<Expr<'m, D>>> {
        let (Some(function), location) = (self.shared.function, reference.location) else { return Ok(None) };
        let name_at = |at| reference.fields.nth(at).and_then(raw::Field::name);
        let number_at =
            |at| function.inputs().position(|input| name_at(at).is_some_and(|name| input.name == name.name()));
        let at = usize::from(name_at(0).is_some_and(|name| function.name == name.name()) && number_at(1).is_some());
        let Some(index) = number_at(at) else { return Ok(None) };
        let argument = self.parameter(&raw::ParamRef { number: index as i32 + 1, location })?;
        name_at(at + 1).map_or(Ok(Some(argument)), |field| self.field_or_function(argument, field, location))
    }

    #[inline(always)]
    fn find_local_column(
        &self,
        name: Str<'m>,
        location: Location,
    ) -> Result<Option<(&'m ScopeItem<'m, D>, AttrNumber)>> {
        let mut found = None;
        for item in &self.scope {
            if item.columns_visible.get()
                && self.sees(item)
                && let Some(column) = item.find_column(name, location)?
            {
                if found.is_some() {
                    return Err(ambiguous_column(name, location));
                }
                self.check_reach(item, location)?;
                found = Some((item, column));
            }
        }
        Ok(found)
    }

    /// The innermost item that `qualifier` names. With a schema, that is a table that has no alias.
    #[inline(always)]
    #[doc(alias = "refnameNamespaceItem")]
    pub(super) fn find_table(&self, qualifier: Qualifier<'m>, location: Location) -> Result<Option<Found<'_, 'm, D>>> {
        for (levels_up, level) in (0..).zip(self.levels()) {
            let item = match qualifier.schema {
                None => level.find_local_table(qualifier.table, location)?,
                Some(_) => level.find_unaliased_table(qualifier, location)?,
            };
            if let Some(item) = item {
                return Ok(Some(Found { item, level, levels_up }));
            }
        }
        Ok(None)
    }

    #[inline(never)]
    fn find_unaliased_table(&self, name: Qualifier<'m>, location: Location) -> Result<Option<&'m ScopeItem<'m, D>>> {
        let Some(table) = self.lookup_relation(name.schema, name.table) else { return Ok(None) };
        self.only_item(&table.oid, location, |item| {
            item.entry.relation() == Some(table.oid) && !item.entry.aliased && item.returning == VarReturning::Default
        })
    }

    #[inline(always)]
    pub(crate) fn find_local_table(&self, name: Str<'m>, location: Location) -> Result<Option<&'m ScopeItem<'m, D>>> {
        self.only_item(&Quoted(name), location, |item| item.names.name == name)
    }

    #[inline(always)]
    fn only_item(
        &self,
        wanted: &dyn std::fmt::Display,
        location: Location,
        matches: impl Fn(&ScopeItem<'m, D>) -> bool,
    ) -> Result<Option<&'m ScopeItem<'m, D>>> {
        let mut found = None;
        for item in &self.scope {
            if !(matches(item) && item.name_visible.get() && self.sees(item)) {
                continue;
            }
            if found.replace(item).is_some() {
                return Err(ambiguous_table(wanted, location));
            }
            self.check_reach(item, location)?;
        }
        Ok(found)
    }

    pub(super) fn item_of_row(&self, row: &Var<'m>) -> Option<Found<'_, 'm, D>> {
        let level = self.level(row.levels_up);
        let mut items = level.scope.iter();
        let item =
            items.find(|item| item.rel == row.rel && item.returning == row.returning && !item.is_using_alias())?;
        Some(Found { item, level, levels_up: row.levels_up })
    }

    #[inline]
    fn check_reach(&self, item: &ScopeItem<'m, D>, location: Location) -> Result<()> {
        if item.reach.get() == Reach::Forbidden { Err(self.forbidden_table_error(item, location)) } else { Ok(()) }
    }

    #[inline(always)]
    #[doc(alias = "scanNSItemForColumn")]
    fn column_var(&self, found: Found<'_, 'm, D>, number: AttrNumber, location: Location) -> Result<Expr<'m, D>> {
        if number < 0 {
            return self.system_column_var(found, number, location);
        }
        let var = self.mcx.node_with(
            #[inline(always)]
            || found.place(found.level.read_column(&found.item.column(number as usize - 1)), location),
        );
        Ok(var.into())
    }

    #[inline(never)]
    fn system_column_var(
        &self,
        found: Found<'_, 'm, D>,
        number: AttrNumber,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        let Columns::Table { table, permission, .. } = found.item.columns else {
            unreachable!("only tables have them")
        };
        let column = table.column(number).expect("it was found in this table");
        if self.clause.get() == Clause::MergeWhen && number != system_column::TABLEOID {
            bail!(INVALID_COLUMN_REFERENCE, at location,
                "cannot use system column \"{}\" in MERGE WHEN condition", column.name);
        }
        let var = found.level.read_column(&ScopeColumn::of_table(found.item.rel, column, permission));
        Ok(Expr::new(self.mcx, found.place(var, location)))
    }

    #[inline(never)]
    #[doc(alias = "transformWholeRowRef")]
    fn whole_row(&self, found: Found<'_, 'm, D>, location: Location) -> Result<Expr<'m, D>> {
        let Found { item, level, .. } = found;
        if item.is_using_alias() {
            let (_, args) = found.expand(location);
            let (column_names, form) = (item.names.columns, CoercionForm::ImplicitCast);
            return Ok(Expr::new(self.mcx, RowExpr { args, row_type: oids::RECORD, form, column_names, location }));
        }
        let row_of = |oid| ScopeColumn::new(item.rel, 0, FullType::plain(oid));
        let column = match item.entry.source.get() {
            RteSource::Relation { oid, .. } => match self.catalog.relation(oid) {
                table if table.row_type.is_valid() => row_of(table.row_type),
                sequence => bail!(WRONG_OBJECT_TYPE, "relation \"{}\" does not have a composite type", sequence.name),
            },
            RteSource::Function { functions, ordinality: false } if let Some(only) = functions.single() => {
                match only.call.type_oid() {
                    oid if is_row_type(self.catalog, oid) => row_of(oid),
                    // The name of a function that returns a scalar stands for that scalar.
                    _ => item.column(0),
                }
            }
            _ => row_of(oids::RECORD),
        };
        level.read_whole_row(item.rel);
        Ok(Expr::new(self.mcx, found.place(level.plain_var(&column), location)))
    }
}

impl<'m, D: Design> Found<'_, 'm, D> {
    /// Sets the `levels_up` and location of one of the item's Vars, for the level that looked it up.
    #[inline]
    pub(super) fn place(&self, var: Var<'m>, location: Location) -> Var<'m> {
        Var { levels_up: self.levels_up, returning: self.item.returning, location, ..var }
    }
}

struct Quoted<'m>(Str<'m>);

impl std::fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\"{}\"", self.0)
    }
}

#[inline(always)]
pub(super) fn qualifier_of<'m, D: Design>(reference: &raw::ColumnRef<'m, D>) -> Result<Option<Qualifier<'m>>> {
    let mut names = reference.fields.iter().map(raw::Field::name);
    let schema = match reference.fields.len() {
        1 => return Ok(None),
        2 => None,
        3 => names.next().flatten(),
        _ => return Err(overqualified(reference)),
    };
    Ok(names.next().flatten().map(|table| Qualifier { schema, table }))
}

#[cold]
fn overqualified<D: Design>(reference: &raw::ColumnRef<'_, D>) -> Error {
    let names: Vec<_> = reference.fields.iter().map(|field| field.name().map_or("*", Str::as_str)).collect();
    too_many_names(names.len() - 1, &names.join(".")).at(reference.location)
}
