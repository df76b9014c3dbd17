//! `pgloop check`.

use clap::Args;
use pgloop_catalog::quote_identifier;
use pgloop_driver::{Examined, Session, Stage};
use pgloop_workload::Statement;
use serde::Serialize;

use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::inputs::Loaded;
use super::output::Output;
use super::statements::{Passed, for_each_statement};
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
        let Loaded { catalog, mut workload } = self.inputs.load_for(variant)?;
        let mut check_all = |session: &mut dyn Session| {
            for_each_statement(&self.inputs, &mut workload, session, None, out, |passed, out| {
                let Passed { statement, examined, .. } = passed;
                let description = if let Examined::Described(found) = examined {
                    Some(Description::new(&catalog, found))
                } else {
                    None
                };
                let answer =
                    description.as_ref().map(|description| Answer::new(statement, description)).unwrap_or_default();
                out.result(&answer, || format!("{}: {}\n", statement.origin, answer.text()))?;
                Ok(Ok(()))
            })
        };
        if !self.verify {
            return check_all(&mut *variant.front_end.open(catalog.clone(), variant.setup, self.inputs.mode, None));
        }
        pgloop_inspector::inspect(variant, catalog.clone(), self.inputs.mode, |session| {
            session.verify_plans();
            check_all(session)
        })
    }
}

/// What a statement returns and takes. Neither is known of one that was only parsed.
#[derive(Default, Serialize)]
struct Answer<'d> {
    /// Names and types.
    columns: Option<Vec<[&'d str; 2]>>,
    params: Option<&'d [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    queryid: Option<i64>,
}

impl<'d> Answer<'d> {
    fn new(statement: &Statement, Description { columns, params }: &'d Description) -> Self {
        let columns = columns.iter().map(|column| [&*column.name, &*column.type_name]).collect();
        Answer { columns: Some(columns), params: Some(params), queryid: statement.queryid }
    }

    fn text(&self) -> String {
        let (Some(columns), Some(params)) = (&self.columns, self.params) else { return "parses".into() };
        let columns: Vec<_> = columns.iter().map(|[name, ty]| format!("{} {ty}", quote_identifier(name))).collect();
        let params: Vec<_> = params.iter().enumerate().map(|(index, ty)| format!("${} {ty}", index + 1)).collect();
        let returns = if columns.is_empty() { "no columns".to_owned() } else { columns.join(", ") };
        let takes = if params.is_empty() { String::new() } else { format!("; takes {}", params.join(", ")) };
        format!("returns {returns}{takes}")
    }
}
