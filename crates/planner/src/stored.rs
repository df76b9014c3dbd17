//! Keys, predicates and constraints from the catalog, as expressions on one range table entry.

use pgloop_catalog::{Column, Relation, SqlText};
use pgloop_nodes::expr::{Expr, Exprs, FullType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RtIndex, change_rel, conjuncts};

use crate::prep::{canonicalize_qual, simplify};
use crate::state::Root;

/// A key of an index or of a partitioned table, for the range table entry `at`.
pub(crate) fn key_expr<'m, D: Design>(
    root: Root<'m, D>,
    table: &'m Relation,
    at: RtIndex,
    number: AttrNumber,
    text: Option<&'m SqlText>,
) -> Result<Expr<'m, D>> {
    match (text, table.column(number)) {
        (Some(text), _) => cached_expr(root, table, at, text, false),
        (None, Some(column)) => Ok(column_var(root.mcx, at, column)),
        (None, None) => Err(Error::unsupported("a key on a whole row")),
    }
}

pub(crate) fn column_var<'m, D: Design>(mcx: Mcx<'m, D>, at: RtIndex, column: &Column) -> Expr<'m, D> {
    let ty = FullType { oid: column.type_oid, typmod: column.typmod, collation: column.collation };
    Expr::new(mcx, Var::new(at, column.number, ty))
}

/// A key or a predicate, simplified as the query's expressions are, so that the two can be compared. As in a server,
/// that is done once, and each statement gets a copy.
#[doc(alias("RelationGetIndexExpressions", "RelationGetIndexPredicate"))]
pub(crate) fn cached_expr<'m, D: Design>(
    root: Root<'m, D>,
    table: &Relation,
    at: RtIndex,
    text: &'m SqlText,
    is_predicate: bool,
) -> Result<Expr<'m, D>> {
    let definitions = root.glob.definitions;
    let expr = definitions.simplified_expr(root.mcx, text, &|| {
        let expr = simplify(root, definitions.expr(root.mcx, text, Some(table.oid), None)?)?;
        Ok(if is_predicate { canonicalize_qual(root, expr, false) } else { expr })
    })?;
    Ok(for_entry(root.mcx, expr, at))
}

/// The conjuncts of a CHECK constraint.
#[doc(alias = "get_relation_constraints")]
pub(crate) fn check_conditions<'m, D: Design>(
    root: Root<'m, D>,
    table: &Relation,
    at: RtIndex,
    text: &'m SqlText,
) -> Result<Exprs<'m, D>> {
    let expr = simplify(root, root.glob.definitions.expr(root.mcx, text, Some(table.oid), None)?)?;
    Ok(conjuncts(root.mcx, Some(for_entry(root.mcx, canonicalize_qual(root, expr, true), at))))
}

/// A stored expression reads its table as entry 1.
fn for_entry<'m, D: Design>(mcx: Mcx<'m, D>, expr: Expr<'m, D>, at: RtIndex) -> Expr<'m, D> {
    if at == RtIndex(1) { expr } else { change_rel(mcx, &expr, RtIndex(1), at) }
}
