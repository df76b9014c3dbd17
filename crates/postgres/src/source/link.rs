//! Links a server anew, with its functions and variables in an order that a seed decides. Only lld can do that.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use crate::{Error, Installation};

/// In an arm's folder: the objects, and the command that links them.
const OBJECTS: &str = "objects";
const COMMAND: &str = "command";
const SHUFFLED: [&str; 4] = [".text*", ".rodata*", ".data*", ".bss*"];

#[derive(Clone, Debug)]
pub(crate) struct Linker {
    objects: PathBuf,
    command: Vec<OsString>,
    /// The folder that has `ld.lld`.
    lld: PathBuf,
}

/// Copies the files that the command in `recorded` linked into `arm`, with a command that links the copies.
pub(super) fn collect(recorded: &Path, arm: &Path) -> io::Result<()> {
    let (objects, built_in) = (arm.join(OBJECTS), recorded.parent().expect("it is in a tree"));
    fs::create_dir(&objects)?;
    let mut command = Vec::new();
    for (at, word) in words(&fs::read(recorded)?).into_iter().enumerate() {
        let path = Path::new(&word);
        if let Some(kind) = path.extension().filter(|kind| *kind == "o" || *kind == "a") {
            let copy = Path::new(&at.to_string()).with_extension(kind);
            fs::copy(built_in.join(path), objects.join(&copy))?;
            command.extend(copy.as_os_str().as_bytes());
        } else {
            command.extend(word.as_bytes());
        }
        command.push(0);
    }
    fs::write(objects.join(COMMAND), command)
}

impl Linker {
    /// Gives every arm a linker, and tries it; or else none.
    pub(super) fn equip(arms: &mut [Installation]) -> Result<(), Error> {
        let no_lld = || Error::Unusable("there is no ld.lld in PATH or in a Rust toolchain; install lld".into());
        let (lld, mut linkers) = (find_lld().ok_or_else(no_lld)?, Vec::new());
        for arm in arms.iter() {
            let objects = arm.scratch.as_ref().expect("it was built here").path().join("arm").join(OBJECTS);
            let command = words(&fs::read(objects.join(COMMAND)).map_err(Error::io("cannot read how it was linked"))?);
            let linker = Linker { objects, command, lld: lld.clone() };
            linker.link(arm, 0)?;
            linkers.push(linker);
        }
        arms.iter_mut().zip(linkers).for_each(|(arm, linker)| arm.linker = Some(linker));
        Ok(())
    }

    /// Leaves the program among the objects.
    fn link(&self, arm: &Installation, seed: u64) -> Result<(), Error> {
        let scratch = arm.scratch.as_ref().expect("it was built here");
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).arg("-fuse-ld=lld").arg("-B").arg(&self.lld);
        // lld takes 0 for any order, and -1 for the reverse.
        command.args(SHUFFLED.map(|sections| format!("-Wl,--shuffle-sections={sections}={}", seed % 0x7fff_ffff + 1)));
        command.current_dir(&self.objects).env("TMPDIR", &self.objects);
        scratch.run(&mut command, &format!("lld cannot link {}", arm.build.name)).map(drop)
    }
}

impl Installation {
    /// Does nothing to one that was not built here. Its server must not be running.
    pub(crate) fn relink(&self, seed: u64) -> Result<(), Error> {
        let Some(linker) = &self.linker else { return Ok(()) };
        crate::pin::on_any_cpu(|| linker.link(self, seed))?;
        let linked = linker.objects.join("postgres");
        let shared = fs::set_permissions(&linked, Permissions::from_mode(0o755));
        shared.and_then(|()| fs::rename(linked, self.program("postgres"))).map_err(Error::io("cannot replace a server"))
    }
}

fn words(command: &[u8]) -> Vec<OsString> {
    let words = command.strip_suffix(&[0]).unwrap_or(command).split(|&byte| byte == 0);
    words.map(|word| OsStr::from_bytes(word).to_owned()).collect()
}

/// Whoever installed pgloop with Cargo has Rust's.
fn find_lld() -> Option<PathBuf> {
    let of_rust = || {
        let printed = Command::new("rustc").args(["--print", "target-libdir"]).output().ok()?.stdout;
        Some(Path::new(OsStr::from_bytes(printed.trim_ascii_end())).with_file_name("bin/gcc-ld"))
    };
    let folders = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&folders).chain(std::iter::once_with(of_rust).flatten());
    folders.into_iter().find(|folder| folder.is_absolute() && folder.join("ld.lld").is_file())
}
