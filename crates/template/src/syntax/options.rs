//! Delimiters and whitespace rules, and the `#jinja2:` header that changes them.

use std::borrow::Cow;

use value::Value;

use super::ast::At;
use super::{Parsed, SyntaxError};

const HEADER: &str = "#jinja2:";

/// The settings of Jinja's environment that decide how a text is read. The default is Ansible's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub block_start: Cow<'static, str>,
    pub block_end: Cow<'static, str>,
    pub variable_start: Cow<'static, str>,
    pub variable_end: Cow<'static, str>,
    pub comment_start: Cow<'static, str>,
    pub comment_end: Cow<'static, str>,
    pub newline: Cow<'static, str>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self::ANSIBLE
    }
}

impl Syntax {
    pub const ANSIBLE: Self = Self {
        block_start: Cow::Borrowed("{%"),
        block_end: Cow::Borrowed("%}"),
        variable_start: Cow::Borrowed("{{"),
        variable_end: Cow::Borrowed("}}"),
        comment_start: Cow::Borrowed("{#"),
        comment_end: Cow::Borrowed("#}"),
        newline: Cow::Borrowed("\n"),
        trim_blocks: true,
        lstrip_blocks: false,
        keep_trailing_newline: false,
    };

    /// Changes a setting by Jinja's name for it, such as `variable_start_string`. `false` if there is none such.
    pub fn set(&mut self, name: &str, value: &Value) -> bool {
        let text = || Cow::Owned(value.to_string());
        match name {
            "block_start_string" => self.block_start = text(),
            "block_end_string" => self.block_end = text(),
            "variable_start_string" => self.variable_start = text(),
            "variable_end_string" => self.variable_end = text(),
            "comment_start_string" => self.comment_start = text(),
            "comment_end_string" => self.comment_end = text(),
            "newline_sequence" => self.newline = text(),
            "trim_blocks" => self.trim_blocks = value.is_truthy(),
            "lstrip_blocks" => self.lstrip_blocks = value.is_truthy(),
            "keep_trailing_newline" => self.keep_trailing_newline = value.is_truthy(),
            _ => return false,
        }
        true
    }

    pub(crate) fn opens_tag_in(&self, text: &str) -> bool {
        [&self.block_start, &self.variable_start, &self.comment_start].iter().any(|opener| text.contains(&***opener))
    }

    pub(super) fn check(&self) -> Parsed<()> {
        let openers = [&self.block_start, &self.variable_start, &self.comment_start];
        if openers
            .into_iter()
            .chain([&self.block_end, &self.variable_end, &self.comment_end])
            .any(|text| text.is_empty())
        {
            return Err(SyntaxError::new("a delimiter cannot be empty", At::default()));
        }
        Ok(())
    }

    /// Applies the header of `text`, if it has one. Returns where the rest starts, and the names that mean nothing.
    pub(crate) fn read_header(&mut self, text: &str) -> Parsed<(usize, Vec<String>)> {
        let Some(rest) = text.strip_prefix(HEADER) else { return Ok((0, Vec::new())) };
        let line = rest.split('\n').next().unwrap_or_default();
        let error = |message: String| SyntaxError::new(message, At::new(0, HEADER.len() + line.len()));
        let mut unknown = Vec::new();
        for pair in line.split(',') {
            let Some((name, written)) = pair.split_once(':').map(|(name, value)| (name.trim(), value.trim())) else {
                return Err(error(format!(
                    "failed to parse jinja2 override '{}'. Did you use something different from colon as key-value separator?",
                    pair.trim()
                )));
            };
            let value = value::python::literal_eval(written);
            let known = self.set(name, value.as_ref().unwrap_or(&Value::None));
            if known && value.is_none() {
                return Err(error(format!("the value of `{name}` is not a Python literal, such as True or '[%'")));
            } else if matches!(name, "line_statement_prefix" | "line_comment_prefix") {
                return Err(error(format!("the jinja2 override `{name}` is not supported")));
            } else if !known && name != "autoescape" {
                unknown.push(name.to_owned());
            }
        }
        Ok(((HEADER.len() + line.len() + 1).min(text.len()), unknown))
    }
}
