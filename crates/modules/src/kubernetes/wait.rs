//! `wait: true`. A watch says when to look again, and `wait_sleep` only bounds the time between two looks.

use std::time::{Duration, Instant};

use cluster::{At, Error};
use engine::{Args, to_bool};
use value::Value;

use super::api::{Api, Selection};
use super::connection;
use super::object::ready::{Condition, is_ready};

/// For a `wait_sleep` of 0.
const SHORTEST_SLEEP: Duration = Duration::from_millis(100);

pub(super) struct Wait {
    sleep: Duration,
    timeout: Duration,
    condition: Option<Condition>,
}

pub(super) struct Waited {
    pub(super) in_time: bool,
    /// What the last look found.
    pub(super) found: Vec<Value>,
    pub(super) seconds: u64,
}

impl Wait {
    /// For what a write brings about, which after a dry run is nothing.
    pub(super) fn after_write(api: &Api<'_>, args: &Args) -> Option<Self> {
        Self::asked(args).filter(|_| !api.cx.check_mode() && !api.session.is_plan())
    }

    /// `None` unless the task asks to wait.
    pub(super) fn asked(args: &Args) -> Option<Self> {
        let seconds = |name| Duration::from_secs(args.int(name).try_into().unwrap_or(0));
        args.bool("wait").then(|| Self {
            sleep: seconds("wait_sleep").max(SHORTEST_SLEEP),
            timeout: seconds("wait_timeout"),
            condition: args.options("wait_condition").filter(|given| !given.str("type").is_empty()).map(|given| {
                let status = match to_bool(&given.value("status")) {
                    Some(true) => "True",
                    Some(false) => "False",
                    None => "Unknown",
                };
                Condition { kind: given.value("type"), status, reason: given.value("reason") }
            }),
        })
    }

    /// `latest` is the object as the caller has just seen it.
    pub(super) fn until_ready(&self, api: &Api<'_>, at: At<'_>, latest: &Value) -> cluster::Result<Waited> {
        let ready =
            |object: &Value| self.condition.as_ref().map_or_else(|| is_ready(object), |it| it.holds_for(object));
        let latest = Some(latest.clone()).filter(Value::is_truthy).into_iter().collect();
        self.until(api, Selection::of(at), "to be ready", latest, |found| found.iter().any(ready))
    }

    pub(super) fn until_found(
        &self,
        api: &Api<'_>,
        what: Selection<'_>,
        latest: Vec<Value>,
    ) -> cluster::Result<Waited> {
        self.until(api, what, "to exist", latest, |found| !found.is_empty())
    }

    pub(super) fn until_gone(&self, api: &Api<'_>, what: Selection<'_>, latest: Vec<Value>) -> cluster::Result<Waited> {
        self.until(api, what, "to be gone", latest, <[Value]>::is_empty)
    }

    fn until(
        &self,
        api: &Api<'_>,
        what: Selection<'_>,
        goal: &str,
        latest: Vec<Value>,
        is_reached: impl Fn(&[Value]) -> bool,
    ) -> cluster::Result<Waited> {
        if is_reached(&latest) {
            return Ok(Waited { in_time: true, found: latest, seconds: 0 });
        }
        let start = Instant::now();
        let (watching, _guard) = connection::for_task(api.cx, api.session.client());
        let mut waiting = None;
        loop {
            // As in Ansible, the last look comes at the end of the sleep in which the time runs out.
            let left = self.whole_sleeps().saturating_sub(start.elapsed());
            match api.read(what, true) {
                Ok(found) if left.is_zero() || is_reached(&found) => {
                    return Ok(Waited { in_time: is_reached(&found), found, seconds: start.elapsed().as_secs() });
                }
                Ok(_) => {}
                Err(Error::Unreachable { .. } | Error::Timeout(_)) if !left.is_zero() => {}
                Err(error) => return Err(error),
            }
            let (changes, _) = waiting.get_or_insert_with(|| {
                let changes =
                    if what.name.is_empty() { watching.changes(what.query) } else { watching.changes_to(what.at()) };
                (changes, api.cx.waiting(&format!("{} {goal}", describe(what))))
            });
            changes.wait(left.min(self.sleep))?;
        }
    }

    fn whole_sleeps(&self) -> Duration {
        let sleeps = self.timeout.as_millis().div_ceil(self.sleep.as_millis());
        self.sleep.saturating_mul(sleeps.try_into().unwrap_or(u32::MAX))
    }
}

impl Waited {
    /// The one object that was waited for; an empty map if it is missing.
    pub(super) fn object(&self) -> Value {
        self.found.first().cloned().unwrap_or_else(|| value::value!({}))
    }
}

fn describe(what: Selection<'_>) -> String {
    let selectors: Vec<_> = [what.query.labels, what.query.fields].into_iter().filter(|it| !it.is_empty()).collect();
    let object = what.at().to_ref().to_string();
    let object = object.trim_end_matches(['/', ' ']);
    if selectors.is_empty() { object.into() } else { format!("{object} ({})", selectors.join(",")) }
}
