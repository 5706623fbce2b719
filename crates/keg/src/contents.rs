//! Where the things that a script may look at are, and reading them.

use cluster::{ObjectRef, Subscription};
use readiness::script::Input;
use value::{Map, Value, json, value};

use crate::helm::Release;

/// Annotations hold 256 KiB in all.
const MAX_REMAINS_BYTES: usize = 128 << 10;

#[derive(Clone, Default)]
pub struct Contents {
    pub(crate) objects: Vec<ObjectRef>,
    pub(crate) releases: Vec<(Release, Vec<ObjectRef>)>,
    /// What an immediate cleanup removed, as last seen; see [`remains`].
    pub(crate) remains: Value,
}

impl Contents {
    pub fn of_objects(objects: Vec<ObjectRef>) -> Self {
        Self { objects, ..Self::default() }
    }

    /// Every live object, those of releases included.
    pub fn all(&self) -> impl Iterator<Item = &ObjectRef> {
        self.objects.iter().chain(self.releases.iter().flat_map(|(_, objects)| objects))
    }

    /// Whether scripts see as much as they did before an immediate cleanup.
    pub fn is_whole(&self) -> bool {
        !self.remains["partial"].is_truthy()
    }

    /// The objects as they are now. Also gives those that do not exist, which scripts do not see.
    pub fn read(&self, subscription: &Subscription, props: &Map) -> cluster::Result<(Input, Vec<ObjectRef>)> {
        let mut missing = Vec::new();
        let mut read = |objects: &[ObjectRef]| -> cluster::Result<Vec<Value>> {
            let mut present = Vec::new();
            for object in objects {
                match subscription.get(object)? {
                    Some(live) => present.push(live),
                    None => missing.push(object.clone()),
                }
            }
            Ok(present)
        };
        let mut input = Input { objects: read(&self.objects)?, helm_releases: Vec::new(), props: props.clone() };
        for (release, objects) in &self.releases {
            input.helm_releases.push(release.info.clone().with("objects", read(objects)?).into());
        }
        input.objects.extend_from_slice(self.remains["objects"].items());
        input.helm_releases.extend_from_slice(self.remains["helm_releases"].items());
        Ok((input, missing))
    }
}

/// What is kept of objects and releases that are cleaned up, so that a script which waited for a Job still finds it
/// complete. It is stored in the open, so a Secret's data and a release's values and manifest are left out.
pub(crate) fn remains(objects: &[&Value], releases: &[&Value]) -> Value {
    let keep = |of_object: fn(&Value) -> Value| {
        let of_release = |release: &&Value| {
            let info = pick(release, &["name", "namespace", "revision", "status", "chart", "lastDeployed", "released"]);
            Value::from(info.with("objects", release["objects"].items().iter().map(of_object).collect::<Value>()))
        };
        let objects: Value = objects.iter().copied().map(of_object).collect();
        let kept = value!({"objects": objects, "helm_releases": (releases.iter().map(of_release).collect::<Value>())});
        (json::to_vec(&kept).len() <= MAX_REMAINS_BYTES).then_some(kept)
    };
    let full = keep(in_full);
    let partial = full.is_none() || !releases.is_empty() || objects.iter().any(|object| object["kind"] == "Secret");
    let mut kept = full.or_else(|| keep(in_outline)).unwrap_or_default();
    kept.make_map().insert("partial", partial);
    kept
}

fn in_full(object: &Value) -> Value {
    if object["kind"] == "Secret" {
        return in_outline(object);
    }
    let mut object = object.clone();
    object.entry(&["metadata"]).make_map().remove("managedFields");
    object
}

fn in_outline(object: &Value) -> Value {
    let metadata = pick(&object["metadata"], &["name", "namespace", "uid", "generation", "labels"]);
    pick(object, &["apiVersion", "kind", "type", "status"]).with("metadata", metadata).into()
}

fn pick(from: &Value, keys: &[&str]) -> Map {
    keys.iter().filter_map(|key| Some((*key, from.get(key)?))).collect()
}
