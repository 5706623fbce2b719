//! A user's project on disk: reading its layout, scaffolding it, checking it, and making its image.
//!
//! Nothing here needs a cluster, and nothing runs a project's own code.

pub mod check;
pub mod image;
pub mod layout;
pub mod scaffold;
