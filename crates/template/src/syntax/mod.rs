//! From template text to a tree whose names, filters and tests are already resolved.

pub(crate) mod ast;
mod expressions;
mod lexer;
mod literals;
mod options;
mod parser;
mod scopes;
mod statements;

pub(crate) use lexer::holds_tag;
pub use options::Syntax;
pub(crate) use parser::{Grammar, parse_expression, parse_template};

use ast::At;

/// Why a text is not a template, and where.
#[derive(Clone, Debug)]
pub(crate) struct SyntaxError {
    pub(crate) message: String,
    pub(crate) at: At,
}

impl SyntaxError {
    fn new(message: impl Into<String>, at: At) -> Self {
        Self { message: message.into(), at }
    }
}

type Parsed<T> = Result<T, SyntaxError>;
