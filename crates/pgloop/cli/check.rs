//! `pgloop check`.

use clap::Args;
use pgloop_catalog::quote_identifier;
use pgloop_driver::{Examined, Stage};
use pgloop_workload::{QueryMode, Statement};
use serde_json::json;

use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::inputs::{Line, Loaded, for_each_statement};
use super::output::Output;
use super::{Exit, Outcome};
use crate::Description;
use crate::designs::Designs;

#[derive(Args)]
#[command(after_help = "Examples:
  pgloop check --schema dump.sql -f queries.sql
  echo 'SELECT 1 + $1' | pgloop check -f - --format json
  pgloop check --stage plan --schema migrations -f postgresql.log")]
pub(super) struct Check {
    /// Also prove each plan's columns, conditions and sort orders; implies `--stage plan`
    #[arg(long)]
    verify: bool,

    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

impl Check {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        let variant = self.design.variant(designs, if self.verify { Stage::Plan } else { Stage::Rewrite })?;
        if self.verify && variant.setup.stage != Stage::Plan {
            return Err(Exit::usage(format_args!("--stage {} makes no plan to verify", variant.setup.stage)));
        }
        let Loaded { catalog, workload } = self.inputs.load(variant.front_end, 1)?;
        let mut session = variant.front_end.open(catalog.clone(), variant.setup, QueryMode::Simple, None);
        if self.verify {
            session.verify_plans();
        }
        for_each_statement(&self.inputs, workload, out, |statement, out| {
            match session.examine(&statement.text, None) {
                Err(error) => return Ok(Err(error)),
                Ok(Examined::Skipped(tag)) => return Ok(Ok(Line::Skipped(tag))),
                Ok(Examined::Parsed) if out.is_json() => out.line(json!({ "columns": null, "params": null }))?,
                Ok(Examined::Parsed) => out.line(format_args!("{}: parses", statement.origin))?,
                Ok(Examined::Described(found)) => write_description(statement, Description::new(&catalog, found), out)?,
            }
            Ok(Ok(Line::Written))
        })
    }
}

fn write_description(statement: &Statement, Description { columns, params }: Description, out: &mut Output) -> Outcome {
    if out.is_json() {
        let columns: Vec<_> = columns.iter().map(|column| [&column.name, &column.type_name]).collect();
        let mut line = json!({ "columns": columns, "params": params });
        if let Some(queryid) = statement.queryid {
            line["queryid"] = queryid.into();
        }
        return out.line(line);
    }
    let columns: Vec<_> =
        columns.iter().map(|column| format!("{} {}", quote_identifier(&column.name), column.type_name)).collect();
    let params: Vec<_> = params.iter().enumerate().map(|(index, ty)| format!("${} {ty}", index + 1)).collect();
    let returns = if columns.is_empty() { "no columns".to_owned() } else { columns.join(", ") };
    let takes = if params.is_empty() { String::new() } else { format!("; takes {}", params.join(", ")) };
    out.line(format_args!("{}: returns {returns}{takes}", statement.origin))
}
