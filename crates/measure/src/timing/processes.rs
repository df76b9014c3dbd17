//! Child processes. Each is this program again, with its functions in a new order where that can be done.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pgloop_driver::{Failure, Job};
use pgloop_shuffle::Program;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Lineup, Mix, Pace, Sample, Sampler, remote};

/// Set for a child, to its parent's process ID, its pace and, if it has only some arms, their home.
const ORDERS: &str = "PGLOOP_SAMPLE";

/// The parent's side.
pub struct Processes<S> {
    arguments: Vec<OsString>,
    subject: S,
    code: Code,
    /// What every child reads as its standard input.
    input: Option<File>,
}

#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), expect(dead_code))]
enum Code {
    Shuffled {
        program: Box<Program>,
        /// In memory. Each copy is written over the last.
        file: File,
        path: PathBuf,
        has_run: bool,
    },
    /// A program of the user's, which links anew and prints the path.
    Relinked(PathBuf),
    /// With the reason.
    AsLinked(String),
}

/// The child's side.
pub struct Request {
    costs: Vec<f32>,
    pace: Pace,
    home: Option<usize>,
}

impl Code {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    fn shuffled(program: &Path) -> io::Result<Code> {
        use std::os::fd::AsRawFd;

        let program = Box::new(Program::read(program).map_err(io::Error::other)?);
        let file = File::from(rustix::fs::memfd_create("pgloop", rustix::fs::MemfdFlags::CLOEXEC)?);
        Ok(Code::Shuffled { program, path: format!("/proc/self/fd/{}", file.as_raw_fd()).into(), file, has_run: false })
    }

    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    fn shuffled(_: &Path) -> io::Result<Code> {
        Err(io::Error::other("only a program for x86-64 Linux can shuffle itself"))
    }
}

impl<S: Serialize> Processes<S> {
    /// Each child gets `arguments` and `subject`. From them it must come to the same job and lineup, and [serve](Request).
    pub fn new(arguments: Vec<OsString>, subject: S, relink: Option<&Path>) -> Result<Self, Failure> {
        let code = match relink {
            Some(relink) => Code::Relinked(relink.into()),
            None => Code::shuffled(&own_program()?).unwrap_or_else(|cause| Code::AsLinked(cause.to_string())),
        };
        Ok(Processes { arguments, subject, code, input: None })
    }

    fn input(&mut self, costs: &[f32]) -> io::Result<File> {
        let mut input = match &self.input {
            Some(input) => input.try_clone()?,
            None => {
                let mut writer = BufWriter::new(tempfile::tempfile()?);
                serde_json::to_writer(&mut writer, &(&self.subject, costs))?;
                writeln!(writer)?;
                self.input.insert(writer.into_inner()?).try_clone()?
            }
        };
        input.rewind().map(|()| input)
    }
}

impl<S: Serialize> Sampler for Processes<S> {
    fn sample(&mut self, lineup: &Lineup, mix: Mix<'_>, pace: Pace) -> Result<Sample, Failure> {
        loop {
            let input = self.input(mix.costs).map_err(failed("cannot write a temporary file"))?;
            let run = |program: &Path| {
                let child = |home: Option<usize>| {
                    let orders =
                        serde_json::to_string(&(std::process::id(), pace, home)).expect("a pace has only plain keys");
                    let mut command = Command::new(program);
                    command.args(&self.arguments).env(ORDERS, orders);
                    command
                };
                match lineup.is_one_process() {
                    true => run_child(child(None).stdin(input)),
                    false => remote::sample(&|home| child(Some(home)), input, (lineup, mix.shares), pace),
                }
            };
            match &mut self.code {
                Code::AsLinked(_) => return run(&own_program()?),
                Code::Relinked(relink) => {
                    let printed = output_of(Command::new(relink).arg((pace.seed % 0x7fff_ffff + 1).to_string()))?;
                    return run(Path::new(String::from_utf8_lossy(&printed).trim()));
                }
                Code::Shuffled { program, file, path, has_run } => {
                    let written = file.rewind().and_then(|()| file.write_all(program.shuffle(pace.seed)));
                    match written.map_err(failed("cannot write a file in memory")).and_then(|()| run(path)) {
                        // A system may forbid running from memory. Any other fault shows again in the original.
                        Err(cause) if !*has_run => {
                            self.code = Code::AsLinked(format!("a shuffled copy did not run ({cause})"))
                        }
                        outcome => {
                            *has_run = true;
                            return outcome;
                        }
                    }
                }
            }
        }
    }

    fn keeps_allocators_apart(&self) -> bool {
        true
    }

    fn why_placement_is_fixed(&self) -> Option<String> {
        if let Code::AsLinked(cause) = &self.code { Some(cause.clone()) } else { None }
    }
}

impl Request {
    /// With the parent's subject; `None` unless this process is a child.
    pub fn receive<S: DeserializeOwned>() -> Option<Result<(Request, S), Failure>> {
        let orders = std::env::var(ORDERS).ok()?;
        let receive = || {
            let (parent, pace, home) = serde_json::from_str(&orders)?;
            end_with(parent)?;
            let (subject, costs) = serde_json::from_str(&io::stdin().lines().next().unwrap_or(Ok(String::new()))?)?;
            Ok((Request { costs, pace, home }, subject))
        };
        Some(receive().map_err(failed(&format!("{ORDERS} is set, but this is no measuring process"))))
    }

    /// Each process draws other statements and values, so that the interval covers that choice too.
    pub fn seed(&self) -> u64 {
        self.pace.seed
    }

    /// Takes the sample, and prints it. `job` has been given the [seed](Self::seed).
    pub fn serve(&self, job: Job, lineup: &Lineup) -> Result<(), Failure> {
        let job = job.stratified(&self.costs);
        if let Some(home) = self.home {
            return remote::serve(&job, lineup, home, self.pace.seed);
        }
        let sample = lineup.sample(&job, self.pace)?;
        let line = serde_json::to_string(&sample).expect("a sample has only plain keys");
        writeln!(io::stdout(), "\n{line}").map_err(failed("cannot send the sample"))
    }
}

fn run_child(command: &mut Command) -> Result<Sample, Failure> {
    let printed = output_of(command)?;
    // Another crate's `main` may print lines of its own.
    let mut samples = printed.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    samples.next().ok_or_else(|| Failure::External("a measuring process ended without a sample".into()))
}

fn output_of(command: &mut Command) -> Result<Vec<u8>, Failure> {
    let what = format!("cannot run {}", command.get_program().display());
    let output = command.stderr(Stdio::piped()).output().map_err(failed(&what))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(Failure::External(format!("a child process failed ({})\n{said}", output.status).trim_end().into()))
}

pub(super) fn failed(what: &str) -> impl FnOnce(io::Error) -> Failure {
    move |cause| Failure::External(format!("{what}: {cause}"))
}

/// Under Linux this stays the running program, even if its file is replaced meanwhile.
fn own_program() -> Result<PathBuf, Failure> {
    let running = Path::new("/proc/self/exe");
    if running.exists() {
        Ok(running.into())
    } else {
        std::env::current_exe().map_err(failed("cannot find this program"))
    }
}

/// Not a watching thread: a second thread makes the C library's malloc take locks.
#[cfg(target_os = "linux")]
fn end_with(parent: u32) -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    if std::os::unix::process::parent_id() == parent { Ok(()) } else { Err(io::Error::other("its parent is another")) }
}

/// Ctrl-C reaches the child too, and otherwise it ends after its short share of the time.
#[cfg(not(target_os = "linux"))]
fn end_with(_: u32) -> io::Result<()> {
    Ok(())
}
