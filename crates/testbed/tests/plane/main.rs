//! The control plane and the simulated node, for real.

mod lifetime;
mod node;
mod server;
