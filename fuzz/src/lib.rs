//! What the targets share. Bad input may give any error but an internal one; it may not panic or hang.

pub mod mutate;

use std::hint::black_box;
use std::sync::{Arc, LazyLock};

use pgloop_base::{Diagnostic, SourceFile, SqlState};
use pgloop_catalog::Catalog;
use pgloop_driver::{Session, Setup, Shown, Stage};
use pgloop_explain::ExplainOptions;
use pgloop_family_arrays::Array;
use pgloop_list::Using;
use pgloop_nodes::{raw, tree};
use pgloop_workload::{Input, Options, QueryMode, ScriptError, Workload};

/// The schemas that the seeds were written for, and those of the files in `FUZZ_SCHEMAS`.
pub static CATALOGS: LazyLock<Vec<Arc<Catalog>>> = LazyLock::new(|| {
    let ours = [
        include_str!("../../tests/sql/schema.sql"),
        include_str!("../../tests/plans/schema.sql"),
        include_str!("../../workloads/shop.schema.sql"),
    ];
    let paths = std::env::var_os("FUZZ_SCHEMAS");
    let others = paths.iter().flat_map(std::env::split_paths).map(|path| SourceFile::read(&path).unwrap().text);
    ours.map(String::from).into_iter().chain(others).map(|ddl| load_schema(&ddl)).collect()
});

pub fn load_schema(ddl: &str) -> Arc<Catalog> {
    let options = pgloop_schema::Options { allows_partial: true, ..Default::default() };
    Arc::new(pgloop_schema::load(&[SourceFile::new("schema.sql", ddl).into()], &options).catalog.unwrap())
}

pub fn session(catalog: &Arc<Catalog>, stage: Stage) -> Box<dyn Session> {
    let mut session = pgloop_driver::inspector::<Using<Array>>(
        catalog.clone(),
        Setup { stage, ..Setup::default() },
        QueryMode::Simple,
    );
    session.explain_plans(ExplainOptions { costs: true, verbose: true });
    session.verify_plans();
    session
}

/// Takes `sql` through the session's stages, and prints its last trees or its error in every way.
pub fn examine(session: &mut dyn Session, sql: &str) {
    let mut print = |shown: Shown<'_>| {
        match shown {
            Shown::Tree(Stage::Parse, node) => {
                raw::write_json(node, &mut String::new());
                black_box(tree::to_text(node));
            }
            Shown::Tree(_, node) => _ = black_box(tree::to_json(node)),
            Shown::Explained(explained) => {
                black_box((explained.to_string(), serde_json::to_string(&explained).unwrap()));
            }
        }
        Ok(())
    };
    if let Err(error) = session.examine(sql, Some(&mut print)) {
        // A server has this one internal error too.
        let is_servers = error.message().starts_with("failed to find conversion function");
        assert!(error.sqlstate() != SqlState::INTERNAL_ERROR || is_servers, "{error}");
        assert!(error.location().offset().is_none_or(|offset| sql.is_char_boundary(offset)), "misplaced: {error}");
        black_box(Diagnostic::new(error, sql).to_string());
    }
}

/// Reads `bytes` as the file `name`, and runs a few transactions.
pub fn read_workload(name: &str, bytes: &[u8], options: &Options) {
    let input = Input::Bytes { name: name.into(), bytes: bytes.into(), weight: 1 };
    let workload = match Workload::load(&[input], options) {
        Ok(workload) => workload,
        Err(error) => return assert!(error.to_string().starts_with(name), "the file is not named: {error}"),
    };
    if let Some(coverage) = workload.coverage() {
        assert!(coverage.covered_calls <= coverage.calls);
    }
    for mut client in workload.clients().into_iter().flatten() {
        for _ in 0..3 {
            let _ = client.transaction(|index, _| {
                assert!(index < workload.statements().len());
                Ok::<_, ScriptError>(())
            });
        }
    }
}
