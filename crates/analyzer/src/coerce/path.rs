//! Whether one type can be cast to another, and how.

use pgloop_base::{Oid, guard};
use pgloop_catalog::{CastContext, CastMethod, Catalog, Type, TypeKind, category, oids};

use crate::resolve::Bindings;

/// How a value gets from one type to another, domains aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CastPath {
    Relabel,
    Function(Oid),
    /// An array, element by element.
    Elements,
    ViaIo,
}

impl CastPath {
    #[doc(alias = "find_coercion_pathway")]
    pub(crate) fn find(catalog: &Catalog, source: Oid, target: Oid, context: CastContext) -> Option<CastPath> {
        let [source, target] = [source, target].map(|oid| catalog.ty(catalog.base_type(oid)));
        if source.oid == target.oid {
            return Some(CastPath::Relabel);
        }
        if let Some(cast) = catalog.find_cast(source.oid, target.oid) {
            return (cast.context <= context).then_some(match cast.method {
                CastMethod::Function => CastPath::Function(cast.function),
                CastMethod::Binary => CastPath::Relabel,
                CastMethod::InOut => CastPath::ViaIo,
            });
        }
        // `int2vector` and `oidvector` must have one dimension and no nulls, so other arrays do not cast to them.
        if source.is_array()
            && target.is_array()
            && !matches!(target.oid, oids::INT2VECTOR | oids::OIDVECTOR)
            && guard(|| CastPath::find(catalog, source.element, target.element, context)).is_some()
        {
            return Some(CastPath::Elements);
        }
        let via_io = context >= CastContext::Assignment && target.category == category::STRING
            || context == CastContext::Explicit && source.category == category::STRING;
        via_io.then_some(CastPath::ViaIo)
    }
}

/// Whether a cast may be tried. That of a literal or of a `record` can still fail.
#[inline]
#[doc(alias = "can_coerce_type")]
pub(crate) fn is_castable(catalog: &Catalog, source: Oid, target: Oid, context: CastContext) -> bool {
    source == target || is_castable_to_another(catalog, source, target, context)
}

fn is_castable_to_another(catalog: &Catalog, source: Oid, target: Oid, context: CastContext) -> bool {
    if source == oids::INTERNAL || target == oids::INTERNAL {
        return false;
    }
    if Type::is_polymorphic_oid(target) {
        return Bindings::gather(catalog, [(source, target)].into_iter()).is_some();
    }
    target == oids::ANY
        || source == oids::UNKNOWN
        || CastPath::find(catalog, source, target, context).is_some()
        || match (source, target) {
            (oids::RECORD, other) | (other, oids::RECORD) => is_composite(catalog, other),
            (_, oids::RECORD_ARRAY) => catalog.element_type(source).is_some_and(|row| is_composite(catalog, row)),
            _ => is_row_of_ancestor(catalog, source, target),
        }
}

/// Whether this is a named composite type, or a domain over one.
#[inline]
pub(crate) fn is_composite(catalog: &Catalog, oid: Oid) -> bool {
    catalog.ty(catalog.base_type(oid)).kind == TypeKind::Composite
}

/// Whether its values have fields.
#[inline]
pub(crate) fn is_row_type(catalog: &Catalog, oid: Oid) -> bool {
    oid == oids::RECORD || is_composite(catalog, oid)
}

/// Whether `source` is the row type of a table that inherits from that of `target`, or was made `OF` it.
pub(super) fn is_row_of_ancestor(catalog: &Catalog, source: Oid, target: Oid) -> bool {
    fn inherits(catalog: &Catalog, relation: Oid, ancestor: Oid) -> bool {
        let mut parents = catalog.relation(relation).parents.iter();
        parents.any(|&parent| parent == ancestor || guard(|| inherits(catalog, parent, ancestor)))
    }
    let Some(ancestor) = catalog.ty(target).relation.valid() else { return false };
    catalog.composite_relation(source).is_some_and(|own| own.of_type == target || inherits(catalog, own.oid, ancestor))
}
