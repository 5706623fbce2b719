//! What Python does with values: operators, printing, formatting, literals and methods.
//!
//! Nothing here changes a value in place, and nothing looks inside a [`Value::Object`](crate::Value::Object).

mod arithmetic;
mod codec;
mod compare;
mod format;
mod literal;
mod methods;
mod number;
mod print;
mod sequence;

use std::fmt;

use crate::MAX_PARTS;

pub use arithmetic::{add, div, floor_div, modulo, mul, neg, pos, pow, sub};
pub use codec::{decode, encode, to_bytes, to_text};
pub(crate) use compare::compare_numbers;
pub use compare::{Comparison, compare, less_than, sort_by_key};
pub use format::{format, format_value, percent};
pub use literal::{literal_eval, literal_eval_with_json_names, unescape};
pub use methods::{attribute, call_method, has_method, is_space, now, split_lines, strftime};
pub use number::{parse_float, parse_int, round, to_float, to_int};
pub use print::{bytes_repr, float_repr, write_repr, write_str};
pub use sequence::{contains, get_item, iterate, len, slice};

/// The most that one operator or method may build, in bytes; see [`Value::weight`](crate::Value::weight).
pub const MAX_RESULT_BYTES: u64 = 64 << 20;

/// A Python exception. It displays as its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Type,
    Value,
    Key,
    Index,
    Attribute,
    ZeroDivision,
    Overflow,
    /// One of our own limits, which nothing should catch.
    Limit,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn type_error(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Type, message)
    }

    pub fn value_error(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Value, message)
    }
}

/// Fails if a result of this many bytes would pass [`MAX_RESULT_BYTES`].
pub fn check_size(bytes: u64) -> Result<(), Error> {
    if bytes <= MAX_RESULT_BYTES {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Limit,
        format!("the result would be larger than the limit of {} MiB", MAX_RESULT_BYTES >> 20),
    ))
}

/// Fails if a text would fall into more than [`MAX_PARTS`] of these.
pub fn check_parts(mut parts: impl Iterator) -> Result<(), Error> {
    if parts.nth(MAX_PARTS).is_none() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Limit, format!("the result would have more than the limit of {MAX_PARTS} items")))
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
