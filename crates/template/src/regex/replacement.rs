//! The second argument of `re.sub`.

use super::{Match, Numbered, Regex, control_character, invalid, numbered};
use crate::{Result, limits};

/// Texts, each followed by a group, and the text after the last.
#[derive(Default)]
pub(super) struct Replacement {
    parts: Vec<(String, usize)>,
    tail: String,
}

impl Replacement {
    pub(super) fn parse(template: &str, regex: &Regex) -> Result<Self> {
        let (mut parsed, mut rest) = (Self::default(), template);
        while let Some((text, escaped)) = rest.split_once('\\') {
            parsed.tail.push_str(text);
            rest = escaped;
            match escape(&mut rest, regex)? {
                Numbered::Character(letter) => parsed.tail.push(letter),
                Numbered::Group(index) if index > regex.group_count() => {
                    return Err(invalid(&format!("invalid group reference {index}")));
                }
                Numbered::Group(index) => parsed.parts.push((std::mem::take(&mut parsed.tail), index)),
            }
        }
        parsed.tail.push_str(rest);
        Ok(parsed)
    }

    pub(super) fn write(&self, found: &Match<'_>, out: &mut String) -> Result<()> {
        for (text, group) in &self.parts {
            out.extend([text, found.group(*group).unwrap_or_default()]);
            limits::check_bytes(out.len())?;
        }
        out.push_str(&self.tail);
        limits::check_bytes(out.len())
    }
}

/// Reads what follows a backslash.
fn escape(rest: &mut &str, regex: &Regex) -> Result<Numbered> {
    let letter = rest.chars().next().ok_or_else(|| invalid("bad escape (end of pattern)"))?;
    let character = match letter {
        '0'..='9' => return numbered(rest),
        'g' => {
            let name;
            let bracketed = rest.strip_prefix("g<").and_then(|named| named.split_once('>'));
            (name, *rest) = bracketed.ok_or_else(|| invalid("\\g needs a group between < and >"))?;
            let group = name.parse().ok().or_else(|| regex.group_named(name));
            return group.map(Numbered::Group).ok_or_else(|| invalid(&format!("unknown group name '{name}'")));
        }
        'b' => '\x08',
        '\\' => '\\',
        'a'..='z' | 'A'..='Z' => control_character(letter).ok_or_else(|| invalid(&format!("bad escape \\{letter}")))?,
        // Any other backslash stays, and so does what follows it.
        _ => return Ok(Numbered::Character('\\')),
    };
    *rest = &rest[1..];
    Ok(Numbered::Character(character))
}
