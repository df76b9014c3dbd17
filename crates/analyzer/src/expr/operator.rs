//! Operators on single values, and with ANY or ALL on the elements of an array.

use pgloop_catalog::oids;
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, AExprKind, ExprKind as Raw, Names};

use crate::resolve::{Bindings, array_of};
use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[inline(never)]
    #[doc(alias = "transformAExprOp")]
    pub(super) fn binary(&self, binary: &raw::AExpr<'m, D>) -> Result<Expr<'m, D>> {
        let raw::AExpr { name, lexpr, rexpr, location, .. } = *binary;
        if let Raw::Row(_) = lexpr.kind()
            && let Some(comparison) = self.row_operator(binary)?
        {
            return Ok(comparison);
        }
        let srf_before = self.last_srf.get();
        let (left, right) = (self.expr(lexpr)?, self.expr(rexpr)?);
        self.finish_operator(self.mcx.node(self.operator_node(name, [left, right], location)?), srf_before)
    }

    pub(super) fn prefix(&self, prefix: &raw::PrefixExpr<'m, D>) -> Result<Expr<'m, D>> {
        let srf_before = self.last_srf.get();
        let operand = self.expr(prefix.rexpr)?;
        let node = self.operator_node(prefix.name, [operand], prefix.location)?;
        self.finish_operator(self.mcx.node(node), srf_before)
    }

    /// Applies a binary operator to analyzed operands.
    #[doc(alias = "make_op")]
    pub(crate) fn operator_call(
        &self,
        names: Names<'m, D>,
        left: Expr<'m, D>,
        right: Expr<'m, D>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        self.finish_operator(self.mcx.node(self.binary_node(names, left, right, location)?), self.last_srf.get())
    }

    #[inline]
    fn finish_operator(&self, node: &'m OpExpr<'m, D>, srf_before: Option<Expr<'m, D>>) -> Result<Expr<'m, D>> {
        if node.returns_set {
            self.note_set_call(node.into(), srf_before, node.location)?;
        }
        Ok(node.into())
    }

    #[inline(never)]
    pub(super) fn binary_node(
        &self,
        names: Names<'m, D>,
        left: Expr<'m, D>,
        right: Expr<'m, D>,
        location: Location,
    ) -> Result<OpExpr<'m, D>> {
        self.operator_node(names, [left, right], location)
    }

    #[inline(always)]
    fn operator_node<const N: usize>(
        &self,
        names: Names<'m, D>,
        mut operands: [Expr<'m, D>; N],
        location: Location,
    ) -> Result<OpExpr<'m, D>> {
        let actual: [Oid; N] = std::array::from_fn(|at| operands[at].type_oid());
        let left = if N == 2 { actual[0] } else { Oid::INVALID };
        let operator = self.find_operator(names, left, actual[N - 1], location)?;
        let mut declared = [operator.left; N];
        declared[N - 1] = operator.right;
        let result_type = Bindings::apply(self.catalog, &actual, &mut declared, operator.result)?;
        for (at, operand) in operands.iter_mut().enumerate() {
            *operand = self.coerce_from(*operand, actual[at], declared[at])?;
        }
        let input_collation = self.input_collation(operands);
        Ok(OpExpr {
            operator: operator.oid,
            function: operator.function,
            result_type,
            returns_set: self.catalog.function(operator.function).returns_set,
            collation: Cell::new(self.result_collation(result_type, input_collation)),
            input_collation: Cell::new(input_collation),
            args: List::of(self.mcx, operands),
            location,
        })
    }

    /// `scalar op ANY (array)`, or `ALL`.
    pub(super) fn quantified(&self, binary: &raw::AExpr<'m, D>) -> Result<Expr<'m, D>> {
        let (scalar, array) = (self.expr(binary.lexpr)?, self.expr(binary.rexpr)?);
        self.array_operator(binary.name, binary.kind == AExprKind::OpAny, scalar, array, binary.location)
    }

    #[doc(alias = "make_scalar_array_op")]
    pub(super) fn array_operator(
        &self,
        names: Names<'m, D>,
        is_any: bool,
        scalar: Expr<'m, D>,
        array: Expr<'m, D>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        let (catalog, array_type) = (self.catalog, array.type_oid());
        let element = match catalog.element_type(catalog.base_type(array_type)) {
            Some(element) => element,
            None if array_type == oids::UNKNOWN => oids::UNKNOWN,
            None => bail!(WRONG_OBJECT_TYPE, at location, "op ANY/ALL (array) requires array on right side"),
        };
        let actual = [scalar.type_oid(), element];
        let operator = self.find_operator(names, actual[0], element, location)?;
        let mut declared = [operator.left, operator.right];
        if Bindings::apply(catalog, &actual, &mut declared, operator.result)? != oids::BOOL {
            bail!(WRONG_OBJECT_TYPE, at location, "op ANY/ALL (array) requires operator to yield boolean");
        }
        if catalog.function(operator.function).returns_set {
            bail!(WRONG_OBJECT_TYPE, at location, "op ANY/ALL (array) requires operator not to return a set");
        }
        let wanted = if element != oids::UNKNOWN && catalog.ty(operator.right).is_polymorphic() {
            array_type
        } else {
            array_of(catalog, declared[1]).map_err(|error| error.at(location))?
        };
        let args = [self.coerce_from(scalar, actual[0], declared[0])?, self.coerce_from(array, array_type, wanted)?];
        let node = ScalarArrayOpExpr {
            operator: operator.oid,
            function: operator.function,
            is_any,
            input_collation: Cell::new(self.input_collation(args)),
            args: List::of(self.mcx, args),
            location,
        };
        Ok(Expr::new(self.mcx, node))
    }
}
