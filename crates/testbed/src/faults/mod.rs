//! Faults between an operator and its API server, after Sieve (Sun et al., OSDI 2022).

mod events;
mod proxy;

pub use self::proxy::{Exchange, Fault, Proxy, Request, Target};
