//! The shared runtime, and ways to end what runs on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::{Error, Result};

/// The one runtime of the process. It carries every connection, watch and server, and starts on first use.
pub fn runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(2).thread_name("network").enable_all().build().expect("two threads can be started")
    });
    RUNTIME.handle()
}

/// Runs until it ends or is dropped.
pub(crate) struct Task(AbortHandle);

impl Task {
    pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(runtime().spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[derive(Clone, Default)]
pub(crate) struct Cancel(Arc<(AtomicBool, Notify)>);

impl Cancel {
    pub(crate) fn cancel(&self) {
        self.0.0.store(true, Ordering::SeqCst);
        self.0.1.notify_waiters();
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.0.load(Ordering::SeqCst) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) async fn cancelled(&self) {
        let notified = self.0.1.notified();
        if self.check().is_ok() {
            notified.await;
        }
    }

    pub(crate) fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        runtime().block_on(async {
            tokio::select! {
                biased;
                () = self.cancelled() => Err(Error::Cancelled),
                result = work => result,
            }
        })
    }
}
