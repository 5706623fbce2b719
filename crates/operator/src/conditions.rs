//! The conditions Running, Successful and Failure, in the order and wording that clients of `ansible-operator` read.
//!
//! Recording the same outcome twice changes nothing, which is how a rerun comes to write no status.

use jiff::Timestamp;
use value::{Map, Value};

const RUNNING: &str = "Running";
const SUCCESSFUL: &str = "Successful";
const FAILURE: &str = "Failure";
const STARTED: &str = "Running reconciliation";
/// What Kubernetes' own schema for conditions allows.
const MAX_MESSAGE_BYTES: usize = 32_768;

/// One entry of `status.conditions`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Condition<'a> {
    pub(crate) kind: &'a str,
    pub(crate) status: bool,
    pub(crate) reason: &'a str,
    pub(crate) message: &'a str,
}

/// How a reconcile stands.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Report<'a> {
    Start,
    Success(Counts),
    Failure(&'a str, Counts),
    CouldNotStart(&'a str),
}

/// The recap of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Counts {
    pub ok: u32,
    pub changed: u32,
    pub skipped: u32,
    pub failures: u32,
}

impl<'a> Report<'a> {
    /// What tells one outcome from another: all but the counts.
    pub(crate) fn essence(self) -> (std::mem::Discriminant<Self>, &'a str) {
        let message = if let Self::Failure(message, _) | Self::CouldNotStart(message) = self { message } else { "" };
        (std::mem::discriminant(&self), message)
    }

    /// Records this in `status`, for the resource's `generation` if its kind has one.
    pub(crate) fn apply(self, status: &mut Value, generation: Option<i64>) {
        let condition = |kind, status, reason, message| Condition { kind, status, reason, message };
        let had = [RUNNING, SUCCESSFUL].map(|kind| find(status, kind).is_some());
        let [had_running, had_successful] = had;
        let mut set = |condition, counts| set_with_result(status, condition, generation, counts);
        match self {
            Self::Start => {
                if had_successful {
                    set(condition(SUCCESSFUL, false, "", ""), None);
                }
                set(condition(RUNNING, true, RUNNING, STARTED), None);
            }
            Self::Success(counts) => {
                set(condition(RUNNING, true, SUCCESSFUL, "Awaiting next reconciliation"), Some(counts));
                set(condition(SUCCESSFUL, true, SUCCESSFUL, "Last reconciliation succeeded"), None);
                set(condition(FAILURE, false, "", ""), None);
            }
            Self::Failure(message, counts) => {
                set(condition(RUNNING, false, RUNNING, STARTED), None);
                set(condition(FAILURE, true, "Failed", message), Some(counts));
                set(condition(SUCCESSFUL, false, "", ""), None);
            }
            Self::CouldNotStart(message) => {
                if had_running {
                    set(condition(RUNNING, false, RUNNING, STARTED), None);
                }
                if had_successful {
                    set(condition(SUCCESSFUL, false, "", ""), None);
                }
                set(condition(FAILURE, true, "Failed", message), None);
            }
        }
    }
}

pub(crate) fn find<'a>(status: &'a Value, kind: &str) -> Option<&'a Value> {
    status["conditions"].items().iter().find(|condition| condition["type"] == kind)
}

pub(crate) fn has_run(status: &Value) -> bool {
    find(status, RUNNING).is_some()
}

/// The generation that the last run was for, if the status says.
pub(crate) fn observed_generation(status: &Value) -> Option<i64> {
    find(status, RUNNING)?["observedGeneration"].as_int()
}

/// Sets one condition. One that changes moves to the end, and its time moves only with its status.
pub(crate) fn set(status: &mut Value, condition: Condition<'_>, generation: Option<i64>) {
    set_with_result(status, condition, generation, None);
}

fn set_with_result(status: &mut Value, condition: Condition<'_>, generation: Option<i64>, counts: Option<Counts>) {
    let Condition { kind, reason, message, .. } = condition;
    let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let word = if condition.status { "True" } else { "False" };
    let old = find(status, kind).filter(|old| old["status"] == word);
    let text = |old: &Value, key: &str, wanted: &str| old[key].as_str().unwrap_or_default() == wanted;
    let current = |old: &Value| old["observedGeneration"].as_int() == generation;
    if old.is_some_and(|old| text(old, "reason", reason) && text(old, "message", message) && current(old)) {
        return;
    }
    let now = Timestamp::now();
    let since = old.and_then(|old| old.get("lastTransitionTime")).cloned();
    let mut new = Map::new().with("type", kind).with("status", word).with("reason", reason).with("message", message);
    new.insert("lastTransitionTime", since.unwrap_or_else(|| format!("{now:.0}").into()));
    new.extend(generation.map(|generation| ("observedGeneration", generation)));
    new.extend(counts.map(|counts| ("ansibleResult", ansible_result(counts, now))));
    let others = status["conditions"].items().iter().filter(|other| other["type"] != kind).cloned();
    *status.entry(&["conditions"]) = others.chain([new.into()]).collect();
}

fn ansible_result(counts: Counts, now: Timestamp) -> Map {
    let Counts { ok, changed, skipped, failures } = counts;
    let counts = [("ok", ok), ("changed", changed), ("skipped", skipped), ("failures", failures)];
    let result: Map = counts.into_iter().map(|(key, count)| (key, i64::from(count))).collect();
    result.with("completion", now.strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNTS: Counts = Counts { ok: 2, changed: 1, skipped: 0, failures: 0 };

    fn after(status: &mut Value, generation: i64, report: Report<'_>) -> Vec<String> {
        report.apply(status, Some(generation));
        let line = |c: &Value| format!("{} {} {:?} {}", c["type"], c["status"], c["reason"], c["observedGeneration"]);
        status["conditions"].items().iter().map(line).collect()
    }

    #[test]
    fn a_life_of_success_edit_failure_and_recovery() {
        let status = &mut Value::None;
        assert_eq!(after(status, 1, Report::Start), ["Running True 'Running' 1"]);
        let success = ["Running True 'Successful' 1", "Successful True 'Successful' 1", "Failure False '' 1"];
        assert_eq!(after(status, 1, Report::Success(COUNTS)), success);
        assert_eq!(status["conditions"][0]["ansibleResult"]["changed"], Value::Int(1));
        assert_eq!(
            after(status, 2, Report::Start),
            ["Failure False '' 1", "Successful False '' 2", "Running True 'Running' 2"]
        );
        let failure = ["Successful False '' 2", "Running False 'Running' 2", "Failure True 'Failed' 2"];
        assert_eq!(after(status, 2, Report::Failure("no", COUNTS)), failure);
        assert_eq!(after(status, 2, Report::Success(COUNTS)), success.map(|line| line.replace('1', "2")));
    }

    #[test]
    fn the_same_outcome_again_changes_nothing_and_a_roles_own_condition_is_kept_whole() {
        let own = r#"{"phase": "x", "conditions": [{"type": "Mine", "status": "True", "lastTransitionTime": "noon", "extra": 1}]}"#;
        let own = value::json::parse(own).unwrap();
        let reports = |counts| {
            [Report::Start, Report::Success(counts), Report::Failure("no", counts), Report::CouldNotStart("bad")]
        };
        for (first, again) in reports(COUNTS).into_iter().zip(reports(Counts::default())) {
            let mut status = own.clone();
            first.apply(&mut status, Some(3));
            let once = status.clone();
            again.apply(&mut status, Some(3));
            assert!(status.same(&once), "{first:?}");
            assert_eq!((&status["phase"], &status["conditions"][0]), (&own["phase"], &own["conditions"][0]));
        }
    }

    #[test]
    fn a_new_message_keeps_the_time_and_is_cut_to_size() {
        let old =
            r#"{"conditions": [{"type": "Failure", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}"#;
        let mut status = value::json::parse(old).unwrap();
        Report::Failure(&"€".repeat(20_000), COUNTS).apply(&mut status, None);
        let failure = find(&status, FAILURE).unwrap();
        assert_eq!(failure["lastTransitionTime"], "2020-01-01T00:00:00Z");
        assert_eq!(failure["message"].as_str().unwrap().len(), 32_766);
        assert_eq!(failure.get("observedGeneration"), None);
    }
}
