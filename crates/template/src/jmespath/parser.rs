//! A query as a tree.

use value::{Text, Value};

use super::lexer::{Token, syntax_error, tokens};
use crate::syntax::ast::Comparison;
use crate::{Error, Result, limits};

/// Each node turns the current value into another.
pub(super) enum Node {
    Current,
    Literal(Value),
    Field(Text),
    Index(Value),
    Slice([Value; 3]),
    Values,
    Flatten,
    Filter(Box<Node>),
    /// Applied to each item; nulls are dropped.
    Project(Box<Node>),
    Then(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    And(Box<[Node; 2]>),
    Not(Box<Node>),
    Compare(Comparison, Box<[Node; 2]>),
    List(Vec<Node>),
    Map(Vec<(Text, Node)>),
    Call(Text, Vec<Node>),
    Reference(Box<Node>),
}

pub(super) fn parse(query: &str) -> Result<Node> {
    let mut parser = Parser { tokens: tokens(query)?, position: 0, height: 0 };
    let node = parser.expression(0)?;
    if *parser.peek(0) == Token::End { Ok(node) } else { Err(parser.unexpected()) }
}

/// How tightly a symbol binds what is on its left.
fn power(symbol: &str) -> u8 {
    match symbol {
        "|" => 1,
        "||" => 2,
        "&&" => 3,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 5,
        "[]" => 9,
        "*" => 20,
        "[?" => 21,
        "." => 40,
        "!" => 45,
        "{" => 50,
        "[" => 55,
        "(" => 60,
        _ => 0,
    }
}

fn then(first: Node, second: Node) -> Node {
    if matches!(first, Node::Current) { second } else { Node::Then(Box::new([first, second])) }
}

struct Parser {
    tokens: Vec<(Token, usize)>,
    position: usize,
    height: usize,
}

impl Parser {
    fn at(&self, ahead: usize) -> &(Token, usize) {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self, ahead: usize) -> &Token {
        &self.at(ahead).0
    }

    /// Empty if that token is no symbol.
    fn symbol(&self, ahead: usize) -> &'static str {
        if let Token::Symbol(symbol) = self.peek(ahead) { symbol } else { "" }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.symbol(0) == symbol;
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(syntax_error(&format!("expected `{symbol}`"), self.at(0).1)) }
    }

    fn unexpected(&self) -> Error {
        syntax_error(if *self.peek(0) == Token::End { "unexpected end" } else { "unexpected token" }, self.at(0).1)
    }

    fn grow(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > limits::EXPRESSION_HEIGHT {
            Err(syntax_error("too deeply nested", self.at(0).1))
        } else {
            limits::check_stack()
        }
    }

    fn expression(&mut self, weaker: u8) -> Result<Node> {
        let height = self.height;
        self.grow()?;
        let mut left = self.prefix()?;
        while weaker < power(self.symbol(0)) {
            self.grow()?;
            left = self.infix(left)?;
        }
        self.height = height;
        Ok(left)
    }

    fn prefix(&mut self) -> Result<Node> {
        let token = self.peek(0).clone();
        self.position += 1;
        match token {
            Token::Literal(value) => Ok(Node::Literal(value)),
            Token::Name(name) if self.eat("(") => self.call(name),
            Token::Name(name) | Token::Quoted(name) => Ok(Node::Field(name)),
            Token::Symbol("@") => Ok(Node::Current),
            Token::Symbol("*") => self.projection(Node::Values, "*"),
            Token::Symbol("[]") => self.projection(Node::Flatten, "[]"),
            Token::Symbol("[?") => self.filter(),
            Token::Symbol("{") => self.map(),
            Token::Symbol("(") => self.expression(0).and_then(|inner| self.expect(")").map(|()| inner)),
            Token::Symbol("!") => Ok(Node::Not(Box::new(self.expression(power("!"))?))),
            Token::Symbol("&") => Ok(Node::Reference(Box::new(self.expression(0)?))),
            Token::Symbol("[") => match (self.peek(0), self.symbol(1)) {
                (Token::Number(_) | Token::Symbol(":"), _) | (Token::Symbol("*"), "]") => self.bracket(),
                _ => self.list(),
            },
            _ => {
                self.position -= 1;
                Err(self.unexpected())
            }
        }
    }

    fn infix(&mut self, left: Node) -> Result<Node> {
        let (symbol, unexpected) = (self.symbol(0), self.unexpected());
        self.position += 1;
        let join: fn(Box<[Node; 2]>) -> Node = match symbol {
            "." if self.eat("*") => return Ok(then(left, self.projection(Node::Values, ".")?)),
            "." => return Ok(then(left, self.after_dot(".")?)),
            "[" => return Ok(then(left, self.bracket()?)),
            "[?" => return Ok(then(left, self.filter()?)),
            "[]" => return Ok(then(left, self.projection(Node::Flatten, "[]")?)),
            "|" => Node::Then,
            "||" => Node::Or,
            "&&" => Node::And,
            "==" => |pair| Node::Compare(Comparison::Equal, pair),
            "!=" => |pair| Node::Compare(Comparison::NotEqual, pair),
            "<" => |pair| Node::Compare(Comparison::Less, pair),
            "<=" => |pair| Node::Compare(Comparison::LessOrEqual, pair),
            ">" => |pair| Node::Compare(Comparison::Greater, pair),
            ">=" => |pair| Node::Compare(Comparison::GreaterOrEqual, pair),
            _ => return Err(unexpected),
        };
        Ok(join(Box::new([left, self.expression(power(symbol))?])))
    }

    /// `source`, and what follows it applied to each of its items.
    fn projection(&mut self, source: Node, opener: &str) -> Result<Node> {
        let step = match self.symbol(0) {
            stopper if power(stopper) <= power("[]") => Node::Current,
            "[" | "[?" => self.expression(power(opener))?,
            _ => self.expect(".").and_then(|()| self.after_dot(opener))?,
        };
        Ok(then(source, Node::Project(Box::new(step))))
    }

    fn after_dot(&mut self, opener: &str) -> Result<Node> {
        if matches!(self.peek(0), Token::Name(_) | Token::Quoted(_) | Token::Symbol("*")) {
            self.expression(power(opener))
        } else if self.eat("[") {
            self.list()
        } else if self.eat("{") {
            self.map()
        } else {
            Err(self.unexpected())
        }
    }

    fn filter(&mut self) -> Result<Node> {
        let test = self.expression(0)?;
        self.expect("]")?;
        self.projection(Node::Filter(Box::new(test)), "[?")
    }

    /// An index, a slice or `*`.
    fn bracket(&mut self) -> Result<Node> {
        if self.eat("*") {
            return self.expect("]").and_then(|()| self.projection(Node::Current, "*"));
        }
        let (mut bounds, mut colons): ([Value; 3], usize) = Default::default();
        loop {
            if let Token::Number(number) = self.peek(0) {
                bounds[colons] = number.clone();
                self.position += 1;
            }
            if colons == 2 || !self.eat(":") {
                break;
            }
            colons += 1;
        }
        match bounds {
            [Value::None, ..] if colons == 0 => Err(self.unexpected()),
            [index, ..] if colons == 0 => self.expect("]").map(|()| Node::Index(index)),
            bounds => self.expect("]").and_then(|()| self.projection(Node::Slice(bounds), "*")),
        }
    }

    fn separated<T>(&mut self, close: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        self.expect(close).map(|()| items)
    }

    fn list(&mut self) -> Result<Node> {
        self.separated("]", |parser| parser.expression(0)).map(Node::List)
    }

    fn map(&mut self) -> Result<Node> {
        let entry = |parser: &mut Self| {
            let (Token::Name(key) | Token::Quoted(key)) = parser.peek(0).clone() else {
                return Err(parser.unexpected());
            };
            parser.position += 1;
            parser.expect(":")?;
            Ok((key, parser.expression(0)?))
        };
        self.separated("}", entry).map(Node::Map)
    }

    fn call(&mut self, name: Text) -> Result<Node> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.expression(0)?);
            self.eat(",");
        }
        Ok(Node::Call(name, arguments))
    }
}
