//! The things that can go wrong in one scenario, and the order in which they are tried.

use std::collections::BTreeSet;
use std::fmt;

use sha2::{Digest, Sha256};

use super::damage::Damage;
use super::state::Traffic;
use super::{Fault, Request, Target};

/// Later reads of one sort only repeat what the first ones showed.
const READS_OF_A_SORT: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Trial {
    Request(Target, Fault),
    /// As a step begins, the events of one kind are held back, or those of all if its plural is empty. Every resource
    /// is run meanwhile, on what the operator remembers.
    Events {
        step: usize,
        plural: String,
        fate: Fate,
    },
    /// The same after a step, with a dependent damaged as well.
    Drift {
        step: usize,
        damage: Damage,
        fate: Fate,
    },
}

/// What becomes of held events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Late,
    /// Their watches expire.
    Lost,
    /// The operator is restarted.
    Unseen,
}

const FATES: [Fate; 3] = [Fate::Late, Fate::Lost, Fate::Unseen];

/// The families take turns, so that any first few trials are a fair sample. `damages` has an entry for each step.
pub(super) fn all(clean: &[Traffic; 2], damages: &[Vec<Damage>], seed: u64) -> Vec<Trial> {
    let (mut crashes, mut answers, mut events, mut drifts) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (request, count) in &clean[0].requests {
        let count = clean[1].requests.get(request).map_or(0, |other| *other.min(count));
        for earlier in 0..if request.is_write() { count } else { count.min(READS_OF_A_SORT) } {
            let trial = |fault| Trial::Request(Target { request: request.clone(), earlier }, fault);
            if request.is_write() {
                crashes.extend([Fault::CrashBefore, Fault::CrashAfter].map(trial));
            }
            answers.extend(wrong_answers(request).iter().copied().map(trial));
        }
    }
    let watched = clean[0].requests.keys().filter(|request| request.verb == "watch");
    let plurals: BTreeSet<&str> = watched.map(|request| request.plural.as_str()).chain([""]).collect();
    for step in 0..damages.len() {
        for plural in &plurals {
            events.extend([Fate::Late, Fate::Lost].map(|fate| Trial::Events { step, plural: (*plural).into(), fate }));
        }
    }
    if let Some((step, damages)) = damages.iter().enumerate().max_by_key(|(_, damages)| damages.len()) {
        for damage in damages {
            drifts.extend(FATES.map(|fate| Trial::Drift { step, damage: damage.clone(), fate }));
        }
    }

    // How many requests a play takes varies, and a shuffle would let that reorder all the other trials.
    let rank = |trial: &Trial| Sha256::digest(format!("{seed} {trial}")).to_vec();
    let mut trials = Vec::new();
    for (family, mut members) in [drifts, crashes, events, answers].into_iter().enumerate() {
        members.sort_by_cached_key(rank);
        trials.extend(members.into_iter().enumerate().map(|(turn, trial)| ((turn, family), trial)));
    }
    trials.sort_by_key(|(order, _)| *order);
    trials.into_iter().map(|(_, trial)| trial).collect()
}

fn wrong_answers(request: &Request) -> &'static [Fault] {
    match request.verb {
        // To a create, 409 would say that the object exists, and a server does not lie.
        "create" => &[Fault::Refuse(429), Fault::Refuse(500), Fault::FailAfter, Fault::Silence],
        _ if request.is_write() => {
            &[Fault::Refuse(409), Fault::Refuse(429), Fault::Refuse(500), Fault::FailAfter, Fault::Silence]
        }
        _ => &[Fault::Refuse(500), Fault::Silence, Fault::Stall],
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(target, Fault::CrashBefore) => write!(f, "a crash before {target}"),
            Self::Request(target, Fault::CrashAfter) => write!(f, "a crash after {target}"),
            Self::Request(target, Fault::Refuse(code)) => write!(f, "{target} is refused with {code}"),
            Self::Request(target, Fault::FailAfter) => write!(f, "{target} is carried out, but answered with 500"),
            Self::Request(target, Fault::Silence) => write!(f, "{target} is never answered"),
            Self::Request(target, Fault::Stall) => write!(f, "the answer to {target} stops after its head"),
            Self::Events { step, plural, fate } => {
                let kinds = if plural.is_empty() { "all kinds" } else { plural };
                write!(f, "in step {step}, events of {kinds} {fate}")
            }
            Self::Drift { step, damage, fate } => write!(f, "after step {step}, {damage} and events {fate}"),
        }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Late => "come late",
            Self::Lost => "are lost to a 410",
            Self::Unseen => "are lost to a restart",
        })
    }
}
