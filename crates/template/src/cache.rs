//! A bounded store for things compiled from text that turns up at run time.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::LazyLock;

use parking_lot::RwLock;

const MAX_KEY_BYTES: usize = 4 << 20;

/// When it is full it starts over, which costs each live entry one more compilation.
pub(crate) struct Cache<K, V> {
    capacity: usize,
    content: LazyLock<RwLock<Content<K, V>>>,
}

struct Content<K, V> {
    entries: HashMap<K, V, foldhash::fast::RandomState>,
    key_bytes: usize,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub(crate) const fn new(capacity: usize) -> Self {
        Self { capacity, content: LazyLock::new(|| RwLock::new(Content { entries: HashMap::default(), key_bytes: 0 })) }
    }

    pub(crate) fn get_or_make(&self, key: K, key_bytes: usize, make: impl FnOnce() -> V) -> V {
        if let Some(known) = self.content.read().entries.get(&key) {
            return known.clone();
        }
        let made = make();
        if key_bytes <= MAX_KEY_BYTES {
            let mut content = self.content.write();
            if content.entries.len() >= self.capacity || content.key_bytes + key_bytes > MAX_KEY_BYTES {
                content.entries.clear();
                content.key_bytes = 0;
            }
            content.key_bytes += key_bytes;
            content.entries.insert(key, made.clone());
        }
        made
    }
}
