//! Faults between an operator and its API server, after Sieve (Sun et al., OSDI 2022).
//!
//! A [`Proxy`] makes one thing go wrong. A [`Sweep`] plays a scenario twice without faults, to learn what it leads to
//! and what differs from run to run anyway, and then once for each [`Trial`], which must lead to the same.

mod damage;
mod events;
mod helm;
mod proxy;
mod state;
mod sweep;
mod trial;

pub use self::proxy::{Exchange, Fault, Proxy, Request, Target};
pub use self::sweep::{Subject, Sweep, Verdict};
pub use self::trial::Trial;
