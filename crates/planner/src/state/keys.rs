//! The keys of an index or of a partitioned table, as a statement keeps them.

use pgloop_catalog::IndexKey;
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;

/// An array for each property, as in a server, where the catalog's own description can change during planning.
#[derive(Clone, Copy)]
pub(crate) struct Keys<'m, D: Design> {
    /// What each key holds, in terms of the relation. An index's included columns follow its keys.
    pub(crate) exprs: &'m [Expr<'m, D>],
    families: &'m [Oid],
    input_types: &'m [Oid],
    collations: &'m [Oid],
    /// These two are empty unless the keys have a direction.
    descending: &'m [bool],
    nulls_first: &'m [bool],
}

/// One of some [`Keys`].
#[derive(Clone, Copy)]
pub(crate) struct Key<'m, D: Design> {
    pub(crate) expr: Expr<'m, D>,
    pub(crate) family: Oid,
    /// The type that the family's operators take it as.
    pub(crate) input_type: Oid,
    pub(crate) collation: Oid,
    pub(crate) descending: bool,
    pub(crate) nulls_first: bool,
}

impl<'m, D: Design> Keys<'m, D> {
    /// Keys that all ascend, if they have an order at all.
    pub(crate) fn new(mcx: Mcx<'m, D>, keys: &[IndexKey], exprs: &'m [Expr<'m, D>]) -> Self {
        Keys {
            exprs,
            families: mcx.array(keys.len(), |at| keys[at].family),
            input_types: mcx.array(keys.len(), |at| keys[at].input_type),
            collations: mcx.array(keys.len(), |at| keys[at].collation),
            descending: &[],
            nulls_first: &[],
        }
    }

    /// The keys of an index that keeps each in its own direction.
    pub(crate) fn with_directions(self, mcx: Mcx<'m, D>, keys: &[IndexKey]) -> Self {
        Keys {
            descending: mcx.array(keys.len(), |at| keys[at].descending),
            nulls_first: mcx.array(keys.len(), |at| keys[at].nulls_first),
            ..self
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.families.len()
    }

    #[inline]
    pub(crate) fn at(&self, at: usize) -> Key<'m, D> {
        Key {
            expr: self.exprs[at],
            family: self.families[at],
            input_type: self.input_types[at],
            collation: self.collations[at],
            descending: self.descending.get(at) == Some(&true),
            nulls_first: self.nulls_first.get(at) == Some(&true),
        }
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Key<'m, D>> {
        (0..self.len()).map(|at| self.at(at))
    }
}
