//! Translates expressions and clauses from an append relation to one of its members.

use pgloop_nodes::expr::{CoercionForm, Const, ConvertRowtypeExpr, CurrentOfExpr, Expr, ExprKind, FullType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, whole_row};
use pgloop_nodes::tree::{Walk, replace};

use crate::clauses::placeholder_info;
use crate::state::{AppendRelInfo, CachedShare, Clause, Rel, Relids, RestrictInfo, Root};

/// A copy of `tree` that reads the child of `append` where `tree` reads its parent.
#[doc(alias = "adjust_appendrel_attrs")]
pub(crate) fn to_child<'m, D: Design, T: Walk<'m, D>>(root: Root<'m, D>, tree: &T, append: &AppendRelInfo<'m, D>) -> T {
    replace(root.mcx, tree, |expr| translate(root, expr, append))
}

fn translate<'m, D: Design>(
    root: Root<'m, D>,
    expr: Expr<'m, D>,
    append: &AppendRelInfo<'m, D>,
) -> Option<Expr<'m, D>> {
    let (mcx, parent, child) = (root.mcx, append.parent.get(), append.child.get());
    match expr.kind() {
        ExprKind::Var(var) if var.rel == parent && var.levels_up == 0 => Some(translate_var(root, var, append)),
        ExprKind::CurrentOfExpr(current) if current.rel == parent => {
            Some(Expr::new(mcx, CurrentOfExpr { rel: child, cursor: current.cursor }))
        }
        // Each child computes a placeholder of the parent's for itself.
        ExprKind::PlaceHolderVar(holder)
            if holder.nulling_rels.is_empty()
                && placeholder_info(root, holder).eval_at.get().single() == Some(parent.get()) =>
        {
            Some(guard(|| to_child(root, &holder.arg, append)))
        }
        _ => None,
    }
}

fn translate_var<'m, D: Design>(root: Root<'m, D>, var: &Var<'m>, append: &AppendRelInfo<'m, D>) -> Expr<'m, D> {
    let mcx = root.mcx;
    let moved =
        |rel, attno, ty| Expr::new(mcx, Var { rel, attno, ty, syntactic_rel: rel, syntactic_attno: attno, ..*var });
    let column = |attno: AttrNumber| {
        let value = append.translated_vars.get().nth(attno as usize - 1).flatten()?;
        Some(match value.kind() {
            ExprKind::Var(own) if own.rel == append.child.get() => moved(own.rel, own.attno, own.ty),
            _ => value,
        })
    };
    match var.attno {
        1.. => column(var.attno).unwrap_or_else(|| Expr::new(mcx, Const::null(var.ty))),
        0 if !append.child_type.is_valid() => whole_row(mcx, var, root.rte(var.rel), column),
        0 if append.child_type != append.parent_type => {
            let arg = moved(append.child.get(), 0, FullType::plain(append.child_type));
            let (form, location) = (CoercionForm::ImplicitCast, Location::NONE);
            Expr::new(mcx, ConvertRowtypeExpr { arg, result_type: append.parent_type, form, location })
        }
        _ => moved(append.child.get(), var.attno, var.ty),
    }
}

/// A join clause of the parent, for the child. It keeps its serial, and its classes, which have the child's members.
pub(crate) fn clause_for_child<'m, D: Design>(
    root: Root<'m, D>,
    clause: Clause<'m, D>,
    append: &AppendRelInfo<'m, D>,
) -> Clause<'m, D> {
    let (mcx, parent, child) = (root.mcx, append.parent.get().get(), append.child.get().get());
    let moved =
        |rels: Relids<'m>| if rels.contains(parent) { rels.without(mcx, parent).with(mcx, child) } else { rels };
    mcx.node(RestrictInfo {
        expr: to_child(root, &clause.expr, append),
        relids: Cell::new(moved(clause.relids.get())),
        required: Cell::new(moved(clause.required.get())),
        barred: moved(clause.barred),
        left_relids: Cell::new(moved(clause.left_relids.get())),
        right_relids: Cell::new(moved(clause.right_relids.get())),
        parts: clause.parts.map(mcx, |part| guard(|| clause_for_child(root, part, append))),
        members: Cell::new(None),
        cost: Cell::new(None),
        selectivity: [CachedShare::unknown(), CachedShare::unknown()],
        ..clause.clone()
    })
}

/// The same through any number of levels, from the topmost parent of `rel`.
pub(crate) fn clause_for_descendant<'m, D: Design>(
    root: Root<'m, D>,
    clause: Clause<'m, D>,
    rel: Rel<'m, D>,
) -> Clause<'m, D> {
    let member = rel.base.as_ref().and_then(|base| base.parent.zip(root.append_info(base.index)));
    member.map_or(clause, |(parent, append)| {
        clause_for_child(root, guard(|| clause_for_descendant(root, clause, parent)), append)
    })
}

/// `tree`, which is in terms of `ancestor`, in terms of a member of it or of a member's member.
#[doc(alias = "adjust_appendrel_attrs_multilevel")]
pub(crate) fn to_descendant<'m, D: Design, T: Walk<'m, D>>(
    root: Root<'m, D>,
    tree: T,
    ancestor: Rel<'m, D>,
    rel: Rel<'m, D>,
) -> T {
    let link = rel.base.as_ref().and_then(|base| base.parent.zip(root.append_info(base.index)));
    match link.filter(|_| !std::ptr::eq(rel, ancestor)) {
        Some((parent, append)) => to_child(root, &guard(|| to_descendant(root, tree, ancestor, parent)), append),
        None => tree,
    }
}
