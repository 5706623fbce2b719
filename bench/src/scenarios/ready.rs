use std::thread::sleep;
use std::time::{Duration, Instant};

use testbed::{Json, Plane, condition, eventually_some, json};

use crate::contestant::Contestant;
use crate::figures::{Check, Figures, Measure, percentile};
use crate::round::{Role, Round, in_parallel, name, plane};
use crate::usage::{percent_of_core, settle};

pub(super) fn run(contestant: &Contestant, figures: &mut Figures) {
    for check in [Check::Auto, Check::Script] {
        figures.record(contestant.who, Measure::ReadyTime(check), latency(&round(&plane(true), contestant, check)));
        figures.record(contestant.who, Measure::WaitingCpu(check), waiting(&round(&plane(false), contestant, check)));
    }
}

fn round<'a>(plane: &'a Plane, contestant: &'a Contestant, check: Check) -> Round<'a> {
    let mut round = Round::new(plane, contestant, Role::Memcached);
    round.watches = format!("ready-{}", check.name());
    round
}

fn ready_is(status: &str) -> impl Fn(&Json) -> bool {
    move |resource| condition(resource, "Ready")["status"] == status && resource["status"]["pods"].is_string()
}

/// From the Pod's status, through the real ReplicaSet and Deployment controllers, to the resource's condition.
fn latency(round: &Round) -> f64 {
    let _process = round.start(None);
    let time = |index| {
        round.create(index, 1);
        round.seen_at(index, ready_is("False"));
        let selected = format!("{}?labelSelector=instance={}", round.collection("pods"), name(index));
        let pod = eventually_some("a Pod", || round.api.list(&selected).unwrap().pop());
        let path = round.path("pods", &format!("{}/status", pod["metadata"]["name"].as_str().unwrap()));
        sleep(Duration::from_millis(200));

        let started = Instant::now();
        let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        round.api.patch(&path, &json!({"status": ready})).unwrap();
        (round.seen_at(index, ready_is("True")) - started).as_secs_f64()
    };
    percentile((0..21).map(time).collect(), 50)
}

/// With no controllers, no Deployment ever becomes available.
fn waiting(round: &Round) -> f64 {
    let (process, _) = round.start(None);
    in_parallel(1000, |index| drop(round.create(index, 1)));
    for index in 0..1000 {
        round.seen_at(index, ready_is("False"));
    }
    settle(process.pid());
    percent_of_core(process.pid(), Duration::from_secs(15))
}
