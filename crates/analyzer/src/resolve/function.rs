//! Which function a name and its arguments mean.

use arrayvec::ArrayVec;
use pgloop_base::limits::MAX_FUNCTION_ARGUMENTS;
use pgloop_catalog::{CastContext, Catalog, Function, category, oids};
use pgloop_nodes::prelude::*;

use super::best_match::{accepts, best_match};
use crate::coerce::{CastPath, is_row_type};
use crate::state::Analyzer;

/// Something for each argument of a call, kept on the stack.
pub(crate) type PerArgument<T> = ArrayVec<T, MAX_FUNCTION_ARGUMENTS>;

/// What resolution needs to know of a call.
pub(crate) struct Call<'c> {
    pub path: &'c [Oid],
    pub name: Name<'c>,
    pub types: &'c [Oid],
    /// The names of the last arguments.
    pub names: &'c [Str<'c>],
    /// Whether the last argument follows VARIADIC.
    pub marked_variadic: bool,
    /// Whether the only argument is a literal of unknown type.
    pub has_bare_literal: bool,
}

pub(crate) enum Resolution<'c, 'm> {
    Function(Candidate<'c, 'm>),
    /// The name is a type's, and the call is a cast to it.
    Cast(Oid),
    Ambiguous,
    Missing,
}

/// A function whose parameters line up with a call's arguments.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'c, 'm> {
    fit: Fit<'m>,
    call: &'c Call<'c>,
}

/// A [`Candidate`] without its call, so that it can be kept in the context.
#[derive(Clone, Copy)]
struct Fit<'m> {
    function: &'m Function,
    /// Whether the last arguments are gathered into its variadic parameter.
    spreads: bool,
    /// Whether another function fits in just the same way.
    has_twin: bool,
}

/// Candidates are linked directly, as in a server, so that they do not count as List allocations.
struct Chained<'m> {
    fit: Fit<'m>,
    earlier: Option<&'m Chained<'m>>,
}

impl<'m> Fit<'m> {
    fn new(function: &'m Function, spreads: bool) -> Self {
        Fit { function, spreads, has_twin: false }
    }

    fn to<'c>(self, call: &'c Call<'c>) -> Candidate<'c, 'm> {
        Candidate { fit: self, call }
    }
}

impl<'c, 'm> Candidate<'c, 'm> {
    #[inline]
    pub(crate) fn function(&self) -> &'m Function {
        self.fit.function
    }

    fn line_up(function: &'m Function, call: &'c Call<'c>) -> Option<Self> {
        let (given, declared) = (call.types.len(), function.arg_types.len());
        let is_variadic = function.variadic_element.is_valid() && !call.marked_variadic;
        let candidate = Fit::new(function, is_variadic && given >= declared).to(call);
        let count_fits = candidate.fit.spreads || (given..=given + function.defaults.len()).contains(&declared);
        (count_fits && (call.names.is_empty() || !is_variadic && candidate.names_fit())).then_some(candidate)
    }

    /// No built-in function with defaults or a variadic list can be mistaken for another, so an exact match ends the search.
    #[inline]
    fn is_exact_builtin(&self) -> bool {
        let (function, call) = (self.function(), self.call);
        *function.arg_types == *call.types
            && function.namespace == oids::namespace::PG_CATALOG
            && call.path.first() == Some(&function.namespace)
            && call.names.is_empty()
            && !function.variadic_element.is_valid()
    }

    /// Whether each name is that of a parameter with no positional argument, and all the rest have defaults.
    #[doc(alias = "MatchNamedCall")]
    fn names_fit(&self) -> bool {
        let positional = self.call.types.len() - self.call.names.len();
        let required = self.function().arg_types.len().saturating_sub(self.function().defaults.len());
        self.call.names.iter().all(|&name| self.place_of(name).is_some_and(|place| place >= positional))
            && self.omitted().all(|place| place >= required)
    }

    fn place_of(&self, name: Str<'_>) -> Option<usize> {
        self.function().inputs().position(|input| input.name == name.name())
    }

    /// The place among the function's inputs of the argument at `position`.
    #[inline(always)]
    pub(crate) fn place(&self, position: usize) -> usize {
        if self.call.names.is_empty() { position } else { self.place_among_names(position) }
    }

    #[cold]
    fn place_among_names(&self, position: usize) -> usize {
        match (position + self.call.names.len()).checked_sub(self.call.types.len()) {
            Some(named) => self.place_of(self.call.names[named]).unwrap_or(position),
            None => position,
        }
    }

    /// The places of the parameters that are left to their defaults.
    pub(crate) fn omitted(&self) -> impl Iterator<Item = usize> {
        let positional = self.call.types.len() - self.call.names.len();
        let is_named = |place| self.call.names.iter().any(|&name| self.place_of(name) == Some(place));
        (positional..self.function().arg_types.len()).filter(move |&place| !is_named(place))
    }

    /// How many arguments its variadic parameter gathers.
    #[inline]
    pub(crate) fn spread_count(&self) -> usize {
        if self.fit.spreads { self.call.types.len() + 1 - self.function().arg_types.len() } else { 0 }
    }

    /// The declared type for each argument.
    #[inline]
    pub(crate) fn parameters(self) -> impl Iterator<Item = Oid> + Clone {
        (0..self.call.types.len()).map(move |position| self.parameter(position))
    }

    #[inline(always)]
    fn parameter(&self, position: usize) -> Oid {
        let declared = &*self.function().arg_types;
        if self.fit.spreads && position + 1 >= declared.len() {
            self.function().variadic_element
        } else {
            declared[self.place(position)]
        }
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[inline]
    #[doc(alias("func_get_detail", "FuncnameGetCandidates"))]
    pub(crate) fn resolve_function<'c>(&self, call: &'c Call<'c>) -> Resolution<'c, 'm> {
        let mut last = None;
        for function in self.catalog.functions_named(call.path, call.name) {
            if let Some(Candidate { fit, .. }) = Candidate::line_up(function, call) {
                last = Some(self.mcx.node(Chained { fit, earlier: last }));
            }
        }
        let candidates = || std::iter::successors(last, |link| link.earlier).map(|link| link.fit.to(call));
        if let Some(exact) = candidates().find(Candidate::is_exact_builtin) {
            return Resolution::Function(exact);
        }
        let mut accepting = Buffer::new();
        for candidate in
            candidates().filter(|it| accepts(self.catalog, call.types.iter().copied().zip(it.parameters())))
        {
            accepting.push(self.mcx, candidate.fit);
        }
        // The chain is newest first, so this restores the order of the search path.
        accepting.reverse();
        choose(self.catalog, call, &mut accepting)
    }
}

fn choose<'c, 'm>(catalog: &Catalog, call: &'c Call<'c>, fits: &mut [Fit<'m>]) -> Resolution<'c, 'm> {
    let fits = without_hidden(call, fits);
    let is_exact = |fit: &&Fit<'m>| fit.to(call).parameters().eq(call.types.iter().copied());
    let chosen = match fits.iter().find(is_exact) {
        Some(&exact) => Some(exact),
        None => match cast_target(catalog, call) {
            Some(target) => return Resolution::Cast(target),
            None if fits.is_empty() => return Resolution::Missing,
            None => best_match(catalog, fits, call.types, |fit, position| fit.to(call).parameter(position)),
        },
    };
    let Some(candidate) = chosen.filter(|fit| !fit.has_twin).map(|fit| fit.to(call)) else {
        return Resolution::Ambiguous;
    };
    // With named arguments, the one after VARIADIC must still be for the last parameter.
    let last = call.types.len().wrapping_sub(1);
    if call.marked_variadic && candidate.place(last) != last {
        return Resolution::Missing;
    }
    Resolution::Function(candidate)
}

/// Keeps one of each group of functions that take the same types here: the earliest on the path, and then the one that
/// is not variadic.
fn without_hidden<'f, 'm>(call: &Call<'_>, fits: &'f mut [Fit<'m>]) -> &'f mut [Fit<'m>] {
    let is_plain = |fit: &Fit<'_>| !fit.spreads && fit.function.arg_types.len() == call.types.len();
    if call.names.is_empty() && fits.iter().all(is_plain) {
        return fits;
    }
    let mut kept = 0;
    for at in 0..fits.len() {
        let next = fits[at];
        match fits[..kept].iter_mut().find(|earlier| earlier.to(call).parameters().eq(next.to(call).parameters())) {
            None => {
                fits[kept] = next;
                kept += 1;
            }
            Some(earlier) if earlier.function.namespace != next.function.namespace => {}
            Some(earlier) if earlier.spreads == next.spreads => earlier.has_twin = true,
            Some(earlier) if earlier.spreads => *earlier = next,
            Some(_) => {}
        }
    }
    &mut fits[..kept]
}

/// The type that `name(value)` casts to. Casts that have a function are found as functions instead.
fn cast_target(catalog: &Catalog, call: &Call<'_>) -> Option<Oid> {
    let (&[source], []) = (call.types, call.names) else { return None };
    let target = catalog.find_type(call.path, call.name).filter(|ty| !ty.relation.is_valid())?;
    let is_cast = call.has_bare_literal
        || match CastPath::find(catalog, source, target.oid, CastContext::Explicit)? {
            CastPath::Relabel => true,
            // Otherwise `t.text` would be a cast of the row, rather than a missing column.
            CastPath::ViaIo => !(is_row_type(catalog, source) && target.category == category::STRING),
            CastPath::Function(_) | CastPath::Elements => false,
        };
    is_cast.then_some(target.oid)
}
