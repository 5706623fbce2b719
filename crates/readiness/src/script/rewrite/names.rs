//! Whether a name is the script's own or a built-in, and what monty is shown for it.

use std::collections::HashSet;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, ExceptHandler, Expr, ExprContext, Stmt};
use ruff_text_size::Ranged;

use super::Rewriter;

const PRELUDE_PREFIX: &str = "_kegd_";
const SHADOW_PREFIX: &str = "_kegd_own_";

const FORBIDDEN: &str = "compile delattr eval exec globals locals open setattr vars";
/// Built-in functions that have a stand-in in the prelude.
const REPLACED: &str =
    "all any ascii callable enumerate filter format getattr hasattr issubclass map next print reversed round sum zip";
/// With those two, the built-ins of monty. A global of such a name is renamed, as the prelude shares the globals.
const OTHER_BUILTINS: &str = "abs bin bool bytes chr dict divmod float frozenset hash hex id int isinstance iter len \
    list max min object oct ord pow range repr set slice sorted str tuple type";

pub(super) fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|other| other == word)
}

/// A message of monty's, with the names that the user wrote.
pub(in crate::script) fn original_names(message: &str) -> String {
    message.replace(SHADOW_PREFIX, "").replace(PRELUDE_PREFIX, "")
}

impl Rewriter<'_> {
    pub(super) fn name(&mut self, node: &impl Ranged, id: &str) {
        let is_builtin = !self.scopes.binds(id);
        if id.starts_with("__") || id.starts_with(PRELUDE_PREFIX) || (is_builtin && is_among(FORBIDDEN, id)) {
            self.refuse(node, format!("scripts cannot use `{id}`"));
        } else if is_builtin && is_among(REPLACED, id) {
            self.edits.push((node.range(), format!("{PRELUDE_PREFIX}{id}")));
        } else if self.scopes.is_global(id) && [FORBIDDEN, REPLACED, OTHER_BUILTINS].iter().any(|it| is_among(it, id)) {
            self.edits.push((node.range(), format!("{SHADOW_PREFIX}{id}")));
        }
    }

    /// The name of the built-in that `expr` is, if it is one.
    pub(super) fn builtin<'e>(&self, expr: &'e Expr) -> Option<&'e str> {
        Some(expr.as_name_expr()?.id.as_str()).filter(|id| !self.scopes.binds(id))
    }
}

/// The names that are bound around the code being read.
pub(super) struct Scopes<'a> {
    globals: HashSet<&'a str>,
    inner: Vec<HashSet<&'a str>>,
}

impl<'a> Scopes<'a> {
    pub(super) fn of_module(body: &'a [Stmt]) -> Self {
        Self { globals: Bindings::of(body).names, inner: Vec::new() }
    }

    pub(super) fn enter_function(&mut self, function: &'a ast::StmtFunctionDef) {
        let Bindings { mut names, declared_global } = Bindings::of(&function.body);
        names.extend(function.parameters.iter().map(|parameter| parameter.name().as_str()));
        self.inner.push(&names - &declared_global);
    }

    /// Unlike in Python, its names reach into its methods.
    pub(super) fn enter_class(&mut self, class: &'a ast::StmtClassDef) {
        self.inner.push(Bindings::of(&class.body).names);
    }

    /// A lambda binds its parameters, and a comprehension its targets.
    pub(super) fn enter_expression(&mut self, expr: &'a Expr) {
        let mut bindings = Bindings::default();
        match expr {
            Expr::Lambda(lambda) => {
                bindings.names.extend(lambda.parameters.iter().flat_map(|it| it.iter()).map(|it| it.name().as_str()));
            }
            Expr::ListComp(ast::ExprListComp { generators, .. })
            | Expr::SetComp(ast::ExprSetComp { generators, .. })
            | Expr::DictComp(ast::ExprDictComp { generators, .. })
            | Expr::Generator(ast::ExprGenerator { generators, .. }) => {
                generators.iter().for_each(|clause| bindings.visit_expr(&clause.target));
            }
            _ => {}
        }
        self.inner.push(bindings.names);
    }

    pub(super) fn leave(&mut self) {
        self.inner.pop();
    }

    pub(super) fn binds(&self, name: &str) -> bool {
        self.globals.contains(name) || self.is_local(name)
    }

    fn is_global(&self, name: &str) -> bool {
        self.globals.contains(name) && !self.is_local(name)
    }

    fn is_local(&self, name: &str) -> bool {
        self.inner.iter().any(|names| names.contains(name))
    }
}

/// What the statements of one scope bind.
#[derive(Default)]
struct Bindings<'a> {
    names: HashSet<&'a str>,
    declared_global: HashSet<&'a str>,
}

impl<'a> Bindings<'a> {
    fn of(body: &'a [Stmt]) -> Self {
        let mut bindings = Self::default();
        bindings.visit_body(body);
        bindings
    }
}

impl<'a> Visitor<'a> for Bindings<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => drop(self.names.insert(&function.name)),
            Stmt::ClassDef(_) => {}
            Stmt::Global(global) => self.declared_global.extend(global.names.iter().map(ast::Identifier::as_str)),
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if name.ctx == ExprContext::Store => drop(self.names.insert(&name.id)),
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        self.names.extend(clause.name.as_ref().map(ast::Identifier::as_str));
        self.visit_body(&clause.body);
    }

    fn visit_comprehension(&mut self, clause: &'a ast::Comprehension) {
        clause.ifs.iter().for_each(|test| self.visit_expr(test));
    }
}
