//! Matches merge clauses with the orders of a join's two sides.

use std::ptr;

use pgloop_nodes::prelude::*;

use super::canonical_pathkey;
use crate::state::{Class, Clause, Clauses, PathKey, PathKeys, Relids, Root};

/// The equalities that a merge join of two relations could use.
#[derive(Clone, Copy)]
pub(crate) struct MergeClauses<'m, D: Design> {
    pub(crate) root: Root<'m, D>,
    pub(crate) outer: Relids<'m>,
    pub(crate) clauses: Clauses<'m, D>,
}

impl<'m, D: Design> MergeClauses<'m, D> {
    #[inline]
    fn outer_class(self, clause: Clause<'m, D>) -> Class<'m, D> {
        clause.classes_from(self.outer).0
    }

    /// Those that an outer side in this order can merge on, in that order.
    #[doc(alias = "find_mergeclauses_for_outer_pathkeys")]
    pub(crate) fn for_outer_order(self, pathkeys: PathKeys<'m, D>) -> Self {
        let mcx = self.root.mcx;
        let mut usable = OwnedList::new();
        for key in pathkeys {
            let on_key = self.clauses.iter().filter(|&clause| ptr::eq(self.outer_class(clause), key.class));
            let on_key = OwnedList::collect(mcx, on_key);
            if on_key.is_empty() {
                break;
            }
            usable.concat(mcx, on_key);
        }
        MergeClauses { clauses: usable.share(), ..self }
    }

    /// The order that the inner side needs, when the outer side has `outer_keys`.
    #[doc(alias = "make_inner_pathkeys_for_merge")]
    pub(crate) fn inner_order(self, outer_keys: PathKeys<'m, D>) -> PathKeys<'m, D> {
        let mut inner_keys = OwnedList::new();
        let mut outer_keys = outer_keys.iter().peekable();
        for clause in self.clauses {
            let (outer_class, inner_class) = clause.classes_from(self.outer);
            while outer_keys.next_if(|key| !ptr::eq(key.class, outer_class)).is_some() {}
            let Some(&outer_key) = outer_keys.peek() else { break };
            let key = match ptr::eq(inner_class, outer_class) {
                true => outer_key,
                false => canonical_pathkey(self.root, PathKey { class: inner_class, ..*outer_key }),
            };
            if !key.is_redundant(&inner_keys) {
                inner_keys.lappend(self.root.mcx, key);
            }
        }
        inner_keys.share()
    }

    /// The leading clauses that an inner side with only these keys can serve.
    #[doc(alias = "trim_mergeclauses_for_inner_pathkeys")]
    pub(crate) fn for_inner_order(self, pathkeys: PathKeys<'m, D>) -> Self {
        let mut keys = pathkeys.iter().peekable();
        let is_served = |clause: &Clause<'m, D>| {
            let class = clause.classes_from(self.outer).1;
            keys.next_if(|key| !ptr::eq(key.class, class));
            keys.peek().is_some_and(|key| ptr::eq(key.class, class))
        };
        MergeClauses { clauses: List::collect(self.root.mcx, self.clauses.iter().take_while(is_served)), ..self }
    }

    /// An order for the outer side that uses every clause: the query's own if that will do, and otherwise the one
    /// that is most likely to serve the joins above `join`.
    #[doc(alias = "select_outer_pathkeys_for_merge")]
    pub(crate) fn choose_outer_order(self, join: Relids<'m>) -> PathKeys<'m, D> {
        let (mcx, wanted) = (self.root.mcx, self.root.query_pathkeys.get());
        let mut candidates = Buffer::<(Class<'m, D>, usize)>::with_capacity(mcx, self.clauses.len());
        for class in self.clauses.iter().map(|clause| self.outer_class(clause)) {
            if !candidates.iter().any(|&(known, _)| ptr::eq(known, class)) {
                let partners = class.members.iter().filter(|member| !member.relids.get().overlaps(join)).count();
                candidates.push(mcx, (class, partners));
            }
        }
        let is_candidate = |key: &&PathKey<'m, D>| candidates.iter().any(|&(class, _)| ptr::eq(class, key.class));
        let leading = wanted.iter().take_while(is_candidate).count();
        let follows_query = leading == wanted.len() || leading == self.clauses.len();
        let mut keys = wanted.copy_range(mcx, 0..if follows_query { leading } else { 0 });
        loop {
            let unused = candidates.iter().filter(|(class, _)| !keys.iter().any(|key| ptr::eq(key.class, *class)));
            let Some(&(class, _)) = unused.rev().max_by_key(|&&(_, partners)| partners) else { break };
            let family = class.families.first().unwrap_or_default();
            let key = PathKey { class, family, descending: false, nulls_first: false };
            keys.lappend(mcx, canonical_pathkey(self.root, key));
        }
        candidates.free(mcx);
        keys.share()
    }
}
