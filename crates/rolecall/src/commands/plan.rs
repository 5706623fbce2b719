//! `rolecall plan`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use plan::{Choice, Options, Summary};
use value::Diagnostic;

const TROUBLE: u8 = 2;

#[derive(clap::Args)]
#[command(after_help = "Every write is a server-side dry run, and tasks with other effects are named and not run.
It exits with 0 if nothing would change, 1 if something would, and 2 on an error.

Examples:
  rolecall plan
  rolecall plan memcached-operator memcached/example --namespace shop
  rolecall plan --file config/samples/cache_v1alpha1_memcached.yaml")]
pub(crate) struct Args {
    /// The project's folder [default: .]
    dir: Option<String>,
    /// The one resource to plan [default: all that the project watches]
    #[arg(value_name = "KIND/NAME")]
    resource: Option<String>,
    /// Plan the resources in this file, as if it had been applied
    #[arg(short, long, conflicts_with = "resource")]
    file: Option<PathBuf>,
    /// Where to look [default: the context's for one resource or a file; else WATCH_NAMESPACE, or everywhere]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Give up on a resource after this long
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = value::duration::parse)]
    timeout: Duration,
    /// The watches file, relative to the project
    #[arg(long, value_name = "FILE", default_value = "watches.yaml")]
    watches_file: PathBuf,
    /// More arguments for Ansible, as for `run` [default: those in the manager's Deployment]
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ansible_args: Option<String>,
    /// Whether a resource owns what its run creates [default: as in the manager's Deployment, or true]
    #[arg(long, value_name = "BOOL", value_parser = operator::parse_bool)]
    inject_owner_ref: Option<bool>,
}

pub(super) fn run(args: Args) -> ExitCode {
    let (dir, choice) = match (args.dir, args.resource, args.file) {
        (dir, _, Some(file)) => (dir, Choice::File(file)),
        (dir, Some(resource), None) => (dir, Choice::Named(resource)),
        (Some(resource), None, None) if !Path::new(&resource).exists() => (None, Choice::Named(resource)),
        (dir, None, None) => (dir, Choice::All),
    };
    let Args { namespace, timeout, watches_file, ansible_args, inject_owner_ref: inject_owner, json, .. } = args;
    let dir = dir.unwrap_or_else(|| ".".into()).into();
    let options = Options { dir, watches_file, choice, namespace, ansible_args, inject_owner, timeout };

    let (mut summary, mut outlooks) = (Summary::default(), Vec::new());
    let planned = plan::plan(&options, |outlook| {
        summary.add(&outlook);
        if json {
            outlooks.push(outlook);
        } else {
            super::print(outlook.render(value::color_enabled(&std::io::stdout())));
        }
    });
    if let Err(problems) = planned {
        problems.iter().for_each(Diagnostic::report);
        return TROUBLE.into();
    }
    let printed = super::print(if json { plan::to_json(&outlooks, &summary) } else { format!("{summary}\n") });
    if printed == ExitCode::SUCCESS { summary.exit_code() } else { TROUBLE }.into()
}
