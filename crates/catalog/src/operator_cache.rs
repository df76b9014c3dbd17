//! Remembers which operator a name and two operand types resolve to, as a server's operator cache does.

use std::sync::atomic::{AtomicU64, Ordering};

use pgloop_base::{Name, Oid};

use crate::key::hash_of;
use crate::{Catalog, Operator};

const SLOTS: usize = 4096;
const PROBES: usize = 4;
const OID_BITS: u32 = 21;

/// Each slot is zero, or packs the two operand types and the operator. A filled slot never changes.
#[derive(Default)]
pub(crate) struct OperatorCache(Vec<AtomicU64>);

impl OperatorCache {
    /// Forgets everything, and remembers nothing until [`Self::enable`].
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn enable(&mut self) {
        self.0.resize_with(SLOTS + PROBES, AtomicU64::default);
    }

    /// Takes effect only if the cache is enabled.
    pub(crate) fn forget(&mut self) {
        self.0.fill_with(AtomicU64::default);
    }
}

impl Clone for OperatorCache {
    fn clone(&self) -> Self {
        OperatorCache(self.0.iter().map(|slot| slot.load(Ordering::Relaxed).into()).collect())
    }
}

#[inline(always)]
fn first_slot(name: Name<'_>, left: Oid, right: Oid) -> usize {
    hash_of(&[name.hash32() ^ left.0, right.0]) as usize % SLOTS
}

#[inline(always)]
fn key_of(left: Oid, right: Oid) -> u64 {
    u64::from(left.0) << OID_BITS | u64::from(right.0)
}

#[inline(always)]
fn operator_in(entry: u64) -> Oid {
    Oid(entry as u32 & ((1 << OID_BITS) - 1))
}

impl Catalog {
    /// What [`Self::resolved_operator`] has remembered, for the search path, if it is in the first place to look.
    #[inline(always)]
    pub fn remembered_operator(&self, name: Name<'_>, [left, right]: [Oid; 2]) -> Option<&Operator> {
        let entry = self.operator_cache.0.get(first_slot(name, left, right))?.load(Ordering::Relaxed);
        let is_for_types = entry >> OID_BITS == key_of(left, right) && right.0 >> OID_BITS == 0;
        let operator = self.operator(operator_in(entry));
        if is_for_types && operator.name == name { Some(operator) } else { None }
    }

    /// The operator that `resolve` chooses for these operand types, which it is asked only once on the search path.
    #[inline]
    pub fn resolved_operator<'c, E>(
        &'c self,
        path: &[Oid],
        name: Name<'_>,
        [left, right]: [Oid; 2],
        resolve: impl FnOnce() -> Result<&'c Operator, E>,
    ) -> Result<&'c Operator, E> {
        let is_default_path = std::ptr::eq(path, self.search_path()) || path == self.search_path();
        let start = first_slot(name, left, right);
        let usable = is_default_path && (left.0 | right.0) >> OID_BITS == 0;
        let slots = self.operator_cache.0.get(start..start + PROBES).filter(|_| usable).unwrap_or_default();
        let key = key_of(left, right);
        let mut vacant = None;
        for slot in slots {
            let entry = slot.load(Ordering::Relaxed);
            if entry == 0 {
                vacant = Some(slot);
                break;
            }
            if entry >> OID_BITS == key {
                let operator = self.operator(operator_in(entry));
                if operator.name == name {
                    return Ok(operator);
                }
            }
        }
        let operator = resolve()?;
        if let Some(slot) = vacant.filter(|_| operator.oid.0 >> OID_BITS == 0) {
            // Losing a race to another thread only means that this answer is worked out again.
            let entry = key << OID_BITS | u64::from(operator.oid.0);
            let _ = slot.compare_exchange(0, entry, Ordering::Relaxed, Ordering::Relaxed);
        }
        Ok(operator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oids;

    /// Whether the operator had to be resolved.
    fn is_asked(catalog: &Catalog, path: &[Oid], name: &str, right: Oid) -> bool {
        let mut asked = false;
        let found = catalog.resolved_operator(path, name.into(), [oids::INT4, right], || {
            asked = true;
            catalog.find_operator(path, name.into(), oids::INT4, right).ok_or(())
        });
        assert_eq!(found.map(|operator| (operator.name.as_str(), operator.right)), Ok((name, right)));
        asked
    }

    #[test]
    fn an_answer_holds_only_for_its_name_operands_and_path() {
        let mut catalog = Catalog::new();
        let calls = [("=", oids::INT4), ("=", oids::INT4), ("<", oids::INT4), ("=", oids::INT8), ("<", oids::INT4)];
        let asked = calls.map(|(name, right)| is_asked(&catalog, catalog.search_path(), name, right));
        assert_eq!(asked, [true, false, true, true, false]);
        assert!(is_asked(&catalog, &[oids::namespace::PG_CATALOG], "=", oids::INT4));
        catalog.set_search_path(&["information_schema"]);
        assert!(is_asked(&catalog, catalog.search_path(), "=", oids::INT4));
    }
}
