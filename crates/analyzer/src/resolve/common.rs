//! The one type that the branches of UNION, CASE, ARRAY and the like are cast to.

use pgloop_catalog::{CastContext, Catalog, oids};
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;

use crate::coerce::is_castable;
use crate::state::Analyzer;

/// The common type of those seen so far.
#[derive(Clone, Copy, Default)]
pub(super) struct CommonType {
    /// Invalid before the first. It is a domain only while every type seen is that domain.
    so_far: Oid,
}

/// What one more type did to a [`CommonType`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Merged {
    Kept,
    Replaced,
    /// The two are of different categories.
    Clashed,
}

impl CommonType {
    #[inline]
    pub(super) fn merge(&mut self, catalog: &Catalog, next: Oid) -> Merged {
        if next == self.so_far {
            Merged::Kept
        } else if self.so_far.is_valid() {
            self.merge_different(catalog, next)
        } else {
            self.so_far = next;
            Merged::Replaced
        }
    }

    fn merge_different(&mut self, catalog: &Catalog, next: Oid) -> Merged {
        let [current, next] = [self.so_far, next].map(|oid| catalog.ty(catalog.base_type(oid)));
        self.so_far = current.oid;
        if next.oid == oids::UNKNOWN || next.oid == current.oid {
            return Merged::Kept;
        }
        if current.oid != oids::UNKNOWN {
            if current.category != next.category {
                return Merged::Clashed;
            }
            let casts = |from, to| is_castable(catalog, from, to, CastContext::Implicit);
            if current.preferred || !casts(current.oid, next.oid) || casts(next.oid, current.oid) {
                return Merged::Kept;
            }
        }
        self.so_far = next.oid;
        Merged::Replaced
    }

    /// The type; `text` if only unknown ones were seen.
    #[inline]
    pub(super) fn get(self) -> Oid {
        if matches!(self.so_far, oids::UNKNOWN | Oid::INVALID) { oids::TEXT } else { self.so_far }
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The common type of one or more expressions, and the expression that decided it.
    #[doc(alias = "select_common_type")]
    pub(crate) fn common_type(
        &self,
        exprs: impl IntoIterator<Item = Expr<'m, D>>,
        construct: &str,
    ) -> Result<(Oid, Expr<'m, D>)> {
        let (mut common, mut decider) = (CommonType::default(), None);
        for expr in exprs {
            match common.merge(self.catalog, expr.type_oid()) {
                Merged::Kept => {}
                Merged::Replaced => decider = Some(expr),
                Merged::Clashed => {
                    return Err(clash(self.catalog, construct, common.get(), expr.type_oid()).at(expr.location()));
                }
            }
        }
        Ok((common.get(), decider.expect("a common type is of at least one expression")))
    }

    /// The common type, if there is one that all of `exprs` can be cast to.
    pub(crate) fn usable_common_type(&self, exprs: &OwnedList<'m, Expr<'m, D>, D>) -> Option<Oid> {
        let mut common = CommonType::default();
        let merges = exprs.iter().all(|expr| common.merge(self.catalog, expr.type_oid()) != Merged::Clashed);
        let casts = |expr: Expr<'m, D>| self.can_coerce(expr.type_oid(), common.get(), CastContext::Implicit);
        (merges && exprs.iter().all(casts)).then(|| common.get())
    }

    /// Casts one branch to the common type.
    #[doc(alias = "coerce_to_common_type")]
    pub(crate) fn to_common_type(&self, expr: Expr<'m, D>, common: Oid, construct: &str) -> Result<Expr<'m, D>> {
        let own = expr.type_oid();
        if !self.can_coerce(own, common, CastContext::Implicit) {
            return Err(unconvertible(self.catalog, construct, own, common).at(expr.location()));
        }
        self.coerce_implicitly(expr, common)
    }
}

/// The modifier that all of `exprs` have, if they are all of the type `common`; or else -1.
#[doc(alias = "select_common_typmod")]
pub(crate) fn common_typmod<'m, D: Design>(exprs: impl IntoIterator<Item = Expr<'m, D>>, common: Oid) -> i32 {
    let mut typmods = exprs.into_iter().map(|expr| if expr.type_oid() == common { expr.typmod() } else { -1 });
    typmods.next().filter(|&first| first >= 0 && typmods.all(|typmod| typmod == first)).unwrap_or(-1)
}

#[cold]
fn clash(catalog: &Catalog, construct: &str, first: Oid, second: Oid) -> Error {
    let [first, second] = [first, second].map(|oid| catalog.format_type(catalog.base_type(oid)));
    error!(DATATYPE_MISMATCH, "{construct} types {first} and {second} cannot be matched")
}

#[cold]
fn unconvertible(catalog: &Catalog, construct: &str, from: Oid, to: Oid) -> Error {
    let [from, to] = [from, to].map(|oid| catalog.format_type(oid));
    error!(CANNOT_COERCE, "{construct} could not convert type {from} to {to}")
}
