//! The crate against a real API server. Requests are counted in the server's audit log.

mod children;
mod discovery;
mod following;
mod interleaving;
mod ownership;
mod recovery;
mod remembering;
mod resources;
mod rig;
