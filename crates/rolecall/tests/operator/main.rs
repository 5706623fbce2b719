//! `rolecall run` and `rolecall explain`, as processes, against a real API server.

mod access;
mod explain;
mod finalizers;
mod flags;
mod observing;
mod process;
mod queue;
mod replicas;
mod stage;
mod status;
mod text;
mod triggers;
