//! Keeps JSON small. Objects of one kind are much alike, so each is compressed against the first.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;
use value::Value;
use zstd::zstd_safe::{CCtx, DCtx, compress_bound};

use crate::raw::Json;
use crate::{Error, Result};

const DICTIONARY_BYTES: usize = 8 << 10;
/// How much JSON is also kept parsed, in the whole process. Nothing is evicted: reruns go round in a circle, and
/// eviction would drop each object just before its turn.
const PARSED_BUDGET: usize = 4 << 20;

static PARSED_BYTES: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub(super) struct Packer(OnceLock<Arc<[u8]>>);

impl Packer {
    pub(super) fn pack(&self, json: &str) -> Arc<Body> {
        static CONTEXT: LazyLock<Mutex<CCtx<'static>>> = LazyLock::new(|| Mutex::new(CCtx::create()));
        let json = json.as_bytes();
        let dictionary = self.0.get_or_init(|| json[..json.len().min(DICTIONARY_BYTES)].into()).clone();
        let mut packed = Vec::with_capacity(compress_bound(json.len()));
        CONTEXT.lock().compress_using_dict(&mut packed, json, &dictionary, 1).expect("the buffer has the bound's size");
        Arc::new(Body { packed: packed[..].into(), dictionary, len: json.len(), parsed: OnceLock::new() })
    }
}

pub(super) struct Body {
    packed: Box<[u8]>,
    dictionary: Arc<[u8]>,
    len: usize,
    parsed: OnceLock<Value>,
}

impl Body {
    pub(super) fn text(&self) -> Result<String> {
        static CONTEXT: LazyLock<Mutex<DCtx<'static>>> = LazyLock::new(|| Mutex::new(DCtx::create()));
        let mut json = Vec::with_capacity(self.len);
        let unpacked = CONTEXT.lock().decompress_using_dict(&mut json, &self.packed, &self.dictionary);
        unpacked
            .ok()
            .and(String::from_utf8(json).ok())
            .ok_or_else(|| Error::Malformed("a remembered object is damaged".into()))
    }

    /// Without spending the budget on it.
    pub(super) fn value_once(&self) -> Result<Value> {
        self.parsed.get().map_or_else(|| Json(&self.text()?).parse(), |value| Ok(value.clone()))
    }

    pub(super) fn value(&self) -> Result<Value> {
        let value = self.value_once()?;
        if self.parsed.get().is_none() && PARSED_BYTES.load(Ordering::Relaxed) + self.len <= PARSED_BUDGET {
            self.keep_parsed(&value);
        }
        Ok(value)
    }

    /// Even beyond the budget.
    pub(super) fn keep_parsed(&self, value: &Value) {
        if self.parsed.set(value.clone()).is_ok() {
            PARSED_BYTES.fetch_add(self.len, Ordering::Relaxed);
        }
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        if self.parsed.get().is_some() {
            PARSED_BYTES.fetch_sub(self.len, Ordering::Relaxed);
        }
    }
}
