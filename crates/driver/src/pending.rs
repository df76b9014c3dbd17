//! Stand-ins for stages that are not joined up yet.
#![allow(unreachable_pub, dead_code)]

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
