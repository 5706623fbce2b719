//! Buffers log text, so that a burst of runs costs one system call and a slow reader holds up no one at once.

use std::io::Write;
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;

const FLUSH_DELAY: Duration = Duration::from_millis(20);
/// Past this, whoever logs waits for the reader.
const MAX_BUFFERED: usize = 1 << 20;
const KEPT_CAPACITY: usize = 64 << 10;

pub(super) struct Sink {
    pending: Mutex<String>,
    /// The destination, and the buffer that is being written to it.
    writing: Mutex<(Box<dyn Write + Send>, String)>,
    flusher: Thread,
}

impl Sink {
    pub(super) fn new(destination: Box<dyn Write + Send>) -> std::io::Result<Arc<Self>> {
        let (hand_over, receive) = std::sync::mpsc::channel::<Weak<Self>>();
        let flusher = thread::Builder::new().name("log".into()).spawn(move || {
            let Ok(sink) = receive.recv() else { return };
            while sink.upgrade().map(|sink| sink.flush()).is_some() {
                thread::park();
                thread::sleep(FLUSH_DELAY);
            }
        })?;
        let writing = Mutex::new((destination, String::new()));
        let sink = Arc::new(Self { pending: Mutex::default(), writing, flusher: flusher.thread().clone() });
        let _ = hand_over.send(Arc::downgrade(&sink));
        Ok(sink)
    }

    pub(super) fn write(&self, text: &str) {
        let mut pending = self.pending.lock();
        if pending.is_empty() {
            self.flusher.unpark();
        }
        pending.push_str(text);
        if pending.len() > MAX_BUFFERED {
            drop(pending);
            self.flush();
        }
    }

    pub(super) fn flush(&self) {
        let (destination, text) = &mut *self.writing.lock();
        std::mem::swap(text, &mut self.pending.lock());
        // A closed log is no reason to stop reconciling.
        let _ = destination.write_all(text.as_bytes()).and_then(|()| destination.flush());
        text.clear();
        text.shrink_to(KEPT_CAPACITY);
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.flush();
        self.flusher.unpark();
    }
}
