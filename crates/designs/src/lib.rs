//! The `list-*` and `palloc-forms` features go in, and the timed copies of the front end come out.
//!
//! Internal to `pgloop`. It is a crate so that the copies compile beside the command line, and not again with it.
//!
//! # Invariants
//! - Nothing else reads those features.
//! - A constant's copies are compiled in the crate that uses it: [`compiled`]'s here, and [`CONTROL`]'s in the caller.
#![forbid(unsafe_code)]

use pgloop_driver::FrontEnd;
use pgloop_list::{Layout, Salted, Using, layouts};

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

        /// The twin of each of `WITH_FUNCTION`. Only what [`CONTROL`] takes from here is compiled.
        #[cfg(any($(feature = $default_feature,)+ $(feature = $feature),+))]
        const SALTED: &[FrontEnd] = &[
            $(#[cfg(feature = $default_feature)] FrontEnd::of::<Using<Salted<layouts::$default>>>(),)+
            $(#[cfg(feature = $feature)] FrontEnd::of::<Using<Salted<layouts::$layout>>>(),)+
        ];

        #[cfg(not(any($(feature = $default_feature,)+ $(feature = $feature),+)))]
        const SALTED: &[FrontEnd] = &[$(FrontEnd::of::<Using<Salted<layouts::$default>>>()),+];
    };
}

layouts! {
    default: "list-cons" Cons, "list-array" Array, "list-slim" Slim;
    others:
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

/// A second copy of the first layout, if `compare` has different code to compare.
pub const CONTROL: Option<FrontEnd> =
    if WITH_FUNCTION.len() + WITH_OTHER_FORMS.len() > 1 { Some(SALTED[0]) } else { None };

/// Those that the features ask for.
#[inline(never)]
pub fn compiled() -> Vec<FrontEnd> {
    [WITH_FUNCTION, WITH_OTHER_FORMS].concat()
}
