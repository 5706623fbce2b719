//! Tests of a task's registered result.

use value::{Map, Value};

use super::Test;
use crate::plugin::Accepts::UndefinedItems;
use crate::plugin::Origin::Ansible;
use crate::plugin::{Call, expected};
use crate::{Error, Result};

const fn of_result(names: &'static [&'static str], summary: &'static str, run: fn(Call<'_>) -> Result<bool>) -> Test {
    Ansible.plugin(names, summary, run).accepting(UndefinedItems)
}

pub(super) const TESTS: &[Test] = &[
    of_result(&["failed", "failure"], "The task failed.", |call| has(call, "failed")),
    of_result(&["succeeded", "success", "successful"], "The task did not fail.", |call| Ok(!has(call, "failed")?)),
    of_result(&["changed", "change"], "The task changed something.", changed),
    of_result(&["skipped", "skip"], "The task was skipped.", |call| has(call, "skipped")),
    of_result(&["unreachable"], "The host could not be reached.", |call| has(call, "unreachable")),
    of_result(&["reachable"], "The host was reached.", |call| Ok(!has(call, "unreachable")?)),
    Ansible
        .plugin(&["timedout"], "The task ran out of time.", |call| Ok(result(call)?["timedout"]["period"].is_truthy())),
    of_result(&["started"], "The `async` task has started.", |call| reached(call, "started")),
    of_result(&["finished"], "The `async` task has finished.", |call| reached(call, "finished")),
];

fn result(call: Call<'_>) -> Result<&Map> {
    call.alone()?.as_map().ok_or_else(|| expected("a task's result, which is a dictionary", call.input))
}

fn has(call: Call<'_>, key: &str) -> Result<bool> {
    crate::operations::truthy(&result(call)?[key])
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
