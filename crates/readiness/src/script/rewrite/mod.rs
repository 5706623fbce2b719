//! Refuses what scripts may not use, and respells the Python that monty lacks as calls into the prelude.
//!
//! No statement changes its number of lines, so that errors can name the user's line.

mod expressions;
mod names;
mod statements;

use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{ExceptHandler, Expr, InterpolatedStringElement, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use self::names::Scopes;
pub(super) use self::names::original_names;
use super::ScriptError;

/// On a line of its own, before each function that yields.
const DECORATOR: &str = "@_kegd_yielding";

/// monty leaves up to two callers out of some tracebacks. With `is_traced`, calls and loops get frames to spare.
pub(super) fn for_monty(text: &str, entry: &str, is_traced: bool) -> Result<String, ScriptError> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let at = |offset: TextSize, error| {
        let line = text[..offset.to_usize().min(text.trim_end().len())].matches('\n').count() + 1;
        ScriptError { line: Some(line), ..error }
    };
    let parsed = ruff_python_parser::parse_module(&text)
        .map_err(|error| at(error.location.start(), ScriptError::new("SyntaxError", error.error.to_string())))?;
    let body = &parsed.syntax().body;
    let scopes = Scopes::of_module(body);
    let mut rewriter = Rewriter { text: &text, is_traced, scopes, edits: Vec::new(), refusal: None, yields: false };
    rewriter.visit_body(body);
    if let Some((offset, message)) = rewriter.refusal {
        return Err(at(offset, ScriptError::new("SyntaxError", message)));
    }
    if !rewriter.scopes.binds(entry) {
        return Err(ScriptError::new("NameError", format!("the script has no function named {entry}")));
    }
    Ok(splice(&text, TextRange::up_to(TextSize::of(&text)), rewriter.edits))
}

/// The user's number for a line of what [`for_monty`] gave, if that has such a line.
pub(super) fn original_line(rewritten: &str, line: usize) -> Option<usize> {
    rewritten.lines().nth(line.checked_sub(1)?)?;
    Some(rewritten.lines().take(line).filter(|text| text.trim_start() != DECORATOR).count())
}

type Edits = Vec<(TextRange, String)>;

struct Rewriter<'a> {
    text: &'a str,
    is_traced: bool,
    scopes: Scopes<'a>,
    edits: Edits,
    refusal: Option<(TextSize, String)>,
    /// Whether the function being read has a `yield`.
    yields: bool,
}

impl<'a> Visitor<'a> for Rewriter<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.statement(statement);
    }

    fn visit_annotation(&mut self, _never_evaluated: &'a Expr) {}

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.scopes.enter_expression(expr);
        if self.is_traced && expr.is_call_expr() && !has_walrus(expr) {
            let call = self.within(expr.range(), |rewriter| rewriter.expression(expr));
            self.replace(expr, &format!("(lambda: (lambda: ({call}))())()"));
        } else {
            self.expression(expr);
        }
        self.scopes.leave();
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        clause.name.iter().for_each(|name| self.name(name, name));
        visitor::walk_except_handler(self, handler);
    }

    fn visit_interpolated_string_element(&mut self, element: &'a InterpolatedStringElement) {
        match element.as_interpolation().and_then(|field| Some((field, field.debug_text.as_ref()?))) {
            Some((field, label)) => self.labelled_field(field, label.as_str()),
            None => visitor::walk_interpolated_string_element(self, element),
        }
    }
}

impl<'a> Rewriter<'a> {
    /// The rewritten text of `expr`.
    fn source(&mut self, expr: &'a Expr) -> String {
        self.within(expr.range(), |rewriter| rewriter.visit_expr(expr))
    }

    fn within(&mut self, range: TextRange, visit: impl FnOnce(&mut Self)) -> String {
        let outer = std::mem::take(&mut self.edits);
        visit(self);
        splice(self.text, range, std::mem::replace(&mut self.edits, outer))
    }

    /// Puts the expression `new` in the place of `node`, in brackets that span as many lines.
    fn replace(&mut self, node: &impl Ranged, new: &str) {
        self.edits.push((node.range(), format!("({new}{})", self.padding(node, new))));
    }

    /// As [`Self::replace`], for simple statements.
    fn replace_with_statements(&mut self, node: &impl Ranged, statements: &[String]) {
        let new = statements.join("; ");
        self.edits.push((node.range(), format!("{new}; ({})", self.padding(node, &new))));
    }

    fn padding(&self, node: &impl Ranged, new: &str) -> String {
        let lines = |text: &str| text.matches('\n').count();
        "\n".repeat(lines(&self.text[node.range()]).saturating_sub(lines(new)))
    }

    fn refuse(&mut self, node: &impl Ranged, message: impl Into<String>) {
        self.refusal.get_or_insert((node.start(), message.into()));
    }
}

/// `:=` binds in the function around it, so it cannot move into a lambda.
fn has_walrus(expr: &Expr) -> bool {
    any_over_expr(expr, Expr::is_named_expr)
}

fn splice(text: &str, range: TextRange, mut edits: Edits) -> String {
    edits.sort_by_key(|(range, _)| (range.start(), range.end()));
    let (mut out, mut done) = (String::new(), range.start());
    for (edited, replacement) in edits {
        out += &text[TextRange::new(done, edited.start())];
        out += &replacement;
        done = edited.end();
    }
    out + &text[TextRange::new(done, range.end())]
}
