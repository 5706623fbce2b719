//! `validate_argument_spec`, which also runs first in a role that declares its arguments.

use value::{Map, Value};

use super::BASE;
use crate::module::{convert, unmatched_choice};
use crate::{Args, Environment, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};

pub(super) const VALIDATE_ARGUMENT_SPEC: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.validate_argument_spec",
    summary: "Checks variables against a specification of arguments.",
    params: &[
        Param::dict("argument_spec").required(),
        Param::dict("provided_arguments"),
        Param::dict("validate_args_context"),
    ],
    run: validate,
    ..BASE
};

fn validate(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let spec = args.map("argument_spec").cloned().unwrap_or_default();
    let mut given = Map::new();
    for (name, option) in spec.fields() {
        given.extend(cx.templar().variable(name)?.map(|value| (name, value)));
        if option["no_log"].is_truthy() {
            cx.secrets().add(&given[name]);
        }
    }
    given.extend(args.map("provided_arguments").into_iter().flatten());
    let mut check = Check { env: cx.environment(), errors: Vec::new() };
    check.options(&spec, &given, "");
    let context = args.map("validate_args_context").cloned().unwrap_or_default();
    if check.errors.is_empty() {
        return Ok(Outcome::unchanged()
            .with("validate_args_context", context)
            .with("msg", "The arg spec validation passed"));
    }
    let failure = Failure::new(format!("Validation of arguments failed:\n{}", check.errors.join("\n")));
    Err(failure
        .with("validate_args_context", context)
        .with("argument_spec_data", spec)
        .with("argument_errors", check.errors))
}

struct Check<'a> {
    env: &'a Environment,
    errors: Vec<String>,
}

impl Check<'_> {
    fn options(&mut self, spec: &Map, given: &Map, within: &str) {
        let value_of = |name: &str, option: &Value| {
            given.get(name).or_else(|| option["aliases"].items().iter().find_map(|alias| given.get(alias))).cloned()
        };
        let absent =
            spec.fields().filter(|(name, option)| option["required"].is_truthy() && value_of(name, option).is_none());
        let mut missing: Vec<_> = absent.map(|(name, _)| name).collect();
        missing.sort_unstable();
        if !missing.is_empty() {
            self.report(format!("missing required arguments: {}", missing.join(", ")), within);
        }
        for (name, option) in spec.fields() {
            let may_be_null = !option["required"].is_truthy() && option["default"].is_none();
            if let Some(value) = value_of(name, option).filter(|value| !(value.is_none() && may_be_null))
                && let Err(error) = self.option(name, option, &value)
            {
                self.report(error, within);
            }
        }
        let is_alias = |key: &Value| spec.values().any(|option| option["aliases"].items().contains(key));
        let unknown: Vec<_> =
            given.keys().filter(|key| !spec.contains_key(*key) && !is_alias(key)).map(Value::to_string).collect();
        if !unknown.is_empty() {
            let mut known: Vec<_> = spec.keys().map(Value::to_string).collect();
            known.sort();
            let prefix = if within.is_empty() { String::new() } else { format!("{within}.") };
            let unknown: Vec<_> = unknown.iter().map(|name| format!("{prefix}{name}")).collect();
            self.errors.push(format!("{}. Supported parameters include: {}.", unknown.join(", "), known.join(", ")));
        }
    }

    fn option(&mut self, name: &str, option: &Value, value: &Value) -> Result<(), String> {
        let mut value = convert(name, value, kind(&option["type"], ParamType::Str), false, self.env)?;
        if value.as_list().is_some() {
            let elements = kind(&option["elements"], ParamType::Raw);
            value = value
                .items()
                .iter()
                .map(|item| convert(name, item, elements, true, self.env))
                .collect::<Result<_, _>>()?;
        }
        if let Some(inner) = option["options"].as_map() {
            let maps =
                value.as_list().map_or(std::slice::from_ref(&value), |items| items).iter().filter_map(Value::as_map);
            for given in maps {
                broken_rules(option, given).into_iter().for_each(|error| self.report(error, name));
                self.options(inner, given, name);
            }
        }
        option["choices"].as_list().and_then(|choices| unmatched_choice(name, choices, &value)).map_or(Ok(()), Err)
    }

    fn report(&mut self, error: String, within: &str) {
        self.errors.push(if within.is_empty() { error } else { format!("{error} found in {within}") });
    }
}

/// What `given` breaks of the rules that `option` sets between its own options.
fn broken_rules(option: &Value, given: &Map) -> Vec<String> {
    let count = |names: &Value| names.items().iter().filter(|name| given.contains_key(*name)).count();
    let joined = |names: &[Value], glue| names.iter().map(Value::to_string).collect::<Vec<_>>().join(glue);
    let groups = |rule: &str| option[rule].items().iter();
    let exclusive = groups("mutually_exclusive").filter(|names| count(names) > 1);
    let together = groups("required_together").filter(|names| (1..names.items().len()).contains(&count(names)));
    let one_of = groups("required_one_of").filter(|names| count(names) == 0);
    let conditional = groups("required_if").filter(|rule| given.get(&rule[0]) == Some(&rule[1])).filter_map(|rule| {
        let missing: Vec<_> = rule[2].items().iter().filter(|name| !given.contains_key(*name)).cloned().collect();
        let (quantity, is_broken) =
            if rule[3].is_truthy() { ("any", count(&rule[2]) == 0) } else { ("all", !missing.is_empty()) };
        is_broken.then(|| {
            format!(
                "{} is {} but {quantity} of the following are missing: {}",
                rule[0],
                rule[1],
                joined(&missing, ", ")
            )
        })
    });
    (exclusive.map(|names| format!("parameters are mutually exclusive: {}", joined(names.items(), "|"))))
        .chain(together.map(|names| format!("parameters are required together: {}", joined(names.items(), ", "))))
        .chain(one_of.map(|names| format!("one of the following is required: {}", joined(names.items(), ", "))))
        .chain(conditional)
        .collect()
}

fn kind(name: &Value, default: ParamType) -> ParamType {
    use ParamType::{Bool, Dict, Float, Int, List, Path, Raw, Str};
    let Some(name) = name.as_str() else { return default };
    [Str, Path, Bool, Int, Float, List, Dict].into_iter().find(|kind| kind.name() == name).unwrap_or(Raw)
}
