//! `rolecall plan` against a real API server.

use std::process::Command;

use testbed::{Json, Keeper, OperatorProcess, Ran, Sandbox, User, assert_in_order, condition, json, shared};

const BINARY: &str = env!("CARGO_BIN_EXE_rolecall");

const SETTINGS: &str = "
- name: Keep the settings
  k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: '{{ ansible_operator_meta.name }}', namespace: $NAMESPACE}
      data: {color: '{{ color }}'}
";

struct Setup {
    sandbox: Sandbox<'static>,
    user: User,
    project: Keeper,
}

/// A project for the kind Widget, of which `one` exists. `keys` are added to its watch.
fn setup(keys: &str, tasks: &str) -> Setup {
    let sandbox = shared().sandbox();
    sandbox.crd("Widget");
    let watches = format!("[{{group: $GROUP, version: v1, kind: Widget, role: widget, {keys}}}]");
    let project = sandbox.project(&[("watches.yaml", &watches), ("roles/widget/tasks/main.yml", tasks)]);
    sandbox.apply(&widget("one", "green"));
    Setup { user: sandbox.user(), sandbox, project }
}

fn widget(name: &str, color: &str) -> String {
    format!("{{apiVersion: $GROUP/v1, kind: Widget, metadata: {{name: {name}}}, spec: {{color: {color}}}}}")
}

impl Setup {
    /// With the namespace's name replaced by `ns`. No plan may write.
    #[track_caller]
    fn plan(&self, arguments: &[&str], code: i32) -> Ran {
        let mut command = Command::new(BINARY);
        command.current_dir(self.project.dir()).env("KUBECONFIG", &self.user.kubeconfig).env_remove("WATCH_NAMESPACE");
        let mut ran = Ran::of(command.env("ANSIBLE_GATHERING", "explicit").arg("plan").args(arguments)).exited(code);
        let writes: Vec<_> = self.sandbox.calls(&self.user).into_iter().filter(testbed::Call::is_write).collect();
        assert_eq!(writes, []);
        ran.stdout = ran.stdout.replace(&self.sandbox.namespace, "ns");
        ran
    }

    /// The first resource's entry in the JSON.
    #[track_caller]
    fn outlook(&self, arguments: &[&str], code: i32) -> Json {
        let document: Json = self.plan(&[arguments, &["--json"]].concat(), code).stdout.parse().unwrap();
        document["resources"][0].clone()
    }

    fn reconcile(&self) {
        let _operator = OperatorProcess::new(BINARY, self.project.dir(), self.sandbox.plane.kubeconfig()).start();
        self.sandbox.wait("Widget", "one", |widget| condition(widget, "Successful")["status"] == "True");
    }
}

/// One line for each change.
fn changes(outlook: &Json) -> Vec<String> {
    let line = |change: &Json| {
        let words = [&change["action"], &change["object"]["name"], &change["fields"][0], &change["uncertain"]];
        words.into_iter().filter_map(Json::as_str).collect::<Vec<_>>().join(" ")
    };
    outlook["changes"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn it_shows_a_creation_then_nothing_then_a_repair() {
    let setup = setup("", SETTINGS);
    let created =
        ["Widget ns/one", "create ConfigMap ns/one", "ownerReferences", "1 resource: 1 to create, 0 to update"];
    assert_in_order(&setup.plan(&[], 1).stdout, &created);

    setup.reconcile();
    assert_eq!(setup.plan(&[], 0).stdout, "Widget ns/one: no changes\n1 resource: no changes\n");

    setup.sandbox.patch("ConfigMap", "one", json!({"data": {"color": "red"}}));
    let repair =
        ["update ConfigMap ns/one at data.color", "-   color: red", "+   color: green", "0 to create, 1 to update"];
    assert_in_order(&setup.plan(&[".", "Widgets/one"], 1).stdout, &repair);
    assert_eq!(changes(&setup.outlook(&["widget/one"], 1)), ["update one data.color"]);
}

#[test]
fn a_file_is_planned_as_if_it_had_been_applied() {
    let tasks = format!(
        "- set_fact: {{color_of_theme: \"{{{{ lookup('k8s', kind='ConfigMap', namespace='$NAMESPACE', resource_name='theme').data.color }}}}\"}}{}",
        SETTINGS.replace("{{ color }}", "{{ color }}-{{ color_of_theme }}")
    );
    let setup = setup("", &tasks);
    let theme = "{apiVersion: v1, kind: ConfigMap, metadata: {name: theme}, data: {color: dark}}";
    for name in ["one", "new"] {
        setup
            .project
            .write("edit.yaml", setup.sandbox.expand(&format!("{}\n---\n{theme}", widget(name, "blue"))))
            .unwrap();
        let outlook = setup.outlook(&["-f", "edit.yaml"], 1);
        assert_eq!(changes(&outlook), [format!("create {name}")]);
        assert_eq!(outlook["changes"][0]["after"]["data"]["color"], "blue-dark");
    }
}

#[test]
fn secrets_and_no_log_tasks_show_which_fields_change_and_no_value() {
    let tasks = "
- k8s: {definition: {apiVersion: v1, kind: Secret, metadata: {name: db, namespace: $NAMESPACE}, stringData: {pin: '4711', key: correct-horse}}}
- k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: url, namespace: $NAMESPACE}, data: {url: 'db://correct-horse@db'}}}
- k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: quiet, namespace: $NAMESPACE}, data: {word: hush}}}
  no_log: true
";
    let setup = setup("", tasks);
    setup
        .sandbox
        .apply("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {pin: '0815', key: correct-horse}}");
    let (text, json) = (setup.plan(&[], 1).stdout, setup.plan(&["--json"], 1).stdout);
    for secret in ["NDcxMQ", "MDgxNQ", "correct-horse", "Y29ycmVjdC1ob3JzZQ", "hush"] {
        assert!(!text.contains(secret) && !json.contains(secret), "{text}{json}");
    }
    assert_in_order(&text, &["+   pin: '******** (changed)'", "url: db://********@db", "word: '********'"]);
}

#[test]
fn a_task_with_outside_effects_is_named_and_casts_doubt_on_what_follows() {
    let later = SETTINGS.replace("ansible_operator_meta.name", "\"later\"");
    let tasks = format!(
        "{SETTINGS}- name: Leave a mark\n  command: touch {{{{ role_path }}}}/mark\n- copy: {{content: a, dest: '{{{{ role_path }}}}/mark'}}{later}"
    );
    let setup = setup("", &tasks);
    let outlook = setup.outlook(&[], 1);
    assert_eq!(changes(&outlook), ["create one", "create later afterWithheldTask"]);
    let first = json!({"name": "Leave a mark", "action": "command", "source": "roles/widget/tasks/main.yml:9"});
    assert_eq!((&outlook["withheld"][0], &outlook["withheld"][1]["action"]), (&first, &json!("copy")));
    assert!(!setup.project.dir().join("roles/widget/mark").exists());
}

#[test]
fn a_task_with_its_own_connection_writes_nothing_either() {
    let setup = setup(
        "",
        &SETTINGS.replace(
            "  k8s:\n",
            "  k8s:\n    kubeconfig: \"{{ lookup('env', 'KUBECONFIG') }}\"\n    validate_certs: true\n",
        ),
    );
    let text = setup.plan(&[], 0).stdout;
    assert_in_order(&text, &["not run", "Keep the settings"]);
}

#[test]
fn it_never_waits_for_what_it_has_not_done() {
    let tasks = "
- k8s:
    wait: true
    wait_timeout: 3600
    definition:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: $NAMESPACE}
      spec: {containers: [{name: web, image: web}]}
- pause: {minutes: 60}
- k8s_info: {kind: Pod, name: web, namespace: $NAMESPACE}
  register: pods
  until: pods.resources[0].status.phase == 'Running'
  retries: 60
  delay: 60
";
    assert_eq!(changes(&setup("", tasks).outlook(&[], 1)), ["create web"]);
}

#[test]
fn a_write_into_a_namespace_that_is_only_planned_is_uncertain() {
    let tasks = "
- k8s: {definition: {apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE-new}}}
- k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: $NAMESPACE-new}}}
- k8s: {state: absent, kind: ConfigMap, name: old, namespace: $NAMESPACE, delete_options: {gracePeriodSeconds: 1}}
";
    let setup = setup("", tasks);
    setup.sandbox.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}");
    assert_eq!(changes(&setup.outlook(&[], 1)), ["create ns-new", "create inside notCheckedByServer", "delete old"]);
    assert!(setup.sandbox.get("ConfigMap", "old").is_object());
}

#[test]
fn finalizers_pauses_and_selectors_count_as_for_the_operator() {
    let keys = "finalizer: {name: example.com/bye, vars: {color: black}}, selector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}";
    let setup = setup(keys, SETTINGS);
    assert_eq!(changes(&setup.outlook(&[], 1)), ["create one", "update one metadata.finalizers"]);

    let edit = |metadata| setup.sandbox.patch("Widget", "one", json!({"metadata": metadata}));
    edit(json!({"labels": {"skip": "yes"}}));
    assert_eq!(setup.plan(&[], 0).stdout, "0 resources: no changes\n");
    assert_eq!(setup.outlook(&["widget/one"], 0)["passedOver"], "deselected");
    edit(json!({"labels": null, "annotations": {"rolecall.dev/paused": "true"}}));
    assert_eq!(setup.outlook(&[], 0)["passedOver"], "paused");

    edit(json!({"annotations": null, "finalizers": ["example.com/bye"]}));
    setup.sandbox.delete("Widget", "one");
    assert_in_order(&setup.plan(&[], 1).stdout, &["(its finalizer)", "color: black", "-   - example.com/bye"]);
}

#[test]
fn a_resource_that_fails_is_shown_in_its_source_and_hides_no_other() {
    let setup = setup("", SETTINGS);
    setup.sandbox.apply("{apiVersion: $GROUP/v1, kind: Widget, metadata: {name: bare}}");
    let spec = format!("{}1{}", r#"{"a":"#.repeat(2000), "}".repeat(2000));
    let deep = format!(r#"{{"apiVersion":"$GROUP/v1","kind":"Widget","metadata":{{"name":"deep"}},"spec":{spec}}}"#);
    let collection = setup.sandbox.kind("Widget").collection(&setup.sandbox.namespace);
    setup
        .sandbox
        .api()
        .text("POST", &collection, &[("content-type", "application/json")], setup.sandbox.expand(&deep))
        .unwrap();
    let parts =
        ["ns/bare", "main.yml:8", "ns/deep", "nested deeper", "create ConfigMap ns/one", "3 resources", "2 failed"];
    assert_in_order(&setup.plan(&[], 2).stdout, &parts);
}

#[test]
fn a_wrong_request_says_what_is_wrong() {
    let setup = setup("", SETTINGS);
    setup.project.write("other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}").unwrap();
    setup
        .project
        .write("elsewhere.yaml", "[{group: nowhere.example.com, version: v1, kind: A, role: widget}]")
        .unwrap();
    for (arguments, complaint) in [
        (&["--watches-file=elsewhere.yaml"][..], "has none of the kinds that the project watches"),
        (&["widgt/one"], "did you mean `Widget`?"),
        (&["nowhere"], "neither a folder nor KIND/NAME"),
        (&["-f", "other.yaml"], "holds no resource that the project watches"),
        (&["roles"], "watches.yaml"),
    ] {
        assert_in_order(&setup.plan(arguments, 2).stderr, &[complaint]);
    }
    assert_in_order(&setup.plan(&["widget/two"], 2).stdout, &["\"two\" not found"]);
}
