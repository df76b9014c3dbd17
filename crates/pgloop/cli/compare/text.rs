//! A comparison as text, narrow enough for a mailing list.

use pgloop_measure::{ArmResult, Change, Comparison};

use crate::cli::table::{Table, figure};

const WIDTH: usize = 72;

pub(super) fn render(comparison: &Comparison) -> String {
    let Comparison { workload, baseline, unit, control, processes, seconds, seed, .. } = comparison;
    let ns = figure(comparison.results.first().unwrap_or(control).change.baseline_ns);
    let mut text = wrap("", &format!("{workload}: against {baseline}, which takes {ns} ns for each {unit}"));
    text += &format!("\n{}\n", table(comparison));
    for ArmResult { name, advice, .. } in &comparison.results {
        text.extend(advice.iter().map(|advice| wrap("unsettled", &format!("{name}: {advice}"))));
    }
    text += &wrap("control", &format!("{}: {}", control.name, with_interval(&control.change)));
    if comparison.placement_percent > 0.0 {
        let noise = comparison.placement_percent;
        text +=
            &wrap("placement", &format!("not sampled; between compiled copies, intervals allow an SD of {noise:.1}%"));
    }
    let (relinked, margin) = (if comparison.relinked { " relinked" } else { "" }, comparison.margin_percent);
    text +=
        &wrap("sample", &format!("{processes}{relinked} processes in {seconds:.1} s; margin {margin}%; seed {seed}"));
    text + &wrap("machine", &comparison.machine.to_string()) + &wrap("command", &comparison.command)
}

/// One table if it fits, or else one of verdicts and one of amounts, with numbers for names that are too long.
fn table(comparison: &Comparison) -> String {
    let head = ["", "change", "95% interval", "verdict", "ns", "pallocs", "bytes"].map(str::to_owned);
    let mut rows: Vec<[String; 7]> = [head].into_iter().chain(comparison.results.iter().map(cells)).collect();
    let of_columns = |rows: &[[String; 7]], columns: &[usize]| {
        let mut table = Table::new(1);
        rows.iter().for_each(|row| table.row(columns.iter().map(|&column| row[column].as_str())));
        table.to_string()
    };
    let split = |rows: &[[String; 7]]| of_columns(rows, &[0, 1, 2, 3]) + "\n" + &of_columns(rows, &[0, 4, 5, 6]);
    let fits = |text: &String| text.lines().all(|line| line.chars().count() <= WIDTH);
    [of_columns(&rows, &[0, 1, 2, 4, 5, 6, 3]), split(&rows)].into_iter().find(fits).unwrap_or_else(|| {
        let mut key = String::new();
        for (number, row) in rows.iter_mut().enumerate().skip(1) {
            key += &wrap(&format!("({number})"), &row[0]);
            row[0] = format!("({number})");
        }
        key + "\n" + &split(&rows)
    })
}

fn cells(ArmResult { name, change, change_pallocs, change_bytes, .. }: &ArmResult) -> [String; 7] {
    let [ns, pallocs, bytes] = [change.change_ns, *change_pallocs, *change_bytes].map(signed);
    let (percent, [low, high]) = (format!("{:+.2}%", change.change_percent), change.interval);
    [name.clone(), percent, format!("{low:+.2} to {high:+.2}"), change.verdict.to_string(), ns, pallocs, bytes]
}

pub(in crate::cli) fn with_interval(change: &Change) -> String {
    format!("{:+.2}% ({:+.2} to {:+.2})", change.change_percent, change.interval[0], change.interval[1])
}

pub(in crate::cli) fn signed(value: f64) -> String {
    let shown = figure(value);
    if value > 0.0 && shown != "0" { format!("+{shown}") } else { shown }
}

/// A paragraph, indented after `label` unless that is empty.
pub(in crate::cli) fn wrap(label: &str, text: &str) -> String {
    let first = if label.is_empty() { String::new() } else { format!("{label:<11}") };
    let rest = " ".repeat(first.len());
    let options = textwrap::Options::new(WIDTH).initial_indent(&first).subsequent_indent(&rest);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}
