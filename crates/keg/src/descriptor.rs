//! `Definitions/lm/resource.yaml`: the properties that a package declares, and their defaults.

use std::sync::Arc;

use value::{Diagnostic, Map, Source, TextKind, Value, json, yaml};

use crate::Request;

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
        let mut properties = given.clone();
        for (name, declared) in self.all().filter(|(name, _)| given[*name].is_none()) {
            let Some(default) = [&declared["value"], &declared["default"]].into_iter().find(|it| !it.is_none()) else {
                continue;
            };
            properties.insert(
                name,
                match default.as_str() {
                    Some(text) => {
                        text.replace("${instance.name}", &request.name).replace("${instance.id}", &request.id).into()
                    }
                    None if declared["type"] == "string" && default.is_number() => json::to_string(default).into(),
                    None => default.clone(),
                },
            );
        }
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
