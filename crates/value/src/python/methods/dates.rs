//! The attributes and methods of `date`, `datetime` and `timedelta`.

use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};

use super::{Call, int_or};
use crate::python::{Error, to_float};
use crate::{DateTime, TimeDelta, Value};

pub(super) fn attribute(value: &Value, name: &str) -> Option<Value> {
    if let Value::TimeDelta(delta) = value {
        let (days, seconds, micros) = delta.parts();
        let found = [("days", days), ("seconds", seconds), ("microseconds", micros)].into_iter().find(|f| f.0 == name);
        return found.map(|(_, number)| number.into());
    }
    if let (Value::DateTime(time), "tzinfo") = (value, name) {
        return Some(zone_name(time).into());
    }
    let known = if matches!(value, Value::Date(_)) { &FIELDS[..3] } else { &FIELDS };
    Some(fields(&as_datetime(value)?)[known.iter().position(|field| *field == name)?].into())
}

/// A field of what `isocalendar` or `timetuple` gives.
pub(super) fn tuple_field(items: &[Value], name: &str) -> Option<Value> {
    const WEEK: &[&str] = &["year", "week", "weekday"];
    const TIME: &[&str] =
        &["tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday", "tm_isdst"];
    let names = [WEEK, TIME].into_iter().find(|names| names.len() == items.len())?;
    names.iter().position(|known| *known == name).map(|index| items[index].clone())
}

pub(super) fn has_method(value: &Value, name: &str) -> bool {
    match (value, name) {
        (Value::TimeDelta(_), _) => name == "total_seconds",
        (Value::DateTime(_), "date" | "time" | "timestamp" | "astimezone" | "utcoffset" | "tzname") => true,
        (Value::DateTime(_), "now" | "utcnow" | "utcfromtimestamp") => true,
        (_, "today" | "fromtimestamp" | "fromisoformat" | "isocalendar" | "timetuple") => true,
        _ => matches!(name, "strftime" | "isoformat" | "weekday" | "isoweekday" | "toordinal" | "ctime" | "replace"),
    }
}

pub(super) fn call(value: &Value, call: &Call<'_>) -> Result<Value, Error> {
    let Some(time) = as_datetime(value) else {
        let micros = if let Value::TimeDelta(delta) = value { delta.micros() } else { 0 };
        return call.positional(0).map(|[]| (micros as f64 / 1e6).into());
    };
    let is_date = matches!(value, Value::Date(_));
    let date = time.civil.date();
    let result = match call.name {
        "strftime" => {
            call.named(["format"], 1).and_then(|[format]| strftime(value, call.text(format)?)).map(Value::from)
        }
        "isoformat" if !is_date => isoformat(&time, call).map(Value::from),
        "replace" => replace(&time, call).map(Value::from),
        "fromtimestamp" | "utcfromtimestamp" => {
            let micros = call.positional(1).and_then(|[seconds]| to_float(seconds))? * 1e6;
            let moment = Timestamp::from_microsecond(micros.round_ties_even() as i64).map_err(out_of_range)?;
            Ok(wall_clock(moment, call.name.starts_with("utc")))
        }
        "fromisoformat" => call.positional(1).and_then(|[text]| from_iso(call.text(text)?)).map(Value::from),
        name => call.positional(0).and_then(|[]| {
            Ok(match name {
                "isoformat" => date.to_string().into(),
                "date" => date.into(),
                "weekday" => i64::from(date.weekday().to_monday_zero_offset()).into(),
                "isoweekday" => i64::from(date.weekday().to_monday_one_offset()).into(),
                "toordinal" => (date.duration_since(civil::date(1, 1, 1)).as_hours() / 24 + 1).into(),
                "isocalendar" => {
                    let week = date.iso_week_date();
                    let parts = [week.year(), week.week().into(), week.weekday().to_monday_one_offset().into()];
                    Value::tuple(parts.map(|part| Value::Int(part.into())))
                }
                "now" | "today" | "utcnow" => now(name == "utcnow"),
                "utcoffset" => {
                    time.offset_seconds.and_then(|offset| TimeDelta::from_micros(i128::from(offset) * 1_000_000)).into()
                }
                "astimezone" => {
                    let local = zoned(&time)?.with_time_zone(TimeZone::system());
                    DateTime { civil: local.datetime(), offset_seconds: Some(local.offset().seconds()) }.into()
                }
                // There is no type for a time of day, or for a zone. Their text prints as they do.
                "time" => DateTime::naive(time.civil).isoformat(' ').rsplit(' ').next().into(),
                "tzname" => zone_name(&time).into(),
                "timetuple" => {
                    let rest = [date.weekday().to_monday_zero_offset().into(), date.day_of_year().into(), -1];
                    Value::tuple(fields(&time).into_iter().take(6).chain(rest).map(Value::from))
                }
                "ctime" => strftime(value, "%c")?.into(),
                _ => (zoned(&time)?.timestamp().as_microsecond() as f64 / 1e6).into(),
            })
        }),
    };
    result.map(|made| match made {
        Value::DateTime(time) if is_date => time.civil.date().into(),
        other => other,
    })
}

fn zone_name(time: &DateTime) -> Option<String> {
    time.offset_seconds
        .map(|offset| if offset == 0 { "UTC".to_owned() } else { format!("UTC{}", time.offset_text(":")) })
}

/// `value.strftime(format)` for a date or a datetime, in the C locale. An unknown directive stays as it is.
pub fn strftime(value: &Value, format: &str) -> Result<String, Error> {
    let time = as_datetime(value).ok_or_else(|| Error::type_error("strftime needs a date"))?;
    let mut out = String::new();
    let mut rest = format;
    while let Some(at) = rest.find('%') {
        out.push_str(&rest[..at]);
        let letters = rest[at + 1..].trim_start_matches(|flag: char| flag.is_ascii_digit() || "-_^#".contains(flag));
        let end = rest.len() - letters.len() + letters.chars().next().map_or(0, char::len_utf8);
        let directive = &rest[at..end];
        let civil =
            |format: &str| jiff::fmt::strtime::format(format, time.civil).unwrap_or_else(|_| directive.to_owned());
        out += &match directive {
            "%f" => format!("{:06}", time.microsecond()),
            "%z" => time.offset_text(""),
            "%Z" => zone_name(&time).unwrap_or_default(),
            "%s" => zoned(&DateTime::naive(time.civil))?.timestamp().as_second().to_string(),
            "%c" => civil("%a %b %e %H:%M:%S %Y"),
            "%x" => civil("%m/%d/%y"),
            "%X" => civil("%H:%M:%S"),
            "%r" => civil("%I:%M:%S %p"),
            "%N" | "%q" | "%Q" => directive.to_owned(),
            _ => civil(directive),
        };
        rest = &rest[end..];
    }
    Ok(out + rest)
}

const FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];

fn fields(time: &DateTime) -> [i32; 7] {
    let at = time.civil;
    let [month, day, hour, minute, second] = [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(i32::from);
    [at.year().into(), month, day, hour, minute, second, time.microsecond()]
}

fn as_datetime(value: &Value) -> Option<DateTime> {
    match value {
        Value::Date(date) => Some(DateTime::naive(date.at(0, 0, 0, 0))),
        Value::DateTime(time) => Some(**time),
        _ => None,
    }
}

/// `datetime.now()`, or `utcnow()`.
pub fn now(utc: bool) -> Value {
    let now = Timestamp::now();
    wall_clock(Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now), utc)
}

fn wall_clock(moment: Timestamp, utc: bool) -> Value {
    DateTime::naive(if utc { TimeZone::UTC } else { TimeZone::system() }.to_datetime(moment)).into()
}

fn from_iso(text: &str) -> Result<DateTime, Error> {
    let pieces = Pieces::parse(text).map_err(|_| Error::value_error("Invalid isoformat string"))?;
    let clock = pieces.time().unwrap_or_default();
    let clock = clock.with().nanosecond(0).build().map_err(out_of_range)?;
    Ok(DateTime {
        civil: pieces.date().to_datetime(clock),
        offset_seconds: pieces.to_numeric_offset().map(Offset::seconds),
    })
}

fn out_of_range(error: jiff::Error) -> Error {
    Error::value_error(error.to_string())
}

/// A naive time is local time.
fn zoned(time: &DateTime) -> Result<jiff::Zoned, Error> {
    let zone =
        time.offset_seconds.map_or_else(|| Ok(TimeZone::system()), |s| Offset::from_seconds(s).map(TimeZone::fixed));
    zone.and_then(|zone| time.civil.to_zoned(zone)).map_err(out_of_range)
}

fn isoformat(time: &DateTime, call: &Call<'_>) -> Result<String, Error> {
    let [separator, precision] = call.named(["sep", "timespec"], 0)?;
    let separator = call.optional_text(separator)?.unwrap_or("T").parse::<char>();
    let separator = separator.map_err(|_| Error::type_error("isoformat() argument 1 must be a unicode character"))?;
    let len = match call.optional_text(precision)?.unwrap_or("auto") {
        "auto" => return Ok(time.isoformat(separator)),
        "hours" => 2,
        "minutes" => 5,
        "seconds" => 8,
        "milliseconds" => 12,
        "microseconds" => 15,
        _ => return Err(Error::value_error("Unknown timespec value")),
    };
    let clock = format!("{}.{:06}", time.civil.strftime("%H:%M:%S"), time.microsecond());
    Ok(format!("{}{separator}{}{}", time.civil.date(), &clock[..len], time.offset_text(":")))
}

fn replace(time: &DateTime, call: &Call<'_>) -> Result<DateTime, Error> {
    let [given @ .., zone] =
        call.named(["year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo"], 0)?;
    if !zone.is_none() {
        return Err(Error::type_error("tzinfo argument must be None"));
    }
    let mut numbers = fields(time).map(i64::from);
    for (number, given) in numbers.iter_mut().zip(given) {
        *number = int_or(given, *number)?;
    }
    let [year, month, day, hour, minute, second, micros] = numbers;
    let small = |number: i64| i8::try_from(number).unwrap_or(-1);
    let year = i16::try_from(year).ok().filter(|year| *year > 0).unwrap_or(i16::MAX);
    let nanos = i32::try_from(micros.saturating_mul(1000)).unwrap_or(-1);
    let civil = civil::DateTime::new(year, small(month), small(day), small(hour), small(minute), small(second), nanos)
        .map_err(out_of_range)?;
    Ok(DateTime { civil, offset_seconds: time.offset_seconds.filter(|_| !call.kwargs.contains_key("tzinfo")) })
}
