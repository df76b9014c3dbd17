//! Values for columns: the SET of UPDATE, and what INSERT shares with it.

use pgloop_catalog::{Column, oids};
use pgloop_nodes::expr::{Expr, FullType, Param, ParamKind, SetToDefault, SubLink, SubLinkType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, TargetEntry};
use pgloop_nodes::raw::{self, ExprKind as Raw};

use super::Target;
use crate::scope::{column_type, note_column};
use crate::select::Targets;
use crate::state::{Analyzer, Clause};

type Entries<'m, D> = OwnedList<'m, &'m TargetEntry<'m, D>, D>;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// An entry for each column that is set, numbered as the column, and then a junk entry for each subquery that
    /// sets several.
    #[doc(alias = "transformUpdateTargetList")]
    pub(super) fn set_list(&self, target: Target<'m, D>, clauses: raw::SetClauses<'m, D>) -> Result<Entries<'m, D>> {
        let (mcx, targets, mut subqueries) = (self.mcx, Targets::new(), OwnedList::new());
        self.within(Clause::UpdateSource, || self.add_set_values(clauses, &targets, &mut subqueries))?;
        for (entry, clause) in targets.iter().zip(clauses) {
            let written = &clause.column;
            let system = || target.table.find_system_column(written.name.name());
            let Some(column) = target.table.find_column(written.name.name()).or_else(system) else {
                let error = unknown_column(target, written);
                let is_qualified = !written.indirection.is_empty() && written.name == target.item.names.name;
                return Err(if is_qualified {
                    error.with_hint("SET target columns cannot be qualified with the relation name.")
                } else {
                    error
                });
            };
            // A part of a column is set in a copy of its old value.
            let old = (!written.indirection.is_empty() && column.number > 0).then(|| {
                let var = self.plain_var(&target.item.column(column.number as usize - 1));
                Expr::new(mcx, Var { location: written.location, ..var })
            });
            entry
                .expr
                .set(self.within(Clause::UpdateTarget, || self.assigned(old, column, written, entry.expr.get()))?);
            entry.resno.set(column.number);
            note_column(mcx, &target.permission.updated, column.number);
        }
        for (resno, subquery) in (target.table.columns.len() as AttrNumber + 1..).zip(&subqueries) {
            targets.lappend(mcx, mcx.node(TargetEntry::new(subquery, resno, None, true)));
        }
        Ok(targets.take(mcx))
    }

    fn add_set_values(
        &self,
        clauses: raw::SetClauses<'m, D>,
        targets: &Targets<'m, D>,
        subqueries: &mut OwnedList<'m, Expr<'m, D>, D>,
    ) -> Result<()> {
        let mut row = List::NIL.iter();
        for clause in clauses {
            let value = match clause.val.kind() {
                Raw::MultiAssign(part) => {
                    if part.colno == 1 {
                        row = self.row_source(part, subqueries)?.share().iter();
                    }
                    row.next().expect("the source has a value for each column")
                }
                _ => self.expr_or_default(clause.val)?,
            };
            self.add_target(targets, value, Some(clause.column.name))?;
        }
        Ok(())
    }

    /// The values for `SET (a, b) = source`. Those of a subquery are parameters, which the subquery sets.
    fn row_source(
        &self,
        raw: &raw::MultiAssignRef<'m, D>,
        subqueries: &mut OwnedList<'m, Expr<'m, D>, D>,
    ) -> Result<OwnedList<'m, Expr<'m, D>, D>> {
        let mcx = self.mcx;
        let (values, location) = match raw.source.kind() {
            Raw::Row(row) => (self.row_items(row.args, true)?, row.location),
            Raw::SubLink(&raw::SubLink { sub_link_type: raw::SubLinkType::Expr, subselect, location, .. }) => {
                let query = self.sublink_query(subselect, location)?;
                self.row_subqueries.update(|count| count + 1);
                let (kind, id) = (SubLinkType::MultiExpr, self.row_subqueries.get());
                subqueries.lappend(
                    mcx,
                    Expr::new(mcx, SubLink { kind, id, test: None, query, result_type: oids::RECORD, location }),
                );
                let params = (1..).zip(query.output()).map(|(column, entry)| {
                    let (FullType { oid, typmod, collation }, location) =
                        (entry.expr.get().full_type(), entry.expr.get().location());
                    let (kind, collation) = (ParamKind::MultiExpr, Cell::new(collation));
                    Expr::new(mcx, Param { kind, id: id << 16 | column, type_oid: oid, typmod, collation, location })
                });
                (OwnedList::collect(mcx, params), location)
            }
            _ => bail!(FEATURE_NOT_SUPPORTED, at raw.source.location(),
                "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression"),
        };
        if values.len() != raw.ncolumns as usize {
            bail!(SYNTAX_ERROR, at location, "number of columns does not match number of values");
        }
        Ok(values)
    }

    /// The new value of `column`, when `value` is assigned to it or to the part of it that was `written`.
    #[inline]
    #[doc(alias = "transformAssignedExpr")]
    pub(super) fn assigned(
        &self,
        old: Option<Expr<'m, D>>,
        column: &Column,
        written: &raw::ColumnTarget<'m, D>,
        value: Expr<'m, D>,
    ) -> Result<Expr<'m, D>> {
        let &raw::ColumnTarget { name, indirection, location } = written;
        if column.number < 0 {
            bail!(FEATURE_NOT_SUPPORTED, at location, "cannot assign to system column \"{name}\"");
        }
        let Some(default) = value.get::<SetToDefault>() else {
            return self.assign_to(old, name, column_type(column), indirection, value, location);
        };
        match indirection.first() {
            None => Ok(Expr::new(self.mcx, SetToDefault { ty: column_type(column), location: default.location })),
            Some(step) if step.is::<raw::AIndices<D>>() => {
                bail!(FEATURE_NOT_SUPPORTED, at location, "cannot set an array element to DEFAULT")
            }
            Some(_) => bail!(FEATURE_NOT_SUPPORTED, at location, "cannot set a subfield to DEFAULT"),
        }
    }
}

#[cold]
pub(super) fn unknown_column<'m, D: Design>(target: Target<'m, D>, written: &raw::ColumnTarget<'m, D>) -> Error {
    error!(UNDEFINED_COLUMN, at written.location, "column \"{}\" of relation \"{}\" does not exist", written.name, target.table.name)
}
