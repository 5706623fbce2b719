//! A query as tokens.

use value::{Text, Value, json, python};

use crate::{Error, Result};

/// Where one starts another, the longer comes first.
const SYMBOLS: [&str; 24] = [
    "[]", "[?", "||", "&&", "==", "!=", "<=", ">=", "[", "]", "|", "&", "!", "<", ">", ".", "*", ",", ":", "@", "(",
    ")", "{", "}",
];

#[derive(Clone, PartialEq)]
pub(super) enum Token {
    Symbol(&'static str),
    Name(Text),
    Quoted(Text),
    Number(Value),
    Literal(Value),
    End,
}

pub(super) fn syntax_error(what: &str, offset: usize) -> Error {
    Error::new(format!("invalid JMESPath query: {what} at column {offset}"))
}

/// Each token with its offset, and `End` last.
pub(super) fn tokens(query: &str) -> Result<Vec<(Token, usize)>> {
    let (mut tokens, mut rest) = (Vec::new(), query);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r']);
        let offset = query.len() - rest.len();
        if rest.is_empty() {
            tokens.push((Token::End, offset));
            return Ok(tokens);
        }
        let (token, length) = token(rest).ok_or_else(|| {
            syntax_error("unreadable text", offset)
                .hint(r#"put a key with `-`, `.` or `/` in double quotes: labels."app-name""#)
        })?;
        tokens.push((token, offset));
        rest = &rest[length..];
    }
}

fn token(text: &str) -> Option<(Token, usize)> {
    let run = |part: fn(&u8) -> bool| 1 + text.bytes().skip(1).take_while(part).count();
    match text.as_bytes()[0] {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
            let length = run(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            Some((Token::Name(text[..length].into()), length))
        }
        b'0'..=b'9' | b'-' => {
            let length = run(u8::is_ascii_digit);
            Some((Token::Number(python::parse_int(&text[..length], 10)?), length))
        }
        quote @ (b'"' | b'\'' | b'`') => {
            let mut escaped = false;
            let length = text.bytes().skip(1).position(|byte| {
                let ends = byte == quote && !escaped;
                escaped = byte == b'\\' && !escaped;
                ends
            })?;
            Some((quoted(quote, &text[1..=length])?, length + 2))
        }
        _ => {
            SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)).map(|symbol| (Token::Symbol(symbol), symbol.len()))
        }
    }
}

fn quoted(quote: u8, body: &str) -> Option<Token> {
    let string = |body: &str| json::parse(format!("\"{body}\"")).ok();
    match quote {
        b'"' => string(body).map(|name| Token::Quoted(name.to_text())),
        b'\'' => Some(Token::Literal(body.replace("\\'", "'").into())),
        _ => {
            // What is not JSON is text, as in `Running`.
            let body = body.replace("\\`", "`");
            json::parse(&body).ok().or_else(|| string(body.trim_start())).map(Token::Literal)
        }
    }
}
