//! A user's project on disk.

pub mod layout;
