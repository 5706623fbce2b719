//! The command line: arguments, wiring and exit codes. The logic lives in the other crates.

mod commands;

use std::process::ExitCode;

use clap::Parser;

/// Runs Ansible roles as Kubernetes operators, without Python.
#[derive(Parser)]
#[command(name = "rolecall", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run()
}
