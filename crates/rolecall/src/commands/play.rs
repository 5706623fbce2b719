//! `rolecall play`: `ansible-playbook` for localhost.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use engine::{Config, Ending, Plan, PlaybookFlags, Report, RunOptions, Transcript};
use value::Diagnostic;

const EXAMPLE: &str = "Example:
  rolecall play playbook.yml -e size=3 -e @vars.yml --tags deploy";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    /// The playbook to run
    playbook: PathBuf,
    #[command(flatten)]
    flags: PlaybookFlags,
    /// Load the playbook, and run nothing
    #[arg(long)]
    syntax_check: bool,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    let report = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(Plan::STACK_BYTES).spawn_scoped(scope, || play(args));
        let thread = thread.map_err(|cause| Diagnostic::error(format!("cannot start a thread: {cause}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let report = report.unwrap_or_else(|error| Report { ending: Ending::Aborted(error), ..Report::default() });
    if let Ending::Invalid(error) | Ending::Aborted(error) = &report.ending {
        error.report();
    }
    report.exit_code().into()
}

fn play(args: &Args) -> Result<Report, Diagnostic> {
    let here = std::env::current_dir().map_err(|cause| Diagnostic::io("read", Path::new("."), cause))?;
    let mut options = RunOptions::default();
    let mut config = Config { implicit_localhost: true, ..Config::load(&here, &options.env)? };
    args.flags.apply(&here, &mut config, &mut options)?;

    let mut transcript = Transcript::new(io::stdout());
    transcript.color = value::color_enabled(&io::stdout()) && options.env.get("ANSIBLE_NOCOLOR").is_none();
    transcript.verbosity = options.verbosity;
    transcript.hide_skipped = config.hide_skipped;
    transcript.on_diagnostic = Diagnostic::report;
    let transcript = (!args.syntax_check).then_some(&mut transcript);
    Ok(engine::run_playbook(&args.playbook, Arc::new(config), Arc::new(modules::registry()), options, transcript))
}
