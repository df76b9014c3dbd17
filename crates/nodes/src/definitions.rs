//! The analyzed trees of the SQL that the catalog stores.

use pgloop_catalog::{Catalog, Event, Function, SqlText};

use crate::expr::Expr;
use crate::prelude::*;
use crate::query::Query;

/// Lets the rewriter and the planner have stored SQL as trees, without calling an earlier stage.
///
/// Each call returns a new copy in the caller's context, as a server copies from its catalog caches. A `text` must be
/// borrowed from the catalog that the statement uses.
pub trait Definitions<D: Design> {
    /// A view's query.
    fn view_query<'m>(&self, mcx: Mcx<'m, D>, text: &'m SqlText) -> Result<&'m Query<'m, D>>;

    /// A default, a generated column, an index or partition key, a predicate, a check or a partition's bound.
    ///
    /// It sees `relation` as range table entry 1, and is cast to `target`, a type and a typmod, as an assignment is.
    fn expr<'m>(
        &self,
        mcx: Mcx<'m, D>,
        text: &'m SqlText,
        relation: Option<Oid>,
        target: Option<(Oid, i32)>,
    ) -> Result<Expr<'m, D>>;

    /// A key of an index or a partitioned table, or an index's predicate, as the planner simplifies it. `simplify` is
    /// called only until it has once succeeded.
    fn simplified_expr<'m>(
        &self,
        mcx: Mcx<'m, D>,
        text: &'m SqlText,
        simplify: &dyn Fn() -> Result<Expr<'m, D>>,
    ) -> Result<Expr<'m, D>>;

    /// An action of a rule on `relation`. OLD and NEW are entries 1 and 2; under INSERT ... SELECT, of the SELECT.
    fn rule_action<'m>(&self, mcx: Mcx<'m, D>, text: &'m SqlText, relation: Oid) -> Result<&'m Query<'m, D>>;

    /// The condition of a rule on `relation`, in which OLD and NEW are entries 1 and 2.
    fn rule_condition<'m>(
        &self,
        mcx: Mcx<'m, D>,
        text: &'m SqlText,
        relation: Oid,
        event: Event,
    ) -> Result<Expr<'m, D>>;

    /// The body of a function in SQL, if it is one valid SELECT, with `Extern` parameters of the given types. As in a
    /// server, it is parsed and analyzed for each call, or else read from its stored tree.
    ///
    /// With `result`, the body must be only an expression, which is cast to that type.
    fn function_body<'m>(
        &self,
        mcx: Mcx<'m, D>,
        catalog: &'m Catalog,
        function: &'m Function,
        arg_types: &[Oid],
        result: Option<Oid>,
    ) -> Option<&'m Query<'m, D>>;
}
