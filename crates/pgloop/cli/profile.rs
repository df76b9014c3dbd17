//! `pgloop profile`.

use clap::{Args, ValueEnum};
use pgloop_driver::{Examined, Stage};
use pgloop_measure::StatementCounter;
use pgloop_workload::QueryMode;

use super::Outcome;
use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::inputs::{Line, Loaded, for_each_statement};
use super::output::{Output, phases_json};
use crate::designs::Designs;

#[derive(Args)]
pub(super) struct Profile {
    /// What to group the allocations by
    #[arg(long, value_enum, ignore_case = true)]
    by: Grouping,

    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Grouping {
    Statement,
}

impl Profile {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        let variant = self.design.variant(designs, Stage::Plan)?;
        let Loaded { catalog, workload } = self.inputs.load(variant.front_end, 1)?;
        let mut session = variant.front_end.open(catalog.clone(), variant.setup, QueryMode::Simple, None);
        let mut counter = StatementCounter::new(catalog, variant);
        for_each_statement(&workload, out, |statement, out| {
            let counts = match session.examine(&statement.text, None) {
                Ok(Examined::Skipped(tag)) => return Ok(Ok(Line::Skipped(tag))),
                examined => examined.and_then(|_| counter.count(&statement.text)),
            };
            match counts {
                Ok(counts) => out.line(phases_json(&counts)).map(|()| Ok(Line::Written)),
                Err(error) => Ok(Err(error)),
            }
        })
    }
}
