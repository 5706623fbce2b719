//! When `wait: true` is over. These are kubernetes.core's rules, which are looser than those of a ready check.

use value::Value;

/// A `wait_condition`.
pub(crate) struct Condition {
    pub(crate) kind: Value,
    pub(crate) status: &'static str,
    pub(crate) reason: Value,
}

impl Condition {
    pub(crate) fn holds_for(&self, object: &Value) -> bool {
        let found = object["status"]["conditions"].items().iter().find(|condition| condition["type"] == self.kind);
        found.is_some_and(|found| {
            let status = found["status"].as_str().filter(|status| matches!(*status, "True" | "Unknown"));
            status.unwrap_or("False") == self.status && (!self.reason.is_truthy() || found["reason"] == self.reason)
        })
    }
}

/// A kind with no rule of its own, Job among them, is ready once it exists.
pub(crate) fn is_ready(object: &Value) -> bool {
    let (spec, status) = (&object["spec"], &object["status"]);
    let count = |field: &str| status[field].as_int().unwrap_or(0);
    let all_are = |wanted: &Value, fields: &[&str]| fields.iter().all(|field| wanted.as_int() == Some(count(field)));
    let observed = || status["observedGeneration"] == object["metadata"]["generation"];
    match object["kind"].as_str().unwrap_or("") {
        "Deployment" => {
            observed()
                && all_are(&spec["replicas"], &["replicas", "availableReplicas"])
                && count("unavailableReplicas") == 0
        }
        "StatefulSet" if spec["updateStrategy"]["type"] == "OnDelete" => {
            observed() && all_are(&spec["replicas"], &["replicas"])
        }
        "StatefulSet" => {
            observed()
                && all_are(&spec["replicas"], &["replicas", "updatedReplicas", "readyReplicas"])
                && status["updateRevision"] == status["currentRevision"]
        }
        "DaemonSet" => {
            observed() && all_are(&status["desiredNumberScheduled"], &["updatedNumberScheduled", "numberReady"])
        }
        "Pod" => {
            status["containerStatuses"].as_list().is_some_and(|all| all.iter().all(|one| one["ready"].is_truthy()))
        }
        "ClusterOperator" => [("Available", "True"), ("Progressing", "False"), ("Degraded", "False")]
            .into_iter()
            .all(|(kind, status)| Condition { kind: kind.into(), status, reason: Value::None }.holds_for(object)),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::yaml;
    use super::*;

    fn ready(kind: &str, spec: &str, status: &str) -> bool {
        is_ready(&yaml(&format!(
            "{{kind: {kind}, metadata: {{generation: 2}}, spec: {{{spec}}}, status: {{{status}}}}}"
        )))
    }

    #[test]
    fn status_of_the_previous_generation_does_not_count() {
        assert!(ready("Deployment", "replicas: 2", "observedGeneration: 2, replicas: 2, availableReplicas: 2"));
        assert!(!ready("Deployment", "replicas: 2", "observedGeneration: 1, replicas: 2, availableReplicas: 2"));
        assert!(!ready("DaemonSet", "", "observedGeneration: 1, desiredNumberScheduled: 0"));
    }

    #[test]
    fn counts_missing_from_status_are_zero() {
        assert!(ready("Deployment", "replicas: 0", "observedGeneration: 2"));
        assert!(ready("StatefulSet", "replicas: 0", "observedGeneration: 2"));
        assert!(!ready("Deployment", "replicas: 1", "observedGeneration: 2, replicas: 1"));
    }

    #[test]
    fn a_stateful_set_must_finish_a_rolling_update() {
        let status = "observedGeneration: 2, replicas: 1, readyReplicas: 1, updatedReplicas: 1, updateRevision: b";
        assert!(ready("StatefulSet", "replicas: 1", &format!("{status}, currentRevision: b")));
        assert!(!ready("StatefulSet", "replicas: 1", &format!("{status}, currentRevision: a")));
        assert!(ready("StatefulSet", "replicas: 1, updateStrategy: {type: OnDelete}", status));
    }

    #[test]
    fn a_pod_needs_all_containers_and_a_job_nothing() {
        assert!(!ready("Pod", "", "phase: Pending"));
        assert!(!ready("Pod", "", "containerStatuses: [{ready: true}, {ready: false}]"));
        assert!(ready("Pod", "", "containerStatuses: [{ready: true}]"));
        assert!(ready("Job", "", ""));
    }
}
