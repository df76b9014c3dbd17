//! Calls of aggregates and of `GROUPING`: their arguments, and the query level that they belong to.

use pgloop_nodes::expr::{Aggref, Expr, ExprKind, Exprs, GroupingFunc};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, Query, RteSource, SortGroupClauses, TargetEntry};
use pgloop_nodes::raw;
use pgloop_nodes::tree::{CONTINUE, Flow, STOP, Visitor, Walk};

use super::Targets;
use super::locate::{aggregate_level, first_aggregate_of_level, first_var_of_level};
use super::sort::{Keys, entry_for};
use crate::state::{Analyzer, Clause};

/// The result of `GROUPING` is an `int4` with a bit for each argument.
const MAX_GROUPING_ARGUMENTS: usize = 31;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// Completes `call` with its `args`. Under WITHIN GROUP, the last of those are the ones that `order` sorts.
    #[doc(alias = "transformAggregateCall")]
    pub(crate) fn aggregate_call(
        &self,
        mut call: Aggref<'m, D>,
        args: Exprs<'m, D>,
        order: raw::SortList<'m, D>,
        distinct: bool,
    ) -> Result<Expr<'m, D>> {
        let mcx = self.mcx;
        let direct_count = if call.within_group { args.len() - order.len() } else { 0 };
        let targets = Targets::new();
        for (resno, arg) in (1..=AttrNumber::MAX).zip(args.iter().skip(direct_count)) {
            targets.lappend(mcx, mcx.node(TargetEntry::new(arg, resno, None, false)));
        }
        if call.within_group {
            let mut keys = OwnedList::new();
            targets
                .iter()
                .zip(order)
                .try_for_each(|(entry, item)| self.add_sort_key(&mut keys, entry, &targets, item))?;
            (call.direct_args, call.order_by) = (args.copy_range(mcx, 0..direct_count).share(), keys.share());
        } else if !order.is_empty() {
            call.order_by = self.sort_keys(order, Keys::of_input(&targets, Clause::OrderBy))?;
        }
        if distinct {
            call.distinct = self.distinct_argument_keys(&targets, call.order_by)?;
        }
        call.args = targets.get();
        let aggregated = call.args.iter().filter(|entry| !entry.junk.get()).map(|entry| entry.expr.get());
        call.arg_types = List::collect(mcx, call.direct_args.iter().chain(aggregated).map(Expr::type_oid));

        call.levels_up = owning_level(&call.args, call.filter, call.location)?;
        check_direct_args(&call)?;
        self.level(call.levels_up).accept_aggregate("aggregate functions", call.location)?;
        Ok(Expr::new(mcx, call))
    }

    fn distinct_argument_keys(
        &self,
        targets: &Targets<'m, D>,
        order: SortGroupClauses<'m, D>,
    ) -> Result<SortGroupClauses<'m, D>> {
        let keys = self.distinct_keys(targets, order, |location| {
            error!(INVALID_COLUMN_REFERENCE, at location, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
        })?;
        if let Some(key) = keys.iter().find(|key| key.ordering.is_none()) {
            let arg = entry_for(key, targets).expr.get();
            let error = self.unsortable_error(arg.type_oid(), arg.location());
            return Err(error.with_detail("Aggregates with DISTINCT must be able to sort their inputs."));
        }
        Ok(keys)
    }

    #[doc(alias = "transformGroupingFunc")]
    pub(crate) fn grouping_func(&self, raw: &raw::GroupingFunc<'m, D>) -> Result<Expr<'m, D>> {
        let location = raw.location;
        if raw.args.len() > MAX_GROUPING_ARGUMENTS {
            bail!(TOO_MANY_ARGUMENTS, at location, "GROUPING must have fewer than {} arguments", MAX_GROUPING_ARGUMENTS + 1);
        }
        let args = raw.args.try_map(self.mcx, |arg| self.expr(arg))?;
        let levels_up = owning_level(&args, None, location)?;
        self.level(levels_up).accept_aggregate("grouping operations", location)?;
        Ok(Expr::new(self.mcx, GroupingFunc { args, refs: Cell::default(), levels_up, location }))
    }

    /// Makes this level an aggregating one, if the clause that it is in allows that.
    #[inline]
    fn accept_aggregate(&self, what: &str, location: Location) -> Result<()> {
        use Clause::*;
        match self.clause.get() {
            SelectTarget | Having | OrderBy | DistinctOn | WindowPartition | WindowOrder => {
                self.query.has_aggs.set(true);
                Ok(())
            }
            FromSubquery => {
                bail!(GROUPING_ERROR, at location, "{what} are not allowed in FROM clause of their own query level")
            }
            clause => bail!(GROUPING_ERROR, at location, "{what} are not allowed in {}", clause.place()),
        }
    }
}

/// An aggregate belongs to the innermost level that its arguments and its filter refer to.
#[doc(alias = "check_agg_arguments")]
fn owning_level<'m, D: Design>(
    args: &impl Walk<'m, D>,
    filter: Option<Expr<'m, D>>,
    location: Location,
) -> Result<u32> {
    let mut nearest = Nearest::default();
    nearest.search(args)?;
    nearest.search(&filter)?;
    let level = nearest.var.into_iter().chain(nearest.aggregate).min().unwrap_or(0);
    if nearest.aggregate == Some(level) {
        return Err(nested_error(first_aggregate_of_level(args, level).or(first_aggregate_of_level(&filter, level))));
    }
    nearest.check_ctes(level, location)?;
    Ok(level)
}

fn check_direct_args<D: Design>(call: &Aggref<'_, D>) -> Result<()> {
    let mut nearest = Nearest::default();
    nearest.search(&call.direct_args)?;
    if let Some(level) = nearest.var.filter(|&level| level < call.levels_up) {
        bail!(GROUPING_ERROR, at first_var_of_level(&call.direct_args, level).unwrap_or_default(),
            "outer-level aggregate cannot contain a lower-level variable in its direct arguments");
    }
    if let Some(level) = nearest.aggregate.filter(|&level| level <= call.levels_up) {
        return Err(nested_error(first_aggregate_of_level(&call.direct_args, level)));
    }
    nearest.check_ctes(call.levels_up, call.location)
}

#[cold]
fn nested_error(location: Option<Location>) -> Error {
    error!(GROUPING_ERROR, at location.unwrap_or_default(), "aggregate function calls cannot be nested")
}

/// The innermost levels, counted from an aggregate call, that things in its arguments belong to.
#[derive(Default)]
struct Nearest<'m> {
    var: Option<u32>,
    aggregate: Option<u32>,
    cte: Option<(u32, Str<'m>)>,
    /// How many subqueries the search is inside.
    depth: u32,
    error: Option<Error>,
}

impl<'m> Nearest<'m> {
    #[inline]
    fn search<D: Design>(&mut self, tree: &impl Walk<'m, D>) -> Result<()> {
        let _ = tree.walk(self);
        self.error.take().map_or(Ok(()), Err)
    }

    /// The innermost of `known` and `levels_up`, which is counted from the current subquery. Levels inside the
    /// aggregate's own arguments are ignored.
    #[inline]
    fn nearer(&self, known: Option<u32>, levels_up: u32) -> Option<u32> {
        levels_up.checked_sub(self.depth).into_iter().chain(known).min()
    }

    #[inline]
    fn check_ctes(&self, level: u32, location: Location) -> Result<()> {
        match self.cte {
            Some((own, name)) if own < level => {
                Err(error!(FEATURE_NOT_SUPPORTED, at location, "outer-level aggregate cannot use a nested CTE")
                    .with_detail(format!("CTE \"{name}\" is below the aggregate's semantic level.")))
            }
            _ => Ok(()),
        }
    }
}

impl<'m, D: Design> Visitor<'m, D> for Nearest<'m> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow {
        let returns_set = match expr.kind() {
            ExprKind::Var(var) => {
                self.var = self.nearer(self.var, var.levels_up);
                return CONTINUE;
            }
            ExprKind::WindowFunc(call) if self.depth == 0 => {
                self.error = Some(
                    error!(GROUPING_ERROR, at call.location, "aggregate function calls cannot contain window function calls"),
                );
                return STOP;
            }
            ExprKind::FuncExpr(call) => call.returns_set,
            ExprKind::OpExpr(call) => call.returns_set,
            _ => false,
        };
        if returns_set && self.depth == 0 {
            let error = error!(FEATURE_NOT_SUPPORTED, at expr.location(), "aggregate function calls cannot contain set-returning function calls");
            self.error =
                Some(error.with_hint("You might be able to move the set-returning function into a LATERAL FROM item."));
            return STOP;
        }
        if let Some(levels_up) = aggregate_level(expr) {
            self.aggregate = self.nearer(self.aggregate, levels_up);
        }
        expr.walk_children(self)
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> Flow {
        self.depth += 1;
        for entry in query.range_table.iter() {
            if let RteSource::Cte { name, levels_up, .. } = entry.source.get()
                && let Some(level) = levels_up.checked_sub(self.depth)
                && self.cte.is_none_or(|(known, _)| level < known)
            {
                self.cte = Some((level, name));
            }
        }
        let flow = guard(|| Query::walk(query, self));
        self.depth -= 1;
        flow
    }
}
