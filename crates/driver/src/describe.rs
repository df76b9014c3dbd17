//! Tells the schema loader the columns of a view.

use crate::FrontEnd;

/// A front end, as the schema loader sees it.
pub struct Describer(pub FrontEnd);
