//! The tree. Every variable is a slot in one flat array, filled when the frame that mentions it is entered.

use std::ops::Range;
use std::sync::Arc;

use value::{Text, Value};

use crate::filters::Filter;
use crate::predicates::Test;

/// A range of bytes in the template's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct At {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl At {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub(crate) fn to(self, last: At) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub(crate) type Slot = usize;
pub(crate) type FrameId = usize;
pub(crate) const ROOT: FrameId = 0;

#[derive(Debug, Default)]
pub(crate) struct Tree {
    pub(crate) body: Vec<Stmt>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) slots: usize,
    pub(crate) blocks: Vec<Arc<Block>>,
    /// Filters and tests that are not built in.
    pub(crate) foreign: Vec<Foreign>,
    /// Whether it names a method that changes a list or a mapping in place, or else shows which are one object.
    pub(crate) mutates: bool,
    /// The string literals that hold tags of their own, as in `lookup('file', '{{ name }}.yml')`.
    pub(crate) tagged_literals: Vec<Text>,
}

#[derive(Debug)]
pub(crate) struct Foreign {
    pub(crate) kind: crate::PluginKind,
    pub(crate) name: Text,
    pub(crate) at: At,
    /// Inside an `if`, where stock Jinja fails only on reaching it.
    pub(crate) conditional: bool,
}

/// A scope: the template, a loop's body, a macro.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    pub(crate) parent: Option<FrameId>,
    pub(crate) symbols: Vec<Symbol>,
}

#[derive(Debug)]
pub(crate) struct Symbol {
    pub(crate) name: Text,
    pub(crate) slot: Slot,
    pub(crate) init: Init,
    pub(crate) stored: bool,
    pub(crate) read: bool,
    pub(crate) at: At,
}

/// What a slot holds when its frame is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Init {
    /// Whatever the statement that opens the frame put there.
    Parameter,
    /// Like a parameter, but there only if something reads it: `loop`, `caller`, `varargs`, `kwargs`, `super`.
    Implicit,
    /// The variable of that name from outside the template.
    Resolve,
    /// A copy of an enclosing frame's slot.
    Alias(Slot),
    Unset,
}

#[derive(Debug)]
pub(crate) enum Stmt {
    Text(Box<str>),
    Print(Expr),
    If {
        branches: Vec<(Expr, Vec<Stmt>)>,
        otherwise: Vec<Stmt>,
    },
    For(Arc<For>),
    Set {
        target: Target,
        value: Expr,
    },
    /// `{% set x %}` with a target, `{% filter %}` without. `value` is the filter chain over [`Kind::Captured`].
    Capture {
        target: Option<Target>,
        scope: Scope,
        value: Expr,
    },
    With {
        bindings: Vec<(Target, Expr)>,
        scope: Scope,
    },
    Autoescape {
        enabled: Expr,
        scope: Scope,
    },
    Macro {
        slot: Slot,
        definition: Arc<Macro>,
    },
    CallBlock {
        call: Expr,
        caller: Arc<Macro>,
    },
    Block {
        block: Arc<Block>,
        frame: FrameId,
    },
    Extends(Expr),
    Include {
        source: Load,
        ignore_missing: bool,
    },
    Import {
        source: Load,
        slot: Slot,
    },
    FromImport {
        source: Load,
        names: Vec<(Text, Slot)>,
    },
    Do(Expr),
    Break,
    Continue,
}

#[derive(Debug)]
pub(crate) struct Scope {
    pub(crate) frame: FrameId,
    pub(crate) body: Vec<Stmt>,
}

#[derive(Debug)]
pub(crate) struct Load {
    pub(crate) name: Expr,
    pub(crate) with_context: bool,
    /// The frame whose variables the other template sees.
    pub(crate) frame: FrameId,
}

#[derive(Debug)]
pub(crate) struct For {
    pub(crate) target: Target,
    pub(crate) items: Expr,
    pub(crate) filter: Option<LoopFilter>,
    pub(crate) recursive: bool,
    pub(crate) scope: Scope,
    pub(crate) otherwise: Option<Scope>,
    pub(crate) slots: Range<Slot>,
}

#[derive(Debug)]
pub(crate) struct LoopFilter {
    pub(crate) frame: FrameId,
    pub(crate) target: Target,
    pub(crate) test: Expr,
}

#[derive(Debug)]
pub(crate) struct Macro {
    pub(crate) name: Text,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) scope: Scope,
    pub(crate) slots: Range<Slot>,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub(crate) name: Text,
    pub(crate) slot: Slot,
    pub(crate) default: Option<Expr>,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) name: Text,
    pub(crate) scoped: bool,
    pub(crate) required: bool,
    pub(crate) scope: Scope,
    pub(crate) at: At,
}

#[derive(Debug)]
pub(crate) enum Target {
    Slot(Slot),
    Unpack(Vec<Target>, At),
    Attribute { namespace: Slot, name: Text, at: At },
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub(crate) kind: Kind,
    pub(crate) at: At,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Const(Value),
    Name(Text, Slot),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Box<Expr>, Attribute),
    Item(Box<[Expr; 2]>),
    Slice(Box<Expr>, Box<[Option<Expr>; 3]>),
    Negative(Box<Expr>),
    Positive(Box<Expr>),
    Not(Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    Concat(Vec<Expr>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    /// The test, the value if it holds, and the value if not.
    Choice(Box<[Expr; 2]>, Option<Box<Expr>>),
    Call(Box<Expr>, Box<Arguments>),
    Filter(Box<Apply<Filter>>),
    Test(Box<Apply<Test>>),
    /// What the body of a `filter` or `set` block rendered.
    Captured,
}

#[derive(Debug)]
pub(crate) struct Attribute {
    pub(crate) name: Text,
    /// Whether a mapping has a method of this name, which then wins over its key.
    pub(crate) shadows_key: bool,
}

#[derive(Debug)]
pub(crate) struct Apply<T: 'static> {
    pub(crate) name: Text,
    pub(crate) name_at: At,
    pub(crate) builtin: Option<&'static T>,
    pub(crate) input: Expr,
    pub(crate) arguments: Arguments,
}

#[derive(Debug, Default)]
pub(crate) struct Arguments {
    pub(crate) positional: Vec<Expr>,
    pub(crate) named: Vec<(Text, Expr)>,
    pub(crate) splat: Option<Box<Expr>>,
    pub(crate) double_splat: Option<Box<Expr>>,
}

impl Arguments {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let named = self.named.iter().map(|(_, value)| value);
        self.positional.iter().chain(named).chain(self.splat.as_deref()).chain(self.double_splat.as_deref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}
