use std::thread::sleep;
use std::time::{Duration, Instant};

use testbed::OperatorProcess;

use super::same::Referee;
use crate::contestant::{Contestant, Who};
use crate::figures::{Figures, Measure, percentile};
use crate::round::{Role, Round, plane};
use crate::usage::{cpu, percent_of_core, settle, with_peak_pss};

pub(super) fn twenty(field: &[&Contestant], figures: &mut Figures) {
    let plane = plane(false);
    let mut referee = Referee::default();
    for contestant in field {
        let round = Round::new(&plane, contestant, Role::Memcached).with_pods();
        batch(&round, 20, figures);
        referee.compare(&round);
    }
}

pub(super) fn thousand(field: &[&Contestant], figures: &mut Figures) {
    let mut referee = Referee::default();
    for contestant in field {
        let plane = plane(false);
        let round = Round::new(&plane, contestant, Role::Memcached).with_pods();
        let process = batch(&round, 1000, figures);
        referee.compare(&round);
        if !matches!(round.who, Who::Rolecall | Who::Floor) {
            continue;
        }
        let (calls_before, runs_before) = (round.calls().len(), process.reconciles());
        round.create_pod("cache-d", "memcached");
        testbed::eventually("every resource to run again", || process.reconciles() >= runs_before + 1000);
        let lists = round.calls()[calls_before..].iter().filter(|call| call.verb == "list").count();
        figures.record(round.who, Measure::PodEventLists, lists as f64);
    }
}

pub(super) fn ten_thousand(contestant: &Contestant, floor: &Contestant, figures: &mut Figures) {
    const COUNT: usize = 10_000;
    const EDITS: usize = 300;
    batch(&Round::new(&plane(false), floor, Role::Memcached).with_pods(), COUNT, figures);
    let plane = plane(false);
    let round = Round::new(&plane, contestant, Role::Memcached).with_pods();
    let process = batch(&round, COUNT, figures);
    figures.record(round.who, Measure::IdleCpu, percent_of_core(process.pid(), Duration::from_secs(15)));
    drop(process);

    // The hardest reruns: after a restart nothing is remembered, and with this period they never end.
    let (process, _) = round.start(Some(Duration::from_secs(1)));
    let edit = |index| {
        sleep(Duration::from_millis(50));
        let (index, started) = (index * (COUNT / EDITS), Instant::now());
        round.resize(index, 4);
        (round.status_at(index, 4) - started).as_secs_f64()
    };
    let (times, peak) = with_peak_pss(process.pid(), || {
        let times = (0..EDITS).map(edit).collect();
        while process.reconciles() < 3 * COUNT as u64 {
            sleep(Duration::from_secs(1));
        }
        times
    });
    figures.record(round.who, Measure::BusyEditTime, percentile(times, 99));
    figures.record(round.who, Measure::BusyPss, peak);
}

fn batch(round: &Round, count: usize, figures: &mut Figures) -> OperatorProcess {
    let (process, _) = round.start(None);
    let pid = process.pid();
    let before = cpu(pid);
    let (time, peak) = with_peak_pss(pid, || {
        let time = round.fill(count);
        settle(pid);
        time
    });
    figures.record(round.who, Measure::BatchTime(count), time);
    figures.record(round.who, Measure::BatchCpu(count), cpu(pid) - before);
    figures.record(round.who, Measure::BatchPss(count), peak);
    process
}
