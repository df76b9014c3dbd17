//! Constants, and the keywords that stand for a value.

use pgloop_catalog::oids;
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, SqlValueFunctionOp as Keyword, Value};
use pgloop_values::{Reader, takes_any_text, whole_number};

use crate::literal::{self, Objects};
use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "make_const")]
    pub(super) fn constant(&self, constant: &raw::AConst<'m>) -> Result<Expr<'m, D>> {
        let location = constant.location;
        let (type_oid, value) = match constant.val {
            Value::Integer(value) => (oids::INT4, Datum::Int(value.into())),
            Value::String(text) => (oids::UNKNOWN, Datum::Text(text)),
            Value::Null => (oids::UNKNOWN, Datum::Null),
            Value::Boolean(value) => (oids::BOOL, Datum::Bool(value)),
            Value::Float(text) => match whole_number(&text) {
                Some(value) => (if i32::try_from(value).is_ok() { oids::INT4 } else { oids::INT8 }, Datum::Int(value)),
                None => (oids::NUMERIC, self.datum(text, oids::NUMERIC, -1, location)?),
            },
            Value::BitString(text) => (oids::BIT, self.datum(text, oids::BIT, -1, location)?),
        };
        Ok(Expr::new(self.mcx, Const { location, ..Const::new(FullType::plain(type_oid), value) }))
    }

    /// Reads a constant of unknown type as one of `type_oid`, which is no domain.
    pub(crate) fn typed_literal(&self, constant: &Const<'m>, type_oid: Oid, typmod: i32) -> Result<Expr<'m, D>> {
        // An interval's fields decide what its numbers mean. Any other modifier is applied by a cast.
        let typmod = if type_oid == oids::INTERVAL { typmod } else { -1 };
        let value = match constant.value {
            Datum::Text(text) if !takes_any_text(type_oid) => self.datum(text, type_oid, typmod, constant.location)?,
            value => value,
        };
        let ty = FullType { oid: type_oid, typmod, collation: self.catalog.ty(type_oid).collation };
        Ok(Expr::new(self.mcx, Const { location: constant.location, ..Const::new(ty, value) }))
    }

    fn datum(&self, text: Str<'m>, type_oid: Oid, typmod: i32, location: Location) -> Result<Datum<'m>> {
        let objects = Objects { catalog: self.catalog, path: self.path, scope: self };
        let reader = Reader { catalog: self.catalog, memory: &self.mcx, names: Some(&objects) };
        reader.read(text, type_oid, typmod).map_err(|error| error.at(location))
    }

    #[inline]
    pub(crate) fn null_const(&self, ty: FullType) -> Expr<'m, D> {
        Expr::new(self.mcx, Const::null(ty))
    }

    pub(crate) fn int_const(&self, value: i32) -> Expr<'m, D> {
        Expr::new(self.mcx, Const::new(FullType::plain(oids::INT4), Datum::Int(value.into())))
    }

    #[doc(alias = "transformSQLValueFunction")]
    pub(super) fn sql_value(&self, function: &raw::SqlValueFunction) -> Result<Expr<'m, D>> {
        let (keyword, _, type_oid) = describe_keyword(function.op);
        let typmod = if function.typmod < 0 { -1 } else { self.catalog.encode_typmod(type_oid, &[function.typmod])? };
        Ok(Expr::new(self.mcx, SqlValueFunction { keyword, type_oid, typmod, location: function.location }))
    }
}

impl<D: Design> literal::Scope for Analyzer<'_, '_, D> {
    fn collect(&self, characters: &mut dyn Iterator<Item = char>) -> &str {
        let mut text = StrBuf::with_capacity(self.mcx, characters.size_hint().0);
        characters.for_each(|character| text.push(character));
        text.finish().as_str()
    }

    fn type_named(&self, text: &str) -> Result<Oid> {
        let written = (!text.trim().is_empty()).then(|| pgloop_parser::parse_type_name(self.mcx, text)).transpose()?;
        match written.filter(|written| !written.setof) {
            Some(written) => Ok(self.type_name(written)?.oid),
            None => bail!(SYNTAX_ERROR, "invalid type name \"{text}\""),
        }
    }
}

/// How the keyword is printed, the name of its column, and its type.
pub(super) fn describe_keyword(keyword: Keyword) -> (&'static str, Str<'static>, Oid) {
    match keyword {
        Keyword::CurrentDate => ("CURRENT_DATE", name!("current_date"), oids::DATE),
        Keyword::CurrentTime | Keyword::CurrentTimeN => ("CURRENT_TIME", name!("current_time"), oids::TIMETZ),
        Keyword::CurrentTimestamp | Keyword::CurrentTimestampN => {
            ("CURRENT_TIMESTAMP", name!("current_timestamp"), oids::TIMESTAMPTZ)
        }
        Keyword::Localtime | Keyword::LocaltimeN => ("LOCALTIME", name!("localtime"), oids::TIME),
        Keyword::Localtimestamp | Keyword::LocaltimestampN => {
            ("LOCALTIMESTAMP", name!("localtimestamp"), oids::TIMESTAMP)
        }
        Keyword::CurrentRole => ("CURRENT_ROLE", name!("current_role"), oids::NAME),
        Keyword::CurrentUser => ("CURRENT_USER", name!("current_user"), oids::NAME),
        Keyword::User => ("USER", name!("user"), oids::NAME),
        Keyword::SessionUser => ("SESSION_USER", name!("session_user"), oids::NAME),
        Keyword::CurrentCatalog => ("CURRENT_CATALOG", name!("current_catalog"), oids::NAME),
        Keyword::CurrentSchema => ("CURRENT_SCHEMA", name!("current_schema"), oids::NAME),
    }
}
