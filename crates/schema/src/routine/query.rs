//! Evaluates a SELECT over constants, the system catalogs, and tables whose rows are known.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use pgloop_base::{Oid, Result, guard};
use pgloop_catalog::Catalog;
use pgloop_nodes::raw::{self, Expr, ExprKind, FromItem, FromItemKind, JoinType, SetOperation, walk};

use super::Follower;
use super::expr::qualified;
use super::system;
use super::value::{Record, Value, field};
use crate::stored::D;

/// Rows, each with whether it is certain. One that is not stands for any number of rows like it.
#[derive(Clone, Default)]
pub(super) struct Rows(pub(super) Vec<(Record, bool)>);

impl Rows {
    pub(super) fn unknown() -> Self {
        Rows(vec![(Record::from([]), false)])
    }

    pub(super) fn exact(rows: impl IntoIterator<Item = Record>) -> Self {
        Rows(rows.into_iter().map(|row| (row, true)).collect())
    }

    pub(super) fn is_exact(&self) -> bool {
        self.0.iter().all(|row| row.1)
    }

    pub(super) fn exist(&self) -> Value {
        Value::combine(true, self.0.iter().map(|row| if row.1 { true.into() } else { Value::Unknown }))
    }

    pub(super) fn first(&self) -> Option<Record> {
        let (row, is_certain) = self.0.first()?;
        Some(if *is_certain {
            row.clone()
        } else {
            row.iter().map(|(name, value)| (name.clone(), value.blurred())).collect()
        })
    }

    pub(super) fn scalar(&self) -> Value {
        self.first().map_or(Value::Null, |row| row.first().map_or(Value::Unknown, |column| column.1.clone()))
    }

    fn distinct(mut self) -> Self {
        let mut seen = HashSet::new();
        self.0.retain(|(row, is_certain)| {
            seen.insert((*is_certain, format!("{:?}", Vec::from_iter(row.iter().map(|it| &it.1)))))
        });
        // Unknown values may or may not be the same.
        let is_vague = |row: &Record| !row.iter().all(|column| column.1.is_known());
        let vague = self.0.iter().find(|row| is_vague(&row.0)).map(|row| (row.0.clone(), false));
        self.0.extend(vague);
        self
    }

    /// The only column of a function that does not name it goes by the function's alias.
    pub(super) fn with_default_name(mut self, name: &str) -> Self {
        for (row, _) in &mut self.0 {
            if let [(own, value)] = &**row
                && own.is_empty()
            {
                *row = [(name.to_owned().into(), value.clone())].into();
            }
        }
        self
    }

    fn renamed(self, names: raw::Names<'_, D>) -> Self {
        let rename = |row: &Record| {
            let mut names = names.iter();
            row.iter()
                .map(|(old, value)| (names.next().map_or(old.clone(), |new| new.to_string().into()), value.clone()))
                .collect()
        };
        if names.is_empty() {
            self
        } else {
            Rows(self.0.iter().map(|(row, is_certain)| (rename(row), *is_certain)).collect())
        }
    }
}

/// The row that an item of FROM is at.
#[derive(Clone)]
pub(super) struct Binding {
    pub(super) alias: String,
    /// If it is valid, it has more columns than `row` may.
    relation: Oid,
    /// `None` is the row of nulls that an outer join adds.
    row: Option<Record>,
}

impl Binding {
    pub(super) fn column(&self, catalog: &Catalog, name: &str) -> Option<Value> {
        let is_its_own = || catalog.relation(self.relation).find_column(name.into()).is_some();
        match &self.row {
            Some(row) => field(row, name).cloned().or_else(|| is_its_own().then_some(Value::Unknown)),
            None => is_its_own().then_some(Value::Null),
        }
    }
}

/// The rows that all the items of FROM are at, and whether that combination is certain.
pub(super) type Combination = (Vec<Binding>, bool);

/// A known value, in a form that has its order.
type SortKey = (i64, Rc<str>);

/// A FROM clause, flattened.
#[derive(Default)]
struct Joins<'m> {
    items: Vec<Item<'m>>,
    /// Those of WHERE and of the inner joins.
    conditions: Vec<Expr<'m, D>>,
}

struct Item<'m> {
    source: FromItem<'m, D>,
    /// How it stands in scope before it is read.
    unread: Binding,
    /// The conditions of its LEFT JOIN.
    outer: Option<Vec<Expr<'m, D>>>,
    /// The columns of its USING, and the first item of that join's left side.
    using: Option<(raw::Names<'m, D>, usize)>,
}

fn conjuncts<'m>(condition: Option<Expr<'m, D>>) -> Vec<Expr<'m, D>> {
    match condition.map(Expr::kind) {
        Some(ExprKind::Bool(logic)) if logic.boolop == raw::BoolExprType::And => logic.args.iter().collect(),
        _ => condition.into_iter().collect(),
    }
}

impl Follower<'_> {
    pub(super) fn select<'m>(&mut self, select: &'m raw::SelectStmt<'m, D>) -> Result<Rows> {
        let (ctes, scope, group) = (self.ctes.len(), self.scope.len(), self.group.take());
        let rows = guard(|| self.with(select.with_clause).and_then(|()| self.select_body(select)));
        self.ctes.truncate(ctes);
        self.scope.truncate(scope);
        self.group = group;
        match rows? {
            Some(rows) => self.limit(select, rows),
            None => self.sweep(|sweeper| walk::select_body(sweeper, select)).map(|()| Rows::unknown()),
        }
    }

    pub(super) fn with<'m>(&mut self, clause: Option<&'m raw::WithClause<'m, D>>) -> Result<()> {
        for cte in clause.iter().flat_map(|clause| clause.ctes) {
            let rows = match cte.ctequery.kind() {
                raw::PreparableStmtKind::Select(query) if clause.is_some_and(|it| !it.recursive) => {
                    self.select(query)?
                }
                raw::PreparableStmtKind::Insert(insert) => self.insert(insert)?,
                _ => self.change(cte.ctequery)?,
            };
            self.ctes.push((cte.ctename.to_string(), rows.renamed(cte.aliascolnames)));
        }
        Ok(())
    }

    /// `None` if the query has a form that is not followed.
    fn select_body<'m>(&mut self, select: &'m raw::SelectStmt<'m, D>) -> Result<Option<Rows>> {
        if let Some(operation) = select.set_op {
            let (mut rows, right) = (self.select(operation.larg)?, self.select(operation.rarg)?);
            if operation.op != SetOperation::Union {
                let is_known =
                    |rows: &Rows| rows.is_exact() && rows.0.iter().all(|row| row.0.iter().all(|it| it.1.is_known()));
                if operation.all || !select.sort_clause.is_empty() || !is_known(&rows) || !is_known(&right) {
                    return Ok(Some(if rows.0.is_empty() { rows } else { Rows::unknown() }));
                }
                self.spend(rows.0.len() * right.0.len() / 16);
                let is_in_right = |row: &Record| {
                    let same = |other: &Record| {
                        Value::combine(false, row.iter().zip(&**other).map(|(a, b)| a.1.is_same(&b.1)))
                    };
                    Value::combine(true, right.0.iter().map(|other| same(&other.0))).holds()
                };
                let wanted = operation.op == SetOperation::Intersect;
                let kept = rows.distinct().0.into_iter().filter_map(|(row, _)| {
                    let found = if self.is_spent() { None } else { is_in_right(&row) };
                    (found != Some(!wanted)).then_some((row, found.is_some()))
                });
                return Ok(Some(Rows(kept.collect())));
            }
            let names = rows.0.first().map(|row| row.0.clone()).unwrap_or_default();
            let named = |row: &Record| {
                row.iter().enumerate().map(|(at, it)| (names.get(at).unwrap_or(it).0.clone(), it.1.clone())).collect()
            };
            rows.0.extend(right.0.iter().map(|(row, is_certain)| (named(row), *is_certain)));
            return Ok(select.sort_clause.is_empty().then(|| if operation.all { rows } else { rows.distinct() }));
        }
        if !select.values_lists.is_empty() {
            let named =
                |values: Vec<Value>| (1..).zip(values).map(|(n, value)| (format!("column{n}").into(), value)).collect();
            let rows =
                select.values_lists.iter().map(|list| self.eval_all(list).map(named)).collect::<Result<Vec<_>>>()?;
            return Ok(select.sort_clause.is_empty().then(|| Rows::exact(rows)));
        }
        let mut joins = Joins { items: Vec::new(), conditions: conjuncts(select.where_clause) };
        for item in select.from_clause {
            if !self.flatten(item, &mut joins)? {
                return Ok(None);
            }
        }
        let (first, mut combinations) = (self.scope.len(), Vec::new());
        self.scope.extend(joins.items.iter().map(|item| item.unread.clone()));
        self.scan(&joins, first, &Vec::from_iter(0..joins.items.len()), true, &mut combinations)?;
        self.scope.truncate(first);
        let calls = self.calls_in(select.target_list);
        let makes_rows = calls.iter().any(|call| self.returns_set(call));
        if select.distinct_on().next().is_some() || select.group_clause.is_empty() && select.having_clause.is_some() {
            return Ok(None);
        } else if !select.group_clause.is_empty() {
            let is_followed = combinations.is_empty() || !makes_rows && select.distinct_clause.is_empty();
            return if is_followed { self.grouped(select, combinations, first) } else { Ok(None) };
        }
        if calls.iter().any(|call| self.is_aggregate(call)) {
            self.group = Some(combinations.into());
            return Ok(Some(Rows::exact([self.project(select.target_list, self.scope.len())?])));
        }
        let mut rows = Rows::default();
        for combination in self.sorted(combinations, select.sort_clause, select.target_list)? {
            let is_certain = combination.1;
            rows.0.extend(
                self.at(&combination, |follower| match select.target_list.single().filter(|_| makes_rows) {
                    Some(only)
                        if without_casts(only.val)
                            .get::<raw::FuncCall<D>>()
                            .is_some_and(|call| follower.returns_set(call)) =>
                    {
                        follower.call_rows(only.val, &output_name(only))
                    }
                    _ => Ok(Rows(vec![(follower.project(select.target_list, first)?, !makes_rows)])),
                })?
                .0
                .into_iter()
                .map(|(row, is_made)| (row, is_made && is_certain)),
            );
        }
        Ok(Some(if select.distinct_clause.is_empty() { rows } else { rows.distinct() }))
    }

    /// `None` unless every row and every key is known.
    fn grouped<'m>(
        &mut self,
        select: &'m raw::SelectStmt<'m, D>,
        all: Vec<Combination>,
        first: usize,
    ) -> Result<Option<Rows>> {
        let mut groups: BTreeMap<Vec<SortKey>, Vec<Combination>> = BTreeMap::new();
        for combination in all {
            let Some(key) = self.keys_at(&combination, select.group_clause.iter(), select.target_list)? else {
                return Ok(None);
            };
            groups.entry(key).or_default().push(combination);
        }
        // Any of a group's rows has its keys.
        let samples = groups.values().map(|members| members[0].clone()).collect();
        let mut rows = Rows::default();
        for sample in self.sorted(samples, select.sort_clause, select.target_list)? {
            let key = self.keys_at(&sample, select.group_clause.iter(), select.target_list)?;
            let Some(members) = key.and_then(|key| groups.remove(&key)) else { return Ok(None) };
            self.group = Some(members.into());
            let passes = self.at(&sample, |it| it.all_hold(select.having_clause.as_slice()))?;
            if passes != Some(false) {
                rows.0.push((self.at(&sample, |it| it.project(select.target_list, first))?, passes.is_some()));
            }
        }
        Ok(Some(rows))
    }

    fn keys_at<'m>(
        &mut self,
        combination: &Combination,
        keys: impl Iterator<Item = Expr<'m, D>>,
        targets: raw::Targets<'m, D>,
    ) -> Result<Option<Vec<SortKey>>> {
        if !combination.1 {
            return Ok(None);
        }
        self.at(combination, |it| keys.map(|key| it.sort_key(key, targets)).collect())
    }

    fn at<T>(&mut self, (bindings, is_certain): &Combination, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        self.scope.extend(bindings.iter().cloned());
        let result = self.doubtfully(!is_certain, work);
        self.scope.truncate(outer);
        result
    }

    /// The outputs for the rows in scope from `first` on.
    fn project(&mut self, targets: raw::Targets<'_, D>, first: usize) -> Result<Record> {
        let mut row = Vec::new();
        for target in targets {
            let Some(star) =
                target.val.get::<raw::ColumnRef<D>>().filter(|it| it.fields.iter().any(|it| it.name().is_none()))
            else {
                row.push((output_name(target).into(), self.eval(target.val)?));
                continue;
            };
            let (owner, catalog) = (star.fields.iter().filter_map(|it| it.name()).last(), &self.loader.catalog);
            for binding in self.scope[first..].iter().filter(|it| owner.is_none_or(|owner| it.alias == *owner)) {
                let value =
                    |name: &str| (name.to_owned().into(), binding.column(catalog, name).unwrap_or(Value::Unknown));
                row.extend(catalog.relation(binding.relation).live_columns().map(|column| value(&column.name)));
                row.extend(
                    binding.row.iter().filter(|_| !binding.relation.is_valid()).flat_map(|own| own.iter().cloned()),
                );
            }
        }
        Ok(row.into())
    }

    /// The arguments of an aggregate, for each row that it takes.
    pub(super) fn aggregated_rows(&mut self, call: &raw::FuncCall<'_, D>, group: &Rc<[Combination]>) -> Result<Rows> {
        let mut rows = Rows::default();
        for combination in self.sorted(group.to_vec(), call.agg_order, raw::Targets::default())? {
            let passes = self.at(&combination, |it| it.all_hold(call.agg_filter.as_slice()))?;
            if passes != Some(false) {
                let values = self.at(&combination, |it| it.eval_all(call.args))?;
                rows.0.push((
                    values.into_iter().map(|value| ("".into(), value)).collect(),
                    combination.1 && passes.is_some(),
                ));
            }
        }
        Ok(if call.agg_distinct { rows.distinct() } else { rows })
    }

    /// Names sort by their bytes. If the order is not known, no row is certain to be where it is.
    fn sorted<'m>(
        &mut self,
        combinations: Vec<Combination>,
        order: raw::SortList<'m, D>,
        targets: raw::Targets<'m, D>,
    ) -> Result<Vec<Combination>> {
        if order.is_empty() || combinations.len() < 2 {
            return Ok(combinations);
        }
        let mut keyed = Vec::new();
        for combination in combinations {
            let keys = self.at(&combination, |it| {
                order.iter().map(|key| it.sort_key(key.node, targets)).collect::<Result<Vec<_>>>()
            })?;
            keyed.push((keys, combination));
        }
        let is_known = keyed.iter().flat_map(|row| &row.0).all(Option::is_some);
        keyed.sort_by(|one, other| {
            let pairs = one.0.iter().zip(&other.0).zip(order);
            let mut orders =
                pairs.map(|((a, b), key)| if key.sortby_dir == raw::SortByDir::Desc { b.cmp(a) } else { a.cmp(b) });
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        Ok(keyed.into_iter().map(|(_, (bindings, is_certain))| (bindings, is_certain && is_known)).collect())
    }

    fn sort_key<'m>(&mut self, key: Expr<'m, D>, targets: raw::Targets<'m, D>) -> Result<Option<SortKey>> {
        let output = match key.kind() {
            ExprKind::Const(&raw::AConst { val: raw::Value::Integer(number), .. }) => {
                targets.nth((number as usize).wrapping_sub(1))
            }
            ExprKind::Column(column) => {
                column.fields.single().and_then(|it| targets.iter().find(|target| target.name == it.name()))
            }
            _ => None,
        };
        let value = self.eval(output.map_or(key, |target| target.val))?;
        Ok(match &value {
            Value::Null => Some((i64::MAX, "".into())),
            Value::Bool(value) => Some(((*value).into(), "".into())),
            Value::Int(number) => Some((*number, "".into())),
            Value::Oid(id) | Value::Name(id) => Some((id.oid().0.into(), "".into())),
            Value::Text(text) if value.is_known() => Some((0, text.clone())),
            _ => None,
        })
    }

    fn limit(&mut self, select: &raw::SelectStmt<'_, D>, mut rows: Rows) -> Result<Rows> {
        let Some(count) = select.limit_count.or(select.limit_offset) else { return Ok(rows) };
        let count = self
            .eval(count)?
            .integer()
            .filter(|_| select.limit_offset.is_none())
            .and_then(|it| usize::try_from(it).ok());
        match count {
            Some(count) if rows.0.iter().take(count).all(|row| row.1) => rows.0.truncate(count),
            // There is a row, whichever it is.
            Some(1) if rows.exist() == true.into() => rows = Rows::exact(rows.first()),
            _ => rows.0.iter_mut().for_each(|row| row.1 = false),
        }
        Ok(rows)
    }

    /// Says whether the item has a form that is followed.
    fn flatten<'m>(&mut self, source: FromItem<'m, D>, joins: &mut Joins<'m>) -> Result<bool> {
        let (alias, name, relation) = match source.kind() {
            FromItemKind::Join(join) => {
                let (left, has_using) = (joins.items.len(), !join.using_clause.is_empty());
                let is_simple = join.jointype == JoinType::Inner && !join.rarg.is::<raw::JoinExpr<D>>();
                let is_plain = !join.is_natural && (is_simple || !has_using) && join.alias.is_none();
                let is_left = join.jointype == JoinType::Left && !join.rarg.is::<raw::JoinExpr<D>>();
                if !(is_plain && (is_left || join.jointype == JoinType::Inner))
                    || !guard(|| {
                        Ok::<_, pgloop_base::Error>(self.flatten(join.larg, joins)? && self.flatten(join.rarg, joins)?)
                    })?
                {
                    return Ok(false);
                }
                match joins.items.last_mut().filter(|_| is_left || has_using) {
                    Some(right) if has_using => right.using = Some((join.using_clause, left)),
                    Some(right) => right.outer = Some(conjuncts(join.quals)),
                    None => joins.conditions.extend(conjuncts(join.quals)),
                }
                return Ok(true);
            }
            FromItemKind::Relation(table) if table.alias.is_some_and(|it| !it.colnames.is_empty()) => return Ok(false),
            FromItemKind::Relation(table) if self.cte(table).is_some() => {
                (table.alias, table.relname.to_string(), None)
            }
            FromItemKind::Relation(table) => (table.alias, table.relname.to_string(), self.table(table)?),
            FromItemKind::Subselect(query) => (query.alias, String::new(), None),
            FromItemKind::Function(item) if item.functions.len() == 1 => {
                let call = item.functions.first().and_then(|only| only.function.get::<raw::FuncCall<D>>());
                (item.alias, call.map_or(String::new(), |call| qualified(call.funcname).name), None)
            }
            _ => return Ok(false),
        };
        let alias = alias.map_or(name, |alias| alias.aliasname.to_string());
        let unread = Binding { alias, relation: relation.unwrap_or_default(), row: Some(Record::from([])) };
        joins.items.push(Item { source, unread, outer: None, using: None });
        Ok(true)
    }

    fn cte(&self, name: &raw::RangeVar<'_, D>) -> Option<&Rows> {
        self.ctes.iter().rfind(|cte| name.schemaname.is_none() && cte.0 == *name.relname).map(|cte| &cte.1)
    }

    fn all_hold(&mut self, conditions: &[Expr<'_, D>]) -> Result<Option<bool>> {
        let mut result = Some(true);
        for &condition in conditions {
            // How often a condition is tested is the planner's choice.
            match self.doubtfully(true, |follower| follower.eval(condition))?.holds() {
                Some(false) => return Ok(Some(false)),
                holds => result = result.and(holds),
            }
        }
        Ok(result)
    }

    /// Reads the `unread` items in nested loops. The items stand in scope from `first` on.
    fn scan(
        &mut self,
        joins: &Joins<'_>,
        first: usize,
        unread: &[usize],
        is_certain: bool,
        found: &mut Vec<Combination>,
    ) -> Result<()> {
        self.spend(1);
        let holds = self.all_hold(&joins.conditions)?;
        if holds == Some(false) {
            return Ok(());
        } else if unread.is_empty() || self.is_spent() {
            found.push((self.scope[first..].to_vec(), is_certain && holds.is_some() && unread.is_empty()));
            return Ok(());
        }
        let (next, rows) = self.next_item(joins, unread)?;
        let (item, rest) = (&joins.items[next], Vec::from_iter(unread.iter().copied().filter(|&it| it != next)));
        let mut has_match = Some(false);
        for (row, is_there) in rows.0 {
            let is_last = self.is_spent();
            self.scope[first + next].row = Some(if is_last { Record::from([]) } else { row });
            let matches = match item.using {
                Some((names, left)) => self.have_same(names, first + left..first + next),
                None => self.all_hold(item.outer.as_deref().unwrap_or_default())?,
            };
            if matches != Some(false) {
                let is_sure = is_there && matches.is_some() && !is_last;
                has_match = if is_sure || has_match == Some(true) { Some(true) } else { None };
                guard(|| self.scan(joins, first, &rest, is_certain && is_sure, found))?;
            }
            if is_last {
                break;
            }
        }
        if item.outer.is_some() && has_match != Some(true) {
            self.scope[first + next].row = None;
            guard(|| self.scan(joins, first, &rest, is_certain && has_match.is_some(), found))?;
        }
        self.scope[first + next] = item.unread.clone();
        Ok(())
    }

    /// Whether the rows in scope at `left` agree in some columns with the row after them.
    fn have_same(&self, names: raw::Names<'_, D>, left: std::ops::Range<usize>) -> Option<bool> {
        let value = |bindings: &[Binding], name: &str| {
            bindings.iter().find_map(|it| it.column(&self.loader.catalog, name)).unwrap_or(Value::Unknown)
        };
        let (right, left) = (&self.scope[left.end..=left.end], &self.scope[left]);
        Value::combine(false, names.iter().map(|name| value(left, &name).equals(&value(right, &name)))).holds()
    }

    /// The item to read next, and its rows. A system catalog that can be looked up by a key goes first.
    fn next_item(&mut self, joins: &Joins<'_>, unread: &[usize]) -> Result<(usize, Rows)> {
        let may_move = |&&at: &&usize| {
            at == unread[0] || joins.items[unread[0]..=at].iter().all(|it| it.outer.is_none() && it.using.is_none())
        };
        for &at in unread.iter().take_while(may_move) {
            let item = &joins.items[at];
            let Some(view) = system::view(&self.loader.catalog, item.unread.relation) else { continue };
            for &(column, key) in view.keys {
                let conditions = item.outer.as_ref().unwrap_or(&joins.conditions);
                if let Some(value) = self.required_value(conditions, &item.unread.alias, column)? {
                    return Ok((at, view.rows(self.loader, Some((key, value)))));
                }
            }
        }
        self.rows_of(&joins.items[unread[0]]).map(|rows| (unread[0], rows))
    }

    /// What one of the conditions says that a column equals.
    fn required_value(&mut self, conditions: &[Expr<'_, D>], alias: &str, column: &str) -> Result<Option<Value>> {
        let is_column = |expr: Expr<'_, D>| {
            let fields = expr.get::<raw::ColumnRef<D>>().into_iter().flat_map(|it| it.fields);
            let names: Vec<_> = fields.map(|field| field.name().map_or("*", |name| name.as_str())).collect();
            names == [column] || names.ends_with(&[alias, column])
        };
        for test in conditions.iter().filter_map(|condition| condition.get::<raw::AExpr<D>>()) {
            let is_equality = test.kind == raw::AExprKind::Op && qualified(test.name).name == "=";
            for (side, other) in [(test.lexpr, test.rexpr), (test.rexpr, test.lexpr)] {
                if is_equality && is_column(side) {
                    let value = self.doubtfully(true, |follower| follower.eval(other))?;
                    if value.is_known() {
                        return Ok(Some(value));
                    }
                }
            }
        }
        Ok(None)
    }

    fn rows_of(&mut self, item: &Item<'_>) -> Result<Rows> {
        let columns =
            |alias: Option<&raw::Alias<'_, D>>, rows: Rows| alias.map_or(rows.clone(), |it| rows.renamed(it.colnames));
        let rows = match (item.source.kind(), system::view(&self.loader.catalog, item.unread.relation)) {
            (_, Some(view)) => view.rows(self.loader, None),
            (FromItemKind::Relation(table), _) => {
                self.cte(table).cloned().unwrap_or_else(|| self.loader.rows_of(item.unread.relation))
            }
            (FromItemKind::Subselect(query), _) => columns(query.alias, self.select(query.subquery)?),
            (FromItemKind::Function(call), _) => {
                let function = call.functions.first().expect("only one function is followed").function;
                let mut rows = self.call_rows(function, &item.unread.alias)?;
                if call.ordinality && rows.is_exact() {
                    for ((row, _), number) in rows.0.iter_mut().zip(1..) {
                        *row = row.iter().cloned().chain([("ordinality".into(), Value::Int(number))]).collect();
                    }
                }
                columns(call.alias, rows)
            }
            _ => Rows::unknown(),
        };
        self.spend(rows.0.len() / 16);
        Ok(rows)
    }

    /// The calls in a select list, outside its subqueries.
    fn calls_in<'m>(&self, targets: raw::Targets<'m, D>) -> Vec<&'m raw::FuncCall<'m, D>> {
        struct Calls<'m>(Vec<&'m raw::FuncCall<'m, D>>);
        impl<'m> walk::Visitor<'m, D> for Calls<'m> {
            fn expr(&mut self, node: Expr<'m, D>) -> Result<()> {
                self.0.extend(node.get::<raw::FuncCall<D>>());
                walk::expr(self, node)
            }

            fn select(&mut self, _: &'m raw::SelectStmt<'m, D>) -> Result<()> {
                Ok(())
            }
        }
        let mut calls = Calls(Vec::new());
        // This visitor has no errors.
        let _ = targets.iter().try_for_each(|target| walk::Visitor::expr(&mut calls, target.val));
        calls.0
    }
}

fn without_casts(mut expr: Expr<'_, D>) -> Expr<'_, D> {
    while let Some(cast) = expr.get::<raw::TypeCast<D>>() {
        expr = cast.arg;
    }
    expr
}

fn output_name(target: &raw::ResTarget<'_, D>) -> String {
    let implied = match without_casts(target.val).kind() {
        ExprKind::Column(column) => column.fields.last().and_then(|field| field.name()),
        ExprKind::Func(call) => call.funcname.last(),
        _ => None,
    };
    target.name.or(implied).map_or("?column?".to_owned(), |name| name.to_string())
}
