//! Type modifiers: from the numbers in `numeric(10, 2)` to one integer, and back to text.

use pgloop_base::{Error, Oid, Result, SqlState};

use crate::{Catalog, Type, oids};

/// The bits of the first modifier of `interval`, which says what fields it has.
pub mod interval {
    pub const MONTH: i32 = 1 << 1;
    pub const YEAR: i32 = 1 << 2;
    pub const DAY: i32 = 1 << 3;
    pub const HOUR: i32 = 1 << 10;
    pub const MINUTE: i32 = 1 << 11;
    pub const SECOND: i32 = 1 << 12;
    pub const FULL_RANGE: i32 = 0x7fff;
}

const INTERVAL_FIELDS: [(i32, &str); 14] = {
    use interval::*;
    [
        (FULL_RANGE, ""),
        (YEAR, " year"),
        (MONTH, " month"),
        (DAY, " day"),
        (HOUR, " hour"),
        (MINUTE, " minute"),
        (SECOND, " second"),
        (YEAR | MONTH, " year to month"),
        (DAY | HOUR, " day to hour"),
        (DAY | HOUR | MINUTE, " day to minute"),
        (DAY | HOUR | MINUTE | SECOND, " day to second"),
        (HOUR | MINUTE, " hour to minute"),
        (HOUR | MINUTE | SECOND, " hour to second"),
        (MINUTE | SECOND, " minute to second"),
    ]
};
const INTERVAL_FULL_PRECISION: i32 = 0xffff;
/// The modifiers of character types and of `numeric` count a length word.
const LENGTH_WORD: i32 = 4;
const MAX_CHARACTERS: i32 = 10 * 1024 * 1024;
const MAX_SECOND_DIGITS: i32 = 6;

impl Catalog {
    /// Checks the modifiers that follow a type's name, and packs them. An array takes its element's.
    /// The error has no position. An extension's type keeps its first modifier, and an opaque type none.
    pub fn encode_typmod(&self, type_oid: Oid, modifiers: &[i32]) -> Result<i32> {
        let ty = self.ty(self.element_type(type_oid).unwrap_or(type_oid));
        if modifiers.is_empty() || ty.opaque {
            return Ok(-1);
        }
        if !ty.takes_typmod {
            let message = format!("type modifier is not allowed for type \"{}\"", ty.name);
            return Err(Error::new(SqlState::SYNTAX_ERROR, message));
        }
        match (ty.oid, modifiers) {
            (oids::NUMERIC, &[precision]) => numeric(precision, 0),
            (oids::NUMERIC, &[precision, scale]) => numeric(precision, scale),
            (oids::NUMERIC, _) => Err(invalid("invalid NUMERIC type modifier".to_owned())),
            (oids::INTERVAL, _) => interval_typmod(modifiers),
            (oids::BPCHAR, &[length]) => Ok(checked_length("char", length, MAX_CHARACTERS)? + LENGTH_WORD),
            (oids::VARCHAR, &[length]) => Ok(checked_length("varchar", length, MAX_CHARACTERS)? + LENGTH_WORD),
            (oids::BIT, &[length]) => checked_length("bit", length, MAX_CHARACTERS * 8),
            (oids::VARBIT, &[length]) => checked_length("varbit", length, MAX_CHARACTERS * 8),
            (oids::TIME, &[digits]) => second_digits("TIME", digits, ""),
            (oids::TIMETZ, &[digits]) => second_digits("TIME", digits, " WITH TIME ZONE"),
            (oids::TIMESTAMP, &[digits]) => second_digits("TIMESTAMP", digits, ""),
            (oids::TIMESTAMPTZ, &[digits]) => second_digits("TIMESTAMP", digits, " WITH TIME ZONE"),
            (_, &[first, ..]) if ty.namespace != oids::namespace::PG_CATALOG => Ok(first.max(-1)),
            _ => Err(invalid("invalid type modifier".to_owned())),
        }
    }
}

fn invalid(message: String) -> Error {
    Error::new(SqlState::INVALID_PARAMETER_VALUE, message)
}

fn checked_length(name: &str, length: i32, most: i32) -> Result<i32> {
    match length {
        ..1 => Err(invalid(format!("length for type {name} must be at least 1"))),
        _ if length > most => Err(invalid(format!("length for type {name} cannot exceed {most}"))),
        _ => Ok(length),
    }
}

fn second_digits(name: &str, digits: i32, zone: &str) -> Result<i32> {
    if digits < 0 {
        return Err(invalid(format!("{name}({digits}){zone} precision must not be negative")));
    }
    Ok(digits.min(MAX_SECOND_DIGITS))
}

fn numeric(precision: i32, scale: i32) -> Result<i32> {
    if !(1..=1000).contains(&precision) {
        return Err(invalid(format!("NUMERIC precision {precision} must be between 1 and 1000")));
    }
    if !(-1000..=1000).contains(&scale) {
        return Err(invalid(format!("NUMERIC scale {scale} must be between -1000 and 1000")));
    }
    Ok((precision << 16 | scale & 0x7ff) + LENGTH_WORD)
}

fn interval_typmod(modifiers: &[i32]) -> Result<i32> {
    let is_known = |fields| INTERVAL_FIELDS.iter().any(|known| known.0 == fields);
    match *modifiers {
        [interval::FULL_RANGE] => Ok(-1),
        [fields] if is_known(fields) => Ok(fields << 16 | INTERVAL_FULL_PRECISION),
        [fields, digits] if is_known(fields) => Ok(fields << 16 | second_digits("INTERVAL", digits, "")?),
        _ => Err(invalid("invalid INTERVAL type modifier".to_owned())),
    }
}

/// What follows the name of `ty` for a modifier that is not negative.
pub(crate) fn format(ty: &Type, typmod: i32) -> String {
    match ty.oid {
        oids::BPCHAR | oids::VARCHAR => format!("({})", typmod - LENGTH_WORD),
        oids::NUMERIC => {
            let packed = typmod - LENGTH_WORD;
            // The scale is a signed number of 11 bits.
            format!("({},{})", packed >> 16, packed << 21 >> 21)
        }
        oids::INTERVAL => {
            let fields = INTERVAL_FIELDS.iter().find(|known| known.0 == typmod >> 16).map_or("", |known| known.1);
            match typmod & INTERVAL_FULL_PRECISION {
                INTERVAL_FULL_PRECISION => fields.to_owned(),
                digits => format!("{fields}({digits})"),
            }
        }
        _ if ty.takes_typmod => format!("({typmod})"),
        _ => String::new(),
    }
}
