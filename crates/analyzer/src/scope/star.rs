//! Expands `*`, `t.*` and `(row).*`.

use pgloop_nodes::expr::{Expr, Exprs, FullType, SetToDefault, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RtePermissionInfo};
use pgloop_nodes::raw::{self, ExprKind as Raw};

use super::lookup::{Found, qualifier_of};
use super::{Columns, ScopeItem};
use crate::state::Analyzer;

/// The names and the values of some columns.
pub(crate) type Expansion<'m, D> = (List<'m, Str<'m>, D>, Exprs<'m, D>);

impl<'m, D: Design> Found<'_, 'm, D> {
    #[doc(alias = "expandNSItemVars")]
    pub(super) fn expand(&self, location: Location) -> Expansion<'m, D> {
        let (item, mcx) = (self.item, self.level.mcx);
        if let Columns::Table { table, permission, .. } = item.columns {
            let read = table.live_columns().map(|column| (column.number + RtePermissionInfo::COLUMN_OFFSET) as usize);
            permission.selected.set(Bitset::collect(mcx, permission.selected.get().iter().chain(read)));
        }
        let end = item.names.columns.len() - usize::from(item.unexpanded);
        let (mut names, mut vars) = (OwnedList::new(), OwnedList::new());
        for (index, name) in item.column_names().take_while(|&(index, _)| index < end) {
            names.lappend(mcx, name);
            vars.lappend(mcx, Expr::new(mcx, self.place(self.level.read_column(&item.column(index)), location)));
        }
        (names.share(), vars.share())
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The items of `ROW(...)`, with stars expanded.
    pub(crate) fn expr_list(&self, items: raw::Exprs<'m, D>) -> Result<Exprs<'m, D>> {
        Ok(self.row_items(items, false)?.share())
    }

    /// Like [`Self::expr_list`]; if `assigns`, an item may be DEFAULT.
    #[doc(alias = "transformExpressionList")]
    pub(crate) fn row_items(&self, items: raw::Exprs<'m, D>, assigns: bool) -> Result<OwnedList<'m, Expr<'m, D>, D>> {
        let mut row = OwnedList::new();
        for item in items {
            if ends_in_star(item) {
                row.extend(self.mcx, self.expand_qualified_star(item)?.1);
            } else {
                row.lappend(self.mcx, if assigns { self.expr_or_default(item) } else { self.expr(item) }?);
            }
        }
        Ok(row)
    }

    /// A value for a column. DEFAULT gets its type when it is assigned.
    #[inline]
    pub(crate) fn expr_or_default(&self, raw: raw::Expr<'m, D>) -> Result<Expr<'m, D>> {
        match raw.kind() {
            Raw::Default(&raw::SetToDefault { location }) => {
                Ok(Expr::new(self.mcx, SetToDefault { ty: FullType::plain(Oid::INVALID), location }))
            }
            _ => self.expr(raw),
        }
    }

    /// The columns of one of this level's items.
    pub(crate) fn expand_item(&self, item: &'m ScopeItem<'m, D>, location: Location) -> Expansion<'m, D> {
        Found { item, level: self, levels_up: 0 }.expand(location)
    }

    /// `t.*` or `(row).*`.
    #[doc(alias = "ExpandColumnRefStar")]
    pub(crate) fn expand_qualified_star(&self, star: raw::Expr<'m, D>) -> Result<Expansion<'m, D>> {
        match star.kind() {
            Raw::Column(reference) if let Some(qualifier) = qualifier_of(reference)? => {
                match self.find_table(qualifier, reference.location)? {
                    Some(found) => Ok(found.expand(reference.location)),
                    // With no such table, the name can only be that of an argument of the function whose body this is.
                    None => self.expand_row(self.column_ref(reference)?),
                }
            }
            Raw::Indirection(raw::AIndirection { arg, indirection }) => {
                self.expand_row(self.indirection(*arg, indirection.iter().take(indirection.len() - 1))?)
            }
            _ => bail!(SYNTAX_ERROR, at star.location(), "improper use of \"*\""),
        }
    }

    #[doc(alias = "ExpandRowReference")]
    fn expand_row(&self, row: Expr<'m, D>) -> Result<Expansion<'m, D>> {
        if let Some(var @ Var { attno: 0, .. }) = row.get::<Var>()
            && let Some(found) = self.item_of_row(var)
        {
            return Ok(found.expand(var.location));
        }
        let (mut names, mut values) = (OwnedList::new(), OwnedList::new());
        for (index, field) in self.expect_row_shape(row)?.iter().enumerate().filter(|(_, field)| !field.dropped) {
            // Each field gets a copy, since later stages change subqueries in place.
            let value = self.field_select(row.copy_to(self.mcx), index as AttrNumber + 1, field.name, field.ty);
            names.lappend(self.mcx, field.name);
            values.lappend(self.mcx, value);
        }
        Ok((names.share(), values.share()))
    }
}

#[inline]
pub(crate) fn ends_in_star<D: Design>(raw: raw::Expr<'_, D>) -> bool {
    match raw.kind() {
        Raw::Column(reference) => reference.fields.last().is_some_and(|field| field.is::<raw::AStar>()),
        Raw::Indirection(node) => node.indirection.last().is_some_and(|step| step.is::<raw::AStar>()),
        _ => false,
    }
}
