//! The built-in tests, as in `x is defined`. Each file has a table, from which the reference page is made.

mod basics;
mod files;
mod results;
mod text;
pub(crate) mod versions;

use std::sync::LazyLock;

use crate::plugin::{Index, Plugin};

pub(crate) type Test = Plugin<bool>;

const TABLES: &[&[Test]] = &[basics::TESTS, files::TESTS, results::TESTS, text::TESTS, versions::TESTS];

pub(crate) fn all() -> impl Iterator<Item = &'static Test> {
    TABLES.iter().copied().flatten()
}

pub(crate) fn find(name: &str, stock: bool) -> Option<&'static Test> {
    static INDEX: LazyLock<Index<bool>> = LazyLock::new(|| Index::new(all()));
    INDEX.find(name, stock)
}
