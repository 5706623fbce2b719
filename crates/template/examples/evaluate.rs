//! Our side of `tools/differential`: reads cases as lines of JSON, and writes the outcome of each.

#[path = "../tests/template/case.rs"]
mod case;

use value::{json, value};

fn main() {
    for line in std::io::stdin().lines() {
        let case = json::parse(line.unwrap()).unwrap();
        let (mode, text) = (case["mode"].to_string(), case["template"].to_string());
        let outcome = std::panic::catch_unwind(|| case::outcome(&mode, &text));
        println!("{}", json::to_string(&outcome.unwrap_or_else(|_| value!({"error": "panic"}))));
    }
}
