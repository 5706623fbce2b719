//! When `--once` has seen enough.

use std::collections::HashSet;
use std::time::Duration;

use operator::explain::Outcome;
use testbed::{Json, condition};

use super::board::{Board, History};
use crate::Result;
use crate::bench::Bench;

/// Long enough for one step to set off the next.
const CALM: Duration = Duration::from_millis(600);
/// A failure may pass once something else is in place. It counts when it has come back often, and nothing else moves.
const FAILURES: u32 = 3;
const CALM_AFTER_FAILURE: Duration = Duration::from_secs(2);

pub(super) enum Verdict {
    /// This many resources did.
    Settled(usize),
    Waiting(String),
    Failed(String),
}

/// `collections` are the paths that the board shows.
pub(super) fn judge(
    bench: &Bench,
    board: &Board,
    collections: &HashSet<String>,
    remaining: Duration,
) -> Result<Verdict> {
    let mut waiting = None;
    for (label, row) in &board.rows {
        // Some roles end every run by asking for another, much later.
        let runs_again_soon =
            || bench.with_operator(|operator| operator.next_due()).flatten().is_some_and(|due| due <= remaining);
        match of_resource(&row.object, board.histories.get(label), runs_again_soon) {
            Verdict::Failed(why)
                if remaining.is_zero() || (board.quiet_for() > CALM_AFTER_FAILURE && bench.node.is_idle()) =>
            {
                return Ok(Verdict::Failed(format!("{label} failed: {why}")));
            }
            Verdict::Failed(why) | Verdict::Waiting(why) => waiting = waiting.or(Some(format!("{label}: {why}"))),
            Verdict::Settled(_) => {}
        }
    }
    if let Some(why) = waiting {
        return Ok(Verdict::Waiting(why));
    }
    if board.quiet_for() < CALM {
        return Ok(Verdict::Waiting("every run changes something, and sets off the next".into()));
    }
    if let Some(motion) = bench.motion("")? {
        return Ok(Verdict::Waiting(motion));
    }

    // On a busy machine the board may lag behind the server.
    let version = |object: &Json| object["metadata"]["resourceVersion"].to_string();
    let shown: HashSet<String> = board.rows.values().map(|row| version(&row.object)).collect();
    for path in collections {
        if !bench.plane.api().list(path)?.iter().all(|object| shown.contains(&version(object))) {
            return Ok(Verdict::Waiting("the resources keep changing".into()));
        }
    }
    Ok(match board.rows.len() {
        0 => Verdict::Failed("no sample is of a kind that watches.yaml names, with the labels that it selects".into()),
        count => Verdict::Settled(count),
    })
}

fn of_resource(object: &Json, history: Option<&History>, runs_again_soon: impl Fn() -> bool) -> Verdict {
    let Some(history) = history else { return Verdict::Waiting("its first run has not finished".into()) };
    let message = |condition: &Json| {
        condition["message"].as_str().or(condition["reason"].as_str()).unwrap_or_default().to_owned()
    };
    let (ready, stalled) = (condition(object, "Ready"), condition(object, "Stalled"));
    match history.outcome {
        Outcome::Failed => {
            let why = history.messages.first().cloned().unwrap_or_default();
            if history.failures_in_a_row >= FAILURES { Verdict::Failed(why) } else { Verdict::Waiting(why) }
        }
        _ if stalled["status"] == "True" => Verdict::Failed(message(stalled)),
        _ if !ready.is_null() && ready["status"] != "True" => {
            Verdict::Waiting(format!("not Ready: {}", message(ready)))
        }
        Outcome::Requeued if runs_again_soon() => Verdict::Waiting("its role keeps asking for another run".into()),
        _ => Verdict::Settled(1),
    }
}
