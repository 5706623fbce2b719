//! The second suite: tests that need programs from outside Rust, such as ansible-core or an image registry.

mod ansible;
mod image;
mod registry;
mod tutorial;
