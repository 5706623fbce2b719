//! Everything between `{%` and `%}`.

use std::sync::Arc;

use value::Text;

use super::ast::{At, Block, Expr, For, Kind, Load, LoopFilter, Macro, Parameter, Scope, Stmt, Target};
use super::lexer::Lexeme;
use super::literals::normalize_newlines;
use super::parser::Parser;
use super::{Parsed, SyntaxError};

/// The left side of an assignment, read before it is known which frame it binds in.
enum Pattern {
    Name(Text, At),
    Unpack(Vec<Pattern>, At),
    Attribute(Text, Text, At),
}

impl Parser<'_> {
    /// Statements up to a tag that starts with one of `ends`, whose name is left unread.
    pub(super) fn body(&mut self, ends: &[&str]) -> Parsed<Vec<Stmt>> {
        let mut body = Vec::new();
        loop {
            let token = self.advance();
            match token.lexeme {
                Lexeme::Text => {
                    body.push(Stmt::Text(normalize_newlines(self.spelling(token), &self.syntax.newline).into()));
                }
                Lexeme::VariableStart => {
                    body.push(Stmt::Print(self.tuple()?));
                    self.expect(Lexeme::VariableEnd)?;
                }
                Lexeme::BlockStart if ends.contains(&self.word()) => return Ok(body),
                Lexeme::BlockStart => {
                    self.nested(|parser| parser.statement(&mut body, ends))?;
                    self.expect(Lexeme::BlockEnd)?;
                }
                _ if ends.is_empty() => return Ok(body),
                _ => return Err(self.error(format!("Unexpected end of template.{}", looking_for(ends)))),
            }
        }
    }

    /// The rest of an opening tag, and the statements after it.
    fn inner_body(&mut self, ends: &[&str]) -> Parsed<Vec<Stmt>> {
        self.eat(":");
        self.expect(Lexeme::BlockEnd)?;
        self.body(ends)
    }

    fn closed_body(&mut self, end: &str) -> Parsed<Vec<Stmt>> {
        let body = self.inner_body(&[end])?;
        self.advance();
        Ok(body)
    }

    fn statement(&mut self, body: &mut Vec<Stmt>, ends: &[&str]) -> Parsed<()> {
        if self.peek().lexeme != Lexeme::Name {
            return Err(self.error("tag name expected"));
        }
        let token = self.advance();
        let rule: fn(&mut Self) -> Parsed<Stmt> = match self.spelling(token) {
            "if" => Self::if_statement,
            "for" => Self::for_statement,
            "set" => Self::set,
            "filter" => |parser| parser.capture(None),
            "with" => Self::with,
            "autoescape" => Self::autoescape,
            "macro" => Self::macro_statement,
            "call" => Self::call_block,
            "block" => Self::block,
            "extends" => Self::extends,
            "include" => Self::include,
            "import" => Self::import,
            "from" => Self::import_names,
            "print" => return self.print(body),
            "do" if self.grammar.do_statement => |parser| Ok(Stmt::Do(parser.tuple()?)),
            tag @ ("break" | "continue") if self.grammar.loop_controls && self.loops == 0 => {
                return Err(SyntaxError::new(format!("'{tag}' outside loop"), token.at));
            }
            "break" if self.grammar.loop_controls => |_| Ok(Stmt::Break),
            "continue" if self.grammar.loop_controls => |_| Ok(Stmt::Continue),
            tag => {
                let advice = match tag {
                    "do" => " It needs jinja2.ext.do in jinja2_extensions.".to_owned(),
                    "break" | "continue" => " It needs jinja2.ext.loopcontrols in jinja2_extensions.".to_owned(),
                    _ => looking_for(ends),
                };
                return Err(SyntaxError::new(format!("Encountered unknown tag '{tag}'.{advice}"), token.at));
            }
        };
        body.push(rule(self)?);
        Ok(())
    }

    fn print(&mut self, body: &mut Vec<Stmt>) -> Parsed<()> {
        let first = body.len();
        while self.peek().lexeme != Lexeme::BlockEnd {
            if body.len() > first {
                self.expect_word(",")?;
            }
            body.push(Stmt::Print(self.expression()?));
        }
        Ok(())
    }

    fn if_statement(&mut self) -> Parsed<Stmt> {
        let conditional = std::mem::replace(&mut self.scopes.conditional, true);
        let mut branches = Vec::new();
        let otherwise = loop {
            let test = self.tuple_of(Self::or_expression)?;
            branches.push((test, self.inner_body(&["elif", "else", "endif"])?));
            let token = self.advance();
            match self.spelling(token) {
                "elif" => {}
                "else" => break self.closed_body("endif")?,
                _ => break Vec::new(),
            }
        };
        self.scopes.conditional = conditional;
        Ok(Stmt::If { branches, otherwise })
    }

    fn for_statement(&mut self) -> Parsed<Stmt> {
        let pattern = self.pattern(false)?;
        self.expect_word("in")?;
        let items = self.tuple_of(Self::or_expression)?;
        let first_slot = self.scopes.slots;
        let mut filter = None;
        if self.eat("if") {
            let outer = self.scopes.enter();
            let (target, test) = (self.bind(&pattern, true)?, self.expression()?);
            filter = Some(LoopFilter { frame: self.scopes.leave(outer), target, test });
        }
        let recursive = self.eat("recursive");

        let outer = self.scopes.enter();
        self.scopes.implicit("loop");
        self.loops += 1;
        let target = self.bind(&pattern, true)?;
        let body = self.inner_body(&["endfor", "else"])?;
        self.loops -= 1;
        let scope = Scope { frame: self.scopes.leave(outer), body };

        let token = self.advance();
        let otherwise = if self.spelling(token) == "else" { Some(self.scope("endfor")?) } else { None };
        let slots = first_slot..self.scopes.slots;
        Ok(Stmt::For(Arc::new(For { target, items, filter, recursive, scope, otherwise, slots })))
    }

    fn scope(&mut self, end: &str) -> Parsed<Scope> {
        let outer = self.scopes.enter();
        let body = self.closed_body(end)?;
        Ok(Scope { frame: self.scopes.leave(outer), body })
    }

    fn set(&mut self) -> Parsed<Stmt> {
        let pattern = self.pattern(true)?;
        if self.eat("=") {
            let value = self.tuple()?;
            return Ok(Stmt::Set { target: self.bind(&pattern, false)?, value });
        }
        let target = self.bind(&pattern, false)?;
        self.capture(Some(target))
    }

    fn capture(&mut self, target: Option<Target>) -> Parsed<Stmt> {
        let outer = self.scopes.enter();
        let mut value = Expr { kind: Kind::Captured, at: self.peek().at };
        if target.is_none() {
            value = self.filter(value)?;
        }
        while self.eat("|") {
            value = self.filter(value)?;
        }
        let body = self.closed_body(if target.is_some() { "endset" } else { "endfilter" })?;
        Ok(Stmt::Capture { target, scope: Scope { frame: self.scopes.leave(outer), body }, value })
    }

    fn with(&mut self) -> Parsed<Stmt> {
        let mut pairs = Vec::new();
        while self.peek().lexeme != Lexeme::BlockEnd {
            if !pairs.is_empty() {
                self.expect_word(",")?;
            }
            let pattern = self.pattern(false)?;
            self.expect_word("=")?;
            pairs.push((pattern, self.expression()?));
        }
        let outer = self.scopes.enter();
        let bindings =
            pairs.into_iter().map(|(pattern, value)| Ok((self.bind(&pattern, true)?, value))).collect::<Parsed<_>>()?;
        let body = self.closed_body("endwith")?;
        Ok(Stmt::With { bindings, scope: Scope { frame: self.scopes.leave(outer), body } })
    }

    fn autoescape(&mut self) -> Parsed<Stmt> {
        Ok(Stmt::Autoescape { enabled: self.expression()?, scope: self.scope("endautoescape")? })
    }

    fn macro_statement(&mut self) -> Parsed<Stmt> {
        let (name, at) = self.name()?;
        let slot = self.scopes.store(&name, at);
        let first_slot = self.scopes.slots;
        let outer = self.scopes.enter();
        let parameters = self.signature()?;
        let body = self.macro_body("endmacro")?;
        let scope = Scope { frame: self.scopes.leave(outer), body };
        let slots = first_slot..self.scopes.slots;
        Ok(Stmt::Macro { slot, definition: Arc::new(Macro { name, parameters, scope, slots }) })
    }

    fn call_block(&mut self) -> Parsed<Stmt> {
        let (first_slot, enclosing) = (self.scopes.slots, self.scopes.current);
        let outer = self.scopes.enter();
        let parameters = if self.word() == "(" { self.signature()? } else { Vec::new() };
        // The call stands between the caller's parameters and its body, but belongs to the frame outside.
        let frame = std::mem::replace(&mut self.scopes.current, enclosing);
        let call = self.expression()?;
        self.scopes.current = frame;
        if !matches!(call.kind, Kind::Call(..)) {
            return Err(SyntaxError::new("expected call", call.at));
        }
        let body = self.macro_body("endcall")?;
        let scope = Scope { frame: self.scopes.leave(outer), body };
        let slots = first_slot..self.scopes.slots;
        Ok(Stmt::CallBlock { call, caller: Arc::new(Macro { name: Text::from("caller"), parameters, scope, slots }) })
    }

    fn signature(&mut self) -> Parsed<Vec<Parameter>> {
        self.expect_word("(")?;
        let mut parameters: Vec<Parameter> = Vec::new();
        while !self.eat(")") {
            if !parameters.is_empty() {
                self.expect_word(",")?;
            }
            let (name, at) = self.name()?;
            let slot = self.scopes.parameter(&name, at);
            if parameters.iter().any(|parameter| parameter.slot == slot) {
                return Err(SyntaxError::new(format!("duplicate argument '{name}'"), at));
            }
            let default = if self.eat("=") { Some(self.expression()?) } else { None };
            if default.is_none() && parameters.last().is_some_and(|last| last.default.is_some()) {
                return Err(SyntaxError::new("non-default argument follows default argument", at));
            }
            parameters.push(Parameter { name, slot, default });
        }
        Ok(parameters)
    }

    fn macro_body(&mut self, end: &str) -> Parsed<Vec<Stmt>> {
        for name in ["caller", "varargs", "kwargs"] {
            self.scopes.implicit(name);
        }
        let loops = std::mem::take(&mut self.loops);
        let body = self.closed_body(end);
        self.loops = loops;
        body
    }

    fn block(&mut self) -> Parsed<Stmt> {
        let (name, at) = self.name()?;
        let (scoped, required) = (self.eat("scoped"), self.eat("required"));
        let outer = self.scopes.enter_isolated();
        self.scopes.implicit("super");
        let loops = std::mem::take(&mut self.loops);
        let body = self.closed_body("endblock")?;
        self.loops = loops;
        let scope = Scope { frame: self.scopes.leave(outer), body };
        self.eat(&name);
        if required && !scope.body.iter().all(|stmt| matches!(stmt, Stmt::Text(text) if text.trim().is_empty())) {
            return Err(SyntaxError::new("Required blocks can only contain comments or whitespace", at));
        }
        if self.tree.blocks.iter().any(|block| block.name == name) {
            return Err(SyntaxError::new(format!("block '{name}' defined twice"), at));
        }
        let block = Arc::new(Block { name, scoped, required, scope, at });
        self.tree.blocks.push(block.clone());
        Ok(Stmt::Block { block, frame: self.scopes.current })
    }

    fn extends(&mut self) -> Parsed<Stmt> {
        if self.scopes.current != super::ast::ROOT {
            return Err(self.error("cannot use extend from a non top-level scope"));
        }
        Ok(Stmt::Extends(self.expression()?))
    }

    fn include(&mut self) -> Parsed<Stmt> {
        let name = self.expression()?;
        let ignore_missing = self.eat_pair("ignore", "missing");
        let with_context = self.context_choice().unwrap_or(true);
        Ok(Stmt::Include { source: Load { name, with_context, frame: self.scopes.current }, ignore_missing })
    }

    fn import(&mut self) -> Parsed<Stmt> {
        let name = self.expression()?;
        self.expect_word("as")?;
        let (alias, at) = self.name()?;
        let with_context = self.context_choice().unwrap_or(false);
        let source = Load { name, with_context, frame: self.scopes.current };
        Ok(Stmt::Import { source, slot: self.scopes.store(&alias, at) })
    }

    fn import_names(&mut self) -> Parsed<Stmt> {
        let name = self.expression()?;
        self.expect_word("import")?;
        let mut names = Vec::new();
        let with_context = loop {
            if let Some(choice) = self.context_choice() {
                break choice;
            }
            let (exported, at) = self.name()?;
            if exported.starts_with('_') {
                return Err(SyntaxError::new("names starting with an underline can not be imported", at));
            }
            let (alias, at) = if self.eat("as") { self.name()? } else { (exported.clone(), at) };
            names.push((exported, self.scopes.store(&alias, at)));
            if !self.eat(",") {
                break self.context_choice().unwrap_or(false);
            }
        };
        Ok(Stmt::FromImport { source: Load { name, with_context, frame: self.scopes.current }, names })
    }

    fn context_choice(&mut self) -> Option<bool> {
        if self.eat_pair("with", "context") { Some(true) } else { self.eat_pair("without", "context").then_some(false) }
    }

    fn pattern(&mut self, attributes: bool) -> Parsed<Pattern> {
        let start = self.peek().at;
        let first = self.simple_pattern(attributes)?;
        if self.word() != "," {
            return Ok(first);
        }
        let mut patterns = vec![first];
        while self.eat(",") && !self.ends_tuple() {
            patterns.push(self.simple_pattern(attributes)?);
        }
        Ok(Pattern::Unpack(patterns, self.since(start)))
    }

    fn simple_pattern(&mut self, attributes: bool) -> Parsed<Pattern> {
        if self.eat("(") {
            let pattern = self.nested(|parser| parser.pattern(false))?;
            self.expect_word(")")?;
            return Ok(pattern);
        }
        let (name, at) = self.name()?;
        if matches!(&*name, "true" | "false" | "none" | "True" | "False" | "None") {
            return Err(SyntaxError::new("can't assign to 'const'", at));
        }
        if attributes && self.eat(".") {
            return Ok(Pattern::Attribute(name, self.name()?.0, self.since(at)));
        }
        Ok(Pattern::Name(name, at))
    }

    fn bind(&mut self, pattern: &Pattern, parameter: bool) -> Parsed<Target> {
        Ok(match pattern {
            Pattern::Name(name, at) if self.loops > 0 && &**name == "loop" => {
                return Err(SyntaxError::new("Can't assign to special loop variable in for-loop target", *at));
            }
            Pattern::Name(name, at) if parameter => Target::Slot(self.scopes.parameter(name, *at)),
            Pattern::Name(name, at) => Target::Slot(self.scopes.store(name, *at)),
            Pattern::Unpack(patterns, at) => Target::Unpack(
                patterns.iter().map(|pattern| self.bind(pattern, parameter)).collect::<Parsed<_>>()?,
                *at,
            ),
            Pattern::Attribute(namespace, name, at) => {
                Target::Attribute { namespace: self.scopes.load(namespace, *at), name: name.clone(), at: *at }
            }
        })
    }
}

fn looking_for(ends: &[&str]) -> String {
    match ends {
        [] => String::new(),
        _ => format!(" Jinja was looking for the following tags: '{}'.", ends.join("' or '")),
    }
}
