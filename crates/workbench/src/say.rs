//! Results go to stdout and remarks to stderr. A reader that has gone away is no reason to fail.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};

use value::color_enabled;

#[derive(Clone, Copy)]
pub(crate) enum Style {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Style {
    /// For a part of a [`result`].
    pub(crate) fn paint(self, text: impl Display) -> String {
        self.apply(text, color_enabled(&stdout()))
    }

    fn apply(self, text: impl Display, color: bool) -> String {
        if color { format!("\x1b[{}m{text}\x1b[0m", self as u8) } else { text.to_string() }
    }
}

pub(crate) fn result(line: impl Display) {
    let _ = writeln!(stdout(), "{line}");
}

pub(crate) fn remark(line: impl Display) {
    let _ = writeln!(stderr(), "{line}");
}

pub(crate) fn styled_remark(style: Style, line: impl Display) {
    remark(style.apply(line, color_enabled(&stderr())));
}

/// Text from the cluster, made safe for one line of a terminal.
pub(crate) fn one_line(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
