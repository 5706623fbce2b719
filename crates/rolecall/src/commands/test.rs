//! `rolecall test`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use workbench::TestOptions;

#[derive(clap::Args)]
#[command(
    after_help = "A case is a folder under tests/, in kuttl's layout: NN-NAME.yaml is applied, NN-assert.yaml must come to \
hold, and NN-errors.yaml must not. A case also fails if a second run changes something, or if the operator needs a right \
that the project's RBAC lacks.

Examples:
  rolecall test
  rolecall test examples/memcached --case resize --junit report.xml"
)]
pub(crate) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Run only this case; may be repeated
    #[arg(long, alias = "test", value_name = "NAME")]
    case: Vec<String>,
    /// How long a step may take, unless it says so itself [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = value::duration::parse)]
    timeout: Option<Duration>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Only warn when a second run changes something
    #[arg(long)]
    allow_changes: bool,
    /// Repeat each case with a crash or a failed call at each of the operator's writes; it must end the same
    #[arg(long)]
    faults: bool,
    /// With --faults, try only this many for each case [default: all]
    #[arg(long, value_name = "N", requires = "faults")]
    trials: Option<usize>,
    /// With --faults, try only those whose description has this text, such as "crash after"
    #[arg(long, value_name = "TEXT", requires = "faults")]
    matching: Option<String>,
    /// Chooses which ones --trials tries
    #[arg(long, value_name = "N", default_value_t = 0, requires = "faults")]
    seed: u64,
    /// The watches file, relative to the project
    #[arg(long, value_name = "FILE", default_value = "watches.yaml")]
    watches_file: PathBuf,
}

pub(super) fn run(args: Args) -> ExitCode {
    let Args { dir, case: cases, timeout, junit, allow_changes, faults, trials, matching, seed, watches_file } = args;
    match workbench::test(&TestOptions {
        dir,
        watches_file,
        cases,
        timeout,
        junit,
        allow_changes,
        faults,
        trials,
        matching,
        seed,
    }) {
        Ok(false) => ExitCode::FAILURE,
        outcome => super::finish(outcome.map(drop)),
    }
}
