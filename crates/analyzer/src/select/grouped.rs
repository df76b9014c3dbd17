//! Checks what a grouped query computes above its grouping step, and makes that refer to the step's columns.

use pgloop_nodes::expr::{Aggref, Expr, ExprKind, Exprs, GroupingFunc, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    AttrNumber, ColumnNames, ColumnTypes, GroupRefs, Query, RtIndex, RteSource, TargetList, expand_grouping_sets,
    flatten_join_aliases,
};
use pgloop_nodes::tree::{Mutator, Walk};

use super::locate::{aggregate_level, first_aggregate_of_level};
use crate::from::Naming;
use crate::state::Analyzer;

const MAX_GROUPING_SETS: usize = 4_096;

/// A grouping step, and a pass over one of the clauses above it.
struct Step<'a, 'm, D: Design> {
    analyzer: &'a Analyzer<'a, 'm, D>,
    /// The step's range table entry, if it has keys.
    rel: RtIndex,
    keys: TargetList<'m, D>,
    /// Whether some key is more than a column.
    has_expression_keys: bool,
    /// The keys that every grouping set has; `None` without sets. The others are null in some groups.
    in_every_set: Option<GroupRefs<'m, D>>,
    /// The keys of `in_every_set`, or of a plain GROUP BY, that are Vars.
    fixed_columns: List<'m, &'m Var<'m>, D>,
    /// The tables whose primary keys are known to be among them.
    fixed_tables: OwnedList<'m, RtIndex, D>,
    /// How many subqueries the pass is inside.
    depth: u32,
    in_direct_args: bool,
    /// The first error. One in a `GROUPING` is kept apart, since it takes precedence.
    error: Option<Error>,
    grouping_error: Option<Error>,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "parseCheckAggregates")]
    pub(super) fn apply_grouping(&self) -> Result<()> {
        let (mcx, query) = (self.mcx, self.query);
        let in_every_set = self.keys_of_every_set()?;
        let keys =
            self.without_join_aliases(query.group_clause.get().map(mcx, |key| query.sort_group_entry(key.target_ref)));
        let fixed = keys.iter().filter(|key| in_every_set.is_none_or(|refs| refs.contains(key.sort_group_ref.get())));
        let mut step = Step {
            analyzer: self,
            rel: self.add_group_entry(keys),
            keys,
            has_expression_keys: keys.iter().any(|key| !key.expr.get().is::<Var>()),
            in_every_set,
            fixed_columns: List::collect(mcx, fixed.filter_map(|key| key.expr.get().get::<Var>())),
            fixed_tables: OwnedList::new(),
            depth: 0,
            in_direct_args: false,
            error: None,
            grouping_error: None,
        };
        query.target_list.put(step.apply(query.target_list.clone())?.take(mcx));
        query.having.set(step.apply(query.having.get())?);

        let mut sources = query.range_table.iter().map(|entry| entry.source.get());
        if query.has_aggs.get() && sources.any(|source| matches!(source, RteSource::Cte { self_reference: true, .. })) {
            let location = first_aggregate_of_level(query, 0).unwrap_or_default();
            bail!(INVALID_RECURSION, at location, "aggregate functions are not allowed in a recursive query's recursive term");
        }
        Ok(())
    }

    /// The keys that every grouping set has; `None` without sets. A single set becomes a plain GROUP BY.
    fn keys_of_every_set(&self) -> Result<Option<GroupRefs<'m, D>>> {
        let (query, items) = (self.query, self.query.grouping_sets.get());
        let Some(first) = items.first() else { return Ok(None) };
        let has_keys = !query.group_clause.get().is_empty();
        if items.iter().fold(1, |count, item| item.count().saturating_mul(count)) > MAX_GROUPING_SETS {
            let location = if has_keys { Location::NONE } else { first.location };
            bail!(STATEMENT_TOO_COMPLEX, at location, "too many grouping sets present (maximum {MAX_GROUPING_SETS})");
        }
        let sets = expand_grouping_sets(self.mcx, items, query.group_distinct.get());
        if sets.len() == 1 && has_keys {
            query.grouping_sets.set(List::NIL);
            return Ok(None);
        }
        let shortest = sets.first().unwrap_or_default().iter();
        Ok(Some(List::collect(self.mcx, shortest.filter(|&key| sets.iter().all(|set| set.contains(key))))))
    }

    #[doc(alias = "addRangeTableEntryForGroup")]
    fn add_group_entry(&self, keys: TargetList<'m, D>) -> RtIndex {
        if keys.is_empty() {
            return RtIndex::new(0);
        }
        let mcx = self.mcx;
        let names = ColumnNames::collect(
            mcx,
            keys.iter().map(|key| key.name.get().map_or(name!("?column?"), |name| name.copy_to(mcx))),
        );
        let exprs: Exprs<'m, D> = keys.map(mcx, |key| key.expr.get().copy_to(mcx));
        let types = ColumnTypes::collect(mcx, exprs.iter().map(Expr::full_type));
        self.add_derived(Naming::implied(name!("*GROUP*")), names, types.iter(), RteSource::Group(exprs)).rel
    }

    /// A join's column and the input column that it stands for must count as the same key.
    fn without_join_aliases<T: Walk<'m, D>>(&self, tree: T) -> T {
        if self.joins.is_empty() { tree } else { flatten_join_aliases(self.mcx, self.query, &tree) }
    }
}

impl<'m, D: Design> Step<'_, 'm, D> {
    #[doc(alias = "substitute_grouped_columns")]
    fn apply<T: Walk<'m, D>>(&mut self, clause: T) -> Result<T> {
        let clause = self.analyzer.without_join_aliases(clause).mutate(self.analyzer.mcx, self);
        self.grouping_error.take().or(self.error.take()).map_or(Ok(clause), Err)
    }

    /// The key that `expr` is, and its place. In a subquery, only columns are recognized.
    fn find_key(&self, expr: Expr<'m, D>) -> Option<(usize, u32)> {
        let var = expr.get::<Var>();
        if var.is_none() && (self.depth > 0 || !self.has_expression_keys) {
            return None;
        }
        let is_same = |key: Expr<'m, D>| match (var, key.get::<Var>()) {
            (Some(var), Some(key)) => {
                (var.rel, var.attno, var.levels_up) == (key.rel, key.attno, key.levels_up + self.depth)
            }
            (None, None) => key.equal(&expr),
            _ => false,
        };
        self.keys
            .iter()
            .enumerate()
            .find(|(_, key)| is_same(key.expr.get()))
            .map(|(at, key)| (at, key.sort_group_ref.get()))
    }

    fn step_column(&self, expr: Expr<'m, D>, at: usize, reference: u32) -> Expr<'m, D> {
        let mcx = self.analyzer.mcx;
        let mut var = Var { levels_up: self.depth, ..Var::new(self.rel, at as AttrNumber + 1, expr.full_type()) };
        if self.in_every_set.is_some_and(|refs| !refs.contains(reference)) {
            var.nulling_rels = Bitset::of(mcx, self.rel.get());
        }
        Expr::new(mcx, var)
    }

    /// Whether grouping by a table's primary key gives its columns one value in each group.
    fn is_fixed_table(&mut self, rel: RtIndex) -> bool {
        if self.fixed_tables.contains(rel) {
            return true;
        }
        let Analyzer { mcx, catalog, query, .. } = *self.analyzer;
        let key = query.rte(rel).relation().and_then(|oid| catalog.relation(oid).primary_key());
        let is_fixed = |&attno: &AttrNumber| {
            self.fixed_columns.iter().any(|var| (var.rel, var.attno, var.levels_up) == (rel, attno, 0))
        };
        let fixed = key.is_some_and(|key| !key.deferrable && key.columns.iter().all(is_fixed));
        if fixed {
            self.fixed_tables.lappend(mcx, rel);
        }
        fixed
    }

    #[cold]
    fn ungrouped_error(&self, var: &Var<'m>) -> Error {
        let entry = self.analyzer.query.rte(var.rel);
        let table = entry.names.get().name;
        let system = || Some(self.analyzer.catalog.relation(entry.relation()?).column(var.attno)?.name.as_str());
        let column = match usize::try_from(var.attno - 1) {
            Ok(index) => entry.names.get().columns.nth(index).map(Str::as_str),
            Err(_) => system(),
        };
        let column = column.unwrap_or("*");
        if self.depth > 0 {
            return error!(GROUPING_ERROR, at var.location, "subquery uses ungrouped column \"{table}.{column}\" from outer query");
        }
        let error = error!(GROUPING_ERROR, at var.location,
            "column \"{table}.{column}\" must appear in the GROUP BY clause or be used in an aggregate function");
        if self.in_direct_args {
            return error.with_detail("Direct arguments of an ordered-set aggregate must use only grouped columns.");
        }
        error
    }

    /// An aggregate's arguments are computed below the step; only its direct arguments are above.
    fn aggregate(&mut self, aggregate: &Aggref<'m, D>) -> Expr<'m, D> {
        let mcx = self.analyzer.mcx;
        let outer = std::mem::replace(&mut self.in_direct_args, true);
        let direct_args = aggregate.direct_args.mutate(mcx, self);
        self.in_direct_args = outer;
        Expr::new(mcx, Aggref { direct_args, ..Aggref::copy_to(aggregate, mcx) })
    }

    fn resolve_grouping(&mut self, grouping: &GroupingFunc<'m, D>) {
        let refs = grouping.args.try_map(self.analyzer.mcx, |arg| {
            let is_outer = arg.get::<Var>().is_some_and(|var| var.levels_up != self.depth);
            self.find_key(arg).filter(|_| !is_outer).map(|(_, reference)| reference).ok_or(arg)
        });
        match refs {
            Ok(refs) => grouping.refs.set(refs),
            Err(arg) => {
                self.grouping_error.get_or_insert_with(|| {
                    error!(GROUPING_ERROR, at arg.location(),
                    "arguments to GROUPING must be grouping expressions of the associated query level")
                });
            }
        }
    }
}

impl<'m, D: Design> Mutator<'m, D> for Step<'_, 'm, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        match expr.kind() {
            ExprKind::Aggref(aggregate) if aggregate.levels_up == self.depth => return self.aggregate(aggregate),
            ExprKind::GroupingFunc(grouping) if grouping.levels_up == self.depth => {
                self.resolve_grouping(grouping);
                return expr;
            }
            ExprKind::Var(var) if var.levels_up != self.depth => return expr,
            _ if aggregate_level(expr).is_some_and(|level| level > self.depth) => return expr,
            _ => {}
        }
        if let Some((at, reference)) = self.find_key(expr) {
            return self.step_column(expr, at, reference);
        }
        match expr.kind() {
            ExprKind::Var(var) => {
                if !self.is_fixed_table(var.rel) && self.error.is_none() {
                    self.error = Some(self.ungrouped_error(var));
                }
                expr
            }
            ExprKind::Const(_) | ExprKind::Param(_) => expr,
            _ => expr.mutate_children(self.analyzer.mcx, self),
        }
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        let mcx = self.analyzer.mcx;
        self.depth += 1;
        let query = guard(|| mcx.node(Query::mutate(query, mcx, self)));
        self.depth -= 1;
        query
    }
}
