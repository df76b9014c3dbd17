//! pgloop's pallocs beside a server's, under the names of the server's functions.

use std::collections::{BTreeMap, BTreeSet};

use pgloop_measure::Counterpart;

use crate::allocations::STAGES;

/// Each line has a function of pgloop's and its `doc(alias)`es. `tests/counterparts.rs` keeps it current.
const ALIASES: &str = include_str!("counterparts.txt");
const UNMATCHED: &str = "(unmatched)";

/// Pallocs by their frames, which start with the stage and are parted by `;`.
type Stacks = BTreeMap<String, f64>;

/// Each palloc counts for the innermost function on its stack that both sides were seen in. So a helper that only one
/// side has, or that the server's compiler inlined, counts for its caller. In each stage the widest gaps come first.
pub(crate) fn side_by_side(server: &Stacks, own: &Stacks) -> Vec<Counterpart> {
    pair_up(ALIASES, server, own)
}

fn pair_up(aliases: &str, server: &Stacks, own: &Stacks) -> Vec<Counterpart> {
    let in_server = BTreeSet::from_iter(server.keys().flat_map(|frames| frames.split(';')));
    let in_own = BTreeSet::from_iter(own.keys().flat_map(|frames| frames.split(';')));
    // Where one of ours stands for several of the server's, they all go by the first one's name.
    let (mut own_rows, mut server_rows) = (BTreeMap::new(), BTreeMap::new());
    for (function, names) in aliases.lines().filter_map(|line| line.split_once(' ')) {
        let mut row = None;
        for name in names.split(' ').filter(|name| in_own.contains(function) && in_server.contains(name)) {
            let first = *row.get_or_insert(server_rows.get(name).copied().unwrap_or(name));
            server_rows.entry(name).or_insert(first);
        }
        own_rows.extend(row.map(|row| (function, row)));
    }
    let mut sums = BTreeMap::<(usize, &str), [f64; 2]>::new();
    for (side, (stacks, rows)) in [(server, &server_rows), (own, &own_rows)].into_iter().enumerate() {
        for (frames, pallocs) in stacks {
            let Some(stage) = STAGES.iter().position(|stage| frames.split(';').next() == Some(stage)) else { continue };
            let row = frames.rsplit(';').find_map(|frame| rows.get(frame).copied());
            sums.entry((stage, row.unwrap_or(UNMATCHED))).or_default()[side] += pallocs;
        }
    }
    let mut sums = Vec::from_iter(sums);
    let size = |[server, own]: [f64; 2]| ((server - own).abs(), server);
    sums.sort_by(|(one, left), (two, right)| {
        one.0.cmp(&two.0).then(size(*right).partial_cmp(&size(*left)).expect("counts are numbers"))
    });
    let row = |((stage, name), [server_pallocs, pallocs]): ((usize, &str), [f64; 2])| Counterpart {
        stage: STAGES[stage].into(),
        function: name.into(),
        own_functions: own_rows.iter().filter(|(_, row)| **row == name).map(|(own, _)| (*own).to_owned()).collect(),
        server_pallocs,
        pallocs,
    };
    sums.into_iter().map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_palloc_counts_for_the_innermost_function_that_both_sides_have() {
        let stacks = |all: &[(&str, f64)]| all.iter().map(|(frames, count)| ((*frames).to_owned(), *count)).collect();
        let server =
            stacks(&[("plan;outer;helper", 5.0), ("plan;outer;ands", 1.0), ("plan;outer;ors", 2.0), ("plan;x", 1.0)]);
        let own = stacks(&[("plan;p::outer;p::inner", 2.0), ("plan;p::outer;p::both", 3.0)]);
        let rows = pair_up("p::both ands ors\np::inner inlined\np::outer outer\n", &server, &own);
        let rows = Vec::from_iter(rows.iter().map(|row| (&*row.function, row.server_pallocs, row.pallocs)));
        assert_eq!(rows, [("outer", 5.0, 2.0), (UNMATCHED, 1.0, 0.0), ("ands", 3.0, 3.0)]);
    }
}
