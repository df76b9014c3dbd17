//! Calls of functions, aggregates and window functions.

use pgloop_base::limits::MAX_FUNCTION_ARGUMENTS;
use pgloop_catalog::{AggregateKind, Function, FunctionKind, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, ExprKind as Raw, FuncCall};

use super::call_checks::{Checks, Decorations};
use crate::coerce::{Cast, is_row_type};
use crate::resolve::{Bindings, Call, Candidate, PerArgument, Resolution, array_of, dotted};
use crate::state::{Analyzer, Clause};

/// A call whose arguments are analyzed.
pub(super) struct Site<'c, 'm, D: Design> {
    pub written: &'c FuncCall<'m, D>,
    /// Those in WITHIN GROUP come last.
    pub args: OwnedList<'m, Expr<'m, D>, D>,
    pub filter: Option<Expr<'m, D>>,
    /// The latest set-returning call before the arguments.
    pub srf_before: Option<Expr<'m, D>>,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformFuncCall")]
    pub(super) fn call(&self, written: &FuncCall<'m, D>) -> Result<Expr<'m, D>> {
        let srf_before = self.last_srf.get();
        let mut args = OwnedList::new();
        for arg in written.args {
            args.lappend(self.mcx, self.argument(arg)?);
        }
        if written.agg_within_group {
            for key in written.agg_order {
                args.lappend(self.mcx, self.expr_in(key.node, Clause::OrderBy)?);
            }
        }
        let site = Site { written, args, filter: self.filter(written.agg_filter)?, srf_before };
        Ok(self.resolve_call(site, false)?.expect("a call that is not optional fails with an error"))
    }

    #[inline]
    fn argument(&self, arg: raw::Expr<'m, D>) -> Result<Expr<'m, D>> {
        let Raw::NamedArg(&raw::NamedArgExpr { arg, name, location }) = arg.kind() else { return self.expr(arg) };
        Ok(Expr::new(self.mcx, NamedArgExpr { arg: self.expr(arg)?, name, position: 0, location }))
    }

    #[inline]
    pub(super) fn filter(&self, filter: Option<raw::Expr<'m, D>>) -> Result<Option<Expr<'m, D>>> {
        filter.map(|filter| self.to_boolean(self.expr_in(filter, Clause::Filter)?, "FILTER")).transpose()
    }

    /// `value.name`: a field of a row, or else the call `name(value)`, if there is such a function.
    pub(crate) fn field_or_function(
        &self,
        value: Expr<'m, D>,
        name: Str<'m>,
        location: Location,
    ) -> Result<Option<Expr<'m, D>>> {
        if let Some(field) = self.field(value, name, location)? {
            return Ok(Some(field));
        }
        let written = &FuncCall::new(List::of(self.mcx, [name]), List::NIL, raw::CoercionForm::ExplicitCall, location);
        let args = OwnedList::of(self.mcx, [value]);
        self.resolve_call(Site { written, args, filter: None, srf_before: self.last_srf.get() }, true)
    }

    /// Finds the function and builds its call. If `is_optional`, failing to find just one is `None`.
    #[inline(never)]
    #[doc(alias = "ParseFuncOrColumn")]
    fn resolve_call(&self, site: Site<'_, 'm, D>, is_optional: bool) -> Result<Option<Expr<'m, D>>> {
        let (written, location) = (site.written, site.written.location);
        if site.args.len() > MAX_FUNCTION_ARGUMENTS {
            bail!(TOO_MANY_ARGUMENTS, at location, "cannot pass more than {MAX_FUNCTION_ARGUMENTS} arguments to a function");
        }
        let (mut types, mut names) = (PerArgument::new(), PerArgument::new());
        for arg in &site.args {
            types.push(arg.type_oid());
            note_name(arg, &mut names)?;
        }
        let only = site.args.single();
        let has_bare_literal = only.is_some_and(|arg| arg.is::<Const<'m>>()) && types[0] == oids::UNKNOWN;
        let (path, name) = self.qualified(written.funcname, location).map_err(|error| error.at(location))?;
        let marked_variadic = written.func_variadic;
        let call = &Call { path, name: name.name(), types: &types, names: &names, marked_variadic, has_bare_literal };
        let has = Decorations::of(written);
        let checks = Checks { catalog: self.catalog, call, has, name: &|| dotted(written.funcname) };
        match (self.resolve_function(call), only) {
            (Resolution::Function(candidate), _) => self.build_call(site, &candidate, &checks).map(Some),
            (Resolution::Cast(target), Some(value)) => {
                checks.undecorated().map_err(|error| error.at(location))?;
                let cast = Cast { form: CoercionForm::ExplicitCall, ..Cast::explicit(target, -1, location) };
                self.change_type(value, types[0], cast).map(Some)
            }
            _ if is_optional => Ok(None),
            (Resolution::Ambiguous, _) => Err(checks.ambiguous().at(location)),
            _ => {
                let is_bare = has.are_none() && !marked_variadic && names.is_empty() && written.funcname.len() == 1;
                let row = only.filter(|_| is_bare && is_row_type(self.catalog, types[0]));
                let field = row.map(|row| self.field(row, name, location)).transpose()?.flatten();
                field.map(Some).ok_or_else(|| checks.missing().at(location))
            }
        }
    }

    fn build_call(
        &self,
        mut site: Site<'_, 'm, D>,
        candidate: &Candidate<'_, 'm>,
        checks: &Checks<'_>,
    ) -> Result<Expr<'m, D>> {
        let (written, function) = (site.written, candidate.function());
        let at_call = |error: Error| error.at(written.location);
        checks.kind(candidate).map_err(at_call)?;
        let result_type = self.cast_call_arguments(&mut site, candidate, checks.call)?;
        let variadic = function.variadic_element.is_valid() && self.gather_variadic(&mut site, candidate)?;
        if function.kind != FunctionKind::Function {
            checks.aggregation(function.kind).map_err(at_call)?;
            return self.aggregate_or_window(site, function, result_type, variadic);
        }
        let args = site.args.share();
        let input = self.input_collation(args);
        let form = match written.funcformat {
            raw::CoercionForm::SqlSyntax => CoercionForm::SqlSyntax,
            _ => CoercionForm::ExplicitCall,
        };
        let node = FuncExpr {
            function: function.oid,
            result_type,
            returns_set: function.returns_set,
            variadic,
            form,
            collation: Cell::new(self.result_collation(result_type, input)),
            input_collation: Cell::new(input),
            args,
            location: written.location,
        };
        let call = Expr::new(self.mcx, node);
        if function.returns_set {
            self.note_set_call(call, site.srf_before, written.location)?;
        }
        Ok(call)
    }

    /// Casts each argument to its parameter's type, and returns the type of the result.
    #[doc(alias = "make_fn_arguments")]
    fn cast_call_arguments(
        &self,
        site: &mut Site<'_, 'm, D>,
        candidate: &Candidate<'_, 'm>,
        call: &Call<'_>,
    ) -> Result<Oid> {
        let function = candidate.function();
        let (mut actual, mut declared) = (PerArgument::new(), PerArgument::new());
        actual.extend(call.types.iter().copied());
        declared.extend(candidate.parameters());
        if site.written.agg_within_group {
            self.unify_hypothetical(site, function, &mut actual)?;
        }
        if !function.defaults.is_empty() {
            for place in
                candidate.omitted().filter(|&place| self.catalog.ty(function.arg_types[place]).is_polymorphic())
            {
                actual.push(self.default_type(function, place)?);
                declared.push(function.arg_types[place]);
            }
        }
        let result_type = Bindings::apply(self.catalog, &actual, &mut declared, function.result)?;
        if actual != declared || !call.names.is_empty() {
            self.change_each(&mut site.args, |at, arg| match arg.kind() {
                ExprKind::NamedArgExpr(named) => {
                    let arg = self.coerce_from(named.arg, actual[at], declared[at])?;
                    Ok(Expr::new(self.mcx, NamedArgExpr { arg, position: candidate.place(at) as u32, ..*named }))
                }
                _ => self.coerce_from(arg, actual[at], declared[at]),
            })?;
        }
        Ok(result_type)
    }

    /// Replaces each argument in its cell, until the first error.
    fn change_each(
        &self,
        args: &mut OwnedList<'m, Expr<'m, D>, D>,
        mut change: impl FnMut(usize, Expr<'m, D>) -> Result<Expr<'m, D>>,
    ) -> Result<()> {
        let (mut positions, mut failure) = (0.., None);
        args.update(self.mcx, |arg| match positions.next().filter(|_| failure.is_none()) {
            Some(at) => change(at, arg).map_err(|error| failure = Some(error)).unwrap_or(arg),
            None => arg,
        });
        failure.map_or(Ok(()), Err)
    }

    /// The type of the default of the input parameter at `place`, which has a say in a polymorphic call.
    #[cold]
    fn default_type(&self, function: &Function, place: usize) -> Result<Oid> {
        let default = &function.defaults[place + function.defaults.len() - function.arg_types.len()];
        if let Some(resolved) = &default.resolved {
            return resolved.tree.as_ref().map(|_| resolved.type_oid).map_err(Error::clone);
        }
        let written = pgloop_parser::parse_expr(self.mcx, &default.text)?;
        Ok(self.expr_in(written, Clause::Stored).map_err(|error| error.at(Location::NONE))?.type_oid())
    }

    /// Gives each hypothetical argument of `rank` and the like the same type as its column in WITHIN GROUP.
    #[cold]
    #[doc(alias = "unify_hypothetical_args")]
    fn unify_hypothetical(&self, site: &mut Site<'_, 'm, D>, function: &Function, actual: &mut [Oid]) -> Result<()> {
        let is_hypothetical =
            self.catalog.aggregate(function.oid).is_some_and(|found| found.kind == AggregateKind::Hypothetical);
        if !is_hypothetical || function.variadic_element != oids::ANY {
            return Ok(());
        }
        let mut args: PerArgument<_> = site.args.iter().collect();
        let columns = site.written.agg_order.len();
        for column in args.len() - columns..args.len() {
            let pair = [column, column - columns];
            let (common, _) = self.common_type(pair.map(|at| args[at]), "WITHIN GROUP")?;
            for at in pair.into_iter().rev() {
                (args[at], actual[at]) = (self.coerce_implicitly(args[at], common)?, common);
            }
        }
        self.change_each(&mut site.args, |at, _| Ok(args[at]))
    }

    /// Packs the arguments of a variadic parameter into an array, unless it takes any type. Says whether the last
    /// argument is now such an array.
    fn gather_variadic(&self, site: &mut Site<'_, 'm, D>, candidate: &Candidate<'_, 'm>) -> Result<bool> {
        let (catalog, marked) = (self.catalog, site.written.func_variadic);
        if candidate.function().variadic_element == oids::ANY {
            if let Some(last) =
                site.args.last().filter(|last| marked && !catalog.ty(catalog.base_type(last.type_oid())).is_array())
            {
                bail!(DATATYPE_MISMATCH, at last.location(), "VARIADIC argument must be an array");
            }
            return Ok(marked);
        }
        let (count, fixed) = (site.args.len(), site.args.len() - candidate.spread_count());
        let elements = site.args.copy_range(self.mcx, fixed..count).share();
        let Some(first) = elements.first() else { return Ok(marked) };
        let array_type = array_of(catalog, first.type_oid()).map_err(|error| error.at(first.location()))?;
        site.args.truncate(self.mcx, fixed);
        site.args.lappend(self.mcx, self.array_node(array_type, elements, false, first.location()));
        Ok(true)
    }

    /// Builds the call of an aggregate or window function, whose arguments are ready, and hands it to its query level.
    pub(super) fn aggregate_or_window(
        &self,
        site: Site<'_, 'm, D>,
        function: &Function,
        result_type: Oid,
        variadic: bool,
    ) -> Result<Expr<'m, D>> {
        let Site { written, args, filter, srf_before } = site;
        let (args, star, location) = (args.share(), written.agg_star, written.location);
        let (is_aggregate, function) = (function.kind == FunctionKind::Aggregate, function.oid);
        let input = self.input_collation(args);
        let (collation, input_collation) = (Cell::new(self.result_collation(result_type, input)), Cell::new(input));
        if let Some(window) = written.over {
            self.forbid_new_set_call(srf_before, "window function calls cannot contain set-returning function calls")?;
            let call = WindowFunc {
                function,
                result_type,
                collation,
                input_collation,
                args,
                filter,
                window_ref: 0,
                star,
                is_aggregate,
                location,
            };
            return self.window_call(call, window);
        }
        let call = Aggref {
            function,
            result_type,
            collation,
            input_collation,
            arg_types: List::NIL,
            direct_args: List::NIL,
            args: List::NIL,
            order_by: List::NIL,
            distinct: List::NIL,
            filter,
            star,
            variadic,
            within_group: written.agg_within_group,
            levels_up: 0,
            number: Cell::new(None),
            location,
        };
        self.aggregate_call(call, args, written.agg_order, written.agg_distinct)
    }
}

/// Adds the name of `arg` to those of the arguments before it, and checks that it may follow them.
#[inline]
fn note_name<'m, D: Design>(arg: Expr<'m, D>, names: &mut PerArgument<Str<'m>>) -> Result<()> {
    match arg.kind() {
        ExprKind::NamedArgExpr(&NamedArgExpr { name, location, .. }) if names.contains(&name) => {
            bail!(SYNTAX_ERROR, at location, "argument name \"{name}\" used more than once")
        }
        ExprKind::NamedArgExpr(named) => names.push(named.name),
        _ if names.is_empty() => {}
        _ => bail!(SYNTAX_ERROR, at arg.location(), "positional argument cannot follow named argument"),
    }
    Ok(())
}
