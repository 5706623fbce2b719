//! A throwaway Kubernetes control plane with a simulated node, for `rolecall dev`, `rolecall test` and our own tests.
//!
//! - Nothing outlives the process that started it, however that process ends: see [`Keeper`].
//! - Other users of the machine cannot get in. etcd listens on a socket in a private directory, and the API server
//!   listens on loopback and takes only credentials that were made for this one plane.
//! - [`Api`] shares no code with the operator's client and remembers no object, so it can judge what the operator did.

mod api;
mod audit;
mod binaries;
mod error;
pub mod faults;
mod follow;
mod keeper;
pub mod kubelet;
mod node;
mod object;
mod plane;
mod port;
mod support;
mod user;

pub use api::{Api, Kind, pause};
pub use audit::Call;
pub use binaries::Program;
pub use error::{Error, Result};
pub use follow::{COLUMNS, Change, Mirror};
pub use keeper::Keeper;
pub use node::{NODE_NAME, Node, Pace, SIMULATE_ANNOTATION};
pub use object::{condition, to_json};
pub use plane::{Options, Plane};
pub use port::Port;
pub use rustix::process::Signal;
pub use serde_json::{Value as Json, json};
pub use support::{
    OperatorProcess, Ran, Sandbox, assert_in_order, behind_a_proxy, eventually, eventually_eq, eventually_some,
    output_of, shared, shared_with_node, temp_project,
};
pub use user::User;
