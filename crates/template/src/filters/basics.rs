//! Defaults, choices and conversions between types.

use value::Value;
use value::python::{self, ErrorKind};

use super::Filter;
use crate::objects::{Cause, Undefined};
use crate::operations::{self, defined, is_undefined, truthy};
use crate::plugin::Accepts::{Anything, UndefinedItems};
use crate::plugin::Call;
use crate::plugin::Origin::{Ansible, Jinja};
use crate::{Error, Result};

pub(super) const FILTERS: &[Filter] = &[
    Jinja
        .plugin(&["default", "d"], "A fallback for an undefined value, or with `true` for any false one.", default)
        .accepting(Anything),
    Ansible.plugin(&["mandatory"], "Fails if the value is undefined.", mandatory).accepting(Anything),
    Ansible.plugin(&["ternary"], "One argument if the value is true, the other if not.", ternary).accepting(Anything),
    Ansible
        .plugin(&["type_debug"], "The name of the value's Python type.", |call| Ok(call.alone()?.type_name().into()))
        .accepting(Anything),
    Ansible
        .plugin(&["bool"], "True for `yes`, `on`, `1` and `true`, in any letter case.", to_bool)
        .accepting(UndefinedItems),
    Jinja.plugin(&["int"], "An integer, or a default if the value is not one.", to_int).accepting(UndefinedItems),
    Jinja.plugin(&["float"], "A float, or a default if the value is not one.", to_float).accepting(UndefinedItems),
    Jinja.plugin(&["string"], "The value as text, which is then not read back as a list or a mapping.", |call| {
        operations::text(call.alone()?).map(Value::from)
    }),
    Jinja.plugin(&["list"], "The items of anything that has some, as a list.", list).accepting(UndefinedItems),
    Jinja.plugin(&["length", "count"], "The number of items or characters.", length).accepting(UndefinedItems),
    Jinja.plugin(&["attr"], "An attribute, never a key.", attr).accepting(Anything),
];

fn default(call: Call<'_>) -> Result<Value> {
    let [fallback, boolean] = call.bind(["default_value", "boolean"])?;
    let replaced = is_undefined(call.input) || (boolean.flag()? && !call.input.is_truthy());
    Ok(if replaced { fallback.or("") } else { call.input.clone() })
}

fn mandatory(call: Call<'_>) -> Result<Value> {
    let [message] = call.bind(["msg"])?;
    let Some(undefined) = call.input.downcast::<Undefined>() else { return Ok(call.input.clone()) };
    Err(Error::new(match (message.given(), &undefined.cause) {
        (Some(message), _) => message.to_string(),
        (None, Cause::Variable(name)) => format!("Mandatory variable '{name}' not defined."),
        (None, Cause::Member { key, .. }) => format!("Mandatory variable '{key}' not defined."),
        (None, Cause::Other(error)) => format!("Mandatory variable not defined: {error}"),
    }))
}

fn ternary(call: Call<'_>) -> Result<Value> {
    let [if_true, if_false, if_none] = call.bind(["true_val", "false_val", "none_val"])?;
    let (if_true, if_false) = (if_true.required()?, if_false.required()?);
    Ok(match if_none.given() {
        Some(if_none) if call.input.is_none() => if_none,
        _ if truthy(call.input)? => if_true,
        _ => if_false,
    }
    .clone())
}

fn to_bool(call: Call<'_>) -> Result<Value> {
    Ok(match call.alone()? {
        Value::None => Value::None,
        Value::Text(text) => ["yes", "on", "1", "true"].iter().any(|word| text.eq_ignore_ascii_case(word)).into(),
        other => (*other == Value::Int(1)).into(),
    })
}

fn to_int(call: Call<'_>) -> Result<Value> {
    let [default, base] = call.bind(["default", "base"])?;
    let exact = match defined(call.input)? {
        Value::Text(text) => {
            let base = base.int_or(10).ok().and_then(|base| u32::try_from(base).ok());
            base.filter(|base| *base != 1 && *base <= 36).and_then(|base| python::parse_int(text, base))
        }
        other => match python::to_int(other) {
            Err(error) if error.kind == ErrorKind::Overflow => return Err(error.into()),
            converted => converted.ok(),
        },
    };
    let rounded = || python::to_float(call.input).and_then(|number| python::to_int(&number.into())).ok();
    Ok(exact.or_else(rounded).unwrap_or_else(|| default.or(0)))
}

fn to_float(call: Call<'_>) -> Result<Value> {
    let [default] = call.bind(["default"])?;
    match python::to_float(defined(call.input)?) {
        Err(error) if error.kind == ErrorKind::Overflow => Err(error.into()),
        converted => Ok(converted.map_or_else(|_| default.or(0.0), Value::Float)),
    }
}

fn list(call: Call<'_>) -> Result<Value> {
    operations::iterate(call.alone()?).map(Value::List)
}

fn length(call: Call<'_>) -> Result<Value> {
    operations::length(call.alone()?).map(Value::from)
}

fn attr(call: Call<'_>) -> Result<Value> {
    let name = call.bind(["name"])?[0].str()?.into();
    operations::attribute(call.input, &name)?.map_or_else(|| call.miss().undefined(call.input, name.into()), Ok)
}
