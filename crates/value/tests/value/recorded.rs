//! Each line of `recorded.jsonl` is an operation, its arguments as Python literals, and the `repr` of what Python 3.11
//! with PyYAML 6 over libyaml gave; `null` where it raised.

use value::{Map, TextKind, Value, json, python, yaml};

#[test]
fn operations_give_what_python_gave() {
    let mut differences = Vec::new();
    for line in include_str!("recorded.jsonl").lines() {
        let case = json::parse(line).unwrap();
        let args: Vec<_> = case[1].items().iter().map(|arg| python::literal_eval(&arg.to_text()).unwrap()).collect();
        let got = perform(&case[0].to_text(), &args).map(|value| value.repr());
        if got.as_deref() != case[2].as_str() {
            differences.push(format!("{line}\n  got {got:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn perform(operation: &str, args: &[Value]) -> Option<Value> {
    match (operation, args) {
        ("+", [a, b]) => python::add(a, b).ok(),
        ("-", [a, b]) => python::sub(a, b).ok(),
        ("*", [a, b]) => python::mul(a, b).ok(),
        ("/", [a, b]) => python::div(a, b).ok(),
        ("//", [a, b]) => python::floor_div(a, b).ok(),
        ("%", [a, b]) => python::modulo(a, b).ok(),
        ("**", [a, b]) => python::pow(a, b).ok(),
        ("<", [a, b]) => python::less_than(a, b).ok().map(Value::from),
        ("==", [a, b]) => Some((a == b).into()),
        ("method", [value, name, args @ ..]) => python::call_method(value, &name.to_text(), args, &Map::new()).ok(),
        ("round", [value, digits]) => python::round(value, digits.as_int()).ok(),
        ("slice", [value, start, stop, step]) => python::slice(value, start, stop, step).ok(),
        ("literal", [text]) => python::literal_eval(&text.to_text()),
        ("from_yaml", [text]) => yaml::parse(&text.to_text(), TextKind::Plain).ok(),
        ("to_yaml", [value]) => yaml::dump(value, &yaml::DumpOptions::default()).ok().map(Value::from),
        ("from_json", [text]) => json::parse(text.to_string()).ok(),
        ("to_json", [value]) => json::dump(value, &json::Style::PYTHON).ok().map(Value::from),
        _ => panic!("unknown operation {operation}"),
    }
}
