//! What tasks call: modules, lookups and the bridge to Python.

pub mod kubernetes;

use engine::Registry;

/// Every module and lookup.
pub fn registry() -> Registry {
    Registry::new()
}
