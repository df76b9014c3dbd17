//! Walkers and mutators of analyzed trees.
//!
//! [`visit`], [`any`] and [`replace`] take a closure, and cover most needs. For more control, implement [`Visitor`] or
//! [`Mutator`] and recurse with [`Expr::walk_children`] or [`Expr::mutate_children`].

use std::ops::ControlFlow;

use crate::expr::Expr;
use crate::prelude::*;
use crate::query::Query;

/// Whether a walk goes on; pass it up with `?`.
pub type Flow = ControlFlow<()>;
pub const CONTINUE: Flow = ControlFlow::Continue(());
pub const STOP: Flow = ControlFlow::Break(());

/// Is shown the outermost expressions and subqueries of a tree, and decides whether to go into them.
pub trait Visitor<'m, D: Design> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow;

    /// To go in, call `Query::walk(query, self)` under a [`guard`].
    fn query(&mut self, _query: &'m Query<'m, D>) -> Flow {
        CONTINUE
    }
}

/// Is shown the outermost expressions and subqueries of a tree, and returns what replaces each.
pub trait Mutator<'m, D: Design> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D>;

    /// To go in, call `mcx.node(Query::mutate(query, mcx, self))` under a [`guard`].
    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        query
    }
}

/// Anything that may hold expressions: a node, a list, an option, or an [`Expr`] itself.
pub trait Walk<'m, D: Design>: Sized {
    /// Whether no value of the type holds an expression, so that a mutator shares it.
    const IS_LEAF: bool = false;

    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow;

    /// A new tree, with new nodes and lists down to what `mutator` is shown.
    fn mutate(&self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self;

    /// What `walk` does for a reference to this type.
    #[inline]
    fn walk_shared(&'m self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        if Self::IS_LEAF { CONTINUE } else { self.walk(visitor) }
    }

    /// What `mutate` does for a reference to this type.
    #[inline]
    fn mutate_shared(&'m self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> &'m Self {
        if Self::IS_LEAF { self } else { mcx.node_with(|| self.mutate(mcx, mutator)) }
    }
}

/// What [`visit`] does after showing an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Descend,
    Skip,
    Stop,
}

/// Shows `each` every expression in `tree`, parents first, without entering subqueries. Says whether it was stopped.
#[inline]
pub fn visit<'m, D: Design>(tree: &impl Walk<'m, D>, each: impl FnMut(Expr<'m, D>) -> Step) -> bool {
    tree.walk(&mut Visit(each)).is_break()
}

/// Like [`visit`], but enters subqueries, and tells `each` how many it is inside.
///
/// A `Query` given as `tree` is level 0. A reference to one (`&&Query`, or a field) counts as a subquery.
#[inline]
pub fn visit_deep<'m, D: Design>(tree: &impl Walk<'m, D>, each: impl FnMut(Expr<'m, D>, u32) -> Step) -> bool {
    tree.walk(&mut VisitDeep { each, levels: 0 }).is_break()
}

/// Whether `test` holds for some expression in `tree`, outside subqueries.
#[inline]
pub fn any<'m, D: Design>(tree: &impl Walk<'m, D>, mut test: impl FnMut(Expr<'m, D>) -> bool) -> bool {
    visit(tree, |expr| if test(expr) { Step::Stop } else { Step::Descend })
}

/// A copy of `tree` with each expression replaced for which `each` has a replacement. Subqueries are shared.
#[inline]
pub fn replace<'m, D: Design, T: Walk<'m, D>>(
    mcx: Mcx<'m, D>,
    tree: &T,
    each: impl FnMut(Expr<'m, D>) -> Option<Expr<'m, D>>,
) -> T {
    tree.mutate(mcx, &mut Replace { mcx, each })
}

/// Like [`replace`], with a closure that can fail.
pub fn try_replace<'m, D: Design, T: Walk<'m, D>>(
    mcx: Mcx<'m, D>,
    tree: &T,
    each: &mut dyn FnMut(Expr<'m, D>) -> Result<Option<Expr<'m, D>>>,
) -> Result<T> {
    let mut failure = None;
    let copy = replace(mcx, tree, |expr| match failure {
        Some(_) => Some(expr),
        None => each(expr).unwrap_or_else(|error| {
            failure = Some(error);
            Some(expr)
        }),
    });
    failure.map_or(Ok(copy), Err)
}

/// Like [`replace`], but copies and enters subqueries, counting them as [`visit_deep`] does.
#[inline]
pub fn replace_deep<'m, D: Design, T: Walk<'m, D>>(
    mcx: Mcx<'m, D>,
    tree: &T,
    each: impl FnMut(Expr<'m, D>, u32) -> Option<Expr<'m, D>>,
) -> T {
    tree.mutate(mcx, &mut ReplaceDeep { mcx, each, levels: 0 })
}

impl Step {
    #[inline(always)]
    fn take<'m, D: Design>(self, expr: Expr<'m, D>, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        match self {
            Step::Descend => expr.walk_children(visitor),
            Step::Skip => CONTINUE,
            Step::Stop => STOP,
        }
    }
}

struct Visit<F>(F);

impl<'m, D: Design, F: FnMut(Expr<'m, D>) -> Step> Visitor<'m, D> for Visit<F> {
    #[inline]
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow {
        (self.0)(expr).take(expr, self)
    }
}

struct VisitDeep<F> {
    each: F,
    levels: u32,
}

impl<'m, D: Design, F: FnMut(Expr<'m, D>, u32) -> Step> Visitor<'m, D> for VisitDeep<F> {
    #[inline]
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow {
        (self.each)(expr, self.levels).take(expr, self)
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> Flow {
        self.levels += 1;
        let flow = walk_query(query, self);
        self.levels -= 1;
        flow
    }
}

#[inline(never)]
fn walk_query<'m, D: Design>(query: &Query<'m, D>, visitor: &mut dyn Visitor<'m, D>) -> Flow {
    guard(|| Query::walk(query, visitor))
}

struct Replace<'m, D, F> {
    mcx: Mcx<'m, D>,
    each: F,
}

impl<'m, D: Design, F: FnMut(Expr<'m, D>) -> Option<Expr<'m, D>>> Mutator<'m, D> for Replace<'m, D, F> {
    #[inline]
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        let Some(replacement) = (self.each)(expr) else { return expr.mutate_children(self.mcx, self) };
        replacement
    }
}

struct ReplaceDeep<'m, D, F> {
    mcx: Mcx<'m, D>,
    each: F,
    levels: u32,
}

impl<'m, D: Design, F: FnMut(Expr<'m, D>, u32) -> Option<Expr<'m, D>>> Mutator<'m, D> for ReplaceDeep<'m, D, F> {
    #[inline]
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        let Some(replacement) = (self.each)(expr, self.levels) else { return expr.mutate_children(self.mcx, self) };
        replacement
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        self.levels += 1;
        let copy = mutate_query(self.mcx, query, self);
        self.levels -= 1;
        copy
    }
}

#[inline(never)]
fn mutate_query<'m, D: Design>(
    mcx: Mcx<'m, D>,
    query: &Query<'m, D>,
    mutator: &mut dyn Mutator<'m, D>,
) -> &'m Query<'m, D> {
    guard(|| mcx.node(Query::mutate(query, mcx, mutator)))
}

/// Implements [`Walk`] for `Clone` types that hold no expression. They may name `'m` and `D`.
#[macro_export]
macro_rules! leaves {
    ($($leaf:ty),*) => {$(
        impl<'m, D: $crate::prelude::Design> $crate::tree::Walk<'m, D> for $leaf {
            const IS_LEAF: bool = true;

            #[inline(always)]
            fn walk(&self, _: &mut dyn $crate::tree::Visitor<'m, D>) -> $crate::tree::Flow {
                $crate::tree::CONTINUE
            }

            #[inline(always)]
            fn mutate(&self, _: $crate::prelude::Mcx<'m, D>, _: &mut dyn $crate::tree::Mutator<'m, D>) -> Self {
                Clone::clone(self)
            }
        }
    )*};
}
leaves!(bool, char, u8, i16, u16, i32, u32, i64, u64, usize, f64, Oid, Location, Str<'m>, Bitset<'m>, &'static str);

impl<'m, D: Design> Walk<'m, D> for Expr<'m, D> {
    #[inline(always)]
    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        visitor.expr(*self)
    }

    #[inline(always)]
    fn mutate(&self, _: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        mutator.expr(*self)
    }
}

impl<'m, D: Design, T: Walk<'m, D>> Walk<'m, D> for &'m T {
    const IS_LEAF: bool = T::IS_LEAF;

    #[inline]
    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        T::walk_shared(self, visitor)
    }

    #[inline]
    fn mutate(&self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        T::mutate_shared(self, mcx, mutator)
    }
}

impl<'m, D: Design, T: Walk<'m, D>> Walk<'m, D> for &'m [T] {
    const IS_LEAF: bool = T::IS_LEAF;

    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        if T::IS_LEAF { CONTINUE } else { self.iter().try_for_each(|item| T::walk(item, visitor)) }
    }

    fn mutate(&self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        if T::IS_LEAF { self } else { mcx.array(self.len(), |index| T::mutate(&self[index], mcx, mutator)) }
    }
}

impl<'m, D: Design, T: Walk<'m, D>> Walk<'m, D> for Option<T> {
    const IS_LEAF: bool = T::IS_LEAF;

    #[inline]
    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        self.as_ref().map_or(CONTINUE, |value| T::walk(value, visitor))
    }

    #[inline]
    fn mutate(&self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        self.as_ref().map(|value| T::mutate(value, mcx, mutator))
    }
}

impl<'m, D: Design, T: Copy + Walk<'m, D>> Walk<'m, D> for Cell<T> {
    const IS_LEAF: bool = T::IS_LEAF;

    #[inline]
    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        T::walk(&self.get(), visitor)
    }

    #[inline]
    fn mutate(&self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        Cell::new(T::mutate(&self.get(), mcx, mutator))
    }
}

impl<'m, D: Design, T: Item + Walk<'m, D>> Walk<'m, D> for List<'m, T, D> {
    const IS_LEAF: bool = T::IS_LEAF;

    #[inline]
    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        if T::IS_LEAF || self.is_empty() { CONTINUE } else { walk_items(*self, visitor) }
    }

    #[inline]
    fn mutate(&self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        if T::IS_LEAF || self.is_empty() { *self } else { mutate_items(*self, mcx, mutator).share() }
    }
}

#[inline(never)]
fn walk_items<'m, D: Design>(items: impl IntoIterator<Item: Walk<'m, D>>, visitor: &mut dyn Visitor<'m, D>) -> Flow {
    for item in items {
        item.walk(visitor)?;
    }
    CONTINUE
}

#[inline(never)]
fn mutate_items<'m, D: Design, T: Item + Walk<'m, D>>(
    items: impl IntoIterator<Item = T>,
    mcx: Mcx<'m, D>,
    mutator: &mut dyn Mutator<'m, D>,
) -> OwnedList<'m, T, D> {
    let mut changed = OwnedList::new();
    for item in items {
        changed.lappend(mcx, T::mutate(&item, mcx, mutator));
    }
    changed
}

impl<'m, D: Design, T: Item + Walk<'m, D>> Walk<'m, D> for ListVar<'m, T, D> {
    const IS_LEAF: bool = T::IS_LEAF;

    #[inline]
    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        if T::IS_LEAF || self.is_empty() { CONTINUE } else { walk_items(self, visitor) }
    }

    #[inline]
    fn mutate(&self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        if T::IS_LEAF || self.is_empty() { self.clone() } else { mutate_items(self, mcx, mutator).into() }
    }
}
