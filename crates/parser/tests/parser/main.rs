//! The parser, from outside.

mod cases;
mod limits;
mod peg;
mod raw;

use pgloop_list::Plain;
use pgloop_list::Using;
use pgloop_memory::{Allocator, Context};
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{RawStmt, write_json};

type Statements<'m> = List<'m, &'m RawStmt<'m, Using<Plain>>, Using<Plain>>;
type Parse = for<'m> fn(Mcx<'m, Using<Plain>>, &str) -> Result<Statements<'m>>;

fn in_context<R>(work: impl for<'m> FnOnce(Mcx<'m, Using<Plain>>) -> R) -> R {
    Context::new(Allocator::Aset).scope(&(), |mcx, ()| work(mcx))
}

/// The JSON of each statement.
fn trees(parse: Parse, sql: &str) -> Result<Vec<String>> {
    let json = |raw: &RawStmt<'_, _>| {
        let mut out = String::new();
        write_json(&raw.stmt, &mut out);
        out
    };
    in_context(|mcx| Ok(parse(mcx, sql)?.iter().map(json).collect()))
}
