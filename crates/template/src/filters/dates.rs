//! Reading and writing times.

use jiff::ToSpan;
use jiff::civil::{self, Date};
use jiff::tz::TimeZone;
use value::{DateTime, Value, python};

use super::Filter;
use crate::plugin::Call;
use crate::plugin::Origin::Ansible;
use crate::regex::{self, Flags, Regex};
use crate::{Error, Result, limits};

pub(super) const FILTERS: &[Filter] = &[
    Ansible.plugin(&["to_datetime"], "The time that text stands for, by a `strptime` format.", |call| {
        parse_time(call.str()?, call.bind(["format"])?[0].str_or("%Y-%m-%d %H:%M:%S")?).map(Value::from)
    }),
    Ansible.plugin(&["strftime"], "The present, or some seconds since 1970, in this format.", strftime),
];

const MONTHS: &str = "january|february|march|april|may|june|july|august|september|october|november|december";

fn strftime(call: Call<'_>) -> Result<Value> {
    let [seconds, utc] = call.bind(["second", "utc"])?;
    let moment = match seconds.given() {
        Some(seconds) => {
            let seconds = python::to_float(seconds).ok().filter(|seconds| seconds.is_finite());
            let moment = seconds.and_then(|seconds| jiff::Timestamp::from_second(seconds.floor() as i64).ok());
            moment.ok_or_else(|| Error::new("Invalid value for epoch value"))?
        }
        None => {
            limits::note_changeable_read();
            jiff::Timestamp::now()
        }
    };
    let zone = if utc.flag()? { TimeZone::UTC } else { TimeZone::system() };
    let place = zone.to_offset_info(moment);
    let time = DateTime { civil: zone.to_datetime(moment), offset_seconds: Some(place.offset().seconds()) };
    // This is C's function, which knows the zone's name and has no `%f`.
    let name = if utc.flag()? { "GMT" } else { place.abbreviation() };
    let parts: Vec<_> = call.str()?.split("%%").map(|part| part.replace("%Z", name).replace("%f", "%%f")).collect();
    Ok(python::strftime(&time.into(), &parts.join("%%"))?.into())
}

/// What `strptime` accepts for a directive.
fn directive_pattern(directive: char) -> Result<&'static str> {
    Ok(match directive {
        'Y' => r"\d{4}",
        'y' => r"\d\d",
        'm' | 'I' => "1[0-2]|0[1-9]|[1-9]",
        'd' => r"3[01]|[12]\d|0[1-9]|[1-9]| [1-9]",
        'j' => r"36[0-6]|3[0-5]\d|[12]\d\d|0[1-9]\d|00[1-9]|[1-9]\d|0[1-9]|[1-9]",
        'H' => r"2[0-3]|[01]\d|\d",
        'M' => r"[0-5]\d|\d",
        'S' => r"6[01]|[0-5]\d|\d",
        'f' => r"\d{1,6}",
        'z' => r"[+-]\d\d:?[0-5]\d(?::?[0-5]\d)?|(?-i:Z)",
        'Z' => "utc|gmt",
        'p' => "am|pm",
        'B' => MONTHS,
        'b' => "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
        'A' => "monday|tuesday|wednesday|thursday|friday|saturday|sunday",
        'a' => "mon|tue|wed|thu|fri|sat|sun",
        'w' => "[0-6]",
        'u' => "[1-7]",
        '%' => "%",
        other => return Err(Error::new(format!("'{other}' is a bad directive in the format"))),
    })
}

/// Each directive of `format` with the part of `text` that it stands for.
fn fields(text: &str, format: &str) -> Result<Vec<(char, String)>> {
    let format = format.replace("%c", "%a %b %d %H:%M:%S %Y").replace("%x", "%m/%d/%y").replace("%X", "%H:%M:%S");
    let (mut pattern, mut directives, mut letters) = (String::from("(?a)"), Vec::new(), format.chars());
    while let Some(letter) = letters.next() {
        if letter == '%' {
            let directive = letters.next().ok_or_else(|| Error::new("stray % in the format"))?;
            pattern.extend(["(", directive_pattern(directive)?, ")"]);
            directives.push(directive);
        } else if !letter.is_whitespace() {
            pattern += &regex::escape(&letter.to_string());
        } else if !pattern.ends_with(r"\s+") {
            pattern += r"\s+";
        }
    }
    let regex = Regex::new(&pattern, Flags { ignore_case: true, ..Flags::default() })?;
    let found = regex.match_start(text)?.filter(|found| found.range().end == text.len());
    let found = found.ok_or_else(|| Error::new(format!("time data does not match format '{format}'")))?;
    Ok(directives
        .into_iter()
        .zip((1..).map(|group| found.group(group).unwrap_or_default().trim().to_lowercase()))
        .collect())
}

/// Python's `datetime.strptime`.
pub(crate) fn parse_time(text: &str, format: &str) -> Result<DateTime> {
    let fields = fields(text, format)?;
    let is_afternoon = fields.iter().any(|(directive, text)| *directive == 'p' && text == "pm");
    let (mut year, mut month, mut day, mut day_of_year) = (1900, 1, 1, None);
    let (mut hour, mut minute, mut second, mut nanos, mut offset_seconds) = (0, 0, 0, 0, None);
    for (directive, text) in &fields {
        let (number, small) = (text.parse::<i16>().unwrap_or_default(), text.parse::<i8>().unwrap_or_default());
        match directive {
            'Y' => year = number,
            'y' => year = number + if number < 69 { 2000 } else { 1900 },
            'm' => month = small,
            'b' | 'B' => month = 1 + MONTHS.split('|').take_while(|name| !name.starts_with(text)).count() as i8,
            'd' => day = small,
            'j' => day_of_year = Some(number),
            'H' => hour = small,
            'I' => hour = small % 12 + if is_afternoon { 12 } else { 0 },
            'M' => minute = small,
            'S' => second = small,
            'f' => nanos = format!("{text:0<9}").parse().unwrap_or_default(),
            'z' => offset_seconds = Some(offset(text)),
            _ => {}
        }
    }
    let date = match day_of_year {
        Some(day) => Date::new(year, 1, 1).and_then(|first| first.checked_add((day - 1).days())),
        None => Date::new(year, month, day),
    };
    let civil = date.and_then(|date| Ok(date.to_datetime(civil::Time::new(hour, minute, second, nanos)?)));
    let civil = civil.ok().filter(|_| year > 0).ok_or_else(|| Error::new("the day or the time is out of range"))?;
    Ok(DateTime { civil, offset_seconds })
}

/// The seconds in `+02:00`, `-0530` or `z`.
fn offset(text: &str) -> i32 {
    let digits: Vec<_> = text.chars().filter_map(|digit| digit.to_digit(10)).collect();
    let seconds: u32 =
        digits.chunks_exact(2).zip([3600, 60, 1]).map(|(pair, unit)| (pair[0] * 10 + pair[1]) * unit).sum();
    seconds as i32 * if text.starts_with('-') { -1 } else { 1 }
}
