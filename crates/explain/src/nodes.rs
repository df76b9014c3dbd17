//! What EXPLAIN says of each kind of plan node.

use std::collections::HashSet;

use pgloop_nodes::expr::{Expr, Exprs, FuncExpr, SubPlan};
use pgloop_nodes::plan::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, Command, JoinType, RtIndex, RteSource, SetOperator};

use super::deparse::Deparser;
use super::output::{Explained, GroupingPass, Properties, Step, Value};
use super::scope::{Scope, Statement, subplan_name};
use super::spelling::{self, identifier};

pub(super) fn describe<D: Design>(statement: &Statement<'_, '_, D>) -> Explained {
    let mut walk = TreeWalk { statement, steps: Vec::new(), shown: HashSet::new() };
    walk.subtree(&Scope { plan: statement.planned.plan, parent: None, call: None }, None);
    Explained { steps: walk.steps }
}

struct TreeWalk<'a, 'm, D: Design> {
    statement: &'a Statement<'a, 'm, D>,
    steps: Vec<Step>,
    /// A subplan that several expressions call is shown once.
    shown: HashSet<u32>,
}

impl<'m, D: Design> TreeWalk<'_, 'm, D> {
    fn subtree(&mut self, scope: &Scope<'_, 'm, D>, relationship: Option<&'static str>) {
        let (at, plan) = (self.steps.len(), scope.plan);
        let mut node = Node { statement: self.statement, scope, step: Step::default() };
        node.identify(relationship);
        node.detail();
        self.steps.push(node.step);
        guard(|| {
            plan.init_plans.get().iter().for_each(|call| self.subplan(scope, call, "InitPlan"));
            for (place, input) in plan.inputs().enumerate() {
                let relationship = match plan.kind.get() {
                    PlanKind::Scan { method: ScanMethod::Subquery { .. }, .. } => "Subquery",
                    _ if plan.outer.get().is_none() => "Member",
                    _ if place == 0 => "Outer",
                    _ => "Inner",
                };
                self.subtree(&scope.below(input), Some(relationship));
            }
            plan.called_subplans().into_iter().for_each(|call| self.subplan(scope, call, "SubPlan"));
        });
        self.steps[at].end = self.steps.len();
    }

    fn subplan(&mut self, scope: &Scope<'_, 'm, D>, call: &'m SubPlan<'m, D>, relationship: &'static str) {
        if let Some(plan) = self.statement.planned.subplan(call.plan_id).filter(|_| self.shown.insert(call.plan_id)) {
            self.subtree(&Scope { plan, parent: Some(scope), call: Some(call) }, Some(relationship));
        }
    }
}

/// One node being described.
struct Node<'a, 'm, D: Design> {
    statement: &'a Statement<'a, 'm, D>,
    scope: &'a Scope<'a, 'm, D>,
    step: Step,
}

impl<'a, 'm, D: Design> Node<'a, 'm, D> {
    fn identify(&mut self, relationship: Option<&'static str>) {
        let kind = self.scope.plan.kind.get();
        self.step.title = kind.node_type().to_owned();
        self.fact("Node Type", kind.node_type());
        match kind {
            PlanKind::Agg(agg) => {
                let (title, strategy) = match agg.strategy {
                    AggStrategy::Plain => ("Aggregate", "Plain"),
                    AggStrategy::Sorted => ("GroupAggregate", "Sorted"),
                    AggStrategy::Hashed => ("HashAggregate", "Hashed"),
                    AggStrategy::Mixed => ("MixedAggregate", "Mixed"),
                };
                self.retitle(title, "Strategy", strategy);
                self.fact("Partial Mode", "Simple");
            }
            PlanKind::SetOp(SetOp { hashed: true, .. }) => self.retitle("HashSetOp", "Strategy", "Hashed"),
            PlanKind::SetOp(_) => self.fact("Strategy", "Sorted"),
            PlanKind::ModifyTable(modify) => {
                let verb = verb(modify.command);
                self.retitle(verb, "Operation", verb);
            }
            _ => {}
        }
        self.step.subplan_name = self.scope.call.map(subplan_name);
        self.step.identity.extend(relationship.map(|word| ("Parent Relationship", word.into())));
        self.step.identity.extend(self.step.subplan_name.clone().map(|name| ("Subplan Name", name.into())));
        self.step.identity.extend([("Parallel Aware", Value::Flag(false)), ("Async Capable", Value::Flag(false))]);
        match kind {
            PlanKind::Scan { rel, method } => self.identify_scan(rel, &method),
            PlanKind::ModifyTable(modify) => self.identify_target(modify.nominal_relation.get(), None),
            PlanKind::Join(join) => self.identify_join(&join),
            PlanKind::SetOp(SetOp { op, all, .. }) => {
                let name = if op == SetOperator::Intersect { "Intersect" } else { "Except" };
                let command = if all { format!("{name} All") } else { name.to_owned() };
                self.step.title += &format!(" {command}");
                self.fact("Command", command);
            }
            _ => {}
        }
        self.step.estimate = self.statement.options.costs.then(|| self.scope.plan.estimate.get());
    }

    fn fact(&mut self, label: &'static str, value: impl Into<Value>) {
        self.step.identity.push((label, value.into()));
    }

    fn retitle(&mut self, title: &str, label: &'static str, value: &str) {
        title.clone_into(&mut self.step.title);
        self.fact(label, value);
    }

    fn identify_scan(&mut self, rel: RtIndex, method: &ScanMethod<'m, D>) {
        let catalog = self.statement.catalog;
        let mut object = None;
        match *method {
            ScanMethod::BitmapIndex(search) => {
                let name = catalog.relation(search.index).name.as_str();
                self.step.title += &format!(" on {}", identifier(name));
                return self.fact("Index Name", name);
            }
            ScanMethod::Index(search) | ScanMethod::IndexOnly { search, .. } => {
                let name = catalog.relation(search.index).name.as_str();
                let (backward, direction) = if search.backward { (" Backward", "Backward") } else { ("", "Forward") };
                self.step.title += &format!("{backward} using {}", identifier(name));
                self.fact("Scan Direction", direction);
                self.fact("Index Name", name);
            }
            ScanMethod::Function { functions, .. } => {
                let call = functions.single().and_then(|only| only.call.get::<FuncExpr<D>>());
                let function = call.map(|call| catalog.function(call.function));
                object = function.map(|function| ("Function Name", function.name.as_str(), Some(function.namespace)));
            }
            ScanMethod::TableFunc(table) => {
                object = Some(("Table Function Name", if table.is_json { "json_table" } else { "xmltable" }, None));
            }
            _ => {}
        }
        self.identify_target(rel, object);
    }

    /// Adds "on table alias". `object` is a label, a name and a schema, for a source that its entry does not name.
    fn identify_target(&mut self, rel: RtIndex, object: Option<(&'static str, &str, Option<Oid>)>) {
        let (text, facts) = self.target(rel, object);
        self.step.title += &text;
        self.step.identity.extend(facts);
    }

    fn target(&self, rel: RtIndex, object: Option<(&'static str, &str, Option<Oid>)>) -> (String, Properties) {
        let catalog = self.statement.catalog;
        let object = object.or(match self.statement.entry(rel).source.get() {
            RteSource::Relation { oid, .. } => {
                let relation = catalog.relation(oid);
                Some(("Relation Name", relation.name.as_str(), Some(relation.namespace)))
            }
            RteSource::Cte { name, .. } => Some(("CTE Name", name.as_str(), None)),
            _ => None,
        });
        let (mut text, mut facts) = (" on".to_owned(), Properties::new());
        if let Some((label, name, schema)) = object {
            let schema = schema.filter(|_| self.statement.options.verbose);
            let schema = schema.map(|oid| catalog.namespace(oid).name.as_str());
            text += &format!(" {}{}", schema.map_or(String::new(), |it| identifier(it) + "."), identifier(name));
            facts.push((label, name.into()));
            facts.extend(schema.map(|schema| ("Schema", schema.into())));
        }
        let alias = self.statement.name(rel);
        if object.is_none_or(|(_, name, _)| name != alias) {
            text += &format!(" {}", identifier(alias));
        }
        facts.push(("Alias", alias.into()));
        (text, facts)
    }

    fn identify_join(&mut self, join: &Join<'m, D>) {
        let kind = join_type_name(join.join_type);
        if join.join_type != JoinType::Inner {
            self.step.title = format!("{} {kind} Join", self.step.title.trim_end_matches(" Join"));
        }
        self.fact("Join Type", kind);
    }

    fn detail(&mut self) {
        let plan = self.scope.plan;
        let verbose = self.statement.options.verbose;
        let kind = plan.kind.get();
        let only_passes_rows =
            matches!(kind, PlanKind::Append { .. } | PlanKind::MergeAppend { .. } | PlanKind::RecursiveUnion { .. });
        if verbose && !only_passes_rows {
            let mut deparser = Deparser::new(self.statement, self.scope, self.statement.qualifies);
            let output = plan.targets.get().iter().map(|entry| deparser.text(entry.expr.get(), false)).collect();
            self.list("Output", output);
        }
        match kind {
            PlanKind::Scan { method, .. } => return self.detail_scan(&method),
            PlanKind::Result { one_time_quals } => self.conditions("One-Time Filter", one_time_quals),
            PlanKind::ModifyTable(modify) => self.detail_modify(modify),
            PlanKind::Join(join) => self.detail_join(&join),
            PlanKind::Sort { keys, presorted } => {
                self.list("Sort Key", self.sort_keys(self.scope, keys));
                self.list("Presorted Key", self.columns(self.scope, keys[..presorted].iter().map(|key| key.column)));
            }
            PlanKind::MergeAppend { keys, .. } => self.list("Sort Key", self.sort_keys(self.scope, keys)),
            PlanKind::Group { keys } => self.list("Group Key", self.group_keys(keys)),
            PlanKind::Agg(agg) if agg.grouping_sets.is_empty() => self.list("Group Key", self.group_keys(agg.keys)),
            PlanKind::Agg(agg) => {
                let passes = [plan].into_iter().chain(agg.chain).filter_map(|member| self.grouping_pass(member));
                self.step.details.push(("Grouping Sets", Value::GroupingSets(passes.collect())));
            }
            PlanKind::WindowAgg(window) => self.detail_window(&window),
            PlanKind::Memoize { keys, binary, .. } => {
                let keys: Vec<_> = keys.iter().map(|key| self.deparser().text(key, false)).collect();
                self.step.details.push(("Cache Key", keys.join(", ").into()));
                self.step.details.push(("Cache Mode", if binary { "binary" } else { "logical" }.into()));
            }
            _ => {}
        }
        self.conditions("Filter", plan.quals.get());
    }

    fn deparser(&self) -> Deparser<'a, 'm, D> {
        let qualify = match self.scope.plan.kind.get() {
            PlanKind::Scan { method, .. } => matches!(method, ScanMethod::Subquery { .. }),
            _ => self.statement.qualifies,
        };
        Deparser::new(self.statement, self.scope, qualify || self.statement.options.verbose)
    }

    fn list(&mut self, label: &'static str, items: Vec<String>) {
        if !items.is_empty() {
            self.step.details.push((label, Value::List(items)));
        }
    }

    fn conditions(&mut self, label: &'static str, conditions: Exprs<'m, D>) {
        self.joined(label, conditions, " AND ");
    }

    fn joined(&mut self, label: &'static str, conditions: Exprs<'m, D>, word: &str) {
        if !conditions.is_empty() {
            self.step.details.push((label, self.deparser().conditions(conditions, word).into()));
        }
    }

    fn detail_scan(&mut self, method: &ScanMethod<'m, D>) {
        match *method {
            ScanMethod::Index(search) | ScanMethod::BitmapIndex(search) | ScanMethod::IndexOnly { search, .. } => {
                let is_index_only = matches!(method, ScanMethod::IndexOnly { .. });
                self.conditions("Index Cond", if is_index_only { search.conditions } else { search.recheck });
                self.conditions("Order By", search.order_by);
            }
            ScanMethod::BitmapHeap { recheck } => self.conditions("Recheck Cond", recheck),
            ScanMethod::Tid { conditions } => self.joined("TID Cond", conditions, " OR "),
            ScanMethod::TidRange { conditions } => self.conditions("TID Cond", conditions),
            ScanMethod::Sample(sample) => {
                let text = |expr: Expr<'m, D>| self.deparser().text(expr, false);
                let args: Vec<_> = sample.args.iter().map(text).collect();
                let (method, seed) = (sample.method.to_string(), sample.repeatable.map(text));
                let repeatable = seed.as_ref().map_or(String::new(), |seed| format!(" REPEATABLE ({seed})"));
                let line = format!("{method} ({}){repeatable}", args.join(", "));
                let mut parts = vec![("Sampling Method", method.into()), ("Sampling Parameters", Value::List(args))];
                parts.extend(seed.map(|seed| ("Repeatable Seed", seed.into())));
                self.step.details.push(("Sampling", Value::Joined(line, parts)));
            }
            ScanMethod::Function { functions, .. } if self.statement.options.verbose => {
                let calls: Vec<_> = functions.iter().map(|it| self.deparser().text(it.call, false)).collect();
                self.step.details.push(("Function Call", calls.join(", ").into()));
            }
            _ => {}
        }
        self.conditions("Filter", self.scope.plan.quals.get());
    }

    fn detail_join(&mut self, join: &Join<'m, D>) {
        if self.statement.options.verbose {
            self.step.details.push(("Inner Unique", Value::Flag(join.inner_unique)));
        } else {
            self.fact("Inner Unique", Value::Flag(join.inner_unique));
        }
        match join.method {
            JoinMethod::NestLoop { .. } => {}
            JoinMethod::Merge { clauses, .. } => self.conditions("Merge Cond", clauses),
            JoinMethod::Hash { clauses, .. } => self.conditions("Hash Cond", clauses),
        }
        self.conditions("Join Filter", join.quals);
    }

    fn detail_modify(&mut self, modify: &ModifyTable<'m, D>) {
        let targets = modify.result_relations.get();
        if targets.single() != Some(modify.nominal_relation.get()) {
            let tables = targets.iter().map(|rel| self.target(rel, None));
            let tables = tables.map(|(text, facts)| (verb(modify.command).to_owned() + &text, facts)).collect();
            self.step.details.push(("Target Tables", Value::Tables(tables)));
        }
        let Some(clause) = &modify.on_conflict else { return };
        self.step.details.push(("Conflict Resolution", if clause.updates { "UPDATE" } else { "NOTHING" }.into()));
        let name = |index: Oid| self.statement.catalog.relation(index).name.as_str().to_owned();
        self.list("Conflict Arbiter Indexes", clause.arbiter_indexes.iter().map(name).collect());
        self.conditions("Conflict Filter", clause.quals.get());
    }

    fn detail_window(&mut self, window: &WindowAgg<'m, D>) {
        let (partition, order) = window.keys.split_at(window.partition_keys.into());
        let clause = |words: &str, keys: &[GroupKey]| {
            (!keys.is_empty()).then(|| format!("{words} {}", self.group_keys(keys).join(", ")))
        };
        let offset = |offset: Option<Expr<'m, D>>| offset.map_or(String::new(), |it| self.deparser().text(it, false));
        let frame =
            spelling::window_frame(window.frame_options, &offset(window.start_offset), &offset(window.end_offset));
        let parts: Vec<_> =
            [clause("PARTITION BY", partition), clause("ORDER BY", order), frame].into_iter().flatten().collect();
        let name = window.name.map_or(String::new(), |name| identifier(&name));
        self.step.details.push(("Window", format!("{name} AS ({})", parts.join(" ")).into()));
        self.conditions("Run Condition", window.run_conditions);
    }

    fn grouping_pass(&self, member: &'m Plan<'m, D>) -> Option<GroupingPass> {
        let PlanKind::Agg(agg) = member.kind.get() else { return None };
        let input = self.scope.below(self.scope.plan.outer.get()?);
        let sort_key =
            match member.outer.get().filter(|_| !std::ptr::eq(member, self.scope.plan)).map(|it| it.kind.get()) {
                Some(PlanKind::Sort { keys, .. }) => self.sort_keys(&input, keys),
                _ => Vec::new(),
            };
        let columns = |set: List<'m, u32, D>| self.columns(&input, set.iter().map(|at| agg.keys[at as usize].column));
        let hashed = matches!(agg.strategy, AggStrategy::Hashed | AggStrategy::Mixed);
        Some(GroupingPass { sort_key, hashed, sets: agg.grouping_sets.iter().map(columns).collect() })
    }

    /// Columns of the node's outer input.
    fn group_keys(&self, keys: &[GroupKey]) -> Vec<String> {
        let Some(input) = self.scope.plan.outer.get() else { return Vec::new() };
        self.columns(&self.scope.below(input), keys.iter().map(|key| key.column))
    }

    fn sort_keys(&self, scope: &Scope<'_, 'm, D>, keys: &[SortKey]) -> Vec<String> {
        let describe = |key: &SortKey| {
            let (text, type_oid) = self.column(scope, key.column)?;
            Some(text + &spelling::sort_order(self.statement.catalog, key, type_oid))
        };
        keys.iter().filter_map(describe).collect()
    }

    fn columns(&self, scope: &Scope<'_, 'm, D>, columns: impl Iterator<Item = AttrNumber>) -> Vec<String> {
        columns.filter_map(|column| Some(self.column(scope, column)?.0)).collect()
    }

    /// A column of the output of the node in `scope`, and its type.
    fn column(&self, scope: &Scope<'_, 'm, D>, column: AttrNumber) -> Option<(String, Oid)> {
        let value = scope.plan.targets.get().nth((column as usize).wrapping_sub(1))?.expr.get();
        let qualify = self.statement.qualifies || self.statement.options.verbose;
        Some((Deparser::new(self.statement, scope, qualify).text(value, true), value.type_oid()))
    }
}

fn verb(command: Command) -> &'static str {
    match command {
        Command::Insert => "Insert",
        Command::Update => "Update",
        Command::Delete => "Delete",
        Command::Merge => "Merge",
        Command::Select | Command::Utility => "Select",
    }
}

fn join_type_name(join_type: JoinType) -> &'static str {
    match join_type {
        JoinType::Inner => "Inner",
        JoinType::Left => "Left",
        JoinType::Full => "Full",
        JoinType::Right => "Right",
        JoinType::Semi => "Semi",
        JoinType::Anti => "Anti",
        JoinType::RightSemi => "Right Semi",
        JoinType::RightAnti => "Right Anti",
    }
}
