//! One turn of a task: its condition, its arguments, the module, and trying again.

use std::panic::{AssertUnwindSafe, catch_unwind};

use value::{Map, Text, Value, python, value};

use super::includes::Request;
use super::keywords::{first_false, seconds};
use super::task::Done;
use super::variables::View;
use crate::module::FailureKind;
use crate::{Action, Args, Effect, Event, Failure, ModuleSpec, Outcome, Task, TaskCx, TaskInfo, actions};

const DEFAULT_RETRIES: u64 = 3;
const DEFAULT_DELAY_SECONDS: f64 = 5.0;

/// A module with its arguments, templated.
#[derive(Clone)]
pub(super) struct Call {
    name: Text,
    /// `None` if it is not built in.
    module: Option<&'static ModuleSpec>,
    args: Map,
}

impl View<'_, '_> {
    /// An error is one that Ansible raises: it ends the whole task, whatever its loop or `failed_when` say.
    pub(super) fn turn(&self, info: &TaskInfo<'_>) -> Result<Done, Failure> {
        let no_log = self.no_log();
        let mut done = match self.unless_skipped(info, no_log) {
            Err(failure) if failure.0.kind == FailureKind::Withheld => Done::from(failure),
            done => done?,
        };
        done.no_log = no_log;
        self.settle(&mut done, info.task);
        Ok(done)
    }

    /// Completes a result that is final.
    pub(super) fn settle(&self, done: &mut Done, task: &Task) {
        if done.is_failed() {
            done.ignore_errors = self.flag(|keywords| &keywords.ignore_errors).unwrap_or(Some(true)) == Some(true);
        }
        done.explain(task);
    }

    fn unless_skipped(&self, info: &TaskInfo<'_>, no_log: bool) -> Result<Done, Failure> {
        let task = &**info.task;
        let mut cx = TaskCx { no_log, ..self.cx() };
        if let Some(condition) = self.false_condition(&cx).map_err(Failure::early)? {
            return Ok(skipped(condition));
        }
        if task.is_dynamic_include() {
            let args = self.include_args(task).map_err(Failure::early)?;
            let fields = match args.get("_raw_params") {
                Some(file) => Map::new().with("include", file).with("include_args", Map::new()),
                None => Map::new().with("include_args", &args),
            };
            let fields = fields.with("changed", false);
            return Ok(Done {
                requests: vec![Request { args, loop_vars: Map::new(), label: None }],
                ..Done::new(fields)
            });
        }

        let call = self.call(task, &cx)?;
        self.flag(|keywords| &keywords.ignore_errors)?;
        if no_log {
            self.flag(|keywords| &keywords.no_log)?;
        }
        if !call.module.is_some_and(actions::is_own) {
            self.require_local()?;
        }
        cx.task_env = self.environment(&cx)?;
        cx.check_mode = self.flag(|keywords| &keywords.check_mode)?.unwrap_or(cx.check_mode);
        cx.diff_mode = self.flag(|keywords| &keywords.diff)?.unwrap_or(cx.diff_mode);
        let notify = self.setting(|keywords| &keywords.notify)?;
        let mut done = self.until_it_holds(info, &cx, &call)?;
        done.shows_diff = cx.diff_mode;
        if let Some(notify) = notify {
            let names = notify.value.as_list().map_or(std::slice::from_ref(&notify.value), |names| names);
            done.notify = names.iter().map(|name| (name.to_text(), notify.node.span.clone())).collect();
        }
        Ok(done)
    }

    fn call(&self, task: &Task, cx: &TaskCx<'_>) -> Result<Call, Failure> {
        let templar = cx.templar();
        let template = |value: &Value| {
            templar.template(value).map_err(|error| match error.is_undefined() {
                true => Failure::from(error)
                    .worded(|cause| format!("The task includes an option with an undefined variable.. {cause}")),
                false => error.into(),
            })
        };
        let (name, module) = match task.action {
            Action::Module(module) => (task.action_name.clone(), Some(module)),
            _ => {
                let name = template(&task.action_name.clone().into())?.to_text();
                let module = cx.registry().module(&name);
                (name, module)
            }
        };
        let mut args = template(&task.args.value)?.as_map().cloned().unwrap_or_default();
        if let Some(more) = &task.variable_args {
            let Value::Map(mut all) = template(more)? else {
                return Err(
                    Failure::new("invalid or malformed argument: the template must give a map").at(&task.args.span)
                );
            };
            all.extend(args);
            args = all;
        }
        if self.is_validation_of_role(task) {
            args.insert("provided_arguments", template(&self.frame.role().map(|run| run.params.clone()).into())?);
        }
        let args = template::remove_omit(&self.with_defaults(&name, module, args)?.into());
        Ok(Call { name, module, args: args.as_map().cloned().unwrap_or_default() })
    }

    fn is_validation_of_role(&self, task: &Task) -> bool {
        self.frame
            .role()
            .and_then(|run| run.role.validation.as_deref())
            .is_some_and(|validation| std::ptr::eq(validation, task))
    }

    fn until_it_holds(&self, info: &TaskInfo<'_>, cx: &TaskCx<'_>, call: &Call) -> Result<Done, Failure> {
        let task = &**info.task;
        let retries = self.own_number(task.retries.as_ref())?.map(|count| count as u64);
        let retries = retries.unwrap_or(if task.until.is_empty() { 0 } else { DEFAULT_RETRIES });
        let delay = self
            .own_number(task.delay.as_ref())?
            .map_or(DEFAULT_DELAY_SECONDS, |delay| if delay < 0.0 { 1.0 } else { delay });
        let is_judged = retries > 0 || !task.changed_when.is_empty() || !task.failed_when.is_empty();
        let mut attempt = 1;
        loop {
            let mut done = self.limited(task, cx, call)?;
            if !is_judged || done.is_withheld || done.is_final {
                return Ok(done);
            }
            if retries > 0 {
                done.fields.insert("attempts", attempt as i64);
            }
            if !done.fields.contains_key("skipped") {
                self.judge(task, cx, &mut done);
            }
            let holds = match &task.until[..] {
                _ if retries == 0 => true,
                [] => !done.is_failed(),
                until => self.all_hold(task, cx, &mut done, until)?,
            };
            if holds {
                return Ok(done);
            }
            cx.cancel.check()?;
            if !cx.may_wait() {
                let fields = done.fields.with("failed", false).with("skipped", true);
                return Ok(Done { fields, is_withheld: true, ..done });
            }
            if attempt > retries {
                if !done.is_failed() {
                    let cause = Failure::new(format!("`until` did not hold after {attempt} attempts"));
                    done.cause =
                        Some((FailureKind::Condition, cause.at(task.node.get("until").map(|node| &node.span)).into()));
                }
                done.fields.extend([("attempts", Value::from(retries as i64)), ("failed", true.into())]);
                return Ok(done);
            }
            self.runner.emit(&Event::Retry { task: info, retries_left: retries + 1 - attempt });
            cx.sleep(seconds(delay))?;
            attempt += 1;
        }
    }

    /// Applies `changed_when` and `failed_when`.
    fn judge(&self, task: &Task, cx: &TaskCx<'_>, done: &mut Done) {
        for (field, conditions) in [("changed", &task.changed_when), ("failed", &task.failed_when)] {
            if conditions.is_empty() {
                continue;
            }
            match self.all_hold(task, cx, done, conditions) {
                Ok(holds) if field == "changed" => drop(done.fields.insert(field, holds)),
                Ok(holds) => {
                    if holds && !done.is_failed() {
                        let cause =
                            Failure::new("`failed_when` holds").at(task.node.get("failed_when").map(|node| &node.span));
                        done.cause = Some((FailureKind::Condition, cause.into()));
                    }
                    done.fields.extend([("failed", holds), ("failed_when_result", holds)]);
                }
                Err(failure) => {
                    done.fields.insert("failed", true);
                    done.fields.insert(format!("{field}_when_result"), Value::unsafe_text(failure.message()));
                    done.cause = Some((failure.0.kind, failure.into()));
                    return;
                }
            }
        }
    }

    /// Evaluates conditions that see the result so far.
    fn all_hold(&self, task: &Task, cx: &TaskCx<'_>, done: &mut Done, conditions: &[Value]) -> Result<bool, Failure> {
        let mut locals = self.locals.cloned().unwrap_or_default();
        self.lend_result(task, done, &mut locals);
        let view = View { locals: Some(&locals), ..*self };
        Ok(first_false(&TaskCx { around: &view, ..cx.clone() }, conditions)?.is_none())
    }

    /// Runs the module once, under `timeout` and `async`.
    fn limited(&self, task: &Task, cx: &TaskCx<'_>, call: &Call) -> Result<Done, Failure> {
        let run = |cx: &TaskCx<'_>| match self.own_number(task.async_limit.as_ref())?.filter(|limit| *limit > 0.0) {
            Some(limit) => self.in_background(task, cx, call, limit),
            None => call.run(&mut cx.clone()),
        };
        let timeout = self.setting(|keywords| &keywords.timeout)?.map(|limit| limit.number()).transpose()?;
        let Some(limit) = timeout.filter(|limit| *limit > 0.0) else { return run(cx) };
        match cx.cancel.within(seconds(limit), |cancel| run(&TaskCx { cancel, ..cx.clone() })) {
            (done, false) => done,
            (_, true) => {
                let message = format!(
                    "The {} action failed to execute in the expected time frame ({limit}) and was terminated",
                    call.name
                );
                let failure = Failure::new(message).with("timedout", value!({"period": limit as i64}));
                Ok(Done { is_final: true, ..failure.with("changed", false).into() })
            }
        }
    }
}

impl Call {
    pub(super) fn run(&self, cx: &mut TaskCx<'_>) -> Result<Done, Failure> {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.dispatch(cx))).unwrap_or_else(|_| {
            Err(Failure::new(format!("`{}` crashed", self.name)).hint("this is a bug in rolecall"))
        });
        let mut done = match outcome {
            Ok(Outcome { fields, ends_run }) => Done { ends_run, ..Done::new(fields) },
            Err(failure) if self.raises(&failure) => return Err(failure),
            Err(failure) if failure.0.kind == FailureKind::Undefined => {
                failure.worded(|cause| format!("AnsibleUndefinedVariable: {cause}")).into()
            }
            Err(failure) => Done { is_final: self.is("ansible.builtin.set_fact"), ..failure.into() },
        };
        done.is_data = !self.module.is_some_and(actions::sets_variables) || done.is_failed();
        if !self.module.is_some_and(actions::is_own) {
            add_lines(&mut done.fields)?;
        }
        complete(&mut done.fields);
        done.fields["warnings"].items().iter().for_each(|warning| cx.warn(warning.to_string()));
        Ok(done)
    }

    fn is(&self, name: &str) -> bool {
        self.module.is_some_and(|module| module.name == name)
    }

    /// Only `template` turns the failure of a template into an ordinary result.
    fn raises(&self, failure: &Failure) -> bool {
        matches!(failure.0.kind, FailureKind::Undefined | FailureKind::Template) && !self.is("ansible.builtin.template")
    }

    fn dispatch(&self, cx: &mut TaskCx<'_>) -> Result<Outcome, Failure> {
        let Some(module) = self.module else {
            let fallback = cx.registry().fallback.as_ref();
            let fallback =
                fallback.ok_or_else(|| Failure::new(format!("couldn't resolve module/action '{}'", self.name)))?;
            cx.permit(Effect::External)?;
            return fallback.run_module(cx, &self.name, &self.args);
        };
        let args = Args::for_module(cx, module, &self.args)?;
        if cx.check_mode && !module.supports_check_mode {
            return Ok(Outcome::skipped(format!(
                "remote module ({}) does not support check mode",
                module.short_name()
            )));
        }
        cx.permit(module.effect)?;
        (module.run)(cx, &args)
    }
}

pub(super) fn skipped(condition: &Value) -> Done {
    let fields = Map::with_capacity(4).with("changed", false).with("skipped", true);
    Done::new(fields.with("skip_reason", "Conditional result was False").with("false_condition", condition))
}

fn add_lines(fields: &mut Map) -> Result<(), Failure> {
    for (stream, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
        if let Some(text) = fields[stream].as_text().filter(|_| !fields.contains_key(lines)).cloned() {
            python::check_parts(python::split_lines(&text, false)).map_err(|error| {
                Failure::new(format!("cannot make `{lines}`: {error}")).hint("send the output to a file")
            })?;
            fields.insert(lines, python::split_lines(&text, false).map(Value::unsafe_text).collect::<Value>());
        }
    }
    Ok(())
}

/// Adds what Ansible adds to every task's result.
fn complete(fields: &mut Map) {
    if !fields.contains_key("failed") {
        fields.insert("failed", fields.get("rc").is_some_and(|code| *code != Value::from(0) && *code != "0"));
    }
    if !fields.contains_key("changed") {
        fields.insert("changed", false);
    }
    if fields.contains_key("invocation") {
        fields.remove("invocation");
    }
}
