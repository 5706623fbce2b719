//! One file per command: its arguments, and the calls that carry it out.

mod completions;
mod scaffold;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a project with one kind, in a new folder
    New(scaffold::NewArgs),
    /// Make this folder a project
    Init(scaffold::InitArgs),
    /// Add a kind to the project in this folder
    Create(scaffold::CreateArgs),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self) -> ExitCode {
        match self {
            Self::New(args) => scaffold::new(&args),
            Self::Init(args) => scaffold::init(&args),
            Self::Create(args) => scaffold::create(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

/// Reports the error, if there is one, and gives the exit code for it.
pub(crate) fn finish(result: Result<(), value::Diagnostic>) -> ExitCode {
    result.inspect_err(value::Diagnostic::report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
