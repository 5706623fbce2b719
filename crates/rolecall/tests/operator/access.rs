//! Rights, kinds, and an API server that is not always there.

use testbed::faults::{Fault, Proxy, Request, Target};
use testbed::kubelet::LivePod;
use testbed::{Plane, Program, eventually, eventually_eq, json};

use crate::stage::*;

/// The least that `ansible-operator` runs with, given a finalizer and [`PUBLISH`].
const LEAST: &str = "
- {apiGroups: [$GROUP], resources: [apps], verbs: [get, list, watch, update]}
- {apiGroups: [$GROUP], resources: [apps/status], verbs: [update]}
- {apiGroups: [''], resources: [configmaps], verbs: [get, create, patch]}
";

#[test]
fn the_least_roles_in_two_namespaces_are_enough_and_nothing_is_refused() {
    let keys = "reconcilePeriod: 100ms, followReads: true, finalizer: {name: example.com/clean, vars: {text: bye}}";
    let stage = Stage::new(keys, &format!("{PUBLISH}- {{fail: , when: text | default('') == 'fail'}}"));
    let (second, unwatched) = (Stage::new("", ""), Stage::new("", ""));
    let user = stage.user_with(LEAST);
    let rules =
        testbed::to_json(&value::yaml::parse_all(&stage.expand(LEAST), value::TextKind::Plain).unwrap()[0]).unwrap();
    stage.plane.grant(&user, Some(&second.namespace), &rules).unwrap();
    let namespaces = format!("{}, {}", stage.namespace, second.namespace);
    let _operator = stage.operator_with(&user.kubeconfig).env("WATCH_NAMESPACE", namespaces).start();
    unwatched.create("a", json!({}));
    for stage in [&stage, &second] {
        stage.create("a", json!({"text": "fail"}));
        stage.failed("a");
        stage.edit("a", json!({"text": "one"}));
        stage.succeeded("a");
        // With no right to watch ConfigMaps, the period repairs them.
        stage.patch("ConfigMap", "a", json!({"data": {"text": "drifted"}}));
        stage.published("a", "one");
        stage.delete("App", "a");
        stage.wait_gone("App", "a");
        stage.published("a", "bye");
    }
    assert!(unwatched.get("App", "a")["status"].is_null());
    let refused: Vec<_> = stage.calls(&user).into_iter().filter(|call| call.forbidden).collect();
    assert_eq!(refused, []);
}

#[test]
fn a_cluster_scoped_kind_owns_objects_in_any_namespace() {
    let stage = Stage::without_crd(
        testbed::shared(),
        "",
        &PUBLISH.replace("{{ ansible_operator_meta.namespace }}", "$NAMESPACE"),
    );
    stage.cluster_crd("App");
    let _operator = stage.operator().start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    assert_eq!(stage.published("a", "hello")["metadata"]["ownerReferences"][0]["kind"], "App");
    stage.delete("ConfigMap", "a");
    stage.published("a", "hello");
}

#[test]
fn a_built_in_kind_runs_a_playbook_on_every_update() {
    let stage = Stage::new("", PUBLISH);
    stage.write("watches.yaml", "- {version: v1, kind: Secret, playbook: /opt/ansible/site.yml, manageStatus: false}");
    stage.write("site.yml", "- {hosts: localhost, vars: {text: '{{ __secret.data.key | b64decode }}'}, roles: [app]}");
    let _operator = stage.operator().start();
    for key in ["first", "second"] {
        stage.apply(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, stringData: {{key: {key}}}}}"));
        stage.published("a", key);
    }
}

#[test]
fn a_child_process_reaches_the_real_api_and_what_it_creates_is_owned() {
    let tasks = r#"
- shell: |
    set -e
    k() { "$KUBECTL" --cache-dir=. -n $NAMESPACE "$@"; }
    k get configmap made || k create configmap made --from-literal=a=b
    echo "$KUBECONFIG" > "{{ role_path }}/../../kubeconfig.path"
    k wait --for=jsonpath={.data.a}=changed --timeout=60s configmap/made
"#;
    let stage = Stage::new("", tasks);
    let _operator = stage.operator().env("KUBECTL", Program::Kubectl.path().unwrap()).start();
    stage.create("a", json!({}));
    assert_eq!(stage.wait("ConfigMap", "made", |_| true)["metadata"]["ownerReferences"][0]["name"], "a");
    stage.patch("ConfigMap", "made", json!({"data": {"a": "changed"}}));
    stage.succeeded("a");
    eventually("the kubeconfig to go with its run", || {
        let path = std::fs::read_to_string(stage.project.dir().join("kubeconfig.path")).unwrap();
        !path.is_empty() && !std::path::Path::new(path.trim()).exists()
    });
}

#[test]
fn lists_and_waits_get_the_servers_answers() {
    let tasks = r#"
- k8s_info: {kind: ConfigMap, namespace: $NAMESPACE, label_selectors: ["tier in (a,b)", "ver notin (1.1.0)"], wait: true, wait_timeout: 60}
  register: found
- set_fact: {text: "{{ found.resources | map(attribute='metadata.name') | join(' ') }}"}
"#;
    let stage = Stage::new("followReads: true", &format!("{tasks}{PUBLISH}"));
    let operator = stage.operator().start();
    let make = |name: &str, labels: &str| {
        stage.apply(&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, labels: {{{labels}}}}}}}"))
    };
    make("old", "tier: a, ver: 1.1.0");
    make("other", "tier: c");
    stage.create("a", json!({}));
    operator.wait_for_log("[playbook task waiting]");
    make("one", "tier: a");
    stage.published("a", "one");
    make("two", "tier: b, ver: 2.0.0");
    stage.published("a", "one two");
}

#[test]
fn a_late_crd_holds_back_only_its_own_watch_and_shows_in_readiness() {
    let stage = Stage::new("", PUBLISH);
    let late = stage.plane.sandbox();
    stage.write("watches.yaml", &format!("- {{group: {}, version: v1, kind: Late, role: app}}\n- {{group: $GROUP, version: v1, kind: App, role: app}}", late.group));
    let mut operator = stage.operator().args(&["--unready-after=0s"]);
    operator.spawn().unwrap();
    stage.create("a", json!({}));
    stage.succeeded("a");
    eventually_eq(|| (operator.probe("/readyz"), operator.probe("/healthz")), (Some(503), Some(200)));

    late.crd("Late");
    stage.apply(&format!("{{apiVersion: {}/v1, kind: Late, metadata: {{name: b}}}}", late.group));
    stage.published("b", "hello");
    eventually_eq(|| operator.probe("/readyz"), Some(200));
}

#[test]
fn a_request_that_is_never_answered_times_out_and_the_run_is_retried() {
    let stage = Stage::new("", PUBLISH);
    let proxy = Proxy::start(stage.plane, &stage.user.kubeconfig).unwrap();
    let request = Request::core("create", "configmaps");
    proxy.arm(Target { request, earlier: 0 }, Fault::Silence);
    let operator = stage.operator_with(proxy.kubeconfig()).env("ROLECALL_API_TIMEOUT", "4s").start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    operator.wait_for_log("did not answer within 4s");
}

#[test]
fn an_api_server_that_is_down_shows_in_readiness_and_work_goes_on_after_it() {
    let plane = Plane::start(testbed::Options::default()).unwrap();
    let stage = Stage::without_crd(&plane, "", PUBLISH);
    stage.crd("App");
    let operator = stage.operator().args(&["--unready-after=100ms"]).start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    plane.stop_api_server();
    eventually_eq(|| operator.probe("/readyz"), Some(503));
    plane.start_api_server().unwrap();
    stage.delete("ConfigMap", "a");
    stage.create("b", json!({}));
    stage.published("a", "hello");
    stage.succeeded("b");
    eventually_eq(|| operator.probe("/readyz"), Some(200));
}

#[test]
fn a_watch_that_goes_silent_is_replaced_and_a_quiet_command_is_not_cut_off() {
    let stage = Stage::new("", "");
    let pod = LivePod::start(&stage, &["main"]);
    let exec = format!("{{namespace: $NAMESPACE, pod: {}, command: sleep 8}}", pod.name);
    let tasks = format!("- {{k8s_exec: {exec}, register: ran, failed_when: ran.rc != 0, when: quiet}}{PUBLISH}");
    stage.write("roles/app/tasks/main.yml", &tasks);
    let proxy = Proxy::start(stage.plane, &stage.user.kubeconfig).unwrap();
    let _operator = stage.operator_with(proxy.kubeconfig()).env("ROLECALL_API_TIMEOUT", "4s").start();
    stage.create("quiet", json!({"quiet": true}));
    stage.create("a", json!({"quiet": false}));
    stage.succeeded("a");
    proxy.silence_watches();
    stage.edit("a", json!({"text": "heard"}));
    stage.published("a", "heard");
    stage.succeeded("quiet");
}

#[test]
fn a_stray_404_does_not_end_a_resources_runs() {
    let stage = Stage::new("", PUBLISH);
    let proxy = Proxy::start(stage.plane, &stage.user.kubeconfig).unwrap();
    let _operator = stage.operator_with(proxy.kubeconfig()).start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    let request = Request {
        verb: "get",
        api_version: stage.expand("$GROUP/v1"),
        plural: "apps".into(),
        subresource: String::new(),
    };
    proxy.arm(Target { request, earlier: 0 }, Fault::Refuse(404));
    stage.delete("ConfigMap", "a");
    stage.published("a", "hello");
    assert!(!proxy.is_armed());
}
