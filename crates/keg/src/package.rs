//! A package as it is loaded once. Its templates and charts are read when first used, and kept.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use readiness::script::{Entry, Sandbox, Script};
use template::{ErrorKind, TemplateFile, render_stock};
use value::{Diagnostic, Map, Span, Text, Value, nearest};

use crate::descriptor::Descriptor;
use crate::files::{self, Files};
use crate::helm::Chart;
use crate::strategy::{Action, Compose, Field, Strategy};

const STRATEGY_FILES: [&str; 4] = ["kegd.yaml", "keg.yaml", "kegd.yml", "keg.yml"];
const DESCRIPTOR_FILES: [&str; 2] = ["Definitions/lm/resource.yaml", "Definitions/lm/resource.yml"];

pub struct Package {
    files: Files,
    /// The folder of the strategy file.
    root: &'static str,
    pub(crate) strategy: Strategy,
    pub(crate) descriptor: Descriptor,
    warnings: Vec<Diagnostic>,
    templates: Mutex<HashMap<String, Arc<TemplateFile>>>,
    charts: Mutex<HashMap<String, Arc<Chart>>>,
}

impl Package {
    /// Reads a folder or a zip that holds either a whole package or just its `Lifecycle/kubernetes`.
    pub fn load(path: &Path) -> Result<Self, Diagnostic> {
        let files = Files::open(path)?;
        let mut places =
            ["", "Lifecycle/kubernetes/"].into_iter().flat_map(|root| STRATEGY_FILES.map(|name| (root, name)));
        let (root, name) = places.find(|(root, name)| files.is_file(&format!("{root}{name}"))).ok_or_else(|| {
            Diagnostic::error(format!("{} is not a kegd package", path.display()))
                .hint("a package has kegd.yaml at its top or in Lifecycle/kubernetes")
        })?;
        let (strategy, warnings) = Strategy::parse(&files.text(&format!("{root}{name}"))?)?;
        let descriptor = match DESCRIPTOR_FILES.iter().find(|name| files.is_file(name)) {
            Some(name) => Descriptor::parse(&files.text(name)?)?,
            None => Descriptor::default(),
        };
        Ok(Self { files, root, strategy, descriptor, warnings, templates: Mutex::default(), charts: Mutex::default() })
    }

    /// The operation that removes everything.
    pub fn cleanup_operation(&self) -> &str {
        &self.strategy.cleanup_on
    }

    /// Whether the operation has an entry under `compose`.
    pub fn composes(&self, operation: &str) -> bool {
        self.strategy.compose.iter().any(|entry| entry.name == operation)
    }

    /// The place of its first `helm` item, if it has one.
    pub fn helm_use(&self) -> Option<&Span> {
        let mut items = self.strategy.compose.iter().flat_map(|entry| &entry.deploy);
        items.find(|item| matches!(item.action, Action::Helm(_))).map(|item| &item.span)
    }

    /// Reads `text` as the type that the descriptor gives the property, or that of `operation`'s request property.
    pub fn read_property(&self, operation: Option<&str>, name: &str, text: &str) -> Result<Value, Diagnostic> {
        let declared = operation.map(|operation| self.descriptor.request_properties(operation));
        declared.unwrap_or_else(|| self.descriptor.properties()).read(name, text)
    }

    /// About keys of `kegd.yaml` that have no effect.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The errors that do not depend on properties: missing files, and templates and scripts that do not parse.
    /// Scripts are compiled only with a sandbox.
    pub fn problems(&self, sandbox: Option<&Sandbox>) -> Vec<Diagnostic> {
        self.strategy.compose.iter().flat_map(|entry| self.check(entry, sandbox)).filter_map(Result::err).collect()
    }

    fn check(&self, entry: &Compose, sandbox: Option<&Sandbox>) -> Vec<Result<(), Diagnostic>> {
        let is_fixed = |field: &Field| !Text::looks_like_template(field.written());
        let template = |folder, field: &Field| match is_fixed(field) {
            true => check_syntax(&*self.template(folder, field.written(), &field.span)?),
            false => Ok(()),
        };
        let compile = |field: &Field, entry| {
            let source = self.template("scripts", field.written(), &field.span)?.source().clone();
            let is_final = entry == Entry::GetOutputs || !Text::looks_like_template(source.text());
            let script = Script { name: field.written().into(), text: source.text().into(), entry };
            let compiled = sandbox.filter(|_| is_final).map_or(Ok(()), |sandbox| sandbox.compile(&script));
            compiled.map_err(|error| error.in_source(&source))
        };
        let mut results = Vec::new();
        for item in &entry.deploy {
            match &item.action {
                Action::Objects(file) => results.push(template("objects", file)),
                Action::Object(_) => {}
                Action::Helm(helm) => {
                    results.extend(
                        is_fixed(&helm.chart).then(|| self.chart(helm.chart.written(), &helm.chart.span).map(drop)),
                    );
                    let files = helm.values.iter().chain(helm.set_files.iter().map(|(_, file)| file));
                    results.extend(files.map(|file| template("helm", file)));
                }
            }
        }
        if let Some((script, _)) = entry.check_ready.as_ref().filter(|(script, _)| is_fixed(script)) {
            results.push(template("scripts", script).and_then(|()| compile(script, Entry::CheckReady)));
        }
        results.extend(entry.get_outputs.iter().map(|script| compile(script, Entry::GetOutputs)));
        results
    }

    /// The file `name` of `objects`, `helm` or `scripts`, which `kegd.yaml` asks for at `span`.
    pub(crate) fn template(&self, folder: &str, name: &str, span: &Span) -> Result<Arc<TemplateFile>, Diagnostic> {
        let path = self.locate(folder, name, span)?;
        if let Some(template) = self.templates.lock().get(&path) {
            return Ok(template.clone());
        }
        let source = self.files.text(&path).map_err(|mut error| {
            let others = self.files.below(&format!("{}{folder}", self.root)).unwrap_or_default();
            let near = nearest(name, others.iter().map(|(name, _)| name)).map(|near| format!("did you mean `{near}`?"));
            error.hint = error.hint.take().or(near);
            error.at(span)
        })?;
        Ok(self.templates.lock().entry(path).or_insert_with(|| Arc::new(TemplateFile::new(source))).clone())
    }

    pub(crate) fn chart(&self, name: &str, span: &Span) -> Result<Arc<Chart>, Diagnostic> {
        let path = self.locate("helm", name, span)?;
        if let Some(chart) = self.charts.lock().get(&path) {
            return Ok(chart.clone());
        }
        let folder = self.files.below(&path).map_err(|error| error.at(span))?;
        let in_repository =
            name.contains('/') && !name.contains("..") && !name.starts_with('.') && !name.ends_with(".tgz");
        let chart = if !folder.is_empty() {
            Chart::folder(folder)
        } else if !self.files.is_file(&path) && (in_repository || name.contains("://")) {
            return Ok(Arc::new(Chart::remote(name)));
        } else {
            Chart::archive(self.files.bytes(&path).map_err(|error| error.at(span))?)
        };
        Ok(self.charts.lock().entry(path).or_insert_with(|| Arc::new(chart)).clone())
    }

    fn locate(&self, folder: &str, name: &str, span: &Span) -> Result<String, Diagnostic> {
        let path = files::join(&format!("{}{folder}", self.root), name);
        path.ok_or_else(|| Diagnostic::error(format!("`{name}` is outside the package")).at(span))
    }
}

/// Fails if a template is wrong whatever the properties are.
pub fn check_syntax(template: &TemplateFile) -> Result<(), Diagnostic> {
    match render_stock(template, &Map::new()) {
        Err(error) if matches!(error.kind(), ErrorKind::Syntax | ErrorKind::Unknown) => Err(error.into()),
        _ => Ok(()),
    }
}
