use std::fmt::Debug;
use std::time::{Duration, Instant};

use crate::pause;

const DEADLINE: Duration = Duration::from_secs(60);

/// Looks until `probe` gives `Ok`. After a minute it fails the test with the last `Err`.
#[track_caller]
pub(super) fn retry<T>(what: &str, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        let late = start.elapsed() > DEADLINE;
        match probe() {
            Ok(value) => return value,
            Err(last) if late => panic!("timed out waiting for {what}{last}"),
            Err(_) => pause(start),
        }
    }
}

/// Waits until `probe` holds, and fails the test if it does not within a minute.
#[track_caller]
pub fn eventually(what: &str, mut probe: impl FnMut() -> bool) {
    eventually_some(what, || probe().then_some(()));
}

/// Waits until `probe` finds something, and returns it.
#[track_caller]
pub fn eventually_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    retry(what, || probe().ok_or_else(String::new))
}

/// Waits until `probe` gives `expected`. A failure shows what it gave instead.
#[track_caller]
pub fn eventually_eq<T: PartialEq<E> + Debug, E: Debug>(mut probe: impl FnMut() -> T, expected: E) {
    retry(&format!("{expected:?}"), || match probe() {
        found if found == expected => Ok(()),
        found => Err(format!("; the last look gave {found:?}")),
    });
}
