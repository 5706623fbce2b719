//! Input at and past the limits gets a verdict of its own, and the operator carries on.

use testbed::{Json, json};

use crate::stage::*;

#[test]
fn large_and_deep_specs_arrive_whole_and_one_too_deep_gets_its_own_verdict() {
    let finalizer = "finalizer: {name: example.com/clean, vars: {leaving: true}}";
    let stage =
        Stage::new(finalizer, &format!("- set_fact: {{text: 'of {{{{ data | to_json | length }}}}'}}{PUBLISH}"));
    let nested = |name: &str, depth: usize| {
        let (group, data) = (&stage.group, format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth)));
        let app = format!(
            r#"{{"apiVersion":"{group}/v1","kind":"App","metadata":{{"name":"{name}"}},"spec":{{"data":{data}}}}}"#
        );
        let json = [("content-type", "application/json")];
        stage.api().text("POST", &stage.kind("App").collection(&stage.namespace), &json, app).unwrap();
    };
    nested("too-deep", 2000);
    let mut operator = stage.operator().start();
    nested("deep", 150);
    stage.create("large", json!({"data": "x".repeat(1 << 20)}));
    stage.published("deep", &format!("of {}", 150 * r#"{"a": }"#.len() + 1));
    stage.published("large", &format!("of {}", (1 << 20) + 2));
    assert_has(&stage.event("ReconcileFailed"), &["nested deeper than the limit"]);
    let too_deep = stage.api().text("GET", &stage.path("App", "too-deep"), &[], String::new()).unwrap();
    assert_has(&too_deep, &["Unable to run reconciliation: the object is nested deeper"]);
    assert!(!too_deep.contains("example.com/clean"), "a finalizer that cannot run would keep it for ever");

    operator.restart();
    stage.create("after", json!({"data": Json::Null}));
    stage.succeeded("after");
}

#[test]
fn a_run_past_a_limit_fails_alone() {
    let aliases = (1..12).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{}, ", level - 1).repeat(10)));
    let files = [
        ("aliases", "- include_vars: aliases.yml", "alias"),
        ("nesting", "- include_vars: nesting.yml", "limit"),
        ("file", "- include_vars: file.yml", "32 MiB"),
        ("includes", "- include_tasks: includes.yml", "deep"),
        ("size", "- set_fact: {text: \"{{ 'x' * 10000000000 }}\"}", "MiB"),
        ("lines", "- shell: yes | head -n 5000000", "limit of 4000000"),
        ("recursion", "- {set_fact: {text: '{{ a }}'}, vars: {a: '{{ a }}'}}", "recursive"),
    ];
    let stage = Stage::new("", "- {include_tasks: '{{ past }}.yml', when: past is defined}");
    stage.write("roles/app/vars/aliases.yml", &format!("l0: &l0 x\n{}", aliases.collect::<String>()));
    stage.write("roles/app/vars/nesting.yml", &format!("a: {}{}", "[".repeat(2000), "]".repeat(2000)));
    std::fs::File::create(stage.write("roles/app/vars/file.yml", "")).unwrap().set_len(1 << 30).unwrap();
    let _operator = stage.operator().start();
    for (name, tasks, cause) in files {
        stage.write(&format!("roles/app/tasks/{name}.yml"), tasks);
        stage.create(name, json!({"past": name}));
        assert_has(&stage.failed(name), &[cause]);
        stage.delete("App", name);
    }
    stage.create("plain", json!({}));
    stage.succeeded("plain");
}

#[test]
fn odd_names_keys_and_statuses_are_no_trouble() {
    let stage = Stage::new("", "- shell: date > file\n- {fail: {msg: odd}, when: fails is defined}");
    let long = format!("{}-{}", "n".repeat(199), "n".repeat(53));
    stage.create(&long, json!({"fails": true}));
    stage.create("keys", json!({"": 1, "a b": null, "größe": [[{"": {}}]], "hostvars": 1, "omit": 1, "role_path": 1}));
    stage.create("no-map", json!("text"));
    for (name, status) in [("text", json!({"conditions": "none"})), ("mixed", json!({"conditions": [1, null, {}]}))] {
        stage.create(name, json!({}));
        stage.patch_status("App", name, status);
    }
    let _operator = stage.operator().start();
    for name in ["keys", "no-map", "text", "mixed"] {
        stage.succeeded(name);
    }
    assert_eq!([stage.failed(&long), stage.event("ReconcileFailed")], ["odd"; 2]);
}
