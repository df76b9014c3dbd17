//! Inlining CTEs.

use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, CommonTableExpr, CteMaterialize, Query, RangeTblEntry, RteSource};
use pgloop_nodes::tree::{CONTINUE, Flow, STOP, Visitor, Walk};

use super::questions::is_volatile;
use super::region::{is_large, moved_down};
use crate::state::Root;

/// The work that each query level and each expression of a copy counts as, which ends CTEs that double at each step.
const LEVEL_WORK: usize = 200;
const EXPRESSION_WORK: usize = 10;

/// `WITH c AS (q) ... FROM c` becomes `... FROM (q) c`, if `c` is used once or is NOT MATERIALIZED. Says whether it did.
///
/// Legal if `q` is not recursive, changes and locks nothing, and calls nothing volatile.
pub(crate) fn inline_cte<'m, D: Design>(root: Root<'m, D>, cte: &CommonTableExpr<'m, D>) -> bool {
    let (body, is_used_once) = (cte.query.get(), cte.references.get() == 1);
    let is_wanted =
        cte.materialize == CteMaterialize::Never || (cte.materialize == CteMaterialize::Default && is_used_once);
    if !is_wanted || cte.recursive || any_level(body, &mut |query, depth| stands_apart(query, depth, is_used_once)) {
        return false;
    }
    if is_volatile(root.catalog, body) {
        return false;
    }
    cte.query.set(root.mcx.node(Query::default()));
    let mut original = Some(body).filter(|_| is_used_once && is_large(root, root.query.ctes.len()));
    any_level(root.query, &mut |query, depth| {
        for entry in query.range_table.iter().filter(|entry| names_cte(entry, cte.name, depth)) {
            let query = moved_down(root.mcx, original.take().unwrap_or_else(|| counted_copy(root, body)), depth);
            entry.source.set(RteSource::Subquery { query, view: None, security_barrier: false });
        }
        false
    });
    true
}

/// Whether a query level `depth` levels inside a CTE rules out inlining it.
fn stands_apart<D: Design>(query: &Query<'_, D>, depth: u32, is_used_once: bool) -> bool {
    let reads_outer_work_table = |entry: &RangeTblEntry<'_, D>| matches!(entry.source.get(), RteSource::Cte { self_reference: true, levels_up, .. } if levels_up > depth);
    query.command.get() != Command::Select
        || !query.row_marks.is_empty()
        || (!is_used_once && query.range_table.iter().any(reads_outer_work_table))
}

fn names_cte<'m, D: Design>(entry: &RangeTblEntry<'m, D>, wanted: Str<'m>, depth: u32) -> bool {
    matches!(entry.source.get(), RteSource::Cte { name, levels_up, .. } if levels_up == depth && name == wanted)
}

fn counted_copy<'m, D: Design>(root: Root<'m, D>, body: &'m Query<'m, D>) -> &'m Query<'m, D> {
    let mut levels = Levels { each: &mut |_, _| false, depth: 0, work: 0 };
    let _ = levels.query(body);
    root.glob.spend(levels.work);
    root.mcx.node(body.copy_to(root.mcx))
}

/// Whether `test` holds for `query` or a query inside it. It is shown the inner ones first, each with its depth.
fn any_level<'m, D: Design>(query: &'m Query<'m, D>, test: &mut dyn FnMut(&'m Query<'m, D>, u32) -> bool) -> bool {
    Levels { each: test, depth: 0, work: 0 }.query(query).is_break()
}

struct Levels<'f, 'm, D: Design> {
    each: &'f mut dyn FnMut(&'m Query<'m, D>, u32) -> bool,
    depth: u32,
    /// The size of what has been walked.
    work: usize,
}

impl<'m, D: Design> Visitor<'m, D> for Levels<'_, 'm, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow {
        self.work += EXPRESSION_WORK;
        expr.walk_children(self)
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> Flow {
        self.work += LEVEL_WORK;
        self.depth += 1;
        guard(|| Query::walk(query, self))?;
        self.depth -= 1;
        if (self.each)(query, self.depth) { STOP } else { CONTINUE }
    }
}
