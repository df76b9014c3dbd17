use std::fmt;

/// The identifier of a catalog object. Built-in objects have the numbers that a server gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(pub u32);

impl Oid {
    /// No object.
    pub const INVALID: Oid = Oid(0);

    /// Whether this names an object.
    #[inline]
    pub const fn is_valid(self) -> bool {
        self.0 != 0
    }

    /// `None` in place of [`Oid::INVALID`].
    #[inline]
    pub const fn valid(self) -> Option<Oid> {
        if self.is_valid() { Some(self) } else { None }
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
