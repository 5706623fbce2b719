//! What a template refers to, found without running it.

use std::sync::Arc;

use value::{Span, Text, Value};

use crate::render::globals::Global;
use crate::syntax::ast::{Apply, Arguments, At, Expr, Init, Kind, Load, Macro, Stmt};
use crate::template::{Form, Template};
use crate::{Error, PluginKind, Settings, Syntax, TemplateFile};

/// Every use in a template, in any branch. A span is `None` where the text came from no file.
#[derive(Debug, Default)]
pub struct Outline {
    /// If the text is not a valid template, why; all else is then empty.
    pub error: Option<Error>,
    /// Reads of variables from outside the template.
    pub variables: Vec<VariableUse>,
    pub plugins: Vec<PluginUse>,
    pub lookups: Vec<Lookup>,
    /// What it includes, imports or extends.
    pub includes: Vec<Include>,
}

#[derive(Debug)]
pub struct VariableUse {
    pub name: Text,
    /// The literal keys after the name: `b` and `c` for `a.b['c'][n]`. A method's name is not among them.
    pub path: Vec<Text>,
    /// It stands right before `default`, `is defined` or `is undefined`.
    pub guarded: bool,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub struct PluginUse {
    pub kind: PluginKind,
    pub name: Text,
    pub builtin: bool,
    /// It is named by text, as in `map('upper')`, so that a wrong name fails only if it is reached.
    pub indirect: bool,
    /// It stands where a render need not come: under an `if`, in a loop or a macro, or after `and` or `or`.
    pub in_branch: bool,
    pub span: Option<Span>,
}

/// A call of `lookup`, `query` or `q`. `None` stands for what only a run can tell.
#[derive(Debug)]
pub struct Lookup {
    pub name: Option<Text>,
    pub terms: Vec<Option<Value>>,
    pub options: Vec<(Text, Option<Value>)>,
    /// See [`PluginUse::in_branch`].
    pub in_branch: bool,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub struct Include {
    /// `None` unless it is one literal name.
    pub name: Option<Text>,
    pub ignore_missing: bool,
    /// See [`PluginUse::in_branch`].
    pub in_branch: bool,
    pub span: Option<Span>,
}

impl Outline {
    /// Of a text that may hold `{{ }}` and `{% %}`.
    pub fn of_text(text: &Text, settings: &Settings) -> Self {
        Template::with(text, settings.reading(Form::Whole, true), Self::of)
    }

    /// Of a `when` or its kind, which is an expression unless it holds tags.
    pub fn of_expression(text: &Text, settings: &Settings) -> Self {
        if text.is_empty() || crate::syntax::holds_tag(text) {
            return Self::of_text(text, settings);
        }
        Template::with(text, settings.reading(Form::Expression, false), Self::of)
    }

    pub fn of_file(file: &TemplateFile, syntax: &Syntax, settings: &Settings) -> Self {
        Self::of(&file.template(syntax, settings.reading(Form::Whole, false)))
    }

    fn of(template: &Arc<Template>) -> Self {
        let mut external = vec![false; template.tree.slots];
        // An enclosing frame comes before those inside it.
        for symbol in template.tree.frames.iter().flat_map(|frame| &frame.symbols) {
            external[symbol.slot] = match symbol.init {
                Init::Resolve => Global::named(&symbol.name, false).is_none() && symbol.name != "self",
                Init::Alias(outer) => external[outer],
                _ => false,
            };
        }
        let mut walk = Walk {
            template,
            external,
            in_branch: false,
            outline: Self { error: template.check_syntax().err(), ..Self::default() },
        };
        walk.body(&template.tree.body);
        walk.outline
    }
}

struct Walk<'a> {
    template: &'a Arc<Template>,
    /// For each slot, whether it holds a variable from outside.
    external: Vec<bool>,
    in_branch: bool,
    outline: Outline,
}

impl Walk<'_> {
    fn span(&self, at: At) -> Option<Span> {
        self.template.place(at).span()
    }

    fn branch(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.in_branch, true);
        walk(self);
        self.in_branch = outer;
    }

    fn body(&mut self, body: &[Stmt]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Text(_) | Stmt::Break | Stmt::Continue => {}
            Stmt::Print(expr) | Stmt::Do(expr) => self.expression(expr),
            Stmt::Set { target, value } => {
                self.expression(value);
                if let crate::syntax::ast::Target::Slot(slot) = target {
                    self.external[*slot] = false;
                }
            }
            Stmt::If { branches, otherwise } => self.branch(|walk| {
                for (test, body) in branches {
                    walk.expression(test);
                    walk.body(body);
                }
                walk.body(otherwise);
            }),
            Stmt::For(definition) => {
                self.expressions(
                    [&definition.items].into_iter().chain(definition.filter.iter().map(|filter| &filter.test)),
                );
                [&definition.scope]
                    .into_iter()
                    .chain(&definition.otherwise)
                    .for_each(|scope| self.branch(|walk| walk.body(&scope.body)));
            }
            Stmt::Capture { scope, value, .. } | Stmt::Autoescape { scope, enabled: value } => {
                self.expression(value);
                self.body(&scope.body);
            }
            Stmt::With { bindings, scope } => {
                self.expressions(bindings.iter().map(|(_, value)| value));
                self.body(&scope.body);
            }
            Stmt::Macro { definition, .. } => self.definition(definition),
            Stmt::CallBlock { call, caller } => {
                self.expression(call);
                self.definition(caller);
            }
            Stmt::Block { block, .. } => self.body(&block.scope.body),
            Stmt::Include { source, ignore_missing } => self.include(&source.name, *ignore_missing),
            Stmt::Extends(name)
            | Stmt::Import { source: Load { name, .. }, .. }
            | Stmt::FromImport { source: Load { name, .. }, .. } => {
                self.include(name, false);
            }
        }
    }

    fn definition(&mut self, definition: &Macro) {
        self.expressions(definition.parameters.iter().filter_map(|parameter| parameter.default.as_ref()));
        self.branch(|walk| walk.body(&definition.scope.body));
    }

    fn include(&mut self, name: &Expr, ignore_missing: bool) {
        self.outline.includes.push(Include {
            name: literal_text(name),
            ignore_missing,
            in_branch: self.in_branch,
            span: self.span(name.at),
        });
        self.expression(name);
    }

    fn expressions<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) {
        all.into_iter().for_each(|expr| self.expression(expr));
    }

    /// Notes `expr` if it is a path into a variable.
    fn variable(&mut self, expr: &Expr, guarded: bool) -> bool {
        let Some((name, slot, path)) = path(expr) else { return false };
        if self.external[slot] {
            self.outline.variables.push(VariableUse { name: name.clone(), path, guarded, span: self.span(expr.at) });
        }
        true
    }

    fn expression(&mut self, expr: &Expr) {
        if self.variable(expr, false) {
            return;
        }
        match &expr.kind {
            Kind::Const(_) | Kind::Name(..) | Kind::Captured => {}
            Kind::List(items) | Kind::Tuple(items) | Kind::Concat(items) => self.expressions(items),
            Kind::Dict(pairs) => self.expressions(pairs.iter().flat_map(|(key, value)| [key, value])),
            Kind::Attribute(inner, _) | Kind::Negative(inner) | Kind::Positive(inner) | Kind::Not(inner) => {
                self.expression(inner)
            }
            Kind::Item(pair) | Kind::Arithmetic(_, pair) => self.expressions(&**pair),
            Kind::And(pair) | Kind::Or(pair) => {
                self.expression(&pair[0]);
                self.branch(|walk| walk.expression(&pair[1]));
            }
            Kind::Slice(owner, bounds) => self.expressions([&**owner].into_iter().chain(bounds.iter().flatten())),
            Kind::Compare(first, chain) => {
                self.expressions([&**first].into_iter().chain(chain.iter().map(|(_, next)| next)))
            }
            Kind::Choice(pair, otherwise) => {
                self.branch(|walk| walk.expressions(pair.iter().chain(otherwise.as_deref())))
            }
            Kind::Call(callee, arguments) => self.call(callee, arguments, expr.at),
            Kind::Filter(apply) => self.apply(PluginKind::Filter, apply),
            Kind::Test(apply) => self.apply(PluginKind::Test, apply),
        }
    }

    fn call(&mut self, callee: &Expr, arguments: &Arguments, at: At) {
        match &callee.kind {
            Kind::Name(name, _) if matches!(name.as_str(), "lookup" | "query" | "q") => {
                self.outline.lookups.push(Lookup {
                    name: arguments.positional.first().and_then(literal_text),
                    terms: arguments.positional.iter().skip(1).map(literal).collect(),
                    options: arguments.named.iter().map(|(name, value)| (name.clone(), literal(value))).collect(),
                    in_branch: self.in_branch,
                    span: self.span(at),
                })
            }
            Kind::Attribute(owner, _) => self.expression(owner),
            _ => self.expression(callee),
        }
        self.expressions(arguments.expressions());
    }

    fn apply<T>(&mut self, kind: PluginKind, apply: &Apply<T>) {
        let guards = matches!(apply.name.as_str(), "default" | "d" | "defined" | "undefined");
        if !self.variable(&apply.input, guards) {
            self.expression(&apply.input);
        }
        self.plugin(kind, apply.name.clone(), apply.name_at, false);
        let named = match apply.name.as_str() {
            "map" => Some((PluginKind::Filter, 0)),
            "select" | "reject" => Some((PluginKind::Test, 0)),
            "selectattr" | "rejectattr" => Some((PluginKind::Test, 1)),
            _ => None,
        };
        if let Some((kind, position)) = named
            && let Some(argument) = apply.arguments.positional.get(position)
            && let Some(name) = literal_text(argument)
        {
            self.plugin(kind, name, argument.at, true);
        }
        self.expressions(apply.arguments.expressions());
    }

    fn plugin(&mut self, kind: PluginKind, name: Text, at: At, indirect: bool) {
        let builtin = crate::is_builtin(kind, &name);
        self.outline.plugins.push(PluginUse {
            kind,
            name,
            builtin,
            indirect,
            in_branch: self.in_branch,
            span: self.span(at),
        });
    }
}

fn path(expr: &Expr) -> Option<(&Text, usize, Vec<Text>)> {
    let (owner, key) = match &expr.kind {
        Kind::Name(name, slot) => return Some((name, *slot, Vec::new())),
        Kind::Attribute(owner, attribute) => (&**owner, attribute.name.clone()),
        Kind::Item(pair) => (&pair[0], literal_text(&pair[1])?),
        _ => return None,
    };
    let mut found = path(owner)?;
    found.2.push(key);
    Some(found)
}

fn literal(expr: &Expr) -> Option<Value> {
    match &expr.kind {
        Kind::Const(value) => Some(value.clone()),
        Kind::List(items) => items.iter().map(literal).collect(),
        _ => None,
    }
}

fn literal_text(expr: &Expr) -> Option<Text> {
    literal(expr)?.as_text().cloned()
}
