//! What `anyelement`, `anycompatible` and their kin stand for in one call.

use pgloop_base::{Error, Oid, Result, bail, error};
use pgloop_catalog::oids::*;
use pgloop_catalog::{CastContext, Catalog, Type, TypeKind};

use super::array_of;
use super::common::{CommonType, Merged};
use crate::coerce::is_castable;

/// The types that a call's arguments give to the two families of polymorphic types.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bindings {
    simple: BoundTypes,
    compatible: BoundTypes,
    /// How many parameters are of the simple family.
    simple_count: u32,
}

/// What the `any*` or the `anycompatible*` types stand for in one call. What no argument has decided is invalid.
#[derive(Clone, Copy, Default)]
struct BoundTypes {
    element: Oid,
    array: Oid,
    range: Oid,
    multirange: Oid,
}

/// Fills `slot`, or checks that it already has this type.
fn bind(slot: &mut Oid, ty: Oid) -> Option<()> {
    if !slot.is_valid() {
        *slot = ty;
    }
    (*slot == ty && ty.is_valid()).then_some(())
}

impl BoundTypes {
    /// The subtype of its range or multirange, if it has one; `None` if they are not such types, or disagree.
    fn range_subtype(&mut self, catalog: &Catalog) -> Option<Option<Oid>> {
        if self.multirange.is_valid() {
            bind(&mut self.range, catalog.ty(self.multirange).range)?;
        }
        match self.range.valid() {
            Some(range) => catalog.ty(range).range_subtype.valid().map(Some),
            None => Some(None),
        }
    }
}

impl Bindings {
    /// Reads pairs of an argument's type and its parameter's. `None` if they are inconsistent.
    pub(crate) fn gather(catalog: &Catalog, pairs: impl Iterator<Item = (Oid, Oid)> + Clone) -> Option<Bindings> {
        let mut bindings = Bindings::default();
        let mut common = CommonType::default();
        let mut has_compatible = false;
        for (actual, declared) in pairs.clone() {
            bindings.bind_argument(catalog, actual, declared)?;
            if let Some(element) = compatible_element(catalog, actual, declared) {
                has_compatible = true;
                (element.is_valid() && common.merge(catalog, element) != Merged::Clashed).then_some(())?;
            }
        }
        bindings.settle_simple(catalog)?;
        if has_compatible {
            bindings.compatible.element = common.get();
            let subtype = bindings.compatible.range_subtype(catalog)?;
            subtype.is_none_or(|subtype| subtype == common.get()).then_some(())?;
        }
        pairs.into_iter().all(|(actual, declared)| bindings.permits(catalog, actual, declared)).then_some(bindings)
    }

    fn bind_argument(&mut self, catalog: &Catalog, actual: Oid, declared: Oid) -> Option<()> {
        self.simple_count += u32::from(is_simple(declared));
        let slot = match declared {
            _ if actual == UNKNOWN => return Some(()),
            ANYELEMENT | ANYNONARRAY | ANYENUM => return bind(&mut self.simple.element, actual),
            ANYARRAY => &mut self.simple.array,
            ANYRANGE => &mut self.simple.range,
            ANYMULTIRANGE => &mut self.simple.multirange,
            ANYCOMPATIBLERANGE => &mut self.compatible.range,
            ANYCOMPATIBLEMULTIRANGE => &mut self.compatible.multirange,
            _ => return Some(()),
        };
        bind(slot, catalog.base_type(actual))
    }

    fn settle_simple(&mut self, catalog: &Catalog) -> Option<()> {
        let family = &mut self.simple;
        // Some columns of pg_statistic really are of type anyarray.
        if family.array.is_valid() && family.array != ANYARRAY {
            bind(&mut family.element, catalog.element_type(family.array)?)?;
        }
        match family.range_subtype(catalog)? {
            Some(subtype) => bind(&mut family.element, subtype),
            None => Some(()),
        }
    }

    /// The checks that need the families to be settled.
    #[doc(alias = "check_generic_type_consistency")]
    fn permits(&self, catalog: &Catalog, actual: Oid, declared: Oid) -> bool {
        let is_array = |oid| catalog.ty(catalog.base_type(oid)).is_array();
        let common = self.compatible.element;
        match declared {
            ANYNONARRAY => !is_array(self.simple.element),
            ANYENUM => catalog.ty(self.simple.element).kind == TypeKind::Enum,
            ANYCOMPATIBLENONARRAY if is_array(common) => false,
            _ => compatible_element(catalog, actual, declared)
                .is_none_or(|element| is_castable(catalog, element, common, CastContext::Implicit)),
        }
    }

    /// Like [`Self::gather`], for a function or operator that has been chosen.
    #[doc(alias = "enforce_generic_type_consistency")]
    pub(crate) fn of_call(catalog: &Catalog, actual: &[Oid], declared: &[Oid], result: Oid) -> Result<Bindings> {
        let pairs = actual.iter().copied().zip(declared.iter().copied());
        let Some(bindings) = Bindings::gather(catalog, pairs.clone()) else {
            return Err(inconsistency(catalog, actual, declared));
        };
        if bindings.simple.array == ANYARRAY {
            if bindings.simple_count > 1 || result != ANYARRAY && is_simple(result) {
                bail!(DATATYPE_MISMATCH, "cannot determine element type of \"anyarray\" argument");
            }
        } else if bindings.simple_count > 0 && !bindings.simple.element.is_valid() {
            bail!(DATATYPE_MISMATCH, "could not determine polymorphic type because input has type unknown");
        }
        Ok(bindings)
    }

    /// The type that `declared` stands for, which is itself unless it is polymorphic.
    #[inline]
    pub(crate) fn resolve(&self, catalog: &Catalog, declared: Oid) -> Result<Oid> {
        let family = if is_simple(declared) { &self.simple } else { &self.compatible };
        let element = family.element.valid().unwrap_or(TEXT);
        let resolved = match declared {
            ANYNONARRAY | ANYCOMPATIBLENONARRAY if catalog.ty(catalog.base_type(element)).is_array() => {
                let [declared, element] = [declared, element].map(|oid| catalog.format_type(oid));
                bail!(DATATYPE_MISMATCH, "type matched to {declared} is an array type: {element}")
            }
            ANYENUM if catalog.ty(element).kind != TypeKind::Enum => {
                let element = catalog.format_type(element);
                bail!(DATATYPE_MISMATCH, "type matched to anyenum is not an enum type: {element}")
            }
            ANYELEMENT | ANYNONARRAY | ANYENUM | ANYCOMPATIBLE | ANYCOMPATIBLENONARRAY => element,
            ANYARRAY if family.array.is_valid() => family.array,
            ANYARRAY | ANYCOMPATIBLEARRAY => array_of(catalog, element)?,
            ANYRANGE | ANYCOMPATIBLERANGE => family.range,
            ANYMULTIRANGE | ANYCOMPATIBLEMULTIRANGE => catalog.ty(family.range).multirange,
            _ => declared,
        };
        resolved.valid().ok_or_else(|| {
            let declared = catalog.format_type(declared);
            error!(DATATYPE_MISMATCH, "could not determine polymorphic type {declared} because input has type unknown")
        })
    }

    /// Replaces the polymorphic types among `declared`, and returns the type of the result.
    #[inline(always)]
    pub(crate) fn apply(catalog: &Catalog, actual: &[Oid], declared: &mut [Oid], result: Oid) -> Result<Oid> {
        if declared.iter().any(|&oid| Type::is_polymorphic_oid(oid)) {
            Bindings::apply_to_polymorphic(catalog, actual, declared, result)
        } else {
            Ok(result)
        }
    }

    #[inline(never)]
    fn apply_to_polymorphic(catalog: &Catalog, actual: &[Oid], declared: &mut [Oid], result: Oid) -> Result<Oid> {
        let bindings = Bindings::of_call(catalog, actual, declared, result)?;
        for parameter in declared {
            *parameter = bindings.resolve(catalog, *parameter)?;
        }
        bindings.resolve(catalog, result)
    }
}

fn is_simple(declared: Oid) -> bool {
    matches!(declared, ANYELEMENT | ANYNONARRAY | ANYENUM | ANYARRAY | ANYRANGE | ANYMULTIRANGE)
}

/// What an argument adds to the choice of the `anycompatible` type. It is invalid if the argument is of the wrong sort.
fn compatible_element(catalog: &Catalog, actual: Oid, declared: Oid) -> Option<Oid> {
    let base = || catalog.ty(catalog.base_type(actual));
    match declared {
        _ if actual == UNKNOWN => None,
        ANYCOMPATIBLE | ANYCOMPATIBLENONARRAY => Some(actual),
        ANYCOMPATIBLEARRAY => Some(catalog.element_type(base().oid).unwrap_or_default()),
        ANYCOMPATIBLERANGE => Some(base().range_subtype),
        ANYCOMPATIBLEMULTIRANGE => Some(catalog.ty(base().range).range_subtype),
        _ => None,
    }
}

/// Only a default can be at odds with the other arguments, since those were checked when the function was chosen.
#[cold]
fn inconsistency(catalog: &Catalog, actual: &[Oid], declared: &[Oid]) -> Error {
    let pairs = actual.iter().copied().zip(declared.iter().copied());
    let known = pairs.filter(|&(actual, declared)| actual != UNKNOWN && is_simple(declared));
    let differing = known.clone().find_map(|(first, declared)| {
        let (second, _) = known.clone().find(|&other| other.1 == declared && other.0 != first)?;
        Some([declared, first, second].map(|oid| catalog.format_type(oid)))
    });
    match differing {
        Some([declared, first, second]) => {
            error!(DATATYPE_MISMATCH, "arguments declared \"{declared}\" are not all alike")
                .with_detail(format!("{first} versus {second}"))
        }
        None => error!(DATATYPE_MISMATCH, "arguments declared with polymorphic types are not consistent"),
    }
}
