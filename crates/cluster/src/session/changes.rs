//! Waits for something to change, rather than for a fixed time.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Session;
use crate::task::{Cancel, Task};
use crate::watch::{Step, Watcher};
use crate::{At, Query, Result};

/// Lets a burst of events count as one.
const SETTLE: Duration = Duration::from_millis(10);

/// A watch of its own on some objects, until it is dropped.
pub struct Changes {
    changed: Arc<Notify>,
    cancel: Cancel,
    _task: Task,
}

impl Session {
    pub fn changes(&self, query: Query<'_>) -> Changes {
        let changed = Arc::new(Notify::new());
        let (client, notify) = (self.client.clone(), changed.clone());
        let (resource, namespace) = (query.resource.clone(), query.namespace.to_owned());
        let watcher = Watcher::metadata(&client, query);
        let task = Task::spawn(async move {
            let (Ok(watcher), Ok(true)) = (watcher, client.may_watch(&resource, &namespace).await) else { return };
            let steps = watcher.run(|step| {
                match step {
                    Step::Failed(error) if matches!(error.code(), Some(400..=405)) => return ControlFlow::Break(()),
                    Step::Object(..) | Step::Listed => notify.notify_one(),
                    _ => {}
                }
                ControlFlow::Continue(())
            });
            steps.await;
        });
        Changes { changed, cancel: self.cancel.clone(), _task: task }
    }

    pub fn changes_to(&self, at: At<'_>) -> Changes {
        let name = at.name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        self.changes(at.resource.all(at.namespace).fields(&format!("metadata.name={name}")))
    }
}

impl Changes {
    /// Returns when something may have changed since the last wait, or else after `longest`, which is all that happens
    /// without the right to watch. Look again with a live read either way.
    pub fn wait(&self, longest: Duration) -> Result<()> {
        self.cancel.block_on(async {
            let change = async {
                self.changed.notified().await;
                sleep(SETTLE).await;
                let _ = timeout(Duration::ZERO, self.changed.notified()).await;
            };
            let _ = timeout(longest, change).await;
            Ok(())
        })
    }
}
