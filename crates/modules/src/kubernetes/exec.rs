//! `k8s_exec`: runs a command in a container.

use cluster::{At, Exec, ExecOutput};
use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};

use super::api::Api;
use super::params::{GROUPS, with_connection};
use super::{connection, failure};

pub(super) const K8S_EXEC: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s_exec",
    aliases: &["community.kubernetes.k8s_exec"],
    summary: "Runs a command in a Pod's container, with no shell.",
    params: with_connection!(CONTAINER, [Param::str("command").required()]),
    groups: GROUPS,
    effect: Effect::External,
    run,
    ..ModuleSpec::DEFAULT
};

pub(super) const CONTAINER: [Param; 3] =
    [Param::str("namespace").required(), Param::str("pod").required(), Param::str("container")];

pub(super) struct Container<'a> {
    pub(super) api: &'a Api<'a>,
    pub(super) pod: At<'a>,
    /// Empty for the Pod's only one.
    pub(super) name: &'a str,
}

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let api = Api::open(cx, args)?;
    let pods = api.resource("v1", "Pod")?;
    let pod = pods.at(args.str("namespace"), args.str("pod"));
    // Without the right to read the Pod, the server picks the container.
    let first = || api.get(pod).ok()?["spec"]["containers"][0]["name"].as_str().map(str::to_owned);
    let name = args.opt_str("container").filter(|name| !name.is_empty()).map(str::to_owned).or_else(first);
    let container = Container { api: &api, pod, name: name.as_deref().unwrap_or("") };
    let command = crate::os::words::split(args.str("command")).map_err(|cause| container.failed(cause))?;
    let output = container.run(&command, None)?;
    let code = output.exit_code.ok_or_else(|| container.failed(&output.message))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let outcome = Outcome::changed().with("stdout", text(&output.stdout)).with("stderr", text(&output.stderr));
    Ok(outcome.with("rc", code).with("return_code", code))
}

impl Container<'_> {
    pub(super) fn run(&self, command: &[impl AsRef<str>], stdin: Option<&[u8]>) -> Result<ExecOutput, Failure> {
        let command: Vec<String> = command.iter().map(|word| word.as_ref().to_owned()).collect();
        let (session, _guard) = connection::for_task(self.api.cx, self.api.session.client());
        let output = session.exec(self.pod, &Exec { container: self.name, command: &command, stdin });
        output.map_err(|error| failure::worded(self.failed(&error).message().into(), &error))
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::new(format!("Failed to execute on pod {} due to : {cause}", self.pod.name))
    }
}
