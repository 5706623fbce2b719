//! The environment variables of a run.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use value::{Map, Value};

static OF_PROCESS: LazyLock<Environment> = LazyLock::new(|| {
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect()
});

/// Cheap to clone. The default is the process's own environment.
#[derive(Clone, Debug)]
pub struct Environment {
    shared: Arc<BTreeMap<String, String>>,
    added: Vec<(String, String)>,
    as_map: Arc<OnceLock<Map>>,
}

impl Environment {
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let name = name.into();
        self.added.retain(|(added, _)| *added != name);
        self.added.push((name, value.into()));
        Self { as_map: Arc::default(), ..self }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let added = self.added.iter().find(|(added, _)| added == name).map(|(_, value)| value);
        added.or_else(|| self.shared.get(name)).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let kept = self.shared.iter().filter(|(name, _)| !self.added.iter().any(|(added, _)| added == *name));
        kept.chain(self.added.iter().map(|(name, value)| (name, value))).map(|(name, value)| (&**name, &**value))
    }

    /// All of it as data, made once for all clones.
    pub fn to_map(&self) -> Map {
        let entry = |(name, value)| (Value::unsafe_text(name), Value::unsafe_text(value));
        self.as_map.get_or_init(|| self.iter().map(entry).collect()).clone()
    }

    /// Python's `expanduser(expandvars(text))`. An unknown variable stays as it is written.
    pub fn expand(&self, text: &str) -> String {
        let mut expanded = String::with_capacity(text.len());
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let word = after.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            let (name, tail) = match after.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
                Some(braced) => braced,
                None => after.split_at(word.unwrap_or(after.len())),
            };
            let (value, tail) = self.get(name).map_or(("$", after), |value| (value, tail));
            expanded.push_str(value);
            rest = tail;
        }
        expanded.push_str(rest);
        match (expanded.strip_prefix('~'), self.get("HOME")) {
            (Some(""), Some(home)) => home.to_owned(),
            (Some(below), Some(home)) if below.starts_with('/') => format!("{}{below}", home.trim_end_matches('/')),
            _ => expanded,
        }
    }
}

impl Default for Environment {
    fn default() -> Self {
        OF_PROCESS.clone()
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        let shared = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { shared: Arc::new(shared), added: Vec::new(), as_map: Arc::default() }
    }
}
