//! Cuts a template into text and the tokens inside its tags, applying whitespace control.

use value::python::is_space;

use super::ast::At;
use super::{Parsed, Syntax, SyntaxError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lexeme {
    Text,
    VariableStart,
    VariableEnd,
    BlockStart,
    BlockEnd,
    Name,
    /// A string whose backslashes start escapes.
    String,
    /// A string whose backslashes are themselves, as Ansible has it between `{{` and `}}` outside template files.
    RawString,
    Integer,
    Float,
    Operator,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub(super) lexeme: Lexeme,
    pub(super) at: At,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tag {
    Variable,
    Block,
    Comment,
}

/// The tokens of `text[start..]`.
pub(super) fn tokenize(text: &str, start: usize, syntax: &Syntax, raw_strings: bool) -> Parsed<Vec<Token>> {
    let mut text = text;
    let raw_strings = raw_strings && text.contains('\\') && text.contains(&*syntax.variable_start);
    if raw_strings {
        // Ansible lexes such a template twice: it must be valid both ways, and loses a last newline each time.
        tokenize(text, start, syntax, false)?;
        text = without_last_newline(text, start, syntax);
    }
    let mut lexer = Lexer::new(without_last_newline(text, start, syntax), start, syntax);
    lexer.raw_strings = raw_strings;
    while lexer.next_tag()? {}
    Ok(lexer.finish())
}

/// The tokens of a bare expression, such as a `when`.
pub(super) fn tokenize_expression(text: &str, raw_strings: bool) -> Parsed<Vec<Token>> {
    let syntax = Syntax::default();
    let mut lexer = Lexer::new(text, 0, &syntax);
    lexer.raw_strings = raw_strings;
    lexer.inside(None)?;
    Ok(lexer.finish())
}

/// Whether the first tag of `text` is complete, which is how Ansible tells a templated conditional.
pub(crate) fn holds_tag(text: &str) -> bool {
    let syntax = Syntax::default();
    let mut lexer = Lexer::new(text, 0, &syntax);
    lexer.next_tag().unwrap_or(false)
        && (lexer.tokens.iter().all(|token| token.lexeme == Lexeme::Text)
            || matches!(lexer.tokens.last().map(|token| token.lexeme), Some(Lexeme::VariableEnd | Lexeme::BlockEnd)))
}

fn without_last_newline<'a>(text: &'a str, start: usize, syntax: &Syntax) -> &'a str {
    if syntax.keep_trailing_newline {
        return text;
    }
    let body = &text[start..];
    let kept = body.strip_suffix("\r\n").or_else(|| body.strip_suffix(['\n', '\r'])).unwrap_or(body);
    &text[..start + kept.len()]
}

struct Lexer<'a> {
    text: &'a str,
    start: usize,
    position: usize,
    syntax: &'a Syntax,
    raw_strings: bool,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn new(text: &'a str, start: usize, syntax: &'a Syntax) -> Self {
        Self { text, start, position: start, syntax, raw_strings: false, tokens: Vec::new() }
    }

    fn finish(mut self) -> Vec<Token> {
        self.push(Lexeme::End, self.text.len(), self.text.len());
        self.tokens
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn push(&mut self, lexeme: Lexeme, start: usize, end: usize) {
        self.tokens.push(Token { lexeme, at: At::new(start, end) });
    }

    fn take(&mut self, lexeme: Lexeme, length: usize) {
        self.push(lexeme, self.position, self.position + length);
        self.position += length;
    }

    fn error(&self, message: impl Into<String>, start: usize, length: usize) -> SyntaxError {
        SyntaxError::new(message, At::new(start, start + length))
    }

    /// Reads up to the end of the next tag; `false` if only text was left.
    fn next_tag(&mut self) -> Parsed<bool> {
        let Some((start, tag, length)) = self.find_tag() else {
            if !self.rest().is_empty() {
                self.take(Lexeme::Text, self.rest().len());
            }
            return Ok(false);
        };
        let sign = sign_at(&self.text[start + length..]);
        self.text_until(start, sign, tag);
        let opener = length + usize::from(sign.is_some());
        match tag {
            Tag::Comment => self.comment(opener)?,
            Tag::Variable => {
                self.take(Lexeme::VariableStart, opener);
                self.inside(Some(tag))?;
            }
            Tag::Block if self.raw(opener)? => {}
            Tag::Block => {
                self.take(Lexeme::BlockStart, opener);
                self.inside(Some(tag))?;
            }
        }
        Ok(true)
    }

    fn find_tag(&self) -> Option<(usize, Tag, usize)> {
        let syntax = self.syntax;
        let openers = [
            (&syntax.block_start, Tag::Block),
            (&syntax.comment_start, Tag::Comment),
            (&syntax.variable_start, Tag::Variable),
        ];
        let [a, b, c] = openers.map(|(opener, _)| opener.as_bytes()[0]);
        let bytes = self.text.as_bytes();
        memchr::memchr3_iter(a, b, c, &bytes[self.position..]).find_map(|offset| {
            let start = self.position + offset;
            let found = openers.iter().filter(|(opener, _)| bytes[start..].starts_with(opener.as_bytes()));
            found.max_by_key(|(opener, _)| opener.len()).map(|(opener, tag)| (start, *tag, opener.len()))
        })
    }

    /// Emits the text before a tag, less the whitespace that the tag removes.
    fn text_until(&mut self, end: usize, sign: Option<u8>, tag: Tag) {
        let mut text = &self.text[self.position..end];
        if sign == Some(b'-') {
            text = text.trim_end_matches(is_space);
        } else if sign.is_none() && self.syntax.lstrip_blocks && tag != Tag::Variable {
            let line = text.rfind(['\n', '\r']).map_or(0, |newline| newline + 1);
            let starts_line = self.position == self.start || self.text[..self.position].ends_with(['\n', '\r']);
            if (line > 0 || starts_line) && text[line..].chars().all(is_space) {
                text = &text[..line];
            }
        }
        if !text.is_empty() {
            self.take(Lexeme::Text, text.len());
        }
        self.position = end;
    }

    /// The length of the closing delimiter that starts `text`, with the whitespace that it removes.
    fn closer(&self, text: &str, tag: Tag) -> Option<usize> {
        let delimiter: &str = match tag {
            Tag::Variable => &self.syntax.variable_end,
            Tag::Block => &self.syntax.block_end,
            Tag::Comment => &self.syntax.comment_end,
        };
        let signed = |sign| text.strip_prefix(sign).and_then(|text: &str| text.strip_prefix(delimiter));
        let rest = if let Some(rest) = signed('-') {
            rest.trim_start_matches(is_space)
        } else if let Some(rest) = signed('+').filter(|_| tag != Tag::Variable) {
            rest
        } else if tag != Tag::Variable && self.syntax.trim_blocks {
            let rest = text.strip_prefix(delimiter)?;
            rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(['\n', '\r'])).unwrap_or(rest)
        } else {
            text.strip_prefix(delimiter)?
        };
        Some(text.len() - rest.len())
    }

    fn comment(&mut self, opener: usize) -> Parsed<()> {
        let body = &self.rest()[opener..];
        let end = match body.find(&*self.syntax.comment_end) {
            Some(end) => end - usize::from(body[..end].ends_with(['-', '+'])),
            // Jinja lets an opener with nothing after it pass.
            None if body.is_empty() => 0,
            None => return Err(self.error("Missing end of comment tag", self.position, opener)),
        };
        self.position += opener + end + self.closer(&body[end..], Tag::Comment).unwrap_or(0);
        Ok(())
    }

    /// Reads a `raw` block, if this tag opens one.
    fn raw(&mut self, opener: usize) -> Parsed<bool> {
        let opened = self.position;
        let Some(rest) = after_keyword(&self.rest()[opener..], "raw") else { return Ok(false) };
        let end = &*self.syntax.block_end;
        let trimmed = rest.strip_prefix('-').and_then(|rest| rest.strip_prefix(end));
        let Some(body) = trimmed.map(|body| body.trim_start_matches(is_space)).or_else(|| rest.strip_prefix(end))
        else {
            return Ok(false);
        };
        self.position = self.text.len() - body.len();
        for (offset, start) in body.match_indices(&*self.syntax.block_start) {
            let tag = &body[offset + start.len()..];
            let sign = sign_at(tag);
            if let Some(rest) = after_keyword(&tag[usize::from(sign.is_some())..], "endraw")
                && let Some(length) = self.closer(rest, Tag::Block)
            {
                self.text_until(self.position + offset, sign, Tag::Block);
                self.position = self.text.len() - rest.len() + length;
                return Ok(true);
            }
        }
        if body.is_empty() { Ok(true) } else { Err(self.error("Missing end of raw directive", opened, opener)) }
    }

    /// Reads tokens up to the tag's end, or to the end of the text.
    fn inside(&mut self, tag: Option<Tag>) -> Parsed<()> {
        let mut open = Vec::new();
        while let Some(c) = self.rest().chars().next() {
            let rest = self.rest();
            if let Some(tag) = tag.filter(|_| open.is_empty())
                && let Some(length) = self.closer(rest, tag)
            {
                self.take(if tag == Tag::Variable { Lexeme::VariableEnd } else { Lexeme::BlockEnd }, length);
                return Ok(());
            }
            if is_space(c) {
                self.position += c.len_utf8();
            } else if c.is_ascii_digit() {
                let (lexeme, length) = number(rest.as_bytes(), self.text[..self.position].ends_with('.'));
                self.take(lexeme, length);
            } else if c.is_alphabetic() || c == '_' {
                self.take(Lexeme::Name, rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
            } else if c == '"' || c == '\'' {
                self.string(self.raw_strings && tag != Some(Tag::Block))?;
            } else {
                self.operator(c, &mut open)?;
            }
        }
        Ok(())
    }

    fn string(&mut self, raw: bool) -> Parsed<()> {
        let bytes = self.rest().as_bytes();
        let mut index = 1;
        while let Some(&byte) = bytes.get(index) {
            if byte == bytes[0] {
                self.take(if raw { Lexeme::RawString } else { Lexeme::String }, index + 1);
                return Ok(());
            }
            index += if byte == b'\\' && !raw { 2 } else { 1 };
        }
        Err(self.error("this string is never closed", self.position, 1))
    }

    fn operator(&mut self, c: char, open: &mut Vec<char>) -> Parsed<()> {
        let rest = self.rest();
        if ["**", "//", "==", "!=", ">=", "<="].iter().any(|operator| rest.starts_with(operator)) {
            self.take(Lexeme::Operator, 2);
            return Ok(());
        }
        match c {
            '(' => open.push(')'),
            '[' => open.push(']'),
            '{' => open.push('}'),
            ')' | ']' | '}' => match open.pop() {
                Some(expected) if expected == c => {}
                Some(expected) => {
                    return Err(self.error(format!("unexpected '{c}', expected '{expected}'"), self.position, 1));
                }
                None => return Err(self.error(format!("unexpected '{c}'"), self.position, 1)),
            },
            '+' | '-' | '*' | '/' | '%' | '~' | '<' | '>' | '=' | '.' | ':' | '|' | ',' | ';' => {}
            _ => return Err(self.error(format!("unexpected char {c:?}"), self.position, c.len_utf8())),
        }
        self.take(Lexeme::Operator, 1);
        Ok(())
    }
}

fn sign_at(text: &str) -> Option<u8> {
    text.bytes().next().filter(|byte| matches!(byte, b'-' | b'+'))
}

fn after_keyword<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    Some(text.trim_start_matches(is_space).strip_prefix(keyword)?.trim_start_matches(is_space))
}

/// The number that starts `bytes`. After a dot it is an index, as in `a.0.1`, and never a float.
fn number(bytes: &[u8], after_dot: bool) -> (Lexeme, usize) {
    // Where a run of digits ends, each with an optional underscore before it.
    let digits = |mut end: usize, radix: u32| loop {
        let next = end + usize::from(bytes.get(end) == Some(&b'_'));
        match bytes.get(next) {
            Some(&byte) if char::from(byte).to_digit(16).is_some_and(|digit| digit < radix) => end = next + 1,
            _ => return end,
        }
    };
    let digit_at = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_digit);
    let whole = digits(0, 10);
    let mut end = whole;
    if bytes.get(end) == Some(&b'.') && digit_at(end + 1) {
        end = digits(end + 1, 10);
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        if digit_at(exponent) {
            end = digits(exponent, 10);
        }
    }
    if end > whole && !after_dot {
        return (Lexeme::Float, end);
    }
    if bytes[0] != b'0' {
        return (Lexeme::Integer, whole);
    }
    let prefixed = match bytes.get(1).map(u8::to_ascii_lowercase) {
        Some(b'b') => digits(2, 2),
        Some(b'o') => digits(2, 8),
        Some(b'x') => digits(2, 16),
        _ => 0,
    };
    (Lexeme::Integer, if prefixed > 2 { prefixed } else { digits(0, 1) })
}
