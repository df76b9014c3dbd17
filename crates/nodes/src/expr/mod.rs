//! Analyzed expressions: every name is resolved, every node has a type, and every cast is a node.
//!
//! A typmod of -1 means none, and so does a collation of `Oid::INVALID`. Collations are cells, since the analyzer may work them
//! out after it has built a clause.

mod calls;
mod casts;
mod forms;
mod json;
mod planned;
mod properties;
mod values;

pub use calls::*;
pub use casts::*;
pub use forms::*;
pub use json::*;
pub use planned::*;
pub use values::*;

use crate::prelude::*;
use crate::tree::{CONTINUE, Flow, Mutator, Visitor, Walk};

/// A list of expressions.
pub type Exprs<'m, D> = List<'m, Expr<'m, D>, D>;

// The commonest nodes go first, since the match on all kinds has a large frame.
impl<'m, D: Design> Expr<'m, D> {
    /// Shows `visitor` the expressions and subqueries directly under this one: `expression_tree_walker`.
    #[inline]
    pub fn walk_children(self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        match self.kind() {
            ExprKind::Var(_) | ExprKind::Const(_) | ExprKind::Param(_) => CONTINUE,
            _ => self.walk_compound(visitor),
        }
    }

    #[inline(never)]
    fn walk_compound(self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        guard_by_calling!(self.walk_compound(visitor));
        let args = match self.kind() {
            ExprKind::OpExpr(&OpExpr { args, .. })
            | ExprKind::FuncExpr(&FuncExpr { args, .. })
            | ExprKind::BoolExpr(&BoolExpr { args, .. }) => args,
            _ => return self.walk_any(visitor),
        };
        match args.exactly() {
            // The last call is a jump.
            Some([left, right]) => match visitor.expr(left) {
                CONTINUE => visitor.expr(right),
                stop => stop,
            },
            None => args.walk(visitor),
        }
    }

    /// A new node like this one, with what `mutator` makes of its children: `expression_tree_mutator`.
    #[inline(never)]
    pub fn mutate_children(self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        if let ExprKind::Var(var) = self.kind() {
            return mcx.node_with(|| *var).into();
        }
        guard_by_calling!(self.mutate_children(mcx, mutator));
        self.mutate_any(mcx, mutator)
    }
}

macro_rules! expressions {
    ($($variant:ident($node:ty),)+) => {
        family! {
            /// Any analyzed expression. One word; pass it by value.
            pub struct Expr<'m, D>;
            pub enum ExprKind { $($variant(&'m $node)),+ }
        }

        impl<'m, D: Design> Expr<'m, D> {
            #[inline(never)]
            fn walk_any(self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
                match self.kind() { $(ExprKind::$variant(node) => <$node>::walk(node, visitor)),+ }
            }

            #[inline(never)]
            fn mutate_any(self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
                match self.kind() { $(ExprKind::$variant(node) => Expr::new(mcx, <$node>::mutate(node, mcx, mutator))),+ }
            }
        }
    };
}

expressions! {
    Var(Var<'m>),
    Const(Const<'m>),
    Param(Param),
    OpExpr(OpExpr<'m, D>),
    FuncExpr(FuncExpr<'m, D>),
    BoolExpr(BoolExpr<'m, D>),
    RelabelType(RelabelType<'m, D>),
    Aggref(Aggref<'m, D>),
    GroupingFunc(GroupingFunc<'m, D>),
    WindowFunc(WindowFunc<'m, D>),
    MergeSupportFunc(MergeSupportFunc),
    NamedArgExpr(NamedArgExpr<'m, D>),
    DistinctExpr(DistinctExpr<'m, D>),
    NullIfExpr(NullIfExpr<'m, D>),
    ScalarArrayOpExpr(ScalarArrayOpExpr<'m, D>),
    SubLink(SubLink<'m, D>),
    SubscriptingRef(SubscriptingRef<'m, D>),
    FieldSelect(FieldSelect<'m, D>),
    FieldStore(FieldStore<'m, D>),
    CoerceViaIo(CoerceViaIo<'m, D>),
    ArrayCoerceExpr(ArrayCoerceExpr<'m, D>),
    ConvertRowtypeExpr(ConvertRowtypeExpr<'m, D>),
    CoerceToDomain(CoerceToDomain<'m, D>),
    CollateExpr(CollateExpr<'m, D>),
    CaseExpr(CaseExpr<'m, D>),
    CaseTestExpr(CaseTestExpr),
    ArrayExpr(ArrayExpr<'m, D>),
    RowExpr(RowExpr<'m, D>),
    RowCompareExpr(RowCompareExpr<'m, D>),
    CoalesceExpr(CoalesceExpr<'m, D>),
    MinMaxExpr(MinMaxExpr<'m, D>),
    SqlValueFunction(SqlValueFunction),
    NullTest(NullTest<'m, D>),
    BooleanTest(BooleanTest<'m, D>),
    XmlExpr(XmlExpr<'m, D>),
    JsonConstructorExpr(JsonConstructorExpr<'m, D>),
    JsonIsPredicate(JsonIsPredicate<'m, D>),
    JsonExpr(JsonExpr<'m, D>),
    SetToDefault(SetToDefault),
    CurrentOfExpr(CurrentOfExpr<'m>),
    NextValueExpr(NextValueExpr),
    ReturningExpr(ReturningExpr<'m, D>),
    PlaceHolderVar(PlaceHolderVar<'m, D>),
    SubPlan(SubPlan<'m, D>),
}
