//! What a task's result does to the run: counts, facts, notifications and `register`.

use std::time::Instant;

use value::{Map, Value, python, value};

use super::frame::Frame;
use super::magic::namespaced;
use super::task::Done;
use super::variables::View;
use super::{Ending, FailedTask, Flow, Runner, Stop};
use crate::inventory::{LOCALHOST, is_localhost};
use crate::{Action, Event, Status, Task, TaskInfo, actions};

impl Runner<'_> {
    pub(super) fn conclude(&mut self, info: &TaskInfo<'_>, frame: &Frame, mut done: Done, started: Instant) -> Flow {
        let task = &**info.task;
        if matches!(done.status(), Status::Ok | Status::Changed) {
            self.take_effect(task, &mut done)?;
        }
        if let Some(name) = &task.register {
            self.host.set_facts.insert(name, done.value());
        }
        let (status, stats) = (done.status(), &mut self.report.stats);
        if matches!(status, Status::Skipped | Status::Withheld) {
            stats.skipped += 1;
            self.emit(&Event::TaskEnd(&done.told(info, status, started)));
            return Ok(());
        }
        frame.role().inspect(|run| run.has_worked.set(true));
        if status == Status::Failed && !done.ignore_errors {
            if self.state.rescuers == 0 {
                stats.failed += 1;
            } else {
                stats.rescued += 1;
                let about = self.view(frame, Some(task)).described(task, info.name);
                self.host
                    .set_facts
                    .extend([("ansible_failed_task", about.mark_unsafe()), ("ansible_failed_result", done.value())]);
            }
            return self.fail(info, &done, started);
        }
        // An include is counted once for each thing that it loads.
        stats.ok += u64::from(!task.is_dynamic_include() || status == Status::Failed);
        stats.changed += u64::from(done.is_changed());
        stats.ignored += u64::from(status == Status::Failed);
        let status = if status == Status::Failed { Status::Ignored } else { status };
        self.emit(&Event::TaskEnd(&done.told(info, status, started)));
        if done.ends_run { Err(Stop::EndRun(Ending::Stopped)) } else { Ok(()) }
    }

    pub(super) fn fail(&mut self, info: &TaskInfo<'_>, done: &Done, started: Instant) -> Flow {
        let is_rescued = self.state.rescuers > 0;
        let told = done.told(info, if is_rescued { Status::Rescued } else { Status::Failed }, started);
        self.emit(&Event::TaskEnd(&told));
        if !is_rescued {
            self.host.has_failed = true;
            let failure = |diagnostic| FailedTask {
                title: info.title(),
                message: told.message().map(Into::into),
                no_log: told.no_log,
                diagnostic,
            };
            self.report.failures.extend(told.diagnostic().map(failure));
        }
        Err(Stop::Failed)
    }

    fn take_effect(&mut self, task: &Task, done: &mut Done) -> Flow {
        let whole = [Value::from(done.fields.clone())];
        let results = if done.is_loop { whole[0]["results"].items() } else { &whole };
        for (index, result) in results.iter().enumerate() {
            if let Some(facts) = result["ansible_facts"].as_map() {
                self.take_facts(task, facts);
            }
            if let Some(data) = result["ansible_stats"]["data"].as_map() {
                self.take_stats(data, result["ansible_stats"]["aggregate"].is_truthy());
            }
            if matches!(task.action, Action::Module(module) if actions::is_own(module)) && self.take_hosts(result) {
                let changed = task.changed_when.is_empty() || result["changed"].is_truthy();
                if let Some(results) = done.fields.get_mut("results").and_then(Value::as_list_mut) {
                    results.make_mut()[index].make_map().insert("changed", changed);
                }
                done.fields.insert("changed", changed || done.is_changed());
            }
        }
        done.notify.iter().filter(|_| done.is_changed()).try_for_each(|(name, at)| self.notify(name, at))
    }

    fn take_facts(&mut self, task: &Task, facts: &Map) {
        let host = &mut self.host;
        match module_name(task) {
            "debug" => {}
            "include_vars" if self.shared.plan.config().merge_maps => {
                self.shared.plan.config().combine(&mut host.included_vars, facts)
            }
            "include_vars" => host.included_vars.extend(facts),
            name => {
                if name == "set_fact" {
                    host.set_facts.extend(facts);
                }
                if name != "set_fact" || crate::to_bool(&task.args.value["cacheable"]) == Some(true) {
                    add_facts(facts, &mut host.facts);
                }
            }
        }
    }

    fn take_stats(&mut self, data: &Map, aggregate: bool) {
        for (name, value) in data {
            let value = self.shared.options.secrets.redact(value);
            let known = self.report.custom_stats.entry(name);
            match (&mut *known, value) {
                (Value::Map(known), Value::Map(more)) if aggregate => known.extend(more),
                (Value::None, value) => *known = value,
                (_, value) if aggregate => *known = python::add(known, &value).unwrap_or_else(|_| known.clone()),
                (_, value) => *known = value,
            }
        }
    }

    /// Carries out `add_host` or `group_by`, and tells whether that changed the inventory.
    fn take_hosts(&mut self, result: &Value) -> bool {
        let mut changed = false;
        if let Some(host) = result.get("add_host") {
            let (inventory, name) = (self.host.inventory.to_mut(), host["host_name"].to_text());
            changed = inventory.add_host(&name, &host["host_vars"].as_map().cloned().unwrap_or_default());
            host["groups"].items().iter().for_each(|group| changed |= inventory.add_to_group(&group.to_text(), &name));
            if !is_localhost(&name) {
                return changed;
            }
        } else if let Some(group) = result["add_group"].as_str() {
            let inventory = self.host.inventory.to_mut();
            inventory.add_host(LOCALHOST, &Map::new());
            changed = inventory.add_to_group(group, LOCALHOST);
            result["parent_groups"].items().iter().for_each(|parent| inventory.add_child(&parent.to_text(), group));
        }
        if changed {
            self.refresh_inventory_vars();
        }
        changed
    }
}

impl View<'_, '_> {
    /// The variable `ansible_failed_task`.
    fn described(&self, task: &Task, name: &str) -> Value {
        let args = &task.args.value;
        value!({
            "name": task.name.as_ref().map_or("", |_| name),
            "action": &task.action_name,
            "args": self.cx().templar().template_lenient(args).unwrap_or_else(|_| args.clone()),
            "register": task.register.clone(),
            "tags": self.outermost_first(|keywords| &keywords.tags),
            "vars": task.keywords.vars.clone(),
            "loop": task.repeat.as_ref().map(|repeat| &repeat.source.value),
            "ignore_errors": &task.node.value["ignore_errors"],
            "no_log": self.no_log(),
            "when": self.outermost_first(|keywords| &keywords.when)
        })
    }

    /// Lets the task's own conditions, and the later turns of its loop, see its result and facts.
    pub(super) fn lend_result(&self, task: &Task, done: &mut Done, locals: &mut Map) {
        if let Some(name) = &task.register {
            locals.insert(name, done.value());
        }
        let Some(facts) = done.fields["ansible_facts"].as_map() else { return };
        match module_name(task) {
            "debug" => {}
            "set_fact" | "include_vars" => locals.extend(facts),
            _ => {
                let known = locals["ansible_facts"].as_map().cloned();
                let mut all = known.unwrap_or_else(|| namespaced(&self.runner.host.facts));
                add_facts(&namespaced(facts), &mut all);
                add_facts(facts, locals);
                locals.insert("ansible_facts", all);
            }
        }
    }
}

pub(super) fn module_name(task: &Task) -> &str {
    task.action_name.rsplit('.').next().unwrap_or_default()
}

fn add_facts(facts: &Map, known: &mut Map) {
    match Value::from(facts.clone()).mark_unsafe() {
        Value::Map(facts) if known.is_empty() => *known = facts,
        facts => known.extend(facts.as_map().into_iter().flatten()),
    }
}
