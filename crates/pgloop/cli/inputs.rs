//! From flags to a catalog and a workload, and the account of what is left out.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use pgloop_base::{SourceFile, split_search_path};
use pgloop_catalog::Catalog;
use pgloop_driver::{Sql, Variant, fit, leave_out_what_cannot_run};
use pgloop_measure::redact;
use pgloop_report::counted;
use pgloop_schema::{Includes, SchemaFile};
use pgloop_workload::{Coverage, LoadError, Omission, Options, Reason, Workload};
use serde::{Deserialize, Serialize};

use super::input_args::InputArgs;
use super::output::{note, warn};
use super::workload_names::find_script;
use super::{Exit, Outcome};
use crate::builtin::{BUILTINS, Builtin, BuiltinSchema, PGBENCH_SCHEMA};

/// More omissions or failures than this are summed up in text; JSON has every omission.
const SHOWN_AT_MOST: usize = 20;

/// SQL inputs, read but not yet tried.
pub(super) struct Loaded {
    pub(super) catalog: Arc<Catalog>,
    pub(super) workload: Workload,
}

impl Loaded {
    fn fit(&mut self, variant: Variant) -> Outcome {
        super::job::refuse_slab(variant)?;
        fit(&mut self.workload, &self.catalog, variant).iter().take(SHOWN_AT_MOST).for_each(warn);
        Ok(())
    }
}

/// All that was read of a schema.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ReadSchema {
    pub(super) files: Vec<SchemaFile>,
    includes: Includes,
}

impl InputArgs {
    /// What reports call the workload.
    pub(super) fn title(&self) -> String {
        let builtins =
            self.chosen_builtins().unwrap_or_default().into_iter().map(|(builtin, _)| builtin.name.to_owned());
        let files = self.file_paths().map(|path| redact::path(&path.to_string_lossy()));
        self.memory_workload().map_or_else(|| builtins.chain(files).collect::<Vec<_>>().join(", "), str::to_owned)
    }

    /// Every file and folder that was read, for the `schema` that they gave.
    pub(super) fn paths(&self, schema: &ReadSchema) -> Vec<PathBuf> {
        let schema = schema.files.iter().chain(schema.includes.files());
        self.file_paths().chain(&self.schemas).cloned().chain(schema.map(|file| PathBuf::from(file.name()))).collect()
    }

    fn file_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files
            .iter()
            .filter_map(|input| if let pgloop_workload::Input::File { path, .. } = input { Some(path) } else { None })
    }

    /// Reads the schema and the statements, and prints the warnings.
    pub(super) fn load(&self, clients: usize) -> Outcome<Loaded> {
        let workload = self.load_workload(clients)?;
        Ok(Loaded { catalog: self.load_catalog(&mut self.read_schema()?)?, workload })
    }

    /// The same, with the statements [fitted](fit) to the schema for `variant`.
    pub(super) fn load_for(&self, variant: Variant) -> Outcome<Loaded> {
        let mut loaded = self.load(1)?;
        loaded.fit(variant)?;
        Ok(loaded)
    }

    pub(super) fn size(&self) -> Option<u32> {
        self.sizes.first().copied()
    }

    pub(super) fn options(&self, clients: usize) -> Options {
        let size = self.size().map(|size| format!("size={size}").parse().expect("it is a name and a number"));
        let (mode, scale, defines) = (self.mode, self.scale, self.defines.iter().cloned().chain(size).collect());
        Options { mode, scale, defines, seed: self.random_seed, clients, format: self.input_format, executes: false }
    }

    /// Reads the statements, and prints the warnings.
    pub(super) fn load_workload(&self, clients: usize) -> Outcome<Workload> {
        self.load_workload_with(&self.options(clients))
    }

    pub(super) fn load_workload_with(&self, options: &Options) -> Outcome<Workload> {
        self.read_workload(options)?.map_err(Exit::usage)
    }

    /// The outer error is that of the flags.
    pub(super) fn read_workload(&self, options: &Options) -> Outcome<std::result::Result<Workload, LoadError>> {
        if let Some(name) = self.memory_workload() {
            return Err(Exit::usage(format_args!("the {name} workload has no statements; try `pgloop run {name}`")));
        }
        refuse_unused("is for the sort and queue workloads", [("--rows", self.rows.is_some())])?;
        refuse_unused(
            "is for the sort workload",
            [("--work-mem", self.work_mem.is_some()), ("--shuffled", self.shuffled)],
        )?;
        let builtins = self.chosen_builtins()?;
        refuse_unused("takes one value here; `pgloop sweep` takes several", [("--size", self.sizes.len() > 1)])?;
        let grows = !self.files.is_empty() || builtins.iter().any(|(builtin, _)| builtin.growth.is_some());
        let why = "goes with a script's :size, and with the workloads for which `pgloop list` names it";
        refuse_unused(why, [("--size", self.size().is_some() && !grows)])?;
        let inputs: Vec<_> = builtins
            .iter()
            .map(|(builtin, weight)| builtin.input(*weight, self.size()))
            .chain(self.files.clone())
            .collect();
        Ok(Workload::load(&inputs, options).inspect(|workload| workload.warnings().iter().for_each(warn)))
    }

    /// Tries every statement through `variant`, and keeps those that can be looped.
    pub(super) fn runnable(&self, mut loaded: Loaded, variant: Variant) -> Outcome<Sql> {
        loaded.fit(variant)?;
        let Loaded { catalog, mut workload } = loaded;
        let (failures, shortcuts) = leave_out_what_cannot_run(&mut workload, &catalog, variant);
        if !failures.is_empty() {
            failures.iter().take(SHOWN_AT_MOST).for_each(note);
            let failed = counted(failures.len() as u64, "statement");
            return Err(Exit::failed(format_args!("{failed} failed, so nothing was run")));
        }
        shortcuts.warnings().for_each(warn);
        self.account_for(&workload)?;
        Ok(Sql::new(catalog, workload, self.mode)?.having_crossed(&shortcuts))
    }

    /// Says what is left out of `workload`, and applies `--strict`.
    pub(super) fn account_for(&self, workload: &Workload) -> Outcome {
        let mut omissions: Vec<&Omission> = workload.omissions().iter().collect();
        // A real export has dozens of utility statements, which must not crowd out the failures.
        omissions.sort_by_key(|omission| (utility_tag(omission).is_some(), std::cmp::Reverse(omission.calls)));
        let mut tags = HashSet::new();
        let distinct = omissions.iter().filter(|omission| utility_tag(omission).is_none_or(|tag| tags.insert(tag)));
        let shown = distinct.take(SHOWN_AT_MOST).inspect(|omission| warn(format_args!("left out {omission}"))).count();
        if shown < omissions.len() {
            warn(format_args!("left out {} more; `pgloop check` lists every statement", omissions.len() - shown));
        }
        self.sum_up_omissions(workload)
    }

    pub(super) fn sum_up_omissions(&self, workload: &Workload) -> Outcome {
        let omissions = workload.omissions();
        let skipped = omissions.iter().filter_map(utility_tag).count();
        if skipped > 0 {
            note(format_args!("skipped {}", counted(skipped as u64, "utility statement")));
        }
        let Some(coverage) = workload.coverage() else { return Ok(()) };
        note(coverage_text(&coverage));
        let is_recorded = |omission: &&Omission| omission.calls.is_some() || omission.statement.is_none();
        match omissions.iter().filter(is_recorded).count() {
            left_out if left_out > 0 && self.strict => {
                Err(Exit::failed(format_args!("--strict: {} left out", counted(left_out as u64, "statement"))))
            }
            _ => Ok(()),
        }
    }

    /// The schemas that stand in for `--schema`.
    pub(super) fn builtin_schemas(&self) -> Outcome<Vec<&'static BuiltinSchema>> {
        self.expected_schemas().map(|schemas| if self.schemas.is_empty() { schemas } else { Vec::new() })
    }

    /// Those of the built-in workloads, and pgbench's for files.
    pub(super) fn expected_schemas(&self) -> Outcome<Vec<&'static BuiltinSchema>> {
        let of_builtins = self.chosen_builtins()?.into_iter().map(|(builtin, _)| builtin.schema);
        let mut schemas: Vec<_> = of_builtins.chain(self.files.first().map(|_| &PGBENCH_SCHEMA)).collect();
        schemas.sort_by_key(|schema| schema.name);
        schemas.dedup_by_key(|schema| schema.name);
        Ok(schemas)
    }

    /// The schema's files, in the order in which they apply.
    pub(super) fn read_schema(&self) -> Outcome<ReadSchema> {
        let variable = self.size().map(|size| SourceFile::new("--size", format!("\\set size {size}")));
        let builtins = self.builtin_schemas()?.into_iter().map(|schema| schema.source(self.size()));
        let mut files = Vec::from_iter(variable.into_iter().chain(builtins).map(SchemaFile::builtin));
        for path in &self.schemas {
            files.extend(pgloop_schema::read_path(path).map_err(Exit::usage)?);
        }
        Ok(ReadSchema { files, includes: Includes::default() })
    }

    /// Applies `schema`, adds to it what it includes, and prints the warnings.
    pub(super) fn load_catalog(&self, schema: &mut ReadSchema) -> Outcome<Arc<Catalog>> {
        let search_path = split_search_path(self.search_path.as_deref().unwrap_or("public"));
        let (allows_partial, time_zone, includes) =
            (self.allow_partial_schema, self.time_zone.1, std::mem::take(&mut schema.includes));
        let options =
            pgloop_schema::Options { search_path, allows_partial, time_zone, role: self.role.clone(), includes };
        let loaded = pgloop_schema::load(&schema.files, &options);
        schema.includes = loaded.includes;
        loaded.warnings.iter().for_each(warn);
        let catalog = loaded.catalog.map_err(Exit::usage)?;
        for schema in options.search_path.iter().filter(|schema| *schema != "$user") {
            if catalog.find_namespace(schema.as_str().into()).is_none() {
                warn(format_args!("--search-path: no schema is named \"{schema}\""));
            }
        }
        Ok(Arc::new(catalog))
    }

    pub(super) fn chosen_builtins(&self) -> Outcome<Vec<(&'static Builtin, u32)>> {
        let flags = [(self.select_only, "select-only"), (self.skip_some_updates, "simple-update")];
        let names = self
            .workload
            .as_deref()
            .into_iter()
            .chain(flags.into_iter().filter_map(|(given, name)| given.then_some(name)));
        let mut chosen = names.map(|name| Ok((find_builtin(name)?, 1))).collect::<Outcome<Vec<_>>>()?;
        chosen.extend(&self.builtins);
        if chosen.is_empty() && self.files.is_empty() {
            chosen.push((&BUILTINS[0], 1));
        }
        Ok(chosen)
    }
}

fn find_builtin(name: &str) -> Outcome<&'static Builtin> {
    find_script(name).map_err(|cause| match std::path::Path::new(name).is_file() {
        true => Exit::usage(format_args!("\"{name}\" is a file, not a built-in workload; pass it with -f")),
        false => Exit::Usage(cause),
    })
}

pub(super) fn refuse_unused<const N: usize>(why: &str, flags: [(&str, bool); N]) -> Outcome {
    flags.iter().find(|(_, given)| *given).map_or(Ok(()), |(flag, _)| Err(Exit::usage(format_args!("{flag} {why}"))))
}

fn utility_tag(omission: &Omission) -> Option<&str> {
    if let Reason::Utility(tag) = &omission.reason { Some(tag) } else { None }
}

fn coverage_text(coverage: &Coverage) -> String {
    let mut text = pgloop_report::coverage(&(*coverage).into());
    if coverage.repaired_statements > 0 {
        text += &format!("; {} repaired", counted(coverage.repaired_statements as u64, "statement"));
    }
    if coverage.sampled_statements > 0 {
        text += &format!("; the literals of {} sampled", counted(coverage.sampled_statements as u64, "statement"));
    }
    if coverage.generic_statements > 0 {
        text += &format!(
            "; generic plans for {} with parameters",
            counted(coverage.generic_statements as u64, "statement")
        );
    }
    if coverage.folded_lists > 0 {
        text += &format!("; {} of unknown length taken as one item", counted(coverage.folded_lists as u64, "list"));
    }
    text
}
