//! Raw trees, seen without their types.

use std::fmt;

use pgloop_base::{abort, guard};
use pgloop_list::{List, Using};
use pgloop_memory::{Allocator, Context, Inline, Keepable, Kept, Mcx};
use pgloop_nodes::raw::{self, RawStmt};
use pgloop_nodes::tree::{self, Inspect, View};

use crate::Error;
use crate::layout::Slim;

/// The fastest, on `bump`.
pub(crate) type Design = Using<Slim, Inline>;

struct Statements;

impl Keepable for Statements {
    type Of<'m> = List<'m, &'m RawStmt<'m, Design>, Design>;
}

/// Parses statements that semicolons separate, and stops at the first error.
///
/// Queries, changes and transaction control get PostgreSQL's raw tree. Any other statement is a `UtilityStmt`, with
/// only its command `tag`.
///
/// ```
/// let script = pgloop::parse("SELECT * FROM a JOIN b USING (id); DELETE FROM c")?;
/// let mut tables = Vec::new();
/// script.walk(|node| {
///     if node.kind() == "RangeVar" {
///         tables.extend(node.text("relname"));
///     }
/// });
/// assert_eq!(tables, ["a", "b", "c"]);
/// # Ok::<(), pgloop::Error>(())
/// ```
pub fn parse(sql: &str) -> Result<Script, Error> {
    let parse = || Kept::new(Context::new(Allocator::Bump), |mcx: Mcx<'_, Design>| pgloop_parser::parse(mcx, sql));
    abort::catch(parse).map(Script).map_err(|error| Error::in_sql(error, sql))
}

/// The trees of a script, in one memory context. It does not borrow the text, and stays on its thread.
pub struct Script(Kept<Statements>);

impl Script {
    /// The number of statements.
    pub fn len(&self) -> usize {
        self.0.read(|statements| statements.len())
    }

    /// Whether the text had only white space, comments and semicolons.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Calls `each` with the top node of each statement, in order.
    pub fn for_each_statement(&self, mut each: impl FnMut(Node<'_>)) {
        self.0.read(|statements| statements.iter().for_each(|statement| each(Node(&statement.stmt))));
    }

    /// Calls `each` with every node of every statement, parents before children.
    pub fn walk(&self, mut each: impl FnMut(Node<'_>)) {
        self.for_each_statement(|statement| statement.walk(&mut each));
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        self.for_each_statement(|statement| _ = list.entry(&statement));
        list.finish()
    }
}

/// A node of a raw tree. Kinds and fields have the names that `pgloop show parse` prints, and `{}` prints that outline.
#[derive(Clone, Copy)]
pub struct Node<'t>(&'t dyn Inspect);

/// What a field holds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Value<'t> {
    /// Another node.
    Node(Node<'t>),
    /// A name or a string.
    Text(&'t str),
    /// One of a fixed set of choices, such as the `Left` of a join.
    Symbol(&'static str),
    /// A number.
    Integer(i64),
    /// A flag.
    Bool(bool),
    /// A byte offset in the text that was parsed.
    Offset(usize),
}

impl Node<'_> {
    /// Its type, such as `SelectStmt` or `ColumnRef`.
    pub fn kind(self) -> &'static str {
        match self.0.view() {
            View::Node { name, .. } => name,
            _ => unreachable!("only nodes are wrapped"),
        }
    }

    /// Calls `each` with the name and value of each field that has a value. A list gives its name once for each item,
    /// and so does a list of lists, such as the rows of VALUES; [`to_json`](Self::to_json) keeps those apart.
    pub fn for_each_field(self, mut each: impl FnMut(&'static str, Value<'_>)) {
        self.0.children(&mut |name, field| values(field, &mut |value| each(name, value)));
    }

    /// The text of a field. The parts of a qualified name are joined by dots.
    pub fn text(self, field: &str) -> Option<String> {
        let mut joined: Option<String> = None;
        self.for_each_field(|name, value| match (value, &mut joined) {
            (Value::Text(text), Some(joined)) if name == field => joined.extend([".", text]),
            (Value::Text(text), None) if name == field => joined = Some(text.to_owned()),
            _ => {}
        });
        joined
    }

    /// The byte offset of the node's own token, such as its name or its operator, if it has one.
    pub fn offset(self) -> Option<usize> {
        let mut found = None;
        self.for_each_field(|name, value| {
            if let ("location", Value::Offset(offset)) = (name, value) {
                found = Some(offset);
            }
        });
        found
    }

    /// Calls `each` with this node and every node under it, parents before children. No depth overflows the stack.
    pub fn walk(self, mut each: impl FnMut(Node<'_>)) {
        self.walk_with(&mut each);
    }

    /// The node as JSON. For a statement, this is libpg_query's `stmt` object.
    pub fn to_json(self) -> String {
        let mut json = String::new();
        raw::write_json(self.0, &mut json);
        json
    }

    fn walk_with(self, each: &mut dyn FnMut(Node<'_>)) {
        each(self);
        self.for_each_field(|_, value| {
            if let Value::Node(child) = value {
                guard(|| child.walk_with(each));
            }
        });
    }
}

fn values(part: &dyn Inspect, each: &mut dyn FnMut(Value<'_>)) {
    match part.view() {
        View::Absent => {}
        View::List => part.children(&mut |_, item| values(item, each)),
        View::Node { .. } => each(Value::Node(Node(part))),
        View::Text(text) => each(Value::Text(text)),
        View::Symbol(symbol) => each(Value::Symbol(symbol)),
        View::Int(number) => each(Value::Integer(number)),
        View::Bool(flag) => each(Value::Bool(flag)),
        View::Location(location) => location.offset().into_iter().for_each(|offset| each(Value::Offset(offset))),
        View::Char(character) => each(Value::Text(character.encode_utf8(&mut [0; 4]))),
        View::Float(number) => each(Value::Text(&number.to_string())),
    }
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&tree::to_text(self.0))
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&tree::to_json(self.0))
    }
}
