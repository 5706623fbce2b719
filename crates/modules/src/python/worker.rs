//! The process that runs a project's plugins. It starts on first need, and again after any mishap.

use std::process::Command;
use std::time::Duration;

use engine::TaskCx;
use parking_lot::Mutex;
use template::Error;
use value::{Map, Value};

use super::interpreter::{Interpreter, Oracle};

/// How long a call waits for another run's to end before it starts a process of its own.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Worker(Mutex<Option<Interpreter>>);

impl Worker {
    /// `None` if Python has no such plugin.
    pub(super) fn call(
        &self,
        cx: &TaskCx<'_>,
        request: Map,
        oracle: Oracle<'_>,
        limit: Duration,
    ) -> Result<Option<Value>, Error> {
        let subject = format!("the {} `{}`", request["kind"], request["name"]);
        let failed = |cause: String| Error::new(format!("{subject} failed: {cause}"));
        let mut shared = self.0.try_lock_for(PATIENCE);
        let kept = shared.as_mut().and_then(|slot| slot.take()).and_then(Interpreter::if_alive);
        let mut interpreter = match kept {
            Some(interpreter) => interpreter,
            None => {
                let python = super::python(cx).ok_or_else(|| {
                    Error::new(format!("{subject} is not built into rolecall, and there is no python3 to run it"))
                        .hint("install python3 where this runs")
                })?;
                Interpreter::start(Command::new(python).env_clear().envs(cx.environment().iter()), "worker")
                    .map_err(failed)?
            }
        };
        let reply =
            interpreter.call(&request.into(), oracle, Some(limit), &|| cx.cancel().is_cancelled()).map_err(failed)?;
        if let Some(slot) = &mut shared {
            **slot = Some(interpreter);
        }
        match reply.get("error") {
            Some(cause) => Err(failed(cause.to_string())),
            None => Ok(reply.get("value").cloned()),
        }
    }
}
