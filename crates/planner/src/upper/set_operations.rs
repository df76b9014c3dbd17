//! UNION, INTERSECT, EXCEPT and recursive unions.
//!
//! The columns of an operation's result belong to no range table entry, so they are `Var`s of entry 0, by place.

use pgloop_catalog::{CastMethod, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::*;

use super::Unsorted;
use super::columns::target_of;
use super::keys::{can_hash, can_sort, neither_sorts_nor_hashes};
use super::sets::Stages;
use super::steps::{self, above, comparisons};
use crate::cost::{CPU_OPERATOR_COST, CPU_TUPLE_COST, HASH_BYTES, aligned};
use crate::estimate::{estimate_groups, size_subquery};
use crate::level::plan_level;
use crate::order::{operand_pathkeys, pathkeys_contained_in, pathkeys_for_clauses};
use crate::paths::cheapest_for_fraction;
use crate::scan::append::{append_path, merge_append_path};
use crate::scan::rels::build_base_rel;
use crate::scan::simple::subquery_scan_path;
use crate::state::{Cost, Goal, Path, PathKeys, PathRef, Rel, Relids, Root, UpperKind, UpperStep};

const RESULT: RtIndex = RtIndex(0);
/// How often the recursive term is taken to run.
const ITERATIONS: f64 = 10.0;

pub(super) fn plan_set_operations<'m, D: Design>(
    root: Root<'m, D>,
    operation: &'m SetOperation<'m, D>,
) -> Result<Unsorted<'m, D>> {
    root.index_range_table();
    root.classes_are_final.set(true);
    let planner = SetPlanner { root };
    let result = match root.upper.work_table_param.get() {
        Some(_) => planner.recursion(operation)?,
        None => planner.operation(operation)?,
    };
    // ORDER BY can name only the result's columns.
    let labelled = result.columns.iter().zip(&root.query.target_list).map(|(column, written)| {
        root.mcx.node(TargetEntry { sort_group_ref: written.sort_group_ref.clone(), ..column.clone() })
    });
    root.target_list.put(OwnedList::collect(root.mcx, labelled));
    let sort_pathkeys = pathkeys_for_clauses(root, root.query.sort_clause.get(), &root.target_list);
    let after_sort = Stages::only(result.rel.cheapest().target.get());
    Ok(Unsorted { rel: result.rel, sort_pathkeys, after_sort, expands_after_sort: false })
}

/// A planned operand.
struct Input<'m, D: Design> {
    rel: Rel<'m, D>,
    /// Each is labelled with its place.
    columns: TargetList<'m, D>,
    /// For a subquery: its level, whose paths have not yet been made into scans.
    subroot: Option<Root<'m, D>>,
}

struct SetPlanner<'m, D: Design> {
    root: Root<'m, D>,
}

impl<'m, D: Design> SetPlanner<'m, D> {
    fn operation(&self, operation: &'m SetOperation<'m, D>) -> Result<Input<'m, D>> {
        let result = guard(|| match operation.op {
            SetOperator::Union => self.union(operation),
            _ => self.comparison(operation),
        })?;
        result.rel.set_cheapest(self.root.mcx);
        Ok(result)
    }

    /// An operand of `parent`, cast to its column types.
    #[doc(alias = "recurse_set_operations")]
    fn operand(
        &self,
        operand: SetOperand<'m, D>,
        parent: &'m SetOperation<'m, D>,
        wants_order: bool,
    ) -> Result<Input<'m, D>> {
        let (root, mcx) = (self.root, self.root.mcx);
        let inner = match operand.kind() {
            SetOperandKind::RangeTblRef(leaf) => return self.subquery(leaf.rel.get(), parent, wants_order),
            SetOperandKind::SetOperation(inner) => inner,
        };
        let input = self.operation(inner)?;
        if has_same_types(inner, parent) {
            return Ok(input);
        }
        let columns = self.cast_columns(RESULT, input.columns, parent);
        let target = target_of(root, columns);
        input.rel.paths.edit(mcx, |paths| paths.update(mcx, |path| steps::project(root, input.rel, path, target)));
        input.rel.set_cheapest(mcx);
        Ok(Input { columns, ..input })
    }

    fn subquery(&self, index: RtIndex, parent: &'m SetOperation<'m, D>, wants_order: bool) -> Result<Input<'m, D>> {
        let root = self.root;
        let Some(query) = root.rte(index).subquery() else { bail!(INTERNAL_ERROR, "an operand is not a subquery") };
        let rel = build_base_rel(root, index, None);
        let set_operation = wants_order.then_some(parent);
        let goal = Goal { tuple_fraction: root.tuple_fraction.get(), recursive: false, set_operation };
        let subroot = plan_level(root.glob, query, Some(root), goal)?;
        rel.base().subroot.set(Some(subroot));
        let columns = self.cast_columns(index, subroot.target_list.get(), parent);
        rel.target.set(target_of(root, columns));
        size_subquery(root, rel);
        Ok(Input { rel, columns, subroot: Some(subroot) })
    }

    /// Gives a subquery its paths, in the order `pathkeys` too if there is one. Returns how many distinct rows it has.
    #[doc(alias = "build_setop_child_paths")]
    fn finish(&self, input: &Input<'m, D>, pathkeys: PathKeys<'m, D>) -> f64 {
        let (root, rel) = (self.root, input.rel);
        let Some(subroot) = input.subroot else { return rel.rows.get() };
        let (result, query) = (subroot.final_rel(), subroot.query);
        let order = subroot.upper.set_operation_pathkeys.get().filter(|_| !pathkeys.is_empty());
        // The cheapest path keeps its pathkeys, or a sorted path of nearly the same cost would displace it.
        let scan = |path| {
            let own = if order.is_some() { operand_pathkeys(root, path, pathkeys) } else { List::NIL };
            rel.add_path(root.mcx, subquery_scan_path(root, rel, path, own, Relids::EMPTY))
        };
        scan(result.cheapest());
        if let Some(order) = order {
            let sorted =
                |path| steps::ordered(subroot, result, path, result.cheapest(), order, subroot.limit_tuples.get());
            result.paths.iter().filter_map(sorted).for_each(scan);
        }
        rel.set_cheapest(root.mcx);
        let rows = rel.cheapest().rows;
        if query.has_aggs.get() || !query.group_clause.get().is_empty() || !query.distinct_clause.get().is_empty() {
            return rows;
        }
        let values = query.target_list.iter().filter(|entry| !entry.junk.get()).map(|entry| entry.expr.get());
        estimate_groups(subroot, List::collect(root.mcx, values), rows)
    }

    /// The columns `source` of `rel`, cast to the types of `operation`. A subquery's constants are copied up, not made
    /// Vars.
    #[doc(alias = "generate_setop_tlist")]
    fn cast_columns(
        &self,
        rel: RtIndex,
        source: TargetList<'m, D>,
        operation: &SetOperation<'m, D>,
    ) -> TargetList<'m, D> {
        let values = source.iter().zip(operation.columns.iter()).map(|(entry, wanted)| {
            let value = entry.expr.get();
            let column = || Expr::new(self.root.mcx, Var::new(rel, entry.resno.get(), value.full_type()));
            cast(self.root, if rel != RESULT && value.is::<Const>() { value } else { column() }, wanted)
        });
        self.labelled(values)
    }

    fn labelled(&self, values: impl Iterator<Item = Expr<'m, D>>) -> TargetList<'m, D> {
        let entries = values.zip(&self.root.query.target_list).zip(1..).map(|((value, written), place)| {
            let entry = self.root.mcx.node(TargetEntry::new(value, place, written.name.get(), false));
            entry.sort_group_ref.set(place as u32);
            entry
        });
        List::collect(self.root.mcx, entries)
    }

    /// An empty relation for the result of `operation`, and the clauses that compare its columns.
    fn result_of(&self, operation: &SetOperation<'m, D>) -> (Input<'m, D>, SortGroupClauses<'m, D>) {
        let (root, mcx) = (self.root, self.root.mcx);
        let columns =
            self.labelled(operation.columns.iter().zip(1..).map(|(ty, at)| Expr::new(mcx, Var::new(RESULT, at, ty))));
        let rel = root.new_upper_rel(UpperKind::SetOperation);
        rel.target.set(target_of(root, columns));
        let clauses = operation.group_clauses.iter().zip(1..);
        let clauses = clauses.map(|(clause, target_ref)| mcx.node(SortGroupClause { target_ref, ..*clause }));
        (Input { rel, columns, subroot: None }, List::collect(mcx, clauses))
    }

    /// The operands of `operation` and of the unions under it that it makes redundant.
    fn union_inputs(&self, operation: &'m SetOperation<'m, D>) -> Result<Buffer<'m, Input<'m, D>>> {
        let mcx = self.root.mcx;
        let (mut inputs, mut pending) = (Buffer::new(), OwnedList::of(mcx, [operation.left, operation.right]));
        while let Some(operand) = pending.remove(mcx, 0) {
            match operand.get::<SetOperation<D>>() {
                Some(inner)
                    if inner.op == operation.op
                        && (inner.all || !operation.all)
                        && has_same_types(inner, operation) =>
                {
                    pending.lcons(mcx, inner.right);
                    pending.lcons(mcx, inner.left);
                }
                _ => inputs.push(mcx, self.operand(operand, operation, !operation.all)?),
            }
        }
        Ok(inputs)
    }

    #[doc(alias = "generate_union_paths")]
    fn union(&self, operation: &'m SetOperation<'m, D>) -> Result<Input<'m, D>> {
        let (root, mcx) = (self.root, self.root.mcx);
        let inputs = self.union_inputs(operation)?;
        let (result, clauses) = self.result_of(operation);
        let (rel, sorts) = (result.rel, !operation.all && can_sort(clauses));
        let order = if sorts { pathkeys_for_clauses(root, clauses, result.columns) } else { List::NIL };
        inputs.iter().for_each(|input| _ = self.finish(input, order));
        let cheapest = List::collect(mcx, inputs.iter().map(|input| input.rel.cheapest()));
        let all = mcx.node(append_path(root, rel, cheapest, List::NIL, Relids::EMPTY));
        // The estimate assumes that there are no duplicates.
        rel.rows.set(all.rows);
        if operation.all {
            rel.add_shared_path(mcx, all);
            let fraction = root.tuple_fraction.get();
            if fraction > 0.0 {
                let quick = List::collect(mcx, inputs.iter().map(|input| cheapest_for_fraction(input.rel, fraction)));
                rel.add_path(mcx, append_path(root, rel, quick, List::NIL, Relids::EMPTY));
            }
            return Ok(result);
        }
        if can_hash(clauses) {
            rel.add_path(mcx, steps::hashed_distinct(rel, all, clauses, all.rows));
        }
        if sorts {
            let sorted = if order.is_empty() { all } else { steps::sort(root, rel, all, order, None) };
            rel.add_path(mcx, steps::unique(rel, sorted, order.len(), all.rows));
            let presorted = List::collect(mcx, inputs.iter().map_while(|input| in_order(input.rel, order)));
            if !order.is_empty() && presorted.len() == inputs.len() {
                let merged = mcx.node(merge_append_path(root, rel, presorted, order, Relids::EMPTY));
                rel.add_path(mcx, steps::unique(rel, merged, order.len(), all.rows));
            }
        }
        if rel.paths.is_empty() { Err(neither_sorts_nor_hashes("UNION")) } else { Ok(result) }
    }

    /// INTERSECT or EXCEPT.
    #[doc(alias = "generate_nonunion_paths")]
    fn comparison(&self, operation: &'m SetOperation<'m, D>) -> Result<Input<'m, D>> {
        let (root, mcx, op, all) = (self.root, self.root.mcx, operation.op, operation.all);
        // All rows of both operands will be read.
        let tuple_fraction = root.tuple_fraction.replace(0.0);
        let (left, right) =
            (self.operand(operation.left, operation, true)?, self.operand(operation.right, operation, true)?);
        let (result, clauses) = self.result_of(operation);
        let order = if can_sort(clauses) { pathkeys_for_clauses(root, clauses, result.columns) } else { List::NIL };
        let mut sides = [&left, &right].map(|input| (input, self.finish(input, order)));
        root.tuple_fraction.set(tuple_fraction);
        // The first input fills the hash table.
        if op == SetOperator::Intersect && sides[0].1 > sides[1].1 {
            sides.reverse();
        }
        let ([(first, groups), (second, _)], rel) = (sides, result.rel);
        let rows = match (all, op) {
            (false, _) => groups,
            (true, SetOperator::Intersect) => first.rel.cheapest().rows.min(second.rel.cheapest().rows),
            (true, _) => first.rel.cheapest().rows,
        };
        rel.rows.set(rows);
        let compare = |left: PathRef<'m, D>, right: PathRef<'m, D>, hashed: bool| {
            let total = left.total_cost() + right.total_cost() + comparisons(left.rows + right.rows, clauses.len());
            let startup = if hashed { total } else { left.startup_cost() + right.startup_cost() };
            let cost = Cell::new(Cost { startup, total: total + CPU_OPERATOR_COST * rows });
            let (target, pathkeys) = (rel.target.clone(), if hashed { List::NIL } else { left.pathkeys });
            Path {
                rows,
                cost,
                target,
                pathkeys,
                ..above(rel, left, UpperStep::SetOp { right, op, all, hashed, clauses })
            }
        };
        let fits = groups * (aligned(first.rel.cheapest().width()) + 16.0) <= HASH_BYTES;
        if can_hash(clauses) && (fits || !can_sort(clauses)) {
            rel.add_path(mcx, compare(first.rel.cheapest(), second.rel.cheapest(), true));
        }
        if can_sort(clauses) {
            let [left, right] = [first, second].map(|input| self.sorted(input, clauses, order));
            rel.add_path(mcx, compare(left, right, false));
        }
        let name = if op == SetOperator::Intersect { "INTERSECT" } else { "EXCEPT" };
        if rel.paths.is_empty() { Err(neither_sorts_nor_hashes(name)) } else { Ok(result) }
    }

    fn sorted(&self, input: &Input<'m, D>, clauses: SortGroupClauses<'m, D>, order: PathKeys<'m, D>) -> PathRef<'m, D> {
        in_order(input.rel, order).unwrap_or_else(|| {
            let (own, cheapest) = (pathkeys_for_clauses(self.root, clauses, input.columns), input.rel.cheapest());
            let is_sorted = pathkeys_contained_in(own, cheapest.pathkeys);
            if is_sorted { cheapest } else { steps::sort(self.root, input.rel, cheapest, own, None) }
        })
    }

    #[doc(alias = "generate_recursion_path")]
    fn recursion(&self, operation: &'m SetOperation<'m, D>) -> Result<Input<'m, D>> {
        let root = self.root;
        let plan = |operand| {
            let input = self.operand(operand, operation, false)?;
            self.finish(&input, List::NIL);
            Ok::<_, Error>(input.rel.cheapest())
        };
        let start = plan(operation.left)?;
        root.non_recursive_path.set(Some(start));
        let right = plan(operation.right)?;
        let (result, clauses) = self.result_of(operation);
        if !can_hash(clauses) {
            let error = error!(FEATURE_NOT_SUPPORTED, "could not implement recursive UNION");
            return Err(error.with_detail("All column datatypes must be hashable."));
        }
        let rows = start.rows + ITERATIONS * right.rows;
        let path = above(result.rel, start, UpperStep::RecursiveUnion { right, clauses });
        let path = Path { rows, target: result.rel.target.clone(), pathkeys: List::NIL, ..path };
        path.target.get().width.set(start.width().max(right.width()));
        result.rel.add_path(root.mcx, path.charged(0.0, ITERATIONS * right.total_cost() + CPU_TUPLE_COST * rows));
        result.rel.set_cheapest(root.mcx);
        Ok(result)
    }
}

fn in_order<'m, D: Design>(rel: Rel<'m, D>, order: PathKeys<'m, D>) -> Option<PathRef<'m, D>> {
    rel.cheapest_with_order(order, Relids::EMPTY, crate::paths::Criterion::Total)
}

fn has_same_types<'m, D: Design>(first: &SetOperation<'m, D>, second: &SetOperation<'m, D>) -> bool {
    first.columns.types == second.columns.types && first.columns.collations == second.columns.collations
}

/// An implicit cast, which the analyzer has found to exist.
fn cast<'m, D: Design>(root: Root<'m, D>, arg: Expr<'m, D>, to: FullType) -> Expr<'m, D> {
    let (mcx, catalog) = (root.mcx, root.catalog);
    if (arg.type_oid(), arg.collation()) == (to.oid, to.collation) {
        return arg;
    }
    let (from, result_type) = (catalog.base_type(arg.type_oid()), to.oid);
    let (collation, form, location) = (Cell::new(to.collation), CoercionForm::ImplicitCast, Location::NONE);
    let method = catalog.find_cast(from, to.oid).filter(|_| from != to.oid).map(|cast| (cast.method, cast.function));
    match (method, catalog.element_type(from).zip(catalog.element_type(to.oid))) {
        (Some((CastMethod::Function, function)), _) => {
            // A cast function may also take a type modifier, and whether the cast was written.
            let extras = [(oids::INT4, Datum::Int(-1)), (oids::BOOL, Datum::Bool(false))].into_iter();
            let extras = extras.map(|(oid, value)| Expr::new(mcx, Const::new(FullType::plain(oid), value)));
            let args =
                List::collect(mcx, [arg].into_iter().chain(extras).take(catalog.function(function).arg_types.len()));
            let input_collation = Cell::new(arg.collation());
            let (returns_set, variadic) = (false, false);
            Expr::new(
                mcx,
                FuncExpr {
                    function,
                    result_type,
                    returns_set,
                    variadic,
                    form,
                    collation,
                    input_collation,
                    args,
                    location,
                },
            )
        }
        (Some((CastMethod::InOut, _)), _) => {
            Expr::new(mcx, CoerceViaIo { arg, result_type, collation, form, location })
        }
        (None, Some((own, wanted))) if own != wanted => {
            let element = Expr::new(mcx, CaseTestExpr { ty: FullType::plain(own) });
            let element_cast = cast(root, element, FullType::plain(wanted));
            Expr::new(mcx, ArrayCoerceExpr { arg, element_cast, result_type, typmod: -1, collation, form, location })
        }
        _ => Expr::new(mcx, RelabelType { arg, result_type, typmod: -1, collation, form, location }),
    }
}
