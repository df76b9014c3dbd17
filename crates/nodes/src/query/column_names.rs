//! The names of a relation's or a row's columns.

use crate::leaves;
use crate::prelude::*;

/// A name as a member of a list. A server's lists hold nodes, so a name there is a node and its text.
#[derive(Clone, Tree)]
pub struct StringNode<'m>(pub Str<'m>);

/// A list of [`StringNode`]s, read as their texts.
#[derive(Clone, Copy, Default, Tree)]
pub struct ColumnNames<'m, D: Design>(pub List<'m, &'m StringNode<'m>, D>);

impl<'m, D: Design> ColumnNames<'m, D> {
    pub const NONE: Self = ColumnNames(List::NIL);

    /// Makes a node for each name, and shares its text.
    #[inline]
    pub fn collect(mcx: Mcx<'m, D>, names: impl IntoIterator<Item = Str<'m>>) -> Self {
        ColumnNames(List::collect(mcx, names.into_iter().map(|name| mcx.node(StringNode(name)))))
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Str<'m>> {
        self.0.iter().map(|node| node.0)
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn nth(self, index: usize) -> Option<Str<'m>> {
        self.0.nth(index).map(|node| node.0)
    }

    pub fn contains(self, name: Str<'_>) -> bool {
        self.iter().any(|own| own == name)
    }
}

leaves!(ColumnNames<'m, D>);
