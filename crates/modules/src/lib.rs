//! What tasks call: modules, lookups and the bridge to Python.
//!
//! Invariants:
//! - A module reaches the world only through its [`TaskCx`](engine::TaskCx): the directory and environment are the run's.
//! - Results and messages are Ansible's, since roles and people match on them.
//! - Every wait ends when the task is cancelled, and no child process outlives that.
//! - Python starts only for a module or plugin that is not built in.

mod facts;
mod files;
mod http;
pub mod kubernetes;
mod lookups;
mod os;
mod params;
mod programs;
pub mod python;
mod wait_for;
mod web;

use std::sync::Arc;

use engine::{ModuleSpec, Registry};

pub use crate::os::tether::tether_programs;

const LOCAL_MODULES: &[ModuleSpec] = &[
    facts::PING,
    facts::SETUP,
    files::blockinfile::BLOCKINFILE,
    files::copy::COPY,
    files::file::FILE,
    files::find::FIND,
    files::lineinfile::LINEINFILE,
    files::replace::REPLACE,
    files::small::SLURP,
    files::small::TEMPFILE,
    files::stat::STAT,
    files::template::TEMPLATE,
    files::unarchive::UNARCHIVE,
    programs::command::COMMAND,
    programs::command::SHELL_COMMAND,
    programs::git::GIT,
    programs::script::RAW,
    programs::script::SCRIPT,
    wait_for::WAIT_FOR,
    web::get_url::GET_URL,
    web::uri::URI,
];

/// Every module and lookup. Make one for each project that is loaded, since it owns the process of its plugins.
pub fn registry() -> Registry {
    Registry::new()
        .with_modules(LOCAL_MODULES)
        .with_lookups(lookups::ALL)
        .with_modules(kubernetes::MODULES)
        .with_lookups(kubernetes::LOOKUPS)
        .with_fallback(Arc::new(python::Bridge::default()))
}
