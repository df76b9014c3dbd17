//! Fits the statements of exports and logs to a catalog, before any is timed. Start at [`fit`].
//!
//! A server ran these statements, so a failure may only mean that its record lost something:
//! - `repeats` restores constants that must equal others;
//! - `types` gives a type to parameters that had one from their constant or their client;
//! - both read the raw tree as an `outline`.

mod outline;
mod repeats;
mod types;

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use pgloop_base::{Error, Result, SqlState, guard};
use pgloop_catalog::Catalog;
use pgloop_nodes::tree::{Inspect, View};
use pgloop_workload::{QueryMode, Statement, Warning, Workload, renumber_parameters};

use self::outline::Outline;
use crate::{Session, Setup, Shown, Stage, Variant, search_path_of};

/// The most that is analyzed for the sake of one statement.
const MAX_TRIES: usize = 2_000;
const MAX_TRIED_BYTES: usize = 64 << 20;

/// Parts the logged statements whose literals matter to `variant`'s stages, and repairs what a record lost.
///
/// Returns what the user should be told. Statements that still fail are left as they were.
pub fn fit(workload: &mut Workload, catalog: &Arc<Catalog>, variant: Variant) -> Vec<Warning> {
    if workload.coverage().is_some() {
        let open = |stage| {
            variant.front_end.open(Arc::clone(catalog), Setup { stage, ..variant.setup }, QueryMode::Simple, None)
        };
        let mut session = open(variant.setup.stage);
        workload.separate(|statement, text| {
            session.use_search_path(search_path_of(statement, catalog));
            outcome(&mut *session, text)
        });
        let (parser, analyzer) = (open(Stage::Parse), open(Stage::Analyze));
        let mut bench = Bench { catalog, parser, analyzer, path: Vec::new(), tries: 0, bytes: 0 };
        for index in 0..workload.statements().len() {
            if let Some(text) = bench.repair(&workload.statements()[index]) {
                workload.repair(index, text);
            }
        }
    }
    if variant.setup.stage == Stage::Parse { Vec::new() } else { missing_schemas(workload, catalog) }
}

/// The error of a text, or a hash of the kinds of node in its last trees. Their values do not count.
fn outcome(session: &mut dyn Session, text: &str) -> Result<u64, String> {
    fn add(part: &dyn Inspect, hash: &mut DefaultHasher) {
        if let View::Node { name, .. } = part.view() {
            name.hash(hash);
        }
        part.children(&mut |_, child| guard(|| add(child, hash)));
    }
    let mut hash = DefaultHasher::new();
    let mut collect = |shown: Shown<'_>| {
        if let Shown::Tree(_, tree) = shown {
            add(tree, &mut hash);
        }
        Ok(())
    };
    session.examine(text, Some(&mut collect)).map_err(|error| error.sqlstate().as_str().to_owned())?;
    Ok(hash.finish())
}

/// As in a server these are passed over, but then a table of the same name may stand in unnoticed.
fn missing_schemas(workload: &Workload, catalog: &Catalog) -> Vec<Warning> {
    let (mut seen, mut warnings) = (HashSet::from(["$user", "pg_temp", ""]), Vec::new());
    for Statement { origin, search_path, .. } in workload.statements() {
        for name in search_path.iter().flat_map(|path| path.iter()) {
            if seen.insert(name) && catalog.find_namespace(name.as_str().into()).is_none() {
                let message = format!("this runs with \"{name}\" in its search_path, and no schema has that name");
                warnings.push(Warning { origin: origin.clone(), message });
            }
        }
    }
    warnings
}

/// Where texts are tried.
struct Bench<'c> {
    catalog: &'c Catalog,
    parser: Box<dyn Session>,
    analyzer: Box<dyn Session>,
    /// The statement's search path, and what is left of its budget.
    path: Vec<pgloop_base::Oid>,
    tries: usize,
    bytes: usize,
}

impl Bench<'_> {
    /// A text that can be analyzed, unless the statement's own will do or none is found.
    fn repair(&mut self, statement: &Statement) -> Option<String> {
        if statement.calls.is_none() || !statement.text.contains('$') {
            return None;
        }
        let path = search_path_of(statement, self.catalog);
        self.path = path.as_ref().map_or(self.catalog.search_path(), |path| path.namespaces()).to_vec();
        self.analyzer.use_search_path(path);
        (self.tries, self.bytes) = (MAX_TRIES, MAX_TRIED_BYTES.max(4 * statement.text.len()));

        let mut text =
            repeats::restore_conflict_target(self, &statement.text).unwrap_or_else(|| statement.text.clone());
        let mut keys = repeats::Keys::default();
        let repaired = loop {
            text = renumber_parameters(&text);
            let Err(error) = self.analyze(&text)? else { break text };
            if !types::may_mend(&error) && !repeats::may_mend(&error) {
                return None;
            }
            let outline = self.outline(&text)?;
            match types::search(self, &outline, &text, error)? {
                Ok(typed) => break typed,
                Err(error) => text = keys.restore(&outline, &text, &error)?,
            }
        };
        (repaired != statement.text).then_some(repaired)
    }

    /// `None` once the budget is spent.
    fn analyze(&mut self, text: &str) -> Option<Result<()>> {
        (self.tries, self.bytes) = (self.tries.checked_sub(1)?, self.bytes.checked_sub(text.len())?);
        Some(self.analyzer.examine(text, None).map(drop))
    }

    fn outline(&mut self, text: &str) -> Option<Outline> {
        let mut outline = None;
        let mut keep = |shown: Shown<'_>| {
            if let Shown::Tree(_, tree) = shown {
                outline = Some(Outline::of(tree));
            }
            Ok(())
        };
        self.parser.examine(text, Some(&mut keep)).ok()?;
        outline
    }
}

fn is_one_of(error: &Error, codes: &[SqlState]) -> bool {
    codes.contains(&error.sqlstate())
}
