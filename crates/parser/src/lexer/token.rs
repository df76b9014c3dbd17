//! The kinds of token, and the patterns that find them.

use logos::Logos;

use super::keyword_list::with_keywords;
use super::{Notes, keyword, number, operator, quoted};

macro_rules! define_token {
    ($($keyword:ident $spelling:literal $category:ident $label:ident,)+) => {
        /// Keywords come first, in alphabetical order, so that they can index tables. They have no patterns:
        /// a word is looked up in a hash table.
        #[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
        #[logos(extras = Notes, skip r"[ \t\n\r\x0B\x0C]+", skip(r"--[^\n\r]*", allow_greedy = true))]
        // With 16 bits the optimizer may load more than it stored, which stalls the processor.
        #[repr(u32)]
        pub enum Token {
            $($keyword,)+

            /// An unquoted name with no ASCII capital.
            #[regex(r"[A-Za-z_[^\x00-\x7F]][A-Za-z0-9_$[^\x00-\x7F]]*", |scanner| keyword::word(scanner.slice().as_bytes()))]
            #[regex(r"[nN]", keyword::letter_n, priority = 5)]
            Ident,
            /// Any other unquoted name.
            MixedIdent,
            /// A quoted name that is its own value.
            #[token("\"", |scanner| quoted::identifier(scanner, Token::QuotedIdent, Token::EncodedIdent))]
            QuotedIdent,
            /// A quoted name that must be decoded.
            EncodedIdent,
            /// Becomes an [`EncodedIdent`](Self::EncodedIdent) once its escape character is known.
            #[regex("[uU]&\"", |scanner| quoted::identifier(scanner, Token::UnicodeIdent, Token::UnicodeIdent))]
            UnicodeIdent,

            /// A string in single quotes that is its own value.
            #[token("'", quoted::string)]
            PlainString,
            /// A string that must be decoded.
            #[regex("[eE]'", quoted::escape_string)]
            #[regex(r"\$([A-Za-z_[^\x00-\x7F]][A-Za-z0-9_[^\x00-\x7F]]*)?\$", quoted::dollar_string)]
            EncodedString,
            /// Becomes an [`EncodedString`](Self::EncodedString) once its escape character is known.
            #[regex("[uU]&'", quoted::unicode_string)]
            UnicodeString,
            #[regex("[bB]'", |scanner| quoted::bit_string(scanner, "unterminated bit string literal"))]
            #[regex("[xX]'", |scanner| quoted::bit_string(scanner, "unterminated hexadecimal string literal"))]
            BitString,

            /// An integer that fits 32 bits.
            #[regex("[0-9]", number::finish)]
            Iconst,
            /// Any other number.
            #[regex(r"\.[0-9]", number::finish)]
            Fconst,
            #[regex(r"\$[0-9]+", number::parameter)]
            Param,

            /// An operator with no token of its own.
            #[regex(r"[~!@#&|`?]", |scanner| operator::finish(scanner, Token::Op))]
            Op,
            #[token("+", |scanner| operator::finish(scanner, Token::Plus))]
            Plus,
            #[token("-", |scanner| operator::finish(scanner, Token::Minus))]
            Minus,
            #[token("*", |scanner| operator::finish(scanner, Token::Star))]
            Star,
            #[token("/", |scanner| operator::finish(scanner, Token::Slash))]
            Slash,
            #[token("%", |scanner| operator::finish(scanner, Token::Percent))]
            Percent,
            #[token("^", |scanner| operator::finish(scanner, Token::Caret))]
            Caret,
            #[token("<", |scanner| operator::finish(scanner, Token::Less))]
            Less,
            #[token(">", |scanner| operator::finish(scanner, Token::Greater))]
            Greater,
            #[token("=", |scanner| operator::finish(scanner, Token::Equals))]
            Equals,
            LessEquals,
            GreaterEquals,
            NotEquals,
            /// `=>`
            Arrow,

            #[token("(")]
            Open,
            #[token(")")]
            Shut,
            #[token("[")]
            OpenBracket,
            #[token("]")]
            ShutBracket,
            #[token(",")]
            Comma,
            #[token(";")]
            Semicolon,
            #[token(".")]
            Dot,
            #[token(":")]
            Colon,
            #[token("::")]
            DoubleColon,
            #[token(":=")]
            ColonEquals,

            FormatBeforeJson,
            /// Before `BETWEEN`, `IN`, `LIKE`, `ILIKE` or `SIMILAR`.
            NotBeforePredicate,
            /// Before `FIRST` or `LAST`.
            NullsBeforeOrder,
            /// Before `TIME` or `ORDINALITY`.
            WithBeforeTime,
            WithoutBeforeTime,

            /// Punctuation that the grammar has no use for.
            #[token("..")]
            #[token("$")]
            Stray,
            /// A lexical error, which [`Notes::problem`] names.
            #[token("/*", quoted::comment)]
            Malformed,
            Eof,
        }
    };
}

with_keywords!(define_token);

impl Token {
    /// How many kinds there are.
    pub(crate) const COUNT: usize = Token::Eof as usize + 1;

    /// Whether this is what the grammar calls `Sconst`.
    #[inline]
    pub(crate) fn is_string(self) -> bool {
        matches!(self, Token::PlainString | Token::EncodedString)
    }
}
