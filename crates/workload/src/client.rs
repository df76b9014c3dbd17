//! The part of a workload that runs inside the timed loop.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::random::{Stream, Weighted};
use crate::script::{self, Buffers, State, Step};
use crate::{Parameters, ScriptError, Sent, Server};

/// Passes through a script with branches, from which its statements' frequencies are estimated.
const SAMPLED_PASSES: usize = 1_000;

/// The transactions of one stratum cost within this factor of each other.
const STRATUM_SPAN: f64 = 4.0;

/// What can be picked for a transaction, without the statements that were left out.
#[derive(Clone, Debug)]
pub(crate) enum Runnable {
    Script(Vec<Step>),
    /// The statements of an export or a log with their indexes, weighted by calls.
    Recorded(Weighted<(usize, Box<str>)>),
}

impl Runnable {
    fn passes_to_sample(&self) -> usize {
        let is_test = |step: &Step| matches!(step, Step::JumpUnless { .. });
        if matches!(self, Runnable::Script(steps) if steps.iter().any(is_test)) { SAMPLED_PASSES } else { 1 }
    }
}

/// Some of a mix's transactions, which a [`Client`] can [keep to](Client::keep_to).
#[derive(Clone, Debug)]
pub struct Stratum {
    /// Their part of all transactions, from 0 to 1.
    pub share: f64,
    choices: Arc<Weighted<Runnable>>,
}

impl Stratum {
    /// The passes that show what a mean one sends: one, unless a script has branches.
    pub fn passes_to_sample(&self) -> usize {
        self.choices.shares().map(|(choice, _)| choice.passes_to_sample()).max().unwrap_or(1)
    }

    /// The indexes of the statements that its transactions can reach.
    pub fn statements(&self) -> Vec<usize> {
        let of_choice = |(choice, _): (&Runnable, f64)| -> Vec<usize> {
            match choice {
                Runnable::Script(steps) => (steps.iter())
                    .filter_map(|step| if let Step::Send { statement, .. } = step { Some(*statement) } else { None })
                    .collect(),
                Runnable::Recorded(statements) => statements.shares().map(|((index, _), _)| *index).collect(),
            }
        };
        self.choices.shares().flat_map(of_choice).collect()
    }
}

/// One client's variables and random streams. A clone goes on to give the same statements.
#[derive(Clone, Debug)]
pub struct Client {
    choices: Arc<Weighted<Runnable>>,
    statements: usize,
    chooser: Stream,
    state: State,
    buffers: Buffers,
}

impl Client {
    pub(crate) fn new(choices: Arc<Weighted<Runnable>>, statements: usize, chooser: Stream, state: State) -> Self {
        Client { choices, statements, chooser, state, buffers: Buffers::default() }
    }

    /// One pass: picks a script by weight, and calls `each` with every statement that it reaches.
    /// From an export or a log, a pass is one statement, picked by its calls.
    #[inline]
    pub fn send<E: From<ScriptError>>(&mut self, mut each: impl FnMut(Sent<'_>) -> Result<(), E>) -> Result<(), E> {
        match self.choices.pick(&mut self.chooser) {
            Runnable::Script(steps) => script::run(steps, &mut self.state, &mut self.buffers, each),
            Runnable::Recorded(statements) => {
                let (index, text) = statements.pick(&mut self.chooser);
                each(Sent { index: *index, text, parameters: &Parameters::default(), is_joined: false })
            }
        }
    }

    /// The same, with only the index and the text of each.
    pub fn transaction<E: From<ScriptError>>(
        &mut self,
        mut each: impl FnMut(usize, &str) -> Result<(), E>,
    ) -> Result<(), E> {
        self.send(|sent| each(sent.index, sent.text))
    }

    /// The same for a workload that was loaded to be [executed](crate::Options::executes).
    pub fn execute<S: Server>(&mut self, server: &mut S) -> Result<(), S::Error> {
        match self.choices.pick(&mut self.chooser) {
            Runnable::Script(steps) => script::execute(steps, &mut self.state, &mut self.buffers.text, server),
            Runnable::Recorded(statements) => {
                let (index, text) = statements.pick(&mut self.chooser);
                server.send(*index, text, &[])
            }
        }
    }

    /// A stratum for each script, and for each statement of an export or a log.
    pub fn kinds(&self) -> Vec<Stratum> {
        let alone = |choice, share| Stratum { share, choices: Arc::new(Weighted::by_shares(vec![(choice, 1.0)]).0) };
        let mut kinds = Vec::new();
        for (choice, share) in self.choices.shares() {
            match choice {
                Runnable::Script(_) => kinds.push(alone(choice.clone(), share)),
                Runnable::Recorded(statements) => kinds.extend(statements.shares().map(|(statement, calls)| {
                    alone(Runnable::Recorded(Weighted::by_shares(vec![(statement.clone(), 1.0)]).0), share * calls)
                })),
            }
        }
        kinds.retain(|kind| kind.share > 0.0);
        kinds
    }

    /// All of its transactions as one stratum.
    pub fn whole(&self) -> Stratum {
        Stratum { share: 1.0, choices: Arc::clone(&self.choices) }
    }

    /// Whether every transaction is a pass over the same script, or the same statement.
    pub fn has_one_kind(&self) -> bool {
        let mut kinds = self.choices.shares().filter(|(_, share)| *share > 0.0).map(|(choice, _)| match choice {
            Runnable::Script(_) => 1,
            Runnable::Recorded(statements) => statements.shares().count(),
        });
        kinds.next() == Some(1) && kinds.next().is_none()
    }

    /// Its transactions by what they cost, the cheapest first. `costs` has a positive figure for each statement.
    pub fn strata(&self, costs: &[f32]) -> Vec<Stratum> {
        let class = |cost: f32| f64::from(cost).max(1.0).log(STRATUM_SPAN) as u32;
        let mut classes: BTreeMap<u32, Vec<(Runnable, f64)>> = BTreeMap::new();
        for (choice, share) in self.choices.shares().filter(|(_, share)| *share > 0.0) {
            match choice {
                Runnable::Script(steps) => {
                    let cost =
                        |step: &Step| if let Step::Send { statement, .. } = step { costs[*statement] } else { 0.0 };
                    classes.entry(class(steps.iter().map(cost).sum())).or_default().push((choice.clone(), share));
                }
                Runnable::Recorded(statements) => {
                    let mut own: BTreeMap<u32, Vec<_>> = BTreeMap::new();
                    for (statement, calls) in statements.shares().filter(|(_, calls)| *calls > 0.0) {
                        own.entry(class(costs[statement.0])).or_default().push((statement.clone(), share * calls));
                    }
                    for (class, statements) in own {
                        let (statements, share) = Weighted::by_shares(statements);
                        classes.entry(class).or_default().push((Runnable::Recorded(statements), share));
                    }
                }
            }
        }
        let strata = classes.into_values().map(Weighted::by_shares);
        strata.map(|(choices, share)| Stratum { share, choices: Arc::new(choices) }).collect()
    }

    /// From now on it picks only from `stratum`. Its variables keep their values.
    pub fn keep_to(&mut self, stratum: &Stratum) {
        self.choices = Arc::clone(&stratum.choices);
    }

    /// How often each statement runs in a mean transaction, by index; this client is not advanced.
    /// The figures are exact, except that a script with `\if` is sampled.
    pub fn frequencies(&self) -> Result<Vec<f64>, ScriptError> {
        let mut frequencies = vec![0.0; self.statements];
        let (mut state, mut buffers) = (self.state.clone(), Buffers::default());
        for (choice, share) in self.choices.shares().filter(|(_, share)| *share > 0.0) {
            match choice {
                Runnable::Recorded(statements) => {
                    statements.shares().for_each(|((index, _), calls)| frequencies[*index] = share * calls);
                }
                Runnable::Script(steps) => {
                    let passes = choice.passes_to_sample();
                    for _ in 0..passes {
                        script::run(steps, &mut state, &mut buffers, |sent| {
                            frequencies[sent.index] += 1.0;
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
