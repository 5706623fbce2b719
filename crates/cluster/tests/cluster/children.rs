//! A real kubectl, through the proxy for child processes.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use cluster::{Client, Connection, Error, Kubeconfig, Session};
use testbed::faults::{Fault, Request, Target};
use testbed::{Program, json};

use crate::rig::{Rig, rig, settings};

fn kubectl(rig: &Rig<'_>, kubeconfig: &Path, words: &str) -> Command {
    let mut command = Command::new(Program::Kubectl.path().unwrap());
    command.env("KUBECONFIG", kubeconfig).env("KUBECACHEDIR", rig.sandbox.plane.dir().join(rig.namespace()));
    command.args(["--namespace", rig.namespace()]).args(words.split(' '));
    command
}

/// What it printed: to stdout if it succeeded, and else to stderr.
fn run(rig: &Rig<'_>, kubeconfig: &Path, words: &str) -> Result<String, String> {
    let output = kubectl(rig, kubeconfig, words).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn what_a_child_creates_is_owned_and_watched_in_either_encoding() {
    let rig = rig();
    let session = rig.widget("one").session();
    let kubeconfig = session.kubeconfig().unwrap();
    let project = rig.sandbox.project(&[("json.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: json}}")]);
    run(&rig, &kubeconfig, "create configmap protobuf --from-literal=a=b").unwrap();
    run(&rig, &kubeconfig, &format!("apply -f {}", project.dir().join("json.yaml").display())).unwrap();
    for name in ["protobuf", "json"] {
        assert_eq!(rig.sandbox.get("ConfigMap", name)["metadata"]["ownerReferences"][0]["name"], "one");
    }
    assert_eq!(run(&rig, &kubeconfig, "get configmap protobuf -o jsonpath={.data.a}").unwrap(), "b");
    rig.await_watch("configmaps");
    rig.sandbox.delete("ConfigMap", "protobuf");
    assert_eq!(rig.reason(), "ConfigMap protobuf was deleted");
}

#[test]
fn after_a_childs_write_the_run_trusts_no_memory() {
    let rig = rig();
    let session = rig.settled().session();
    rig.proxy.hold_events("");
    run(&rig, &session.kubeconfig().unwrap(), r#"patch configmap settings -p {"data":{"color":"red"}}"#).unwrap();
    rig.ensure(&session, &settings());
    assert_eq!(rig.sandbox.get("ConfigMap", "settings")["data"], json!({"color": "green"}));
}

#[test]
fn a_watch_streams_until_the_run_ends_and_then_the_token_is_void() {
    let rig = rig();
    let session = rig.settled().session();
    let (kubeconfig, copy) = (session.kubeconfig().unwrap(), rig.sandbox.project(&[]));
    let kept = copy.write("kubeconfig", std::fs::read(&kubeconfig).unwrap()).unwrap();
    let mut watch = kubectl(&rig, &kept, "get configmaps --watch -o name").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "configmap/settings");
    rig.paint("later", "red");
    assert_eq!(lines.next().unwrap(), "configmap/later");

    drop(session);
    watch.wait().unwrap();
    assert!(!kubeconfig.exists());
    assert!(run(&rig, &kept, "get configmaps").unwrap_err().contains("not that of a run in progress"));
}

#[test]
fn a_request_that_the_server_never_answers_fails() {
    let rig = rig();
    let (kubeconfig, timeout) = (Some(Kubeconfig::Path(rig.proxy.kubeconfig().into())), Some(Duration::from_secs(5)));
    let session = Client::connect(&Connection { kubeconfig, timeout, ..Connection::default() }).unwrap().session();
    let request = Request::core("create", "configmaps");
    rig.proxy.arm(Target { request, earlier: 0 }, Fault::Silence);
    let error = run(&rig, &session.kubeconfig().unwrap(), "create configmap new").unwrap_err();
    assert!(error.contains(&Error::Timeout(Duration::from_secs(5)).to_string()), "{error}");
}

#[test]
fn an_answer_that_stops_in_the_middle_is_broken_off() {
    let rig = rig();
    rig.paint("settings", "red");
    let (kubeconfig, timeout) = (Some(Kubeconfig::Path(rig.proxy.kubeconfig().into())), Some(Duration::from_secs(5)));
    let session = Client::connect(&Connection { kubeconfig, timeout, ..Connection::default() }).unwrap().session();
    for (verb, command) in [("get", "get configmap settings"), ("list", "get configmaps")] {
        let request = Request::core(verb, "configmaps");
        rig.proxy.arm(Target { request, earlier: 0 }, Fault::Stall);
        assert!(run(&rig, &session.kubeconfig().unwrap(), command).is_err() && !rig.proxy.is_armed());
    }
}

#[test]
fn a_plans_children_may_only_read() {
    let rig = rig();
    let session = Session::plan(rig.cache.client());
    let kubeconfig = session.kubeconfig().unwrap();
    assert!(run(&rig, &kubeconfig, "create configmap new").unwrap_err().contains("a plan changes nothing"));
    assert_eq!(run(&rig, &kubeconfig, "get configmaps -o name").unwrap(), "");
}

#[test]
fn a_childs_edit_of_the_resource_is_the_runs_own() {
    let rig = rig();
    let session = rig.widget("one").session();
    let patch = rig.sandbox.expand(r#"patch widgets.$GROUP one --type=merge -p {"spec":{"size":1}}"#);
    run(&rig, &session.kubeconfig().unwrap(), &patch).unwrap();
    assert!(rig.trigger().own && session.wrote());
}
