//! The stages of a simulated Pod, and the status that a kubelet would report at each.

use super::{NODE_NAME, SIMULATE_ANNOTATION, address, now};
use crate::{Json, condition, json};

/// More than a Job's default `backoffLimit`, so that a Job whose Pods restart in place gives up.
const RESTARTS_WHEN_CRASHING: u32 = 7;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Creating,
    Ready,
    Unready,
    Crashing,
    NoImage,
    /// The annotation has this value, which means nothing to us.
    Misconfigured(String),
    Succeeded,
    Failed,
    Removed,
}

impl Stage {
    /// The step that `pod` should take after `last`, if any.
    pub(super) fn next(pod: &Json, namespace: &Json, last: Option<&Self>) -> Option<Self> {
        let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
        if spec["nodeName"].as_str().is_some_and(|node| node != NODE_NAME) || last == Some(&Self::Removed) {
            return None;
        }
        if !metadata["deletionTimestamp"].is_null() {
            return Some(Self::Removed);
        }
        if has_finished(pod)
            || matches!(last, Some(Self::Succeeded | Self::Failed))
            || spec["schedulingGates"][0].is_object()
        {
            return None;
        }
        let Some(last) = last else { return Some(Self::Creating) };

        let wish =
            [pod, namespace].into_iter().find_map(|on| on["metadata"]["annotations"][SIMULATE_ANNOTATION].as_str());
        let of_a_job = metadata["ownerReferences"].as_array().into_iter().flatten().any(|owner| owner["kind"] == "Job");
        let goal = match wish.unwrap_or(if of_a_job { "succeed" } else { "ready" }).to_lowercase().as_str() {
            "ready" => Self::Ready,
            "unready" => Self::Unready,
            "no-image" => Self::NoImage,
            "fail" if spec["restartPolicy"] == "Never" => Self::Failed,
            "fail" => Self::Crashing,
            "succeed" if *last == Self::Ready && spec["restartPolicy"] != "Always" => Self::Succeeded,
            "succeed" => Self::Ready,
            other => Self::Misconfigured(other.to_owned()),
        };
        (goal != *last).then_some(goal)
    }

    /// A merge patch for the Pod's status.
    pub(super) fn status(&self, pod: &Json) -> Option<Json> {
        let time = now();
        let started = pod["status"]["startTime"].as_str().unwrap_or(&time);
        let waiting = |reason: &str, message: &str| json!({"waiting": {"reason": reason, "message": message}});
        let running = json!({"running": {"startedAt": started}});
        let exited = |code: u8| {
            let reason = if code == 0 { "Completed" } else { "Error" };
            json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": time}})
        };
        let asked = format!("simulated, as the annotation {SIMULATE_ANNOTATION} asks");
        let (phase, state) = match self {
            Self::Removed if has_finished(pod) => return None,
            Self::Creating => ("Pending", waiting("ContainerCreating", "")),
            Self::Ready | Self::Unready => ("Running", running.clone()),
            Self::Crashing => ("Running", waiting("CrashLoopBackOff", &asked)),
            Self::NoImage => ("Pending", waiting("ImagePullBackOff", &asked)),
            Self::Misconfigured(wish) => {
                let message =
                    format!("{SIMULATE_ANNOTATION} is {wish:?}: use ready, unready, fail, no-image or succeed");
                ("Pending", waiting("CreateContainerConfigError", &message))
            }
            Self::Succeeded => ("Succeeded", exited(0)),
            Self::Failed | Self::Removed => ("Failed", exited(1)),
        };

        let ready = *self == Self::Ready;
        let crashing = *self == Self::Crashing;
        let report = |container: &Json, state: &Json, ready: bool, crashing: bool| {
            json!({
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "ready": ready,
                "started": state["running"].is_object(),
                "restartCount": if crashing { RESTARTS_WHEN_CRASHING } else { 0 },
                "state": state,
                "lastState": if crashing { exited(1) } else { json!({}) },
            })
        };
        let containers = |key: &str| pod["spec"][key].as_array().into_iter().flatten();
        let main: Vec<Json> = containers("containers").map(|each| report(each, &state, ready, crashing)).collect();
        let init: Vec<Json> = containers("initContainers")
            .map(|each| {
                let sidecar = each["restartPolicy"] == "Always" && matches!(phase, "Pending" | "Running");
                report(each, &if sidecar { running.clone() } else { exited(0) }, true, false)
            })
            .collect();

        let why_not = if *self == Self::Succeeded { "PodCompleted" } else { "ContainersNotReady" };
        let ours = [("PodScheduled", true), ("Initialized", true), ("ContainersReady", ready), ("Ready", ready)];
        let mut conditions = pod["status"]["conditions"].as_array().cloned().unwrap_or_default();
        conditions.retain(|other| ours.iter().all(|(kind, _)| other["type"] != *kind));
        conditions.extend(ours.map(|(kind, holds)| {
            let (status, before) = (if holds { "True" } else { "False" }, condition(pod, kind));
            let since = before["lastTransitionTime"].as_str().filter(|_| before["status"] == status).unwrap_or(&time);
            json!({"type": kind, "status": status, "reason": if holds { "" } else { why_not }, "lastTransitionTime": since})
        }));

        Some(json!({
            "phase": phase,
            "observedGeneration": pod["metadata"]["generation"],
            "startTime": started,
            "hostIP": "192.0.2.1",
            "podIP": address(pod),
            "conditions": conditions,
            "containerStatuses": main,
            "initContainerStatuses": init,
        }))
    }
}

fn has_finished(pod: &Json) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}
