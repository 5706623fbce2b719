//! A user's project on disk.
