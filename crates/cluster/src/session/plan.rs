//! A session that asks the server what each write would do, and changes nothing.

use std::collections::HashMap;

use parking_lot::Mutex;
use value::{Value, value};

use super::Session;
use crate::cache::{Verb, Write};
use crate::client::Request;
use crate::ownership::Identity;
use crate::raw::Json;
use crate::{At, Client, Error, Key, ObjectRef, Patch, Result};

/// What the run would make of one object.
#[derive(Clone, Debug)]
pub struct Planned {
    pub object: ObjectRef,
    /// `None` if it does not exist.
    pub before: Option<Value>,
    /// `None` if it would be deleted.
    pub after: Option<Value>,
    /// False if the server could not say, because the write builds on an earlier one that was only planned.
    pub certain: bool,
    /// Which of the plan's writes was the last to this object, counting from 1.
    pub last_write: usize,
}

#[derive(Default)]
pub(super) struct Plan {
    objects: Vec<Planned>,
    places: HashMap<ObjectRef, usize>,
    writes: usize,
}

impl Plan {
    /// The object as the run has left it so far, if it has written it.
    pub(super) fn object(&self, at: At<'_>) -> Option<Result<Value>> {
        let planned = self.find(&at.to_ref()).filter(|_| at.is_whole())?;
        Some(planned.after.clone().ok_or_else(|| {
            let message = format!("{} \"{}\" not found", at.resource.plural, at.name);
            let status = value!({"kind": "Status", "message": message, "reason": "NotFound", "details": {"name": at.name}, "code": 404});
            Error::api(404, value::json::to_string(&status))
        }))
    }

    fn find(&self, object: &ObjectRef) -> Option<&Planned> {
        self.places.get(object).map(|place| &self.objects[*place])
    }

    fn makes_namespace(&self, name: &str) -> bool {
        let is_it = |object: &ObjectRef| object.resource.kind == "Namespace" && object.key.name() == name;
        self.objects.iter().any(|planned| is_it(&planned.object) && planned.before.is_none())
    }

    fn add(&mut self, object: ObjectRef, before: Option<Value>, after: Option<Value>, certain: bool) {
        self.writes += 1;
        let place = *self.places.entry(object.clone()).or_insert(self.objects.len());
        let certain = certain && self.objects.get(place).is_none_or(|earlier| earlier.certain);
        let planned = Planned { object, before, after, certain, last_write: self.writes };
        match self.objects.get_mut(place) {
            Some(earlier) => *earlier = planned,
            None => self.objects.push(planned),
        }
    }
}

impl Session {
    /// Every write is a dry run, which later reads by name take for real.
    pub fn plan(client: &Client) -> Self {
        Self { plan: Some(Mutex::default()), ..client.session() }
    }

    /// What is created from now on names this object as its owner.
    pub fn own(&mut self, address: ObjectRef, object: &Value) {
        // An object that the server could not check has no uid, and a reference needs one.
        let uid = object["metadata"]["uid"].as_str().unwrap_or("00000000-0000-0000-0000-000000000000").into();
        self.owner = Some(Identity { object: address, uid });
    }

    /// How many writes have been planned.
    pub fn planned_writes(&self) -> usize {
        self.plan.as_ref().map_or(0, |plan| plan.lock().writes)
    }

    /// If so, nothing that is written will ever happen, so it is no use waiting for it.
    pub fn is_plan(&self) -> bool {
        self.plan.is_some()
    }

    /// One entry for each object written, in order, whether or not the write would change it.
    pub fn planned(&self) -> Vec<Planned> {
        self.plan.as_ref().map(|plan| plan.lock().objects.clone()).unwrap_or_default()
    }

    pub(super) fn plan_write(&self, plan: &Mutex<Plan>, write: Write<'_>) -> Result<Value> {
        let at = write.at;
        let earlier = plan.lock().find(&at.to_ref()).cloned();
        let before = match &earlier {
            Some(earlier) => earlier.before.clone(),
            None if at.name.is_empty() => None,
            None => self.stored(at)?,
        };
        let current = earlier.as_ref().map_or(&before, |earlier| &earlier.after).clone();
        let builds_on_plan = current != before;
        let (answer, certain) = match self.send(&self.request(write)?) {
            Ok(answer) if !builds_on_plan || matches!(write.verb, Verb::Delete) => (Json(&answer).parse()?, true),
            Ok(_) => (self.guess(write, current.as_ref()), false),
            Err(error)
                if matches!(error.code(), Some(404 | 409))
                    && (builds_on_plan || plan.lock().makes_namespace(at.namespace)) =>
            {
                (self.guess(write, current.as_ref()), false)
            }
            Err(error) => return Err(error),
        };
        let after = match (write.verb, at.subresource) {
            (Verb::Delete, _) | (Verb::Create, "eviction") => None,
            (_, "scale") if certain => current.map(|mut object| {
                *object.entry(&["spec", "replicas"]) = answer["spec"].get("replicas").cloned().unwrap_or(Value::Int(0));
                object
            }),
            (_, "" | "status" | "scale") => Some(answer.clone()),
            _ => return Ok(answer),
        };
        let name = answer["metadata"]["name"].as_str().filter(|_| at.name.is_empty()).unwrap_or(at.name);
        let object = ObjectRef { resource: at.resource.clone(), key: Key::new(at.namespace, name) };
        plan.lock().add(object, before, after, certain);
        Ok(answer)
    }

    fn stored(&self, at: At<'_>) -> Result<Option<Value>> {
        match self.send(&Request::get(at.part("").url()?)) {
            Ok(object) => Json(&object).parse().map(Some),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn guess(&self, write: Write<'_>, current: Option<&Value>) -> Value {
        let mut object = current.cloned().unwrap_or_default();
        match (write.verb, write.at.subresource) {
            (Verb::Delete | Verb::Patch(Patch::Json), _) => {}
            (Verb::Replace, "status") => *object.entry(&["status"]) = write.body["status"].clone(),
            (Verb::Create | Verb::Replace, "") => object = self.with_owner(write).unwrap_or_else(|| write.body.clone()),
            (_, "scale") => *object.entry(&["spec", "replicas"]) = write.body["spec"]["replicas"].clone(),
            _ => merge(&mut object, write.body),
        }
        object
    }
}

/// RFC 7386.
fn merge(object: &mut Value, patch: &Value) {
    let Some(patch) = patch.as_map() else { return object.clone_from(patch) };
    for (key, change) in patch {
        match change {
            Value::None => drop(object.make_map().remove(key)),
            change => merge(object.make_map().entry(key.clone()), change),
        }
    }
}
