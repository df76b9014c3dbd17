//! The expressions that only the planner makes.

use super::{Expr, Exprs, FullType, SubLinkType};
use crate::prelude::*;

/// An expression that is computed below an outer join, so that the join can null it.
#[derive(Clone, Tree, Walk)]
pub struct PlaceHolderVar<'m, D: Design> {
    #[tree(no_equal)]
    pub arg: Expr<'m, D>,
    /// The relations of the subquery that it came from.
    #[tree(no_equal)]
    pub rels: Bitset<'m>,
    pub nulling_rels: Bitset<'m>,
    /// Unique in the statement, from 1.
    pub id: u32,
    pub levels_up: u32,
}

/// A planned sublink or CTE. The plan itself is in the statement's list of subplans.
#[derive(Clone, Tree, Walk)]
pub struct SubPlan<'m, D: Design> {
    pub kind: SubLinkType,
    /// The sublink's test, with `param_ids` standing for the plan's columns.
    pub test: Option<Expr<'m, D>>,
    pub param_ids: List<'m, u32, D>,
    /// Its place in the list of subplans, from 1.
    pub plan_id: u32,
    /// The CTE's name, if it is one.
    pub cte_name: Option<Str<'m>>,
    pub is_init_plan: bool,
    pub uses_hash_table: bool,
    /// The type of the whole.
    pub ty: FullType,
    /// The parameters that it sets, as an init plan or a multi-column assignment.
    pub set_params: List<'m, u32, D>,
    /// The parameters that it is passed, and their values.
    pub passed_params: List<'m, u32, D>,
    pub args: Exprs<'m, D>,
    /// For a correlated EXISTS: a hashed form of it. The finished plan keeps whichever is cheaper where it stands.
    pub alternative: Option<Expr<'m, D>>,
    pub startup_cost: f64,
    pub cost_per_call: f64,
}
