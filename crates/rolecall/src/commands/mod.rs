//! One file per command: its arguments, and the calls that carry it out.

mod completions;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self) -> ExitCode {
        match self {
            Self::Completions(args) => completions::run(&args),
        }
    }
}
