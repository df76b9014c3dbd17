//! Casts between row types.

use pgloop_catalog::{Relation, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::ColumnNames;

use super::path::is_row_of_ancestor;
use super::{Cast, cannot_cast};
use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The casts that the catalog does not list.
    pub(super) fn cast_row(&self, expr: Expr<'m, D>, source: Oid, cast: Cast) -> Result<Expr<'m, D>> {
        if source == oids::RECORD
            && let Some(relation) = self.catalog.composite_relation(cast.target)
        {
            return self.record_to_composite(expr, relation, cast);
        }
        if source != oids::UNKNOWN && matches!(cast.target, oids::RECORD | oids::RECORD_ARRAY) {
            return Ok(expr);
        }
        if is_row_of_ancestor(self.catalog, source, cast.target) {
            let Cast { target: result_type, form, location, .. } = cast;
            let arg = self.out_of_domain(expr, source, Cast { form: CoercionForm::ImplicitCast, ..cast });
            return Ok(Expr::new(self.mcx, ConvertRowtypeExpr { arg, result_type, form, location }));
        }
        let [source, target] = [source, cast.target].map(|oid| self.catalog.format_type(oid));
        bail!(INTERNAL_ERROR, "failed to find conversion function from {source} to {target}")
    }

    #[doc(alias = "coerce_record_to_complex")]
    fn record_to_composite(&self, record: Expr<'m, D>, relation: &Relation, cast: Cast) -> Result<Expr<'m, D>> {
        let failure = |culprit: Expr<'m, D>| {
            cannot_cast(self.catalog, oids::RECORD, cast.target).at(cast.location.or(culprit.location()))
        };
        let mut fields = self.fields_of(record)?.ok_or_else(|| failure(record))?.iter().zip(1..);
        let mut args = OwnedList::new();
        for column in relation.columns.iter() {
            if column.dropped {
                args.lappend(self.mcx, self.null_const(FullType::plain(oids::INT4)));
                continue;
            }
            let (field, number) =
                fields.next().ok_or_else(|| failure(record).with_detail("Input has too few columns."))?;
            let to_column = Cast::unwritten(column.type_oid, column.typmod, cast.context);
            let Some(arg) = guard(|| self.try_cast(field, to_column))? else {
                let [from, to] = [field.type_oid(), column.type_oid].map(|oid| self.catalog.format_type(oid));
                return Err(failure(field).with_detail(format!("Cannot cast type {from} to {to} in column {number}.")));
            };
            args.lappend(self.mcx, arg);
        }
        if fields.next().is_some() {
            return Err(failure(record).with_detail("Input has too many columns."));
        }
        let base = cast.to_base(self.catalog);
        let (args, location) = (args.share(), cast.location);
        let row = RowExpr { args, row_type: base.target, form: base.form, column_names: ColumnNames::NONE, location };
        self.finish_at_domain(Expr::new(self.mcx, row), base, cast)
    }

    /// The fields of `ROW(...)` or of a whole-row reference; no other `record` can be taken apart.
    fn fields_of(&self, record: Expr<'m, D>) -> Result<Option<Exprs<'m, D>>> {
        Ok(match record.kind() {
            ExprKind::RowExpr(row) => Some(row.args),
            ExprKind::Var(whole) if whole.attno == 0 => self.row_shape(record)?.map(|shape| {
                let live = shape.iter().zip(1..).filter(|(field, _)| !field.dropped);
                let vars = live.map(|(field, attno)| Var { attno, syntactic_attno: attno, ty: field.ty, ..*whole });
                List::collect(self.mcx, vars.map(|var| Expr::new(self.mcx, var)))
            }),
            _ => None,
        })
    }
}
