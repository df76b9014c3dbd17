//! Rewrites a node's expressions in terms of its inputs.

use pgloop_base::abort;
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RtIndex, TargetEntry, TargetList};
use pgloop_nodes::tree::{Mutator, Step, Walk, visit};

use super::Level;
use crate::upper::ungrouped;

/// From here on, OIDs are of a schema's own objects.
const FIRST_USER_OID: Oid = Oid(16_384);

/// The columns of one input, ready to be searched.
#[derive(Clone, Copy)]
pub(super) struct Input<'m, D: Design> {
    side: RtIndex,
    targets: TargetList<'m, D>,
    /// The relation and number of each column that is a plain `Var`, and its place.
    vars: &'m [(RtIndex, AttrNumber, AttrNumber)],
    /// Whether a whole expression can be taken from it.
    has_computed: bool,
}

impl<'m, D: Design> Input<'m, D> {
    #[doc(alias = "build_tlist_index")]
    pub(super) fn new(mcx: Mcx<'m, D>, side: RtIndex, targets: TargetList<'m, D>) -> Self {
        let mut vars = Buffer::with_capacity(mcx, targets.len());
        for entry in targets {
            if let ExprKind::Var(var) = entry.expr.get().kind() {
                vars.push(mcx, (var.rel, var.attno, entry.resno.get()));
            }
        }
        Input { side, targets, has_computed: vars.len() < targets.len(), vars: vars.into_slice() }
    }

    /// For an input whose computed columns were computed from other rows than the node sees.
    pub(super) fn only_columns(self) -> Self {
        Input { has_computed: false, ..self }
    }

    fn find(&self, matches: impl Fn(&TargetEntry<'m, D>) -> bool) -> Option<(RtIndex, AttrNumber)> {
        self.targets.iter().find(|entry| matches(entry)).map(|entry| (self.side, entry.resno.get()))
    }
}

pub(super) struct Resolver<'a, 'm, D: Design> {
    level: Level<'a, 'm, D>,
    /// With none, every column is of a relation that the node reads itself.
    inputs: &'a [Input<'m, D>],
    /// A relation that the node reads itself, although it has inputs.
    own: Option<RtIndex>,
    /// How often the expressions will be evaluated.
    calls: f64,
}

impl<'a, 'm, D: Design> Level<'a, 'm, D> {
    pub(super) fn resolver<'i>(self, inputs: &'i [Input<'m, D>], calls: f64) -> Resolver<'i, 'm, D>
    where
        'a: 'i,
    {
        Resolver { level: self, inputs, own: None, calls }
    }

    #[inline(always)]
    fn note_function(self, expr: Expr<'m, D>) {
        let function = match expr.kind() {
            ExprKind::FuncExpr(call) => call.function,
            ExprKind::OpExpr(call) => call.function,
            ExprKind::Aggref(call) => call.function,
            ExprKind::WindowFunc(call) => call.function,
            _ => return,
        };
        if function >= FIRST_USER_OID {
            self.statement.functions.lappend(self.root.mcx, function);
        }
    }
}

impl<'m, D: Design> Resolver<'_, 'm, D> {
    pub(super) fn owning(self, rel: RtIndex) -> Self {
        Resolver { own: Some(rel), ..self }
    }

    #[inline]
    #[doc(alias("fix_scan_expr", "fix_upper_expr", "fix_join_expr"))]
    pub(super) fn apply<T: Walk<'m, D>>(&mut self, tree: T) -> T {
        if self.inputs.is_empty() && self.level.offset == 0 && !visit(&tree, |expr| self.survey(expr)) {
            return tree;
        }
        tree.mutate(self.level.root.mcx, self)
    }

    #[inline]
    pub(super) fn update<T: Walk<'m, D> + Copy>(&mut self, tree: &Cell<T>) {
        tree.set(self.apply(tree.get()));
    }

    /// A scan of the first level usually has nothing to change, and is then not copied.
    #[inline(always)]
    fn survey(&self, expr: Expr<'m, D>) -> Step {
        match expr.kind() {
            ExprKind::Var(_) | ExprKind::Const(_) => Step::Skip,
            ExprKind::PlaceHolderVar(_) | ExprKind::Aggref(_) => Step::Stop,
            ExprKind::Param(Param { kind: ParamKind::MultiExpr, .. }) => Step::Stop,
            ExprKind::SubPlan(SubPlan { alternative: Some(_), .. }) => Step::Stop,
            _ => {
                self.level.note_function(expr);
                Step::Descend
            }
        }
    }

    /// The targets of a node with one input. Sort and group keys are matched by reference number, since a volatile
    /// expression can appear twice with different values.
    pub(super) fn targets(&mut self, targets: TargetList<'m, D>) -> TargetList<'m, D> {
        let mcx = self.level.root.mcx;
        targets.map(mcx, |entry| {
            let (value, label) = (entry.expr.get(), entry.sort_group_ref.get());
            let is_key =
                |column: &TargetEntry<'m, D>| column.sort_group_ref.get() == label && column.expr.get().equal(&value);
            let key =
                self.inputs.first().filter(|_| label != 0 && !value.is::<Var>()).and_then(|input| input.find(is_key));
            let expr = Cell::new(key.map(|key| self.column(key, value)).unwrap_or_else(|| self.expr(value)));
            mcx.node(TargetEntry { expr, ..entry.clone() })
        })
    }

    fn column(&self, (side, place): (RtIndex, AttrNumber), value: Expr<'m, D>) -> Expr<'m, D> {
        Expr::new(self.level.root.mcx, Var { syntactic_rel: RtIndex(0), ..Var::new(side, place, value.full_type()) })
    }

    #[doc(alias = "search_indexed_tlist_for_var")]
    fn var(&self, var: &Var<'m>) -> Expr<'m, D> {
        let (rel, attno) = if self.inputs.is_empty() || self.own == Some(var.rel) || var.rel.is_special() {
            (self.level.flat(var.rel), var.attno)
        } else {
            let found = self.inputs.iter().find_map(|input| {
                let column = input.vars.iter().find(|&&(rel, attno, _)| (rel, attno) == (var.rel, var.attno))?;
                Some((input.side, column.2))
            });
            found.unwrap_or_else(|| missing(var.rel, var.attno))
        };
        Expr::new(self.level.root.mcx, Var { rel, attno, syntactic_rel: self.level.flat(var.syntactic_rel), ..*var })
    }

    /// The parameter that a multi-column assignment's subplan sets.
    fn assigned(&self, param: &Param) -> Option<Expr<'m, D>> {
        let (_, columns) = self.level.root.upper.assignments.iter().find(|(id, _)| *id == param.id >> 16)?;
        columns.nth((param.id & 0xffff) as usize - 1)
    }

    /// GROUPING never evaluates its arguments, so each becomes the input's key column, or a null if there is none.
    fn grouping(&self, call: &GroupingFunc<'m, D>) -> Expr<'m, D> {
        let mcx = self.level.root.mcx;
        let keys = call.args.iter().zip(call.refs.get()).map(|(arg, label)| {
            let key = self.inputs.first().and_then(|input| input.find(|column| column.sort_group_ref.get() == label));
            key.map_or_else(|| Expr::new(mcx, Const::null(arg.full_type())), |key| self.column(key, arg))
        });
        Expr::new(mcx, GroupingFunc { args: List::collect(mcx, keys), ..call.clone() })
    }

    fn extreme(&self, call: &Aggref<'m, D>) -> Option<Expr<'m, D>> {
        let (arg, mut extremes) = (call.args.single()?.expr.get(), self.level.root.upper.extremes.get().iter());
        extremes
            .find(|extreme| extreme.function == call.function && extreme.arg.equal(&arg))
            .map(|extreme| extreme.param)
    }

    #[doc(alias = "fix_alternative_subplan")]
    fn cheaper(&self, plain: &'m SubPlan<'m, D>, hashed: &'m SubPlan<'m, D>) -> Expr<'m, D> {
        let (mcx, statement) = (self.level.root.mcx, self.level.statement);
        let cost = |call: &SubPlan<'m, D>| call.startup_cost + self.calls * call.cost_per_call;
        let (chosen, rejected) = if cost(hashed) <= cost(plain) { (hashed, plain) } else { (plain, hashed) };
        statement.chosen.update(|ids| ids.with(mcx, chosen.plan_id as usize));
        statement.rejected.update(|ids| ids.with(mcx, rejected.plan_id as usize));
        Expr::new(mcx, SubPlan { alternative: None, ..chosen.clone() })
    }
}

impl<'m, D: Design> Mutator<'m, D> for Resolver<'_, 'm, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        let mcx = self.level.root.mcx;
        match expr.kind() {
            ExprKind::Var(var) => return self.var(var),
            ExprKind::Const(_) => return expr.mutate_children(mcx, self),
            ExprKind::PlaceHolderVar(placeholder) => {
                let is_same = |column: &TargetEntry<'m, D>| {
                    column.expr.get().get::<PlaceHolderVar<D>>().is_some_and(|own| own.id == placeholder.id)
                };
                let found = self.inputs.iter().find_map(|input| input.find(is_same));
                return found
                    .map(|found| self.column(found, expr))
                    .unwrap_or_else(|| guard(|| self.expr(placeholder.arg)));
            }
            _ => {}
        }
        let mut computing = self.inputs.iter().filter(|input| input.has_computed);
        if let Some(found) = computing.find_map(|input| input.find(|column| column.expr.get().equal(&expr))) {
            return self.column(found, expr);
        }
        match expr.kind() {
            ExprKind::Param(param) if param.kind == ParamKind::MultiExpr => self.assigned(param).unwrap_or(expr),
            ExprKind::Param(_) => expr,
            ExprKind::GroupingFunc(call) => self.grouping(call),
            ExprKind::Aggref(call) if let Some(param) = self.extreme(call) => param,
            ExprKind::SubPlan(plain) if let Some(hashed) = plain.alternative.and_then(Expr::get) => {
                self.cheaper(plain, hashed).mutate_children(mcx, self)
            }
            ExprKind::CurrentOfExpr(test) => {
                Expr::new(mcx, CurrentOfExpr { rel: self.level.flat(test.rel), ..test.clone() })
            }
            _ => {
                self.level.note_function(expr);
                expr.mutate_children(mcx, self)
            }
        }
    }
}

impl<'m, D: Design> Level<'_, 'm, D> {
    /// What a node with grouping sets computes, as its input has it: with no set yet nulling a column.
    pub(super) fn before_grouping<T: Walk<'m, D>>(self, tree: T) -> T {
        pgloop_nodes::tree::replace(self.root.mcx, &tree, |expr| Some(ungrouped(self.root, expr)))
    }
}

#[cold]
fn missing(rel: RtIndex, attno: AttrNumber) -> ! {
    abort::raise(error!(INTERNAL_ERROR, "column {attno} of relation {} is not among a plan node's inputs", rel.0))
}
