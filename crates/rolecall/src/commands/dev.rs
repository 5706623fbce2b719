//! `rolecall dev`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(super) fn run(_args: &Args) -> ExitCode {
    eprintln!("error: `rolecall dev` is not built yet");
    ExitCode::FAILURE
}
