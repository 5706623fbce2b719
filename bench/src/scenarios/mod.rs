//! The work that contestants are given. Each file is one scenario.

mod crowd;
mod first;
mod heavy;
mod ready;
mod rerun;
mod runner;
mod same;
mod unrelated;

use crate::contestant::{Contestant, Who};
use crate::figures::Figures;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Scenario {
    /// Start, first reconciles and repairs
    First,
    /// Reconciles that change nothing
    Rerun,
    /// A role of some 200 tasks
    Heavy,
    /// 20 new resources
    Twenty,
    /// 1,000 new resources, then one Pod event
    Thousand,
    /// 10,000 resources: new, idle, and edited while they are rerun
    TenThousand,
    /// 50,000 Secrets and Pods that are none of the operator's business
    Unrelated,
    /// Ready checks
    Ready,
}

impl Scenario {
    pub(crate) fn run(self, field: &[Contestant], figures: &mut Figures) {
        let only = |chosen: &[Who]| field.iter().filter(|one| chosen.contains(&one.who)).collect::<Vec<_>>();
        let operators = only(&[Who::Rolecall, Who::Plain, Who::Floor, Who::Kopf, Who::Peer]);
        let rolecall = only(&[Who::Rolecall])[0];
        match self {
            Self::First => first::run(&operators, figures),
            Self::Rerun => rerun::run(field, figures),
            Self::Heavy => heavy::run(&only(&[Who::Rolecall, Who::Plain, Who::Peer]), figures),
            Self::Twenty => crowd::twenty(&operators, figures),
            Self::Thousand => crowd::thousand(&only(&[Who::Rolecall, Who::Plain, Who::Floor, Who::Kopf]), figures),
            Self::TenThousand => crowd::ten_thousand(rolecall, only(&[Who::Floor])[0], figures),
            Self::Unrelated => unrelated::run(rolecall, figures),
            Self::Ready => ready::run(rolecall, figures),
        }
    }
}
