//! What the modules do only under `rolecall run`.

use testbed::kubelet::LivePod;
use testbed::{Json, Keeper, OperatorProcess, Sandbox, User, condition, eventually, json, shared};

use crate::ROLECALL;

/// An operator that runs these tasks for each Widget, and the Widget `w`.
struct Running<'a> {
    sandbox: &'a Sandbox<'a>,
    user: User,
    operator: OperatorProcess,
    _project: Keeper,
}

impl<'a> Running<'a> {
    fn start(sandbox: &'a Sandbox<'a>, tasks: &str, spec: Json) -> Self {
        let watches = "- {group: $GROUP, version: v1, kind: Widget, role: widget, reconcilePeriod: 200ms}";
        let project = sandbox.project(&[("watches.yaml", watches), ("roles/widget/tasks/main.yml", tasks)]);
        sandbox.crd("Widget");
        sandbox.apply(
            &json!({"apiVersion": "$GROUP/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec}).to_string(),
        );
        let user = sandbox.user();
        let operator = OperatorProcess::new(ROLECALL, project.dir(), &user.kubeconfig);
        Self { sandbox, user, operator: operator.env("WATCH_NAMESPACE", &sandbox.namespace).start(), _project: project }
    }

    #[track_caller]
    fn wait_for(&self, kind: &str) -> Json {
        self.sandbox.wait("Widget", "w", |widget| condition(widget, kind)["status"] == "True")
    }

    fn rerun(&self, times: u64) {
        let goal = self.operator.reconciles() + times;
        eventually("reruns", || self.operator.reconciles() >= goal);
    }
}

#[test]
fn an_unchanged_rerun_makes_no_call_however_its_objects_are_written() {
    let tasks = "
- k8s: {kind: ConfigMap, name: patched, namespace: $NAMESPACE, definition: {data: {a: b}}}
- k8s: {kind: Secret, name: applied, namespace: $NAMESPACE, apply: true, definition: {stringData: {a: b}}}
- k8s: {kind: Service, name: applied, namespace: $NAMESPACE, apply: true, wait: true, definition: {spec: {ports: [{port: 80}]}}}
- k8s_info: {kind: ConfigMap, name: patched, namespace: $NAMESPACE}
- k8s_status: {api_version: $GROUP/v1, kind: Widget, name: w, namespace: $NAMESPACE, status: {nodes: [a]}}
";
    let sandbox = shared().sandbox();
    let running = Running::start(&sandbox, tasks, json!({}));
    running.wait_for("Successful");
    eventually("three reruns without a call", || {
        let before = sandbox.calls(&running.user).len();
        running.rerun(3);
        sandbox.calls(&running.user).len() == before
    });
    let patches = sandbox.calls(&running.user).into_iter().filter(|call| call.verb == "patch");
    assert!(patches.map(|call| call.resource).all(|resource| resource != "services" && resource != "configmaps"));
}

#[test]
fn only_what_is_created_over_the_operators_own_connection_is_owned() {
    let tasks = "
- k8s: {kind: ConfigMap, name: owned, namespace: $NAMESPACE, apply: true, validate_certs: false}
- k8s: {kind: ConfigMap, name: server-side, namespace: $NAMESPACE, apply: true, server_side_apply: {field_manager: a}}
- k8s: {kind: ConfigMap, name: direct, namespace: $NAMESPACE, kubeconfig: '{{ kubeconfig }}'}
";
    let sandbox = shared().sandbox();
    Running::start(&sandbox, tasks, json!({"kubeconfig": sandbox.plane.kubeconfig()})).wait_for("Successful");
    let owner = |name| sandbox.get("ConfigMap", name)["metadata"]["ownerReferences"][0]["name"].clone();
    assert_eq!(["owned", "server-side", "direct"].map(owner), [json!("w"), Json::Null, Json::Null]);
    assert!(!sandbox.get("ConfigMap", "owned")["metadata"]["annotations"].to_string().contains("ownerReferences"));
}

#[test]
fn text_from_the_cluster_is_never_evaluated_on_its_way_back() {
    let tasks = r#"
- k8s_info: {kind: ConfigMap, name: source, namespace: $NAMESPACE}
  register: read
- set_fact: {looked_up: "{{ lookup('k8s', kind='ConfigMap', namespace='$NAMESPACE', resource_name='source').data.text }}"}
- k8s:
    definition: |
      kind: ConfigMap
      metadata: {name: copy, namespace: $NAMESPACE}
      data: {{ {'read': read.resources[0].data.text, 'looked_up': looked_up} | to_json }}
"#;
    let sandbox = shared().sandbox();
    sandbox.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {text: '{{ 7*7 }}'}}");
    Running::start(&sandbox, tasks, json!({})).wait_for("Successful");
    assert_eq!(sandbox.get("ConfigMap", "copy")["data"], json!({"read": "{{ 7*7 }}", "looked_up": "{{ 7*7 }}"}));
}

#[test]
fn a_refused_secret_is_not_echoed_into_the_condition_or_the_log() {
    let tasks = "- k8s: {kind: Secret, name: s, namespace: $NAMESPACE, definition: {stringData: {port: 5432}}}";
    let sandbox = shared().sandbox();
    sandbox.apply("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: long-old-password, pin: Zq7}}");
    let running = Running::start(&sandbox, tasks, json!({}));
    let said = running.wait_for("Failure").to_string() + &running.operator.log();
    assert!(said.contains("Failed to patch object") && !said.contains("bG9uZy1v") && !said.contains("WnE3"), "{said}");
}

#[test]
fn a_role_can_address_its_resource_by_the_path_of_its_inventory() {
    let tasks = r#"
- vars: {parts: "{{ hostvars.localhost.inventory_file.split('/') }}"}
  k8s_status:
    api_version: "{{ parts[4:6] | join('/') }}"
    kind: "{{ parts[6] }}"
    namespace: "{{ parts[7] }}"
    name: "{{ parts[8] }}"
    status: {found: true}
"#;
    let sandbox = shared().sandbox();
    assert_eq!(Running::start(&sandbox, tasks, json!({})).wait_for("Successful")["status"]["found"], true);
}

#[test]
fn metrics_appear_and_requeue_after_ends_the_run() {
    let tasks = "
- osdk_metric: {name: widget_runs, description: Runs., counter: {increment: true}}
- osdk_metric: {name: widget_size, description: Size., gauge: {set: 2.5}}
- osdk_metric: {name: widget_size, description: Size., gauge: {set: 0}}
- requeue_after: {time: 1s}
- k8s: {kind: ConfigMap, name: unreached, namespace: $NAMESPACE}
";
    let sandbox = shared().sandbox();
    let running = Running::start(&sandbox, tasks, json!({}));
    eventually("a second run", || running.operator.metric("widget_runs", &[]) >= 2.0);
    assert!(running.operator.metrics().contains("# TYPE widget_size gauge\nwidget_size 2.5\n"));
    assert_eq!(sandbox.get("ConfigMap", "unreached"), Json::Null);
}

#[test]
fn exec_works_from_a_module_and_from_kubectl() {
    let tasks = "
- k8s_exec: {namespace: $NAMESPACE, pod: '{{ pod }}', command: touch by-module}
- command: '{{ kubectl }} --cache-dir=cache -n $NAMESPACE exec {{ pod }} -- touch by-kubectl'
";
    let sandbox = shared().sandbox();
    let pod = LivePod::start(&sandbox, &["main"]);
    let kubectl = testbed::Program::Kubectl.path().unwrap();
    Running::start(&sandbox, tasks, json!({"pod": pod.name, "kubectl": kubectl})).wait_for("Successful");
    assert!(["by-module", "by-kubectl"].iter().all(|file| pod.directory("main").join(file).exists()));
}
