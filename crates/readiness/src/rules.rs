//! The built-in rules, after kstatus (`sigs.k8s.io/cli-utils/pkg/kstatus`).
//!
//! They differ in three places: a running Job is not ready until it completes, a Pod that failed has failed, and a
//! Pod that cannot be scheduled is awaited for as long as that lasts.

use value::Value;

use crate::Verdict::{self, Failed, NotReady, Ready};

/// The verdict on several objects: the first failure, or else the first that is awaited.
pub fn judge_all<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Verdict {
    let mut awaited = Vec::new();
    for object in objects {
        match judge(object) {
            Ready => {}
            NotReady(reason) => awaited.push(reason),
            failed @ Failed(_) => return failed,
        }
    }
    match awaited.as_slice() {
        [] => Ready,
        [only] => NotReady(only.clone()),
        [first, others @ ..] => NotReady(format!("{first} (and {} more)", others.len())),
    }
}

/// The verdict on one object, with a reason such as "Deployment web: 1 of 3 available".
pub fn judge(object: &Value) -> Verdict {
    let named = |reason| format!("{} {}: {reason}", object["kind"], object["metadata"]["name"]);
    match any_kind(object).unwrap_or_else(|| by_kind(object)) {
        Ready => Ready,
        NotReady(reason) => NotReady(named(reason)),
        Failed(reason) => Failed(named(reason)),
    }
}

const NOT_OBSERVED: &str = "its controller has not seen the latest change";

fn any_kind(object: &Value) -> Option<Verdict> {
    let (metadata, status) = (&object["metadata"], &object["status"]);
    if !metadata["deletionTimestamp"].is_none() {
        return Some(NotReady("being deleted".into()));
    }
    let generations = metadata["generation"].as_int().zip(status["observedGeneration"].as_int());
    if generations.is_some_and(|(latest, observed)| latest != observed) {
        return Some(NotReady(NOT_OBSERVED.into()));
    }
    let mut holding = status["conditions"].items().iter().filter(|condition| condition["status"] == "True");
    holding.find_map(|condition| match condition["type"].as_str()? {
        "Reconciling" => Some(NotReady(explain(condition))),
        "Stalled" => Some(Failed(explain(condition))),
        _ => None,
    })
}

fn by_kind(object: &Value) -> Verdict {
    let (spec, status) = (&object["spec"], &object["status"]);
    let group =
        object["apiVersion"].as_str().and_then(|version| version.split_once('/')).map_or("", |(group, _)| group);
    match (group, object["kind"].as_str().unwrap_or_default()) {
        ("apps" | "extensions", "Deployment") => deployment(spec, status),
        ("apps" | "extensions", "ReplicaSet") => replica_set(spec, status),
        ("apps" | "extensions", "DaemonSet") => daemon_set(status),
        ("apps", "StatefulSet") => stateful_set(spec, status),
        ("batch", "Job") => job(spec, status),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition(status),
        ("", "Pod") => pod(status),
        ("", "PersistentVolumeClaim") => awaiting((status["phase"] != "Bound").then(|| "not bound".into())),
        ("", "Service") => {
            let unassigned = spec["type"] == "LoadBalancer" && !spec["clusterIP"].is_truthy();
            awaiting(unassigned.then(|| "no cluster IP".into()))
        }
        _ => awaiting(condition(status, "Ready").filter(|ready| ready["status"] != "True").map(explain)),
    }
}

fn deployment(spec: &Value, status: &Value) -> Verdict {
    let progressing = condition(status, "Progressing");
    if let Some(stuck) = progressing.filter(|progressing| progressing["reason"] == "ProgressDeadlineExceeded") {
        return Failed(explain(stuck));
    }
    let no_deadline = spec["progressDeadlineSeconds"].as_int().is_none_or(|seconds| seconds == i64::from(i32::MAX));
    let rolled_out =
        no_deadline || holds(status, "Progressing").is_some_and(|it| it["reason"] == "NewReplicaSetAvailable");
    let counts =
        [("availableReplicas", "available"), ("updatedReplicas", "updated"), ("readyReplicas", "ready"), CREATED];
    awaiting(
        shortfall(status, replicas(spec), &counts)
            .or_else(|| surplus(spec, status))
            .or_else(|| (!rolled_out).then(|| "the rollout has not finished".into()))
            .or_else(|| holds(status, "Available").is_none().then(|| "not available".into())),
    )
}

fn replica_set(spec: &Value, status: &Value) -> Verdict {
    let counts = [("availableReplicas", "available"), ("readyReplicas", "ready"), ("fullyLabeledReplicas", "labelled")];
    awaiting(
        holds(status, "ReplicaFailure")
            .map(explain)
            .or_else(|| shortfall(status, replicas(spec), &counts))
            .or_else(|| surplus(spec, status)),
    )
}

fn daemon_set(status: &Value) -> Verdict {
    let observed = status["observedGeneration"].as_int().and(status["desiredNumberScheduled"].as_int());
    let Some(wanted) = observed else { return NotReady(NOT_OBSERVED.into()) };
    let counts = [
        ("numberAvailable", "available"),
        ("updatedNumberScheduled", "updated"),
        ("numberReady", "ready"),
        ("currentNumberScheduled", "scheduled"),
    ];
    awaiting(shortfall(status, wanted, &counts))
}

fn stateful_set(spec: &Value, status: &Value) -> Verdict {
    let (strategy, wanted) = (&spec["updateStrategy"], replicas(spec));
    if strategy["type"] == "OnDelete" {
        return Ready;
    }
    let rollout = || match strategy["rollingUpdate"]["partition"].as_int() {
        Some(kept) => shortfall(status, wanted.saturating_sub(kept), &[("updatedReplicas", "updated")]),
        None => shortfall(status, wanted, &[("currentReplicas", "current")]).or_else(|| {
            (status["currentRevision"] != status["updateRevision"]).then(|| "the rollout has not finished".into())
        }),
    };
    let counts = [("readyReplicas", "ready"), CREATED];
    awaiting(shortfall(status, wanted, &counts).or_else(|| surplus(spec, status)).or_else(rollout))
}

fn job(spec: &Value, status: &Value) -> Verdict {
    if holds(status, "Complete").is_some() {
        return Ready;
    }
    if let Some(failed) = holds(status, "Failed") {
        return Failed(explain(failed));
    }
    let wanted = spec["completions"].as_int().or(spec["parallelism"].as_int()).unwrap_or(1);
    NotReady(format!("{} of {wanted} completed", count(status, "succeeded")))
}

fn pod(status: &Value) -> Verdict {
    let phase = status["phase"].as_str().unwrap_or("Pending");
    if phase == "Succeeded" || (phase == "Running" && holds(status, "Ready").is_some()) {
        return Ready;
    }
    if phase == "Failed" {
        return Failed(status["message"].as_str().unwrap_or("it ended with an error").into());
    }
    let is_crashing = |container: &&Value| container["state"]["waiting"]["reason"] == "CrashLoopBackOff";
    if let Some(container) = status["containerStatuses"].items().iter().find(is_crashing) {
        return Failed(format!("container {} is in CrashLoopBackOff", container["name"]));
    }
    let unscheduled = condition(status, "PodScheduled").filter(|scheduled| scheduled["status"] == "False");
    NotReady(unscheduled.map_or_else(|| format!("{phase}, not ready"), explain))
}

fn definition(status: &Value) -> Verdict {
    let refused = |kind| condition(status, kind).filter(|it| it["status"] == "False" && it["reason"] != "Installing");
    match refused("NamesAccepted").or_else(|| refused("Established")) {
        Some(refusal) => Failed(explain(refusal)),
        None => awaiting(holds(status, "Established").is_none().then(|| "not established".into())),
    }
}

const CREATED: (&str, &str) = ("replicas", "created");

/// The first of these status fields that is under `wanted`, in words.
fn shortfall(status: &Value, wanted: i64, fields: &[(&str, &str)]) -> Option<String> {
    let (field, word) = fields.iter().find(|(field, _)| count(status, field) < wanted)?;
    Some(format!("{} of {wanted} {word}", count(status, field)))
}

fn surplus(spec: &Value, status: &Value) -> Option<String> {
    let extra = count(status, "replicas").saturating_sub(replicas(spec));
    (extra > 0).then(|| format!("{extra} yet to terminate"))
}

fn replicas(spec: &Value) -> i64 {
    spec["replicas"].as_int().unwrap_or(1)
}

fn count(status: &Value, field: &str) -> i64 {
    status[field].as_int().unwrap_or(0)
}

fn awaiting(reason: Option<String>) -> Verdict {
    reason.map_or(Ready, NotReady)
}

fn condition<'a>(status: &'a Value, kind: &str) -> Option<&'a Value> {
    status["conditions"].items().iter().find(|condition| condition["type"] == kind)
}

fn holds<'a>(status: &'a Value, kind: &str) -> Option<&'a Value> {
    condition(status, kind).filter(|condition| condition["status"] == "True")
}

fn explain(condition: &Value) -> String {
    let said = ["message", "reason"].into_iter().map(|key| &condition[key]).find(|text| text.is_truthy());
    said.map_or_else(|| format!("{} is {}", condition["type"], condition["status"]), Value::to_string)
}
