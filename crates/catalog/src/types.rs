//! Types.

use pgloop_base::{Name, Oid};

use crate::{Catalog, Rows, SqlText, Text, Volatility, oids};

/// The values of [`Type::category`]. A user's type may bring another letter.
pub mod category {
    pub const ARRAY: u8 = b'A';
    pub const BOOLEAN: u8 = b'B';
    pub const COMPOSITE: u8 = b'C';
    pub const DATE_TIME: u8 = b'D';
    pub const ENUM: u8 = b'E';
    pub const GEOMETRIC: u8 = b'G';
    pub const NETWORK: u8 = b'I';
    pub const NUMERIC: u8 = b'N';
    pub const PSEUDO: u8 = b'P';
    pub const RANGE: u8 = b'R';
    pub const STRING: u8 = b'S';
    pub const TIMESPAN: u8 = b'T';
    pub const USER: u8 = b'U';
    pub const BIT_STRING: u8 = b'V';
    pub const UNKNOWN: u8 = b'X';
    pub const INTERNAL: u8 = b'Z';
}

/// A type. An OID field that does not apply is invalid.
#[derive(Clone, Debug, Default)]
pub struct Type {
    pub oid: Oid,
    pub name: Text,
    pub namespace: Oid,
    pub kind: TypeKind,
    /// One of [`category`]; a domain has its base type's.
    pub category: u8,
    pub preferred: bool,
    /// Bytes, or -1 for a variable length, or -2 for a C string.
    pub length: i16,
    pub by_value: bool,
    /// Bytes.
    pub alignment: u8,
    /// What a subscript gives. `name` and `point` have one too: see [`Type::is_array`].
    pub element: Oid,
    /// The array of this type.
    pub array: Oid,
    /// A domain has none of its own: ask its base type.
    pub subscripting: Subscripting,
    /// Invalid if the type is not collatable.
    pub collation: Oid,
    /// The relation that holds a composite type's columns.
    pub relation: Oid,
    /// What a domain is declared over, which may be another domain.
    pub base_type: Oid,
    pub base_typmod: i32,
    /// A domain's own NOT NULL.
    pub not_null: bool,
    /// A domain's own CHECK constraints.
    pub checks: Rows<DomainCheck>,
    pub default: Option<SqlText>,
    pub range_subtype: Oid,
    /// Whether a range type names an operator class, and so may not order its bounds as its subtype does.
    pub has_range_class: bool,
    pub range_collation: Oid,
    /// A range's multirange.
    pub multirange: Oid,
    /// A multirange's range.
    pub range: Oid,
    /// In their sort order.
    pub enum_labels: Rows<Text>,
    pub takes_typmod: bool,
    pub input_volatility: Volatility,
    pub output_volatility: Volatility,
    /// A schema used this type without defining it, so nothing but its name is known.
    pub opaque: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TypeKind {
    #[default]
    Base,
    Composite,
    Domain,
    Enum,
    Pseudo,
    Range,
    Multirange,
}

/// What `value[subscript]` means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subscripting {
    #[default]
    None,
    Array,
    /// Types of a fixed length, such as `point` and `name`.
    FixedArray,
    Jsonb,
    /// One text subscript that gives text.
    Hstore,
}

#[derive(Clone, Debug, Default)]
pub struct DomainCheck {
    pub name: Text,
    /// An expression over `VALUE`.
    pub check: SqlText,
}

impl Type {
    /// Whether this is a true array (`int2vector` and `oidvector` included), and not a domain over one.
    #[inline]
    pub fn is_array(&self) -> bool {
        self.subscripting == Subscripting::Array
    }

    #[inline]
    pub fn is_domain(&self) -> bool {
        self.kind == TypeKind::Domain
    }

    /// Whether this is one of the `anyelement` or `anycompatible` families.
    #[inline]
    pub fn is_polymorphic(&self) -> bool {
        self.kind == TypeKind::Pseudo && Type::is_polymorphic_oid(self.oid)
    }

    #[inline]
    pub fn is_polymorphic_oid(oid: Oid) -> bool {
        use oids::*;
        (ANYARRAY..=ANYCOMPATIBLERANGE).contains(&oid)
            && matches!(
                oid,
                ANYELEMENT
                    | ANYARRAY
                    | ANYNONARRAY
                    | ANYENUM
                    | ANYRANGE
                    | ANYMULTIRANGE
                    | ANYCOMPATIBLE
                    | ANYCOMPATIBLEARRAY
                    | ANYCOMPATIBLENONARRAY
                    | ANYCOMPATIBLERANGE
                    | ANYCOMPATIBLEMULTIRANGE
            )
    }
}

impl Catalog {
    #[inline]
    pub fn ty(&self, oid: Oid) -> &Type {
        self.types.get(oid)
    }

    /// A type by the name that it has in the catalog: `int4`, not `integer`.
    #[inline]
    pub fn find_type(&self, path: &[Oid], name: Name<'_>) -> Option<&Type> {
        self.visible_types.find(&self.types, [path, self.search_path()], name)
    }

    /// The type under any number of domains.
    #[inline]
    pub fn base_type(&self, oid: Oid) -> Oid {
        self.base_type_and_typmod(oid, -1).0
    }

    /// The type under any number of domains, with the innermost domain's modifier in place of `typmod`.
    #[inline]
    pub fn base_type_and_typmod(&self, mut oid: Oid, mut typmod: i32) -> (Oid, i32) {
        loop {
            let ty = self.ty(oid);
            if !ty.is_domain() {
                return (oid, typmod);
            }
            (oid, typmod) = (ty.base_type, ty.base_typmod);
        }
    }

    /// The element of a true array; `None` for a domain over one.
    #[inline]
    pub fn element_type(&self, oid: Oid) -> Option<Oid> {
        let ty = self.ty(oid);
        ty.is_array().then_some(ty.element)
    }

    /// The array of a type.
    #[inline]
    pub fn array_type(&self, oid: Oid) -> Option<Oid> {
        self.ty(oid).array.valid()
    }

    /// Whether a domain, or one under it, has NOT NULL or CHECK.
    pub fn domain_has_constraints(&self, oid: Oid) -> bool {
        let chain = std::iter::successors(Some(self.ty(oid)), |ty| Some(self.ty(ty.base_type)));
        chain.take_while(|ty| ty.is_domain()).any(|ty| ty.not_null || !ty.checks.is_empty())
    }
}
