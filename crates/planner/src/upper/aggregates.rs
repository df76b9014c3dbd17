//! Finds a level's distinct aggregates, and what computing them costs.

use pgloop_catalog::{Aggregate, Catalog, oids};
use pgloop_nodes::expr::{Aggref, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{Step, visit};

use crate::cost::{aligned, expr_cost, function_cost, type_width};
use crate::prep;
use crate::state::{QualCost, Root};

pub(super) struct Aggregates<'m, D: Design> {
    /// Equal calls are computed once.
    distinct: List<'m, &'m DistinctCall<'m, D>, D>,
    pub(super) costs: AggregateCosts,
}

struct DistinctCall<'m, D: Design> {
    call: &'m Aggref<'m, D>,
    /// `None` if it is volatile, and so shares neither its result nor its state.
    shared_state: Option<&'m State>,
}

/// What is kept for each group. `sum` and `avg` of one value can share theirs.
struct State {
    transition_function: Oid,
}

#[derive(Clone, Copy, Default)]
pub(super) struct AggregateCosts {
    /// For each input row, and for each group.
    pub(super) advance: QualCost,
    pub(super) finish: QualCost,
    /// The states that each group has, and the bytes that they hold outside its entry.
    states: usize,
    state_bytes: f64,
}

impl<'m, D: Design> Aggregates<'m, D> {
    /// Numbers the aggregates in the target list and in HAVING.
    #[doc(alias = "preprocess_aggrefs")]
    pub(super) fn of(root: Root<'m, D>) -> Self {
        let mut found = Finder { root, distinct: OwnedList::new(), costs: AggregateCosts::default() };
        if root.query.has_aggs.get() {
            let mut each = |expr: pgloop_nodes::expr::Expr<'m, D>| match expr.kind() {
                ExprKind::Aggref(call) => found.add(call),
                _ => Step::Descend,
            };
            visit(&root.target_list, &mut each);
            visit(&root.query.having, &mut each);
        }
        Aggregates { distinct: found.distinct.share(), costs: found.costs }
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &'m Aggref<'m, D>> + use<'m, D> {
        self.distinct.iter().map(|distinct| distinct.call)
    }

    /// Whether some aggregate sorts its input, which rules out hashing.
    pub(super) fn any_sorts(&self) -> bool {
        self.calls().any(|call| !call.order_by.is_empty() || !call.distinct.is_empty())
    }
}

struct Finder<'m, D: Design> {
    root: Root<'m, D>,
    distinct: OwnedList<'m, &'m DistinctCall<'m, D>, D>,
    costs: AggregateCosts,
}

impl<'m, D: Design> Finder<'m, D> {
    #[doc(alias = "preprocess_aggref")]
    fn add(&mut self, call: &'m Aggref<'m, D>) -> Step {
        let (mcx, catalog) = (self.root.mcx, self.root.catalog);
        let Some(aggregate) = catalog.aggregate(call.function) else { return Step::Skip };
        self.root.glob.spend(self.distinct.len() / 16);
        let (can_share, mut alike) = (!prep::is_volatile(catalog, call), OwnedList::new());
        for (known, number) in
            self.distinct.iter().zip(0..).filter(|(it, _)| can_share && has_same_input(it.call, call))
        {
            let Some(state) = known.shared_state else { continue };
            if Aggref::equal(known.call, call) {
                call.number.set(Some(number));
                alike.free(mcx);
                return Step::Skip;
            }
            alike.lappend(mcx, state);
        }
        call.number.set(Some(self.distinct.len() as u32));
        self.costs.finish += expr_cost(catalog, &call.direct_args);
        self.costs.finish.per_tuple += aggregate.final_function.valid().map_or(0.0, |it| function_cost(catalog, it));
        let shared = alike.iter().find(|state: &&State| state.transition_function == aggregate.transition_function);
        let state = shared.unwrap_or_else(|| self.new_state(call, aggregate));
        self.distinct.lappend(mcx, mcx.node(DistinctCall { call, shared_state: can_share.then_some(state) }));
        Step::Skip
    }

    fn new_state(&mut self, call: &Aggref<'m, D>, aggregate: &Aggregate) -> &'m State {
        let catalog = self.root.catalog;
        self.costs.advance += expr_cost(catalog, &call.args) + expr_cost(catalog, &call.filter);
        self.costs.advance.per_tuple += function_cost(catalog, aggregate.transition_function);
        self.costs.states += 1;
        self.costs.state_bytes += state_bytes(catalog, aggregate, call.arg_types.last());
        self.root.mcx.node(State { transition_function: aggregate.transition_function })
    }
}

fn has_same_input<'m, D: Design>(first: &Aggref<'m, D>, second: &Aggref<'m, D>) -> bool {
    first.input_collation == second.input_collation
        && first.args.equal(&second.args)
        && first.order_by.equal(&second.order_by)
        && first.distinct.equal(&second.distinct)
        && first.filter.equal(&second.filter)
}

fn state_bytes(catalog: &Catalog, aggregate: &Aggregate, argument: Option<Oid>) -> f64 {
    /// A state of type `internal` has no known size, so it counts as a memory context's first block.
    const INTERNAL_BYTES: f64 = 8192.0;
    const CHUNK_BYTES: f64 = 16.0;
    let declared = catalog.ty(aggregate.transition_type);
    let state = argument.filter(|_| declared.is_polymorphic()).map_or(declared, |actual| catalog.ty(actual));
    match aggregate.transition_space {
        _ if state.by_value && state.oid != oids::INTERNAL => 0.0,
        space @ 1.. if state.by_value => space.into(),
        space @ 1.. => aligned(space) + CHUNK_BYTES,
        _ if state.by_value => INTERNAL_BYTES,
        _ => aligned(type_width(catalog, state.oid, -1)) + CHUNK_BYTES,
    }
}

impl AggregateCosts {
    /// The bytes that a group takes in a hash table, if its key row is `width` wide.
    pub(super) fn entry_bytes(&self, width: i32) -> f64 {
        const ENTRY_BYTES: f64 = 16.0;
        const ROW_HEADER_BYTES: f64 = 16.0;
        const STATE_BYTES: f64 = 16.0;
        let outside = match self.state_bytes as u64 {
            0 => 0.0,
            bytes => (bytes.next_power_of_two() + 8) as f64,
        };
        ENTRY_BYTES + ROW_HEADER_BYTES + aligned(width) + STATE_BYTES * self.states as f64 + outside
    }
}
