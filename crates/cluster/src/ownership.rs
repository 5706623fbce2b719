//! How an object names the resource that made it.

use value::{Value, value};

use crate::raw::{Json, Meta};
use crate::{Key, Resource};

const OWNER_KEY: &str = "operator-sdk/primary-resource";
const OWNER_TYPE: &str = "operator-sdk/primary-resource-type";

/// The resource that a run belongs to.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) object: crate::ObjectRef,
    pub(crate) uid: Box<str>,
}

/// What is added to a new object.
pub(crate) enum Stamp {
    Reference {
        api_version: String,
        kind: String,
        name: String,
        uid: String,
    },
    /// Where a reference cannot reach: across namespaces, or from a namespace to the cluster.
    Annotations([(&'static str, String); 2]),
}

/// The way in which an object names its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Reference,
    Annotation,
}

impl Identity {
    /// `None` for kinds that are never stored, such as reviews.
    pub(crate) fn stamp(&self, resource: &Resource, namespace: &str) -> Option<Stamp> {
        let (owner, key) = (&self.object.resource, &self.object.key);
        if !["get", "list", "watch"].iter().all(|verb| resource.has_verb(verb)) {
            return None;
        }
        Some(if !owner.namespaced || namespace == key.namespace() {
            let (api_version, kind) = (owner.api_version.clone(), owner.kind.clone());
            Stamp::Reference { api_version, kind, name: key.name().into(), uid: self.uid.to_string() }
        } else {
            Stamp::Annotations([(OWNER_KEY, key.to_string()), (OWNER_TYPE, type_name(owner))])
        })
    }
}

impl Stamp {
    pub(crate) fn link(&self) -> Link {
        match self {
            Self::Reference { .. } => Link::Reference,
            Self::Annotations(_) => Link::Annotation,
        }
    }

    pub(crate) fn apply(&self, object: &Value) -> Value {
        let mut object = object.clone();
        match self {
            Self::Reference { api_version, kind, name, uid } => {
                let references = object.entry(&["metadata", "ownerReferences"]);
                let ours = value!({"apiVersion": api_version.as_str(), "kind": kind.as_str(), "name": name.as_str(), "uid": uid.as_str()});
                *references = references.items().iter().cloned().chain([ours]).collect();
            }
            Self::Annotations(annotations) => {
                for (name, text) in annotations {
                    *object.entry(&["metadata", "annotations", name]) = text.as_str().into();
                }
            }
        }
        object
    }
}

/// The resources of one kind that an object names as its owners: by group, kind and name, never by uid.
pub(crate) fn owners(meta: &Meta<'_>, kind: &Resource) -> Vec<(Key, Link)> {
    let mut owners = Vec::new();
    for reference in meta.owner_references.elements() {
        let [api_version, of_kind, name] = reference.pick(["apiVersion", "kind", "name"]).map(Json::text);
        if of_kind == kind.kind && api_version.rsplit_once('/').map_or("", |(group, _)| group) == kind.group {
            owners.push((Key::new(if kind.namespaced { &meta.namespace } else { "" }, &name), Link::Reference));
        }
    }
    if meta.annotations.0.contains(OWNER_TYPE) {
        let [key, of_type] = meta.annotations.pick([OWNER_KEY, OWNER_TYPE]).map(Json::text);
        if of_type == type_name(kind) {
            let (namespace, name) = key.split_once('/').unwrap_or(("", &key));
            owners.push((Key::new(namespace, name), Link::Annotation));
        }
    }
    owners
}

fn type_name(kind: &Resource) -> String {
    if kind.group.is_empty() { kind.kind.clone() } else { format!("{}.{}", kind.kind, kind.group) }
}
