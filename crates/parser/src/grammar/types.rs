//! Type names, and literals that start with one.

use interval_fields::{DAY, HOUR, MINUTE, MONTH, SECOND, YEAR};

use super::*;

/// Whether `keyword`, followed by `next`, can only be the type of a literal.
pub(super) fn starts_literal(keyword: T, next: T) -> bool {
    match keyword {
        T::Int | T::Integer | T::Smallint | T::Bigint | T::Real | T::Boolean | T::Json => next.is_string(),
        T::Float | T::Decimal | T::Dec | T::Numeric | T::Varchar | T::Interval => next.is_string() || next == T::Open,
        T::Bit | T::Character | T::Char | T::Nchar => next.is_string() || matches!(next, T::Open | T::Varying),
        T::Time | T::Timestamp => {
            next.is_string() || matches!(next, T::Open | T::WithBeforeTime | T::WithoutBeforeTime)
        }
        T::National => matches!(next, T::Character | T::Char),
        T::Double => next == T::Precision,
        _ => false,
    }
}

/// Whether `keyword` starts one of the standard's spellings of a type.
#[inline]
fn is_type_keyword(keyword: T) -> bool {
    keyword == T::National || starts_literal(keyword, T::PlainString)
}

/// What a type is written for. A literal's `CHAR` or `BIT` has any length; elsewhere it has one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    Literal,
    Type,
}

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `Typename: [SETOF] SimpleTypename ({'[' [Iconst] ']'} | ARRAY ['[' Iconst ']'])`
    pub(crate) fn type_name(&mut self) -> Result<&'m TypeName<'m, D>> {
        let setof = self.eat(T::Setof);
        let simple = self.simple_type_name()?;
        let mut bounds = OwnedList::new();
        if self.eat(T::Array) {
            let size = self.opt_after(T::OpenBracket, Self::integer)?;
            if size.is_some() {
                self.expect(T::ShutBracket)?;
            }
            bounds.lappend(self.mcx, size.unwrap_or(-1));
        } else {
            while self.eat(T::OpenBracket) {
                bounds.lappend(self.mcx, if self.token == T::Iconst { self.integer()? } else { -1 });
                self.expect(T::ShutBracket)?;
            }
        }
        Ok(self.mcx.node(TypeName { setof, array_bounds: bounds.share(), ..simple }))
    }

    /// `SimpleTypename`
    pub(super) fn simple_type_name(&mut self) -> Result<TypeName<'m, D>> {
        let (keyword, location) = (self.token, self.location());
        if keyword.is(Class::TYPE_OR_FUNCTION) && !self.at_pair(T::Double, T::Precision) {
            let first = self.label()?;
            let (names, typmods) = (self.dotted_rest(first)?, self.opt_type_modifiers()?);
            return Ok(self.named_type(names, typmods, location));
        }
        if keyword != T::Double && !is_type_keyword(keyword) {
            return self.unexpected();
        }
        self.advance();
        let mut type_name = self.standard_type_rest(keyword, location, Usage::Type)?;
        if keyword == T::Interval && type_name.typmods.is_empty() {
            type_name.typmods = self.opt_interval_fields()?;
        }
        Ok(type_name)
    }

    /// `ConstTypename Sconst | INTERVAL Sconst opt_interval`, after the type's first keyword.
    pub(super) fn typed_literal_rest(&mut self, keyword: T, location: Location) -> Result<Expr<'m, D>> {
        let mut type_name = self.standard_type_rest(keyword, location, Usage::Literal)?;
        let arg = self.string_constant()?;
        if keyword == T::Interval && type_name.typmods.is_empty() {
            type_name.typmods = self.opt_interval_fields()?;
        }
        Ok(self.literal_cast(arg, type_name))
    }

    /// The `Sconst` after a type.
    pub(super) fn literal_of(&mut self, type_name: TypeName<'m, D>) -> Result<Expr<'m, D>> {
        self.string_constant().map(|arg| self.literal_cast(arg, type_name))
    }

    fn literal_cast(&self, arg: Expr<'m, D>, type_name: TypeName<'m, D>) -> Expr<'m, D> {
        self.expr(TypeCast { arg, type_name: self.mcx.node(type_name), location: Location::NONE })
    }

    /// One of the standard's spellings, after its first keyword.
    fn standard_type_rest(&mut self, keyword: T, location: Location, usage: Usage) -> Result<TypeName<'m, D>> {
        let (name, typmods) = match keyword {
            T::Int | T::Integer => (name!("int4"), List::NIL),
            T::Smallint => (name!("int2"), List::NIL),
            T::Bigint => (name!("int8"), List::NIL),
            T::Real => (name!("float4"), List::NIL),
            T::Boolean => (name!("bool"), List::NIL),
            T::Json => (name!("json"), List::NIL),
            T::Double => (self.take(name!("float8")), List::NIL),
            T::Float => (self.float_rest()?, List::NIL),
            T::Decimal | T::Dec | T::Numeric => (name!("numeric"), self.opt_type_modifiers()?),
            T::Bit if self.eat(T::Varying) => (name!("varbit"), self.opt_type_modifiers()?),
            T::Bit => (name!("bit"), self.opt_type_modifiers().map(|length| self.or_length_one(length, usage))?),
            T::Time | T::Timestamp => self.time_rest(keyword)?,
            T::Interval => (name!("interval"), self.opt_interval_precision()?),
            _ => self.character_rest(keyword, usage)?,
        };
        Ok(self.system_type(name, typmods, location))
    }

    /// `['(' Iconst ')']`, in bits.
    fn float_rest(&mut self) -> Result<Str<'m>> {
        if self.token != T::Open {
            return Ok(name!("float8"));
        }
        match self.in_parens(|parser| Ok((parser.location(), parser.integer()?)))? {
            (_, 1..=24) => Ok(name!("float4")),
            (_, 25..=53) => Ok(name!("float8")),
            (location, 0) => {
                bail!(INVALID_PARAMETER_VALUE, at location, "precision for type float must be at least 1 bit")
            }
            (location, _) => {
                bail!(INVALID_PARAMETER_VALUE, at location, "precision for type float must be less than 54 bits")
            }
        }
    }

    /// `[VARYING] ['(' Iconst ')']`, after `CHAR`, `NCHAR`, `VARCHAR` or `NATIONAL CHAR`.
    fn character_rest(&mut self, keyword: T, usage: Usage) -> Result<(Str<'m>, Exprs<'m, D>)> {
        if keyword == T::National && !self.eat(T::Char) {
            self.expect(T::Character)?;
        }
        let varying = keyword == T::Varchar || self.eat(T::Varying);
        let length = self.opt_precision()?;
        Ok(if varying { (name!("varchar"), length) } else { (name!("bpchar"), self.or_length_one(length, usage)) })
    }

    fn or_length_one(&self, length: Exprs<'m, D>, usage: Usage) -> Exprs<'m, D> {
        if length.is_empty() && usage == Usage::Type {
            self.list([self.constant(Value::Integer(1), Location::NONE)])
        } else {
            length
        }
    }

    /// `['(' Iconst ')'] [(WITH | WITHOUT) TIME ZONE]`
    fn time_rest(&mut self, keyword: T) -> Result<(Str<'m>, Exprs<'m, D>)> {
        let precision = self.opt_precision()?;
        let zoned = self.opt_choice(&[(T::WithBeforeTime, true), (T::WithoutBeforeTime, false)]);
        if zoned.is_some() {
            self.expect_all(&[T::Time, T::Zone])?;
        }
        let name = match (keyword, zoned) {
            (T::Time, Some(true)) => name!("timetz"),
            (T::Time, _) => name!("time"),
            (_, Some(true)) => name!("timestamptz"),
            (_, _) => name!("timestamp"),
        };
        Ok((name, precision))
    }

    /// `['(' expr_list ')']`
    pub(super) fn opt_type_modifiers(&mut self) -> Result<Exprs<'m, D>> {
        if self.token == T::Open { self.in_parens(Self::expr_list) } else { Ok(List::NIL) }
    }

    /// `['(' Iconst ')']`
    fn opt_precision(&mut self) -> Result<Exprs<'m, D>> {
        if self.token == T::Open {
            self.in_parens(Self::integer_constant).map(|size| self.list([size]))
        } else {
            Ok(List::NIL)
        }
    }

    fn opt_interval_precision(&mut self) -> Result<Exprs<'m, D>> {
        if self.token == T::Open {
            self.interval_modifiers(interval_fields::ALL, Location::NONE)
        } else {
            Ok(List::NIL)
        }
    }

    /// `opt_interval: [field [TO field]]`, where `SECOND` may have a precision.
    fn opt_interval_fields(&mut self) -> Result<Exprs<'m, D>> {
        const FIELDS: [(T, i32); 6] = [
            (T::Year, YEAR),
            (T::Month, MONTH),
            (T::Day, DAY),
            (T::Hour, HOUR),
            (T::Minute, MINUTE),
            (T::Second, SECOND),
        ];
        let location = self.location();
        let Some(first) = self.opt_choice(&FIELDS) else { return Ok(List::NIL) };
        let ranges: &[(T, i32)] = match first {
            YEAR => &[(T::Month, MONTH)],
            DAY => &[(T::Hour, HOUR), (T::Minute, HOUR | MINUTE), (T::Second, HOUR | MINUTE | SECOND)],
            HOUR => &[(T::Minute, MINUTE), (T::Second, MINUTE | SECOND)],
            MINUTE => &[(T::Second, SECOND)],
            _ => &[],
        };
        let rest = if !ranges.is_empty() && self.eat(T::To) { self.choice(ranges)? } else { 0 };
        self.interval_modifiers(first | rest, location)
    }

    fn interval_modifiers(&mut self, fields: i32, location: Location) -> Result<Exprs<'m, D>> {
        let mask = self.constant(Value::Integer(fields), location);
        if fields & SECOND != 0 && self.token == T::Open {
            return self.in_parens(Self::integer_constant).map(|precision| self.list([mask, precision]));
        }
        Ok(self.list([mask]))
    }

    pub(super) fn system_type(&self, name: Str<'m>, typmods: Exprs<'m, D>, location: Location) -> TypeName<'m, D> {
        self.named_type(self.system_name(name), typmods, location)
    }

    #[inline]
    pub(super) fn named_type(&self, names: Names<'m, D>, typmods: Exprs<'m, D>, location: Location) -> TypeName<'m, D> {
        TypeName { names, setof: false, pct_type: false, typmods, array_bounds: List::NIL, location }
    }
}
