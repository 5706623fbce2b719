//! One file per command: its arguments, and the calls that carry it out.

mod build;
mod check;
mod completions;
mod dev;
mod explain;
mod keg;
mod plan;
mod play;
mod run;
mod scaffold;
mod schema;
mod test;
mod version;

use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run the operator
    Run(Box<run::Args>),
    /// Try a project on a throwaway control plane
    Dev(dev::Args),
    /// Run a playbook on localhost
    Play(play::Args),
    /// Tell whether a project will run, and what it needs
    Check(check::Args),
    /// Show what a run would change in a live cluster
    Plan(plan::Args),
    /// Show why a resource last ran, and what each task did
    Explain(explain::Args),
    /// Run a project's tests on a throwaway control plane
    Test(test::Args),
    /// Make a project with one kind, in a new folder
    New(scaffold::NewArgs),
    /// Make this folder a project
    Init(scaffold::InitArgs),
    /// Add a kind to the project in this folder
    Create(scaffold::CreateArgs),
    /// Make a project's image, with no daemon
    Build(build::Args),
    /// Run a kegd package, or try one of its scripts
    Keg(keg::Args),
    /// Print the JSON Schema of watches.yaml or kegd.yaml
    Schema(schema::Args),
    /// Print the version
    Version(version::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self) -> ExitCode {
        match self {
            Self::Run(args) => run::run(&args),
            Self::Dev(args) => dev::run(args),
            Self::Play(args) => play::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Plan(args) => plan::run(args),
            Self::Explain(args) => explain::run(&args),
            Self::Test(args) => test::run(args),
            Self::New(args) => scaffold::new(&args),
            Self::Init(args) => scaffold::init(&args),
            Self::Create(args) => scaffold::create(&args),
            Self::Build(args) => build::run(args),
            Self::Keg(args) => keg::run(&args),
            Self::Schema(args) => schema::run(&args),
            Self::Version(args) => version::run(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

/// Reports the error, if there is one, and gives the exit code for it.
pub(crate) fn finish(result: Result<(), value::Diagnostic>) -> ExitCode {
    result.inspect_err(value::Diagnostic::report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Writes a command's whole output. A closed pipe is a failure, not a panic.
fn print(output: impl AsRef<[u8]>) -> ExitCode {
    std::io::stdout().write_all(output.as_ref()).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
