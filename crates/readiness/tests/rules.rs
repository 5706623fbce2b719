use readiness::Verdict::{self, Failed, NotReady, Ready};
use readiness::rules::{judge, judge_all};
use value::{TextKind, Value, yaml};

fn object(api_version: &str, kind: &str, rest: &str) -> Value {
    let text = format!("{{apiVersion: {api_version}, kind: {kind}, {rest}}}");
    let mut object = yaml::parse(&text, TextKind::Yaml).unwrap();
    *object.entry(&["metadata", "name"]) = "web".into();
    object
}

/// Each case is an object's fields, and `ready`, `wait: REASON` or `fail: REASON`.
#[track_caller]
fn check(api_version: &str, kind: &str, cases: &[(&str, &str)]) {
    for (fields, expected) in cases {
        let verdict = match judge(&object(api_version, kind, fields)) {
            Ready => "ready".into(),
            NotReady(reason) => reason.replacen(&format!("{kind} web"), "wait", 1),
            Failed(reason) => reason.replacen(&format!("{kind} web"), "fail", 1),
        };
        assert_eq!(verdict, *expected, "{kind} {fields}");
    }
}

#[test]
fn a_deployment_is_ready_when_its_rollout_is_over() {
    let done = "conditions: [{type: Available, status: 'True'}, {type: Progressing, status: 'True', reason: NewReplicaSetAvailable}]";
    let fields = |all, updated, up, rest| {
        let counts =
            format!("replicas: {all}, updatedReplicas: {updated}, readyReplicas: {up}, availableReplicas: {up}");
        format!("spec: {{replicas: 3, progressDeadlineSeconds: 600}}, status: {{{counts}, {rest}}}")
    };
    let stuck = "conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]";
    check(
        "apps/v1",
        "Deployment",
        &[
            ("spec: {}", "wait: 0 of 1 available"),
            (&fields(3, 3, 1, done), "wait: 1 of 3 available"),
            (&fields(4, 1, 3, done), "wait: 1 of 3 updated"),
            (&fields(4, 3, 3, done), "wait: 1 yet to terminate"),
            (&fields(3, 3, 3, ""), "wait: the rollout has not finished"),
            (&fields(3, 3, 3, done), "ready"),
            (&fields(3, 3, 0, stuck), "fail: ProgressDeadlineExceeded"),
            (&format!("spec: {{replicas: 0}}, status: {{{done}}}"), "ready"),
        ],
    );
}

#[test]
fn other_workloads_count_their_pods() {
    let up = "replicas: 2, readyReplicas: 2";
    check(
        "apps/v1",
        "StatefulSet",
        &[
            ("spec: {replicas: 2}, status: {replicas: 2, readyReplicas: 1}", "wait: 1 of 2 ready"),
            ("spec: {updateStrategy: {type: OnDelete}}", "ready"),
            (&format!("spec: {{replicas: 2}}, status: {{{up}, currentReplicas: 1}}"), "wait: 1 of 2 current"),
            (&format!("spec: {{replicas: 2}}, status: {{{up}, currentReplicas: 2}}"), "ready"),
            (
                &format!(
                    "spec: {{replicas: 2, updateStrategy: {{rollingUpdate: {{partition: 1}}}}}}, status: {{{up}}}"
                ),
                "wait: 0 of 1 updated",
            ),
        ],
    );
    check(
        "apps/v1",
        "DaemonSet",
        &[
            ("status: {desiredNumberScheduled: 0}", "wait: its controller has not seen the latest change"),
            ("status: {observedGeneration: 1, desiredNumberScheduled: 2}", "wait: 0 of 2 available"),
            ("status: {observedGeneration: 1, desiredNumberScheduled: 0}", "ready"),
        ],
    );
    check(
        "apps/v1",
        "ReplicaSet",
        &[("spec: {replicas: 2}, status: {availableReplicas: 1}", "wait: 1 of 2 available")],
    );
}

#[test]
fn jobs_and_pods_can_fail() {
    check(
        "batch/v1",
        "Job",
        &[
            ("status: {startTime: now, active: 1}", "wait: 0 of 1 completed"),
            ("status: {conditions: [{type: Complete, status: 'True'}]}", "ready"),
            ("status: {conditions: [{type: Failed, status: 'True', message: too many}]}", "fail: too many"),
        ],
    );
    let crashing = "containerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]";
    check(
        "v1",
        "Pod",
        &[
            ("status: {phase: Running}", "wait: Running, not ready"),
            ("status: {conditions: [{type: PodScheduled, status: 'False', message: no node}]}", "wait: no node"),
            ("status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", "ready"),
            ("status: {phase: Succeeded}", "ready"),
            ("status: {phase: Failed}", "fail: it ended with an error"),
            (&format!("status: {{phase: Running, {crashing}}}"), "fail: container app is in CrashLoopBackOff"),
        ],
    );
}

#[test]
fn claims_services_and_definitions() {
    check("v1", "PersistentVolumeClaim", &[("status: {}", "wait: not bound"), ("status: {phase: Bound}", "ready")]);
    check("v1", "Service", &[("spec: {type: LoadBalancer}", "wait: no cluster IP"), ("spec: {}", "ready")]);
    check(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &[
            (
                "status: {conditions: [{type: Established, status: 'False', reason: Installing}]}",
                "wait: not established",
            ),
            ("status: {conditions: [{type: NamesAccepted, status: 'False', message: taken}]}", "fail: taken"),
            ("status: {conditions: [{type: Established, status: 'True'}]}", "ready"),
        ],
    );
}

#[test]
fn any_kind_is_judged_by_its_generation_and_conditions() {
    check(
        "example.com/v1",
        "Deployment",
        &[
            ("status: nonsense", "ready"),
            ("metadata: {deletionTimestamp: now}", "wait: being deleted"),
            (
                "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Stalled, status: 'True'}]}",
                "wait: its controller has not seen the latest change",
            ),
            ("status: {conditions: [{type: Ready, status: Unknown}]}", "wait: Ready is Unknown"),
            ("status: {conditions: [{type: Reconciling, status: 'True', reason: Busy}]}", "wait: Busy"),
            ("status: {conditions: [{type: Stalled, status: 'True', message: bad spec}]}", "fail: bad spec"),
        ],
    );
}

#[test]
fn among_several_objects_a_failure_comes_before_a_wait() {
    let (claim, failed) = (object("v1", "PersistentVolumeClaim", ""), object("v1", "Pod", "status: {phase: Failed}"));
    assert_eq!(judge_all([]), Ready);
    assert_eq!(judge_all([&claim, &claim]), NotReady("PersistentVolumeClaim web: not bound (and 1 more)".into()));
    assert!(matches!(judge_all([&claim, &failed]), Verdict::Failed(_)));
}
