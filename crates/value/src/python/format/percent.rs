//! `text % arguments`.

use super::spec::{Spec, take_number, take_one};
use crate::Value;
use crate::python::{Error, check_size, get_item, to_float, to_int};

/// A tuple gives one argument for each conversion; anything else is the only argument, or the map for `%(name)s`.
pub fn percent(format: &str, arguments: &Value) -> Result<String, Error> {
    let mut unused = match arguments {
        Value::Tuple(items) => items.iter(),
        one => std::slice::from_ref(one).iter(),
    };
    let is_mapping = matches!(arguments, Value::Map(_) | Value::List(_) | Value::Object(_));
    let mut out = String::new();
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        if take_one(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        let named = match take_key(&mut rest)? {
            Some(_) if !is_mapping => return Err(Error::type_error("format requires a mapping")),
            Some(key) => Some(get_item(arguments, &key.into())?),
            None => None,
        };
        let mut next = || unused.next().ok_or_else(|| Error::type_error("not enough arguments for format string"));
        let spec = take_spec(&mut rest, &mut next)?;
        match named {
            Some(value) => {
                out += &convert(spec, &value)?;
                unused = [].iter();
            }
            None => out += &convert(spec, next()?)?,
        }
        check_size(out.len() as u64)?;
    }
    if unused.len() > 0 && !is_mapping {
        return Err(Error::type_error("not all arguments converted during string formatting"));
    }
    Ok(out + rest)
}

fn take_key<'a>(rest: &mut &'a str) -> Result<Option<&'a str>, Error> {
    let Some(inside) = rest.strip_prefix('(') else { return Ok(None) };
    let key;
    (key, *rest) = inside.split_once(')').ok_or_else(|| Error::value_error("incomplete format key"))?;
    Ok(Some(key))
}

fn take_spec<'a>(rest: &mut &str, next: &mut impl FnMut() -> Result<&'a Value, Error>) -> Result<Spec, Error> {
    let flags: String = std::iter::from_fn(|| take_one(rest, "-+ #0")).collect();
    let mut number = |rest: &mut &str| match take_one(rest, "*") {
        Some(_) => {
            let given = next()?.as_index().ok_or_else(|| Error::type_error("* wants int"))?;
            check_size(given.unsigned_abs()).map(|()| given)
        }
        None => Ok(take_number(rest)?.unwrap_or(0) as i64),
    };
    let width = number(rest)?;
    let precision = take_one(rest, ".").map(|_| number(rest)).transpose()?;
    take_one(rest, "hlL");
    let kind = rest.chars().next().ok_or_else(|| Error::value_error("incomplete format"))?;
    *rest = &rest[kind.len_utf8()..];
    let left = flags.contains('-') || width < 0;
    let zero = flags.contains('0') && !left && !"srac".contains(kind);
    Ok(Spec {
        align: (!zero).then_some(if left { '<' } else { '>' }),
        sign: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
        alternate: flags.contains('#'),
        zero,
        width: width.unsigned_abs() as usize,
        precision: precision.map(|precision| precision.max(0) as usize),
        kind: Some(kind),
        ..Spec::default()
    })
}

fn convert(spec: Spec, value: &Value) -> Result<String, Error> {
    let kind = spec.kind.unwrap_or('s');
    let needs =
        |what: &str| Error::type_error(format!("%{kind} format: {what} is required, not {}", value.type_name()));
    match kind {
        's' => Ok(spec.text(&value.to_string())),
        'r' => Ok(spec.text(&value.repr())),
        'a' => Ok(spec.text(&super::ascii(value))),
        'c' if value.as_str().is_some_and(|text| text.chars().count() == 1) => {
            Ok(Spec { precision: None, ..spec }.text(&value.to_string()))
        }
        'c' | 'o' | 'x' | 'X' => spec.int(&value.to_bigint().ok_or_else(|| needs("an integer"))?),
        'd' | 'i' | 'u' if value.is_number() => {
            Spec { kind: Some('d'), ..spec }.int(&to_int(value)?.to_bigint().unwrap_or_default())
        }
        'd' | 'i' | 'u' => Err(needs("a real number")),
        'e' | 'E' | 'f' | 'F' | 'g' | 'G' if value.is_number() => spec.float(to_float(value)?),
        'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
            Err(Error::type_error(format!("must be real number, not {}", value.type_name())))
        }
        _ => Err(Error::value_error(format!("unsupported format character '{kind}' ({:#x})", u32::from(kind)))),
    }
}
