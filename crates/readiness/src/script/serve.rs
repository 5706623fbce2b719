//! The child's side: limits itself, then compiles and runs one script after another.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::time::Duration;

use monty::MontyRun;
use monty_types::{
    CompileOptions, ExcType, MontyException, MontyObject, PrintWriter, PrintWriterCallback, ResourceLimits,
    ResourceTracker,
};
use rustix::process::{Resource, Rlimit, setrlimit};
use value::{Value, json, value};

use super::{MAX_LOG_ENTRY_BYTES, MAX_MEMORY_BYTES, MAX_RESULT_BYTES, MAX_RUN_TIME, ScriptError, convert, rewrite};

/// What comes before every script: the objects that it is given, and the parts of Python that monty lacks.
const PRELUDE: &str = concat!(
    include_str!("prelude/interface.py"),
    include_str!("prelude/functions.py"),
    include_str!("prelude/iteration.py"),
    include_str!("prelude/methods.py"),
    include_str!("prelude/operators.py"),
    include_str!("prelude/percent.py"),
);
const MAX_COMPILED_SCRIPTS: usize = 32;
/// For the second run of a script that failed. Both must end before the parent gives up.
const TRACE_TIME: Duration = Duration::from_secs(4);

struct Program {
    run: MontyRun,
    /// The user's part of it, as rewritten.
    script: String,
}

/// Answers jobs from standard input until that closes.
pub fn serve() -> io::Result<()> {
    restrict()?;
    let mut compiled = HashMap::new();
    for line in io::stdin().lock().split(b'\n') {
        let job = json::parse(line?).map_err(io::Error::other)?;
        let reply = answer(&job, &mut compiled).unwrap_or_else(|error| value!({"error": (error.to_value())}));
        send(&reply)?;
    }
    Ok(())
}

fn restrict() -> io::Result<()> {
    let limits = [(Resource::Data, MAX_MEMORY_BYTES), (Resource::Core, 0), (Resource::Nofile, 0), (Resource::Nproc, 0)];
    for (resource, most) in limits {
        setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    Ok(())
}

fn answer(job: &Value, compiled: &mut HashMap<(String, String), Program>) -> Result<Value, ScriptError> {
    let key = (job["text"].to_string(), job["entry"].to_string());
    let (text, entry) = &key;
    if !compiled.contains_key(&key) {
        if compiled.len() == MAX_COMPILED_SCRIPTS {
            compiled.clear();
        }
        compiled.insert(key.clone(), compile(text, entry, false)?);
    }
    let input = &job["input"];
    if input.is_none() {
        return Ok(value!({}));
    }
    match compiled[&key].call(input, MAX_RUN_TIME, PrintWriter::Callback(&mut Log::default())) {
        Err(error) if error.line.is_none() && !error.is_limit() => {
            // A script does the same every time, so it can be run again to learn the line.
            let again = compile(text, entry, true).and_then(|it| it.call(input, TRACE_TIME, PrintWriter::Disabled));
            Err(again.err().filter(|again| again.message == error.message).unwrap_or(error))
        }
        result => to_reply(&result?),
    }
}

impl Program {
    fn call(&self, input: &Value, time: Duration, log: PrintWriter<'_>) -> Result<MontyObject, ScriptError> {
        let limits = ResourceLimits::default().max_duration(time).max_memory(MAX_MEMORY_BYTES as usize);
        let result = self.run.run(vec![convert::to_monty(input)], ResourceTracker::new(limits), log);
        result.map_err(|exception| describe(&exception, &self.script))
    }
}

fn compile(text: &str, entry: &str, is_traced: bool) -> Result<Program, ScriptError> {
    let script = rewrite::for_monty(text, entry, is_traced)?;
    let program = format!("{PRELUDE}{script}\n_kegd_call({entry}, '{entry}', *_kegd_input)\n");
    let options = CompileOptions { assert_message_annotations: false.into() };
    let run = MontyRun::new(program, "script", vec!["_kegd_input".into()], options);
    Ok(Program { run: run.map_err(|exception| describe(&exception, &script))?, script })
}

fn to_reply(result: &MontyObject) -> Result<Value, ScriptError> {
    let reply = convert::from_monty(result, 0)?;
    if json::to_vec(&reply).len() > MAX_RESULT_BYTES {
        let message = format!("the result is larger than the limit of {} MiB", MAX_RESULT_BYTES >> 20);
        return Err(ScriptError::new("ValueError", message));
    }
    Ok(reply)
}

/// The exception, at the innermost line that is the script's own.
fn describe(exception: &MontyException, script: &str) -> ScriptError {
    let message = rewrite::original_names(exception.message().unwrap_or_default());
    let message = &message[..message.floor_char_boundary(MAX_LOG_ENTRY_BYTES)];
    let error = match exception.exc_type() {
        ExcType::KeyError => ScriptError::new("KeyError", Value::from(message).repr()),
        ExcType::TimeoutError if message.starts_with("time limit exceeded") => ScriptError::out_of_time(),
        ExcType::MemoryError if message.starts_with("memory limit exceeded") => ScriptError::out_of_memory(),
        kind => ScriptError::new(&kind.to_string(), message),
    };
    let prelude_lines = PRELUDE.lines().count();
    let lines = exception.traceback().iter().map(|frame| (frame.start.line as usize).saturating_sub(prelude_lines));
    ScriptError { line: lines.rev().find_map(|line| rewrite::original_line(script, line)), ..error }
}

fn send(message: &Value) -> io::Result<()> {
    let mut line = json::to_vec(message);
    line.push(b'\n');
    io::stdout().write_all(&line)
}

/// The prelude prints each log entry with one call of `print`.
#[derive(Default)]
struct Log {
    entry: String,
}

impl PrintWriterCallback for Log {
    fn stdout_write(&mut self, text: Cow<'_, str>) -> Result<(), MontyException> {
        self.entry = text[..text.floor_char_boundary(MAX_LOG_ENTRY_BYTES)].into();
        Ok(())
    }

    fn stdout_push(&mut self, _newline: char) -> Result<(), MontyException> {
        send(&std::mem::take(&mut self.entry).into()).map_err(MontyException::runtime_error)
    }
}
