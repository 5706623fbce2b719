use std::time::{Duration, Instant};

use super::same::Referee;
use crate::contestant::Contestant;
use crate::figures::{Figures, Measure, percentile};
use crate::round::{Role, Round, Seen, name, plane};
use crate::usage::{cpu, settle};

/// Between two samples, so that each finds the contestant and the server at rest.
const BREATH: Duration = Duration::from_millis(30);

pub(super) fn run(field: &[&Contestant], figures: &mut Figures) {
    let plane = plane(false);
    let mut referee = Referee::default();
    // A server is slow for its first requests of each kind, which would count against whoever goes first.
    let warm_up = Round::new(&plane, field[0], Role::Memcached).with_pods();
    let running = warm_up.start(None);
    warm_up.fill(100);
    drop(running);

    for contestant in field {
        let round = Round::new(&plane, contestant, Role::Memcached).with_pods();
        let starts = (0..7).map(|_| round.start(None).1).collect();
        figures.record(round.who, Measure::StartTime, percentile(starts, 50));

        let (process, _) = round.start(None);
        round.fill(1);
        settle(process.pid());
        referee.compare(&round);
        first_reconciles(&round, process.pid(), figures);
        repairs(&round, process.pid(), figures);
    }
}

fn first_reconciles(round: &Round, pid: u32, figures: &mut Figures) {
    let count = round.who.samples(60, 3);
    let (cpu_before, calls_before) = (cpu(pid), round.calls().len());
    let time = |index| {
        let started = Instant::now();
        round.create(index, 3);
        let took = round.status_at(index, 3) - started;
        rest(round, pid);
        took.as_secs_f64()
    };
    figures.record(round.who, Measure::FirstTime, percentile((1..=count).map(time).collect(), 50));
    settle(pid);
    figures.record(round.who, Measure::FirstCpu, (cpu(pid) - cpu_before) / count as f64);

    let calls = round.calls().split_off(calls_before);
    let writes = calls.iter().filter(|call| call.is_write()).count();
    let discovery = calls.iter().filter(|call| call.resource.is_empty()).count();
    figures.record(round.who, Measure::FirstReads, (calls.len() - writes - discovery) as f64 / count as f64);
    figures.record(round.who, Measure::FirstWrites, writes as f64 / count as f64);
    figures.record(round.who, Measure::FirstDiscovery, discovery as f64 / count as f64);
}

fn repairs(round: &Round, pid: u32, figures: &mut Figures) {
    let services = Seen::follow(round.api, round.collection("services"));
    let time = |index| {
        let path = round.path("services", &name(index));
        let old = round.api.get(&path).unwrap()["metadata"]["uid"].take();
        let started = Instant::now();
        round.api.delete(&path).unwrap();
        let took = services.when(&name(index), |service| service["metadata"]["uid"] != old) - started;
        rest(round, pid);
        took.as_secs_f64()
    };
    figures.record(round.who, Measure::RepairTime, percentile((0..round.who.samples(21, 3)).map(time).collect(), 50));
}

fn rest(round: &Round, pid: u32) {
    if round.who == crate::contestant::Who::Peer { settle(pid) } else { std::thread::sleep(BREATH) }
}
