use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use template::{ListMerge, merge_hash};
use value::{Map, Value, json};

use crate::render;

fn mappings() -> impl Strategy<Value = Map> {
    let leaf = prop_oneof![(0..3).prop_map(Value::from), prop::collection::vec(0..3, 0..3).prop_map(Value::from)];
    let nested =
        leaf.prop_recursive(3, 20, 4, |inner| prop::collection::vec(("[a-c]", inner), 0..4).prop_map(Value::from_iter));
    prop::collection::vec(("[a-c]", nested), 0..4).prop_map(Map::from_iter)
}

/// Whether each value of `upper` that is no mapping stands in the same place in `merged`.
fn shows_through(upper: &Value, merged: &Value) -> bool {
    upper.as_map().map_or(upper == merged, |map| map.fields().all(|(key, value)| shows_through(value, &merged[key])))
}

fn holds(condition: &str, text: &str) -> bool {
    render(&Map::new().with("text", Value::unsafe_text(text)), &format!("{{{{ {condition} }}}}")).unwrap().as_bool()
        == Some(true)
}

fn recorded_template() -> impl Strategy<Value = Vec<char>> {
    let lines: Vec<_> = include_str!("recorded.jsonl").lines().collect();
    prop::sample::select(lines).prop_map(|line| json::parse(line).unwrap()["template"].to_string().chars().collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_merge_keeps_every_key_and_the_later_values(lower in mappings(), upper in mappings()) {
        let merged = merge_hash(&lower, &upper, true, ListMerge::Replace);
        prop_assert!(lower.keys().all(|key| merged.contains_key(key)));
        prop_assert_eq!(&merge_hash(&merged, &upper, true, ListMerge::Replace), &merged);
        prop_assert!(shows_through(&upper.into(), &merged.into()));
    }

    #[test]
    fn encodings_give_the_text_back(text in "\\PC{0,40}") {
        for there_and_back in ["b64encode | b64decode", "urlencode | urldecode", "to_json | from_json", "to_yaml | from_yaml"] {
            let condition = format!("text | {there_and_back} == text");
            prop_assert!(holds(&condition, &text));
        }
    }

    #[test]
    fn escaped_text_matches_itself(text in "[ -~é\n]{0,20}") {
        prop_assert!(holds("text | regex_search(text | regex_escape) == text", &text));
    }

    #[test]
    fn wrapping_keeps_the_letters_and_the_width(text in "[a-c -]{1,60}") {
        prop_assert!(holds("(text | wordwrap(7)).split() | join == text.split() | join", &text));
        prop_assert!(holds("(text | wordwrap(7)).splitlines() | map('length') | select('>', 7) == []", &text));
    }

    #[test]
    fn a_raw_block_gives_its_text(text in "[a{}%#' -]{0,20}") {
        let template = ["<{% raw %}", &text, "{% endraw %}"].concat();
        prop_assert_eq!(render(&Map::new(), &template).unwrap().to_string(), ["<", &text].concat());
    }

    #[test]
    fn halves_of_two_templates_give_a_value_or_a_reason(head in recorded_template(), tail in recorded_template(), cut in 0..60_usize) {
        let spliced: String = head.iter().take(cut).chain(tail.iter().skip(cut)).collect();
        let outcome = crate::case::outcome("value", &spliced);
        prop_assert!(outcome["value"].is_truthy() || outcome["message"].is_truthy());
    }
}
