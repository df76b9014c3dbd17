//! The one way in which anything is timed. From the bottom up:
//!
//! | Module | Job |
//! | --- | --- |
//! | `rounds` | one [`Sample`]: engines take turns at short batches of the same transactions |
//! | `schedule` | samples, one after another, until the time is up or the intervals are narrow enough |
//! | `samples`, `figure` | total times from all samples, and the error of anything computed from them |
//! | `verdict` | intervals and verdicts |
//! | `state` | how much a change depends on what else the machine does |
//! | `lineup` | the arms that the method adds: a control, and those that even out the turns |
//! | `processes` | samples from child processes, each with its code in another order |
//! | `remote` | a sample from several children that take turns, where the arms have different allocators |
//! | `trial`, `causes` | a whole comparison of designs, and the statements that a change comes from |
//! | `stages` | a stage's time, as the difference between two loops |
//! | `sizes` | one workload at several sizes, in the same rounds |
//! | `split` | a time by stage, and each stage's part in a change |

mod causes;
mod figure;
mod lineup;
#[cfg(feature = "processes")]
mod processes;
#[cfg(feature = "processes")]
mod remote;
mod rounds;
mod samples;
mod schedule;
mod sizes;
mod split;
mod stages;
mod state;
#[cfg(test)]
mod tests;
mod trial;
mod verdict;

pub use figure::Figure;
pub use lineup::{Arm, Lineup};
#[cfg(feature = "processes")]
pub use processes::{Processes, Request};
pub use rounds::{Engines, Pace, in_random_order, take_sample};
pub use samples::{Interruptions, Sample, Samples};
pub use schedule::Schedule;
pub use sizes::time_sizes;
pub use split::Split;
pub use stages::{StageTime, StageTimes, stage_engines};
pub use trial::{BegunTrial, InProcess, Mix, Sampler, Trial};
pub use verdict::{Change, Judge, Verdict};
