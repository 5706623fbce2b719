//! The format specification, as in `>8.2f`: how one value is laid out.

use num_bigint::BigInt;
use num_traits::Signed;

use crate::Value;
use crate::python::print::python_exponent;
use crate::python::{Error, ErrorKind, check_size, float_repr, strftime, to_float};

/// Rust's formatter takes no more, and a float has no more digits.
const MAX_FLOAT_PRECISION: usize = 10_000;

/// `format(value, spec)`.
pub fn format_value(value: &Value, spec: &str) -> Result<String, Error> {
    match value {
        _ if spec.is_empty() => Ok(value.to_string()),
        Value::Date(_) | Value::DateTime(_) => strftime(value, spec),
        Value::Text(text) => Spec::parse(spec)?.checked_text(text),
        Value::Float(number) => Spec::parse(spec)?.float(*number),
        _ => match value.to_bigint() {
            Some(number) => Spec::parse(spec)?.checked_int(&number),
            None => {
                Err(Error::type_error(format!("unsupported format string passed to {}.__format__", value.type_name())))
            }
        },
    }
}

#[derive(Default)]
pub(super) struct Spec {
    pub(super) fill: Option<char>,
    pub(super) align: Option<char>,
    pub(super) sign: Option<char>,
    pub(super) alternate: bool,
    pub(super) zero: bool,
    pub(super) width: usize,
    pub(super) grouping: Option<char>,
    pub(super) precision: Option<usize>,
    pub(super) kind: Option<char>,
}

impl Spec {
    fn parse(text: &str) -> Result<Self, Error> {
        let mut rest = text;
        let mut spec = Self::default();
        let mut letters = text.chars();
        if let (Some(fill), Some('<' | '>' | '^' | '=')) = (letters.next(), letters.next()) {
            spec.fill = Some(fill);
            rest = &rest[fill.len_utf8()..];
        }
        spec.align = take_one(&mut rest, "<>^=");
        spec.sign = take_one(&mut rest, "+- ");
        spec.alternate = take_one(&mut rest, "#").is_some();
        spec.zero = take_one(&mut rest, "0").is_some();
        spec.width = take_number(&mut rest)?.unwrap_or(0);
        spec.grouping = take_one(&mut rest, ",_");
        if take_one(&mut rest, ".").is_some() {
            let missing = || Error::value_error("Format specifier missing precision");
            spec.precision = Some(take_number(&mut rest)?.ok_or_else(missing)?);
        }
        spec.kind = rest.chars().next();
        if rest.chars().count() > 1 {
            return Err(Error::value_error(format!("Invalid format specifier '{text}'")));
        }
        Ok(spec)
    }

    fn checked_text(&self, text: &str) -> Result<String, Error> {
        if self.kind.is_some_and(|kind| kind != 's') {
            return Err(self.unknown("str"));
        }
        if self.sign.is_some() || self.alternate || self.grouping.is_some() || self.align == Some('=') {
            return Err(Error::value_error("sign, '#', '=' and grouping are not allowed in string format specifier"));
        }
        Ok(self.text(text))
    }

    pub(super) fn text(&self, text: &str) -> String {
        let cut: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        self.pad("", &cut, '<')
    }

    fn checked_int(&self, number: &BigInt) -> Result<String, Error> {
        match self.kind {
            Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%') => self.float(to_float(&number.clone().into())?),
            _ if self.precision.is_some() => {
                Err(Error::value_error("Precision not allowed in integer format specifier"))
            }
            Some(kind @ ('b' | 'o' | 'x' | 'X' | 'n' | 'c')) if self.grouping == Some(',') => {
                Err(Error::value_error(format!("Cannot specify ',' with '{kind}'.")))
            }
            _ => self.int(number),
        }
    }

    pub(super) fn int(&self, number: &BigInt) -> Result<String, Error> {
        let (radix, prefix) = match self.kind {
            None | Some('d' | 'n') => (10, ""),
            Some('b') => (2, "0b"),
            Some('o') => (8, "0o"),
            Some('x' | 'X') => (16, "0x"),
            Some('c') => {
                let letter = u32::try_from(number).ok().and_then(char::from_u32);
                let letter = letter.ok_or_else(|| Error::new(ErrorKind::Overflow, "%c arg not in range(0x110000)"))?;
                return Ok(self.pad("", &letter.to_string(), '>'));
            }
            _ => return Err(self.unknown("int")),
        };
        let digits = number.magnitude().to_str_radix(radix);
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let group = if radix == 10 { 3 } else { 4 };
        Ok(self.number(number.is_negative(), if self.alternate { prefix } else { "" }, &digits, "", group))
    }

    pub(super) fn float(&self, number: f64) -> Result<String, Error> {
        let size = number.abs();
        let precision = self.precision.unwrap_or(6).min(MAX_FLOAT_PRECISION);
        let suffix = if self.kind == Some('%') { "%" } else { "" };
        let mut body = match self.kind {
            Some(kind) if !"eEfFgGn%".contains(kind) => return Err(self.unknown("float")),
            _ if !size.is_finite() => float_repr(size),
            Some('f' | 'F') => format!("{size:.precision$}"),
            Some('%') => format!("{:.precision$}", size * 100.0),
            Some('e' | 'E') => python_exponent(&format!("{size:.precision$e}")),
            None if self.precision.is_none() => float_repr(size),
            _ => self.general(size, precision.max(1)),
        };
        if self.alternate && size.is_finite() && !body.contains('.') {
            body.insert(body.find('e').unwrap_or(body.len()), '.');
        }
        body.push_str(suffix);
        let (digits, tail) = body.split_at(body.bytes().take_while(u8::is_ascii_digit).count());
        Ok(self.number(number.is_sign_negative() && !number.is_nan(), "", digits, tail, 3))
    }

    /// `g`, and no kind at all, which always keeps a digit after the point.
    fn general(&self, size: f64, significant: usize) -> String {
        let scientific = format!("{size:.*e}", significant - 1);
        let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
        let exponent: i64 = exponent.parse().unwrap_or(0);
        let trim = |digits: &str| match digits.contains('.') && !self.alternate {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits.to_owned(),
        };
        if exponent < -4 || exponent >= significant as i64 - i64::from(self.kind.is_none()) {
            return format!("{}e{exponent:+03}", trim(mantissa));
        }
        let fixed = trim(&format!("{size:.*}", (significant as i64 - 1 - exponent) as usize));
        if self.kind.is_none() && !fixed.contains('.') { fixed + ".0" } else { fixed }
    }

    fn number(&self, negative: bool, prefix: &str, digits: &str, tail: &str, group: usize) -> String {
        let sign = if negative { Some('-') } else { self.sign.filter(|sign| *sign != '-') };
        let head: String = sign.into_iter().chain(prefix.chars()).collect();
        let default_align = if self.zero { '=' } else { '>' };
        let mut body = digits.to_owned();
        if let Some(separator) = self.grouping.filter(|_| !digits.is_empty()) {
            let pads_with_digits = self.fill() == '0' && self.align.unwrap_or(default_align) == '=';
            let room = if pads_with_digits { self.width.saturating_sub(head.len() + tail.len()) } else { 0 };
            let mut reversed = String::new();
            for (index, digit) in digits.chars().rev().chain(std::iter::repeat('0')).enumerate() {
                if index >= digits.len() && reversed.len() >= room {
                    break;
                }
                reversed.extend((index > 0 && index % group == 0).then_some(separator).into_iter().chain([digit]));
            }
            body = reversed.chars().rev().collect();
        }
        let upper = matches!(self.kind, Some('X' | 'E' | 'F' | 'G'));
        let cased = |text: String| if upper { text.to_uppercase() } else { text };
        self.pad(&cased(head), &cased(body + tail), default_align)
    }

    fn pad(&self, head: &str, body: &str, default_align: char) -> String {
        let missing = self.width.saturating_sub(head.len() + body.chars().count());
        let fill = |count: usize| self.fill().to_string().repeat(count);
        match self.align.unwrap_or(default_align) {
            '<' => format!("{head}{body}{}", fill(missing)),
            '^' => format!("{}{head}{body}{}", fill(missing / 2), fill(missing - missing / 2)),
            '=' => format!("{head}{}{body}", fill(missing)),
            _ => format!("{}{head}{body}", fill(missing)),
        }
    }

    fn fill(&self) -> char {
        self.fill.unwrap_or(if self.zero { '0' } else { ' ' })
    }

    fn unknown(&self, type_name: &str) -> Error {
        let kind = self.kind.unwrap_or(' ');
        Error::value_error(format!("Unknown format code '{kind}' for object of type '{type_name}'"))
    }
}

pub(super) fn take_one(rest: &mut &str, choices: &str) -> Option<char> {
    let letter = rest.chars().next().filter(|letter| choices.contains(*letter))?;
    *rest = &rest[letter.len_utf8()..];
    Some(letter)
}

pub(super) fn take_number(rest: &mut &str) -> Result<Option<usize>, Error> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    if digits.is_empty() {
        return Ok(None);
    }
    let number = digits.parse().unwrap_or(u64::MAX);
    check_size(number).map(|()| Some(number as usize))
}
