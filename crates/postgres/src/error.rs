//! What can go wrong around a server, each with what to do about it.

use std::io;
use std::path::PathBuf;

use crate::installation::SUPPORTED;

const GET_A_SERVER: &str = "install one (Debian: apt install postgresql postgresql-server-dev-all; \
    conda: micromamba create -p DIR -c conda-forge postgresql)";

/// Why a server could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0}: no pg_config here; name a PostgreSQL installation's pg_config or its folder, or {GET_A_SERVER}")]
    NoInstallation(PathBuf),
    #[error("{0}: this does not answer as pg_config does; name a PostgreSQL installation's pg_config or its folder")]
    NotPgConfig(PathBuf),
    #[error(
        "{path}: this is PostgreSQL {version}, and versions {} to {} are supported",
        SUPPORTED.start(), SUPPORTED.end()
    )]
    Unsupported { path: PathBuf, version: String },
    #[error(
        "{path} is missing; install the server (Debian: apt install postgresql-{major}; \
         RPM: postgresql{major}-server; conda: postgresql={major})"
    )]
    NoProgram { path: PathBuf, major: u32 },
    #[error(
        "{path} is missing; install the server's headers (Debian: apt install postgresql-server-dev-{major}; \
         RPM: postgresql{major}-devel; from source: make install)"
    )]
    NoHeaders { path: PathBuf, major: u32 },
    #[error(
        "cannot run the C compiler \"{compiler}\": {cause}; install one (Debian: apt install gcc; RPM: gcc), \
         or name one in CC"
    )]
    NoCompiler { compiler: String, cause: io::Error },
    #[error("a server refuses to run as root, and there is no user \"nobody\"; run pgloop as another user")]
    NoAccount,
    #[error(
        "a server refuses to run as root, and the user \"{user}\" cannot run {path}; \
         let that user read the installation and TMPDIR, or run pgloop as another user"
    )]
    Unreachable { path: PathBuf, user: String },
    #[error("{0} is too long a path for a socket; set TMPDIR to a shorter one")]
    LongSocketPath(PathBuf),
    #[error("a server can be measured only on Linux")]
    NotLinux,
    /// A program failed, and this is the end of what it printed.
    #[error("{what}:\n{output}")]
    Failed { what: String, output: String },
    #[error("{what}: {cause}")]
    Io { what: String, cause: io::Error },
    /// The server is well, but rejected a statement.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// A server's error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{sqlstate}: {message}")]
pub struct Refusal {
    pub sqlstate: String,
    pub message: String,
}

impl Error {
    /// For `map_err`.
    pub(crate) fn io(what: impl Into<String>) -> impl FnOnce(io::Error) -> Error {
        |cause| Error::Io { what: what.into(), cause }
    }

    pub(crate) fn failed(what: impl Into<String>, output: &[u8]) -> Error {
        const LINES: usize = 15;
        let output = String::from_utf8_lossy(output);
        let lines: Vec<_> = output.lines().collect();
        Error::Failed { what: what.into(), output: lines[lines.len().saturating_sub(LINES)..].join("\n") }
    }
}
