//! Remembers what a name means on the search path, which a server's catalog caches answer for one schema at a time.

use std::sync::atomic::{AtomicU32, Ordering};

use pgloop_base::{Name, Oid};

use crate::catalog::Named;
use crate::table::{Keyed, Table};

const SLOTS: usize = 4096;

/// By the hash of a name: zero, or the OID of a row that is the first with its name on the path. A filled slot never
/// changes.
#[derive(Default)]
pub(crate) struct VisibleNames(Vec<AtomicU32>);

impl VisibleNames {
    /// Forgets everything, and remembers nothing until [`Self::enable`].
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn enable(&mut self) {
        self.0.resize_with(SLOTS, AtomicU32::default);
    }

    /// Takes effect only if it is enabled.
    pub(crate) fn forget(&mut self) {
        self.0.fill_with(AtomicU32::default);
    }

    /// The first row on `path` that has this name. It is remembered only if `path` is `search_path` itself.
    #[inline(always)]
    pub(crate) fn find<'c, T: Keyed<1> + Named>(
        &self,
        table: &'c Table<T, 1>,
        [path, search_path]: [&[Oid]; 2],
        name: Name<'_>,
    ) -> Option<&'c T> {
        let slot = self.0.get(name.hash32() as usize % SLOTS).filter(|_| std::ptr::eq(path, search_path));
        if let Some(oid @ 1..) = slot.map(|slot| slot.load(Ordering::Relaxed))
            && let row = table.get(Oid(oid))
            && *row.name() == name
        {
            return Some(row);
        }
        search(table, path, name, slot)
    }
}

#[inline(never)]
fn search<'c, T: Keyed<1> + Named>(
    table: &'c Table<T, 1>,
    path: &[Oid],
    name: Name<'_>,
    slot: Option<&AtomicU32>,
) -> Option<&'c T> {
    let row = table.find_named(path, name, |_| true)?;
    if let Some(slot) = slot.filter(|slot| slot.load(Ordering::Relaxed) == 0) {
        // If two threads race, either answer is true.
        slot.store(row.oid().0, Ordering::Relaxed);
    }
    Some(row)
}

/// A copy starts with nothing remembered.
impl Clone for VisibleNames {
    fn clone(&self) -> Self {
        VisibleNames(self.0.iter().map(|_| AtomicU32::default()).collect())
    }
}
