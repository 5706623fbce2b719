//! Ordering: `<` and its kin, and sorting.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::Error;
use crate::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

pub fn compare(a: &Value, comparison: Comparison, b: &Value) -> Result<bool, Error> {
    let (symbol, holds): (_, fn(Ordering) -> bool) = match comparison {
        Comparison::Less => ("<", Ordering::is_lt),
        Comparison::LessOrEqual => ("<=", Ordering::is_le),
        Comparison::Greater => (">", Ordering::is_gt),
        Comparison::GreaterOrEqual => (">=", Ordering::is_ge),
    };
    Ok(order(a, b, symbol)?.is_some_and(holds))
}

pub fn less_than(a: &Value, b: &Value) -> Result<bool, Error> {
    compare(a, Comparison::Less, b)
}

/// A stable sort by `<`. If two keys cannot be compared, it fails and leaves `items` as they were.
///
/// The standard sorts may panic on an order that is not total, and NaN or mixed types make one.
pub fn sort_by_key<T>(items: &mut Vec<T>, key: impl Fn(&T) -> &Value) -> Result<(), Error> {
    let keys: Vec<&Value> = items.iter().map(key).collect();
    let sorted = merge_sort(0..keys.len(), &keys)?;
    let mut slots: Vec<_> = items.drain(..).map(Some).collect();
    items.extend(sorted.into_iter().filter_map(|index| slots[index].take()));
    Ok(())
}

fn merge_sort(range: std::ops::Range<usize>, keys: &[&Value]) -> Result<Vec<usize>, Error> {
    if range.len() <= 8 {
        let mut sorted = Vec::with_capacity(range.len());
        for index in range {
            let mut place = sorted.len();
            while place > 0 && less_than(keys[index], keys[sorted[place - 1]])? {
                place -= 1;
            }
            sorted.insert(place, index);
        }
        return Ok(sorted);
    }
    let middle = range.start.midpoint(range.end);
    let mut merged = Vec::with_capacity(range.len());
    let mut left = merge_sort(range.start..middle, keys)?.into_iter().peekable();
    let mut right = merge_sort(middle..range.end, keys)?.into_iter().peekable();
    while let (Some(&a), Some(&b)) = (left.peek(), right.peek()) {
        merged.extend(if less_than(keys[b], keys[a])? { right.next() } else { left.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}

/// `None` when NaN is involved.
fn order(a: &Value, b: &Value, symbol: &str) -> Result<Option<Ordering>, Error> {
    Ok(match (a, b) {
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        (Value::List(a), Value::List(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
            match a.iter().zip(b).find(|(a, b)| a != b) {
                Some((a, b)) => order(a, b, symbol)?,
                None => Some(a.len().cmp(&b.len())),
            }
        }
        (Value::Date(a), Value::Date(b)) => Some(a.cmp(b)),
        (Value::TimeDelta(a), Value::TimeDelta(b)) => Some(a.cmp(b)),
        (Value::DateTime(a), Value::DateTime(b)) => Some(
            a.compare(b).ok_or_else(|| Error::type_error("can't compare offset-naive and offset-aware datetimes"))?,
        ),
        _ if a.is_number() && b.is_number() => compare_numbers(a, b),
        _ => {
            let (a, b) = (a.type_name(), b.type_name());
            return Err(Error::type_error(format!("'{symbol}' not supported between instances of '{a}' and '{b}'")));
        }
    })
}

/// Exact, even between a float and an integer that no float can hold. `None` for NaN and for what is no number.
pub(crate) fn compare_numbers(a: &Value, b: &Value) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (a.as_index(), b.as_index()) {
        return Some(a.cmp(&b));
    }
    match (a, b) {
        _ if !a.is_number() || !b.is_number() => None,
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (Value::Float(float), whole) => match BigInt::from_f64(float.trunc()) {
            Some(truncated) => Some(truncated.cmp(&whole.to_bigint()?).then(float.fract().partial_cmp(&0.0)?)),
            None => float.partial_cmp(&0.0),
        },
        (_, Value::Float(_)) => compare_numbers(b, a).map(Ordering::reverse),
        _ => Some(a.to_bigint()?.cmp(&b.to_bigint()?)),
    }
}
