//! The ways in: templating values, conditionals, expressions and files.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use value::{Map, Text, TextKind, Value};

use crate::limits::{self, Budget};
use crate::objects::Undefined;
use crate::render::{self, Conversion};
use crate::syntax::{self, Grammar, Syntax};
use crate::template::{Form, Reading, Template};
use crate::{Error, ErrorKind, Host, Result, TemplateFile};

/// Evaluates templates over a host's variables. Making one allocates nothing.
pub struct Templar<'a> {
    pub(crate) host: &'a dyn Host,
    pub(crate) settings: &'a Settings,
    /// Set while a template file renders.
    pub(crate) file: Option<InFile<'a>>,
    /// Whether results keep their types. A template file may turn the setting off for itself.
    native: bool,
    pub(crate) stock: bool,
    /// The variables templated during the outermost call under way; `None` while one is being templated.
    memo: RefCell<HashMap<Text, Option<Value>, foldhash::fast::FixedState>>,
    calls: Cell<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct InFile<'a> {
    pub(crate) outer: &'a Templar<'a>,
    pub(crate) options: &'a FileOptions<'a>,
}

/// The Ansible settings that change what a template gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// `jinja2_native`.
    pub native: bool,
    /// `jinja2.ext.do` is among `jinja2_extensions`.
    pub do_statement: bool,
    /// `jinja2.ext.loopcontrols` is.
    pub loop_controls: bool,
}

/// How to render a template file.
#[derive(Clone, Debug, Default)]
pub struct FileOptions<'a> {
    /// A `#jinja2:` header wins over this.
    pub syntax: Syntax,
    /// The directories in which `include`, `import` and `extends` look, in order.
    pub search_path: &'a [PathBuf],
    /// These hide the host's variables: `template_path`, `ansible_managed`, a lookup's `template_vars`.
    pub variables: Option<&'a Map>,
    /// Read a result that looks like a list, a mapping or a boolean as one, as the `template` lookup does.
    pub convert_data: bool,
    /// Follow `jinja2_native` if that is on. Otherwise a file is always rendered as text.
    pub native: bool,
}

impl Settings {
    /// Takes the value of `jinja2_extensions`.
    pub fn set_extensions(&mut self, names: &str) -> Result<()> {
        for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match name {
                "jinja2.ext.do" | "jinja2.ext.ExprStmtExtension" => self.do_statement = true,
                "jinja2.ext.loopcontrols" | "jinja2.ext.LoopControlExtension" => self.loop_controls = true,
                _ => {
                    let error = Error::new(format!("the Jinja extension `{name}` is not supported"));
                    return Err(error.hint("jinja2_extensions may name jinja2.ext.do and jinja2.ext.loopcontrols"));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn reading(&self, form: Form, raw_strings: bool) -> Reading {
        let Self { do_statement, loop_controls, .. } = *self;
        Reading { form, grammar: Grammar { stock: false, raw_strings, do_statement, loop_controls } }
    }
}

/// Renders as a plain Jinja environment does, not as Ansible: Jinja's own filters only, no includes, no trimming
/// after blocks, and an undefined name prints as nothing. Templates inside `variables` stay text.
pub fn render_stock(file: &TemplateFile, variables: &Map) -> Result<String> {
    let settings = Settings::default();
    let templar = Templar { stock: true, ..Templar::new(variables, &settings) };
    let reading = Reading { form: Form::Headless, grammar: Grammar { stock: true, ..Grammar::default() } };
    let template = file.template(&Syntax { trim_blocks: false, ..Syntax::ANSIBLE }, reading);
    templar.call(|| Ok(render::render(&templar, &template, Conversion::Text)?.to_string()))
}

impl<'a> Templar<'a> {
    pub fn new(host: &'a dyn Host, settings: &'a Settings) -> Self {
        let (memo, calls) = (RefCell::default(), Cell::new(0));
        Self { host, settings, file: None, native: settings.native, stock: false, memo, calls }
    }

    pub fn host(&self) -> &'a dyn Host {
        self.host
    }

    pub fn settings(&self) -> &'a Settings {
        self.settings
    }

    /// Evaluates every template in `value`, at any depth. Keys are left alone, and so is unsafe text.
    pub fn template(&self, value: &Value) -> Result<Value> {
        if !value.has_templates() {
            return Ok(value.clone());
        }
        self.call(|| self.evaluate(value))
    }

    /// As [`Templar::template`], but a text that uses something undefined stays as it was written.
    pub fn template_lenient(&self, value: &Value) -> Result<Value> {
        self.call(|| self.evaluate_lenient(value))
    }

    /// A variable with its templates evaluated; `None` if there is none of that name.
    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        self.raw_variable(name).map(|raw| self.template(&raw)).transpose()
    }

    /// Whether one `when`, `until`, `failed_when` or the like holds. Give it located text, which is parsed only once.
    pub fn condition(&self, condition: &Value) -> Result<bool> {
        match condition {
            Value::None => Ok(true),
            Value::Text(text) if text.is_empty() => Ok(true),
            Value::Text(text) if Text::looks_like_template(text) && syntax::holds_tag(text) => {
                match self.template(condition)? {
                    Value::Text(text) if text.is_empty() => Ok(false),
                    rendered => self.holds(&rendered),
                }
            }
            other => self.holds(other),
        }
    }

    fn holds(&self, condition: &Value) -> Result<bool> {
        let Value::Text(text) = condition else { return Ok(condition.is_truthy()) };
        if text.is_unsafe() {
            let error = Error::new("Conditional is marked as unsafe, and cannot be evaluated.");
            return Err(error.hint("write the condition without `{{ }}`"));
        }
        let reading = self.settings.reading(Form::Expression, false);
        self.call(|| Template::with(text, reading, |template| render::holds(self, template)))
    }

    /// What `{{ text }}` gives, as for `debug`'s `var`. Unsafe text is refused.
    pub fn expression(&self, text: &Text) -> Result<Value> {
        if text.is_unsafe() {
            return Err(Error::new("the expression is marked as unsafe, and cannot be evaluated"));
        }
        let reading = self.settings.reading(Form::Expression, true);
        self.call(|| Template::with(text, reading, |template| self.run(template)))
    }

    /// Renders a template file. The result is text unless `options` ask for conversion.
    pub fn render_file(&self, file: &TemplateFile, options: &FileOptions<'_>) -> Result<Value> {
        let template = file.template(&options.syntax, self.settings.reading(Form::Whole, false));
        let inner = Templar {
            file: Some(InFile { outer: self.outermost(), options }),
            native: self.settings.native && options.native,
            ..Templar::new(self.host, self.settings)
        };
        inner.call(|| match options.convert_data {
            true => inner.run(&template),
            false => render::render(&inner, &template, inner.conversion(false)),
        })
    }

    /// The templar that lookups get. As in Ansible, it does not see a template file's own variables.
    pub(crate) fn outermost(&self) -> &Templar<'a> {
        self.file.map_or(self, |file| file.outer)
    }

    pub(crate) fn call<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let _budget = Budget::open();
        self.calls.set(self.calls.get() + 1);
        let result = run();
        self.calls.set(self.calls.get() - 1);
        if self.calls.get() > 0 {
            return result;
        }
        self.memo.borrow_mut().clear();
        result.map_err(|error| error.with_names_of(self.host))
    }

    pub(crate) fn evaluate(&self, value: &Value) -> Result<Value> {
        let evaluated = map_templates(value, &|text| self.text(text))?;
        limits::check_value(&evaluated).map(|()| evaluated)
    }

    pub(crate) fn evaluate_lenient(&self, value: &Value) -> Result<Value> {
        map_templates(value, &|text| match self.text(text) {
            Err(error) if error.is_undefined() => Ok(text.into()),
            other => other,
        })
    }

    pub(crate) fn text(&self, text: &Text) -> Result<Value> {
        if text.kind() == TextKind::Vault {
            let plain = self.host.decrypt(text)?;
            return Ok(if Text::looks_like_template(&plain) { plain.mark_unsafe() } else { plain }.into());
        }
        Template::with(text, self.settings.reading(Form::Whole, true), |template| self.run(template))
    }

    fn run(&self, template: &Arc<Template>) -> Result<Value> {
        if !template.has_tags {
            return Ok(template.text.clone().into());
        }
        let conversion = self.conversion(true);
        let name = template.lone_variable.as_ref().or_else(|| template.lone_path.as_ref()?.first());
        match name.and_then(|name| self.raw_variable(name)) {
            // This alone is why `"{{ size }}"` stays a number while `"{{ size + 1 }}"` becomes text.
            Some(raw) if template.lone_variable.is_some() && (raw.is_number() || raw.is_none()) => Ok(raw),
            Some(raw) if !raw.has_templates() => render::render_path(self, template, &raw, conversion),
            _ => render::render(self, template, conversion),
        }
    }

    fn conversion(&self, convert_data: bool) -> Conversion {
        match (self.native, convert_data) {
            (true, _) => Conversion::Native,
            (false, true) => Conversion::Literal,
            (false, false) => Conversion::Text,
        }
    }

    pub(crate) fn raw_variable(&self, name: &str) -> Option<Value> {
        let own = self.file.and_then(|file| file.options.variables?.get(name)).cloned();
        let raw = own.or_else(|| self.host.variable(name));
        // Ansible templates a variable as it is read, and that makes a list of each tuple.
        raw.map(Value::without_tuples).or_else(|| (name == "omit" && !self.stock).then(crate::omit))
    }

    pub(crate) fn variable_names(&self) -> Vec<Text> {
        let mut names = self.host.variable_names();
        names.extend(self.file.and_then(|file| file.options.variables).into_iter().flat_map(Host::variable_names));
        names
    }

    /// A variable as a template sees it. One whose own templates use something undefined is undefined as a whole.
    pub(crate) fn resolve(&self, name: &Text) -> Result<Option<Value>> {
        let raw = match self.raw_variable(name) {
            Some(raw) if raw.has_templates() && !self.stock => raw,
            other => return Ok(other),
        };
        match self.memo.borrow().get(name) {
            Some(Some(known)) => return Ok(Some(known.clone())),
            Some(None) => return Err(recursion(name)),
            None => {}
        }
        self.memo.borrow_mut().insert(name.clone(), None);
        let reads = limits::changeable_reads();
        let result = or_undefined(self.evaluate(&raw), name);
        match &result {
            Ok(value) if limits::changeable_reads() == reads => {
                self.memo.borrow_mut().insert(name.clone(), Some(value.clone()))
            }
            _ => self.memo.borrow_mut().remove(name),
        };
        result.map(Some)
    }
}

pub(crate) fn or_undefined(result: Result<Value>, name: &str) -> Result<Value> {
    match result.map_err(|error| error.in_variable(name)) {
        Err(error) if error.is_undefined() => Ok(Undefined::because(error)),
        // A lookup's `errors=ignore` excuses a broken variable, whatever broke it.
        Err(error) if error.kind() == ErrorKind::Options => Err(error.into_kind(ErrorKind::Other)),
        other => other,
    }
}

fn recursion(name: &str) -> Error {
    Error::new(format!("recursive loop detected in template string: `{name}` is defined by itself"))
        .hint("give the new variable a name of its own, or use `set_fact`")
}

/// `value` with each text that holds a template replaced. Parts without one stay shared.
pub(crate) fn map_templates(value: &Value, replace: &dyn Fn(&Text) -> Result<Value>) -> Result<Value> {
    if !value.has_templates() {
        return Ok(value.clone());
    }
    limits::check_stack()?;
    match value {
        Value::Text(text) => replace(text),
        Value::Map(map) => {
            let mut map = map.clone();
            for value in map.values_mut().filter(|value| value.has_templates()) {
                *value = map_templates(value, replace)?;
            }
            Ok(map.into())
        }
        other => other.items().iter().map(|item| map_templates(item, replace)).collect(),
    }
}
