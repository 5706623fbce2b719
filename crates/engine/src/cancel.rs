//! Ending a run, or one task, from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// A token that all its clones share. Once cancelled, it stays so.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Default)]
struct Shared {
    cancelled: AtomicBool,
    callbacks: Mutex<Callbacks>,
    wake: Condvar,
}

#[derive(Default)]
struct Callbacks {
    next_id: u64,
    waiting: Vec<(u64, Box<dyn FnOnce() + Send>)>,
}

/// The error of a wait that was cut short. It converts to a [`Failure`](crate::Failure).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

/// Withdraws its callback when dropped.
#[must_use = "the callback is withdrawn when this is dropped"]
pub struct OnCancel {
    token: Cancel,
    id: u64,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn cancel(&self) {
        let waiting = {
            let mut callbacks = self.0.callbacks.lock();
            self.0.cancelled.store(true, Ordering::SeqCst);
            std::mem::take(&mut callbacks.waiting)
        };
        self.0.wake.notify_all();
        waiting.into_iter().for_each(|(_, callback)| callback());
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    pub fn sleep(&self, duration: Duration) -> Result<(), Cancelled> {
        let deadline = Instant::now().checked_add(duration);
        let mut guard = self.0.callbacks.lock();
        while !self.is_cancelled() {
            match deadline {
                Some(deadline) if self.0.wake.wait_until(&mut guard, deadline).timed_out() => break,
                Some(_) => {}
                None => self.0.wake.wait(&mut guard),
            }
        }
        self.check()
    }

    /// Calls `work` with a token that fires with this one, or after `limit`. Also tells whether the time ran out.
    pub(crate) fn within<T>(&self, limit: Duration, work: impl FnOnce(&Self) -> T) -> (T, bool) {
        let (inner, finished) = (Self::new(), Self::new());
        let _link = self.on_cancel({
            let inner = inner.clone();
            move || inner.cancel()
        });
        std::thread::scope(|scope| {
            let timer = scope.spawn(|| finished.sleep(limit).inspect(|()| inner.cancel()).is_ok());
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&inner)));
            finished.cancel();
            (result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)), timer.join().unwrap_or_default())
        })
    }

    /// Calls `callback` on the cancelling thread, or here and now if that has happened already.
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) -> OnCancel {
        let mut callbacks = self.0.callbacks.lock();
        let id = callbacks.next_id;
        callbacks.next_id += 1;
        if self.is_cancelled() {
            drop(callbacks);
            callback();
        } else {
            callbacks.waiting.push((id, Box::new(callback)));
        }
        OnCancel { token: self.clone(), id }
    }
}

impl Drop for OnCancel {
    fn drop(&mut self) {
        self.token.0.callbacks.lock().waiting.retain(|(id, _)| *id != self.id);
    }
}
