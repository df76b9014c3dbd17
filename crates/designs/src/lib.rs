//! The `list-*` and `palloc-forms` features go in, and the designs that they choose come out, as constants.
//!
//! Internal to `pgloop`.
//!
//! # Invariants
//! - Nothing else reads those features.
//! - No front end is compiled here: a constant's is compiled in the crate that uses it, which is one of `pgloop-copies`.
#![forbid(unsafe_code)]

pub use pgloop_driver::FrontEnd;
use pgloop_list::{Layout, Using, layouts};

/// The crates that `pgloop-copies` has room in.
pub const MAX_COPIES: usize = 18;

macro_rules! layouts {
    (default: $($default_feature:literal $default:ident),+; others: $($feature:literal $layout:ident),+) => {
        /// The name and summary of every layout that has a feature, compiled in or not.
        pub const KNOWN_LAYOUTS: &[(&str, &str)] = &[
            $((layouts::$default::NAME, layouts::$default::SUMMARY),)+
            $((layouts::$layout::NAME, layouts::$layout::SUMMARY),)+
        ];

        #[cfg(any($(feature = $default_feature,)+ $(feature = $feature),+))]
        const WITH_FUNCTION: &[FrontEnd] = &[
            $(#[cfg(feature = $default_feature)] FrontEnd::of::<Using<layouts::$default>>(),)+
            $(#[cfg(feature = $feature)] FrontEnd::of::<Using<layouts::$layout>>(),)+
        ];

        #[cfg(not(any($(feature = $default_feature,)+ $(feature = $feature),+)))]
        const WITH_FUNCTION: &[FrontEnd] = &[$(FrontEnd::of::<Using<layouts::$default>>()),+];
    };
}

layouts! {
    default: "list-cons" Cons, "list-array" Array, "list-slim" Slim;
    others:
        "list-array-split" ArraySplit,
        "list-array-small" ArraySmall,
        "list-first-cell" FirstCell,
        "list-sized" SizedList,
        "list-blocks" Blocks,
        "list-prealloc4" Prealloc4,
        "list-prealloc8" Prealloc8,
        "list-prealloc16" Prealloc16,
        "list-prealloc32" Prealloc32,
        "list-prealloc8-slowcopy" Prealloc8SlowCopy,
        "list-prealloc8-grow" Prealloc8Grow
}

#[cfg(feature = "palloc-forms")]
const WITH_OTHER_FORMS: &[FrontEnd] = &[
    FrontEnd::of::<Using<layouts::Array, pgloop_memory::Macro>>(),
    FrontEnd::of::<Using<layouts::Array, pgloop_memory::Inline>>(),
    FrontEnd::of::<Using<layouts::Slim, pgloop_memory::Macro>>(),
    FrontEnd::of::<Using<layouts::Slim, pgloop_memory::Inline>>(),
];

#[cfg(not(feature = "palloc-forms"))]
const WITH_OTHER_FORMS: &[FrontEnd] = &[];

/// The layouts with today's palloc, and then the other forms.
pub const CHOSEN: [Option<FrontEnd>; MAX_COPIES] = {
    let (mut chosen, mut at) = ([None; MAX_COPIES], 0);
    while at < WITH_FUNCTION.len() + WITH_OTHER_FORMS.len() {
        chosen[at] = Some(match at.checked_sub(WITH_FUNCTION.len()) {
            None => WITH_FUNCTION[at],
            Some(other) => WITH_OTHER_FORMS[other],
        });
        at += 1;
    }
    chosen
};

/// The first again, if there is different code to compare.
pub const CONTROL: Option<FrontEnd> = if cfg!(feature = "control") && CHOSEN[1].is_some() { CHOSEN[0] } else { None };

/// Compiles one of this crate's constants in the calling crate.
#[macro_export]
macro_rules! compile {
    ($($constant:tt)+) => {
        #[inline(never)]
        pub fn front_end() -> Option<$crate::FrontEnd> {
            const { $crate::$($constant)+ }
        }
    };
}
