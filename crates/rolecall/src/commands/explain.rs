//! `rolecall explain`.

use std::process::ExitCode;

use operator::explain::{self, DEFAULT_PORT, Question, Route};
use value::Diagnostic;

const EXAMPLE: &str = "Examples:
  rolecall explain memcached/example
  rolecall explain memcached/example -n shop --pod operators/memcached-operator-5d8f7-x2x4q --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    /// The resource, as kubectl names it
    #[arg(value_name = "KIND/NAME", value_parser = pair)]
    resource: (String, String),
    /// The resource's namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Ask this Pod, where the operator holds no Lease to be found by
    #[arg(long, value_name = "NAMESPACE/POD", value_parser = pair)]
    pod: Option<(String, String)>,
    /// The operator's --explain-port: in that Pod, or without --pod on this machine
    #[arg(long)]
    port: Option<u16>,
    /// How many of the last runs to show task by task
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    runs: usize,
    /// Print all that is on record as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> ExitCode {
    match text(args) {
        Ok(text) => super::print(&text),
        Err(problem) => super::finish(Err(problem)),
    }
}

fn text(args: &Args) -> Result<String, Diagnostic> {
    let route = match (args.pod.clone(), args.port) {
        (Some((namespace, name)), port) => Some(Route::Pod { namespace, name, port: port.unwrap_or(DEFAULT_PORT) }),
        (None, port) => port.map(|port| Route::Local { port }),
    };
    let (kind, name) = args.resource.clone();
    let client = cluster::Client::infer().map_err(operator::cluster_problem)?;
    let explanation = explain::fetch(&client, &Question { kind, name, namespace: args.namespace.clone(), route })?;
    Ok(if args.json {
        explanation.to_json()
    } else {
        explanation.render(args.runs, value::color_enabled(&std::io::stdout()))
    })
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('/').filter(|(first, second)| !first.is_empty() && !second.is_empty());
    parts.map(|(first, second)| (first.into(), second.into())).ok_or("it must be two names with a `/` between them")
}
