//! Names become slots when a script is loaded, so that running it looks nothing up.

use std::collections::HashMap;
use std::sync::Arc;

use pgloop_base::{Result, bail};

use super::value::Value;
use crate::Options;

pub(crate) fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The bytes of the variable name that `text` starts with.
pub(super) fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()).count()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(usize);

impl Slot {
    const CLIENT_ID: Slot = Slot(1);
    pub(super) const DEFAULT_SEED: Slot = Slot(3);
}

/// These take the first slots.
const AUTOMATIC: [&str; 4] = ["scale", "client_id", "random_seed", "default_seed"];

/// Every variable that the scripts or the flags mention.
#[derive(Clone, Debug)]
pub(crate) struct Names {
    slots: HashMap<String, Slot>,
    declarations: Arc<Vec<Declaration>>,
}

#[derive(Clone, Debug, Default)]
struct Declaration {
    name: String,
    /// The text of its `-D`, and its value if it has one.
    given: Option<(String, Option<Value>)>,
    is_assigned: bool,
}

impl Names {
    pub(crate) fn new(options: &Options) -> Self {
        let mut names = Names { slots: HashMap::new(), declarations: Arc::default() };
        for name in AUTOMATIC {
            names.slot(name);
        }
        for define in &options.defines {
            names.declare(&define.name).given = Some((define.value.clone(), Value::parse(&define.value)));
        }
        names
    }

    pub(super) fn slot(&mut self, name: &str) -> Slot {
        if let Some(&slot) = self.slots.get(name) {
            return slot;
        }
        let slot = Slot(self.declarations.len());
        Arc::make_mut(&mut self.declarations).push(Declaration { name: name.into(), ..Declaration::default() });
        self.slots.insert(name.into(), slot);
        slot
    }

    /// The slot of a variable that a `\set` changes.
    pub(super) fn assigned_slot(&mut self, name: &str) -> Slot {
        self.declare(name).is_assigned = true;
        self.slot(name)
    }

    fn declare(&mut self, name: &str) -> &mut Declaration {
        let slot = self.slot(name);
        &mut Arc::make_mut(&mut self.declarations)[slot.0]
    }

    pub(crate) fn gives_default_seed(&self) -> bool {
        self.declarations[Slot::DEFAULT_SEED.0].given.is_some()
    }

    /// A client's variables before its first transaction.
    pub(crate) fn variables(&self, options: &Options, client: usize, default_seed: u64) -> Variables {
        let mut automatic = [options.scale, client as i64, options.seed.0 as i64, default_seed as i64].into_iter();
        let initial = |declaration: &Declaration| match (automatic.next(), &declaration.given) {
            (_, Some(_)) => Binding::Given,
            (Some(value), None) => Binding::Set(Value::Int(value)),
            (None, None) => Binding::Undefined,
        };
        let bindings = self.declarations.iter().map(initial).collect();
        Variables { bindings, declarations: self.declarations.clone(), fetched: Vec::new() }
    }
}

/// One client's values.
#[derive(Clone, Debug)]
pub(crate) struct Variables {
    bindings: Vec<Binding>,
    declarations: Arc<Vec<Declaration>>,
    /// By slot, once a server has given any.
    fetched: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Binding {
    Undefined,
    /// It still has the text of its `-D`.
    Given,
    /// It has the text that a server gave.
    Fetched,
    Set(Value),
}

impl Variables {
    #[inline]
    pub(super) fn set(&mut self, slot: Slot, value: Value) {
        self.bindings[slot.0] = Binding::Set(value);
    }

    pub(super) fn binding(&mut self, slot: Slot) -> &mut Binding {
        &mut self.bindings[slot.0]
    }

    #[inline]
    pub(super) fn get(&self, slot: Slot) -> Result<Value> {
        match self.bindings[slot.0] {
            Binding::Set(value) => Ok(value),
            _ => self.given(slot),
        }
    }

    /// Gives a variable a server's value. One that no script mentions is never read.
    pub(super) fn store(&mut self, name: &str, text: String) {
        if let Some(slot) = self.declarations.iter().position(|declaration| declaration.name == name) {
            self.fetched.resize(self.bindings.len(), String::new());
            (self.bindings[slot], self.fetched[slot]) = (Binding::Fetched, text);
        }
    }

    /// The value as it would be pasted, if there is one.
    pub(super) fn text(&self, slot: Slot) -> Option<String> {
        let mut text = String::new();
        self.write(slot, &mut text);
        (self.bindings[slot.0] != Binding::Undefined).then_some(text)
    }

    #[inline]
    pub(super) fn name_if_undefined(&self, slot: Slot) -> Option<&str> {
        matches!(self.bindings[slot.0], Binding::Undefined).then(|| self.declarations[slot.0].name.as_str())
    }

    fn given(&self, slot: Slot) -> Result<Value> {
        let Declaration { name, given, .. } = &self.declarations[slot.0];
        let found = match self.bindings[slot.0] {
            Binding::Fetched => self.fetched.get(slot.0).map(|text| (text, Value::parse(text))),
            Binding::Given => given.as_ref().map(|(text, value)| (text, *value)),
            _ => None,
        };
        match found {
            Some((_, Some(value))) => Ok(value),
            Some((text, None)) => bail!(INVALID_TEXT_REPRESENTATION, "malformed variable \"{name}\" value: \"{text}\""),
            None => Err(pgloop_base::error!(UNDEFINED_PARAMETER, "undefined variable \"{name}\"")
                .with_hint(format!("Give it a value with \\set, or with -D {name}=VALUE."))),
        }
    }

    /// Writes the value, or `:name` if there is none.
    #[inline]
    pub(super) fn write(&self, slot: Slot, out: &mut String) {
        if let Binding::Set(value) = self.bindings[slot.0] {
            return value.write(out);
        }
        match &self.declarations[slot.0] {
            _ if self.bindings[slot.0] == Binding::Fetched => out.push_str(&self.fetched[slot.0]),
            Declaration { given: Some((text, _)), .. } => out.push_str(text),
            Declaration { name, .. } => out.extend([":", name]),
        }
    }

    /// Forgets all that may differ between two clients or two transactions.
    pub(crate) fn keep_constants(&mut self) {
        for (binding, declaration) in self.bindings.iter_mut().zip(self.declarations.iter()) {
            if declaration.is_assigned {
                *binding = Binding::Undefined;
            }
        }
        self.bindings[Slot::CLIENT_ID.0] = Binding::Undefined;
    }
}
