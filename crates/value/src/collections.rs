//! Shared lists and ordered maps. Each remembers a summary of what it holds, so that asking "is there a template in
//! here?" of a large object costs nothing after the first time.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use indexmap::{Equivalent, IndexMap};

use crate::value::NONE;
use crate::{Text, TextKind, Value};

/// A list that is copied only when it is changed while shared. It dereferences to a slice.
#[derive(Clone, Default)]
pub struct List(Arc<Summarized<Vec<Value>>>);

/// A map in insertion order that is copied only when it is changed while shared.
#[derive(Clone, Default)]
pub struct Map(Arc<Summarized<Entries>>);

type Entries = IndexMap<Value, Value, foldhash::fast::RandomState>;

/// Up to this size, comparing the keys one by one is quicker than hashing.
const SCAN_LIMIT: usize = 8;

impl List {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, item: impl Into<Value>) {
        self.make_mut().push(item.into());
    }

    pub fn make_mut(&mut self) -> &mut Vec<Value> {
        Summarized::make_mut(&mut self.0)
    }

    pub fn into_vec(self) -> Vec<Value> {
        Arc::unwrap_or_clone(self.0).content
    }

    pub fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The same for all clones, for as long as one lives unchanged.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn summary(&self) -> Summary {
        self.0.summary(|items| Summary::of_all(items.iter().map(Value::summary)))
    }
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self(Summarized::share(Entries::with_capacity_and_hasher(capacity, Default::default())))
    }

    pub fn len(&self) -> usize {
        self.0.content.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.content.is_empty()
    }

    /// `key` is a `&str`, a `&String`, a `&Text` or a `&Value`.
    #[inline]
    pub fn get<K: MapKey + ?Sized>(&self, key: &K) -> Option<&Value> {
        key.position(self).map(|index| &self.0.content[index])
    }

    pub fn get_mut<K: MapKey + ?Sized>(&mut self, key: &K) -> Option<&mut Value> {
        key.position(self).map(|index| &mut self.entries_mut()[index])
    }

    pub fn get_index(&self, index: usize) -> Option<(&Value, &Value)> {
        self.0.content.get_index(index)
    }

    pub fn contains_key<K: MapKey + ?Sized>(&self, key: &K) -> bool {
        key.position(self).is_some()
    }

    /// An existing key keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.entries_mut().insert(key.into(), value.into())
    }

    #[must_use]
    pub fn with(mut self, key: impl Into<Value>, value: impl Into<Value>) -> Self {
        self.insert(key, value);
        self
    }

    /// The entry for `key`, added as `None` if it is missing.
    pub fn entry(&mut self, key: impl Into<Value>) -> &mut Value {
        self.entries_mut().entry(key.into()).or_default()
    }

    /// The other entries keep their order.
    pub fn remove<K: MapKey + ?Sized>(&mut self, key: &K) -> Option<Value> {
        let index = key.position(self)?;
        self.entries_mut().shift_remove_index(index).map(|(_, value)| value)
    }

    pub fn pop(&mut self) -> Option<(Value, Value)> {
        self.entries_mut().pop()
    }

    pub fn retain(&mut self, keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries_mut().retain(keep);
    }

    /// Orders the keys by their text.
    pub fn sort_keys(&mut self) {
        self.entries_mut().sort_by_cached_key(|key, _| key.to_text());
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.0.content.iter()
    }

    pub fn iter_mut(&mut self) -> indexmap::map::IterMut<'_, Value, Value> {
        self.entries_mut().iter_mut()
    }

    /// The entries whose keys are text.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.iter().filter_map(|(key, value)| Some((key.as_str()?, value)))
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.0.content.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.0.content.values()
    }

    pub fn values_mut(&mut self) -> indexmap::map::ValuesMut<'_, Value, Value> {
        self.entries_mut().values_mut()
    }

    pub fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The same for all clones, for as long as one lives unchanged.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    fn entries_mut(&mut self) -> &mut Entries {
        Summarized::make_mut(&mut self.0)
    }

    pub(crate) fn equals_by(&self, other: &Self, equal: impl Fn(&Value, &Value) -> bool) -> bool {
        self.ptr_eq(other)
            || (self.len() == other.len()
                && self.iter().zip(other).all(|((key, value), (key_beside, value_beside))| {
                    let twin = if key == key_beside { Some(value_beside) } else { other.get(key) };
                    twin.is_some_and(|twin| equal(value, twin))
                }))
    }

    pub(crate) fn order_free_hash(&self) -> u64 {
        let hasher = foldhash::fast::FixedState::default();
        self.iter().fold(0, |sum, entry| sum.wrapping_add(hasher.hash_one(entry)))
    }

    pub(crate) fn summary(&self) -> Summary {
        self.0.summary(|entries| {
            let keys =
                entries.keys().map(|key| key.summary().without(Summary::TEMPLATE | Summary::OMIT | Summary::TUPLE));
            Summary::of_all(keys.chain(entries.values().map(Value::summary)))
        })
    }
}

/// What a [`Map`] can be searched by.
pub trait MapKey {
    fn position(&self, map: &Map) -> Option<usize>;
}

impl MapKey for str {
    #[inline]
    fn position(&self, map: &Map) -> Option<usize> {
        if map.len() <= SCAN_LIMIT {
            return map.keys().position(|key| key.as_str() == Some(self));
        }
        map.0.content.get_index_of(&TextKey(self))
    }
}

impl MapKey for String {
    fn position(&self, map: &Map) -> Option<usize> {
        self.as_str().position(map)
    }
}

impl MapKey for Text {
    #[inline]
    fn position(&self, map: &Map) -> Option<usize> {
        self.as_str().position(map)
    }
}

impl MapKey for Value {
    fn position(&self, map: &Map) -> Option<usize> {
        match self {
            Self::Text(text) => text.position(map),
            other => map.0.content.get_index_of(other),
        }
    }
}

impl<K: MapKey + ?Sized> MapKey for &K {
    fn position(&self, map: &Map) -> Option<usize> {
        (**self).position(map)
    }
}

struct TextKey<'a>(&'a str);

impl Hash for TextKey<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Equivalent<Value> for TextKey<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self.0)
    }
}

#[derive(Default)]
struct Summarized<T> {
    content: T,
    /// Zero until asked for; a container's summary is never zero, since its depth is not.
    summary: AtomicU64,
}

impl<T: Clone> Summarized<T> {
    fn share(content: T) -> Arc<Self> {
        Arc::new(Self { content, summary: AtomicU64::new(0) })
    }

    fn make_mut(this: &mut Arc<Self>) -> &mut T {
        let own = Arc::make_mut(this);
        *own.summary.get_mut() = 0;
        &mut own.content
    }

    fn summary(&self, compute: impl FnOnce(&T) -> Summary) -> Summary {
        let known = self.summary.load(Ordering::Relaxed);
        if known != 0 {
            return Summary(known);
        }
        let summary = compute(&self.content);
        self.summary.store(summary.0, Ordering::Relaxed);
        summary
    }
}

impl<T: Clone> Clone for Summarized<T> {
    fn clone(&self) -> Self {
        Self { content: self.content.clone(), summary: AtomicU64::new(0) }
    }
}

/// From the low bits up: 8 of flags, 16 of depth, 40 of weight. The last two saturate.
#[derive(Clone, Copy)]
pub(crate) struct Summary(u64);

impl Summary {
    pub(crate) const TEMPLATE: u8 = 1;
    pub(crate) const SAFE: u8 = 2;
    pub(crate) const UNSAFE: u8 = 4;
    pub(crate) const OBJECT: u8 = 8;
    pub(crate) const OMIT: u8 = 16;
    pub(crate) const NOT_LITERAL: u8 = 32;
    pub(crate) const NOT_PLAIN: u8 = 64;
    pub(crate) const TUPLE: u8 = 128;
    const EMPTY: Self = Self::new(0, 1, 2);

    const fn new(flags: u8, depth: usize, weight: u64) -> Self {
        let depth = if depth > 0xffff { 0xffff } else { depth as u64 };
        let weight = if weight >> 40 > 0 { (1 << 40) - 1 } else { weight };
        Self(flags as u64 | depth << 8 | weight << 24)
    }

    pub(crate) fn weight_of_text(text: &Text) -> u64 {
        text.len() as u64 + 3
    }

    pub(crate) fn of_scalar(value: &Value) -> Self {
        match value {
            Value::Text(text) => {
                let omit = if text.starts_with("__omit_place_holder__") { Self::OMIT } else { 0 };
                let flags = match text.kind() {
                    TextKind::Unsafe | TextKind::NativeUnsafe => Self::UNSAFE,
                    TextKind::Vault => Self::TEMPLATE,
                    _ if Text::looks_like_template(text) => Self::SAFE | Self::TEMPLATE,
                    _ => Self::SAFE,
                };
                let kind = match text.kind() {
                    TextKind::Plain => 0,
                    TextKind::Markup | TextKind::Vault => Self::NOT_PLAIN | Self::NOT_LITERAL,
                    _ => Self::NOT_PLAIN,
                };
                Self::new(flags | omit | kind, 0, Self::weight_of_text(text))
            }
            Value::Bytes(bytes) => Self::new(0, 0, bytes.len() as u64 + 3),
            Value::BigInt(number) => Self::new(0, 0, number.bits() / 3),
            Value::Object(_) => Self::new(Self::OBJECT | Self::NOT_LITERAL, 0, 4),
            Value::Float(number) if !number.is_finite() => Self::new(Self::NOT_LITERAL, 0, 4),
            Value::Date(_) | Value::DateTime(_) | Value::TimeDelta(_) => Self::new(Self::NOT_LITERAL, 0, 4),
            _ => Self::new(0, 0, 4),
        }
    }

    /// One long text can stand in a list a million times. Far past every limit on size, the rest is not read.
    fn of_all(items: impl Iterator<Item = Self>) -> Self {
        let mut all = Self::EMPTY;
        for item in items {
            all = all.holding(item);
            if all.weight() > 16 * crate::python::MAX_RESULT_BYTES {
                break;
            }
        }
        all
    }

    fn holding(self, item: Self) -> Self {
        Self::new(self.0 as u8 | item.0 as u8, self.depth().max(item.depth() + 1), self.weight() + item.weight())
    }

    pub(crate) fn with(self, flags: u8) -> Self {
        Self(self.0 | u64::from(flags))
    }

    fn without(self, flags: u8) -> Self {
        Self(self.0 & !u64::from(flags))
    }

    pub(crate) fn has(self, flag: u8) -> bool {
        self.0 as u8 & flag != 0
    }

    pub(crate) fn depth(self) -> usize {
        usize::from((self.0 >> 8) as u16)
    }

    pub(crate) fn weight(self) -> u64 {
        self.0 >> 24
    }
}

impl std::ops::Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0.content
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self(Summarized::share(items))
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::from(items.into_iter().map(Into::into).collect::<Vec<_>>())
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(Summarized::share(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect()))
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        self.entries_mut().extend(entries.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
}

impl<'a> IntoIterator for &'a List {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl IntoIterator for List {
    type Item = Value;
    type IntoIter = std::vec::IntoIter<Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.into_vec().into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).content.into_iter()
    }
}

impl std::ops::Index<&str> for Map {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NONE)
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        self.ptr_eq(other) || self[..] == other[..]
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.equals_by(other, Value::eq)
    }
}

impl Eq for List {}

impl Eq for Map {}

impl fmt::Debug for List {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self).finish()
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self).finish()
    }
}
