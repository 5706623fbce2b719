//! The values that exist only inside a render: undefined, ranges, views, macros, loops and the like.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use value::{List, Map, Object, Text, Value};

use crate::error::Missing;
use crate::render::globals::Global;
use crate::render::loops::Loop;
use crate::syntax::ast::Macro;
use crate::template::Place;
use crate::{Error, Result, limits};

/// Passes through attributes and subscripts, and fails when it is used.
pub(crate) struct Undefined {
    pub(crate) cause: Cause,
    /// Plain Jinja's kind, which prints as nothing and counts as empty, but has no attributes.
    pub(crate) lenient: bool,
    place: Option<Place>,
}

pub(crate) enum Cause {
    Variable(Text),
    Member { owner: Value, key: Value },
    Other(Error),
}

impl Undefined {
    pub(crate) fn value(cause: Cause, lenient: bool, place: Option<Place>) -> Value {
        Value::object(Self { cause, lenient, place })
    }

    pub(crate) fn because(error: Error) -> Value {
        Self::value(Cause::Other(error), false, None)
    }

    pub(crate) fn error(&self) -> Error {
        let error = match &self.cause {
            Cause::Variable(name) => {
                Error::undefined(format!("'{name}' is undefined")).missing(Missing::Variable(name.clone()))
            }
            Cause::Member { owner, key: Value::Text(key) } => {
                Error::undefined(format!("'{}' has no attribute '{key}'", describe(owner)))
                    .missing(Missing::Key(key.clone(), owner.clone()))
            }
            Cause::Member { owner, key } => Error::undefined(format!("{} has no element {key:?}", describe(owner))),
            Cause::Other(error) => error.clone(),
        };
        match &self.place {
            Some(place) => error.at(|| place.clone()),
            None => error,
        }
    }
}

fn describe(owner: &Value) -> String {
    match SpecialKind::of(owner) {
        _ if owner.is_none() => "None".to_owned(),
        Some(SpecialKind::Class(name)) => format!("{name} object"),
        _ => format!("{} object", owner.type_name()),
    }
}

impl Object for Undefined {
    fn type_name(&self) -> &'static str {
        if self.lenient { "Undefined" } else { "AnsibleUndefined" }
    }

    fn repr(&self) -> String {
        self.type_name().to_owned()
    }

    fn str(&self) -> String {
        String::new()
    }

    fn is_truthy(&self) -> bool {
        false
    }
}

/// Every other object of ours.
pub(crate) struct Special {
    pub(crate) kind: SpecialKind,
    /// How deep values nest inside it, so that no chain of objects can overflow the stack when dropped.
    depth: usize,
}

pub(crate) enum SpecialKind {
    Range(Range),
    View(View, Map),
    Method(Value, Text),
    Class(&'static str),
    Global(Global),
    Namespace(Mutex<Map>),
    Cycler(List, AtomicUsize),
    Joiner(Value, AtomicBool),
    Loop(Loop),
    Macro(Arc<Macro>, Home),
    /// What `import` gives: a template's exported names, and its text.
    Module(Map, Text),
    /// `self`, whose attributes are blocks.
    Blocks(Home),
    /// The first block of that name, from this template up through those that it extends.
    Block(Text, Home),
    Variables,
    AllHostVariables,
    HostVariables,
}

/// One use of a template within a render.
pub(crate) type InstanceId = usize;

/// Where a macro, a loop or a block keeps its variables.
#[derive(Clone, Copy)]
pub(crate) struct Home {
    pub(crate) render: u64,
    pub(crate) instance: InstanceId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Keys,
    Values,
    Items,
}

#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub(crate) start: i64,
    pub(crate) stop: i64,
    pub(crate) step: i64,
}

impl SpecialKind {
    /// For a kind that holds no value.
    pub(crate) fn value(self) -> Value {
        Value::object(Special { kind: self, depth: 1 })
    }

    pub(crate) fn holding(self, held: &Value) -> Result<Value> {
        let depth = 1 + full_depth(held);
        if depth > limits::VALUE_DEPTH {
            return Err(limits::too_deep());
        }
        Ok(Value::object(Special { kind: self, depth }))
    }

    pub(crate) fn of(value: &Value) -> Option<&Self> {
        value.downcast::<Special>().map(|special| &special.kind)
    }
}

fn full_depth(value: &Value) -> usize {
    match value {
        _ if !value.has_objects() => value.depth(),
        Value::Map(map) => 1 + map.keys().chain(map.values()).map(full_depth).max().unwrap_or(0),
        Value::List(items) | Value::Tuple(items) => 1 + items.iter().map(full_depth).max().unwrap_or(0),
        object => object.downcast::<Special>().map_or(1, |special| special.depth),
    }
}

impl Range {
    pub(crate) fn len(self) -> usize {
        let (span, step) = (i128::from(self.stop) - i128::from(self.start), i128::from(self.step));
        ((span + step - step.signum()) / step).max(0) as usize
    }

    /// A negative index counts from the end.
    pub(crate) fn get(self, index: i64) -> Option<i64> {
        let length = self.len() as i128;
        let index = i128::from(index) + if index < 0 { length } else { 0 };
        (0..length).contains(&index).then(|| (i128::from(self.start) + index * i128::from(self.step)) as i64)
    }

    pub(crate) fn holds(self, number: i64) -> bool {
        let (offset, step) = (i128::from(number) - i128::from(self.start), i128::from(self.step));
        offset % step == 0 && (0..self.len() as i128).contains(&(offset / step))
    }

    pub(crate) fn items(self) -> Result<List> {
        limits::check_items(self.len())?;
        Ok((0..self.len() as i64).map(|index| self.start.wrapping_add(index.wrapping_mul(self.step))).collect())
    }
}

impl View {
    pub(crate) fn items(self, map: &Map) -> List {
        match self {
            Self::Keys => map.keys().collect(),
            Self::Values => map.values().collect(),
            Self::Items => map.iter().map(|(key, value)| Value::tuple([key.clone(), value.clone()])).collect(),
        }
    }
}

impl Object for Special {
    fn type_name(&self) -> &'static str {
        match &self.kind {
            SpecialKind::Range(_) => "range",
            SpecialKind::View(View::Keys, _) => "dict_keys",
            SpecialKind::View(View::Values, _) => "dict_values",
            SpecialKind::View(View::Items, _) => "dict_items",
            SpecialKind::Method(..) => "builtin_function_or_method",
            SpecialKind::Class(_) => "type",
            SpecialKind::Global(_) => "function",
            SpecialKind::Namespace(_) => "Namespace",
            SpecialKind::Cycler(..) => "Cycler",
            SpecialKind::Joiner(..) => "Joiner",
            SpecialKind::Loop(_) => "LoopContext",
            SpecialKind::Macro(..) => "Macro",
            SpecialKind::Module(..) => "TemplateModule",
            SpecialKind::Blocks(_) => "TemplateReference",
            SpecialKind::Block(..) => "BlockReference",
            SpecialKind::Variables => "dict",
            SpecialKind::AllHostVariables => "HostVars",
            SpecialKind::HostVariables => "HostVarsVars",
        }
    }

    fn repr(&self) -> String {
        match &self.kind {
            SpecialKind::Range(Range { start, stop, step }) => {
                let mut text = format!("range({start}, {stop}");
                if *step != 1 {
                    let _ = write!(text, ", {step}");
                }
                text + ")"
            }
            SpecialKind::View(view, map) => format!("{}({:?})", self.type_name(), Value::List(view.items(map))),
            SpecialKind::Method(owner, name) => format!("<built-in method {name} of {} object>", owner.type_name()),
            SpecialKind::Class(name) => format!("<class '{name}'>"),
            SpecialKind::Namespace(map) => match Value::Map(map.lock().clone()) {
                map if map.has_objects() => "<Namespace {...}>".to_owned(),
                map => format!("<Namespace {map:?}>"),
            },
            SpecialKind::Macro(definition, _) => format!("<Macro '{}'>", definition.name),
            _ => format!("<{}>", self.type_name()),
        }
    }

    fn str(&self) -> String {
        if let SpecialKind::Module(_, text) = &self.kind { text.to_string() } else { self.repr() }
    }

    fn is_truthy(&self) -> bool {
        match &self.kind {
            SpecialKind::Range(range) => range.len() > 0,
            SpecialKind::View(_, map) => !map.is_empty(),
            _ => true,
        }
    }
}
