//! Running the binary.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// A finished command.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    /// Standard output, which must follow a status of 0.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout
    }

    /// The one JSON document of a command that succeeded.
    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Each line of standard output, as JSON, whatever the status.
    #[track_caller]
    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{self:?}"))).collect()
    }

    /// Asserts the status, and that standard error holds `message`.
    #[track_caller]
    pub(crate) fn fails(&self, status: i32, message: &str) {
        assert!(self.status == status && self.stderr.contains(message), "expected {status} and {message:?}: {self:?}");
    }
}

/// The binary, in the root of the checkout. `PGLOOP_TEST_BINARY` names another build of it.
pub(crate) fn command(arguments: &[&str]) -> Command {
    let mut command =
        Command::new(std::env::var_os("PGLOOP_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_pgloop").into()));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub(crate) fn pgloop(arguments: &[&str]) -> Ran {
    pgloop_with_input(arguments, "")
}

/// Runs arguments that are separated by spaces.
pub(crate) fn words(arguments: &str) -> Ran {
    pgloop(&arguments.split_whitespace().collect::<Vec<_>>())
}

/// Runs arguments that are separated by spaces, with `sql` as `-f -`.
pub(crate) fn on_sql(arguments: &str, sql: &str) -> Ran {
    pgloop_with_input(&arguments.split_whitespace().chain(["-f", "-"]).collect::<Vec<_>>(), sql)
}

pub(crate) fn pgloop_with_input(arguments: &[&str], input: impl AsRef<[u8]> + Send) -> Ran {
    let mut child =
        command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A command that refuses its flags never reads its input.
        scope.spawn(move || _ = stdin.write_all(input.as_ref()));
        child.wait_with_output().unwrap()
    });
    output.into()
}

/// The names under `key` in `pgloop list`: what this build has.
pub(crate) fn listed(key: &str) -> Vec<String> {
    let list = words("list --format json").json();
    list[key].as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap().to_owned()).collect()
}

/// A folder for a command's files, in which it also runs.
pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Folder(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// `cp` makes the file: one that this process had open when another test forked could not be run.
    pub(crate) fn write_program(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.write("program", content);
        let script = r#"cp program "$0" && chmod +x "$0""#;
        assert!(Command::new("sh").args(["-c", script, name]).current_dir(&self.0).status().unwrap().success());
        self.path(name)
    }

    /// Runs arguments that are separated by spaces.
    pub(crate) fn run(&self, arguments: &str) -> Ran {
        self.run_program(env!("CARGO_BIN_EXE_pgloop").as_ref(), arguments)
    }

    pub(crate) fn run_program(&self, program: &Path, arguments: &str) -> Ran {
        Command::new(program).args(arguments.split(' ')).current_dir(&self.0).output().unwrap().into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let status = output.status.code().unwrap_or_else(|| panic!("it was killed: {output:?}"));
        Ran { status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}
