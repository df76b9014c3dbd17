//! Choosing among the operators or functions of one name when none matches exactly.

use pgloop_base::Oid;
use pgloop_catalog::{CastContext, Catalog, Type, category, oids};

use super::{Bindings, PerArgument};
use crate::coerce::is_castable;

/// Whether implicit casts take each argument's type to that of its parameter.
#[doc(alias = "func_match_argtypes")]
pub(super) fn accepts(catalog: &Catalog, pairs: impl Iterator<Item = (Oid, Oid)> + Clone) -> bool {
    let mut is_polymorphic = false;
    for (input, parameter) in pairs.clone() {
        if input == parameter {
            continue;
        }
        if Type::is_polymorphic_oid(parameter) {
            is_polymorphic = true;
        } else if !is_castable(catalog, input, parameter, CastContext::Implicit) {
            return false;
        }
    }
    !is_polymorphic || Bindings::gather(catalog, pairs).is_some()
}

/// The best of `candidates`, which all accept `inputs`, or `None` if there is a tie. They are left in any order.
///
/// `parameter` gives a candidate's type for the argument at a position.
#[doc(alias = "func_select_candidate")]
pub(super) fn best_match<S: Copy>(
    catalog: &Catalog,
    mut candidates: &mut [S],
    inputs: &[Oid],
    parameter: impl Fn(&S, usize) -> Oid,
) -> Option<S> {
    if let [only] = candidates {
        return Some(*only);
    }
    let bases = inputs.iter().map(|&input| catalog.ty(catalog.base_type(input))).enumerate();
    let known = bases.filter(|(_, input)| input.oid != oids::UNKNOWN);

    candidates = keep_highest(candidates, |candidate| {
        known.clone().filter(|(position, input)| parameter(candidate, *position) == input.oid).count()
    });
    candidates = keep_highest(candidates, |candidate| {
        let pairs = known.clone().map(|(position, input)| (input, catalog.ty(parameter(candidate, position))));
        pairs.filter(|(input, to)| to.oid == input.oid || to.preferred && to.category == input.category).count()
    });
    if candidates.len() > 1 {
        candidates = keep_likeliest_for_unknowns(catalog, candidates, inputs, &parameter);
    }
    if let [only] = candidates {
        return Some(*only);
    }

    // As a last resort, unknown arguments are taken to have the one type that all the others have.
    let mut known_types = known.map(|(_, input)| input.oid);
    let assumed = known_types.next().filter(|&first| known_types.all(|other| other == first))?;
    let mut accepting = candidates.iter().filter(|candidate| {
        accepts(catalog, (0..inputs.len()).map(|position| (assumed, parameter(candidate, position))))
    });
    let has_unknown = inputs.contains(&oids::UNKNOWN);
    accepting.next().filter(|_| has_unknown && accepting.next().is_none()).copied()
}

/// Moves the candidates with the highest score to the front, and returns them.
fn keep_highest<S: Copy>(candidates: &mut [S], score: impl Fn(&S) -> usize) -> &mut [S] {
    let (mut kept, mut highest) = (0, 0);
    for at in 0..candidates.len() {
        let own = score(&candidates[at]);
        if own > highest {
            (kept, highest) = (0, own);
        }
        if own == highest {
            candidates.swap(kept, at);
            kept += 1;
        }
    }
    &mut candidates[..kept]
}

/// Keeps the candidates that take each unknown argument in the category that it is likeliest to have, if there are any.
fn keep_likeliest_for_unknowns<'c, S: Copy>(
    catalog: &Catalog,
    candidates: &'c mut [S],
    inputs: &[Oid],
    parameter: impl Fn(&S, usize) -> Oid,
) -> &'c mut [S] {
    let mut guesses = PerArgument::new();
    for position in (0..inputs.len()).filter(|&position| inputs[position] == oids::UNKNOWN) {
        let mut offered = candidates.iter().map(|candidate| catalog.ty(parameter(candidate, position)));
        let first = offered.clone().next().map_or(category::STRING, |ty| ty.category);
        let chosen = if offered.clone().any(|ty| ty.category == category::STRING) {
            category::STRING
        } else if offered.clone().all(|ty| ty.category == first) {
            first
        } else {
            return candidates;
        };
        guesses.push((position as u8, chosen, offered.any(|ty| ty.category == chosen && ty.preferred)));
    }
    keep_highest(candidates, |candidate| {
        usize::from(guesses.iter().all(|&(position, chosen, needs_preferred)| {
            let ty = catalog.ty(parameter(candidate, position.into()));
            ty.category == chosen && (ty.preferred || !needs_preferred)
        }))
    })
}
