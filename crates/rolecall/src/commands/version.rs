//! `rolecall version`.

use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecall version")]
pub(crate) struct Args {}

pub(super) fn run(_args: &Args) -> ExitCode {
    let (os, architecture) = (std::env::consts::OS, std::env::consts::ARCH);
    super::print(format!(
        "rolecall version: {:?}, commit: {:?}, os: {os:?}, arch: {architecture:?}\n",
        operator::VERSION,
        operator::COMMIT
    ))
}
