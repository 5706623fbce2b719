//! `debug`, `assert` and `fail`.

use value::{Map, Value};

use super::BASE;
use crate::{Args, Failure, ModuleSpec, Outcome, Param, Rule, TaskCx};

pub(super) const DEBUG: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.debug",
    summary: "Shows a message or a variable.",
    params: &[Param::raw("msg").default_str("Hello world!"), Param::raw("var"), Param::int("verbosity").default_int(0)],
    rules: &[Rule::MutuallyExclusive(&["msg", "var"])],
    run: debug,
    ..BASE
};

pub(super) const ASSERT: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.assert",
    summary: "Fails unless every condition holds.",
    params: &[
        Param::raw("that").required(),
        Param::raw("fail_msg").default_str("Assertion failed"),
        Param::raw("msg"),
        Param::raw("success_msg").default_str("All assertions passed"),
        Param::raw("quiet").default_bool(false),
    ],
    run: assert,
    ..BASE
};

pub(super) const FAIL: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.fail",
    summary: "Fails with a message.",
    params: &[Param::raw("msg").default_str("Failed as requested from task")],
    run: |_, args| Err(failure(as_given(args, "msg"))),
    ..BASE
};

fn debug(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    if args.int("verbosity") > i64::from(cx.verbosity()) {
        return Ok(Map::new().with("skipped_reason", "Verbosity threshold not met.").with("skipped", true).into());
    }
    let Some(name) = args.get("var").filter(|name| name.is_truthy()) else {
        return Ok(Map::new().with("msg", as_given(args, "msg")).into());
    };
    let key = if name.as_list().is_some() || name.as_map().is_some() {
        format!("<class '{}'>", name.type_name()).into()
    } else {
        name.clone()
    };
    let shown = show(cx, name)?;
    value::python::check_size(shown.weight())?;
    // A variable that is called `rc` or `failed` must not fail the task.
    Ok(Map::new().with(key, shown).with("failed", false).into())
}

fn show(cx: &TaskCx<'_>, name: &Value) -> Result<Value, Failure> {
    const UNDEFINED: &str = "VARIABLE IS NOT DEFINED!";
    let Some(expression) = name.as_text() else { return Ok(UNDEFINED.into()) };
    if expression.is_unsafe() {
        return Ok(Value::unsafe_text(&format!("{{{{{expression}}}}}")));
    }
    match cx.templar().expression(expression) {
        Err(error) if error.is_undefined() && cx.verbosity() > 0 => Ok(format!("{UNDEFINED}: {error}").into()),
        Err(error) if error.is_undefined() => Ok(UNDEFINED.into()),
        value => Ok(value?),
    }
}

fn assert(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    // A list counts as it was written, so that `{{ }}` in a condition is treated as it is in `when`.
    let written = args.node("that").and_then(|node| node.as_list());
    let that = written.and(args.node("that")).map_or_else(|| args.value("that"), |node| node.to_value());
    for (index, condition) in that.as_list().map_or(std::slice::from_ref(&that), |list| list).iter().enumerate() {
        let span = written.map_or(args.span("that"), |nodes| Some(&nodes[index].span));
        if !cx.holds(condition).map_err(|failure| failure.at(span))? {
            let message = args.get("fail_msg").or(args.get("msg")).cloned().unwrap_or_else(|| args.value("fail_msg"));
            return Err(failure(message).with("evaluated_to", false).with("assertion", condition).at(span));
        }
    }
    Ok(Outcome::unchanged().with("msg", args.value("success_msg")))
}

/// Here null is a message like any other.
fn as_given(args: &Args, name: &str) -> Value {
    args.given().get(name).cloned().unwrap_or_else(|| args.value(name))
}

fn failure(message: Value) -> Failure {
    Failure::new(message.to_string()).with("msg", message)
}
