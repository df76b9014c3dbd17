//! Finds how an index can test a clause.

use pgloop_catalog::{oids, strategy};
use pgloop_nodes::expr::{
    ArrayExpr, BoolExprType, BoolTestType, Const, Datum, Expr, ExprKind, FullType, OpExpr, RowCompareExpr,
    ScalarArrayOpExpr,
};
use pgloop_nodes::prelude::*;

use crate::clauses::{bare_operand, binary_operands, make_operation, relids_of};
use crate::estimate::Pattern;
use crate::prep::{is_pseudo_constant, is_volatile, simplify};
use crate::state::{Clause, Clauses, IndexClause, IndexOptInfo, Key, Rel, RestrictInfo, Root};

/// One key column of an index.
#[derive(Clone, Copy)]
pub(super) struct IndexColumn<'m, D: Design> {
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    index: &'m IndexOptInfo<'m, D>,
    pub(super) key: Key<'m, D>,
    pub(super) position: usize,
    expr: Expr<'m, D>,
}

/// An operator, its collation and the type of its right operand.
type Form = (Oid, Oid, Oid);

/// What the index tests, and whether that lets through more than the clause.
type Tests<'m, D> = Option<(Clauses<'m, D>, bool)>;

impl<'m, D: Design> IndexColumn<'m, D> {
    pub(super) fn all(
        root: Root<'m, D>,
        rel: Rel<'m, D>,
        index: &'m IndexOptInfo<'m, D>,
    ) -> impl Iterator<Item = Self> {
        let keys = index.keys.iter().enumerate();
        keys.map(move |(position, key)| IndexColumn {
            root,
            rel,
            index,
            key,
            position,
            expr: key.expr.strip_relabels(),
        })
    }

    /// Whether `operand` is what this column holds.
    #[inline]
    #[doc(alias = "match_index_to_operand")]
    pub(super) fn is(self, operand: Expr<'m, D>) -> bool {
        let operand = bare_operand(self.root, operand);
        match (operand.kind(), self.expr.kind()) {
            (ExprKind::Var(var), ExprKind::Var(own)) => {
                (var.attno, var.rel) == (own.attno, own.rel) && var.nulling_rels.is_empty()
            }
            (ExprKind::Var(_), _) | (_, ExprKind::Var(_)) => false,
            _ => operand.equal(&self.expr),
        }
    }

    #[inline]
    pub(super) fn has_collation(self, collation: Oid) -> bool {
        !self.key.collation.is_valid() || self.key.collation == collation
    }

    fn searches_with(self, operator: Oid, collation: Oid) -> bool {
        let member = self.root.catalog.membership(operator, self.key.family);
        self.has_collation(collation) && member.is_some_and(|member| !member.sort_family.is_valid())
    }

    /// Whether `value` can be computed before the scan.
    fn is_known(self, value: Expr<'m, D>) -> bool {
        matches!(value.kind(), ExprKind::Const(_) | ExprKind::Param(_))
            || !relids_of(self.root, value).overlaps(self.rel.relids) && !is_volatile(self.root.catalog, &value)
    }

    /// How this column can test `clause`, if it can.
    #[inline(always)]
    #[doc(alias = "match_clause_to_indexcol")]
    pub(super) fn match_clause(self, clause: Clause<'m, D>) -> Option<&'m IndexClause<'m, D>> {
        // Most clauses are operators on other columns.
        let is_unrelated =
            binary_operands(clause.expr).is_some_and(|(_, left, right)| !self.is(left) && !self.is(right));
        if is_unrelated && self.key.input_type != oids::BOOL { None } else { self.match_any(clause) }
    }

    #[inline(never)]
    fn match_any(self, clause: Clause<'m, D>) -> Option<&'m IndexClause<'m, D>> {
        let as_it_is = |fits: bool| fits.then(|| (List::of(self.root.mcx, [clause]), false));
        let (quals, lossy) = match clause.expr.kind() {
            _ if self.key.input_type == oids::BOOL
                && let Some(tests) = self.match_boolean(clause) =>
            {
                Some(tests)
            }
            ExprKind::OpExpr(call) => self.match_operator(clause, call),
            ExprKind::ScalarArrayOpExpr(call) => as_it_is(call.args.exactly().is_some_and(|[scalar, array]| {
                call.is_any
                    && self.is(scalar)
                    && self.searches_with(call.operator, call.input_collation.get())
                    && self.is_known(array)
            })),
            ExprKind::NullTest(test) => {
                as_it_is(self.index.method.can_search_nulls && !test.arg_is_row && self.is(test.arg))
            }
            ExprKind::RowCompareExpr(row) => self.match_row(clause, row),
            ExprKind::BoolExpr(_) => self.match_alternatives(clause),
            _ => None,
        }?;
        Some(self.root.mcx.node(IndexClause { clause, quals, lossy, column: self.position }))
    }

    fn derived<const N: usize>(self, clause: Clause<'m, D>, conditions: [Expr<'m, D>; N], lossy: bool) -> Tests<'m, D> {
        let quals = conditions.map(|condition| RestrictInfo::new(self.root, condition, clause.derived_placement()));
        Some((List::of(self.root.mcx, quals), lossy))
    }

    fn match_operator(self, clause: Clause<'m, D>, call: &OpExpr<'m, D>) -> Tests<'m, D> {
        let [left, right] = call.args.exactly()?;
        let (own, collation) = (self.rel.relids, call.input_collation.get());
        let qual = if self.is(left) && !clause.volatile && !clause.right_relids.get().overlaps(own) {
            if !self.searches_with(call.operator, collation) {
                return self.match_prefix(clause, call);
            }
            clause
        } else if self.is(right) && !clause.volatile && !clause.left_relids.get().overlaps(own) {
            let commutator = self.root.catalog.operator(call.operator).commutator;
            self.searches_with(commutator, collation).then(|| clause.commuted(self.root))??
        } else {
            return None;
        };
        Some((List::of(self.root.mcx, [qual]), false))
    }

    /// `flag`, `NOT flag` and `flag IS TRUE` become equalities.
    #[doc(alias = "match_boolean_index_clause")]
    fn match_boolean(self, clause: Clause<'m, D>) -> Tests<'m, D> {
        let (operand, value) = match clause.expr.kind() {
            _ if self.is(clause.expr) => (clause.expr, true),
            ExprKind::BoolExpr(logical) if logical.op == BoolExprType::Not => (logical.args.first()?, false),
            ExprKind::BooleanTest(test) if test.test == BoolTestType::IsTrue => (test.arg, true),
            ExprKind::BooleanTest(test) if test.test == BoolTestType::IsFalse => (test.arg, false),
            _ => return None,
        };
        if !self.is(operand) || !self.searches_with(oids::op::BOOLEQ, Oid::INVALID) {
            return None;
        }
        let value = Expr::new(self.root.mcx, Const::bool(value));
        self.derived(clause, [make_operation(self.root, oids::op::BOOLEQ, Oid::INVALID, operand, value)], false)
    }

    /// `x LIKE 'ab%'` implies `x >= 'ab' AND x < 'ac'`, in an index that sorts by bytes.
    #[doc(alias = "match_pattern_prefix")]
    fn match_prefix(self, clause: Clause<'m, D>, call: &OpExpr<'m, D>) -> Tests<'m, D> {
        let (mcx, catalog, key) = (self.root.mcx, self.root.catalog, self.key);
        let [operand, pattern] = call.args.exactly()?;
        let (Datum::Text(text), (kind, false)) =
            (pattern.constant()?, Pattern::of(catalog.operator(call.operator).restriction)?)
        else {
            return None;
        };
        let prefix = kind.prefix(&text);
        let is_text = matches!(key.input_type, oids::TEXT | oids::NAME);
        if !is_text || !self.index.method.can_order || !catalog.collation(call.input_collation.get()).deterministic {
            return None;
        }
        let compare = |strategy, value| {
            let operator = catalog.family_member(key.family, key.input_type, oids::TEXT, strategy)?;
            let ty = FullType { collation: key.collation, ..FullType::plain(oids::TEXT) };
            Some(make_operation(
                self.root,
                operator,
                key.collation,
                operand,
                Expr::new(mcx, Const::new(ty, Datum::Text(value))),
            ))
        };
        if prefix.is_exact {
            return self.derived(clause, [compare(strategy::EQUAL, mcx.str(prefix.text))?], true);
        }
        let sorts_by_bytes = key.family == oids::family::BTREE_TEXT_PATTERN_OPS
            || matches!(key.collation, oids::collation::C | oids::collation::POSIX);
        let (last_at, last) = prefix.text.char_indices().last().filter(|_| sorts_by_bytes)?;
        let lower = compare(strategy::GREATER_OR_EQUAL, mcx.str(prefix.text))?;
        let Some(next) = char::from_u32(u32::from(last) + 1) else { return self.derived(clause, [lower], true) };
        let upper = compare(strategy::LESS, mcx.format(format_args!("{}{next}", &prefix.text[..last_at])))?;
        self.derived(clause, [lower, upper], true)
    }

    /// `(a, b) > (1, 2)` is tested whole by an index on those columns, and otherwise implies `a >= 1`.
    #[doc(alias = "match_rowcompare_to_indexcol")]
    fn match_row(self, clause: Clause<'m, D>, row: &RowCompareExpr<'m, D>) -> Tests<'m, D> {
        let columns = IndexColumn::all(self.root, self.rel, self.index).skip(self.position);
        let comparisons = row.left.iter().zip(row.right).zip(row.operators.iter().zip(row.input_collations.get()));
        let matched = columns.zip(comparisons).take_while(|&(column, ((left, right), (operator, collation)))| {
            self.index.method.can_order
                && column.is(left)
                && column.searches_with(operator, collation)
                && column.is_known(right)
        });
        match matched.count() {
            0 => None,
            count if count == row.left.len() => Some((List::of(self.root.mcx, [clause]), false)),
            _ => {
                let inclusive =
                    if row.strategy < strategy::EQUAL { strategy::LESS_OR_EQUAL } else { strategy::GREATER_OR_EQUAL };
                let first = self.root.catalog.operator(row.operators.first()?);
                let operator = self.root.catalog.family_member(self.key.family, first.left, first.right, inclusive)?;
                let bound =
                    make_operation(self.root, operator, self.key.collation, row.left.first()?, row.right.first()?);
                self.derived(clause, [bound], true)
            }
        }
    }

    /// If `arm` compares this column with a value that it can search for: how, the column as written, and the value.
    pub(super) fn comparison(self, arm: Clause<'m, D>) -> Option<(Form, Expr<'m, D>, Expr<'m, D>)> {
        let (call, left, right) = binary_operands(arm.expr)?;
        let (operator, column, value) = match self.is(left) {
            true => (call.operator, left, right),
            false => (self.root.catalog.operator(call.operator).commutator, right, left),
        };
        let fits = self.is(column) && self.searches_with(operator, call.input_collation.get()) && self.is_known(value);
        fits.then(|| ((operator, call.input_collation.get(), value.type_oid()), column, value))
    }

    /// `x = 1 OR x = 2` is `x = ANY (ARRAY[1, 2])`.
    #[doc(alias = "match_orclause_to_indexcol")]
    fn match_alternatives(self, clause: Clause<'m, D>) -> Tests<'m, D> {
        let (mcx, catalog, arms) = (self.root.mcx, self.root.catalog, clause.arms()?);
        let comparison = |arm| self.comparison(arm);
        let (form @ (operator, collation, element_type), column, _) = comparison(arms.first()?)?;
        let array_type = catalog.array_type(element_type).filter(|_| element_type != oids::RECORD)?;
        let elements =
            arms.try_map(mcx, |arm| comparison(arm).filter(|it| it.0 == form).map(|it| it.2).ok_or(())).ok()?;
        let (collation, location) = (Cell::new(collation), Location::NONE);
        let array = ArrayExpr {
            array_type,
            element_type,
            collation: collation.clone(),
            elements,
            multidimensional: false,
            location,
        };
        let array = simplify(self.root, Expr::new(mcx, array)).ok()?;
        let (function, args) = (catalog.operator(operator).function, List::of(mcx, [column, array]));
        let call = ScalarArrayOpExpr { operator, function, is_any: true, input_collation: collation, args, location };
        self.derived(clause, [Expr::new(mcx, call)], false)
    }

    /// `expr` with this column on its left, if it is a distance that the index can give rows in order of.
    pub(super) fn match_distance(self, expr: Expr<'m, D>, sort_family: Oid) -> Option<Expr<'m, D>> {
        let (call, left, right) = binary_operands(expr)?;
        let member = self.root.catalog.membership(call.operator, self.key.family)?;
        let fits = member.sort_family == sort_family && self.has_collation(call.input_collation.get()) && self.is(left);
        (fits && is_pseudo_constant(self.root.catalog, right)).then_some(expr)
    }
}
