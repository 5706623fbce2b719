//! `rolecall run` and `rolecall explain`, as processes, against a real API server.

mod access;
mod crowds;
mod explain;
mod finalizers;
mod flags;
mod limits;
mod observing;
mod process;
mod queue;
mod replicas;
mod stage;
mod status;
mod swap;
mod text;
mod triggers;
