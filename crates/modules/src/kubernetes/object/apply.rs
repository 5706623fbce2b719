//! Client-side apply: the three-way merge of what was applied last, what is wanted and what is live.

use value::json::{self, Style};
use value::{Map, Value};

use super::keyed::{Place, by_key};
use super::overlay;

pub(crate) const LAST_APPLIED: [&str; 3] =
    ["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"];

/// Any other bytes would make a takeover rewrite every object.
const ANNOTATION_STYLE: Style<'_> = Style { sort_keys: true, ensure_ascii: true, ..Style::COMPACT };

/// The definition, with a record of itself in the annotation.
pub(crate) fn annotated(definition: &Value) -> Value {
    let record = json::dump(definition, &ANNOTATION_STYLE).unwrap_or_default();
    let mut annotated = definition.clone();
    *annotated.entry(&LAST_APPLIED) = Value::unsafe_text(&record);
    annotated
}

/// The merge patch that brings `live` to `definition`; `None` if it would change nothing.
pub(crate) fn patch(live: &Value, definition: &Value) -> Result<Option<Value>, String> {
    let wanted = annotated(definition);
    let Some(record) = live.at(&LAST_APPLIED).filter(|record| record.is_truthy()) else { return Ok(Some(wanted)) };
    let last = if wanted.at(&LAST_APPLIED) == Some(record) {
        wanted.clone()
    } else {
        let last = json::parse(record.to_text().as_str());
        annotated(&last.map_err(|error| format!("the annotation {} is not JSON: {error}", LAST_APPLIED[2]))?)
    };
    let patch = three_way(&last, &wanted, live, Place::root(definition))?;
    Ok(Some(patch).filter(|patch| alters(patch, live)))
}

fn three_way(last: &Value, wanted: &Value, live: &Value, place: Place) -> Result<Value, String> {
    let mut patch = edits(last, wanted).into();
    overlay(&mut patch, &drift(last, wanted, live, place)?.into());
    Ok(patch)
}

/// What the author has changed or dropped since the last time.
fn edits(last: &Value, wanted: &Value) -> Map {
    let edit = |(key, before): (&Value, &Value)| {
        let now = field(wanted, key);
        let edit = match (before, now) {
            _ if before == now => return None,
            (Value::Map(_), Value::Map(_)) => Some(edits(before, now)).filter(|edits| !edits.is_empty())?.into(),
            _ => now.clone(),
        };
        Some((key.clone(), edit))
    };
    last.as_map().into_iter().flatten().filter_map(edit).collect()
}

/// What is wanted and is not so. A list that is not empty always counts.
fn drift(last: &Value, wanted: &Value, live: &Value, place: Place) -> Result<Map, String> {
    let mut patch = Map::new();
    for (key, wanted) in wanted.as_map().into_iter().flatten() {
        let (last, live, place) = (field(last, key), field(live, key), place.field(key));
        let change = match wanted {
            _ if live.is_none() => Some(wanted.clone()),
            Value::Map(_) => Some(drift(last, wanted, live, place)?.into()).filter(Value::is_truthy),
            Value::List(items) => Some(merge_list(key, last.items(), items, live.items(), place)?)
                .filter(|items| !items.is_empty())
                .map(|items| items.into_iter().filter(|item| !item.is_none()).collect()),
            _ => (wanted != live).then(|| wanted.clone()),
        };
        patch.extend(change.map(|change| (key.clone(), change)));
    }
    Ok(patch)
}

/// The wanted items, each merged with its live twin, and then the live items that were never ours.
fn merge_list(
    name: &Value,
    last: &[Value],
    wanted: &[Value],
    live: &[Value],
    place: Place,
) -> Result<Vec<Value>, String> {
    let Some(key) = place.key().filter(|_| !last.is_empty()) else { return Ok(wanted.to_vec()) };
    let index =
        |items| by_key(items, key).ok_or_else(|| format!("Expected key '{key}' not found in an item of {name}"));
    let (last, wanted, live) = (index(last)?, index(wanted)?, index(live)?);
    let mut merged = Vec::with_capacity(live.len());
    for (id, wanted) in &wanted {
        merged.push(match (last.get(id), live.get(id)) {
            (Some(last), Some(live)) => {
                let mut item = live.clone();
                overlay(&mut item, &three_way(last, wanted, live, place)?);
                item
            }
            _ => wanted.clone(),
        });
    }
    let foreign = live.iter().filter(|(id, _)| !wanted.contains_key(*id) && !last.contains_key(*id));
    merged.extend(foreign.map(|(_, item)| item.clone()));
    Ok(merged)
}

/// Whether a merge patch would make anything of `live` but what it is.
fn alters(patch: &Value, live: &Value) -> bool {
    match (patch, live) {
        (Value::Map(patch), Value::Map(_)) => patch.iter().any(|(key, patch)| alters(patch, field(live, key))),
        _ => !patch.same(live),
    }
}

fn field<'a>(map: &'a Value, key: &Value) -> &'a Value {
    &map[key.as_str().unwrap_or("")]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use value::value;

    use super::super::testing::{any_map, merge_patch, seeded, yaml};
    use super::*;

    fn applied(live: &Value, definition: &Value) -> Value {
        patch(live, definition).unwrap().map_or_else(|| live.clone(), |patch| merge_patch(live, &patch))
    }

    #[test]
    fn the_annotation_is_compact_sorted_and_ascii() {
        let object = annotated(&yaml("{kind: ConfigMap, metadata: {name: a}, data: {z: é😀, a: '<1>'}}"));
        let expected = r#"{"data":{"a":"<1>","z":"\u00e9\ud83d\ude00"},"kind":"ConfigMap","metadata":{"name":"a"}}"#;
        assert_eq!(*object.at(&LAST_APPLIED).unwrap(), expected);
    }

    #[test]
    fn an_injected_container_and_a_default_survive_while_a_dropped_variable_goes() {
        let pod = |containers: &str| yaml(&format!("{{kind: Pod, spec: {{containers: {containers}}}}}"));
        let mut live = annotated(&pod("[{name: app, env: [{name: A}, {name: B}]}]"));
        overlay(&mut live, &pod("[{name: proxy}, {name: app, tty: true, env: [{name: A}, {name: B}]}]"));
        let after = applied(&live, &pod("[{name: app, env: [{name: B}]}]"));
        assert_eq!(after["spec"], pod("[{name: app, tty: true, env: [{name: B}]}, {name: proxy}]")["spec"]);
    }

    #[test]
    fn an_item_without_its_key_is_an_error() {
        let service = |port: &str| yaml(&format!("{{kind: Service, spec: {{ports: [{port}]}}}}"));
        let error = patch(&annotated(&service("{port: 80}")), &service("{name: web}")).unwrap_err();
        assert_eq!(error, "Expected key 'port' not found in an item of ports");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn with_no_other_writer_the_object_becomes_the_definition(first in any_map(), second in any_map()) {
            let (first, second) = (value!({"spec": first}), value!({"spec": second}));
            prop_assert_eq!(applied(&annotated(&first), &second), annotated(&second));
        }

        #[test]
        fn drift_is_repaired_in_one_patch_and_foreign_fields_stay(spec in any_map(), drifted in any_map()) {
            let definition = value!({"spec": spec});
            let mut live = annotated(&definition);
            overlay(&mut live, &value!({"spec": drifted}));
            *live.entry(&["spec", "foreign"]) = 1.into();
            let repaired = applied(&live, &definition);
            prop_assert!(!alters(&definition, &repaired));
            prop_assert_eq!(&repaired["spec"]["foreign"], &Value::from(1));
            prop_assert_eq!(patch(&repaired, &definition), Ok(None));
        }
    }
}
