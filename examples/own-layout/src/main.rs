//! The whole `pgloop` command, with `--list doubling` beside the built-in layouts.

use std::process::ExitCode;

#[global_allocator]
static GLOBAL: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    pgloop::CommandLine::new().with_layout::<own_layout::Doubling>().run()
}
