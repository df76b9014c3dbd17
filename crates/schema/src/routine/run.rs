//! Follows the statements of PL/pgSQL.

use std::collections::HashMap;

use pgloop_base::{Error, Location, Oid, Result, SqlState, guard};

use super::Follower;
use super::query::Rows;
use super::syntax::{Block, Body, Declaration, Handler, Kind, Query, Repetition, Statement};
use super::value::{Record, Value};
use crate::loader::{NoteKind, is_refusal, statements};
use crate::syntax::{self, Rule};

/// The state of one routine or DO block.
#[derive(Default)]
pub(super) struct Frame {
    /// The innermost last.
    pub(super) variables: Vec<Variable>,
    /// `$1`, `$2` and so on.
    pub(super) arguments: Vec<Value>,
    /// Where the body of a DO block starts in its statement. A routine's notes go to the line of its call.
    pub(super) body_offset: Option<usize>,
    /// The names of the OUT parameters.
    pub(super) outputs: Vec<String>,
    /// The rows that it returns; `None` unless its body is followed.
    pub(super) returned: Option<Rows>,
    /// The rows that are left, of the open cursors whose rows are known.
    cursors: HashMap<String, std::vec::IntoIter<(Record, bool)>>,
    /// How many branches and loops it is in that may not run.
    doubts: usize,
    /// The jumps that may have been taken, so that what comes now may not run.
    jumps: Vec<Jump>,
}

pub(super) struct Variable {
    pub(super) name: String,
    pub(super) value: Value,
    /// `None` if it keeps any value as it is.
    pub(super) type_oid: Option<Oid>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Jump {
    Leave { goes_on: bool, label: Option<String> },
    Return(Value),
}

/// `None` if the next statement is reached.
type Flow = Result<Option<Jump>>;

/// The conditions of the blocks with handlers that the current statement is in.
#[derive(Default)]
pub(super) struct Handlers {
    conditions: Vec<String>,
    /// Whether an exception was raised in a part that may not run.
    may_have_raised: bool,
}

impl Frame {
    pub(super) fn of_block(body_offset: usize) -> Self {
        Frame { body_offset: Some(body_offset), ..Frame::default() }
    }

    pub(super) fn is_doubtful(&self) -> bool {
        self.doubts > 0 || !self.jumps.is_empty()
    }

    pub(super) fn variable(&self, name: &str) -> Option<&Value> {
        self.variables.iter().rfind(|variable| variable.name == name).map(|variable| &variable.value)
    }

    pub(super) fn output_row(&self) -> Record {
        self.outputs.iter().map(|name| ("".into(), self.variable(name).cloned().unwrap_or(Value::Unknown))).collect()
    }

    pub(super) fn declare(&mut self, name: &str, value: Value, type_oid: Option<Oid>) {
        self.variables.push(Variable { name: name.to_owned(), value, type_oid });
    }
}

impl Follower<'_> {
    /// Runs a body in the current frame, and gives what it returns.
    pub(super) fn run_body(&mut self, body: &Statement<'_>) -> Result<Value> {
        self.frame.declare("found", false.into(), None);
        self.frame.returned = Some(Rows::default());
        Ok(match self.statement(body)? {
            Some(Jump::Return(value)) if self.frame.jumps.is_empty() => value,
            Some(Jump::Return(value)) => value.blurred(),
            _ => Value::Unknown,
        })
    }

    fn body(&mut self, body: &Body<'_>) -> Flow {
        for statement in body {
            if let Some(jump) = self.statement(statement)? {
                return Ok(Some(jump));
            }
        }
        Ok(None)
    }

    fn statement(&mut self, statement: &Statement<'_>) -> Flow {
        self.spend(1);
        let (at, label) = (statement.offset, statement.label.as_ref());
        guard(|| match &statement.kind {
            Kind::Block(block) => {
                let is_own = |jump: &Jump| matches!(jump, Jump::Leave { label: Some(to), .. } if Some(to) == label);
                let (earlier_jumps, flow) = (self.frame.jumps.len(), self.block(block, at));
                self.frame.jumps.extract_if(earlier_jumps.., |jump| is_own(jump)).for_each(drop);
                Ok(flow?.filter(|jump| !is_own(jump)))
            }
            Kind::Assign(targets, value) => {
                let value = value.map_or(Ok(Value::Unknown), |value| self.value_at(value, at))?;
                targets.iter().try_for_each(|target| self.assign(target, value.clone(), at)).map(|()| None)
            }
            Kind::Branches(branches) => self.branches(branches, at),
            Kind::Loop(repetition, targets, body) => self.repeat(repetition, Loop { label, targets, body, at }),
            Kind::Leave { goes_on, label, condition } => {
                let jump = Jump::Leave { goes_on: *goes_on, label: label.clone() };
                let holds = self.value_at(condition.unwrap_or("true"), at)?.holds();
                self.frame.jumps.extend(holds.is_none().then(|| jump.clone()));
                Ok((holds == Some(true)).then_some(jump))
            }
            Kind::Return(value) => {
                Ok(Some(Jump::Return(value.map_or(Ok(Value::Unknown), |it| self.value_at(it, at))?)))
            }
            Kind::Yield(query) => {
                let rows = query.as_ref().map(|query| self.rows_at(query, at)).transpose()?;
                let (rows, is_sure) =
                    (rows.unwrap_or_else(|| Rows::exact([self.frame.output_row()])), !self.frame.is_doubtful());
                self.spend(rows.0.len());
                let returned = self.frame.returned.get_or_insert_default();
                returned.0.extend(rows.0.into_iter().map(|(row, is_certain)| (row, is_certain && is_sure)));
                Ok(None)
            }
            Kind::Open(cursor, query) => self.open(cursor, query.as_ref(), at).map(|()| None),
            Kind::Fetch(cursor, targets) => self.fetch(cursor.as_deref(), targets, at).map(|()| None),
            Kind::Raise { condition, message } => {
                let named = condition.as_deref().and_then(SqlState::named).unwrap_or(SqlState::RAISE_EXCEPTION);
                Err(Error::new(named, format!("an exception is raised: {message}")).at(self.location(at)))
            }
            Kind::Query(query, targets) => {
                let rows = self.rows_at(query, at)?;
                if matches!(query, Query::Static(_)) {
                    self.assign("found", rows.exist(), at)?;
                }
                self.assign_row(targets, rows.first(), at).map(|()| None)
            }
            Kind::Nothing => Ok(None),
        })
    }

    fn open(&mut self, cursor: &str, query: Option<&Query<'_>>, at: usize) -> Result<()> {
        let rows = match (query, self.frame.variable(cursor)) {
            (Some(query), _) => self.rows_at(query, at)?,
            (None, Some(Value::Text(declared))) => self.rows_at(&Query::Static(declared.to_string()), at)?,
            _ => Rows::unknown(),
        };
        self.frame.cursors.remove(cursor);
        if rows.is_exact() && !self.frame.is_doubtful() {
            self.frame.cursors.insert(cursor.to_owned(), rows.0.into_iter());
        }
        Ok(())
    }

    fn fetch(&mut self, cursor: Option<&str>, targets: &[String], at: usize) -> Result<()> {
        if cursor.is_none() || self.frame.is_doubtful() {
            self.frame.cursors.clear();
        }
        let (found, row) = match cursor.and_then(|name| self.frame.cursors.get_mut(name)).map(Iterator::next) {
            Some(next) => (next.is_some().into(), next.map(|(row, _)| row)),
            None => (Value::Unknown, Some(Record::from([]))),
        };
        self.assign("found", found, at)?;
        self.assign_row(targets, row, at)
    }

    fn location(&self, at: usize) -> Location {
        Location::new(self.frame.body_offset.map_or(0, |start| start + at))
    }

    /// Does the `work` of the statement at `at`. A failure is an exception if a handler waits for it or a server is
    /// sure to have it too, and otherwise a warning. `is_verbatim` says that the work's text is the statement's own.
    fn attempt<T>(
        &mut self,
        at: usize,
        is_verbatim: bool,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let first = self.loader.notes.len();
        let result = work(self);
        let result = self.loader.or_warn(result, "the statement is skipped");
        let start = self.frame.body_offset;
        self.loader
            .relocate_notes(first, |inner| start.map_or(0, |start| start + at + if is_verbatim { inner } else { 0 }));
        let is_raised = |cause: &Error| {
            is_refusal(cause)
                || cause.sqlstate() == SqlState::RAISE_EXCEPTION
                || self.is_caught(&self.handlers.conditions, cause)
        };
        let raised = self.loader.notes[first..]
            .iter()
            .position(|note| matches!(note.kind, NoteKind::Failure(_)) && is_raised(&note.cause));
        match raised {
            Some(place) => Err(self.loader.notes.drain(first + place..).next().expect("the note was found").cause),
            None => Ok(result),
        }
    }

    fn is_caught(&self, conditions: &[String], error: &Error) -> bool {
        let code = error.sqlstate();
        // WHEN OTHERS must not hide what only we failed at.
        let may_be_ours = matches!(code, SqlState::SYNTAX_ERROR | SqlState::FEATURE_NOT_SUPPORTED)
            || code == SqlState::UNDEFINED_FUNCTION && self.loader.extensions.has_unknown();
        conditions.iter().any(|name| name == "others" && !may_be_ours || SqlState::named(name) == Some(code))
    }

    pub(super) fn has_handlers(&self) -> bool {
        !self.handlers.conditions.is_empty()
    }

    fn value_at(&mut self, expression: &str, at: usize) -> Result<Value> {
        Ok(self.attempt(at, false, |follower| follower.value_of(expression))?.unwrap_or(Value::Unknown))
    }

    fn rows_at(&mut self, query: &Query<'_>, at: usize) -> Result<Rows> {
        let rows = match query {
            Query::Static(sql) => self.attempt(at, true, |follower| follower.sql(sql))?,
            Query::Dynamic(text, values) => {
                let sql = self.value_at(text, at)?.text(&self.loader.catalog).unwrap_or_default();
                let values =
                    values.map(|list| self.rows_at(&Query::Static(format!("SELECT {list}")), at)).transpose()?;
                let values = values
                    .and_then(|rows| rows.first())
                    .map_or(Vec::new(), |row| row.iter().map(|it| it.1.clone()).collect());
                // The text sees no variables.
                let outer =
                    (std::mem::take(&mut self.frame.variables), std::mem::replace(&mut self.frame.arguments, values));
                let last =
                    statements(&sql).try_fold(None, |_, range| self.attempt(at, false, |it| it.sql(&sql[range])));
                (self.frame.variables, self.frame.arguments) = outer;
                last?
            }
        };
        Ok(rows.unwrap_or_else(Rows::unknown))
    }

    fn assign(&mut self, target: &str, value: Value, at: usize) -> Result<()> {
        let (name, value) = target.strip_suffix('.').map_or((target, value), |record| (record, Value::Unknown));
        let Some(place) = self.frame.variables.iter().rposition(|variable| variable.name == name) else {
            return Ok(());
        };
        let value = match self.frame.variables[place].type_oid {
            Some(oid) => {
                self.attempt(at, false, |follower| follower.loader.cast(value, oid))?.unwrap_or(Value::Unknown)
            }
            None => value,
        };
        let is_doubtful = self.frame.is_doubtful();
        let held = &mut self.frame.variables[place].value;
        *held = if is_doubtful && *held != value { value.blurred() } else { value };
        Ok(())
    }

    /// One record takes the whole row, and other variables a column each. `None` is a row of nulls.
    fn assign_row(&mut self, targets: &[String], row: Option<Record>, at: usize) -> Result<()> {
        let is_record = |name: &String| {
            let variable = self.frame.variables.iter().rfind(|variable| variable.name == *name);
            variable.is_some_and(|variable| variable.type_oid == Some(pgloop_catalog::oids::RECORD))
        };
        if let [target] = targets
            && is_record(target)
        {
            return self.assign(target, row.map_or(Value::Null, Value::Row), at);
        }
        targets.iter().enumerate().try_for_each(|(column, target)| {
            let value =
                row.as_ref().map_or(Value::Null, |row| row.get(column).map_or(Value::Unknown, |it| it.1.clone()));
            self.assign(target, value, at)
        })
    }

    fn declare(&mut self, declaration: &Declaration<'_>, at: usize) -> Result<()> {
        let &Declaration { ref name, type_name, value, is_cursor } = declaration;
        let written = syntax::parse(Rule::type_name, type_name).ok().and_then(|mut nodes| nodes.next());
        let type_oid = match written.and_then(|node| self.loader.known_type(&node).ok()) {
            _ if type_name.to_ascii_lowercase().ends_with("rowtype") => Some(pgloop_catalog::oids::RECORD),
            found => found.map(|ty| ty.oid),
        };
        let value = match value {
            Some(query) if is_cursor => query.into(),
            Some(value) => self.value_at(value, at)?,
            None => Value::Null,
        };
        let value =
            self.attempt(at, false, |it| type_oid.map_or(Ok(value.clone()), |oid| it.loader.cast(value.clone(), oid)))?;
        self.frame.declare(name, value.unwrap_or(Value::Unknown), type_oid);
        Ok(())
    }

    fn block(&mut self, block: &Block<'_>, at: usize) -> Flow {
        let outer = self.frame.variables.len();
        let declared = block.declarations.iter().try_for_each(|declaration| self.declare(declaration, at));
        let flow = declared
            .and_then(|()| if block.handlers.is_empty() { self.body(&block.body) } else { self.guarded(block) });
        self.frame.variables.truncate(outer);
        flow
    }

    /// A block with handlers, which an exception rolls back.
    fn guarded(&mut self, block: &Block<'_>) -> Flow {
        let (outer, outer_raised) =
            (self.handlers.conditions.len(), std::mem::take(&mut self.handlers.may_have_raised));
        self.handlers.conditions.extend(block.handlers.iter().flat_map(|handler| handler.conditions.iter().cloned()));
        let mark = self.loader.mark();
        let flow = self.body(&block.body).inspect_err(|_| self.loader.roll_back_to(&mark));
        self.loader.release(mark);
        self.handlers.conditions.truncate(outer);
        let may_have_raised = std::mem::replace(&mut self.handlers.may_have_raised, outer_raised);
        match flow {
            Err(error) => match block.handlers.iter().find(|handler| self.is_caught(&handler.conditions, &error)) {
                Some(handler) => self.body(&handler.body),
                None => Err(error),
            },
            Ok(jump) => {
                block.handlers.iter().filter(|_| may_have_raised).for_each(|Handler { body, .. }| self.perhaps(body));
                Ok(jump)
            }
        }
    }

    /// Runs statements that may not run on a server.
    fn perhaps(&mut self, body: &Body<'_>) {
        self.frame.doubts += 1;
        match self.body(body) {
            Ok(jump) => self.frame.jumps.extend(jump),
            Err(_) => self.handlers.may_have_raised = true,
        }
        self.frame.doubts -= 1;
    }

    fn branches(&mut self, branches: &[(String, Body<'_>)], at: usize) -> Flow {
        let mut possible = Vec::new();
        for (condition, body) in branches {
            let holds = self.value_at(condition, at)?.holds();
            possible.extend((holds != Some(false)).then_some(body));
            if holds == Some(true) {
                break;
            }
        }
        // The migration went through, so it took no branch that only ends in an exception.
        if possible.len() > 1 && !self.has_handlers() {
            possible.retain(|body| !body.iter().any(|statement| matches!(statement.kind, Kind::Raise { .. })));
        }
        match possible[..] {
            [only] => self.body(only),
            _ => {
                possible.into_iter().for_each(|body| self.perhaps(body));
                Ok(None)
            }
        }
    }

    fn repeat(&mut self, repetition: &Repetition<'_>, each: Loop<'_, '_>) -> Flow {
        let (outer, earlier_jumps) = (self.frame.variables.len(), self.frame.jumps.len());
        let flow = self.passes(repetition, each.at).and_then(|passes| {
            if let (Repetition::Range { .. }, [counter]) = (repetition, each.targets) {
                self.frame.declare(counter, Value::Null, None);
            } else if let [record] = each.targets
                && self.frame.variable(record).is_none()
            {
                self.frame.declare(record, Value::Null, Some(pgloop_catalog::oids::RECORD));
            }
            self.run_passes(passes, repetition, &each)
        });
        self.frame.variables.truncate(outer);
        self.frame.jumps.extract_if(earlier_jumps.., |jump| each.is_left_by(jump)).for_each(drop);
        Ok(flow?.filter(|jump| !each.is_left_by(jump)))
    }

    /// What the variables are in each pass, and whether that pass is certain.
    fn passes(&mut self, repetition: &Repetition<'_>, at: usize) -> Result<Passes> {
        let single = |value: Value| (Record::from([("".into(), value)]), true);
        let unknown = || -> Passes { Box::new(Rows::unknown().0.into_iter()) };
        Ok(match repetition {
            Repetition::While(_) => Box::new(std::iter::repeat((Record::from([]), true))),
            &Repetition::Range { from, to, step, is_reversed } => {
                let (from, to, step) = (self.value_at(from, at)?, self.value_at(to, at)?, self.value_at(step, at)?);
                let (Some(from), Some(to), Some(step @ 1..)) = (from.integer(), to.integer(), step.integer()) else {
                    return Ok(unknown());
                };
                let counts =
                    std::iter::successors(Some(from), move |n| n.checked_add(if is_reversed { -step } else { step }));
                Box::new(
                    counts
                        .take_while(move |&n| if is_reversed { n >= to } else { n <= to })
                        .map(move |n| single(n.into())),
                )
            }
            &Repetition::Array(array, is_sliced) => {
                let items = match self.value_at(array, at)? {
                    Value::Matrix(rows) => is_sliced.then_some(rows),
                    other => other.items().filter(|_| !is_sliced),
                };
                let Some(items) = items else { return Ok(unknown()) };
                Box::new((0..items.len()).map(move |at| single(items[at].clone())))
            }
            Repetition::Rows(Query::Static(name))
                if let Some(Value::Text(cursor)) = self.frame.variable(&name.to_lowercase()) =>
            {
                Box::new(self.rows_at(&Query::Static(cursor.to_string()), at)?.0.into_iter())
            }
            Repetition::Rows(Query::Static(call))
                if self.frame.variable(call.split('(').next().unwrap_or_default().trim()).is_some() =>
            {
                unknown()
            }
            Repetition::Rows(query) => Box::new(self.rows_at(query, at)?.0.into_iter()),
        })
    }

    fn run_passes(&mut self, passes: Passes, repetition: &Repetition<'_>, each: &Loop<'_, '_>) -> Flow {
        let earlier_jumps = self.frame.jumps.len();
        for (row, is_certain) in passes {
            let holds = if let Repetition::While(test) = repetition {
                self.value_at(test, each.at)?.holds()
            } else {
                Some(true)
            };
            if holds == Some(false) {
                break;
            }
            // One pass in which nothing is known stands for all the rest.
            let is_endless = matches!(repetition, Repetition::While(_));
            let is_last = holds.is_none() || self.is_spent() || is_endless && self.frame.is_doubtful();
            self.assign_row(each.targets, Some(if is_last { Record::from([]) } else { row }), each.at)?;
            if is_last || !is_certain {
                self.forget_assigned(each.body);
                self.perhaps(each.body);
                if is_last {
                    break;
                }
            } else if let Some(jump) = self.body(each.body)?.filter(|jump| !each.is_continued_by(jump)) {
                return Ok(Some(jump));
            }
            self.end_pass(earlier_jumps, each);
        }
        Ok(None)
    }

    /// The next pass starts whether or not this one met CONTINUE.
    fn end_pass(&mut self, earlier_jumps: usize, each: &Loop<'_, '_>) {
        for jump in self.frame.jumps.split_off(earlier_jumps) {
            let jump = if let Jump::Return(_) = jump { Jump::Return(Value::Unknown) } else { jump };
            if !each.is_continued_by(&jump) && !self.frame.jumps[earlier_jumps..].contains(&jump) {
                self.frame.jumps.push(jump);
            }
        }
    }

    /// Blurs each variable that some statements assign.
    fn forget_assigned(&mut self, body: &Body<'_>) {
        for statement in body {
            let (targets, inner): (&[String], Vec<_>) = match &statement.kind {
                Kind::Assign(targets, _) | Kind::Query(_, targets) | Kind::Fetch(_, targets) => (targets, Vec::new()),
                Kind::Loop(_, targets, body) => (targets, vec![body]),
                Kind::Block(block) => (&[], block.handlers.iter().map(|it| &it.body).chain([&block.body]).collect()),
                Kind::Branches(branches) => (&[], branches.iter().map(|branch| &branch.1).collect()),
                _ => continue,
            };
            let is_assigned = |name: &str| name == "found" || targets.iter().any(|it| it.trim_end_matches('.') == name);
            self.frame
                .variables
                .iter_mut()
                .filter(|it| is_assigned(&it.name))
                .for_each(|it| it.value = it.value.blurred());
            inner.into_iter().for_each(|body| guard(|| self.forget_assigned(body)));
        }
    }
}

type Passes = Box<dyn Iterator<Item = (Record, bool)>>;

struct Loop<'l, 't> {
    label: Option<&'l String>,
    targets: &'l [String],
    body: &'l Body<'t>,
    at: usize,
}

impl Loop<'_, '_> {
    fn is_left_by(&self, jump: &Jump) -> bool {
        matches!(jump, Jump::Leave { label, .. } if label.is_none() || label.as_ref() == self.label)
    }

    fn is_continued_by(&self, jump: &Jump) -> bool {
        matches!(jump, Jump::Leave { goes_on: true, .. }) && self.is_left_by(jump)
    }
}
