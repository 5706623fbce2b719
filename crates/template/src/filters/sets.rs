//! Lists as sets.
//!
//! Ansible's results come out of Python sets. For text that order changes from run to run, and we keep the order of
//! the input. For integers it is fixed, and we give the same.

use std::collections::HashSet;

use value::{List, Value};

use super::Filter;
use super::ordering::distinct;
use crate::plugin::Call;
use crate::plugin::Origin::Ansible;
use crate::{Result, operations};

pub(super) const FILTERS: &[Filter] = &[
    Ansible.plugin(&["union"], "The items of either list, without repeats.", union),
    Ansible.plugin(&["intersect"], "The items of both lists, without repeats.", intersect),
    Ansible.plugin(&["difference"], "The items that the other list lacks, without repeats.", difference),
    Ansible.plugin(
        &["symmetric_difference"],
        "The items of just one of two lists, without repeats.",
        symmetric_difference,
    ),
];

fn operands(call: Call<'_>) -> Result<(List, List)> {
    Ok((call.items()?, operations::iterate(call.single("b")?)?))
}

fn integer_sets(a: &List, b: &List) -> Option<(IntegerSet, IntegerSet)> {
    Some((IntegerSet::of(a)?, IntegerSet::of(b)?))
}

pub(crate) fn keep<'a>(items: &'a [Value], other: &'a [Value], present: bool) -> impl Iterator<Item = &'a Value> {
    let other: HashSet<_> = other.iter().collect();
    items.iter().filter(move |item| other.contains(item) == present)
}

/// The items that are, or are not, in the argument. Where Python cannot make sets, it asks `in` of the argument itself.
fn select(call: Call<'_>, present: bool) -> Result<Value> {
    let (items, other) = (call.items()?, call.single("b")?);
    let Some(other_items) =
        operations::iterate(other).ok().filter(|_| other.as_list().is_some() || all_hashable(&items))
    else {
        let tested = items.iter().map(|item| Ok((operations::contains(other, item)? == present).then_some(item)));
        return Ok(distinct(tested.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?).into());
    };
    Ok(match integer_sets(&items, &other_items) {
        Some((a, b)) if present => a.intersection(b).into_value(),
        Some((a, b)) => a.difference(&b).into_value(),
        None => distinct(keep(&items, &other_items, present)).into(),
    })
}

fn all_hashable(items: &[Value]) -> bool {
    items.iter().all(Value::is_hashable)
}

fn intersect(call: Call<'_>) -> Result<Value> {
    select(call, true)
}

fn difference(call: Call<'_>) -> Result<Value> {
    select(call, false)
}

/// Where Python cannot make sets, it adds the two, which must then be of one type.
fn check_addable(call: Call<'_>, a: &List, b: &List) -> Result<()> {
    if !all_hashable(a) || !all_hashable(b) {
        value::python::add(call.input, call.single("b")?)?;
    }
    Ok(())
}

fn union(call: Call<'_>) -> Result<Value> {
    let (a, b) = operands(call)?;
    check_addable(call, &a, &b)?;
    Ok(match integer_sets(&a, &b) {
        Some((a, b)) => a.copy().merged(&b).into_value(),
        None => distinct(a.iter().chain(&b)).into(),
    })
}

fn symmetric_difference(call: Call<'_>) -> Result<Value> {
    let (a, b) = operands(call)?;
    check_addable(call, &a, &b)?;
    Ok(match integer_sets(&a, &b) {
        Some((a, b)) => b.copy().toggled(&a).into_value(),
        None => distinct(keep(&a, &b, false).chain(keep(&b, &a, false))).into(),
    })
}

/// `-` on a mapping's keys or items. Python gives a set, and we a list.
pub(crate) fn subtract(a: &Value, b: &Value) -> Result<Value> {
    Ok(distinct(keep(&operations::iterate(a)?, &operations::iterate(b)?, false)).into())
}

/// A hash table that places integers where CPython's `set` does.
struct IntegerSet {
    table: Vec<Entry>,
    live: usize,
    /// Live entries and those removed.
    filled: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Empty,
    Removed,
    Live(i64),
}

impl IntegerSet {
    const LINEAR_PROBES: usize = 9;

    fn new() -> Self {
        Self { table: vec![Entry::Empty; 8], live: 0, filled: 0 }
    }

    fn of(items: &[Value]) -> Option<Self> {
        items.iter().try_fold(Self::new(), |set, item| Some(set.with(item.as_int()?)))
    }

    fn iter(&self) -> impl Iterator<Item = i64> {
        self.table.iter().filter_map(|entry| if let Entry::Live(number) = entry { Some(*number) } else { None })
    }

    fn into_value(self) -> Value {
        self.iter().map(Value::Int).collect()
    }

    /// The places where `number` may be, in order.
    fn probes(&self, number: i64) -> impl Iterator<Item = usize> + use<> {
        let mask = self.table.len() - 1;
        let hash = match number % ((1 << 61) - 1) {
            -1 => -2,
            hash => hash,
        } as usize;
        let starts = std::iter::successors(Some((hash & mask, hash)), move |(start, perturb)| {
            Some((start.wrapping_mul(5).wrapping_add(1).wrapping_add(perturb >> 5) & mask, perturb >> 5))
        });
        starts.flat_map(move |(start, _)| {
            start..=start + if start + Self::LINEAR_PROBES <= mask { Self::LINEAR_PROBES } else { 0 }
        })
    }

    fn position(&self, number: i64) -> Option<usize> {
        self.probes(number)
            .take_while(|at| self.table[*at] != Entry::Empty)
            .find(|at| self.table[*at] == Entry::Live(number))
    }

    fn place(&mut self, number: i64) {
        let mut removed = None;
        let empty = self.probes(number).find(|at| {
            removed = (self.table[*at] == Entry::Removed).then_some(*at).or(removed);
            self.table[*at] == Entry::Empty
        });
        self.filled += usize::from(removed.is_none());
        self.live += 1;
        self.table[removed.or(empty).unwrap_or_default()] = Entry::Live(number);
    }

    fn resize(&mut self, more_than: usize) {
        let table = vec![Entry::Empty; (more_than + 1).next_power_of_two().max(8)];
        let old = std::mem::replace(self, Self { table, live: 0, filled: 0 });
        old.iter().for_each(|number| self.place(number));
    }

    fn grow(&mut self) {
        self.resize(self.live * if self.live > 50_000 { 2 } else { 4 });
    }

    fn with(mut self, number: i64) -> Self {
        if self.position(number).is_none() {
            self.place(number);
            if self.filled * 5 >= (self.table.len() - 1) * 3 {
                self.grow();
            }
        }
        self
    }

    /// Gives the set back unchanged if `number` is not in it.
    fn without(mut self, number: i64) -> Self {
        if let Some(at) = self.position(number) {
            self.table[at] = Entry::Removed;
            self.live -= 1;
        }
        self
    }

    fn copy(&self) -> Self {
        Self::new().merged(self)
    }

    fn merged(mut self, other: &Self) -> Self {
        if (self.filled + other.live) * 5 >= (self.table.len() - 1) * 3 {
            self.resize((self.live + other.live) * 2);
        }
        if self.filled == 0 && self.table.len() == other.table.len() {
            return Self { table: other.table.clone(), ..*other };
        }
        other.iter().fold(self, Self::with)
    }

    fn intersection(self, other: Self) -> Self {
        let (larger, smaller) = if other.live > self.live { (other, self) } else { (self, other) };
        smaller.iter().filter(|number| larger.position(*number).is_some()).fold(Self::new(), Self::with)
    }

    fn difference(self, other: &Self) -> Self {
        if self.live / 4 <= other.live {
            return self.iter().filter(|number| other.position(*number).is_none()).fold(Self::new(), Self::with);
        }
        let mut rest = other.iter().fold(self.copy(), Self::without);
        if rest.filled - rest.live > (rest.table.len() - 1) / 4 {
            rest.grow();
        }
        rest
    }

    fn toggled(self, other: &Self) -> Self {
        other.iter().fold(
            self,
            |set, number| if set.position(number).is_some() { set.without(number) } else { set.with(number) },
        )
    }
}
