//! Applying and deleting the objects that a package lists.

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use cluster::{At, Patch, Resource};
use value::{Diagnostic, Value, value};

use super::{Change, Operation, Progress, Result};
use crate::record::{Entry, Id, State};
use crate::strategy::Cleanup;
use crate::{KEG_LABEL, api_error, found};

const MANAGER: &str = "rolecall";
/// What the server calls the driver, after its Python client.
const DRIVER: &str = "OpenAPI-Generator";
const APPLY: Patch<'static> = Patch::Apply { manager: MANAGER, force: true };
const ALREADY_EXISTS: &str = "already exists";
/// How long an object that is being deleted may keep its successor waiting.
const MAX_TERMINATION: Duration = Duration::from_secs(300);

impl Operation<'_> {
    pub(super) fn apply(&mut self, id: &Id, object: &Value, cleanup: Cleanup) -> Result<Change> {
        let failed = |error: cluster::Error| api_error(format_args!("deploy {id}"), &error);
        let resource = self.resource(id).map_err(failed)?;
        let at = resource.at(&id.namespace, &id.name).unowned();
        let live = self.await_termination(id, at, cleanup)?;
        let is_foreign = live.as_ref().is_some_and(|live| !self.owns(self.before.find(id), live));
        if live.is_none() || is_foreign {
            let entry = self.record.entry(id);
            (entry.state, entry.uid) = (State::CreatePending, None);
        }
        let taken = || {
            let group = if resource.group.is_empty() { String::new() } else { format!(".{}", resource.group) };
            Diagnostic::error(format!("{}{group} \"{}\" {ALREADY_EXISTS}", resource.plural, id.name))
                .hint("this keg did not create it, and leaves it alone; delete it, or deploy under another name")
        };
        if is_foreign {
            return Err(taken());
        }
        live.iter().try_for_each(|live| self.take_over_fields(at, live)).map_err(failed)?;
        let applied = match self.write(at, body(id, object), live.as_ref()) {
            Err(error) if error.is_conflict() && live.is_none() => return Err(taken()),
            answer => answer.map_err(failed)?,
        };
        self.record.entry(id).uid = applied["metadata"]["uid"].as_str().map(Into::into);
        Ok(match live {
            None => Change::Created,
            Some(live) if live["metadata"]["resourceVersion"] == applied["metadata"]["resourceVersion"] => {
                Change::Unchanged
            }
            Some(_) => Change::Updated,
        })
    }

    pub(super) fn delete_object(&self, entry: &Entry) -> Result<Change> {
        let Id { namespace, name, .. } = &entry.id;
        let deleted = self.resource(&entry.id).and_then(|resource| {
            let at = resource.at(namespace, name).live();
            let live = self.cx.session.get(at)?;
            if !self.owns(Some(entry), &live) {
                return Ok(Change::Spared);
            }
            let options =
                value!({"propagationPolicy": "Background", "preconditions": {"uid": (&live["metadata"]["uid"])}});
            self.cx.session.delete(at, Some(&options)).map(|_| Change::Deleted)
        });
        let deleted = found(deleted).map_err(|error| api_error(format_args!("delete {}", entry.id), &error))?;
        Ok(deleted.unwrap_or(Change::Unchanged))
    }

    /// Reads an object, and has it repaired when it changes unless it is meant to go away.
    pub(super) fn look_at(&self, at: At<'_>, cleanup: Cleanup) -> cluster::Result<Option<Value>> {
        let follows = !cleanup.applies(true) && (self.cx.follows)(at.resource);
        found(if follows { self.cx.session.depend_on(at) } else { self.cx.session.get(at) })
    }

    fn owns(&self, entry: Option<&Entry>, live: &Value) -> bool {
        let metadata = &live["metadata"];
        let is_trusted = self.plan.trusts_record || metadata["namespace"] == *self.plan.location.driver_namespace;
        if is_trusted && entry.and_then(|entry| entry.uid.as_deref()).is_some_and(|uid| metadata["uid"] == uid) {
            return true;
        }
        let was_refused = |entry: &Entry| entry.error.as_ref().is_some_and(|error| error.contains(ALREADY_EXISTS));
        let is_expected = entry.is_some_and(|entry| !was_refused(entry));
        self.is_our_label(metadata["labels"][KEG_LABEL].as_str(), &metadata["namespace"].to_text(), is_expected)
    }

    /// A keg of the same name may have its record in another namespace, so far from home a label alone is no proof.
    pub(super) fn is_our_label(&self, label: Option<&str>, namespace: &str, is_expected: bool) -> bool {
        let plan = self.plan;
        label == Some(&plan.keg_name) && (is_expected || plan.is_unique || namespace == plan.location.driver_namespace)
    }

    fn resource(&self, id: &Id) -> cluster::Result<Arc<Resource>> {
        let (api_version, kind) = id.kind.clone().unwrap_or_default();
        self.cx.session.resource(&api_version, &kind)
    }

    fn await_termination(&self, id: &Id, at: At<'_>, cleanup: Cleanup) -> Result<Option<Value>> {
        let look = |at| self.look_at(at, cleanup).map_err(|error| api_error(format_args!("read {id}"), &error));
        let is_going =
            |live: &Option<Value>| live.as_ref().is_some_and(|it| !it["metadata"]["deletionTimestamp"].is_none());
        let (mut live, began) = (look(at)?, Instant::now());
        if is_going(&live) {
            (self.cx.report)(Progress::Waiting(&format!("{id} is still being deleted")));
        }
        while is_going(&live) {
            // An operator is woken when it has gone, and meanwhile has the resource's next edit to attend to.
            let patience = if self.is_repeated { Duration::from_secs(2) } else { MAX_TERMINATION };
            if began.elapsed() > patience {
                return Err(Diagnostic::error(format!("{id} is still being deleted")).hint("look at its finalizers"));
            }
            self.cx.pause(Duration::from_millis(200))?;
            live = look(at.live())?;
        }
        Ok(live)
    }

    /// Makes the fields that the driver wrote ours, so that an apply removes those which the package has dropped.
    fn take_over_fields(&self, at: At<'_>, live: &Value) -> cluster::Result<()> {
        let writers = live["metadata"]["managedFields"].items();
        let position = |name: &str| writers.iter().position(|it| it["manager"] == name && it["subresource"].is_none());
        let (None, Some(index)) = (position(MANAGER), position(DRIVER)) else { return Ok(()) };
        let step = |operation: &str, key: &str, value: &str| value!({"op": operation, "path": format!("/metadata/managedFields/{index}/{key}"), "value": value});
        let steps = [("test", "manager", DRIVER), ("replace", "manager", MANAGER), ("replace", "operation", "Apply")];
        let steps: Value = steps.into_iter().map(|(operation, key, value)| step(operation, key, value)).collect();
        self.cx.session.patch(at, Patch::Json, &steps).map(drop)
    }

    /// Writes only to the object that was looked at, or only if there still is none.
    fn write(&self, at: At<'_>, body: Value, live: Option<&Value>) -> cluster::Result<Value> {
        let mut guarded = body.clone();
        match live {
            Some(live) => *guarded.entry(&["metadata", "uid"]) = live["metadata"]["uid"].clone(),
            // The server ignores this when it creates, and no existing object is so old.
            None => *guarded.entry(&["metadata", "resourceVersion"]) = "1".into(),
        }
        match self.cx.session.patch(at, APPLY, &guarded) {
            // Apply refuses unknown fields and repeated list keys, which the driver's plain writes let through.
            Err(error) if error.to_string().contains("failed to create typed patch object") => match live {
                Some(_) => self.cx.session.patch(at, Patch::Merge, &guarded),
                None => self.cx.session.create(at, &body),
            },
            answer => answer,
        }
    }
}

fn body(id: &Id, object: &Value) -> Value {
    let mut body = object.clone();
    let metadata = body.entry(&["metadata"]).make_map();
    metadata.retain(|key, _| !["namespace", "uid", "resourceVersion", "managedFields"].iter().any(|it| key == it));
    metadata.extend((!id.namespace.is_empty()).then_some(("namespace", &id.namespace)));
    // Apply would never remove a key that has left `stringData`.
    let texts = object["stringData"].as_map().filter(|texts| texts.values().all(|text| text.as_str().is_some()));
    if let Some(texts) = texts.filter(|_| object["apiVersion"] == "v1" && object["kind"] == "Secret") {
        let encode = |text: &Value| base64::engine::general_purpose::STANDARD.encode(text.to_string());
        body.make_map().remove("stringData");
        body.entry(&["data"]).make_map().extend(texts.iter().map(|(key, text)| (key, encode(text))));
    }
    body
}
