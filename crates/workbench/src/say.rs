//! Results go to stdout and remarks to stderr. A reader that has gone away is no reason to fail.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};

use value::{Diagnostic, Style, color_enabled};

/// For a part of a [`result`].
pub(crate) fn paint(style: Style, text: impl Display) -> String {
    style.paint(text, color_enabled(&stdout()))
}

pub(crate) fn result(line: impl Display) {
    let _ = writeln!(stdout(), "{line}");
}

pub(crate) fn remark(line: impl Display) {
    let _ = writeln!(stderr(), "{line}");
}

/// With an empty line after it, since more is to come.
pub(crate) fn problem(problem: &Diagnostic) {
    problem.report();
    remark("");
}

pub(crate) fn styled_remark(style: Style, line: impl Display) {
    remark(style.paint(line, color_enabled(&stderr())));
}

/// Text from the cluster, made safe for one line of a terminal.
pub(crate) fn one_line(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
