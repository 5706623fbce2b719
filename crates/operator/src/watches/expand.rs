//! `$X` and `${X}` in the file's text.

use super::Env;

/// Replaces references by Go's rules for what is one. An unset variable is left as `${X}`.
pub(super) fn expand(text: &str, env: Env<'_>) -> String {
    let mut expanded = String::with_capacity(text.len());
    let mut rest = text;
    let last_brace = text.rfind('}').map_or(usize::MAX, |at| text.len() - at);
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let (name, used) = reference(after, after.len() >= last_brace);
        match name {
            "" if used == 0 => expanded.push('$'),
            "" => {}
            _ => expanded.push_str(&env(name).unwrap_or_else(|| format!("${{{name}}}"))),
        }
        rest = &after[used..];
    }
    expanded + rest
}

/// The name that follows a `$`, and how many bytes it takes. A broken reference has no name, and is dropped.
fn reference(text: &str, has_brace: bool) -> (&str, usize) {
    if let Some(braced) = text.strip_prefix('{') {
        let end = if has_brace { braced.find('}') } else { None };
        return end.map_or(("", 1), |end| (&braced[..end], end + 2));
    }
    let length = if text.starts_with(|c: char| "*#$@!?-".contains(c) || c.is_ascii_digit()) {
        1
    } else {
        text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
    };
    (&text[..length], length)
}
