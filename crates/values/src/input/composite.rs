//! Rows, ranges and multiranges, whose parts are quoted in the same way.

use std::cmp::Ordering;

use pgloop_base::{Oid, Result, bail};
use pgloop_catalog::{Catalog, Relation, Type};
use pgloop_nodes::expr::Datum;

use super::{Reader, malformed};
use crate::Cursor;
use crate::time::arithmetic::days_later;
use crate::{Typed, compare, number, output};

const UNFINISHED: &str = "Unexpected end of input.";
const EMPTY: Datum<'static> = Datum::Text(pgloop_memory::name!("empty"));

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

/// An end of a range. A null value is no bound.
#[derive(Clone, Copy)]
struct Bound<'m> {
    value: Datum<'m>,
    is_inclusive: bool,
}

impl<'m> Reader<'_, 'm> {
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
            let written = part(&mut rest, b")").ok_or_else(|| fault(UNFINISHED))?;
            self.part(Some(written).filter(|written| !written.is_empty()), column.type_oid, column.typmod)?;
        }
        if !rest.eat(b')') {
            return Err(fault("Too many columns."));
        }
        if rest.skip_space().is_done() { Ok(()) } else { Err(fault("Junk after right parenthesis.")) }
    }

    /// `None` for a user's range type, which may have a canonical form of its own.
    pub(super) fn range(&self, text: &str, ty: &Type) -> Result<Option<Datum<'m>>> {
        let fault = |detail| malformed("range", text, detail);
        let mut rest = Cursor(text);
        if rest.skip_space().eat_word("empty") {
            return if rest.skip_space().is_done() {
                Ok(Some(EMPTY))
            } else {
                Err(fault("Junk after \"empty\" key word."))
            };
        }
        let has_lower = rest.eat(b'[');
        if !has_lower && !rest.eat(b'(') {
            return Err(fault("Missing left parenthesis or bracket."));
        }
        let lower = part(&mut rest, b")]").ok_or_else(|| fault(UNFINISHED))?;
        if !rest.eat(b',') {
            return Err(fault("Missing comma after lower bound."));
        }
        let upper = part(&mut rest, b")]").ok_or_else(|| fault(UNFINISHED))?;
        let closer = rest.take_char();
        if closer == Some(',') {
            return Err(fault("Too many commas."));
        }
        if !rest.skip_space().is_done() {
            return Err(fault("Junk after right parenthesis or bracket."));
        }
        let bound = |written: &str, is_inclusive: bool| -> Result<_> {
            let value = if written.is_empty() { Datum::Null } else { self.part(Some(written), ty.range_subtype, -1)? };
            Ok(Bound { value, is_inclusive: is_inclusive && !written.is_empty() })
        };
        let (lower, upper) = (bound(lower, has_lower)?, bound(upper, closer == Some(']'))?);
        if ty.oid < Catalog::FIRST_USER_OID {
            return self.canonical_range(lower, upper, ty).map(Some);
        }
        if !ty.has_range_class {
            self.is_empty_range(lower, upper, ty)?;
        }
        Ok(None)
    }

    /// An error if the bounds are known to be in the wrong order.
    fn is_empty_range(&self, lower: Bound<'m>, upper: Bound<'m>, ty: &Type) -> Result<bool> {
        let typed = |bound: Bound<'m>| Typed { value: bound.value, type_oid: ty.range_subtype };
        match compare(self.catalog, typed(lower), typed(upper), ty.range_collation).and_then(|it| it.order()) {
            Some(Ordering::Greater) => {
                bail!(DATA_EXCEPTION, "range lower bound must be less than or equal to range upper bound")
            }
            order => Ok(order == Some(Ordering::Equal) && !(lower.is_inclusive && upper.is_inclusive)),
        }
    }

    fn canonical_range(&self, mut lower: Bound<'m>, mut upper: Bound<'m>, ty: &Type) -> Result<Datum<'m>> {
        let typed = |bound: Bound<'m>| Typed { value: bound.value, type_oid: ty.range_subtype };
        if self.is_empty_range(lower, upper, ty)? {
            return Ok(EMPTY);
        }
        // A range of discrete values includes its start and not its end.
        for (bound, is_start) in [(&mut lower, true), (&mut upper, false)] {
            if bound.is_inclusive != is_start
                && let Some(value) = successor(bound.value, ty.range_subtype)?
            {
                *bound = Bound { value, is_inclusive: is_start };
            }
        }
        if self.is_empty_range(lower, upper, ty)? {
            return Ok(EMPTY);
        }
        let spelled = |bound: Bound<'m>| {
            std::fmt::from_fn(move |f| match bound.value {
                Datum::Null => Ok(()),
                _ => output::quoted_if_needed(f, &output::output(self.catalog, typed(bound)), b','),
            })
        };
        let (opener, closer) = (if lower.is_inclusive { '[' } else { '(' }, if upper.is_inclusive { ']' } else { ')' });
        Ok(self.memory.format(format_args!("{opener}{},{}{closer}", spelled(lower), spelled(upper))))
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

/// The next value of a discrete type, if `value` is finite.
fn successor(value: Datum<'_>, type_oid: Oid) -> Result<Option<Datum<'_>>> {
    Ok(Some(match value {
        Datum::Int(value) => number::integer(i128::from(value) + 1, type_oid)?,
        Datum::Date(days) if !matches!(days, i32::MIN | i32::MAX) => Datum::Date(days_later(days, 1)?),
        _ => return Ok(None),
    }))
}
