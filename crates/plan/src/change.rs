//! One object before and after, with nothing secret left in either.

use cluster::ObjectRef;
use engine::{MASK, Secrets};
use value::Value;

/// What the server sets in every write.
const BOOKKEEPING: [&str; 5] = ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"];

pub struct Change {
    pub object: ObjectRef,
    /// `None` if it would be created.
    pub before: Option<Value>,
    /// `None` if it would be deleted.
    pub after: Option<Value>,
    /// The paths that differ in an update, such as `spec.replicas`.
    pub fields: Vec<String>,
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It was written after a task that was withheld.
    AfterWithheldTask,
    /// It builds on an earlier change, so the server could not say what it would make of it.
    NotCheckedByServer,
}

impl Change {
    /// `None` if the two are the same. If it is `private`, no value in it is shown.
    pub(crate) fn between(
        object: ObjectRef,
        versions: [Option<Value>; 2],
        secrets: &Secrets,
        private: bool,
        doubt: Option<Doubt>,
    ) -> Option<Self> {
        let [before, after] = versions.map(|version| version.map(without_bookkeeping));
        if before == after {
            return None;
        }
        let mut fields = Vec::new();
        let show = |version: &Value| if private { hide_values(version) } else { secrets.redact(version) };
        let (shown_before, mut shown_after) = (before.as_ref().map(show), after.as_ref().map(show));
        if let (Some(before), Some(after), Some(shown_before), Some(shown_after)) =
            (&before, &after, &shown_before, &mut shown_after)
        {
            compare("", [before, after], shown_before, shown_after, &mut fields);
        }
        let fields = fields.iter().map(|path| secrets.mask(&path[1..]).into_owned()).collect();
        Some(Self { object, before: shown_before, after: shown_after, fields, doubt })
    }

    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "update",
        }
    }
}

fn without_bookkeeping(mut object: Value) -> Value {
    let metadata = object.entry(&["metadata"]).make_map();
    for field in BOOKKEEPING {
        metadata.remove(&Value::from(field));
    }
    object
}

fn hide_values(object: &Value) -> Value {
    fn hide(value: &Value) -> Value {
        match value {
            Value::Map(map) => Value::Map(map.iter().map(|(key, value)| (key.clone(), hide(value))).collect()),
            Value::List(items) => items.iter().map(hide).collect(),
            _ => MASK.into(),
        }
    }
    let mut hidden = hide(object);
    for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
        if let Some(public) = object.at(path) {
            *hidden.entry(path) = public.clone();
        }
    }
    hidden
}

/// Collects the paths that differ. Where masking has made two values look alike, the later one says that it is not.
fn compare(
    path: &str,
    [before, after]: [&Value; 2],
    shown_before: &Value,
    shown_after: &mut Value,
    fields: &mut Vec<String>,
) {
    match (before, after, shown_after) {
        _ if before == after => {}
        (Value::Map(old), Value::Map(new), Value::Map(shown)) => {
            for (key, _) in new.fields().chain(old.fields().filter(|(key, _)| new.get(*key).is_none())) {
                let (path, values) = (format!("{path}.{key}"), [&before[key], &after[key]]);
                compare(&path, values, &shown_before[key], shown.get_mut(key).unwrap_or(&mut Value::None), fields);
            }
        }
        (Value::List(old), Value::List(new), shown @ Value::List(_)) if old.len() == new.len() => {
            let mut items = shown.items().to_vec();
            for (index, item) in items.iter_mut().enumerate() {
                compare(
                    &format!("{path}[{index}]"),
                    [&before[index], &after[index]],
                    &shown_before[index],
                    item,
                    fields,
                );
            }
            *shown = items.into();
        }
        (_, _, shown) => {
            if let Some(text) = shown.as_str().filter(|_| *shown == *shown_before) {
                *shown = format!("{text} (changed)").into();
            }
            fields.push(path.to_owned());
        }
    }
}
