//! The parser makes the lists that a server does.

use std::rc::Rc;

use pgloop_list::layouts::{Array, Cons};
use pgloop_list::{Layout, Using};
use pgloop_memory::{Allocator, Context, Mcx, Meter};

fn list_pallocs<L: Layout>(sql: &str) -> u64 {
    let meter = Rc::new(Meter::default());
    let mut context = Context::new(Allocator::Aset).observed(meter.clone());
    context.scope(&(), |mcx: Mcx<'_, Using<L>>, ()| pgloop_parser::parse(mcx, sql).map(drop)).unwrap();
    meter.traffic().list_pallocs
}

#[test]
fn the_pgbench_statement_makes_six_lists() {
    let sql = "SELECT abalance FROM pgbench_accounts WHERE aid = 1";
    assert_eq!((list_pallocs::<Array>(sql), list_pallocs::<Cons>(sql)), (6, 12));
}

#[test]
fn parentheses_in_a_chain_copy_nothing() {
    let flat = format!("SELECT a{}", " AND a".repeat(100));
    let nested = format!("SELECT {}a{}", "(".repeat(100), " AND a)".repeat(100));
    assert_eq!(list_pallocs::<Cons>(&nested), list_pallocs::<Cons>(&flat));
}
