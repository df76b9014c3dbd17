//! Records the compiler, its flags and the commit, which every timing names, and keeps the programs' relocations.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    // Not `.git`: a commit that changes no source must not compile the command line again.
    for sources in ["crates", "grammar", "workloads"].into_iter().filter(|sources| Path::new(sources).exists()) {
        println!("cargo::rerun-if-changed={sources}");
    }
    let variable = |name| env::var(name).unwrap_or_default();
    // With them a program can shuffle its own functions. A linker that is told to strip refuses to keep them.
    let strips = |flag: &str| flag.ends_with("strip=symbols") || flag.ends_with("strip-all") || flag.ends_with("-s");
    if variable("TARGET").starts_with("x86_64")
        && variable("CARGO_CFG_TARGET_OS") == "linux"
        && !variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').any(strips)
    {
        for programs in ["bins", "benches", "examples"] {
            println!("cargo::rustc-link-arg-{programs}=-Wl,--emit-relocs");
        }
        // Line tables are read only to name sites, and would be a quarter of the file.
        if variable("PROFILE") == "release" {
            println!("cargo::rustc-link-arg-bins=-Wl,--compress-debug-sections=zlib");
        }
    }
    let compiler = output(&variable("RUSTC"), &["--version"]).unwrap_or_else(|| "unknown compiler".into());
    let build = format!("{} {}", variable("PROFILE"), variable("CARGO_ENCODED_RUSTFLAGS").replace('\x1f', " "));
    println!("cargo::rustc-env=PGLOOP_COMPILER={}", compiler.split(" (").next().unwrap_or_default());
    println!("cargo::rustc-env=PGLOOP_BUILD={}", build.trim());
    println!("cargo::rustc-env=PGLOOP_COMMIT={}", commit().unwrap_or_else(|| "unknown".into()));
}

fn commit() -> Option<String> {
    if Path::new(".git").exists() {
        return output("git", &["describe", "--always", "--dirty", "--exclude=*", "--abbrev=10"]);
    }
    let packaged = std::fs::read_to_string(".cargo_vcs_info.json").ok()?;
    Some(packaged.split('"').skip_while(|&word| word != "sha1").nth(2)?.chars().take(10).collect())
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
