//! The pgbench script language, of which plain SQL is a part.
//!
//! - `compile` turns a file into [`Step`]s, with `parse` for expressions and `template` for statements.
//! - `expression` and `function` evaluate, on the `value`s held in `variables`.
//! - `execute` is the pass through a script that talks to a real server.
//! - `sample` walks a script once, through every branch, to give each statement a text that can be checked.

mod compile;
mod execute;
mod expression;
mod function;
mod parse;
mod sample;
mod template;
mod value;
mod variables;

use pgloop_base::Origin;

pub(crate) use compile::compile;
pub(crate) use execute::execute;
pub use execute::{Directive, Fetched, Server};
pub(crate) use sample::sample;
pub(crate) use variables::{Names, Variables, is_variable_name};

use crate::random::Stream;
use crate::{Parameters, ScriptError, Sent};
use execute::Exchange;
use expression::Expression;
use template::Template;
use value::Value;
use variables::Slot;

/// One thing that a script does. Targets are indexes of steps, and lie ahead.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Hands out a statement. It `is_joined` to the next by `\;` or a pipeline, and `varies` if it has variables or is in a branch.
    Send { statement: usize, template: Template, is_joined: bool, varies: bool },
    /// `\set`
    Set { slot: Slot, command: Box<Command> },
    /// `\set name random(first, first + span)` with bounds that never change, as in most scripts.
    Draw { slot: Slot, first: i64, span: u64 },
    /// The test of an `\if` or `\elif`.
    JumpUnless { target: usize, command: Box<Command> },
    /// The end of a branch, or a statement that was left out.
    Jump { target: usize },
    /// What means something only to a real server.
    Exchange(Box<Exchange>),
}

/// An expression, with what is needed to report its failure.
#[derive(Clone, Debug)]
pub(crate) struct Command {
    expression: Expression,
    text: String,
    origin: Origin,
}

impl Command {
    fn evaluate(&self, state: &mut State) -> Result<Value, ScriptError> {
        self.expression.evaluate(state).map_err(|error| ScriptError::new(error, &self.text, &self.origin))
    }
}

/// What one client's scripts read and change.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) variables: Variables,
    pub(crate) random: Stream,
}

/// Holds the statement that is being sent, where it has variables.
#[derive(Clone, Debug, Default)]
pub(crate) struct Buffers {
    pub(crate) text: String,
    parameters: Parameters,
}

/// One pass through a script.
#[inline]
pub(crate) fn run<E: From<ScriptError>>(
    steps: &[Step],
    state: &mut State,
    buffers: &mut Buffers,
    mut each: impl FnMut(Sent<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let mut next = 0;
    while let Some(step) = steps.get(next) {
        next += 1;
        match step {
            Step::Send { statement, template, is_joined, .. } => {
                template.bind(&state.variables, &mut buffers.parameters);
                let text = template.fill(&state.variables, &mut buffers.text);
                each(Sent { index: *statement, text, parameters: &buffers.parameters, is_joined: *is_joined })?;
            }
            Step::Draw { slot, first, span } => state.draw(*slot, *first, *span),
            Step::Set { slot, command } => state.assign(*slot, command)?,
            Step::JumpUnless { target, command } => {
                if !command.evaluate(state)?.is_true() {
                    next = *target;
                }
            }
            Step::Jump { target } => next = *target,
            Step::Exchange(_) => {}
        }
    }
    Ok(())
}

impl State {
    #[inline]
    fn draw(&mut self, slot: Slot, first: i64, span: u64) {
        self.variables.set(slot, Value::Int(first.wrapping_add_unsigned(self.random.up_to(span))));
    }

    fn assign(&mut self, slot: Slot, command: &Command) -> Result<(), ScriptError> {
        let value = command.evaluate(self)?;
        self.variables.set(slot, value);
        Ok(())
    }
}

/// Turns each `\set` that qualifies into a [`Step::Draw`]. `constants` holds the variables that never change.
pub(crate) fn fold_bounds(steps: &mut [Step], constants: &mut State) {
    for step in steps {
        if let Step::Set { slot, command } = step
            && let Some((first, span)) = command.expression.constant_range(constants)
        {
            *step = Step::Draw { slot: *slot, first, span };
        }
    }
}
