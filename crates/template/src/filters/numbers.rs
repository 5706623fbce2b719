//! Rounding, powers and sizes.

use value::{Value, python};

use super::Filter;
use crate::plugin::Origin::{Ansible, Jinja};
use crate::plugin::{Call, expected};
use crate::{Error, Result};

pub(super) const FILTERS: &[Filter] = &[
    Jinja.plugin(&["abs"], "Without its sign.", |call| absolute(call.alone()?)),
    Jinja.plugin(&["round"], "Rounded to some decimals: to the nearest, up or down.", round),
    Jinja.plugin(&["filesizeformat"], "A number of bytes for people to read, as in `1.2 MB`.", file_size),
    Ansible.plugin(&["log"], "The logarithm: natural, or to a base.", log),
    Ansible.plugin(&["pow"], "Raised to a power, as a float.", |call| {
        power(number(call.input)?, number(call.single("y")?)?)
    }),
    Ansible.plugin(&["root"], "The square root, or another.", root),
    Ansible.plugin(&["human_readable"], "A number of bytes or bits in units of 1024, as in `1.50 KB`.", human_readable),
    Ansible.plugin(&["human_to_bytes"], "The number of bytes in a size such as `1.5 GB`.", human_to_bytes),
];

/// Each is 1024 times the one before.
const UNITS: &str = "BKMGTPEZY";

fn number(value: &Value) -> Result<f64> {
    if value.is_number() { Ok(python::to_float(value)?) } else { Err(expected("a number", value)) }
}

pub(crate) fn absolute(value: &Value) -> Result<Value> {
    let negative = match value {
        Value::TimeDelta(delta) => delta.micros() < 0,
        other => other.as_f64().ok_or_else(|| expected("a number", other))?.is_sign_negative(),
    };
    Ok(if negative { python::neg(value) } else { python::pos(value) }?)
}

fn round(call: Call<'_>) -> Result<Value> {
    let [precision, method] = call.bind(["precision", "method"])?;
    let to_whole = match method.or("common").as_str() {
        Some("common") => {
            let digits = if precision.value.is_none() { Some(0) } else { precision.optional_int()? };
            return Ok(python::round(call.input, digits)?);
        }
        Some("ceil") => f64::ceil,
        Some("floor") => f64::floor,
        _ => return Err(Error::new("method must be common, ceil or floor")),
    };
    let scale = python::pow(&Value::Int(10), &precision.or(0))?;
    let whole = match python::mul(call.input, &scale)? {
        Value::Float(scaled) => python::to_int(&to_whole(scaled).into())?,
        other => other,
    };
    Ok(python::div(&whole, &scale)?)
}

fn domain_error() -> Error {
    Error::new("math domain error")
}

fn log(call: Call<'_>) -> Result<Value> {
    let (value, base) = (number(call.input)?, call.bind(["base"])?[0].float_or(std::f64::consts::E)?);
    if value <= 0.0 || base <= 0.0 || base == 1.0 {
        return Err(domain_error());
    }
    Ok(if base == 10.0 { value.log10() } else { value.ln() / base.ln() }.into())
}

fn power(base: f64, exponent: f64) -> Result<Value> {
    let result = base.powf(exponent);
    if !result.is_finite() && base.is_finite() && exponent.is_finite() {
        Err(domain_error())
    } else {
        Ok(result.into())
    }
}

fn root(call: Call<'_>) -> Result<Value> {
    match (number(call.input)?, python::to_float(&call.bind(["base"])?[0].or(2))?) {
        (value, 2.0) if value < 0.0 => Err(domain_error()),
        (value, 2.0) => Ok(value.sqrt().into()),
        (_, 0.0) => Err(Error::new("float division by zero")),
        (value, base) => power(value, 1.0 / base),
    }
}

fn file_size(call: Call<'_>) -> Result<Value> {
    let (bytes, binary) = (python::to_float(call.input)?, call.bind(["binary"])?[0].flag()?);
    let base: f64 = if binary { 1024.0 } else { 1000.0 };
    if bytes < base {
        return Ok(format!("{} Byte{}", python::to_int(&bytes.into())?, if bytes == 1.0 { "" } else { "s" }).into());
    }
    let step = (1..8).find(|step| bytes < base.powi(step + 1)).unwrap_or(8);
    let letter = if step == 1 && !binary { "k" } else { &UNITS[step as usize..][..1] };
    let size = python::format_value(&(base * bytes / base.powi(step + 1)).into(), ".1f")?;
    Ok(format!("{size} {letter}{}B", if binary { "i" } else { "" }).into())
}

fn human_readable(call: Call<'_>) -> Result<Value> {
    let [bits, unit] = call.bind(["isbits", "unit"])?;
    let size = number(call.input)?;
    let step = match unit.optional_str()? {
        Some(unit) => UNITS.find(&unit.to_uppercase()).filter(|_| unit.len() == 1),
        None => (0..UNITS.len()).rfind(|step| size >= 1024_f64.powi(*step as i32)),
    };
    let (step, word) = (step.unwrap_or(0), if bits.flag()? { "bits" } else { "Bytes" });
    let unit = if step == 0 { word.to_owned() } else { [&UNITS[step..=step], &word[..1]].concat() };
    Ok(format!("{} {unit}", python::format_value(&(size / 1024_f64.powi(step as i32)).into(), ".2f")?).into())
}

fn human_to_bytes(call: Call<'_>) -> Result<Value> {
    const PREFIXES: [&str; 9] = ["", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"];
    let [default_unit, bits] = call.bind(["default_unit", "isbits"])?;
    let unreadable =
        || Error::new("human_to_bytes() can't interpret the text").hint("write a size such as `512M` or `1.5 GB`");
    let text = call.text()?;
    let unit = text.trim_start_matches(|digit: char| digit.is_ascii_digit() || digit == '.');
    let digits = &text[..text.len() - unit.len()];
    let size: f64 = digits.parse().ok().filter(|_| !digits.ends_with('.')).ok_or_else(unreadable)?;
    let unit = match unit.trim() {
        "" => default_unit.optional_str()?.unwrap_or("B"),
        written => written,
    };
    let step = unit.chars().next().and_then(|first| UNITS.find(first.to_ascii_uppercase())).ok_or_else(unreadable)?;
    let (word, symbol) = if bits.flag()? { ("bit", "b") } else { ("byte", "B") };
    let is_symbol = step > 0 && unit.strip_prefix(&UNITS[step..=step]) == Some(symbol);
    if unit.len() > 1 && !is_symbol && unit.to_lowercase() != [PREFIXES[step], word].concat() {
        return Err(unreadable());
    }
    Ok(python::round(&(size * 1024_f64.powi(step as i32)).into(), None)?)
}
