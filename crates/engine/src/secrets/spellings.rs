//! Finds secrets in a text, however often they have been quoted, escaped or indented on the way there.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Bound, Range};

use value::{Value, json};

/// Shorter values, such as `admin` or `5432`, would mask ordinary words. They are hidden only inside their Secret.
pub(super) const SHORTEST: usize = 8;

/// By their first bytes, so that a search takes no longer when there are thousands.
#[derive(Default)]
pub(super) struct Spellings(HashMap<[u8; SHORTEST], BTreeSet<Vec<u8>>, foldhash::fast::RandomState>);

impl Spellings {
    /// One that is too short is left out.
    pub(super) fn insert(&mut self, secret: &str) {
        self.add(secret.into());
        if !secret.bytes().all(|byte| byte.is_ascii_graphic() && is_kept(byte)) {
            self.add(bared(secret));
            // The bare spelling may be too short, lacks a quote at either end, and knows only the usual escapes.
            let secret = Value::from(secret);
            for quoted in [json::to_string(&secret), secret.repr()] {
                self.add(quoted[1..quoted.len() - 1].into());
            }
        }
    }

    fn add(&mut self, spelling: Vec<u8>) {
        if let Some(head) = spelling.first_chunk() {
            self.0.entry(*head).or_default().insert(spelling);
        }
    }

    /// The parts of `text` that are secret, in order of their starts.
    pub(super) fn places(&self, text: &str) -> Vec<Range<usize>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let whole_letters =
            |place: Range<usize>| text.floor_char_boundary(place.start)..text.ceil_char_boundary(place.end);
        let mut places: Vec<_> = self.search(text.as_bytes()).into_iter().map(whole_letters).collect();
        let bared = bared(text);
        if bared.len() < text.len() {
            let mut sources = bare(text).map(|(_, source)| source).enumerate();
            let mut source = |wanted| Some(sources.find(|(at, _)| *at == wanted)?.1);
            let found = self.search(&bared).into_iter();
            places.extend(found.filter_map(|place| Some(source(place.start)?.start..source(place.end - 1)?.end)));
            places.sort_by_key(|place| place.start);
        }
        places
    }

    /// Finds that overlap are joined.
    fn search(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut places: Vec<Range<usize>> = Vec::new();
        for start in 0..text.len() {
            let Some(end) = self.longest_prefix(&text[start..]).map(|length| start + length) else { continue };
            match places.last_mut() {
                Some(last) if start < last.end => last.end = last.end.max(end),
                _ => places.push(start..end),
            }
        }
        places
    }

    fn longest_prefix(&self, mut text: &[u8]) -> Option<usize> {
        let alike = self.0.get(text.first_chunk::<SHORTEST>()?)?;
        loop {
            let nearest = alike.range::<[u8], _>((Bound::Unbounded, Bound::Included(text))).next_back()?;
            if text.starts_with(nearest) {
                return Some(nearest.len());
            }
            text = &text[..text.iter().zip(nearest).take_while(|(ours, theirs)| ours == theirs).count()];
        }
    }
}

/// Each run that meets a Secret comes here, so the usual case is kept quick.
fn bared(text: &str) -> Vec<u8> {
    if text.contains('\\') {
        return bare(text).map(|(byte, _)| byte).collect();
    }
    text.bytes().filter(|byte| is_kept(*byte)).collect()
}

fn is_kept(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !matches!(byte, b'"' | b'\'' | b',' | b'\\')
}

/// The bytes that no quoting changes, each with where it is written: escapes are decoded, and spaces, quotes, commas
/// and backslashes are left out.
fn bare(text: &str) -> impl Iterator<Item = (u8, Range<usize>)> {
    let mut at = 0;
    let units = std::iter::from_fn(move || {
        let (unit, rest) = unit(&text[at..])?;
        let start = std::mem::replace(&mut at, text.len() - rest.len());
        Some((unit, start..at))
    });
    let bytes = units.flat_map(|(unit, source)| {
        let mut bytes = [0; 4];
        let length = match unit {
            Unit::Letter(letter) => letter.encode_utf8(&mut bytes).len(),
            Unit::Byte(byte) => {
                bytes[0] = byte;
                1
            }
        };
        bytes.into_iter().take(length).map(move |byte| (byte, source.clone()))
    });
    bytes.filter(|(byte, _)| is_kept(*byte))
}

enum Unit {
    Letter(char),
    Byte(u8),
}

/// The first letter or escape, and what follows it. Each layer of quoting adds backslashes, so any number will do.
fn unit(text: &str) -> Option<(Unit, &str)> {
    let mut letters = text.chars();
    let first = letters.next()?;
    if first != '\\' {
        return Some((Unit::Letter(first), letters.as_str()));
    }
    let after = text.trim_start_matches('\\');
    let space = || Some((Unit::Letter(' '), after.strip_prefix(['n', 'r', 't'])?));
    let byte = || number(after, 'x', 2).map(|(byte, rest)| (Unit::Byte(byte as u8), rest));
    let letter = || {
        let (code, rest) = number(after, 'u', 4).or_else(|| number(after, 'U', 8))?;
        char::from_u32(code).map(|letter| (Unit::Letter(letter), rest)).or_else(|| {
            let (low, rest) = number(rest.trim_start_matches('\\'), 'u', 4)?;
            Some((Unit::Letter(char::decode_utf16([code as u16, low as u16]).next()?.ok()?), rest))
        })
    };
    space().or_else(byte).or_else(letter).or(Some((Unit::Letter(first), after)))
}

fn number(text: &str, mark: char, digits: usize) -> Option<(u32, &str)> {
    let (number, rest) = text.strip_prefix(mark)?.split_at_checked(digits)?;
    Some((u32::from_str_radix(number, 16).ok()?, rest))
}
