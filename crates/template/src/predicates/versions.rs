//! The `version` test. Each scheme turns a version into a list that Python's ordering compares rightly.

use value::{Value, python, value};

use super::Test;
use crate::operations;
use crate::plugin::Call;
use crate::plugin::Origin::Ansible;
use crate::regex::{Flags, Match, Regex};
use crate::syntax::ast::Comparison;
use crate::{Error, Result};

pub(super) const TESTS: &[Test] =
    &[Ansible.plugin(&["version", "version_compare"], "It compares to another version as the operator says.", version)];

fn version(call: Call<'_>) -> Result<bool> {
    let [other, operator, strict, scheme] = call.bind(["version", "operator", "strict", "version_type"])?;
    if strict.given().is_some() && scheme.given().is_some() {
        return Err(Error::new("Cannot specify both 'strict' and 'version_type'"));
    } else if !call.input.is_truthy() || !other.required()?.is_truthy() {
        return Err(Error::new("a version cannot be empty"));
    }
    let key = match if strict.flag()? {
        "strict"
    } else if scheme.flag()? {
        scheme.str()?
    } else {
        "loose"
    } {
        "loose" => loose,
        "strict" => strict_key,
        "semver" | "semantic" => semantic,
        "pep440" => pep440,
        _ => return Err(Error::new("Invalid version type. Must be one of loose, strict, semver, semantic, pep440")),
    };
    let comparison = match operator.str_or("eq")? {
        "==" | "=" | "eq" => Comparison::Equal,
        "!=" | "<>" | "ne" => Comparison::NotEqual,
        "<" | "lt" => Comparison::Less,
        "<=" | "le" => Comparison::LessOrEqual,
        ">" | "gt" => Comparison::Greater,
        ">=" | "ge" => Comparison::GreaterOrEqual,
        _ => {
            return Err(Error::new(
                "Invalid operator type. Must be one of ==, !=, <, <=, >, >=, eq, ne, lt, le, gt, ge",
            ));
        }
    };
    let (own, other) = (key(&call.text()?)?, key(&other.required()?.to_text())?);
    // Ansible orders the two even to learn whether they are equal, and a number has no order with a word.
    python::less_than(&own, &other).map_err(|cause| Error::new(format!("Version comparison failed: {cause}")))?;
    operations::compare(&own, comparison, &other)
}

fn number(digits: &str) -> Option<Value> {
    python::parse_int(digits, 10).filter(|_| digits.bytes().all(|digit| digit.is_ascii_digit()))
}

pub(crate) fn loose(version: &str) -> Result<Value> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
    let runs = version.split('.').flat_map(|part| part.as_bytes().chunk_by(|a, b| class(a) == class(b)));
    Ok(runs.map(String::from_utf8_lossy).map(|run| number(&run).unwrap_or_else(|| run.into())).collect())
}

fn parsed(version: &str, scheme: &str, pattern: &str, key: fn(&Match<'_>) -> Value) -> Result<Value> {
    let regex = Regex::new(pattern, Flags::default())?;
    let found = regex.match_start(version)?.map(|found| key(&found));
    found.ok_or_else(|| Error::new(format!("Version comparison failed: invalid {scheme} version")))
}

fn group_number(found: &Match<'_>, group: usize) -> Value {
    found.group(group).and_then(number).unwrap_or(Value::Int(0))
}

fn strict_key(version: &str) -> Result<Value> {
    parsed(version, "strict", r"(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$", |found| {
        let [major, minor, patch, serial] = [1, 2, 3, 5].map(|group| group_number(found, group));
        value!([major, minor, patch, found.group(4).unwrap_or("final"), serial])
    })
}

fn semantic(version: &str) -> Result<Value> {
    let (whole, label) = (r"(0|[1-9]\d*)", r"(?:0|[1-9]\d*|\d*[A-Za-z-][0-9A-Za-z-]*)");
    let pattern =
        format!(r"{whole}\.{whole}\.{whole}(?:-({label}(?:\.{label})*))?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?$");
    parsed(version, "semantic", &pattern, |found| {
        let [major, minor, patch] = [1, 2, 3].map(|group| group_number(found, group));
        let labels = found.group(4).into_iter().flat_map(|labels| labels.split('.'));
        let labels: Value =
            labels.map(|label| number(label).map_or_else(|| value!([1, label]), |n| value!([0, n]))).collect();
        value!([major, minor, patch, found.group(4).is_none(), labels])
    })
}

fn pep440(version: &str) -> Result<Value> {
    const PATTERN: &str = r"(?x) v? (?:(\d+)!)? (\d+(?:\.\d+)*)
        (?:[-_.]?(alpha|beta|preview|pre|rc|a|b|c)[-_.]?(\d+)?)?
        (-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d+)?)?
        ([-_.]?dev[-_.]?(\d+)?)?
        (?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))? $";
    parsed(version.to_lowercase().trim(), "PEP 440", PATTERN, |found| {
        let mut release: Vec<_> = found.group(2).unwrap_or_default().split('.').filter_map(number).collect();
        while release.pop_if(|part| !part.is_truthy()).is_some() {}
        let (is_post, is_dev) = (found.group(5).is_some(), found.group(8).is_some());
        let phase = match found.group(3) {
            None if is_dev && !is_post => 0,
            Some("a" | "alpha") => 1,
            Some("b" | "beta") => 2,
            Some(_) => 3,
            None => 4,
        };
        let post = group_number(found, if found.group(6).is_some() { 6 } else { 7 });
        let local = found.group(10).into_iter().flat_map(|local| local.split(['-', '_', '.']));
        let local: Value =
            local.map(|part| number(part).map_or_else(|| value!([0, part]), |n| value!([1, n]))).collect();
        let [epoch, serial, dev] = [1, 4, 9].map(|group| group_number(found, group));
        value!([epoch, release, phase, serial, is_post, post, !is_dev, dev, local])
    })
}
