//! Replacing the columns of a relation that is going away by the expressions that they stand for.

use pgloop_nodes::expr::{Const, Expr, ExprKind, PlaceHolderVar, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    JoinExpr, JoinType, Query, RangeTblEntry, ReplaceVars, RtIndex, TargetList, add_nulling_rels, row_version,
    shift_levels, target_expr, whole_row,
};
use pgloop_nodes::tree::{Mutator, Step, visit_deep};

use super::questions::{has_vars, is_nonstrict, rels_of};
use super::region::{Region, Update, is_large};
use crate::state::Root;

/// The work that each node of a repeated expression counts as.
const REPEATED_NODE_WORK: usize = 10;

/// The columns of the entry `rel` as the expressions `targets`, which are computed from the relations `rels`.
///
/// An expression that would not be null when an outer join nulls those relations goes in a placeholder. For
/// `a LEFT JOIN (SELECT 1 AS one FROM b) s`, `s.one` is a placeholder for 1, computed at `b`.
pub(super) struct Substitution<'m, D: Design> {
    root: Root<'m, D>,
    rel: RtIndex,
    entry: &'m RangeTblEntry<'m, D>,
    targets: TargetList<'m, D>,
    rels: Bitset<'m>,
    /// By column number, with 0 for the whole row.
    uses: &'m mut [Uses<'m, D>],
    /// Whether equal expressions must stay apart, as the keys of grouping sets must.
    wraps_all: bool,
    /// Whether this is a full join's condition, which needs a column of each side.
    in_full_join: bool,
}

#[derive(Default)]
struct Uses<'m, D: Design> {
    count: u32,
    /// The column's placeholder, so that all its uses share an id.
    placeholder: Option<&'m PlaceHolderVar<'m, D>>,
}

impl<'m, D: Design> Substitution<'m, D> {
    pub(super) fn new(
        root: Root<'m, D>,
        rel: RtIndex,
        entry: &'m RangeTblEntry<'m, D>,
        targets: TargetList<'m, D>,
        rels: Bitset<'m>,
    ) -> Self {
        let uses = root.mcx.array(targets.len() + 1, |_| Uses::default());
        Substitution { root, rel, entry, targets, rels, uses, wraps_all: false, in_full_join: false }
    }

    pub(super) fn apply(mut self, region: &Region<'m, D>) {
        self.wraps_all = !region.query.grouping_sets.get().is_empty();
        region.update(&mut self);
    }

    #[doc(alias = "pullup_replace_vars_callback")]
    fn value(&mut self, var: &'m Var<'m>) -> Expr<'m, D> {
        let mcx = self.root.mcx;
        let column = |attno| target_expr(self.targets, attno);
        let value = match var.attno {
            ..0 => return Expr::new(mcx, *var),
            0 => whole_row(mcx, var, self.entry, column),
            attno => column(attno).unwrap_or_else(|| Expr::new(mcx, Const::null(var.ty))),
        };
        let mut value = row_version(mcx, value, self.rel, var.returning);
        let is_first_use = self.count_use(var, value);
        if self.needs_placeholder(var, value) {
            let holder = self.uses[var.attno as usize]
                .placeholder
                .get_or_insert_with(|| placeholder(self.root, value, self.rels));
            value = Expr::new(mcx, PlaceHolderVar { nulling_rels: var.nulling_rels, ..**holder });
        } else if !var.nulling_rels.is_empty() {
            value = add_nulling_rels(mcx, &value, None, var.nulling_rels);
            if var.levels_up == 0 {
                return value;
            }
        }
        let can_move = is_first_use && var.levels_up == 0 && is_large(self.root, self.root.query.range_table.len());
        if can_move { value } else { shift_levels(mcx, &value, var.levels_up as i32, 0) }
    }

    /// Says whether this is the column's first use. Later ones count as work, since they can double at each level.
    fn count_use(&mut self, var: &Var<'m>, value: Expr<'m, D>) -> bool {
        let count = &mut self.uses[var.attno as usize].count;
        *count += 1;
        if *count > 1 {
            visit_deep(&value, |_, _| {
                self.root.glob.spend(REPEATED_NODE_WORK);
                Step::Descend
            });
        }
        *count == 1
    }

    fn needs_placeholder(&self, var: &Var<'m>, value: Expr<'m, D>) -> bool {
        if self.wraps_all || var.nulling_rels.is_empty() {
            return self.wraps_all || (self.in_full_join && !has_vars(&value));
        }
        let is_nulled_with_rels = match value.kind() {
            ExprKind::Var(own) => own.levels_up == 0 && self.rels.contains(own.rel.get()),
            ExprKind::PlaceHolderVar(own) => own.levels_up == 0 && own.rels.is_subset(self.rels),
            _ => {
                has_vars(&value)
                    && !is_nonstrict(self.root.catalog, &value)
                    && (!self.entry.lateral.get() || rels_of(self.root, &value).is_subset(self.rels))
            }
        };
        !is_nulled_with_rels
    }
}

impl<'m, D: Design> Mutator<'m, D> for Substitution<'m, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        ReplaceVars::new(self.root.mcx, Some(self.rel), &mut |var| self.value(var)).expr(expr)
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        ReplaceVars::new(self.root.mcx, Some(self.rel), &mut |var| self.value(var)).query(query)
    }
}

impl<'m, D: Design> Update<'m, D> for Substitution<'m, D> {
    fn only_rel(&self) -> Option<RtIndex> {
        Some(self.rel)
    }

    fn enter_join(&mut self, join: Option<&JoinExpr<'m, D>>) {
        self.in_full_join = join.is_some_and(|join| join.join_type.get() == JoinType::Full);
    }
}

/// A new placeholder for `arg`, which is computed from `rels`.
#[doc(alias = "make_placeholder_expr")]
pub(crate) fn placeholder<'m, D: Design>(
    root: Root<'m, D>,
    arg: Expr<'m, D>,
    rels: Bitset<'m>,
) -> &'m PlaceHolderVar<'m, D> {
    let id = root.glob.last_placeholder_id.get() + 1;
    root.glob.last_placeholder_id.set(id);
    root.mcx.node(PlaceHolderVar { arg, rels, nulling_rels: Bitset::EMPTY, id, levels_up: 0 })
}
