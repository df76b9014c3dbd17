//! Stand-ins for the scan and join planner's functions, until it is joined up.

use pgloop_nodes::expr::Exprs;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::RtIndex;
use pgloop_nodes::tree::Walk;

use crate::state::*;

pub(crate) fn append_path<'m, D: Design>(_: Root<'m, D>, _: Rel<'m, D>, _: Paths<'m, D>, _: PathKeys<'m, D>, _: Relids<'m>) -> Path<'m, D> { unreachable!() }
pub(crate) fn merge_append_path<'m, D: Design>(_: Root<'m, D>, _: Rel<'m, D>, _: Paths<'m, D>, _: PathKeys<'m, D>, _: Relids<'m>) -> Path<'m, D> { unreachable!() }
pub(crate) fn subquery_scan_path<'m, D: Design>(_: Root<'m, D>, _: Rel<'m, D>, _: PathRef<'m, D>, _: PathKeys<'m, D>, _: Relids<'m>) -> Path<'m, D> { unreachable!() }
pub(crate) fn build_base_rel<'m, D: Design>(_: Root<'m, D>, _: RtIndex, _: Option<Rel<'m, D>>) -> Result<Rel<'m, D>> { Err(Error::unsupported("planning scans")) }
pub(crate) fn size_subquery<'m, D: Design>(_: Root<'m, D>, _: Rel<'m, D>) {}
pub(crate) fn to_child<'m, D: Design, T: Walk<'m, D>>(_: Root<'m, D>, _: &T, _: &AppendRelInfo<'m, D>) -> T { unreachable!() }
pub(crate) fn is_implied<'m, D: Design>(_: Root<'m, D>, _claims: Exprs<'m, D>, _facts: Exprs<'m, D>) -> bool { false }
