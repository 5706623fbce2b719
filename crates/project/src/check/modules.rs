//! A task's module, its parameters, and the files that they name.

use engine::{Action, ModuleSpec, Param, PlacedTask, Task};
use modules::python::{Provider, provider_of_module};
use value::yaml::Node;
use value::{Diagnostic, Span, Text};

use super::scan::{Scan, Site};
use super::{NeedKind, Topic};

impl Scan<'_> {
    pub(super) fn action(&mut self, placed: &PlacedTask, site: Site<'_>) {
        match placed.task.action {
            Action::Module(module) => {
                self.parameters(module, &placed.task, site);
                self.sources(module, &placed.task, site);
                self.programs(module, placed, site);
                self.calls_of(module, placed);
            }
            Action::External if !Text::looks_like_template(&placed.task.action_name) => self.external(placed),
            _ => {}
        }
    }

    fn external(&mut self, placed: &PlacedTask) {
        let (name, span) = (&placed.task.action_name, &placed.task.action_span);
        let nearest = self.setting.registry.nearest_module(name);
        let provider = provider_of_module(&self.plugin_dirs, &placed.collections, name);
        // Any collection that the role lists might have it, but a slip of the pen is likelier.
        let is_slip = nearest.is_some() && provider_of_module(&self.plugin_dirs, &[], name).is_none();
        match provider.filter(|provider| !is_slip || matches!(provider, Provider::Project(_))) {
            Some(provider) => self.needs_ansible(&provider, &format!("the module `{name}`"), Some(span)),
            None => {
                let mut error = Diagnostic::error(format!("there is no module `{name}`")).at(span);
                error.hint = Some(nearest.map_or_else(
                    || "write a collection's module with its full name, as in `community.general.archive`".to_owned(),
                    |nearest| format!("did you mean `{nearest}`?"),
                ));
                self.report.fault(Topic::Module, !placed.conditional, error);
            }
        }
    }

    pub(super) fn needs_ansible(&mut self, provider: &Provider, reason: &str, span: Option<&Span>) {
        let name = if let Provider::Collection(collection) = provider { collection } else { "ansible-core" };
        self.report.need(NeedKind::Ansible, name, reason, span);
    }

    fn parameters(&mut self, module: &ModuleSpec, task: &Task, site: Site<'_>) {
        let name = module.short_name();
        let mut faults = Vec::new();
        if !module.open {
            check_options(name, module.params, &task.args, &mut faults);
        }
        // Arguments that are one template, or `module_defaults`, may supply what is missing.
        let is_whole = !self.has_module_defaults && task.variable_args.is_none();
        for param in module
            .params
            .iter()
            .filter(|param| is_whole && param.required && argument(module, task, param.name).is_none())
        {
            let error = Diagnostic::error(format!("`{name}` needs the parameter `{}`", param.name));
            self.report.fault(Topic::Parameter, site.is_certain, error.at(&task.action_span));
        }
        faults.into_iter().for_each(|fault| self.report.fault(Topic::Parameter, site.is_certain, fault));
    }

    fn sources(&mut self, module: &ModuleSpec, task: &Task, site: Site<'_>) {
        let argument = |name| argument(module, task, name);
        match (module.short_name(), argument("src"), argument("template")) {
            ("template", Some(src), _) => self.template_argument(&task.args, src, site),
            ("copy" | "unarchive", Some(src), _) if argument("remote_src").is_none() && argument("copy").is_none() => {
                self.project_file(src.as_str(), &src.span, site);
            }
            ("k8s", _, Some(templates)) => {
                for entry in templates.as_list().unwrap_or(std::slice::from_ref(templates)) {
                    self.template_argument(entry, entry.get("path").unwrap_or(entry), site);
                }
            }
            _ => {}
        }
    }

    fn template_argument(&mut self, options: &Node, name: &Node, site: Site<'_>) {
        self.template_file(name.as_str(), options.value.as_map().unwrap_or(&value::Map::new()), Some(&name.span), site);
    }
}

/// The argument for a parameter, under any of its names.
pub(super) fn argument<'a>(module: &ModuleSpec, task: &'a Task, name: &str) -> Option<&'a Node> {
    let param = module.param(name)?;
    std::iter::once(param.name).chain(param.aliases()).find_map(|name| task.args.get(name))
}

fn check_options(module: &str, params: &[Param], given: &Node, faults: &mut Vec<Diagnostic>) {
    for (key, argument) in given.as_map().unwrap_or_default() {
        let name = key.value.to_text();
        // It may turn out to be `omit`.
        let may_vanish = argument.as_str().is_some_and(|text| argument.value.has_templates() && text.contains("omit"));
        match params.iter().find(|param| param.answers_to(&name)) {
            _ if may_vanish => {}
            None => {
                let mut error = Diagnostic::error(format!("`{module}` has no parameter `{name}`")).at(&key.span);
                error.hint = value::nearest(&name, params.iter().map(|param| param.name))
                    .map(|near| format!("did you mean `{near}`?"));
                faults.push(error);
            }
            Some(param) if param.unsupported && !argument.is_null() => {
                faults.push(
                    Diagnostic::error(format!("rolecall does not support the parameter `{name}` of `{module}`"))
                        .at(&key.span),
                );
            }
            Some(param) if !param.options.is_empty() => check_options(module, param.options, argument, faults),
            Some(param) => {
                let choice = argument.as_str().filter(|_| !param.choices.is_empty() && !argument.value.has_templates());
                if choice.is_some_and(|choice| !choice.split(',').all(|choice| param.choices.contains(&choice))) {
                    let error =
                        Diagnostic::error(format!("`{name}` cannot be `{}`", argument.value)).at(&argument.span);
                    faults.push(error.hint(format!("it is one of {}", param.choices.join(", "))));
                }
            }
        }
    }
}
