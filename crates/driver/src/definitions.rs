//! One client's analyzed trees of views, defaults and the catalog's other SQL: what a server's catalog caches hold.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use pgloop_analyzer::{
    analyze_function_body, analyze_rule_action, analyze_rule_condition, analyze_stored_expr, analyze_stored_query,
};
use pgloop_catalog::{Catalog, Event, Function, SqlText};
use pgloop_memory::{Allocator, Context, Keepable, Kept, Sizes};
use pgloop_nodes::definitions::Definitions;
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;

/// Builds each tree on its first use, and copies it for every use. Its contexts are not observed.
pub(crate) struct DefinitionCache<D: Design> {
    catalog: Arc<Catalog>,
    allocator: Allocator,
    queries: Trees<QueryTree<D>>,
    exprs: Trees<ExprTree<D>>,
    simplified: Trees<ExprTree<D>>,
}

type Trees<F> = RefCell<BTreeMap<Key, Kept<F>>>;

/// A text, by its address in the catalog, which never changes; and what it was analyzed with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    address: usize,
    relation: Option<Oid>,
    target: Option<(Oid, i32)>,
}

impl Key {
    fn new(text: &SqlText, relation: Option<Oid>, target: Option<(Oid, i32)>) -> Self {
        Key { address: ptr::from_ref(text).addr(), relation, target }
    }
}

struct QueryTree<D>(PhantomData<D>);

impl<D: Design> Keepable for QueryTree<D> {
    type Of<'m> = &'m Query<'m, D>;
}

struct ExprTree<D>(PhantomData<D>);

impl<D: Design> Keepable for ExprTree<D> {
    type Of<'m> = Expr<'m, D>;
}

/// Builds a tree in a scratch context.
type Analyze<'a, D, F> = &'a dyn for<'s> Fn(Mcx<'s, D>, &'s Catalog, &'s SqlText) -> Result<<F as Keepable>::Of<'s>>;

impl<D: Design> DefinitionCache<D> {
    pub(crate) fn new(catalog: Arc<Catalog>, allocator: Allocator) -> Self {
        DefinitionCache {
            catalog,
            allocator,
            queries: RefCell::default(),
            exprs: RefCell::default(),
            simplified: RefCell::default(),
        }
    }

    /// On the client's allocator, or palloc's jump would have a second target, which slows every later call.
    fn new_context(&self) -> Context {
        Context::with_sizes(self.allocator, Sizes::Small)
    }

    fn query<'m>(
        &self,
        mcx: Mcx<'m, D>,
        key: Key,
        text: &SqlText,
        analyze: Analyze<'_, D, QueryTree<D>>,
    ) -> Result<&'m Query<'m, D>> {
        Ok(match self.queries.borrow_mut().entry(key) {
            Entry::Occupied(known) => copy_query(mcx, known.get()),
            Entry::Vacant(place) => copy_query(mcx, place.insert(self.keep_query(text, analyze)?)),
        })
    }

    fn expression<'m>(
        &self,
        mcx: Mcx<'m, D>,
        key: Key,
        text: &SqlText,
        analyze: Analyze<'_, D, ExprTree<D>>,
    ) -> Result<Expr<'m, D>> {
        let mut exprs = self.exprs.borrow_mut();
        let kept = match exprs.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                place.insert(self.new_context().scope(&(&*self.catalog, text), |scratch, env| {
                    let expr = analyze(scratch, env.0, env.1).map_err(unlocated)?;
                    Kept::new(self.new_context(), |own: Mcx<'_, D>| Ok::<_, Error>(expr.copy_to(own)))
                })?)
            }
        };
        Ok(kept.read(|expr| expr.copy_to(mcx)))
    }

    #[cold]
    fn keep_query(&self, text: &SqlText, analyze: Analyze<'_, D, QueryTree<D>>) -> Result<Kept<QueryTree<D>>> {
        self.new_context().scope(&(&*self.catalog, text), |scratch, env| {
            let query = analyze(scratch, env.0, env.1).map_err(unlocated)?;
            Kept::new(self.new_context(), |own: Mcx<'_, D>| Ok(own.node(query.copy_to(own))))
        })
    }
}

impl<D: Design> Definitions<D> for DefinitionCache<D> {
    fn view_query<'m>(&self, mcx: Mcx<'m, D>, text: &'m SqlText) -> Result<&'m Query<'m, D>> {
        self.query(mcx, Key::new(text, None, None), text, &|scratch, catalog, text| {
            analyze_stored_query(scratch, catalog, text)
        })
    }

    fn expr<'m>(
        &self,
        mcx: Mcx<'m, D>,
        text: &'m SqlText,
        relation: Option<Oid>,
        target: Option<(Oid, i32)>,
    ) -> Result<Expr<'m, D>> {
        self.expression(mcx, Key::new(text, relation, target), text, &|scratch, catalog, text| {
            analyze_stored_expr(scratch, catalog, text, relation, target)
        })
    }

    fn simplified_expr<'m>(
        &self,
        mcx: Mcx<'m, D>,
        text: &'m SqlText,
        simplify: &dyn Fn() -> Result<Expr<'m, D>>,
    ) -> Result<Expr<'m, D>> {
        let key = Key::new(text, None, None);
        if let Some(known) = self.simplified.borrow().get(&key) {
            return Ok(known.read(|expr| expr.copy_to(mcx)));
        }
        let expr = simplify()?;
        let kept = Kept::new(self.new_context(), |own: Mcx<'_, D>| Ok::<_, Error>(expr.copy_to(own)))?;
        self.simplified.borrow_mut().insert(key, kept);
        Ok(expr)
    }

    fn rule_action<'m>(&self, mcx: Mcx<'m, D>, text: &'m SqlText, relation: Oid) -> Result<&'m Query<'m, D>> {
        self.query(mcx, Key::new(text, Some(relation), None), text, &|scratch, catalog, text| {
            analyze_rule_action(scratch, catalog, text, relation)
        })
    }

    fn rule_condition<'m>(
        &self,
        mcx: Mcx<'m, D>,
        text: &'m SqlText,
        relation: Oid,
        event: Event,
    ) -> Result<Expr<'m, D>> {
        self.expression(mcx, Key::new(text, Some(relation), None), text, &|scratch, catalog, text| {
            analyze_rule_condition(scratch, catalog, text, relation, event)
        })
    }

    fn function_body<'m>(
        &self,
        mcx: Mcx<'m, D>,
        catalog: &'m Catalog,
        function: &'m Function,
        arg_types: &[Oid],
        result: Option<Oid>,
    ) -> Option<&'m Query<'m, D>> {
        analyze_function_body(mcx, catalog, function.body.as_ref()?, function, arg_types, result).ok()
    }
}

fn copy_query<'m, D: Design>(mcx: Mcx<'m, D>, kept: &Kept<QueryTree<D>>) -> &'m Query<'m, D> {
    kept.read(|query| mcx.node(query.copy_to(mcx)))
}

/// A place in stored text is no place in the statement that uses it.
fn unlocated(error: Error) -> Error {
    error.at(Location::NONE)
}
