//! Stops writes when leadership ends.

use std::time::Instant;

use parking_lot::Mutex;

/// Open until it is first given a deadline or closed. A deadline holds even if whoever renews it hangs.
#[derive(Default)]
pub struct Fence(Mutex<Option<Instant>>);

impl Fence {
    pub fn allow_until(&self, deadline: Instant) {
        *self.0.lock() = Some(deadline);
    }

    pub fn close(&self) {
        self.allow_until(Instant::now());
    }

    pub fn is_open(&self) -> bool {
        self.0.lock().is_none_or(|deadline| Instant::now() < deadline)
    }
}
