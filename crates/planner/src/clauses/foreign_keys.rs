//! Finds the foreign keys that a level's joins follow, which tell how many rows those joins give.

use pgloop_catalog::{Constraint, ConstraintKind};
use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RtIndex};

use super::binary_operands;
use crate::state::{BaseRel, Clause, ForeignKeyColumn, ForeignKeyInfo, Rel, Root};

/// Records each foreign key whose columns are all equated, by classes or by an outer join's clauses.
#[doc(alias = "match_foreign_keys_to_quals")]
pub(crate) fn match_foreign_keys<D: Design>(root: Root<'_, D>) {
    let table_of = |base: &BaseRel<'_, D>| base.rte.relation().filter(|_| !base.rte.inherits.get());
    for referencing in root.rels() {
        let Some(table) = table_of(referencing.base()) else { continue };
        let constraints = root.catalog.relation(table).constraints.iter();
        for key in constraints.filter(|constraint| constraint.kind == ConstraintKind::ForeignKey) {
            let is_referenced = |rel: &Rel<'_, D>| table_of(rel.base()) == Some(key.referenced_relation);
            for referenced in root.rels().filter(is_referenced).filter(|rel| rel.relids != referencing.relids) {
                match_key(root, key, referencing, referenced);
            }
        }
    }
}

fn match_key<'m, D: Design>(root: Root<'m, D>, key: &Constraint, referencing: Rel<'m, D>, referenced: Rel<'m, D>) {
    let mcx = root.mcx;
    let (from, to) = (referencing.base().index, referenced.base().index);
    let shared = referencing.class_positions.get().intersection(mcx, referenced.class_positions.get());
    let match_column = |at: usize| {
        let (own, other) = ((from, key.columns[at]), (to, key.referenced_columns[at]));
        let class = root.classes_at(shared).find_map(|class| {
            let member = |wanted| class.members.iter().find(|member| is_column(member.expr, wanted));
            member(other).and(member(own)).map(|member| (class, member))
        });
        let equates = |clause: &Clause<'m, D>| {
            let Some((_, left, right)) = binary_operands(clause.expr) else { return false };
            !clause.merge_families.get().is_empty()
                && (is_column(left, own) && is_column(right, other) || is_column(left, other) && is_column(right, own))
        };
        let clauses = referencing.join_clauses.iter().filter(|_| class.is_none()).filter(equates);
        ForeignKeyColumn { class, clauses: List::collect(mcx, clauses) }
    };
    let columns = mcx.array(key.columns.len().min(key.referenced_columns.len()), match_column);
    if !columns.is_empty() && columns.iter().all(|column| column.class.is_some() || !column.clauses.is_empty()) {
        root.foreign_keys.lappend(mcx, mcx.node(ForeignKeyInfo { referencing: from, referenced: to, columns }));
    }
}

fn is_column<D: Design>(expr: Expr<'_, D>, (rel, attno): (RtIndex, AttrNumber)) -> bool {
    matches!(expr.strip_relabels().kind(), ExprKind::Var(var) if var.rel == rel && var.attno == attno)
}
