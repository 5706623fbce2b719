//! Tests of text: patterns, addresses and vaults.

use value::{TextKind, Value};

use super::Test;
use crate::filters::patterns::compile;
use crate::filters::urls::Url;
use crate::plugin::Accepts::Anything;
use crate::plugin::Origin::Ansible;
use crate::plugin::{Arg, Call};
use crate::{Error, Result, operations};

pub(super) const TESTS: &[Test] = &[
    Ansible.plugin(&["match"], "A pattern matches at its start.", |call| matches(call, call.bind(PATTERN)?, "match")),
    Ansible
        .plugin(&["search"], "A pattern matches somewhere in it.", |call| matches(call, call.bind(PATTERN)?, "search")),
    Ansible.plugin(&["regex"], "A pattern matches, in the way that `match_type` says.", |call| {
        let [pattern, ignore_case, multiline, way] = call.bind(["pattern", "ignorecase", "multiline", "match_type"])?;
        matches(call, [pattern, ignore_case, multiline], way.str_or("search")?)
    }),
    Ansible
        .plugin(&["uri"], "It is a URI, with one of some schemes if they are given.", |call| Ok(uri(call)?.is_some()))
        .accepting(Anything),
    Ansible
        .plugin(&["url"], "It is a URI with a host, or that of a file.", |call| {
            Ok(uri(call)?.is_some_and(|url| !url.authority.is_empty() || url.scheme == "file"))
        })
        .accepting(Anything),
    Ansible
        .plugin(&["urn"], "It is a URN.", |call| Ok(split(call.alone()?).is_some_and(|url| url.scheme == "urn")))
        .accepting(Anything),
    Ansible.plugin(&["vault_encrypted"], "It is a `!vault` value.", |call| {
        Ok(call.alone()?.as_text().is_some_and(|text| text.kind() == TextKind::Vault))
    }),
];

const PATTERN: [&str; 3] = ["pattern", "ignorecase", "multiline"];

fn matches(call: Call<'_>, [pattern, ignore_case, multiline]: [Arg<'_>; 3], way: &str) -> Result<bool> {
    let (pattern, text) = (pattern.str_or("")?, call.text()?);
    let regex = compile(pattern, ignore_case, multiline)?;
    match way {
        "search" | "findall" => Ok(regex.search(&text)?.is_some()),
        "match" => Ok(regex.match_start(&text)?.is_some()),
        "fullmatch" => {
            // Flags for the whole pattern must stay in front.
            let flags = pattern.strip_prefix("(?").map(|rest| rest.trim_start_matches(char::is_alphabetic));
            let body = flags.and_then(|rest| rest.strip_prefix(')')).unwrap_or(pattern);
            let whole = format!(r"{}(?:{body})\Z", &pattern[..pattern.len() - body.len()]);
            Ok(compile(&whole, ignore_case, multiline)?.match_start(&text)?.is_some())
        }
        _ => Err(Error::new("match_type must be search, match or fullmatch")),
    }
}

/// Python reads any false value as an empty address. What is undefined is no address, and no error.
fn split(value: &Value) -> Option<Url> {
    operations::usable(value).ok()?;
    Url::split(if value.is_truthy() { value.as_str()? } else { "" }).ok()
}

fn uri(call: Call<'_>) -> Result<Option<Url>> {
    let schemes = call.bind(["schemes"])?[0].value.filter(|schemes| schemes.is_truthy());
    let allowed =
        |url: &Url| schemes.is_none_or(|schemes| operations::contains(schemes, &(&url.scheme).into()).unwrap_or(false));
    Ok(split(call.input).filter(allowed))
}
