//! The one value type, with Python's meaning; YAML 1.1 and JSON; diagnostics.
//!
//! Invariants:
//! - A [`Value`] is cheap to clone. Containers are shared, and copied only when a shared one is changed.
//! - Nothing here knows of templates' syntax beyond their opening marks, nor of Kubernetes or the network.
//! - No parser panics or recurses deeper than [`MAX_DEPTH`].

mod collections;
mod convert;
mod diagnostic;
pub mod duration;
pub mod json;
pub mod python;
mod source;
mod style;
mod text;
mod time;
mod value;
pub mod yaml;

pub use crate::collections::{List, Map, MapKey};
pub use crate::diagnostic::{Details, Diagnostic, Severity, color_enabled, nearest};
pub use crate::source::{MAX_FILE_BYTES, Source, Span};
pub use crate::style::Style;
pub use crate::text::{Text, TextKind};
pub use crate::time::{DateTime, TimeDelta};
pub use crate::value::{Object, Value};

/// How deep lists and maps may nest in anything that we parse. Real objects stay under 30.
pub const MAX_DEPTH: usize = 400;
/// The most values that one text is parsed or cut into. Each takes many times the room of its text if that is short.
pub const MAX_PARTS: usize = 4_000_000;
