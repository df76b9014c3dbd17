//! CASE, COALESCE, GREATEST and LEAST.

use pgloop_catalog::oids;
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw;

use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformCaseExpr")]
    pub(super) fn case(&self, case: &raw::CaseExpr<'m, D>) -> Result<Expr<'m, D>> {
        let (mcx, srf_before) = (self.mcx, self.last_srf.get());
        let arg = case.arg.map(|arg| self.unknown_to_text(self.expr(arg)?)).transpose()?;
        arg.map(|arg| self.assign_collations(arg)).transpose()?;
        let placeholder = arg.map(|arg| Expr::new(mcx, CaseTestExpr { ty: arg.full_type() }));

        let (mut whens, mut results) = (OwnedList::new(), OwnedList::new());
        for when in case.args {
            let mut condition = self.expr(when.expr)?;
            if let Some(operand) = placeholder {
                condition = self.operator_call(List::of(mcx, [name!("=")]), operand, condition, when.location)?;
            }
            let (condition, result) = (self.to_boolean(condition, "CASE/WHEN")?, self.expr(when.result)?);
            whens.lappend(mcx, mcx.node(CaseWhen { condition, result, location: when.location }));
            results.lappend(mcx, result);
        }
        let default = match case.defresult {
            Some(default) => self.expr(default)?,
            None => self.null_const(FullType::plain(oids::UNKNOWN)),
        };

        // ELSE goes first, since the first result has priority when the common type is chosen.
        results.lcons(mcx, default);
        let (result_type, _) = self.common_type(&results, "CASE")?;
        let default = self.to_common_type(default, result_type, "CASE/ELSE")?;
        let whens = self.cast_results(whens, result_type)?;
        self.forbid_new_set_call(srf_before, "set-returning functions are not allowed in CASE")?;
        let input = self.input_collation(whens.iter().map(|when| when.result).chain([default]));
        let collation = Cell::new(self.result_collation(result_type, input));
        Ok(Expr::new(mcx, CaseExpr { result_type, collation, arg, whens, default, location: case.location }))
    }

    fn cast_results(
        &self,
        mut whens: OwnedList<'m, &'m CaseWhen<'m, D>, D>,
        common: Oid,
    ) -> Result<List<'m, &'m CaseWhen<'m, D>, D>> {
        let mut failure = None;
        whens.update(self.mcx, |when| {
            if failure.is_some() || when.result.type_oid() == common {
                return when;
            }
            let cast = self.to_common_type(when.result, common, "CASE/WHEN").map_err(|error| failure = Some(error));
            cast.map_or(when, |result| self.mcx.node(CaseWhen { result, ..*when }))
        });
        failure.map_or(Ok(whens.share()), Err)
    }

    #[doc(alias = "transformCoalesceExpr")]
    pub(super) fn coalesce(&self, coalesce: &raw::CoalesceExpr<'m, D>) -> Result<Expr<'m, D>> {
        let srf_before = self.last_srf.get();
        let (result_type, args) = self.of_common_type(coalesce.args, "COALESCE")?;
        self.forbid_new_set_call(srf_before, "set-returning functions are not allowed in COALESCE")?;
        let collation = Cell::new(self.result_collation(result_type, self.input_collation(args)));
        Ok(Expr::new(self.mcx, CoalesceExpr { result_type, collation, args, location: coalesce.location }))
    }

    #[doc(alias = "transformMinMaxExpr")]
    pub(super) fn min_max(&self, extreme: &raw::MinMaxExpr<'m, D>) -> Result<Expr<'m, D>> {
        let raw::MinMaxExpr { op, args, location } = *extreme;
        let (result_type, args) =
            self.of_common_type(args, if op == MinMaxOp::Greatest { "GREATEST" } else { "LEAST" })?;
        let input = self.input_collation(args);
        let (collation, input_collation) = (Cell::new(self.result_collation(result_type, input)), Cell::new(input));
        Ok(Expr::new(self.mcx, MinMaxExpr { op, result_type, collation, input_collation, args, location }))
    }

    fn of_common_type(&self, args: raw::Exprs<'m, D>, construct: &str) -> Result<(Oid, Exprs<'m, D>)> {
        let args = args.try_map(self.mcx, |arg| self.expr(arg))?;
        let (common, _) = self.common_type(args, construct)?;
        Ok((common, args.try_map(self.mcx, |arg| self.to_common_type(arg, common, construct))?))
    }
}
