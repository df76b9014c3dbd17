//! A pre-order walk over raw expressions, `FROM` items and subqueries.
//!
//! Override the methods of [`Visitor`] that matter, and call the function of the same name here to go on below a node.

use pgloop_base::{Result, guard};
use pgloop_list::{Design, List};

use super::*;

/// Each method visits the node's children unless it is overridden. An error ends the walk.
pub trait Visitor<'m, D: Design>: Sized {
    fn expr(&mut self, node: Expr<'m, D>) -> Result<()> {
        expr(self, node)
    }

    fn table_ref(&mut self, node: FromItem<'m, D>) -> Result<()> {
        table_ref(self, node)
    }

    /// Any `SELECT`: a statement, a subquery, or an arm of a set operation.
    fn select(&mut self, node: &'m SelectStmt<'m, D>) -> Result<()> {
        select(self, node)
    }

    /// The statement at the top, or the body of a CTE.
    fn stmt(&mut self, node: PreparableStmt<'m, D>) -> Result<()> {
        stmt(self, node)
    }

    /// It is met before the rest of its statement.
    fn with_clause(&mut self, node: &'m WithClause<'m, D>) -> Result<()> {
        node.ctes.iter().try_for_each(|cte| self.stmt(cte.ctequery))
    }
}

/// Something that may hold nodes to visit.
trait Walk<'m, D: Design>: Copy {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()>;
}

/// Walks each of the parts, in order.
macro_rules! walk {
    ($visitor:ident: $($part:expr),+) => {{
        $($part.walk($visitor)?;)+
        Ok(())
    }};
}

/// Visits the children of an expression.
pub fn expr<'m, D: Design>(visitor: &mut impl Visitor<'m, D>, node: Expr<'m, D>) -> Result<()> {
    guard(|| match node.kind() {
        ExprKind::Column(_)
        | ExprKind::Const(_)
        | ExprKind::Param(_)
        | ExprKind::SqlValue(_)
        | ExprKind::MergeAction(_)
        | ExprKind::Default(_)
        | ExprKind::CurrentOf(_) => Ok(()),
        ExprKind::Binary(node) => walk!(visitor: node.lexpr, node.rexpr),
        ExprKind::Prefix(node) => walk!(visitor: node.rexpr),
        ExprKind::In(node) => walk!(visitor: node.lexpr, node.items),
        ExprKind::Between(node) => walk!(visitor: node.lexpr, node.bounds),
        ExprKind::Bool(node) => walk!(visitor: node.args),
        ExprKind::NullTest(node) => walk!(visitor: node.arg),
        ExprKind::BooleanTest(node) => walk!(visitor: node.arg),
        ExprKind::Func(node) => walk!(visitor: node.args, node.agg_order, node.agg_filter, node.over),
        ExprKind::Cast(node) => walk!(visitor: node.arg, node.type_name.typmods),
        ExprKind::Collate(node) => walk!(visitor: node.arg),
        ExprKind::Indirection(node) => walk!(visitor: node.arg, node.indirection),
        ExprKind::Array(node) => walk!(visitor: node.elements),
        ExprKind::Row(node) => walk!(visitor: node.args),
        ExprKind::SubLink(node) => walk!(visitor: node.testexpr, node.subselect),
        ExprKind::Case(node) => walk!(visitor: node.arg, node.args, node.defresult),
        ExprKind::Coalesce(node) => walk!(visitor: node.args),
        ExprKind::MinMax(node) => walk!(visitor: node.args),
        ExprKind::Grouping(node) => walk!(visitor: node.args),
        ExprKind::Xml(node) => walk!(visitor: node.named_args, node.args),
        ExprKind::XmlSerialize(node) => walk!(visitor: node.expr),
        ExprKind::JsonFunc(node) => {
            walk!(visitor: node.context_item, node.pathspec, node.passing, node.on_empty, node.on_error)
        }
        ExprKind::JsonParse(node) => walk!(visitor: node.expr),
        ExprKind::JsonScalar(node) => walk!(visitor: node.expr),
        ExprKind::JsonSerialize(node) => walk!(visitor: node.expr),
        ExprKind::JsonObject(node) => walk!(visitor: node.exprs),
        ExprKind::JsonArray(node) => walk!(visitor: node.exprs),
        ExprKind::JsonArrayQuery(node) => walk!(visitor: node.query),
        ExprKind::JsonObjectAgg(node) => walk!(visitor: node.arg, node.constructor),
        ExprKind::JsonArrayAgg(node) => walk!(visitor: node.arg, node.constructor),
        ExprKind::JsonIs(node) => walk!(visitor: node.expr),
        ExprKind::NamedArg(node) => walk!(visitor: node.arg),
        ExprKind::GroupingSet(node) => walk!(visitor: node.content),
        // The columns share their source, which is visited with the first.
        ExprKind::MultiAssign(node) => walk!(visitor: (node.colno == 1).then_some(node.source)),
    })
}

/// Visits the children of a `FROM` item.
pub fn table_ref<'m, D: Design>(visitor: &mut impl Visitor<'m, D>, node: FromItem<'m, D>) -> Result<()> {
    guard(|| match node.kind() {
        FromItemKind::Relation(_) => Ok(()),
        FromItemKind::Join(node) => walk!(visitor: node.larg, node.rarg, node.quals),
        FromItemKind::Subselect(node) => walk!(visitor: node.subquery),
        FromItemKind::Function(node) => walk!(visitor: node.functions),
        FromItemKind::TableSample(node) => walk!(visitor: FromItem::from(node.relation), node.args, node.repeatable),
        FromItemKind::XmlTable(node) => walk!(visitor: node.namespaces, node.rowexpr, node.docexpr, node.columns),
        FromItemKind::JsonTable(node) => walk!(visitor: node.context_item, node.passing, node.columns, node.on_error),
    })
}

/// Visits the children of a `SELECT`.
pub fn select<'m, D: Design>(visitor: &mut impl Visitor<'m, D>, node: &'m SelectStmt<'m, D>) -> Result<()> {
    node.with_clause.walk(visitor)?;
    select_body(visitor, node)
}

/// Visits the children of a `SELECT`, except its `WITH`.
pub fn select_body<'m, D: Design>(visitor: &mut impl Visitor<'m, D>, node: &'m SelectStmt<'m, D>) -> Result<()> {
    guard(|| {
        walk!(visitor: node.distinct_clause, node.target_list, node.from_clause, node.where_clause, node.group_clause,
            node.having_clause, node.window_clause, node.values_lists, node.set_op, node.sort_clause,
            node.limit_offset, node.limit_count)
    })
}

/// Visits the children of a statement. The table that it changes is not a `FROM` item.
pub fn stmt<'m, D: Design>(visitor: &mut impl Visitor<'m, D>, node: PreparableStmt<'m, D>) -> Result<()> {
    guard(|| match node.kind() {
        PreparableStmtKind::Select(node) => visitor.select(node),
        PreparableStmtKind::Insert(node) => {
            walk!(visitor: node.with_clause, node.cols, node.select_stmt, node.on_conflict_clause,
                node.returning_clause)
        }
        PreparableStmtKind::Update(node) => {
            walk!(visitor: node.with_clause, node.target_list, node.from_clause, node.where_clause,
                node.returning_clause)
        }
        PreparableStmtKind::Delete(node) => {
            walk!(visitor: node.with_clause, node.using_clause, node.where_clause, node.returning_clause)
        }
        PreparableStmtKind::Merge(node) => walk!(visitor: node.with_clause, node.source_relation, node.join_condition,
            node.merge_when_clauses, node.returning_clause),
    })
}

impl<'m, D: Design> Walk<'m, D> for Expr<'m, D> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        visitor.expr(self)
    }
}

impl<'m, D: Design> Walk<'m, D> for FromItem<'m, D> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        visitor.table_ref(self)
    }
}

impl<'m, D: Design> Walk<'m, D> for &'m SelectStmt<'m, D> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        visitor.select(self)
    }
}

impl<'m, D: Design> Walk<'m, D> for &'m WithClause<'m, D> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        visitor.with_clause(self)
    }
}

impl<'m, D: Design> Walk<'m, D> for Indirection<'m, D> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        self.get::<AIndices<'m, D>>().walk(visitor)
    }
}

impl<'m, D: Design> Walk<'m, D> for &'m SetClause<'m, D> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        walk!(visitor: self.column.indirection, self.val)
    }
}

impl<'m, D: Design> Walk<'m, D> for &'m JsonTableColumn<'m, D> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        guard(|| walk!(visitor: self.on_empty, self.on_error, self.columns))
    }
}

impl<'m, D: Design, T: Walk<'m, D>> Walk<'m, D> for Option<T> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        self.map_or(Ok(()), |part| part.walk(visitor))
    }
}

impl<'m, D: Design, T: Walk<'m, D> + pgloop_memory::Item + 'm> Walk<'m, D> for List<'m, T, D> {
    fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
        self.iter().try_for_each(|part| part.walk(visitor))
    }
}

/// Nodes that a visitor is not told of, with the fields to walk.
macro_rules! transparent {
    ($($node:ident: $($field:ident),+;)+) => {$(
        impl<'m, D: Design> Walk<'m, D> for &'m $node<'m, D> {
            fn walk(self, visitor: &mut impl Visitor<'m, D>) -> Result<()> {
                walk!(visitor: $(self.$field),+)
            }
        }
    )+};
}

transparent! {
    AIndices: lidx, uidx;
    CaseWhen: expr, result;
    ColumnTarget: indirection;
    IndexElem: expr;
    InferClause: index_elems, where_clause;
    JsonAggConstructor: agg_order, agg_filter, over;
    JsonArgument: val;
    JsonBehavior: expr;
    JsonKeyValue: key, value;
    JsonValueExpr: raw_expr;
    MergeWhenClause: condition, target_list, cols, values;
    OnConflictClause: infer, target_list, where_clause;
    RangeTableFuncCol: colexpr, coldefexpr;
    ResTarget: val;
    ReturningClause: exprs;
    RowsFromItem: function;
    SetOp: larg, rarg;
    SortBy: node;
    WindowDef: partition_clause, order_clause, start_offset, end_offset;
}
