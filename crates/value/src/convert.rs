//! Ways to make a [`Value`] from Rust's own types, and to compare one with them.

use std::borrow::Cow;
use std::sync::Arc;

use num_bigint::BigInt;

use crate::{DateTime, List, Map, Text, TimeDelta, Value};

/// Builds a [`Value`] as JSON is written. Anything that is not `null`, a list or a map goes through `Value::from`.
///
/// ```text
/// value!({"metadata": {"name": name, "finalizers": ["a", other.clone()]}, (key): null})
/// ```
#[macro_export]
macro_rules! value {
    (null) => { $crate::Value::None };
    ([]) => { $crate::Value::List($crate::List::new()) };
    ({}) => { $crate::Value::Map($crate::Map::new()) };
    ([$($items:tt)+]) => {{
        let mut list = $crate::List::new();
        $crate::value!(@items list $($items)+);
        $crate::Value::List(list)
    }};
    ({$($entries:tt)+}) => {{
        let mut map = $crate::Map::new();
        $crate::value!(@entries map $($entries)+);
        $crate::Value::Map(map)
    }};
    (@items $list:ident) => {};
    (@items $list:ident $item:tt $(, $($rest:tt)*)?) => {
        $list.push($crate::value!($item));
        $crate::value!(@items $list $($($rest)*)?);
    };
    (@items $list:ident $item:expr $(, $($rest:tt)*)?) => {
        $list.push($item);
        $crate::value!(@items $list $($($rest)*)?);
    };
    (@entries $map:ident) => {};
    (@entries $map:ident $key:tt : $item:tt $(, $($rest:tt)*)?) => {
        $map.insert($crate::value!($key), $crate::value!($item));
        $crate::value!(@entries $map $($($rest)*)?);
    };
    (@entries $map:ident $key:tt : $item:expr $(, $($rest:tt)*)?) => {
        $map.insert($crate::value!($key), $item);
        $crate::value!(@entries $map $($($rest)*)?);
    };
    (($other:expr)) => { $crate::Value::from($other) };
    ($other:expr) => { $crate::Value::from($other) };
}

macro_rules! from {
    ($($type:ty => |$input:ident| $value:expr;)*) => {$(
        impl From<$type> for Value {
            #[inline]
            fn from($input: $type) -> Self {
                $value
            }
        }
    )*};
}

from! {
    bool => |flag| Self::Bool(flag);
    i64 => |number| Self::Int(number);
    i32 => |number| Self::Int(number.into());
    u32 => |number| Self::Int(number.into());
    u16 => |number| Self::Int(number.into());
    u64 => |number| Self::from(i128::from(number));
    usize => |number| Self::from(number as u64);
    i128 => |number| i64::try_from(number).map_or_else(|_| Self::BigInt(Arc::new(number.into())), Self::Int);
    BigInt => |number| i64::try_from(&number).map_or_else(|_| Self::BigInt(Arc::new(number)), Self::Int);
    f64 => |number| Self::Float(number);
    Text => |text| Self::Text(text);
    &Text => |text| Self::Text(text.clone());
    &str => |text| Self::Text(text.into());
    String => |text| Self::Text(text.into());
    &String => |text| Self::Text(text.into());
    Cow<'_, str> => |text| Self::Text(text.into());
    char => |letter| Self::from(&*letter.encode_utf8(&mut [0; 4]));
    List => |list| Self::List(list);
    Map => |map| Self::Map(map);
    &Map => |map| Self::Map(map.clone());
    &Value => |value| value.clone();
    jiff::civil::Date => |date| Self::Date(date);
    DateTime => |time| Self::DateTime(Arc::new(time));
    TimeDelta => |delta| Self::TimeDelta(delta);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self::Map(entries.into_iter().collect())
    }
}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == Some(other)
    }
}
