use value::{Diagnostic, Map, Value, value};

use super::Manifest;

const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

#[derive(Clone, Debug)]
pub struct Crd {
    /// Its `object` is `apiextensions.k8s.io/v1`, whichever version the file has.
    pub manifest: Manifest,
    pub group: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    /// Those that are served.
    pub versions: Vec<String>,
    /// The file has `v1beta1`, which no cluster has taken since Kubernetes 1.22.
    pub converted: bool,
}

impl Crd {
    pub(super) fn read(written: &Manifest) -> Result<Self, Diagnostic> {
        let mut manifest = written.clone();
        let converted = manifest.api_version() == "apiextensions.k8s.io/v1beta1";
        if converted {
            manifest.object = to_v1(&written.object);
        }
        let spec = &manifest.object["spec"];
        let text = |path: &[&str]| {
            let missing = || Diagnostic::error(format!("this CRD has no `spec.{}`", path.join("."))).at(written.span());
            spec.at(path).and_then(Value::as_str).map(str::to_owned).ok_or_else(missing)
        };
        let served = spec["versions"].items().iter().filter(|version| version["served"].is_truthy());
        Ok(Self {
            group: text(&["group"])?,
            kind: text(&["names", "kind"])?,
            plural: text(&["names", "plural"])?,
            namespaced: spec["scope"] != "Cluster",
            versions: served.map(|version| version["name"].to_string()).collect(),
            converted,
            manifest,
        })
    }

    pub(super) fn defines(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    /// The entry of `spec.versions` with this name.
    pub fn version(&self, name: &str) -> Option<&Value> {
        self.manifest.object["spec"]["versions"].items().iter().find(|version| version["name"] == name)
    }
}

/// The `v1` CRD that admits and keeps all that the `v1beta1` one did.
fn to_v1(old: &Value) -> Value {
    let spec = &old["spec"];
    let keeps_unknown = spec["preserveUnknownFields"].as_bool() != Some(false);
    let only_version = [value!({"name": &spec["version"], "served": true, "storage": true})];
    let versions = if spec["versions"].items().is_empty() { &only_version } else { spec["versions"].items() };

    let convert = |version: &Value| {
        let setting =
            |own: &str, shared: &str| if version[own].is_none() { &spec[shared] } else { &version[own] }.clone();
        let mut schema = setting("schema", "validation")["openAPIV3Schema"].clone();
        *schema.entry(&["type"]) = "object".into();
        let mut schema = if keeps_unknown { structural(&schema) } else { schema };
        if !schema["properties"]["metadata"].is_none() {
            *schema.entry(&["properties", "metadata"]) = value!({"type": "object"});
        }
        let columns = setting("additionalPrinterColumns", "additionalPrinterColumns");
        let columns = columns.items().iter().cloned().map(|mut column| {
            let path = column.make_map().remove("JSONPath");
            *column.entry(&["jsonPath"]) = path.into();
            column
        });
        let mut version = version.clone();
        let new = version.make_map();
        new.insert("schema", value!({"openAPIV3Schema": schema}));
        new.insert("subresources", setting("subresources", "subresources"));
        new.insert("additionalPrinterColumns", columns.collect::<Value>());
        new.retain(|_, setting| !setting.is_none());
        version
    };
    value!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": &old["kind"],
        "metadata": &old["metadata"],
        "spec": {
            "group": &spec["group"],
            "names": &spec["names"],
            "scope": spec["scope"].as_str().unwrap_or("Namespaced"),
            "versions": versions.iter().map(convert).collect::<Value>(),
        },
    })
}

/// `v1` wants a type on every node and drops the fields that it was not told of; `v1beta1` did neither. Rules that
/// cannot be carried over as they are (`anyOf` and the like) are left out, which only admits more.
fn structural(schema: &Value) -> Value {
    let mut node = schema.as_map().cloned().unwrap_or_default();
    for key in ["anyOf", "oneOf", "allOf", "not"] {
        node.remove(key);
    }
    if let Some(properties) = schema["properties"].as_map() {
        node.insert("properties", properties.iter().map(|(name, field)| (name, structural(field))).collect::<Map>());
        node.remove("additionalProperties");
    } else if schema["additionalProperties"].as_map().is_some() {
        node.insert("additionalProperties", structural(&schema["additionalProperties"]));
    }

    let has = |key: &str| node.get(key).is_some_and(|setting| !setting.is_none());
    let implied =
        if has("properties") || has("additionalProperties") { Some("object") } else { has("items").then_some("array") };
    let kind = schema["type"].as_str().or(implied);
    if let Some(kind) = kind {
        node.insert("type", kind);
    }
    match kind {
        Some("array") => drop(node.insert("items", structural(&schema["items"]))),
        None if schema["x-kubernetes-int-or-string"].is_truthy() => {}
        Some("object") | None => drop(node.insert(KEEP_UNKNOWN, true)),
        Some(_) => {}
    }
    node.into()
}
