//! What ends a runaway template. The counts belong to the thread, so they also span lookups that render in turn.
//!
//! The limit on the size of a result is [`value::python::MAX_RESULT_BYTES`].

use std::cell::Cell;

use value::Value;

use crate::{Error, ErrorKind, Host, Result};

/// The longest text that is parsed as a template.
pub const TEMPLATE_BYTES: usize = 32 << 20;
/// How deep brackets and statements may nest in one template.
pub const SYNTAX_DEPTH: usize = 64;
/// How many operations one expression may stack on top of each other.
pub const EXPRESSION_HEIGHT: usize = 200;
/// Loop turns, calls and filters in one render, with the variables and includes that it brings in.
pub const STEPS: u64 = 10_000_000;
/// The most stack that macros, includes and variables defined by other variables may take.
pub const STACK_BYTES: usize = 768 << 10;

/// The most items that `range`, `product` and their kind may give.
pub const ITEMS: usize = 1_000_000;
/// How deep lists and mappings may nest in a value that a template builds.
pub const VALUE_DEPTH: usize = value::MAX_DEPTH + 50;
/// The longest regular expression. Compiling one takes 300 times its size.
pub const REGEX_BYTES: usize = 256 << 10;
/// How often one search may backtrack. Only look-around, backreferences and their kind do so at all.
pub const REGEX_BACKTRACKS: usize = 20_000_000;
/// The most rounds that `password_hash` may be asked for; for bcrypt, 2 to the power of its cost, times 64.
pub const HASH_ROUNDS: u32 = 5_000_000;

const STEPS_BETWEEN_POLLS: u64 = 4096;

thread_local! {
    static SPENT: Cell<u64> = const { Cell::new(0) };
    /// Where the stack stood when the outermost render began; zero between renders.
    static STACK_BASE: Cell<usize> = const { Cell::new(0) };
    static CHANGEABLE_READS: Cell<u64> = const { Cell::new(0) };
}

/// Held for the length of a call from outside the crate.
pub(crate) struct Budget {
    outermost: bool,
}

impl Budget {
    pub(crate) fn open() -> Self {
        let outermost = STACK_BASE.get() == 0;
        if outermost {
            STACK_BASE.set(stack_position());
            SPENT.set(0);
        }
        Self { outermost }
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        if self.outermost {
            STACK_BASE.set(0);
        }
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

pub(crate) fn check_stack() -> Result<()> {
    if STACK_BASE.get().abs_diff(stack_position()) > STACK_BYTES {
        return Err(exceeded("recursive loop detected: macros, includes or variables nest too deeply"));
    }
    Ok(())
}

pub(crate) fn spend(host: &dyn Host, steps: u64) -> Result<()> {
    let before = SPENT.replace(SPENT.get() + steps);
    if (before + steps) / STEPS_BETWEEN_POLLS == before / STEPS_BETWEEN_POLLS {
        Ok(())
    } else if before + steps > STEPS {
        Err(exceeded(format!("the template takes more than the limit of {STEPS} steps")))
    } else if host.cancelled() {
        Err(exceeded("the run was cancelled"))
    } else {
        Ok(())
    }
}

/// Checks and pays for a value that was just built.
pub(crate) fn admit(host: &dyn Host, value: Value) -> Result<Value> {
    check_value(&value)?;
    spend(host, 1 + cost(&value)).map(|()| value)
}

/// The steps that going over `value` once is worth. What lies deeper in a container is mostly shared, so it is cheap.
pub(crate) fn cost(value: &Value) -> u64 {
    match value {
        Value::Text(text) => text.len() as u64 / 1024,
        Value::Map(map) => map.len() as u64 / 64 + value.weight() / 16_384,
        other => other.items().len() as u64 / 64 + other.weight() / 16_384,
    }
}

pub(crate) fn check_value(value: &Value) -> Result<()> {
    match value {
        Value::Text(text) => check_bytes(text.len()),
        _ if value.depth() > VALUE_DEPTH => Err(too_deep()),
        _ => Ok(value::python::check_size(value.weight())?),
    }
}

/// A list of `items`, which fails as soon as it grows too large.
pub(crate) fn collect(items: impl Iterator<Item = Result<Value>>) -> Result<Value> {
    let mut weight = 0;
    let checked = items.enumerate().map(|(index, item)| {
        let item = item?;
        weight += item.weight();
        value::python::check_size(weight)?;
        check_items(index + 1).map(|()| item)
    });
    checked.collect()
}

pub(crate) fn check_bytes(bytes: usize) -> Result<()> {
    Ok(value::python::check_size(bytes as u64)?)
}

pub(crate) fn check_items(count: usize) -> Result<()> {
    if count > ITEMS {
        return Err(exceeded(format!("the result would have more than the limit of {ITEMS} items")));
    }
    Ok(())
}

pub(crate) fn too_deep() -> Error {
    exceeded(format!("the value is nested deeper than the limit of {VALUE_DEPTH}, or holds itself"))
}

fn exceeded(message: impl Into<String>) -> Error {
    Error::of(ErrorKind::Limit, message)
}

/// Notes that a render read something that may differ next time: a lookup, the clock, a random number.
pub(crate) fn note_changeable_read() {
    CHANGEABLE_READS.set(CHANGEABLE_READS.get() + 1);
}

pub(crate) fn changeable_reads() -> u64 {
    CHANGEABLE_READS.get()
}
