use std::fs;

use testbed::{Keeper, assert_in_order, temp_project};

use crate::{TEST, rolecall};

fn with_every_variant() -> Keeper {
    let project = temp_project(&[]);
    let init = "init --plugins=ansible --domain example.com --project-name shop";
    rolecall(project.dir(), &format!("{init} --group shop --version v1alpha1 --kind Cart --generate-role")).exited(0);
    for kind in ["Order --generate-playbook", "Policy --generate-playbook --generate-role", "Basket --generate-keg"] {
        rolecall(project.dir(), &format!("create api --group shop --version v1alpha1 --kind {kind}")).exited(0);
    }
    project
}

#[test]
fn every_variant_passes_check_and_test_untouched() {
    let project = with_every_variant();
    let checked = rolecall(project.dir(), "check").exited(0);
    assert!(!(checked.stdout.clone() + &checked.stderr).contains("warning:"), "{checked:?}");
    assert!(rolecall(project.dir(), TEST).exited(0).stdout.ends_with("4 passed, 0 failed\n"));
}

#[test]
fn every_variant_settles_untouched() {
    let project = with_every_variant();
    assert_in_order(&rolecall(project.dir(), "dev --once").exited(0).stderr, &["4 resources settled"]);
}

#[test]
fn a_kind_joins_a_project_in_operator_sdks_form_and_no_file_is_replaced() {
    let project = temp_project(&[
        (
            "PROJECT",
            "domain: example.com\nlayout:\n- ansible.sdk.operatorframework.io/v1\nprojectName: shop\nversion: \"3\"\n",
        ),
        ("watches.yaml", "---\n# Mine.\n- {version: v1, kind: Secret, role: mine}\n# +kubebuilder:scaffold:watch\n"),
        (
            "config/rbac/role.yaml",
            "kind: ClusterRole\nrules:\n  - apiGroups:\n      - apps\n# +kubebuilder:scaffold:rules\n",
        ),
        ("roles/cart/tasks/main.yml", "# Mine too.\n"),
    ]);
    let read = |name: &str| fs::read_to_string(project.dir().join(name)).unwrap();
    let create = "create api --group shop.example.com --version v1 --kind Cart --generate-role";
    assert_in_order(&rolecall(project.dir(), create).exited(0).stderr, &["kept      roles/cart/tasks/main.yml"]);
    assert_eq!(read("roles/cart/tasks/main.yml"), "# Mine too.\n");
    assert_in_order(&read("watches.yaml"), &["# Mine.", "kind: Cart", "+kubebuilder"]);
    let rules = ["- apps", "\n  - apiGroups: [shop.example.com]", "[configmaps]", "+kubebuilder"];
    assert_in_order(&read("config/rbac/role.yaml"), &rules);

    let before = read("watches.yaml");
    assert_in_order(&rolecall(project.dir(), create).exited(1).stderr, &["is watched already"]);
    assert_in_order(&rolecall(project.dir(), "init --domain example.org").exited(1).stderr, &["a project already"]);
    assert_eq!(read("watches.yaml"), before);
}
