//! What the bounds above a table that is both a partition and partitioned say of its rows. They can rule out its default
//! partition, which its own bounds leave open.

use pgloop_catalog::{PartitionBound, Relation, SqlText, strategy};
use pgloop_nodes::expr::{BoolExprType, Datum, Expr, NullTest, NullTestType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::replace;

use crate::clauses::make_operation;
use crate::prep::simplify;
use crate::state::{Key, Rel, Root, Scheme};

/// `table` and each partition above it, with the key of its parent in terms of `rel`, which reads `table`.
pub(super) fn of<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    table: &'m Relation,
) -> impl Iterator<Item = (&'m Relation, Scheme<'m, D>)> {
    let parent_of = move |table: &&'m Relation| table.parents.first().map(|&oid| root.catalog.relation(oid));
    let line = std::iter::successors(Some(table), parent_of);
    line.clone().zip(line.skip(1)).filter_map(move |(child, parent)| {
        let mut scheme = Scheme::new(root, parent, parent.partition_key.as_ref()?, rel.base().index).ok()?;
        let in_own_terms = |expr: Expr<'m, D>| {
            let var = expr.get::<Var>()?;
            let column = table.find_column(parent.column(var.attno)?.name.as_name())?;
            Some(Expr::new(root.mcx, Var::new(var.rel, column.number, var.ty)))
        };
        scheme.keys.exprs =
            root.mcx.array(scheme.keys.exprs.len(), |at| replace(root.mcx, &scheme.keys.exprs[at], in_own_terms));
        Some((child, scheme))
    })
}

/// Adds to `conditions` the bounds of the ancestors whose first key is also one of `own`.
pub(super) fn add_bounds<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    own: Scheme<'m, D>,
    conditions: &mut OwnedList<'m, Expr<'m, D>, D>,
) {
    let mcx = root.mcx;
    for (child, scheme) in of(root, rel, own.table) {
        if !own.keys.exprs.iter().any(|key| key.equal(&scheme.keys.exprs[0])) {
            continue;
        }
        match &child.partition_bound {
            Some(PartitionBound::Range { from, to }) => {
                // With several keys, the first can equal its upper bound, since a later key may be below its own.
                let below = if to.len() == 1 { strategy::LESS } else { strategy::LESS_OR_EQUAL };
                for (strategy, end) in [(strategy::GREATER_OR_EQUAL, &from[0]), (below, &to[0])] {
                    conditions.append_all(mcx, compared(root, scheme, strategy, end));
                }
            }
            Some(PartitionBound::List(values)) => {
                let arms =
                    OwnedList::collect(mcx, values.iter().map_while(|it| compared(root, scheme, strategy::EQUAL, it)));
                if arms.len() == values.len() {
                    conditions.lappend(mcx, Expr::logical(mcx, BoolExprType::Or, arms.share()));
                }
            }
            _ => {}
        }
    }
}

/// The first key against a value of a bound; `None` for an open end, or a value that is not known.
fn compared<'m, D: Design>(
    root: Root<'m, D>,
    scheme: Scheme<'m, D>,
    strategy: u16,
    text: &'m SqlText,
) -> Option<Expr<'m, D>> {
    let key @ Key { expr: arg, .. } = scheme.keys.at(0);
    text.resolved.as_ref()?;
    let value = simplify(root, root.glob.definitions.expr(root.mcx, text, None, None).ok()?).ok()?;
    if let Datum::Null = value.constant()? {
        let test = NullTest { arg, test: NullTestType::IsNull, arg_is_row: false, location: Location::NONE };
        return Some(Expr::new(root.mcx, test));
    }
    let operator = root.catalog.family_member(key.family, key.input_type, key.input_type, strategy)?;
    Some(make_operation(root, operator, key.collation, arg, value))
}
