//! What tasks call: modules, lookups and the bridge to Python.

pub mod kubernetes;
