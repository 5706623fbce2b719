//! Modules that run other programs.

pub(crate) mod command;
pub(crate) mod git;
pub(crate) mod script;

use std::process::Command;

use engine::{Environment, Failure, TaskCx};
use value::Map;

use crate::os::child::{self, Output};
use crate::os::{self, words};

pub(crate) const SHELL: &str = "/bin/sh";

/// Runs a command that [`TaskCx::command`] made. Only a program that cannot start, or is cancelled, is a failure.
pub(crate) fn run(cx: &TaskCx<'_>, command: &mut Command, input: &[u8]) -> Result<Output, Failure> {
    child::run(command, input, &|| cx.cancel().is_cancelled()).map_err(|error| {
        let Some(number) = error.raw_os_error() else { return Failure::new(error.to_string()) };
        let program = command.get_program().display();
        let failure = Failure::new(format!("{}: b'{program}'", os::errno(&error)));
        let failure = failure.with("rc", number).with("stdout", "").with("stderr", "");
        match error.kind() {
            std::io::ErrorKind::NotFound => failure.hint(format!("install `{program}` where this runs")),
            _ => failure,
        }
    })
}

pub(crate) fn split(line: &str) -> Result<Vec<String>, Failure> {
    words::split(line).map_err(Failure::new)
}

/// A command from a program's name and its arguments.
pub(crate) fn from_words(cx: &TaskCx<'_>, words: &[String]) -> Result<Command, Failure> {
    let (program, arguments) = words.split_first().ok_or_else(|| Failure::new("no command given"))?;
    let mut command = if program.starts_with('/') { cx.command(cx.resolve(program)) } else { cx.command(program) }?;
    command.args(arguments);
    Ok(command)
}

/// All that a child process would find in its environment.
pub(crate) fn child_environment(cx: &TaskCx<'_>) -> Result<Environment, Failure> {
    let command = cx.command(SHELL)?;
    let variables = command.get_envs().filter_map(|(name, value)| Some((name.to_str()?, value?.to_str()?)));
    Ok(variables.collect())
}

/// `rc`, `stdout` and `stderr`.
pub(crate) fn fields(output: &Output) -> Map {
    Map::new().with("rc", output.code).with("stdout", output.stdout()).with("stderr", output.stderr())
}
