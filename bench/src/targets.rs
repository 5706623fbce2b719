//! What rolecall, with `followReads`, is meant to reach.

use crate::contestant::Who;
use crate::figures::{Check, Figures, Measure, digits};

enum Goal {
    AtMost(f64),
    TimesLessThan(f64, Who),
    AtMostTimes(f64, Who),
    /// At most so many times another of rolecall's own figures.
    GrowsFrom(f64, Measure),
}

const TARGETS: &[(Measure, Goal)] = &[
    (Measure::RerunCpu, Goal::TimesLessThan(5000.0, Who::Peer)),
    (Measure::RerunCpu, Goal::TimesLessThan(1000.0, Who::Runner)),
    (Measure::RerunCpu, Goal::TimesLessThan(12.0, Who::Kopf)),
    (Measure::RerunCpu, Goal::AtMostTimes(3.0, Who::Floor)),
    (Measure::RerunReads, Goal::AtMost(0.0)),
    (Measure::RerunWrites, Goal::AtMost(0.0)),
    (Measure::FirstWrites, Goal::AtMost(3.0)),
    (Measure::FirstDiscovery, Goal::AtMost(0.0)),
    (Measure::FirstTime, Goal::AtMostTimes(1.3, Who::Floor)),
    (Measure::StartTime, Goal::AtMost(0.05)),
    (Measure::BatchPss(20), Goal::TimesLessThan(15.0, Who::Peer)),
    (Measure::BatchTime(1000), Goal::AtMostTimes(1.3, Who::Floor)),
    (Measure::BatchCpu(1000), Goal::TimesLessThan(8.0, Who::Kopf)),
    (Measure::BatchPss(10_000), Goal::AtMost(150.0)),
    (Measure::BatchPss(10_000), Goal::GrowsFrom(10.0, Measure::BatchPss(1000))),
    (Measure::BatchTime(10_000), Goal::GrowsFrom(10.0, Measure::BatchTime(1000))),
    (Measure::BusyEditTime, Goal::AtMost(1.0)),
    (Measure::IdleCpu, Goal::AtMost(0.5)),
    (Measure::UnrelatedPss, Goal::AtMost(30.0)),
    (Measure::PodEventLists, Goal::AtMost(1.0)),
    (Measure::ReadyTime(Check::Auto), Goal::AtMost(0.1)),
    (Measure::ReadyTime(Check::Script), Goal::AtMost(0.1)),
    (Measure::WaitingCpu(Check::Auto), Goal::AtMost(1.0)),
    (Measure::WaitingCpu(Check::Script), Goal::AtMost(1.0)),
];

/// For each target whose figures were measured: its label, the goal, what was found, and whether that is enough.
pub(crate) fn judge(figures: &Figures) -> Vec<[String; 4]> {
    let row = |(measure, goal): &(Measure, Goal)| {
        let ours = figures.get(Who::Rolecall, *measure)?;
        let at_most = |limit: f64, base: f64, name: &str| {
            (format!("at most {limit} times {name}"), format!("{} times", digits(ours / base)), ours <= limit * base)
        };
        let (wanted, found, held) = match *goal {
            Goal::AtMost(limit) => (format!("at most {}", measure.show(limit)), measure.show(ours), ours <= limit),
            Goal::TimesLessThan(factor, who) => {
                let ratio = figures.get(who, *measure)? / ours;
                let wanted = format!("{} times less than {}", digits(factor), who.name());
                (wanted, format!("{} times", digits(ratio)), ratio >= factor)
            }
            Goal::AtMostTimes(limit, who) => at_most(limit, figures.get(who, *measure)?, who.name()),
            Goal::GrowsFrom(limit, base) => at_most(limit, figures.get(Who::Rolecall, base)?, "that for 1,000"),
        };
        Some([measure.label(), wanted, found, if held { "held" } else { "**missed**" }.to_owned()])
    };
    TARGETS.iter().filter_map(row).collect()
}
