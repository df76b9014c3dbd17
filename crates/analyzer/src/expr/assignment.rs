//! The value that INSERT or UPDATE stores in a column, when all of it is assigned or only an element or a field.

use pgloop_catalog::{CastContext, Catalog};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, IndirectionKind};

use super::indirection::Subscripts;
use crate::coerce::Cast;
use crate::scope::column_type;
use crate::state::{Analyzer, Clause};

/// A column, or the part of one that the steps so far have reached.
#[derive(Clone, Copy)]
struct Part<'m> {
    /// The column, or the last field.
    name: Str<'m>,
    ty: FullType,
    is_element: bool,
    /// Of the column.
    location: Location,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The column's new value, once `value` is assigned to the field or element that `steps` name. `old` is its
    /// previous value, needed only if there are steps; an INSERT has none.
    #[inline]
    #[doc(alias = "transformAssignmentIndirection")]
    pub(crate) fn assign_to(
        &self,
        old: Option<Expr<'m, D>>,
        column: Str<'m>,
        ty: FullType,
        steps: List<'m, raw::Indirection<'m, D>, D>,
        value: Expr<'m, D>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        if steps.is_empty() {
            return self.try_coerce(value, ty.oid, ty.typmod, CastContext::Assignment)?.ok_or_else(|| {
                mismatch(self.catalog, format_args!("column \"{column}\" is of"), ty.oid, value.type_oid())
                    .at(value.location())
            });
        }
        let clause = if old.is_some() { Clause::UpdateTarget } else { Clause::InsertTarget };
        let old = old.unwrap_or_else(|| self.null_const(ty));
        let part = Part { name: column, ty, is_element: false, location };
        self.within(clause, || self.store(Some(old), part, &mut steps.iter(), None, value))
    }

    /// Assigns `value` inside `part`, along the field `first` and then `steps`. `old` is `None` below the top, where
    /// the enclosing node supplies it.
    fn store(
        &self,
        old: Option<Expr<'m, D>>,
        part: Part<'m>,
        steps: &mut dyn Iterator<Item = raw::Indirection<'m, D>>,
        first: Option<Str<'m>>,
        value: Expr<'m, D>,
    ) -> Result<Expr<'m, D>> {
        let (mut field, mut subscripts) = (first, Subscripts::new());
        while field.is_none()
            && let Some(step) = steps.next()
        {
            match step.kind() {
                IndirectionKind::Indices(indices) => subscripts.lappend(self.mcx, indices),
                IndirectionKind::Field(name) => field = Some(name),
                IndirectionKind::Star(_) => {
                    bail!(FEATURE_NOT_SUPPORTED, at part.location, "row expansion via \"*\" is not supported here")
                }
            }
        }
        let old = || old.unwrap_or_else(|| Expr::new(self.mcx, CaseTestExpr { ty: part.ty }));
        let stored = if !subscripts.is_empty() {
            let mut node = self.subscripting(old(), part.ty.oid, part.ty.typmod, subscripts)?;
            let ty = FullType { oid: node.result_type, typmod: node.typmod, collation: node.collation.get() };
            node.assigned =
                Some(guard(|| self.store(None, Part { ty, is_element: true, ..part }, steps, field, value))?);
            node.result_type = node.container_type;
            node.collation.set(self.result_collation(node.result_type, part.ty.collation));
            Expr::new(self.mcx, node)
        } else if let Some(field) = field {
            let (number, inner) = field_of(self.catalog, part, field).map_err(|error| error.at(part.location))?;
            let values = List::of(self.mcx, [guard(|| self.store(None, inner, steps, None, value))?]);
            let (fields, result_type) = (List::of(self.mcx, [number]), self.catalog.base_type(part.ty.oid));
            Expr::new(self.mcx, FieldStore { arg: old(), values, fields, result_type })
        } else {
            return self.store_whole(part, value);
        };
        // Back up to the part's domain, if it has one.
        let back = Cast::unwritten(part.ty.oid, -1, CastContext::Assignment);
        self.cast(stored, back).map_err(|error| error.at(part.location))
    }

    fn store_whole(&self, part: Part<'m>, value: Expr<'m, D>) -> Result<Expr<'m, D>> {
        let Part { name, ty, is_element, location } = part;
        self.try_coerce(value, ty.oid, ty.typmod, CastContext::Assignment)?.ok_or_else(|| {
            let subject = if is_element {
                format_args!("subscripted assignment to \"{name}\" requires")
            } else {
                format_args!("subfield \"{name}\" is of")
            };
            mismatch(self.catalog, subject, ty.oid, value.type_oid()).at(location)
        })
    }
}

/// The number of a field of `part`, and that field as a part.
fn field_of<'m>(catalog: &Catalog, part: Part<'m>, field: Str<'m>) -> Result<(i16, Part<'m>)> {
    let subject = format_args!("cannot assign to field \"{field}\" of column \"{}\" because", part.name);
    let Some(relation) = catalog.composite_relation(part.ty.oid) else {
        bail!(DATATYPE_MISMATCH, "{subject} its type {} is not a composite type", catalog.format_type(part.ty.oid));
    };
    let Some(column) = relation.find_column(field.name()) else {
        if relation.find_system_column(field.name()).is_some() {
            bail!(UNDEFINED_COLUMN, "cannot assign to system column \"{field}\"");
        }
        bail!(UNDEFINED_COLUMN, "{subject} there is no such column in data type {}", catalog.format_type(part.ty.oid));
    };
    let ty = column_type(column);
    Ok((column.number, Part { name: field, ty, is_element: false, ..part }))
}

#[cold]
fn mismatch(catalog: &Catalog, subject: std::fmt::Arguments<'_>, wanted: Oid, actual: Oid) -> Error {
    let [wanted, actual] = [wanted, actual].map(|oid| catalog.format_type(oid));
    error!(DATATYPE_MISMATCH, "{subject} type {wanted} but expression is of type {actual}")
        .with_hint("You will need to rewrite or cast the expression.")
}
