//! Statements to loop.

use std::path::PathBuf;
use std::sync::Arc;

use pgloop_base::SourceFile;
use pgloop_driver::{Sql, Variant, fit, leave_out_what_cannot_run};
use pgloop_workload::{Input, LoadError, Options, QueryMode};

use crate::builtin::{BUILTINS, Builtin};
use crate::{Catalog, Error};

/// Statements, with the catalog that they run against. A [`Run`](crate::Run) loops them.
#[derive(Clone, Debug)]
pub struct Workload {
    /// What results call it.
    #[cfg_attr(not(feature = "compare"), expect(dead_code))]
    pub(crate) name: String,
    pub(crate) catalog: Catalog,
    pub(crate) statements: pgloop_workload::Workload,
}

impl Workload {
    /// A built-in workload with its schema, such as `select-only`.
    pub fn builtin(name: &str) -> Result<Self, Error> {
        let builtin = Builtin::find(name).map_err(Error::invalid_argument)?;
        Workload::load(
            builtin.name.into(),
            &Catalog::from_ddl(&builtin.schema.source(None).text),
            builtin.input(1, None),
        )
    }

    /// The names that [`builtin`](Self::builtin) takes.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        BUILTINS.iter().map(|builtin| builtin.name)
    }

    /// SQL or a pgbench script. One pass over it is one transaction.
    pub fn from_script(catalog: &Catalog, script: &str) -> Result<Self, Error> {
        Workload::load(
            "<script>".into(),
            catalog,
            Input::Script { source: SourceFile::new("<script>", script), weight: 1 },
        )
    }

    /// A file of SQL, a pgbench script, a `pg_stat_statements` export or a server log.
    pub fn from_path(catalog: &Catalog, path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        Workload::load(pgloop_base::short_path(&path.to_string_lossy()), catalog, Input::File { path, weight: 1 })
    }

    /// The text of each statement, with a script's variables filled in.
    pub fn statements(&self) -> impl Iterator<Item = &str> {
        self.statements.statements().iter().map(|statement| statement.text.as_str())
    }

    /// A line for each thing in the input that was skipped or changed without losing a statement.
    pub fn warnings(&self) -> Vec<String> {
        self.statements.warnings().iter().map(ToString::to_string).collect()
    }

    /// Tries every statement through `variant`, and keeps those that can be looped.
    pub(crate) fn runnable(&self, variant: Variant) -> Result<Sql, Error> {
        let (catalog, mut statements) = (Arc::clone(&self.catalog.objects), self.statements.clone());
        fit(&mut statements, &catalog, variant);
        let (failures, shortcuts) = leave_out_what_cannot_run(&mut statements, &catalog, variant);
        match failures.into_iter().next() {
            Some(failure) => Err(Error::in_workload(failure)),
            None => {
                Ok(Sql::new(catalog, statements, QueryMode::Simple).map_err(Error::in_loop)?.having_crossed(&shortcuts))
            }
        }
    }

    fn load(name: String, catalog: &Catalog, input: Input) -> Result<Self, Error> {
        match pgloop_workload::Workload::load(&[input], &Options::default()) {
            Ok(statements) => Ok(Workload { name, catalog: catalog.clone(), statements }),
            Err(LoadError::Script(error)) => Err(Error::in_workload(error.diagnostic().clone())),
            Err(other) => Err(Error::unreadable(other)),
        }
    }
}
