//! Taking URLs apart, and escaping text for them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use value::{Value, value};

use super::Filter;
use crate::plugin::Call;
use crate::plugin::Origin::{Ansible, Jinja};
use crate::{Error, Result, operations};

pub(super) const FILTERS: &[Filter] = &[
    Jinja.plugin(&["urlencode"], "Text escaped for a URL's path, or a mapping as a query.", encode),
    Ansible.plugin(&["urldecode"], "Text from a URL, with its escapes undone.", |call| {
        Ok(percent_decode_str(&call.bind([]).and(call.str())?.replace('+', " ")).decode_utf8_lossy().into())
    }),
    Ansible.plugin(&["urlsplit"], "The parts of a URL, or the one named.", split),
];

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

fn encode(call: Call<'_>) -> Result<Value> {
    let pairs = match call.alone()? {
        Value::Map(map) => crate::objects::View::Items.items(map),
        other if other.as_text().is_none() && operations::is_iterable(other) => call.items()?,
        other => return Ok(utf8_percent_encode(&other.to_text(), IN_PATH).to_string().into()),
    };
    let escape = |part: &Value| utf8_percent_encode(&part.to_text(), IN_QUERY).to_string().replace("%20", "+");
    let field = |pair: &Value| match &operations::iterate(pair)?[..] {
        [key, value] => Ok(format!("{}={}", escape(key), escape(value))),
        _ => Err(Error::new("each item must be a key and a value")),
    };
    Ok(pairs.iter().map(field).collect::<Result<Vec<_>>>()?.join("&").into())
}

/// What Python's `urlsplit` gives. It normalises nothing, unlike a browser.
pub(crate) struct Url {
    pub(crate) scheme: String,
    pub(crate) authority: String,
    path: String,
    query: String,
    fragment: String,
}

impl Url {
    pub(crate) fn split(text: &str) -> Result<Self> {
        let text = text.trim_start_matches(|letter| letter <= ' ').replace(['\t', '\r', '\n'], "");
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
        };
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", &text));
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) =
            rest.strip_prefix("//").map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
        let bracketed = authority.split_once('[').and_then(|(_, host)| host.split_once(']')).map(|(host, _)| host);
        let is_ipv6 =
            |host: &str| host.split('%').next().is_some_and(|host| host.parse::<std::net::Ipv6Addr>().is_ok());
        if authority.contains(['[', ']']) && !bracketed.is_some_and(is_ipv6) {
            return Err(Error::new("Invalid IPv6 URL"));
        }
        let [authority, path, query, fragment] = [authority, path, query, fragment].map(str::to_owned);
        Ok(Self { scheme: scheme.to_lowercase(), authority, path, query, fragment })
    }
}

fn split(call: Call<'_>) -> Result<Value> {
    let [wanted, _] = call.bind(["query", "alias"])?;
    let url = Url::split(call.str()?)?;
    let (user, server) =
        url.authority.rsplit_once('@').map_or((None, &*url.authority), |(user, server)| (Some(user), server));
    let (host, port) = match server.split_once('[').and_then(|(_, bracketed)| bracketed.split_once(']')) {
        Some((host, rest)) => (host, rest.split_once(':').unwrap_or_default().1),
        None => server.split_once(':').unwrap_or((server, "")),
    };
    let port = Some(port).filter(|port| !port.is_empty()).map(|port| {
        port.parse::<u16>()
            .ok()
            .filter(|_| !port.starts_with('+'))
            .ok_or_else(|| Error::new("the port is not a number up to 65535"))
    });
    let (name, zone) = host.split_at(host.find('%').unwrap_or(host.len()));
    let parts = value!({
        "fragment": &url.fragment,
        "hostname": (!host.is_empty()).then(|| name.to_lowercase() + zone),
        "netloc": &url.authority,
        "password": user.and_then(|user| user.split_once(':')).map(|(_, password)| password),
        "path": &url.path,
        "port": port.transpose()?,
        "query": &url.query,
        "scheme": &url.scheme,
        "username": user.and_then(|user| user.split(':').next()),
    });
    if !wanted.flag()? {
        return Ok(parts);
    }
    let wanted = wanted.str()?;
    parts.get(wanted).cloned().ok_or_else(|| Error::new(format!("unknown URL component: {wanted}")))
}
