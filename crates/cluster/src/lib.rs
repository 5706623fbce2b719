//! The Kubernetes API behind a small synchronous interface.
//!
//! A [`Client`] is a connection, and a [`Session`] is one run's use of it. An operator adds a [`Cache`], whose watches
//! start runs and let a session answer from memory. `docs/caching.md` has the rules.
//!
//! Invariants:
//! - Nothing here knows of roles, tasks or templates. All text that comes from a cluster is marked unsafe.
//! - Objects stay JSON text until someone asks for one, so an object that nests too deeply breaks only its own reader.
//! - Calls block, so they must not be made on the [`runtime`]. Callbacks run there, so they must not block.
//! - Memory holds only what the server said, and answers only where a late event would start another run.
//! - No lock of ours is held while a callback runs.

mod address;
mod cache;
mod client;
mod error;
mod ownership;
mod proxy;
mod raw;
mod scratch;
pub mod serve;
mod session;
mod task;
mod watch;

pub use crate::address::{At, Gvk, Key, ObjectRef, Query, Resource, Route};
pub use crate::cache::{Cache, Cause, Event, Notice, Owner, Scope, ScopeOptions, Subscription, Trigger, would_select};
pub use crate::client::{
    Client, Connection, Fence, Kubeconfig, MAX_RESPONSE_BYTES, RequestCount, install_tls_provider, is_loopback,
};
pub use crate::error::{ApiError, Error, Result};
pub use crate::proxy::Relayed;
pub use crate::scratch::Scratch;
pub use crate::session::{Call, Changes, Exec, ExecOutput, Patch, Planned, Session};
pub use crate::task::runtime;
pub use crate::watch::{Watch, WatchEvent};
