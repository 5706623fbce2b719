use testbed::{Ran, assert_in_order};

use crate::{TASKS, rolecall, scaffold};

#[test]
fn memcached_goes_red_yellow_green() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/memcached");
    let ran = Ran::of(rolecall().args(["dev", example, "--once"])).exited(0);
    assert_in_order(&ran.stdout, &["Memcached/example", "Red", "Yellow", "Green", "3/3"]);
    assert_in_order(&ran.stderr, &["runs no containers", "1 resource settled"]);
    assert!(!(ran.stdout + &ran.stderr).contains('\x1b'), "colour went into a pipe");
}

#[test]
fn a_role_that_relies_on_its_period_gets_the_next_run_early() {
    let (folder, project) = scaffold();
    let watch = "- {group: shop.example.com, version: v1, kind: Cart, role: cart, reconcilePeriod: 1h}";
    folder.write("shop/watches.yaml", watch).unwrap();
    folder
        .write(TASKS, "- k8s_info: {kind: Pod, namespace: default}\n- debug: {msg: '{{ from_the_flag }}'}\n")
        .unwrap();
    let manager = "{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {containers: [{args: [--ansible-args=-e from_the_flag=looked]}]}}}}";
    folder.write("shop/config/manager/manager.yaml", manager).unwrap();
    let ran = Ran::of(rolecall().args(["dev", "--once"]).current_dir(project)).exited(0);
    assert_in_order(
        &ran.stderr,
        &["`followReads: true`", "looked", "running once more", "looked", "1 resource settled"],
    );
}

#[test]
fn a_sample_that_keeps_failing_is_an_error_with_its_source_line() {
    let (folder, project) = scaffold();
    folder.write(TASKS, "- debug:\n    msg: '{{ mesage }}'\n").unwrap();
    let ran = Ran::of(rolecall().args(["dev", "--once"]).current_dir(project)).exited(1);
    assert_in_order(&ran.stderr, &["roles/cart/tasks/main.yml:2", "did you mean `message`", "Cart/cart-sample failed"]);
}

#[test]
fn a_broken_project_is_reported_before_anything_starts() {
    let (folder, project) = scaffold();
    folder.write(TASKS, "- debug: [\n").unwrap();
    for (dir, expected) in [(&*project, "roles/cart/tasks/main.yml:"), (folder.dir(), "has no watches.yaml")] {
        let ran = Ran::of(rolecall().args(["dev", "--once"]).arg(dir)).exited(1);
        assert!(ran.stderr.contains(expected) && !ran.stderr.contains("Starting"), "{}", ran.stderr);
    }
}
