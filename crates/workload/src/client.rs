//! The part of a workload that runs inside the timed loop.

use std::sync::Arc;

use crate::ScriptError;
use crate::random::{Stream, Weighted};
use crate::script::{self, State, Step};

/// Passes through a script with branches, from which its statements' frequencies are estimated.
const SAMPLED_PASSES: usize = 1_000;

/// What can be picked for a transaction, without the statements that were left out.
#[derive(Debug)]
pub(crate) enum Runnable {
    Script(Vec<Step>),
    /// The statements of an export or a log with their indexes, weighted by calls.
    Recorded(Weighted<(usize, Box<str>)>),
}

/// One client's variables and random streams. A clone goes on to give the same statements.
#[derive(Clone, Debug)]
pub struct Client {
    choices: Arc<Weighted<Runnable>>,
    statements: usize,
    chooser: Stream,
    state: State,
    buffer: String,
}

impl Client {
    pub(crate) fn new(choices: Arc<Weighted<Runnable>>, statements: usize, chooser: Stream, state: State) -> Self {
        Client { choices, statements, chooser, state, buffer: String::new() }
    }

    /// Picks a script by weight, and calls `each` with the index and the text of every statement that it reaches.
    /// From an export or a log, a transaction is one statement, picked by its calls.
    #[inline]
    pub fn transaction<E: From<ScriptError>>(
        &mut self,
        mut each: impl FnMut(usize, &str) -> Result<(), E>,
    ) -> Result<(), E> {
        match self.choices.pick(&mut self.chooser) {
            Runnable::Script(steps) => script::run(steps, &mut self.state, &mut self.buffer, each),
            Runnable::Recorded(statements) => {
                let (index, text) = statements.pick(&mut self.chooser);
                each(*index, text)
            }
        }
    }

    /// How often each statement runs in a mean transaction, by index; this client is not advanced.
    /// The figures are exact, except that a script with `\if` is sampled.
    pub fn frequencies(&self) -> Result<Vec<f64>, ScriptError> {
        let mut frequencies = vec![0.0; self.statements];
        let (mut state, mut buffer) = (self.state.clone(), String::new());
        for (choice, share) in self.choices.shares().filter(|(_, share)| *share > 0.0) {
            match choice {
                Runnable::Recorded(statements) => {
                    statements.shares().for_each(|((index, _), calls)| frequencies[*index] = share * calls);
                }
                Runnable::Script(steps) => {
                    let branches = steps.iter().any(|step| matches!(step, Step::JumpUnless { .. }));
                    let passes = if branches { SAMPLED_PASSES } else { 1 };
                    for _ in 0..passes {
                        script::run(steps, &mut state, &mut buffer, |index, _| {
                            frequencies[index] += 1.0;
                            Ok::<_, ScriptError>(())
                        })?;
                    }
                    for step in steps {
                        if let Step::Send { statement, .. } = step {
                            frequencies[*statement] = frequencies[*statement] / passes as f64 * share;
                        }
                    }
                }
            }
        }
        Ok(frequencies)
    }
}
