//! What tasks call: modules, lookups and the bridge to Python.

pub mod kubernetes;

use engine::Registry;

/// Every module and lookup.
pub fn registry() -> Registry {
    Registry::new().with_modules(kubernetes::MODULES).with_lookups(kubernetes::LOOKUPS)
}
