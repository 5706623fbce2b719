//! `text.format(...)`.

use super::format_value;
use crate::python::{Error, ErrorKind, attribute, check_size, get_item};
use crate::{Map, Value};

pub fn format(text: &str, args: &[Value], kwargs: &Map) -> Result<String, Error> {
    Formatter { args, kwargs, automatic: 0, manual: false }.expand(text, 2)
}

struct Formatter<'a> {
    args: &'a [Value],
    kwargs: &'a Map,
    automatic: usize,
    manual: bool,
}

impl Formatter<'_> {
    fn expand(&mut self, text: &str, depth: u8) -> Result<String, Error> {
        let mut out = String::new();
        let mut rest = text;
        while let Some(at) = rest.find(['{', '}']) {
            out.push_str(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                out.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            if depth == 0 {
                return Err(Error::value_error("Max string recursion exceeded"));
            }
            let unmatched = || Error::value_error(format!("Single '{}' encountered in format string", &rest[..1]));
            let end = closing_brace(rest).ok_or_else(unmatched)?;
            out += &self.field(&rest[1..end], depth)?;
            check_size(out.len() as u64)?;
            rest = &rest[end + 1..];
        }
        Ok(out + rest)
    }

    fn field(&mut self, field: &str, depth: u8) -> Result<String, Error> {
        let mut in_subscript = false;
        let name_len = field.find(|letter| {
            in_subscript = (in_subscript || letter == '[') && letter != ']';
            !in_subscript && matches!(letter, ':' | '!')
        });
        let (name, after) = field.split_at(name_len.unwrap_or(field.len()));
        let (conversion, spec) = after.split_once(':').unwrap_or((after, ""));
        let value = self.resolve(name)?;
        let value = match conversion {
            "" => value,
            "!s" => value.to_string().into(),
            "!r" => value.repr().into(),
            "!a" => super::ascii(&value).into(),
            _ => return Err(Error::value_error(format!("Unknown conversion specifier {}", &conversion[1..]))),
        };
        format_value(&value, &self.expand(spec, depth - 1)?)
    }

    fn resolve(&mut self, name: &str) -> Result<Value, Error> {
        let step_len = |text: &str| text.find(['.', '[']).unwrap_or(text.len());
        let (first, mut rest) = name.split_at(step_len(name));
        let mut value = self.argument(first)?;
        while !rest.is_empty() {
            let step;
            if let Some(after) = rest.strip_prefix('.') {
                (step, rest) = after.split_at(step_len(after));
                let missing = format!("'{}' object has no attribute '{step}'", value.type_name());
                value = attribute(&value, step).ok_or_else(|| Error::new(ErrorKind::Attribute, missing))?;
            } else {
                let subscript = rest.strip_prefix('[').and_then(|inside| inside.split_once(']'));
                (step, rest) = subscript.ok_or_else(|| Error::value_error("Missing ']' in format string"))?;
                value = get_item(&value, &index(step).map_or_else(|| step.into(), Value::from))?;
            }
        }
        Ok(value)
    }

    fn argument(&mut self, name: &str) -> Result<Value, Error> {
        let position = match index(name) {
            Some(position) => {
                self.manual = true;
                position
            }
            None if name.is_empty() => {
                self.automatic += 1;
                self.automatic - 1
            }
            None => {
                return self.kwargs.get(name).cloned().ok_or_else(|| Error::new(ErrorKind::Key, format!("'{name}'")));
            }
        };
        if self.manual && self.automatic > 0 {
            return Err(Error::value_error("cannot switch between automatic field numbering and manual specification"));
        }
        self.args.get(position).cloned().ok_or_else(|| {
            Error::new(ErrorKind::Index, format!("Replacement index {position} out of range for positional args tuple"))
        })
    }
}

fn index(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 0;
    text.starts_with('{').then_some(())?;
    text.find(|letter| {
        open += i32::from(letter == '{') - i32::from(letter == '}');
        open == 0
    })
}
