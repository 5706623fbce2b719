//! Filters on text.

use value::python::{self, is_space, split_lines};
use value::{Map, Text, TextKind, Value};

use super::Filter;
use super::wrap::Wrapper;
use crate::plugin::Origin::{Ansible, Jinja};
use crate::plugin::{Args, Call, expected};
use crate::{Error, Result, limits, operations};

pub(super) const FILTERS: &[Filter] = &[
    Jinja.plugin(&["lower"], "In lower case.", |call| method(call.alone()?, "lower", &[])),
    Jinja.plugin(&["upper"], "In upper case.", |call| method(call.alone()?, "upper", &[])),
    Jinja.plugin(&["capitalize"], "Only the first letter in upper case.", |call| {
        method(call.alone()?, "capitalize", &[])
    }),
    Jinja.plugin(&["title"], "The first letter of each word in upper case.", title),
    Jinja.plugin(&["trim"], "Without the space, or other characters, at its ends.", |call| {
        method(call.input, "strip", &[call.bind(["chars"])?[0].or(Value::None)])
    }),
    Jinja.plugin(&["center"], "Centred in a given width.", |call| {
        method(call.input, "center", &[call.bind(["width"])?[0].or(80)])
    }),
    Jinja.plugin(&["replace"], "With one text in place of another.", replace),
    Jinja.plugin(&["format"], "Filled in as by Python's `%`.", format),
    Jinja.plugin(&["indent"], "Each line after the first indented.", indent),
    Jinja.plugin(&["truncate"], "Cut to a length, with `...` at the end.", truncate),
    Jinja.plugin(&["wordcount"], "The number of words.", word_count),
    Jinja.plugin(&["wordwrap"], "Broken into lines of a given width.", word_wrap),
    Ansible.plugin(&["split"], "The parts between a separator.", split),
    Ansible.plugin(&["quote"], "Quoted for a POSIX shell.", quote),
    Ansible.plugin(&["comment"], "As a comment in one of several styles.", comment),
];

/// Calls one of Python's string methods on the value as text.
fn method(value: &Value, name: &str, args: &[Value]) -> Result<Value> {
    Ok(python::call_method(&operations::text(value)?.into(), name, args, &Args::default().named_map())?)
}

/// Text made from the input, which stays escaped if that was.
fn like_input(call: Call<'_>, text: &str) -> Value {
    Text::new(text, if operations::is_markup(call.input) { TextKind::Markup } else { TextKind::Plain }).into()
}

fn title(call: Call<'_>) -> Result<Value> {
    let (text, mut titled) = (operations::text(call.alone()?)?, String::new());
    for word in text.split_inclusive(|letter| is_space(letter) || "-({[<".contains(letter)) {
        let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
        titled.extend([first.to_uppercase(), rest.to_lowercase()]);
    }
    Ok(titled.into())
}

fn replace(call: Call<'_>) -> Result<Value> {
    let [old, new, count] = call.bind(["old", "new", "count"])?;
    let plain = |value: &Value| Value::from(value.to_text().with_kind(TextKind::Plain));
    let args = [plain(old.required()?), plain(new.required()?), count.optional_int()?.unwrap_or(-1).into()];
    method(&plain(call.input), "replace", &args)
}

fn format(call: Call<'_>) -> Result<Value> {
    let values = match (call.args.positional, call.args.named) {
        (positional, []) => Value::tuple(positional.iter().cloned()),
        ([], _) => call.args.named_map().into(),
        _ => return Err(Error::new("can't handle positional and keyword arguments at the same time")),
    };
    Ok(python::modulo(&call.text()?.into(), &values)?)
}

fn indent(call: Call<'_>) -> Result<Value> {
    let [width, first, blank] = call.bind(["width", "first", "blank"])?;
    let margin = match width.or(4) {
        Value::Text(margin) => margin,
        width => python::mul(&" ".into(), &width)?.to_text(),
    };
    let (text, first, blank) = (format!("{}\n", call.str()?), first.flag()?, blank.flag()?);
    let mut indented = String::with_capacity(text.len() * 2);
    for (index, line) in split_lines(&text, false).enumerate() {
        let has_margin = if index == 0 { first } else { blank || !line.is_empty() };
        indented.extend([if index == 0 { "" } else { "\n" }, if has_margin { &margin } else { "" }, line]);
        limits::check_bytes(indented.len())?;
    }
    Ok(like_input(call, &indented))
}

fn truncate(call: Call<'_>) -> Result<Value> {
    let [length, kill_words, end, leeway] = call.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end, leeway) = (length.int_or(255)?, end.str_or("...")?, leeway.optional_int()?.unwrap_or(5));
    let room = length.saturating_sub(end.chars().count() as i64);
    if room < 0 || leeway < 0 {
        return Err(Error::new("the length must hold the ending, and the leeway cannot be negative"));
    } else if operations::length(call.input)? as i64 <= length.saturating_add(leeway) {
        return Ok(call.input.clone());
    }
    let kept: String = call.str()?.chars().take(room as usize).collect();
    let kept = if kill_words.flag()? { &kept } else { kept.rsplit_once(' ').map_or(&*kept, |(words, _)| words) };
    Ok(like_input(call, &[kept, end].concat()))
}

fn word_count(call: Call<'_>) -> Result<Value> {
    let text = operations::text(call.alone()?)?;
    Ok(text
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
        .count()
        .into())
}

fn word_wrap(call: Call<'_>) -> Result<Value> {
    let [width, break_long, newline, break_hyphens] =
        call.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let (newline, mut wrapped) = (newline.optional_str()?.unwrap_or("\n"), String::new());
    for (index, paragraph) in split_lines(call.str()?, false).enumerate() {
        let width = usize::try_from(width.int_or(79)?).ok().filter(|width| *width > 0);
        let wrapper = Wrapper {
            width: width.ok_or_else(|| Error::new("the width must be more than 0"))?,
            break_long_words: break_long.flag_or(true)?,
            break_on_hyphens: break_hyphens.flag_or(true)?,
        };
        let lines = wrapper.wrap(paragraph);
        limits::check_bytes(wrapped.len() + lines.len() * newline.len())?;
        wrapped.extend([if index == 0 { "" } else { newline }, &lines.join(newline)]);
    }
    Ok(wrapped.into())
}

fn split(call: Call<'_>) -> Result<Value> {
    Ok(python::call_method(&call.str()?.into(), "split", call.args.positional, &call.args.named_map())?)
}

fn quote(call: Call<'_>) -> Result<Value> {
    Ok(shell_quote(&if call.alone()?.is_none() { Text::default() } else { call.text()? }).into())
}

/// Python's `shlex.quote`.
pub fn shell_quote(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_@%+=:,./-".contains(letter)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

fn comment(call: Call<'_>) -> Result<Value> {
    let options: Map = call.args.named_map();
    let option = |name: &str, default: &str| match options.get(name) {
        Some(value) => {
            value.as_str().map(str::to_owned).ok_or_else(|| expected(&format!("a string for '{name}'"), value))
        }
        None => Ok(default.to_owned()),
    };
    let lines = |text: String, count: &str| {
        Ok::<_, Error>(python::mul(&text.into(), options.get(count).unwrap_or(&Value::Int(1)))?)
    };
    let style = call.args.positional.first().or(options.get("style")).map_or_else(|| "plain".into(), Value::to_text);
    let (beginning, decoration, end) = match style.as_str() {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        _ => return Err(Error::new("the style must be plain, erlang, c, cblock or xml")),
    };
    let (newline, decoration) = (option("newline", "\n")?, option("decoration", decoration)?);
    let bare = decoration.trim_end_matches(is_space);
    let line = |text: String| if text.is_empty() { text } else { text + &newline };
    let prefix = option("prefix", bare)?;
    let prefix = lines(if prefix == newline { prefix } else { line(prefix) }, "prefix_count")?;
    let decorated =
        method(&call.str()?.into(), "replace", &[(&newline).into(), format!("{newline}{decoration}").into()])?;
    let body =
        format!("{decoration}{decorated}").replace(&format!("{decoration}{newline}"), &format!("{bare}{newline}"));
    let postfix = lines(format!("{newline}{}", option("postfix", bare)?), "postfix_count")?;
    let end = Some(option("end", end)?).filter(|end| !end.is_empty()).map(|end| format!("{newline}{end}"));
    Ok(format!("{}{prefix}{body}{postfix}{}", line(option("beginning", beginning)?), end.unwrap_or_default()).into())
}
