//! Runs a workload under each layout that is compiled in, and prints its counts.

use pgloop::{Run, Stage, Workload};

const TRANSACTIONS: u32 = 1_000;

fn main() -> Result<(), pgloop::Error> {
    let workload = Workload::builtin("select-only")?;
    for list in pgloop::lists() {
        let mut runner = Run::new().list(list).start(&workload)?;
        println!("{list}: {:?} for each transaction", runner.run(TRANSACTIONS.into())? / TRANSACTIONS);
        for &stage in Stage::ALL {
            let counts = runner.counts(stage);
            println!("  {stage:8} {:4} pallocs, {:3} by lists", counts.pallocs, counts.list_pallocs);
        }
    }
    Ok(())
}
