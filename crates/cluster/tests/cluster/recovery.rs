//! Late and lost events, and a server that goes away.

use std::time::Duration;

use cluster::{Cause, Client, Connection, Error, Event, Kubeconfig, ScopeOptions};
use testbed::faults::{Fault, Proxy, Request, Target};
use testbed::{Options, Plane, eventually, json, shared};

use crate::rig::{NO_CALL, Rig, config_map, following, rig, settings};

#[test]
fn a_run_on_a_stale_memory_is_followed_by_one_that_repairs() {
    for deliver in [Proxy::release_events, Proxy::lose_events] {
        let rig = rig();
        let owner = rig.settled();
        rig.proxy.hold_events("");
        rig.paint("settings", "red");
        assert_eq!(rig.cost(|| rig.run(&owner, &[settings()])), NO_CALL);
        deliver(&rig.proxy);
        assert_eq!(rig.reason(), "ConfigMap settings changed at data.color");
        rig.run(&owner, &[settings()]);
        assert_eq!(rig.sandbox.get("ConfigMap", "settings")["data"]["color"], "green");
    }
}

#[test]
fn an_expired_watch_finds_what_was_deleted_and_reruns_nothing_else() {
    let rig = rig();
    let owner = rig.settled();
    rig.run(&owner, &[settings(), config_map("untouched", "green")]);
    rig.proxy.hold_events("");
    rig.sandbox.delete("ConfigMap", "settings");
    rig.proxy.lose_events();
    assert_eq!(rig.reason(), "ConfigMap settings was deleted");
    rig.widget("marker");
}

#[test]
fn lost_events_reach_those_who_follow_a_list_or_an_object() {
    let rig = following();
    let (lister, reader) = (rig.settled(), rig.widget("two"));
    let kind = rig.kind("ConfigMap");
    let red = || lister.session().list(kind.all(rig.namespace()).labels("color=red")).unwrap().len();
    let rose = || reader.session().read(kind.at(rig.namespace(), "rose")).is_ok();
    assert_eq!((red(), rose()), (0, false));
    rig.proxy.hold_events("");
    rig.paint("rose", "red");
    rig.proxy.lose_events();
    assert_eq!([rig.reason(), rig.reason()], ["a list that it read may have changed", "ConfigMap rose changed"]);
    assert_eq!((red(), rose()), (1, true));
}

#[test]
fn a_resource_replaced_while_events_were_lost_is_a_new_one() {
    let rig = rig();
    let former = rig.widget("one");
    rig.proxy.hold_events("");
    rig.sandbox.delete("Widget", "one");
    rig.sandbox.apply("{apiVersion: $GROUP/v1, kind: Widget, metadata: {name: one}}");
    assert!(matches!(former.update_status(|_| Some(value::value!({"done": true}))), Err(Error::Gone)));
    rig.proxy.lose_events();
    assert!(matches!(rig.event(), Event::Gone(..)));
    assert_eq!(rig.trigger().cause, Cause::Created);
    assert_ne!(rig.owner("one").uid(), former.uid());
    assert_eq!(rig.sandbox.get("Widget", "one")["status"], json!(null));
}

#[test]
fn a_dependent_collected_after_its_owner_is_not_made_again() {
    let rig = rig();
    let owner = rig.settled();
    rig.proxy.hold_events("widgets");
    rig.sandbox.delete("Widget", "one");
    rig.sandbox.delete("ConfigMap", "settings");
    assert_eq!(rig.trigger().cause, Cause::DependentDeleted);
    assert!(matches!(owner.object(), Err(Error::Gone)));
}

#[test]
fn a_busy_server_is_asked_again_and_a_silent_one_is_given_up_on() {
    let sandbox = shared().sandbox();
    let proxy = Proxy::start(sandbox.plane, sandbox.plane.kubeconfig()).unwrap();
    let kubeconfig = Some(Kubeconfig::Path(proxy.kubeconfig().into()));
    let client = Client::connect(&Connection { kubeconfig, ..Connection::default() }).unwrap();
    let kind = client.resource("v1", "ConfigMap").unwrap();
    let request = Request::core("create", "configmaps");
    let create = |client: &Client, fault| {
        proxy.arm(Target { request: request.clone(), earlier: 0 }, fault);
        client.session().create(kind.at(&sandbox.namespace, ""), &settings())
    };
    assert!(create(&client, Fault::Refuse(429)).is_ok());
    assert!(matches!(create(&client.with_timeout(Duration::from_millis(200)), Fault::Silence), Err(Error::Timeout(_))));
}

#[test]
fn nothing_is_recalled_while_the_server_is_down_and_drift_is_found_afterwards() {
    let plane = Plane::start(Options::default()).unwrap();
    let rig = Rig::start(plane.sandbox(), plane.admin().clone(), Vec::new(), ScopeOptions::default());
    let owner = rig.settled();
    let kind = rig.kind("ConfigMap");
    plane.stop_api_server();
    eventually("both watches to fail", || rig.cache.broken_watches(Duration::ZERO).len() == 2);
    assert!(owner.object().is_err());
    assert!(owner.session().get(kind.at(rig.namespace(), "settings")).is_err());

    plane.start_api_server().unwrap();
    rig.paint("settings", "red");
    assert_eq!(rig.reason(), "ConfigMap settings changed at data.color");
    eventually("both watches to work", || rig.cache.broken_watches(Duration::ZERO).is_empty());
    rig.widget("two");
}

#[test]
fn a_finalizer_acts_on_nothing_remembered() {
    let rig = following();
    let owner = rig.settled();
    let kind = rig.kind("ConfigMap");
    let count = || owner.session().list(kind.all(rig.namespace())).unwrap().len();
    owner.update_finalizers(|names| names.push("example.com/wait".into())).unwrap();
    assert_eq!(count(), 1);
    rig.proxy.hold_events("configmaps");
    rig.paint("late", "red");
    rig.sandbox.delete("Widget", "one");
    assert_eq!(rig.trigger().cause, Cause::Deleting);
    assert_eq!(count(), 2);
}

#[test]
fn a_watch_that_loses_its_right_for_a_while_comes_back_by_itself() {
    let sandbox = shared().sandbox();
    let user = sandbox.user_with(
        "[{apiGroups: [$GROUP], resources: [widgets], verbs: [get, list, watch]},
          {apiGroups: [''], resources: [configmaps], verbs: [get, create]}]",
    );
    let namespace = sandbox.namespace.clone();
    let watching = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}]);
    let grant = || shared().grant(&user, Some(&namespace), &watching).unwrap();
    grant();
    let rig = Rig::start(sandbox, user.clone(), vec![namespace.clone()], ScopeOptions::default());
    rig.settled();

    let role = rig.sandbox.list("Role").into_iter().find(|role| role["rules"][0] == watching[0]).unwrap();
    rig.sandbox.delete("Role", role["metadata"]["name"].as_str().unwrap());
    eventually("the right to go", || user.api.get(&rig.sandbox.kind("ConfigMap").collection(&namespace)).is_err());
    rig.proxy.hold_events("configmaps");
    rig.proxy.lose_events();
    eventually("the watch to fail", || !rig.cache.broken_watches(Duration::ZERO).is_empty());
    eventually("the watch to be off", || rig.cache.broken_watches(Duration::ZERO).is_empty());
    rig.sandbox.delete("ConfigMap", "settings");
    grant();
    assert_eq!(rig.reason(), "ConfigMap settings was deleted");
}
