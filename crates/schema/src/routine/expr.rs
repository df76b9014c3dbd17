//! Evaluates a raw expression, as far as its value can be known.

use std::rc::Rc;

use pgloop_base::{Oid, Result, error, guard};
use pgloop_catalog::{Catalog, Function, FunctionKind, oids};
use pgloop_nodes::raw::{
    self, AExprKind, BoolExprType, BoolTestType, Expr, ExprKind, IndirectionKind, SqlValueFunctionOp, SubLinkType,
};

use super::Follower;
use super::moment::is_temporal;
use super::query::Rows;
use super::value::{MAX_SIZE, Value, field};
use crate::object::Id;
use crate::stored::D;
use crate::syntax::QualifiedName;
use crate::unknown;

/// A call's arguments, each with its name if it was given one.
type Arguments = Vec<(Option<String>, Value)>;

pub(super) fn qualified(names: raw::Names<'_, D>) -> QualifiedName {
    QualifiedName::from_parts(names.iter().map(|name| name.to_string()).collect(), pgloop_base::Location::NONE)
}

impl Follower<'_> {
    pub(super) fn eval(&mut self, expr: Expr<'_, D>) -> Result<Value> {
        guard(|| self.eval_kind(expr))
    }

    pub(super) fn eval_all(&mut self, exprs: raw::Exprs<'_, D>) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn eval_kind(&mut self, expr: Expr<'_, D>) -> Result<Value> {
        Ok(match expr.kind() {
            ExprKind::Const(constant) => match constant.val {
                raw::Value::Null => Value::Null,
                raw::Value::Integer(value) => Value::Int(value.into()),
                raw::Value::Boolean(value) => value.into(),
                raw::Value::String(text) => text.as_str().into(),
                raw::Value::Float(text) => text.parse().map_or(Value::Unknown, Value::Int),
                raw::Value::BitString(_) => Value::Unknown,
            },
            ExprKind::Column(column) => self.column(column),
            ExprKind::Param(param) => {
                self.frame.arguments.get((param.number as usize).wrapping_sub(1)).cloned().unwrap_or(Value::Unknown)
            }
            ExprKind::Binary(binary) => self.binary(binary)?,
            ExprKind::Prefix(prefix) => {
                let value = self.eval(prefix.rexpr)?;
                self.operate(&qualified(prefix.name).name, &Value::Int(0), &value)?
            }
            ExprKind::In(test) => {
                let (operator, left) = (qualified(test.name).name, self.eval(test.lexpr)?);
                let items = self.eval_all(test.items)?;
                self.quantify(operator == "=", &operator, &left, &items)?
            }
            ExprKind::Between(test) if test.kind == raw::BetweenKind::Between => {
                let (value, bounds) = (self.eval(test.lexpr)?, self.eval_all(test.bounds)?);
                Value::combine(
                    false,
                    [self.operate(">=", &value, &bounds[0])?, self.operate("<=", &value, &bounds[1])?],
                )
            }
            ExprKind::Bool(logic) => self.logic(logic)?,
            ExprKind::NullTest(test) => match (self.eval(test.arg)?.is_null(), test.nulltesttype) {
                (is_null, raw::NullTestType::IsNull) => is_null,
                (is_null, raw::NullTestType::IsNotNull) => is_null.not(),
            },
            ExprKind::BooleanTest(test) => truth(&self.eval(test.arg)?, test.booltesttype),
            ExprKind::Func(call) => self.call(call)?,
            ExprKind::Cast(cast) => self.explicit_cast(cast)?,
            ExprKind::Collate(collated) => self.eval(collated.arg)?,
            ExprKind::Indirection(path) => self.indirection(path)?,
            ExprKind::Array(array) => Value::array(self.eval_all(array.elements)?),
            ExprKind::Row(row) if !row.args.iter().any(is_star) => {
                let fields = self.eval_all(row.args)?;
                // Nesting would let a loop double a value's size at no cost.
                match fields.iter().any(|field| matches!(field, Value::Row(_))) {
                    true => Value::Unknown,
                    false => Value::Row(fields.into_iter().map(|field| ("".into(), field)).collect()),
                }
            }
            ExprKind::MinMax(choice) => {
                let number = |value| if let Value::Int(number) = value { Some(number) } else { None };
                let numbers: Option<Vec<_>> = self.eval_all(choice.args)?.into_iter().map(number).collect();
                let chosen = numbers.and_then(|all| match choice.op {
                    raw::MinMaxOp::Greatest => all.into_iter().max(),
                    raw::MinMaxOp::Least => all.into_iter().min(),
                });
                chosen.map_or(Value::Unknown, Value::Int)
            }
            ExprKind::SubLink(link) => self.sublink(link)?,
            ExprKind::Case(case) => self.case(case)?,
            ExprKind::Coalesce(call) => {
                let values = self.eval_all(call.args)?;
                values.into_iter().find(|value| *value != Value::Null).unwrap_or(Value::Null)
            }
            ExprKind::SqlValue(value) => match value.op {
                SqlValueFunctionOp::CurrentSchema => self.builtin("current_schema", &[])?,
                SqlValueFunctionOp::CurrentCatalog => Value::Symbol("database"),
                SqlValueFunctionOp::CurrentUser | SqlValueFunctionOp::CurrentRole | SqlValueFunctionOp::User => {
                    Value::Symbol("user")
                }
                _ => Value::Unknown,
            },
            _ => {
                self.sweep(|sweeper| raw::walk::Visitor::expr(sweeper, expr))?;
                Value::Unknown
            }
        })
    }

    /// A column of a row in scope, a variable, or a field of one.
    fn column(&self, column: &raw::ColumnRef<'_, D>) -> Value {
        let names: Option<Vec<_>> = column.fields.iter().map(|field| Some(field.name()?.as_str())).collect();
        let (catalog, mut bindings) = (&self.loader.catalog, self.scope.iter().rev());
        let found = match names.as_deref() {
            Some([name]) => {
                bindings.find_map(|it| it.column(catalog, name)).or_else(|| self.frame.variable(name).cloned())
            }
            Some([.., owner, name]) => match (bindings.find(|it| it.alias == *owner), self.frame.variable(owner)) {
                (Some(binding), _) => binding.column(catalog, name),
                (None, Some(Value::Row(record))) => field(record, name).cloned(),
                (None, Some(Value::Null)) => Some(Value::Null),
                // A parameter may be qualified by its routine's name, and a variable by its block's label.
                (None, None) if !matches!(*owner, "new" | "old") => self.frame.variable(name).cloned(),
                _ => None,
            },
            _ => None,
        };
        found.unwrap_or(Value::Unknown)
    }

    /// What follows a decisive operand is not evaluated: a guard often protects it from failing.
    fn logic(&mut self, logic: &raw::BoolExpr<'_, D>) -> Result<Value> {
        let decisive = logic.boolop == BoolExprType::Or;
        let mut result = Value::Bool(!decisive);
        for arg in logic.args {
            let value = self.doubtfully(result == Value::Unknown, |follower| follower.eval(arg))?;
            result = Value::combine(decisive, [result, value]);
            if result == Value::Bool(decisive) {
                break;
            }
        }
        Ok(if logic.boolop == BoolExprType::Not { result.not() } else { result })
    }

    fn binary(&mut self, binary: &raw::AExpr<'_, D>) -> Result<Value> {
        let (operator, left, right) = (qualified(binary.name).name, self.eval(binary.lexpr)?, self.eval(binary.rexpr)?);
        Ok(match binary.kind {
            AExprKind::Op | AExprKind::Like | AExprKind::Ilike => self.operate(&operator, &left, &right)?,
            AExprKind::OpAny | AExprKind::OpAll => match right.items() {
                Some(items) => self.quantify(binary.kind == AExprKind::OpAny, &operator, &left, &items)?,
                None if right == Value::Null => Value::Null,
                None => Value::Unknown,
            },
            AExprKind::Distinct => left.is_same(&right).not(),
            AExprKind::NotDistinct => left.is_same(&right),
            AExprKind::Nullif => {
                left.equals(&right).holds().map_or(Value::Unknown, |same| if same { Value::Null } else { left })
            }
            AExprKind::Similar => Value::Unknown,
        })
    }

    fn quantify(&mut self, is_any: bool, operator: &str, left: &Value, items: &[Value]) -> Result<Value> {
        self.spend(items.len() / 16);
        let tests = items.iter().map(|item| self.operate(operator, left, item)).collect::<Result<Vec<_>>>()?;
        Ok(Value::combine(is_any, tests))
    }

    pub(super) fn operate(&mut self, operator: &str, left: &Value, right: &Value) -> Result<Value> {
        let ordered = |test: fn(std::cmp::Ordering) -> bool| left.order(right).map(|order| test(order).into());
        let computed = |apply: fn(i64, i64) -> Option<i64>| apply(left.integer()?, right.integer()?).map(Value::Int);
        let result = match (operator, left, right) {
            ("||", Value::Matrix(_), _) | ("||", _, Value::Matrix(_)) => None,
            ("||", Value::Array(_), _) | ("||", _, Value::Array(_)) => self.join_arrays(left, right),
            (_, Value::Null, _) | (_, _, Value::Null) => Some(Value::Null),
            (_, Value::Typed(..), _) | (_, _, Value::Typed(..)) if operator != "||" => {
                self.typed_operation(operator, left, right)
            }
            ("@>" | "<@", Value::Array(one), Value::Array(other)) if one.len() * other.len() <= MAX_SIZE => {
                let (all, some) = if operator == "@>" { (one, other) } else { (other, one) };
                self.spend(all.len() * some.len() / 16);
                let is_in = |item| {
                    Value::combine(true, all.iter().map(|it| it.equals(item)))
                        .holds()
                        .map_or(Value::Unknown, Value::Bool)
                };
                Some(Value::combine(false, some.iter().map(is_in)))
            }
            // A literal beside a `regclass` is one too.
            ("=" | "<>", Value::Name(Id::Relation(_)), Value::Text(_)) => {
                let right = self.loader.cast(right.clone(), oids::REGCLASS).ok().filter(Value::is_known);
                right.map(|right| self.operate(operator, left, &right)).transpose()?
            }
            ("=", ..) => Some(left.equals(right)),
            ("<>", ..) => Some(left.equals(right).not()),
            ("<", ..) => ordered(|order| order.is_lt()),
            ("<=", ..) => ordered(|order| order.is_le()),
            (">", ..) => ordered(|order| order.is_gt()),
            (">=", ..) => ordered(|order| order.is_ge()),
            ("+", ..) => computed(i64::checked_add),
            ("-", ..) => computed(i64::checked_sub),
            ("*", ..) => computed(i64::checked_mul),
            ("/", ..) => computed(i64::checked_div),
            ("%", ..) => computed(i64::checked_rem),
            ("||", ..) => {
                let parts =
                    [left, right].map(|part| self.loader.cast(part.clone(), oids::TEXT).unwrap_or(Value::Unknown));
                Some(self.builtin("concat", &parts)?)
            }
            (_, Value::Text(text), Value::Text(pattern)) if left.is_known() && right.is_known() => {
                super::pattern::matches(operator, text, pattern).map(Value::Bool)
            }
            _ => None,
        };
        Ok(result.unwrap_or(Value::Unknown))
    }

    pub(super) fn join_arrays(&mut self, left: &Value, right: &Value) -> Option<Value> {
        let items = |side: &Value| match side {
            Value::Unknown => None,
            Value::Null => Some(Rc::from([])),
            _ => side.items().or_else(|| Some(Rc::from([side.clone()]))),
        };
        let (left, right) = items(left).zip(items(right))?;
        self.spend((left.len() + right.len()) / 16);
        Some(left.iter().chain(&*right).cloned().collect())
    }

    pub(super) fn type_named(&self, written: &raw::TypeName<'_, D>) -> Result<Oid> {
        let oid = self.loader.named_type(&qualified(written.names))?;
        Ok(if written.array_bounds.is_empty() { oid } else { self.loader.catalog.ty(oid).array })
    }

    fn explicit_cast(&mut self, cast: &raw::TypeCast<'_, D>) -> Result<Value> {
        let value = self.eval(cast.arg)?;
        match self.type_named(cast.type_name) {
            // A modifier may cut the value.
            Ok(oid) if cast.type_name.typmods.is_empty() => self.loader.cast(value, oid),
            Err(cause) if self.has_handlers() => Err(cause),
            _ => Ok(Value::Unknown),
        }
    }

    fn indirection(&mut self, path: &raw::AIndirection<'_, D>) -> Result<Value> {
        let mut value = self.eval(path.arg)?;
        if matches!(value, Value::Matrix(_)) && path.indirection.len() != 2 {
            return Ok(Value::Unknown);
        }
        for step in path.indirection {
            value = match (step.kind(), &value) {
                (IndirectionKind::Field(name), Value::Row(record)) => field(record, &name).cloned(),
                (
                    IndirectionKind::Indices(&raw::AIndices { is_slice: false, uidx: Some(index), .. }),
                    Value::Array(items) | Value::Matrix(items),
                ) => {
                    let place = self.eval(index)?.integer().map(|number| (number as usize).wrapping_sub(1));
                    place.map(|at| items.get(at).cloned().unwrap_or(Value::Null))
                }
                _ => None,
            }
            .unwrap_or(Value::Unknown);
        }
        Ok(value)
    }

    fn sublink(&mut self, link: &raw::SubLink<'_, D>) -> Result<Value> {
        let rows = self.select(link.subselect)?;
        let first = |row: &super::value::Record| row.first().map_or(Value::Unknown, |column| column.1.clone());
        Ok(match (link.sub_link_type, link.testexpr) {
            (SubLinkType::Exists, _) => rows.exist(),
            (SubLinkType::Expr, _) => rows.scalar(),
            (SubLinkType::Array, _) if rows.is_exact() => rows.0.iter().map(|(row, _)| first(row)).collect(),
            (SubLinkType::Any | SubLinkType::All, Some(tested)) => {
                let operator = link.oper_name.last().map_or("=", |name| name.as_str());
                let whole =
                    |row: &super::value::Record| if row.len() > 1 { Value::Row(row.clone()) } else { first(row) };
                let items: Vec<_> =
                    rows.0.iter().map(|(row, certain)| if *certain { whole(row) } else { Value::Unknown }).collect();
                let left = self.eval(tested)?;
                self.quantify(link.sub_link_type == SubLinkType::Any, operator, &left, &items)?
            }
            _ => Value::Unknown,
        })
    }

    fn case(&mut self, case: &raw::CaseExpr<'_, D>) -> Result<Value> {
        let subject = case.arg.map(|arg| self.eval(arg)).transpose()?;
        let (mut chosen, mut possible) = (case.defresult, Vec::new());
        for when in case.args {
            let test = self.eval(when.expr)?;
            match subject.as_ref().map_or(test.clone(), |subject| subject.equals(&test)).holds() {
                Some(true) => {
                    chosen = Some(when.result);
                    break;
                }
                Some(false) => {}
                None => possible.push(self.doubtfully(true, |it| it.eval(when.result)).unwrap_or(Value::Unknown)),
            }
        }
        let value =
            self.doubtfully(!possible.is_empty(), |it| chosen.map_or(Ok(Value::Null), |result| it.eval(result)));
        possible.first().map_or(value, |first| Ok(first.blurred()))
    }

    /// The functions that a call's name may mean.
    pub(super) fn candidates(&self, call: &raw::FuncCall<'_, D>) -> Vec<&Function> {
        let name = qualified(call.funcname);
        self.loader.catalog.functions_named(self.loader.path(&name), (&*name.name).into()).collect()
    }

    pub(super) fn is_aggregate(&self, call: &raw::FuncCall<'_, D>) -> bool {
        call.over.is_none() && self.candidates(call).iter().any(|function| function.kind == FunctionKind::Aggregate)
    }

    /// Warns of a call that nothing is known of, as it may do anything.
    pub(super) fn check_is_known(&mut self, call: &raw::FuncCall<'_, D>) {
        let name = qualified(call.funcname);
        if self.candidates(call).is_empty() && self.loader.named_type(&name).is_err() {
            let cause = error!(UNDEFINED_FUNCTION, at call.location, "function {name} is not known");
            self.loader.warn_of_unknown(cause, "what its call does to the schema is missing");
        }
    }

    fn call(&mut self, call: &raw::FuncCall<'_, D>) -> Result<Value> {
        if self.is_aggregate(call) {
            return self.aggregate(call);
        }
        self.check_is_known(call);
        let name = qualified(call.funcname).name;
        if name == "enum_range"
            && let Some(cast) = call.args.single().and_then(|arg| arg.get::<raw::TypeCast<D>>())
        {
            return Ok(self
                .loader
                .catalog
                .ty(self.type_named(cast.type_name)?)
                .enum_labels
                .iter()
                .map(Value::from)
                .collect());
        }
        let arguments = call.args.iter().map(|arg| match arg.kind() {
            ExprKind::NamedArg(named) => Ok((Some(named.name.to_string()), self.eval(named.arg)?)),
            _ => Ok((None, self.eval(arg)?)),
        });
        let arguments = arguments.collect::<Result<Arguments>>()?;
        let fit =
            |function: &Function| Some((function.clone(), place_arguments(function, &arguments, call.func_variadic)?));
        let mut fitting: Vec<_> = self.candidates(call).into_iter().filter_map(fit).collect();
        let suits = |(function, values): &(Function, Vec<Option<Value>>)| {
            values
                .iter()
                .zip(&*function.arg_types)
                .all(|(value, &oid)| value.iter().all(|value| self.suits(value, oid)))
        };
        if fitting.iter().any(suits) {
            fitting.retain(suits);
        }
        if fitting.iter().all(|(function, _)| function.oid < Catalog::FIRST_USER_OID) {
            if let Some((_, placed)) = fitting.pop_if(|_| name == "make_interval") {
                return Ok(self.interval(placed).unwrap_or(Value::Unknown));
            }
            let is_in_order = arguments.iter().all(|argument| argument.0.is_none());
            let values: Vec<_> = arguments.into_iter().map(|argument| argument.1).collect();
            let is_plain = is_in_order && !fitting.is_empty() && call.over.is_none() && !call.func_variadic;
            return if is_plain { self.builtin(&name, &values) } else { Ok(Value::Unknown) };
        }
        let is_ambiguous = fitting.len() > 1;
        let results = fitting
            .into_iter()
            .map(|(function, values)| self.doubtfully(is_ambiguous, |it| it.call_routine(&function, values)));
        let results: Vec<_> = results.collect();
        results.into_iter().next().filter(|_| !is_ambiguous).unwrap_or(Ok(Value::Unknown))
    }

    /// The rows of a call in FROM, or of one that is a query's only output.
    pub(super) fn call_rows(&mut self, expr: Expr<'_, D>, column: &str) -> Result<Rows> {
        let single = |values: &mut dyn Iterator<Item = Value>| {
            Rows::exact(values.map(|value| [(column.to_owned().into(), value)].into()))
        };
        if let Some(cast) = expr.get::<raw::TypeCast<D>>().filter(|cast| cast.type_name.typmods.is_empty())
            && let Ok(oid) = self.type_named(cast.type_name)
        {
            let mut rows = guard(|| self.call_rows(cast.arg, column))?;
            for (row, _) in &mut rows.0 {
                let value =
                    if let [(_, only)] = &**row { self.loader.cast(only.clone(), oid)? } else { Value::Unknown };
                *row = [(column.to_owned().into(), value)].into();
            }
            return Ok(rows);
        }
        let Some(call) = expr.get::<raw::FuncCall<D>>().filter(|call| self.returns_set(call)) else {
            return Ok(single(&mut std::iter::once(self.eval(expr)?)));
        };
        let name = qualified(call.funcname).name;
        if !matches!(&*name, "unnest" | "generate_series" | "generate_subscripts") {
            self.returned = None;
            self.eval(expr)?;
            let only = Some(self.candidates(call)).filter(|all| all.len() == 1).map(|all| all[0].oid);
            let rows = self.returned.take().filter(|(function, _)| Some(*function) == only);
            return Ok(rows.map_or_else(Rows::unknown, |(_, rows)| rows.with_default_name(column)));
        }
        let arguments = self.eval_all(call.args)?;
        let numbers: Option<Vec<_>> = arguments.iter().map(Value::integer).chain([Some(1)]).collect();
        let rows = match (&arguments[..], numbers.as_deref()) {
            ([array, dimension], _) if name == "generate_subscripts" => {
                let items = if let Value::Matrix(rows) = array { Some(rows.clone()) } else { array.items() };
                items
                    .filter(|_| *dimension == Value::Int(1))
                    .map(|it| single(&mut (1..=it.len() as i64).map(Value::Int)))
            }
            _ if name == "generate_subscripts" => None,
            ([array], _) => array.items().map(|items| single(&mut items.iter().cloned())),
            (arrays, _) if name == "unnest" => {
                arrays.iter().map(Value::items).collect::<Option<Vec<_>>>().map(|arrays| {
                    let item = |items: &Rc<[Value]>, at: usize| {
                        ("unnest".into(), items.get(at).cloned().unwrap_or(Value::Null))
                    };
                    let longest = arrays.iter().map(|items| items.len()).max().unwrap_or(0);
                    Rows::exact((0..longest).map(|at: usize| arrays.iter().map(|items| item(items, at)).collect()))
                })
            }
            ([from, to, step], None)
                if [from, to].iter().any(|end| matches!(end, Value::Typed(oid, _) if is_temporal(*oid))) =>
            {
                self.moments(from, to, step).map(|all| single(&mut all.into_iter()))
            }
            (_, Some(&[from, to, step, ..]))
                if step > 0 && to.saturating_sub(from) / step < super::MAX_STEPS as i64 / 4 =>
            {
                Some(single(&mut (from..=to).step_by(step as usize).map(Value::Int)))
            }
            _ => None,
        };
        self.spend(rows.as_ref().map_or(0, |rows| rows.0.len()));
        Ok(rows.filter(|_| !self.is_spent()).unwrap_or_else(Rows::unknown))
    }

    pub(super) fn returns_set(&self, call: &raw::FuncCall<'_, D>) -> bool {
        let candidates = self.candidates(call);
        candidates.is_empty() || candidates.iter().any(|function| function.returns_set)
    }

    fn aggregate(&mut self, call: &raw::FuncCall<'_, D>) -> Result<Value> {
        let Some(group) = self.group.take() else { return Ok(Value::Unknown) };
        let rows = self.aggregated_rows(call, &group);
        self.group = Some(group);
        let rows = rows?;
        let column =
            |at: usize| rows.0.iter().map(move |(row, _)| row.get(at).map_or(Value::Bool(true), |it| it.1.clone()));
        let values: Vec<_> = column(0).filter(|value| *value != Value::Null).collect();
        let is_exact = rows.is_exact() && values.iter().all(Value::is_known);
        Ok(match &*qualified(call.funcname).name {
            "string_agg" if !values.is_empty() => {
                let separator = column(1).next().and_then(|it| it.text(&self.loader.catalog)).unwrap_or_default();
                let parts: Vec<_> = values.iter().filter_map(|value| value.text(&self.loader.catalog)).collect();
                (parts.join(&separator) + if rows.is_exact() { "" } else { unknown::TEXT }).into()
            }
            _ if !is_exact => Value::Unknown,
            "count" => Value::Int(values.len() as i64),
            "array_agg" if !rows.0.is_empty() => column(0).collect(),
            "array_agg" | "string_agg" | "bool_or" | "bool_and" | "max" | "min" | "sum" if values.is_empty() => {
                Value::Null
            }
            name @ ("bool_or" | "bool_and") => Value::combine(name == "bool_or", values),
            name @ ("max" | "min") if values.iter().all(|value| matches!(value, Value::Int(_))) => {
                let numbers = values.iter().filter_map(Value::integer);
                if name == "max" { numbers.max() } else { numbers.min() }.into()
            }
            _ => Value::Unknown,
        })
    }
}

fn is_star(expr: Expr<'_, D>) -> bool {
    expr.get::<raw::ColumnRef<D>>().is_some_and(|column| column.fields.iter().any(|field| field.name().is_none()))
}

fn truth(value: &Value, test: BoolTestType) -> Value {
    let (wanted, is_negated) = match test {
        BoolTestType::IsTrue => (Value::Bool(true), false),
        BoolTestType::IsNotTrue => (Value::Bool(true), true),
        BoolTestType::IsFalse => (Value::Bool(false), false),
        BoolTestType::IsNotFalse => (Value::Bool(false), true),
        BoolTestType::IsUnknown => (Value::Null, false),
        BoolTestType::IsNotUnknown => (Value::Null, true),
    };
    if is_negated { value.is_same(&wanted).not() } else { value.is_same(&wanted) }
}

/// The arguments in the order of a function's inputs, if they fit it. One that takes its default is `None`.
fn place_arguments(function: &Function, arguments: &Arguments, is_array_given: bool) -> Option<Vec<Option<Value>>> {
    let count = function.arg_types.len();
    let mut placed = vec![None; count];
    // A call of a procedure also has its OUT arguments.
    let is_output = |at: usize| {
        function.kind == FunctionKind::Procedure && function.arguments.get(at).is_some_and(|it| !it.mode.is_input())
    };
    let inputs: Vec<_> = arguments.iter().enumerate().filter(|(at, _)| !is_output(*at)).map(|(_, it)| it).collect();
    for (at, (name, value)) in inputs.iter().enumerate() {
        if function.variadic_element.is_valid() && at + 1 == count && !is_array_given && name.is_none() {
            placed[at] = Some(inputs[at..].iter().map(|argument| argument.1.clone()).collect());
            break;
        }
        let place = name.as_ref().map_or(Some(at), |name| function.inputs().position(|input| input.name == &**name))?;
        *placed.get_mut(place)? = Some(value.clone());
    }
    placed[..count - function.defaults.len()].iter().all(Option::is_some).then_some(placed)
}
