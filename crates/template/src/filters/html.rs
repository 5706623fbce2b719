//! Filters for HTML and XML.

use value::python::is_space;
use value::{Text, TextKind, Value};

use super::Filter;
use crate::operations::{self, escape, is_undefined};
use crate::plugin::Accepts::UndefinedItems;
use crate::plugin::Call;
use crate::plugin::Origin::Jinja;
use crate::regex::{Flags, Regex};
use crate::{Error, Result};

pub(super) const FILTERS: &[Filter] = &[
    Jinja.plugin(&["escape", "e"], "Escaped for HTML, unless it is already.", |call| {
        escape(call.alone()?).map(Value::from)
    }),
    Jinja.plugin(&["forceescape"], "Escaped for HTML, even if it is already.", |call| {
        escape(&call.alone()?.to_string().into()).map(Value::from)
    }),
    Jinja.plugin(&["safe"], "Marked as escaped for HTML.", |call| {
        Ok(operations::text(call.alone()?)?.with_kind(TextKind::Markup).into())
    }),
    Jinja.plugin(&["striptags"], "Without tags, and with runs of space as one.", strip_tags),
    Jinja.plugin(&["xmlattr"], "A mapping as the attributes of a tag.", attributes).accepting(UndefinedItems),
    Jinja.plugin(&["urlize"], "With web and mail addresses as links.", urlize),
];

fn without(text: &str, open: &str, close: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((start, length)) = rest.find(open).and_then(|start| Some((start, rest[start..].find(close)?))) {
        kept.push_str(&rest[..start]);
        rest = &rest[start + length + close.len()..];
    }
    kept + rest
}

fn strip_tags(call: Call<'_>) -> Result<Value> {
    let bare = without(&without(&operations::text(call.alone()?)?, "<!--", "-->"), "<", ">");
    let spaced = bare.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let mut parts = spaced.split('&');
    let first = parts.next().unwrap_or_default().to_owned();
    let unescaped = parts.fold(first, |text, part| {
        match part.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest))) {
            Some((letter, rest)) => text + letter.encode_utf8(&mut [0; 4]) + rest,
            None => text + "&" + part,
        }
    });
    Ok(unescaped.into())
}

fn entity(name: &str) -> Option<char> {
    const NAMED: [(&str, char); 7] =
        [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", '\u{a0}'), ("copy", '©')];
    let Some(number) = name.strip_prefix('#') else {
        return NAMED.iter().find(|known| known.0 == name).map(|known| known.1);
    };
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

fn attributes(call: Call<'_>) -> Result<Value> {
    let (spaced, mut text) = (call.bind(["autospace"])?[0].flag_or(true)?, String::new());
    for (name, value) in call.map()?.iter().filter(|(_, value)| !value.is_none() && !is_undefined(value)) {
        if name
            .as_str()
            .is_none_or(|name| name.contains(|letter: char| letter.is_ascii_whitespace() || "/>=".contains(letter)))
        {
            return Err(Error::new("Invalid character in attribute name"));
        }
        let space = if spaced || !text.is_empty() { " " } else { "" };
        text += &format!("{space}{}=\"{}\"", escape(name)?, escape(value)?);
    }
    Ok(text.into())
}

const WEB_ADDRESS: &str = r"(?ix)
    (?: (?:https?://|www\.) (?:[\w%-]+\.)* (?:[a-z]{2,63}|xn--[\w%]+)
      | (?:[\w%-]{2,}\.)+ (?:com|net|int|edu|gov|org|info|mil)
      | https?:// (?:\d{1,3}(?:\.\d{1,3}){3} | \[[\da-f]{0,4}:[\da-f]{0,4}:[\da-f:]*\]) )
    (?::\d{1,5})? (?:[/?\#]\S*)? $";
const MAIL_ADDRESS: &str = r"\S+@\w[\w.-]*\.\w+$";
/// Opening brackets, the address, and the punctuation after it.
const WORD: &str = r"((?:\(|&lt;)*)(\S+?)((?:[).,]|&gt;)*)(?:\s|\Z)";

fn urlize(call: Call<'_>) -> Result<Value> {
    let [limit, nofollow, target, relation, schemes] =
        call.bind(["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let mut relations: Vec<_> = relation.optional_str()?.unwrap_or_default().split_whitespace().collect();
    relations.extend(nofollow.flag()?.then_some("nofollow").into_iter().chain(["noopener"]));
    relations.sort_unstable();
    relations.dedup();
    let mut extra = format!(" rel=\"{}\"", escape(&relations.join(" ").into())?);
    if target.flag()? {
        extra += &format!(" target=\"{}\"", escape(target.required()?)?);
    }
    let limit = limit.optional_int()?.map_or(usize::MAX, |limit| limit.max(0) as usize);
    let schemes: Vec<Text> = schemes.given().map_or(&[][..], Value::items).iter().map(Value::to_text).collect();
    let is = |pattern, text: &str| Ok::<_, Error>(Regex::new(pattern, Flags::default())?.match_start(text)?.is_some());
    let link = |word: &str| {
        let mailbox =
            word.strip_prefix("mailto:").or((!word.contains(':') && !word.starts_with("www.")).then_some(word));
        Ok::<_, Error>(if is(WEB_ADDRESS, word)? {
            let scheme = if word.starts_with("http://") || word.starts_with("https://") { "" } else { "https://" };
            let label = word
                .char_indices()
                .nth(limit)
                .map_or_else(|| word.to_owned(), |(end, _)| format!("{}...", &word[..end]));
            format!("<a href=\"{scheme}{word}\"{extra}>{label}</a>")
        } else if let Some(mailbox) = mailbox
            && !mailbox.starts_with('@')
            && is(MAIL_ADDRESS, mailbox)?
        {
            format!("<a href=\"mailto:{mailbox}\">{mailbox}</a>")
        } else if schemes.iter().any(|scheme| word.strip_prefix(scheme.as_str()).is_some_and(|rest| !rest.is_empty())) {
            format!("<a href=\"{word}\"{extra}>{word}</a>")
        } else {
            word.to_owned()
        })
    };
    let (text, words) = (escape(call.input)?, Regex::new(WORD, Flags::default())?);
    let (mut linked, mut end) = (String::new(), 0);
    for found in words.find_all(&text) {
        let found = found?;
        let start = found.range().start + found.group(1).unwrap_or_default().len();
        let word = with_closing_brackets(&text[start..found.range().end], found.group(2).unwrap_or_default().len());
        linked.extend([&text[end..start], &link(word)?]);
        end = start + word.len();
    }
    Ok((linked + &text[end..]).into())
}

/// The first `length` bytes of `text`, and as many closing brackets after them as they leave open.
fn with_closing_brackets(text: &str, length: usize) -> &str {
    [("(", ")"), ("&lt;", "&gt;")].iter().fold(&text[..length], |word, (open, close)| {
        let opened = word.matches(open).count();
        let wanted = if opened > word.matches(close).count() { opened } else { 0 };
        let last = text[word.len()..].match_indices(close).take(wanted).last();
        last.map_or(word, |(at, _)| &text[..word.len() + at + close.len()])
    })
}
