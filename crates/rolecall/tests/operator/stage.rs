//! What every test here starts from: a namespace, a user, and a project with one role for the kind `App`.

use std::path::PathBuf;
use std::sync::LazyLock;

use testbed::{Json, Keeper, OperatorProcess, Plane, Sandbox, User, condition, eventually, eventually_some, json};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_rolecall");
pub(crate) const NOTHING: &str = "- set_fact: {done: true}\n";
/// Makes a ConfigMap that is named after the resource and holds `spec.text`.
pub(crate) const PUBLISH: &str = r#"
- name: publish
  k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "{{ ansible_operator_meta.name }}", namespace: "{{ ansible_operator_meta.namespace }}"}
      data: {text: "{{ text | default('hello') }}"}
"#;
/// While `spec.hold` is true, stays in this task until [`Stage::release`], or until the project is removed.
pub(crate) const HOLD: &str = r#"
- name: hold
  shell: touch "$0.held"; while [ -e "$0.held" ] && [ ! -e "$0.released" ]; do sleep 0.05; done
  args: {executable: "{{ role_path }}/../../hold"}
  environment: {NAME: "{{ ansible_operator_meta.name }}"}
  when: hold | default(false)
"#;
const HOLDER: &str = "#!/bin/sh\nexec /bin/sh -c \"$2\" \"$(dirname \"$0\")/$NAME\"\n";

pub(crate) struct Stage<'a> {
    pub(crate) sandbox: Sandbox<'a>,
    pub(crate) user: User,
    pub(crate) project: Keeper,
}

impl Stage<'static> {
    /// `keys` are more keys of the watch, in flow style. A CRD is costly to install, so all such stages share one.
    pub(crate) fn new(keys: &str, tasks: &str) -> Self {
        static GROUP: LazyLock<String> = LazyLock::new(|| {
            let sandbox = testbed::shared().sandbox();
            sandbox.crd("App");
            sandbox.group
        });
        Stage::within(Sandbox { group: GROUP.clone(), ..testbed::shared().sandbox() }, keys, tasks)
    }
}

impl<'a> Stage<'a> {
    /// In an API group of its own, which has no kind yet.
    pub(crate) fn without_crd(plane: &'a Plane, keys: &str, tasks: &str) -> Self {
        Self::within(plane.sandbox(), keys, tasks)
    }

    fn within(sandbox: Sandbox<'a>, keys: &str, tasks: &str) -> Self {
        let watches = format!("- {{group: $GROUP, version: v1, kind: App, role: app, {keys}}}");
        let project =
            sandbox.project(&[("watches.yaml", &watches), ("roles/app/tasks/main.yml", tasks), ("hold", HOLDER)]);
        Self { user: sandbox.user(), sandbox, project }
    }

    pub(crate) fn write(&self, path: &str, text: &str) -> PathBuf {
        self.project.write(path, self.expand(text)).unwrap()
    }

    /// Not started yet. It watches the stage's namespace.
    pub(crate) fn operator(&self) -> OperatorProcess {
        self.operator_with(&self.user.kubeconfig)
    }

    pub(crate) fn operator_with(&self, kubeconfig: &std::path::Path) -> OperatorProcess {
        OperatorProcess::new(BINARY, self.project.dir(), kubeconfig)
            .env("WATCH_NAMESPACE", &self.namespace)
            .args(&["--explain-port=0"])
    }

    pub(crate) fn create(&self, name: &str, spec: Json) -> Json {
        self.create_with(json!({"name": name}), spec)
    }

    pub(crate) fn create_with(&self, metadata: Json, spec: Json) -> Json {
        let app =
            json!({"apiVersion": format!("{}/v1", self.group), "kind": "App", "metadata": metadata, "spec": spec});
        self.api().create(&self.kind("App").collection(&self.namespace), &app).unwrap()
    }

    pub(crate) fn edit(&self, name: &str, spec: Json) {
        self.patch("App", name, json!({"spec": spec}));
    }

    pub(crate) fn annotate(&self, name: &str, key: &str, value: impl Into<Json>) {
        self.patch("App", name, json!({"metadata": {"annotations": {key: value.into()}}}));
    }

    /// Waits until the resource's present generation has run well.
    #[track_caller]
    pub(crate) fn succeeded(&self, name: &str) -> Json {
        self.wait("App", name, |app| holds(app, "Successful"))
    }

    /// Waits until the resource's present generation has failed, and returns the message.
    #[track_caller]
    pub(crate) fn failed(&self, name: &str) -> String {
        let app = self.wait("App", name, |app| holds(app, "Failure"));
        condition(&app, "Failure")["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn published(&self, name: &str, text: &str) -> Json {
        self.wait("ConfigMap", name, |map| map["data"]["text"] == text)
    }

    pub(crate) fn is_held(&self, name: &str) -> bool {
        self.project.dir().join(format!("{name}.held")).exists()
    }

    #[track_caller]
    pub(crate) fn await_held(&self, name: &str) {
        eventually("a run to reach its hold", || self.is_held(name));
    }

    pub(crate) fn release(&self, name: &str) {
        self.write(&format!("{name}.released"), "");
    }

    /// The message of the first Event with this reason.
    #[track_caller]
    pub(crate) fn event(&self, reason: &str) -> String {
        let event =
            eventually_some("an Event", || self.list("Event").into_iter().find(|event| event["reason"] == reason));
        event["message"].as_str().unwrap().to_owned()
    }
}

impl<'a> std::ops::Deref for Stage<'a> {
    type Target = Sandbox<'a>;

    fn deref(&self) -> &Sandbox<'a> {
        &self.sandbox
    }
}

/// Whether the condition is true of the present generation.
pub(crate) fn holds(app: &Json, kind: &str) -> bool {
    condition(app, kind)["status"] == "True"
        && condition(app, kind)["observedGeneration"] == app["metadata"]["generation"]
}

/// The JSON lines of the log.
pub(crate) fn lines(operator: &OperatorProcess) -> Vec<Json> {
    operator.log().lines().filter(|line| line.starts_with("{\"level\"")).filter_map(|line| line.parse().ok()).collect()
}

/// The name and trigger of each run that has ended well, in order.
pub(crate) fn runs(operator: &OperatorProcess) -> Vec<(String, String)> {
    let ends = lines(operator).into_iter().filter(|line| line["msg"] == "Ansible-runner exited successfully");
    ends.map(|line| (line["name"].as_str().unwrap().into(), line["trigger"].as_str().unwrap().into())).collect()
}

/// Waits for a run of `name` whose trigger has `last` in it, and returns the triggers of all its runs until then.
#[track_caller]
pub(crate) fn triggers_until(operator: &OperatorProcess, name: &str, last: &str) -> Vec<String> {
    eventually_some(last, || {
        let triggers: Vec<_> = runs(operator).into_iter().filter(|run| run.0 == name).map(|run| run.1).collect();
        Some(triggers[..=triggers.iter().position(|trigger| trigger.contains(last))?].to_vec())
    })
}

#[track_caller]
pub(crate) fn await_more_runs(operator: &OperatorProcess, count: u64) {
    let before = operator.reconciles();
    eventually("more runs", || operator.reconciles() >= before + count);
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
