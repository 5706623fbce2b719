//! From a task's `definition` and its top-level arguments to a list of objects.

use value::{TextKind, Value, yaml};

/// The top-level arguments, which only fill what a definition leaves out.
#[derive(Clone, Copy)]
pub(crate) struct Defaults<'a> {
    pub(crate) kind: &'a Value,
    pub(crate) api_version: &'a Value,
    pub(crate) name: &'a Value,
    pub(crate) namespace: &'a Value,
    pub(crate) generate_name: &'a Value,
}

/// The documents in a map, in YAML text, or in a list of either. Empty ones are dropped.
pub(crate) fn documents(definition: &Value) -> Result<Vec<Value>, String> {
    let mut documents = Vec::new();
    for part in definition.as_list().map_or(std::slice::from_ref(definition), |parts| parts) {
        match part.as_str() {
            Some(text) => documents.extend(parse(text)?),
            None => documents.extend(part.is_truthy().then(|| part.clone())),
        }
    }
    Ok(documents)
}

/// The documents in YAML text that are not empty.
pub(crate) fn parse(text: &str) -> Result<Vec<Value>, String> {
    let documents = yaml::parse_all(text, TextKind::Unsafe).map_err(|error| error.message.clone())?;
    Ok(documents.into_iter().filter(Value::is_truthy).collect())
}

/// Fills the gaps, and replaces each `...List` by its items.
pub(crate) fn completed(documents: Vec<Value>, defaults: Defaults<'_>) -> Result<Vec<Value>, String> {
    let mut objects = Vec::with_capacity(documents.len());
    for document in documents {
        let document = defaults.fill(document)?;
        let Some(kind) = document["kind"].as_str().and_then(|kind| kind.strip_suffix("List")) else {
            objects.push(document);
            continue;
        };
        let inherited = Defaults { kind: &kind.into(), api_version: &document["apiVersion"], ..defaults };
        for item in document["items"].items() {
            objects.push(inherited.fill(item.clone())?);
        }
    }
    Ok(objects)
}

impl Defaults<'_> {
    fn fill(self, mut object: Value) -> Result<Value, String> {
        let found = |what, value: &Value| format!("{what} must be a map, not {}", value.type_name());
        match object.get("metadata") {
            _ if object.as_map().is_none() => return Err(found("an object", &object)),
            Some(Value::Map(_)) => {}
            Some(other) => return Err(found("metadata", other)),
            None => drop(object.entry(&["metadata"]).make_map()),
        }
        let gaps: [(&[&str], &Value); 5] = [
            (&["kind"], self.kind),
            (&["apiVersion"], self.api_version),
            (&["metadata", "namespace"], self.namespace),
            (&["metadata", "name"], self.name),
            (&["metadata", "generateName"], self.generate_name),
        ];
        for (path, default) in gaps {
            if default.is_truthy() && object.at(path).is_none() {
                *object.entry(path) = default.clone();
            }
        }
        Ok(object)
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::yaml;
    use super::*;

    fn objects(definition: Value) -> Result<Value, String> {
        let (none, v1, namespace) = (Value::None, "v1".into(), "ns".into());
        let defaults =
            Defaults { kind: &none, api_version: &v1, name: &none, namespace: &namespace, generate_name: &none };
        Ok(completed(documents(&definition)?, defaults)?.into())
    }

    #[test]
    fn arguments_only_fill_gaps_and_empty_documents_are_dropped() {
        let text = "---\n---\nkind: A\n---\n{kind: B, apiVersion: x/v2, metadata: {namespace: own}}\n";
        let expected = "[{kind: A, apiVersion: v1, metadata: {namespace: ns}}, \
                        {kind: B, apiVersion: x/v2, metadata: {namespace: own}}]";
        assert_eq!(objects(vec![text.into(), Value::None].into()), Ok(yaml(expected)));
    }

    #[test]
    fn a_lists_items_inherit_its_kind_and_version() {
        let expected = yaml("[{kind: Role, apiVersion: x/v2, metadata: {namespace: ns}}]");
        assert_eq!(objects(yaml("{kind: RoleList, apiVersion: x/v2, items: [{}]}")), Ok(expected));
    }

    #[test]
    fn what_is_not_an_object_is_named() {
        assert_eq!(objects("- a".into()).unwrap_err(), "an object must be a map, not list");
        assert_eq!(objects("metadata:".into()).unwrap_err(), "metadata must be a map, not NoneType");
    }
}
