use super::rerun::{self, PERIOD};
use super::same::Referee;
use crate::contestant::{Contestant, Who};
use crate::figures::{Figures, Measure};
use crate::round::{Role, Round, plane};
use crate::usage::cpu;

pub(super) fn run(field: &[&Contestant], figures: &mut Figures) {
    let plane = plane(false);
    let mut referee = Referee::default();
    for contestant in field {
        let round = Round::new(&plane, contestant, Role::Heavy).with_pods();
        let (process, _) = round.start(Some(PERIOD));
        let before = cpu(process.pid());
        round.fill(1);
        figures.record(round.who, Measure::HeavyFirstCpu, cpu(process.pid()) - before);
        referee.compare(&round);

        // The peer would take another minute to show that its reruns cost what its first run does.
        if round.who != Who::Peer {
            let cost = rerun::cost(&round, &process);
            figures.record(round.who, Measure::HeavyRerunCpu, cost.cpu);
            figures.record(round.who, Measure::HeavyRerunCalls, cost.reads + cost.writes);
        }
    }
}
