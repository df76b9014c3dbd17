//! Each thread's claims, in our words, and the rule by which a measurement agrees with each.

use pgloop_measure::Agreement::{self, Agrees, CannotSee, Disagrees, NotMeasuredThere, Undecided};
use pgloop_measure::Verdict::{self, Equivalent, Faster, Inconclusive, Slower};
use pgloop_measure::{ArmResult, Profile};

use super::lab::{Lab, Stop};
use crate::cli::compare::text::{signed, with_interval};

/// What was measured, whether it agrees, and why not.
type Seen = Result<(String, Agreement, String), Stop>;
type Claim = (&'static str, fn(&mut Lab<'_>) -> Seen);

#[derive(Clone, Copy)]
pub(super) struct Thread {
    pub(super) number: &'static str,
    pub(super) title: &'static str,
    pub(super) claims: &'static [Claim],
}

pub(super) const THREADS: &[Thread] = &[
    Thread {
        number: "000",
        title: "preallocating list cells (2011)",
        claims: &[
            ("63% of lists hold one element and 25% two; 97% hold at most four, and 99% at most eight.", lengths),
            ("Eight cells in the header save about 61% of the pallocs that lists make.", pallocs_saved),
            ("On pgbench -S, eight cells gained 1.3%, four gained more and 32 lost; later, eight was a wash.", cells),
            ("Copying a list in one palloc, not cell by cell, gained about 1.3%.", copies),
            ("A first cell in the header, lists sized when made, or blocks of cells might do as well.", proposals),
            ("A stack allocator would make the parser's small allocations cheaper.", stack_allocator),
        ],
    },
    Thread {
        number: "001",
        title: "lists as arrays (2019)",
        claims: &[
            ("Arrays beat cons cells by 5 to 6% on a simple SELECT in a loop.", array_simple),
            ("They also gain about 3% with prepared statements.", array_prepared),
            ("With arrays, lists are still about half of palloc's cost.", list_share),
            ("Nearly all of that is making new lists.", creation_share),
        ],
    },
    Thread {
        number: "002",
        title: "the Generation context's chunk header (2022)",
        claims: &[
            ("With a smaller header and a search for the block, 15 sorts faster than 14 at nearly any work_mem.", sort),
            ("Remembering the last block found hurts more than it helps.", last_block),
        ],
    },
    Thread {
        number: "003",
        title: "deferring a transaction's first allocations (2014)",
        claims: &[
            ("Deferring them gains about 3.5% on a lookup by key.", lazy),
            ("Saving four pallocs cannot be measured; it would take a few hundred.", smallest_detected),
        ],
    },
    Thread {
        number: "004",
        title: "palloc as a function (2013)",
        claims: &[
            ("On pgbench -S a function is as fast as the macro, within about 0.1%.", function_on_select),
            ("On WAL decoding the function is about 1.2% faster.", function_on_queue),
        ],
    },
];

/// The built-in workloads that are most like everyday SQL.
const EVERYDAY: &str = "-b tpcb-like -b four-columns -b views -b analytic";
const OTHER_SQL: &str = "The thread counted the regression tests, executor included; this is other SQL.";
const ALONE: &str = "Here the front end runs alone and with warm caches, where the thread timed a whole server.";
const BY_COUNT: &str = "These are counts in the front end; the thread's shares were of time, with the executor.";

fn lengths(lab: &mut Lab<'_>) -> Seen {
    let Profile { lengths, .. } = lab.profile(EVERYDAY)?;
    let up_to = |most| lengths.iter().filter(|row| row.length <= most).map(|row| row.lists).sum::<f64>();
    let shares = [up_to(1), up_to(2) - up_to(1), up_to(4), up_to(8)].map(|lists| 100.0 * lists / up_to(usize::MAX));
    let [one, two, four, eight] = shares;
    let measured = format!("{one:.0}% one, {two:.0}% two, {four:.0}% at most four, {eight:.0}% at most eight (exact)");
    Ok(near(measured, &shares, &[63.0, 25.0, 97.0, 99.0], OTHER_SQL))
}

fn pallocs_saved(lab: &mut Lab<'_>) -> Seen {
    let Profile { layouts, .. } = lab.profile(EVERYDAY)?;
    let pallocs = |list| layouts.iter().filter(|layout| layout.list == list).map(|layout| layout.pallocs).sum::<f64>();
    let saved = 100.0 * (1.0 - pallocs("prealloc8") / pallocs("cons"));
    Ok(near(format!("{saved:.0}% fewer, to build the same lists (exact)"), &[saved], &[61.0], OTHER_SQL))
}

fn cells(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare_lists("select-only", "cons,prealloc4,prealloc8,prealloc16,prealloc32")?;
    let why = format!("The rule is the first report: four and eight gain, and 32 loses. {ALONE}");
    Ok(expect(describe("cons", &arms), &[(&arms[0], Faster), (&arms[1], Faster), (&arms[3], Slower)], &why))
}

fn copies(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare_lists("select-only", "prealloc8-slowcopy,prealloc8")?;
    let why = "This statement copies few lists, and short ones; a server's executor and caches copy more.";
    Ok(expect(describe("prealloc8-slowcopy", &arms), &[(&arms[0], Faster)], why))
}

fn proposals(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare_lists("select-only", "cons,first-cell,sized,blocks")?;
    Ok((describe("cons", &arms), NotMeasuredThere, String::new()))
}

fn stack_allocator(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare("select-only --stage parse --alloc aset,bump")?;
    Ok(expect(describe("aset, parsing only", &arms), &[(&arms[0], Faster)], "Parsing is mostly other work here."))
}

fn array_simple(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare_lists("four-columns", "cons,array")?;
    Ok(expect(describe("cons", &arms), &[(&arms[0], Faster)], ALONE))
}

fn array_prepared(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare_lists("four-columns -M prepared", "cons,array")?;
    let why = "A prepared statement's lists are the executor's. pgloop has none, so the statement is nearly free.";
    Ok((describe("cons", &arms), CannotSee, why.into()))
}

fn list_share(lab: &mut Lab<'_>) -> Seen {
    lab.needs("array")?;
    let Profile { total, through_rewrite, .. } = lab.profile("four-columns --list array")?;
    let [all, early] = [total, through_rewrite].map(|counts| 100.0 * counts.list_pallocs / counts.pallocs);
    Ok(near(format!("{all:.0}% of pallocs, and {early:.0}% through rewrite (exact)"), &[all], &[50.0], BY_COUNT))
}

fn creation_share(lab: &mut Lab<'_>) -> Seen {
    lab.needs("array")?;
    let Profile { total, sites, .. } = lab.profile("four-columns --list array")?;
    let made = sites.iter().filter(|site| site.by_list && matches!(site.kind.as_str(), "create" | "copy"));
    let share = 100.0 * made.map(|site| site.pallocs).sum::<f64>() / total.list_pallocs;
    Ok(near(format!("{share:.0}% of list pallocs create or copy a list (exact)"), &[share], &[100.0], BY_COUNT))
}

fn sort(lab: &mut Lab<'_>) -> Seen {
    let (mut measured, mut patched) = (Vec::new(), Vec::new());
    for work_mem in ["4MB", "32MB", "256MB"] {
        let arms =
            lab.compare(&format!("sort --work-mem {work_mem} --alloc aset-15,generation-15,generation-search"))?;
        measured.push(describe(&format!("aset-15 at {work_mem}"), &arms));
        patched.push(arms[1].clone());
    }
    let why = "The sort here writes no tapes, so it pays for the search but gains nothing from fewer runs.";
    Ok(expect(measured.join("; "), &patched.iter().map(|arm| (arm, Faster)).collect::<Vec<_>>(), why))
}

fn last_block(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare("sort --work-mem 32MB --alloc generation-search,generation-search-cached")?;
    let why = "Sorted rows are freed in order, so the remembered block is nearly always right, and little else runs.";
    Ok(expect(describe("generation-search", &arms), &[(&arms[0], Slower)], why))
}

fn lazy(lab: &mut Lab<'_>) -> Seen {
    let simple = lab.compare("select-only --xact eager,lazy")?;
    let prepared = lab.compare("select-only -M prepared --xact eager,lazy")?;
    let measured = format!("{}; {}", describe("eager, simple", &simple), describe("eager, prepared", &prepared));
    let why = "The rule is the simple case, as a prepared statement is nearly free without an executor. Only the \
               pallocs are modelled, not the work of filling them in and cleaning them up.";
    Ok(expect(measured, &[(&simple[0], Faster)], why))
}

fn smallest_detected(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare("select-only --margin 0 --extra-pallocs 0,1,2,4,8,16,64")?;
    // Every larger number must be found too, so that one lucky arm does not count.
    let found = arms.iter().rev().take_while(|arm| arm.change.verdict == Slower).count();
    let measured = describe("no extra pallocs", &arms);
    let Some(smallest) = arms.get(arms.len() - found) else {
        return Ok((measured, Undecided, "Not even 64 were found; try a longer -T.".into()));
    };
    let why = "Paired batches resolve far less than pgbench can, and the loop has no executor to dilute the change.";
    Ok((format!("the fewest found are {}. {measured}", smallest.name), Disagrees, why.into()))
}

fn function_on_select(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare_palloc_forms("select-only")?;
    Ok(expect(describe("macro", &arms), &[(&arms[0], Equivalent)], ALONE))
}

fn function_on_queue(lab: &mut Lab<'_>) -> Seen {
    let arms = lab.compare_palloc_forms("queue")?;
    let why = "The function's gain is smaller callers, which this short loop is too small to feel.";
    Ok(expect(describe("macro", &arms), &[(&arms[0], Faster)], why))
}

fn describe(baseline: &str, arms: &[ArmResult]) -> String {
    let describe = |ArmResult { name, change, .. }: &ArmResult| {
        format!("{name} gives {}, {} ns, {}", with_interval(change), signed(change.change_ns), change.verdict)
    };
    format!("against {baseline}: {}", arms.iter().map(describe).collect::<Vec<_>>().join("; "))
}

/// Shares agree if each is within ten points.
fn near(measured: String, shares: &[f64], claimed: &[f64], why: &str) -> (String, Agreement, String) {
    match shares.iter().zip(claimed).all(|(share, claimed)| (share - claimed).abs() <= 10.0) {
        true => (measured, Agrees, String::new()),
        false => (measured, Disagrees, why.into()),
    }
}

/// Times agree by their verdicts. Their sizes cannot be set beside a server's.
fn expect(measured: String, expected: &[(&ArmResult, Verdict)], why: &str) -> (String, Agreement, String) {
    let missed: Vec<_> = expected.iter().filter(|(arm, verdict)| arm.change.verdict != *verdict).collect();
    match missed.first() {
        None => (measured, Agrees, String::new()),
        Some(_) if missed.iter().any(|(arm, _)| arm.change.verdict != Inconclusive) => {
            (measured, Disagrees, why.into())
        }
        Some((arm, _)) => (measured, Undecided, format!("For {}, {}.", arm.name, arm.advice.as_deref().unwrap_or(""))),
    }
}
