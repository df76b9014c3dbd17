//! The HTML page.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use pgloop_measure::{Comparison, Experiments, Profile, SavedResult};

use crate::{Error, Named, plots};

const STYLE: &str = "
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2127; background: #fff; max-width: 900px; margin: 2em auto;
       padding: 0 1em; overflow-wrap: anywhere }
h2 { border-top: 1px solid #ccd; margin-top: 1.6em; padding-top: .8em }
svg { max-width: 100%; height: auto }
iframe { width: 100%; border: 0 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .2em .6em; text-align: right; border-bottom: 1px solid #e1e5e9 }
th:first-child, td:first-child { text-align: left }
.note { color: #5a626b; font-size: 13px }
";

/// One page for all of `results`.
pub fn page(results: &[Named]) -> Result<String, Error> {
    let compared: Vec<&Comparison> = (results.iter())
        .filter_map(|(_, result)| if let SavedResult::Compare(found) = result { Some(found.as_ref()) } else { None })
        .collect();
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
                    "Times are those of pgloop's loop, not a server's throughput; negative is faster. "
                    "Lines are 95% intervals, and the shaded band is the margin."
                }
                @if !compared.is_empty() { (PreEscaped(plots::forest(&compared)?)) }
                @for (file, result) in results {
                    h2 { (file) }
                    @match result {
                        SavedResult::Compare(found) => { (comparison(found)) }
                        SavedResult::Profile(found) => { (profile(found)?) }
                        SavedResult::Experiments(found) => { (experiments(found)?) }
                    }
                }
            }
        }
    };
    Ok(page.into_string())
}

fn comparison(comparison: &Comparison) -> Markup {
    html! {
        p { (comparison.workload) ", against " (comparison.baseline) ", for each " (comparison.unit) ":" }
        table {
            tr { @for head in ["arm", "change", "95% interval", "ns", "pallocs", "bytes", "verdict"] { th { (head) } } }
            @for arm in &comparison.results {
                tr {
                    td { (arm.name) }
                    td { (format!("{:+.2}%", arm.change.change_percent)) }
                    td { (format!("{:+.2} to {:+.2}", arm.change.interval[0], arm.change.interval[1])) }
                    @for amount in [arm.change.change_ns, arm.change_pallocs, arm.change_bytes] {
                        td { (format!("{amount:+.1}")) }
                    }
                    td { (arm.change.verdict.to_string()) }
                }
            }
        }
        @for arm in &comparison.results {
            @if let Some(advice) = &arm.advice { p { (arm.name) ": " (advice) "." } }
        }
        p.note {
            code { (comparison.command) } br;
            (comparison.processes) @if comparison.relinked { " relinked" } " processes, seed " (comparison.seed) ". "
            (comparison.machine.to_string())
        }
    }
}

fn profile(profile: &Profile) -> Result<Markup, Error> {
    let depth = profile.stacks.iter().map(|stack| stack.frames.split(';').count()).max().unwrap_or(0);
    Ok(html! {
        p { (profile.workload) ", with the list " (profile.list) " and the allocator " (profile.alloc) "." }
        h3 { "Pallocs in a transaction, by stage" }
        (PreEscaped(plots::stages(profile)?))
        p.note {
            (format!("{:.1} in all, and {:.1} through rewrite.", profile.total.pallocs, profile.through_rewrite.pallocs))
            " The darker part is lists."
        }
        @if !profile.lengths.is_empty() {
            h3 { "Lists, by length" }
            (PreEscaped(plots::lengths(profile)?))
            p.note { "The darker part is made through rewrite." }
        }
        @if profile.stacks.iter().any(|stack| stack.pallocs > 0.0) {
            h3 { "Flame graph" }
            // A frame of its own keeps each graph's styles and IDs apart from the others'.
            iframe title="Flame graph" sandbox="" height=(16 * depth + 130)
                srcdoc={ "<style>#search { display: none }</style>" (plots::flame_graph(profile)?) } {}
        }
    })
}

fn experiments(experiments: &Experiments) -> Result<Markup, Error> {
    Ok(html! {
        p.note { code { (experiments.command) } br; (experiments.machine.to_string()) }
        @for findings in experiments.findings.chunk_by(|left, right| left.thread == right.thread) {
            h3 { "Thread " (findings[0].thread) }
            @for finding in findings {
                p {
                    b { (finding.claim) } br;
                    "Measured: " (finding.measured) "." br;
                    "Verdict: " b { (finding.agreement.to_string()) } ". " (finding.why)
                }
                @if !finding.comparisons.is_empty() {
                    (PreEscaped(plots::forest(&finding.comparisons.iter().collect::<Vec<_>>())?))
                }
            }
        }
    })
}
