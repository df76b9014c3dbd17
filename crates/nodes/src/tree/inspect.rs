//! Reflection, so that printers are written once and are not compiled for each layout.

use crate::prelude::*;

/// A part of a tree, seen without its type.
pub trait Inspect {
    /// What it is.
    fn view(&self) -> View<'_>;

    /// Calls `each` with a node's fields and their names, or with a list's items and empty names.
    ///
    /// A caller that recurses does so through [`guard`].
    fn children(&self, _each: &mut dyn FnMut(&'static str, &dyn Inspect)) {}

    /// Calls `show` with what stands for this value as the field `name`: itself, or a cell's content.
    fn present(&self, name: &'static str, show: &mut dyn FnMut(&'static str, &dyn Inspect))
    where
        Self: Sized,
    {
        show(name, self);
    }
}

/// What a part of a tree is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View<'a> {
    /// `None`, or an empty list or set.
    Absent,
    Bool(bool),
    Int(i64),
    Float(f64),
    Char(char),
    Text(&'a str),
    /// A variant that has no fields.
    Symbol(&'static str),
    Location(Location),
    /// `tagged` says that it was reached through a family, where another type of node could have stood.
    Node {
        name: &'static str,
        tagged: bool,
    },
    List,
}

macro_rules! inspect_scalars {
    ($($($scalar:ty),+ => |$value:ident| $view:expr;)*) => {$($(
        impl Inspect for $scalar {
            fn view(&self) -> View<'_> {
                let $value = *self;
                $view
            }
        }
    )+)*};
}
inspect_scalars! {
    bool => |value| View::Bool(value);
    char => |value| View::Char(value);
    u8, i16, u16, i32, u32 => |value| View::Int(value.into());
    i64 => |value| View::Int(value);
    u64, usize => |value| View::Int(value as i64);
    f64 => |value| View::Float(value);
    Oid => |value| View::Int(value.0.into());
    Location => |value| View::Location(value);
    &str => |value| View::Text(value);
    Str<'_> => |value| View::Text(value.as_str());
}

impl<T: Inspect> Inspect for &T {
    fn view(&self) -> View<'_> {
        T::view(self)
    }

    fn children(&self, each: &mut dyn FnMut(&'static str, &dyn Inspect)) {
        T::children(self, each);
    }
}

impl<T: Inspect> Inspect for Option<T> {
    fn view(&self) -> View<'_> {
        self.as_ref().map_or(View::Absent, T::view)
    }

    fn children(&self, each: &mut dyn FnMut(&'static str, &dyn Inspect)) {
        if let Some(value) = self {
            T::children(value, each);
        }
    }
}

/// A cell's content cannot be borrowed, so a node shows its cells through [`present`](Inspect::present).
impl<T: Copy + Inspect> Inspect for Cell<T> {
    fn view(&self) -> View<'_> {
        View::Absent
    }

    fn present(&self, name: &'static str, show: &mut dyn FnMut(&'static str, &dyn Inspect)) {
        show(name, &self.get());
    }
}

macro_rules! inspect_sequences {
    ($([$($generics:tt)*] $sequence:ty;)*) => {$(
        impl<$($generics)*> Inspect for $sequence {
            fn view(&self) -> View<'_> {
                if self.is_empty() { View::Absent } else { View::List }
            }

            fn children(&self, each: &mut dyn FnMut(&'static str, &dyn Inspect)) {
                self.iter().for_each(|item| each("", &item));
            }
        }
    )*};
}
inspect_sequences! {
    [T: Item + Inspect, D: Design] List<'_, T, D>;
    [T: Item + Inspect, D: Design] ListVar<'_, T, D>;
    [T: Inspect] &[T];
    [] Bitset<'_>;
}
