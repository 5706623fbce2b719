//! JSON, read and written as Python's `json` module does.

mod read;
mod write;

pub use read::{Error, Reader, parse, parse_as};
pub use write::{Style, dump, to_string, to_vec};
