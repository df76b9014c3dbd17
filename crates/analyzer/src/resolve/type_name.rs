//! Type names and their modifiers.

use pgloop_catalog::{Type, oids};
use pgloop_nodes::expr::FullType;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, ExprKind, TypeName, Value};

use super::{PerArgument, dotted};
use crate::literal;
use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The type that was written, with its modifier and its default collation.
    #[doc(alias = "typenameType")]
    pub(crate) fn type_name(&self, written: &TypeName<'m, D>) -> Result<FullType> {
        let (path, name) = self.qualified(written.names, written.location)?;
        let mut found = self.catalog.find_type(path, name.name());
        if !written.array_bounds.is_empty() {
            found = found.and_then(|element| element.array.valid()).map(|array| self.catalog.ty(array));
        }
        let Some(ty) = found else {
            bail!(UNDEFINED_OBJECT, at written.location, "type \"{}\" does not exist", spelled(written));
        };
        let typmod = if written.typmods.is_empty() {
            -1
        } else {
            self.typmod(ty, written).map_err(|error| error.at(written.location))?
        };
        Ok(FullType { oid: ty.oid, typmod, collation: ty.collation })
    }

    #[inline(never)]
    #[doc(alias = "typenameTypeMod")]
    fn typmod(&self, ty: &Type, written: &TypeName<'m, D>) -> Result<i32> {
        let scalar = if ty.is_array() { self.catalog.ty(ty.element) } else { ty };
        if scalar.opaque {
            return Ok(-1);
        }
        if !scalar.takes_typmod {
            bail!(SYNTAX_ERROR, "type modifier is not allowed for type \"{}\"", spelled(written));
        }
        let mut modifiers = PerArgument::new();
        for modifier in written.typmods.iter().take(modifiers.capacity()) {
            modifiers.push(modifier_value(modifier)?);
        }
        self.catalog.encode_typmod(ty.oid, &modifiers)
    }
}

fn modifier_value<D: Design>(modifier: raw::Expr<'_, D>) -> Result<i32> {
    let text = match modifier.kind() {
        ExprKind::Const(constant) => match constant.val {
            Value::Integer(value) => return Ok(value),
            Value::Float(text) | Value::String(text) => Some(text),
            _ => None,
        },
        ExprKind::Column(column) => column.fields.single().and_then(raw::Field::name),
        _ => None,
    };
    match text {
        Some(text) => literal::integer(&text, oids::INT4).map(|value| value as i32),
        None => bail!(SYNTAX_ERROR, "type modifiers must be simple constants or identifiers"),
    }
}

#[cold]
fn spelled<D: Design>(written: &TypeName<'_, D>) -> String {
    dotted(written.names) + if written.array_bounds.is_empty() { "" } else { "[]" }
}
