//! The loaded inputs, and the account of what is left out of them.

mod separate;
mod snapshot;

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use pgloop_base::{Error, Origin, SourceFile};
use serde::{Deserialize, Serialize};

pub use self::snapshot::Snapshot;
use crate::client::Runnable;
use crate::detect::Opened;
use crate::random::{Stream, Weighted};
use crate::script::{self, Names, State, Step};
use crate::words::parameters;
use crate::{
    Client, Input, InputFormat, LoadError, NothingToRun, Options, Parameters, SearchPath, Seed, Sent, recorded,
};

/// Weighted inputs, cut into statements.
#[derive(Clone, Debug)]
pub struct Workload {
    options: Options,
    names: Names,
    sources: Vec<Source>,
    contents: Contents,
    /// For each statement.
    is_left_out: Vec<bool>,
}

/// One statement of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    /// Where its first token is.
    #[serde(with = "snapshot::OriginFields")]
    pub origin: Origin,
    /// From its first token, without the semicolon. A script's variables are `$n`, or under `-M simple` have the
    /// values of one pass through the script that also enters the branches not taken. Of a utility statement that
    /// holds a query it is that query, which in a script keeps its place after spaces.
    pub text: String,
    /// The values that its `$n` have in that pass. Only a script's statements have any, so a snapshot leaves them out.
    #[serde(skip)]
    pub parameters: Parameters,
    /// The server's identifier, where an export or a log gives it.
    pub queryid: Option<i64>,
    /// How often it ran. Exactly the statements of exports and logs have this.
    pub calls: Option<u64>,
    /// What its script or its logged session had set.
    pub search_path: SearchPath,
    /// Whether its text was edited, because the server's record of it cannot run.
    pub is_repaired: bool,
}

impl Statement {
    pub(crate) fn new(origin: Origin, text: String) -> Self {
        let parameters = Parameters::default();
        Statement { origin, text, parameters, queryid: None, calls: None, search_path: None, is_repaired: false }
    }

    /// One execution of it, as the workload's statement number `index`.
    pub fn sample(&self, index: usize) -> Sent<'_> {
        Sent { index, text: &self.text, parameters: &self.parameters, is_joined: false }
    }
}

/// Something that the user should know, though no statement is lost by it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// The first place that it concerns.
    pub origin: Origin,
    /// One line.
    pub message: String,
}

/// Something in the inputs that will not run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Omission {
    /// Where it is; in a log, where the first of its kind is.
    pub origin: Origin,
    /// Its index, if it is one of [`Workload::statements`].
    pub statement: Option<usize>,
    /// How often it ran, where an export or a log says so.
    pub calls: Option<u64>,
    /// Why.
    pub reason: Reason,
}

/// Why something is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A utility statement, with its name, such as `VACUUM`.
    Utility(String),
    /// A stage rejected it.
    Failed(Error),
    /// The file has no usable text for it, for the cause given.
    Unreadable(String),
    /// A real server rejected it.
    Refused {
        /// What reports call the server.
        server: String,
        /// Its error's code.
        sqlstate: String,
        /// Its error's text.
        message: String,
    },
}

/// How much of the exports and logs will run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// All calls that they record.
    pub calls: u64,
    /// The calls of the statements that are not left out.
    pub covered_calls: u64,
    /// Statements whose text was edited, because the server's record had lost constants or types.
    pub repaired_statements: usize,
    /// Lists that `pg_stat_statements` shows as one item, so that their length is unknown.
    pub folded_lists: usize,
    /// Logged statements with so many different literals that a sample stands for them.
    pub sampled_statements: usize,
    /// Statements that run with `$n` in place of their values, and so get generic plans.
    pub generic_statements: usize,
}

/// What the readers of all formats add to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    pub(crate) statements: Vec<Statement>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) omissions: Vec<Omission>,
    /// By index, the texts of logged statements that have several.
    pub(crate) spellings: HashMap<usize, Vec<recorded::Spelling>>,
    pub(crate) sampled_statements: usize,
    pub(crate) folded_lists: usize,
}

#[derive(Clone, Debug)]
struct Source {
    weight: u32,
    statements: Range<usize>,
    /// An export or a log has none.
    script: Option<Script>,
}

#[derive(Clone, Debug)]
struct Script {
    source: SourceFile,
    steps: Vec<Step>,
}

impl Workload {
    /// Reads the inputs, and runs each script's commands once to give its statements a text.
    pub fn load(inputs: &[Input], options: &Options) -> Result<Self, LoadError> {
        Workload::build(options, |workload| inputs.iter().try_for_each(|input| workload.add(input)))
    }

    fn build(options: &Options, fill: impl FnOnce(&mut Self) -> Result<(), LoadError>) -> Result<Self, LoadError> {
        let (sources, contents, is_left_out) = Default::default();
        let mut workload =
            Workload { options: options.clone(), names: Names::new(options), sources, contents, is_left_out };
        fill(&mut workload)?;
        if workload.sources.iter().all(|source| source.weight == 0) {
            return Err(LoadError::ZeroWeight);
        }
        workload.is_left_out = vec![false; workload.contents.statements.len()];

        let (_, mut state) = workload.starts().next().expect("there is always a client");
        let mut constants = state.clone();
        constants.variables.keep_constants();
        for Script { steps, .. } in workload.sources.iter_mut().filter_map(|source| source.script.as_mut()) {
            // What `\gset` will fetch is not known yet, so under a server no bound is constant and no failure is final.
            if !options.executes {
                script::fold_bounds(steps, &mut constants);
            }
            let sampled = script::sample(steps, &mut state, options.executes, &mut workload.contents);
            sampled.or_else(|error| if options.executes { Ok(()) } else { Err(error) })?;
        }
        Ok(workload)
    }

    /// Every statement once, in the order of the inputs, whether or not it is left out.
    /// A statement's place here is its index everywhere else.
    pub fn statements(&self) -> &[Statement] {
        &self.contents.statements
    }

    /// How its variables reach its statements.
    pub fn mode(&self) -> crate::QueryMode {
        self.options.mode
    }

    /// What the user should be told about the inputs.
    pub fn warnings(&self) -> &[Warning] {
        &self.contents.warnings
    }

    /// What could not be read, and then what was passed to [`leave_out`](Self::leave_out).
    pub fn omissions(&self) -> &[Omission] {
        &self.contents.omissions
    }

    /// Keeps a statement from the clients that are made after this. The first reason given counts.
    pub fn leave_out(&mut self, index: usize, reason: Reason) {
        if !std::mem::replace(&mut self.is_left_out[index], true) {
            let Statement { origin, calls, .. } = &self.contents.statements[index];
            let omission = Omission { origin: origin.clone(), statement: Some(index), calls: *calls, reason };
            self.contents.omissions.push(omission);
        }
    }

    /// Gives a statement of an export or a log a text that can run.
    pub fn repair(&mut self, index: usize, text: String) {
        let statement = &mut self.contents.statements[index];
        (statement.text, statement.is_repaired) = (text, true);
    }

    /// `None` if no input is an export or a log.
    pub fn coverage(&self) -> Option<Coverage> {
        let Contents { statements, omissions, sampled_statements, folded_lists, .. } = &self.contents;
        let kept = statements.iter().zip(&self.is_left_out).filter(|(_, is_left_out)| !**is_left_out);
        let is_generic = |it: &Statement| it.calls.is_some() && parameters(&it.text).next().is_some();
        let generic_statements = kept.clone().filter(|(statement, _)| is_generic(statement)).count();
        let covered_calls = kept.filter_map(|(statement, _)| statement.calls).fold(0, u64::saturating_add);
        let coverage = Coverage {
            calls: omissions.iter().filter_map(|omission| omission.calls).fold(covered_calls, u64::saturating_add),
            covered_calls,
            repaired_statements: statements.iter().filter(|statement| statement.is_repaired).count(),
            sampled_statements: *sampled_statements,
            folded_lists: *folded_lists,
            generic_statements,
        };
        self.sources.iter().any(|source| source.script.is_none()).then_some(coverage)
    }

    /// As many clients as [`Options::clients`] asks for, and at least one. Each call starts them afresh.
    pub fn clients(&self) -> Result<Vec<Client>, NothingToRun> {
        let runnable = self.sources.iter().filter_map(|source| Some((self.runnable(source)?, source.weight.into())));
        let choices = Arc::new(Weighted::new(runnable).ok_or(NothingToRun)?);
        let count = self.contents.statements.len();
        Ok(self.starts().map(|(chooser, state)| Client::new(choices.clone(), count, chooser, state)).collect())
    }

    /// The same workload for a loop that draws other statements and values.
    #[must_use]
    pub fn with_seed(mut self, seed: Seed) -> Self {
        self.options.seed = seed;
        self
    }

    fn add(&mut self, input: &Input) -> Result<(), LoadError> {
        let first = self.contents.statements.len();
        let (script, weight) = match input {
            Input::Script { source, weight } => (Some(self.compile(source.clone())?), *weight),
            Input::File { path, weight } => {
                let (file, reader) = SourceFile::open(path)?;
                (self.read(file, reader)?, *weight)
            }
            Input::Bytes { name, bytes, weight } => (self.read(name.clone(), &bytes[..])?, *weight),
        };
        self.sources.push(Source { weight, statements: first..self.contents.statements.len(), script });
        Ok(())
    }

    fn read(&mut self, file: Arc<str>, reader: impl Read) -> Result<Option<Script>, LoadError> {
        let opened = Opened::new(file, reader)?;
        if opened.is_trace() {
            return Err(LoadError::Trace(opened.into_text()?));
        }
        let contents = &mut self.contents;
        match self.options.format.map_or_else(|| opened.format(), Ok)? {
            InputFormat::Sql => return self.compile(opened.into_text()?).map(Some),
            InputFormat::Export => recorded::read_export(&opened.into_text()?, contents)?,
            InputFormat::Stderr => recorded::read_stderr(opened, contents)?,
            InputFormat::Csvlog => recorded::read_csvlog(opened, contents)?,
            InputFormat::Jsonlog => recorded::read_jsonlog(opened, contents)?,
        }
        Ok(None)
    }

    fn compile(&mut self, source: SourceFile) -> Result<Script, LoadError> {
        let steps = script::compile(&source, &self.options, &mut self.names, &mut self.contents)?;
        Ok(Script { source, steps })
    }

    /// `None` if all of the source's statements are left out.
    fn runnable(&self, source: &Source) -> Option<Runnable> {
        let mut kept = source.statements.clone().filter(|&index| !self.is_left_out[index]).peekable();
        let Some(Script { steps, .. }) = &source.script else {
            let weigh = |index: usize| {
                let Statement { text, calls, .. } = &self.contents.statements[index];
                ((index, text.as_str().into()), calls.unwrap_or(0))
            };
            return Weighted::new(kept.map(weigh)).map(Runnable::Recorded);
        };
        let keep = |(position, step): (usize, &Step)| match step {
            Step::Send { statement, .. } if self.is_left_out[*statement] => Step::Jump { target: position + 1 },
            _ => step.clone(),
        };
        let has_work = kept.peek().is_some() || source.statements.is_empty();
        has_work.then(|| Runnable::Script(steps.iter().enumerate().map(keep).collect()))
    }

    /// Each client's stream for picking scripts, and its state: those of a pgbench with a thread for each client.
    fn starts(&self) -> impl Iterator<Item = (Stream, State)> {
        let mut seeds = Stream::new(self.options.seed.0);
        let streams: Vec<Stream> = (0..self.options.clients.max(1)).map(|_| Stream::new(seeds.bits())).collect();
        let default_seed = if self.names.gives_default_seed() { 0 } else { seeds.bits() };
        streams.into_iter().enumerate().map(move |(client, random)| {
            let [choice, _throttle, _sampling] = std::array::from_fn(|_| seeds.bits());
            (
                Stream::new(choice),
                State { variables: self.names.variables(&self.options, client, default_seed), random },
            )
        })
    }
}

impl Coverage {
    /// The covered share of the calls, from 0 to 100.
    pub fn percent(&self) -> f64 {
        100.0 * self.covered_calls as f64 / self.calls.max(1) as f64
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.message)
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.reason)?;
        match self.calls {
            None => Ok(()),
            Some(1) => f.write_str(" (1 call)"),
            Some(calls) => write!(f, " ({calls} calls)"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::Utility(name) => write!(f, "{name} is a utility statement"),
            Reason::Failed(error) => write!(f, "{}: {error}", error.sqlstate()),
            Reason::Unreadable(cause) => f.write_str(cause),
            Reason::Refused { server, sqlstate, message } => write!(f, "{server} refuses it: {sqlstate}: {message}"),
        }
    }
}
