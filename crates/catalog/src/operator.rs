//! Operators and casts.

use pgloop_base::{Name, Oid};

use crate::catalog::Named;
use crate::key::hash_of;
use crate::{Catalog, Text, TypeKind, oids};

/// An operator. An OID field that does not apply is invalid.
#[derive(Clone, Debug, Default)]
pub struct Operator {
    pub oid: Oid,
    pub name: Text,
    pub namespace: Oid,
    /// Invalid for a prefix operator.
    pub left: Oid,
    pub right: Oid,
    pub result: Oid,
    pub function: Oid,
    pub commutator: Oid,
    pub negator: Oid,
    /// As declared; arrays and records need [`Catalog::can_merge_join`].
    pub can_merge: bool,
    /// As declared; arrays and records need [`Catalog::can_hash_join`].
    pub can_hash: bool,
    pub restriction: Estimator,
    pub join: Estimator,
}

/// How an operator's selectivity is estimated: `Equal` is `eqsel` or `eqjoinsel`, `Less` is `scalarltsel`, and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Estimator {
    #[default]
    None,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Like,
    NotLike,
    ILike,
    NotILike,
    Regex,
    NotRegex,
    IRegex,
    NotIRegex,
    Prefix,
    Area,
    Position,
    Containment,
    Matching,
    ArrayContainment,
    Range,
    Multirange,
    Network,
    TextSearch,
    /// An extension's own function.
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Cast {
    pub source: Oid,
    pub target: Oid,
    pub context: CastContext,
    pub method: CastMethod,
    /// Valid for [`CastMethod::Function`].
    pub function: Oid,
}

/// Where a cast may be applied: it is allowed if `cast.context <= wanted`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CastContext {
    Implicit,
    Assignment,
    #[default]
    Explicit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CastMethod {
    #[default]
    Function,
    Binary,
    InOut,
}

impl Catalog {
    #[inline]
    pub fn operator(&self, oid: Oid) -> &Operator {
        self.operators.get(oid)
    }

    /// The operator with exactly these operand types; `left` is invalid for a prefix operator.
    #[inline]
    pub fn find_operator(&self, path: &[Oid], name: Name<'_>, left: Oid, right: Oid) -> Option<&Operator> {
        path.iter().find_map(|&namespace| {
            self.operators.find(1, hash_of(&[name.hash32(), namespace.0, left.0, right.0]), |row| {
                row.left == left && row.right == right && row.is_named(namespace, name)
            })
        })
    }

    /// The prefix and binary operators of this name, without those that an earlier one on `path` hides.
    #[inline]
    pub fn operators_named<'c: 'k, 'k>(
        &'c self,
        path: &'k [Oid],
        name: Name<'k>,
    ) -> impl Iterator<Item = &'c Operator> + Clone {
        self.operators.overloads(path, name, |first, later| (first.left, first.right) == (later.left, later.right))
    }

    /// Whether `operator` can drive a merge join when its left operand has type `input`.
    pub fn can_merge_join(&self, operator: Oid, input: Oid) -> bool {
        match operator {
            oids::op::ARRAY_EQ | oids::op::RECORD_EQ => self.type_operators(input).less.is_valid(),
            _ => self.operator(operator).can_merge,
        }
    }

    /// Whether `operator` can drive a hash table when its left operand has type `input`.
    pub fn can_hash_join(&self, operator: Oid, input: Oid) -> bool {
        match operator {
            oids::op::ARRAY_EQ | oids::op::RECORD_EQ => self.type_operators(input).hashable,
            _ => self.operator(operator).can_hash,
        }
    }

    /// A user's cast, by the OID that [`Catalog::add`] gave it.
    pub fn cast(&self, oid: Oid) -> &Cast {
        self.casts.get(oid)
    }

    /// The declared cast. With `source == target`, the function that applies a type modifier.
    #[inline]
    pub fn find_cast(&self, source: Oid, target: Oid) -> Option<&Cast> {
        self.casts.find(0, hash_of(&[source.0, target.0]), |row| row.source == source && row.target == target)
    }

    /// Whether a value of `source` can be used as a `target` with no conversion at all.
    pub fn is_binary_coercible(&self, source: Oid, target: Oid) -> bool {
        if source == target || matches!(target, oids::ANY | oids::ANYELEMENT | oids::ANYCOMPATIBLE) {
            return true;
        }
        let base = self.ty(self.base_type(source));
        let is_composite = |oid| self.ty(self.base_type(oid)).kind == TypeKind::Composite;
        base.oid == target
            || match target {
                oids::ANYARRAY | oids::ANYCOMPATIBLEARRAY => base.is_array(),
                oids::ANYNONARRAY | oids::ANYCOMPATIBLENONARRAY => !base.is_array(),
                oids::ANYENUM => base.kind == TypeKind::Enum,
                oids::ANYRANGE | oids::ANYCOMPATIBLERANGE => base.kind == TypeKind::Range,
                oids::ANYMULTIRANGE | oids::ANYCOMPATIBLEMULTIRANGE => base.kind == TypeKind::Multirange,
                oids::RECORD => base.kind == TypeKind::Composite,
                oids::RECORD_ARRAY => base.is_array() && is_composite(base.element),
                _ => self
                    .find_cast(base.oid, target)
                    .is_some_and(|cast| cast.method == CastMethod::Binary && cast.context == CastContext::Implicit),
            }
    }
}
