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
        self.0.resize_with(SLOTS, AtomicU64::default);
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

impl Catalog {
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
        let start = hash_of(&[name.hash32(), left.0, right.0]) as usize % (SLOTS - PROBES);
        let usable = is_default_path && (left.0 | right.0) >> OID_BITS == 0;
        let slots = self.operator_cache.0.get(start..start + PROBES).filter(|_| usable).unwrap_or_default();
        let key = u64::from(left.0) << OID_BITS | u64::from(right.0);
        let mut vacant = None;
        for slot in slots {
            let entry = slot.load(Ordering::Relaxed);
            if entry == 0 {
                vacant = Some(slot);
                break;
            }
            if entry >> OID_BITS == key {
                let operator = self.operator(Oid(entry as u32 & ((1 << OID_BITS) - 1)));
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
