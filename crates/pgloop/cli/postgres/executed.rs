//! `--execute`: whole transactions on real rows.

use std::path::Path;

use pgloop_base::SourceFile;
use pgloop_driver::{Job, Queue, Sort};
use pgloop_measure::{Scope, ServerReport};
use pgloop_postgres::transactions::{Counted, Transactions};
use pgloop_postgres::{Cluster, Recording, findings};
use pgloop_schema::SchemaFile;
use pgloop_workload::{Input, Options, Workload};

use super::study::{Prepared, Ready, Study, Wanted, caution, caution_if_stripped};
use crate::cli::inputs::{ReadSchema, refuse_unused};
use crate::cli::output::{note, warn};
use crate::cli::{Exit, Outcome};

const EMPTY_TABLES_NAMED: usize = 5;
/// The module of `contrib` that turns changes into text.
pub(super) const DECODER: &str = "test_decoding";

/// What to execute, and on what.
struct Subject {
    workload: Workload,
    schema: ReadSchema,
    rows: Vec<SchemaFile>,
    /// The built-in ones, if the schema is the user's. Its tables may share only their names with the built-in ones.
    spare_rows: Vec<SchemaFile>,
    settings: Vec<String>,
}

impl Study<'_> {
    pub(super) fn prepare_transactions(&mut self, report: &mut ServerReport) -> Outcome<Prepared> {
        let Subject { workload, schema, rows, spare_rows, settings } = self.subject()?;
        let clusters = self.start(report, &schema, Some(&rows), &spare_rows, &settings)?;
        let transactions = Transactions::rehearse(&clusters, workload)?;
        self.inputs.account_for(&transactions.workload)?;
        report.scope = Scope::of(&transactions.workload, None);
        report.statements_per_transaction = transactions.statements_per_transaction;
        self.coverage.check(&report.scope)?;
        let empty = transactions.empty_tables()?;
        if !empty.is_empty() {
            let more = if empty.len() > EMPTY_TABLES_NAMED { " and more" } else { "" };
            let names = empty[..empty.len().min(EMPTY_TABLES_NAMED)].join(", ");
            caution(report, format!("there are no rows in {names}{more}; --data loads some"));
        }
        let recording = self.add_counts(report, &clusters, &transactions)?;
        Ok(Prepared { clusters, ready: Ready::Transactions(Box::new(transactions)), schema, recording })
    }

    fn add_counts(
        &self,
        report: &mut ServerReport,
        clusters: &[Cluster],
        transactions: &Transactions,
    ) -> Outcome<Option<Recording>> {
        let needs_counts = self.wanted == Wanted::Counts || self.record.is_some();
        if let Some((cluster, cause)) = clusters.iter().find_map(|cluster| Some((cluster, cluster.lack()?))) {
            if needs_counts {
                return Err(Exit::Usage(cause));
            }
            warn(cause);
            caution(report, format!("{} has no extension, so there are neither counts nor stages", cluster.name()));
        } else if self.wanted != Wanted::Times {
            note("counting");
            let too_many = "a transaction calls the allocator too many millions of times to be counted";
            match transactions.count(self.record.is_some())? {
                Some(Counted { means, doubt_percent, too_few, recording }) => {
                    findings::add_counts(report, &means, None);
                    caution_if_stripped(report, clusters)?;
                    // Every sort, and every decoding, is the same.
                    if let Some(count) = too_few.filter(|_| self.inputs.memory_workload().is_none()) {
                        let sample = pgloop_report::counted(count as u64, "transaction");
                        caution(report, format!("the counts are of {sample}, as no more fit; others may differ"));
                    }
                    if let Some(percent) = doubt_percent {
                        let why = "the counts are of a sample, and the transactions are uneven";
                        caution(report, format!("{why}, so their means may be off by {percent:.0}%"));
                    }
                    return Ok(recording);
                }
                None if needs_counts => return Err(Exit::failed(too_many)),
                None => caution(report, too_many.into()),
            }
        }
        Ok(None)
    }

    fn subject(&self) -> Outcome<Subject> {
        let options = Options { executes: true, ..self.inputs.options(1) };
        if let Some(name @ ("sort" | "queue")) = self.inputs.memory_workload() {
            let why = format!("does not go with {name}, which makes its own rows");
            refuse_unused(&why, [("--data", !self.servers.data.is_empty())])?;
            return match self.inputs.memory_job(name, &[self.variant])? {
                Job::Sort(sort) => sort_in_sql(sort, &options),
                Job::Queue(queue) => queue_in_sql(queue, &options),
                Job::Sql(_) | Job::Trace(_) => unreachable!("the name says what the job is"),
            };
        }
        let (workload, schema) = (self.inputs.load_workload_with(&options)?, self.inputs.read_schema()?);
        let mut rows = self.servers.data.iter().map(|path| read_rows(path)).collect::<Outcome<Vec<_>>>()?.concat();
        let filled =
            self.inputs.expected_schemas()?.into_iter().map(|it| it.rows(self.inputs.scale, self.inputs.size()));
        let mut spare_rows = Vec::from_iter(filled.map(SchemaFile::builtin));
        if self.inputs.schemas.is_empty() {
            rows.append(&mut spare_rows);
        }
        Ok(Subject { workload, schema, rows, spare_rows, settings: Vec::new() })
    }
}

fn read_rows(path: &Path) -> Outcome<Vec<SchemaFile>> {
    if path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("csv") || kind.eq_ignore_ascii_case("tsv")) {
        let how = "write a file with the line `\\copy TABLE FROM 'FILE' (FORMAT csv, HEADER)`";
        return Err(Exit::usage(format_args!("{}: --data takes SQL, which names the table; {how}", path.display())));
    }
    pgloop_schema::read_path(path).map_err(Exit::usage)
}

/// Six bigints make a tuple of 64 bytes. The OFFSET keeps the rows from the client.
fn sort_in_sql(Sort { rows, work_mem, shuffled }: Sort, options: &Options) -> Outcome<Subject> {
    let key = if shuffled { "hashint8extended(n, 0)" } else { "n" };
    let table = format!(
        "CREATE TABLE sorted (a, b, c, d, e, f) AS SELECT {key}, n, n, n, n, n FROM generate_series(1, {rows}::bigint) AS n"
    );
    let settings = vec![format!("work_mem={}kB", work_mem >> 10), "max_parallel_workers_per_gather=0".into()];
    Subject::builtin(
        "<builtin: sort>",
        table,
        format!("SELECT * FROM sorted ORDER BY a OFFSET {rows}"),
        settings,
        options,
    )
}

/// Each pass decodes the same transaction, since to peek does not move the slot.
fn queue_in_sql(Queue { changes }: Queue, options: &Options) -> Outcome<Subject> {
    let rows = format!(
        "CREATE TABLE history (tid bigint, bid bigint, aid bigint, delta bigint, mtime bigint);
         SELECT pg_create_logical_replication_slot('queue', '{DECODER}');
         INSERT INTO history SELECT n % 100000, 2 * n % 100000, 3 * n % 100000, 4 * n % 100000, 5 * n % 100000
         FROM generate_series(1, {changes}::bigint) AS n"
    );
    let script = format!("SELECT count(*) FROM pg_logical_slot_peek_changes('queue', NULL, {changes})");
    Subject::builtin(
        "<builtin: queue>",
        rows,
        script,
        vec!["wal_level=logical".into(), "max_wal_senders=1".into()],
        options,
    )
}

impl Subject {
    fn builtin(name: &str, rows: String, script: String, settings: Vec<String>, options: &Options) -> Outcome<Subject> {
        let script = Input::Script { source: SourceFile::new(name, script), weight: 1 };
        let (workload, rows) = (Workload::load(&[script], options).map_err(Exit::usage)?, SourceFile::new(name, rows));
        let (rows, spare_rows) = (vec![SchemaFile::builtin(rows)], Vec::new());
        Ok(Subject { workload, schema: ReadSchema::default(), rows, spare_rows, settings })
    }
}
