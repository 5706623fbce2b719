//! Formatting: the `%` operator, `str.format` and `format`.

mod braces;
mod percent;
mod spec;

pub use braces::format;
pub use percent::percent;
pub use spec::format_value;

use crate::Value;

/// `ascii(value)`.
fn ascii(value: &Value) -> String {
    let mut out = String::new();
    for letter in value.repr().chars() {
        if letter.is_ascii() {
            out.push(letter);
        } else {
            let _ = super::print::write_escape(&mut out, letter);
        }
    }
    out
}
