//! `ARRAY[...]` and `ROW(...)`.

use pgloop_base::limits::MAX_TARGET_ENTRIES;
use pgloop_catalog::oids;
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::ColumnNames;
use pgloop_nodes::raw::{self, ExprKind as Raw};

use crate::coerce::Cast;
use crate::resolve::array_of;
use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The array type that a cast to `target` makes of `ARRAY[...]`, if it is one or a domain over one.
    pub(super) fn array_target(&self, target: FullType) -> Option<FullType> {
        let (oid, typmod) = self.catalog.base_type_and_typmod(target.oid, target.typmod);
        self.catalog.ty(oid).is_array().then_some(FullType { oid, typmod, ..target })
    }

    /// Under a cast, each element is cast to the `target`'s element; otherwise they are given their common type.
    #[doc(alias = "transformArrayExpr")]
    pub(super) fn array(&self, array: &raw::AArrayExpr<'m, D>, target: Option<FullType>) -> Result<Expr<'m, D>> {
        let (catalog, location) = (self.catalog, array.location);
        let elements = array.elements.try_map(self.mcx, |element| match element.kind() {
            Raw::Array(inner) => guard(|| self.array(inner, target)),
            _ => self.expr(element),
        })?;
        let is_nested = elements
            .iter()
            .map(Expr::type_oid)
            .any(|oid| catalog.ty(oid).is_array() && !matches!(oid, oids::INT2VECTOR | oids::OIDVECTOR));
        if let Some(target) = target {
            let member = if is_nested { target.oid } else { catalog.ty(target.oid).element };
            let cast = Cast::explicit(member, target.typmod, Location::NONE);
            let elements = elements.try_map(self.mcx, |element| self.cast(element, cast))?;
            return Ok(self.array_node(target.oid, elements, is_nested, location));
        }
        if elements.is_empty() {
            return Err(error!(INDETERMINATE_DATATYPE, at location, "cannot determine type of empty array")
                .with_hint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."));
        }
        let (member, _) = self.common_type(elements, "ARRAY")?;
        let array_type =
            if is_nested { member } else { array_of(catalog, member).map_err(|error| error.at(location))? };
        let elements = elements.try_map(self.mcx, |element| self.to_common_type(element, member, "ARRAY"))?;
        Ok(self.array_node(array_type, elements, is_nested, location))
    }

    pub(super) fn array_node(
        &self,
        array_type: Oid,
        elements: Exprs<'m, D>,
        multidimensional: bool,
        location: Location,
    ) -> Expr<'m, D> {
        let ty = self.catalog.ty(array_type);
        let input = ty.collation.valid().and_then(|_| self.input_collation(elements).valid());
        let (element_type, collation) = (ty.element, Cell::new(input.unwrap_or(ty.collation)));
        Expr::new(self.mcx, ArrayExpr { array_type, element_type, collation, elements, multidimensional, location })
    }

    #[doc(alias = "transformRowExpr")]
    pub(super) fn row(&self, row: &raw::RowExpr<'m, D>) -> Result<Expr<'m, D>> {
        self.row_node(row).map(Expr::from)
    }

    pub(super) fn row_node(&self, row: &raw::RowExpr<'m, D>) -> Result<&'m RowExpr<'m, D>> {
        let (mcx, args, location) = (self.mcx, self.expr_list(row.args)?, row.location);
        if args.len() > MAX_TARGET_ENTRIES {
            bail!(TOO_MANY_COLUMNS, at location, "ROW expressions can have at most {MAX_TARGET_ENTRIES} entries");
        }
        let column_names = ColumnNames::collect(mcx, (1..=args.len()).map(|number| self.field_name(number)));
        Ok(mcx.node(RowExpr { args, row_type: oids::RECORD, form: CoercionForm::ImplicitCast, column_names, location }))
    }

    fn field_name(&self, number: usize) -> Str<'m> {
        const FIRST: [Str<'static>; 4] = [name!("f1"), name!("f2"), name!("f3"), name!("f4")];
        FIRST.get(number - 1).copied().unwrap_or_else(|| self.mcx.format(format_args!("f{number}")))
    }
}
