//! What the tests of this folder share.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use value::{TextKind, Value};

pub(super) fn yaml(text: &str) -> Value {
    value::yaml::parse(text, TextKind::Plain).unwrap()
}

pub(super) fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Maps with few enough keys and values that two of them overlap. They hold no `null` and no empty container.
pub(super) fn any_map() -> impl Strategy<Value = Value> {
    fn map(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
        prop::collection::btree_map("[a-d]", values, 1..4).prop_map(Value::from_iter)
    }
    let scalar = prop_oneof![(2..5_i64).prop_map(Value::from), "[xy]".prop_map(Value::from)];
    let leaf = prop_oneof![3 => scalar.clone(), 1 => prop::collection::vec(scalar, 1..3).prop_map(Value::from)];
    map(leaf.prop_recursive(3, 16, 3, map))
}

/// RFC 7386, as the server applies it.
pub(super) fn merge_patch(target: &Value, patch: &Value) -> Value {
    let Value::Map(patch) = patch else { return patch.clone() };
    let mut target = target.as_map().cloned().unwrap_or_default();
    for (key, value) in patch {
        if value.is_none() {
            target.remove(key);
        } else {
            let merged = merge_patch(target.entry(key.clone()), value);
            target.insert(key.clone(), merged);
        }
    }
    target.into()
}
