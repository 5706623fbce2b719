use std::os::unix::fs::{FileTypeExt, PermissionsExt};

use testbed::{Options, Plane, eventually_eq, json, shared};

#[test]
fn a_crd_can_be_used_as_soon_as_it_is_made() {
    let sandbox = shared().sandbox();
    sandbox.crd("Widget");
    sandbox.apply("{apiVersion: $GROUP/v1, kind: Widget, metadata: {name: one}, spec: {size: 3}}");
    sandbox.patch_status("Widget", "one", json!({"phase": "Fine"}));
    assert_eq!(sandbox.get("Widget", "one")["status"]["phase"], "Fine");
    assert_eq!(sandbox.kubectl(&["get", "widgets.$GROUP", "one", "-o", "jsonpath={.spec.size}"]), "3");
    sandbox.delete("Widget", "one");
    sandbox.wait_gone("Widget", "one");
}

#[test]
fn a_user_has_only_what_was_granted_and_each_call_is_audited_once() {
    let sandbox = shared().sandbox();
    let user = sandbox.user_with("[{apiGroups: [''], resources: [configmaps], verbs: [create, watch]}]");
    let config_maps = sandbox.kind("ConfigMap").collection(&sandbox.namespace);
    user.api.create(&config_maps, &json!({"metadata": {"name": "one"}})).unwrap();
    assert_eq!(user.api.get(&config_maps).unwrap_err().code, Some(403));
    assert_eq!(user.api.watch(&config_maps, "0").unwrap().next().unwrap().0, "ADDED");
    assert!(user.api.watch("/api/v1/secrets", "0").is_err());

    let calls = || {
        let calls = sandbox.calls(&user).into_iter();
        let mut calls: Vec<_> =
            calls.map(|c| format!("{} {} {} {}", c.verb, c.code, c.is_write(), c.forbidden)).collect();
        calls.sort();
        calls
    };
    let expected = ["create 201 true false", "list 403 false true", "watch 200 false false", "watch 403 false true"];
    eventually_eq(calls, expected);
}

#[test]
fn strangers_reach_neither_etcd_nor_the_api() {
    let plane = shared();
    assert_eq!(plane.dir().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(plane.dir().join("etcd.sock:0").metadata().unwrap().file_type().is_socket());
    assert_eq!(plane.api().with_token("guess").get("/version").unwrap_err().code, Some(401));
}

#[test]
fn data_survives_a_restart_of_the_api_server_but_not_the_plane() {
    let plane = Plane::start(Options::default()).unwrap();
    let sandbox = plane.sandbox();
    sandbox.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}");
    plane.stop_api_server();
    assert_eq!(plane.api().get("/version").unwrap_err().code, None);
    plane.start_api_server().unwrap();
    assert_eq!(sandbox.get("ConfigMap", "kept")["metadata"]["name"], "kept");

    let dir = plane.dir().to_owned();
    drop(plane);
    assert!(!dir.exists());
}

#[test]
fn a_server_that_will_not_start_is_reported_with_its_log() {
    let options = Options { api_server_flags: vec!["--no-such-flag".into()], ..Options::default() };
    let error = Plane::start(options).err().unwrap().to_string();
    assert!(error.contains("kube-apiserver stopped") && error.contains("--no-such-flag"), "{error}");
}
