//! The whole `pgloop` command, with `--alloc bumpalo` beside the built-in allocators.

use std::process::ExitCode;

#[global_allocator]
static GLOBAL: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    pgloop::CommandLine::new().with_allocator::<own_allocator::Bumpalo>().run()
}
