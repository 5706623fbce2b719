//! How long a resource must wait: after failures, and when it keeps retriggering itself.

use std::time::{Duration, Instant};

/// Runs take microseconds, so without a floor the first retries would come as a burst.
const MIN_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(1000);
const RETRY_SPACING: Duration = Duration::from_millis(100);
const RETRY_BURST: u32 = 100;

/// An event this long after the last run that wrote something is news, not an echo.
const CALM: Duration = Duration::from_secs(10);
const FIRST_SLOWDOWN: Duration = Duration::from_millis(250);

/// The wait after `failures` in a row.
pub(crate) fn backoff(failures: u32) -> Duration {
    doubled(Duration::from_millis(5), failures.saturating_sub(1)).clamp(MIN_BACKOFF, MAX_BACKOFF)
}

fn doubled(first: Duration, times: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times))
}

/// The retries that all resources of one watch share: ten a second, after a burst of a hundred.
#[derive(Default)]
pub(crate) struct RetryBudget {
    refilled_at: Option<Instant>,
}

impl RetryBudget {
    /// Takes one retry, and returns how long it must wait.
    pub(crate) fn take(&mut self, now: Instant) -> Duration {
        let refilled_at = self.refilled_at.map_or(now, |at| at.max(now)) + RETRY_SPACING;
        self.refilled_at = Some(refilled_at);
        (refilled_at - now).saturating_sub(RETRY_SPACING * RETRY_BURST)
    }
}

/// The ways in which one run can lead to the next. Each is slowed by itself, so that a role which
/// stamps the time on an object in every run still repairs a deleted one at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Echo {
    OwnUpdate,
    ForeignUpdate,
    Deletion,
    Read,
}

impl Echo {
    /// Runs in a row that go at full speed. Some roles advance by a step in each.
    fn allowance(self) -> u8 {
        match self {
            Self::OwnUpdate | Self::ForeignUpdate => 10,
            Self::Deletion | Self::Read => 50,
        }
    }

    /// A long rollout looks like a loop to a role that reports on its Pods, and that report must not fall far behind.
    fn longest_delay(self) -> Duration {
        Duration::from_secs(if self == Self::Read { 5 } else { 30 })
    }
}

/// Counts the runs in a row that an event started and that wrote something in turn.
#[derive(Default)]
pub(crate) struct Streaks {
    counts: [u8; 4],
    running: bool,
    last_wrote: Option<Instant>,
}

impl Streaks {
    /// How long an event that arrives now is held back.
    pub(crate) fn delay(&mut self, echo: Echo, now: Instant) -> Duration {
        if !self.running && self.last_wrote.is_some_and(|end| now.saturating_duration_since(end) > CALM) {
            self.counts = [0; 4];
        }
        match self.counts[echo as usize].checked_sub(echo.allowance()) {
            Some(excess) => doubled(FIRST_SLOWDOWN, excess.into()).min(echo.longest_delay()),
            None => Duration::ZERO,
        }
    }

    pub(crate) fn run_started(&mut self) {
        self.running = true;
    }

    /// `echoes` are what started the run.
    pub(crate) fn run_ended(&mut self, echoes: impl Iterator<Item = Echo>, wrote: bool, now: Instant) {
        self.running = false;
        if !wrote {
            return;
        }
        let before = self.counts;
        for echo in echoes {
            self.counts[echo as usize] = before[echo as usize].saturating_add(1);
        }
        self.last_wrote = Some(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_between_its_floor_and_its_ceiling() {
        let millis = [1, 7, 8, 9, 18, 19, u32::MAX].map(|failures| backoff(failures).as_millis());
        assert_eq!(millis, [500, 500, 640, 1280, 655_360, 1_000_000, 1_000_000]);
    }

    #[test]
    fn retries_are_spaced_out_after_a_burst() {
        let (mut budget, now) = (RetryBudget::default(), Instant::now());
        let waits: Vec<_> = (0..102).map(|_| budget.take(now).as_millis()).collect();
        assert_eq!(waits[99..], [0, 100, 200]);
        assert_eq!(budget.take(now + Duration::from_secs(60)), Duration::ZERO);
    }

    #[test]
    fn a_loop_is_slowed_more_and_more_and_forgiven_after_a_calm() {
        let (mut streaks, mut now) = (Streaks::default(), Instant::now());
        let mut delays = Vec::new();
        for _ in 0..300 {
            let delay = streaks.delay(Echo::ForeignUpdate, now);
            delays.push(delay.as_millis());
            now += delay;
            streaks.run_started();
            streaks.run_ended([Echo::ForeignUpdate; 2].into_iter(), true, now);
        }
        assert_eq!(delays[9..13], [0, 250, 500, 1000]);
        assert_eq!(delays[299], 30_000);
        assert_eq!(streaks.delay(Echo::Deletion, now), Duration::ZERO);
        streaks.run_ended([].into_iter(), false, now + CALM * 2);
        assert_eq!(streaks.delay(Echo::ForeignUpdate, now + CALM * 2), Duration::ZERO);
    }
}
