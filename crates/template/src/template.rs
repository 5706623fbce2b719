//! A parsed template, and where parsed templates are kept.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use value::{Source, Span, Text, TextKind};

use crate::cache::Cache;
use crate::syntax::ast::{At, Expr, Kind, Stmt, Tree};
use crate::syntax::{self, Grammar, Syntax, SyntaxError};
use crate::{Error, ErrorKind, Result};

static ANSIBLE_SYNTAX: LazyLock<Arc<Syntax>> = LazyLock::new(Arc::default);
/// For texts that have no slot of their own, because a run made them.
static UNLOCATED: Cache<(Text, Reading), Arc<Template>> = Cache::new(2048);

/// A template file. It is parsed once for each way that it is read, so keep it.
pub struct TemplateFile {
    source: Arc<Source>,
    parsed: RwLock<Vec<(Syntax, Arc<Template>)>>,
}

#[derive(Debug)]
pub(crate) struct Template {
    /// Never located, since a located text holds its template.
    pub(crate) text: Text,
    origin: Option<Span>,
    pub(crate) reading: Reading,
    /// With the header applied.
    pub(crate) syntax: Arc<Syntax>,
    pub(crate) tree: Tree,
    fault: Option<SyntaxError>,
    pub(crate) unknown_overrides: Vec<String>,
    /// Whether any tag opens in it.
    pub(crate) has_tags: bool,
    /// The name, if the text is just `{{ name }}`.
    pub(crate) lone_variable: Option<Text>,
    /// The variable and its keys, if the text only prints something like `a.b['c']`.
    pub(crate) lone_path: Option<Box<[Text]>>,
    pub(crate) trailing_newlines: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reading {
    pub(crate) form: Form,
    pub(crate) grammar: Grammar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// A template that may start with a `#jinja2:` header.
    Whole,
    /// One that may not, such as an included file.
    Headless,
    Expression,
}

/// A part of a template, turned into a span only if an error is shown.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) template: Arc<Template>,
    pub(crate) at: At,
}

impl TemplateFile {
    pub fn new(source: Arc<Source>) -> Self {
        Self { source, parsed: RwLock::default() }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn path(&self) -> &Path {
        self.source.path()
    }

    pub(crate) fn template(&self, syntax: &Syntax, reading: Reading) -> Arc<Template> {
        let wanted = |(given, template): &&(Syntax, Arc<Template>)| template.reading == reading && given == syntax;
        if let Some((_, template)) = self.parsed.read().iter().find(wanted) {
            return template.clone();
        }
        let template = Template::parse(self.source.text(), Some(Span::whole(&self.source)), Some(syntax), reading);
        let mut parsed = self.parsed.write();
        parsed.truncate(7);
        parsed.push((syntax.clone(), template.clone()));
        template
    }
}

impl std::fmt::Debug for TemplateFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.source.fmt(out)
    }
}

impl Template {
    /// Calls `run` with the template of `text`, parsing it only the first time.
    pub(crate) fn with<T>(text: &Text, reading: Reading, run: impl FnOnce(&Arc<Self>) -> T) -> T {
        match text.compiled(|| Self::parse(text, text.span().cloned(), None, reading)) {
            Some(template) if template.reading == reading => run(template),
            _ => {
                let key = (text.clone(), reading);
                run(&UNLOCATED.get_or_make(key, text.len(), || Self::parse(text, None, None, reading)))
            }
        }
    }

    pub(crate) fn parse(text: &str, origin: Option<Span>, syntax: Option<&Syntax>, reading: Reading) -> Arc<Self> {
        let mut syntax = syntax.cloned().unwrap_or_default();
        let header = if reading.form == Form::Whole { syntax.read_header(text) } else { Ok((0, Vec::new())) };
        let (start, unknown_overrides) = header.clone().unwrap_or_default();
        let parsed = header.and_then(|_| match reading.form {
            Form::Expression => syntax::parse_expression(text, reading.grammar),
            _ => syntax::parse_template(text, start, &syntax, reading.grammar),
        });
        let (tree, fault) = parsed.map_or_else(|fault| (Tree::default(), Some(fault)), |tree| (tree, None));
        let is_expression = reading.form == Form::Expression;
        Arc::new(Self {
            text: Text::new(text, TextKind::Plain),
            origin,
            reading,
            has_tags: is_expression || fault.is_some() || syntax.opens_tag_in(&text[start..]),
            lone_variable: if is_expression { word(text) } else { lone_variable(text) },
            lone_path: lone_path(&tree),
            trailing_newlines: if is_expression { 0 } else { trailing_newlines(text) },
            syntax: if syntax == Syntax::ANSIBLE { ANSIBLE_SYNTAX.clone() } else { Arc::new(syntax) },
            tree,
            fault,
            unknown_overrides,
        })
    }

    pub(crate) fn check_syntax(self: &Arc<Self>) -> Result<()> {
        let Some(fault) = &self.fault else { return Ok(()) };
        let message = format!("template error while templating string: {}", fault.message);
        Err(Error::of(ErrorKind::Syntax, message).at(|| self.place(fault.at)))
    }

    pub(crate) fn place(self: &Arc<Self>, at: At) -> Place {
        Place { template: self.clone(), at }
    }
}

impl Place {
    pub(crate) fn is_in_file(&self) -> bool {
        self.template.origin.is_some()
    }

    pub(crate) fn span(&self) -> Option<Span> {
        Some(self.template.origin.as_ref()?.narrow(&self.template.text, self.at.range()))
    }
}

impl std::fmt::Debug for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.span().fmt(out)
    }
}

pub(crate) fn trailing_newlines(text: &str) -> usize {
    text.len() - text.trim_end_matches('\n').len()
}

fn lone_variable(text: &str) -> Option<Text> {
    word(text.strip_suffix('\n').unwrap_or(text).strip_prefix("{{")?.strip_suffix("}}")?)
}

fn word(text: &str) -> Option<Text> {
    let name = text.trim();
    name.chars().all(|letter| letter.is_alphanumeric() || letter == '_').then(|| name.into())
}

fn lone_path(tree: &Tree) -> Option<Box<[Text]>> {
    let [Stmt::Print(printed)] = &tree.body[..] else { return None };
    let (mut path, mut expr): (_, &Expr) = (Vec::new(), printed);
    loop {
        let (owner, key) = match &expr.kind {
            Kind::Name(name, _) => return Some(std::iter::once(name).chain(path.into_iter().rev()).cloned().collect()),
            Kind::Attribute(owner, attribute) if !attribute.shadows_key => (&**owner, &attribute.name),
            Kind::Item(pair) => match &pair[1].kind {
                Kind::Const(key) => (&pair[0], key.as_text()?),
                _ => return None,
            },
            _ => return None,
        };
        path.push(key);
        expr = owner;
    }
}
