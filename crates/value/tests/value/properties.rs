use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use value::{TextKind, Value, duration, json, python, yaml};

fn text() -> impl Strategy<Value = String> {
    prop_oneof!["[-+.:_0-9a-fxeoyn~ ]{0,6}", "[ -~\n\t]{0,100}", "\\PC{0,8}"]
}

fn values() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::None),
        any::<bool>().prop_map(Value::from),
        any::<i128>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 40, 12, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..12).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn json_reads_back_what_it_wrote(value in values()) {
        for style in [json::Style::COMPACT, json::Style::PYTHON, json::Style::PRETTY] {
            let text = json::dump(&value, &style).unwrap();
            prop_assert!(json::parse(&text).unwrap().same(&value));
            prop_assert_eq!(json::Reader::new(text.as_bytes()).unwrap().skip().unwrap(), &text);
        }
    }

    #[test]
    fn yaml_reads_back_what_it_wrote(value in values()) {
        for text in [yaml::to_string(&value), yaml::dump(&value, &yaml::DumpOptions::default()).unwrap()] {
            prop_assert!(yaml::parse(&text, TextKind::Plain).unwrap().same(&value), "{}", text);
        }
    }

    #[test]
    fn a_repr_is_a_literal_of_the_same_value(value in values()) {
        prop_assert!(python::literal_eval(&value.repr()).unwrap().same(&value));
    }

    #[test]
    fn marking_unsafe_leaves_nothing_to_evaluate(value in values()) {
        let marked = value::value!([(&value), "{{ x }}"]).mark_unsafe();
        prop_assert!(marked[0].same(&value) && !marked.has_templates());
    }

    #[test]
    fn any_bytes_come_back_from_text(bytes in any::<Vec<u8>>(), text in "[a\u{10ff70}-\u{10ffff}]{0,3}") {
        let bytes = [&bytes, text.as_bytes()].concat();
        prop_assert_eq!(python::to_bytes(&python::to_text(&bytes)), bytes);
    }

    #[test]
    fn a_duration_reads_back(nanos in 0..i64::MAX as u64, shift in 0..63) {
        let duration = Duration::from_nanos(nanos >> shift);
        prop_assert_eq!(duration::parse(&duration::format(duration)), Ok(duration));
    }
}

#[test]
fn a_container_forgets_its_summary_when_it_changes() {
    let mut value = value::value!({"a": {"b": 1}});
    let before = value.clone();
    assert!(!value.has_templates());
    *value.entry(&["a", "b"]) = "{{ x }}".into();
    assert!(value.has_templates() && !before.has_templates());
}

#[test]
fn equal_numbers_are_one_key() {
    let map: value::Map =
        [(Value::Int(1), "a"), (Value::Float(1.0), "b"), (Value::Bool(true), "c")].into_iter().collect();
    assert_eq!(Value::from(map).repr(), "{1: 'c'}");
}
