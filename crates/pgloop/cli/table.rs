//! Aligned columns of text.

use std::fmt;

/// Rows of cells. The first `labels` columns are aligned left, and the rest, being figures, right.
pub(super) struct Table {
    labels: usize,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn new(labels: usize) -> Self {
        Table { labels, rows: Vec::new() }
    }

    pub(super) fn row<C: Into<String>>(&mut self, cells: impl IntoIterator<Item = C>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let width =
            |column| self.rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
        let widths: Vec<usize> = (0..columns).filter_map(width).collect();
        for row in &self.rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                if column < self.labels { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
            });
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// A figure with thousands separators, and one decimal if it is small and not whole.
pub(super) fn figure(value: f64) -> String {
    let tenths = (value.abs() * 10.0).round();
    if tenths < 1000.0 && tenths % 10.0 != 0.0 {
        return format!("{value:.1}");
    }
    let whole = value.abs().round() as u64;
    let sign = if value < 0.0 && whole > 0 { "-" } else { "" };
    format!("{sign}{}", indicatif::HumanCount(whole))
}

/// `count` and its noun: "1 client", "2 clients".
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_a_decimal_only_where_it_matters() {
        let shown = [0.0, 6.0, 2.25, -3.5, -0.01, 99.96, 1234.5, -1_000_000.0].map(figure);
        assert_eq!(shown, ["0", "6", "2.2", "-3.5", "0", "100", "1,235", "-1,000,000"]);
    }

    #[test]
    fn labels_go_left_and_figures_right() {
        let mut table = Table::new(1);
        table.row(["stage", "pallocs"]);
        table.row(["é", "6"]);
        table.row(["total", ""]);
        assert_eq!(table.to_string(), "stage  pallocs\né            6\ntotal\n");
    }
}
