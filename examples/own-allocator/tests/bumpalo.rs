//! The allocator passes the suite, and the command and the library run on it.

use std::process::Command;

use own_allocator::Bumpalo;
use pgloop::{Allocator, Run, Workload};

#[test]
fn bumpalo_conforms() {
    pgloop::allocator::check_allocator(Allocator::of::<Bumpalo>());
}

#[test]
fn bumpalo_makes_the_same_pallocs_as_aset() {
    let workload = Workload::builtin("analytic").unwrap();
    let counts = |allocator| Run::new().allocator(allocator).start(&workload).unwrap().total_counts();
    assert_eq!(counts(Allocator::of::<Bumpalo>()), counts(Allocator::Aset));
}

#[test]
fn bumpalo_is_compared_on_sql_and_on_a_trace() {
    for workload in ["select-only", "real-select-only"] {
        let arguments = ["compare", workload, "--alloc", "aset,bumpalo", "-T", "0.1"];
        let output = Command::new(env!("CARGO_BIN_EXE_own-allocator")).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stdout).lines().any(|line| line.starts_with("bumpalo")), "{output:?}");
    }
}
