//! A plan's expressions as SQL, with every operation in parentheses.

use pgloop_catalog::Catalog;
use pgloop_nodes::expr::*;
use pgloop_nodes::plan::{Plan, PlanKind, SortKey};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SortGroupClauses, TargetList};

use super::scope::{Scope, Source, Statement, subplan_name};
use super::spelling::{self, function_name, identifier};

/// Writes the expressions of one node.
pub(super) struct Deparser<'a, 'm, D: Design> {
    statement: &'a Statement<'a, 'm, D>,
    scope: &'a Scope<'a, 'm, D>,
    qualify: bool,
    /// The parents of the `Append` nodes that a column has been followed through.
    parents: Vec<Bitset<'m>>,
    /// The subplans whose tests are being written.
    tests: Vec<&'m SubPlan<'m, D>>,
    out: String,
}

impl<'a, 'm, D: Design> Deparser<'a, 'm, D> {
    pub(super) fn new(statement: &'a Statement<'a, 'm, D>, scope: &'a Scope<'a, 'm, D>, qualify: bool) -> Self {
        Deparser { statement, scope, qualify, parents: Vec::new(), tests: Vec::new(), out: String::new() }
    }

    /// An expression. Implicit casts at its very top are left out unless `with_casts`.
    pub(super) fn text(&mut self, expr: Expr<'m, D>, with_casts: bool) -> String {
        self.expr(if with_casts { expr } else { expr.strip_implicit_casts() });
        std::mem::take(&mut self.out)
    }

    /// Conditions, joined by `word`.
    pub(super) fn conditions(&mut self, conditions: Exprs<'m, D>, word: &str) -> String {
        match conditions.single() {
            Some(only) => self.expr(only.strip_implicit_casts()),
            None => self.list("(", conditions, word, ")"),
        }
        std::mem::take(&mut self.out)
    }

    fn catalog(&self) -> &'a Catalog {
        self.statement.catalog
    }

    fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn between(&mut self, before: &str, expr: Expr<'m, D>, after: &str) {
        self.put(before);
        self.expr(expr);
        self.put(after);
    }

    fn list(&mut self, open: &str, items: Exprs<'m, D>, separator: &str, close: &str) {
        self.put(open);
        for (at, item) in items.iter().enumerate() {
            self.between(if at == 0 { "" } else { separator }, item, "");
        }
        self.put(close);
    }

    fn call(&mut self, name: &str, args: Exprs<'m, D>) {
        self.put(name);
        self.list("(", args, ", ", ")");
    }

    fn expr(&mut self, expr: Expr<'m, D>) {
        guard(|| self.node(expr));
    }

    fn node(&mut self, expr: Expr<'m, D>) {
        let catalog = self.catalog();
        match expr.kind() {
            ExprKind::Var(var) => self.var(var),
            ExprKind::Const(constant) => self.put(&spelling::constant(catalog, constant)),
            ExprKind::Param(param) => self.param(param),
            ExprKind::OpExpr(call) => self.operator(call),
            ExprKind::FuncExpr(call) => self.function(call),
            ExprKind::BoolExpr(logic) => match logic.op {
                BoolExprType::And => self.list("(", logic.args, " AND ", ")"),
                BoolExprType::Or => self.list("(", logic.args, " OR ", ")"),
                BoolExprType::Not => self.list("(NOT ", logic.args, "", ")"),
            },
            ExprKind::RelabelType(RelabelType { arg, .. })
            | ExprKind::CoerceViaIo(CoerceViaIo { arg, .. })
            | ExprKind::ArrayCoerceExpr(ArrayCoerceExpr { arg, .. })
            | ExprKind::ConvertRowtypeExpr(ConvertRowtypeExpr { arg, .. })
            | ExprKind::CoerceToDomain(CoerceToDomain { arg, .. }) => self.cast(*arg, expr.type_oid(), expr.typmod()),
            ExprKind::Aggref(call) => self.aggregate(call),
            ExprKind::GroupingFunc(call) => self.call("GROUPING", call.args),
            ExprKind::WindowFunc(call) => self.window_function(call),
            ExprKind::MergeSupportFunc(_) => self.put("MERGE_ACTION()"),
            ExprKind::NamedArgExpr(named) => self.between(&format!("{} => ", identifier(&named.name)), named.arg, ""),
            ExprKind::DistinctExpr(test) => self.list("(", test.equality.args, " IS DISTINCT FROM ", ")"),
            ExprKind::NullIfExpr(test) => self.call("NULLIF", test.equality.args),
            ExprKind::ScalarArrayOpExpr(test) => {
                let quantifier = if test.is_any { "ANY" } else { "ALL" };
                let operator = catalog.operator(test.operator).name.as_str();
                self.list("(", test.args, &format!(" {operator} {quantifier} ("), "))");
            }
            ExprKind::SubLink(_) => self.put("(SELECT ...)"),
            ExprKind::SubPlan(subplan) => self.subplan(subplan),
            ExprKind::SubscriptingRef(subscripts) => self.subscripts(subscripts),
            ExprKind::FieldSelect(select) => self.field(select),
            ExprKind::FieldStore(store) => match store.values.single() {
                Some(only) => self.expr(only),
                None => self.call("ROW", store.values),
            },
            ExprKind::CollateExpr(node) => {
                self.between("(", node.arg, &(spelling::collate(catalog, node.collation) + ")"))
            }
            ExprKind::CaseExpr(case) => self.case(case),
            ExprKind::CaseTestExpr(_) => self.put("CASE_TEST_EXPR"),
            ExprKind::ArrayExpr(array) => {
                self.list("ARRAY[", array.elements, ", ", "]");
                if array.elements.is_empty() {
                    self.type_label(array.array_type, -1);
                }
            }
            ExprKind::RowExpr(row) => {
                self.call("ROW", row.args);
                if row.form == CoercionForm::ExplicitCast {
                    self.type_label(row.row_type, -1);
                }
            }
            ExprKind::RowCompareExpr(rows) => {
                let operator = catalog.operator(rows.operators.first().unwrap_or_default()).name.as_str();
                self.list("(ROW(", rows.left, ", ", &format!(") {operator} "));
                self.list("ROW(", rows.right, ", ", "))");
            }
            ExprKind::CoalesceExpr(choice) => self.call("COALESCE", choice.args),
            ExprKind::MinMaxExpr(choice) => {
                self.call(if choice.op == MinMaxOp::Greatest { "GREATEST" } else { "LEAST" }, choice.args);
            }
            ExprKind::SqlValueFunction(value) if value.typmod < 0 => self.put(value.keyword),
            ExprKind::SqlValueFunction(value) => self.put(&format!("{}({})", value.keyword, value.typmod)),
            ExprKind::NullTest(test) => {
                self.between(
                    "(",
                    test.arg,
                    if test.test == NullTestType::IsNull { " IS NULL)" } else { " IS NOT NULL)" },
                );
            }
            ExprKind::BooleanTest(test) => {
                self.between("(", test.arg, &format!(" {})", spelling::boolean_test(test.test)))
            }
            ExprKind::XmlExpr(xml) => self.call(xml.keyword, xml.args),
            ExprKind::JsonConstructorExpr(json) => match json.call {
                Some(call) => self.expr(call),
                None => self.call(json.keyword, json.args),
            },
            ExprKind::JsonIsPredicate(test) => self.between("(", test.arg, &format!(" IS JSON {})", test.item_kind)),
            ExprKind::JsonExpr(json) => {
                self.between(&format!("{}(", json.keyword), json.document, ", ");
                self.between("", json.path, ")");
            }
            ExprKind::SetToDefault(_) => self.put("DEFAULT"),
            ExprKind::CurrentOfExpr(current) => self.put(&format!("CURRENT OF {}", identifier(&current.cursor))),
            ExprKind::NextValueExpr(next) => {
                self.put(&format!("nextval('{}')", catalog.format_relation(next.sequence)))
            }
            ExprKind::ReturningExpr(ReturningExpr { arg, .. })
            | ExprKind::PlaceHolderVar(PlaceHolderVar { arg, .. }) => {
                self.expr(*arg);
            }
        }
    }

    fn var(&mut self, var: &Var<'m>) {
        if !var.rel.is_special() {
            let row = match var.returning {
                VarReturning::Default => "",
                VarReturning::Old => "old.",
                VarReturning::New => "new.",
            };
            self.put(row);
            return self.put(&self.statement.column(var, &self.parents, self.qualify && row.is_empty()));
        }
        let Some((value, owner)) = self.scope.input_column(var.rel, var.attno) else { return self.put("?column?") };
        let mut parents = self.parents.clone();
        if let PlanKind::Append { parents: more, .. } | PlanKind::MergeAppend { parents: more, .. } =
            self.scope.plan.kind.get()
        {
            parents.push(more);
        }
        self.in_scope(&self.scope.below(owner), value, self.qualify, parents, value.is::<Var>());
    }

    /// Writes an expression of another node.
    fn in_scope(
        &mut self,
        scope: &Scope<'_, 'm, D>,
        value: Expr<'m, D>,
        qualify: bool,
        parents: Vec<Bitset<'m>>,
        is_bare: bool,
    ) {
        let out = std::mem::take(&mut self.out);
        let mut other = Deparser { statement: self.statement, scope, qualify, parents, tests: Vec::new(), out };
        if is_bare {
            other.expr(value)
        } else {
            other.between("(", value, ")")
        }
        self.out = other.out;
    }

    fn param(&mut self, param: &Param) {
        let in_test = self.tests.iter().rev().find_map(|&subplan| {
            Some(Source::Result(subplan, subplan.param_ids.iter().position(|id| id == param.id)? + 1))
        });
        match in_test.or_else(|| self.scope.param_source(param.id)).filter(|_| param.kind == ParamKind::Exec) {
            Some(Source::Passed(value, scope)) => {
                let is_bare = value.is::<Var>() || value.is::<Param>() || value.is::<Aggref<D>>();
                self.in_scope(scope, value, true, Vec::new(), is_bare);
            }
            Some(Source::Result(subplan, column)) => {
                let hashed = if subplan.uses_hash_table { "hashed " } else { "" };
                self.put(&format!("({hashed}{}).col{column}", subplan_name(subplan)));
            }
            None => self.put(&format!("${}", param.id)),
        }
    }

    fn subplan(&mut self, subplan: &'m SubPlan<'m, D>) {
        let open = match subplan.kind {
            SubLinkType::Exists => "EXISTS(",
            SubLinkType::All => "(ALL ",
            SubLinkType::Any => "(ANY ",
            SubLinkType::RowCompare | SubLinkType::Expr => "(",
            SubLinkType::MultiExpr => "(rescan ",
            SubLinkType::Array => "ARRAY(",
            SubLinkType::Cte => "CTE(",
        };
        let Some(test) = subplan.test else { return self.put(&format!("{open}{})", subplan_name(subplan))) };
        self.tests.push(subplan);
        self.between(open, test, ")");
        self.tests.pop();
    }

    fn operator(&mut self, call: &OpExpr<'m, D>) {
        let name = self.catalog().operator(call.operator).name.as_str();
        match call.args.single() {
            Some(only) => self.between(&format!("({name} "), only, ")"),
            None => self.list("(", call.args, &format!(" {name} "), ")"),
        }
    }

    fn function(&mut self, call: &FuncExpr<'m, D>) {
        let name = function_name(self.catalog(), call.function);
        match (call.form, call.args.first(), call.args.exactly()) {
            (CoercionForm::ExplicitCast | CoercionForm::ImplicitCast, Some(arg), _) => {
                self.cast(arg, call.result_type, call.length_coercion().unwrap_or(-1));
            }
            (CoercionForm::SqlSyntax, ..) if name == "\"substring\"" => {
                for (arg, before) in call.args.iter().zip(["SUBSTRING(", " FROM ", " FOR "]) {
                    self.between(before, arg.strip_implicit_casts(), "");
                }
                self.put(")");
            }
            (CoercionForm::SqlSyntax, _, Some([first, second])) => match (name.trim_matches('"'), first.kind()) {
                ("extract", ExprKind::Const(Const { value: Datum::Text(field), .. })) => {
                    self.between(&format!("EXTRACT({field} FROM "), second, ")");
                }
                ("timezone", _) => {
                    self.between("(", second, " AT TIME ZONE ");
                    self.between("", first, ")");
                }
                _ => self.call(&name, call.args),
            },
            _ => {
                self.put(&format!("{name}("));
                for (at, arg) in call.args.iter().enumerate() {
                    self.put(if at == 0 { "" } else { ", " });
                    self.between(if call.variadic && at + 1 == call.args.len() { "VARIADIC " } else { "" }, arg, "");
                }
                self.put(")");
            }
        }
    }

    fn cast(&mut self, arg: Expr<'m, D>, type_oid: Oid, typmod: i32) {
        match arg.get::<Const>() {
            Some(constant) if constant.type_oid == type_oid && constant.typmod < 0 => {
                self.put(&spelling::literal(self.catalog(), constant).0);
            }
            _ => self.between("(", arg, ")"),
        }
        self.type_label(type_oid, typmod);
    }

    fn type_label(&mut self, type_oid: Oid, typmod: i32) {
        self.put(&format!("::{}", self.catalog().format_type_with_typmod(type_oid, typmod)));
    }

    fn aggregate(&mut self, call: &Aggref<'m, D>) {
        self.put(&function_name(self.catalog(), call.function));
        if call.within_group {
            self.list("(", call.direct_args, ", ", ") WITHIN GROUP (ORDER BY ");
        } else {
            self.put(if call.distinct.is_empty() { "(" } else { "(DISTINCT " });
            self.put(if call.star { "*" } else { "" });
            for (at, arg) in call.args.iter().filter(|arg| !arg.junk.get()).enumerate() {
                self.between(if at == 0 { "" } else { ", " }, arg.expr.get(), "");
            }
            self.put(if call.order_by.is_empty() { "" } else { " ORDER BY " });
        }
        self.order_by(call.order_by, call.args);
        self.put(")");
        self.filter(call.filter);
    }

    fn order_by(&mut self, clauses: SortGroupClauses<'m, D>, args: TargetList<'m, D>) {
        for (at, clause) in clauses.iter().enumerate() {
            let Some(arg) = args.iter().find(|arg| arg.sort_group_ref.get() == clause.target_ref) else { continue };
            let value = arg.expr.get();
            let operator = clause.ordering.unwrap_or_default();
            let key = SortKey { column: 0, operator, collation: Oid::INVALID, nulls_first: clause.nulls_first };
            let order = spelling::sort_order(self.catalog(), &key, value.type_oid());
            self.between(if at == 0 { "" } else { ", " }, value, &order);
        }
    }

    fn filter(&mut self, filter: Option<Expr<'m, D>>) {
        if let Some(filter) = filter {
            self.between(" FILTER (WHERE ", filter, ")");
        }
    }

    fn window_function(&mut self, call: &WindowFunc<'m, D>) {
        self.put(&function_name(self.catalog(), call.function));
        self.list(if call.star { "(*" } else { "(" }, call.args, ", ", ")");
        self.filter(call.filter);
        let mut below = std::iter::successors(Some(self.scope.plan), |plan: &&Plan<'m, D>| plan.outer.get());
        let name = below.find_map(|plan| match plan.kind.get() {
            PlanKind::WindowAgg(window) if window.window_ref == call.window_ref => window.name,
            _ => None,
        });
        self.put(&format!(" OVER {}", name.map_or_else(|| "(?)".to_owned(), |name| identifier(&name))));
    }

    fn case(&mut self, case: &CaseExpr<'m, D>) {
        self.put("CASE");
        if let Some(arg) = case.arg {
            self.between(" ", arg, "");
        }
        for when in case.whens {
            // A simple CASE shows only what its operand is compared with.
            let compared = when.condition.get::<OpExpr<D>>().and_then(|test| test.args.exactly());
            let value =
                compared.filter(|[left, _]| case.arg.is_some() && left.strip_implicit_casts().is::<CaseTestExpr>());
            self.between(" WHEN ", value.map_or(when.condition, |[_, right]| right), " THEN ");
            self.expr(when.result);
        }
        self.between(" ELSE ", case.default, " END");
    }

    fn subscripts(&mut self, node: &SubscriptingRef<'m, D>) {
        if node.container.is::<Var>() || node.container.is::<FieldSelect<D>>() {
            self.expr(node.container);
        } else {
            self.between("(", node.container, ")");
        }
        let mut lower = node.lower.iter();
        for upper in node.upper {
            self.put("[");
            if let Some(bound) = lower.next() {
                bound.into_iter().for_each(|bound| self.expr(bound));
                self.put(":");
            }
            upper.into_iter().for_each(|bound| self.expr(bound));
            self.put("]");
        }
        if let Some(value) = node.assigned {
            self.between(" := ", value, "");
        }
    }

    fn field(&mut self, select: &FieldSelect<'m, D>) {
        let column = self.catalog().composite_relation(select.arg.type_oid()).and_then(|row| row.column(select.field));
        let name = column.map(|column| column.name.as_str()).or(select.name.map(Str::as_str));
        let name = name.map_or_else(|| format!("f{}", select.field), identifier);
        if select.arg.is::<SubscriptingRef<D>>() || select.arg.is::<FieldSelect<D>>() {
            self.between("", select.arg, &format!(".{name}"));
        } else {
            self.between("(", select.arg, &format!(").{name}"));
        }
    }
}
