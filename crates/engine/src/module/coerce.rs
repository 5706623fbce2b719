//! Converting an argument to its parameter's type, as Ansible does.

use value::{Map, Text, Value, json, python};

use crate::{Environment, ParamType};

/// What Ansible takes for a boolean: `yes`, `on`, `1`, `true`, `y` and `t` in any letter case, and their opposites.
pub fn to_bool(value: &Value) -> Option<bool> {
    let Some(text) = value.as_str() else {
        return value.as_f64().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0);
    };
    let among = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
    let yes = among(["y", "yes", "on", "1", "true", "t"]);
    (yes || among(["n", "no", "off", "0", "false", "f"])).then_some(yes)
}

/// Converts the argument `name`, or an item of it. The error says why not, in Ansible's words.
pub(crate) fn convert(
    name: &str,
    value: &Value,
    kind: ParamType,
    is_item: bool,
    env: &Environment,
) -> Result<Value, String> {
    coerce(value, kind, env).map_err(|cause| {
        let (class, kind) = (class_name(value), kind.name());
        let subject = if is_item { "Elements value for option" } else { "argument" };
        format!("{subject} '{name}' is of type <class '{class}'> and we were unable to convert to {kind}: {cause}")
    })
}

/// The error for a value, or a list of values, that is not among `choices`.
pub(crate) fn unmatched_choice(name: &str, choices: &[Value], value: &Value) -> Option<String> {
    let joined = |values: Vec<&Value>| values.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let given = value.as_list().map_or(std::slice::from_ref(value), |items| items);
    let wrong: Vec<_> = given.iter().filter(|item| !choices.contains(item)).collect();
    let (wrong, choices) = ((!wrong.is_empty()).then(|| joined(wrong))?, joined(choices.iter().collect()));
    Some(match value.as_list() {
        Some(_) => format!("value of {name} must be one or more of: {choices}. Got no match for: {wrong}"),
        None => format!("value of {name} must be one of: {choices}, got: {wrong}"),
    })
}

fn coerce(value: &Value, kind: ParamType, env: &Environment) -> Result<Value, String> {
    let converted = match (kind, value) {
        (ParamType::Raw, _) | (ParamType::Str, Value::Text(_)) | (ParamType::Dict, Value::Map(_)) => {
            Some(value.clone())
        }
        (ParamType::Str | ParamType::Path, Value::None) => {
            return Err("'None' is not a string and conversion is not allowed".into());
        }
        (ParamType::Path, Value::Text(text)) if text.contains(['$', '~']) => {
            Some(Text::new(&env.expand(text), text.kind()).into())
        }
        (ParamType::Str | ParamType::Path, Value::Bytes(bytes)) => {
            Some(Value::unsafe_text(&String::from_utf8_lossy(bytes)))
        }
        (ParamType::Str | ParamType::Path, _) => Some(value.to_text().into()),
        (ParamType::Bool, Value::Text(_) | Value::Int(_) | Value::Float(_)) if to_bool(value).is_none() => {
            return Err(format!(
                "The value '{value}' is not a valid boolean.  Valid booleans include: \
                 0, 1, 'y', 'yes', 'on', '1', 'true', 't', 'n', 'no', 'off', '0', 'false', 'f'"
            ));
        }
        (ParamType::Bool, _) => to_bool(value).map(Value::from),
        (ParamType::Int, Value::Int(_) | Value::BigInt(_) | Value::Bool(_)) => Some(value.clone()),
        (ParamType::Int, Value::Text(text)) => {
            python::parse_int(text, 10).or_else(|| whole(python::parse_float(text)?))
        }
        (ParamType::Int, Value::Float(number)) => whole(*number),
        (ParamType::Float, _) => python::to_float(value).ok().map(Value::from),
        (ParamType::List, Value::List(items) | Value::Tuple(items)) => Some(Value::List(items.clone())),
        (ParamType::List, Value::Text(text)) => {
            Some(text.split(',').map(|item| Value::from(Text::new(item, text.kind()))).collect())
        }
        (ParamType::List, _) if value.is_number() => Some(vec![Value::from(value.to_text())].into()),
        (ParamType::Dict, Value::Text(text)) => return parse_dict(text),
        (ParamType::Int | ParamType::List | ParamType::Dict, _) => None,
    };
    converted.ok_or_else(|| match kind {
        ParamType::Int => format!("\"{}\" cannot be converted to an int", value.repr()),
        _ => format!("<class '{}'> cannot be converted to a {}", class_name(value), kind.name()),
    })
}

/// A value's class as a module sees it, after its trip through JSON.
fn class_name(value: &Value) -> &'static str {
    if value.as_str().is_some() { "str" } else { value.type_name() }
}

fn whole(number: f64) -> Option<Value> {
    python::to_int(&Value::Float(number)).ok().filter(|_| number.fract() == 0.0)
}

fn parse_dict(text: &Text) -> Result<Value, String> {
    if text.starts_with('{') {
        python::check_parts(text.matches(',')).map_err(|error| error.message)?;
        let parsed = json::parse_as(text.as_str(), text.kind()).ok();
        let parsed = parsed.or_else(|| Some(python::literal_eval(text)?.with_text_kind(text.kind())));
        return parsed.filter(|value| value.as_map().is_some()).ok_or("unable to evaluate string as dictionary".into());
    }
    let (mut fields, mut quote, mut letters) = (vec![String::new()], None, text.trim().chars());
    while let Some(letter) = letters.next() {
        let last = fields.len() - 1;
        match letter {
            '\\' => fields[last].extend(letters.next()),
            '\'' | '"' if quote.is_none() => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            ',' | ' ' if quote.is_none() => fields.push(String::new()),
            _ => fields[last].push(letter),
        }
    }
    let pairs = fields.iter().filter(|field| !field.is_empty()).map(|field| field.split_once('='));
    match pairs.collect::<Option<Map>>().filter(|map| !map.is_empty()) {
        Some(map) => Ok(Value::from(map).with_text_kind(text.kind())),
        None => Err("dictionary requested, could not parse JSON or key=value".into()),
    }
}
