//! Names, and the values of tokens.

use pgloop_base::limits::MAX_NAME_BYTES;

use super::*;
use crate::lexer::literal::integer_value;

impl<'m, D: Design> Parser<'m, '_, D> {
    /// A name whose token is in `class`, folded and cut to length.
    #[inline(always)]
    pub(super) fn name(&mut self, class: Class) -> Result<Str<'m>> {
        if self.token != T::Ident || self.lexer.token_len() > MAX_NAME_BYTES {
            return self.spelled_name(class);
        }
        let name = self.mcx.str(self.lexer.text());
        Ok(self.take(name))
    }

    #[inline(never)]
    fn spelled_name(&mut self, class: Class) -> Result<Str<'m>> {
        if self.token != T::QuotedIdent || self.lexer.token_len() > MAX_NAME_BYTES {
            return self.folded_name(class);
        }
        let name = self.mcx.str(self.lexer.between_quotes());
        Ok(self.take(name))
    }

    #[inline(never)]
    #[doc(alias = "downcase_identifier")]
    fn folded_name(&mut self, class: Class) -> Result<Str<'m>> {
        let text = self.lexer.text();
        let name = match self.token {
            token if !token.is(class) => return self.unexpected(),
            T::Ident | T::MixedIdent => self.mcx.lowercase_str(cut(text)),
            T::QuotedIdent => self.mcx.str(cut(&text[1..text.len() - 1])),
            T::EncodedIdent => self.decoded(|text| self.mcx.str(cut(text)))?,
            keyword => self.mcx.str(keyword.spelling()),
        };
        Ok(self.take(name))
    }

    /// `ColId`
    pub(super) fn col_id(&mut self) -> Result<Str<'m>> {
        self.name(Class::COL_ID)
    }

    /// `ColLabel`
    pub(super) fn label(&mut self) -> Result<Str<'m>> {
        self.name(Class::LABEL)
    }

    /// `name_list: ColId {',' ColId}`
    pub(super) fn name_list(&mut self) -> Result<Names<'m, D>> {
        self.commas(Self::col_id)
    }

    /// `['(' name_list ')']`
    #[inline]
    pub(super) fn opt_name_list(&mut self) -> Result<Names<'m, D>> {
        if self.token == T::Open { self.in_parens(Self::name_list) } else { Ok(List::NIL) }
    }

    /// `any_name: ColId {'.' ColLabel}`
    pub(super) fn any_name(&mut self) -> Result<Names<'m, D>> {
        let first = self.col_id()?;
        self.dotted_rest(first)
    }

    /// `{'.' ColLabel}`, after `first`.
    pub(super) fn dotted_rest(&mut self, first: Str<'m>) -> Result<Names<'m, D>> {
        let mut names = OwnedList::of(self.mcx, [first]);
        while self.eat(T::Dot) {
            names.lappend(self.mcx, self.label()?);
        }
        Ok(names.share())
    }

    /// The dotted parts of a table's or function's name, after `first`. A server reads subscripts and stars here too,
    /// and only then refuses them.
    pub(super) fn qualified_rest(&mut self, first: Str<'m>) -> Result<Names<'m, D>> {
        let mut names = OwnedList::of(self.mcx, [first]);
        while matches!(self.token, T::Dot | T::OpenBracket) {
            let IndirectionKind::Field(name) = self.indirection_el()?.kind() else {
                while matches!(self.token, T::Dot | T::OpenBracket) {
                    self.indirection_el()?;
                }
                return self.unexpected();
            };
            names.lappend(self.mcx, name);
        }
        Ok(names.share())
    }

    /// `func_name: type_function_name | ColId indirection`
    pub(super) fn func_name(&mut self) -> Result<Names<'m, D>> {
        let token = self.token;
        let first = self.name(if token.is(Class::COL_ID) { Class::COL_ID } else { Class::TYPE_OR_FUNCTION })?;
        match self.token {
            T::Dot | T::OpenBracket if token.is(Class::COL_ID) => self.qualified_rest(first),
            _ if token.is(Class::TYPE_OR_FUNCTION) => Ok(self.list([first])),
            _ => self.unexpected(),
        }
    }

    /// `pg_catalog.name`
    #[inline]
    #[doc(alias("SystemFuncName", "SystemTypeName"))]
    pub(super) fn system_name(&self, name: Str<'m>) -> Names<'m, D> {
        self.list([name!("pg_catalog"), name])
    }

    /// `Sconst`
    #[inline]
    pub(super) fn string(&mut self) -> Result<Str<'m>> {
        let value = match self.token {
            T::PlainString => self.mcx.str(self.lexer.between_quotes()),
            T::EncodedString => self.decoded(|text| self.mcx.str(text))?,
            _ => return self.unexpected(),
        };
        Ok(self.take(value))
    }

    /// `Sconst`, as a node.
    pub(super) fn string_constant(&mut self) -> Result<Expr<'m, D>> {
        let location = self.location();
        let value = self.string()?;
        Ok(self.constant(Value::String(value), location))
    }

    /// `Iconst`
    #[inline(always)]
    pub(super) fn integer(&mut self) -> Result<i32> {
        match (self.token == T::Iconst).then(|| integer_value(self.lexer.bytes())) {
            Some(Some(value)) => Ok(self.take(value)),
            _ => self.unexpected(),
        }
    }

    /// `Iconst`, as a node.
    pub(super) fn integer_constant(&mut self) -> Result<Expr<'m, D>> {
        let location = self.location();
        let value = self.integer()?;
        Ok(self.constant(Value::Integer(value), location))
    }

    /// Lends the value of a token that has escapes.
    #[inline(never)]
    pub(super) fn decoded<R>(&self, keep: impl FnOnce(&str) -> R) -> Result<R> {
        let mut buffer = self.literals.borrow_mut();
        buffer.truncate(0);
        buffer.extend_from_slice(self.mcx, self.lexer.text().as_bytes());
        self.lexer.literal().decode(&mut buffer).map(keep)
    }
}

#[inline]
fn cut(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}
