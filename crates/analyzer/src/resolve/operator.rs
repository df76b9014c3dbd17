//! Which operator a name and its operands' types mean.

use pgloop_catalog::{Catalog, Operator, oids};
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::Names;

use super::best_match::{accepts, best_match};
use super::dotted;
use crate::state::Analyzer;

#[derive(Clone, Copy)]
enum Failure {
    Missing,
    Ambiguous,
    /// It was named as another's commutator or negator, and never defined.
    Shell,
    NeedsCast,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The operator for these operand types; `left` is invalid for a prefix operator.
    #[inline(always)]
    #[doc(alias("oper", "left_oper"))]
    pub(crate) fn find_operator(
        &self,
        names: Names<'m, D>,
        left: Oid,
        right: Oid,
        location: Location,
    ) -> Result<&'m Operator> {
        let plain = names.single().filter(|_| std::ptr::eq(self.path, self.catalog.search_path()));
        if let Some(name) = plain
            && let Some(operator) = self.catalog.remembered_operator(name.name(), [left, right])
        {
            return Ok(operator);
        }
        self.search_operator(names, left, right, location)
    }

    #[inline(never)]
    fn search_operator(&self, names: Names<'m, D>, left: Oid, right: Oid, location: Location) -> Result<&'m Operator> {
        let (path, name) = self.qualified(names, location)?;
        let is_usual = self.shared.has_usual_operators && std::ptr::eq(path, self.path);
        let (path, operands) = (if is_usual { self.catalog.search_path() } else { path }, [left, right]);
        self.catalog
            .resolved_operator(path, name.name(), operands, || self.resolve_operator(path, name.name(), operands))
            .map_err(|failure| failure.into_error(self.catalog, &dotted(names), operands).at(location))
    }

    /// Like [`Self::find_operator`], where the operands cannot be converted.
    #[doc(alias = "compatible_oper")]
    pub(crate) fn compatible_operator(
        &self,
        names: Names<'m, D>,
        left: Oid,
        right: Oid,
        location: Location,
    ) -> Result<&'m Operator> {
        let (catalog, operator) = (self.catalog, self.find_operator(names, left, right, location)?);
        if catalog.is_binary_coercible(left, operator.left) && catalog.is_binary_coercible(right, operator.right) {
            return Ok(operator);
        }
        Err(Failure::NeedsCast.into_error(catalog, &dotted(names), [left, right]).at(location))
    }

    #[inline(never)]
    fn resolve_operator(&self, path: &[Oid], name: Name<'_>, operands: [Oid; 2]) -> Result<&'m Operator, Failure> {
        let operator = match exact_match(self.catalog, path, name, operands) {
            Some(operator) => operator,
            None => {
                let inputs = &operands[usize::from(!operands[0].is_valid())..];
                let mut candidates = Buffer::new();
                each_accepting(self.catalog, path, name, inputs, &mut |found| candidates.push(self.mcx, found));
                choose(self.catalog, &mut candidates, inputs)?
            }
        };
        if operator.function.is_valid() { Ok(operator) } else { Err(Failure::Shell) }
    }
}

/// An unknown operand of a binary operator is taken to have the other's type, or the base of that if it is a domain.
#[doc(alias = "binary_oper_exact")]
fn exact_match<'c>(catalog: &'c Catalog, path: &[Oid], name: Name<'_>, operands: [Oid; 2]) -> Option<&'c Operator> {
    match operands {
        [oids::UNKNOWN, other] | [other, oids::UNKNOWN] if other.is_valid() => {
            let both = |ty| catalog.find_operator(path, name, ty, ty);
            both(other).or_else(|| both(catalog.base_type(other)))
        }
        [left, right] => catalog.find_operator(path, name, left, right),
    }
}

fn operand(operator: &Operator, position: usize) -> Oid {
    if position == 0 && operator.left.is_valid() { operator.left } else { operator.right }
}

fn each_accepting<'c>(
    catalog: &'c Catalog,
    path: &[Oid],
    name: Name<'_>,
    inputs: &[Oid],
    each: &mut dyn FnMut(&'c Operator),
) {
    let of_arity = catalog.operators_named(path, name).filter(|found| found.left.is_valid() == (inputs.len() == 2));
    of_arity
        .filter(|found| {
            accepts(catalog, inputs.iter().enumerate().map(|(position, &input)| (input, operand(found, position))))
        })
        .for_each(each);
}

fn choose<'c>(catalog: &Catalog, candidates: &mut [&'c Operator], inputs: &[Oid]) -> Result<&'c Operator, Failure> {
    if candidates.is_empty() {
        return Err(Failure::Missing);
    }
    best_match(catalog, candidates, inputs, |found, position| operand(found, position)).ok_or(Failure::Ambiguous)
}

impl Failure {
    #[cold]
    fn into_error(self, catalog: &Catalog, name: &str, [left, right]: [Oid; 2]) -> Error {
        let prefix = left.valid().map_or(String::new(), |left| catalog.format_type(left) + " ");
        let written = format!("{prefix}{name} {}", catalog.format_type(right));
        match self {
            Failure::Missing => {
                error!(UNDEFINED_FUNCTION, "operator does not exist: {written}").with_hint(if left.is_valid() {
                    "No operator matches the given name and argument types. You might need to add explicit type casts."
                } else {
                    "No operator matches the given name and argument type. You might need to add an explicit type cast."
                })
            }
            Failure::Ambiguous => error!(AMBIGUOUS_FUNCTION, "operator is not unique: {written}")
                .with_hint("Could not choose a best candidate operator. You might need to add explicit type casts."),
            Failure::Shell => error!(UNDEFINED_FUNCTION, "operator is only a shell: {written}"),
            Failure::NeedsCast => error!(UNDEFINED_FUNCTION, "operator requires run-time type coercion: {written}"),
        }
    }
}
