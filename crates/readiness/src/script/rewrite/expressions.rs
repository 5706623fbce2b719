//! Expressions: operators, calls, attributes and generators.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, CmpOp, ConversionFlag, Expr, ExprContext, Operator};
use ruff_text_size::{Ranged, TextRange, TextSize};
use value::json;

use super::names::is_among;
use super::{Rewriter, has_walrus};

/// The methods of what `_kegd_completed` gives.
const COMPLETED: &str = "bit_count bit_length center decode difference difference_update encode format format_map \
    from_bytes intersection intersection_update is_integer isprintable maketrans symmetric_difference_update to_bytes \
    translate union update";
const TYPES: &str = "bytes dict frozenset int list set str tuple";
const STATIC_METHODS: &str = "from_bytes fromhex fromkeys maketrans";
/// Types whose call has a stand-in, while their name must stay a type.
const CONVERSIONS: &str = "bytes float";
/// Built-ins that take every item, so that a list does as well as a generator.
const CONSUMERS: &str = "dict frozenset list max min set sorted sum tuple";

impl<'a> Rewriter<'a> {
    pub(super) fn expression(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) => self.name(name, &name.id),
            Expr::Attribute(attribute) if attribute.ctx == ExprContext::Load => self.attribute(attribute),
            Expr::Attribute(attribute) => {
                self.check_attribute(attribute);
                self.visit_expr(&attribute.value);
            }
            Expr::Call(call) => self.call(call),
            Expr::BinOp(it) if matches!(it.op, Operator::Add | Operator::Sub) => {
                self.operand(&it.left);
                self.operand(&it.right);
            }
            Expr::BinOp(it) if matches!(it.op, Operator::Mod | Operator::BitOr) => {
                let new = operation(it.op, &self.source(&it.left), &self.source(&it.right));
                self.replace(expr, &new);
            }
            Expr::Compare(it)
                if let ([operator], [right]) = (&*it.ops, &*it.comparators)
                    && let Some(function) = ordering(*operator)
                    && !right.is_number_literal_expr() =>
            {
                let call = format!("_kegd_{function}(({}), ({}))", self.source(&it.left), self.source(right));
                self.replace(expr, &call);
            }
            Expr::Generator(generator) => self.generator(expr, generator),
            Expr::Yield(item) => {
                let item = item.value.as_ref().map(|value| format!("({})", self.source(value))).unwrap_or_default();
                self.yields = true;
                self.replace(expr, &format!("_kegd_yield({item})"));
            }
            Expr::YieldFrom(items) => {
                let items = self.source(&items.value);
                self.yields = true;
                self.replace(expr, &format!("_kegd_yield_from(({items}))"));
            }
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn operand(&mut self, operand: &'a Expr) {
        match operand {
            Expr::NumberLiteral(_) | Expr::StringLiteral(_) | Expr::FString(_) => self.visit_expr(operand),
            Expr::BinOp(it) if matches!(it.op, Operator::Add | Operator::Sub) => self.visit_expr(operand),
            _ => self.wrap(operand, "_kegd_operand"),
        }
    }

    fn wrap(&mut self, expr: &'a Expr, function: &str) {
        let inner = self.source(expr);
        self.replace(expr, &format!("{function}(({inner}))"));
    }

    fn call(&mut self, call: &'a ast::ExprCall) {
        let builtin = self.builtin(&call.func).unwrap_or_default();
        match &*call.func {
            Expr::Attribute(method) if !self.is_unbound(method) => {
                self.check_attribute(method);
                match is_among(COMPLETED, &method.attr) {
                    true => self.wrap(&method.value, "_kegd_completed"),
                    false => self.visit_expr(&method.value),
                }
            }
            name if is_among(CONVERSIONS, builtin) => self.edits.push((name.range(), format!("_kegd_{builtin}"))),
            function => self.visit_expr(function),
        }
        if is_exception(builtin) && !call.arguments.is_empty() {
            let range = call.arguments.range();
            let arguments = self.within(range, |rewriter| rewriter.visit_arguments(&call.arguments));
            self.edits.push((range, format!("(_kegd_message{arguments})")));
        } else if let ([Expr::Generator(generator)], true) = (&*call.arguments.args, is_among(CONSUMERS, builtin)) {
            self.scopes.enter_expression(&call.arguments.args[0]);
            let list = self.list(generator);
            self.scopes.leave();
            self.replace(generator, &list);
            call.arguments.keywords.iter().for_each(|keyword| self.visit_keyword(keyword));
        } else {
            self.visit_arguments(&call.arguments);
        }
    }

    /// monty can call a built-in type's method, but not pass it on as in `key=str.lower` or `key=sizes.get`.
    fn attribute(&mut self, attribute: &'a ast::ExprAttribute) {
        self.check_attribute(attribute);
        let name = attribute.attr.as_str();
        let method =
            if is_among(COMPLETED, name) { format!("_kegd_completed(it).{name}") } else { format!("it.{name}") };
        // monty's built-in methods miscount their arguments when given an empty `**k`.
        let function = format!("lambda it, *a, **k: {method}(*a, **k) if k else {method}(*a)");
        let new = match self.is_unbound(attribute) {
            true => function,
            false => format!("_kegd_attribute(({}), '{name}', {function})", self.source(&attribute.value)),
        };
        self.replace(attribute, &new);
    }

    fn is_unbound(&self, attribute: &ast::ExprAttribute) -> bool {
        self.builtin(&attribute.value).is_some_and(|name| is_among(TYPES, name))
            && !is_among(STATIC_METHODS, &attribute.attr)
    }

    fn check_attribute(&mut self, ast::ExprAttribute { attr, .. }: &ast::ExprAttribute) {
        if attr.starts_with('_') {
            self.refuse(attr, format!("scripts cannot use `{attr}`, or any attribute that starts with `_`"));
        }
    }

    /// monty makes a list of a generator expression at once, which `next` refuses and `any` cannot cut short.
    fn generator(&mut self, whole: &Expr, generator: &'a ast::ExprGenerator) {
        if has_walrus(whole) {
            let list = self.list(generator);
            return self.replace(generator, &format!("_kegd_iterator({list})"));
        }
        let mut new = self.source(&generator.elt);
        for (depth, clause) in generator.generators.iter().rev().enumerate() {
            let list = format!("[({new}){}]", self.clause(clause, "_kegd_item,"));
            let expand = if depth == 0 { list } else { format!("_kegd_only({list})") };
            new = format!("_kegd_generator(lambda _kegd_item: {expand}, ({}))", self.source(&clause.iter));
        }
        self.replace(generator, &new);
    }

    fn list(&mut self, generator: &'a ast::ExprGenerator) -> String {
        let mut list = format!("[({})", self.source(&generator.elt));
        for clause in &generator.generators {
            let items = self.source(&clause.iter);
            list += &self.clause(clause, &items);
        }
        list + "]"
    }

    fn clause(&mut self, clause: &'a ast::Comprehension, items: &str) -> String {
        let tests: String = clause.ifs.iter().map(|test| format!(" if ({})", self.source(test))).collect();
        format!(" for {} in ({items}){tests}", self.source(&clause.target))
    }

    /// `{a + b=}` in an f-string prints its own text, which must be the text from before the rewrite.
    pub(super) fn labelled_field(&mut self, field: &'a ast::InterpolatedElement, label: &str) {
        let is_bare = field.conversion == ConversionFlag::None && field.format_spec.is_none();
        let (literal, value) = (json::to_string(&label.into()), self.source(&field.expression));
        let new = format!("{{{literal}}}{{({value}){}", if is_bare { "!r" } else { "" });
        self.edits.push((TextRange::at(field.start(), TextSize::of('{') + TextSize::of(label)), new));
        for element in field.format_spec.iter().flat_map(|spec| &spec.elements) {
            self.visit_interpolated_string_element(element);
        }
    }
}

/// `left OPERATOR right`, from the rewritten text of both sides.
pub(super) fn operation(operator: Operator, left: &str, right: &str) -> String {
    match operator {
        Operator::Mod => format!("_kegd_modulo(({left}), ({right}))"),
        Operator::BitOr => format!("_kegd_union(({left}), ({right}))"),
        Operator::Sub => format!("_kegd_operand(({left})) - _kegd_operand(({right}))"),
        _ => format!("({left}) {} ({right})", operator.as_str()),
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

fn is_exception(builtin: &str) -> bool {
    builtin.ends_with("Error") || is_among("BaseException Exception StopIteration SystemExit", builtin)
}
