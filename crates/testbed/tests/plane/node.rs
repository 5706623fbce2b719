use testbed::{Json, NODE_NAME, SIMULATE_ANNOTATION, Sandbox, condition, eventually_eq, json, shared_with_node};

fn workload(kind: &str, api_version: &str, extra: &str, annotations: &str) -> String {
    let (selector, restart) =
        if kind == "Job" { ("", "Never") } else { ("selector: {matchLabels: {app: a}}", "Always") };
    format!(
        "
apiVersion: {api_version}
kind: {kind}
metadata: {{name: a}}
spec:
  {extra}
  {selector}
  template:
    metadata: {{labels: {{app: a}}, annotations: {{{annotations}}}}}
    spec:
      restartPolicy: {restart}
      initContainers: [{{name: first, image: none}}, {{name: beside, image: none, restartPolicy: Always}}]
      containers: [{{name: main, image: none}}]"
    )
}

fn simulate(sandbox: &Sandbox<'_>, kind: &str, name: &str, wish: Json) {
    sandbox.patch(kind, name, json!({"metadata": {"annotations": {SIMULATE_ANNOTATION: wish}}}));
}

#[test]
fn a_deployment_comes_up_rolls_and_goes() {
    let sandbox = shared_with_node().sandbox();
    sandbox.apply(&workload("Deployment", "apps/v1", "replicas: 3", ""));
    sandbox.wait("Deployment", "a", |deployment| deployment["status"]["availableReplicas"] == 3);
    assert!(sandbox.list("Pod").iter().all(|pod| pod["spec"]["nodeName"] == NODE_NAME));

    sandbox.apply(&workload("Deployment", "apps/v1", "replicas: 3", "version: two"));
    let versions = || sandbox.list("Pod").iter().map(|pod| pod["metadata"]["annotations"]["version"].clone()).collect();
    eventually_eq::<Vec<Json>, _>(versions, ["two"; 3]);

    sandbox.delete("Deployment", "a");
    eventually_eq(|| sandbox.list("Pod").len(), 0);
}

#[test]
fn a_daemon_set_gets_one_pod() {
    let sandbox = shared_with_node().sandbox();
    sandbox.apply(&workload("DaemonSet", "apps/v1", "", ""));
    sandbox.wait("DaemonSet", "a", |set| set["status"]["numberReady"] == 1);
}

#[test]
fn a_stateful_set_gets_its_volumes_and_a_load_balancer_its_address() {
    let sandbox = shared_with_node().sandbox();
    let claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";
    sandbox.apply(&workload("StatefulSet", "apps/v1", claims, ""));
    sandbox
        .apply("{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}]}}");
    sandbox.wait("StatefulSet", "a", |set| set["status"]["readyReplicas"] == 1);
    sandbox.wait("Service", "a", |service| service["status"]["loadBalancer"]["ingress"][0]["ip"].is_string());
    let claim = sandbox.wait("PersistentVolumeClaim", "data-a-0", |claim| claim["status"]["phase"] == "Bound");

    sandbox.delete("StatefulSet", "a");
    sandbox.delete("PersistentVolumeClaim", "data-a-0");
    sandbox.wait_gone("PersistentVolume", claim["spec"]["volumeName"].as_str().unwrap());
}

#[test]
fn a_job_completes_unless_it_is_told_to_fail() {
    for (annotations, outcome) in [("", "Complete"), ("rolecall.dev/simulate: fail", "Failed")] {
        let sandbox = shared_with_node().sandbox();
        sandbox.apply(&workload("Job", "batch/v1", "backoffLimit: 0", annotations));
        sandbox.wait("Job", "a", |job| condition(job, outcome)["status"] == "True");
    }
}

#[test]
fn a_pod_follows_its_annotation_or_else_its_namespaces() {
    let sandbox = shared_with_node().sandbox();
    let state = || {
        let pod = sandbox.get("Pod", "a");
        let waiting = &pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"];
        json!([pod["status"]["phase"], condition(&pod, "Ready")["status"], waiting])
    };
    simulate(&sandbox, "Namespace", &sandbox.namespace, json!("unready"));
    sandbox.apply("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: main, image: none}]}}");
    eventually_eq(state, json!(["Running", "False", null]));
    for (wish, expected) in [
        ("fail", json!(["Running", "False", "CrashLoopBackOff"])),
        ("no-image", json!(["Pending", "False", "ImagePullBackOff"])),
        ("fial", json!(["Pending", "False", "CreateContainerConfigError"])),
    ] {
        simulate(&sandbox, "Pod", "a", json!(wish));
        eventually_eq(state, expected);
    }
    simulate(&sandbox, "Pod", "a", Json::Null);
    simulate(&sandbox, "Namespace", &sandbox.namespace, Json::Null);
    eventually_eq(state, json!(["Running", "True", null]));
}
