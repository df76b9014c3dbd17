//! Puts a step's target on its paths, in stages where it has set-returning calls.
//!
//! Only a ProjectSet expands a set, and only a call at the very top of one of its targets. So `f(g(x)) + 1`, with two
//! such functions, takes four stages: `x`, `g(x)`, `f(g(x))`, and the sum.

use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{CONTINUE, Flow, Step, Visitor, visit};

use super::columns::{Inputs, TargetBuilder};
use super::steps::{self, same_exprs};
use crate::scan::append::combine_members;
use crate::state::{PathKind, PathRef, PathTarget, Rel, Root, Target, live_children};
use crate::translate::to_descendant;

/// A step's target, as what the step itself computes and the projections above it.
#[derive(Clone, Copy)]
pub(super) struct Stages<'m, D: Design> {
    first: Target<'m, D>,
    later: List<'m, &'m Stage<'m, D>, D>,
}

struct Stage<'m, D: Design> {
    target: Target<'m, D>,
    expands: bool,
}

impl<'m, D: Design> Stages<'m, D> {
    pub(super) fn only(target: Target<'m, D>) -> Self {
        Stages { first: target, later: List::NIL }
    }

    /// What is in `input` has been computed already, sets included.
    #[inline(always)]
    #[doc(alias = "split_pathtarget_at_srfs")]
    pub(super) fn split(root: Root<'m, D>, target: Target<'m, D>, input: Option<Target<'m, D>>) -> Self {
        if !root.query.has_target_srfs.get() || input.is_some_and(|input| std::ptr::eq(input, target)) {
            return Stages::only(target);
        }
        Splitter { root, whole: target, input }.stages()
    }

    pub(super) fn first(&self) -> Target<'m, D> {
        self.first
    }

    pub(super) fn last(&self) -> Target<'m, D> {
        self.later.last().map_or(self.first, |stage| stage.target)
    }

    /// Adds the later stages to paths that compute the first.
    #[inline(always)]
    #[doc(alias = "adjust_paths_for_srfs")]
    pub(super) fn expand(&self, root: Root<'m, D>, rel: Rel<'m, D>) {
        if !self.later.is_empty() {
            self.add_later(root, rel);
        }
    }

    #[cold]
    fn add_later(&self, root: Root<'m, D>, rel: Rel<'m, D>) {
        let mut finish = |path: PathRef<'m, D>| {
            let finished = self.later.iter().fold(path, |path, stage| match stage.expands {
                true => steps::project_set(root, rel, path, stage.target),
                false => steps::project(root, rel, path, stage.target),
            });
            for cheapest in [&rel.cheapest_startup, &rel.cheapest_total] {
                cheapest.update(|known| known.map(|known| if std::ptr::eq(known, path) { finished } else { known }));
            }
            finished
        };
        rel.paths.edit(root.mcx, |paths| paths.update(root.mcx, &mut finish));
    }

    /// Applies the target to the top scan or join, whose paths have so far given only Vars and placeholders.
    #[doc(alias = "apply_scanjoin_target_to_paths")]
    pub(super) fn apply_to_scan_join(&self, root: Root<'m, D>, rel: Rel<'m, D>) {
        self.apply(root, rel, same_exprs(rel.target.get(), self.first));
    }

    fn apply(&self, root: Root<'m, D>, rel: Rel<'m, D>, is_computed: bool) {
        if rel.base.as_ref().is_some_and(|base| base.partitioning.get().is_some()) && !rel.is_dummy() {
            return guard(|| self.apply_to_partitions(root, rel, is_computed));
        }
        rel.paths.edit(root.mcx, |paths| {
            paths.update(root.mcx, |path| {
                let is_empty = matches!(path.kind, PathKind::Append { children } if children.is_empty());
                if is_computed && is_empty {
                    path.target.set(root.mcx.node(PathTarget { width: Cell::new(path.width()), ..self.first.clone() }));
                    path
                } else if is_computed || is_empty {
                    path.target.set(self.first);
                    path
                } else {
                    steps::project(root, rel, path, self.first)
                }
            });
        });
        self.expand(root, rel);
        rel.target.set(self.last());
        rel.set_cheapest(root.mcx);
    }

    /// Has each partition compute the targets, which saves a node above the Append, and then appends them anew.
    #[inline(never)]
    fn apply_to_partitions(&self, root: Root<'m, D>, rel: Rel<'m, D>, is_computed: bool) {
        let mcx = root.mcx;
        for child in live_children(rel) {
            let translated = |target: Target<'m, D>| {
                mcx.node(PathTarget {
                    exprs: to_descendant(root, target.exprs.get(), rel, child).into(),
                    ..target.clone()
                })
            };
            let later = self.later.map(mcx, |stage| mcx.node(Stage { target: translated(stage.target), ..*stage }));
            Stages { first: translated(self.first), later }.apply(root, child, is_computed);
        }
        rel.paths.set(List::NIL);
        rel.target.set(self.last());
        combine_members(root, rel);
        rel.set_cheapest(mcx);
    }
}

struct Splitter<'m, D: Design> {
    root: Root<'m, D>,
    whole: Target<'m, D>,
    input: Option<Target<'m, D>>,
}

impl<'m, D: Design> Splitter<'m, D> {
    /// Peels stages off the top until no set is left.
    #[cold]
    fn stages(&self) -> Stages<'m, D> {
        let mcx = self.root.mcx;
        let (mut target, mut later) = (self.whole, OwnedList::new());
        loop {
            let depth = target.exprs.iter().map(|expr| self.depth(expr)).max().unwrap_or(0);
            if depth == 0 {
                return Stages { first: target, later: later.share() };
            }
            self.root.glob.spend(depth);
            let expands = target.exprs.iter().all(|expr| expr.is_set_call() || self.depth(expr) < depth);
            later.lcons(mcx, mcx.node(Stage { target, expands }));
            target = self.inputs(target, depth - usize::from(expands));
        }
    }

    /// What `target` is computed from, if calls nested up to `depth` deep have been expanded.
    fn inputs(&self, target: Target<'m, D>, depth: usize) -> Target<'m, D> {
        let mut inputs = TargetBuilder::new(self.root);
        visit(&target.exprs, |expr| {
            let is_ready = Inputs::WindowFunctions.supply(expr)
                || self.is_input(expr)
                || (expr.is_set_call() && self.depth(expr) <= depth);
            if !is_ready {
                return Step::Descend;
            }
            let mut labelled = self.input.into_iter().chain([self.whole]).flat_map(PathTarget::columns);
            inputs
                .include(expr, labelled.find(|(known, label)| *label != 0 && known.equal(&expr)).map_or(0, |it| it.1));
            Step::Skip
        });
        inputs.finish()
    }

    fn is_input(&self, expr: Expr<'m, D>) -> bool {
        self.input.is_some_and(|input| input.exprs.iter().any(|known| known.equal(&expr)))
    }

    /// How deeply set-returning calls that are still to be expanded nest in `expr`.
    fn depth(&self, expr: Expr<'m, D>) -> usize {
        let mut nesting = Nesting { splitter: self, deepest: 0 };
        let _ = nesting.expr(expr);
        nesting.deepest
    }
}

struct Nesting<'a, 'm, D: Design> {
    splitter: &'a Splitter<'m, D>,
    deepest: usize,
}

impl<'m, D: Design> Visitor<'m, D> for Nesting<'_, 'm, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow {
        if !Inputs::WindowFunctions.supply(expr) && !self.splitter.is_input(expr) {
            let mut inside = Nesting { splitter: self.splitter, deepest: 0 };
            expr.walk_children(&mut inside)?;
            self.deepest = self.deepest.max(inside.deepest + usize::from(expr.is_set_call()));
        }
        CONTINUE
    }
}
