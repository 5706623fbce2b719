//! The role under `ansible-runner`, which ansible-operator starts for each reconcile.

use std::path::Path;
use std::process::Command;

use testbed::{Keeper, json};

use super::rerun::Cost;
use crate::home;
use crate::round::{Round, name};
use crate::usage::reaped_cpu;

const RUNS: u64 = 3;

pub(super) fn cost(round: &Round, program: &Path) -> Cost {
    round.create(0, 3);
    let scratch = Keeper::new("runner").unwrap();
    let variables = json!({"size": 3, "ansible_operator_meta": {"name": name(0), "namespace": round.namespace}});
    scratch.write("env/extravars", variables.to_string()).unwrap();
    scratch.write("inventory/hosts", "localhost ansible_connection=local ansible_python_interpreter=python3").unwrap();
    let run = || {
        let output = Command::new(program)
            .arg("run")
            .arg(scratch.dir())
            .args(["--role=memcached", "--hosts=localhost", "--role-skip-facts", "--roles-path"])
            .arg(home().join("project/roles"))
            .env("ANSIBLE_COLLECTIONS_PATH", home().join("contestants/collections"))
            .env("KUBECONFIG", &round.user.kubeconfig)
            .output()
            .unwrap();
        assert!(output.status.success(), "ansible-runner failed: {}", String::from_utf8_lossy(&output.stdout));
    };

    run();
    let (calls_before, cpu_before) = (round.calls().len(), reaped_cpu(std::process::id()));
    (0..RUNS).for_each(|_| run());
    Cost::of(round, reaped_cpu(std::process::id()) - cpu_before, calls_before, RUNS)
}
