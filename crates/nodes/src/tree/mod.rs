//! What can be done to any tree: copy, flatten, compare, inspect and print it; and to an analyzed one: walk and mutate it.

mod copy;
mod equal;
mod family;
mod flat;
mod inspect;
mod print;
mod walk;

pub use copy::CopyTo;
pub use equal::Equal;
#[doc(hidden)]
pub use family::Pointer;
pub use flat::{Flat, FlatReader, FlatWriter};
pub use inspect::{Inspect, View};
pub use print::{to_json, to_text};
pub use walk::{
    CONTINUE, Flow, Mutator, STOP, Step, Visitor, Walk, any, replace, replace_deep, try_replace, visit, visit_deep,
};
