//! Says whether an object may match a selector. What is selected is always the server's word; this only tells which
//! answers an event puts in doubt, so whatever it does not understand matches.

use crate::raw::{Json, Meta};

/// Not a label's key, since those cannot hold a space.
pub(super) const NAME: &str = "metadata name";

#[derive(Debug, Default)]
pub(super) struct Selector(Vec<Term>);

#[derive(Debug)]
struct Term {
    key: String,
    /// Empty to test only that the label exists.
    values: Vec<String>,
    negated: bool,
}

impl Selector {
    pub(super) fn parse(labels: &str, fields: &str) -> Self {
        let mut depth = 0;
        let terms = labels.split(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            letter == ',' && depth == 0
        });
        let names = fields.split(',').filter(|_| !fields.contains('\\')).filter_map(|field| {
            let name = field.strip_prefix("metadata.name==").or_else(|| field.strip_prefix("metadata.name="))?;
            Some(Term { key: NAME.into(), values: vec![name.into()], negated: false })
        });
        Self(terms.filter_map(Term::parse).chain(names).collect())
    }

    pub(super) fn may_match(&self, meta: &Meta<'_>) -> bool {
        self.0.iter().all(|term| {
            let label = match term.key.as_str() {
                NAME => Some(meta.name.clone()),
                key => Some(meta.labels.get(key)).filter(|label| !label.is_missing()).map(Json::text),
            };
            let holds =
                label.is_some_and(|label| term.values.is_empty() || term.values.iter().any(|value| *value == label));
            holds != term.negated
        })
    }

    /// The labels that every match has.
    pub(super) fn required(&self) -> impl Iterator<Item = (&str, &str)> {
        let exact = self.0.iter().filter(|term| !term.negated && term.values.len() == 1);
        exact.map(|term| (term.key.as_str(), term.values[0].as_str()))
    }
}

/// Whether an object that no server has seen yet would match a label selector.
pub fn would_select(labels: &str, object: &value::Value) -> bool {
    Selector::parse(labels, "").may_match(&Meta::of(Json(&value::json::to_string(object))))
}

impl Term {
    fn parse(term: &str) -> Option<Self> {
        let term = term.trim();
        let (absent, term) = term.strip_prefix('!').map_or((false, term), |rest| (true, rest.trim_start()));
        let in_key = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
        let (key, rest) = term.split_at(term.find(|letter| !in_key(letter)).unwrap_or(term.len()));
        let set = |rest: &str| {
            let values = rest.trim().strip_prefix('(')?.strip_suffix(')')?.split(',');
            Some(values.map(|value| value.trim().to_owned()).collect())
        };
        let rest = rest.trim_start();
        let (values, negated) = if rest.is_empty() {
            (Vec::new(), absent)
        } else if let Some(value) = rest.strip_prefix("!=") {
            (vec![value.trim().to_owned()], true)
        } else if let Some(value) = rest.strip_prefix("==").or_else(|| rest.strip_prefix('=')) {
            (vec![value.trim().to_owned()], false)
        } else if let Some(rest) = rest.strip_prefix("notin") {
            (set(rest)?, true)
        } else {
            (set(rest.strip_prefix("in")?)?, false)
        };
        (!key.is_empty()).then(|| Self { key: key.into(), values, negated })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_match_as_on_the_server() {
        let meta =
            Meta::of(Json(r#"{"metadata":{"name":"web","labels":{"a.io/tier":"db","ver":"1.1.0","empty":""}}}"#));
        let matches = |labels, fields| Selector::parse(labels, fields).may_match(&meta);
        for labels in [
            "",
            "a.io/tier=db",
            " a.io/tier == db , ver",
            "a.io/tier in (web, db),!gone",
            "x!=y",
            "x notin (y)",
            "empty=",
            "n>1",
        ] {
            assert!(matches(labels, ""), "{labels}");
        }
        for labels in ["a.io/tier=web", "ver notin (1.1.0,2)", "ver,gone", "! ver", "ver!=1.1.0", "gone=", "gone in ()"]
        {
            assert!(!matches(labels, ""), "{labels}");
        }
        assert!(matches("", "status.phase=Running,metadata.name=web"));
        assert!(!matches("", "metadata.name==db"));
    }
}
