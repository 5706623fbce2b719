//! Which reads and writes are spared, and which changes to a dependent start a run.

use cluster::{Gvk, Patch, ScopeOptions};
use testbed::faults::{Fault, Request, Target};
use testbed::{eventually, json, shared};
use value::value;

use crate::rig::{NO_CALL, Rig, config_map, deployment, rig, settings, yaml};

#[test]
fn a_first_run_needs_no_discovery_and_a_rerun_no_call() {
    let rig = rig();
    let objects = [settings(), deployment()];
    let first = rig.widget("one");
    rig.run(&first, &objects);
    rig.await_watch("configmaps");
    rig.await_watch("deployments");
    assert_eq!(rig.cost(|| rig.run(&first, &objects)), NO_CALL);

    let second = rig.widget("two");
    let run = || rig.run(&second, &[config_map("other", "red")]);
    assert_eq!(rig.cost(run), ["create configmaps 201", "get configmaps 404"]);
    assert_eq!(rig.cost(run), NO_CALL);
}

#[test]
fn a_request_that_the_server_rewrites_is_sent_once_more_and_then_remembered() {
    let rig = rig();
    let owner = rig.widget("one");
    let secret = yaml("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: abc}}");
    let run = || rig.run(&owner, std::slice::from_ref(&secret));
    run();
    rig.await_watch("secrets");
    assert_eq!(rig.cost(run), ["patch secrets 200"]);
    assert_eq!(rig.cost(run), NO_CALL);
}

#[test]
fn a_different_request_is_sent_and_so_is_the_way_back() {
    let rig = rig();
    let owner = rig.settled();
    for color in ["red", "green", "red"] {
        assert_eq!(rig.cost(|| rig.run(&owner, &[config_map("settings", color)])), ["patch configmaps 200"]);
        assert_eq!(rig.reason(), "ConfigMap settings changed at data.color, by its own run");
        assert_eq!(rig.sandbox.get("ConfigMap", "settings")["data"]["color"], color);
    }
}

#[test]
fn drift_starts_a_run_that_repairs_it() {
    let rig = rig();
    let owner = rig.settled();
    rig.sandbox.kubectl(&["patch", "configmap", "settings", "-p", r#"{"data": {"color": "red"}}"#]);
    let trigger = rig.trigger();
    assert_eq!((trigger.field.as_deref(), trigger.writer.as_deref()), (Some("data.color"), Some("kubectl-patch")));
    assert_eq!(rig.cost(|| rig.run(&owner, &[settings()])), ["patch configmaps 200"]);
    assert!(rig.trigger().own);

    rig.sandbox.delete("ConfigMap", "settings");
    assert_eq!(rig.reason(), "ConfigMap settings was deleted");
    rig.run(&owner, &[settings()]);
    assert_eq!(rig.sandbox.get("ConfigMap", "settings")["data"]["color"], "green");
}

#[test]
fn a_dependents_status_starts_no_run_and_costs_no_write() {
    let rig = rig();
    let owner = rig.widget("one");
    let mut marker = deployment();
    *marker.entry(&["metadata", "name"]) = "marker".into();
    rig.run(&owner, &[deployment(), marker]);
    rig.await_watch("deployments");
    rig.sandbox.patch_status("Deployment", "web", json!({"replicas": 1}));
    rig.sandbox.patch_status("Deployment", "web", json!({"replicas": 2}));
    rig.sandbox.patch("Deployment", "marker", json!({"spec": {"replicas": 5}}));
    assert_eq!(rig.reason(), "Deployment marker changed at spec.replicas");

    let rerun = || assert_eq!(rig.ensure(&owner.session(), &deployment())["status"]["replicas"], value!(2));
    assert_eq!(rig.cost(rerun), ["get deployments 200"]);
    assert_eq!(rig.cost(rerun), NO_CALL);
}

#[test]
fn a_custom_resource_is_asked_for_a_strategic_merge_only_once() {
    let rig = rig();
    rig.sandbox.crd("Gadget");
    let owner = rig.widget("one");
    let gadget =
        yaml(&rig.sandbox.expand("{apiVersion: $GROUP/v1, kind: Gadget, metadata: {name: a}, spec: {n: [1]}}"));
    let run = || rig.run(&owner, std::slice::from_ref(&gadget));
    run();
    rig.await_watch("gadgets");
    assert_eq!(rig.cost(run), ["patch gadgets 415"]);
    assert_eq!(rig.cost(run), NO_CALL);
}

#[test]
fn a_json_patch_that_appends_is_never_skipped() {
    let rig = rig();
    let owner = rig.widget("one");
    rig.run(&owner, &[deployment()]);
    let (kind, path) = (rig.kind("Deployment"), "/spec/template/spec/containers/0/args");
    let at = kind.at(rig.namespace(), "web");
    let add = |path: &str, item| vec![value!({"op": "add", "path": path, "value": item})].into();
    owner.session().patch(at, Patch::Json, &add(path, value::Value::from(vec!["a"]))).unwrap();
    for _ in 0..2 {
        owner.session().patch(at, Patch::Json, &add(&format!("{path}/-"), "b".into())).unwrap();
    }
    let stored = rig.sandbox.get("Deployment", "web");
    assert_eq!(stored["spec"]["template"]["spec"]["containers"][0]["args"], json!(["a", "b", "b"]));
}

#[test]
fn absence_is_always_the_servers_word() {
    let rig = rig();
    let owner = rig.settled();
    let kind = rig.kind("ConfigMap");
    let look = || owner.session().depend_on(kind.at(rig.namespace(), "late"));
    assert!(look().unwrap_err().is_not_found());
    rig.proxy.hold_events("");
    rig.paint("late", "blue");
    assert_eq!(look().unwrap()["data"]["color"], "blue");
}

#[test]
fn an_object_that_would_start_no_run_is_read_live_but_not_written_again() {
    let rig = rig();
    let owner = rig.settled();
    rig.paint("foreign", "red");
    let run = || rig.run(&owner, &[config_map("foreign", "green")]);
    assert_eq!(rig.cost(run), ["get configmaps 200", "patch configmaps 200"]);
    assert_eq!(rig.cost(run), ["get configmaps 200"]);
    rig.proxy.hold_events("");
    rig.paint("foreign", "red");
    assert_eq!(rig.cost(run), ["get configmaps 200", "patch configmaps 200"]);
}

#[test]
fn without_the_right_to_watch_reads_are_live_and_nothing_is_refused() {
    let sandbox = shared().sandbox();
    let user = sandbox.user_with(
        "[{apiGroups: [$GROUP], resources: [widgets], verbs: [get, list, watch]},
          {apiGroups: [''], resources: [configmaps], verbs: [get, create, patch]}]",
    );
    let namespaces = vec![sandbox.namespace.clone()];
    let rig = Rig::start(sandbox, user, namespaces, ScopeOptions { follow_reads: true, ..ScopeOptions::default() });
    let owner = rig.widget("one");
    rig.run(&owner, &[settings()]);
    let reviews = || rig.sandbox.calls(&rig.user).iter().filter(|call| call.resource.ends_with("reviews")).count();
    eventually("the review", || reviews() == 1);
    assert_eq!(rig.cost(|| rig.run(&owner, &[settings()])), ["get configmaps 200"]);
    rig.paint("settings", "red");
    assert_eq!(rig.cost(|| rig.run(&owner, &[settings()])), ["get configmaps 200", "patch configmaps 200"]);
    assert!(!rig.sandbox.calls(&rig.user).iter().any(|call| call.forbidden));
    assert_eq!(rig.cache.broken_watches(std::time::Duration::ZERO), NO_CALL);
}

#[test]
fn a_blacklisted_kind_is_owned_but_neither_watched_nor_recalled() {
    let blacklist = vec![Gvk { group: String::new(), version: "v1".into(), kind: "ConfigMap".into() }];
    let rig = Rig::with(ScopeOptions { blacklist, ..ScopeOptions::default() });
    let owner = rig.widget("one");
    let run = || rig.run(&owner, &[settings()]);
    assert_eq!(rig.cost(run), ["create configmaps 201", "get configmaps 404"]);
    assert_eq!(rig.cost(run), ["get configmaps 200"]);
    assert_eq!(rig.sandbox.get("ConfigMap", "settings")["metadata"]["ownerReferences"][0]["name"], "one");
}

#[test]
fn a_write_whose_answer_is_lost_is_not_taken_for_undone() {
    let rig = rig();
    let owner = rig.settled();
    rig.proxy.hold_events("");
    let request = Request::core("patch", "configmaps");
    rig.proxy.arm(Target { request, earlier: 0 }, Fault::FailAfter);
    let kind = rig.kind("ConfigMap");
    let red = owner.session().patch(kind.at(rig.namespace(), "settings"), Patch::Merge, &config_map("settings", "red"));
    assert_eq!(red.unwrap_err().code(), Some(500));
    rig.run(&owner, &[settings()]);
    assert_eq!(rig.sandbox.get("ConfigMap", "settings")["data"]["color"], "green");
}

#[test]
fn a_new_object_is_told_from_one_that_exists_with_no_call() {
    let rig = rig();
    let kind = rig.kind("ConfigMap");
    rig.paint("foreign", "red");
    let early = rig.widget("early");
    assert!(!early.session().seems_absent(kind.at(rig.namespace(), "new")), "nothing is known of the kind yet");
    let owner = rig.settled();
    let absent = |name| owner.session().seems_absent(kind.at(rig.namespace(), name));
    assert_eq!(rig.cost(|| assert_eq!(["new", "foreign", "settings"].map(absent), [true, false, false])), NO_CALL);
}
