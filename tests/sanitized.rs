//! Whole front ends on `malloc`, where a sanitizer sees each chunk. `.ci/run` runs this under AddressSanitizer.

use pgloop::{Allocator, Run, Workload};

#[test]
fn a_front_end_makes_the_same_calls_when_each_chunk_is_apart() {
    for name in ["select-only", "tpcb-like", "analytic", "views", "many-joins", "partitions"] {
        let workload = Workload::builtin(name).unwrap();
        for list in pgloop::lists() {
            let pallocs = |allocator| {
                let mut runner = Run::new().list(list).allocator(allocator).start(&workload).unwrap();
                runner.run(2).unwrap();
                runner.total_counts().pallocs
            };
            assert_eq!(pallocs(Allocator::Malloc), pallocs(Allocator::Aset), "{name} with {list}");
        }
    }
}
