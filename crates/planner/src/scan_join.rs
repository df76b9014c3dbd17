//! Plans the FROM and WHERE of a query level.

use pgloop_nodes::prelude::*;

use crate::state::{Rel, Root};

/// Finds the paths that join all of FROM and supply the columns of `root.target_list` and of HAVING.
///
/// `choose_orders` is called once path keys can be made, and sets `root.query_pathkeys` and its neighbours.
pub(crate) fn plan_scan_join<'m, D: Design>(
    _root: Root<'m, D>,
    _choose_orders: &mut dyn FnMut() -> Result<()>,
) -> Result<Rel<'m, D>> {
    Err(Error::unsupported("planning scans and joins"))
}
