//! What is measured, and what came out.

use std::collections::BTreeMap;

use crate::contestant::Who;

/// In the order of the report's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Measure {
    RerunCpu,
    RerunReads,
    RerunWrites,
    FirstTime,
    FirstCpu,
    FirstReads,
    FirstWrites,
    FirstDiscovery,
    RepairTime,
    StartTime,
    BatchTime(usize),
    BatchCpu(usize),
    BatchPss(usize),
    PodEventLists,
    IdleCpu,
    BusyEditTime,
    BusyPss,
    UnrelatedPss,
    HeavyFirstCpu,
    HeavyRerunCpu,
    HeavyRerunCalls,
    ReadyTime(Check),
    WaitingCpu(Check),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Check {
    Auto,
    Script,
}

impl Check {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Script => "script",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Seconds,
    MiB,
    Percent,
    Count,
}

impl Measure {
    pub(crate) fn label(self) -> String {
        self.describe().0
    }

    fn describe(self) -> (String, Unit) {
        let (label, unit) = match self {
            Self::RerunCpu => ("Rerun that changes nothing: CPU", Unit::Seconds),
            Self::RerunReads => ("Rerun: API reads", Unit::Count),
            Self::RerunWrites => ("Rerun: API writes", Unit::Count),
            Self::FirstTime => ("First reconcile: time to status, median", Unit::Seconds),
            Self::FirstCpu => ("First reconcile: CPU", Unit::Seconds),
            Self::FirstReads => ("First reconcile: API reads", Unit::Count),
            Self::FirstWrites => ("First reconcile: API writes", Unit::Count),
            Self::FirstDiscovery => ("First reconcile: discovery calls", Unit::Count),
            Self::RepairTime => ("Repairing a deleted Service, median", Unit::Seconds),
            Self::StartTime => ("Start to ready, median", Unit::Seconds),
            Self::BatchTime(count) => (&*format!("{} new CRs: time", digits(count as f64)), Unit::Seconds),
            Self::BatchCpu(count) => (&*format!("{} new CRs: CPU", digits(count as f64)), Unit::Seconds),
            Self::BatchPss(count) => (&*format!("{} new CRs: peak PSS", digits(count as f64)), Unit::MiB),
            Self::PodEventLists => ("One Pod event that 1,000 CRs have read: lists", Unit::Count),
            Self::IdleCpu => ("10,000 idle CRs: share of a core", Unit::Percent),
            Self::BusyEditTime => ("An edit while 10,000 CRs are rerun, 99th percentile", Unit::Seconds),
            Self::BusyPss => ("10,000 CRs rerun after a restart: peak PSS", Unit::MiB),
            Self::UnrelatedPss => ("50,000 unrelated Secrets and Pods: more PSS", Unit::MiB),
            Self::HeavyFirstCpu => ("Heavy role, first reconcile: CPU", Unit::Seconds),
            Self::HeavyRerunCpu => ("Heavy role, rerun: CPU", Unit::Seconds),
            Self::HeavyRerunCalls => ("Heavy role, rerun: API calls", Unit::Count),
            Self::ReadyTime(check) => (&*format!("Last Pod to Ready, median ({})", check.name()), Unit::Seconds),
            Self::WaitingCpu(check) => {
                (&*format!("1,000 CRs that wait: share of a core ({})", check.name()), Unit::Percent)
            }
        };
        (label.to_owned(), unit)
    }

    pub(crate) fn show(self, value: f64) -> String {
        match self.describe().1 {
            Unit::Seconds if value < 1.0 => format!("{} ms", digits(value * 1000.0)),
            Unit::Seconds => format!("{} s", digits(value)),
            Unit::MiB => format!("{} MiB", digits(value)),
            Unit::Percent => format!("{}%", digits(value)),
            Unit::Count => digits(value),
        }
    }
}

/// Three significant digits, with at most three decimals.
pub(crate) fn digits(value: f64) -> String {
    let step = 10_f64.powf(value.abs().log10().floor() - 2.0).max(0.001);
    let rounded = (value / step).round() * step;
    if rounded >= 1000.0 {
        return format!("{},{:03}", rounded as u64 / 1000, rounded as u64 % 1000);
    }
    format!("{rounded:.3}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub(crate) fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent).div_ceil(100) - 1]
}

#[derive(Default)]
pub(crate) struct Figures(pub(crate) BTreeMap<Measure, BTreeMap<Who, f64>>);

impl Figures {
    pub(crate) fn record(&mut self, who: Who, measure: Measure, value: f64) {
        eprintln!("{:>28}  {}: {}", who.name(), measure.label(), measure.show(value));
        self.0.entry(measure).or_default().insert(who, value);
    }

    pub(crate) fn get(&self, who: Who, measure: Measure) -> Option<f64> {
        self.0.get(&measure)?.get(&who).copied()
    }
}
