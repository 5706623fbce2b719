//! `checkReady` and `getOutputs` scripts: Python syntax, run by monty in a child process.
//!
//! The parent (`sandbox`) sends one line of JSON for each job. The child (`serve`) answers with a line for each log
//! entry, so that the log outlives a crash, and then a line with the result.

mod convert;
mod rewrite;
mod sandbox;
mod serve;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use sandbox::Sandbox;
pub use serve::serve;
use value::{Diagnostic, Map, Source, Span, Value, value};

use crate::Verdict;

/// How long one call of a script may run.
pub const MAX_RUN_TIME: Duration = Duration::from_secs(5);
/// The memory of the process that runs a script, its input included.
pub const MAX_MEMORY_BYTES: u64 = 128 << 20;
pub const MAX_SCRIPT_BYTES: usize = 256 << 10;
/// The size of a script's outputs and reason, as JSON.
pub const MAX_RESULT_BYTES: usize = 1 << 20;
/// How many entries the log keeps: the last ones.
pub const MAX_LOG_ENTRIES: usize = 100;
/// Longer entries are cut.
pub const MAX_LOG_ENTRY_BYTES: usize = 64 << 10;

/// The function that a script is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "camelCase")]
pub enum Entry {
    CheckReady,
    GetOutputs,
}

impl Entry {
    pub fn name(self) -> &'static str {
        match self {
            Self::CheckReady => "checkReady",
            Self::GetOutputs => "getOutputs",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    /// The file's name, for messages.
    pub name: String,
    pub text: String,
    pub entry: Entry,
}

/// What a script may look at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    pub objects: Vec<Value>,
    /// Each is a release's `info`, with its live objects under `objects`.
    pub helm_releases: Vec<Value>,
    pub props: Map,
}

impl Input {
    /// The objects, those of releases included.
    pub fn all_objects(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().chain(self.helm_releases.iter().flat_map(|release| release["objects"].items()))
    }

    /// Reads `{objects, helm_releases, props}`. Each may be left out, and other keys are ignored.
    pub fn from_value(case: &Value) -> Result<Self, String> {
        let case = case.as_map().ok_or("expected a map with `objects`, `helm_releases` and `props`")?;
        let maps = |key: &str| match &case[key] {
            Value::None => Ok(Vec::new()),
            Value::List(items) if items.iter().all(|item| item.as_map().is_some()) => Ok(items.to_vec()),
            _ => Err(format!("`{key}` must be a list of maps")),
        };
        let props = match &case["props"] {
            Value::None => Map::new(),
            props => props.as_map().ok_or("`props` must be a map")?.clone(),
        };
        Ok(Self { objects: maps("objects")?, helm_releases: maps("helm_releases")?, props })
    }
}

/// What one call of a script came to.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// "Not ready" carries the last log entry, which by custom says what is awaited.
    pub outcome: Result<Verdict, ScriptError>,
    pub outputs: Map,
    pub log: Vec<String>,
}

impl Report {
    /// The verdict, with an error as a failure, and reasons that name the script as the kegd driver's do.
    pub fn verdict(&self, script: &Script) -> Verdict {
        const ENTRIES_SHOWN: usize = 5;
        let name = &script.name;
        match &self.outcome {
            Ok(Verdict::Failed(reason)) => Verdict::Failed(format!("{name}: {reason}")),
            Ok(verdict) => verdict.clone(),
            Err(error) => {
                let purpose = if script.entry == Entry::CheckReady { "ready check" } else { "output extraction" };
                let last = &self.log[self.log.len().saturating_sub(ENTRIES_SHOWN)..];
                let log = if last.is_empty() { String::new() } else { format!(" (log: {})", last.join("; ")) };
                Verdict::Failed(format!("Error occurred during execution of {purpose} script {name}: {error}{log}"))
            }
        }
    }

    /// `{verdict, reason, outputs, log}`, as `rolecall keg script` prints it.
    pub fn to_value(&self) -> Value {
        let (verdict, reason) = match &self.outcome {
            Ok(Verdict::Ready) => ("ready", None),
            Ok(Verdict::NotReady(_)) => ("not_ready", None),
            Ok(Verdict::Failed(reason)) => ("failed", Some(reason.clone())),
            Err(error) => ("error", Some(error.to_string())),
        };
        value!({"verdict": verdict, "reason": reason, "outputs": (&self.outputs), "log": (self.log.clone())})
    }
}

/// A script that did not compile, raised an exception, or went over a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptError {
    /// Python's name for it, such as `KeyError`.
    pub kind: String,
    pub message: String,
    pub line: Option<usize>,
}

impl ScriptError {
    fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), line: None }
    }

    /// Points at its line in the script's text.
    pub fn in_source(&self, source: &Arc<Source>) -> Diagnostic {
        let error = Diagnostic::error(Self { line: None, ..self.clone() }.to_string());
        let mut lines = source.text().split_inclusive('\n');
        let start = lines.by_ref().take(self.line.unwrap_or(1).saturating_sub(1)).map(str::len).sum::<usize>();
        let line = lines.next().unwrap_or_default();
        error.at(&Span::new(source, start + line.len() - line.trim_start().len()..start + line.trim_end().len()))
    }

    fn out_of_time() -> Self {
        Self::new("TimeoutError", format!("the script ran for more than {} seconds", MAX_RUN_TIME.as_secs()))
    }

    fn out_of_memory() -> Self {
        Self::new("MemoryError", format!("the script needs more than {} MiB of memory", MAX_MEMORY_BYTES >> 20))
    }

    fn is_limit(&self) -> bool {
        [Self::out_of_time(), Self::out_of_memory()].iter().any(|limit| limit.message == self.message)
    }

    fn to_value(&self) -> Value {
        value!({"kind": (&self.kind), "message": (&self.message), "line": (self.line)})
    }

    fn from_value(error: &Value) -> Self {
        let line = error["line"].as_int().and_then(|line| usize::try_from(line).ok());
        Self { kind: error["kind"].to_string(), message: error["message"].to_string(), line }
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(out, "line {line}: ")?;
        }
        out.write_str(&self.kind)?;
        if self.message.is_empty() { Ok(()) } else { write!(out, ": {}", self.message) }
    }
}

impl std::error::Error for ScriptError {}
