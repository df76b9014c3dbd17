//! `$n`, and how its type is inferred: the first cast that a parameter of unknown type meets gives it that type.

use std::cell::RefCell;

use pgloop_base::limits::MAX_PARAMETERS;
use pgloop_catalog::{Catalog, Type, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;
use pgloop_nodes::raw;
use pgloop_nodes::tree::{Step, visit_deep};

use crate::state::Analyzer;

/// The types of a statement's parameters, as far as they are known. All its levels share them.
#[derive(Default)]
pub(crate) struct Parameters<'m> {
    /// Invalid for one that has not been seen.
    types: RefCell<Buffer<'m, Oid>>,
    /// Whether one was used again before it had a type, so that an earlier use may still be of type `unknown`.
    may_disagree: Cell<bool>,
}

impl<'m> Parameters<'m> {
    /// Parameters that are declared, as a function's are.
    pub(crate) fn declared<D: Design>(mcx: Mcx<'m, D>, declared: &[Oid]) -> Self {
        let parameters = Parameters::default();
        parameters.types.borrow_mut().extend_from_slice(mcx, declared);
        parameters
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias("transformParamRef", "variable_paramref_hook"))]
    pub(crate) fn parameter(&self, param: &raw::ParamRef) -> Result<Expr<'m, D>> {
        let (number, location) = (param.number, param.location);
        if !(1..=MAX_PARAMETERS).contains(&(number as usize)) {
            bail!(UNDEFINED_PARAMETER, at location, "there is no parameter ${number}");
        }
        let mut types = self.shared.params.types.borrow_mut();
        while types.len() < number as usize {
            types.push(self.mcx, Oid::INVALID);
        }
        let slot = &mut types[number as usize - 1];
        match *slot {
            Oid::INVALID => *slot = oids::UNKNOWN,
            oids::UNKNOWN => self.shared.params.may_disagree.set(true),
            _ => {}
        }
        Ok(self.external_param(number as u32, self.catalog.ty(*slot), location))
    }

    #[inline(always)]
    fn external_param(&self, id: u32, ty: &Type, location: Location) -> Expr<'m, D> {
        let collation = Cell::new(ty.collation);
        Expr::new(self.mcx, Param { kind: ParamKind::Extern, id, type_oid: ty.oid, typmod: -1, collation, location })
    }

    /// Gives `param`, whose type was unknown, the type that it is cast to.
    #[doc(alias = "variable_coerce_param_hook")]
    pub(crate) fn infer_parameter(&self, param: &Param, target: &Type, cast: Location) -> Result<Expr<'m, D>> {
        if param.kind != ParamKind::Extern {
            return Ok(Expr::new(self.mcx, Param { type_oid: target.oid, ..param.clone() }));
        }
        let slot = &mut self.shared.params.types.borrow_mut()[param.id as usize - 1];
        if *slot != oids::UNKNOWN && *slot != target.oid {
            return Err(inconsistent(self.catalog, param, [*slot, target.oid]));
        }
        *slot = target.oid;
        Ok(self.external_param(param.id, target, param.location.min(cast)))
    }

    /// The types of all parameters, once the statement is analyzed.
    #[doc(alias = "check_variable_parameters")]
    pub(crate) fn finish_parameters(&self, query: &Query<'m, D>) -> Result<&'m [Oid]> {
        let types = self.shared.params.types.take().into_slice();
        if self.shared.params.may_disagree.get()
            && let Some(Param { id, location, .. }) = first_disagreeing(query, types)
        {
            bail!(AMBIGUOUS_PARAMETER, at * location, "could not determine data type of parameter ${id}");
        }
        match types.iter().position(|&oid| matches!(oid, Oid::INVALID | oids::UNKNOWN)) {
            Some(index) => bail!(INDETERMINATE_DATATYPE, "could not determine data type of parameter ${}", index + 1),
            None => Ok(types),
        }
    }
}

fn first_disagreeing<'m, D: Design>(query: &Query<'m, D>, types: &[Oid]) -> Option<&'m Param> {
    let mut found = None;
    visit_deep(query, |expr, _| {
        let external = expr.get::<Param>().filter(|param| param.kind == ParamKind::Extern);
        found = external.filter(|param| param.type_oid != types[param.id as usize - 1]);
        if found.is_some() { Step::Stop } else { Step::Descend }
    });
    found
}

#[cold]
fn inconsistent(catalog: &Catalog, param: &Param, types: [Oid; 2]) -> Error {
    let [first, second] = types.map(|oid| catalog.format_type(oid));
    error!(AMBIGUOUS_PARAMETER, at param.location, "inconsistent types deduced for parameter ${}", param.id)
        .with_detail(format!("{first} versus {second}"))
}
