//! Another writer's harm to an object that the operator looks after.

use std::collections::BTreeSet;
use std::fmt;

use super::state::{Collection, NAMESPACE, anonymous};
use crate::{Api, Json, Result, json};

/// Valid as a label's value, and as a Secret's.
const SCRIBBLE: &str = "ZHJpZnRz";

#[derive(Clone, Debug, PartialEq)]
pub struct Damage {
    kind: Collection,
    name: String,
    /// A merge patch, or `None` to delete the object.
    edit: Option<Json>,
}

impl Damage {
    /// For each object that a run has marked as its own: a deletion, and an edit of something that roles tend to set.
    pub(super) fn possible(api: &Api, kinds: &BTreeSet<Collection>, namespace: &str) -> Result<Vec<Self>> {
        let mut possible = Vec::new();
        for kind in kinds {
            for object in kind.objects(api, namespace)? {
                let metadata = &object["metadata"];
                if is_marked(metadata) && metadata["generateName"].is_null() {
                    let name = anonymous(metadata["name"].as_str().unwrap_or_default(), namespace);
                    let edits = [None].into_iter().chain(edit(&object).map(Some));
                    possible.extend(edits.map(|edit| Self { kind: kind.clone(), name: name.clone(), edit }));
                }
            }
        }
        Ok(possible)
    }

    pub(super) fn inflict(&self, api: &Api, namespace: &str) -> Result<()> {
        let path = format!("{}/{}", self.kind.path(namespace), self.name.replace(NAMESPACE, namespace));
        match &self.edit {
            Some(edit) => api.patch(&path, edit).map(drop),
            None => api.delete(&path).map(drop),
        }
    }
}

/// A role's objects have an owner. Those of a package and of its charts have a label or an annotation instead.
fn is_marked(metadata: &Json) -> bool {
    match &metadata["ownerReferences"][0] {
        Json::Null => {
            metadata["labels"]["keg.kubedriver.alm/keg"].is_string()
                || metadata["annotations"]["meta.helm.sh/release-name"].is_string()
        }
        owner => owner["controller"].is_null(),
    }
}

fn edit(object: &Json) -> Option<Json> {
    let scribble = |map: &Json| Some(json!({map.as_object()?.keys().next()?: SCRIBBLE}));
    let replicas = object["spec"]["replicas"].as_u64().map(|replicas| json!({"spec": {"replicas": replicas + 1}}));
    let data = || scribble(&object["data"]).filter(|_| object["immutable"] != true).map(|data| json!({"data": data}));
    let label = || scribble(&object["metadata"]["labels"]).map(|labels| json!({"metadata": {"labels": labels}}));
    replicas.or_else(data).or_else(label)
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} is {}", self.kind.plural, self.name, if self.edit.is_some() { "edited" } else { "deleted" })
    }
}
