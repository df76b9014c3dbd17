//! Each thread's claims, in our words and its numbers, with the flags that measure each number here.

use pgloop_measure::{Claimed, Profile};

pub(super) struct Thread {
    /// The value of `--thread`.
    pub(super) number: &'static str,
    pub(super) title: &'static str,
    pub(super) subject: Option<&'static str>,
    pub(super) claims: &'static [Claim],
}

pub(super) struct Claim {
    pub(super) text: &'static str,
    pub(super) numbers: &'static [Number],
}

pub(super) struct Number {
    /// For `pgloop compare`, `pgloop profile` or `pgloop postgres --execute`.
    pub(super) flags: &'static str,
    pub(super) reading: Reading,
    pub(super) claimed: Claimed,
}

pub(super) enum Reading {
    /// The change in time of the arm with this name.
    Change(&'static str),
    /// What it is, and the exact percentage.
    Share(&'static str, fn(&Profile) -> f64),
    /// The fewest pallocs more than the baseline's that are found to cost time.
    FewestPallocs,
    /// Of real servers of these major versions, the change in time from the first to the one at this place.
    Release(&'static [u32], usize),
}

impl Claim {
    /// The major versions of the servers that it is measured on, if it is not on pgloop.
    pub(super) fn releases(&self) -> Option<&'static [u32]> {
        self.numbers.iter().find_map(|it| if let Reading::Release(all, _) = it.reading { Some(all) } else { None })
    }
}

const fn between(least: f64, most: f64) -> Claimed {
    Claimed { value: None, range: [Some(least), Some(most)] }
}

/// A gain in time of about this many percent.
const fn gain(percent: f64) -> Claimed {
    Claimed { value: Some(-percent), ..between(-1.25 * percent, -0.75 * percent) }
}

const FASTER: Claimed = Claimed { value: None, range: [None, Some(0.0)] };
const SLOWER: Claimed = Claimed { value: None, range: [Some(0.0), None] };
const NO_FIGURE: Claimed = Claimed { value: None, range: [None, None] };

const fn change(flags: &'static str, arm: &'static str, claimed: Claimed) -> Number {
    Number { flags, reading: Reading::Change(arm), claimed }
}

const fn release(flags: &'static str, versions: &'static [u32], place: usize, claimed: Claimed) -> Number {
    Number { flags, reading: Reading::Release(versions, place), claimed }
}

const fn share(flags: &'static str, what: &'static str, read: fn(&Profile) -> f64, percent: f64) -> Number {
    let claimed = Claimed { value: Some(percent), ..between(percent - 5.0, (percent + 5.0).min(100.0)) };
    Number { flags, reading: Reading::Share(what, read), claimed }
}

/// The built-in workloads that are most like everyday SQL.
const EVERYDAY: &str = "-b tpcb-like -b four-columns -b views -b analytic";
const CELLS: &str = "select-only --list cons,prealloc4,prealloc8,prealloc16,prealloc32";
const PROPOSALS: &str = "select-only --list cons,first-cell,sized,blocks";
/// Arrays came with 13.
const AROUND_ARRAYS: &[u32] = &[12, 13];
/// 15 sorts in a Generation context, and 16 made its chunks' headers small.
const AROUND_HEADERS: &[u32] = &[14, 15, 16];
const ARRAY_COUNTS: &str = "four-columns --list array";

pub(super) const THREADS: &[Thread] = &[
    Thread {
        number: "000",
        title: "Preallocating list cells (2011)",
        subject: Some("Pre-alloc ListCell's optimization"),
        claims: &[
            Claim {
                text: "In the regression tests, 63% of lists hold one element and 25% two; 97% hold at most four, and 99% \
                       at most eight.",
                numbers: &[
                    share(EVERYDAY, "one element", |profile| lists_of(profile, 1, 1), 63.0),
                    share(EVERYDAY, "two", |profile| lists_of(profile, 2, 2), 25.0),
                    share(EVERYDAY, "at most four", |profile| lists_of(profile, 1, 4), 97.0),
                    share(EVERYDAY, "at most eight", |profile| lists_of(profile, 1, 8), 99.0),
                ],
            },
            Claim {
                text: "Eight cells in the header save 1.4 of the 2.3 million pallocs that lists make there.",
                numbers: &[share(EVERYDAY, "list pallocs saved", saved_by_eight_cells, 61.0)],
            },
            Claim {
                text: "On pgbench -S, eight cells gain 1.3% and four gain 2%, while 32 lose.",
                numbers: &[
                    change(CELLS, "prealloc8", gain(1.3)),
                    change(CELLS, "prealloc4", gain(2.0)),
                    change(CELLS, "prealloc32", SLOWER),
                ],
            },
            Claim {
                text: "On another machine, eight cells are a wash, and four or 16 lose.",
                numbers: &[
                    change(CELLS, "prealloc8", between(-1.0, 1.0)),
                    change(CELLS, "prealloc4", SLOWER),
                    change(CELLS, "prealloc16", SLOWER),
                ],
            },
            Claim {
                text: "Copying a list in one palloc, not cell by cell, gains about 1.3%.",
                numbers: &[change("select-only --list prealloc8-slowcopy,prealloc8", "prealloc8", gain(1.3))],
            },
            Claim {
                text: "A first cell in the header, lists sized when made, or blocks of cells might do as well.",
                numbers: &[
                    change(PROPOSALS, "first-cell", NO_FIGURE),
                    change(PROPOSALS, "sized", NO_FIGURE),
                    change(PROPOSALS, "blocks", NO_FIGURE),
                ],
            },
            Claim {
                text: "A stack allocator would make the parser's small allocations cheaper.",
                numbers: &[change("select-only --stage parse --alloc aset,bump", "bump", FASTER)],
            },
        ],
    },
    Thread {
        number: "001",
        title: "Lists as arrays (2019)",
        subject: None,
        claims: &[
            Claim {
                text: "Arrays beat cons cells by 5 to 6% on a simple SELECT in a loop.",
                numbers: &[change("four-columns --list cons,array", "array", between(-6.0, -5.0))],
            },
            Claim {
                text: "They also gain about 3% with prepared statements.",
                numbers: &[change("four-columns -M prepared --list cons,array", "array", gain(3.0))],
            },
            Claim {
                text: "Under pgbench, that SELECT gains about 3.5%, and about 3% with prepared statements.",
                // The smallest scale that has the statement's row.
                numbers: &[
                    release("four-columns -s 21 -M simple", AROUND_ARRAYS, 1, gain(3.5)),
                    release("four-columns -s 21 -M prepared", AROUND_ARRAYS, 1, gain(3.0)),
                ],
            },
            Claim {
                text: "With arrays, new lists are still half of the time spent under palloc.",
                numbers: &[
                    share(ARRAY_COUNTS, "lists' share of the number of pallocs", by_lists, 50.0),
                    share("real-select-only", "lists' share of a whole transaction's pallocs", by_lists, 50.0),
                ],
            },
            Claim {
                text: "Nearly all that lists allocate is for making a new list.",
                numbers: &[Number {
                    claimed: between(90.0, 100.0),
                    ..share(ARRAY_COUNTS, "list pallocs that create or copy", for_new_lists, 100.0)
                }],
            },
        ],
    },
    Thread {
        number: "002",
        title: "The Generation context's chunk header (2022)",
        subject: None,
        claims: &[
            Claim {
                text: "With a smaller header and a search for the block, 15 sorts faster than 14 at nearly any work_mem.",
                numbers: &[
                    change("sort --work-mem 4MB --alloc aset-15,generation-search", "generation-search", FASTER),
                    change("sort --work-mem 32MB --alloc aset-15,generation-search", "generation-search", FASTER),
                    change("sort --work-mem 256MB --alloc aset-15,generation-search", "generation-search", FASTER),
                ],
            },
            Claim {
                text: "With a smaller header, a server sorts faster than 14 at nearly any work_mem. The first release with one is 16.",
                numbers: &[
                    release("sort --work-mem 4MB", AROUND_HEADERS, 2, FASTER),
                    release("sort --work-mem 32MB", AROUND_HEADERS, 2, FASTER),
                    release("sort --work-mem 256MB", AROUND_HEADERS, 2, FASTER),
                ],
            },
            Claim {
                text: "With the larger header, 15 is slower than 14 at some work_mem; the thread does not say which.",
                numbers: &[
                    release("sort --work-mem 4MB", AROUND_HEADERS, 1, NO_FIGURE),
                    release("sort --work-mem 32MB", AROUND_HEADERS, 1, NO_FIGURE),
                    release("sort --work-mem 256MB", AROUND_HEADERS, 1, NO_FIGURE),
                ],
            },
            Claim {
                text: "Remembering the last block found hurts more than it helps.",
                numbers: &[change(
                    "sort --work-mem 32MB --alloc generation-search,generation-search-cached",
                    "generation-search-cached",
                    SLOWER,
                )],
            },
        ],
    },
    Thread {
        number: "003",
        title: "Deferring a transaction's first allocations (2014)",
        subject: Some("Deferring some AtStart* allocations?"),
        claims: &[
            Claim {
                text: "Deferring them gains about 3.5% on a lookup by key.",
                numbers: &[change("select-only --xact eager,lazy", "lazy", gain(3.5))],
            },
            Claim {
                text: "Saving four pallocs cannot be measured; it would take a few hundred.",
                numbers: &[Number {
                    flags: "select-only --margin 0 --extra-pallocs 0,1,4,16,64,256",
                    reading: Reading::FewestPallocs,
                    claimed: Claimed { value: None, range: [Some(5.0), None] },
                }],
            },
        ],
    },
    Thread {
        number: "004",
        title: "palloc as a function (2013)",
        subject: Some(
            "[PATCH] unified frontend support for pg_malloc et al and palloc/pfree mulation (was xlogreader-v4)",
        ),
        claims: &[
            Claim {
                text: "On pgbench -S a function is as fast as the macro: it gains 0.12%, where runs vary by 0.3%.",
                numbers: &[change(
                    "select-only --list array --alloc aset-15 --palloc macro,function",
                    "function",
                    Claimed { value: Some(-0.12), ..between(-0.42, 0.18) },
                )],
            },
            Claim {
                text: "On WAL decoding the function is about 1.2% faster.",
                numbers: &[change("queue --list array --alloc aset-15 --palloc macro,function", "function", gain(1.2))],
            },
        ],
    },
];

fn lists_of(profile: &Profile, shortest: usize, longest: usize) -> f64 {
    let lists = |lengths: std::ops::RangeInclusive<usize>| {
        profile.lengths.iter().filter(|row| lengths.contains(&row.length)).map(|row| row.lists).sum::<f64>()
    };
    100.0 * lists(shortest..=longest) / lists(0..=usize::MAX)
}

fn saved_by_eight_cells(Profile { layouts, .. }: &Profile) -> f64 {
    let pallocs = |list| layouts.iter().filter(|layout| layout.list == list).map(|layout| layout.pallocs).sum::<f64>();
    100.0 * (1.0 - pallocs("prealloc8") / pallocs("cons"))
}

fn by_lists(Profile { total, .. }: &Profile) -> f64 {
    100.0 * total.list_pallocs / total.pallocs
}

fn for_new_lists(Profile { total, sites, .. }: &Profile) -> f64 {
    let made = sites.iter().filter(|site| site.by_list && matches!(site.kind.as_str(), "create" | "copy"));
    100.0 * made.map(|site| site.pallocs).sum::<f64>() / total.list_pallocs
}
