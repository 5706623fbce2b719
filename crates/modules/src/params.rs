//! Lists of parameters that several modules share.

use engine::Param;

/// Joins lists of parameters into one constant list.
macro_rules! joined {
    ($($list:expr),+ $(,)?) => {
        &const {
            const LISTS: &[&[engine::Param]] = &[$($list),+];
            $crate::params::join::<{ $crate::params::count(LISTS) }>(LISTS)
        }
    };
}
pub(crate) use joined;

pub(crate) const fn count(lists: &[&[Param]]) -> usize {
    match lists {
        [] => 0,
        [first, rest @ ..] => first.len() + count(rest),
    }
}

pub(crate) const fn join<const N: usize>(mut lists: &[&[Param]]) -> [Param; N] {
    let (mut joined, mut filled) = ([Param::raw(""); N], 0);
    while let [list, rest @ ..] = lists {
        joined.split_at_mut(filled).1.split_at_mut(list.len()).0.copy_from_slice(list);
        (lists, filled) = (rest, filled + list.len());
    }
    joined
}
