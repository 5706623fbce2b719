//! `/tini -- PROGRAM ARGS`, which is `ansible-operator`'s entry point and which Deployments repeat.
//!
//! In our images `/tini` is a link to this binary. It only hands over, since `run` reaps orphans itself.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use value::Diagnostic;

pub(crate) fn run(args: &[OsString]) -> ExitCode {
    let problem = match args.strip_prefix(&["--".into()]).unwrap_or(args) {
        [program, args @ ..] if !program.as_encoded_bytes().starts_with(b"-") => {
            Diagnostic::io("start", Path::new(program), Command::new(program).args(args).exec())
        }
        _ => {
            Diagnostic::error("this /tini is rolecall, and takes no options").hint("call it as `/tini -- PROGRAM ARGS`")
        }
    };
    crate::commands::finish(Err(problem))
}
