//! `rolecall dev`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use workbench::DevOptions;

#[derive(clap::Args)]
#[command(
    after_help = "It starts a real etcd, API server and controller manager, installs the project's CRDs and samples, \
and runs the operator. The node is simulated: Pods become Ready, but no container runs. Your own cluster is never touched.

The servers come from KUBEBUILDER_ASSETS, or else are downloaded once into your cache.

Examples:
  rolecall dev
  rolecall dev examples/memcached --once"
)]
pub(crate) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Exit when the samples have settled, with 1 if one failed or never settled
    #[arg(long)]
    once: bool,
    /// How long --once waits for the samples
    #[arg(long, value_name = "DURATION", default_value = "2m", requires = "once", value_parser = value::duration::parse)]
    timeout: Duration,
    /// The watches file, relative to the project
    #[arg(long, value_name = "FILE", default_value = "watches.yaml")]
    watches_file: PathBuf,
}

pub(super) fn run(args: Args) -> ExitCode {
    let Args { dir, once, timeout, watches_file } = args;
    super::finish(workbench::dev(&DevOptions { dir, watches_file, once: once.then_some(timeout) }))
}
