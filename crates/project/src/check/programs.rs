//! The outside programs that tasks run.

use std::path::Path;

use engine::{ModuleSpec, PlacedTask};
use value::Span;

use super::NeedKind;
use super::modules::argument;
use super::scan::{Scan, Site};

/// Stands for what a template prints.
const UNKNOWN: char = '\0';

/// Words after which a command starts.
const LEAD_INS: &str = "! do elif else exec if then time until while { }";
/// What a shell does by itself.
const BUILT_INS: &str = ". : [ [[ alias break case cd command continue declare done echo esac eval exit export false fi for function \
    getopts kill local printf pwd read readonly return set shift shopt source test trap true type ulimit umask unset wait";

impl Scan<'_> {
    pub(super) fn programs(&mut self, module: &ModuleSpec, placed: &PlacedTask, site: Site<'_>) {
        let (task, span) = (&placed.task, &placed.task.action_span);
        let text = |name| argument(module, task, name).and_then(|node| node.as_str());
        let line = text("_raw_params").unwrap_or_default();
        match module.short_name() {
            "shell" | "raw" => self.shell_line(line, text("executable"), span),
            "command" => {
                let first = argument(module, task, "argv").and_then(|argv| argv.value[0].as_str());
                self.command_line(first.unwrap_or(line), span);
            }
            "git" => self.program(text("executable").unwrap_or("git"), span),
            "script" => {
                let name = line.split_whitespace().next().unwrap_or_default();
                self.project_file(Some(name), span, site);
                let script =
                    placed.find_file("files", Path::new(name)).and_then(|path| std::fs::read_to_string(path).ok());
                let shebang = script.as_deref().and_then(|script| script.lines().next()?.strip_prefix("#!"));
                self.program("sh", span);
                self.command_line(
                    text("executable").or(shebang).unwrap_or_default().trim().trim_start_matches("/usr/bin/env "),
                    span,
                );
            }
            _ => self.command_line(text("validate").unwrap_or_default(), span),
        }
    }

    fn command_line(&mut self, line: &str, span: &Span) {
        self.program(
            without_templates(line).split_whitespace().next().unwrap_or_default().trim_matches(['"', '\'']),
            span,
        );
    }

    pub(super) fn shell_line(&mut self, line: &str, shell: Option<&str>, span: &Span) {
        self.program(shell.unwrap_or("sh"), span);
        if shell.is_none_or(|shell| shell.ends_with("sh")) {
            commands(&without_templates(line)).iter().for_each(|name| self.program(name, span));
        }
    }

    fn program(&mut self, path: &str, span: &Span) {
        let name = template::paths::split(path).1;
        let is_plain =
            !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-+".contains(letter));
        // A relative path names a file that the project brings or a task makes.
        if !is_plain || (path.contains('/') && !path.starts_with('/')) {
            return;
        }
        match name.starts_with("python") || name.ends_with(".py") {
            true => self.report.need(NeedKind::Python, "python3", &format!("a task that runs `{name}`"), Some(span)),
            false => self.report.need(NeedKind::Program, name, "", Some(span)),
        }
    }
}

fn without_templates(line: &str) -> String {
    let (mut plain, mut rest) = (String::new(), line);
    while let Some(at) = ["{{", "{%"].iter().filter_map(|opener| rest.find(opener)).min() {
        let prints = rest[at..].starts_with("{{");
        plain.push_str(&rest[..at]);
        plain.extend(prints.then_some(UNKNOWN));
        rest = rest[at..].split_once(if prints { "}}" } else { "%}" }).map_or("", |(_, after)| after);
    }
    plain + rest
}

/// The first word of each command in a shell script, but for the shell's own.
fn commands(script: &str) -> Vec<String> {
    let lists = |words: &str, word: &str| words.split_whitespace().any(|listed| listed == word);
    let (mut names, mut word, mut is_first, mut quote) = (Vec::new(), String::new(), true, None);
    // For each `$(` that is open: the quote, the word and the place that it interrupts.
    let mut outer = Vec::new();
    let script = without_here_documents(script) + "\n";
    let mut letters = script.chars().peekable();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            _ if quote == Some(letter) => quote = None,
            (_, Some('\'')) => word.push(letter),
            ('\\', _) => word.extend(letters.next().filter(|escaped| *escaped != '\n')),
            ('$', _) if letters.next_if_eq(&'(').is_some() => {
                word.push(UNKNOWN);
                outer.push((quote.take(), std::mem::take(&mut word), is_first));
                is_first = true;
                // `$((` is arithmetic.
                if letters.peek() == Some(&'(') {
                    letters.find(|letter| *letter == ')');
                }
            }
            (_, Some(_)) => word.push(letter),
            ('\'' | '"', _) => quote = Some(letter),
            ('#', _) if word.is_empty() => while letters.next_if(|letter| *letter != '\n').is_some() {},
            // The items of an array are no commands.
            ('(', _) if word.ends_with('=') => while letters.next().is_some_and(|letter| letter != ')') {},
            ('&', _) if word.ends_with('>') || letters.peek() == Some(&'>') => word.push(letter),
            (' ' | '\t' | '\n' | ';' | '|' | '&' | '(' | ')', _) => {
                let ended = std::mem::take(&mut word);
                // `name(` defines a function, and `name)` is a pattern of `case`.
                let is_label = letter == '(' || (letter == ')' && outer.is_empty());
                if is_first && !ended.is_empty() && !ended.contains('=') && !lists(LEAD_INS, &ended) {
                    names.extend((!is_label && !lists(BUILT_INS, &ended)).then_some(ended));
                    is_first = false;
                }
                is_first |= !matches!(letter, ' ' | '\t');
                if let Some(resumed) = (letter == ')').then(|| outer.pop()).flatten() {
                    (quote, word, is_first) = resumed;
                }
            }
            _ => word.push(letter),
        }
    }
    names.retain(|name| !script.contains(&format!("{name}()")));
    names
}

fn without_here_documents(script: &str) -> String {
    let (mut kept, mut lines) = (Vec::new(), script.lines());
    while let Some(line) = lines.next() {
        kept.push(line);
        let marker = line.split_once("<<").filter(|(_, rest)| !rest.starts_with('<'));
        if let Some(marker) = marker.and_then(|(_, rest)| rest.trim_start_matches('-').split_whitespace().next()) {
            lines.find(|line| line.trim() == marker.trim_matches(['"', '\'', '\\']));
        }
    }
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_of_a_script_is_found() {
        for (script, expected) in [
            ("kubectl get pods 2>&1 | grep -c 'a | b' && echo done", "kubectl grep"),
            ("A=1 curl \"$(cat url)\" \\\n  --fail; # rm -rf", "curl cat"),
            ("if jq . f; then sed x; fi\nfor n in a b; do sleep $((1 + n)); done", "jq sed sleep"),
            ("cat <<'EOF' | oc apply -f -\nkind: Pod\nEOF\ndate", "cat oc date"),
            ("retry() { wget x; }\nretry\ncase $a in\n  one) tr a b;;\nesac", "wget tr"),
            ("args=(--all 'a b')\nargs+=(pods)\noc get \"${args[@]}\"", "oc"),
            ("{% if a %}helm{% endif %} list {{ b | c }}", "helm"),
        ] {
            assert_eq!(commands(&without_templates(script)).join(" "), expected, "{script}");
        }
    }
}
