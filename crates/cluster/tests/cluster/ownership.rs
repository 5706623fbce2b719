//! How what a run creates names its owner.

use cluster::{Event, ScopeOptions};
use testbed::{json, shared};

use crate::rig::{Rig, config_map, rig, settings, yaml};

#[test]
fn a_create_gets_a_plain_reference_and_a_patch_adopts_nothing() {
    let rig = rig();
    let owner = rig.widget("one");
    rig.paint("foreign", "red");
    rig.run(&owner, &[settings(), config_map("foreign", "green")]);
    let references = |name| rig.sandbox.get("ConfigMap", name)["metadata"]["ownerReferences"].clone();
    let api_version = rig.sandbox.expand("$GROUP/v1");
    let expected = json!([{"apiVersion": api_version, "kind": "Widget", "name": "one", "uid": owner.uid()}]);
    assert_eq!((references("settings"), references("foreign")), (expected, json!(null)));
}

#[test]
fn another_namespace_gets_annotations_that_still_lead_back() {
    let (sandbox, elsewhere) = (shared().sandbox(), shared().sandbox());
    let (user, namespaces) = (sandbox.user(), vec![sandbox.namespace.clone(), elsewhere.namespace.clone()]);
    let rig = Rig::start(sandbox, user, namespaces, ScopeOptions::default());
    let owner = rig.widget("one");
    let far =
        yaml(&elsewhere.expand("{apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: $NAMESPACE}}"));
    rig.run(&owner, &[far]);
    let metadata = elsewhere.get("ConfigMap", "far")["metadata"].clone();
    let expected = json!({
        "operator-sdk/primary-resource": rig.sandbox.expand("$NAMESPACE/one"),
        "operator-sdk/primary-resource-type": rig.sandbox.expand("Widget.$GROUP"),
    });
    assert_eq!((&metadata["annotations"], &metadata["ownerReferences"]), (&expected, &json!(null)));

    elsewhere.patch("ConfigMap", "far", json!({"data": {"a": "b"}}));
    assert_eq!(rig.reason(), elsewhere.expand("ConfigMap $NAMESPACE/far changed at data.a"));
    rig.sandbox.delete("Widget", "one");
    let Event::Gone(_, left) = rig.event() else { panic!("the resource is gone") };
    assert_eq!(format!("{left:?}"), elsewhere.expand("[ConfigMap $NAMESPACE/far]"));
}

#[test]
fn nothing_is_added_or_watched_when_owners_are_off() {
    let rig = Rig::with(ScopeOptions { inject_owner: false, ..ScopeOptions::default() });
    let owner = rig.widget("one");
    assert_eq!(rig.cost(|| rig.run(&owner, &[settings()])), ["create configmaps 201", "get configmaps 404"]);
    assert_eq!(rig.sandbox.get("ConfigMap", "settings")["metadata"]["ownerReferences"], json!(null));
}

#[test]
fn an_object_that_loses_its_reference_starts_a_run_of_its_former_owner() {
    let rig = rig();
    rig.settled();
    rig.sandbox.patch("ConfigMap", "settings", json!({"metadata": {"ownerReferences": null}}));
    assert_eq!(rig.reason(), "ConfigMap settings changed");
}
