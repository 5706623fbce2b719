//! Hears of every change to a set of objects, with no thread held.

use std::sync::Arc;

use value::Value;

use super::hold::Hold;
use super::table::Phase;
use super::{Cache, Shared};
use crate::client::Request;
use crate::raw::Json;
use crate::{ObjectRef, Result, runtime};

/// Lasts until it is dropped.
pub struct Subscription {
    shared: Arc<Shared>,
    objects: Vec<(ObjectRef, Hold)>,
    changed: Arc<dyn Fn() + Send + Sync>,
}

impl Cache {
    /// Calls back when one of the objects is made, changed (status included) or deleted, and when its watch fails.
    /// Subscribe first and read afterwards, and no change is missed. The callback must not block.
    pub fn subscribe(&self, objects: &[ObjectRef], changed: impl Fn() + Send + Sync + 'static) -> Subscription {
        let changed: Arc<dyn Fn() + Send + Sync> = Arc::new(changed);
        let objects = objects.iter().map(|object| {
            let table = self.0.table(&object.resource, Some(object.key.namespace()));
            let hold = Hold::object(&table, &object.key, 0);
            table.with(|state, _| {
                state.entry(&object.key).subscribers.push(changed.clone());
                table.start(state);
            });
            (object.clone(), hold)
        });
        Subscription { shared: self.0.clone(), objects: objects.collect(), changed }
    }
}

impl Subscription {
    /// If not, a change may go unreported, and the caller must poll.
    pub fn is_watched(&self) -> bool {
        self.objects.iter().all(|(_, hold)| {
            hold.table.with(|state, _| {
                hold.table.start(state);
                matches!(state.phase, Phase::Starting | Phase::Listing | Phase::Live)
            })
        })
    }

    /// From memory if it is one of these objects and has not changed. `None` is always the server's word.
    pub fn get(&self, object: &ObjectRef) -> Result<Option<Value>> {
        let key = &object.key;
        let table = self.shared.table(&object.resource, Some(key.namespace()));
        let current = table.with(|state, _| {
            let live = state.phase == Phase::Live;
            let entry = state.entry(key);
            let subscribed = entry.subscribers.iter().any(|other| Arc::ptr_eq(other, &self.changed));
            let current = entry.current().filter(|_| live && subscribed);
            entry.busy += u32::from(current.is_none());
            current
        });
        if let Some((body, _)) = current {
            return body.value().map(Some);
        }
        let answer = object.at().url().and_then(|url| runtime().block_on(table.client.call(&Request::get(url))));
        let sighting = answer.as_ref().ok().and_then(|answer| table.sight(answer, None, true));
        table.with(|state, effects| {
            let entry = state.entry(key);
            entry.busy -= 1;
            match sighting {
                Some(sighting) => entry.answered(key, sighting, effects),
                None => entry.distrust(),
            }
            state.tidy(key, true, effects);
        });
        match answer {
            Ok(answer) => Json(&answer).parse().map(Some),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        for (object, hold) in &self.objects {
            hold.table.with(|state, _| {
                state.entry(&object.key).subscribers.retain(|other| !Arc::ptr_eq(other, &self.changed))
            });
        }
    }
}
