//! `rolecall explain`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(super) fn run(_args: &Args) -> ExitCode {
    eprintln!("error: `rolecall explain` is not built yet");
    ExitCode::FAILURE
}
