//! Follows the `search_path` that a script or a logged session sets for itself.

use std::sync::Arc;

use pgloop_base::split_search_path;

use crate::words::{Words, is_one_of, verb};

/// The schemas that a session named. `None` is the path that it started with.
pub type SearchPath = Option<Arc<[String]>>;

/// A statement sets the path to something that only a server could work out.
#[derive(Debug)]
pub(crate) struct UnknownPath;

impl UnknownPath {
    pub(crate) const WARNING: &str = "the value that this gives search_path is not known, so the path stays as it was";
}

/// One session's setting, with what its open transaction may restore.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PathSetting {
    now: Values,
    /// The start of the open transaction, and then its savepoints with their names.
    marks: Vec<(Option<String>, Values)>,
    has_failed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Values {
    current: SearchPath,
    /// What a commit leaves, which differs after `SET LOCAL`.
    lasting: SearchPath,
}

/// Gives the value of a parameter, such as `$1`, if it was logged.
type Bound<'b> = &'b dyn Fn(&str) -> Option<String>;

impl PathSetting {
    pub(crate) fn current(&self) -> &SearchPath {
        &self.now.current
    }

    /// Takes note of a statement, and says whether it sets the path.
    pub(crate) fn follow(&mut self, text: &str, bound: Bound<'_>) -> Result<bool, UnknownPath> {
        const CONTROL: [&str; 9] =
            ["begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "prepare"];
        let verb = verb(text);
        let settings = if is_one_of(verb, &["set", "reset", "discard"]) {
            Vec::from_iter(set_command(&Words::new(text))?)
        } else if verb.eq_ignore_ascii_case("select") && (text.contains("set_config") || text.contains("SET_CONFIG")) {
            set_config_calls(&Words::new(text), bound)?
        } else {
            if is_one_of(verb, &CONTROL) {
                self.control(&Words::new(text));
            }
            return Ok(false);
        };
        for (path, is_local) in &settings {
            self.now.current.clone_from(path);
            if !is_local {
                self.now.lasting.clone_from(path);
            }
        }
        Ok(!settings.is_empty())
    }

    /// Outside a transaction block, each message is a transaction.
    pub(crate) fn end_message(&mut self) {
        if self.marks.is_empty() {
            self.now.current.clone_from(&self.now.lasting);
        }
    }

    /// The server reported an error, so the open transaction cannot commit.
    pub(crate) fn fail(&mut self) {
        self.has_failed = !self.marks.is_empty();
    }

    fn control(&mut self, words: &Words<'_>) {
        let name = words.value(words.all.len() - 1);
        let savepoint = || self.marks.iter().rposition(|(known, _)| known.is_some() && *known == name);
        match words.value(0).unwrap_or_default().as_str() {
            "begin" | "start" if self.marks.is_empty() => self.marks.push((None, self.now.clone())),
            "savepoint" if !self.marks.is_empty() => self.marks.push((name, self.now.clone())),
            "release" => self.marks.truncate(savepoint().unwrap_or(usize::MAX)),
            "rollback" if words.find(1, "to").is_some() => {
                if let Some(position) = savepoint() {
                    self.marks.truncate(position + 1);
                    (self.now, self.has_failed) = (self.marks[position].1.clone(), false);
                }
            }
            "rollback" | "abort" => self.end_transaction(words, true),
            "commit" | "end" => self.end_transaction(words, self.has_failed),
            "prepare" if words.is(1, "transaction") && words.all.len() == 3 => {
                self.end_transaction(words, self.has_failed);
            }
            _ => {}
        }
    }

    fn end_transaction(&mut self, words: &Words<'_>, rolls_back: bool) {
        if let Some((_, at_start)) = self.marks.drain(..).next().filter(|_| rolls_back) {
            self.now = at_start;
        }
        self.has_failed = false;
        self.end_message();
        if words.before(words.all.len(), &["and", "chain"]).is_some() {
            self.marks.push((None, self.now.clone()));
        }
    }
}

/// The path that SET, RESET or DISCARD gives, and whether it is for one transaction.
fn set_command(words: &Words<'_>) -> Result<Option<(SearchPath, bool)>, UnknownPath> {
    let names_path = |position| words.value(position).is_some_and(|name| name.eq_ignore_ascii_case("search_path"));
    if !words.is(0, "set") {
        return Ok((words.is(1, "all") || names_path(1)).then_some((None, false)));
    }
    let name = if is_one_of(words.text(1), &["local", "session"]) { 2 } else { 1 };
    let first = match name {
        _ if words.is(name, "schema") => name + 1,
        _ if names_path(name) && is_one_of(words.text(name + 1), &["to", "="]) => name + 2,
        _ => return Ok(None),
    };
    // Each item is one name, whatever commas a string holds.
    let item = |position: usize| words.value(position).filter(|_| matches!(words.text(position + 1), "" | ","));
    let names = (first..words.all.len()).step_by(2).map(item).collect::<Option<_>>().ok_or(UnknownPath)?;
    Ok(Some(((!words.is(first, "default")).then_some(names), words.is(1, "local"))))
}

/// The same for each `set_config('search_path', path, is_local)`.
fn set_config_calls(words: &Words<'_>, bound: Bound<'_>) -> Result<Vec<(SearchPath, bool)>, UnknownPath> {
    let constant = |item: &std::ops::Range<usize>| {
        let text = words.text(item.start);
        match item.len() == 1 || (item.len() == 3 && words.is(item.start + 1, "::")) {
            true if text.starts_with('$') => bound(text),
            true if text.ends_with('\'') || is_one_of(text, &["true", "false"]) => words.value(item.start),
            _ => None,
        }
    };
    let (mut settings, mut next) = (Vec::new(), 0);
    while let Some(call) = (next..words.all.len()).find(|&at| words.is(at, "set_config") && words.is(at + 1, "(")) {
        let arguments = words.list(call + 1);
        next = arguments.last().map_or(words.all.len(), |last| last.end);
        if let [name, path, is_local] = &arguments[..]
            && constant(name).is_some_and(|name| name.eq_ignore_ascii_case("search_path"))
        {
            let (path, is_local) = constant(path).zip(constant(is_local)).ok_or(UnknownPath)?;
            let is_local = is_one_of(&is_local, &["t", "true", "on", "y", "yes", "1"]);
            settings.push((Some(split_search_path(&path).into()), is_local));
        }
    }
    Ok(settings)
}
