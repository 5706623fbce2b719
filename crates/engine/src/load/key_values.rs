//! Arguments written on one line: `src=a dest="b c"`, or a command with `chdir=` among its words.

use value::{Diagnostic, Map, Text, python};

/// In a command, any other `key=value` is part of the command.
const COMMAND_OPTIONS: [&str; 8] =
    ["creates", "removes", "chdir", "executable", "warn", "stdin", "stdin_add_newline", "strip_empty_ends"];

/// Reads `key=value` words as Ansible does. The other words, if there are any, become `_raw_params`.
pub fn parse_key_values(text: &Text) -> Result<Map, Diagnostic> {
    parse(text, false)
}

pub(super) fn parse(text: &Text, is_command: bool) -> Result<Map, Diagnostic> {
    let (mut options, mut raw) = (Map::new(), None::<String>);
    for word in words(text)? {
        let decoded = decode_escapes(&word);
        let mut signs = decoded.match_indices('=').map(|(index, _)| index);
        let rest = match signs.find(|index| *index > 0 && !decoded[..*index].ends_with('\\')) {
            Some(index) if !is_command || COMMAND_OPTIONS.contains(&&decoded[..index]) => {
                options.insert(decoded[..index].trim(), Text::new(unquote(decoded[index + 1..].trim()), text.kind()));
                continue;
            }
            None if decoded.contains('=') => decoded.replace("\\=", "="),
            _ => word,
        };
        let raw = raw.get_or_insert_default();
        if !raw.is_empty() && !raw.ends_with('\n') {
            raw.push(' ');
        }
        raw.push_str(&rest);
    }
    options.extend(raw.map(|raw| ("_raw_params", Text::new(&raw, text.kind()))));
    Ok(options)
}

/// What keeps a word open across a space.
#[derive(Default)]
struct Nesting {
    quote: Option<char>,
    tags: [usize; 3],
}

impl Nesting {
    fn is_open(&self) -> bool {
        self.quote.is_some() || self.tags != [0; 3]
    }

    fn read(&mut self, piece: &str) {
        let quotes = piece.match_indices(['"', '\'']).filter(|(index, _)| !piece[..*index].ends_with('\\'));
        for mark in quotes.filter_map(|(_, mark)| mark.chars().next()) {
            self.quote = if self.quote == Some(mark) { None } else { self.quote.or(Some(mark)) };
        }
        for (depth, (open, close)) in self.tags.iter_mut().zip([("{{", "}}"), ("{%", "%}"), ("{#", "#}")]) {
            *depth = (*depth + piece.matches(open).count()).saturating_sub(piece.matches(close).count());
        }
    }
}

/// Further spaces and line ends stay on the word before them, so that a script can be put together again.
fn words(text: &str) -> Result<Vec<String>, Diagnostic> {
    fn extend_last(words: &mut Vec<String>, more: &str) {
        match words.last_mut() {
            Some(last) => last.push_str(more),
            None => words.push(more.to_owned()),
        }
    }
    let (mut words, mut nesting) = (Vec::new(), Nesting::default());
    let mut lines = text.split('\n').peekable();
    while let Some(line) = lines.next() {
        let mut continued = false;
        for (index, piece) in line.split(' ').enumerate() {
            if piece == "\\" && nesting.quote.is_none() {
                continued = true;
            } else if piece.is_empty() || nesting.is_open() {
                if index > 0 {
                    extend_last(&mut words, " ");
                }
                words.last_mut().into_iter().for_each(|last| last.push_str(piece));
            } else {
                words.push(piece.to_owned());
            }
            nesting.read(piece);
        }
        if lines.peek().is_some() && !continued {
            extend_last(&mut words, "\n");
        }
    }
    if nesting.is_open() {
        let error = Diagnostic::error("failed at splitting arguments, either an unbalanced jinja2 block or quotes");
        return Err(error.hint("an apostrophe counts as a quote, even in a comment; a script is safer under `cmd:`"));
    }
    Ok(words)
}

fn decode_escapes(word: &str) -> String {
    let (mut decoded, mut rest) = (String::new(), word);
    while let Some(start) = rest.find('\\') {
        let length = match rest[start + 1..].chars().next() {
            Some('U') => 10,
            Some('u') => 6,
            Some('x') => 4,
            Some('\\' | '\'' | '"' | 'a' | 'b' | 'f' | 'n' | 'r' | 't' | 'v') => 2,
            _ => 0,
        };
        let escape = rest.get(start..start + length).filter(|_| length > 0).and_then(python::unescape);
        decoded.push_str(&rest[..start]);
        decoded.push_str(escape.as_deref().unwrap_or("\\"));
        rest = &rest[start + escape.map_or(1, |_| length)..];
    }
    decoded + rest
}

fn unquote(text: &str) -> &str {
    let inner = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
    inner.filter(|inner| !inner.ends_with('\\')).unwrap_or(text)
}
