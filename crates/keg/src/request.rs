//! What is asked of a package, and the variables that its templates and scripts get from that.

use value::{Diagnostic, Map, Value, json, value};

use crate::descriptor::Descriptor;
use crate::names;

const RESERVED: [&str; 4] = ["system_properties", "request_properties", "deployment_location", "associated_topology"];

/// One operation on one resource.
#[derive(Clone, Debug)]
pub struct Request {
    pub operation: String,
    pub id: String,
    pub name: String,
    /// Left out, it is a new UUID.
    pub request_id: Option<String>,
    pub location: Location,
    pub properties: Map,
    pub request_properties: Map,
}

/// Where a resource is deployed.
#[derive(Clone, Debug)]
pub struct Location {
    pub name: String,
    /// For objects and releases that name none.
    pub namespace: String,
    /// Where the keg's record is.
    pub driver_namespace: String,
    pub helm_version: String,
}

impl Location {
    pub const DEFAULT_NAME: &str = "default";
    pub const DEFAULT_HELM_VERSION: &str = "3.16.4";

    pub fn in_namespace(namespace: &str) -> Self {
        Self {
            name: Self::DEFAULT_NAME.into(),
            namespace: namespace.into(),
            driver_namespace: namespace.into(),
            helm_version: Self::DEFAULT_HELM_VERSION.into(),
        }
    }

    /// Reads the driver's `{name, type, properties}`, with `namespace` in place of its own if that is given. Also gives
    /// its kubeconfig, which templates and scripts never see.
    pub fn parse(location: &Value, namespace: Option<&str>) -> Result<(Self, String), Diagnostic> {
        let property = |keys: &[&str]| keys.iter().map(|key| &location["properties"][*key]).find(|it| !it.is_none());
        let text = |keys: &[&str]| property(keys).map(Value::to_string);
        let kubeconfig = property(&["clientConfig", "client_config"]);
        let kubeconfig =
            kubeconfig.ok_or_else(|| Diagnostic::error("the location has no `properties.clientConfig`"))?;
        let own = text(&["defaultObjectNamespace", "default_object_namespace"]);
        let usual = Self::in_namespace(namespace.or(own.as_deref()).unwrap_or("default"));
        let location = Self {
            name: location.get("name").map_or(usual.name, Value::to_string),
            namespace: usual.namespace,
            driver_namespace: text(&["driverNamespace", "driver_namespace"]).unwrap_or(usual.driver_namespace),
            helm_version: text(&["helmVersion", "helm_version", "helm.version"]).unwrap_or(usual.helm_version),
        };
        Ok((location, kubeconfig.as_str().map_or_else(|| json::to_string(kubeconfig), Into::into)))
    }

    pub fn to_value(&self) -> Value {
        let properties = value!({
            "defaultObjectNamespace": (&self.namespace),
            "driverNamespace": (&self.driver_namespace),
            "helmVersion": (&self.helm_version),
            "cmApiVersion": "v1",
            "cmKind": "ConfigMap",
            "cmDataField": "data"
        });
        value!({"name": (&self.name), "properties": properties})
    }
}

impl Request {
    /// `properties` with the four reserved keys beside them. Names that cannot be made are left out.
    pub fn props(&self, mut properties: Map, request_properties: Map, resource_type: Option<&str>) -> Map {
        let request_id = self.request_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let mut system = Map::new().with("resourceId", &self.id).with("resourceName", &self.name);
        system.extend([
            ("requestId", &request_id),
            ("metricKey", &self.id),
            ("deploymentLocation", &self.location.name),
        ]);
        system.extend(resource_type.map(|name| ("resourceType", name)));
        for (keys, name) in names::KEYS.iter().zip(names::generated(&self.id, &self.name)) {
            system.extend(keys.iter().filter_map(|key| Some((*key, name.as_ref()?))));
        }
        let reserved = [system.into(), request_properties.into(), self.location.to_value(), value!({})];
        properties.extend(RESERVED.into_iter().zip(reserved));
        properties
    }

    pub(crate) fn variables(&self, descriptor: &Descriptor) -> Result<Map, Diagnostic> {
        let properties = descriptor.properties().complete(&self.properties, self);
        if let Some(name) = RESERVED.iter().find(|name| properties.contains_key(**name)) {
            return Err(Diagnostic::error(format!("a property cannot be named `{name}`, which is reserved")));
        }
        let asked = descriptor.request_properties(&self.operation).complete(&self.request_properties, self);
        Ok(self.props(properties, asked, descriptor.resource_type()))
    }
}
