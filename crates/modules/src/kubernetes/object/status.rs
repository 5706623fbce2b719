//! How `k8s_status` checks conditions, merges them, and tells that there is nothing to write.

use std::collections::HashSet;
use std::sync::LazyLock;

use fancy_regex::Regex;
use value::Value;

const TIMES: [&str; 2] = ["lastHeartbeatTime", "lastTransitionTime"];

/// One entry of `conditions`, without the fields that were not given.
pub(crate) fn checked_condition(given: &Value) -> Result<Value, String> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\d{4}(-\d\d){2}[T ]\d\d(:\d\d){1,2}(\.\d+)?(Z|[+-]\d\d:\d\d)$").expect("the pattern is valid")
    });
    if !given["type"].is_truthy() {
        return Err("Condition `type` must be set".into());
    }
    if !given["reason"].as_str().unwrap_or("").bytes().all(|letter| letter.is_ascii_alphabetic()) {
        return Err("Condition 'reason' must be a single, CamelCase word".into());
    }
    for field in TIMES {
        if given[field].as_str().is_some_and(|time| !time.is_empty() && !TIME.is_match(time).unwrap_or(false)) {
            return Err(format!("'{field}' must be an RFC3339 compliant datetime string"));
        }
    }
    let mut condition = given.clone();
    condition.make_map().retain(|_, value| !value.is_none());
    Ok(condition)
}

/// The status to send: a merge patch replaces lists, so its conditions must include those that are there already.
pub(crate) fn with_live_conditions(wanted: &Value, live: &Value) -> Value {
    let given = wanted["conditions"].items();
    if given.is_empty() || !given.iter().all(|condition| condition.get("type").is_some()) {
        return wanted.clone();
    }
    let mut merged = live["conditions"].items().to_vec();
    for condition in given {
        match merged.iter_mut().find(|old| old["type"] == condition["type"]) {
            Some(old) if is_news(condition, old) => *old = condition.clone(),
            Some(_) => {}
            None => merged.push(condition.clone()),
        }
    }
    let mut status = wanted.clone();
    status.make_map().insert("conditions", merged);
    status
}

fn is_news(condition: &Value, old: &Value) -> bool {
    let mut fields = condition.as_map().into_iter().flat_map(|condition| condition.fields());
    fields.any(|(field, value)| field != "lastTransitionTime" && *value != old[field])
}

/// Maps hold by key, and lists by membership unless `whole_lists`: one that only shrank or was reordered is held.
pub(crate) fn holds(live: &Value, wanted: &Value, whole_lists: bool) -> bool {
    let Value::Map(wanted) = wanted else { return live == wanted };
    wanted.fields().all(|(key, wanted)| match (&live[key], wanted) {
        (live @ Value::Map(_), _) => holds(live, wanted, whole_lists),
        (Value::List(live), Value::List(wanted)) if !whole_lists || key == "conditions" => {
            live == wanted || wanted.iter().collect::<HashSet<_>>().is_subset(&live.iter().collect())
        }
        (live, _) => live == wanted,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::testing::{any_map, merge_patch, seeded, yaml};
    use super::*;

    fn merged(wanted: &str, live: &str) -> Value {
        let status = |conditions| yaml(&format!("{{conditions: {conditions}}}"));
        with_live_conditions(&status(wanted), &status(live))["conditions"].clone()
    }

    #[test]
    fn one_type_given_twice_makes_one_entry_the_later() {
        assert_eq!(merged("[{type: A, status: x}, {type: A, status: z}]", "[]"), yaml("[{type: A, status: z}]"));
    }

    #[test]
    fn a_new_time_alone_replaces_nothing_and_other_types_keep_their_place() {
        let live = "[{type: A, status: x, lastTransitionTime: old}, {type: B, status: x}]";
        assert_eq!(merged("[{type: A, status: x, lastTransitionTime: new}]", live), yaml(live));
        let after = yaml("[{type: A, status: z}, {type: B, status: x}, {type: C}]");
        assert_eq!(merged("[{type: C}, {type: A, status: z}]", live), after);
    }

    #[test]
    fn a_list_that_only_shrank_is_written_only_with_replace_lists() {
        let (live, wanted) = (yaml("{a: {nodes: [x, z]}}"), yaml("{a: {nodes: [z]}}"));
        assert!(holds(&live, &wanted, false));
        assert!(!holds(&live, &wanted, true));
    }

    #[test]
    fn a_reason_is_one_word_and_a_time_has_a_zone() {
        assert!(checked_condition(&yaml("{type: A, reason: Up2Date}")).is_err());
        assert!(checked_condition(&yaml("{type: A, lastHeartbeatTime: '2020-01-01T00:00:00'}")).is_err());
        let given = yaml("{type: A, reason: null, lastHeartbeatTime: '2020-01-01 00:00+01:00'}");
        assert_eq!(checked_condition(&given), Ok(yaml("{type: A, lastHeartbeatTime: '2020-01-01 00:00+01:00'}")));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn with_whole_lists_a_status_is_held_just_when_a_patch_would_change_nothing(live in any_map(), wanted in any_map()) {
            let patched = merge_patch(&live, &wanted);
            prop_assert_eq!(holds(&live, &wanted, true), patched == live);
            prop_assert!(holds(&patched, &wanted, false));
        }
    }
}
