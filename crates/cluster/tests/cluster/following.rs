//! `followReads`: what a run has read starts the next one.

use std::sync::mpsc;

use cluster::{Cause, Owner, Patch};
use testbed::json;
use value::value;

use crate::rig::{NO_CALL, Rig, config_map, following, rig};

fn names(rig: &Rig<'_>, owner: &Owner, labels: &str) -> Vec<String> {
    let kind = rig.kind("ConfigMap");
    let items = owner.session().list(kind.all(rig.namespace()).labels(labels)).unwrap();
    items.iter().map(|item| item["metadata"]["name"].to_string()).collect()
}

/// Has the watch running first, since a list from before it would be followed by a second run.
fn watching() -> (Rig<'static>, Owner) {
    let rig = following();
    let owner = rig.settled();
    (rig, owner)
}

#[test]
fn an_object_that_was_read_is_remembered_until_it_changes() {
    let (rig, owner) = watching();
    let kind = rig.kind("ConfigMap");
    let color = || owner.session().read(kind.at(rig.namespace(), "theme")).map(|found| found["data"]["color"].clone());
    assert!(color().unwrap_err().is_not_found());
    for wanted in ["red", "blue"] {
        rig.paint("theme", wanted);
        assert_eq!(rig.reason(), "ConfigMap theme changed");
        assert_eq!(rig.cost(|| assert_eq!(color().unwrap(), wanted)), ["get configmaps 200"]);
        assert_eq!(rig.cost(|| assert_eq!(color().unwrap(), wanted)), NO_CALL);
    }
    rig.sandbox.delete("ConfigMap", "theme");
    assert_eq!(rig.trigger().cause, Cause::ReadChanged);
    assert!(color().unwrap_err().is_not_found());
}

#[test]
fn without_follow_reads_every_list_is_live() {
    let rig = rig();
    let owner = rig.settled();
    for _ in 0..2 {
        assert_eq!(rig.cost(|| names(&rig, &owner, "")), ["list configmaps 200"]);
    }
}

#[test]
fn a_list_follows_objects_in_and_out_and_ignores_the_rest() {
    let (rig, owner) = watching();
    let warm = || names(&rig, &owner, "color in (red, orange)");
    assert_eq!(warm(), NO_CALL);
    rig.paint("sky", "blue");
    rig.paint("rose", "red");
    assert_eq!(rig.reason(), "ConfigMap rose changed");
    assert_eq!(rig.cost(|| assert_eq!(warm(), ["rose"])), ["list configmaps 200"]);
    assert_eq!(rig.cost(|| assert_eq!(warm(), ["rose"])), NO_CALL);
    rig.paint("sky", "grey");
    rig.paint("rose", "white");
    assert_eq!(rig.reason(), "ConfigMap rose changed");
    assert_eq!(warm(), NO_CALL);
}

#[test]
fn an_empty_list_is_confirmed_after_each_edit() {
    let (rig, owner) = watching();
    names(&rig, &owner, "color=red");
    assert_eq!(rig.cost(|| names(&rig, &owner, "color=red")), NO_CALL);
    rig.proxy.hold_events("configmaps");
    rig.paint("rose", "red");
    rig.sandbox.patch("Widget", "one", json!({"spec": {"use": "rose"}}));
    assert_eq!(rig.trigger().cause, Cause::Edited);
    assert_eq!(names(&rig, &owner, "color=red"), ["rose"]);
}

#[test]
fn one_event_that_many_have_read_costs_one_list() {
    let (rig, _) = watching();
    let owners: Vec<Owner> = (0..40).map(|index| rig.widget(&format!("w{index}"))).collect();
    owners.iter().for_each(|owner| drop(names(&rig, owner, "color=red")));
    rig.paint("rose", "red");
    owners.iter().for_each(|_| assert_eq!(rig.trigger().cause, Cause::ReadChanged));
    let (kind, namespace) = (rig.kind("ConfigMap"), rig.namespace());
    let all_at_once = || {
        std::thread::scope(|threads| {
            for owner in &owners {
                let query = kind.all(namespace).labels("color=red");
                threads.spawn(move || assert_eq!(owner.session().list(query).unwrap().len(), 1));
            }
        });
    };
    assert_eq!(rig.cost(all_at_once), ["list configmaps 200"]);
}

#[test]
fn a_run_sees_its_own_writes_in_a_list_and_is_not_rerun_for_them() {
    let (rig, owner) = watching();
    let (kind, session) = (rig.kind("ConfigMap"), owner.session());
    let count = || session.list(kind.all(rig.namespace())).unwrap().len();
    let at = kind.at(rig.namespace(), "mine").unowned();
    rig.proxy.hold_events("");
    assert_eq!(count(), 1);
    session.create(at, &config_map("mine", "red")).unwrap();
    assert_eq!(count(), 2);
    session.delete(at, None).unwrap();
    assert_eq!(count(), 1);
    rig.proxy.release_events();
    rig.paint("marker", "red");
    assert_eq!(rig.reason(), "ConfigMap marker changed");
}

#[test]
fn anothers_change_is_not_lost_in_the_answer_to_a_patch_that_changed_nothing() {
    let (rig, owner) = watching();
    let (kind, session) = (rig.kind("ConfigMap"), owner.session());
    let at = kind.at(rig.namespace(), "shared").unowned();
    rig.proxy.hold_events("");
    session.create(at, &value!({"metadata": {"name": "shared"}, "data": {"ours": "a", "doomed": "b"}})).unwrap();
    session.read(at).unwrap();
    rig.sandbox.patch("ConfigMap", "shared", json!({"data": {"doomed": null}}));
    session.patch(at, Patch::Merge, &value!({"data": {"ours": "a"}})).unwrap();
    rig.proxy.release_events();
    assert_eq!(rig.reason(), "ConfigMap shared changed");
}

#[test]
fn what_the_last_run_did_not_read_is_no_longer_followed() {
    let (rig, owner) = watching();
    names(&rig, &owner, "color=red");
    names(&rig, &owner, "color=blue");
    rig.paint("rose", "red");
    rig.paint("sky", "blue");
    assert_eq!(rig.reason(), "ConfigMap sky changed");
}

#[test]
fn an_object_made_by_server_side_apply_has_no_owner_and_is_still_repaired() {
    let (rig, owner) = watching();
    let kind = rig.kind("ConfigMap");
    let (at, how) = (kind.at(rig.namespace(), "applied"), Patch::Apply { manager: "role", force: true });
    let apply = || owner.session().patch(at, how, &config_map("applied", "green")).unwrap();
    assert!(apply()["metadata"]["ownerReferences"].is_none());
    assert_eq!(rig.cost(apply), NO_CALL);
    rig.paint("applied", "red");
    assert_eq!(rig.reason(), "ConfigMap applied changed");
    assert_eq!(apply()["data"], value!({"color": "green"}));
}

#[test]
fn a_subscriber_hears_of_each_change_and_reads_from_memory_between_them() {
    let (rig, _) = watching();
    let object = rig.kind("ConfigMap").at(rig.namespace(), "theme").to_ref();
    let (sender, changes) = mpsc::channel();
    let subscription = rig.cache.subscribe(std::slice::from_ref(&object), move || _ = sender.send(()));
    assert!(subscription.is_watched());
    assert_eq!(subscription.get(&object).unwrap(), None);
    for color in ["red", "blue"] {
        rig.paint("theme", color);
        changes.recv().unwrap();
        assert_eq!(subscription.get(&object).unwrap().unwrap()["data"]["color"], color);
        assert_eq!(rig.cost(|| subscription.get(&object)), NO_CALL);
    }
}

#[test]
fn an_empty_list_is_confirmed_after_any_other_change_that_starts_a_run() {
    let (rig, owner) = watching();
    rig.run(&owner, &[crate::rig::deployment()]);
    rig.await_watch("deployments");
    names(&rig, &owner, "color=red");
    rig.proxy.hold_events("configmaps");
    rig.paint("rose", "red");
    rig.sandbox.delete("Deployment", "web");
    assert_eq!(rig.trigger().cause, Cause::DependentDeleted);
    assert_eq!(names(&rig, &owner, "color=red"), ["rose"]);
}
