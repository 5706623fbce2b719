//! The annotations by which a resource steers its own runs.

use std::time::Duration;

use value::Value;

/// While this is `true`, nothing runs for the resource, not even its finalizer.
pub const PAUSED: &str = "rolecall.dev/paused";
const PERIOD: &str = "ansible.sdk.operatorframework.io/reconcile-period";
const VERBOSITY: &str = "ansible.sdk.operatorframework.io/verbosity";
const KEPT_RUNS: &str = "ansible.sdk.operatorframework.io/max-runner-artifacts";

pub fn is_paused(object: &Value) -> bool {
    Annotations::of(object).is_paused()
}

#[derive(Clone, Copy)]
pub(crate) struct Annotations<'a>(&'a Value);

impl<'a> Annotations<'a> {
    pub(crate) fn of(object: &'a Value) -> Self {
        Self(&object["metadata"]["annotations"])
    }

    pub(crate) fn is_paused(self) -> bool {
        self.0[PAUSED].as_str().is_some_and(|text| crate::parse_bool(text.trim()) == Ok(true))
    }

    pub(crate) fn period(self) -> Result<Option<Duration>, String> {
        let period = self.0[PERIOD].as_str().map(value::duration::parse).transpose();
        period.map_err(|cause| format!("Unable to parse reconcile period annotation: {cause}"))
    }

    pub(crate) fn verbosity(self) -> Option<u8> {
        self.0[VERBOSITY].as_str()?.parse().ok()
    }

    pub(crate) fn kept_runs(self) -> Option<usize> {
        self.0[KEPT_RUNS].as_str()?.parse().ok().filter(|count| *count > 0)
    }
}
