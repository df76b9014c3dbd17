//! A throwaway cluster: made, started, given a schema and the extension, and removed.

use std::cell::RefCell;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{env, io};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pgloop_schema::{SchemaFile, Warning};
use pgloop_workload::SearchPath;
use postgres_protocol::escape::escape_identifier;

use crate::account::Account;
use crate::connection::{Connection, DATABASE, Reply, SUPERUSER, literal};
use crate::isolation::isolated;
use crate::schema::{self, Purpose};
use crate::scratch::Scratch;
use crate::{Backend, Error, Installation, extension, tables};

/// In the scratch folder, the one that only the server's user can enter. It holds the socket, which asks no password.
const HOME: &str = "cluster";
const PID_FILE: &str = "cluster/data/postmaster.pid";
const SOCKET: &str = ".s.PGSQL.5432";
const LOG: &str = "log";

const LONGEST_SOCKET_PATH: usize = 107;
const START_TIMEOUT: Duration = Duration::from_secs(60);

const SETTINGS: &[&str] = &[
    "listen_addresses=",
    "port=5432",
    "fsync=off",
    "full_page_writes=off",
    "wal_init_zero=off",
    "shared_buffers=128MB",
    "max_connections=10",
    "max_locks_per_transaction=1024",
    "log_min_error_statement=panic",
    "client_min_messages=error",
    // Statistics stay as they are, and nothing wakes up beside the loop.
    "autovacuum=off",
    // All work is the backend's own, even in a parallel plan.
    "max_parallel_workers=0",
    "jit=off",
    // It is UTC, and needs no file of zones, which some packages lack. A later setting overrides it.
    "timezone=GMT",
];

/// What a cluster is set up with.
#[derive(Clone, Copy, Default)]
pub struct Contents<'c> {
    pub schema: &'c [SchemaFile],
    /// With these, transactions are to be executed: the tables get rows, the schema's too, and are analyzed.
    pub rows: Option<&'c [SchemaFile]>,
    /// More rows, written for another schema. Each file is loaded if it fits this one.
    pub spare_rows: &'c [SchemaFile],
    /// That of the workload.
    pub search_path: &'c str,
    /// The one whose policies apply to the workload. The default is each table's owner.
    pub role: Option<&'c str>,
    /// Each as `name=value`.
    pub settings: &'c [String],
}

/// A running cluster. Clones share it, and it is stopped and removed with the last of them.
#[derive(Clone)]
pub struct Cluster(Rc<Shared>);

struct Shared {
    account: Account,
    search_path: String,
    settings: Vec<String>,
    /// Why the extension is missing, which whole transactions can be timed without.
    lack: RefCell<Option<String>>,
    /// SQL that reads the tables into the server's buffers.
    prewarming: RefCell<String>,
    /// SQL that takes on the workload's role, if that is not the superuser.
    role: RefCell<String>,
    // Dropped in this order.
    scratch: Scratch,
    postmaster: RefCell<Option<Postmaster>>,
    installation: Installation,
}

/// Reaped when dropped, so it must have been told to stop by then.
struct Postmaster(Child);

impl Cluster {
    /// Also returns what the user should know about its contents, such as the statements that the server rejected.
    pub fn create(installation: Installation, contents: Contents<'_>) -> Result<(Cluster, Vec<String>), Error> {
        let cluster = Cluster::new(installation, contents)?;
        let compiling = match extension::build(cluster.installation(), &cluster.0.scratch) {
            Err(error) if contents.rows.is_none() => return Err(error),
            compiling => compiling,
        };
        let purpose = if contents.rows.is_some() { Purpose::Transactions } else { Purpose::Plans };
        let (mut connection, loaded) = cluster.start_with(contents.schema, purpose)?;
        let mut warnings = loaded.describe(cluster.name());
        warnings.extend(cluster.answer(tables::stop_remote_estimates(&mut connection))?);
        if let Some(rows) = contents.rows {
            let loaded = schema::load(&mut connection, rows, contents.search_path, Purpose::Data);
            if let Some(Warning { origin, message }) = loaded.map_err(|cause| cluster.lost(&cause))?.refused.pop() {
                return Err(Error::Unusable(format!("{origin}: {} cannot load this: {message}", cluster.name())));
            }
            for file in contents.spare_rows.chunks(1) {
                let loaded = schema::load(&mut connection, file, contents.search_path, Purpose::Data);
                if let Some(Warning { origin, message }) = loaded.map_err(|cause| cluster.lost(&cause))?.refused.pop() {
                    warnings
                        .push(format!("{}: its rows do not fit this schema, and are left out: {message}", origin.file));
                }
            }
            cluster.0.prewarming.replace(cluster.answer(tables::analyze(&mut connection))?);
        }
        cluster.0.role.replace(cluster.answer(tables::prepare_role(&mut connection, contents.role))?);
        let install = |library: PathBuf| cluster.answer(connection.execute(&extension::creation(&library)));
        match compiling.and_then(|wait| wait()).and_then(install) {
            Err(error) if contents.rows.is_some() => _ = cluster.0.lack.replace(Some(error.to_string())),
            outcome => outcome?,
        }
        Ok((cluster, warnings))
    }

    /// What `pg_dump --schema-only` prints once `schema` is applied, and the statements that were not.
    pub fn dump(
        installation: Installation,
        schema: &[SchemaFile],
        search_path: &str,
    ) -> Result<(String, Vec<Warning>), Error> {
        let cluster = Cluster::new(installation, Contents { search_path, ..Contents::default() })?;
        let (_, loaded) = cluster.start_with(schema, Purpose::Dump)?;
        let mut command = cluster.command("pg_dump")?;
        // It runs in the socket's folder. The real path could hold a comma, which libpq takes for a list of hosts.
        command.args(["-U", SUPERUSER, "-d", DATABASE, "-h", "/proc/self/cwd", "-p", "5432"]);
        command.args(["--schema-only", "--encoding=UTF8", "--no-password"]).stdout(Stdio::piped());
        let output = cluster.spawn(&mut command)?.wait_with_output().map_err(Error::io("cannot wait for pg_dump"))?;
        match output.status.success() {
            true => Ok((String::from_utf8_lossy(&output.stdout).into_owned(), loaded.refused)),
            false => Err(cluster.failed("pg_dump failed")),
        }
    }

    /// One that has no files yet.
    fn new(installation: Installation, contents: Contents<'_>) -> Result<Cluster, Error> {
        if !cfg!(target_os = "linux") {
            return Err(Error::NotLinux);
        }
        let (account, scratch, search_path) = (Account::choose()?, Scratch::new()?, contents.search_path.to_owned());
        let own_reads = (installation.major >= 18).then_some("io_method=sync");
        let as_pgloop_plans = contents.rows.is_none().then_some("max_parallel_workers_per_gather=0");
        let fixed = SETTINGS.iter().copied().chain(own_reads).chain(as_pgloop_plans).map(str::to_owned);
        let settings = fixed.chain(contents.settings.iter().cloned()).collect();
        let (lack, prewarming, role, postmaster) = Default::default();
        let shared =
            Shared { account, search_path, settings, lack, prewarming, role, scratch, postmaster, installation };
        Ok(Cluster(Rc::new(shared)))
    }

    fn start_with(&self, schema: &[SchemaFile], purpose: Purpose) -> Result<(Connection, schema::Loaded), Error> {
        self.initialize()?;
        self.start()?;
        let mut connection = self.open()?;
        let loaded = schema::load(&mut connection, schema, &self.0.search_path, purpose);
        Ok((connection, loaded.map_err(|cause| self.lost(&cause))?))
    }

    /// The build that it runs.
    pub fn installation(&self) -> &Installation {
        &self.0.installation
    }

    pub fn name(&self) -> &str {
        &self.installation().build.name
    }

    /// Why it has no extension, and so gives neither counts nor stages.
    pub fn lack(&self) -> Option<String> {
        self.0.lack.borrow().clone()
    }

    /// Whether the server's binary lacks the names of its static functions. It takes the extension to tell.
    pub fn is_stripped(&self) -> Result<bool, Error> {
        self.answer(self.open()?.value("pgloop.is_stripped()"))
    }

    /// Starts the server anew, which ends its backends. If it can be linked anew, `seed` orders its code.
    ///
    /// Backends are forks, so all of one server's have their code and heap at the same addresses. Only a restart
    /// draws those again, and without it a build would differ from itself by one fixed accident.
    pub(crate) fn restart(&self, seed: u64) -> Result<(), Error> {
        if let Some(postmaster) = self.0.postmaster.take() {
            let pid = Pid::from_raw(postmaster.0.id().cast_signed());
            // It has not been reaped, so the pid is still its own.
            let _ = kill(pid, Signal::SIGINT);
        }
        self.installation().relink(seed)?;
        self.start()
    }

    /// A new backend process, for the front end's loop.
    pub fn connect(&self) -> Result<Backend, Error> {
        Ok(Backend::new(self.open_for_workload()?, self.clone()))
    }

    /// A connection with the workload's search path.
    pub(crate) fn open(&self) -> Result<Connection, Error> {
        let mut connection = Connection::open(&self.home().join(SOCKET)).map_err(|cause| self.lost(&cause))?;
        self.answer(connection.set("search_path", &self.0.search_path))?;
        Ok(connection)
    }

    /// The same with the workload's role, and with the smaller tables in the buffers.
    pub(crate) fn open_for_workload(&self) -> Result<Connection, Error> {
        let mut connection = self.open()?;
        self.answer(connection.execute(&self.0.prewarming.borrow()))?;
        self.answer(connection.execute(&self.0.role.borrow()))?;
        Ok(connection)
    }

    /// SQL that sets the path which a script or a logged session had set.
    pub(crate) fn path_setting(&self, path: &SearchPath) -> String {
        let named =
            path.as_ref().map(|names| Vec::from_iter(names.iter().map(|name| escape_identifier(name))).join(","));
        let path = literal(named.as_deref().unwrap_or(&self.0.search_path));
        format!("SELECT pg_catalog.set_config('search_path', {path}, false)")
    }

    /// An empty file that both the server and this process can write.
    pub(crate) fn shared_file(&self, name: &str) -> Result<(PathBuf, File), Error> {
        let path = self.home().join(name);
        let file = File::options().read(true).write(true).create(true).truncate(true).open(&path);
        let file = file.and_then(|file| self.0.account.give(&path).map(|()| file));
        Ok((path, file.map_err(Error::io("cannot make a temporary file"))?))
    }

    pub(crate) fn answer<T>(&self, reply: Reply<T>) -> Result<T, Error> {
        Ok(reply.map_err(|cause| self.lost(&cause))??)
    }

    /// The error for a connection that broke, with what the server last logged.
    pub(crate) fn lost(&self, cause: &io::Error) -> Error {
        // The postmaster says a moment later how a backend died.
        sleep(Duration::from_millis(100));
        self.failed(&format!("lost the server ({cause})"))
    }

    fn initialize(&self) -> Result<(), Error> {
        let home = self.home();
        if home.join(SOCKET).as_os_str().len() > LONGEST_SOCKET_PATH {
            return Err(Error::LongSocketPath(home));
        }
        let made = DirBuilder::new().mode(0o700).create(&home).and_then(|()| self.0.account.give(&home));
        made.map_err(Error::io(format!("cannot make {}", home.display())))?;

        let mut command = self.command("initdb")?;
        command.args(["-D", "data", "-U", SUPERUSER, "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]);
        let status = self.spawn(&mut command)?.wait().map_err(Error::io("cannot wait for initdb"))?;
        if status.success() { Ok(()) } else { Err(self.failed("initdb failed")) }
    }

    fn start(&self) -> Result<(), Error> {
        File::create(self.0.scratch.path().join(LOG)).map_err(Error::io("cannot empty the log"))?;
        let mut command = self.command("postgres")?;
        // The setting is a list, and the quotes keep a comma or a space in the path.
        let sockets = format!("\"{}\"", self.home().to_string_lossy().replace('"', "\"\""));
        command.args(["-D", "data", "-k", &sockets]).args(self.0.settings.iter().flat_map(|setting| ["-c", setting]));
        let scratch = &self.0.scratch;
        let child = isolated(self.installation().major, || scratch.spawn(&mut command)).map_err(Error::NotIsolated)?;
        self.0.postmaster.replace(Some(Postmaster(child.map_err(|cause| self.0.account.explain(&command, cause))?)));
        self.wait_until_ready()
    }

    /// As pg_ctl does, reads the status line of the pid file.
    fn wait_until_ready(&self) -> Result<(), Error> {
        let deadline = Instant::now() + START_TIMEOUT;
        let is_ready = |file: String| file.lines().nth(7).is_some_and(|status| status.starts_with("ready"));
        while !fs::read_to_string(self.0.scratch.path().join(PID_FILE)).is_ok_and(is_ready) {
            let mut postmaster = self.0.postmaster.borrow_mut();
            if postmaster.take_if(|postmaster| !matches!(postmaster.0.try_wait(), Ok(None))).is_some() {
                return Err(self.failed("the server did not start"));
            } else if Instant::now() > deadline {
                return Err(self.failed("the server did not start within a minute"));
            }
            sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    fn home(&self) -> PathBuf {
        self.0.scratch.path().join(HOME)
    }

    /// One of the installation's programs, with its errors going to the log.
    fn command(&self, program: &str) -> Result<Command, Error> {
        let log = File::options().create(true).append(true).open(self.0.scratch.path().join(LOG));
        let mut command = self.0.account.command(&self.installation().program(program), &self.home());
        // One that is not where it was meant to be installed would find another libpq, or none.
        if self.installation().scratch.is_some() {
            let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let folders = std::iter::once(self.installation().libraries.clone()).chain(env::split_paths(&others));
            let folders = env::join_paths(folders.filter(|folder| !folder.as_os_str().is_empty()));
            command.env("LD_LIBRARY_PATH", folders.map_err(|_| Error::Unusable("TMPDIR must have no colon".into()))?);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.map_err(Error::io("cannot open the log"))?);
        Ok(command)
    }

    fn spawn(&self, command: &mut Command) -> Result<Child, Error> {
        self.0.scratch.spawn(command).map_err(|cause| self.0.account.explain(command, cause))
    }

    fn failed(&self, what: &str) -> Error {
        self.0.scratch.pause_if_interrupted();
        let log = fs::read(self.0.scratch.path().join(LOG)).unwrap_or_default();
        Error::failed(format!("{}: {what}", self.name()), &log)
    }
}

impl Drop for Postmaster {
    fn drop(&mut self) {
        // This fails only if it has been reaped already.
        let _ = self.0.wait();
    }
}
