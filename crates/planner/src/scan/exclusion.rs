//! Leaves out the members of an append relation that constants in the restrictions rule out.

use pgloop_catalog::{ConstraintKind, IndexKey, PartitionBound, Relation, SqlText, strategy};
use pgloop_nodes::expr::{BoolExprType, Datum, Expr, NullTest, NullTestType};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::any;

use super::indexes::{key_expr, stored_conditions};
use crate::clauses::{Prover, make_operation};
use crate::prep::{is_mutable, simplify};
use crate::state::{Rel, Root};

/// Restrictions are tested against each other only in lists up to this long, since that takes all pairs.
const MAX_PAIRED_RESTRICTIONS: usize = 32;

/// Whether the restrictions of a member contradict each other or its CHECK constraints.
pub(super) fn is_excluded<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> bool {
    let (base, prover) = (rel.base(), Prover { catalog: root.catalog });
    let facts = || base.restrictions.iter().map(|clause| clause.expr);
    let is_refutable = |claim: &Expr<'m, D>| !is_mutable(root.catalog, claim);
    if base.restrictions.iter().any(|clause| clause.is_constant_false())
        || (2..=MAX_PAIRED_RESTRICTIONS).contains(&base.restrictions.len())
            && facts().filter(is_refutable).any(|claim| prover.excludes(&facts, claim))
    {
        return true;
    }
    let Some(table) = base.rte.relation().filter(|_| !base.restrictions.is_empty()) else { return false };
    let table = root.catalog.relation(table);
    let checks = table.constraints.iter().filter(|it| it.kind == ConstraintKind::Check && it.validated);
    let texts = checks.filter_map(|constraint| constraint.check.as_ref());
    // A constraint that we cannot analyze rules nothing out.
    let claims = texts.filter_map(|text| stored_conditions(root, table, base.index, text, true).ok()).flatten();
    claims.filter(is_refutable).any(|claim| prover.refutes(&facts, claim))
}

/// Prunes by the first column of a range or list key.
pub(super) struct PartitionPruner<'m, D: Design> {
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    table: &'m Relation,
    /// `None` if no restriction reads the key.
    key: Option<(&'m IndexKey, Expr<'m, D>)>,
}

impl<'m, D: Design> PartitionPruner<'m, D> {
    pub(super) fn new(root: Root<'m, D>, rel: Rel<'m, D>, table: &'m Relation) -> Result<Self> {
        let mut pruner = PartitionPruner { root, rel, table, key: None };
        if let Some(key) = table.partition_key.as_ref().and_then(|key| key.keys.first()) {
            let expr = key_expr(root, table, rel.base().index, key.column, key.expression.as_ref())?;
            let is_read = rel.base().restrictions.iter().any(|clause| any(&clause.expr, |part| part.equal(&expr)));
            pruner.key = is_read.then_some((key, expr));
        }
        Ok(pruner)
    }

    pub(super) fn live_partitions(&self) -> Result<List<'m, Oid, D>> {
        let (mcx, prover) = (self.root.mcx, Prover { catalog: self.root.catalog });
        let facts = || self.rel.base().restrictions.iter().map(|clause| clause.expr);
        let (mut live, mut live_bounds, mut default) = (OwnedList::new(), OwnedList::new(), None);
        for &partition in self.table.children.iter() {
            let bound = self.root.catalog.relation(partition).partition_bound.as_ref();
            if let Some(PartitionBound::Default) = bound {
                default = Some(partition);
                continue;
            }
            let condition = bound.map(|bound| self.condition(bound)).transpose()?.flatten();
            if !condition.is_some_and(|condition| prover.excludes(&facts, condition)) {
                live.lappend(mcx, partition);
                live_bounds.append_all(mcx, condition);
            }
        }
        // The default partition has the rows that no other does. One column of several does not tell which those are.
        let is_covered =
            |bounds| self.has_one_key() && prover.implies(&facts, Expr::logical(mcx, BoolExprType::Or, bounds));
        if default.is_some() && (live_bounds.is_empty() || !is_covered(live_bounds.share())) {
            live.append_all(mcx, default);
        }
        Ok(live.share())
    }

    fn has_one_key(&self) -> bool {
        self.table.partition_key.as_ref().is_some_and(|key| key.keys.len() == 1)
    }

    /// What is true of the key in each row of a partition, if that can be said.
    fn condition(&self, bound: &'m PartitionBound) -> Result<Option<Expr<'m, D>>> {
        let mut parts = OwnedList::new();
        let (op, comparisons): (_, &mut dyn Iterator<Item = (u16, &'m SqlText)>) = match bound {
            PartitionBound::List(values) => {
                (BoolExprType::Or, &mut values.iter().map(|value| (strategy::EQUAL, value)))
            }
            PartitionBound::Range { from, to } => {
                let below = if self.has_one_key() { strategy::LESS } else { strategy::LESS_OR_EQUAL };
                let ends =
                    [strategy::GREATER_OR_EQUAL, below].into_iter().zip(from.first().into_iter().chain(to.first()));
                (BoolExprType::And, &mut ends.filter(|(_, end)| !matches!(end.text.as_str(), "MINVALUE" | "MAXVALUE")))
            }
            PartitionBound::Default | PartitionBound::Hash { .. } => return Ok(None),
        };
        for (strategy, text) in comparisons {
            let Some(part) = self.compare_key(strategy, text)? else { return Ok(None) };
            parts.lappend(self.root.mcx, part);
        }
        Ok((!parts.is_empty()).then(|| Expr::logical(self.root.mcx, op, parts.share())))
    }

    fn compare_key(&self, strategy: u16, text: &'m SqlText) -> Result<Option<Expr<'m, D>>> {
        let (root, Some((key, arg))) = (self.root, self.key) else { return Ok(None) };
        let value = simplify(root, root.glob.definitions.expr(root.mcx, text, None, Some((arg.type_oid(), -1)))?)?;
        if let Some(Datum::Null) = value.constant() {
            let test = NullTest { arg, test: NullTestType::IsNull, arg_is_row: false, location: Location::NONE };
            return Ok(Some(Expr::new(root.mcx, test)));
        }
        let operator = root.catalog.family_member(key.family, key.input_type, key.input_type, strategy);
        Ok(operator.map(|operator| make_operation(root, operator, key.collation, arg, value)))
    }
}
