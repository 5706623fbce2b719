//! `rolecall run`, with the flags and environment of `ansible-operator run`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::ArgAction::Set;
use clap::builder::{ArgPredicate, RangedU64ValueParser};
use engine::Environment;
use operator::log::{Destination, Encoding, Level, Log, LogOptions, TimeEncoding};
use operator::{ElectionOptions, LogEvents, MetricsOptions, Operator, Options, Project, ProjectSource, Signals};
use value::Diagnostic;
use value::duration::parse as duration;

const EXAMPLE: &str = "Environment:
  WATCH_NAMESPACE  The namespaces to watch, with commas between them; all if it is empty
  KUBECONFIG       The cluster, unless this runs in a Pod

Example:
  WATCH_NAMESPACE=shop rolecall run --watches-file=./watches.yaml --reconcile-period=1h";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE, args_override_self = true, mut_args(go_flag))]
pub(crate) struct Args {
    /// What to watch, and what to run for it
    #[arg(long, value_name = "FILE", default_value = "./watches.yaml")]
    watches_file: PathBuf,
    /// The cluster, in place of KUBECONFIG
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Be a shard: see only the resources with these labels, and hold a Lease of the shard's own
    #[arg(long, value_name = "SELECTOR", default_value = "", hide_default_value = true)]
    watch_label_selector: String,
    /// Run each resource again after this long; 0s for never
    #[arg(long, value_name = "DURATION", default_value = "10h", value_parser = duration)]
    reconcile_period: Duration,
    /// A cap on the runs of each watch [default: 16 of all watches, not counting those that wait]
    #[arg(long, value_name = "COUNT")]
    max_concurrent_reconciles: Option<usize>,
    /// A cap on the runs of all watches together
    #[arg(long, value_name = "COUNT", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_total_reconciles: Option<usize>,
    /// Cancel a run that takes longer, and count it as failed
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    run_timeout: Option<Duration>,
    /// On SIGTERM, wait this long for the runs under way
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    graceful_shutdown_timeout: Duration,
    /// Make a resource the owner of what its run creates
    #[arg(long, default_value = "true")]
    inject_owner_ref: bool,
    #[command(flatten)]
    ansible: Ansible,
    #[command(flatten)]
    election: Election,
    #[command(flatten)]
    ports: Ports,
    #[command(flatten)]
    logging: Logging,
    /// `ansible-operator` passes over words that are no flags, and some Deployments have them.
    #[arg(hide = true)]
    stray_words: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Ansible")]
struct Ansible {
    /// Sets ANSIBLE_ROLES_PATH
    #[arg(long, value_name = "PATHS")]
    ansible_roles_path: Option<String>,
    /// Sets ANSIBLE_COLLECTIONS_PATH
    #[arg(long, value_name = "PATHS")]
    ansible_collections_path: Option<String>,
    /// More arguments of `ansible-playbook`, such as '--tags web -e a=b'
    #[arg(long, value_name = "ARGS", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    ansible_args: String,
    /// What roles see as `ansible_verbosity`, 0 to 7
    #[arg(long, value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=7))]
    ansible_verbosity: u8,
    /// Which events of a run are logged: tasks, everything or nothing
    #[arg(long, value_name = "WHICH", default_value = "tasks")]
    ansible_log_events: LogEvents,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
struct Election {
    /// Run only while holding a Lease
    #[arg(long)]
    leader_elect: bool,
    #[arg(long, hide = true, conflicts_with = "leader_elect")]
    enable_leader_election: bool,
    /// The Lease's name
    #[arg(long, value_name = "NAME", env = "OPERATOR_NAME", default_value = "", hide_default_value = true)]
    leader_election_id: String,
    /// The Lease's namespace [default: the Pod's]
    #[arg(long, value_name = "NAME")]
    leader_election_namespace: Option<String>,
    /// How long others wait for a Lease that is not renewed
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration)]
    leader_elect_lease_duration: Duration,
    /// How long the leader goes on without having renewed it
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    leader_elect_renew_deadline: Duration,
    #[arg(long = "leader-elect-resource-lock", hide = true)]
    _resource_lock: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Ports")]
struct Ports {
    /// Where /metrics is served; 0 for nowhere
    #[arg(long, value_name = "ADDRESS", default_value = ":8443")]
    metrics_bind_address: String,
    #[arg(long, hide = true, conflicts_with = "metrics_bind_address")]
    metrics_addr: Option<String>,
    /// Serve /metrics over TLS, with a self-signed certificate
    #[arg(long)]
    metrics_secure: bool,
    /// Serve /metrics only to those whom RBAC allows to get it
    #[arg(long)]
    metrics_require_rbac: bool,
    /// Offer HTTP/2 on the TLS port
    #[arg(long)]
    enable_http2: bool,
    /// Where /healthz and /readyz are served; 0 for nowhere
    #[arg(long, value_name = "ADDRESS", default_value = ":6789")]
    health_probe_bind_address: String,
    /// Fail /readyz once a watch has been broken for this long
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration)]
    unready_after: Duration,
    /// The loopback port that `rolecall explain` asks; 0 for none
    #[arg(long, value_name = "PORT", default_value_t = operator::explain::DEFAULT_PORT)]
    explain_port: u16,
    /// The memory for the history that `rolecall explain` shows
    #[arg(long, value_name = "MIB", default_value_t = 8)]
    explain_history_mib: u16,
    #[arg(long = "proxy-port", hide = true)]
    _proxy_port: Option<u16>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Log")]
struct Logging {
    /// Default to the console format and the debug level
    #[arg(long)]
    zap_devel: bool,
    /// console, or json for JSON and nothing else [default: JSON on stderr, Ansible's text on stdout]
    #[arg(long, value_name = "FORMAT", default_value_if("zap_devel", ArgPredicate::Equals("true".into()), "console"), ignore_case = true, hide_possible_values = true)]
    zap_encoder: Option<Encoding>,
    /// debug, info, warn or error; a number means debug [default: info]
    #[arg(long, value_name = "LEVEL", default_value_if("zap_devel", ArgPredicate::Equals("true".into()), "debug"))]
    zap_log_level: Option<Level>,
    /// How times are written
    #[arg(long, value_name = "FORMAT", default_value = "rfc3339", ignore_case = true)]
    zap_time_encoding: TimeEncoding,
    #[arg(long = "zap-stacktrace-level", hide = true)]
    _stacktrace_level: Option<String>,
}

/// In Go, a switch may also be written `--switch=false`.
fn go_flag(flag: clap::Arg) -> clap::Arg {
    if flag.get_action().takes_values() {
        return flag;
    }
    let switch = flag.action(Set).num_args(0..=1).require_equals(true).default_missing_value("true").value_name("BOOL");
    let switch = switch.required(false).value_parser(operator::parse_bool);
    if switch.get_default_values().is_empty() { switch.default_value("false").hide_default_value(true) } else { switch }
}

pub(super) fn run(args: &Args) -> ExitCode {
    super::finish(serve(args))
}

fn serve(args: &Args) -> Result<(), Diagnostic> {
    let failed = |what: &str, error| Diagnostic::error(format!("cannot {what}: {error}"));
    // SAFETY: no thread starts before a command does.
    unsafe { operator::settle_in() }.map_err(|error| failed("fork", error))?;
    let signals = Signals::catch()?;
    let source = args.source(std::env::current_dir().map_err(|error| failed("find the working directory", error))?);
    let options = args.options(&source.env)?;
    let project = Project::load_leniently(&source).map_err(report_all_but_last)?;
    let client = args.kubeconfig.as_ref().map_or_else(cluster::Client::infer, cluster::Client::from_kubeconfig);
    let client = client.map_err(operator::cluster_problem)?;
    let Logging { zap_encoder, zap_log_level, zap_time_encoding: time, .. } = args.logging;
    let (level, encoding) = (zap_log_level.unwrap_or_default(), zap_encoder.unwrap_or_default());
    let log = Log::open(&LogOptions { level, encoding, time, destination: Destination::Standard });
    let log = log.map_err(|error| failed("start the log", error))?;
    if !args.stray_words.is_empty() {
        log.warn("cmd", "Words that are no flags are ignored").with("words", args.stray_words.join(" "));
    }
    Operator::start(project, client, options, log)?.serve(signals)
}

fn report_all_but_last(mut problems: Vec<Diagnostic>) -> Diagnostic {
    let last = problems.pop().unwrap_or_else(|| Diagnostic::error("the project cannot be loaded"));
    problems.iter().for_each(Diagnostic::report);
    last
}

impl Args {
    fn source(&self, dir: PathBuf) -> ProjectSource {
        let Ansible { ansible_roles_path, ansible_collections_path, ansible_args, .. } = &self.ansible;
        let paths =
            [("ANSIBLE_ROLES_PATH", ansible_roles_path), ("ANSIBLE_COLLECTIONS_PATH", ansible_collections_path)];
        let given = paths
            .into_iter()
            .filter_map(|(name, paths)| Some((name, paths.as_deref().filter(|paths| !paths.is_empty())?)));
        let env = Environment::default().iter().chain(given).collect();
        ProjectSource {
            watches_file: dir.join(&self.watches_file).components().collect(),
            dir,
            env,
            ansible_args: ansible_args.clone(),
        }
    }

    fn options(&self, env: &Environment) -> Result<Options, Diagnostic> {
        let Self { election, ports, ansible, .. } = self;
        if ports.metrics_require_rbac && !ports.metrics_secure {
            return Err(Diagnostic::error("--metrics-require-rbac would take tokens in plain text")
                .hint("add --metrics-secure"));
        }
        let open = |address: &String| Some(address.clone()).filter(|address| !matches!(&**address, "" | "0"));
        Ok(Options {
            namespaces: operator::parse_namespaces(env.get("WATCH_NAMESPACE").unwrap_or_default()),
            label_selector: self.watch_label_selector.trim().into(),
            reconcile_period: self.reconcile_period,
            max_concurrent_reconciles: self.max_concurrent_reconciles.map(|count| count.max(1)),
            max_total_reconciles: self.max_total_reconciles,
            run_timeout: self.run_timeout.filter(|limit| !limit.is_zero()),
            inject_owner_ref: self.inject_owner_ref,
            verbosity: ansible.ansible_verbosity,
            log_events: ansible.ansible_log_events.raised_by(env),
            probe_address: open(&ports.health_probe_bind_address),
            metrics: open(ports.metrics_addr.as_ref().unwrap_or(&ports.metrics_bind_address)).map(|address| {
                MetricsOptions {
                    address,
                    tls: ports.metrics_secure,
                    http2: ports.enable_http2,
                    require_rbac: ports.metrics_require_rbac,
                }
            }),
            explain_port: Some(ports.explain_port).filter(|port| *port != 0),
            history_bytes: usize::from(ports.explain_history_mib) << 20,
            election: (election.leader_elect || election.enable_leader_election).then(|| ElectionOptions {
                id: election.leader_election_id.clone(),
                namespace: election.leader_election_namespace.clone().filter(|namespace| !namespace.is_empty()),
                lease_duration: election.leader_elect_lease_duration,
                renew_deadline: election.leader_elect_renew_deadline,
            }),
            shutdown_timeout: self.graceful_shutdown_timeout,
            unready_after: ports.unready_after,
            ..Options::default()
        })
    }
}
