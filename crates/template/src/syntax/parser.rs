//! The parser's state, its token stream and its two entry points.

use value::Text;

use super::ast::{At, Stmt, Tree};
use super::lexer::{Lexeme, Token, tokenize, tokenize_expression};
use super::scopes::Scopes;
use super::{Parsed, Syntax, SyntaxError};
use crate::limits;

/// What decides a tree besides its text and delimiters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Grammar {
    /// Jinja's own filters and tests only.
    pub(crate) stock: bool,
    /// Backslashes in strings between `{{` and `}}` are literal.
    pub(crate) raw_strings: bool,
    pub(crate) do_statement: bool,
    pub(crate) loop_controls: bool,
}

pub(crate) fn parse_template(text: &str, start: usize, syntax: &Syntax, grammar: Grammar) -> Parsed<Tree> {
    check_size(text)?;
    syntax.check()?;
    let mut parser = Parser::new(text, tokenize(text, start, syntax, grammar.raw_strings)?, syntax, grammar);
    let body = parser.body(&[])?;
    Ok(parser.finish(body))
}

/// A tree that prints the one expression in `text`.
pub(crate) fn parse_expression(text: &str, grammar: Grammar) -> Parsed<Tree> {
    check_size(text)?;
    let syntax = Syntax::default();
    let mut parser = Parser::new(text, tokenize_expression(text, grammar.raw_strings)?, &syntax, grammar);
    let expression = parser.tuple()?;
    parser.expect(Lexeme::End)?;
    Ok(parser.finish(vec![Stmt::Print(expression)]))
}

fn check_size(text: &str) -> Parsed<()> {
    if text.len() > limits::TEMPLATE_BYTES {
        let message = format!("the template is larger than the limit of {} MiB", limits::TEMPLATE_BYTES >> 20);
        return Err(SyntaxError::new(message, At::default()));
    }
    Ok(())
}

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    position: usize,
    pub(super) syntax: &'a Syntax,
    pub(super) grammar: Grammar,
    pub(super) scopes: Scopes,
    pub(super) tree: Tree,
    /// How many loops of the current macro or template enclose this point.
    pub(super) loops: usize,
    nesting: usize,
    /// An upper bound on the height of the expression being read. Chains such as `a + b + c` grow it too.
    height: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, tokens: Vec<Token>, syntax: &'a Syntax, grammar: Grammar) -> Self {
        let (scopes, tree) = (Scopes::new(), Tree::default());
        Self { text, tokens, position: 0, syntax, grammar, scopes, tree, loops: 0, nesting: 0, height: 0 }
    }

    fn finish(self, body: Vec<Stmt>) -> Tree {
        Tree { body, slots: self.scopes.slots, frames: self.scopes.finish(), ..self.tree }
    }

    pub(super) fn peek(&self) -> Token {
        self.peek_at(0)
    }

    pub(super) fn peek_at(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn advance(&mut self) -> Token {
        let token = self.peek();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        token
    }

    /// From `start` to the end of the last token read.
    pub(super) fn since(&self, start: At) -> At {
        start.to(self.tokens[self.position.saturating_sub(1)].at)
    }

    pub(super) fn spelling(&self, token: Token) -> &'a str {
        &self.text[token.at.range()]
    }

    /// The operator or name `ahead` tokens on; empty for any other token.
    pub(super) fn word_at(&self, ahead: usize) -> &'a str {
        let token = self.peek_at(ahead);
        if matches!(token.lexeme, Lexeme::Name | Lexeme::Operator) { self.spelling(token) } else { "" }
    }

    pub(super) fn word(&self) -> &'a str {
        self.word_at(0)
    }

    pub(super) fn eat(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        self.position += usize::from(found);
        found
    }

    pub(super) fn eat_pair(&mut self, first: &str, second: &str) -> bool {
        self.word_at(1) == second && self.eat(first) && self.eat(second)
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(word)) }
    }

    pub(super) fn expect(&mut self, lexeme: Lexeme) -> Parsed<Token> {
        if self.peek().lexeme == lexeme { Ok(self.advance()) } else { Err(self.expected(describe(lexeme))) }
    }

    pub(super) fn name(&mut self) -> Parsed<(Text, At)> {
        let token = self.expect(Lexeme::Name)?;
        Ok((Text::from(self.spelling(token)), token.at))
    }

    fn expected(&self, wanted: &str) -> SyntaxError {
        match self.peek().lexeme {
            Lexeme::End => self.error(format!("unexpected end of template, expected '{wanted}'")),
            _ => self.error(format!("expected token '{wanted}', got '{}'", self.found())),
        }
    }

    pub(super) fn found(&self) -> &'a str {
        if self.word().is_empty() { describe(self.peek().lexeme) } else { self.word() }
    }

    pub(super) fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(message, self.peek().at)
    }

    /// Runs a rule that may lead back to itself.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == limits::SYNTAX_DEPTH {
            return Err(self.error(format!("the template is nested deeper than the limit of {}", limits::SYNTAX_DEPTH)));
        }
        self.nesting += 1;
        let parsed = self.beside(rule);
        self.nesting -= 1;
        parsed
    }

    /// Reads a sibling of what was read last, so that the taller of the two counts.
    pub(super) fn beside<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let sibling = std::mem::take(&mut self.height);
        let parsed = rule(self);
        self.height = self.height.max(sibling);
        parsed
    }

    /// Counts one more node on top of the expression being read.
    pub(super) fn grow(&mut self) -> Parsed<()> {
        self.height += 1;
        if self.height > limits::EXPRESSION_HEIGHT {
            let limit = limits::EXPRESSION_HEIGHT;
            return Err(self.error(format!("the expression chains more than the limit of {limit} operations")));
        }
        Ok(())
    }
}

fn describe(lexeme: Lexeme) -> &'static str {
    match lexeme {
        Lexeme::Text => "template data",
        Lexeme::VariableStart => "begin of print statement",
        Lexeme::VariableEnd => "end of print statement",
        Lexeme::BlockStart => "begin of statement block",
        Lexeme::BlockEnd => "end of statement block",
        Lexeme::Name => "name",
        Lexeme::String | Lexeme::RawString => "string",
        Lexeme::Integer => "integer",
        Lexeme::Float => "float",
        Lexeme::Operator => "operator",
        Lexeme::End => "end of template",
    }
}
