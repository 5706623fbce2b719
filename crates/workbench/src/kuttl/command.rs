use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use testbed::{Keeper, pause};
use value::yaml::Node;
use value::{Diagnostic, Span};

use super::fields;
use crate::Result;
use crate::environment::Environment;

/// An entry of `commands`.
pub(super) struct Command {
    pub(super) text: String,
    /// It is for `sh`. Otherwise it is split into words, and knows no pipes.
    is_script: bool,
    namespaced: bool,
    ignore_failure: bool,
    background: bool,
    hide_output: bool,
    timeout: Option<Duration>,
    dir: PathBuf,
    span: Span,
}

impl Command {
    pub(super) fn read_all(owner: &Node, dir: &Path) -> Result<Vec<Self>> {
        fields::list(owner, "commands")?.iter().map(|node| Self::read(node, dir)).collect()
    }

    fn read(node: &Node, dir: &Path) -> Result<Self> {
        let known = ["command", "script", "namespaced", "ignoreFailure", "background", "skipLogOutput", "timeout"];
        fields::only_keys(node, "a command", &known)?;
        let namespaced = fields::flag(node, "namespaced")?;
        let (text, is_script) = match (fields::text(node, "command")?, fields::text(node, "script")?) {
            (Some(text), None) => (text, false),
            (None, Some(text)) if !namespaced => (text, true),
            (None, Some(_)) => {
                return Err(Diagnostic::error("a script cannot be `namespaced`")
                    .at(&node.span)
                    .hint("use $NAMESPACE in it"));
            }
            _ => return Err(Diagnostic::error("give either `command` or `script`").at(&node.span)),
        };
        Ok(Self {
            text: text.to_owned(),
            is_script,
            namespaced,
            ignore_failure: fields::flag(node, "ignoreFailure")?,
            background: fields::flag(node, "background")?,
            hide_output: fields::flag(node, "skipLogOutput")?,
            timeout: fields::timeout(node)?,
            dir: dir.to_owned(),
            span: node.get(if is_script { "script" } else { "command" }).unwrap_or(node).span.clone(),
        })
    }

    fn words(&self, environment: &Environment) -> Result<Vec<String>> {
        if self.is_script {
            return Ok(vec!["sh".into(), "-c".into(), self.text.clone()]);
        }
        let words = shlex::split(&expand(&self.text, environment)).filter(|words| !words.is_empty());
        let mut words = words.ok_or_else(|| Diagnostic::error("this command is empty, or a quote is left open"))?;
        let names_one = |word: &String| word == "-n" || word.starts_with("-n=") || word.starts_with("--namespace");
        if self.namespaced && !words.iter().any(names_one) {
            words.extend(["--namespace".to_owned(), environment["NAMESPACE"].clone()]);
        }
        Ok(words)
    }
}

/// Fills in `$NAME` and `${NAME}`. `$$` is a dollar sign.
pub(super) fn expand(mut text: &str, environment: &Environment) -> String {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once('$') {
        let bare =
            || after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()));
        let (name, rest) = after.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or_else(bare);
        expanded.push_str(before);
        if name.is_empty() {
            expanded.push('$');
            text = after.strip_prefix('$').unwrap_or(after);
        } else {
            expanded.push_str(environment.get(name).map_or("", String::as_str));
            text = rest;
        }
    }
    expanded + text
}

/// Where a case's commands run. What they leave running, or leave in `TMPDIR`, goes when this is dropped.
pub(crate) struct Shell {
    environment: Environment,
    keeper: Keeper,
    background: Vec<Child>,
    started: usize,
}

impl Shell {
    pub(crate) fn new(mut environment: Environment, namespace: &str) -> Result<Self> {
        let keeper = Keeper::new("commands")?;
        environment.insert("NAMESPACE".into(), namespace.into());
        environment.insert("TMPDIR".into(), keeper.dir().display().to_string());
        Ok(Self { environment, keeper, background: Vec::new(), started: 0 })
    }

    pub(super) fn run(&mut self, command: &Command, default_timeout: Duration) -> Result<()> {
        match self.try_run(command, command.timeout.unwrap_or(default_timeout)) {
            Err(problem) if !command.ignore_failure => Err(problem.at(&command.span)),
            _ => Ok(()),
        }
    }

    fn try_run(&mut self, command: &Command, timeout: Duration) -> Result<()> {
        let words = command.words(&self.environment)?;
        let mut process = std::process::Command::new(&words[0]);
        process.args(&words[1..]).current_dir(&command.dir).env_clear().envs(&self.environment);
        self.started += 1;
        let log = format!(".command-{}.log", self.started);
        let mut child = self.keeper.spawn(&mut process, &log)?;
        if command.background {
            self.background.push(child);
            return Ok(());
        }

        let start = Instant::now();
        let problem = loop {
            match child.try_wait() {
                Ok(Some(status)) if status.success() => return Ok(()),
                Ok(Some(status)) => break format!("this command failed ({status})"),
                _ if start.elapsed() > timeout => {
                    break format!("this command did not end within {} s", timeout.as_secs());
                }
                _ => pause(start),
            }
        };
        end(&mut child);
        let output = if command.hide_output { String::new() } else { self.keeper.log_tail(&log, 20) };
        let problem = Diagnostic::error(problem);
        Err(if output.is_empty() { problem } else { problem.note(output) })
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.background.iter_mut().for_each(end);
    }
}

fn end(child: &mut Child) {
    let _ = child.kill();
    let _ = child.wait();
}
