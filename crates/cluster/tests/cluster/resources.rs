//! The watched resources themselves.

use cluster::{Cause, Error, Event, Patch, ScopeOptions};
use testbed::json;
use value::value;

use crate::rig::{NO_CALL, Rig, rig};

#[test]
fn only_a_new_generation_or_a_deletion_starts_a_run() {
    let rig = rig();
    let owner = rig.widget("one");
    owner.update_finalizers(|names| names.push("example.com/wait".into())).unwrap();
    rig.sandbox.patch("Widget", "one", json!({"metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}}}));
    rig.sandbox.patch_status("Widget", "one", json!({"phase": "Fine"}));
    rig.sandbox.patch("Widget", "one", json!({"spec": {"size": 2}}));
    assert_eq!(rig.reason(), "it was edited at spec.size");
    rig.sandbox.delete("Widget", "one");
    assert_eq!(rig.trigger().cause, Cause::Deleting);
    owner.update_finalizers(Vec::clear).unwrap();
    assert!(matches!(rig.event(), Event::Gone(..)));
}

#[test]
fn annotations_and_labels_start_a_run_on_request() {
    let rig = Rig::with(ScopeOptions { watch_annotations: true, watch_labels: true, ..ScopeOptions::default() });
    rig.widget("one");
    for (field, cause) in [("annotations", Cause::Annotations), ("labels", Cause::Labels)] {
        rig.sandbox.patch("Widget", "one", json!({"metadata": {field: {"a": "b"}}}));
        assert_eq!(rig.trigger().cause, cause);
    }
}

#[test]
fn a_selector_takes_a_resource_in_and_lets_it_go() {
    let rig = Rig::with(ScopeOptions { selector: "shard=a".into(), ..ScopeOptions::default() });
    rig.sandbox.apply("{apiVersion: $GROUP/v1, kind: Widget, metadata: {name: one}}");
    rig.sandbox.patch("Widget", "one", json!({"metadata": {"labels": {"shard": "a"}}}));
    assert_eq!(rig.trigger().cause, Cause::Created);
    let owner = rig.owner("one");
    rig.sandbox.patch("Widget", "one", json!({"metadata": {"labels": {"shard": "b"}}}));
    assert!(matches!(rig.event(), Event::Gone(..)));
    assert!(matches!(owner.update_finalizers(Vec::clear), Err(Error::Gone)));
}

#[test]
fn a_status_update_from_a_stale_copy_keeps_the_other_writers_change() {
    let rig = rig();
    let owner = rig.widget("one");
    rig.proxy.hold_events("");
    rig.sandbox.patch_status("Widget", "one", json!({"theirs": 1}));
    let update = || {
        owner.update_status(|outline| {
            let mut status = outline["status"].clone();
            *status.entry(&["ours"]) = 2.into();
            Some(status)
        })
    };
    assert_eq!(rig.cost(update), ["get widgets 200", "update widgets/status 200", "update widgets/status 409"]);
    assert_eq!(rig.sandbox.get("Widget", "one")["status"], json!({"theirs": 1, "ours": 2}));
}

#[test]
fn the_same_status_is_patched_once() {
    let rig = rig();
    let owner = rig.widget("one");
    let run = || {
        let (session, at) = (owner.session(), owner.resource().at(rig.namespace(), "one"));
        session.get(at).unwrap();
        session.patch(at.part("status"), Patch::Merge, &value!({"status": {"phase": "Fine"}})).unwrap()
    };
    assert_eq!(rig.cost(run), ["patch widgets/status 200"]);
    assert_eq!(rig.cost(run), NO_CALL);
}

#[test]
fn a_resource_nested_too_deeply_can_be_given_a_status_and_hurts_no_other() {
    let rig = rig();
    let spec = format!("{}1{}", r#"{"a":"#.repeat(2000), "}".repeat(2000));
    let group = &rig.sandbox.group;
    let deep = format!(r#"{{"apiVersion":"{group}/v1","kind":"Widget","metadata":{{"name":"deep"}},"spec":{spec}}}"#);
    let (collection, as_json) =
        (rig.sandbox.kind("Widget").collection(rig.namespace()), [("content-type", "application/json")]);
    rig.sandbox.api().text("POST", &collection, &as_json, deep).unwrap();
    assert_eq!(rig.trigger().cause, Cause::Created);
    let owner = rig.owner("deep");
    assert!(matches!(owner.object(), Err(Error::TooDeep)));
    owner.update_status(|_| Some(value!({"verdict": "too deep"}))).unwrap();
    owner.update_finalizers(|names| names.push("example.com/wait".into())).unwrap();
    assert_eq!(owner.outline().unwrap()["status"]["verdict"], "too deep");
    assert!(rig.sandbox.api().text("GET", &collection, &[], String::new()).unwrap().contains(&spec));

    rig.proxy.hold_events("");
    rig.proxy.lose_events();
    assert!(rig.widget("plain").object().is_ok());
}

#[test]
fn a_closed_fence_stops_writes_and_lets_reads_pass() {
    let rig = rig();
    let owner = rig.widget("one");
    rig.cache.client().fence().close();
    let write = || assert!(matches!(owner.update_status(|_| Some(value!({"a": 1}))), Err(Error::Fenced)));
    assert_eq!(rig.cost(write), NO_CALL);
    assert!(owner.object().is_ok());
}

#[test]
fn a_resource_is_gone_with_its_last_finalizer_before_the_watch_says_so() {
    let rig = rig();
    let owner = rig.widget("one");
    owner.update_finalizers(|names| names.push("example.com/wait".into())).unwrap();
    rig.sandbox.delete("Widget", "one");
    assert_eq!(rig.trigger().cause, Cause::Deleting);
    rig.proxy.hold_events("");
    owner.update_finalizers(Vec::clear).unwrap();
    assert!(matches!(owner.object(), Err(Error::Gone)));
}

#[test]
fn a_runs_edit_of_its_resource_is_its_own_whether_the_event_or_the_answer_comes_first() {
    let rig = rig();
    let owner = rig.widget("one");
    for size in 0..30 {
        let at = owner.resource().at(rig.namespace(), "one");
        owner.session().patch(at, Patch::Merge, &value!({"spec": {"size": size}})).unwrap();
        assert!(rig.trigger().own);
    }
    rig.sandbox.patch("Widget", "one", json!({"spec": {"size": 0}}));
    assert!(!rig.trigger().own);
}
