//! Hash joins.

use std::ptr;

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::methods::{Joining, MadeUnique};
use crate::cost::{HashCost, HashWork, Matching, clamp_rows};
use crate::estimate::Operand;
use crate::state::{Clause, Clauses, PathKind, PathRef};

/// The share of a hash table that one key is taken to hold when nothing is known, which discourages hashing on it.
const UNKNOWN_BUCKET_SHARE: f64 = 0.1;

impl<'m, D: Design> Joining<'m, D> {
    /// The inner side is read in full before the first row, so only its total cost matters.
    #[doc(alias = "hash_inner_and_outer")]
    pub(super) fn add_hash_joins(&self) {
        let keys = self.conditions().filter(|&clause| clause.hashable.get() && self.can_be_key(clause));
        let keys = List::collect(self.root.mcx, keys);
        let (false, Some(outer), Some(inner)) = (keys.is_empty(), self.cheapest_outer(), self.cheapest_inner()) else {
            return;
        };
        let quickest = self.outer.cheapest_startup.get().filter(|&path| !ptr::eq(path, outer));
        if let Some(quickest) = quickest.filter(|_| !matches!(self.made_unique, MadeUnique::Outer(_))) {
            self.try_hash(quickest, inner, keys);
        }
        if !matches!(self.made_unique, MadeUnique::Neither) {
            return self.try_hash(outer, inner, keys);
        }
        for outer in self.outer.cheapest_parameterized.get().iter().filter(|it| !it.needs(self.inner.relids)) {
            for inner in self.inner.cheapest_parameterized.get().iter().filter(|it| !it.needs(self.outer.relids)) {
                self.try_hash(outer, inner, keys);
            }
        }
    }

    #[doc(alias = "try_hashjoin_path")]
    fn try_hash(&self, outer: PathRef<'m, D>, inner: PathRef<'m, D>, keys: Clauses<'m, D>) {
        let Some(required) = self.useful_parameters(outer, inner) else { return };
        let cost = HashCost { outer: outer.into(), inner: inner.into(), keys: keys.len() as f64 };
        let Some(required) = self.admit(required, cost.lower_bound(), List::NIL) else { return };
        let (join, param) = self.join_path([outer, inner], self.clauses, required);
        let (hash_quals, other_quals) = self.split_costs(&join, keys);
        let buckets = HashCost::table(cost.inner).0;
        let bucket_share = match inner.kind {
            PathKind::UniqueInput { .. } => 1.0 / buckets,
            _ => keys.iter().map(|key| self.bucket_share(key, buckets)).fold(1.0, f64::min),
        };
        let matching = match self.first_match {
            Some(first_match) => Matching::First { first_match, is_anti: self.join_type == JoinType::Anti },
            None => Matching::All(self.matching_pairs(&join, keys)),
        };
        let cost = cost.finish(&HashWork { hash_quals, other_quals, bucket_share, matching });
        self.offer(PathKind::HashJoin { join, hash_clauses: keys }, param, cost, List::NIL);
    }

    /// The share of the inner rows that fall in one bucket, if they are hashed on their side of `key`.
    #[doc(alias = "estimate_hash_bucket_stats")]
    fn bucket_share(&self, key: Clause<'m, D>, buckets: f64) -> f64 {
        let remembered = &key.bucket_share[usize::from(key.left_is_from(self.outer.relids))];
        if remembered.get().is_none()
            && let Some((_, hashed)) = key.operands_from(self.outer.relids)
        {
            let operand = Operand::examine(self.root, hashed, None);
            let (distinct, rel) = (operand.distinct(), operand.rel.filter(|rel| rel.base().tuples.get() > 0.0));
            let values = clamp_rows(distinct.count * rel.map_or(1.0, |rel| rel.rows.get() / rel.base().tuples.get()));
            remembered.set(if distinct.is_guess {
                UNKNOWN_BUCKET_SHARE
            } else {
                (1.0 / values.min(buckets)).max(1e-6)
            });
        }
        remembered.get().unwrap_or(UNKNOWN_BUCKET_SHARE)
    }
}
