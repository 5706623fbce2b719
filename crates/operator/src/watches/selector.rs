//! A watch's `selector`, turned into the text that the API server takes.

use value::Diagnostic;
use value::yaml::Node;

use super::fields::{Fields, text, wrong_type};

pub(super) fn parse(node: &Node, warnings: &mut Vec<Diagnostic>) -> Result<String, Diagnostic> {
    let fields = Fields::new(node, "`selector`", &["matchLabels", "matchExpressions"], warnings)?;
    let mut terms = Vec::new();
    if let Some(labels) = fields.node("matchLabels") {
        for (key, value) in labels.as_map().ok_or_else(|| wrong_type(labels, "`matchLabels`", "a map"))? {
            terms.push(format!("{}={}", label_key(key)?, label_value(value)?));
        }
    }
    for expression in fields.list("matchExpressions")? {
        terms.push(term(Fields::new(expression, "an expression", &["key", "operator", "values"], warnings)?)?);
    }
    Ok(terms.join(","))
}

fn term(fields: Fields<'_>) -> Result<String, Diagnostic> {
    fields.required_text("key", "the expression")?;
    let key = label_key(fields.node("key").unwrap_or(fields.0))?;
    let values = fields.list("values")?.iter().map(label_value).collect::<Result<Vec<_>, _>>()?;
    let operator = fields.required_text("operator", "the expression")?;
    let problem = match (operator.as_str(), values.is_empty()) {
        ("In", false) => return Ok(format!("{key} in ({})", values.join(","))),
        ("NotIn", false) => return Ok(format!("{key} notin ({})", values.join(","))),
        ("Exists", true) => return Ok(key),
        ("DoesNotExist", true) => return Ok(format!("!{key}")),
        ("In" | "NotIn", true) => Diagnostic::error(format!("`{operator}` needs `values`")),
        ("Exists" | "DoesNotExist", false) => Diagnostic::error(format!("`{operator}` takes no `values`")),
        _ => Diagnostic::error(format!("`{operator}` is no operator of a selector"))
            .hint("use In, NotIn, Exists or DoesNotExist"),
    };
    Err(problem.at(fields.node("operator").map(|node| &node.span)))
}

fn label_key(node: &Node) -> Result<String, Diagnostic> {
    let key = text(node, "a label's key")?;
    let (prefix, name) = key.split_once('/').unwrap_or(("x", &key));
    let is_domain = is_word(prefix, 253) && !prefix.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    if is_domain && is_word(name, 63) { Ok(key) } else { Err(invalid(node, "key", &key)) }
}

fn label_value(node: &Node) -> Result<String, Diagnostic> {
    let value = text(node, "a label's value")?;
    if value.is_empty() || is_word(&value, 63) { Ok(value) } else { Err(invalid(node, "value", &value)) }
}

fn is_word(text: &str, longest: usize) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= longest
        && text.starts_with(plain)
        && text.ends_with(plain)
        && text.chars().all(|c| plain(c) || "-_.".contains(c))
}

fn invalid(node: &Node, part: &str, text: &str) -> Diagnostic {
    let hint = if text.contains("${") {
        "set the environment variable that it names"
    } else {
        "use up to 63 letters, digits, `-`, `_` and `.`"
    };
    Diagnostic::error(format!("`{text}` is not a valid label {part}")).at(&node.span).hint(hint)
}
