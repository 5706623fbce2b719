//! What a task's keywords come to, with all that it inherits.

use std::time::Duration;

use value::yaml::Node;
use value::{Map, Text, Value, python};

use super::variables::View;
use crate::inventory::is_localhost;
use crate::plan::Keywords;
use crate::{Failure, ModuleSpec, TaskCx, to_bool};

impl<'a> View<'a, '_> {
    fn keywords(&self) -> impl Iterator<Item = &'a Keywords> + use<'a> {
        self.task.map(|task| &*task.keywords).into_iter().chain(self.frame.inherited())
    }

    pub(super) fn outermost_first<T>(&self, part: fn(&Keywords) -> &Vec<T>) -> Vec<&'a T> {
        let mut items: Vec<_> = self.keywords().flat_map(|keywords| part(keywords).iter().rev()).collect();
        items.reverse();
        items
    }

    /// The innermost value of a keyword that is not `omit`.
    pub(super) fn setting(&self, part: fn(&Keywords) -> &Option<Node>) -> Result<Option<Setting<'a>>, Failure> {
        let mut written = self.keywords().filter_map(|keywords| part(keywords).as_ref());
        written.find_map(|node| self.own_setting(Some(node)).transpose()).transpose()
    }

    pub(super) fn own_setting<'n>(&self, node: Option<&'n Node>) -> Result<Option<Setting<'n>>, Failure> {
        let Some(node) = node else { return Ok(None) };
        let value = self.cx().templar().template(&node.value)?;
        Ok((!template::is_omit(&value) && !value.is_none()).then_some(Setting { value, node }))
    }

    pub(super) fn flag(&self, part: fn(&Keywords) -> &Option<Node>) -> Result<Option<bool>, Failure> {
        self.setting(part)?.map(|setting| setting.flag()).transpose()
    }

    pub(super) fn own_flag(&self, node: Option<&Node>) -> Result<Option<bool>, Failure> {
        self.own_setting(node)?.map(|setting| setting.flag()).transpose()
    }

    pub(super) fn own_number(&self, node: Option<&Node>) -> Result<Option<f64>, Failure> {
        self.own_setting(node)?.map(|setting| setting.number()).transpose()
    }

    /// What `ignore_errors` means before it is templated: any text is true, even `no`.
    pub(super) fn ignores_errors_as_written(&self) -> bool {
        self.keywords().find_map(|keywords| keywords.ignore_errors.as_ref()).is_some_and(|node| node.value.is_truthy())
    }

    /// If it cannot be told, output is hidden.
    pub(super) fn no_log(&self) -> bool {
        self.flag(|keywords| &keywords.no_log).unwrap_or(Some(true)).unwrap_or(self.runner.shared.plan.config().no_log)
    }

    /// The first `when` that does not hold.
    pub(super) fn false_condition(&self, cx: &TaskCx<'_>) -> Result<Option<&'a Value>, Failure> {
        first_false(cx, self.outermost_first(|keywords| &keywords.when))
    }

    /// Whether `--tags` and `--skip-tags` let the task run.
    pub(super) fn is_selected(&self) -> Result<bool, Failure> {
        let mut tags: Vec<Text> = Vec::new();
        for tag in self.keywords().flat_map(|keywords| &keywords.tags) {
            match self.cx().templar().template(tag)? {
                Value::List(several) => tags.extend(several.iter().map(Value::to_text)),
                one => tags.push(one.to_text()),
            }
        }
        let options = &self.runner.shared.options;
        let has = |name: &str| tags.iter().any(|tag| tag == name) || name == "untagged" && tags.is_empty();
        let selects = |wanted: &String| match wanted.as_str() {
            "all" => !has("never"),
            "tagged" => !has("untagged") && !has("never"),
            name => has(name),
        };
        let skips = |unwanted: &String| match unwanted.as_str() {
            "all" => !has("always"),
            "tagged" => !has("untagged"),
            name => has(name),
        };
        let selected = has("always") || options.tags.iter().any(selects) || options.tags.is_empty() && !has("never");
        Ok(selected && !options.skip_tags.iter().any(skips))
    }

    pub(super) fn environment(&self, cx: &TaskCx<'_>) -> Result<Vec<(String, String)>, Failure> {
        let mut variables = Vec::new();
        for written in self.outermost_first(|keywords| &keywords.environment) {
            let entries = match cx.templar().template(&written.value) {
                // The task that gathers `ansible_env` cannot use it.
                Err(error) if error.is_undefined() && cx.task.is_some_and(|task| task.action_name == "setup") => {
                    continue;
                }
                entries => template::remove_omit(&entries?),
            };
            match entries.as_map() {
                Some(entries) => {
                    variables.extend(entries.iter().map(|(name, value)| (name.to_string(), value.to_string())))
                }
                None if template::is_omit(&entries) => {}
                None => cx.warn("could not parse environment value, skipping it"),
            }
        }
        Ok(variables)
    }

    /// `args` laid over the `module_defaults` for this module.
    pub(super) fn with_defaults(&self, name: &str, module: Option<&ModuleSpec>, args: Map) -> Result<Map, Failure> {
        let written = self.outermost_first(|keywords| &keywords.module_defaults);
        if written.is_empty() {
            return Ok(args);
        }
        let registry = self.runner.shared.plan.registry();
        let last_word = |name: &str| name.rsplit('.').next().unwrap_or(name).to_owned();
        let (mut of_groups, mut of_module) = (Map::new(), None);
        for (key, defaults) in written.iter().flat_map(|entries| entries.fields()) {
            match (key.strip_prefix("group/").map(last_word), module) {
                (Some(group), Some(module)) if module.groups.iter().any(|known| last_word(known) == group) => {
                    of_groups.insert(group, defaults);
                }
                (Some(group), None) if last_word(name).starts_with(&group) => drop(of_groups.insert(group, defaults)),
                (None, Some(module)) if registry.module(key).is_some_and(|named| named.name == module.name) => {
                    of_module = Some(defaults)
                }
                (None, None) if last_word(key) == last_word(name) => of_module = Some(defaults),
                _ => {}
            }
        }
        let mut all = Map::new();
        for defaults in of_groups.values().chain(of_module) {
            all.extend(self.cx().templar().template(defaults)?.as_map().into_iter().flatten());
        }
        // A default must not come back under another of its parameter's names.
        let param = |key: &Value| module?.param(key.as_str()?).map(|param| param.name);
        all.retain(|key, _| {
            param(key).is_none() || !args.keys().any(|given| given != key && param(given) == param(key))
        });
        all.extend(args);
        Ok(all)
    }

    /// Fails if the task is meant for another host or user.
    pub(super) fn require_local(&self) -> Result<(), Failure> {
        if let Some(host) = self.setting(|keywords| &keywords.delegate_to)?.filter(|host| host.value.is_truthy())
            && !is_localhost(&host.value.to_text())
        {
            let failure = Failure::new(format!("rolecall runs tasks only on localhost, not on `{}`", host.value));
            return Err(failure.at(&host.node.span).hint("to run a command in a Pod, use `k8s_exec`"));
        }
        let Some(escalate) = self.setting(|keywords| &keywords.escalate)? else { return Ok(()) };
        let wants_root = self.setting(|keywords| &keywords.escalate_to)?.is_none_or(|user| user.value == "root");
        if escalate.flag()? && !(wants_root && rustix::process::geteuid().is_root()) {
            let failure = Failure::new("rolecall does not support `become`: tasks run as the user that started it");
            return Err(failure.at(&escalate.node.span).hint("remove `become`, or start rolecall as that user"));
        }
        Ok(())
    }
}

/// A keyword's value, templated.
pub(super) struct Setting<'a> {
    pub(super) value: Value,
    pub(super) node: &'a Node,
}

impl Setting<'_> {
    fn flag(&self) -> Result<bool, Failure> {
        to_bool(&self.value).ok_or_else(|| self.refuse("a boolean"))
    }

    pub(super) fn number(&self) -> Result<f64, Failure> {
        python::to_float(&self.value).ok().filter(|number| number.is_finite()).ok_or_else(|| self.refuse("a number"))
    }

    fn refuse(&self, wanted: &str) -> Failure {
        Failure::new(format!("the keyword has an invalid value ({}), which is not {wanted}", self.value.repr()))
            .at(&self.node.span)
    }
}

pub(super) fn seconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count.max(0.0)).unwrap_or(Duration::MAX)
}

pub(super) fn first_false<'v>(
    cx: &TaskCx<'_>,
    conditions: impl IntoIterator<Item = &'v Value>,
) -> Result<Option<&'v Value>, Failure> {
    for condition in conditions {
        if !cx.holds(condition)? {
            return Ok(Some(condition));
        }
    }
    Ok(None)
}
