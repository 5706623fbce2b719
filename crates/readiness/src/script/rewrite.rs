//! Refuses what scripts may not use, and respells the Python that monty lacks as calls into `language.py`.
//!
//! No statement changes its number of lines, so that errors can name the user's line.

use std::collections::HashSet;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, CmpOp, Expr, ExprContext, Operator, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};
use value::python::has_method;
use value::{Value, value};

use super::ScriptError;

const FORBIDDEN: &[&str] =
    &["open", "eval", "exec", "compile", "globals", "locals", "vars", "getattr", "hasattr", "setattr", "delattr"];
/// Built-in functions that have a stand-in, named `_kegd_NAME`.
const REPLACED: &[&str] =
    &["callable", "enumerate", "filter", "format", "issubclass", "map", "print", "reversed", "round", "zip"];
/// Methods that `_kegd_Methods` supplies.
const SUPPLIED: &[&str] = &["bit_length", "format_map", "is_integer", "isprintable", "maketrans", "translate"];
const CHANGING: &[&str] = &["add", "append", "discard", "extend", "insert", "pop", "remove", "setdefault", "update"];
const DECORATOR: &str = "@_kegd_generator";
const TYPES: &[&str] = &["str", "bytes", "list", "dict", "set", "tuple"];

pub(super) fn for_monty(text: &str, entry: &str) -> Result<String, ScriptError> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let at = |offset: TextSize, error| {
        let line = text[..offset.to_usize().min(text.trim_end().len())].matches('\n').count() + 1;
        ScriptError { line: Some(line), ..error }
    };
    let parsed = ruff_python_parser::parse_module(&text)
        .map_err(|error| at(error.location.start(), ScriptError::new("SyntaxError", error.error.to_string())))?;
    let body = &parsed.syntax().body;
    let mut bindings = Bindings::default();
    bindings.visit_body(body);

    let mut rewriter = Rewriter { text: &text, bindings: &bindings, edits: Vec::new(), refusal: None, yields: false };
    rewriter.visit_body(body);
    if let Some((offset, message)) = rewriter.refusal {
        return Err(at(offset, ScriptError::new("SyntaxError", message)));
    }
    if !bindings.names.contains(entry) {
        return Err(ScriptError::new("NameError", format!("the script has no function named {entry}")));
    }
    Ok(splice(&text, TextRange::up_to(TextSize::of(&text)), rewriter.edits))
}

/// The user's number for a line of what [`for_monty`] gave, if that has such a line.
pub(super) fn original_line(rewritten: &str, line: usize) -> Option<usize> {
    rewritten.lines().nth(line.checked_sub(1)?)?;
    Some(rewritten.lines().take(line).filter(|text| text.trim_start() != DECORATOR).count())
}

/// What some code binds, in any scope.
#[derive(Default)]
struct Bindings<'a> {
    names: HashSet<&'a str>,
    has_walrus: bool,
    has_class: bool,
}

impl<'a> Visitor<'a> for Bindings<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => drop(self.names.insert(&function.name)),
            Stmt::ClassDef(_) => self.has_class = true,
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if name.ctx == ExprContext::Store => drop(self.names.insert(&name.id)),
            Expr::Named(_) => self.has_walrus = true,
            _ => {}
        }
        visitor::walk_expr(self, expr);
    }

    fn visit_parameter(&mut self, parameter: &'a ast::Parameter) {
        self.names.insert(&parameter.name);
    }
}

type Edits = Vec<(TextRange, String)>;

struct Rewriter<'a> {
    text: &'a str,
    bindings: &'a Bindings<'a>,
    edits: Edits,
    refusal: Option<(TextSize, String)>,
    /// Whether the function being read has a `yield`.
    yields: bool,
}

impl<'a> Visitor<'a> for Rewriter<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Import(_) | Stmt::ImportFrom(_) => self.refuse(statement, "scripts cannot import modules".into()),
            Stmt::FunctionDef(function) if function.is_async => {
                self.refuse(statement, "scripts cannot use async".into())
            }
            Stmt::FunctionDef(function) => {
                let outer = std::mem::take(&mut self.yields);
                visitor::walk_stmt(self, statement);
                if std::mem::replace(&mut self.yields, outer) {
                    self.make_generator(function);
                }
            }
            Stmt::Delete(delete) => {
                let steps: Vec<_> = delete.targets.iter().map(|target| self.delete(target)).collect();
                self.replace(statement, &steps.join(", "));
            }
            Stmt::Assign(assign)
                if let [Expr::Subscript(item)] = &assign.targets[..]
                    && item.slice.is_slice_expr() =>
            {
                let (place, value) = (self.place(item), self.source(&assign.value));
                self.replace(statement, &format!("_kegd_assign_slice({place}, ({value}))"));
            }
            Stmt::AugAssign(assign) if matches!(assign.op, Operator::Mod | Operator::BitOr) => {
                let function = if assign.op == Operator::Mod { "modulo" } else { "update" };
                let (target, value) = (self.source(&assign.target), self.source(&assign.value));
                self.edits.push((TextRange::empty(assign.start()), format!("({target}) = ")));
                self.replace(statement, &format!("_kegd_{function}(({target}), ({value}))"));
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_annotation(&mut self, _never_evaluated: &'a Expr) {}

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) => self.name(name),
            Expr::Attribute(attribute) => self.attribute(attribute),
            Expr::Call(call) => {
                match &*call.func {
                    Expr::Attribute(method) if !self.is_unbound(method) => self.receiver(method),
                    Expr::Name(name) if name.id == "bytes" && !self.bindings.names.contains("bytes") => {
                        self.edits.push((name.range(), "_kegd_bytes".into()));
                    }
                    function => self.visit_expr(function),
                }
                self.visit_arguments(&call.arguments);
            }
            Expr::BinOp(it) if it.op == Operator::Mod => self.operator(expr, "modulo", &it.left, &it.right),
            Expr::BinOp(it) if it.op == Operator::BitOr => self.operator(expr, "union", &it.left, &it.right),
            Expr::Compare(it)
                if let ([operator], [right]) = (&*it.ops, &*it.comparators)
                    && let Some(function) = ordering(*operator)
                    && !right.is_number_literal_expr() =>
            {
                self.operator(expr, function, &it.left, right);
            }
            Expr::Generator(generator) => self.generator(generator),
            Expr::Yield(item) => {
                let item = item.value.as_ref().map_or_else(|| "None".into(), |value| self.source(value));
                self.yields = true;
                self.replace(expr, &format!("_kegd_yield([({item})])"));
            }
            Expr::YieldFrom(items) => {
                let items = self.source(&items.value);
                self.yields = true;
                self.replace(expr, &format!("_kegd_yield(({items}))"));
            }
            _ => visitor::walk_expr(self, expr),
        }
    }
}

impl<'a> Rewriter<'a> {
    fn name(&mut self, name: &ast::ExprName) {
        let id = name.id.as_str();
        let is_builtin = !self.bindings.names.contains(id);
        if id.starts_with("__") || id.starts_with("_kegd_") || (is_builtin && FORBIDDEN.contains(&id)) {
            self.refuse(name, format!("scripts cannot use `{id}`"));
        } else if is_builtin && REPLACED.contains(&id) {
            self.edits.push((name.range(), format!("_kegd_{id}")));
        }
    }

    fn operator(&mut self, whole: &Expr, function: &str, left: &'a Expr, right: &'a Expr) {
        let call = format!("_kegd_{function}(({}), ({}))", self.source(left), self.source(right));
        self.replace(whole, &call);
    }

    /// monty can call a built-in type's method, but not pass it on as in `key=str.lower` or `key=sizes.get`.
    fn attribute(&mut self, attribute: &'a ast::ExprAttribute) {
        let method = attribute.attr.as_str();
        let samples = [Value::from(""), value!([]), value!({})];
        let is_method = CHANGING.contains(&method) || samples.iter().any(|sample| has_method(sample, method));
        // monty's built-in methods miscount their arguments when given an empty `**k`.
        let call = format!("it.{method}(*a, **k) if k else it.{method}(*a)");
        if self.is_unbound(attribute) {
            self.replace(attribute, &format!("lambda it, *a, **k: {call}"));
        } else if is_method && attribute.ctx == ExprContext::Load && !self.bindings.has_class {
            let receiver = self.within(attribute.value.range(), |rewriter| rewriter.receiver(attribute));
            let bind = format!("(lambda it: lambda *a, **k: {call})(({receiver}))");
            self.replace(attribute, &bind);
        } else {
            self.receiver(attribute);
        }
    }

    fn is_unbound(&self, attribute: &ast::ExprAttribute) -> bool {
        let is_type = |id: &str| TYPES.contains(&id) && !self.bindings.names.contains(id);
        matches!(&*attribute.value, Expr::Name(name) if is_type(&name.id))
            && !attribute.attr.starts_with('_')
            && !matches!(attribute.attr.as_str(), "fromkeys" | "fromhex" | "format" | "maketrans")
    }

    /// Checks an attribute's name, and rewrites what stands before its dot.
    fn receiver(&mut self, attribute: &'a ast::ExprAttribute) {
        if attribute.attr.starts_with('_') {
            let message = format!("scripts cannot use `{}`, or any attribute that starts with `_`", attribute.attr);
            self.refuse(&attribute.attr, message);
        }
        let wrapper = match attribute.attr.as_str() {
            "format" => "_kegd_plain_fields",
            name if SUPPLIED.contains(&name) && !self.bindings.names.contains(name) => "_kegd_Methods",
            _ => return self.visit_expr(&attribute.value),
        };
        let receiver = self.source(&attribute.value);
        self.replace(&*attribute.value, &format!("{wrapper}(({receiver}))"));
    }

    /// monty makes a list of a generator expression at once, which `next` refuses and `any` cannot cut short.
    fn generator(&mut self, generator: &'a ast::ExprGenerator) {
        let mut bindings = Bindings::default();
        bindings.visit_expr(&generator.elt);
        generator.generators.iter().for_each(|clause| bindings.visit_comprehension(clause));
        // `:=` binds in the function around it, so it cannot move into a lambda.
        let is_lazy = !bindings.has_walrus;

        let mut list = format!("[({})", self.source(&generator.elt));
        let mut outermost = None;
        for clause in &generator.generators {
            let (target, mut items) = (self.source(&clause.target), self.source(&clause.iter));
            if is_lazy && outermost.is_none() {
                outermost = Some(std::mem::replace(&mut items, "_kegd_item,".into()));
            }
            list += &format!(" for {target} in ({items})");
            for test in &clause.ifs {
                list += &format!(" if ({})", self.source(test));
            }
        }
        match outermost {
            Some(items) => self.replace(generator, &format!("_kegd_lazily(lambda _kegd_item: {list}], ({items}))")),
            None => self.replace(generator, &format!("iter({list}])")),
        }
    }

    /// Decorates a function that yields. The decorator needs a line, which [`original_line`] takes off again.
    fn make_generator(&mut self, function: &ast::StmtFunctionDef) {
        let line_start = self.text[..function.name.start().to_usize()].rfind('\n').map_or(0, |end| end + 1);
        let line = &self.text[line_start..];
        let indent = &line[..line.len() - line.trim_start().len()];
        self.edits.push((TextRange::empty(TextSize::of(&self.text[..line_start])), format!("{indent}{DECORATOR}\n")));
    }

    fn delete(&mut self, target: &'a Expr) -> String {
        match target {
            Expr::Subscript(item) => format!("_kegd_delete({})", self.place(item)),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                format!("[{}]", elts.iter().map(|target| self.delete(target)).collect::<Vec<_>>().join(", "))
            }
            // A name cannot be unbound, but it can let go of its value.
            Expr::Name(_) => format!("({} := None)", self.source(target)),
            _ => {
                self.refuse(target, "scripts cannot delete attributes".into());
                String::new()
            }
        }
    }

    /// `container[key]` as two arguments.
    fn place(&mut self, item: &'a ast::ExprSubscript) -> String {
        let key = match &*item.slice {
            Expr::Slice(slice) => {
                let bounds = [&slice.lower, &slice.upper, &slice.step];
                let bounds = bounds.map(|part| part.as_ref().map_or_else(|| "None".into(), |part| self.source(part)));
                format!("slice(({}))", bounds.join("), ("))
            }
            key => self.source(key),
        };
        format!("({}), ({key})", self.source(&item.value))
    }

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
        let lines = |text: &str| text.matches('\n').count();
        let padding = "\n".repeat(lines(&self.text[node.range()]).saturating_sub(lines(new)));
        self.edits.push((node.range(), format!("({new}{padding})")));
    }

    fn refuse(&mut self, node: &impl Ranged, message: String) {
        self.refusal.get_or_insert((node.start(), message));
    }
}

/// monty does not order sets.
fn ordering(operator: CmpOp) -> Option<&'static str> {
    match operator {
        CmpOp::Lt => Some("less"),
        CmpOp::LtE => Some("at_most"),
        CmpOp::Gt => Some("greater"),
        CmpOp::GtE => Some("at_least"),
        _ => None,
    }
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
