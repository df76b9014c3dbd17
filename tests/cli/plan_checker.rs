//! The plan checker refuses plans that have been damaged. The statements read the built-in catalog's tables.

use pgloop_catalog::{Catalog, Event, Function, SqlText};
use pgloop_list::Plain;
use pgloop_list::Using;
use pgloop_memory::{Allocator, Context};
use pgloop_nodes::definitions::Definitions;
use pgloop_nodes::expr::{Expr, Var};
use pgloop_nodes::plan::{Join, JoinMethod, Plan, PlanKind, ScanMethod};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Query, RtIndex};
use pgloop_planner::{Draft, check_plan};

type D = Using<Plain>;
type Node<'m> = &'m Plan<'m, D>;
type Damage = for<'m> fn(Mcx<'m, D>, Node<'m>);

const HARMLESS: Damage = |_, _| ();
const OUTER_JOIN: &str = "SELECT c.relname, d.description FROM pg_class c
    LEFT JOIN pg_description d ON d.objsubid = c.relpages AND c.relhasindex
    WHERE c.relhasrules AND (d.description IS NULL OR d.description > 'a')";

#[test]
fn a_lost_condition() {
    let sql = "SELECT relname FROM pg_class WHERE relpages > 1";
    refuses_draft(sql, "a condition on (pg_class) is never tested", |_, plan| plan.quals.set(List::NIL));
}

#[test]
fn a_lost_join_condition() {
    let sql = "SELECT 1 FROM pg_class c, pg_type t WHERE c.relpages = t.typndims";
    refuses_draft(sql, "a condition on (c, t) is never tested", |_, plan| {
        edit_join(plan, |join| join.method = JoinMethod::NestLoop { params: List::NIL });
    });
}

#[test]
fn a_lost_having() {
    let sql = "SELECT count(*) FROM pg_class HAVING count(*) > 1";
    refuses_draft(sql, "is never tested", |_, plan| plan.quals.set(List::NIL));
}

#[test]
fn a_part_of_on_that_became_a_filter() {
    refuses_draft(OUTER_JOIN, "a condition on (c) is tested on the wrong side of an outer join", |mcx, plan| {
        edit_join(plan, |join| {
            plan.quals.set(plan.quals.get().concat_copy(mcx, std::mem::take(&mut join.quals)).share())
        });
    });
}

#[test]
fn a_filter_that_became_a_part_of_on() {
    refuses_draft(OUTER_JOIN, "a condition on (d) is tested on the wrong side of an outer join", |mcx, plan| {
        edit_join(plan, |join| join.quals = join.quals.concat_copy(mcx, plan.quals.take()).share());
    });
}

#[test]
fn a_lost_filter_above_an_empty_side() {
    let sql = "SELECT 1 FROM pg_class c LEFT JOIN (SELECT * FROM pg_type WHERE false) t ON true
        WHERE t.typlen IS NULL OR c.relpages > 1";
    refuses_draft(sql, "a condition on (c, pg_type) is never tested", |_, plan| plan.quals.set(List::NIL));
}

#[test]
fn a_side_that_is_taken_to_be_empty_for_no_reason() {
    let empty: Damage = |_, plan| {
        plan.kind.set(PlanKind::Result { one_time_quals: List::NIL });
        plan.outer.set(None);
        plan.inner.set(None);
    };
    refuses_draft("SELECT 1 FROM pg_class c, pg_type t", "c is never scanned", empty);
}

#[test]
fn a_table_scanned_twice() {
    refuses_draft(OUTER_JOIN, "is scanned twice", |_, plan| plan.inner.set(plan.outer.get()));
}

#[test]
fn a_table_never_scanned() {
    refuses_draft("SELECT 1 FROM pg_class c, pg_type t", "is never scanned", |_, plan| {
        plan.kind.set(PlanKind::Material);
        plan.inner.set(None);
    });
}

#[test]
fn a_missing_sort() {
    let unsort: Damage =
        |_, plan| find(plan, |kind| matches!(kind, PlanKind::Sort { .. })).kind.set(PlanKind::Material);
    refuses_draft("SELECT relname FROM pg_class ORDER BY relpages", "ORDER BY are not sorted", unsort);
    refuses_draft("SELECT DISTINCT ON (relpages) relname FROM pg_class", "Unique are not sorted", unsort);
    refuses_draft("SELECT rank() OVER (ORDER BY relpages) FROM pg_class", "WindowAgg are not sorted", unsort);
    refuses_draft("SELECT count(DISTINCT relam) FROM pg_class GROUP BY relpages", "Aggregate are not sorted", unsort);
    let merge_join = "SELECT 1 FROM pg_class c FULL JOIN pg_type t ON c.reltuples::text::money = t.typndims::money";
    refuses_draft(merge_join, "Merge Join are not sorted", unsort);
}

#[test]
fn an_index_scanned_the_wrong_way() {
    refuses_draft("SELECT relname FROM pg_class ORDER BY oid LIMIT 1", "ORDER BY are not sorted", |_, plan| {
        let scan = plan.outer.get().unwrap();
        let PlanKind::Scan { rel, method: ScanMethod::Index(mut search) } = scan.kind.get() else {
            panic!("no index scan")
        };
        search.backward = true;
        scan.kind.set(PlanKind::Scan { rel, method: ScanMethod::Index(search) });
    });
}

#[test]
fn a_column_that_is_not_produced() {
    let sql = "SELECT max(relpages) FROM pg_class";
    refuses_finished(sql, "which its input lacks", |_, plan| plan.outer.get().unwrap().targets.set(List::NIL));
}

#[test]
fn a_column_of_a_relation_further_down() {
    refuses_finished(OUTER_JOIN, "reads relation 1, which is not its own", |mcx, plan| {
        let output = &plan.targets.get().first().unwrap().expr;
        output.set(Expr::new(mcx, Var::new(RtIndex(1), 2, output.get().full_type())));
    });
}

#[test]
fn a_parameter_that_nothing_sets() {
    let sql = "SELECT relname FROM pg_class WHERE relpages = (SELECT 1 FROM pg_am)";
    refuses_finished(sql, "which nothing above it sets", |_, plan| plan.init_plans.set(List::NIL));
}

#[track_caller]
fn refuses_draft(sql: &str, message: &str, damage: Damage) {
    assert_eq!(verdict(sql, HARMLESS, HARMLESS), Ok(()));
    let error = verdict(sql, damage, HARMLESS).unwrap_err();
    assert!(error.message().contains(message), "{error}");
}

#[track_caller]
fn refuses_finished(sql: &str, message: &str, damage: Damage) {
    assert_eq!(verdict(sql, HARMLESS, HARMLESS), Ok(()));
    let error = verdict(sql, HARMLESS, damage).unwrap_err();
    assert!(error.message().contains(message), "{error}");
}

/// Plans `sql` and checks the plan, damaging it before and after it is finished.
fn verdict(sql: &str, before: Damage, after: Damage) -> Result<()> {
    Context::new(Allocator::Aset).scope(&Catalog::new(), |mcx: Mcx<'_, D>, catalog| {
        let raw = pgloop_parser::parse(mcx, sql)?.single().unwrap();
        let draft = Draft::new(mcx, catalog, &NoDefinitions, pgloop_analyzer::analyze(mcx, catalog, raw)?.query)?;
        before(mcx, draft.plan);
        let statement = draft.finish_checked()?;
        after(mcx, statement.plan);
        check_plan(statement)
    })
}

fn find<'m>(plan: Node<'m>, is_wanted: fn(PlanKind<'m, D>) -> bool) -> Node<'m> {
    let mut outer_spine = std::iter::successors(Some(plan), |plan| plan.outer.get());
    outer_spine.find(|plan| is_wanted(plan.kind.get())).expect("the plan has such a node")
}

fn edit_join<'m>(plan: Node<'m>, edit: impl FnOnce(&mut Join<'m, D>)) {
    let PlanKind::Join(mut join) = plan.kind.get() else { panic!("the plan is not a join") };
    edit(&mut join);
    plan.kind.set(PlanKind::Join(join));
}

/// The statements here use no views, defaults or functions in SQL.
pub(crate) struct NoDefinitions;

impl Definitions<D> for NoDefinitions {
    fn view_query<'m>(&self, _: Mcx<'m, D>, _: &'m SqlText) -> Result<&'m Query<'m, D>> {
        Err(Error::unsupported("views"))
    }

    fn expr<'m>(&self, _: Mcx<'m, D>, _: &'m SqlText, _: Option<Oid>, _: Option<(Oid, i32)>) -> Result<Expr<'m, D>> {
        Err(Error::unsupported("stored expressions"))
    }

    fn simplified_expr<'m>(
        &self,
        _: Mcx<'m, D>,
        _: &'m SqlText,
        simplify: &dyn Fn() -> Result<Expr<'m, D>>,
    ) -> Result<Expr<'m, D>> {
        simplify()
    }

    fn rule_action<'m>(&self, _: Mcx<'m, D>, _: &'m SqlText, _: Oid) -> Result<&'m Query<'m, D>> {
        Err(Error::unsupported("rules"))
    }

    fn rule_condition<'m>(&self, _: Mcx<'m, D>, _: &'m SqlText, _: Oid, _: Event) -> Result<Expr<'m, D>> {
        Err(Error::unsupported("rules"))
    }

    fn function_body<'m>(
        &self,
        _: Mcx<'m, D>,
        _: &'m Catalog,
        _: &'m Function,
        _: &[Oid],
        _: Option<Oid>,
    ) -> Option<&'m Query<'m, D>> {
        None
    }
}
