//! PostgreSQL's lexical rules. Nothing here is generic, and nothing allocates except to make an error.
//!
//! The rules are in [`token`], and [`quick`] is a shortcut past them for the commonest tokens.
//! The lexer only finds where a token ends; [`literal`] works out its value when the parser asks.

mod keyword;
mod keyword_list;
pub(crate) mod literal;
mod number;
mod operator;
mod quick;
mod quoted;
mod token;

use logos::Logos;
use pgloop_base::{Error, Location, error};

pub use keyword::Class;
pub use token::Token;

type Scanner<'t> = logos::Lexer<'t, Token>;

/// What a token's callback found out besides its kind.
#[derive(Clone, Copy, Default)]
pub struct Notes {
    /// Why the last [`Token::Malformed`] is.
    problem: &'static str,
    /// The escape character of the last `U&` token. It is a whole word, since copying padding stalls each new lexer.
    escape: usize,
    /// Up to this offset the text is `+` and `-`, each a token of its own.
    signs_end: usize,
}

/// Runs only the lexer over `text`, and counts its tokens. No parser can be faster than this.
pub fn count_tokens(text: &str) -> usize {
    let mut lexer = Lexer::new(text);
    let mut count = 0;
    while lexer.next() != Token::Eof {
        count += 1;
    }
    count
}

/// Like [`count_tokens`], with logos alone: no shortcut.
pub fn count_tokens_by_rules(text: &str) -> usize {
    Token::lexer(text).count()
}

/// The bytes up to the end of the first token of `text`: what an error that points there covers.
pub fn first_token_len(text: &str) -> usize {
    let mut lexer = Lexer::new(text);
    lexer.next();
    lexer.end
}

/// A cursor over the tokens of a text.
#[derive(Clone)]
pub struct Lexer<'t> {
    text: &'t str,
    /// The bytes of this token.
    start: usize,
    end: usize,
    /// Lags behind while the shortcut finds the tokens.
    scanner: Scanner<'t>,
}

impl<'t> Lexer<'t> {
    #[inline]
    pub fn new(text: &'t str) -> Self {
        Lexer { text, start: 0, end: 0, scanner: Token::lexer(text) }
    }

    /// Finds the first token from `start` on, with logos.
    #[inline(never)]
    fn by_rules(&mut self) -> Token {
        self.scanner.bump(self.start - self.scanner.span().end);
        let token = scan(&mut self.scanner);
        self.follow_scanner();
        if token.is(Class::LOOKS_AHEAD) { self.refine(token) } else { token }
    }

    #[inline(always)]
    fn follow_scanner(&mut self) {
        (self.start, self.end) = (self.scanner.span().start, self.scanner.span().end);
    }

    /// The token after this one.
    pub(crate) fn peek(&self) -> Token {
        self.clone().next()
    }

    /// Whether the token after this one is `=>` or `:=`. Its first byte usually tells.
    #[inline]
    pub(crate) fn arrow_follows(&self) -> bool {
        !matches!(self.text.as_bytes()[self.end..], [b',' | b')' | b'.' | b'(', ..])
            && matches!(self.peek(), Token::Arrow | Token::ColonEquals)
    }

    /// Whether a comma comes next, with no space before it.
    #[inline]
    pub(crate) fn comma_follows(&self) -> bool {
        self.text.as_bytes().get(self.end) == Some(&b',')
    }

    /// Where this token starts.
    #[inline]
    pub(crate) fn location(&self) -> Location {
        Location::new(self.start)
    }

    /// This token as it was written.
    #[inline]
    pub(crate) fn text(&self) -> &'t str {
        &self.text[self.start..self.end]
    }

    /// This token without its first and last byte.
    #[inline]
    pub(crate) fn between_quotes(&self) -> &'t str {
        &self.text[self.start + 1..self.end - 1]
    }

    /// The bytes of this token, which cost less to get than its text.
    #[inline]
    pub(crate) fn bytes(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.start..self.end]
    }

    /// The number of its bytes.
    #[inline]
    pub(crate) fn token_len(&self) -> usize {
        self.end - self.start
    }

    /// This token, to be decoded.
    #[inline]
    pub(crate) fn literal(&self) -> literal::Literal<'t> {
        literal::Literal { text: self.text(), start: self.start, escape: self.scanner.extras.escape as u8 }
    }

    /// An error at this token, which is `token`. A fault in the token itself comes first, as in a server.
    #[cold]
    pub(crate) fn error(&self, token: Token, message: &str) -> Error {
        let location = self.location();
        let message = match token {
            Token::Malformed => self.scanner.extras.problem,
            Token::EncodedString | Token::EncodedIdent => {
                match self.literal().decode(&mut vec![0; self.text().len()]) {
                    Ok(_) => message,
                    Err(error) => return error,
                }
            }
            _ => message,
        };
        match self.text() {
            "" => error!(SYNTAX_ERROR, at location, "{message} at end of input"),
            text => error!(SYNTAX_ERROR, at location, "{message} at or near \"{text}\""),
        }
    }

    /// Tells apart the tokens whose meaning depends on the next one, as a server's grammar does.
    #[inline(never)]
    #[doc(alias = "base_yylex")]
    fn refine(&mut self, token: Token) -> Token {
        let mut ahead = self.scanner.clone();
        ahead.bump(self.end - ahead.span().end);
        match (token, scan(&mut ahead)) {
            (_, Token::Malformed) => {
                self.scanner = ahead;
                self.follow_scanner();
                Token::Malformed
            }
            (Token::Format, Token::Json) => Token::FormatBeforeJson,
            (Token::Not, Token::Between | Token::In | Token::Like | Token::Ilike | Token::Similar) => {
                Token::NotBeforePredicate
            }
            (Token::Nulls, Token::First | Token::Last) => Token::NullsBeforeOrder,
            (Token::With, Token::Time | Token::Ordinality) => Token::WithBeforeTime,
            (Token::Without, Token::Time) => Token::WithoutBeforeTime,
            (Token::UnicodeString, next) => self.unicode_escape(Token::EncodedString, next, ahead),
            (Token::UnicodeIdent, next) => self.unicode_escape(Token::EncodedIdent, next, ahead),
            _ => token,
        }
    }

    /// Makes `UESCAPE 'c'` part of the `U&` token before it.
    fn unicode_escape(&mut self, token: Token, next: Token, mut ahead: Scanner<'t>) -> Token {
        self.scanner.extras.escape = b'\\'.into();
        if next != Token::Uescape {
            return token;
        }
        let problem = match scan(&mut ahead) {
            Token::PlainString | Token::EncodedString => match literal::escape_character(ahead.slice()) {
                Some(escape) => {
                    self.scanner.extras.escape = escape.into();
                    self.end = ahead.span().end;
                    return token;
                }
                None => "invalid Unicode escape character",
            },
            Token::Malformed => ahead.extras.problem,
            _ => "UESCAPE must be followed by a simple string literal",
        };
        self.scanner = ahead;
        self.follow_scanner();
        malformed(&mut self.scanner, problem)
    }
}

#[inline(always)]
fn scan(scanner: &mut Scanner<'_>) -> Token {
    match scanner.next() {
        Some(Ok(token)) => token,
        Some(Err(())) => Token::Stray,
        None => Token::Eof,
    }
}

#[cold]
fn malformed(scanner: &mut Scanner<'_>, problem: &'static str) -> Token {
    scanner.extras.problem = problem;
    Token::Malformed
}
