//! `pgloop show`.

use clap::{Args, ValueEnum};
use pgloop_driver::{Shown, Stage};
use pgloop_explain::ExplainOptions;
use pgloop_nodes::{raw, tree};

use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::inputs::Loaded;
use super::output::{Format, Output};
use super::statements::{Passed, for_each_statement};
use super::{Exit, Outcome};
use crate::designs::Designs;

#[derive(Args)]
#[command(after_help = "Examples:
  pgloop show plan --schema dump.sql -f queries.sql
  pgloop show query views --stage analyze
  echo 'SELECT 1' | pgloop show parse -f - --format json")]
pub(super) struct Show {
    /// The tree to print
    #[arg(value_enum, ignore_case = true)]
    tree: Tree,

    /// For plans: leave out costs and row estimates, as COSTS OFF does
    #[arg(long)]
    no_costs: bool,

    /// For plans: add each node's output, as VERBOSE does
    #[arg(short, long)]
    verbose: bool,

    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Tree {
    /// The raw tree; its JSON is libpg_query's
    Parse,
    /// The query after rewrite, or after analyze with `--stage analyze`
    Query,
    /// The plan, as EXPLAIN prints it
    Plan,
}

impl Show {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        let mut variant = self.design.variant(designs, Stage::Plan)?;
        variant.setup.stage = match (self.tree, variant.setup.stage) {
            (Tree::Parse, _) => Stage::Parse,
            (Tree::Query, last) if last >= Stage::Analyze => last.min(Stage::Rewrite),
            (Tree::Plan, Stage::Plan) => Stage::Plan,
            (_, last) => return Err(Exit::usage(format_args!("--stage {last} stops before that tree is made"))),
        };
        let Loaded { catalog, mut workload } = self.inputs.load_for(variant)?;
        let has_several = workload.statements().len() > 1;
        let format = out.format;
        let render = |shown: Shown<'_>| render(shown, format);
        pgloop_inspector::inspect(variant, catalog, self.inputs.mode, |session| {
            session.explain_plans(ExplainOptions { costs: !self.no_costs, verbose: self.verbose });
            for_each_statement(&self.inputs, &mut workload, session, Some(&render), out, |passed, out| {
                let Passed { statement, trees, .. } = passed;
                match &trees[..] {
                    [tree] if out.is_json() => out.line(tree)?,
                    _ if out.is_json() => out.line(format_args!(r#"{{"trees":[{}]}}"#, trees.join(",")))?,
                    _ if has_several => write!(out, "-- {}\n{}\n", statement.origin, trees.concat())?,
                    _ => write!(out, "{}", trees.concat())?,
                }
                Ok(Ok(()))
            })
        })
    }
}

fn render(shown: Shown<'_>, format: Format) -> String {
    match (shown, format) {
        (Shown::Tree(_, node), Format::Text) => tree::to_text(node),
        (Shown::Tree(Stage::Parse, node), Format::Json) => {
            let mut json = String::new();
            raw::write_json(node, &mut json);
            json
        }
        (Shown::Tree(_, node), Format::Json) => tree::to_json(node),
        (Shown::Explained(plan), Format::Text) => plan.to_string(),
        (Shown::Explained(plan), Format::Json) => serde_json::to_string(&plan).expect("a plan has only string keys"),
    }
}
