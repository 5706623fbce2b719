//! Statements: `del`, assignments that monty lacks, and functions that yield.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Operator, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::expressions::operation;
use super::{DECORATOR, Rewriter};

impl<'a> Rewriter<'a> {
    pub(super) fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Import(_) | Stmt::ImportFrom(_) => self.refuse(statement, "scripts cannot import modules"),
            Stmt::FunctionDef(function) if function.is_async => self.refuse(statement, "scripts cannot use async"),
            Stmt::Match(_) => self.refuse(statement, "scripts cannot use `match`; write `if` and `elif`"),
            Stmt::ClassDef(class) if !class.bases().is_empty() => {
                self.refuse(&class.name, "a class in a script cannot inherit; raise a built-in exception instead");
            }
            Stmt::ClassDef(class) => {
                self.scopes.enter_class(class);
                class.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
                self.visit_body(&class.body);
                self.scopes.leave();
            }
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::For(it) if self.is_traced => {
                let items = self.source(&it.iter);
                self.replace(&*it.iter, &format!("(lambda: [*({items})])()"));
                self.visit_expr(&it.target);
                it.body.iter().chain(&it.orelse).for_each(|statement| self.visit_stmt(statement));
            }
            Stmt::Global(global) => global.names.iter().for_each(|name| self.name(name, name)),
            Stmt::Assert(ast::StmtAssert { test, msg: Some(message), .. }) => {
                self.visit_expr(test);
                let text = self.source(message);
                self.replace(&**message, &format!("_kegd_message(({text}))"));
            }
            Stmt::Delete(delete) => {
                let steps: Vec<_> = delete.targets.iter().map(|target| self.delete(target)).collect();
                self.replace(statement, &steps.join(", "));
            }
            Stmt::Assign(assign) if !assign.targets.iter().all(is_assignable) => self.assign(assign),
            Stmt::AugAssign(assign) => self.assign_in_place(assign),
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn function(&mut self, function: &'a ast::StmtFunctionDef) {
        function.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
        if !function.name.ends_with("__") {
            self.name(&function.name, &function.name);
        }
        self.visit_parameters(&function.parameters);
        let outer = std::mem::take(&mut self.yields);
        self.scopes.enter_function(function);
        self.visit_body(&function.body);
        self.scopes.leave();
        if std::mem::replace(&mut self.yields, outer) {
            let line_start = self.text[..function.name.start().to_usize()].rfind('\n').map_or(0, |end| end + 1);
            let line = &self.text[line_start..];
            let indent = &line[..line.len() - line.trim_start().len()];
            let place = TextRange::empty(TextSize::of(&self.text[..line_start]));
            self.edits.push((place, format!("{indent}{DECORATOR}\n")));
        }
    }

    /// Unpacks into spare names, and then stores each of them.
    fn assign(&mut self, assign: &'a ast::StmtAssign) {
        let mut stores = Vec::new();
        let patterns: String = assign.targets.iter().map(|target| self.pattern(target, &mut stores) + " = ").collect();
        stores.insert(0, format!("{patterns}({})", self.source(&assign.value)));
        self.replace_with_statements(assign, &stores);
    }

    fn pattern(&mut self, target: &'a Expr, stores: &mut Vec<String>) -> String {
        if let Some(parts) = unpacked(target) {
            return format!("[{}]", parts.iter().map(|part| self.pattern(part, stores)).collect::<Vec<_>>().join(", "));
        }
        let spare = format!("_kegd_part{}", stores.len());
        match target {
            Expr::Starred(rest) => return format!("*{}", self.pattern(&rest.value, stores)),
            Expr::Subscript(item) => stores.push(format!("_kegd_assign({}, {spare})", self.place(item).join(", "))),
            _ => stores.push(format!("({}) = {spare}", self.source(target))),
        }
        spare
    }

    fn assign_in_place(&mut self, assign: &'a ast::StmtAugAssign) {
        let value = self.source(&assign.value);
        let new = |old: &str| match assign.op {
            Operator::Add => format!("_kegd_add_to({old}, ({value}))"),
            Operator::BitOr => format!("_kegd_update({old}, ({value}))"),
            operator => format!("_kegd_in_place({old}, {})", operation(operator, old, &value)),
        };
        let statement = match &*assign.target {
            Expr::Subscript(item) => {
                let [container, key] = self.place(item);
                format!("_kegd_assign(_kegd_in := {container}, _kegd_at := {key}, {})", new("_kegd_in[_kegd_at]"))
            }
            target => {
                let target = format!("({})", self.source(target));
                format!("{target} = {}", new(&target))
            }
        };
        self.replace_with_statements(assign, &[statement]);
    }

    fn delete(&mut self, target: &'a Expr) -> String {
        if let Some(parts) = unpacked(target) {
            return format!("[{}]", parts.iter().map(|part| self.delete(part)).collect::<Vec<_>>().join(", "));
        }
        match target {
            Expr::Subscript(item) => format!("_kegd_delete({})", self.place(item).join(", ")),
            // A name cannot be unbound, but it can let go of its value.
            Expr::Name(_) => format!("({} := None)", self.source(target)),
            _ => {
                self.refuse(target, "scripts cannot delete attributes");
                String::new()
            }
        }
    }

    /// The two parts of `container[key]`, each in brackets.
    fn place(&mut self, item: &'a ast::ExprSubscript) -> [String; 2] {
        let key = match &*item.slice {
            Expr::Slice(slice) => {
                let bounds = [&slice.lower, &slice.upper, &slice.step];
                let bounds = bounds.map(|part| part.as_ref().map_or_else(|| "None".into(), |part| self.source(part)));
                format!("_kegd_slice(({}))", bounds.join("), ("))
            }
            key => self.source(key),
        };
        [self.source(&item.value), key].map(|part| format!("({part})"))
    }
}

/// monty unpacks only into names, and assigns to no slice.
fn is_assignable(target: &Expr) -> bool {
    match target {
        Expr::Subscript(item) => !item.slice.is_slice_expr(),
        _ => target.is_attribute_expr() || has_only_names(target),
    }
}

fn has_only_names(target: &Expr) -> bool {
    match target {
        Expr::Starred(rest) => rest.value.is_name_expr(),
        _ => unpacked(target).map_or(target.is_name_expr(), |parts| parts.iter().all(has_only_names)),
    }
}

fn unpacked(target: &Expr) -> Option<&[Expr]> {
    match target {
        Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => Some(elts),
        _ => None,
    }
}
