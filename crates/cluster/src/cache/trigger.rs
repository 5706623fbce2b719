//! Why a run is due.

use std::fmt;

use value::Value;

use crate::ObjectRef;

#[derive(Clone, Debug)]
pub struct Trigger {
    pub cause: Cause,
    /// The dependent or followed object, where there is one.
    pub object: Option<ObjectRef>,
    /// The first field that differs, such as `spec.replicas`, where both versions were seen.
    pub field: Option<String>,
    /// The field manager that wrote last.
    pub writer: Option<String>,
    /// Whether a run of this same resource made the change.
    pub own: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The resource was there when the watch began.
    Startup,
    Created,
    /// A new generation, or any update of a kind that has none.
    Edited,
    Deleting,
    Annotations,
    Labels,
    DependentChanged,
    DependentDeleted,
    /// An object or list that the last run followed has changed.
    ReadChanged,
}

impl Trigger {
    pub fn new(cause: Cause) -> Self {
        Self { cause, object: None, field: None, writer: None, own: false }
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.cause, &self.object) {
            (Cause::Startup, _) => out.write_str("the operator started"),
            (Cause::Created, _) => out.write_str("it was created"),
            (Cause::Edited, _) => out.write_str("it was edited"),
            (Cause::Deleting, _) => out.write_str("it is being deleted"),
            (Cause::Annotations, _) => out.write_str("its annotations changed"),
            (Cause::Labels, _) => out.write_str("its labels changed"),
            (Cause::DependentDeleted, Some(object)) => write!(out, "{object} was deleted"),
            (_, Some(object)) => write!(out, "{object} changed"),
            (_, None) => out.write_str("a list that it read may have changed"),
        }?;
        if let Some(field) = &self.field {
            write!(out, " at {field}")?;
        }
        match &self.writer {
            _ if self.own => out.write_str(", by its own run"),
            Some(writer) => write!(out, ", by {writer}"),
            None => Ok(()),
        }
    }
}

/// Names a field and never a value. Metadata comes last, since it often changes along with what matters.
pub(super) fn changed_field(before: &Value, after: &Value) -> Option<String> {
    let outside_metadata = differing_key(before, after, &["metadata", "status", "kind", "apiVersion"]);
    let (mut path, mut before, mut after) = match outside_metadata {
        Some(key) => (key.to_owned(), &before[key], &after[key]),
        None => {
            let (before, after) = (&before["metadata"], &after["metadata"]);
            let key = differing_key(before, after, &["resourceVersion", "managedFields", "generation"])?;
            (format!("metadata.{key}"), &before[key], &after[key])
        }
    };
    loop {
        let mut pairs = before.items().iter().zip(after.items());
        if let Some(key) = differing_key(before, after, &[]) {
            path = format!("{path}.{key}");
            (before, after) = (&before[key], &after[key]);
        } else if let Some(index) = pairs.position(|(before, after)| !before.same(after)) {
            path = format!("{path}[{index}]");
            (before, after) = (&before[index], &after[index]);
        } else {
            return Some(path);
        }
    }
}

fn differing_key<'a>(before: &'a Value, after: &'a Value, ignored: &[&str]) -> Option<&'a str> {
    let keys = [after, before].into_iter().filter_map(Value::as_map).flat_map(|map| map.fields().map(|(key, _)| key));
    keys.filter(|key| !ignored.contains(key)).find(|key| !before[*key].same(&after[*key]))
}

#[cfg(test)]
mod tests {
    use value::value;

    use super::*;

    #[test]
    fn the_field_named_is_the_one_that_matters() {
        let object = |version: &str, image: &str, label: &str| {
            value!({
                "metadata": {"resourceVersion": version, "labels": {"tier": label}},
                "spec": {"containers": [{"name": "a"}, {"image": image}]},
                "status": {"seen": version}
            })
        };
        let before = object("1", "old", "web");
        assert_eq!(changed_field(&before, &object("2", "new", "db")).unwrap(), "spec.containers[1].image");
        assert_eq!(changed_field(&before, &object("2", "old", "db")).unwrap(), "metadata.labels.tier");
        assert_eq!(changed_field(&before, &object("2", "old", "web")), None);
    }
}
