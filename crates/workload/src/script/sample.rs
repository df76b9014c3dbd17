//! Gives every statement of a script a text and a search path, also those that the first pass does not reach.
//!
//! The steps that the first pass reaches run as they would. The others run on the side: they draw from another
//! stream, their failures do not count, and when their branch ends the variables get their values back.
//! A variable that had none keeps its new one, for the sake of later branches that are not taken either.

use std::collections::HashSet;

use super::variables::{Binding, Slot};
use super::{State, Step};
use crate::search_path::{PathSetting, UnknownPath};
use crate::words::is_query;
use crate::workload::Contents;
use crate::{ScriptError, Warning};

const VARYING_PATH: &str = "this search_path may differ between passes, and every pass gets that of the first";
const LASTING_PATH: &str = "every pass runs this under --search-path, where pgbench's later passes would have the path \
    that the script sets below";

pub(crate) fn sample(
    steps: &[Step],
    state: &mut State,
    executes: bool,
    contents: &mut Contents,
) -> Result<(), ScriptError> {
    let mut buffer = String::new();
    let mut next_reached = 0;
    let mut reached_stream = state.random.clone();
    let (mut path, mut side_path) = (PathSetting::default(), None);
    let (mut has_set_path, mut early_query) = (false, None);
    let mut undefined = HashSet::new();
    let mut overwritten: Vec<(Slot, Binding)> = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let is_reached = position == next_reached;
        if is_reached {
            (next_reached, side_path) = (next_reached + 1, None);
            state.random = reached_stream.clone();
            for (slot, binding) in overwritten.drain(..).rev().filter(|(_, old)| *old != Binding::Undefined) {
                *state.variables.binding(slot) = binding;
            }
        } else if let Step::Set { slot, .. } | Step::Draw { slot, .. } = step {
            overwritten.push((*slot, *state.variables.binding(*slot)));
        }
        match step {
            Step::Send { statement, template, is_joined, varies } => {
                let path = if is_reached { &mut path } else { side_path.get_or_insert_with(|| path.clone()) };
                let statement = &mut contents.statements[*statement];
                statement.text = template.fill(&state.variables, &mut buffer).into();
                template.bind(&state.variables, &mut statement.parameters);
                if let Some(name) = template.undefined(&state.variables)
                    && !executes
                    && undefined.insert(name.to_owned())
                {
                    let message =
                        format!(":{name} has no value, so its statements get generic plans; give -D {name}=VALUE");
                    contents.warnings.push(Warning { origin: statement.origin.clone(), message });
                }
                statement.search_path.clone_from(path.current());
                let sets_path = path.follow(&statement.text, &|_| None);
                has_set_path |= matches!(sets_path, Ok(true));
                if !has_set_path && early_query.is_none() && is_query(&statement.text) {
                    early_query = Some(statement.origin.clone());
                }
                let warning = match sets_path {
                    Err(UnknownPath) => Some(UnknownPath::WARNING),
                    Ok(sets_path) => (sets_path && *varies).then_some(VARYING_PATH),
                };
                let origin = || statement.origin.clone();
                contents.warnings.extend(warning.map(|message| Warning { origin: origin(), message: message.into() }));
                if !is_joined {
                    path.end_message();
                }
            }
            Step::Draw { slot, first, span } => state.draw(*slot, *first, *span),
            Step::Set { slot, command } => match state.assign(*slot, command) {
                Err(error) if is_reached => return Err(error),
                _ => {}
            },
            Step::Exchange(_) => {}
            Step::JumpUnless { .. } | Step::Jump { .. } if !is_reached => {}
            Step::JumpUnless { command, .. } if command.evaluate(state)?.is_true() => {}
            Step::JumpUnless { target, .. } | Step::Jump { target } => next_reached = *target,
        }
        if is_reached {
            reached_stream = state.random.clone();
        }
    }
    if let Some(origin) = early_query.filter(|_| path.current().is_some()) {
        contents.warnings.push(Warning { origin, message: LASTING_PATH.into() });
    }
    state.random = reached_stream;
    Ok(())
}
