//! When runs start: the queue, the threads that serve it, and the delays.

pub(crate) mod pace;
mod pool;
mod queue;

pub(crate) use pool::{IN_FLIGHT, Load, Pool, Slot};
pub(crate) use queue::{Keyed, Priority, Turn, Want};
