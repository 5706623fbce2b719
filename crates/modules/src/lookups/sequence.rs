//! The `sequence` lookup.

use engine::{Param, TaskCx};
use template::{Error, Templar};
use value::{Map, Value, python};

use super::lists::{MAX_ITEMS, too_many};
use super::{Found, inline_options, options};

const OPTIONS: &[Param] = &[
    Param::int("start").default_int(1),
    Param::int("end"),
    Param::int("count"),
    Param::int("stride").default_int(1),
    Param::str("format").default_str("%d"),
];

pub(super) fn sequence(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    let mut numbers = Vec::new();
    for term in terms {
        let written = match shorthand(&term.to_text()) {
            Some(parts) => given.iter().chain(&parts).collect(),
            None => match inline_options("sequence", OPTIONS, term, given)? {
                (words, written) if words.trim().is_empty() => written,
                (words, _) => return Err(Error::new(format!("unrecognized arguments to with_sequence: {words}"))),
            },
        };
        let args = options(cx, "sequence", OPTIONS, &written)?;
        let [start, stride] = ["start", "stride"].map(|name| i128::from(args.int(name)));
        let end = match (args.opt_int("end"), args.opt_int("count")) {
            (None, None) => return Err(Error::new("must specify count or end in with_sequence")),
            (Some(_), Some(_)) => return Err(Error::new("can't specify both count and end in with_sequence")),
            (None, Some(0)) => continue,
            (None, Some(count)) => start + i128::from(count) * stride - 1,
            (Some(end), None) => end.into(),
        };
        let count = match stride {
            0 => 0,
            1.. if end < start => return Err(Error::new("to count backwards make stride negative")),
            ..0 if end > start => return Err(Error::new("to count forward don't make stride negative")),
            _ => (end - start) / stride + 1,
        };
        let format = args.str("format");
        if format.matches('%').count() != 1 {
            return Err(Error::new(format!("bad formatting string: {format}")));
        }
        if count > (MAX_ITEMS - numbers.len()) as i128 {
            return Err(too_many());
        }
        for step in 0..count {
            let number = Value::from(python::percent(format, &(start + step * stride).into())?);
            python::check_size(number.weight() * count as u64)?;
            numbers.push(number);
        }
    }
    Ok(numbers)
}

/// `[start-]end[/stride][:format]`.
fn shorthand(term: &str) -> Option<Map> {
    let cut = |text, mark| str::split_once(text, mark).map_or((text, None), |(head, tail)| (head, Some(tail)));
    let (range, format) = cut(term, ':');
    let (range, stride) = cut(range, '/');
    let (start, end) = range.split_once('-').map_or((None, range), |(start, end)| (Some(start), end));
    let numbers = [("start", start), ("end", Some(end)), ("stride", stride)]
        .into_iter()
        .filter_map(|(name, text)| Some((name, text?)));
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit());
    numbers
        .clone()
        .all(|(_, text)| is_number(text))
        .then(|| numbers.chain(format.map(|format| ("format", format))).collect())
}
