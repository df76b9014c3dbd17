//! `pgloop experiments`.

mod lab;
mod threads;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use pgloop_measure::{Agreement, Experiments as Results, Finding, Saved, SavedResult};
use serde_json::json;

use self::lab::{Lab, Stop};
use self::threads::{THREADS, Thread};
use super::compare::text::wrap;
use super::compare::{check_destination, command_line, machine, warn_if_unoptimized};
use super::design_args::one_of;
use super::output::{Output, note};
use super::run::parse_seconds;
use super::{Exit, Outcome};
use crate::designs::Designs;

#[derive(Args)]
#[command(after_help = "Examples:
  pgloop experiments --save threads.json
  pgloop experiments --thread 001,003 -T 30")]
pub(super) struct Experiments {
    /// Measure each of the 15 comparisons for this many seconds
    #[arg(short = 'T', long, value_name = "SECS", default_value = "10", value_parser = parse_seconds)]
    time: Duration,

    /// Rerun only these threads
    #[arg(long, value_delimiter = ',', value_parser = one_of(THREADS, |thread| thread.number))]
    thread: Vec<Thread>,

    /// Print Markdown
    #[arg(long)]
    markdown: bool,

    /// Save the results, for `pgloop report`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// As for `compare`
    #[arg(long, value_name = "PROGRAM")]
    relink: Option<PathBuf>,
}

impl Experiments {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        if self.markdown && out.is_json() {
            return Err(Exit::usage("--markdown does not go with --format json"));
        }
        self.save.as_deref().map_or(Ok(()), check_destination)?;
        warn_if_unoptimized();
        let command = command_line(&std::env::args_os().skip(1).collect::<Vec<_>>());
        let results = Results { findings: self.findings(designs)?, command, machine: machine() };
        let saved = Saved::new(SavedResult::Experiments(Box::new(results.clone())));
        let stored = self.save.as_deref().map_or(Ok(()), |path| saved.write(path).map_err(Exit::usage));
        let printed = match (out.is_json(), self.markdown) {
            (true, _) => out.line(json!(saved)),
            (_, true) => write!(out, "{}", markdown(&results)),
            _ => write!(out, "{}", text(&results)),
        };
        printed.and(stored)
    }

    fn findings(&self, designs: &Designs) -> Outcome<Vec<Finding>> {
        let mut lab = Lab { designs, time: self.time, relink: self.relink.as_deref(), comparisons: Vec::new() };
        let is_chosen = |number| self.thread.is_empty() || self.thread.iter().any(|chosen| chosen.number == number);
        let mut findings = Vec::new();
        for thread in THREADS.iter().filter(|thread| is_chosen(thread.number)) {
            note(format_args!("thread {}: {}", thread.number, thread.title));
            for (claim, experiment) in thread.claims {
                let (measured, agreement, why) = match experiment(&mut lab) {
                    Ok(seen) => seen,
                    Err(Stop::Lacks(features)) => {
                        ("nothing".into(), Agreement::LeftOut, format!("Build with `--features {features}`."))
                    }
                    Err(Stop::Exit(exit)) => return Err(exit),
                };
                let (thread, comparisons) = (format!("{}: {}", thread.number, thread.title), lab.take_comparisons());
                findings.push(Finding { thread, claim: claim.to_string(), measured, agreement, why, comparisons });
            }
        }
        Ok(findings)
    }
}

const READING: &str = "Times are changes in pgloop's loop, with 95% intervals; negative is faster. The loop has no \
                       executor and no network, so its percentages are larger than a server's.";

fn by_thread(results: &Results) -> impl Iterator<Item = &[Finding]> {
    results.findings.chunk_by(|left, right| left.thread == right.thread)
}

fn text(results: &Results) -> String {
    let mut text = wrap("", READING);
    for findings in by_thread(results) {
        text += &format!("\nThread {}\n", findings[0].thread);
        for Finding { claim, measured, agreement, why, .. } in findings {
            let verdict = wrap("verdict", format!("{agreement}. {why}").trim_end());
            text += &format!("\n{}{}{verdict}", wrap("claim", claim), wrap("measured", measured));
        }
    }
    text + "\n" + &wrap("machine", &results.machine.to_string())
}

fn markdown(results: &Results) -> String {
    let mut text = format!(
        "# The threads' experiments\n\n`just experiments` generates this page. The claims are paraphrased from five \
         threads of pgsql-hackers.\n\n{READING} [Measuring](measuring.md) gives the method.\n\nMeasured on {}.\n",
        results.machine
    );
    for findings in by_thread(results) {
        text += &format!("\n## Thread {}\n", findings[0].thread);
        for Finding { claim, measured, agreement, why, comparisons, .. } in findings {
            text += &format!("\n**{claim}**\n\n- Measured: {measured}.\n");
            text += format!("- Verdict: **{agreement}**. {why}").trim_end();
            text += "\n";
            text.extend(comparisons.iter().map(|comparison| format!("- `{}`\n", comparison.command)));
        }
    }
    text
}
