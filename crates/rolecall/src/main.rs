//! The command line: arguments, wiring and exit codes. The logic lives in the other crates.
//!
//! No thread starts before a command does: `run` forks when it is process 1.

mod commands;
mod tini;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

/// Runs Ansible roles as Kubernetes operators, without Python.
#[derive(Parser)]
#[command(name = "rolecall", version, max_term_width = 110, after_help = EXAMPLE)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLE: &str = "Example:
  rolecall new memcached-operator --api-version cache.example.com/v1alpha1 --kind Memcached
  rolecall dev memcached-operator";

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    if args.first().is_some_and(|program| Path::new(program).ends_with("tini")) {
        return tini::run(&args[1..]);
    }
    match Cli::try_parse_from(&args) {
        Ok(cli) => cli.command.run(),
        // ansible-operator exits with 1 on a bad flag, where clap's own code is 2.
        Err(error) if error.use_stderr() && args.get(1).is_some_and(|command| command == "run") => {
            let _ = error.print();
            ExitCode::FAILURE
        }
        Err(error) => error.exit(),
    }
}
