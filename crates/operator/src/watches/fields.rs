//! Reading a map of the file as `ansible-operator` does: keys in any letter case, and null as not given.

use value::yaml::Node;
use value::{Diagnostic, Map, Value};

type Result<T> = std::result::Result<T, Diagnostic>;

/// A map whose keys are known.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub(super) &'a Node);

pub(super) fn find<'a>(map: &'a Node, key: &str) -> Option<&'a Node> {
    let matches = |name: &Node| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case(key));
    map.as_map()?.iter().find(|(name, value)| matches(name) && !value.is_null()).map(|(_, value)| value)
}

impl<'a> Fields<'a> {
    /// Unknown keys are only worth a warning: real projects have them.
    pub(super) fn new(node: &'a Node, what: &str, known: &[&str], warnings: &mut Vec<Diagnostic>) -> Result<Self> {
        let entries = node.as_map().ok_or_else(|| wrong_type(node, what, "a map"))?;
        for (key, value) in entries {
            let name = key.value.to_string();
            if !known.iter().any(|known| known.eq_ignore_ascii_case(&name)) {
                let mut warning = Diagnostic::warning(format!("`{name}` is no key of {what}, and is ignored"));
                warning.hint = value::nearest(&name, known).map(|near| format!("did you mean `{near}`?"));
                warnings.push(warning.at(&key.span));
            } else if find(node, &name).is_some_and(|first| !value.is_null() && first.value != value.value) {
                return Err(
                    Diagnostic::error(format!("`{name}` is given twice, in different letter case")).at(&key.span)
                );
            }
        }
        Ok(Self(node))
    }

    pub(super) fn node(self, key: &str) -> Option<&'a Node> {
        find(self.0, key)
    }

    /// Empty when not given.
    pub(super) fn text(self, key: &str) -> Result<String> {
        self.node(key).map_or(Ok(String::new()), |node| text(node, &format!("`{key}`")))
    }

    pub(super) fn required_text(self, key: &str, what: &str) -> Result<String> {
        let text = self.text(key)?;
        if text.is_empty() {
            return Err(Diagnostic::error(format!("{what} has no `{key}`")).at(&self.0.span));
        }
        Ok(text)
    }

    pub(super) fn flag(self, key: &str) -> Result<Option<bool>> {
        let read = |node: &Node| {
            node.value.as_bool().ok_or_else(|| wrong_type(node, &format!("`{key}`"), "true or false, without quotes"))
        };
        self.node(key).map(read).transpose()
    }

    pub(super) fn list(self, key: &str) -> Result<&'a [Node]> {
        self.node(key)
            .map_or(Ok(&[]), |node| node.as_list().ok_or_else(|| wrong_type(node, &format!("`{key}`"), "a list")))
    }

    pub(super) fn vars(self) -> Result<Map> {
        let read = |node| plain(node).as_map().cloned().ok_or_else(|| wrong_type(node, "`vars`", "a map"));
        self.node("vars").map_or(Ok(Map::new()), read)
    }
}

pub(super) fn text(node: &Node, what: &str) -> Result<String> {
    match plain(node) {
        Value::List(_) | Value::Map(_) => Err(wrong_type(node, what, "text")),
        Value::None => Ok(String::new()),
        Value::Bool(flag) => Ok(flag.to_string()),
        other => Ok(other.to_string()),
    }
}

pub(super) fn wrong_type(node: &Node, what: &str, wanted: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} must be {wanted}")).at(&node.span)
}

/// The value as it is after a trip through JSON.
fn plain(node: &Node) -> Value {
    if let Some(items) = node.as_list() {
        return items.iter().map(plain).collect();
    }
    if let Some(entries) = node.as_map() {
        let key = |key: &Node| key.value.as_bool().map_or_else(|| key.value.to_text(), |flag| flag.to_string().into());
        let mut map: Map = entries.iter().map(|(name, value)| (key(name), plain(value))).collect();
        map.sort_keys();
        return map.into();
    }
    match &node.value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => Value::Int(*number as i64),
        other => other.clone(),
    }
}
