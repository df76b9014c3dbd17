//! One call and its site, as a short text: `palloc 12 0 64`.

use std::fmt;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Call;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    /// A place in the trace's sites.
    pub site: u32,
    pub call: Call,
}

impl Event {
    fn parse(text: &str) -> Option<Event> {
        let mut words = text.split(' ');
        let (name, mut number) = (words.next()?, || words.next()?.parse().ok());
        let site = number()?;
        let call = match name {
            "create" => Call::Create { context: number()? },
            "reset" => Call::Reset { context: number()? },
            "delete" => Call::Delete { context: number()? },
            "palloc" => Call::Palloc { context: number()?, size: number()? },
            "palloc0" => Call::Palloc0 { context: number()?, size: number()? },
            "repalloc" => Call::Repalloc { chunk: number()?, size: number()? },
            "pfree" => Call::Pfree { chunk: number()? },
            _ => return None,
        };
        words.next().is_none().then_some(Event { site, call })
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let site = self.site;
        match self.call {
            Call::Create { context } => write!(f, "create {site} {context}"),
            Call::Reset { context } => write!(f, "reset {site} {context}"),
            Call::Delete { context } => write!(f, "delete {site} {context}"),
            Call::Palloc { context, size } => write!(f, "palloc {site} {context} {size}"),
            Call::Palloc0 { context, size } => write!(f, "palloc0 {site} {context} {size}"),
            Call::Repalloc { chunk, size } => write!(f, "repalloc {site} {chunk} {size}"),
            Call::Pfree { chunk } => write!(f, "pfree {site} {chunk}"),
        }
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Event::parse(&text).ok_or_else(|| D::Error::custom("expected an event, such as \"palloc 12 0 64\""))
    }
}
