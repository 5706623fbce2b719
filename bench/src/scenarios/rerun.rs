use std::thread::sleep;
use std::time::Duration;

use testbed::OperatorProcess;

use super::runner;
use super::same::Referee;
use crate::contestant::{Contestant, Who};
use crate::figures::{Figures, Measure};
use crate::round::{Role, Round, plane};
use crate::usage::cpu;

pub(super) const PERIOD: Duration = Duration::from_millis(500);
const WINDOW: Duration = Duration::from_secs(8);

/// What one run costs.
pub(super) struct Cost {
    pub(super) cpu: f64,
    pub(super) reads: f64,
    pub(super) writes: f64,
}

pub(super) fn run(field: &[Contestant], figures: &mut Figures) {
    let plane = plane(false);
    let mut referee = Referee::default();
    for contestant in field {
        let round = Round::new(&plane, contestant, Role::Memcached).with_pods();
        let cost = if round.who == Who::Runner {
            runner::cost(&round, &contestant.program)
        } else {
            let (process, _) = round.start(Some(PERIOD));
            round.fill(round.who.samples(20, 1));
            cost(&round, &process)
        };
        referee.compare(&round);
        figures.record(round.who, Measure::RerunCpu, cost.cpu);
        figures.record(round.who, Measure::RerunReads, cost.reads);
        figures.record(round.who, Measure::RerunWrites, cost.writes);
    }
}

/// Watches periodic reruns for a window of time; for the peer, from the end of one run to the end of three more.
pub(super) fn cost(round: &Round, process: &OperatorProcess) -> Cost {
    let await_runs = |count| {
        while process.reconciles() < count {
            sleep(Duration::from_millis(100));
        }
    };
    if round.who == Who::Peer {
        await_runs(1)
    } else {
        sleep(PERIOD * 4)
    }
    let (calls_before, runs_before, cpu_before) = (round.calls().len(), process.reconciles(), cpu(process.pid()));
    if round.who == Who::Peer {
        await_runs(runs_before + 3)
    } else {
        sleep(WINDOW)
    }
    let (spent, runs) = (cpu(process.pid()) - cpu_before, process.reconciles() - runs_before);
    Cost::of(round, spent, calls_before, runs)
}

impl Cost {
    pub(super) fn of(round: &Round, cpu: f64, calls_before: usize, runs: u64) -> Self {
        let calls = round.calls().split_off(calls_before);
        let writes = calls.iter().filter(|call| call.is_write()).count();
        let each = |total: f64| total / runs as f64;
        Self { cpu: each(cpu), reads: each((calls.len() - writes) as f64), writes: each(writes as f64) }
    }
}
