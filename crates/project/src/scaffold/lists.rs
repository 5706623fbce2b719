//! Adds an item to a list in a user's YAML file, leaving every other byte as it is.

use std::sync::Arc;

use value::yaml::{self, Node};
use value::{Diagnostic, Source, TextKind, Value};

/// The file's new text; `None` if the list holds the item already.
pub(super) fn append(source: &Arc<Source>, key: Option<&str>, item: &str) -> Result<Option<String>, Diagnostic> {
    let root = yaml::load(source)?;
    let list = key.map_or(Some(&root), |key| root.get(key));
    let mut items = list.map_or(&[][..], |list| list.value.items()).to_vec();
    let added = yaml::parse(item, TextKind::Plain)?[0].clone();
    if items.contains(&added) {
        return Ok(None);
    }
    items.push(added);
    let mut wanted = root.to_value();
    *wanted.entry(key.as_slice()) = Value::from(items);

    // The edit goes by lines, so the proof that it fits this file's style is that it reads as intended.
    let edited = edit(source.text(), &root, key, item);
    if yaml::load(&Source::new(source.path(), &edited)).is_ok_and(|read| read.value == wanted) {
        return Ok(Some(edited));
    }
    Err(Diagnostic::error("cannot add an item here")
        .at(&list.unwrap_or(&root).span)
        .hint("write this as a list with each item on lines of its own, starting with `- `"))
}

fn edit(text: &str, root: &Node, key: Option<&str>, item: &str) -> String {
    let mut text = text.to_owned();
    let key_node = key.and_then(|key| root.entry(key)).map(|(key, _)| key);
    let list = key.map_or(Some(root), |key| root.get(key));
    let mut heading = None;
    let (after, indent) = match (list, list.and_then(Node::as_list)) {
        (Some(list), Some([first, ..])) => {
            let before = &text[..first.span.range().start];
            let before_dash = &before[..before.rfind('-').unwrap_or(0)];
            (list.span.range().end - 1, before_dash.len() - before_dash.trim_end_matches(' ').len())
        }
        (Some(list), Some([])) => {
            let range = list.span.range();
            let start = text[..range.start].trim_end_matches(' ').len();
            text.replace_range(start..range.end, "");
            (start, 0)
        }
        _ => {
            heading = key.filter(|_| key_node.is_none()).map(|key| format!("{key}:"));
            (key_node.map_or(text.len(), |key| key.span.range().end), 0)
        }
    };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !text.is_empty() && !text.ends_with('\n') {
        text.push_str(newline);
    }
    let at = text.bytes().skip(after).position(|byte| byte == b'\n').map_or(text.len(), |found| after + found + 1);
    let lines = heading.as_deref().into_iter().chain(item.lines());
    text.insert_str(at, &lines.map(|line| format!("{:indent$}{line}{newline}", "")).collect::<String>());
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(before: &str, key: Option<&str>, after: &str) {
        assert_eq!(append(&Source::new("file", before), key, "- x: 1\n  y: 2\n").unwrap().as_deref(), Some(after));
    }

    #[test]
    fn the_item_follows_the_last_one_at_its_indentation() {
        check(
            "r:\n  - a: b # why\n# marker\nz: 1\n",
            Some("r"),
            "r:\n  - a: b # why\n  - x: 1\n    y: 2\n# marker\nz: 1\n",
        );
        check("- a: |\n    text\n", None, "- a: |\n    text\n- x: 1\n  y: 2\n");
    }

    #[test]
    fn a_list_that_is_empty_or_missing_is_begun() {
        check("r: []\nz: 1\n", Some("r"), "r:\n- x: 1\n  y: 2\nz: 1\n");
        check("r:\n# marker\n", Some("r"), "r:\n- x: 1\n  y: 2\n# marker\n");
        check("z: 1", Some("r"), "z: 1\nr:\n- x: 1\n  y: 2\n");
        check("---\n# none yet\n", None, "---\n# none yet\n- x: 1\n  y: 2\n");
    }

    #[test]
    fn a_file_saved_on_windows_keeps_its_mark_and_line_ends() {
        check("\u{feff}- é\r\n", None, "\u{feff}- é\r\n- x: 1\r\n  y: 2\r\n");
    }

    #[test]
    fn an_item_is_not_added_twice() {
        assert_eq!(append(&Source::new("file", "- a\n"), None, "- a\n"), Ok(None));
    }

    #[test]
    fn a_list_on_one_line_is_refused_rather_than_damaged() {
        assert_eq!(
            append(&Source::new("file", "r: [a]\n"), Some("r"), "- b\n").unwrap_err().message,
            "cannot add an item here"
        );
    }
}
