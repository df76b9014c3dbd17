//! SQL/XML.

use super::special::Inside;
use super::*;

pub(super) fn xml_expr<'m, D: Design>(op: XmlExprOp, args: Exprs<'m, D>, location: Location) -> XmlExpr<'m, D> {
    XmlExpr { op, name: None, named_args: List::NIL, args, xmloption: XmlOptionType::Document, location }
}

impl<'m, 't, D: Design> Parser<'m, 't, D> {
    pub(super) fn xml_function(keyword: T) -> Option<Inside<'m, 't, D>> {
        Some(match keyword {
            T::Xmlconcat => Self::xmlconcat,
            T::Xmlelement => Self::xmlelement,
            T::Xmlexists => Self::xmlexists,
            T::Xmlforest => Self::xmlforest,
            T::Xmlparse => Self::xmlparse,
            T::Xmlpi => Self::xmlpi,
            T::Xmlroot => Self::xmlroot,
            T::Xmlserialize => Self::xmlserialize,
            _ => return None,
        })
    }

    fn xmlconcat(&mut self, location: Location) -> Result<Expr<'m, D>> {
        self.expr_list().map(|args| self.expr(xml_expr(XmlExprOp::Xmlconcat, args, location)))
    }

    /// `NAME ColLabel [',' XMLATTRIBUTES '(' xml_attribute_list ')'] [',' expr_list]`
    fn xmlelement(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let mut element = self.named_xml(XmlExprOp::Xmlelement, location)?;
        let mut goes_on = self.eat(T::Comma);
        if goes_on && self.at_pair(T::Xmlattributes, T::Open) {
            self.advance();
            element.named_args = self.in_parens(Self::xml_attribute_list)?;
            goes_on = self.eat(T::Comma);
        }
        if goes_on {
            element.args = self.expr_list()?;
        }
        Ok(self.expr(element))
    }

    /// `NAME ColLabel`
    fn named_xml(&mut self, op: XmlExprOp, location: Location) -> Result<XmlExpr<'m, D>> {
        self.expect(T::Name)?;
        Ok(XmlExpr { name: Some(self.label()?), ..xml_expr(op, List::NIL, location) })
    }

    /// `a_expr [AS ColLabel]`, with commas between.
    fn xml_attribute_list(&mut self) -> Result<Targets<'m, D>> {
        self.commas(|parser| {
            let (location, val) = (parser.location(), parser.a_expr()?);
            parser.opt_after(T::As, Self::label).map(|name| parser.mcx.node(ResTarget { name, val, location }))
        })
    }

    /// `c_expr passing`
    fn xmlexists(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let args = [self.c_expr()?, self.xml_passing()?];
        Ok(self.sql_call(name!("xmlexists"), self.list(args), location))
    }

    /// `PASSING [BY (REF | VALUE)] c_expr [BY (REF | VALUE)]`
    fn xml_passing(&mut self) -> Result<Expr<'m, D>> {
        let mechanism =
            |parser: &mut Self| parser.opt_after(T::By, |parser| parser.choice(&[(T::Ref, ()), (T::Value, ())]));
        self.expect(T::Passing)?;
        if matches!(self.lexer.peek(), T::Ref | T::Value) {
            mechanism(self)?;
        }
        let document = self.c_expr()?;
        mechanism(self).map(|_| document)
    }

    fn xmlforest(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let named_args = self.xml_attribute_list()?;
        Ok(self.expr(XmlExpr { named_args, ..xml_expr(XmlExprOp::Xmlforest, List::NIL, location) }))
    }

    /// `(DOCUMENT | CONTENT) a_expr [(PRESERVE | STRIP) WHITESPACE]`
    fn xmlparse(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let (xmloption, text) = (self.document_or_content()?, self.a_expr()?);
        let preserve = self.opt_choice(&[(T::Preserve, true), (T::Strip, false)]);
        if preserve.is_some() {
            self.expect(T::Whitespace)?;
        }
        let args = self.list([text, self.constant(Value::Boolean(preserve == Some(true)), Location::NONE)]);
        Ok(self.expr(XmlExpr { xmloption, ..xml_expr(XmlExprOp::Xmlparse, args, location) }))
    }

    fn document_or_content(&mut self) -> Result<XmlOptionType> {
        self.choice(&[(T::Document, XmlOptionType::Document), (T::Content, XmlOptionType::Content)])
    }

    /// `NAME ColLabel [',' a_expr]`
    fn xmlpi(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let mut instruction = self.named_xml(XmlExprOp::Xmlpi, location)?;
        instruction.args = List::collect(self.mcx, self.opt_after(T::Comma, Self::a_expr)?);
        Ok(self.expr(instruction))
    }

    /// `a_expr ',' VERSION (a_expr | NO VALUE) [',' STANDALONE (YES | NO | NO VALUE)]`
    fn xmlroot(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let value = self.a_expr()?;
        self.expect_all(&[T::Comma, T::Version])?;
        let version = if self.at_pair(T::No, T::Value) {
            self.expect_all(&[T::No, T::Value]).map(|()| self.constant(Value::Null, Location::NONE))?
        } else {
            self.a_expr()?
        };
        let standalone = self.opt_after(T::Comma, |parser| {
            parser.expect(T::Standalone)?;
            let answer = parser.choice(&[(T::Yes, 0), (T::No, 1)])?;
            Ok(if answer == 1 && parser.eat(T::Value) { 2 } else { answer })
        })?;
        let args = self.list([value, version, self.constant(Value::Integer(standalone.unwrap_or(3)), Location::NONE)]);
        Ok(self.expr(xml_expr(XmlExprOp::Xmlroot, args, location)))
    }

    /// `(DOCUMENT | CONTENT) a_expr AS SimpleTypename [[NO] INDENT]`
    fn xmlserialize(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let (xmloption, expr) = (self.document_or_content()?, self.a_expr()?);
        self.expect(T::As)?;
        let type_name = self.mcx.node(self.simple_type_name()?);
        let indent = self.opt_after(T::No, |parser| parser.expect(T::Indent))?.is_none() && self.eat(T::Indent);
        Ok(self.expr(XmlSerialize { xmloption, expr, type_name, indent, location }))
    }

    /// `XMLTABLE '(' [XMLNAMESPACES '(' namespaces ')' ','] c_expr passing COLUMNS columns ')' [alias_clause]`
    #[cold]
    pub(super) fn xmltable(&mut self, lateral: bool) -> Result<FromItem<'m, D>> {
        let location = self.advance();
        self.expect(T::Open)?;
        let mut namespaces = List::NIL;
        if self.at_pair(T::Xmlnamespaces, T::Open) {
            self.advance();
            namespaces = self.in_parens(|parser| parser.commas(Self::xml_namespace))?;
            self.expect(T::Comma)?;
        }
        let (rowexpr, docexpr) = (self.c_expr()?, self.xml_passing()?);
        self.expect(T::Columns)?;
        let columns = self.commas(Self::xmltable_column)?;
        self.expect(T::Shut)?;
        let alias = self.opt_alias_clause()?;
        Ok(FromItem::new(self.mcx, RangeTableFunc { lateral, docexpr, rowexpr, namespaces, columns, alias, location }))
    }

    /// `b_expr AS ColLabel | DEFAULT b_expr`
    fn xml_namespace(&mut self) -> Result<&'m ResTarget<'m, D>> {
        let location = self.location();
        let (is_default, val) = (self.eat(T::Default), self.b_expr()?);
        let name = if is_default { None } else { Some(self.expect(T::As).and_then(|_| self.label())?) };
        Ok(self.mcx.node(ResTarget { name, val, location }))
    }

    /// `ColId (FOR ORDINALITY | Typename options)`
    fn xmltable_column(&mut self) -> Result<&'m RangeTableFuncCol<'m, D>> {
        let (location, colname) = (self.location(), self.col_id()?);
        let for_ordinality = self.opt_after(T::For, |parser| parser.expect(T::Ordinality))?.is_some();
        let type_name = if for_ordinality { None } else { Some(self.type_name()?) };
        let mut column = RangeTableFuncCol {
            colname,
            type_name,
            for_ordinality,
            is_not_null: false,
            colexpr: None,
            coldefexpr: None,
            location,
        };
        if !for_ordinality {
            self.xmltable_options(&mut column)?;
        }
        Ok(self.mcx.node(column))
    }

    /// `{(PATH | DEFAULT | IDENT) b_expr | [NOT] NULL}`. A syntax error in any comes before a complaint about one.
    fn xmltable_options(&mut self, column: &mut RangeTableFuncCol<'m, D>) -> Result<()> {
        let (mut has_nullability, mut complaint) = (false, None);
        loop {
            let location = self.location();
            let problem = if matches!(self.token, T::Not | T::Null) {
                column.is_not_null = self.eat(T::Not);
                self.expect(T::Null)?;
                std::mem::replace(&mut has_nullability, true).then(|| {
                    format!("conflicting or redundant NULL / NOT NULL declarations for column \"{}\"", column.colname)
                })
            } else if matches!(self.token, T::Path | T::Default) || self.token.is(Class::IDENT) {
                let (name, value) = (self.label()?, self.b_expr()?);
                match name.as_str() {
                    "path" => {
                        column.colexpr.replace(value).map(|_| "only one PATH value per column is allowed".to_owned())
                    }
                    "default" => {
                        column.coldefexpr.replace(value).map(|_| "only one DEFAULT value is allowed".to_owned())
                    }
                    _ => Some(format!("unrecognized column option \"{name}\"")),
                }
            } else {
                return complaint.map_or(Ok(()), Err);
            };
            complaint = complaint.or_else(|| problem.map(|problem| error!(SYNTAX_ERROR, at location, "{problem}")));
        }
    }
}
