//! Tests of a task's registered result.

use value::{Map, Value};

use super::Test;
use crate::plugin::Origin::Ansible;
use crate::plugin::{Call, expected};
use crate::{Error, Result};

pub(super) const TESTS: &[Test] = &[
    Ansible.plugin(&["failed", "failure"], "The task failed.", |call| has(call, "failed")),
    Ansible.plugin(&["succeeded", "success", "successful"], "The task did not fail.", |call| Ok(!has(call, "failed")?)),
    Ansible.plugin(&["changed", "change"], "The task changed something.", changed),
    Ansible.plugin(&["skipped", "skip"], "The task was skipped.", |call| has(call, "skipped")),
    Ansible.plugin(&["unreachable"], "The host could not be reached.", |call| has(call, "unreachable")),
    Ansible.plugin(&["reachable"], "The host was reached.", |call| Ok(!has(call, "unreachable")?)),
    Ansible
        .plugin(&["timedout"], "The task ran out of time.", |call| Ok(result(call)?["timedout"]["period"].is_truthy())),
    Ansible.plugin(&["started"], "The `async` task has started.", |call| reached(call, "started")),
    Ansible.plugin(&["finished"], "The `async` task has finished.", |call| reached(call, "finished")),
];

fn result(call: Call<'_>) -> Result<&Map> {
    call.alone()?.as_map().ok_or_else(|| expected("a task's result, which is a dictionary", call.input))
}

fn has(call: Call<'_>, key: &str) -> Result<bool> {
    Ok(result(call)?[key].is_truthy())
}

fn changed(call: Call<'_>) -> Result<bool> {
    match (result(call)?.get("changed"), &call.input["results"]) {
        (Some(changed), _) => Ok(changed.is_truthy()),
        (None, Value::List(items)) if items.is_empty() => Err(Error::new("list index out of range")),
        (None, results) => Ok(results.items().iter().any(|item| item["changed"].is_truthy())),
    }
}

fn reached(call: Call<'_>, stage: &str) -> Result<bool> {
    let Some(flag) = result(call)?.get(stage) else {
        call.templar.host.warn(&format!("The '{stage}' test expects an async task, but a non-async task was tested"));
        return Ok(true);
    };
    Ok(*flag == Value::Int(1))
}
