//! Expressions, with Jinja's precedence: `~` binds between `+` and `*`, `**` to the left, and filters tightest.

use value::{Text, Value};

use super::ast::{Apply, Arguments, Arithmetic, At, Attribute, Comparison, Expr, Foreign, Kind};
use super::lexer::Lexeme;
use super::parser::Parser;
use super::{Parsed, SyntaxError};
use crate::render::mutation::is_mutator;
use crate::{PluginKind, filters, operations, predicates};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Or,
    And,
    Not,
    Compare,
    Sum,
    Concat,
    Product,
    Power,
    Unary,
}

impl Parser<'_> {
    /// An expression, or several with commas between them.
    pub(super) fn tuple(&mut self) -> Parsed<Expr> {
        self.tuple_of(Self::expression)
    }

    pub(super) fn tuple_of(&mut self, item: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        if self.ends_tuple() {
            return Err(self.error(format!("Expected an expression, got '{}'", self.found())));
        }
        let first = item(self)?;
        if self.word() != "," {
            return Ok(first);
        }
        let (start, mut items) = (first.at, vec![first]);
        while self.eat(",") && !self.ends_tuple() {
            items.push(item(self)?);
        }
        Ok(Expr { kind: sequence(items, Value::Tuple, Kind::Tuple), at: self.since(start) })
    }

    pub(super) fn ends_tuple(&self) -> bool {
        matches!(self.peek().lexeme, Lexeme::VariableEnd | Lexeme::BlockEnd | Lexeme::End) || self.word() == ")"
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(Self::choice)
    }

    pub(super) fn or_expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| parser.binary(Level::Or))
    }

    fn choice(&mut self) -> Parsed<Expr> {
        let first_foreign = self.tree.foreign.len();
        let mut value = self.binary(Level::Or)?;
        while self.eat("if") {
            let test = self.beside(|parser| parser.binary(Level::Or))?;
            let otherwise = if self.eat("else") { Some(Box::new(self.nested(Self::choice)?)) } else { None };
            self.tree.foreign[first_foreign..].iter_mut().for_each(|foreign| foreign.conditional = true);
            value = self.node(value.at, Kind::Choice(Box::new([test, value]), otherwise))?;
        }
        Ok(value)
    }

    fn node(&mut self, start: At, kind: Kind) -> Parsed<Expr> {
        self.grow()?;
        Ok(Expr { kind, at: self.since(start) })
    }

    /// An expression of the operators that bind at least as tightly as `lowest`.
    fn binary(&mut self, lowest: Level) -> Parsed<Expr> {
        let start = self.peek().at;
        let mut left = if lowest <= Level::Not && self.eat("not") {
            let operand = self.nested(|parser| parser.binary(Level::Not))?;
            self.node(start, Kind::Not(Box::new(operand)))?
        } else {
            self.unary(true)?
        };
        while self.level().is_some_and(|level| level >= lowest) {
            let kind = self.operation(left)?;
            left = self.node(start, kind)?;
        }
        Ok(left)
    }

    fn level(&self) -> Option<Level> {
        Some(match self.word() {
            "or" => Level::Or,
            "and" => Level::And,
            "+" | "-" => Level::Sum,
            "~" => Level::Concat,
            "*" | "/" | "//" | "%" => Level::Product,
            "**" => Level::Power,
            _ => return self.comparison().map(|_| Level::Compare),
        })
    }

    fn comparison(&self) -> Option<Comparison> {
        Some(match self.word() {
            "==" => Comparison::Equal,
            "!=" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::LessOrEqual,
            ">" => Comparison::Greater,
            ">=" => Comparison::GreaterOrEqual,
            "in" => Comparison::In,
            "not" if self.word_at(1) == "in" => Comparison::NotIn,
            _ => return None,
        })
    }

    /// Reads an operator and what follows it.
    fn operand(&mut self, lowest: Level) -> Parsed<Expr> {
        self.eat("not");
        self.advance();
        self.beside(|parser| parser.binary(lowest))
    }

    fn operation(&mut self, left: Expr) -> Parsed<Kind> {
        let (operator, right) = match self.word() {
            "or" => return Ok(Kind::Or(Box::new([left, self.operand(Level::And)?]))),
            "and" => return Ok(Kind::And(Box::new([left, self.operand(Level::Not)?]))),
            "+" => (Arithmetic::Add, Level::Concat),
            "-" => (Arithmetic::Subtract, Level::Concat),
            "*" => (Arithmetic::Multiply, Level::Power),
            "/" => (Arithmetic::Divide, Level::Power),
            "//" => (Arithmetic::FloorDivide, Level::Power),
            "%" => (Arithmetic::Modulo, Level::Power),
            "**" => (Arithmetic::Power, Level::Unary),
            "~" => {
                let mut parts = vec![left];
                while self.word() == "~" {
                    parts.push(self.operand(Level::Product)?);
                }
                return Ok(Kind::Concat(parts));
            }
            _ => {
                let mut chain = Vec::new();
                while let Some(comparison) = self.comparison() {
                    chain.push((comparison, self.operand(Level::Sum)?));
                }
                return Ok(Kind::Compare(Box::new(left), chain));
            }
        };
        Ok(Kind::Arithmetic(operator, Box::new([left, self.operand(right)?])))
    }

    fn unary(&mut self, with_filters: bool) -> Parsed<Expr> {
        let start = self.peek().at;
        let mut value = match self.word() {
            sign @ ("-" | "+") => {
                self.advance();
                let operand = Box::new(self.nested(|parser| parser.unary(false))?);
                self.node(start, if sign == "-" { Kind::Negative(operand) } else { Kind::Positive(operand) })?
            }
            _ => self.postfix()?,
        };
        if !with_filters {
            return Ok(value);
        }
        loop {
            value = match self.word() {
                "|" => self.expect_word("|").and_then(|()| self.filter(value))?,
                "is" => self.test(value)?,
                "(" => self.call(value)?,
                _ => return Ok(value),
            };
        }
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let start = self.peek().at;
        let mut value = Expr { kind: self.primary()?, at: self.since(start) };
        loop {
            value = match self.word() {
                "." => self.attribute(value)?,
                "[" => self.subscript(value)?,
                "(" => self.call(value)?,
                _ => return Ok(value),
            };
        }
    }

    fn primary(&mut self) -> Parsed<Kind> {
        let token = self.peek();
        match (token.lexeme, self.word()) {
            (Lexeme::String | Lexeme::RawString, _) => return Ok(Kind::Const(self.strings()?)),
            (Lexeme::Name | Lexeme::Integer | Lexeme::Float, _) | (_, "(" | "[" | "{") => self.advance(),
            _ => return Err(self.error(format!("unexpected '{}'", self.found()))),
        };
        match self.spelling(token) {
            "true" | "True" => Ok(Kind::Const(Value::Bool(true))),
            "false" | "False" => Ok(Kind::Const(Value::Bool(false))),
            "none" | "None" => Ok(Kind::Const(Value::None)),
            "(" if self.eat(")") => Ok(Kind::Const(Value::tuple([]))),
            "(" => self.tuple().and_then(|inner| self.expect_word(")").map(|()| inner.kind)),
            "[" => Ok(sequence(self.separated("]", Self::expression)?, Value::List, Kind::List)),
            "{" => self.separated("}", Self::pair).map(dictionary),
            name if token.lexeme == Lexeme::Name => {
                let name = Text::from(name);
                let slot = self.scopes.load(&name, token.at);
                Ok(Kind::Name(name, slot))
            }
            _ => self.number(token).map(Kind::Const),
        }
    }

    fn pair(&mut self) -> Parsed<(Expr, Expr)> {
        let key = self.expression()?;
        self.expect_word(":")?;
        Ok((key, self.expression()?))
    }

    /// Items up to and with `close`; a last comma is allowed.
    fn separated<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.word() != close {
                self.expect_word(",")?;
            }
        }
        self.grow()?;
        Ok(items)
    }

    fn attribute(&mut self, owner: Expr) -> Parsed<Expr> {
        self.advance();
        let (start, token) = (owner.at, self.advance());
        let kind = match token.lexeme {
            Lexeme::Name => {
                let name = Text::from(self.spelling(token));
                self.tree.mutates |= is_mutator(&name);
                let shadows_key = operations::is_mapping_attribute(&name);
                Kind::Attribute(Box::new(owner), Attribute { name, shadows_key })
            }
            Lexeme::Integer => {
                Kind::Item(Box::new([owner, Expr { kind: Kind::Const(self.number(token)?), at: token.at }]))
            }
            _ => return Err(SyntaxError::new("expected name or number", token.at)),
        };
        self.node(start, kind)
    }

    fn subscript(&mut self, owner: Expr) -> Parsed<Expr> {
        let (start, open) = (owner.at, self.advance().at);
        let mut parts = [None, None, None];
        let mut colons = 0;
        loop {
            if !matches!(self.word(), ":" | "]") {
                parts[colons] = Some(self.tuple()?);
            }
            if colons == 2 || !self.eat(":") {
                break;
            }
            colons += 1;
        }
        self.expect_word("]")?;
        let kind = match (colons, parts) {
            (0, [Some(key), ..]) => Kind::Item(Box::new([owner, key])),
            (0, _) => Kind::Item(Box::new([owner, Expr { kind: Kind::Const(Value::tuple([])), at: open }])),
            (_, parts) => Kind::Slice(Box::new(owner), Box::new(parts)),
        };
        self.node(start, kind)
    }

    fn call(&mut self, callee: Expr) -> Parsed<Expr> {
        let (start, arguments) = (callee.at, self.arguments()?);
        self.node(start, Kind::Call(Box::new(callee), Box::new(arguments)))
    }

    fn arguments(&mut self) -> Parsed<Arguments> {
        let mut arguments = Arguments::default();
        if self.eat("(") {
            self.separated(")", |parser| parser.argument(&mut arguments))?;
        }
        Ok(arguments)
    }

    fn argument(&mut self, arguments: &mut Arguments) -> Parsed<()> {
        let misplaced = self.error("invalid syntax for function call expression");
        if arguments.double_splat.is_some() {
            return Err(misplaced);
        } else if self.eat("**") {
            arguments.double_splat = Some(Box::new(self.expression()?));
        } else if self.peek().lexeme == Lexeme::Name && self.word_at(1) == "=" {
            let (name, at) = self.name()?;
            if arguments.named.iter().any(|(earlier, _)| *earlier == name) {
                return Err(SyntaxError::new(format!("keyword argument repeated: {name}"), at));
            }
            self.advance();
            arguments.named.push((name, self.expression()?));
        } else if arguments.splat.is_none() && self.eat("*") {
            arguments.splat = Some(Box::new(self.expression()?));
        } else if arguments.splat.is_none() && arguments.named.is_empty() {
            arguments.positional.push(self.expression()?);
        } else {
            return Err(misplaced);
        }
        Ok(())
    }

    /// The filter whose name comes next, applied to `input`.
    pub(super) fn filter(&mut self, input: Expr) -> Parsed<Expr> {
        let (name, name_at) = self.dotted_name()?;
        let builtin = filters::find(&name, self.grammar.stock);
        // YAML marks an object that occurs twice. A variable never holds one, but what an expression builds may.
        let dumps_yaml = builtin.is_some_and(|filter| matches!(filter.names[0], "to_yaml" | "to_nice_yaml"));
        self.tree.mutates |= dumps_yaml && !self.is_part_of_variable(&input);
        self.note_if_foreign(builtin.is_none(), PluginKind::Filter, &name, name_at);
        let (start, arguments) = (input.at, self.arguments()?);
        self.node(start, Kind::Filter(Box::new(Apply { name, name_at, builtin, input, arguments })))
    }

    fn is_part_of_variable(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Name(name, _) => !self.scopes.is_assigned(name),
            Kind::Attribute(owner, _) => self.is_part_of_variable(owner),
            Kind::Item(pair) => self.is_part_of_variable(&pair[0]),
            _ => false,
        }
    }

    fn test(&mut self, input: Expr) -> Parsed<Expr> {
        self.advance();
        let negated = self.eat("not");
        let (name, name_at) = self.dotted_name()?;
        let builtin = predicates::find(&name, self.grammar.stock);
        self.note_if_foreign(builtin.is_none(), PluginKind::Test, &name, name_at);
        let arguments = match (self.peek().lexeme, self.word()) {
            (_, "is") => return Err(self.error("You cannot chain multiple tests with is")),
            (_, "else" | "or" | "and") => Arguments::default(),
            (Lexeme::Name | Lexeme::String | Lexeme::RawString | Lexeme::Integer | Lexeme::Float, _)
            | (_, "[" | "{") => Arguments { positional: vec![self.beside(Self::postfix)?], ..Arguments::default() },
            _ => self.arguments()?,
        };
        let start = input.at;
        let test = self.node(start, Kind::Test(Box::new(Apply { name, name_at, builtin, input, arguments })))?;
        if negated { self.node(start, Kind::Not(Box::new(test))) } else { Ok(test) }
    }

    fn dotted_name(&mut self) -> Parsed<(Text, At)> {
        let (mut name, start) = self.name()?;
        while self.eat(".") {
            name = format!("{name}.{}", self.name()?.0).into();
        }
        Ok((name, self.since(start)))
    }

    fn note_if_foreign(&mut self, foreign: bool, kind: PluginKind, name: &Text, at: At) {
        if foreign {
            self.tree.foreign.push(Foreign { kind, name: name.clone(), at, conditional: self.scopes.conditional });
        }
    }
}

fn constant(expr: &Expr) -> Option<Value> {
    if let Kind::Const(value) = &expr.kind { Some(value.clone()) } else { None }
}

fn sequence(items: Vec<Expr>, fixed: fn(value::List) -> Value, computed: fn(Vec<Expr>) -> Kind) -> Kind {
    match items.iter().map(constant).collect::<Option<value::List>>() {
        Some(values) => Kind::Const(fixed(values)),
        None => computed(items),
    }
}

fn dictionary(pairs: Vec<(Expr, Expr)>) -> Kind {
    let entry = |(key, value): &(Expr, Expr)| Some((constant(key).filter(Value::is_hashable)?, constant(value)?));
    match pairs.iter().map(entry).collect::<Option<Value>>() {
        Some(map) => Kind::Const(map),
        None => Kind::Dict(pairs),
    }
}
