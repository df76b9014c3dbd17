//! The control structure of PL/pgSQL. Expressions and SQL statements stay text.

use std::ops::Range;

use pgloop_base::{Location, Result, error, guard};
use pgloop_parser::split::{Token, tokens};

use crate::loader::statements;
use crate::syntax::{name_value, string_value};

/// Deeper than any real routine, and shallow enough for the tree to be dropped on any stack.
const MAX_NESTING: usize = 200;

pub(super) struct Block<'t> {
    pub(super) declarations: Vec<Declaration<'t>>,
    pub(super) body: Body<'t>,
    pub(super) handlers: Vec<Handler<'t>>,
}

pub(super) type Body<'t> = Vec<Statement<'t>>;

pub(super) struct Declaration<'t> {
    pub(super) name: String,
    pub(super) type_name: &'t str,
    /// Its first value, or a cursor's query.
    pub(super) value: Option<&'t str>,
    pub(super) is_cursor: bool,
}

pub(super) struct Handler<'t> {
    /// Their names, or SQLSTATEs.
    pub(super) conditions: Vec<String>,
    pub(super) body: Body<'t>,
}

pub(super) struct Statement<'t> {
    pub(super) offset: usize,
    pub(super) label: Option<String>,
    pub(super) kind: Kind<'t>,
}

pub(super) enum Kind<'t> {
    Block(Block<'t>),
    /// With no value, the variables become unknown.
    Assign(Vec<String>, Option<&'t str>),
    /// IF and CASE. The condition of ELSE is `true`.
    Branches(Vec<(String, Body<'t>)>),
    Loop(Repetition<'t>, Vec<String>, Body<'t>),
    /// EXIT and CONTINUE.
    Leave {
        goes_on: bool,
        label: Option<String>,
        condition: Option<&'t str>,
    },
    Return(Option<&'t str>),
    /// RETURN QUERY, and RETURN NEXT. With no query the row is that of the OUT parameters.
    Yield(Option<Query<'t>>),
    /// OPEN, with the query unless the cursor was declared with one.
    Open(String, Option<Query<'t>>),
    /// FETCH of the next row. With no cursor, it is another FETCH, a MOVE, or an OPEN with arguments.
    Fetch(Option<String>, Vec<String>),
    /// An exception, with its condition if it names one.
    Raise {
        condition: Option<String>,
        message: String,
    },
    Query(Query<'t>, Vec<String>),
    Nothing,
}

pub(super) enum Repetition<'t> {
    While(&'t str),
    Range {
        from: &'t str,
        to: &'t str,
        step: &'t str,
        is_reversed: bool,
    },
    /// FOREACH, and whether it has `SLICE`.
    Array(&'t str, bool),
    Rows(Query<'t>),
}

pub(super) enum Query<'t> {
    Static(String),
    /// EXECUTE, with the values of USING.
    Dynamic(&'t str, Option<&'t str>),
}

/// The body of a routine or a DO block, which has no comments.
pub(super) fn parse(text: &str) -> Result<Statement<'_>> {
    let mut parser = Parser { text, tokens: tokens(text).collect(), at: 0, depth: 0 };
    // An option such as `#variable_conflict use_column`.
    while parser.is("#") {
        parser.at += 3;
    }
    let block = parser.statement()?;
    if parser.at < parser.tokens.len() { Err(parser.unexpected()) } else { Ok(block) }
}

struct Parser<'t> {
    text: &'t str,
    tokens: Vec<(Token, Range<usize>)>,
    at: usize,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn word_at(&self, at: usize) -> &'t str {
        self.tokens.get(at).map_or("", |(_, range)| &self.text[range.clone()])
    }

    fn offset(&self) -> usize {
        self.tokens.get(self.at).map_or(self.text.len(), |(_, range)| range.start)
    }

    /// Whether the next tokens are the words of `phrase`.
    fn is(&self, phrase: &str) -> bool {
        phrase.split(' ').zip(self.at..).all(|(word, at)| self.word_at(at).eq_ignore_ascii_case(word))
    }

    fn is_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.is(phrase))
    }

    fn eat(&mut self, phrase: &str) -> bool {
        let is_here = self.is(phrase);
        self.at += if is_here { phrase.split(' ').count() } else { 0 };
        is_here
    }

    fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> pgloop_base::Error {
        let word = self.word_at(self.at);
        error!(SYNTAX_ERROR, at Location::new(self.offset()), "syntax error at or near \"{}\"", &word[..word.floor_char_boundary(40)])
    }

    fn name(&mut self) -> String {
        self.at += 1;
        name_value(self.word_at(self.at - 1))
    }

    /// The text up to a semicolon, or one of `ends` outside parentheses and CASE.
    fn until(&mut self, ends: &[&str]) -> &'t str {
        let (start, mut depth) = (self.offset(), 0_usize);
        while self.at < self.tokens.len() && !self.is(";") && !(depth == 0 && self.is_any(ends)) {
            depth += usize::from(self.is_any(&["(", "[", "case"]));
            depth = depth.saturating_sub(usize::from(self.is_any(&[")", "]", "end"])));
            self.at += 1;
        }
        self.text[start..self.offset()].trim()
    }

    fn body(&mut self, ends: &[&str]) -> Result<Body<'t>> {
        let mut body = Vec::new();
        while !self.is_any(ends) {
            body.push(self.statement()?);
        }
        Ok(body)
    }

    fn statement(&mut self) -> Result<Statement<'t>> {
        if self.at >= self.tokens.len() || self.depth >= MAX_NESTING || self.is(";") {
            return Err(self.unexpected());
        }
        let label = self.eat("< <").then(|| self.name());
        self.eat("> >");
        let offset = self.offset();
        self.depth += 1;
        let kind = guard(|| self.kind())?;
        self.depth -= 1;
        // The label after END, or what is not followed of a simple statement.
        self.until(&[]);
        self.eat(";");
        Ok(Statement { offset, label, kind })
    }

    fn kind(&mut self) -> Result<Kind<'t>> {
        if let Some(assignment) = self.assignment() {
            return Ok(assignment);
        }
        let start = self.at;
        Ok(match &*self.name() {
            "declare" | "begin" => {
                self.at = start;
                Kind::Block(self.block()?)
            }
            "if" => self.branches(None, &["elsif", "elseif"], "end if")?,
            "case" => {
                let subject = Some(self.until(&["when"])).filter(|subject| !subject.is_empty());
                self.expect("when")?;
                self.branches(subject, &["when"], "end case")?
            }
            word @ ("loop" | "while" | "for" | "foreach") => self.repetition(word)?,
            word @ ("exit" | "continue") => {
                let label = (!self.is_any(&[";", "when"])).then(|| self.name());
                Kind::Leave { goes_on: word == "continue", label, condition: self.eat("when").then(|| self.until(&[])) }
            }
            "return" if self.eat("query") => Kind::Yield(Some(self.query(&[]))),
            "return" if self.eat("next") => {
                Kind::Yield((!self.is(";")).then(|| Query::Static(format!("SELECT {}", self.until(&[])))))
            }
            "return" => Kind::Return(Some(self.until(&[])).filter(|value| !value.is_empty())),
            "raise" => self.raise(),
            "perform" => Kind::Query(Query::Static(format!("SELECT  {}", self.until(&[]))), Vec::new()),
            "execute" => self.execute(),
            "get" => {
                let targets = self
                    .until(&[])
                    .split(',')
                    .filter_map(|item| item.split([':', '=']).next()?.split_whitespace().last());
                Kind::Assign(targets.map(name_value).collect(), None)
            }
            "open" => self.open(),
            word @ ("fetch" | "move") => {
                self.eat("next");
                let _ = self.eat("from") || self.eat("in");
                let cursor = Some(self.name()).filter(|_| word == "fetch" && self.is("into"));
                self.until(&["into"]);
                Kind::Fetch(cursor, self.into())
            }
            "null" | "assert" | "close" => Kind::Nothing,
            _ => {
                self.at = start;
                self.sql()
            }
        })
    }

    /// `name := value`. One to a field or an element makes the whole variable unknown.
    fn assignment(&mut self) -> Option<Kind<'t>> {
        let start = self.at;
        let name = self.name();
        let is_whole = !self.is_any(&[".", "["]);
        if !is_whole {
            self.until(&[":", "="]);
        }
        if self.eat(": =") || self.eat("=") {
            return Some(Kind::Assign(vec![name], Some(self.until(&[])).filter(|_| is_whole)));
        }
        self.at = start;
        None
    }

    fn block(&mut self) -> Result<Block<'t>> {
        let mut declarations = Vec::new();
        while !self.eat("begin") {
            if !self.eat("declare") {
                declarations.push(self.declaration()?);
            }
        }
        let (body, mut handlers) = (self.body(&["end", "exception"])?, Vec::new());
        self.eat("exception");
        while self.eat("when") {
            let words =
                self.until(&["then"]).split_whitespace().map(|word| word.trim_matches('\'').to_ascii_lowercase());
            let conditions = words.filter(|word| word != "or" && word != "sqlstate").collect();
            self.expect("then")?;
            handlers.push(Handler { conditions, body: self.body(&["end", "when"])? });
        }
        self.expect("end").map(|()| Block { declarations, body, handlers })
    }

    fn declaration(&mut self) -> Result<Declaration<'t>> {
        let name = self.name();
        self.eat("constant");
        let is_cursor = self.is_any(&["cursor", "scroll", "no scroll"]);
        let type_name = self.until(&["collate", "not null", "default", ":", "=", "for", "is"]);
        self.until(&["default", ":", "=", "for", "is"]);
        let has_value = [": =", "=", "default", "for", "is"].iter().any(|phrase| self.eat(phrase));
        let value = has_value.then(|| self.until(&[]));
        self.expect(";").map(|()| Declaration { name, type_name, value, is_cursor })
    }

    fn branches(&mut self, subject: Option<&str>, others: &[&str], end: &str) -> Result<Kind<'t>> {
        let (mut branches, ends) = (Vec::new(), [others, &["else", "end"]].concat());
        while branches.is_empty() || others.iter().any(|word| self.eat(word)) {
            let test = self.until(&["then"]);
            self.expect("then")?;
            let condition = subject.map_or_else(|| test.to_owned(), |subject| format!("({subject}) IN ({test})"));
            branches.push((condition, self.body(&ends)?));
        }
        let otherwise = if self.eat("else") { self.body(&["end"])? } else { Vec::new() };
        branches.push(("true".to_owned(), otherwise));
        self.expect(end).map(|()| Kind::Branches(branches))
    }

    fn repetition(&mut self, word: &str) -> Result<Kind<'t>> {
        let targets = if word.starts_with("for") { self.targets() } else { Vec::new() };
        let repetition = match word {
            "loop" => Repetition::While("true"),
            "while" => Repetition::While(self.until(&["loop"])),
            "foreach" => {
                let slice = self.until(&["in"]);
                self.expect("in array")?;
                Repetition::Array(self.until(&["loop"]), !slice.is_empty() && !slice.ends_with('0'))
            }
            _ => self.expect("in").map(|()| self.range_or_rows())?,
        };
        if word != "loop" {
            self.expect("loop")?;
        }
        let body = self.body(&["end"])?;
        self.expect("end loop").map(|()| Kind::Loop(repetition, targets, body))
    }

    fn range_or_rows(&mut self) -> Repetition<'t> {
        let (start, is_reversed) = (self.at, self.eat("reverse"));
        let from = self.until(&[". .", "loop"]);
        if !self.eat(". .") {
            self.at = start;
            return Repetition::Rows(self.query(&["loop"]));
        }
        let to = self.until(&["by", "loop"]);
        Repetition::Range { from, to, step: if self.eat("by") { self.until(&["loop"]) } else { "1" }, is_reversed }
    }

    fn query(&mut self, ends: &[&str]) -> Query<'t> {
        if !self.eat("execute") {
            return Query::Static(self.until(ends).to_owned());
        }
        let text = self.until(&[ends, &["using"]].concat());
        Query::Dynamic(text, self.eat("using").then(|| self.until(ends)))
    }

    fn open(&mut self) -> Kind<'t> {
        let cursor = self.name();
        self.until(&["for", "("]);
        match self.is("(") {
            true => Kind::Fetch(None, Vec::new()),
            false => Kind::Open(cursor, self.eat("for").then(|| self.query(&[]))),
        }
    }

    fn execute(&mut self) -> Kind<'t> {
        let (text, mut targets) = (self.until(&["into", "using"]), self.into());
        let values = self.eat("using").then(|| self.until(&["into"]));
        targets.extend(self.into());
        Kind::Query(Query::Dynamic(text, values), targets)
    }

    fn into(&mut self) -> Vec<String> {
        if self.eat("into strict") || self.eat("into") { self.targets() } else { Vec::new() }
    }

    /// A field of a record stands as the record and a dot, which makes all of the record unknown.
    fn targets(&mut self) -> Vec<String> {
        let mut targets = Vec::new();
        while targets.is_empty() || self.eat(",") {
            let name = self.name();
            targets.push(if self.eat(".") { (self.name(), name + ".").1 } else { name });
        }
        targets
    }

    fn raise(&mut self) -> Kind<'t> {
        if self.is_any(&["debug", "log", "info", "notice", "warning"]) {
            return Kind::Nothing;
        }
        self.eat("exception");
        let is_string = |word: &str| word.ends_with(['\'', '$']);
        let (mut condition, mut message) = (None, String::new());
        match self.word_at(self.at) {
            word if is_string(word) => message = string_value(word),
            _ if self.eat("sqlstate") || !self.is_any(&[";", "using"]) => condition = Some(self.word_at(self.at)),
            _ => {}
        }
        self.until(&["errcode"]);
        if self.eat("errcode =") || self.eat("errcode : =") {
            condition = Some(self.word_at(self.at));
        }
        Kind::Raise { condition: condition.map(|word| word.trim_matches('\'').to_ascii_lowercase()), message }
    }

    /// Any other statement, without its INTO.
    fn sql(&mut self) -> Kind<'t> {
        let start = self.offset();
        let end = start + statements(&self.text[start..]).next().map_or(0, |range| range.end);
        let (mut text, mut targets) = (self.text[start..end].to_owned(), Vec::new());
        let may_have_into = self.is_any(&["select", "with", "insert", "update", "delete", "merge", "show", "("]);
        while self.offset() < end {
            let into = self.offset();
            if self.eat("insert into") || self.eat("merge into") {
                continue;
            } else if may_have_into && targets.is_empty() && self.is("into") {
                targets = self.into();
                let clause = into - start..self.offset().min(end) - start;
                text.replace_range(clause.clone(), &" ".repeat(clause.len()));
            } else {
                self.at += 1;
            }
        }
        Kind::Query(Query::Static(text), targets)
    }
}
