//! A module's arguments, checked against its parameters.

use value::yaml::Node;
use value::{Map, Span, Value};

use super::coerce::{convert, unmatched_choice};
use crate::{Environment, Failure, Literal, ModuleSpec, Param, ParamType, Rule, Secrets, TaskCx};

/// Arguments under their parameters' own names, converted to their types.
///
/// The getters fall back to the parameter's default. Those without `opt_` then fall back to an empty value.
#[derive(Clone, Debug)]
pub struct Args {
    params: &'static [Param],
    given: Map,
    written: Option<Node>,
}

struct Check<'a> {
    module: &'a str,
    env: &'a Environment,
    secrets: &'a Secrets,
}

impl Args {
    /// Checks `given` as the executor does before it calls `module`. For one module that calls another.
    pub fn for_module(cx: &TaskCx<'_>, module: &ModuleSpec, given: &Map) -> Result<Self, Failure> {
        let check = Check { module: module.short_name(), env: cx.environment(), secrets: cx.secrets() };
        let args = check.all(module.params, module.open, given, cx.task().map(|task| &task.args))?;
        module.rules.iter().try_for_each(|rule| args.obey(rule))?;
        Ok(args)
    }

    /// Checks any map against parameters, such as a lookup's options. `owner` is for messages.
    pub fn validate(cx: &TaskCx<'_>, owner: &str, params: &'static [Param], given: &Map) -> Result<Self, Failure> {
        Check { module: owner, env: cx.environment(), secrets: cx.secrets() }.all(params, false, given, None)
    }

    /// All that the task gave, without defaults.
    pub fn given(&self) -> &Map {
        &self.given
    }

    /// What the task gave, unless that is nothing or null.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.given.get(name).filter(|value| !value.is_none())
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn value(&self, name: &str) -> Value {
        self.get(name).cloned().or_else(|| self.default(name).map(Value::from)).unwrap_or_default()
    }

    pub fn opt_str(&self, name: &str) -> Option<&str> {
        match self.get(name) {
            Some(value) => value.as_str(),
            None => {
                self.default(name).and_then(|default| if let Literal::Str(text) = default { Some(text) } else { None })
            }
        }
    }

    pub fn str(&self, name: &str) -> &str {
        self.opt_str(name).unwrap_or_default()
    }

    pub fn opt_bool(&self, name: &str) -> Option<bool> {
        self.value(name).as_bool()
    }

    pub fn bool(&self, name: &str) -> bool {
        self.opt_bool(name).unwrap_or_default()
    }

    pub fn opt_int(&self, name: &str) -> Option<i64> {
        self.value(name).as_index()
    }

    pub fn int(&self, name: &str) -> i64 {
        self.opt_int(name).unwrap_or_default()
    }

    pub fn opt_float(&self, name: &str) -> Option<f64> {
        self.value(name).as_f64()
    }

    pub fn list(&self, name: &str) -> &[Value] {
        self.given[name].items()
    }

    /// The items of a list of texts.
    pub fn strs(&self, name: &str) -> impl Iterator<Item = &str> {
        self.list(name).iter().filter_map(Value::as_str)
    }

    pub fn map(&self, name: &str) -> Option<&Map> {
        self.given[name].as_map()
    }

    /// The arguments inside a dict that has [`Param::options`].
    pub fn options(&self, name: &str) -> Option<Self> {
        let written = self.node(name).cloned();
        Some(Self { params: self.param(name)?.options, given: self.map(name)?.clone(), written })
    }

    /// Where the argument's value was written.
    pub fn span(&self, name: &str) -> Option<&Span> {
        self.node(name).map(|node| &node.span)
    }

    /// The argument as it was written, before templating.
    pub fn node(&self, name: &str) -> Option<&Node> {
        let written = self.written.as_ref()?;
        written.get(name).or_else(|| self.param(name)?.aliases().find_map(|alias| written.get(alias)))
    }

    fn param(&self, name: &str) -> Option<&'static Param> {
        self.params.iter().find(|param| param.name == name)
    }

    fn default(&self, name: &str) -> Option<Literal> {
        self.param(name)?.default
    }

    fn obey(&self, rule: &Rule) -> Result<(), Failure> {
        let is_set = |name: &&str| self.given.contains_key(*name) || self.default(name).is_some();
        let message = match *rule {
            Rule::MutuallyExclusive(names)
                if names.iter().filter(|name| self.given.contains_key(**name)).count() > 1 =>
            {
                format!("parameters are mutually exclusive: {}", names.join("|"))
            }
            Rule::RequiredOneOf(names) if !names.iter().any(is_set) => {
                format!("one of the following is required: {}", names.join(", "))
            }
            Rule::RequiredTogether(names) if names.iter().any(is_set) && !names.iter().all(is_set) => {
                format!("parameters are required together: {}", names.join(", "))
            }
            Rule::RequiredIf(key, value, names)
                if self.value(key) == Value::from(value) && !names.iter().all(is_set) =>
            {
                let missing: Vec<_> = names.iter().copied().filter(|name| !is_set(name)).collect();
                format!("{key} is {} but all of the following are missing: {}", Value::from(value), missing.join(", "))
            }
            _ => return Ok(()),
        };
        Err(Failure::new(message))
    }
}

impl Check<'_> {
    fn all(&self, params: &'static [Param], open: bool, given: &Map, written: Option<&Node>) -> Result<Args, Failure> {
        let mut checked = Map::with_capacity(given.len());
        let mut unknown = Vec::new();
        for param in params.iter().filter(|param| param.no_log) {
            given.fields().filter(|(name, _)| param.answers_to(name)).for_each(|(_, value)| self.secrets.add(value));
        }
        for (key, value) in given {
            let name = key.as_str().unwrap_or_default();
            match params.iter().find(|param| param.answers_to(name)) {
                // Where both are given, the alias wins.
                Some(param) if param.name == name && checked.contains_key(name) => {}
                Some(param) => {
                    let node = written.and_then(|written| written.get(name));
                    let value =
                        self.one(param, value, node).map_err(|failure| failure.at(node.map(|node| &node.span)))?;
                    checked.insert(if param.name == name { key.clone() } else { param.name.into() }, value);
                }
                None if open => drop(checked.insert(key, value)),
                None => unknown.push(key.to_string()),
            }
        }
        let absent = params.iter().filter(|param| param.required && !checked.contains_key(param.name));
        let mut missing: Vec<_> = absent.map(|param| param.name).collect();
        if !missing.is_empty() {
            missing.sort_unstable();
            return Err(Failure::new(format!("missing required arguments: {}", missing.join(", "))));
        }
        if !unknown.is_empty() {
            return Err(self.unknown(unknown, params, written));
        }
        Ok(Args { params, given: checked, written: written.cloned() })
    }

    fn one(&self, param: &'static Param, value: &Value, written: Option<&Node>) -> Result<Value, Failure> {
        let name = param.name;
        if value.is_none() && !param.required && param.default.is_none() {
            return Ok(Value::None);
        }
        if param.unsupported {
            let failure =
                Failure::new(format!("rolecall does not support the parameter `{name}` of `{}`", self.module));
            return Err(failure.hint("the module reference lists the parameters that are supported"));
        }

        let convert =
            |value: &Value, kind, is_item| match convert(name, value, kind, is_item, self.env).map_err(Failure::new)? {
                Value::Map(map) if !param.options.is_empty() => {
                    Ok(self.all(param.options, false, &map, written)?.given.into())
                }
                other => Ok::<_, Failure>(other),
            };
        let mut value = convert(value, param.kind, false)?;
        if param.elements != ParamType::Raw {
            let items = value.items().iter().map(|item| convert(item, param.elements, true));
            value = items.collect::<Result<_, _>>()?;
        }
        if param.choices.is_empty() { Ok(value) } else { choose(param, value) }
    }

    fn unknown(&self, mut names: Vec<String>, params: &[Param], written: Option<&Node>) -> Failure {
        names.sort();
        let mut known: Vec<_> = params.iter().filter(|param| !param.unsupported).map(|param| param.name).collect();
        known.sort_unstable();
        let failure = Failure::new(format!(
            "Unsupported parameters for ({}) module: {}. Supported parameters include: {}.",
            self.module,
            names.join(", "),
            known.join(", ")
        ));
        let failure = failure.at(written.and_then(|written| written.entry(&names[0])).map(|(key, _)| &key.span));
        match value::nearest(&names[0], known) {
            Some(nearest) => failure.hint(format!("did you mean `{nearest}`?")),
            None => failure,
        }
    }
}

fn choose(param: &Param, value: Value) -> Result<Value, Failure> {
    if param.choices.contains(&value.to_text().as_str()) {
        return Ok(value);
    }
    // YAML reads a choice such as `yes` as a boolean.
    let flag = crate::to_bool(&value).filter(|_| value == "True" || value == "False");
    let choices: Vec<_> = param.choices.iter().map(|choice| Value::from(*choice)).collect();
    if let Some(meant) = choices.iter().find(|choice| flag.is_some() && crate::to_bool(choice) == flag) {
        return Ok(meant.clone());
    }
    unmatched_choice(param.name, &choices, &value).map_or(Ok(value), |error| Err(Failure::new(error)))
}
