//! Label selectors: matching a definition against them, and writing a workload's as text.

use value::{Map, Value};

/// Whether a definition passes `label_selectors`, each of which is one requirement. One without labels never does.
pub(crate) fn selects(selectors: &[Value], definition: &Value) -> bool {
    let labels = definition["metadata"]["labels"].as_map();
    labels.is_some_and(|labels| selectors.iter().all(|selector| holds(selector.to_text().trim(), labels)))
}

fn holds(requirement: &str, labels: &Map) -> bool {
    let among = |key: &str, values: &mut dyn Iterator<Item = &str>| {
        let label = labels.get(key.trim()).and_then(Value::as_str);
        values.map(str::trim).any(|value| Some(value) == label)
    };
    if let Some((head, set)) = requirement.strip_suffix(')').and_then(|rest| rest.split_once('('))
        && let Some((key, operator @ ("in" | "notin"))) = head.trim_end().rsplit_once(' ')
    {
        return among(key, &mut set.split(',').filter(|value| !value.is_empty())) == (operator == "in");
    }
    for (operator, wanted) in [("==", true), ("!=", false), ("=", true)] {
        if let Some((key, value)) = requirement.split_once(operator) {
            return among(key, &mut std::iter::once(value)) == wanted;
        }
    }
    match requirement.strip_prefix('!') {
        Some(key) => !labels.contains_key(key.trim()),
        None => labels.contains_key(requirement),
    }
}

/// Several requirements as one selector.
pub(crate) fn joined(selectors: &[Value]) -> String {
    selectors.iter().map(Value::to_string).collect::<Vec<_>>().join(",")
}

/// A `spec.selector`, of a workload or in a Service's plain form, as text. `None` for an unknown operator.
pub(crate) fn of_pods(selector: &Value) -> Option<String> {
    let (labels, expressions) = (&selector["matchLabels"], &selector["matchExpressions"]);
    let labels = if labels.is_truthy() || expressions.is_truthy() { labels } else { selector };
    let equal = labels.as_map().into_iter().flatten().map(|(key, value)| Some(format!("{key}={value}")));
    let expressions = expressions.items().iter().map(|expression| {
        let (key, values) = (&expression["key"], joined(expression["values"].items()));
        match expression["operator"].to_text().as_str() {
            "Exists" => Some(key.to_string()),
            "DoesNotExist" => Some(format!("!{key}")),
            "In" => Some(format!("{key} in ({values})")),
            "NotIn" => Some(format!("{key} notin ({values})")),
            _ => None,
        }
    });
    Some(equal.chain(expressions).collect::<Option<Vec<_>>>()?.join(","))
}

#[cfg(test)]
mod tests {
    use super::super::testing::yaml;
    use super::*;

    #[test]
    fn each_form_of_requirement() {
        let object = yaml("{metadata: {labels: {tier: web, ver: 1.1.0}}}");
        for selector in ["tier=web", "tier == web", "x!=1", "tier in (db, web)", "ver notin (1.0)", "tier", "! x"] {
            assert!(selects(&[selector.into()], &object), "{selector}");
        }
        for selector in ["tier=db", "tier!=web", "x in (web)", "ver notin (1.1.0)", "x", "!tier"] {
            assert!(!selects(&[selector.into()], &object), "{selector}");
        }
        assert!(!selects(&["!x".into()], &yaml("{metadata: {}}")));
    }

    #[test]
    fn a_workloads_selector_and_a_services() {
        let workload = "{matchLabels: {a: b}, matchExpressions: [{key: c, operator: NotIn, values: [d, e]}]}";
        assert_eq!(of_pods(&yaml(workload)).unwrap(), "a=b,c notin (d,e)");
        assert_eq!(of_pods(&yaml("{a: b, c: d}")).unwrap(), "a=b,c=d");
    }
}
