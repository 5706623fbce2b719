//! Whether the cluster has come to rest.

use testbed::{Api, Json};

use crate::Result;
use crate::bench::Bench;

impl Bench {
    /// What is still on the move, in `namespace` or, if that is empty, anywhere.
    pub(crate) fn motion(&self, namespace: &str) -> Result<Option<String>> {
        let busy = || {
            let operator = (!self.operator_is_idle()).then_some("the operator is still running");
            operator.or((!self.node.is_idle()).then_some("Pods are still starting")).map(str::to_owned)
        };
        match busy() {
            None => Ok(unfinished_workload(self.plane.api(), namespace)?.or_else(busy)),
            busy => Ok(busy),
        }
    }
}

/// A workload for which Kubernetes' controllers have yet to make the Pods. Whether those get ready is another matter.
fn unfinished_workload(api: &Api, namespace: &str) -> Result<Option<String>> {
    let kinds = [("apps/v1", "Deployment"), ("apps/v1", "StatefulSet"), ("apps/v1", "DaemonSet"), ("batch/v1", "Job")];
    for (api_version, kind) in kinds {
        for object in api.list(&api.kind(api_version, kind)?.collection(namespace))? {
            let (spec, status) = (&object["spec"], &object["status"]);
            let number = |field: &Json| field.as_i64().unwrap_or_default();
            let seen = status["observedGeneration"] == object["metadata"]["generation"];
            let done = match kind {
                "Job" => spec["suspend"] == true || status["conditions"][0].is_object(),
                "DaemonSet" => seen && status["currentNumberScheduled"] == status["desiredNumberScheduled"],
                _ => seen && (spec["paused"] == true || number(&status["replicas"]) == number(&spec["replicas"])),
            };
            if !done {
                let name = object["metadata"]["name"].as_str().unwrap_or_default();
                let refusal = testbed::condition(&object, "ReplicaFailure")["message"].as_str();
                return Ok(Some(format!("{kind}/{name}: {}", refusal.unwrap_or("its Pods are not all there"))));
            }
        }
    }
    Ok(None)
}
