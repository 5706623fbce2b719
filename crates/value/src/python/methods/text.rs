//! The methods of `str`, and the two of `bytes` that lead back to text.

use super::{Call, int, int_or, window};
use crate::python::print::is_printable;
use crate::python::sequence::piece;
use crate::python::{Error, check_parts, check_size, format, iterate};
use crate::python::{decode, encode};
use crate::{MAX_PARTS, Text, Value};

#[rustfmt::skip]
pub(super) const NAMES: &[&str] = &[
    "split", "startswith", "replace", "endswith", "strip", "lstrip", "rstrip", "lower", "upper", "join", "format",
    "capitalize", "casefold", "center", "count", "encode", "expandtabs", "find", "format_map", "index", "isalnum",
    "isalpha", "isascii", "isdecimal", "isdigit", "isidentifier", "islower", "isnumeric", "isprintable", "isspace",
    "istitle", "isupper", "ljust", "maketrans", "partition", "removeprefix", "removesuffix", "rfind", "rindex",
    "rjust", "rpartition", "rsplit", "splitlines", "swapcase", "title", "translate", "zfill",
];

/// `str.isspace`.
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

/// `str.splitlines`.
pub fn split_lines(text: &str, keep_ends: bool) -> impl Iterator<Item = &str> {
    const BREAKS: [char; 10] = ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    let mut rest = text;
    std::iter::from_fn(move || {
        let (at, found) = rest.match_indices(BREAKS).next().unwrap_or((rest.len(), ""));
        let end = at + if rest[at..].starts_with("\r\n") { 2 } else { found.len() };
        let line = &rest[..if keep_ends { end } else { at }];
        rest = &rest[end..];
        (end > 0).then_some(line)
    })
}

pub(super) fn call(text: &Text, call: &Call<'_>) -> Result<Value, Error> {
    let made = |result: String| piece(text, &result);
    let pieces = |parts: Vec<&str>| parts.into_iter().map(|part| piece(text, part)).collect::<Value>();
    match call.name {
        "split" | "rsplit" => split(text, call).map(pieces),
        "splitlines" => {
            let [keep] = call.named(["keepends"], 0)?;
            check_parts(split_lines(text, false))?;
            Ok(split_lines(text, keep.is_truthy()).map(|line| piece(text, line)).collect())
        }
        "partition" | "rpartition" => Ok(Value::tuple(partition(text, call)?.map(|part| piece(text, part)))),
        "strip" | "lstrip" | "rstrip" => {
            let unwanted = call.positional(0).and_then(|[letters]| call.optional_text(letters))?;
            let strips = |letter| unwanted.map_or_else(|| is_space(letter), |unwanted| unwanted.contains(letter));
            let rest = if call.name == "rstrip" { text } else { text.trim_start_matches(strips) };
            Ok(piece(text, if call.name == "lstrip" { rest } else { rest.trim_end_matches(strips) }))
        }
        "removeprefix" | "removesuffix" => {
            let affix = call.positional(1).and_then(|[affix]| call.text(affix))?;
            let rest = if call.name == "removeprefix" { text.strip_prefix(affix) } else { text.strip_suffix(affix) };
            Ok(piece(text, rest.unwrap_or(text)))
        }
        "startswith" | "endswith" | "find" | "rfind" | "index" | "rindex" | "count" => search(text, call),
        "replace" => replace(text, call).map(made),
        "join" => call.positional(1).and_then(|[items]| join(text, items)).map(made),
        "format" => format(text, call.args, call.kwargs).map(made),
        "format_map" => match call.positional(1)? {
            [Value::Map(map)] => format(text, &[], map).map(made),
            _ => Err(Error::type_error("format_map() argument must be a mapping")),
        },
        "center" | "ljust" | "rjust" | "zfill" => pad(text, call).map(made),
        "expandtabs" => call.named(["tabsize"], 0).and_then(|[size]| expand_tabs(text, int_or(size, 8)?)).map(made),
        "encode" => {
            codec(call).and_then(|(codec, errors)| encode(text, codec, errors)).map(|bytes| Value::Bytes(bytes.into()))
        }
        "maketrans" => translation_table(call),
        "translate" => call.positional(1).and_then(|[table]| translate(text, table)).map(made),
        name if name.starts_with("is") => call.positional(0).map(|[]| classify(text, name).into()),
        name => call.positional(0).map(|[]| made(change_case(text, name))),
    }
}

pub(super) fn call_on_bytes(bytes: &[u8], call: &Call<'_>) -> Result<Value, Error> {
    if call.name == "hex" {
        return call.positional(0).map(|[]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into());
    }
    let (codec, errors) = codec(call)?;
    decode(bytes, codec, errors).map(Value::from)
}

fn split<'a>(text: &'a str, call: &Call<'_>) -> Result<Vec<&'a str>, Error> {
    let [separator, most] = call.named(["sep", "maxsplit"], 0)?;
    let most = usize::try_from(int_or(most, -1)?).unwrap_or(usize::MAX).min(MAX_PARTS);
    let from_end = call.name == "rsplit";
    let mut parts: Vec<_> = match call.optional_text(separator)? {
        Some("") => return Err(Error::value_error("empty separator")),
        Some(separator) if from_end => text.rsplitn(most + 1, separator).collect(),
        Some(separator) => text.splitn(most + 1, separator).collect(),
        None => words(text, most, from_end),
    };
    check_parts(parts.iter())?;
    if from_end {
        parts.reverse();
    }
    Ok(parts)
}

fn words(text: &str, most: usize, from_end: bool) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text;
    loop {
        rest = if from_end { rest.trim_end_matches(is_space) } else { rest.trim_start_matches(is_space) };
        let split = if from_end { rest.rsplit_once(is_space).map(|(a, b)| (b, a)) } else { rest.split_once(is_space) };
        let Some((word, others)) = split.filter(|_| words.len() < most) else {
            words.extend((!rest.is_empty()).then_some(rest));
            return words;
        };
        words.push(word);
        rest = others;
    }
}

fn partition<'a>(text: &'a str, call: &Call<'a>) -> Result<[&'a str; 3], Error> {
    let separator = call.positional(1).and_then(|[separator]| call.text(separator))?;
    let three = |(before, after)| [before, separator, after];
    match call.name {
        _ if separator.is_empty() => Err(Error::value_error("empty separator")),
        "partition" => Ok(text.split_once(separator).map_or([text, "", ""], three)),
        _ => Ok(text.rsplit_once(separator).map_or(["", "", text], three)),
    }
}

fn search(text: &str, call: &Call<'_>) -> Result<Value, Error> {
    let [wanted, start, end] = call.positional(1)?;
    let (start, end) = window(text.chars().count(), start, end)?;
    let offset = |index: usize| text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset);
    let part = (start <= end).then(|| &text[offset(start)..offset(end)]);
    if call.name.ends_with("with") {
        let choices = if let Value::Tuple(choices) = wanted { choices } else { std::slice::from_ref(wanted) };
        for choice in choices {
            let affix = call.text(choice)?;
            if part.is_some_and(
                |part| if call.name == "endswith" { part.ends_with(affix) } else { part.starts_with(affix) },
            ) {
                return Ok(true.into());
            }
        }
        return Ok(false.into());
    }
    let wanted = call.text(wanted)?;
    if call.name == "count" {
        return Ok(part.map_or(0, |part| part.matches(wanted).count()).into());
    }
    let found = part.and_then(|part| {
        let at = if call.name.starts_with('r') { part.rfind(wanted) } else { part.find(wanted) }?;
        Some(start + part[..at].chars().count())
    });
    match found {
        Some(index) => Ok(index.into()),
        None if call.name.ends_with("find") => Ok(Value::Int(-1)),
        None => Err(Error::value_error("substring not found")),
    }
}

fn replace(text: &str, call: &Call<'_>) -> Result<String, Error> {
    let [old, new, most] = call.positional(2)?;
    let (old, new) = (call.text(old)?, call.text(new)?);
    let most = usize::try_from(int_or(most, -1)?).unwrap_or(usize::MAX);
    check_size((text.len() + text.matches(old).take(most).count() * new.len().saturating_sub(old.len())) as u64)?;
    Ok(text.replacen(old, new, most))
}

fn join(separator: &str, items: &Value) -> Result<String, Error> {
    let mut out = String::new();
    for (index, item) in iterate(items)?.iter().enumerate() {
        let wrong = || format!("sequence item {index}: expected str instance, {} found", item.type_name());
        out.push_str(if index == 0 { "" } else { separator });
        out.push_str(item.as_str().ok_or_else(|| Error::type_error(wrong()))?);
        check_size(out.len() as u64)?;
    }
    Ok(out)
}

fn pad(text: &str, call: &Call<'_>) -> Result<String, Error> {
    let (width, fill) = match call.name {
        "zfill" => call.positional(1).map(|[width]| (width, Some("0")))?,
        _ => call.positional(1).and_then(|[width, fill]| Ok((width, call.optional_text(fill)?)))?,
    };
    let (width, fill) = (int(width)?.max(0) as usize, fill.unwrap_or(" "));
    if fill.chars().count() != 1 {
        return Err(Error::type_error("The fill character must be exactly one character long"));
    }
    check_size(width as u64)?;
    let missing = width.saturating_sub(text.chars().count());
    let before = match call.name {
        "ljust" => 0,
        "center" => missing / 2 + (missing & width & 1),
        _ => missing,
    };
    let (sign, rest) = text.split_at(usize::from(call.name == "zfill" && text.starts_with(['+', '-'])));
    Ok([sign, &fill.repeat(before), rest, &fill.repeat(missing - before)].concat())
}

fn expand_tabs(text: &str, size: i64) -> Result<String, Error> {
    let size = size.max(0) as usize;
    check_size(text.matches('\t').count().saturating_mul(size) as u64)?;
    let mut out = String::new();
    let mut column = 0;
    for letter in text.chars() {
        let (shown, count) =
            if letter == '\t' { (' ', size.saturating_sub(column % size.max(1))) } else { (letter, 1) };
        out.extend(std::iter::repeat_n(shown, count));
        column = if matches!(letter, '\n' | '\r') { 0 } else { column + count };
    }
    Ok(out)
}

fn is_cased(letter: char) -> bool {
    letter.is_lowercase() || letter.is_uppercase()
}

fn change_case(text: &str, how: &str) -> String {
    let title = |letter: char| {
        let mut upper = letter.to_uppercase();
        upper.next().into_iter().chain(upper.flat_map(char::to_lowercase)).collect::<String>()
    };
    let mut previous = None;
    let convert = |letter: char| match (how, previous.replace(letter)) {
        ("swapcase", _) if letter.is_lowercase() => letter.to_uppercase().collect(),
        ("capitalize" | "title", None) => title(letter),
        ("title", Some(before)) if !is_cased(before) => title(letter),
        ("casefold", _) => letter.to_uppercase().flat_map(char::to_lowercase).collect(),
        _ => letter.to_lowercase().collect(),
    };
    match how {
        "lower" => text.to_lowercase(),
        "upper" => text.to_uppercase(),
        _ => text.chars().map(convert).collect(),
    }
}

fn classify(text: &str, test: &str) -> bool {
    let all = |holds: fn(char) -> bool| !text.is_empty() && text.chars().all(holds);
    match test {
        "isalnum" => all(char::is_alphanumeric),
        "isalpha" => all(|letter| letter.is_alphabetic() && !letter.is_numeric()),
        "isascii" => text.is_ascii(),
        "isdecimal" => all(is_decimal),
        "isdigit" => {
            all(|letter| is_decimal(letter) || matches!(letter, '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' | '₀'..='₉'))
        }
        "isnumeric" => all(char::is_numeric),
        "isspace" => all(is_space),
        "isprintable" => text.chars().all(is_printable),
        "isidentifier" => {
            all(|letter| letter == '_' || letter.is_alphanumeric()) && !text.starts_with(char::is_numeric)
        }
        "islower" => text.contains(is_cased) && !text.contains(char::is_uppercase),
        "isupper" => text.contains(is_cased) && !text.contains(char::is_lowercase),
        _ => text.contains(is_cased) && change_case(text, "title") == text,
    }
}

/// The digits of the scripts of the first plane lie in these blocks, among few other numerals.
fn is_decimal(letter: char) -> bool {
    letter.is_numeric() && matches!(letter, '0'..='9' | '\u{660}'..='\u{1099}' | '\u{17e0}'..='\u{1c59}' | '０'..='９')
}

fn codec<'a>(call: &Call<'a>) -> Result<(&'a str, &'a str), Error> {
    let [codec, errors] = call.named(["encoding", "errors"], 0)?;
    Ok((call.optional_text(codec)?.unwrap_or("utf-8"), call.optional_text(errors)?.unwrap_or("strict")))
}

fn translation_table(call: &Call<'_>) -> Result<Value, Error> {
    let code = |letter: char| Value::from(u32::from(letter));
    match call.positional(1)? {
        [Value::Map(map), Value::None, Value::None] => {
            let key = |key: &Value| key.as_str().and_then(|text| text.parse().ok()).map_or_else(|| key.clone(), code);
            Ok(map.iter().map(|(from, to)| (key(from), to)).collect())
        }
        [from, to, dropped] => {
            let (from, to) = (call.text(from)?, call.text(to)?);
            if from.chars().count() != to.chars().count() {
                return Err(Error::value_error("the first two maketrans arguments must have equal length"));
            }
            let dropped = call.optional_text(dropped)?.unwrap_or("").chars().map(|letter| (code(letter), Value::None));
            Ok(from.chars().map(code).zip(to.chars().map(code)).chain(dropped).collect())
        }
    }
}

fn translate(text: &str, table: &Value) -> Result<String, Error> {
    let wrong = || Error::type_error("character mapping must return integer, None or str");
    let table = table.as_map().ok_or_else(wrong)?;
    let mut out = String::new();
    for letter in text.chars() {
        match table.get(&Value::from(u32::from(letter))) {
            None => out.push(letter),
            Some(Value::None) => {}
            Some(Value::Text(replacement)) => out.push_str(replacement),
            Some(code) => out.push(u32::try_from(int(code)?).ok().and_then(char::from_u32).ok_or_else(wrong)?),
        }
        check_size(out.len() as u64)?;
    }
    Ok(out)
}
