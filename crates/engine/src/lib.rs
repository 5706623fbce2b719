//! Roles and playbooks, loaded once into a [`Plan`] and run many times.
//!
//! Invariants:
//! - A plan is immutable and shared. A run parses no file that an earlier run parsed, unless the file has changed.
//! - A run is synchronous. Its working directory and environment are its own, never the process's.
//! - Variables are layers that are searched, not merged.
//! - Every wait ends when the run's [`Cancel`] fires.
//! - Whatever leaves through an [`Event`] or a [`Report`] is redacted. What a role registers or writes never is.
//! - Nothing here knows of the network, or of Kubernetes beyond the shape of a Secret.

mod actions;
mod cancel;
mod config;
mod environment;
mod event;
mod flags;
mod inventory;
mod load;
mod module;
mod plan;
mod playbook;
mod registry;
mod run;
mod secrets;
mod transcript;

pub use crate::cancel::{Cancel, Cancelled, OnCancel};
pub use crate::config::{Config, Gathering};
pub use crate::environment::Environment;
pub use crate::event::{Event, Observer, Status, TaskInfo, TaskResult};
pub use crate::flags::{PlaybookFlags, parse_extra_vars};
pub use crate::load::parse_key_values;
pub use crate::module::{
    Args, Effect, Failure, Literal, LookupSpec, ModuleSpec, Outcome, Param, ParamType, Rule, TaskCx, Waiting, to_bool,
};
pub use crate::plan::{Action, Loop, PlacedTask, Plan, Role, Survey, Target, Task};
pub use crate::playbook::run_playbook;
pub use crate::registry::{Fallback, PluginDirs, Registry};
pub use crate::run::{Ending, Extensions, FailedTask, Hooks, Report, RunOptions, Stats};
pub use crate::secrets::{MASK, Secrets};
pub use crate::transcript::Transcript;
