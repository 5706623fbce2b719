//! Whether a write changed an object, and how.

use value::{Map, Value};

use super::hidden;
use super::keyed::{Place, by_key};

/// Sets a result's `changed`, and in diff mode its `diff`. What is hidden counts for neither.
pub(crate) fn report(before: &Value, after: &Value, hiding: &[Value], diff_mode: bool, result: &mut Map) {
    let difference = Difference::between(before, after).map(|it| Difference {
        before: hidden::without(&it.before, hiding),
        after: hidden::without(&it.after, hiding),
    });
    result.insert("changed", difference.as_ref().is_some_and(|difference| !difference.is_only_bookkeeping()));
    if !diff_mode {
        return;
    }
    let shown = |mut side: Value| {
        // Its kind is what gets a Secret's values masked.
        if after["kind"] == "Secret" {
            side.make_map().insert("kind", "Secret");
        }
        side
    };
    let sides = difference.into_iter().flat_map(|it| [("before", shown(it.before)), ("after", shown(it.after))]);
    result.insert("diff", sides.collect::<Map>());
}

/// The parts of two objects that differ.
struct Difference {
    before: Value,
    after: Value,
}

impl Difference {
    fn between(before: &Value, after: &Value) -> Option<Self> {
        let place = if before["kind"] == after["kind"] { Place::root(before) } else { Place::Elsewhere };
        compare(before, after, place)
    }

    /// Some servers count every patch as a new version, whatever it does.
    fn is_only_bookkeeping(&self) -> bool {
        [&self.before, &self.after].iter().all(|side| {
            let mut fields = side["metadata"].as_map().into_iter().flat_map(Map::keys);
            side.as_map().is_some_and(|side| side.len() == 1 && side.contains_key("metadata"))
                && fields.all(|field| *field == "generation" || *field == "resourceVersion")
        })
    }
}

fn compare(before: &Value, after: &Value, place: Place) -> Option<Difference> {
    if before == after {
        return None;
    }
    if let (Value::Map(before), Value::Map(after)) = (before, after) {
        let (before, after) = differing(before, after, |field| place.field(field))?;
        return Some(Difference { before: before.into(), after: after.into() });
    }
    let indexed = |list: &Value| by_key(list.as_list()?, place.key()?);
    let (Some(key), Some(old), Some(new)) = (place.key(), indexed(before), indexed(after)) else {
        return Some(Difference { before: before.clone(), after: after.clone() });
    };
    let (before, after) = differing(&old, &new, |_| place)?;
    let named = |items: Map| {
        let name = |(id, mut item): (Value, Value)| {
            item.make_map().insert(key, id);
            item
        };
        items.into_iter().map(name).collect()
    };
    Some(Difference { before: named(before), after: named(after) })
}

fn differing(before: &Map, after: &Map, place: impl Fn(&Value) -> Place) -> Option<(Map, Map)> {
    let only_in = |one: &Map, other: &Map| -> Map {
        one.iter()
            .filter(|(key, _)| !other.contains_key(*key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    };
    let (mut left, mut right) = (only_in(before, after), only_in(after, before));
    for (key, old) in before {
        if let Some(difference) = after.get(key).and_then(|new| compare(old, new, place(key))) {
            left.insert(key.clone(), difference.before);
            right.insert(key.clone(), difference.after);
        }
    }
    (!left.is_empty() || !right.is_empty()).then_some((left, right))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::overlay;
    use super::super::testing::{any_map, seeded, yaml};
    use super::*;

    #[test]
    fn a_new_generation_or_version_alone_is_no_change() {
        let before = yaml("{metadata: {name: a, generation: 1, resourceVersion: '1'}}");
        let bookkeeping = |after| Difference::between(&before, &yaml(after)).unwrap().is_only_bookkeeping();
        assert!(bookkeeping("{metadata: {name: a, generation: 2, resourceVersion: '2'}}"));
        assert!(!bookkeeping("{metadata: {name: a, generation: 2, resourceVersion: '2', labels: {a: b}}}"));
        assert!(!bookkeeping("{metadata: {name: a, generation: 1, resourceVersion: '2'}, status: {}}"));
    }

    #[test]
    fn a_change_in_a_hidden_field_is_no_change() {
        let [before, after] =
            [1, 2].map(|n| yaml(&format!("{{metadata: {{resourceVersion: '{n}'}}, data: {{a: {n}}}}}")));
        let mut result = Map::new();
        report(&before, &after, &["data".into()], false, &mut result);
        assert_eq!(result, Map::new().with("changed", false));
    }

    #[test]
    fn keyed_items_are_compared_by_key_and_named_in_the_difference() {
        let service = |ports: &str| yaml(&format!("{{kind: Service, spec: {{ports: {ports}}}}}"));
        let before = service("[{port: 1, name: a}, {port: 2, name: b}]");
        assert!(Difference::between(&before, &service("[{port: 2, name: b}, {port: 1, name: a}]")).is_none());
        let difference = Difference::between(&before, &service("[{port: 1, name: a}, {port: 2, name: c}]")).unwrap();
        assert_eq!(difference.after, yaml("{spec: {ports: [{name: c, port: 2}]}}"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_difference_holds_all_that_is_new(before in any_map(), after in any_map()) {
            let difference = Difference::between(&before, &after);
            prop_assert_eq!(difference.is_none(), before == after);
            let (mut by_difference, mut by_whole) = (before.clone(), before);
            difference.into_iter().for_each(|difference| overlay(&mut by_difference, &difference.after));
            overlay(&mut by_whole, &after);
            prop_assert_eq!(by_difference, by_whole);
        }
    }
}
