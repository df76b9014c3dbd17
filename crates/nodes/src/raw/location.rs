//! Where an expression starts.

use pgloop_base::Location;
use pgloop_list::Design;

use super::{Expr, ExprKind};

impl<D: Design> Expr<'_, D> {
    /// The leftmost token, parentheses aside: where a server points when it blames the whole expression.
    pub fn location(self) -> Location {
        let (mut next, mut leftmost) = (Some(self), Location::NONE);
        while let Some(expr) = next {
            let own;
            (own, next) = expr.own_location_and_left_operand();
            leftmost = leftmost.min(own);
        }
        leftmost
    }

    fn own_location_and_left_operand(self) -> (Location, Option<Self>) {
        match self.kind() {
            ExprKind::Binary(node) => (node.location, Some(node.lexpr)),
            ExprKind::In(node) => (node.location, Some(node.lexpr)),
            ExprKind::Between(node) => (node.location, Some(node.lexpr)),
            ExprKind::Bool(node) => (node.location, node.args.first()),
            ExprKind::NullTest(node) => (node.location, Some(node.arg)),
            ExprKind::BooleanTest(node) => (node.location, Some(node.arg)),
            ExprKind::Func(node) => (node.location, node.args.first()),
            ExprKind::Cast(node) => (node.location.min(node.type_name.location), Some(node.arg)),
            ExprKind::Collate(node) => (Location::NONE, Some(node.arg)),
            ExprKind::SubLink(node) => (node.location, node.testexpr),
            ExprKind::Xml(node) => (node.location, node.args.first()),
            ExprKind::MultiAssign(node) => (Location::NONE, Some(node.source)),
            ExprKind::Column(node) => (node.location, None),
            ExprKind::Const(node) => (node.location, None),
            ExprKind::Param(node) => (node.location, None),
            ExprKind::Prefix(node) => (node.location, None),
            ExprKind::Array(node) => (node.location, None),
            ExprKind::Row(node) => (node.location, None),
            ExprKind::Case(node) => (node.location, None),
            ExprKind::Coalesce(node) => (node.location, None),
            ExprKind::MinMax(node) => (node.location, None),
            ExprKind::SqlValue(node) => (node.location, None),
            ExprKind::Grouping(node) => (node.location, None),
            ExprKind::MergeAction(node) => (node.location, None),
            ExprKind::Default(node) => (node.location, None),
            ExprKind::XmlSerialize(node) => (node.location, None),
            ExprKind::JsonFunc(node) => (node.location, None),
            ExprKind::JsonParse(node) => (node.location, None),
            ExprKind::JsonScalar(node) => (node.location, None),
            ExprKind::JsonSerialize(node) => (node.location, None),
            ExprKind::JsonObject(node) => (node.location, None),
            ExprKind::JsonArray(node) => (node.location, None),
            ExprKind::JsonArrayQuery(node) => (node.location, None),
            ExprKind::JsonObjectAgg(node) => (node.constructor.location, None),
            ExprKind::JsonArrayAgg(node) => (node.constructor.location, None),
            ExprKind::JsonIs(node) => (node.location, None),
            ExprKind::NamedArg(node) => (node.location, None),
            ExprKind::GroupingSet(node) => (node.location, None),
            ExprKind::CurrentOf(_) | ExprKind::Indirection(_) => (Location::NONE, None),
        }
    }
}
