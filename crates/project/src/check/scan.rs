//! The walk over all that one watch can run.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use engine::{Action, PlacedTask, PluginDirs, Survey};
use value::yaml::Node;
use value::{Diagnostic, Severity, Span, Value};

use super::rbac::Call;
use super::variables::Variables;
use super::{Report, Setting, Topic};

const CONDITIONS: [&str; 3] = ["failed_when", "changed_when", "until"];
const TASK_LISTS: [&str; 7] = ["block", "rescue", "always", "tasks", "pre_tasks", "post_tasks", "handlers"];
const WRITERS: [&str; 7] = ["command", "copy", "get_url", "script", "shell", "template", "uri"];

pub(super) struct Scan<'a> {
    pub(super) setting: &'a Setting<'a>,
    pub(super) report: &'a mut Report,
    pub(super) plugin_dirs: Arc<PluginDirs>,
    pub(super) has_module_defaults: bool,
    pub(super) variables: Variables,
    pub(super) calls: Vec<Call>,
    /// The first task or lookup that reads objects.
    pub(super) reads_cluster: Option<Span>,
    /// The arguments of the tasks so far that may write files.
    pub(super) writers: Vec<Value>,
    /// Each template file that has been looked through, and whether as certain to be rendered.
    pub(super) rendered: HashSet<(PathBuf, bool)>,
}

/// Where a template stands.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    /// `None` in a variable, which any task may read.
    pub(super) task: Option<&'a PlacedTask>,
    /// Every run evaluates it, and ends if that fails.
    pub(super) is_certain: bool,
}

impl Site<'_> {
    pub(super) const ANYWHERE: Self = Self { task: None, is_certain: false };

    pub(super) fn only_if(self, holds: bool) -> Self {
        Self { is_certain: self.is_certain && holds, ..self }
    }
}

impl<'a> Scan<'a> {
    pub(super) fn new(setting: &'a Setting<'a>, report: &'a mut Report) -> Self {
        let (variables, rendered) = (Variables::default(), HashSet::new());
        Self {
            setting,
            report,
            plugin_dirs: Arc::default(),
            has_module_defaults: false,
            variables,
            calls: Vec::new(),
            reads_cluster: None,
            writers: Vec::new(),
            rendered,
        }
    }

    pub(super) fn survey(&mut self, survey: &Survey) {
        self.plugin_dirs = survey.plugin_dirs.clone();
        self.has_module_defaults =
            survey.task_files.iter().any(|file| file.span.source().text().contains("module_defaults"));
        self.report.extend(Topic::Load, survey.problems.iter().cloned());
        survey.tasks.iter().for_each(|placed| self.task(placed));
        survey.task_files.iter().for_each(|file| self.groups(file));
        for file in &survey.variable_files {
            self.variables.declare(&file.value);
            self.values(file, Site::ANYWHERE);
        }
        survey.roles.iter().for_each(|role| self.variables.declare_files_of(&role.path));
    }

    fn task(&mut self, placed: &PlacedTask) {
        let task = &placed.task;
        let may_be_empty = task.repeat.as_ref().is_some_and(|repeat| repeat.source.value.has_templates());
        let is_excused =
            may_be_empty || ["ignore_errors", "failed_when"].iter().any(|key| task.node.get(key).is_some());
        let site = Site { task: Some(placed), is_certain: !placed.conditional && !is_excused };
        self.variables.note_assignments(placed);
        self.action(placed, site);

        let action = task.action_name.rsplit('.').next().unwrap_or_default();
        for (key, argument) in task.args.as_map().unwrap_or_default() {
            match (action, key.as_str()) {
                ("assert", Some("that")) => self.conditions(argument, site),
                ("debug", Some("var")) => self.conditions(argument, site.only_if(false)),
                _ => self.values(argument, site),
            }
        }
        for (key, keyword) in task.node.as_map().unwrap_or_default() {
            self.locality(&key.value.to_text(), keyword);
            match key.as_str().unwrap_or_default() {
                "when" => self.conditions(keyword, Site { is_certain: placed.reached && !is_excused, ..site }),
                name if CONDITIONS.contains(&name) => self.conditions(keyword, site),
                name if name == &*task.action_name || matches!(name, "action" | "local_action" | "args") => {}
                // A name that cannot be rendered stays as it is, and a variable waits until it is read.
                name => self.values(keyword, site.only_if(!matches!(name, "name" | "vars"))),
            }
        }
        if matches!(task.action, Action::External) || WRITERS.contains(&action) {
            self.writers.push(task.args.value.clone());
        }
    }

    /// The keywords of the plays, role entries and blocks in a list.
    fn groups(&mut self, list: &Node) {
        let is_group = |entry: &&Node| TASK_LISTS.iter().chain(&["hosts"]).any(|key| entry.get(key).is_some());
        for (key, keyword) in
            list.as_list().unwrap_or_default().iter().filter(is_group).filter_map(Node::as_map).flatten()
        {
            match key.as_str().unwrap_or_default() {
                name if TASK_LISTS.contains(&name) => self.groups(keyword),
                "roles" => keyword.as_list().unwrap_or_default().iter().for_each(|entry| self.role_entry(entry)),
                name => self.keyword(name, keyword),
            }
        }
    }

    fn role_entry(&mut self, entry: &Node) {
        self.variables.assign(&entry.value);
        for (key, keyword) in entry.as_map().unwrap_or_default() {
            self.keyword(key.as_str().unwrap_or_default(), keyword);
        }
    }

    /// Keywords that ask for another host or user. Whether they get one depends on the inventory and the image.
    fn locality(&mut self, name: &str, keyword: &Node) {
        let is_other_host =
            |host: &str| !["localhost", "127.0.0.1", "::1", "all"].contains(&host) && !keyword.value.has_templates();
        let warning = match name {
            "become" if engine::to_bool(&keyword.value) == Some(true) => {
                Diagnostic::warning("`become` fails a task unless rolecall runs as root already").hint("remove it")
            }
            "hosts" | "delegate_to" if keyword.as_str().is_some_and(is_other_host) => {
                Diagnostic::warning(format!("rolecall runs tasks only on localhost, not on `{}`", keyword.value))
                    .hint("to run a command in a Pod, use `k8s_exec`")
            }
            _ => return,
        };
        self.report.add(Topic::Load, Severity::Warning, warning.at(&keyword.span));
    }

    fn keyword(&mut self, name: &str, keyword: &Node) {
        self.locality(name, keyword);
        if name == "vars" {
            self.variables.declare(&keyword.value);
        }
        if name == "when" { self.conditions(keyword, Site::ANYWHERE) } else { self.values(keyword, Site::ANYWHERE) }
    }

    pub(super) fn note(&mut self, topic: Topic, diagnostic: Diagnostic) {
        self.report.add(topic, Severity::Note, diagnostic);
    }
}
