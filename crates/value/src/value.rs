//! [`Value`] itself: what it can be, how to look inside, and Python's equality.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use crate::collections::Summary;
use crate::{DateTime, List, Map, Text, TextKind, TimeDelta};

/// Anything that a variable can hold.
///
/// `==` and hashing are Python's, so `1 == 1.0 == True` and a map's order does not count; [`Value::same`] is the
/// strict comparison. `Display` is Python's `str` and `Debug` its `repr`. Indexing gives `None` for what is missing.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// Only integers that do not fit `Int`; build it with `Value::from`.
    BigInt(Arc<BigInt>),
    Float(f64),
    Text(Text),
    Bytes(Arc<[u8]>),
    List(List),
    Tuple(List),
    Map(Map),
    Date(jiff::civil::Date),
    DateTime(Arc<DateTime>),
    TimeDelta(TimeDelta),
    Object(Arc<dyn Object>),
}

/// A value whose meaning another crate defines, such as a macro or an undefined variable. Equal only to itself.
pub trait Object: Any + Send + Sync {
    /// The name of its Python type.
    fn type_name(&self) -> &'static str;

    fn repr(&self) -> String {
        format!("<{}>", self.type_name())
    }

    fn str(&self) -> String {
        self.repr()
    }

    fn is_truthy(&self) -> bool {
        true
    }
}

pub(crate) static NONE: Value = Value::None;

impl Value {
    /// Text that is data, never to be evaluated as a template.
    pub fn unsafe_text(text: &str) -> Self {
        Self::Text(Text::new(text, TextKind::Unsafe))
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Self::Tuple(items.into_iter().collect())
    }

    pub fn object(object: impl Object) -> Self {
        Self::Object(Arc::new(object))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// An `Int` only: neither a boolean nor a whole float.
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    /// An integer or a boolean, as Python takes either for an index or a count.
    pub fn as_index(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some(i64::from(*flag)),
            _ => None,
        }
    }

    /// Any integer or boolean.
    pub fn to_bigint(&self) -> Option<BigInt> {
        match self {
            Self::BigInt(number) => Some((**number).clone()),
            other => other.as_index().map(BigInt::from),
        }
    }

    /// Any number, booleans included.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            Self::BigInt(number) => number.to_f64(),
            other => other.as_index().map(|number| number as f64),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Int(_) | Self::BigInt(_) | Self::Float(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The items of a list or a tuple.
    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) | Self::Tuple(list) = self { Some(list) } else { None }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        if let Self::List(list) | Self::Tuple(list) = self { Some(list) } else { None }
    }

    /// The items of a list or a tuple; nothing for any other value.
    pub fn items(&self) -> &[Value] {
        self.as_list().map_or(&[], |list| list)
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn downcast<T: Object>(&self) -> Option<&T> {
        let Self::Object(object) = self else { return None };
        (&**object as &dyn Any).downcast_ref()
    }

    /// A map's entry.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// The entry reached through nested maps.
    pub fn at(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(self, |value, key| value.get(key))
    }

    /// The place reached through nested maps. Whatever on the way is not a map becomes an empty one.
    pub fn entry(&mut self, path: &[&str]) -> &mut Value {
        path.iter().fold(self, |value, key| value.make_map().entry(*key))
    }

    /// This value as a map to change; anything else is first replaced by an empty one.
    pub fn make_map(&mut self) -> &mut Map {
        if !matches!(self, Self::Map(_)) {
            *self = Self::Map(Map::new());
        }
        let Self::Map(map) = self else { unreachable!("just made a map") };
        map
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(list) | Self::Tuple(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::TimeDelta(delta) => delta.micros() != 0,
            Self::BigInt(_) | Self::Date(_) | Self::DateTime(_) => true,
            Self::Object(object) => object.is_truthy(),
        }
    }

    /// The name of its Python class, as `type_debug` and error messages give it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt(_) => "int",
            Self::Float(_) => "float",
            Self::Text(text) => text.kind().type_name(),
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Tuple(_) => "tuple",
            Self::Map(_) => "dict",
            Self::Date(_) => "date",
            Self::DateTime(_) => "datetime",
            Self::TimeDelta(_) => "timedelta",
            Self::Object(object) => object.type_name(),
        }
    }

    /// Whether Python would take it as a map's key.
    pub fn is_hashable(&self) -> bool {
        match self {
            Self::List(_) | Self::Map(_) => false,
            Self::Tuple(items) => items.iter().all(Self::is_hashable),
            _ => true,
        }
    }

    /// Python's `str`, sharing the text if it is one already.
    pub fn to_text(&self) -> Text {
        match self {
            Self::Text(text) => text.clone(),
            other => Text::from(other.to_string()),
        }
    }

    /// Python's `repr`.
    pub fn repr(&self) -> String {
        format!("{self:?}")
    }

    /// Whether templating could change it: it holds safe text with `{{`, `{%` or `{#`, or vault text.
    /// Keys do not count. Containers remember this and the next six answers.
    pub fn has_templates(&self) -> bool {
        self.summary().has(Summary::TEMPLATE)
    }

    /// Whether any text in it, keys included, is unsafe.
    pub fn has_unsafe(&self) -> bool {
        self.as_text().map_or_else(|| self.summary().has(Summary::UNSAFE), Text::is_unsafe)
    }

    pub fn has_objects(&self) -> bool {
        self.as_text().is_none() && self.summary().has(Summary::OBJECT)
    }

    /// Whether it holds Ansible's `omit` placeholder: text that starts with `__omit_place_holder__`.
    pub fn has_omit(&self) -> bool {
        self.summary().has(Summary::OMIT)
    }

    /// Whether its `repr` is a Python literal, which reads back as the same value.
    pub fn is_literal(&self) -> bool {
        !self.summary().has(Summary::NOT_LITERAL)
    }

    /// How deep containers nest in it; 0 for a scalar.
    pub fn depth(&self) -> usize {
        if self.as_text().is_some() { 0 } else { self.summary().depth() }
    }

    /// Roughly how many bytes it takes to print. A shared part counts each time that it appears.
    pub fn weight(&self) -> u64 {
        self.as_text().map_or_else(|| self.summary().weight(), Summary::weight_of_text)
    }

    pub(crate) fn summary(&self) -> Summary {
        match self {
            Self::List(list) => list.summary(),
            Self::Tuple(list) => list.summary().with(Summary::TUPLE),
            Self::Map(map) => map.summary(),
            scalar => Summary::of_scalar(scalar),
        }
    }

    /// The same value with all its text, keys included, marked as data. Parts that already are stay shared.
    #[must_use]
    pub fn mark_unsafe(&self) -> Self {
        if !self.summary().has(Summary::SAFE) {
            return self.clone();
        }
        match self {
            Self::Text(text) => Self::Text(text.mark_unsafe()),
            Self::List(list) => Self::List(list.iter().map(Self::mark_unsafe).collect()),
            Self::Tuple(list) => Self::Tuple(list.iter().map(Self::mark_unsafe).collect()),
            Self::Map(map) => map.iter().map(|(key, value)| (key.mark_unsafe(), value.mark_unsafe())).collect(),
            other => other.clone(),
        }
    }

    /// The same value with all its text, keys included, of one kind.
    #[must_use]
    pub fn with_text_kind(&self, kind: TextKind) -> Self {
        if kind == TextKind::Plain && !self.summary().has(Summary::NOT_PLAIN) {
            return self.clone();
        }
        let convert = |value: &Self| value.with_text_kind(kind);
        match self {
            Self::Text(text) => Self::Text(text.with_kind(kind)),
            Self::List(list) => Self::List(list.iter().map(convert).collect()),
            Self::Tuple(list) => Self::Tuple(list.iter().map(convert).collect()),
            Self::Map(map) => map.iter().map(|(key, value)| (convert(key), convert(value))).collect(),
            other => other.clone(),
        }
    }

    /// The same value with a list in place of each tuple, keys aside. Parts that hold none stay shared.
    #[must_use]
    #[inline]
    pub fn without_tuples(self) -> Self {
        let convert = |item: &Self| item.clone().without_tuples();
        match &self {
            Self::List(items) | Self::Tuple(items) if self.summary().has(Summary::TUPLE) => {
                items.iter().map(convert).collect()
            }
            Self::Map(map) if map.summary().has(Summary::TUPLE) => {
                map.iter().map(|(key, item)| (key, convert(item))).collect()
            }
            _ => self,
        }
    }

    /// Equality as JSON has it: `1`, `1.0` and `True` all differ. A map's order still does not count.
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a) | Self::Tuple(a), Self::List(b) | Self::Tuple(b)) => {
                a.ptr_eq(b) || (a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.same(b)))
            }
            (Self::Map(a), Self::Map(b)) => a.equals_by(b, Self::same),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && self == other,
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::None, Self::None) => true,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Date(a), Self::Date(b)) => a == b,
            (Self::DateTime(a), Self::DateTime(b)) => a.compare(b).is_some_and(std::cmp::Ordering::is_eq),
            (Self::TimeDelta(a), Self::TimeDelta(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b),
            _ => crate::python::compare_numbers(self, other).is_some_and(std::cmp::Ordering::is_eq),
        }
    }
}

// NaN is the one value that breaks this, as it does in Python.
impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.as_str().hash(state),
            Self::Bool(flag) => i64::from(*flag).hash(state),
            Self::Int(number) => number.hash(state),
            Self::BigInt(number) => number.hash(state),
            Self::Float(number) => match BigInt::from_f64(*number).filter(|_| number.fract() == 0.0) {
                Some(whole) => Self::from(whole).hash(state),
                None => number.to_bits().hash(state),
            },
            Self::Bytes(bytes) => bytes.hash(state),
            Self::List(items) | Self::Tuple(items) => items[..].hash(state),
            Self::Map(map) => map.order_free_hash().hash(state),
            Self::Date(date) => date.hash(state),
            Self::DateTime(time) => time.utc_micros().hash(state),
            Self::TimeDelta(delta) => delta.hash(state),
            Self::None | Self::Object(_) => 0_u8.hash(state),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::python::write_str(out, self)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::python::write_repr(out, self)
    }
}

impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NONE)
    }
}

impl std::ops::Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.items().get(index).unwrap_or(&NONE)
    }
}
