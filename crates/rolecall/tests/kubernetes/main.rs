//! The Kubernetes modules, against a real API server.

mod connections;
mod in_operator;
mod plays;
mod pods;

use std::path::Path;
use std::process::Command;

use testbed::{Ran, Sandbox};

const ROLECALL: &str = env!("CARGO_BIN_EXE_rolecall");

/// `rolecall play` as the administrator, with the sandbox's namespace in `ns` and its API group in `group`.
fn command(sandbox: &Sandbox<'_>, playbook: &Path) -> Command {
    let mut command = Command::new(ROLECALL);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("KUBECONFIG", sandbox.plane.kubeconfig());
    command.arg("play").arg(playbook).args(["-e", &sandbox.expand("ns=$NAMESPACE group=$GROUP")]);
    command
}

/// Runs one of the playbooks in `plays/`, each of which ends by asserting what its tasks returned.
#[track_caller]
fn check(sandbox: &Sandbox<'_>, name: &str, variables: &[(&str, &str)]) -> Ran {
    let playbook = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/kubernetes/plays/{name}.yml"));
    let mut command = command(sandbox, &playbook);
    for (name, value) in variables {
        command.args(["-e", &testbed::json!({*name: value}).to_string()]);
    }
    let ran = Ran::of(&mut command).exited(0);
    assert!(ran.stdout.contains("All assertions passed"), "{}", ran.stdout);
    ran
}

/// Plays these tasks, and checks the exit status. `prepare` may add to the command.
#[track_caller]
fn play(sandbox: &Sandbox<'_>, tasks: &str, status: i32, prepare: impl Fn(&mut Command) -> &mut Command) -> Ran {
    let playbook = "[{hosts: localhost, gather_facts: false, tasks: [import_tasks: tasks.yml]}]";
    let project = sandbox.project(&[("play.yml", playbook), ("tasks.yml", tasks)]);
    Ran::of(prepare(&mut command(sandbox, &project.dir().join("play.yml")))).exited(status)
}
