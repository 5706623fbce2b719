//! JSON and YAML, in and out.

use value::json::{self, Style};
use value::yaml::{self, DumpOptions};
use value::{Text, TextKind, Value, python};

use super::Filter;
use crate::plugin::Accepts::Anything;
use crate::plugin::Origin::{Ansible, Jinja};
use crate::plugin::{Arg, Args, Call, expected};
use crate::{Error, Result, limits};

pub(super) const FILTERS: &[Filter] = &[
    Ansible.plugin(&["to_json"], "As JSON, on one line unless `indent` is given.", to_json),
    Ansible.plugin(&["to_nice_json"], "As indented JSON, with sorted keys.", to_nice_json),
    Jinja.plugin(&["tojson"], "As JSON with sorted keys, safe to put into HTML.", to_html_json),
    Ansible.plugin(&["from_json"], "The value that JSON text stands for.", from_json),
    Ansible.plugin(&["to_yaml"], "As YAML, with the innermost collections on one line.", |call| to_yaml(call, false)),
    Ansible.plugin(&["to_nice_yaml"], "As YAML in block style.", |call| to_yaml(call, true)),
    Ansible
        .plugin(&["from_yaml"], "The value that YAML text stands for.", |call| match call.alone()? {
            Value::Text(text) => Ok(yaml::parse(text, TextKind::Plain)?),
            other => Ok(other.clone()),
        })
        .accepting(Anything),
    Ansible
        .plugin(&["from_yaml_all"], "The documents of YAML text, as a list.", |call| match call.alone()? {
            Value::Text(text) => Ok(yaml::parse_all(text, TextKind::Plain)?.into()),
            other => Ok(other.clone()),
        })
        .accepting(Anything),
];

/// The last five change nothing for a value that JSON can hold.
const JSON_OPTIONS: [&str; 9] = [
    "indent",
    "sort_keys",
    "separators",
    "ensure_ascii",
    "vault_to_text",
    "preprocess_unsafe",
    "check_circular",
    "skipkeys",
    "default",
];

fn to_json(call: Call<'_>) -> Result<Value> {
    if !call.args.positional.is_empty() {
        return Err(Error::new("takes its options by name, as in `indent=2`"));
    }
    let [indent, sort_keys, separators, ensure_ascii, ..] = call.bind(JSON_OPTIONS)?;
    let separators = separators.given().map(crate::operations::iterate).transpose()?;
    let separators = match separators.as_deref() {
        None => None,
        Some([Value::Text(item), Value::Text(key)]) => Some((item.as_str(), key.as_str())),
        Some(_) => return Err(Error::new("separators must be two strings")),
    };
    dump_json(call.input, &indent.or(Value::None), separators, sort_keys.flag()?, ensure_ascii.flag_or(true)?)
        .map(Value::from)
}

fn to_nice_json(call: Call<'_>) -> Result<Value> {
    let [indent, sort_keys, _, ensure_ascii, ..] = call.bind(JSON_OPTIONS)?;
    dump_json(call.input, &indent.or(4), Some((",", ": ")), sort_keys.flag_or(true)?, ensure_ascii.flag_or(true)?)
        .map(Value::from)
}

fn to_html_json(call: Call<'_>) -> Result<Value> {
    let json = dump_json(call.input, &call.bind(["indent"])?[0].or(Value::None), None, true, true)?;
    let escaped =
        "<>&'".chars().fold(json, |json, letter| json.replace(letter, &format!("\\u{:04x}", u32::from(letter))));
    Ok(Text::new(&escaped, TextKind::Markup).into())
}

fn dump_json(
    value: &Value,
    indent: &Value,
    separators: Option<(&str, &str)>,
    sort_keys: bool,
    ensure_ascii: bool,
) -> Result<String> {
    let indent = match indent {
        Value::None => None,
        Value::Text(margin) => Some(margin.clone()),
        width => Some(python::mul(&" ".into(), width)?.to_text()),
    };
    let (item_separator, key_separator) = separators.unwrap_or((if indent.is_some() { "," } else { ", " }, ": "));
    let style =
        Style { indent: indent.as_deref(), item_separator, key_separator, sort_keys, ensure_ascii, strict: true };
    let json = json::dump(value, &style)?;
    limits::check_bytes(json.len()).map(|()| json)
}

fn from_json(call: Call<'_>) -> Result<Value> {
    match call.alone()? {
        Value::Text(text) => json::parse_as(text.as_bytes(), TextKind::Plain),
        Value::Bytes(bytes) => json::parse_as(bytes, TextKind::Plain),
        other => return Err(expected("JSON text", other)),
    }
    .map_err(|error| Error::new(error.to_string()))
}

fn to_yaml(call: Call<'_>, nice: bool) -> Result<Value> {
    // Ansible passes no positional argument on, but for the indentation of `to_nice_yaml`.
    let args = Args { positional: &call.args.positional[..call.args.positional.len().min(nice.into())], ..call.args };
    let [indent, width, flow_style, style, sort_keys, start, end, canonical, _] = args.bind([
        "indent",
        "width",
        "default_flow_style",
        "default_style",
        "sort_keys",
        "explicit_start",
        "explicit_end",
        "canonical",
        "encoding",
    ])?;
    if nice && flow_style.value.is_some() {
        return Err(Error::new("got multiple values for keyword argument 'default_flow_style'"));
    }
    let number = |arg: Arg<'_>, default| match arg.given() {
        Some(_) => arg.float_or(0.0).map(|number| number as i32),
        None => Ok(default),
    };
    let options = DumpOptions {
        indent: number(indent, if nice && indent.value.is_none() { 4 } else { 2 })?,
        width: number(width, 80)?,
        flow_style: if nice { Some(false) } else { flow_style.given().map(Value::is_truthy) },
        scalar_style: style.optional_str()?.and_then(|style| style.parse().ok()),
        sort_keys: sort_keys.flag_or(true)?,
        explicit_start: start.flag()?,
        explicit_end: end.flag()?,
        canonical: canonical.flag()?,
        anchors: call.knows_identity,
    };
    Ok(yaml::dump(call.input, &options)?.into())
}
