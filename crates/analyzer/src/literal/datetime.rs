//! Dates, times and intervals.
//!
//! What a server accepts depends on its DateStyle and its time zone files, so only two things are checked: the fields of
//! the ISO 8601 forms, and that any other text could be such a value at all.

use pgloop_base::{Error, Oid, Result, bail, error};
use pgloop_catalog::oids;

use super::cursor::Cursor;
use super::trimmed;

/// The parts of `2024-02-29 23:59:59.5+02:00 BC`. Any may be missing.
#[derive(Default)]
struct Fields {
    date: Option<[u32; 3]>,
    time: Option<[u32; 3]>,
    has_fraction: bool,
    offset: [u32; 2],
    is_bc: bool,
}

pub(super) fn check(text: &str, type_oid: Oid) -> Result<()> {
    let is_time = matches!(type_oid, oids::TIME | oids::TIMETZ);
    let is_plausible = match Fields::parse(trimmed(text)) {
        Some(fields) => {
            fields.check_ranges(text, type_oid)?;
            if is_time { fields.time.is_some() } else { fields.date.is_some() }
        }
        None => {
            let special: &[_] = if is_time {
                &["now", "allballs"]
            } else {
                &["now", "today", "tomorrow", "yesterday", "epoch", "infinity"]
            };
            has_digit(text) || words(text).any(|word| special.iter().any(|known| known.eq_ignore_ascii_case(word)))
        }
    };
    let name = match type_oid {
        _ if is_plausible => return Ok(()),
        oids::DATE => "date",
        oids::TIME => "time",
        oids::TIMETZ => "time with time zone",
        oids::TIMESTAMP => "timestamp",
        _ => "timestamp with time zone",
    };
    Err(invalid_format(name, text))
}

impl Fields {
    fn parse(text: &str) -> Option<Fields> {
        let (mut rest, mut fields) = (Cursor(text), Fields::default());
        // A shorter year could be a month or a day.
        if (4..=9).contains(&Cursor(text).digits().len()) {
            fields.date = Some([rest.number()?, two_digits(&mut rest, b'-')?, two_digits(&mut rest, b'-')?]);
            if !rest.is_done() && !rest.eat(b' ') && !rest.eat(b'T') {
                return None;
            }
        }
        if matches!({ rest }.digits().len(), 1 | 2) {
            let (hour, minute) = (rest.number()?, two_digits(&mut rest, b':')?);
            let mut second = 0;
            if rest.peek() == Some(b':') {
                second = two_digits(&mut rest, b':')?;
                // Digits past the sixth are rounded away.
                fields.has_fraction = rest.eat(b'.') && rest.digits().bytes().take(6).any(|digit| digit != b'0');
            }
            fields.time = Some([hour, minute, second]);
            if let Some(sign @ (b'+' | b'-')) = rest.skip_space().peek() {
                fields.offset = [
                    two_digits(&mut rest, sign)?,
                    if rest.peek() == Some(b':') { two_digits(&mut rest, b':')? } else { 0 },
                ];
            } else {
                rest.eat(b'Z');
            }
        }
        fields.is_bc = rest.skip_space().eat_word("bc");
        (rest.is_done() && (fields.date.is_some() || fields.time.is_some())).then_some(fields)
    }

    fn check_ranges(&self, text: &str, type_oid: Oid) -> Result<()> {
        let overflow = || error!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{text}\"");
        let [hour, minute, second] = self.time.unwrap_or_default();
        if minute > 59 || second > 60 || ((hour * 60 + minute) * 60 + second, self.has_fraction) > (24 * 60 * 60, false)
        {
            return Err(overflow());
        }
        if self.offset[0] > 15 || self.offset[1] > 59 {
            bail!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range: \"{text}\"");
        }
        let Some([year, month, day]) = self.date else { return Ok(()) };
        if year > 0 && !((1..=12).contains(&month) && (1..=31).contains(&day)) {
            return Err(overflow().with_hint("Perhaps you need a different \"DateStyle\" setting."));
        }
        // There is no year 0, so the leap years before it are 1 BC, 5 BC and so on.
        if year == 0 || day > days_in_month(year - u32::from(self.is_bc), month) {
            return Err(overflow());
        }
        // A time zone or 24:00 can move a timestamp across either end of its range by a day.
        let slack = u32::from(type_oid != oids::DATE && self.time.is_some());
        let is_early = self.is_bc && (year > 4714 || year == 4714 && (month, day + slack) < (11, 24));
        match type_oid {
            oids::DATE if is_early || year > 5_874_897 => {
                bail!(DATETIME_FIELD_OVERFLOW, "date out of range: \"{text}\"")
            }
            oids::TIMESTAMP | oids::TIMESTAMPTZ
                if is_early || (year, month, day) > (294_277, 1, u32::from(type_oid == oids::TIMESTAMPTZ)) =>
            {
                bail!(DATETIME_FIELD_OVERFLOW, "timestamp out of range: \"{text}\"")
            }
            _ => Ok(()),
        }
    }
}

/// One or two digits after `separator`.
fn two_digits(rest: &mut Cursor<'_>, separator: u8) -> Option<u32> {
    if rest.eat(separator) && { *rest }.digits().len() <= 2 { rest.number() } else { None }
}

fn days_in_month(year: u32, month: u32) -> u32 {
    match month {
        2 if year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// The spellings of each unit of an interval. Only the first ten letters of a word count.
const UNITS: [&[&str]; 12] = [
    &["day", "days", "d"],
    &["hour", "hours", "h", "hr", "hrs"],
    &["minute", "minutes", "m", "mm", "min", "mins"],
    &["second", "seconds", "s", "sec", "secs"],
    &["month", "months", "mon", "mons"],
    &["year", "years", "y", "yr", "yrs"],
    &["week", "weeks", "w"],
    &["millisecon", "ms", "msec", "msecs", "msecond", "mseconds"],
    &["microsecon", "us", "usec", "usecs", "usecond", "useconds"],
    &["decade", "decades", "dec", "decs"],
    &["century", "centuries", "c", "cent"],
    &["millennium", "millennia", "mil", "mils"],
];

/// Checks that an interval has a number, and that its words are units, each used once.
pub(super) fn check_interval(text: &str) -> Result<()> {
    if text.starts_with('P') {
        return Ok(());
    }
    let (mut seen, mut has_value) = (0_u16, has_digit(text) || text.contains('.'));
    // A server ignores the unit after `1:30` or `1-6`, so there it may be repeated.
    let may_repeat = text.contains([':', '-']);
    for word in words(text) {
        let is = |known: &&str| known.eq_ignore_ascii_case(&word[..word.len().min(10)]);
        match UNITS.iter().position(|spellings| spellings.iter().any(is)) {
            Some(unit) if may_repeat || seen & 1 << unit == 0 => seen |= 1 << unit,
            None if is(&"infinity") => has_value = true,
            None if ["ago", "at", "on", "qtr", "quarter"].iter().any(is) => {}
            _ => return Err(invalid_format("interval", text)),
        }
    }
    if has_value { Ok(()) } else { Err(invalid_format("interval", text)) }
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

#[cold]
fn invalid_format(type_name: &str, text: &str) -> Error {
    error!(INVALID_DATETIME_FORMAT, "invalid input syntax for type {type_name}: \"{text}\"")
}
