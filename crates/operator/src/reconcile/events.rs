//! Kubernetes Events, for whoever looks at the resource and not at our log.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use value::value;

use super::Reconcile;
use crate::digest;
use crate::log::Level;
use crate::pod;

/// An Event is kept for an hour, so one that still holds is posted again, but no sooner than this.
const REPEAT_AFTER: Duration = Duration::from_secs(600);
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_MESSAGE_BYTES: usize = 1024;

impl Reconcile<'_> {
    /// Posts a warning if RBAC allows, unless it has just been posted.
    pub(super) fn post_event(&mut self, reason: &str, message: &str) {
        let news = digest((reason, message));
        if self.memory.event.is_some_and(|(last, at)| last == news && at.elapsed() < REPEAT_AFTER) {
            return;
        }
        match self.create_event(reason, &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)]) {
            Ok(()) => self.memory.event = Some((news, Instant::now())),
            Err(error) => drop(self.line(Level::Debug, "Failed to post an Event").with("error", error)),
        }
    }

    fn create_event(&self, reason: &str, message: &str) -> cluster::Result<()> {
        let client = self.shared.client.with_timeout(PATIENCE);
        let (key, resource, events) = (self.key(), self.owner.resource(), client.resource("v1", "Event")?);
        let namespace = if resource.namespaced { key.namespace() } else { "default" };
        if !client.allowed("create", &events, namespace) {
            return Ok(());
        }
        let now = Timestamp::now();
        let stem = format!("{:.200}", key.name());
        let (name, time) =
            (format!("{}.{:x}", stem.trim_end_matches(['.', '-']), now.as_nanosecond()), format!("{now:.0}"));
        let involved = value!({
            "apiVersion": resource.api_version.as_str(),
            "kind": resource.kind.as_str(),
            "namespace": key.namespace(),
            "name": key.name(),
            "uid": self.owner.uid()
        });
        let event = value!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": namespace},
            "involvedObject": involved,
            "type": "Warning",
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": time.as_str(),
            "lastTimestamp": time.as_str(),
            "source": {"component": "rolecall"},
            "reportingComponent": "rolecall",
            "reportingInstance": pod::host_name()
        });
        client.session().create(events.at(namespace, ""), &event).map(drop)
    }
}
