//! `init`, `create api` and `new`, with operator-sdk's flags.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use project::scaffold::{self, Api, Change, Runs};
use value::Diagnostic;

const PLUGINS: [&str; 3] = ["ansible", "ansible/v1", "ansible.sdk.operatorframework.io/v1"];

#[derive(clap::Args)]
#[command(after_help = "With --kind, it goes on as `rolecall create api` would.

Example:
  mkdir memcached-operator && cd memcached-operator
  rolecall init --domain example.com")]
pub(crate) struct InitArgs {
    /// What the project's API groups end in
    #[arg(long)]
    domain: String,
    /// The name of the operator and its namespace [default: this folder's]
    #[arg(long, value_name = "NAME")]
    project_name: Option<String>,
    /// A first kind, such as Memcached
    #[arg(long, requires = "version")]
    kind: Option<String>,
    /// Its API group, without the domain
    #[arg(long, default_value = "", hide_default_value = true, requires = "kind")]
    group: String,
    /// Its API version, such as v1alpha1
    #[arg(long, default_value = "", hide_default_value = true, requires = "kind")]
    version: String,
    #[command(flatten)]
    details: KindDetails,
    /// Taken for operator-sdk's sake
    #[arg(long, value_parser = PLUGINS, hide_possible_values = true)]
    plugins: Option<String>,
}

#[derive(clap::Args)]
#[command(after_help = CREATE_EXAMPLE)]
pub(crate) struct CreateArgs {
    #[command(subcommand)]
    what: Create,
}

const CREATE_EXAMPLE: &str = "Example:\n  rolecall create api --group cache --version v1alpha1 --kind Memcached";

#[derive(clap::Subcommand)]
enum Create {
    /// Add a kind: its CRD, sample, RBAC, watch and test, and a role, playbook or package
    #[command(after_help = CREATE_EXAMPLE)]
    Api(ApiArgs),
}

#[derive(clap::Args)]
struct ApiArgs {
    /// The API group, without the project's domain
    #[arg(long, default_value = "", hide_default_value = true)]
    group: String,
    /// The API version, such as v1alpha1
    #[arg(long)]
    version: String,
    /// The kind, such as Memcached
    #[arg(long)]
    kind: String,
    #[command(flatten)]
    details: KindDetails,
    /// Taken for operator-sdk's sake
    #[arg(long, value_parser = PLUGINS, hide_possible_values = true)]
    plugins: Option<String>,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  rolecall new memcached-operator --api-version cache.example.com/v1alpha1 --kind Memcached"
)]
pub(crate) struct NewArgs {
    /// The folder to make
    name: PathBuf,
    /// The kind's whole group and version
    #[arg(long, value_name = "GROUP/VERSION")]
    api_version: String,
    /// The kind, such as Memcached
    #[arg(long)]
    kind: String,
    #[command(flatten)]
    details: KindDetails,
    /// Taken for operator-sdk's sake
    #[arg(long, value_parser = ["ansible"])]
    r#type: Option<String>,
    /// Taken for operator-sdk's sake: the operator watches all namespaces anyway
    #[arg(long)]
    cluster_scoped: bool,
}

#[derive(clap::Args)]
#[group(requires = "kind")]
struct KindDetails {
    /// The kind's name in URLs, if it is not the regular plural
    #[arg(long)]
    plural: Option<String>,
    /// Run a role (the default)
    #[arg(long)]
    generate_role: bool,
    /// Run a playbook; with --generate-role, one that runs the role
    #[arg(long)]
    generate_playbook: bool,
    /// Run a kegd package
    #[arg(long, conflicts_with_all = ["generate_role", "generate_playbook"])]
    generate_keg: bool,
}

pub(super) fn init(args: &InitArgs) -> ExitCode {
    let api = args.kind.as_ref().map(|kind| args.details.api(&args.group, &args.version, kind));
    let next = match api {
        Some(_) => "rolecall dev",
        None => "rolecall create api --group GROUP --version v1alpha1 --kind KIND",
    };
    report(scaffold::init(Path::new("."), args.project_name.as_deref(), &args.domain, api.as_ref()), next)
}

pub(super) fn create(args: &CreateArgs) -> ExitCode {
    let Create::Api(ApiArgs { group, version, kind, details, .. }) = &args.what;
    report(scaffold::create_api(Path::new("."), &details.api(group, version, kind)), "rolecall dev")
}

pub(super) fn new(args: &NewArgs) -> ExitCode {
    let changes = match args.api_version.split_once('/') {
        Some((group, version)) => scaffold::new(&args.name, &args.details.api(group, version, &args.kind)),
        None => Err(Diagnostic::error(format!("the API version {:?} has no group", args.api_version))
            .hint("write it as in cache.example.com/v1alpha1")),
    };
    report(changes, &format!("rolecall dev {}", args.name.display()))
}

impl KindDetails {
    fn api(&self, group: &str, version: &str, kind: &str) -> Api {
        let runs = match (self.generate_keg, self.generate_playbook, self.generate_role) {
            (true, ..) => Runs::Keg,
            (_, true, true) => Runs::PlaybookWithRole,
            (_, true, false) => Runs::Playbook,
            _ => Runs::Role,
        };
        Api { group: group.into(), version: version.into(), kind: kind.into(), plural: self.plural.clone(), runs }
    }
}

fn report(changes: Result<Vec<Change>, Diagnostic>, next: &str) -> ExitCode {
    super::finish(changes.map(|changes| {
        for change in changes {
            match change {
                Change::Created(path) => eprintln!("created   {path}"),
                Change::Extended(path) => eprintln!("added to  {path}"),
                Change::Kept(path) => eprintln!("kept      {path} (it was there already)"),
            }
        }
        eprintln!("\nNext: {next}");
    }))
}
