//! Turns the pieces of a script into steps.

use std::borrow::Cow;
use std::collections::HashSet;

use pgloop_base::{Error, Location, Origin, Result, SourceFile, bail, error};
use pgloop_grammar::pgbench::Rule;
use pgloop_parser::split::{Ending, PieceKind, Token, split_script, tokens};

use super::execute::{Directive, Exchange};
use super::template::Template;
use super::{Command, Names, Step, is_variable_name, parse};
use crate::held::{Held, Prepared};
use crate::words::parameters;
use crate::workload::Contents;
use crate::{LoadError, Options, QueryMode, ScriptError, Statement, Warning};

/// psql's commands that change neither which statements a file holds nor their text.
const PSQL_COMMANDS: [&str; 14] =
    ["a", "c", "connect", "echo", "g", "gx", "o", "pset", "qecho", "restrict", "t", "timing", "unrestrict", "x"];
/// psql's settings, whose values are words and not expressions.
const PSQL_SETTINGS: [&str; 6] = ["AUTOCOMMIT", "ECHO", "ON_ERROR_ROLLBACK", "ON_ERROR_STOP", "QUIET", "VERBOSITY"];

/// Adds the script's statements to `contents`, without their texts, which [`sample`](super::sample) gives.
pub(crate) fn compile(
    source: &SourceFile,
    options: &Options,
    names: &mut Names,
    contents: &mut Contents,
) -> Result<Vec<Step>, LoadError> {
    let (steps, open_ifs, warned, follows_sql, open_begin, open_pipeline, prepared) = Default::default();
    let mut compiler = Compiler {
        options,
        names,
        contents,
        steps,
        open_ifs,
        warned,
        follows_sql,
        open_begin,
        open_pipeline,
        prepared,
    };
    let mut lines = source.lines();
    let mut is_empty = true;
    for piece in split_script(&source.text) {
        let origin = lines.origin(piece.range.start);
        let text = &source.text[piece.range];
        let result = match piece.kind {
            PieceKind::Statement(ending) => compiler.statement(text, ending, &origin),
            PieceKind::Command => compiler.command(text, &origin),
            PieceKind::Comment | PieceKind::CopyData => continue,
        };
        result.map_err(|error| ScriptError::new(error, text, &origin))?;
        compiler.follows_sql = piece.kind != PieceKind::Command;
        is_empty = false;
    }
    if is_empty {
        return Err(LoadError::File { file: source.name.clone(), cause: "the file holds no statements".into() });
    }
    Ok(compiler.finish()?)
}

struct Compiler<'a> {
    options: &'a Options,
    names: &'a mut Names,
    contents: &'a mut Contents,
    steps: Vec<Step>,
    open_ifs: Vec<OpenIf>,
    /// Each warning is given once for a file.
    warned: HashSet<String>,
    follows_sql: bool,
    open_begin: Option<Origin>,
    open_pipeline: Option<Origin>,
    prepared: Prepared,
}

struct OpenIf {
    origin: Origin,
    /// The test that skips the current branch; there is none after `\else`.
    test: Option<usize>,
    /// The jumps that end the earlier branches.
    exits: Vec<usize>,
}

impl Compiler<'_> {
    fn finish(mut self) -> Result<Vec<Step>, ScriptError> {
        if let Some(open) = self.open_ifs.last() {
            return Err(ScriptError::new(error!(SYNTAX_ERROR, "\\if without matching \\endif"), "", &open.origin));
        }
        if let Some(origin) = &self.open_pipeline {
            let error = error!(SYNTAX_ERROR, "\\startpipeline without matching \\endpipeline");
            return Err(ScriptError::new(error, "", origin));
        }
        if let Some(origin) = self.open_begin.take() {
            self.warn(&origin, "the script ends inside this transaction, where pgbench would abort".into());
        }
        Ok(self.steps)
    }

    fn statement(&mut self, text: &str, ending: Ending, origin: &Origin) -> Result<()> {
        let mut text = unescape_colons(text);
        // A server that executes a script needs its cursors and prepared statements.
        if let Some(Held { offset, text: query }) = self.prepared.follow(&text).filter(|_| !self.options.executes) {
            if offset == 0 && parameters(&query).next().is_some() {
                self.warn(
                    origin,
                    "EXECUTE stands for the prepared query with a generic plan, whatever its arguments".into(),
                );
            }
            // So lines and positions still count from the statement's first token.
            let blank = text[..offset].chars().map(|c| if c == '\n' { c } else { ' ' });
            text = blank.chain(query.chars()).collect();
        }
        let template = match self.options.mode {
            QueryMode::Simple => Template::with_holes(&text, self.names),
            mode if ending == Ending::Joined => {
                let error = error!(SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
                return Err(error.with_hint(format!("Under -M {mode}, write ; in place of \\;.")));
            }
            _ => Template::with_parameters(&text, self.names)?,
        };
        if template.has_variables_after_parameters() {
            self.warn(origin, "variables are numbered after the statement's own $n, and it gets a generic plan".into());
        }
        match text.split(|c: char| !c.is_ascii_alphabetic()).next().map(str::to_ascii_lowercase).as_deref() {
            Some("begin" | "start") => self.open_begin = Some(origin.clone()),
            Some("commit" | "end" | "rollback" | "abort" | "prepare") => self.open_begin = None,
            _ => {}
        }
        if self.options.executes && ending == Ending::Joined {
            self.steps.push(Step::Exchange(Box::new(Exchange::Direct(Directive::Join))));
        }
        let is_joined = ending == Ending::Joined || self.open_pipeline.is_some();
        let varies = !self.open_ifs.is_empty() || template.has_holes();
        self.steps.push(Step::Send { statement: self.contents.statements.len(), template, is_joined, varies });
        self.contents.statements.push(Statement::new(origin.clone(), String::new()));
        Ok(())
    }

    fn command(&mut self, text: &str, origin: &Origin) -> Result<()> {
        let words: Vec<_> = parse::tokens(Rule::words, text)?.filter(|token| token.as_rule() != Rule::EOI).collect();
        let name = words[0].as_str()[1..].to_ascii_lowercase();
        let argument = |position: usize| words.get(position).map(|word| word.as_str());
        if tokens(text).any(|(_, range)| {
            text[range.clone()].eq_ignore_ascii_case("permute") && text[range.end..].trim_start().starts_with('(')
        }) {
            self.warn(origin, "permute is a seeded bijection, but not the one that pgbench computes".into());
        }
        let at_most = |count: usize| match words.get(count + 1) {
            Some(extra) => bail!(SYNTAX_ERROR, at parse::location(extra), "unexpected argument in command \\{name}"),
            None => Ok(()),
        };
        let skipped = match name.as_str() {
            "set" => match self.assignment(text, origin) {
                Err(_) if argument(1).is_some_and(|name| PSQL_SETTINGS.contains(&name)) => {
                    "it sets one of psql's options"
                }
                result => return result,
            },
            "if" | "elif" => return self.test(&name, text, origin),
            "else" => return at_most(0).and_then(|()| self.end_branch("else")),
            "endif" => return at_most(0).and_then(|()| self.end_if()),
            "gset" | "aset" if !self.follows_sql => bail!(SYNTAX_ERROR, "\\{name} must follow an SQL command"),
            "gset" | "aset" if self.options.executes => {
                return at_most(1).and_then(|()| self.store(&name, argument(1).unwrap_or_default(), origin));
            }
            "startpipeline" | "syncpipeline" | "endpipeline"
                if self.options.executes || self.options.mode != QueryMode::Simple =>
            {
                return at_most(0).and_then(|()| self.pipeline(&name, origin));
            }
            "gset" | "aset" => at_most(1).map(|()| "nothing is executed, so give its variables with -D NAME=VALUE")?,
            "sleep" => parse::tokens(Rule::sleep, text).map(|_| "the loop never waits")?,
            "startpipeline" | "syncpipeline" | "endpipeline" => at_most(0).map(|()| "-M simple has no pipelines")?,
            "shell" | "setshell" => {
                let error =
                    Error::unsupported(&format!("\\{name}: it never runs a shell command")).at(Location::new(0));
                return Err(error.with_hint("Remove the line, and give any variable that it sets with -D NAME=VALUE."));
            }
            _ if PSQL_COMMANDS.contains(&name.as_str()) => "it is one of psql's commands",
            _ => return Err(invalid_command(&name, &words.iter().map(|word| word.as_str()).collect::<Vec<_>>())),
        };
        self.warn(origin, format!("\\{name} is skipped: {skipped}"));
        Ok(())
    }

    /// `\gset prefix` or `\aset prefix`
    fn store(&mut self, name: &str, prefix: &str, origin: &Origin) -> Result<()> {
        if self.open_pipeline.is_some() {
            bail!(SYNTAX_ERROR, "\\{name} is not allowed in pipeline mode");
        }
        let store = Exchange::Store { prefix: prefix.into(), wants_one_row: name == "gset", origin: origin.clone() };
        self.steps.push(Step::Exchange(Box::new(store)));
        Ok(())
    }

    fn pipeline(&mut self, name: &str, origin: &Origin) -> Result<()> {
        if self.options.mode == QueryMode::Simple {
            let error = error!(SYNTAX_ERROR, "cannot use pipeline mode with the simple query protocol");
            return Err(error.with_hint("Add -M extended or -M prepared."));
        }
        let (directive, open) = match (name, self.open_pipeline.take()) {
            ("startpipeline", Some(_)) => bail!(SYNTAX_ERROR, "already in pipeline mode"),
            ("startpipeline", None) => (Directive::StartPipeline, Some(origin.clone())),
            (_, None) => bail!(SYNTAX_ERROR, "not in pipeline mode"),
            ("syncpipeline", open) => (Directive::SyncPipeline, open),
            _ => (Directive::EndPipeline, None),
        };
        self.open_pipeline = open;
        let mut since_last_sync = self.steps.iter_mut().rev().take_while(|step| !matches!(step, Step::Exchange(_)));
        if let Some(Step::Send { is_joined, .. }) = since_last_sync.find(|step| matches!(step, Step::Send { .. })) {
            *is_joined = false;
        }
        self.steps.push(Step::Exchange(Box::new(Exchange::Direct(directive))));
        Ok(())
    }

    /// `\set name expression`
    fn assignment(&mut self, text: &str, origin: &Origin) -> Result<()> {
        let mut tokens = parse::tokens(Rule::assignment, text)?;
        let name = tokens.nth(1).expect("the grammar puts a word after the command");
        if !is_variable_name(name.as_str()) {
            bail!(INVALID_NAME, at parse::location(&name), "invalid variable name \"{}\"", name.as_str());
        }
        let expression = parse::expression(tokens, self.names)?;
        let command = Box::new(Command { expression, text: text.into(), origin: origin.clone() });
        self.steps.push(Step::Set { slot: self.names.assigned_slot(name.as_str()), command });
        Ok(())
    }

    /// `\if expression` or `\elif expression`
    fn test(&mut self, name: &str, text: &str, origin: &Origin) -> Result<()> {
        let mut tokens = parse::tokens(Rule::condition, text)?;
        tokens.next();
        let expression = parse::expression(tokens, self.names)?;
        if name == "if" {
            self.open_ifs.push(OpenIf { origin: origin.clone(), test: None, exits: Vec::new() });
        } else {
            self.end_branch(name)?;
        }
        if let Some(open) = self.open_ifs.last_mut() {
            open.test = Some(self.steps.len());
        }
        let command = Box::new(Command { expression, text: text.into(), origin: origin.clone() });
        self.steps.push(Step::JumpUnless { target: 0, command });
        Ok(())
    }

    fn end_branch(&mut self, next: &str) -> Result<()> {
        let Some(open) = self.open_ifs.last_mut() else { bail!(SYNTAX_ERROR, "\\{next} without matching \\if") };
        let Some(test) = open.test.take() else { bail!(SYNTAX_ERROR, "\\{next} after \\else") };
        open.exits.push(self.steps.len());
        self.steps.push(Step::Jump { target: 0 });
        self.land(test);
        Ok(())
    }

    fn end_if(&mut self) -> Result<()> {
        let Some(open) = self.open_ifs.pop() else { bail!(SYNTAX_ERROR, "\\endif without matching \\if") };
        open.exits.into_iter().chain(open.test).for_each(|jump| self.land(jump));
        Ok(())
    }

    /// Points an earlier jump at the next step.
    fn land(&mut self, jump: usize) {
        let here = self.steps.len();
        if let Step::Jump { target } | Step::JumpUnless { target, .. } = &mut self.steps[jump] {
            *target = here;
        }
    }

    fn warn(&mut self, origin: &Origin, message: String) {
        if self.warned.insert(message.clone()) {
            self.contents.warnings.push(Warning { origin: origin.clone(), message });
        }
    }
}

fn invalid_command(name: &str, words: &[&str]) -> Error {
    let error = error!(SYNTAX_ERROR, at Location::new(0), "invalid command \\{name}");
    if name != "setrandom" {
        return error;
    }
    let today = match words {
        [_, variable, low, high, shape, parameter] => {
            format!("{variable} random_{}({low}, {high}, {parameter})", shape.to_ascii_lowercase())
        }
        [_, variable, low, high, ..] => format!("{variable} random({low}, {high})"),
        _ => "NAME random(LOW, HIGH)".into(),
    };
    error.with_hint(format!("pgbench 9.6 removed it. Write: \\set {today}"))
}

/// Outside quotes, psql and pgbench read `\:` as a colon.
fn unescape_colons(text: &str) -> Cow<'_, str> {
    if !text.contains("\\:") {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut end = 0;
    for (_, range) in tokens(text).filter(|(token, range)| *token == Token::Other && &text[range.clone()] == "\\:") {
        plain.push_str(&text[end..range.start]);
        end = range.start + 1;
    }
    (plain + &text[end..]).into()
}
