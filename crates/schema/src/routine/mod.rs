//! Follows DO blocks and calls of routines, as far as they can be followed without a server.
//!
//! A value is known or unknown. Where an unknown one decides whether a statement runs, the statement is *doubtful*: it
//! is not applied, and its [effect](crate::effect) says whether that is nothing, a warning or an obstacle.

mod builtin;
mod contents;
mod expr;
mod moment;
mod pattern;
mod query;
mod run;
mod syntax;
mod system;
mod value;

use std::collections::HashSet;
use std::rc::Rc;

use pgloop_base::{Error, Oid, Result, SqlState, bail, error, guard};
use pgloop_catalog::{Function, Namespace, category, oids};
use pgloop_nodes::raw::{self, StmtKind};
use pgloop_parser::split::{Token, tokens};

pub(crate) use self::contents::Contents;
use self::query::{Binding, Combination, Rows};
use self::run::{Frame, Handlers};
use self::value::Value;
use crate::effect::{self, Effect};
use crate::loader::statements;
use crate::stored::{D, in_context};
use crate::syntax::{self as ddl, Node, Rule};
use crate::{Loader, script, unknown};

/// The statements and rows that one top-level statement may take. Past it, nothing more is known.
const MAX_STEPS: usize = 200_000;
const MAX_CALL_DEPTH: usize = 64;

/// What is kept of a function or a procedure, to follow its calls.
#[derive(Clone)]
pub(crate) struct Routine {
    pub(crate) language: String,
    pub(crate) source: Rc<str>,
    /// That of its SET clause.
    pub(crate) search_path: Option<Vec<String>>,
}

impl Routine {
    pub(crate) fn mentions_ddl(&self) -> bool {
        effect::mentions_ddl(&self.source)
    }
}

/// Runs one top-level statement, and all that it calls.
pub(crate) struct Follower<'l> {
    loader: &'l mut Loader,
    frame: Frame,
    /// Whether the frame itself may not be reached.
    is_in_doubt: bool,
    handlers: Handlers,
    /// The rows that the queries being evaluated are at, the innermost last.
    scope: Vec<Binding>,
    ctes: Vec<(String, Rows)>,
    /// The rows that an aggregate takes.
    group: Option<Rc<[Combination]>>,
    /// The set-returning function that has just been called, and its rows.
    returned: Option<(Oid, Rows)>,
    steps: usize,
    depth: usize,
    /// The routines that were run with nothing known, which would tell no more a second time.
    explored: HashSet<Oid>,
}

impl<'l> Follower<'l> {
    pub(crate) fn new(loader: &'l mut Loader, is_certain: bool) -> Self {
        Follower {
            loader,
            frame: Frame::default(),
            is_in_doubt: !is_certain,
            handlers: Handlers::default(),
            scope: Vec::new(),
            ctes: Vec::new(),
            group: None,
            returned: None,
            steps: 0,
            depth: 0,
            explored: HashSet::new(),
        }
    }

    pub(crate) fn top_statement(mut self, sql: &str) -> Result<()> {
        pgloop_base::abort::catch(|| self.sql(sql)).map(drop)
    }

    /// `None` if it is not known which rows there are.
    pub(crate) fn top_query(mut self, sql: &str) -> Result<Option<script::Rows>> {
        let rows = pgloop_base::abort::catch(|| self.sql(sql))?;
        let printed = |row: &value::Record| {
            row.iter().map(|(name, value)| (name.to_string(), value.text(&self.loader.catalog))).collect()
        };
        Ok(rows.is_exact().then(|| rows.0.iter().map(|(row, _)| printed(row)).collect()))
    }

    fn is_doubtful(&self) -> bool {
        self.is_in_doubt || self.frame.is_doubtful()
    }

    fn doubtfully<T>(&mut self, is_doubtful: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.is_in_doubt;
        self.is_in_doubt |= is_doubtful;
        let result = work(self);
        self.is_in_doubt = outer;
        result
    }

    fn spend(&mut self, steps: usize) {
        self.steps += steps;
    }

    fn is_spent(&self) -> bool {
        self.steps > MAX_STEPS
    }

    /// Runs any statement of SQL, and gives its rows.
    fn sql(&mut self, text: &str) -> Result<Rows> {
        self.spend(1 + text.len() / 64);
        let first = tokens(text).find(|(token, _)| *token != Token::Comment).map_or(0..0, |(_, range)| range);
        match &*text[first.clone()].to_ascii_lowercase() {
            "insert" if self.is_only_more_data(text) => {}
            "select" | "with" | "values" | "table" | "(" | "insert" | "update" | "delete" | "merge" => {
                return self.query(text);
            }
            "call" => return self.query(&format!("SELECT{}", &text[first.end..])),
            "truncate" | "copy" => self.change_in_bulk(text),
            "do" => self.do_block(text)?,
            _ => self.ddl(text)?,
        }
        Ok(Rows::unknown())
    }

    /// The value of an expression of PL/pgSQL, which may go on as a query does.
    fn value_of(&mut self, expression: &str) -> Result<Value> {
        Ok(self.query(&format!("SELECT {expression}"))?.scalar())
    }

    fn query(&mut self, text: &str) -> Result<Rows> {
        self.check_names(text)?;
        let (scope, ctes) = (std::mem::take(&mut self.scope), std::mem::take(&mut self.ctes));
        let group = self.group.take();
        let rows = in_context(text, |mcx, text| {
            let statement = match pgloop_parser::parse(mcx, text) {
                Ok(statements) => statements.first().map(|raw| raw.stmt.kind()),
                Err(cause) => return Ok(self.unreadable_query(text, cause)),
            };
            match statement {
                Some(StmtKind::Select(select)) if makes_table(select) => self.ddl(text).map(|()| Rows::unknown()),
                Some(StmtKind::Select(select)) => self.select(select),
                Some(StmtKind::Insert(insert)) => self.insert(insert),
                Some(StmtKind::Update(update)) => self.change(update.into()),
                Some(StmtKind::Delete(delete)) => self.change(delete.into()),
                Some(StmtKind::Merge(merge)) => self.change(merge.into()),
                _ => Ok(Rows::unknown()),
            }
        });
        (self.scope, self.ctes, self.group) = (scope, ctes, group);
        rows
    }

    /// A query with an unknown part need not parse. It may have changed any table that it names.
    fn unreadable_query(&mut self, text: &str, cause: Error) -> Rows {
        if !unknown::is_in(text) {
            self.loader.warn_of_unknown(cause, "the statement is skipped");
        }
        self.forget_tables_named_in(text);
        Rows::unknown()
    }

    /// Some blocks try a query to see whether its table or column is there.
    fn check_names(&self, text: &str) -> Result<()> {
        let is_variable = |(_, range)| self.frame.variable(&ddl::name_value(&text[range])).is_some();
        if !self.has_handlers() || unknown::is_in(text) || tokens(text).any(is_variable) {
            return Ok(());
        }
        match self.loader.resolve_query(text) {
            Err(cause) if matches!(cause.sqlstate(), SqlState::UNDEFINED_COLUMN | SqlState::UNDEFINED_TABLE) => {
                Err(cause)
            }
            _ => Ok(()),
        }
    }

    fn ddl(&mut self, text: &str) -> Result<()> {
        let has_unknown_text = text.contains(unknown::TEXT);
        if !has_unknown_text && !self.is_doubtful() {
            // A routine's COMMIT ends only a transaction of its own.
            if self.depth > 0 && ddl::parse(Rule::transaction, text).is_ok() {
                if !text.to_ascii_lowercase().starts_with("commit") {
                    self.loader
                        .note_obstacle(error!(FEATURE_NOT_SUPPORTED, "ROLLBACK inside a routine is not followed"));
                }
                return Ok(());
            }
            return self.loader.apply(text);
        }
        if !has_unknown_text && self.loader.try_without_lasting_effect(text) {
            return Ok(());
        }
        let words = Vec::from_iter(text.split_whitespace().take(13));
        let shown = format!("{}{}", words[..words.len().min(12)].join(" "), if words.len() > 12 { " ..." } else { "" });
        let cause = match (has_unknown_text, self.is_spent()) {
            (_, true) => error!(PROGRAM_LIMIT_EXCEEDED, "more than {MAX_STEPS} steps come before `{shown}`"),
            (true, _) => error!(FEATURE_NOT_SUPPORTED, "only a server can tell the whole text of `{shown}`"),
            (false, _) => error!(FEATURE_NOT_SUPPORTED, "only a server can tell whether `{shown}` runs"),
        };
        match effect::of(text) {
            Effect::None => {}
            Effect::Details => self.loader.warn_of_unknown(cause, "it is skipped"),
            Effect::Shape => self.loader.note_obstacle(cause),
        }
        Ok(())
    }

    fn do_block(&mut self, text: &str) -> Result<()> {
        let text = ddl::blank_comments(text)?;
        let Some(statement) = ddl::parse_statement(&text)? else { return Ok(()) };
        let literal = statement.get(Rule::block_body).get(Rule::string);
        let language = statement.values().pop().unwrap_or_else(|| "plpgsql".to_owned()).to_lowercase();
        let routine = Routine { language, source: literal.value().into(), search_path: None };
        let body_offset = literal.offset() + literal.text().len().saturating_sub(routine.source.len()) / 2;
        self.run_routine(&routine, "this DO block", Frame::of_block(body_offset)).map(drop)
    }

    /// Calls a user's function. An argument that is `None` takes its default.
    fn call_routine(&mut self, function: &Function, arguments: Vec<Option<Value>>) -> Result<Value> {
        let Some(routine) = self.loader.routines.get(&function.oid).cloned() else { return Ok(Value::Unknown) };
        if self.depth >= MAX_CALL_DEPTH || self.is_spent() {
            self.explore(function.oid);
            return Ok(Value::Unknown);
        }
        let mut values = Vec::new();
        for (at, argument) in arguments.into_iter().enumerate() {
            let default = (at + function.defaults.len()).checked_sub(function.arg_types.len());
            let value = match (argument, default) {
                (Some(value), _) => value,
                (None, Some(at)) => self.deeper(|follower| follower.value_of(&function.defaults[at].text))?,
                (None, None) => Value::Unknown,
            };
            values.push(self.loader.cast(value, function.arg_types[at])?);
        }
        if function.strict && values.contains(&Value::Null) {
            return Ok(Value::Null);
        }
        let (result, frame) = self.run_routine(&routine, &function.name, frame_of(function, values))?;
        self.returned = None;
        match (function.returns_set, function.outputs().count(), &frame.returned) {
            (false, 0, _) => self.loader.cast(result, function.result),
            (false, 1, Some(_)) if routine.language == "sql" => self.loader.cast(result, function.result),
            (false, 1, Some(_)) => Ok(frame.output_row()[0].1.clone()),
            (true, _, Some(rows)) => {
                self.returned = self.declared_rows(function, rows)?.map(|rows| (function.oid, rows));
                Ok(Value::Unknown)
            }
            _ => Ok(Value::Unknown),
        }
    }

    /// `rows` with the names and types of a function's outputs; `None` if it returns a composite type.
    fn declared_rows(&self, function: &Function, rows: &Rows) -> Result<Option<Rows>> {
        let mut columns = Vec::from_iter(function.outputs().map(|output| (output.name.as_str(), output.type_oid)));
        if columns.is_empty() {
            let ty = self.loader.catalog.ty(function.result);
            if ty.relation.is_valid() || ty.category == category::PSEUDO {
                return Ok(None);
            }
            columns.push(("", ty.oid));
        }
        let declared = |(row, is_certain): &(value::Record, bool)| {
            let fields = columns.iter().enumerate().map(|(at, &(name, oid))| {
                Ok((
                    name.to_owned().into(),
                    self.loader.cast(row.get(at).map_or(Value::Unknown, |it| it.1.clone()), oid)?,
                ))
            });
            Ok((fields.collect::<Result<_>>()?, *is_certain))
        };
        rows.0.iter().map(declared).collect::<Result<_>>().map(|rows| Some(Rows(rows)))
    }

    /// Runs a routine that may be called, with any arguments.
    fn explore(&mut self, oid: Oid) {
        if let Some(routine) = self.loader.routines.get(&oid).cloned().filter(|_| self.explored.insert(oid)) {
            let function = self.loader.catalog.function(oid).clone();
            let frame = frame_of(&function, vec![Value::Unknown; function.arg_types.len()]);
            // An exception that may not be raised is taken not to be.
            let _ = self.doubtfully(true, |follower| follower.run_routine(&routine, &function.name, frame));
        }
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = guard(|| work(self));
        self.depth -= 1;
        result
    }

    /// Gives what it returns, and its frame as it ended.
    fn run_routine(&mut self, routine: &Routine, name: &str, frame: Frame) -> Result<(Value, Frame)> {
        if self.depth > 2 * MAX_CALL_DEPTH {
            bail!(STATEMENT_TOO_COMPLEX, "calls nest more than {MAX_CALL_DEPTH} deep");
        }
        self.spend(1 + routine.source.len() / 64);
        let (first_note, is_block) = (self.loader.notes.len(), frame.body_offset.is_some());
        let outer_path = routine.search_path.clone().map(|path| self.loader.set_search_path(path));
        let result = self.doubtfully(self.is_doubtful(), |follower| {
            let outer = std::mem::replace(&mut follower.frame, frame);
            let mark = follower.loader.mark();
            let result = follower.deeper(|follower| follower.run_source(routine, name));
            if result.is_err() {
                follower.loader.roll_back_to(&mark);
            }
            follower.loader.release(mark);
            let frame = std::mem::replace(&mut follower.frame, outer);
            result.map(|value| (value, frame))
        });
        if let Some(path) = outer_path {
            self.loader.set_search_path(path);
        }
        if !is_block {
            self.loader.relocate_notes(first_note, |_| 0);
        }
        result.map_err(|cause| if is_block { cause } else { cause.at(pgloop_base::Location::NONE) })
    }

    fn run_source(&mut self, routine: &Routine, name: &str) -> Result<Value> {
        let cause = match (&*routine.language, ddl::blank_comments(&routine.source)) {
            ("sql", Ok(source)) => {
                let last = statements(&source).try_fold(Rows::default(), |_, range| self.sql(&source[range]))?;
                return Ok(self.frame.returned.insert(last).scalar());
            }
            ("plpgsql", Ok(source)) => match syntax::parse(&source) {
                Ok(body) => return self.run_body(&body),
                Err(cause) => error!(SYNTAX_ERROR, "{name} cannot be read: {}", cause.message()),
            },
            ("sql" | "plpgsql", Err(cause)) => error!(SYNTAX_ERROR, "{name} cannot be read: {}", cause.message()),
            (language, _) => error!(FEATURE_NOT_SUPPORTED, "{name} is in {language}, which needs a server"),
        };
        self.forget_tables_named_in(&routine.source);
        match routine.mentions_ddl() {
            true => self.loader.note_obstacle(cause),
            false => self.loader.warn_of_unknown(cause, "what it does is skipped"),
        }
        Ok(Value::Unknown)
    }

    /// Whether a value could be an argument of this type without a cast.
    fn suits(&self, value: &Value, type_oid: Oid) -> bool {
        let ty = self.loader.catalog.ty(type_oid);
        ty.category == category::PSEUDO
            || match value {
                Value::Bool(_) => ty.category == category::BOOLEAN,
                Value::Int(_) => ty.category == category::NUMERIC,
                Value::Text(_) => ty.category == category::STRING,
                Value::Array(_) | Value::Matrix(_) => ty.category == category::ARRAY,
                Value::Oid(_) | Value::Name(_) => self.loader.catalog.is_binary_coercible(type_oid, oids::OID),
                _ => true,
            }
    }
}

fn makes_table(select: &raw::SelectStmt<'_, D>) -> bool {
    std::iter::successors(Some(select), |select| select.set_op.map(|it| it.larg)).any(|arm| arm.into_clause.is_some())
}

fn frame_of(function: &Function, arguments: Vec<Value>) -> Frame {
    let mut frame = Frame::default();
    for output in function.outputs() {
        frame.declare(&output.name, Value::Null, Some(output.type_oid));
        frame.outputs.push(output.name.to_string());
    }
    for (input, value) in function.inputs().zip(&arguments) {
        frame.declare(&input.name, value.clone(), Some(input.type_oid));
    }
    frame.arguments = arguments;
    frame
}

impl Loader {
    /// Keeps the source of a routine that a statement creates, or the search path that one gives it.
    pub(crate) fn keep_routine(&mut self, oid: Oid, statement: &Node<'_>) {
        let language = statement.find(Rule::language).map_or("sql".to_owned(), |it| it.values()[0].to_lowercase());
        let source = match (statement.find(Rule::body), &self.catalog.function(oid).body) {
            (Some(body), _) => body.get(Rule::string).value().into(),
            (None, body) => body.as_ref().map_or("", |body| &body.text).into(),
        };
        let routine = match statement.rule() {
            // What an extension's functions do is in C.
            _ if self.extensions.is_creating() || matches!(&*language, "c" | "internal") => None,
            Rule::create_function => Some(Routine { language, source, search_path: None }),
            _ => self.routines.get(&oid).map(|old| Routine::clone(old)),
        };
        let setting = statement.all(Rule::function_setting).filter(|setting| {
            setting.has(Rule::Schema)
                || setting.find(Rule::qualified_name).is_some_and(|name| name.name() == "search_path")
        });
        let path = setting
            .last()
            .map(|it| if it.has(Rule::Current) { self.search_path_names().to_vec() } else { it.values() });
        let routine = routine.map(|routine| Rc::new(Routine { search_path: path.or(routine.search_path), ..routine }));
        self.set_entry(|loader| &mut loader.routines, oid, routine);
    }

    /// Applies a doubtful statement if it changes nothing, or only temporary objects; and says whether it did.
    fn try_without_lasting_effect(&mut self, text: &str) -> bool {
        if ddl::parse(Rule::transaction, text).is_ok() {
            return true;
        }
        let (first_note, mark, path) = (self.notes.len(), self.mark(), self.search_path_names().to_vec());
        let is_clean = self.apply(text).is_ok() && self.notes.len() == first_note && path == self.search_path_names();
        let temporary = self.catalog.find_namespace(Namespace::TEMPORARY.into()).map(|found| found.oid);
        let is_temporary =
            |id| Some(crate::object::place_of(&self.catalog, id).map_or(id.oid(), |place| place.0)) == temporary;
        let is_harmless = is_clean && self.changed_since(&mark).iter().copied().all(is_temporary);
        if !is_harmless {
            self.roll_back_to(&mark);
        }
        self.release(mark);
        self.notes.truncate(first_note);
        is_harmless
    }
}
