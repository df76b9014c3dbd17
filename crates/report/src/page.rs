//! The HTML page.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use pgloop_measure::{
    ArmResult, Change, Comparison, Experiments, Profile, SavedResult, Scope, ServerReport, Stack, Sweep, redact,
};

use crate::grid::Grid;
use crate::phrases::{self, figure, share, span};
use crate::{Error, Named, panels, panels_of_finding, plots, servers, sweep};

const LEFT_OUT_SHOWN: usize = 20;
const STATEMENTS_SHOWN: usize = 20;
const SITES_SHOWN: usize = 20;

const STYLE: &str = "
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2127; background: #fff; max-width: 900px; margin: 2em auto;
       padding: 0 1em; overflow-wrap: anywhere }
h2 { border-top: 1px solid #ccd; margin-top: 1.6em; padding-top: .8em }
svg { max-width: 100%; height: auto }
iframe { width: 100%; border: 0 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .2em .6em; text-align: right; border-bottom: 1px solid #e1e5e9 }
th:first-child, td:first-child { text-align: left }
td + td, th { white-space: nowrap }
td code { display: block; color: #5a626b; font-size: 12px }
.note { color: #5a626b; font-size: 13px }
";

/// One page for all of `results`.
pub fn page(results: &[Named]) -> Result<String, Error> {
    // Each experiment has a plot of its own.
    let others = results.iter().filter(|(_, result)| !matches!(result, SavedResult::Experiments(_)));
    let compared = Vec::from_iter(others.flat_map(|(_, result)| panels(result)));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "pgloop report" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { "pgloop report" }
                p.note {
                    "Times are those of pgloop's loop unless they are said to be of real servers; negative is faster. "
                    "Lines are 95% intervals, and the shaded band is the margin."
                }
                @if !compared.is_empty() { (PreEscaped(plots::forest(&compared)?)) }
                @for (file, result) in results {
                    h2 { (redact::path(file)) }
                    @match result {
                        SavedResult::Compare(found) => { (comparison(found)) }
                        SavedResult::Profile(found) => { (profile(found)?) }
                        SavedResult::Experiments(found) => { (experiments(found)?) }
                        SavedResult::Postgres(found) => { (real_servers(found)?) }
                        SavedResult::Sweep(found) => { (sizes(found)?) }
                    }
                }
            }
        }
    };
    Ok(redact::printable(&page.into_string()).into_owned())
}

fn comparison(comparison: &Comparison) -> Markup {
    html! {
        p { (redact::words(&comparison.workload)) ", against " (comparison.baseline) ", for each " (comparison.unit) "." }
        (scope(&comparison.scope))
        (verdicts(comparison.results.iter().map(|arm| (&*arm.name, &arm.change, Some([arm.change_pallocs, arm.change_bytes])))))
        @for arm in &comparison.results {
            @if let Some(advice) = &arm.advice { p { (arm.name) ": " (advice) "." } }
        }
        @for arm in comparison.results.iter().filter(|arm| !arm.statements.is_empty()) { (causes(arm)) }
        p.note { @for (label, fact) in phrases::method(comparison) { b { (label) } " " (fact) br; } }
    }
}

/// Each arm's name, its change in time, and those in pallocs and bytes if they were counted.
fn verdicts<'a>(arms: impl Iterator<Item = (&'a str, &'a Change, Option<[f64; 2]>)>) -> Markup {
    html! {
        table {
            tr { @for head in ["arm", "change", "95% interval", "ns", "pallocs", "bytes", "verdict"] { th { (head) } } }
            @for (name, change, amounts) in arms {
                tr {
                    td { (name) }
                    td { (format!("{:+.2}%", change.change_percent)) }
                    td { (span(change.interval)) }
                    @for amount in [Some(change.change_ns), amounts.map(|both| both[0]), amounts.map(|both| both[1])] {
                        td { @if let Some(amount) = amount { (format!("{amount:+.1}")) } }
                    }
                    td { (change.verdict.to_string()) }
                }
            }
        }
    }
}

fn real_servers(report: &ServerReport) -> Result<Markup, Error> {
    let results = report.results.iter().enumerate();
    Ok(html! {
        p { "Real servers, " (servers::headline(report)) "." }
        (scope(&report.scope))
        @if !report.results.is_empty() {
            (verdicts(results.map(|(at, arm)| (&*arm.name, &arm.change, servers::amounts(report, at)))))
        }
        @if let Some(own) = report.pgloop.as_ref().and_then(|model| model.comparison.as_deref()) {
            p { (servers::own_headline(own)) }
            (verdicts(own.results.iter().map(|arm| (&*arm.name, &arm.change, Some([arm.change_pallocs, arm.change_bytes])))))
        }
        @for arm in &report.results { @if let Some(advice) = &arm.advice { p { (arm.name) ": " (advice) "." } } }
        (grids(&servers::grids(report, SITES_SHOWN)))
        @if let [only] = &report.servers[..] { (flame_graph("Flame graph", &only.stacks, None)?) }
        @for server in report.servers.iter().skip(1) {
            @let (name, first) = (&server.build.name, &report.servers[0]);
            @let title = format!("The pallocs of {name}: red where it has more than {}", first.build.name);
            (flame_graph(&title, &server.stacks, Some(&first.stacks))?)
            // A stack that is gone has no width in the first graph.
            @let title = format!("The pallocs of {}: red where it has more than {name}", first.build.name);
            (flame_graph(&title, &first.stacks, Some(&server.stacks))?)
        }
        p.note { @for (label, fact) in servers::facts(report) { b { (label) } " " (fact) br; } }
    })
}

fn sizes(found: &Sweep) -> Result<Markup, Error> {
    Ok(html! {
        p { (redact::words(&found.workload)) ", by size." }
        (scope(&found.scope))
        (PreEscaped(plots::sweep(found)?))
        (grids(&sweep::grids(found)))
        p.note { @for (label, fact) in sweep::facts(found) { b { (label) } " " (fact) br; } }
    })
}

fn grids(grids: &[Grid]) -> Markup {
    html! {
        @for grid in grids {
            p { @if let Some(title) = &grid.title { b { (title) } } }
            table {
                tr { @for head in &grid.rows[0] { th { (head) } } }
                @for row in &grid.rows[1..] { tr { @for cell in row { td { (cell) } } } }
            }
        }
    }
}

fn flame_graph(title: &str, stacks: &[Stack], before: Option<&[Stack]>) -> Result<Markup, Error> {
    let depth = stacks.iter().map(|stack| stack.frames.split(';').count()).max().unwrap_or(0);
    Ok(html! {
        @if stacks.iter().any(|stack| stack.pallocs > 0.0) {
            h3 { (title) }
            // A frame of its own keeps each graph's styles and IDs apart from the others'.
            iframe title="Flame graph" sandbox="" height=(16 * depth + 130)
                srcdoc={ "<style>#search { display: none }</style>" (plots::flame_graph(stacks, before)?) } {}
        }
    })
}

fn scope(scope: &Scope) -> Markup {
    let left_out = phrases::left_out(scope, LEFT_OUT_SHOWN);
    html! {
        @if let Some(text) = phrases::scope(scope) { p { "Measured " (text) "." } }
        @if !left_out.is_empty() { ul.note { @for line in left_out { li { "Left out: " (line) } } } }
        @for warning in &scope.thresholds { p.note { (warning) } }
    }
}

fn causes(arm: &ArmResult) -> Markup {
    html! {
        h3 { "Where the change of " (arm.name) " comes from" }
        table {
            tr { @for head in ["statement", "of the time", "points", "95% interval"] { th { (head) } } }
            @for cause in &arm.statements {
                @let (place, text) = phrases::cause(cause);
                tr {
                    td { (place) code { (text) } }
                    td { (format!("{:.1}%", cause.time_percent)) }
                    td { (format!("{:+.2}", cause.points)) }
                    td { (cause.interval.map(span).unwrap_or_default()) }
                }
            }
        }
    }
}

fn statements(profile: &Profile) -> Markup {
    html! {
        h3 { "Statements, by their share of the pallocs" }
        table {
            tr { @for head in ["statement", "share", "pallocs", "bytes"] { th { (head) } } }
            @for statement in profile.statements.iter().take(STATEMENTS_SHOWN) {
                tr {
                    td { (phrases::place(&statement.name)) code { (statement.name.text) } }
                    td { (share(statement.pallocs, profile.total.pallocs)) }
                    td { (figure(statement.pallocs)) }
                    td { (figure(statement.bytes)) }
                }
            }
        }
    }
}

fn profile(profile: &Profile) -> Result<Markup, Error> {
    Ok(html! {
        p { (redact::words(&profile.workload)) ", with " code { (profile.design()) } "." }
        (scope(&profile.scope))
        h3 { "Pallocs in a transaction, by stage" }
        (PreEscaped(plots::stages(profile)?))
        p.note {
            (format!("{:.1} in all, and {:.1} through rewrite.", profile.total.pallocs, profile.through_rewrite.pallocs))
            " The darker part is lists."
        }
        @if !profile.statements.is_empty() { (statements(profile)) }
        @if !profile.lengths.is_empty() {
            h3 { "Lists, by length" }
            (PreEscaped(plots::lengths(profile)?))
            p.note { "The darker part is made through rewrite." }
        }
        (flame_graph("Flame graph", &profile.stacks, None)?)
    })
}

fn experiments(experiments: &Experiments) -> Result<Markup, Error> {
    Ok(html! {
        p.note { code { (redact::words(&experiments.command)) } br; (redact::words(&experiments.machine.to_string())) }
        @if experiments.findings.iter().any(|finding| !finding.checks.is_empty()) { p.note { (phrases::READING_EXPERIMENTS) } }
        @for findings in experiments.by_thread() {
            h3 { (findings[0].thread) }
            @if let Some(subject) = &findings[0].subject { p.note { "Subject: " (subject) } }
            @for finding in findings {
                p {
                    b { (finding.claim) } br;
                    "Measured: " (finding.measured) "." br;
                    "Verdict: " b { (finding.agreement.to_string()) } ". " (finding.why)
                }
                @let panels = panels_of_finding(finding);
                @if !panels.is_empty() { (PreEscaped(plots::forest(&panels)?)) }
            }
        }
    })
}
