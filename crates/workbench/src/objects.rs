//! Putting a project's manifests into the cluster, and taking objects out again.

use std::fmt;
use std::time::{Duration, Instant};

use project::layout::Manifest;
use testbed::{Api, Json, Kind, Mirror, json, pause, to_json};
use value::Diagnostic;

use crate::Result;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// One object, and not a later one of the same name. Prints as `Kind/name`.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) path: String,
    label: String,
    uid: Json,
}

impl Address {
    pub(crate) fn new(kind: &Kind, object: &Json) -> Self {
        let (namespace, name) = Mirror::key(object);
        let label = format!("{}/{name}", kind.kind);
        Self { path: kind.path(&namespace, &name), label, uid: object["metadata"]["uid"].clone() }
    }

    fn fetch(&self, api: &Api) -> Result<Option<Json>> {
        Ok(api.find(&self.path)?.filter(|object| object["metadata"]["uid"] == self.uid))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.label)
    }
}

pub(crate) struct Applied {
    pub(crate) stored: Json,
    pub(crate) created: Option<Address>,
}

/// Creates the object or merges into it. Fields that `previous` had and `manifest` lacks are removed.
pub(crate) fn create_or_patch(
    api: &Api,
    manifest: &Manifest,
    namespace: &str,
    previous: Option<&Manifest>,
) -> Result<Applied> {
    let apply = || -> testbed::Result<Applied> {
        let mut object = to_json(&manifest.object)?;
        let (kind, namespace) = api.locate(&object, namespace)?;
        let (collection, path) = (kind.collection(namespace), kind.path(namespace, manifest.name()));
        let applied = if manifest.name().is_empty() || api.find(&path)?.is_none() {
            let stored = api.create(&collection, &object)?;
            Applied { created: Some(Address::new(&kind, &stored)), stored }
        } else {
            if let Some(previous) = previous {
                add_removals(&mut object, &to_json(&previous.object)?);
            }
            Applied { stored: api.patch(&path, &object)?, created: None }
        };
        api.await_served(&applied.stored)?;
        Ok(applied)
    };
    apply().map_err(|error| Diagnostic::from(error).at(manifest.span()))
}

/// With the copy of itself that `kubectl apply` leaves in an annotation, and without which a later one complains.
pub(crate) fn as_kubectl_applies(manifest: &Manifest) -> Manifest {
    /// The server allows 256 KiB for all annotations together.
    const LARGEST_COPY: usize = 128 << 10;
    let (mut manifest, copy) = (manifest.clone(), value::json::to_string(&manifest.object));
    if copy.len() <= LARGEST_COPY {
        *manifest.object.entry(&["metadata", "annotations", LAST_APPLIED]) = copy.into();
    }
    manifest
}

fn add_removals(patch: &mut Json, previous: &Json) {
    let (Json::Object(patch), Json::Object(previous)) = (patch, previous) else { return };
    for (key, before) in previous {
        add_removals(patch.entry(key).or_insert(Json::Null), before);
    }
}

/// Deletes the objects, and waits until their finalizers have let them go.
pub(crate) fn delete_and_wait(api: &Api, doomed: &[Address], timeout: Duration) -> Result<()> {
    for address in doomed {
        let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": address.uid}});
        match api.delete_with(&address.path, &options) {
            Err(error) if error.code != Some(409) => return Err(error.into()),
            _ => {}
        }
    }
    let start = Instant::now();
    for address in doomed {
        while let Some(object) = address.fetch(api)? {
            if start.elapsed() > timeout {
                let message = format!("{address} is still there {} s after it was deleted", timeout.as_secs());
                return Err(
                    Diagnostic::error(message).note(format!("its finalizers: {}", object["metadata"]["finalizers"]))
                );
            }
            pause(start);
        }
    }
    Ok(())
}
