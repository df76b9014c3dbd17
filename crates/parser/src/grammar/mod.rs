//! The grammar: recursive descent, with a file for each area. This one has the cursor that they share.
//!
//! A function is named after its production and starts at that production's first token. One whose name ends in
//! `_rest` starts after tokens that its caller needed to choose it, and one that starts with `opt_` may match nothing.

mod call;
mod expr;
mod from;
mod json;
mod limit;
mod modify;
mod names;
mod predicate;
mod primary;
mod select;
mod special;
mod stmt;
mod types;
mod utility;
mod window;
mod with;
mod xml;

use std::cell::RefCell;

use pgloop_base::limits::{MAX_DEPTH, MAX_STATEMENT_BYTES};
use pgloop_memory::Buffer;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::*;

use crate::lexer::{Class, Lexer, Token as T};

const LITERAL_BUFFER_BYTES: usize = 1024;

pub(crate) struct Parser<'m, 't, D> {
    mcx: Mcx<'m, D>,
    lexer: Lexer<'t>,
    /// Where tokens with escapes are decoded. As a server's, it is there from the start: under malloc a chunk of this size
    /// makes glibc merge its small free ones, which sets the cost of all the others.
    literals: RefCell<Buffer<'m, u8>>,
    /// The first token that is not yet consumed.
    token: T,
    /// The level of the subtree that is being parsed.
    depth: usize,
    /// The deepest level in that subtree so far.
    deepest: usize,
}

impl<'m, 't, D: Design> Parser<'m, 't, D> {
    /// Parses all of `text` as one `production`.
    #[inline(always)]
    pub(crate) fn parse_all<R>(
        mcx: Mcx<'m, D>,
        text: &'t str,
        production: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        if text.len() > MAX_STATEMENT_BYTES {
            bail!(PROGRAM_LIMIT_EXCEEDED, "a statement can have at most {MAX_STATEMENT_BYTES} bytes");
        }
        let literals = RefCell::new(Buffer::with_capacity(mcx, LITERAL_BUFFER_BYTES));
        let mut parser = Parser { mcx, lexer: Lexer::new(text), literals, token: T::Eof, depth: 0, deepest: 0 };
        parser.advance();
        let tree = production(&mut parser)?;
        if parser.token == T::Eof { Ok(tree) } else { parser.unexpected() }
    }

    #[inline(always)]
    fn location(&self) -> Location {
        self.lexer.location()
    }

    /// Consumes the token, and gives its location.
    #[inline(always)]
    fn advance(&mut self) -> Location {
        let location = self.location();
        self.token = self.lexer.next_for::<D>();
        location
    }

    /// Consumes the token, which stands for `value`.
    #[inline(always)]
    fn take<V>(&mut self, value: V) -> V {
        self.advance();
        value
    }

    #[inline(always)]
    fn eat(&mut self, token: T) -> bool {
        self.token == token && self.take(true)
    }

    #[inline(always)]
    fn expect(&mut self, token: T) -> Result<Location> {
        if self.token == token { Ok(self.advance()) } else { self.unexpected() }
    }

    /// Consumes a fixed phrase.
    fn expect_all(&mut self, phrase: &[T]) -> Result<()> {
        phrase.iter().try_for_each(|&token| self.expect(token).map(drop))
    }

    /// Consumes the token if it is among `choices`, and gives what it stands for.
    #[inline]
    fn opt_choice<V: Copy>(&mut self, choices: &[(T, V)]) -> Option<V> {
        let &(_, value) = choices.iter().find(|(token, _)| *token == self.token)?;
        Some(self.take(value))
    }

    fn choice<V: Copy>(&mut self, choices: &[(T, V)]) -> Result<V> {
        self.opt_choice(choices).map_or_else(|| self.unexpected(), Ok)
    }

    /// Whether the next two tokens are these. It lexes the second twice, so it is for keywords that are also names.
    #[inline(always)]
    fn at_pair(&self, first: T, second: T) -> bool {
        self.token == first && self.lexer.peek() == second
    }

    #[inline(always)]
    fn unexpected<R>(&self) -> Result<R> {
        Err(self.lexer.error(self.token, "syntax error"))
    }

    /// `[keyword item]`
    #[inline(always)]
    fn opt_after<R>(&mut self, keyword: T, item: impl FnOnce(&mut Self) -> Result<R>) -> Result<Option<R>> {
        if self.eat(keyword) { item(self).map(Some) } else { Ok(None) }
    }

    /// `'(' item ')'`
    #[inline(always)]
    fn in_parens<R>(&mut self, item: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        self.expect(T::Open)?;
        let inside = item(self)?;
        self.expect(T::Shut)?;
        Ok(inside)
    }

    /// `item {',' item}`
    #[inline(always)]
    fn commas<I: Item>(&mut self, mut item: impl FnMut(&mut Self) -> Result<I>) -> Result<List<'m, I, D>> {
        let mut list = OwnedList::new();
        loop {
            list.lappend(self.mcx, item(self)?);
            if !self.eat(T::Comma) {
                return Ok(list.share());
            }
        }
    }

    /// `{',' item}`, after `first`.
    fn commas_rest<I: Item>(
        &mut self,
        first: I,
        mut item: impl FnMut(&mut Self) -> Result<I>,
    ) -> Result<OwnedList<'m, I, D>> {
        let mut list = OwnedList::of(self.mcx, [first]);
        while self.eat(T::Comma) {
            list.lappend(self.mcx, item(self)?);
        }
        Ok(list)
    }

    /// Parses a subtree one level down. All recursion goes through here.
    #[inline(always)]
    fn nested<R>(&mut self, subtree: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        if self.depth >= MAX_DEPTH {
            return Err(too_deep(self.location()));
        }
        self.depth += 1;
        let beside = std::mem::replace(&mut self.deepest, self.depth);
        let tree = guard(
            #[inline(always)]
            || subtree(self),
        );
        self.depth -= 1;
        self.deepest = self.deepest.max(beside);
        tree
    }

    /// Notes that the subtree so far becomes the left child of a new node, and so moves one level down.
    #[inline(always)]
    fn sink(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > MAX_DEPTH { Err(too_deep(self.location())) } else { Ok(()) }
    }

    #[inline(always)]
    fn list<I: Item, const N: usize>(&self, items: [I; N]) -> List<'m, I, D> {
        List::of(self.mcx, items)
    }

    #[inline(always)]
    fn expr<N: pgloop_memory::Member<'m, Expr<'m, D>>>(&self, node: N) -> Expr<'m, D> {
        Expr::new(self.mcx, node)
    }

    #[inline]
    fn constant(&self, val: Value<'m>, location: Location) -> Expr<'m, D> {
        self.expr(AConst { val, location })
    }
}

#[cold]
fn too_deep(location: Location) -> Error {
    error!(STATEMENT_TOO_COMPLEX, at location, "stack depth limit exceeded")
        .with_detail(format!("Nesting and chains of operators are limited to {MAX_DEPTH} levels."))
}
