//! `rolecall keg`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use readiness::script::{Entry, Input, Sandbox, Script};
use value::{Diagnostic, Source, Value, json};

const BAD_CALL: u8 = 2;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Try a script on objects from a file, with no cluster
    Script(ScriptArgs),
    /// The child process in which scripts run
    #[command(hide = true)]
    Sandbox,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecall keg script scripts/ready.py --entry checkReady --input case.json")]
struct ScriptArgs {
    /// The script. It is run as it is, not rendered as a template
    file: PathBuf,
    /// The function to call
    #[arg(long, default_value = "checkReady")]
    entry: Entry,
    /// JSON with what the script sees: {objects, helm_releases, props}
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
}

pub(super) fn run(args: &Args) -> ExitCode {
    let result = match &args.command {
        Command::Script(args) => try_script(args),
        Command::Sandbox => Ok(readiness::script::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)),
    };
    result.inspect_err(Diagnostic::report).unwrap_or(ExitCode::from(BAD_CALL))
}

fn try_script(args: &ScriptArgs) -> Result<ExitCode, Diagnostic> {
    let text = Source::read(&args.file)?.text().into();
    let script = Script { name: args.file.display().to_string(), text, entry: args.entry };
    let case = json::parse(Source::read(&args.input)?.text()).map_err(|error| error.to_string());
    let input = case.and_then(|case| Input::from_value(&case));
    let input = input.map_err(|error| Diagnostic::io("read", &args.input, error))?;
    print_json(&Sandbox::default().run(&script, &input).to_value())?;
    Ok(ExitCode::SUCCESS)
}

fn print_json(value: &Value) -> Result<(), Diagnostic> {
    let printed = writeln!(std::io::stdout(), "{}", json::to_string(value));
    printed.map_err(|error| Diagnostic::error(format!("cannot write the result: {error}")))
}
