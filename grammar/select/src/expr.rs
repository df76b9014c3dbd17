//! The expressions of `select.pest`.

use super::*;

impl<'m, D: Design> Builder<'m, D> {
    /// An expression at any level of precedence.
    pub(super) fn expr(self, mut expr: Part<'_>) -> Result<Expr<'m, D>> {
        loop {
            let (rule, mut parts) = (expr.as_rule(), Parts::of(expr.clone()));
            let build: fn(Self, Parts<'_>) -> _ = match rule {
                Rule::expr => |builder, parts| builder.chain(BoolExprType::Or, parts),
                Rule::conjunction => |builder, parts| builder.chain(BoolExprType::And, parts),
                Rule::negation => Self::negation,
                Rule::test | Rule::predicate => Self::predicate,
                Rule::comparison | Rule::concat | Rule::sum | Rule::product | Rule::cast => Self::operators,
                _ => return self.primary(rule, expr.as_str(), start(&expr), parts),
            };
            // Most levels only wrap the next.
            if parts.0.len() > 1 {
                return build(self, parts);
            }
            expr = parts.next_part();
        }
    }

    fn chain(self, boolop: BoolExprType, mut parts: Parts<'_>) -> Result<Expr<'m, D>> {
        let first = self.expr(parts.next_part())?;
        let (mut args, mut location) = match first.get::<BoolExpr<D>>() {
            Some(same) if same.boolop == boolop => (same.args.copy(self.mcx), same.location),
            _ => (OwnedList::of(self.mcx, [first]), Location::NONE),
        };
        while let Some(keyword) = parts.0.next() {
            location = location.or(start(&keyword));
            args.lappend(self.mcx, self.expr(parts.next_part())?);
        }
        Ok(Expr::new(self.mcx, BoolExpr { boolop, args: args.share(), location }))
    }

    fn negation(self, parts: Parts<'_>) -> Result<Expr<'m, D>> {
        let mut inside_out = parts.0.rev();
        let operand = self.expr(inside_out.next().expect("NOT has an operand"))?;
        Ok(inside_out.fold(operand, |operand, keyword| self.not(operand, start(&keyword))))
    }

    fn not(self, operand: Expr<'m, D>, location: Location) -> Expr<'m, D> {
        Expr::new(self.mcx, BoolExpr { boolop: BoolExprType::Not, args: self.one(operand), location })
    }

    fn operators(self, mut parts: Parts<'_>) -> Result<Expr<'m, D>> {
        let mut lexpr = self.expr(parts.next_part())?;
        while let Some(operator) = parts.0.next() {
            let (location, right) = (start(&operator), parts.next_part());
            lexpr = if operator.as_rule() == Rule::colons {
                Expr::new(self.mcx, TypeCast { arg: lexpr, type_name: self.named_type(&right)?, location })
            } else {
                let name = self.one(self.mcx.str(operator.as_str()));
                Expr::new(self.mcx, AExpr { kind: AExprKind::Op, name, lexpr, rexpr: self.expr(right)?, location })
            };
        }
        Ok(lexpr)
    }

    /// `IS NULL`, `IN`, `BETWEEN` or `LIKE`.
    fn predicate(self, mut parts: Parts<'_>) -> Result<Expr<'m, D>> {
        let (lexpr, tail) = (self.expr(parts.next_part())?, parts.next_part());
        let location = start(&tail);
        let negated = tail.clone().into_inner().any(|part| part.as_rule() == Rule::NOT);
        let name = |plain, negative| self.one(if negated { negative } else { plain });
        Ok(match tail.as_rule() {
            Rule::null_test => {
                let nulltesttype = if negated { NullTestType::IsNotNull } else { NullTestType::IsNull };
                Expr::new(self.mcx, NullTest { arg: lexpr, nulltesttype, location })
            }
            Rule::between => {
                let kind = if negated { BetweenKind::NotBetween } else { BetweenKind::Between };
                let (name, bounds) =
                    (name(name!("BETWEEN"), name!("NOT BETWEEN")), self.list(Some(tail), Rule::concat, Self::expr)?);
                Expr::new(self.mcx, BetweenExpr { kind, name, lexpr, bounds, location })
            }
            Rule::like => {
                let (name, rexpr) = (name(name!("~~"), name!("!~~")), self.expr(part(&tail, Rule::concat))?);
                Expr::new(self.mcx, AExpr { kind: AExprKind::Like, name, lexpr, rexpr, location })
            }
            _ if let Some(query) = Parts::of(tail.clone()).all(Rule::query).next() => {
                let test = self.sub_link(SubLinkType::Any, Some(lexpr), query, location)?;
                if negated { self.not(test, location) } else { test }
            }
            _ => {
                let [list_start, list_end] = [Rule::open, Rule::close].map(|rule| start(&part(&tail, rule)));
                let (name, items) = (name(name!("="), name!("<>")), self.list(Some(tail), Rule::expr, Self::expr)?);
                Expr::new(self.mcx, InExpr { name, lexpr, items, list_start, list_end, location })
            }
        })
    }

    fn primary(self, rule: Rule, text: &str, location: Location, mut parts: Parts<'_>) -> Result<Expr<'m, D>> {
        let val = match rule {
            Rule::number => text.parse().map_or_else(|_| Value::Float(self.mcx.str(text)), Value::Integer),
            Rule::string => Value::String(self.mcx.str(text.trim_matches('\''))),
            Rule::NULL => Value::Null,
            Rule::TRUE | Rule::FALSE => Value::Boolean(rule == Rule::TRUE),
            Rule::parameter => {
                let number = text[1..].parse().map_err(|_| outside(location))?;
                return Ok(Expr::new(self.mcx, ParamRef { number, location }));
            }
            Rule::parens if let Some(expr) = parts.optional(Rule::expr) => return self.expr(expr),
            Rule::parens => return self.sub_link(SubLinkType::Expr, None, parts.next_part(), location),
            Rule::named => return self.named(parts, location),
            _ => return self.special(parts.next_part().as_rule(), parts, location),
        };
        Ok(self.constant(val, location))
    }

    /// What starts with `keyword`.
    fn special(self, keyword: Rule, mut parts: Parts<'_>, location: Location) -> Result<Expr<'m, D>> {
        match keyword {
            Rule::EXISTS => self.sub_link(SubLinkType::Exists, None, parts.next_part(), location),
            Rule::EXTRACT => {
                let field = parts.next_part();
                let field = self.constant(Value::String(self.mcx.lowercase_str(field.as_str())), start(&field));
                parts.next_part();
                let (name, args) = ([name!("pg_catalog"), name!("extract")], [field, self.expr(parts.next_part())?]);
                let call = FuncCall::new(
                    List::of(self.mcx, name),
                    List::of(self.mcx, args),
                    CoercionForm::SqlSyntax,
                    location,
                );
                Ok(Expr::new(self.mcx, call))
            }
            Rule::INTERVAL => {
                let arg = self.expr(parts.next_part())?;
                let masks = parts.0.map(|field| {
                    let mask = match field.as_rule() {
                        Rule::YEAR => interval_fields::YEAR,
                        Rule::MONTH => interval_fields::MONTH,
                        _ => interval_fields::DAY,
                    };
                    self.constant(Value::Integer(mask), start(&field))
                });
                let names = List::of(self.mcx, [name!("pg_catalog"), name!("interval")]);
                let type_name = self.type_name(names, List::collect(self.mcx, masks), location);
                Ok(Expr::new(self.mcx, TypeCast { arg, type_name, location: Location::NONE }))
            }
            _ => self.case(parts, location),
        }
    }

    fn case(self, mut parts: Parts<'_>, location: Location) -> Result<Expr<'m, D>> {
        let mut args = OwnedList::new();
        while let Some(when) = parts.optional(Rule::when) {
            let (location, mut exprs) = (start(&when), Parts::of(when).all(Rule::expr));
            let mut next = || self.expr(exprs.next().expect("WHEN has two expressions"));
            args.lappend(self.mcx, self.mcx.node(CaseWhen { expr: next()?, result: next()?, location }));
        }
        let defresult = parts.all(Rule::expr).next().map(|expr| self.expr(expr)).transpose()?;
        Ok(Expr::new(self.mcx, CaseExpr { arg: None, args: args.share(), defresult, location }))
    }

    /// A call, a typed literal or a column.
    fn named(self, mut parts: Parts<'_>, location: Location) -> Result<Expr<'m, D>> {
        let first = parts.next_part();
        if let Some(arguments) = parts.optional(Rule::arguments) {
            // These have a meaning of their own before a parenthesis.
            if matches!(Lexer::new(first.as_str()).next(), Token::Operator | Token::Cube | Token::Rollup) {
                return Err(outside(location));
            }
            let (name, modifier) = (self.name(&first, Class::TYPE_OR_FUNCTION)?, arguments.clone().into_inner().next());
            let args = self.list(Some(arguments), Rule::expr, Self::expr)?;
            let mut call = FuncCall::new(self.one(name), args, CoercionForm::ExplicitCall, location);
            [call.agg_star, call.agg_distinct] =
                [Rule::star, Rule::DISTINCT].map(|rule| modifier.as_ref().map(Pair::as_rule) == Some(rule));
            return Ok(Expr::new(self.mcx, call));
        }
        if let Some(string) = parts.optional(Rule::string) {
            let cast =
                TypeCast { arg: self.expr(string)?, type_name: self.named_type(&first)?, location: Location::NONE };
            return Ok(Expr::new(self.mcx, cast));
        }
        let mut fields = OwnedList::of(self.mcx, [self.name(&first, Class::COL_ID)?.into()]);
        for label in parts.0 {
            fields.lappend(self.mcx, self.name(&label, Class::LABEL)?.into());
        }
        Ok(Expr::new(self.mcx, ColumnRef { fields: fields.share(), location }))
    }

    fn named_type(self, name: &Part<'_>) -> Result<&'m TypeName<'m, D>> {
        Ok(self.type_name(self.one(self.name(name, Class::TYPE_OR_FUNCTION)?), List::NIL, start(name)))
    }

    fn type_name(self, names: Names<'m, D>, typmods: Exprs<'m, D>, location: Location) -> &'m TypeName<'m, D> {
        self.mcx.node(TypeName { names, setof: false, pct_type: false, typmods, array_bounds: List::NIL, location })
    }

    fn sub_link(
        self,
        sub_link_type: SubLinkType,
        testexpr: Option<Expr<'m, D>>,
        query: Part<'_>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        let subselect = self.query(query)?;
        Ok(Expr::new(self.mcx, SubLink { sub_link_type, testexpr, oper_name: List::NIL, subselect, location }))
    }

    fn constant(self, val: Value<'m>, location: Location) -> Expr<'m, D> {
        Expr::new(self.mcx, AConst { val, location })
    }

    fn one<I: Item>(self, item: I) -> List<'m, I, D> {
        List::of(self.mcx, [item])
    }
}

/// The first part of `whole` that is a `rule`.
fn part<'t>(whole: &Part<'t>, rule: Rule) -> Part<'t> {
    Parts::of(whole.clone()).all(rule).next().expect("the grammar requires this part")
}
