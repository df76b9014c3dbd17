//! The statics that the build script makes from `data/`.

use std::borrow::Cow::Borrowed as B;

use pgloop_base::Oid as O;

use crate::table::{Buckets, Builtin};
use crate::*;

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));
