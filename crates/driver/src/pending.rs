//! Stand-ins for stages that are not joined up yet.
#![allow(unreachable_pub, dead_code)]

pub mod pgloop_analyzer {
    use pgloop_nodes::{prelude::*, query::Query, raw::RawStmt};
    #[derive(Clone, Copy)]
    pub struct Analyzed<'m, D: Design> {
        pub query: &'m Query<'m, D>,
        pub params: &'m [Oid],
    }
    pub fn analyze<'m, D: Design>(
        _: Mcx<'m, D>,
        _: &'m pgloop_catalog::Catalog,
        _: &'m RawStmt<'m, D>,
    ) -> Result<Analyzed<'m, D>> {
        Err(Error::unsupported("analysis"))
    }
}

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
