//! What pg_config says about a build of the server.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt};

use serde::Serialize;

use crate::Error;

pub(crate) const SUPPORTED: RangeInclusive<u32> = 12..=18;
const PG_CONFIG: &str = "pg_config";

/// A server with its programs and headers.
#[derive(Clone, Debug, Serialize)]
pub struct Installation {
    /// As the user named it.
    pub name: String,
    /// Such as `18.6` or `18beta1`.
    pub version: String,
    /// What the server says that it was compiled by, with the version.
    pub compiler: String,
    /// The flags that can change the code: no warnings and no paths.
    pub flags: BTreeSet<String>,
    /// Whether it was configured with `--enable-cassert`.
    pub has_assertions: bool,
    #[serde(skip)]
    programs: PathBuf,
    #[serde(skip)]
    pub(crate) include_folders: Vec<PathBuf>,
}

/// Something other than their sources that sets two builds apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    what: &'static str,
    sides: [(String, String); 2],
}

impl Installation {
    /// `path` is a pg_config, its folder, or the folder above that.
    pub fn find(path: &Path) -> Result<Self, Error> {
        let pg_config = if path.is_file() { Some(path.to_owned()) } else { pg_config_in(path) };
        let config = Config::ask(&pg_config.ok_or_else(|| Error::NoInstallation(path.to_owned()))?)?;
        let (version, major) = config.version().ok_or_else(|| Error::NotPgConfig(path.to_owned()))?;
        if !SUPPORTED.contains(&major) {
            return Err(Error::Unsupported { path: path.to_owned(), version });
        }

        let programs = PathBuf::from(config.get("BINDIR"));
        let mut needed = ["postgres", "initdb", "psql"].into_iter().map(|name| programs.join(name));
        if let Some(path) = needed.find(|path| !path.is_file()) {
            return Err(Error::NoProgram { path, major });
        }
        let headers = PathBuf::from(config.get("INCLUDEDIR-SERVER"));
        let settings_path = headers.join("pg_config.h");
        let settings =
            std::fs::read_to_string(&settings_path).map_err(|_| Error::NoHeaders { path: settings_path, major })?;
        let libraries = config.get("CPPFLAGS").split_whitespace().filter_map(|flag| flag.strip_prefix("-I"));

        Ok(Installation {
            name: path.display().to_string(),
            version,
            compiler: compiler(&settings).unwrap_or(config.get("CC")).to_owned(),
            flags: ["CPPFLAGS", "CFLAGS", "LDFLAGS"].into_iter().flat_map(|key| code_flags(config.get(key))).collect(),
            has_assertions: definition(&settings, "USE_ASSERT_CHECKING").is_some(),
            programs,
            include_folders: std::iter::once(headers).chain(libraries.map(PathBuf::from)).collect(),
        })
    }

    /// The installation of the first pg_config in `PATH`.
    pub fn in_search_path() -> Result<Self, Error> {
        let folders = env::var_os("PATH").unwrap_or_default();
        let found = env::split_paths(&folders).map(|folder| folder.join(PG_CONFIG)).find(|path| path.is_file());
        Self::find(&found.ok_or_else(|| Error::NoInstallation("PATH".into()))?)
    }

    /// Whether `path` looks like an installation. Nothing is run.
    pub fn is_at(path: &Path) -> bool {
        path.ends_with(PG_CONFIG) || pg_config_in(path).is_some()
    }

    /// What a comparison with `other` would measure besides the difference between their sources.
    pub fn differences(&self, other: &Installation) -> Vec<Difference> {
        let own_flags = |one: &Self, two: &Self| match Vec::from_iter(one.flags.difference(&two.flags).cloned()) {
            flags if flags.is_empty() => "no others".to_owned(),
            flags => flags.join(" "),
        };
        let assertions = |build: &Self| if build.has_assertions { "them on" } else { "them off" }.to_owned();
        let aspects = [
            ("compilers", self.compiler.clone(), other.compiler.clone()),
            ("flags", own_flags(self, other), own_flags(other, self)),
            ("assertions", assertions(self), assertions(other)),
        ];
        let differing = aspects.into_iter().filter(|(_, ours, theirs)| ours != theirs);
        let name_sides = |(what, ours, theirs)| Difference {
            what,
            sides: [(self.name.clone(), ours), (other.name.clone(), theirs)],
        };
        differing.map(name_sides).collect()
    }

    pub(crate) fn program(&self, name: &str) -> PathBuf {
        self.programs.join(name)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(one, ours), (other, theirs)] = &self.sides;
        write!(f, "the builds' {} differ: {one} has {ours}, and {other} has {theirs}", self.what)
    }
}

fn pg_config_in(folder: &Path) -> Option<PathBuf> {
    [folder.join(PG_CONFIG), folder.join("bin").join(PG_CONFIG)].into_iter().find(|path| path.is_file())
}

/// pg_config's `KEY = value` lines.
struct Config(HashMap<String, String>);

impl Config {
    fn ask(pg_config: &Path) -> Result<Self, Error> {
        // A bare name would be looked up in PATH.
        let output = Command::new(Path::new(".").join(pg_config)).stdin(Stdio::null()).output();
        let output = output.map_err(Error::io(format!("cannot run {}", pg_config.display())))?;
        if !output.status.success() {
            return Err(Error::failed(format!("{} failed", pg_config.display()), &output.stderr));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let pairs = text.lines().filter_map(|line| line.split_once(" = "));
        Ok(Config(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()))
    }

    fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    /// From `PostgreSQL 15.4 (Debian 15.4-1)`, `15.4` and 15.
    fn version(&self) -> Option<(String, u32)> {
        let version = self.get("VERSION").strip_prefix("PostgreSQL ")?.split_whitespace().next()?;
        let major = version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        Some((version.to_owned(), major))
    }
}

fn definition<'h>(header: &'h str, name: &str) -> Option<&'h str> {
    header.lines().find_map(|line| line.strip_prefix("#define ")?.strip_prefix(name)?.strip_prefix(' '))
}

fn compiler(header: &str) -> Option<&str> {
    let (_, rest) = definition(header, "PG_VERSION_STR")?.split_once("compiled by ")?;
    Some(rest.rsplit_once(", ")?.0)
}

/// Any two installations differ in their paths, and warnings change no code.
fn code_flags(flags: &str) -> impl Iterator<Item = String> {
    let is_warning = |flag: &str| flag.starts_with("-W") && !flag.starts_with("-Wl,") && !flag.starts_with("-Wp,");
    let is_path = |flag: &str| flag.contains('/') || ["-I", "-L", "-isystem"].iter().any(|key| flag.starts_with(key));
    flags.split_whitespace().filter(move |flag| !is_warning(flag) && !is_path(flag)).map(str::to_owned)
}
