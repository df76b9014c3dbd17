//! Statements with variables in them. As in pgbench this is plain text: quotes and comments hide nothing.

use std::fmt::Write;
use std::ops::Range;

use pgloop_base::{Location, Result, bail, error};
use pgloop_parser::split::{Token, tokens};

use super::variables::{Names, Slot, Variables, name_length};
use crate::Parameters;

/// pgbench's limit under `-M extended` and `-M prepared`.
const MAX_VARIABLE_PARAMETERS: usize = 255;

#[derive(Clone, Debug)]
pub(crate) struct Template {
    /// Each variable, with the text before it.
    holes: Box<[(Box<str>, Slot)]>,
    tail: Box<str>,
    /// The variables that became `$n`.
    parameters: Box<[Slot]>,
    /// Whether the text has `$n` of its own, which get no values.
    has_own_parameters: bool,
}

impl Template {
    /// Values will be pasted in.
    pub(super) fn with_holes(text: &str, names: &mut Names) -> Self {
        let mut end = 0;
        let hole = |range: Range<usize>| {
            let before = &text[std::mem::replace(&mut end, range.end)..range.start];
            (before.into(), names.slot(&text[range.start + 1..range.end]))
        };
        let holes = references(text).map(hole).collect();
        Template { holes, tail: text[end..].into(), parameters: Box::default(), has_own_parameters: false }
    }

    /// Each mention of a variable is a new `$n`, numbered after those that the text already has.
    pub(super) fn with_parameters(text: &str, names: &mut Names) -> Result<Self> {
        let written = tokens(text).filter(|(token, _)| *token == Token::Parameter);
        let highest = written.filter_map(|(_, range)| text[range][1..].parse::<u32>().ok()).max().unwrap_or(0);
        refuse_hidden_variable(text)?;
        let mut tail = String::with_capacity(text.len());
        let mut end = 0;
        for (count, range) in references(text).enumerate() {
            if count == MAX_VARIABLE_PARAMETERS {
                bail!(PROGRAM_LIMIT_EXCEEDED, at Location::new(range.start),
                    "statement has too many arguments (maximum is {MAX_VARIABLE_PARAMETERS})");
            }
            let _ = write!(tail, "{}${}", &text[end..range.start], highest as usize + count + 1);
            end = range.end;
        }
        tail.push_str(&text[end..]);
        let parameters = references(text).map(|range| names.slot(&text[range.start + 1..range.end])).collect();
        Ok(Template { holes: Box::default(), tail: tail.into(), parameters, has_own_parameters: highest > 0 })
    }

    pub(super) fn has_variables_after_parameters(&self) -> bool {
        self.has_own_parameters && !self.parameters.is_empty()
    }

    pub(super) fn has_holes(&self) -> bool {
        !self.holes.is_empty()
    }

    pub(super) fn parameters(&self, variables: &Variables) -> Vec<Option<String>> {
        self.parameters.iter().map(|&slot| variables.text(slot)).collect()
    }

    /// Gives `values` those of all parameters, or none if one lacks its value.
    #[inline]
    pub(super) fn bind(&self, variables: &Variables, values: &mut Parameters) {
        values.clear();
        if !self.has_own_parameters && self.undefined(variables).is_none() {
            self.parameters.iter().for_each(|&slot| values.push(|text| variables.write(slot, text)));
        }
    }

    /// The name of the first parameter's variable that has no value.
    #[inline]
    pub(super) fn undefined<'v>(&self, variables: &'v Variables) -> Option<&'v str> {
        self.parameters.iter().find_map(|&slot| variables.name_if_undefined(slot))
    }

    #[inline]
    pub(super) fn fill<'t>(&'t self, variables: &Variables, buffer: &'t mut String) -> &'t str {
        if self.holes.is_empty() {
            return &self.tail;
        }
        buffer.clear();
        for (before, slot) in &self.holes {
            buffer.push_str(before);
            variables.write(*slot, buffer);
        }
        if !self.tail.is_empty() {
            buffer.push_str(&self.tail);
        }
        buffer
    }
}

/// pgbench sends a value for a variable in quotes or in a comment too, where the server sees no parameter.
fn refuse_hidden_variable(text: &str) -> Result<()> {
    let mut hiding = tokens(text).filter(|(token, _)| matches!(token, Token::Quoted | Token::Comment));
    let hidden = hiding.find_map(|(_, outer)| Some((outer.start, references(&text[outer]).next()?)));
    let Some((offset, inner)) = hidden else { return Ok(()) };
    let error = error!(PROTOCOL_VIOLATION, at Location::new(offset + inner.start),
        "variable {} is in quotes or in a comment, where it cannot be a parameter", &text[offset..][inner]);
    Err(error.with_hint("pgbench aborts on this too. Take it out of them, or use -M simple."))
}

/// Each `:name` that does not follow another colon.
fn references(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(':').filter_map(move |(colon, _)| {
        let length = name_length(&text[colon + 1..]);
        (length > 0 && !text[..colon].ends_with(':')).then_some(colon..colon + 1 + length)
    })
}
