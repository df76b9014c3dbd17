//! The operators that sort, group and hash a type.

use pgloop_base::{Oid, guard};

use crate::{Catalog, OperatorClass, Type, TypeKind, oids, strategy};

/// How values of a type are compared. What the type lacks is invalid.
///
/// An array or a composite type has an operator only if all of its parts do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeOperators {
    pub equal: Oid,
    pub less: Oid,
    pub greater: Oid,
    /// Whether values can be hashed in a way that agrees with `equal`.
    pub hashable: bool,
    /// The family of the default btree class.
    pub btree_family: Oid,
    /// That class's input type: `text` for `varchar`, `anyarray` for an array.
    pub btree_input: Oid,
    /// The family of the default hash class.
    pub hash_family: Oid,
}

impl Catalog {
    /// The default operators of a type, worked out once.
    #[inline]
    pub fn type_operators(&self, oid: Oid) -> TypeOperators {
        match self.type_operators.get(self.types.position(oid)) {
            Some(known) => *known.get_or_init(|| self.derive_operators(oid)),
            None => self.derive_operators(oid),
        }
    }

    #[cold]
    fn derive_operators(&self, oid: Oid) -> TypeOperators {
        let btree = self.default_operator_class(oid, oids::method::BTREE);
        let hash = self.default_operator_class(oid, oids::method::HASH);
        let member = |class: Option<&OperatorClass>, strategy| {
            class.and_then(|class| self.family_member(class.family, class.input_type, class.input_type, strategy))
        };
        let hash_equal = member(hash, strategy::HASH_EQUAL);
        let equal = member(btree, strategy::EQUAL).or(hash_equal);
        let parts = self.abilities_of_parts(self.ty(self.base_type(oid)));
        TypeOperators {
            equal: equal.filter(|_| parts.equal).unwrap_or_default(),
            less: member(btree, strategy::LESS).filter(|_| parts.order).unwrap_or_default(),
            greater: member(btree, strategy::GREATER).filter(|_| parts.order).unwrap_or_default(),
            hashable: parts.hash && hash_equal.is_some() && hash_equal == equal,
            btree_family: btree.map_or(Oid::INVALID, |class| class.family),
            btree_input: btree.map_or(Oid::INVALID, |class| class.input_type),
            hash_family: hash.map_or(Oid::INVALID, |class| class.family),
        }
    }

    fn abilities_of_parts(&self, ty: &Type) -> Abilities {
        let all = Abilities { equal: true, order: true, hash: true };
        let and = |so_far: Abilities, part: Oid| {
            let operators = guard(|| self.type_operators(part));
            Abilities {
                equal: so_far.equal && operators.equal.is_valid(),
                order: so_far.order && operators.less.is_valid(),
                hash: so_far.hash && operators.hashable,
            }
        };
        match ty.kind {
            // The fields of an anonymous record are not known, so it is only sorted.
            _ if ty.oid == oids::RECORD => Abilities { hash: false, ..all },
            _ if ty.oid == oids::ANYARRAY => Abilities { equal: false, order: false, hash: false },
            _ if ty.is_array() => and(all, ty.element),
            TypeKind::Composite => {
                self.relation(ty.relation).live_columns().map(|column| column.type_oid).fold(all, and)
            }
            TypeKind::Range => Abilities { hash: and(all, ty.range_subtype).hash, ..all },
            TypeKind::Multirange => and(all, ty.range),
            _ => all,
        }
    }
}

#[derive(Clone, Copy)]
struct Abilities {
    equal: bool,
    order: bool,
    hash: bool,
}
