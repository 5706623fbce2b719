use value::{MAX_DEPTH, MAX_PARTS, TextKind, Value, json, python, yaml};

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    assert_eq!(json::parse(nested(MAX_DEPTH)).unwrap().depth(), MAX_DEPTH);
    assert_eq!(yaml::parse(&nested(MAX_DEPTH), TextKind::Plain).unwrap().depth(), MAX_DEPTH);
    assert!(json::parse(nested(MAX_DEPTH + 1)).unwrap_err().is_too_deep());
    assert!(yaml::parse(&nested(MAX_DEPTH + 1), TextKind::Plain).is_err());
    assert!(yaml::parse(&nested(100_000), TextKind::Plain).unwrap_err().message.contains("limit of 400"));
    assert_eq!(python::literal_eval(&nested(100_000)), None);
}

#[test]
fn a_text_of_too_many_tiny_values_is_refused() {
    let zeros = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
    assert_eq!(json::parse(zeros(MAX_PARTS - 1)).unwrap().items().len(), MAX_PARTS - 1);
    assert!(json::parse(zeros(MAX_PARTS)).unwrap_err().is_limit());
    let blank = Value::from("\n".repeat(MAX_PARTS + 1));
    let cut = |name, args: &[Value]| python::call_method(&blank, name, args, &value::Map::new()).map(drop);
    for result in [cut("splitlines", &[]), cut("split", &["\n".into()]), python::iterate(&blank).map(drop)] {
        assert_eq!(result.unwrap_err().kind, python::ErrorKind::Limit);
    }
}

#[test]
fn a_value_of_any_depth_can_be_skipped() {
    let deep = nested(100_000);
    assert_eq!(json::Reader::new(deep.as_bytes()).unwrap().skip().unwrap(), deep);
}

#[test]
fn aliases_that_multiply_are_refused() {
    let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    let error = yaml::parse(&format!("a0: &a0 x\n{}", levels.collect::<String>()), TextKind::Plain).unwrap_err();
    assert!(error.message.starts_with("aliases expand to more than the limit"), "{error}");
}

#[test]
fn huge_results_are_refused_before_they_are_built() {
    let huge = Value::Int(1 << 40);
    for result in [
        python::mul(&"x".into(), &huge),
        python::mul(&vec![1].into(), &huge),
        python::pow(&Value::Int(10), &huge),
        python::modulo(&"%99999999999d".into(), &Value::Int(1)),
        python::call_method(&"x".into(), "zfill", std::slice::from_ref(&huge), &value::Map::new()),
    ] {
        assert_eq!(result.unwrap_err().kind, python::ErrorKind::Limit);
    }
}
