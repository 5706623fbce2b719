//! `rolecall explain`.

use std::process::Command;

use testbed::kubelet::LivePod;
use testbed::{Json, Port, Ran, User, assert_in_order, eventually_some, json};

use crate::replicas::candidate;
use crate::stage::*;

fn explain(stage: &Stage<'_>, user: &User, name: &str, args: &[&str]) -> Ran {
    let mut command = Command::new(BINARY);
    command.env("KUBECONFIG", &user.kubeconfig).args(["explain", &format!("app.{}/{name}", stage.group)]);
    Ran::of(command.args(args))
}

#[test]
fn it_tells_why_each_run_started_what_each_task_did_and_what_runs_now() {
    let (stage, port) = (Stage::new("", &format!("{PUBLISH}{HOLD}")), Port::reserve().unwrap());
    let number = port.number().to_string();
    let operator = stage.operator().args(&["--explain-port", &number]).start();
    let ask =
        |args: &[&str]| explain(&stage, &stage.user, "a", &[&["--port", &*number], args].concat()).exited(0).stdout;
    stage.create("a", json!({}));
    stage.succeeded("a");
    eventually_some("the watch", || {
        stage.calls(&stage.user).into_iter().find(|call| call.verb == "watch" && call.resource == "configmaps")
    });
    stage
        .api()
        .patch(&format!("{}?fieldManager=rival", stage.path("ConfigMap", "a")), &json!({"data": {"text": "mine"}}))
        .unwrap();
    triggers_until(&operator, "a", "by its own run");

    let map = format!("ConfigMap {}/a", stage.namespace);
    let drift = [
        &*format!("because {map} changed"),
        "by rival",
        "changed  publish",
        "roles/app/tasks/main.yml:2",
        &format!("patch {map}: changed"),
    ];
    assert_in_order(
        &ask(&["--runs=9"]),
        &[&drift[..], &["skipped  hold", "because it was created", &format!("create {map}: changed")]].concat(),
    );

    stage.edit("a", json!({"hold": true}));
    stage.await_held("a");
    let answer: Json = ask(&["--json"]).parse().unwrap();
    let now = &answer["runs"][0];
    assert_eq!(
        [&now["outcome"], &now["triggers"][0]["field"], &now["tasks"][1]["result"]],
        ["running", "spec.hold", "running"]
    );
    assert_eq!(answer["runs"].as_array().unwrap().last().unwrap()["triggers"][0]["cause"], "created");
    assert_has(&explain(&stage, &stage.user, "b", &["--port", &number]).exited(1).stderr, &["there is no App", "-n"]);
}

#[test]
fn a_deployed_operator_is_found_by_its_lease_and_asked_through_the_api_under_rbac() {
    let (stage, port) = (Stage::new("", NOTHING), Port::reserve().unwrap());
    let pod = LivePod::start(&stage, &["manager"]);
    pod.expose(port.number());
    let operator = candidate(&stage, stage.operator()).args(&["--explain-port", &port.number().to_string()]);
    let _operator = operator.env("POD_NAME", &pod.name).env("POD_NAMESPACE", &stage.namespace).start();
    stage.create("a", json!({}));
    stage.succeeded("a");

    let reader = "- {apiGroups: [$GROUP, coordination.k8s.io], resources: [apps, leases], verbs: [get, list]}\n";
    let refused = explain(&stage, &stage.user_with(reader), "a", &[]).exited(1);
    assert_has(&refused.stderr, &[&pod.name, "pods/portforward"]);
    let allowed =
        stage.user_with(&format!("{reader}- {{apiGroups: [''], resources: [pods/portforward], verbs: [get, create]}}"));
    assert_has(
        &explain(&stage, &allowed, "a", &[]).exited(0).stdout,
        &["Next run: in 10 h", "succeeded in", "set_fact"],
    );
}
