use testbed::{assert_in_order, temp_project};

use crate::{TEST, rolecall};

const TASKS: &str = r#"
- k8s:
    definition:
      apiVersion: v1
      kind: "{{ 'ServiceAccount' if message == 'rights' else 'ConfigMap' }}"
      metadata:
        name: made
        namespace: "{{ ansible_operator_meta.namespace }}"
        labels:
          said: "x{{ 999999999 | random if message == 'restless' else message }}"
"#;

fn object(kind: &str, labels: &str) -> String {
    format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: made\n  {labels}\n")
}

#[test]
fn each_kind_of_finding_fails_its_own_case_and_says_what_to_do() {
    let folder = temp_project(&[]);
    rolecall(folder.dir(), "new shop --api-version=shop.example.com/v1 --kind=Cart").exited(0);
    let project = folder.dir().join("shop");
    std::fs::remove_dir_all(project.join("tests")).unwrap();
    let write = |name: &str, text: &str| folder.write(project.join(name), text).unwrap();
    write("roles/cart/tasks/main.yml", TASKS);
    let watch = "- {group: shop.example.com, version: v1, kind: Cart, role: cart, watchDependentResources: false}";
    write("watches.yaml", watch);
    for (case, kind) in
        [("differs", "ConfigMap"), ("fine", "ConfigMap"), ("restless", "ConfigMap"), ("rights", "ServiceAccount")]
    {
        let cart = format!(
            "{{apiVersion: shop.example.com/v1, kind: Cart, metadata: {{name: a}}, spec: {{message: {case}}}}}"
        );
        write(&format!("tests/{case}/00-create.yaml"), &cart);
        write(&format!("tests/{case}/00-assert.yaml"), &object(kind, ""));
    }
    let briefly = "---\n{apiVersion: kuttl.dev/v1beta1, kind: TestAssert, timeout: 1}";
    write("tests/differs/01-assert.yaml", &(object("ConfigMap", "labels: {said: <other>}") + briefly));
    write("tests/fine/00-errors.yaml", &object("ConfigMap", "labels: {said: other}"));

    let results = rolecall(&project, &format!("{TEST} --junit=out/junit.xml")).exited(1).stdout;
    let differs = ["FAILED  differs", "tests/differs/01-assert.yaml:5", "-     said: <other>", "+     said: xdiffers"];
    assert_in_order(&results, &differs);
    assert_in_order(&results, &["ok      fine", "FAILED  restless", "a second run", "main.yml:2", "--allow-changes"]);
    assert_in_order(
        &results,
        &["FAILED  rights", "config/rbac/role.yaml", "[serviceaccounts]", "create", "1 passed, 3 failed"],
    );
    let junit = std::fs::read_to_string(project.join("out/junit.xml")).unwrap();
    assert_in_order(&junit, &[r#"tests="4" failures="3""#, r#"name="differs""#, "<failure", "&lt;other&gt;"]);

    assert_in_order(&rolecall(&project, "test --case=fien").exited(1).stderr, &["no case `fien`", "`fine`"]);
}
