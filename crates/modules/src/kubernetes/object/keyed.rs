//! The lists that kubernetes.core matches item by item, and the field that it matches them by.

use value::{Map, Value};

/// Where in an object a value lies, as far as that matters for its lists.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// A map with this many steps of the path still to go to a Pod's spec.
    TowardsPod(&'static [&'static str]),
    Service,
    /// A map that holds one keyed list: its name and key.
    Holder(&'static str, &'static str),
    Containers,
    /// A list matched by this key, whose items hold no keyed list.
    List(&'static str),
    Elsewhere,
}

impl Place {
    /// CronJob is missing on purpose: kubernetes.core misspells it, so its lists are replaced whole.
    pub(crate) fn root(object: &Value) -> Self {
        match object["kind"].as_str().unwrap_or("") {
            "Pod" => Self::TowardsPod(&["spec"]),
            "Deployment" | "DaemonSet" | "StatefulSet" | "Job" => Self::TowardsPod(&["spec", "template", "spec"]),
            "Service" => Self::Service,
            "ServiceAccount" => Self::Holder("secrets", "name"),
            "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" => Self::Holder("webhooks", "name"),
            _ => Self::Elsewhere,
        }
    }

    /// The place of a map's field. A list's items are at the list's own place.
    pub(crate) fn field(self, name: &Value) -> Self {
        match (self, name.as_str().unwrap_or("")) {
            (Self::TowardsPod([step, rest @ ..]), name) if name == *step => Self::TowardsPod(rest),
            (Self::TowardsPod([]), "containers" | "initContainers" | "ephemeralContainers") => Self::Containers,
            (Self::TowardsPod([]), "volumes" | "imagePullSecrets") | (Self::Containers, "env") => Self::List("name"),
            (Self::Containers, "ports") => Self::List("containerPort"),
            (Self::Containers, "volumeMounts") => Self::List("mountPath"),
            (Self::Containers, "volumeDevices") => Self::List("devicePath"),
            (Self::Service, "spec") => Self::Holder("ports", "port"),
            (Self::Holder(list, key), name) if name == list => Self::List(key),
            _ => Self::Elsewhere,
        }
    }

    pub(crate) fn key(self) -> Option<&'static str> {
        match self {
            Self::Containers => Some("name"),
            Self::List(key) => Some(key),
            _ => None,
        }
    }
}

/// The items by their key; `None` if one lacks it. Of two with one key, the later takes the earlier's place.
pub(crate) fn by_key(items: &[Value], key: &str) -> Option<Map> {
    items.iter().map(|item| Some((item.get(key)?.clone(), item.clone()))).collect()
}
