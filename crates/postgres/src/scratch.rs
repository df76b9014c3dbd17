//! A temporary folder, and the processes that work in it. Neither outlives this process, however it ends.
//!
//! No destructor runs after SIGKILL, so the clearing up is left to a janitor: a shell that leads the process group of
//! everything started here, and goes to work when its standard input closes.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// INT is a server's fast shutdown, and QUIT its immediate one. A server removes its pid file last of all.
const JANITOR: &str = r#"
trap '' HUP INT QUIT TERM
read -r _
for signal in INT QUIT; do
    kill -s "$signal" 0
    tries=0
    while [ -e "$2" ] && [ $((tries += 1)) -le 200 ]; do sleep 0.02; done
    [ -e "$2" ] || break
done
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
"#;

struct Janitors {
    by_pid: BTreeMap<u32, Child>,
    are_awaited_on_signals: bool,
}

static JANITORS: Mutex<Janitors> = Mutex::new(Janitors { by_pid: BTreeMap::new(), are_awaited_on_signals: false });

pub(crate) struct Scratch {
    path: PathBuf,
    janitor: u32,
}

impl Scratch {
    /// `pid_file` is where in the folder a server, if one is running, has its pid file.
    pub(crate) fn new(pid_file: &Path) -> io::Result<Self> {
        let mut janitors = janitors();
        if !janitors.are_awaited_on_signals {
            await_janitors_on_signals()?;
            janitors.are_awaited_on_signals = true;
        }
        let folder = tempfile::Builder::new().prefix("pgloop-").tempdir()?;
        // The server's user may be another, and has to pass through.
        fs::set_permissions(folder.path(), Permissions::from_mode(0o711))?;
        let janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR, "pgloop-janitor"])
            .args([folder.path(), &folder.path().join(pid_file)])
            .env("PATH", with_system_folders())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let pid = janitor.id();
        janitors.by_pid.insert(pid, janitor);
        Ok(Scratch { path: folder.keep(), janitor: pid })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Starts `command` in the janitor's care.
    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let _not_clearing_up = janitors();
        command.process_group(self.janitor.cast_signed()).spawn()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut janitors = janitors();
        if let Some(janitor) = janitors.by_pid.remove(&self.janitor) {
            finish(janitor);
        }
    }
}

fn janitors() -> MutexGuard<'static, Janitors> {
    JANITORS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waiting closes its standard input. If the wait fails, the janitor still does its work.
fn finish(mut janitor: Child) {
    let _ = janitor.wait();
}

fn with_system_folders() -> std::ffi::OsString {
    let mut path = std::ffi::OsString::from("/usr/bin:/bin:");
    path.extend(std::env::var_os("PATH"));
    path
}

/// So that all is gone by the time that the user has the prompt back.
fn await_janitors_on_signals() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            // The lock is held to the end, so other threads start nothing more and report no lost server.
            let mut janitors = janitors();
            std::mem::take(&mut janitors.by_pid).into_values().for_each(finish);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}
