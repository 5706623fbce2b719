//! Leader election and shards.

use testbed::{Json, OperatorProcess, eventually, eventually_eq, json};

use crate::stage::*;

const LEASE_RIGHTS: &str = "
- {apiGroups: [$GROUP], resources: [apps, apps/status], verbs: [get, list, watch, update]}
- {apiGroups: [''], resources: [configmaps], verbs: [get, create, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
";

pub(crate) fn candidate(stage: &Stage<'_>, operator: OperatorProcess) -> OperatorProcess {
    let patient = ["--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=2m"];
    operator
        .args(&["--leader-elect", "--leader-election-id=lock", "--leader-election-namespace", &stage.namespace])
        .args(&patient)
}

fn leads(operator: &OperatorProcess) -> bool {
    operator.metric("leader_election_master_status", &[]) == 1.0
}

/// As another process would write it.
fn rewrite_lease(stage: &Stage<'_>, spec: Json) {
    stage.patch("Lease", "lock", json!({"spec": spec}));
}

#[test]
fn a_standby_is_ready_and_idle_and_takes_the_lease_that_a_clean_exit_releases() {
    let stage = Stage::new("", &format!("{HOLD}{PUBLISH}"));
    let user = stage.user_with(LEASE_RIGHTS);
    let mut leader = candidate(&stage, stage.operator_with(&user.kubeconfig)).start();
    eventually("a leader", || leads(&leader));
    let standby = candidate(&stage, stage.operator()).args(&["--max-concurrent-reconciles=1"]).start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    assert!(!leads(&standby) && stage.calls(&stage.user).iter().all(|call| !call.is_write()));

    assert_eq!(leader.terminate().code(), Some(0));
    stage.create("b", json!({"hold": true}));
    stage.await_held("b");
    let lease = stage.get("Lease", "lock");
    assert_eq!(lease["spec"]["leaseTransitions"], 1);
    stage.wait("Lease", "lock", |renewed| renewed["spec"]["renewTime"] != lease["spec"]["renewTime"]);
}

#[test]
fn the_lease_of_a_killed_leader_is_taken_once_it_has_run_out() {
    let stage = Stage::new("", PUBLISH);
    let mut leader = candidate(&stage, stage.operator()).start();
    eventually("a leader", || leads(&leader));
    let standby = candidate(&stage, stage.operator()).start();
    leader.kill();
    stage.create("a", json!({}));
    assert!(!leads(&standby));
    rewrite_lease(&stage, json!({"leaseDurationSeconds": 1}));
    stage.succeeded("a");
}

#[test]
fn a_leader_whose_lease_is_taken_stops_in_mid_run_and_exits_with_1() {
    let stage = Stage::new("", &format!("{HOLD}{PUBLISH}"));
    let mut leader = candidate(&stage, stage.operator()).start();
    stage.create("a", json!({"hold": true}));
    stage.await_held("a");
    rewrite_lease(&stage, json!({"holderIdentity": "ansible-operator_1"}));
    assert_eq!(leader.wait_for_exit().code(), Some(1));
    assert_has(&leader.log(), &["leader election lost"]);
    assert_eq!(stage.get("Lease", "lock")["spec"]["holderIdentity"], "ansible-operator_1");
    assert!(stage.list("ConfigMap").is_empty() && !holds(&stage.get("App", "a"), "Failure"));
}

#[test]
fn a_leader_that_cannot_renew_gives_up_before_its_lease_ends() {
    let stage = Stage::new("", NOTHING);
    let user = stage.user_with(&LEASE_RIGHTS.replace("get, create, update]", "get, create]"));
    let mut leader =
        candidate(&stage, stage.operator_with(&user.kubeconfig)).args(&["--leader-elect-renew-deadline=4s"]);
    leader.spawn().unwrap();
    assert_eq!(leader.wait_for_exit().code(), Some(1));
    assert_has(
        &leader.log(),
        &["successfully acquired lease", "cannot read or renew the lease", "leader election lost"],
    );
}

#[test]
fn shards_have_a_lease_each_and_only_the_present_one_finalizes() {
    let text = "- set_fact: {text: \"{{ lookup('env', 'SHARD') }} {{ doing | default('runs') }}\"}";
    let stage =
        Stage::new("finalizer: {name: example.com/clean, vars: {doing: finalizes}}", &format!("{text}{PUBLISH}"));
    let shard = |name: &str| {
        candidate(&stage, stage.operator())
            .env("SHARD", name)
            .args(&[&format!("--watch-label-selector=shard={name}")])
            .start()
    };
    let (east, _west) = (shard("east"), shard("west"));
    eventually_eq(|| stage.list("Lease").len(), 2);
    stage.create_with(json!({"name": "a", "labels": {"shard": "east"}}), json!({}));
    stage.published("a", "east runs");
    stage.succeeded("a");
    stage.patch("App", "a", json!({"metadata": {"labels": {"shard": "none"}}}));
    eventually("east to let go", || !east.metrics().contains("name=\"a\""));
    assert_eq!(stage.get("App", "a")["metadata"]["finalizers"], json!(["example.com/clean"]));
    stage.patch("App", "a", json!({"metadata": {"labels": {"shard": "west"}}}));
    stage.published("a", "west runs");
    stage.delete("App", "a");
    stage.wait_gone("App", "a");
    stage.published("a", "west finalizes");
    assert!(!east.log().contains("running finalizer"));
}
