//! Subscripts, slices and field selection.

use pgloop_catalog::{CastContext, Subscripting, Type, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::AttrNumber;
use pgloop_nodes::raw::{self, AIndices, IndirectionKind};

use crate::coerce::{is_composite, is_row_type};
use crate::literal::check_dimension_count;
use crate::scope::column_type;
use crate::state::Analyzer;

pub(super) type Subscripts<'m, D> = OwnedList<'m, &'m AIndices<'m, D>, D>;
type Bounds<'m, D> = OwnedList<'m, Option<Expr<'m, D>>, D>;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// `arg` followed by `steps`. Adjacent subscripts are one access.
    #[doc(alias = "transformIndirection")]
    pub(crate) fn indirection(
        &self,
        arg: raw::Expr<'m, D>,
        steps: impl Iterator<Item = raw::Indirection<'m, D>>,
    ) -> Result<Expr<'m, D>> {
        let mut value = self.expr(arg)?;
        let (location, mut subscripts) = (value.location(), Subscripts::new());
        for step in steps {
            match step.kind() {
                IndirectionKind::Indices(indices) => subscripts.lappend(self.mcx, indices),
                IndirectionKind::Star(_) => {
                    bail!(FEATURE_NOT_SUPPORTED, at location, "row expansion via \"*\" is not supported here")
                }
                IndirectionKind::Field(name) => {
                    let row = self.subscripted(value, subscripts.take())?;
                    value = self
                        .field_or_function(row, name, location)?
                        .ok_or_else(|| self.no_field(row, name).at(location))?;
                }
            }
        }
        self.subscripted(value, subscripts)
    }

    #[doc(alias = "transformContainerSubscripts")]
    fn subscripted(&self, value: Expr<'m, D>, subscripts: Subscripts<'m, D>) -> Result<Expr<'m, D>> {
        if subscripts.is_empty() {
            return Ok(value);
        }
        Ok(Expr::new(self.mcx, self.subscripting(value, value.type_oid(), value.typmod(), subscripts)?))
    }

    /// Reads a part of `container`, which is taken to have the given type.
    pub(super) fn subscripting(
        &self,
        container: Expr<'m, D>,
        type_oid: Oid,
        typmod: i32,
        subscripts: Subscripts<'m, D>,
    ) -> Result<SubscriptingRef<'m, D>> {
        let (base, typmod) = self.catalog.base_type_and_typmod(type_oid, typmod);
        // `int2vector` and `oidvector` are subscripted as plain arrays, since a slice may not be a valid vector.
        let ty = self.catalog.ty(match base {
            oids::INT2VECTOR => oids::INT2_ARRAY,
            oids::OIDVECTOR => oids::OID_ARRAY,
            other => other,
        });
        let is_slice = subscripts.iter().any(|subscript| subscript.is_slice);
        let (mut upper, mut lower) = (Bounds::new(), Bounds::new());
        for subscript in &subscripts {
            match ty.subscripting {
                Subscripting::None => return Err(self.not_subscriptable(ty).at(container.location())),
                Subscripting::Array | Subscripting::FixedArray => {
                    if is_slice {
                        let first = (!subscript.is_slice).then(|| self.int_const(1));
                        lower.lappend(self.mcx, self.array_bound(subscript.lidx)?.or(first));
                    }
                    upper.lappend(self.mcx, self.array_bound(subscript.uidx)?);
                }
                Subscripting::Jsonb => upper.lappend(self.mcx, Some(self.jsonb_key(subscript, is_slice)?)),
                Subscripting::Hstore => {
                    let only = subscript.uidx.filter(|_| !is_slice && subscripts.len() == 1);
                    upper.lappend(self.mcx, Some(self.hstore_key(only)?));
                }
            }
        }
        let (result_type, typmod) = match ty.subscripting {
            Subscripting::Jsonb => (oids::JSONB, -1),
            Subscripting::Hstore => (oids::TEXT, -1),
            _ => check_dimension_count(upper.len()).map(|()| (if is_slice { ty.oid } else { ty.element }, typmod))?,
        };
        Ok(SubscriptingRef {
            container_type: ty.oid,
            element_type: ty.element,
            result_type,
            typmod,
            collation: Cell::new(self.result_collation(result_type, container.collation())),
            upper: upper.share(),
            lower: lower.share(),
            container,
            assigned: None,
        })
    }

    #[cold]
    fn not_subscriptable(&self, ty: &Type) -> Error {
        let ty = self.catalog.format_type(ty.oid);
        error!(DATATYPE_MISMATCH, "cannot subscript type {ty} because it does not support subscripting")
    }

    fn array_bound(&self, bound: Option<raw::Expr<'m, D>>) -> Result<Option<Expr<'m, D>>> {
        let Some(bound) = bound else { return Ok(None) };
        match self.try_coerce(self.expr(bound)?, oids::INT4, -1, CastContext::Assignment)? {
            None => bail!(DATATYPE_MISMATCH, at bound.location(), "array subscript must have type integer"),
            integer => Ok(integer),
        }
    }

    fn jsonb_key(&self, subscript: &AIndices<'m, D>, is_slice: bool) -> Result<Expr<'m, D>> {
        let Some(key) = subscript.uidx.filter(|_| !is_slice) else {
            let location = subscript.uidx.or(subscript.lidx).map_or(Location::NONE, raw::Expr::location);
            bail!(DATATYPE_MISMATCH, at location, "jsonb subscript does not support slices");
        };
        let key = self.unknown_to_text(self.expr(key)?)?;
        let hint = match [oids::INT4, oids::TEXT].map(|to| self.can_coerce(key.type_oid(), to, CastContext::Implicit)) {
            [true, false] => return self.coerce_implicitly(key, oids::INT4),
            [false, true] => return self.coerce_implicitly(key, oids::TEXT),
            [true, true] => "jsonb subscript must be coercible to only one type, integer or text.",
            [false, false] => "jsonb subscript must be coercible to either integer or text.",
        };
        let ty = self.catalog.format_type(key.type_oid());
        Err(error!(DATATYPE_MISMATCH, at key.location(), "subscript type {ty} is not supported").with_hint(hint))
    }

    fn hstore_key(&self, only: Option<raw::Expr<'m, D>>) -> Result<Expr<'m, D>> {
        let key = only.ok_or_else(|| error!(FEATURE_NOT_SUPPORTED, "hstore allows only one subscript"))?;
        self.try_coerce(self.expr(key)?, oids::TEXT, -1, CastContext::Assignment)?
            .ok_or_else(|| error!(DATATYPE_MISMATCH, at key.location(), "hstore subscript must have type text"))
    }

    /// The field `name` of `row`, if that is a row and has one.
    pub(super) fn field(&self, row: Expr<'m, D>, name: Str<'m>, location: Location) -> Result<Option<Expr<'m, D>>> {
        if let Some(whole) = row.get::<Var<'m>>().filter(|var| var.attno == 0 && is_row_type(self.catalog, var.ty.oid))
        {
            return self.whole_row_column(whole, name, location);
        }
        if row.type_oid() != oids::RECORD {
            let column =
                self.catalog.composite_relation(row.type_oid()).and_then(|fields| fields.find_column(name.name()));
            return Ok(column.map(|column| self.field_select(row, column.number, name, column_type(column))));
        }
        let shape =
            if row.is::<Var<'m>>() { self.expect_row_shape(row)? } else { self.row_shape(row)?.unwrap_or_default() };
        let found = shape.iter().zip(1..).find(|(field, _)| field.name == name && !field.dropped);
        Ok(found.map(|(field, number)| self.field_select(row, number, name, field.ty)))
    }

    pub(crate) fn field_select(&self, arg: Expr<'m, D>, field: AttrNumber, name: Str<'m>, ty: FullType) -> Expr<'m, D> {
        let name = (arg.type_oid() == oids::RECORD).then_some(name);
        Expr::new(self.mcx, FieldSelect { arg, field, name, ty })
    }

    #[cold]
    fn no_field(&self, row: Expr<'m, D>, name: Str<'m>) -> Error {
        let ty = self.catalog.format_type(row.type_oid());
        match row.kind() {
            ExprKind::Var(whole) if whole.attno == 0 => {
                let table = self.level(whole.levels_up).query.rte(whole.rel).names.get().name;
                error!(UNDEFINED_COLUMN, "column {table}.{name} does not exist")
            }
            _ if is_composite(self.catalog, row.type_oid()) => {
                error!(UNDEFINED_COLUMN, "column \"{name}\" not found in data type {ty}")
            }
            _ if row.type_oid() == oids::RECORD => {
                error!(UNDEFINED_COLUMN, "could not identify column \"{name}\" in record data type")
            }
            _ => {
                error!(WRONG_OBJECT_TYPE, "column notation .{name} applied to type {ty}, which is not a composite type")
            }
        }
    }
}
