//! `rolecall keg`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cluster::{Client, Connection, Kubeconfig};
use keg::{Location, Outcome, Package, Request};
use readiness::RetryDefaults;
use readiness::script::{Entry, Input, Sandbox, Script};
use value::{Diagnostic, Map, Source, TextKind, Value, json, yaml};

const BAD_CALL: u8 = 2;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecall keg run Create examples/package/kegs/site --id 1 --name blog")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run one operation of a package, and wait until it is ready
    Run(Box<RunArgs>),
    /// Try a script on objects from a file, with no cluster
    Script(ScriptArgs),
    /// The child process in which scripts run
    #[command(hide = true)]
    Sandbox,
}

#[derive(clap::Args)]
#[command(after_help = "Environment:
  ROLECALL_READY_MAX_ATTEMPTS, ROLECALL_READY_TIMEOUT_SECONDS, ROLECALL_READY_INTERVAL_SECONDS
      For ready checks that set none of their own [default: 10, 300, 5]

Example:
  rolecall keg run Create examples/package/kegs/site --id 1 --name blog --set replicas=2

It exits with 0 when the operation is complete, 1 when it fails, and 2 for a bad package or call.")]
struct RunArgs {
    /// Create, Delete, or any other name in kegd.yaml
    operation: String,
    /// A folder or a zip
    package: PathBuf,
    /// The resource's id. With --name, it says which keg is meant
    #[arg(long)]
    id: String,
    /// The resource's name
    #[arg(long)]
    name: String,
    /// For objects that name none [default: that of the kubeconfig's context]
    #[arg(long, short, value_name = "NS")]
    namespace: Option<String>,
    /// Where the keg's record is kept [default: --namespace]
    #[arg(long, value_name = "NS")]
    driver_namespace: Option<String>,
    /// The name that templates see as deployment_location.name [default: default]
    #[arg(long, value_name = "NAME")]
    location: Option<String>,
    /// A deployment location of the kegd driver, in place of the current kubeconfig
    #[arg(long, value_name = "FILE")]
    location_file: Option<PathBuf>,
    /// A YAML or JSON map of properties
    #[arg(long, value_name = "FILE")]
    properties: Option<PathBuf>,
    /// One property, which wins over --properties
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// One of request_properties
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    request: Vec<(String, String)>,
    /// Print {status, outputs, errors} as one line of JSON
    #[arg(long)]
    json: bool,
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
        Command::Run(args) => Ok(run_operation(args)),
        Command::Script(args) => try_script(args),
        Command::Sandbox => Ok(readiness::script::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)),
    };
    result.inspect_err(Diagnostic::report).unwrap_or(ExitCode::from(BAD_CALL))
}

fn try_script(args: &ScriptArgs) -> Result<ExitCode, Diagnostic> {
    let text = Source::read(&args.file)?.text().into();
    let script = Script { name: args.file.display().to_string(), text, entry: args.entry };
    let case = json::parse(Source::read(&args.input)?.text().trim_start_matches('\u{feff}'))
        .map_err(|error| error.to_string());
    let input = case.and_then(|case| Input::from_value(&case));
    let input = input.map_err(|error| Diagnostic::io("read", &args.input, error))?;
    Ok(super::print(json::to_string(&Sandbox::default().run(&script, &input).to_value()) + "\n"))
}

fn run_operation(args: &RunArgs) -> ExitCode {
    let (outcome, failure) = match carry_out(args) {
        Ok(outcome) => (outcome, ExitCode::FAILURE),
        Err(error) => (Outcome { errors: vec![error], ..Outcome::default() }, ExitCode::from(BAD_CALL)),
    };
    outcome.errors.iter().for_each(Diagnostic::report);
    let printed = match args.json {
        true => super::print(json::to_string(&outcome.to_value()) + "\n"),
        false if outcome.outputs.is_empty() => ExitCode::SUCCESS,
        false => super::print(yaml::to_string(&(&outcome.outputs).into())),
    };
    if outcome.errors.is_empty() { printed } else { failure }
}

fn carry_out(args: &RunArgs) -> Result<Outcome, Diagnostic> {
    let package = Package::load(&args.package)?;
    let (location, client) = locate(args);
    let mut properties = args.properties.as_deref().map(read_map).transpose()?.unwrap_or_default();
    let mut request_properties = Map::new();
    for (key, text) in &args.set {
        properties.insert(key, package.read_property(None, key, text)?);
    }
    for (key, text) in &args.request {
        request_properties.insert(key, package.read_property(Some(&args.operation), key, text)?);
    }
    let (operation, id, name) = (args.operation.clone(), args.id.clone(), args.name.clone());
    let request = Request { operation, id, name, request_id: None, location, properties, request_properties };
    let retries = RetryDefaults::from_environment(|name| std::env::var(name).ok())?;
    let sandbox = Sandbox::default();
    let plan = package.plan(&request, &sandbox)?;
    package.warnings().iter().chain(&plan.warnings).for_each(Diagnostic::report);
    Ok(keg::run_in_terminal(&client?, &plan, &sandbox, &retries))
}

/// A package's own faults are told even where there is no cluster, so the location comes in any case.
fn locate(args: &RunArgs) -> (Location, Result<Client, Diagnostic>) {
    let namespace = args.namespace.as_deref();
    let described = args.location_file.as_deref().map(|file| Location::parse(&read_map(file)?.into(), namespace));
    let (described, client) = match described.transpose() {
        Ok(described) => {
            let (location, kubeconfig) = described.unzip();
            let connection = Connection { kubeconfig: kubeconfig.map(Kubeconfig::Text), ..Connection::default() };
            (location, Client::connect(&connection).map_err(|error| keg::api_error("connect", &error)))
        }
        Err(error) => (None, Err(error)),
    };
    let current = client.as_ref().map_or("default", Client::default_namespace);
    let mut location = described.unwrap_or_else(|| Location::in_namespace(namespace.unwrap_or(current)));
    location.name = args.location.clone().unwrap_or(location.name);
    location.driver_namespace = args.driver_namespace.clone().unwrap_or(location.driver_namespace);
    (location, client)
}

/// The file may hold credentials, so an error does not quote it.
fn read_map(path: &Path) -> Result<Map, Diagnostic> {
    let value = yaml::parse(Source::read(path)?.text(), TextKind::Yaml);
    match value.map_err(|error| Diagnostic::io("read", path, &error.message))? {
        Value::Map(map) => Ok(map),
        Value::None => Ok(Map::new()),
        _ => Err(Diagnostic::io("read", path, "it is not a map")),
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.into(), value.into()))
}
