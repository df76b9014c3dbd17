//! A described plan, and its two printed forms.

use std::fmt::{self, Display, Formatter};

use pgloop_base::guard;
use pgloop_nodes::plan::Estimate;
use serde::ser::{Serialize, SerializeMap, Serializer};

/// A plan in words. It displays as EXPLAIN's text, and serializes as one member of the array that `FORMAT JSON` gives.
#[derive(Clone, Debug, Default)]
pub struct Explained {
    /// Parents come before their children. Being flat, a deep plan is dropped without recursion.
    pub(super) steps: Vec<Step>,
}

/// One node.
#[derive(Clone, Debug, Default)]
pub(super) struct Step {
    /// The place after its last descendant.
    pub end: usize,
    /// Its first line in the text form, without costs.
    pub title: String,
    /// `InitPlan 1`, `CTE name` and the like.
    pub subplan_name: Option<String>,
    /// What the title says, as the JSON form has it.
    pub identity: Properties,
    pub estimate: Option<Estimate>,
    pub details: Properties,
}

pub(super) type Properties = Vec<(&'static str, Value)>;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(String),
    /// The text form shows it only if it is set.
    Flag(bool),
    List(Vec<String>),
    /// The text form gives each a line, with no label, and the JSON form has its properties.
    Tables(Vec<(String, Properties)>),
    GroupingSets(Vec<GroupingPass>),
    /// One line of the text form, for which the JSON form has several properties.
    Joined(String, Properties),
}

/// The grouping sets that one order of the input, or one hash table, serves.
#[derive(Clone, Debug)]
pub(super) struct GroupingPass {
    pub sort_key: Vec<String>,
    pub hashed: bool,
    pub sets: Vec<Vec<String>>,
}

impl<T: Into<String>> From<T> for Value {
    fn from(text: T) -> Self {
        Value::Text(text.into())
    }
}

impl Display for Explained {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // For each open node: where it ends, and the indent of its details.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for (at, step) in self.steps.iter().enumerate() {
            while open.pop_if(|(end, _)| *end <= at).is_some() {}
            let mut indent = open.last().map_or(0, |&(_, indent)| indent);
            if let Some(name) = &step.subplan_name {
                line(f, indent, format_args!("{name}\n"))?;
                indent += 2;
            }
            let arrow = if at == 0 { "" } else { "->  " };
            line(f, indent, format_args!("{arrow}{}", step.title))?;
            if let Some(Estimate { startup_cost, total_cost, rows, width }) = step.estimate {
                write!(f, "  (cost={startup_cost:.2}..{total_cost:.2} rows={rows:.0} width={width})")?;
            }
            writeln!(f)?;
            indent += arrow.len() + 2;
            step.details.iter().try_for_each(|(label, value)| write_detail(f, indent, label, value))?;
            open.push((step.end, indent));
        }
        Ok(())
    }
}

/// A format's own width stops at 65,535, which a deep plan passes.
fn line(f: &mut Formatter<'_>, indent: usize, text: fmt::Arguments<'_>) -> fmt::Result {
    f.write_str(&" ".repeat(indent))?;
    f.write_fmt(text)
}

fn write_detail(f: &mut Formatter<'_>, indent: usize, label: &str, value: &Value) -> fmt::Result {
    match value {
        Value::Text(text) | Value::Joined(text, _) => line(f, indent, format_args!("{label}: {text}\n")),
        Value::Flag(true) => line(f, indent, format_args!("{label}: true\n")),
        Value::Flag(false) => Ok(()),
        Value::List(items) => line(f, indent, format_args!("{label}: {}\n", items.join(", "))),
        Value::Tables(tables) => tables.iter().try_for_each(|(text, _)| line(f, indent, format_args!("{text}\n"))),
        Value::GroupingSets(passes) => passes.iter().try_for_each(|pass| write_pass(f, indent, pass)),
    }
}

fn write_pass(f: &mut Formatter<'_>, mut indent: usize, pass: &GroupingPass) -> fmt::Result {
    if !pass.sort_key.is_empty() {
        line(f, indent, format_args!("Sort Key: {}\n", pass.sort_key.join(", ")))?;
        indent += 2;
    }
    let label = if pass.hashed { "Hash Key" } else { "Group Key" };
    pass.sets.iter().try_for_each(|set| {
        let keys = if set.is_empty() { "()".to_owned() } else { set.join(", ") };
        line(f, indent, format_args!("{label}: {keys}\n"))
    })
}

impl Serialize for Explained {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("Plan", Subtree { steps: &self.steps, root: 0 })])
    }
}

#[derive(Clone, Copy)]
struct Subtree<'a> {
    steps: &'a [Step],
    root: usize,
}

impl Serialize for Subtree<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let Some(step) = self.steps.get(self.root) else { return map.end() };
        step.identity.iter().try_for_each(|(label, value)| map.serialize_entry(label, value))?;
        if let Some(estimate) = step.estimate {
            // The digits of the text form, in which 0.125 is 0.12.
            let cents = |cost: f64| format!("{cost:.2}").parse().unwrap_or(cost);
            map.serialize_entry("Startup Cost", &cents(estimate.startup_cost))?;
            map.serialize_entry("Total Cost", &cents(estimate.total_cost))?;
            match estimate.rows.round_ties_even() {
                rows if rows < u64::MAX as f64 => map.serialize_entry("Plan Rows", &(rows as u64))?,
                rows => map.serialize_entry("Plan Rows", &rows)?,
            }
            map.serialize_entry("Plan Width", &estimate.width)?;
        }
        map.serialize_entry("Disabled", &false)?;
        let mut details = step.details.iter().flat_map(|detail| match &detail.1 {
            Value::Joined(_, parts) => parts.as_slice(),
            _ => std::slice::from_ref(detail),
        });
        details.try_for_each(|(label, value)| map.serialize_entry(label, value))?;
        let within = |at: usize| (at < step.end).then_some(Subtree { root: at, ..*self });
        let children: Vec<_> =
            std::iter::successors(within(self.root + 1), |child| within(self.steps[child.root].end)).collect();
        if !children.is_empty() {
            guard(|| map.serialize_entry("Plans", &children))?;
        }
        map.end()
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Text(text) | Value::Joined(text, _) => text.serialize(serializer),
            Value::Flag(flag) => flag.serialize(serializer),
            Value::List(items) => items.serialize(serializer),
            Value::Tables(tables) => serializer.collect_seq(tables.iter().map(|(_, facts)| Object(facts))),
            Value::GroupingSets(passes) => passes.serialize(serializer),
        }
    }
}

struct Object<'a>(&'a Properties);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(label, value)| (label, value)))
    }
}

impl Serialize for GroupingPass {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if !self.sort_key.is_empty() {
            map.serialize_entry("Sort Key", &self.sort_key)?;
        }
        map.serialize_entry(if self.hashed { "Hash Keys" } else { "Group Keys" }, &self.sets)?;
        map.end()
    }
}
