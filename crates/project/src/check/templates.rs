//! Templates and conditions: their syntax, the plugins that they call, and the files that they read.

use std::path::{Path, PathBuf};

use engine::PlacedTask;
use modules::python::{Provider, provider_of_lookup, provider_of_plugin};
use template::{Error, Lookup, Outline, PluginUse, Syntax, TemplateFile};
use value::yaml::{Node, NodeKind};
use value::{Diagnostic, Map, Source, Span, Text, Value};

use super::scan::{Scan, Site};
use super::{NeedKind, Topic};

impl Scan<'_> {
    pub(super) fn values(&mut self, node: &Node, site: Site<'_>) {
        match (&node.kind, node.value.as_text()) {
            _ if !node.value.has_templates() => {}
            (NodeKind::List(items), _) => items.iter().for_each(|item| self.values(item, site)),
            (NodeKind::Map(entries), _) => entries.iter().for_each(|(_, item)| self.values(item, site)),
            (NodeKind::Scalar, text) => {
                let outline = text.map(|text| Outline::of_text(text, &self.setting.config.template));
                self.outline(outline.unwrap_or_default(), &node.span, None, site);
            }
        }
    }

    pub(super) fn conditions(&mut self, node: &Node, site: Site<'_>) {
        for (index, condition) in node.as_list().unwrap_or(std::slice::from_ref(node)).iter().enumerate() {
            let Some(text) = condition.value.as_text() else { continue };
            let located = Text::located(text, text.kind(), condition.span.clone());
            let outline = Outline::of_expression(&located, &self.setting.config.template);
            self.outline(outline, &condition.span, None, site.only_if(index == 0));
        }
    }

    /// `file` is the template file that this is the outline of.
    fn outline(&mut self, outline: Outline, whole: &Span, file: Option<&Path>, site: Site<'_>) {
        if let Some(error) = outline.error {
            self.report.fault(Topic::Syntax, site.is_certain, error.diagnostic().at(whole));
        }
        // What only some branch sets looks like a variable from outside.
        let is_own = |name: &Text| whole.text().contains(&format!("set {name} ="));
        self.variables.reads.extend(outline.variables.into_iter().filter(|read| !is_own(&read.name)));
        outline.plugins.iter().filter(|used| !used.builtin).for_each(|used| self.plugin(used, whole, site));
        outline.lookups.iter().for_each(|lookup| {
            self.lookup(lookup, lookup.span.as_ref().unwrap_or(whole), site.only_if(!lookup.in_branch))
        });
        for include in outline.includes {
            let site = site.only_if(!include.in_branch);
            let beside = file.and_then(Path::parent).zip(include.name.as_deref()).map(|(dir, name)| dir.join(name));
            match beside.filter(|path| path.is_file()) {
                Some(path) => self.render(&path, &Map::new(), site),
                None if include.ignore_missing => {}
                None => self.template_file(include.name.as_deref(), &Map::new(), include.span.as_ref(), site),
            }
        }
    }

    fn plugin(&mut self, used: &PluginUse, whole: &Span, site: Site<'_>) {
        let (span, reason) =
            (used.span.as_ref().unwrap_or(whole), format!("the {} `{}`", used.kind.as_str(), used.name));
        if let Some(provider) = provider_of_plugin(&self.plugin_dirs, used.kind, &used.name) {
            return self.needs_python(&provider, &reason, span);
        }
        let mut error = Diagnostic::error(format!("there is no {} `{}`", used.kind.as_str(), used.name)).at(span);
        error.hint = Error::no_such_plugin(used.kind, &used.name).diagnostic().hint.take();
        if used.in_branch || used.indirect {
            self.note(Topic::Plugin, error.note("this fails a run only if that branch is taken"));
        } else {
            self.report.fault(Topic::Plugin, site.is_certain, error);
        }
    }

    fn needs_python(&mut self, provider: &Provider, reason: &str, span: &Span) {
        match provider {
            Provider::Project(_) => self.report.need(NeedKind::Python, "python3", reason, Some(span)),
            installed => self.needs_ansible(installed, reason, Some(span)),
        }
    }

    pub(super) fn lookup(&mut self, lookup: &Lookup, span: &Span, site: Site<'_>) {
        let Some(name) = &lookup.name else { return };
        let Some(known) = self.setting.registry.lookup(name) else {
            if let Some(provider) = provider_of_lookup(&self.plugin_dirs, name) {
                return self.needs_python(&provider, &format!("the lookup `{name}`"), span);
            }
            let mut error = Diagnostic::error(format!("there is no lookup `{name}`")).at(span);
            error.hint = self.setting.registry.nearest_lookup(name).map(|nearest| format!("did you mean `{nearest}`?"));
            return self.report.fault(Topic::Plugin, site.is_certain, error);
        };
        let options: Map = lookup.options.iter().map(|(name, value)| (name, value.clone())).collect();
        let terms = || lookup.terms.iter().map(|term| term.as_ref().and_then(Value::as_str));
        match known.name.rsplit('.').next().unwrap_or_default() {
            "template" | "file" if options.contains_key("errors") => {}
            "template" => {
                self.variables.may_be_incomplete |= options.contains_key("template_vars");
                terms().for_each(|name| self.template_file(name, &options, Some(span), site));
            }
            "file" => terms().for_each(|name| self.project_file(name, span, site)),
            "pipe" | "lines" => terms().for_each(|line| self.shell_line(line.unwrap_or_default(), None, span)),
            "k8s" => self.calls_of_lookup(&options, span),
            _ => {}
        }
    }

    /// A file that must be in or beside `files`. An absolute path may be the image's, or made by an earlier task.
    pub(super) fn project_file(&mut self, name: Option<&str>, span: &Span, site: Site<'_>) {
        let name = name.filter(|name| !Text::looks_like_template(name) && !name.starts_with(['/', '~', '$']));
        if let Some((name, placed)) =
            name.zip(site.task).filter(|(name, placed)| placed.find_file("files", Path::new(name)).is_none())
        {
            self.missing("file", name, placed, Some(span), site);
        }
    }

    /// `name` is `None` if only a run can tell it.
    pub(super) fn template_file(&mut self, name: Option<&str>, options: &Map, span: Option<&Span>, site: Site<'_>) {
        let Some(placed) = site.task else { return };
        match name.filter(|name| !Text::looks_like_template(name)) {
            Some(name) => match placed.find_file("templates", &self.setting.config.localize(name)) {
                Some(path) => self.render(&path, options, site),
                None if name.starts_with(['/', '~', '$']) => {}
                None => self.missing("template", name, placed, span, site),
            },
            None => all_templates(placed).iter().for_each(|path| self.render(path, options, site.only_if(false))),
        }
    }

    fn missing(&mut self, what: &str, name: &str, placed: &PlacedTask, span: Option<&Span>, site: Site<'_>) {
        // An earlier task that names the file may well make it.
        if self.writers.iter().any(|args| args.to_text().contains(name)) {
            return;
        }
        let mut error = Diagnostic::error(format!("the {what} `{name}` was not found")).at(span);
        let (dir, wanted) = template::paths::split(name);
        let neighbours = placed
            .search_path
            .iter()
            .flat_map(|base| template::paths::glob(&base.join(format!("{what}s")).join(dir), "*"));
        error.hint = value::nearest(wanted, neighbours)
            .map(|near| format!("did you mean `{}`?", template::paths::join(dir, &near)));
        self.report.fault(Topic::File, site.is_certain, error);
    }

    fn render(&mut self, path: &Path, options: &Map, site: Site<'_>) {
        if !self.rendered.insert((path.to_owned(), site.is_certain)) {
            return;
        }
        let source = match Source::read(path) {
            Ok(source) if template::vault::is_encrypted(source.text().as_bytes()) => return,
            Ok(source) => source,
            Err(error) => return self.report.fault(Topic::File, site.is_certain, error),
        };
        let mut syntax = Syntax::default();
        for (name, value) in options.fields().filter(|(_, value)| !value.is_none() && !value.has_templates()) {
            syntax.set(name, value);
        }
        let outline = Outline::of_file(&TemplateFile::new(source.clone()), &syntax, &self.setting.config.template);
        self.outline(outline, &Span::whole(&source), Some(path), site);
    }
}

/// Every template of the task's own role, or else of its playbook.
fn all_templates(placed: &PlacedTask) -> Vec<PathBuf> {
    let dir = placed.search_path.iter().map(|dir| dir.join("templates")).find(|dir| dir.is_dir());
    let entries = dir.into_iter().flat_map(|dir| walkdir::WalkDir::new(dir).sort_by_file_name()).flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}
