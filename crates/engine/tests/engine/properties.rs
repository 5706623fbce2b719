//! Properties of the small parsers, on seeded input.

use engine::{Environment, Secrets, parse_key_values};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use value::{Value, json};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_line_is_split_or_refused(line in r#"([a=é"' \n\\{}%#]|\\[uxUn]|\{\{|\}\}|00){0,30}"#) {
        if let Err(error) = parse_key_values(&line.into()) {
            prop_assert!(error.message.contains("unbalanced"));
        }
    }

    #[test]
    fn quoted_values_come_back_whole(pairs in prop::collection::btree_map("[a-z]{1,5}", "[a-zé =,']{0,12}", 0..5)) {
        let line: Vec<_> = pairs.iter().map(|(key, value)| format!("{key}=\"{value}\"")).collect();
        prop_assert_eq!(parse_key_values(&line.join(" ").into()).unwrap(), pairs.into_iter().collect());
    }

    #[test]
    fn text_without_known_variables_expands_to_itself(text in "[a$é{}/]{0,12}") {
        prop_assert_eq!(Environment::from_iter([("B", "b")]).expand(&text), text);
    }

    #[test]
    fn no_secret_survives_masking(known in prop::collection::vec("[abé]{8,10}", 1..4), around in "[abé ]{0,12}") {
        let secrets = Secrets::default();
        secrets.add(&known.clone().into());
        let text = format!("{around}{}{around}", known.join(&around));
        let masked = secrets.mask(&text);
        prop_assert!(known.iter().all(|secret| !masked.contains(secret)));
    }

    #[test]
    fn no_secret_survives_any_layers_of_quoting(
        middle in r#"[anux4é密😀&<'" \n\t\\,]{0,12}"#,
        layers in prop::collection::vec(0..QUOTINGS.len(), 0..4),
    ) {
        let (secrets, secret) = (Secrets::default(), format!("HEAD{middle}-TAIL"));
        secrets.add(&secret.as_str().into());
        let text = layers.iter().fold(format!("before {secret} after"), |text, layer| QUOTINGS[*layer](&text));
        let masked = secrets.mask(&text);
        prop_assert!(masked.contains("before ******** after"), "{masked}");
    }
}

/// As JSON in UTF-8, in ASCII and from Go; as Python's text and bytes; for a shell; for YAML.
const QUOTINGS: [fn(&str) -> String; 7] = [
    |text| json::to_string(&text.into()),
    |text| json::dump(&text.into(), &json::Style::PYTHON).unwrap(),
    |text| json::to_string(&text.into()).replace('&', r"\u0026").replace('<', r"\u003c"),
    |text| Value::from(text).repr(),
    |text| Value::Bytes(text.as_bytes().into()).repr(),
    |text| text.replace('\'', r#"'"'"'"#),
    |text| text.replace('\'', "''").replace('\n', "\n\n  "),
];
