//! Ready checks and kegd packages: scripts with no cluster, and the rest on a real API server with real Helm.

mod loading;
mod operations;
mod operator;
mod releases;
mod roles;
mod scripts;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use testbed::{Json, OperatorProcess, Program, Ran, Sandbox, condition, json};

const ROLECALL: &str = env!("CARGO_BIN_EXE_rolecall");

/// Ready once the ConfigMap `flag` has the annotation `state: up`, and failed if that is `broken`.
const READY: &str = "
def checkReady(keg, props, resultBuilder, log):
    found, flag = keg.objects.get('v1', 'ConfigMap', 'flag', '$NAMESPACE')
    state = flag['metadata'].get('annotations', {}).get('state') if found else 'missing'
    if state == 'broken':
        return resultBuilder.failed('the flag is broken')
    if state != 'up':
        log.entry(f'the flag is {state}')
        resultBuilder.notReady()
";

const CHART: [(&str, &str); 3] = [
    ("helm/app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.2.3}"),
    ("helm/app/values.yaml", "{colour: red, size: 1, motd: ''}"),
    (
        "helm/app/templates/map.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n\
         data:\n  colour: {{ .Values.colour }}\n  motd: {{ quote .Values.motd }}\n",
    ),
];

const POST_INSTALL_HOOK: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: installed, annotations: {helm.sh/hook: post-install}}}";

fn config_map(name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata: {{ {data} }}\n")
}

fn set_flag(sandbox: &Sandbox<'_>, state: &str) {
    sandbox.wait("ConfigMap", "flag", |_| true);
    sandbox.patch("ConfigMap", "flag", json!({"metadata": {"annotations": {"state": state}}}));
}

fn path_with_helm() -> OsString {
    Program::Helm.path().unwrap().parent().unwrap().into()
}

/// `rolecall keg run --json` for the resource `web` with the id 1, whose keg is `keg-web-1`.
fn keg_command(sandbox: &Sandbox<'_>, operation: &str, package: &Path) -> Command {
    let mut command = Command::new(ROLECALL);
    command.args(["keg", "run", operation]).arg(package).args(["--id=1", "--name=web", "--json"]);
    command.args(["--namespace", &sandbox.namespace]).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.env("KUBECONFIG", sandbox.plane.kubeconfig()).env("PATH", path_with_helm());
    command
}

/// Gives the outputs of an operation that must succeed.
#[track_caller]
fn complete(sandbox: &Sandbox<'_>, operation: &str, package: &Path, args: &[&str]) -> Json {
    let result = parse(&Ran::of(keg_command(sandbox, operation, package).args(args)).exited(0).stdout);
    assert_eq!((&result["status"], &result["errors"]), (&json!("COMPLETE"), &json!([])));
    result["outputs"].clone()
}

/// Gives the errors of an operation that must fail, one to a line.
#[track_caller]
fn fail(sandbox: &Sandbox<'_>, operation: &str, package: &Path, args: &[&str]) -> String {
    errors(&Ran::of(keg_command(sandbox, operation, package).args(args)).exited(1).stdout)
}

#[track_caller]
fn errors(printed: &str) -> String {
    let result = parse(printed);
    assert_eq!((&result["status"], &result["outputs"]), (&json!("FAILED"), &json!({})));
    result["errors"].as_array().unwrap().iter().map(|error| error.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn parse(json: &str) -> Json {
    json.parse().unwrap_or_else(|error| panic!("{error}: {json}"))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in: {text}");
}

/// The `composition` of the record of `keg-web-1`.
#[track_caller]
fn record(sandbox: &Sandbox<'_>) -> Json {
    let keg = sandbox.get("ConfigMap", "keg-web-1");
    let record = value::yaml::parse(keg["data"]["record"].as_str().unwrap(), value::TextKind::Yaml).unwrap();
    testbed::to_json(&record["composition"]).unwrap()
}

fn names(sandbox: &Sandbox<'_>, kind: &str) -> Vec<String> {
    let names = sandbox.list(kind).into_iter().map(|object| object["metadata"]["name"].as_str().unwrap().to_owned());
    names.filter(|name| name != "kube-root-ca.crt").collect()
}

fn operator(sandbox: &Sandbox<'_>, project: &Path, kubeconfig: &Path) -> OperatorProcess {
    OperatorProcess::new(ROLECALL, project, kubeconfig)
        .env("WATCH_NAMESPACE", &sandbox.namespace)
        .env("PATH", path_with_helm())
}

/// Waits until the conditions of the App `web` give this reason for its current generation, and checks that they agree.
#[track_caller]
fn stands(sandbox: &Sandbox<'_>, reason: &str, message: &str) -> Json {
    let app = sandbox.wait("App", "web", |app| {
        let ready = condition(app, "Ready");
        ready["reason"] == reason
            && ready["message"].as_str().is_some_and(|text| text.contains(message))
            && ready["observedGeneration"] == app["metadata"]["generation"]
    });
    let holding: Vec<_> = ["Ready", "Reconciling", "Stalled"]
        .into_iter()
        .filter(|kind| condition(&app, kind)["status"] == "True")
        .collect();
    let expected = match reason {
        "Ready" => "Ready",
        "Progressing" => "Reconciling",
        _ => "Stalled",
    };
    assert_eq!(holding, [expected]);
    assert_eq!(app["status"]["observedGeneration"], app["metadata"]["generation"]);
    app
}

fn apply_app(sandbox: &Sandbox<'_>, spec: &str) -> Json {
    sandbox.apply(&format!("{{apiVersion: $GROUP/v1, kind: App, metadata: {{name: web}}, spec: {{{spec}}}}}"))
}
