//! Colour in a terminal.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Style {
    /// Without `color`, the text stays as it is. See [`color_enabled`](crate::color_enabled).
    pub fn paint(self, text: impl Display, color: bool) -> String {
        if color { format!("\x1b[{}m{text}\x1b[0m", self as u8) } else { text.to_string() }
    }
}
