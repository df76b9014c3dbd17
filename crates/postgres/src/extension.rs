//! The C extension, embedded so that an installed binary can build it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use crate::connection::literal;
use crate::scratch::Scratch;
use crate::{Error, Installation};

macro_rules! embed {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../extension/", $name)))),+] };
}

const FILES: &[(&str, &str)] = embed![
    "Makefile",
    "compat/xlocale.h",
    "entries.c",
    "kinds.c",
    "loop.c",
    "pgloop--1.sql",
    "pgloop.control",
    "pgloop.h",
    "record.c",
    "sample.c",
    "sites.c",
    "stacks.c",
    "stages.c",
    "symbols.c",
    "watch.c"
];

/// The first two of these are what PostgreSQL's headers are written for.
const FLAGS: &[&str] = &["-fno-strict-aliasing", "-fwrapv", "-O2", "-D_GNU_SOURCE", "-fPIC", "-shared"];

/// Writes the sources and their Makefile into `folder`, which must not exist yet.
pub fn write_source(folder: &Path) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        fs::create_dir(folder)?;
        fs::create_dir(folder.join("compat"))?;
        FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
    };
    write().map_err(Error::io(format!("cannot write the extension to {}", folder.display())))
}

/// As for make, it may hold arguments too.
pub(crate) fn compiler() -> String {
    env::var("CC").ok().filter(|cc| !cc.trim().is_empty()).unwrap_or_else(|| "cc".to_owned())
}

/// Starts to compile the extension against `installation`. What it returns waits for that, and gives the library's path.
pub(crate) fn build(
    installation: &Installation,
    scratch: &Scratch,
) -> Result<impl FnOnce() -> Result<PathBuf, Error>, Error> {
    let (source, library) = (scratch.path().join("extension"), scratch.path().join("pgloop.so"));
    installation.check_headers()?;
    write_source(&source)?;

    let compiler = compiler();
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).args(FLAGS).arg("-idirafter").arg(source.join("compat"));
    for folder in &installation.include_folders {
        command.arg("-I").arg(folder);
    }
    command.args(FILES.iter().filter(|(name, _)| name.ends_with(".c")).map(|(name, _)| source.join(name)));
    command.args(["-ldl", "-lrt", "-o"]).arg(&library).env("TMPDIR", &source);

    let child = scratch.spawn(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()));
    let child = child.map_err(|cause| Error::NoCompiler { compiler: compiler.clone(), cause })?;
    Ok(move || {
        let output = child.wait_with_output().map_err(Error::io("cannot wait for the C compiler"))?;
        if !output.status.success() {
            let what = format!(
                "{compiler} cannot build the extension against {}; if a header is missing, install the development \
             package that has it (for the C library, on Debian: apt install libc6-dev)",
                installation.build.name
            );
            return Err(Error::failed(what, &output.stderr));
        }
        fs::set_permissions(&library, Permissions::from_mode(0o755))
            .map_err(Error::io("cannot share the extension"))?;
        Ok(library)
    })
}

/// SQL that does what `CREATE EXTENSION` would, for a library that is not installed.
pub(crate) fn creation(library: &Path) -> String {
    let library = literal(&library.to_string_lossy());
    let functions = include_str!("../extension/pgloop--1.sql").replace("'MODULE_PATHNAME'", &library);
    // A script may take on another role.
    let grants = "GRANT USAGE ON SCHEMA pgloop TO PUBLIC; GRANT ALL ON ALL FUNCTIONS IN SCHEMA pgloop TO PUBLIC";
    format!("CREATE SCHEMA IF NOT EXISTS pgloop;\n{functions}\n{grants}")
}
