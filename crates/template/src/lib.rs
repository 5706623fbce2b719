//! Jinja as ansible-core 2.18 means it: a parser, an evaluator over [`value::Value`], filters and tests.
//!
//! Invariants:
//! - A text is parsed once. Its names, filters and tests are resolved then, and rendering only walks the tree.
//! - Unsafe text is never evaluated, and neither is anything that a render derives from it.
//! - Variables are never changed. What `.append` and its kind do lasts for one render.
//! - Every render ends within [`limits`], and no message of ours quotes a variable's value.
//! - Variables, template files, lookups and the project's plugins come from a [`Host`]. Nothing here knows of tasks.

mod cache;
mod catalogue;
mod crypt;
mod error;
mod filters;
mod host;
mod jmespath;
pub mod limits;
mod merge;
mod objects;
mod omit;
mod operations;
mod outline;
pub mod paths;
mod plugin;
mod predicates;
mod random;
pub mod regex;
mod render;
mod syntax;
mod templar;
mod template;
pub mod vault;

pub use crate::catalogue::{CatalogueEntry, catalogue, is_builtin};
pub use crate::crypt::{HashOptions, password_hash};
pub use crate::error::{Error, ErrorKind};
pub use crate::filters::encoding::config_hash;
pub use crate::filters::sequences::flatten;
pub use crate::filters::text::shell_quote;
pub use crate::host::{Host, PluginKind};
pub use crate::merge::{ListMerge, merge_hash};
pub use crate::omit::{is_omit, omit, remove_omit};
pub use crate::outline::{Include, Lookup, Outline, PluginUse, VariableUse};
pub use crate::random::Random;
pub use crate::syntax::Syntax;
pub use crate::templar::{FileOptions, Settings, Templar, render_stock};
pub use crate::template::TemplateFile;

type Result<T, E = Error> = std::result::Result<T, E>;
