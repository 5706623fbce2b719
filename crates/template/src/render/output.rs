//! Collects what a template prints, and decides the type of the result.

use value::{Text, TextKind, Value, python};

use crate::operations::{self, fully_usable};
use crate::{Result, Templar, limits};

/// What becomes of the printed pieces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Conversion {
    Text,
    /// Text, but read back as a Python literal if it looks like a list, a mapping or a boolean.
    Literal,
    /// `jinja2_native`: a lone value keeps its type, and any text is read as a literal if it is one.
    Native,
}

#[derive(Default)]
pub(super) struct Output {
    text: String,
    /// The first piece, if it was a value and nothing has followed it.
    lone: Option<Value>,
    started: bool,
    tainted: bool,
    /// After `extends`, nothing outside blocks is printed.
    pub(super) muted: bool,
}

impl Output {
    pub(super) fn push_str(&mut self, text: &str) -> Result<()> {
        self.spill()?;
        self.text.push_str(text);
        limits::check_bytes(self.text.len())
    }

    pub(super) fn push(&mut self, value: Value) -> Result<()> {
        self.tainted |= value.has_unsafe();
        if !self.started {
            (self.started, self.lone) = (true, Some(value));
            return Ok(());
        }
        self.spill()?;
        write(&mut self.text, &value)
    }

    fn spill(&mut self) -> Result<()> {
        self.started = true;
        if self.text.capacity() == 0 {
            self.text.reserve(128);
        }
        self.lone.take().map_or(Ok(()), |value| write(&mut self.text, &value))
    }

    pub(super) fn into_value(self, conversion: Conversion, tainted: bool) -> Result<Value> {
        let tainted = tainted || self.tainted;
        match self.lone {
            Some(value) => convert_lone(value, conversion, tainted),
            None if !self.started && conversion == Conversion::Native => Ok(Value::None),
            None => convert_text(Text::from(self.text), conversion, tainted),
        }
    }
}

fn write(out: &mut String, value: &Value) -> Result<()> {
    match value {
        Value::Bytes(bytes) => operations::push_text(out, &python::to_text(bytes).into()),
        other => operations::push_text(out, other),
    }
}

/// What `{{ }}` does to a value before it is printed.
#[inline]
pub(super) fn finalize(value: Value, templar: &Templar<'_>) -> Result<Value> {
    match value {
        Value::None if !templar.settings.native && !templar.stock => Ok(Value::from("")),
        Value::Object(_) if !templar.stock => {
            let value = operations::unroll(value)?;
            fully_usable(&value)?;
            Ok(if operations::is_undefined(&value) { Value::from("") } else { value })
        }
        value => fully_usable(&value).map(drop).map(|()| value),
    }
}

/// The result of a template that printed just this.
pub(super) fn convert_lone(value: Value, conversion: Conversion, tainted: bool) -> Result<Value> {
    let kept = match (&value, conversion) {
        (_, Conversion::Text) => false,
        (Value::Text(text), _) => matches!(text.kind(), TextKind::Native | TextKind::NativeUnsafe),
        (_, Conversion::Native) => !value.has_objects(),
        (Value::Bool(_), _) => true,
        // Printing these and reading them back, as Ansible does, would change only the kind of their text.
        (Value::List(_) | Value::Map(_), _) if value.is_literal() => {
            return Ok(if tainted { value.mark_unsafe() } else { value.with_text_kind(TextKind::Plain) });
        }
        _ => false,
    };
    if kept {
        return Ok(if tainted { value.mark_unsafe() } else { value });
    }
    let text = match value {
        Value::Text(text) if conversion != Conversion::Text => text,
        Value::Text(text) => text.with_kind(TextKind::Plain),
        other => {
            let mut text = String::new();
            write(&mut text, &other)?;
            text.into()
        }
    };
    convert_text(text, conversion, tainted)
}

fn convert_text(text: Text, conversion: Conversion, tainted: bool) -> Result<Value> {
    let value = match conversion {
        Conversion::Literal if text.starts_with(['{', '[']) || text == "True" || text == "False" => {
            python::check_parts(text.matches(','))?;
            python::literal_eval_with_json_names(&text)
        }
        Conversion::Native if !is_indented(&text) => {
            python::check_parts(text.matches(','))?;
            python::literal_eval(&text).map(|literal| match (literal, text.chars().next()) {
                (Value::Text(inner), Some(quote)) => format!("{quote}{inner}{quote}").into(),
                (other, _) => other,
            })
        }
        _ => None,
    };
    let value = value.unwrap_or_else(|| text.into());
    Ok(if tainted { value.mark_unsafe() } else { value })
}

/// Whether the first line that is not blank starts with space, which Python's parser refuses.
fn is_indented(text: &str) -> bool {
    text[..text.len() - text.trim_start().len()].ends_with([' ', '\t'])
}
