//! `recorded.jsonl` holds what ansible-core 2.18 answered: first the cases in which `tools/differential` found a
//! fault, then a sample of those that it generates. `tools/differential/run.py --record` asks again.

use value::json;

#[test]
fn templates_give_what_ansible_gave() {
    let mut differences = Vec::new();
    for line in include_str!("recorded.jsonl").lines() {
        let case = json::parse(line).unwrap();
        let (expected, got) =
            (&case["expect"], crate::case::outcome(&case["mode"].to_string(), &case["template"].to_string()));
        // Some of Ansible's filters trip over an undefined value in their own words. We name the variable.
        let fails_alike =
            got["error"] == expected["error"] || (got["error"] == "undefined" && expected["error"] == "other");
        if !fails_alike || got["value"] != expected["value"] || got["unsafe"] != expected["unsafe"] {
            differences.push(format!("{line}\n  got {got}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// Ansible needs a further Python package for this one, so the answer is libxcrypt's.
#[test]
fn blowfish_gives_what_crypt_gave() {
    let got = crate::case::outcome(
        "value",
        "{{ word | password_hash('blowfish', '1234567890123456789012', rounds=4, ident='2a') }}",
    );
    assert_eq!(got["value"], "'$2a$04$123456789012345678901unX7mybHLg3fk5y.PoQFLjjmVnVRXdHK'");
}
