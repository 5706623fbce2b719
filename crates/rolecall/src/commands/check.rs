//! `rolecall check`.

use std::path::PathBuf;
use std::process::ExitCode;

use project::check::{Verdict, check};
use readiness::script::Sandbox;
use value::json;

#[derive(clap::Args)]
#[command(after_help = "Example:
  rolecall check examples/memcached
  rolecall check --json | jq -r .verdict

The exit code is 1 if the project will not run, and else 0.")]
pub(crate) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The watches file, from the project's folder [default: watches.yaml, or else each watches*.yaml]
    #[arg(long, value_name = "FILE")]
    watches_file: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> ExitCode {
    let report = check(&args.dir, args.watches_file.as_deref(), Some(&Sandbox::default()));
    let printed = super::print(&match args.json {
        true => json::dump(&report.to_json(), &json::Style::PRETTY).unwrap_or_default() + "\n",
        false => report.render(value::color_enabled(&std::io::stdout())),
    });
    if report.verdict() == Verdict::WillNotRun { ExitCode::FAILURE } else { printed }
}
