//! Many resources, many tasks, and many objects that are not ours.

use testbed::{eventually, eventually_eq, json};

use crate::stage::*;

#[test]
fn a_crowd_queues_for_a_few_workers_and_a_restart_changes_nothing_of_it() {
    const CROWD: usize = 300;
    let stage = Stage::new("", PUBLISH);
    (0..CROWD).for_each(|number| drop(stage.create(&format!("app-{number}"), json!({}))));
    let mut operator = stage.operator().args(&["--max-concurrent-reconciles=4", "--zap-log-level=error"]).start();
    eventually("all to run", || {
        assert!(operator.metric("process_threads", &[]) < 32.0);
        operator.reconciles() >= CROWD as u64
    });
    eventually_eq(|| stage.list("App").iter().filter(|app| holds(app, "Successful")).count(), CROWD);
    let before = (stage.list("App"), stage.list("ConfigMap"));
    operator.restart();
    eventually("all to run again", || operator.reconciles() >= CROWD as u64);
    assert!(before == (stage.list("App"), stage.list("ConfigMap")));
}

#[test]
fn thousands_of_tasks_cost_no_more_calls_than_one() {
    let stage = Stage::new("", "- {include_tasks: one.yml, loop: '{{ range(1000) | list }}'}");
    stage.write("roles/app/tasks/one.yml", &format!("{NOTHING}{PUBLISH}"));
    let _operator = stage.operator().start();
    stage.create("a", json!({}));
    assert_eq!(testbed::condition(&stage.succeeded("a"), "Running")["ansibleResult"]["ok"], 3000);
    let writes = stage.calls(&stage.user).into_iter().filter(|call| call.is_write() && call.resource == "configmaps");
    assert_eq!(writes.count(), 1);
}

#[test]
fn objects_that_no_run_touches_are_never_fetched_and_start_nothing() {
    let stage = Stage::new("", PUBLISH);
    let others = |text: &str| {
        for number in 0..10 {
            stage.apply(&format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: m{number}}}, data: {{a: {text}}}}}"
            ));
        }
    };
    others("before");
    let operator = stage.operator().start();
    stage.create("a", json!({}));
    stage.succeeded("a");
    others("after");
    stage.delete("ConfigMap", "a");
    assert_eq!(triggers_until(&operator, "a", "was deleted").len(), 2);
    assert!(stage.calls(&stage.user).iter().all(|call| call.resource != "configmaps" || !call.name.starts_with('m')));
}
