//! Python's literals, as `ast.literal_eval` reads them.

use super::{neg, parse_float, parse_int};
use crate::{Map, Value};

/// Python's own parser gives up at this many open brackets.
const MAX_BRACKETS: usize = 200;

/// `None` if `text` is not one literal. Sets, complex numbers and `...` have no [`Value`], and count as none.
pub fn literal_eval(text: &str) -> Option<Value> {
    read(text, false)
}

/// As [`literal_eval`], but `true`, `false` and `null` count too, as they do in a template's result.
pub fn literal_eval_with_json_names(text: &str) -> Option<Value> {
    read(text, true)
}

fn read(text: &str, json_names: bool) -> Option<Value> {
    let mut parser = Parser { rest: text.trim_start_matches([' ', '\t', '\n', '\r']), depth: 0, json_names };
    let first = parser.value()?;
    let value = if parser.eat(',') { Value::tuple([first].into_iter().chain(parser.items(None)?)) } else { first };
    // Python takes a last line of nothing but space for an indented block.
    let ends_indented = text.ends_with([' ', '\t']) && text.trim_end_matches([' ', '\t']).ends_with(['\n', '\r']);
    parser.depth = 1;
    parser.skip_space();
    (parser.rest.is_empty() && !ends_indented).then_some(value)
}

/// Resolves the backslash escapes of a string literal's body. An unknown escape stays as it is; a broken one is `None`.
pub fn unescape(body: &str) -> Option<String> {
    resolve_escapes(body, true)
}

fn resolve_escapes(body: &str, unicode: bool) -> Option<String> {
    let mut out = String::with_capacity(body.len());
    let mut rest = body;
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let letter = after.chars().next()?;
        let code = |from: usize, len: usize, radix: u32| {
            let add = |code: u32, digit: char| code.checked_mul(radix)?.checked_add(digit.to_digit(radix)?);
            let code = after.get(from..from + len)?.chars().try_fold(0, add).filter(|code| *code <= 0x10_ffff)?;
            Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), from + len))
        };
        let (resolved, len) = match letter {
            '\n' => {
                rest = &after[1..];
                continue;
            }
            '\\' | '\'' | '"' => (letter, 1),
            'a' => ('\x07', 1),
            'b' => ('\x08', 1),
            'f' => ('\x0c', 1),
            'n' => ('\n', 1),
            'r' => ('\r', 1),
            't' => ('\t', 1),
            'v' => ('\x0b', 1),
            '0'..='7' => code(0, after.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count(), 8)?,
            'x' => code(1, 2, 16)?,
            'u' if unicode => surrogate_pair(after).or_else(|| code(1, 4, 16))?,
            'U' if unicode => code(1, 8, 16)?,
            'N' if unicode => return None,
            _ => ('\\', 0),
        };
        out.push(resolved);
        rest = &after[len..];
    }
    Some(out + rest)
}

/// JSON spells an emoji as two escapes. Python keeps them apart, but they are one again by the time a module has them.
fn surrogate_pair(escapes: &str) -> Option<(char, usize)> {
    let unit = |digits: &str| u16::from_str_radix(digits, 16).ok();
    let (high, low) = escapes.get(1..11)?.split_once("\\u")?;
    let letter = char::decode_utf16([unit(high)?, unit(low)?]).next()?.ok()?;
    (letter.len_utf16() == 2).then_some((letter, 11))
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    json_names: bool,
}

impl Parser<'_> {
    fn value(&mut self) -> Option<Value> {
        self.skip_space();
        match self.rest.chars().next()? {
            open @ ('[' | '(' | '{') => {
                self.rest = &self.rest[1..];
                self.depth += 1;
                let value = (self.depth <= MAX_BRACKETS).then(|| self.bracketed(open))?;
                self.depth -= 1;
                value
            }
            sign @ ('-' | '+') => {
                self.rest = &self.rest[1..];
                self.skip_space();
                let number = if self.rest.starts_with('(') { self.value()? } else { self.number()? };
                let is_number = number.is_number() && number.as_bool().is_none();
                (if sign == '-' { neg(&number).ok() } else { Some(number) }).filter(|_| is_number)
            }
            '0'..='9' | '.' => self.number(),
            _ if self.string_prefix().is_some() => self.strings(),
            _ => {
                let word;
                (word, self.rest) = self.rest.split_at(self.word_len());
                match word {
                    "True" => Some(Value::Bool(true)),
                    "False" => Some(Value::Bool(false)),
                    "None" => Some(Value::None),
                    "true" | "false" if self.json_names => Some(Value::Bool(word == "true")),
                    "null" if self.json_names => Some(Value::None),
                    _ => None,
                }
            }
        }
    }

    fn bracketed(&mut self, open: char) -> Option<Value> {
        match open {
            '[' => self.items(Some(']')).map(Value::from),
            '(' if self.eat(')') => Some(Value::tuple([])),
            '(' => {
                let first = self.value()?;
                if self.eat(',') {
                    return Some(Value::tuple([first].into_iter().chain(self.items(Some(')'))?)));
                }
                self.eat(')').then_some(first)
            }
            _ => {
                let mut map = Map::new();
                self.separated(Some('}'), |parser| {
                    let key = parser.value().filter(|key| key.is_hashable() && parser.eat(':'))?;
                    map.insert(key, parser.value()?);
                    Some(())
                })?;
                Some(map.into())
            }
        }
    }

    fn items(&mut self, close: Option<char>) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        self.separated(close, |parser| parser.value().map(|item| items.push(item)))?;
        Some(items)
    }

    /// Items with commas between them, up to `close` or, without one, the end of the line.
    fn separated(&mut self, close: Option<char>, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        let mut may_go_on = true;
        loop {
            self.skip_space();
            let ended = match close {
                Some(close) => self.eat(close),
                None => self.rest.is_empty() || self.rest.starts_with(['\n', '\r']),
            };
            if ended || !may_go_on {
                return ended.then_some(());
            }
            item(self)?;
            may_go_on = self.eat(',');
        }
    }

    fn number(&mut self) -> Option<Value> {
        let is_hex = self.rest.starts_with("0x") || self.rest.starts_with("0X");
        let mut previous = ' ';
        let len = self.rest.find(|letter: char| {
            let is_exponent_sign = matches!((previous, letter), ('e' | 'E', '+' | '-')) && !is_hex;
            previous = letter;
            !(letter.is_alphanumeric() || letter == '_' || letter == '.' || is_exponent_sign)
        });
        let text;
        (text, self.rest) = self.rest.split_at(len.unwrap_or(self.rest.len()));
        if !is_hex && text.contains(['.', 'e', 'E']) { parse_float(text).map(Value::Float) } else { parse_int(text, 0) }
    }

    /// One string literal, or several side by side.
    fn strings(&mut self) -> Option<Value> {
        let is_bytes = self.string_prefix()?.contains('b');
        let mut text = String::new();
        while let Some(prefix) = self.string_prefix() {
            self.rest = &self.rest[prefix.len()..];
            let body = self.quoted()?;
            if prefix.contains('b') != is_bytes || (is_bytes && !body.is_ascii()) {
                return None;
            }
            text += &if prefix.contains('r') { body } else { resolve_escapes(&body, !is_bytes)? };
            self.skip_space();
        }
        Some(if is_bytes { Value::Bytes(text.chars().map(|letter| letter as u8).collect()) } else { text.into() })
    }

    fn string_prefix(&self) -> Option<String> {
        let (word, after) = self.rest.split_at(self.word_len());
        let prefix = word.to_ascii_lowercase();
        (after.starts_with(['\'', '"']) && matches!(prefix.as_str(), "" | "r" | "u" | "b" | "br" | "rb"))
            .then_some(prefix)
    }

    fn quoted(&mut self) -> Option<String> {
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| self.rest.starts_with(quote))?;
        let inside = &self.rest[quote.len()..];
        let mut letters = inside.char_indices();
        loop {
            match letters.next()? {
                (at, _) if inside[at..].starts_with(quote) => {
                    self.rest = &inside[at + quote.len()..];
                    return Some(inside[..at].replace("\r\n", "\n").replace('\r', "\n"));
                }
                (_, '\\') => drop(letters.next()),
                (_, '\n' | '\r') if quote.len() == 1 => return None,
                (_, '\0') => return None,
                _ => {}
            }
        }
    }

    fn word_len(&self) -> usize {
        self.rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(self.rest.len())
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.skip_space();
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    /// A line may end only inside brackets.
    fn skip_space(&mut self) {
        loop {
            self.rest = match self.rest.as_bytes() {
                [b' ' | b'\t' | b'\x0c', ..] => &self.rest[1..],
                [b'\n' | b'\r', ..] if self.depth > 0 => &self.rest[1..],
                [b'\\', b'\n', ..] => &self.rest[2..],
                [b'#', ..] => self.rest.trim_start_matches(|letter| letter != '\n' && letter != '\r'),
                _ => return,
            };
        }
    }
}
