//! Python's `pprint`.

use value::python::{self, is_space, split_lines};
use value::{Map, Value};

use super::Filter;
use crate::plugin::Origin::Jinja;
use crate::{Result, limits};

pub(super) const FILTERS: &[Filter] =
    &[Jinja.plugin(&["pprint"], "As Python prints it for people, 80 wide.", |call| {
        let mut out = String::new();
        write(&mut out, &sorted(call.alone()?), 0, 0).map(|()| out.into())
    })];

const WIDTH: usize = 80;

fn sorted(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(sorted).collect(),
        Value::Tuple(items) => Value::tuple(items.iter().map(sorted)),
        Value::Map(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            if python::sort_by_key(&mut entries, |(key, _)| key).is_err() {
                entries.sort_by_cached_key(|(key, _)| (key.type_name(), key.to_text()));
            }
            entries.into_iter().map(|(key, item)| (key, sorted(item))).collect()
        }
        other => other.clone(),
    }
}

fn width(value: &Value) -> usize {
    value.repr().chars().count()
}

/// `after` is the room that closing brackets will need on the last line.
fn write(out: &mut String, value: &Value, indent: usize, after: usize) -> Result<()> {
    limits::check_bytes(out.len())?;
    // No character takes more than four bytes, so anything heavier cannot fit.
    let fits = value.weight() < 8 * WIDTH as u64 && indent + width(value) + after <= WIDTH;
    match value {
        Value::Map(map) if !fits => return write_map(out, map, indent + 1, after + 1),
        Value::List(items) if !fits => return write_items(out, ["[", "]"], items, indent + 1, after),
        Value::Tuple(items) if !fits => {
            return write_items(out, ["(", if items.len() == 1 { ",)" } else { ")" }], items, indent + 1, after);
        }
        Value::Text(text) if !fits && !text.is_empty() => write_text(out, text, indent, after),
        _ => out.push_str(&value.repr()),
    }
    Ok(())
}

fn separate(out: &mut String, index: usize, indent: usize) {
    if index > 0 {
        out.extend([",\n", &" ".repeat(indent)]);
    }
}

fn write_map(out: &mut String, map: &Map, indent: usize, after: usize) -> Result<()> {
    out.push('{');
    for (index, (key, item)) in map.iter().enumerate() {
        separate(out, index, indent);
        out.extend([&key.repr(), ": "]);
        write(out, item, indent + width(key) + 2, if index + 1 == map.len() { after } else { 1 })?;
    }
    out.push('}');
    Ok(())
}

fn write_items(out: &mut String, [open, close]: [&str; 2], items: &[Value], indent: usize, after: usize) -> Result<()> {
    out.push_str(open);
    for (index, item) in items.iter().enumerate() {
        separate(out, index, indent);
        write(out, item, indent, if index + 1 == items.len() { after + close.len() } else { 1 })?;
    }
    out.push_str(close);
    Ok(())
}

/// As adjacent literals, broken after newlines and between words. Outside any container they need brackets.
fn write_text(out: &mut String, text: &str, indent: usize, after: usize) {
    let bracketed = usize::from(indent == 0);
    let (indent, after) = (indent + bracketed, after + bracketed);
    let (mut chunks, mut end) = (Vec::new(), 0);
    for line in split_lines(text, true) {
        let (mut start, line_end) = (end, end + line.len());
        while end < line_end {
            let rest = text[end..line_end].trim_start_matches(|letter| !is_space(letter)).trim_start_matches(is_space);
            let next = line_end - rest.len();
            if start < end
                && indent + width(&text[start..next].into()) + if next == text.len() { after } else { 0 } > WIDTH
            {
                chunks.push(&text[start..end]);
                start = end;
            }
            end = next;
        }
        chunks.push(&text[start..end]);
    }
    let literals: Vec<_> = chunks.iter().map(|chunk| Value::from(*chunk).repr()).collect();
    let (open, close) = if bracketed == 1 && literals.len() > 1 { ("(", ")") } else { ("", "") };
    out.extend([open, &literals.join(&format!("\n{}", " ".repeat(indent))), close]);
}
