//! The values of string and number tokens.

use std::borrow::Cow;

use value::{Value, python};

use super::lexer::{Lexeme, Token};
use super::parser::Parser;
use super::{Parsed, SyntaxError};

impl Parser<'_> {
    /// Neighbouring strings, joined.
    pub(super) fn strings(&mut self) -> Parsed<Value> {
        let mut joined = String::new();
        while matches!(self.peek().lexeme, Lexeme::String | Lexeme::RawString) {
            let token = self.advance();
            let quoted = self.spelling(token);
            let text = normalize_newlines(&quoted[1..quoted.len() - 1], &self.syntax.newline);
            if token.lexeme == Lexeme::RawString || !text.contains('\\') {
                joined.push_str(&text);
            } else {
                let invalid = || SyntaxError::new("this string has an invalid escape", token.at);
                joined.push_str(&python::unescape(&text).ok_or_else(invalid)?);
            }
        }
        let text = value::Text::from(joined);
        if value::Text::looks_like_template(&text) {
            self.tree.tagged_literals.push(text.clone());
        }
        Ok(text.into())
    }

    pub(super) fn number(&self, token: Token) -> Parsed<Value> {
        let digits = self.spelling(token).replace('_', "");
        let number = match token.lexeme {
            Lexeme::Float => digits.parse().ok().map(Value::Float),
            _ => python::parse_int(&digits, 0),
        };
        number.ok_or_else(|| SyntaxError::new("this number is too long", token.at))
    }
}

pub(super) fn normalize_newlines<'a>(text: &'a str, newline: &str) -> Cow<'a, str> {
    if newline == "\n" && !text.contains('\r') {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n").replace('\n', newline))
}
