//! Looks into JSON text without building values, at any depth.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use value::Value;
use value::json::Reader;

use crate::{Key, Resource, Result};

/// Stands in for what is too large to keep. It is keyed per process, so collisions cannot be arranged.
pub(crate) fn digest(of: impl Hash) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYS.hash_one(of)
}

/// The text of one JSON value. What is missing, or of another type than asked for, reads as empty.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Json<'a>(pub(crate) &'a str);

impl<'a> Json<'a> {
    pub(crate) fn is_missing(self) -> bool {
        matches!(self.0, "" | "null")
    }

    pub(crate) fn try_members(self, mut visit: impl FnMut(&str, Json<'a>)) -> Result<()> {
        let mut reader = Reader::new(self.0.as_bytes())?;
        Ok(reader.members(|key, reader| reader.skip().map(|member| visit(key, Json(member))))?)
    }

    pub(crate) fn members(self, visit: impl FnMut(&str, Json<'a>)) {
        let _ = self.try_members(visit);
    }

    pub(crate) fn elements(self) -> Vec<Json<'a>> {
        let mut elements = Vec::new();
        if let Ok(mut reader) = Reader::new(self.0.as_bytes()) {
            let _ = reader.elements(|reader| reader.skip().map(|element| elements.push(Json(element))));
        }
        elements
    }

    /// Several members in one pass.
    pub(crate) fn pick<const N: usize>(self, keys: [&str; N]) -> [Json<'a>; N] {
        let mut picked = [Json(""); N];
        self.members(|key, member| {
            if let Some(index) = keys.iter().position(|wanted| *wanted == key) {
                picked[index] = member;
            }
        });
        picked
    }

    pub(crate) fn get(self, key: &str) -> Json<'a> {
        self.pick([key])[0]
    }

    pub(crate) fn text(self) -> Cow<'a, str> {
        Reader::new(self.0.as_bytes()).and_then(|mut reader| reader.string()).unwrap_or_default()
    }

    /// A number, bare or quoted as a resourceVersion is; 0 for anything else.
    pub(crate) fn number(self) -> u64 {
        self.0.trim_matches('"').parse().unwrap_or(0)
    }

    pub(crate) fn parse(self) -> Result<Value> {
        Ok(value::json::parse(self.0)?)
    }

    /// This object with one member set, or left out. All others keep their text.
    pub(crate) fn with(self, key: &str, new: Option<&str>) -> String {
        let mut out = String::with_capacity(self.0.len() + new.map_or(0, str::len) + key.len() + 4);
        let mut add = |key: &str, member: &str| {
            out.push(if out.is_empty() { '{' } else { ',' });
            out.extend([&quote(key), ":", member]);
        };
        self.members(|other, member| {
            if other != key {
                add(other, member.0);
            }
        });
        if let Some(new) = new {
            add(key, new);
        }
        out.push_str(if out.is_empty() { "{}" } else { "}" });
        out
    }

    /// Items in lists of built-in kinds do not say what they are.
    pub(crate) fn with_kind(self, resource: &Resource) -> Cow<'a, str> {
        match self.0.strip_suffix('}') {
            Some(open) if self.get("kind").is_missing() => {
                format!(r#"{open},"apiVersion":{},"kind":{}}}"#, quote(&resource.api_version), quote(&resource.kind))
                    .into()
            }
            _ => self.0.into(),
        }
    }
}

pub(crate) fn quote(text: &str) -> String {
    value::json::to_string(&Value::from(text))
}

/// An object's metadata.
#[derive(Default)]
pub(crate) struct Meta<'a> {
    pub(crate) whole: Json<'a>,
    pub(crate) name: Cow<'a, str>,
    pub(crate) namespace: Cow<'a, str>,
    pub(crate) uid: Cow<'a, str>,
    /// The resourceVersion, which grows within a kind; 0 where a server does not use numbers.
    pub(crate) version: u64,
    pub(crate) generation: u64,
    pub(crate) deleting: bool,
    pub(crate) labels: Json<'a>,
    pub(crate) annotations: Json<'a>,
    pub(crate) owner_references: Json<'a>,
    pub(crate) managed_fields: Json<'a>,
}

impl<'a> Meta<'a> {
    pub(crate) fn of(object: Json<'a>) -> Self {
        let whole = object.get("metadata");
        let mut meta = Self { whole, ..Self::default() };
        whole.members(|key, member| match key {
            "name" => meta.name = member.text(),
            "namespace" => meta.namespace = member.text(),
            "uid" => meta.uid = member.text(),
            "resourceVersion" => meta.version = member.number(),
            "generation" => meta.generation = member.number(),
            "deletionTimestamp" => meta.deleting = !member.is_missing(),
            "labels" => meta.labels = member,
            "annotations" => meta.annotations = member,
            "ownerReferences" => meta.owner_references = member,
            "managedFields" => meta.managed_fields = member,
            _ => {}
        });
        meta
    }

    pub(crate) fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// Of all but what every write changes.
    pub(crate) fn digest(&self) -> u64 {
        digest_without(self.whole, ["resourceVersion", "managedFields"])
    }

    /// Of which fields are set, and by whom.
    pub(crate) fn shape(&self) -> u64 {
        let entries = self.managed_fields.elements().into_iter();
        entries.map(|entry| digest_without(entry, ["time"])).fold(0, u64::wrapping_add)
    }

    /// The field managers with the latest time. It counts whole seconds, so there can be several.
    pub(crate) fn last_writers(&self) -> Vec<Cow<'a, str>> {
        let entries: Vec<_> =
            self.managed_fields.elements().iter().map(|entry| entry.pick(["time", "manager"])).collect();
        let latest = entries.iter().map(|[time, _]| time.0).max();
        entries.iter().filter(|[time, _]| Some(time.0) == latest).map(|[_, manager]| manager.text()).collect()
    }

    /// The likeliest author of the last change, given that it was not ours.
    pub(crate) fn other_writer(&self) -> Option<String> {
        let writers = self.last_writers().into_iter();
        writers.max_by_key(|writer| writer != crate::client::FIELD_MANAGER).map(Cow::into_owned)
    }
}

/// The order of members does not count.
pub(crate) fn digest_without<const N: usize>(object: Json<'_>, left_out: [&str; N]) -> u64 {
    let mut sum = 0_u64;
    object.members(|key, member| {
        if !left_out.contains(&key) {
            sum = sum.wrapping_add(digest((key, member)));
        }
    });
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_replaced_and_the_others_keep_their_text() {
        let object = Json(r#"{"a":1.0,"b":{"c":"}"},"d\"":[]}"#);
        assert_eq!(object.with("b", Some("2")), r#"{"a":1.0,"d\"":[],"b":2}"#);
        assert_eq!(object.with("a", None), r#"{"b":{"c":"}"},"d\"":[]}"#);
        assert_eq!(Json("").with("a", Some("1")), r#"{"a":1}"#);
        assert_eq!(Json(r#"{"a":1}"#).with("a", None), "{}");
    }

    #[test]
    fn metadata_is_found_beside_a_spec_too_deep_to_parse() {
        let text = format!(
            r#"{{"spec":{}1{},"metadata":{{"name":"a","resourceVersion":"7"}}}}"#,
            "[".repeat(5000),
            "]".repeat(5000)
        );
        let meta = Meta::of(Json(&text));
        assert_eq!((&*meta.name, meta.version), ("a", 7));
        assert!(matches!(Json(&text).parse(), Err(crate::Error::TooDeep)));
    }
}
