//! `Definitions/lm/resource.yaml`: the properties that a package declares, and their defaults.

use std::sync::Arc;

use value::{Diagnostic, Map, Source, TextKind, Value, json, yaml};

use crate::Request;

/// The property in which the orchestrator names the location.
const LOCATION: &str = "deploymentLocation";

#[derive(Default)]
pub(crate) struct Descriptor(Value);

impl Descriptor {
    pub(crate) fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let root = yaml::load(source)?;
        match [Some(&root), root.get("properties")]
            .into_iter()
            .flatten()
            .find(|it| !it.is_null() && it.as_map().is_none())
        {
            Some(node) => Err(Diagnostic::error("expected a map").at(&node.span)),
            None => Ok(Self(root.to_value())),
        }
    }

    pub(crate) fn resource_type(&self) -> Option<&str> {
        self.0["name"].as_str()
    }

    pub(crate) fn properties(&self) -> Declared<'_> {
        Declared(&self.0["properties"])
    }

    pub(crate) fn request_properties(&self, operation: &str) -> Declared<'_> {
        Declared(&self.0["operations"][operation]["properties"])
    }
}

/// A map from each property's name to its `type`, `default` and so on.
#[derive(Clone, Copy)]
pub(crate) struct Declared<'a>(&'a Value);

impl<'a> Declared<'a> {
    /// `given`, with defaults for what it lacks.
    pub(crate) fn complete(self, given: &Map, request: &Request) -> Map {
        let location = Value::from(&request.location.name);
        let default = |(name, declared): (&'a str, &'a Value)| {
            let supplied = (name == LOCATION).then_some(&location);
            let value =
                supplied.into_iter().chain([&declared["value"], &declared["default"]]).find(|it| !it.is_none())?;
            // A default that is spelled as another type than the declared one is read as `--set` would be.
            let text = value.as_str().map_or_else(|| json::to_string(value), Into::into);
            let is_scalar = declared["type"].is_truthy() && (value.as_str().is_some() || value.is_number());
            Some((name, self.read(name, &text).ok().filter(|_| is_scalar).unwrap_or_else(|| value.clone())))
        };
        let defaults: Vec<_> = self.all().filter(|(name, _)| given[*name].is_none()).filter_map(default).collect();
        let mut known = given.clone().with("instance.name", &request.name).with("instance.id", &request.id);
        known.extend(defaults.iter().cloned());
        let mut properties = given.clone();
        properties.extend(defaults.into_iter().map(|(name, value)| (name, resolve(value, &known))));
        properties
    }

    pub(crate) fn missing(self, properties: &Map) -> Vec<&'a str> {
        let required = self.all().filter(|(_, it)| it["required"].is_truthy() && !it["read-only"].is_truthy());
        required.map(|(name, _)| name).filter(|name| properties[*name].is_none()).collect()
    }

    /// The value of `name=text` on a command line.
    pub(crate) fn read(self, name: &str, text: &str) -> Result<Value, Diagnostic> {
        let kind = self.0[name]["type"].as_str().unwrap_or_default();
        let fits: fn(&Value) -> bool = match kind {
            "integer" => |value| matches!(value, Value::Int(_)),
            "float" => |value| matches!(value, Value::Int(_) | Value::Float(_)),
            "boolean" => |value| matches!(value, Value::Bool(_)),
            "list" => |value| value.as_list().is_some(),
            "map" | "key" => |value| value.as_map().is_some(),
            "string" => return Ok(text.into()),
            // `1.10` and `007` stay text, as reading them would lose something.
            _ => {
                let is_exact = |value: &Value| text.starts_with(['[', '{']) || json::to_string(value) == text;
                return Ok(json::parse(text).ok().filter(is_exact).unwrap_or_else(|| text.into()));
            }
        };
        let value = yaml::parse(text, TextKind::Yaml).ok().filter(fits);
        value.ok_or_else(|| Diagnostic::error(format!("the property `{name}` must be of type {kind}")))
    }

    fn all(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0.as_map().into_iter().flat_map(Map::fields)
    }
}

/// Fills in each `${name}` that is known. One that stands alone keeps its type.
fn resolve(default: Value, known: &Map) -> Value {
    let Some(text) = default.as_str() else { return default };
    if let Some(whole) = text.strip_prefix("${").and_then(|rest| known.get(rest.strip_suffix('}')?)) {
        return whole.clone();
    }
    let fill = |part: &str| {
        let filled = part.split_once('}').and_then(|(name, rest)| Some(format!("{}{rest}", known.get(name)?)));
        filled.unwrap_or_else(|| format!("${{{part}"))
    };
    let mut parts = text.split("${");
    parts.next().map(String::from).into_iter().chain(parts.map(fill)).collect::<String>().into()
}
