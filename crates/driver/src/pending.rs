//! Stand-ins for stages that are not joined up yet.
#![allow(unreachable_pub, dead_code)]

pub struct DefinitionCache<D>(Option<D>);
impl<D> DefinitionCache<D> {
    pub fn new(_: std::sync::Arc<pgloop_catalog::Catalog>) -> Self {
        DefinitionCache(None)
    }
}

pub mod pgloop_rewriter {
    use pgloop_nodes::{prelude::*, query::Query};
    pub fn rewrite<'m, D: Design, C, F>(
        mcx: Mcx<'m, D>,
        _: C,
        _: F,
        query: &'m Query<'m, D>,
    ) -> Result<List<'m, &'m Query<'m, D>, D>> {
        Ok(List::of(mcx, [query]))
    }
}

pub mod pgloop_planner {
    use pgloop_nodes::{plan::PlannedStmt, prelude::*, query::Query};
    pub fn plan<'m, D: Design, C, F>(_: Mcx<'m, D>, _: C, _: F, _: &'m Query<'m, D>) -> Result<&'m PlannedStmt<'m, D>> {
        Err(Error::unsupported("planning"))
    }
    pub struct ExplainOptions {
        pub costs: bool,
        pub verbose: bool,
    }
    pub type Explained = String;
    pub fn explain<C, P>(_: C, _: P, _: ExplainOptions) -> Explained {
        String::new()
    }
}
