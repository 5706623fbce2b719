//! What must not appear in text that we compose.

mod spellings;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use value::{Diagnostic, Map, Text, Value};

use self::spellings::{SHORTEST, Spellings};

/// What stands in a secret's place.
pub const MASK: &str = "********";

/// A line of a longer value is masked by itself from this length. Shorter ones are such as `apiVersion: v1`.
const SHORTEST_LINE: usize = 20;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The secrets that one run has met. Clones share them. Adding is cheap: the work is done when something is masked.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    /// Not yet spelled out, each with whether it is base64.
    pending: HashSet<(Text, bool), foldhash::fast::FixedState>,
    spellings: Spellings,
}

impl Secrets {
    /// Masks all text in `value` from now on, plain or as base64. Keys do not count.
    pub fn add(&self, value: &Value) {
        self.add_all(value, false);
    }

    /// Masks the values of `object` if it is a Secret, or of the Secrets among its `items`. Anything else is ignored.
    pub fn add_object(&self, object: &Value) {
        let add_fields = |secret: &Value| {
            self.add_all(&secret["data"], true);
            self.add_all(&secret["stringData"], false);
        };
        match object["kind"].as_str() {
            Some("Secret") => add_fields(object),
            Some("SecretList") => object["items"].items().iter().for_each(add_fields),
            Some("List") => object["items"].items().iter().for_each(|item| self.add_object(item)),
            _ => {}
        }
    }

    fn add_all(&self, value: &Value, encoded: bool) {
        match value {
            Value::Map(map) => map.values().for_each(|value| self.add_all(value, encoded)),
            Value::List(items) | Value::Tuple(items) => items.iter().for_each(|item| self.add_all(item, encoded)),
            Value::None | Value::Bool(_) => {}
            other => drop(self.0.lock().pending.insert((other.to_text(), encoded))),
        }
    }

    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if text.len() < SHORTEST {
            return text.into();
        }
        let mut known = self.0.lock();
        known.spell_out();
        let found = known.spellings.places(text);
        if found.is_empty() {
            return text.into();
        }
        let (mut masked, mut done) = (String::new(), 0);
        for Range { start, end } in found {
            if start >= done {
                masked.push_str(&text[done..start]);
                masked.push_str(MASK);
            }
            done = done.max(end);
        }
        (masked + &text[done..]).into()
    }

    /// `value` with known secrets masked wherever they stand, and with every value of a Secret in it masked.
    pub fn redact(&self, value: &Value) -> Value {
        match value {
            Value::Text(text) => match self.mask(text) {
                Cow::Borrowed(_) => value.clone(),
                Cow::Owned(masked) => Text::new(&masked, text.kind()).into(),
            },
            Value::List(items) | Value::Tuple(items) => {
                self.redact_lines(items).unwrap_or_else(|| items.iter().map(|item| self.redact(item)).collect())
            }
            Value::Map(map) => {
                let mut redacted: Map = map.iter().map(|(key, value)| (self.redact(key), self.redact(value))).collect();
                if map["kind"] == "Secret" {
                    hide_fields(&mut redacted);
                }
                redacted.into()
            }
            Value::Int(_) | Value::BigInt(_) if matches!(self.mask(&value.to_string()), Cow::Owned(_)) => MASK.into(),
            other => other.clone(),
        }
    }

    /// If `items` may be the lines of one text, as `stdout_lines` are, and that text holds a secret.
    fn redact_lines(&self, items: &[Value]) -> Option<Value> {
        let lines = items.iter().map(|item| item.as_str().filter(|line| !line.contains('\n')));
        match self.mask(&lines.collect::<Option<Vec<_>>>()?.join("\n")) {
            Cow::Owned(masked) => Some(masked.split('\n').map(Value::unsafe_text).collect()),
            Cow::Borrowed(_) => None,
        }
    }

    pub fn redact_diagnostic(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let details = &mut *diagnostic;
        for text in std::iter::once(&mut details.message).chain(&mut details.notes).chain(&mut details.hint) {
            *text = self.mask(text).into_owned();
        }
        diagnostic
    }
}

impl Known {
    fn spell_out(&mut self) {
        for (text, encoded) in std::mem::take(&mut self.pending) {
            let plain = encoded.then(|| STANDARD.decode(text.trim()).ok()).flatten();
            let plain = plain.unwrap_or_else(|| text.as_bytes().to_vec());
            if plain.len() < SHORTEST {
                self.spellings.insert(&text);
                continue;
            }
            self.spellings.insert(&STANDARD.encode(&plain));
            let Ok(plain) = String::from_utf8(plain) else { continue };
            let long_lines = plain.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
            long_lines.chain([plain.trim()]).for_each(|secret| self.spellings.insert(secret));
        }
    }
}

fn hide_fields(secret: &mut Map) {
    for field in ["data", "stringData"] {
        match secret.get_mut(field) {
            Some(Value::Map(values)) => values.values_mut().for_each(|value| *value = MASK.into()),
            Some(Value::None) | None => {}
            Some(other) => *other = MASK.into(),
        }
    }
    if secret["metadata"].at(&["annotations", LAST_APPLIED]).is_some() {
        *secret.entry("metadata").entry(&["annotations", LAST_APPLIED]) = MASK.into();
    }
}
