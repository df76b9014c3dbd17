//! The choices that are made at run time.

use std::fmt;

use pgloop_memory::{Allocator, Tuning};

/// A stage of the front end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Text to raw tree.
    Parse,
    /// Raw tree to typed query.
    Analyze,
    /// Views, defaults and rules.
    Rewrite,
    /// Query to plan.
    #[default]
    Plan,
}

impl Stage {
    /// Every stage, in the order in which they run.
    pub const ALL: &'static [Stage] = &[Stage::Parse, Stage::Analyze, Stage::Rewrite, Stage::Plan];

    /// The value of `--stage`.
    pub const fn name(self) -> &'static str {
        match self {
            Stage::Parse => "parse",
            Stage::Analyze => "analyze",
            Stage::Rewrite => "rewrite",
            Stage::Plan => "plan",
        }
    }

    /// The stages up to and including this one.
    pub fn and_earlier(self) -> impl Iterator<Item = Stage> + Clone {
        Stage::ALL.iter().copied().take_while(move |stage| *stage <= self)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// When a transaction makes its four start-up allocations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Xact {
    /// On first use, as from 9.5.
    #[default]
    Lazy,
    /// Always, as before.
    Eager,
}

impl Xact {
    /// Both choices, the default first.
    pub const ALL: &'static [Xact] = &[Xact::Lazy, Xact::Eager];

    /// The value of `--xact`.
    pub const fn name(self) -> &'static str {
        match self {
            Xact::Lazy => "lazy",
            Xact::Eager => "eager",
        }
    }
}

impl fmt::Display for Xact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a loop can vary without being compiled again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// The last stage to run.
    pub stage: Stage,
    pub allocator: Allocator,
    pub tuning: Tuning,
    pub xact: Xact,
    /// Small pallocs added to each transaction.
    pub extra_pallocs: u32,
}
