//! Who runs a cluster's programs.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use nix::unistd::{Uid, User};

use crate::Error;

/// The current user or, in place of root, an unprivileged one.
pub(crate) struct Account(Option<User>);

impl Account {
    /// Under sudo it is the user who called it, who can read the builds in their home folder.
    pub(crate) fn choose() -> Result<Self, Error> {
        if !Uid::effective().is_root() {
            return Ok(Account(None));
        }
        let names = env::var("SUDO_USER").into_iter().chain(["nobody".to_owned()]);
        let user = names.filter_map(|name| User::from_name(&name).ok()?).find(|user| !user.uid.is_root());
        user.map(|user| Account(Some(user))).ok_or(Error::NoAccount)
    }

    pub(crate) fn give(&self, path: &Path) -> io::Result<()> {
        let Some(user) = &self.0 else { return Ok(()) };
        std::os::unix::fs::chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))
    }

    /// A command in `home`, with nothing in its environment that could lead it to another cluster.
    pub(crate) fn command(&self, program: &Path, home: &Path) -> Command {
        let kept = env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH");
        let mut command = Command::new(program);
        command.env_clear().envs(kept).env("HOME", home).env("LC_ALL", "C").current_dir(home);
        if let Some(user) = &self.0 {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    /// Why `command` did not start.
    pub(crate) fn explain(&self, command: &Command, cause: io::Error) -> Error {
        let path = Path::new(command.get_program());
        match &self.0 {
            Some(user) if cause.kind() == io::ErrorKind::PermissionDenied => {
                Error::Unreachable { path: path.to_owned(), user: user.name.clone() }
            }
            _ => Error::Io { what: format!("cannot run {}", path.display()), cause },
        }
    }
}
