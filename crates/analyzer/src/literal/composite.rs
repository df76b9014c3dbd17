//! Rows, ranges and multiranges, whose parts are quoted in the same way.

use pgloop_base::{Oid, Result, bail};
use pgloop_catalog::{Relation, Type, oids};

use super::cursor::Cursor;
use super::{Reader, malformed};

const UNFINISHED: &str = "Unexpected end of input.";

/// A part as it is written, up to a comma or one of `closers` outside quotes. `None` if the text ends first.
fn part<'t>(rest: &mut Cursor<'t>, closers: &[u8]) -> Option<&'t str> {
    let (start, mut is_quoted) = (*rest, false);
    loop {
        let next = rest.peek()?;
        if !is_quoted && (next == b',' || closers.contains(&next)) {
            return Some(rest.since(start));
        }
        is_quoted ^= next == b'"';
        rest.eat(b'\\');
        rest.take_char()?;
    }
}

impl Reader<'_> {
    /// An empty part is null, or no bound.
    fn check_part(&self, written: &str, type_oid: Oid) -> Result<()> {
        if written.is_empty() { Ok(()) } else { self.check_quoted(written, type_oid) }
    }

    pub(super) fn row(&self, text: &str, relation: &Relation) -> Result<()> {
        let fault = |detail| malformed("record", text, detail);
        let mut rest = Cursor(text);
        if !rest.skip_space().eat(b'(') {
            return Err(fault("Missing left parenthesis."));
        }
        for (at, column) in relation.live_columns().enumerate() {
            if at > 0 && !rest.eat(b',') {
                return Err(fault("Too few columns."));
            }
            self.check_part(part(&mut rest, b")").ok_or_else(|| fault(UNFINISHED))?, column.type_oid)?;
        }
        if !rest.eat(b')') {
            return Err(fault("Too many columns."));
        }
        if rest.skip_space().is_done() { Ok(()) } else { Err(fault("Junk after right parenthesis.")) }
    }

    pub(super) fn range(&self, text: &str, ty: &Type) -> Result<()> {
        let fault = |detail| malformed("range", text, detail);
        let mut rest = Cursor(text);
        if rest.skip_space().eat_word("empty") {
            return if rest.skip_space().is_done() { Ok(()) } else { Err(fault("Junk after \"empty\" key word.")) };
        }
        if !rest.eat(b'[') && !rest.eat(b'(') {
            return Err(fault("Missing left parenthesis or bracket."));
        }
        let lower = part(&mut rest, b")]").ok_or_else(|| fault(UNFINISHED))?;
        if !rest.eat(b',') {
            return Err(fault("Missing comma after lower bound."));
        }
        let upper = part(&mut rest, b")]").ok_or_else(|| fault(UNFINISHED))?;
        if rest.take_char() == Some(',') {
            return Err(fault("Too many commas."));
        }
        if !rest.skip_space().is_done() {
            return Err(fault("Junk after right parenthesis or bracket."));
        }
        [lower, upper].into_iter().try_for_each(|bound| self.check_part(bound, ty.range_subtype))?;
        if is_reversed(ty.oid, lower, upper) {
            bail!(DATA_EXCEPTION, "range lower bound must be less than or equal to range upper bound");
        }
        Ok(())
    }

    pub(super) fn multirange(&self, text: &str, ty: &Type) -> Result<()> {
        let fault = |detail| malformed("multirange", text, detail);
        let expected = |rest: Cursor<'_>, detail| fault(if rest.is_done() { UNFINISHED } else { detail });
        let mut rest = Cursor(text);
        if !rest.skip_space().eat(b'{') {
            return Err(fault("Missing left brace."));
        }
        let mut has_more = !rest.skip_space().eat(b'}');
        while has_more {
            let start = *rest.skip_space();
            if rest.eat(b'[') || rest.eat(b'(') {
                while part(&mut rest, b")]").and_then(|_| rest.take_char()).ok_or_else(|| fault(UNFINISHED))? == ',' {}
                self.range(rest.since(start), self.catalog.ty(ty.range))?;
            } else if !rest.eat_word("empty") {
                return Err(expected(rest, "Expected range start."));
            }
            has_more = rest.skip_space().eat(b',');
            if !has_more && !rest.eat(b'}') {
                return Err(expected(rest, "Expected comma or end of multirange."));
            }
        }
        if rest.skip_space().is_done() { Ok(()) } else { Err(fault("Junk after closing right brace.")) }
    }
}

/// Only the built-in ranges of numbers are compared, since another may have an order of its own.
fn is_reversed(range: Oid, lower: &str, upper: &str) -> bool {
    match range {
        oids::INT4RANGE | oids::INT8RANGE => {
            matches!([lower, upper].map(|bound| bound.trim().parse::<i64>()), [Ok(lower), Ok(upper)] if lower > upper)
        }
        oids::NUMRANGE => {
            matches!([lower, upper].map(|bound| bound.trim().parse::<f64>()), [Ok(lower), Ok(upper)] if lower > upper)
        }
        _ => false,
    }
}
