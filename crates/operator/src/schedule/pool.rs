//! The threads that serve the queue: one for each active run, started on demand and ended when idle.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rustix::process::{Resource, getrlimit};

use super::queue::{Keyed, Priority, Queue, Turn, Want};

/// Runs that work at once, unless the user has set limits.
pub(crate) const IN_FLIGHT: usize = 16;
/// Of those, and of all threads, this many are kept free for edits.
const RESERVED_FOR_EDITS: usize = 4;
/// Runs at once, counting those that only wait.
const MAX_THREADS: usize = 256;
/// A run that has been in one task this long is waiting too, whatever the task.
const STUCK: Duration = Duration::from_secs(5);
/// Most reruns need no API call, and one warm thread gets through them more cheaply than many. So, but for edits,
/// another thread is sent only when no turn has begun for this long.
const LULL: Duration = Duration::from_millis(2);
const IDLE_THREAD_LIFE: Duration = Duration::from_secs(20);
/// Timers of a second or more are rounded up to this, so that one wake-up serves many.
const TIMER_GRAIN_MS: u64 = 25;

type Handler<K, R> = Box<dyn Fn(Turn<K, R>, &Arc<Slot>) + Send + Sync>;

pub(crate) struct Pool<K, R> {
    state: Mutex<State<K, R>>,
    clock: Condvar,
    drained: Condvar,
    handler: Handler<K, R>,
    stack_size: usize,
    epoch: Instant,
}

struct State<K, R> {
    queue: Queue<K, R>,
    busy: Vec<Busy>,
    /// The last to go idle is woken first, so that the others can expire.
    idle: Vec<Thread>,
    /// A thread is on its way to the queue, and will wake the next.
    waking: bool,
    /// The sum of the limits that the user has set on lanes. They come on top of ours.
    granted: usize,
    total_limit: Option<usize>,
    max_threads: usize,
    recount_at: Option<Instant>,
    stopping: bool,
}

struct Busy {
    slot: Arc<Slot>,
    lane: usize,
    since: Instant,
}

/// How a thread tells the pool that its run needs no CPU.
pub(crate) struct Slot {
    waits: AtomicU32,
    progress_ms: AtomicU64,
    epoch: Instant,
}

/// What a lane is doing.
#[derive(Debug)]
pub(crate) struct Load {
    pub(crate) queued: usize,
    pub(crate) running_for: Vec<Duration>,
}

impl<K: Keyed + Send + 'static, R: PartialEq + Send + 'static> Pool<K, R> {
    /// Starts the clock. `handler` must not panic.
    pub(crate) fn start(
        total_limit: Option<usize>,
        stack_size: usize,
        handler: Handler<K, R>,
    ) -> std::io::Result<Arc<Self>> {
        let state = State {
            queue: Queue::new(),
            busy: Vec::new(),
            idle: Vec::new(),
            waking: false,
            granted: 0,
            total_limit,
            max_threads: max_threads(stack_size),
            recount_at: None,
            stopping: false,
        };
        let (clock, drained) = (Condvar::new(), Condvar::new());
        let pool =
            Arc::new(Self { state: Mutex::new(state), clock, drained, handler, stack_size, epoch: Instant::now() });
        let clock = Arc::clone(&pool);
        thread::Builder::new().name("clock".into()).spawn(move || clock.keep_time())?;
        Ok(pool)
    }

    pub(crate) fn add_lane(&self, limit: Option<usize>) -> usize {
        let mut state = self.state.lock();
        state.granted = state.granted.saturating_add(limit.unwrap_or(0));
        state.queue.add_lane(limit.unwrap_or(usize::MAX))
    }

    /// Asks for a turn for `key` after `delay`.
    pub(crate) fn add(self: &Arc<Self>, key: &K, want: Want<R>, delay: Duration) {
        let now = Instant::now();
        let mut state = self.state.lock();
        if delay.is_zero() {
            state.queue.add(key, want, now);
            return self.staff(&mut state, now);
        }
        let Some(due) = self.due(now, delay) else { return };
        if state.queue.next_due().is_none_or(|next| due < next) {
            self.clock.notify_one();
        }
        state.queue.add_at(key, want, due);
    }

    /// Marks the start or the end of a wait that needs no CPU.
    pub(crate) fn set_waiting(self: &Arc<Self>, slot: &Slot, waiting: bool) {
        let now = Instant::now();
        if waiting {
            slot.waits.fetch_add(1, Relaxed);
            self.staff(&mut self.state.lock(), now);
        } else {
            slot.waits.fetch_sub(1, Relaxed);
            slot.progress(now);
        }
    }

    pub(crate) fn inspect<T>(&self, read: impl FnOnce(&Queue<K, R>) -> T) -> T {
        read(&self.state.lock().queue)
    }

    pub(crate) fn load(&self, lane: usize) -> Load {
        let state = self.state.lock();
        let running = state.busy.iter().filter(|busy| busy.lane == lane);
        Load { queued: state.queue.depth(lane), running_for: running.map(|busy| busy.since.elapsed()).collect() }
    }

    /// Starts nothing new, and waits up to `grace` for the runs under way. Returns whether they have all ended.
    pub(crate) fn stop(&self, grace: Duration) -> bool {
        let mut state = self.state.lock();
        state.stopping = true;
        state.idle.iter().for_each(Thread::unpark);
        self.clock.notify_one();
        self.drained.wait_while_for(&mut state, |state| !state.busy.is_empty(), grace);
        state.busy.is_empty()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.state.lock().stopping
    }

    fn due(&self, now: Instant, delay: Duration) -> Option<Instant> {
        let due = now.checked_add(delay)?;
        if delay < Duration::from_secs(1) {
            return Some(due);
        }
        let millis = u64::try_from((due - self.epoch).as_millis() + 1).ok()?;
        self.epoch.checked_add(Duration::from_millis(millis.checked_next_multiple_of(TIMER_GRAIN_MS)?))
    }

    fn keep_time(self: Arc<Self>) {
        let mut state = self.state.lock();
        while !state.stopping {
            let now = Instant::now();
            state.recount_at.take_if(|at| *at <= now);
            state.queue.fire_timers(now);
            self.staff(&mut state, now);
            match state.queue.next_due().into_iter().chain(state.recount_at).min() {
                Some(next) => _ = self.clock.wait_until(&mut state, next),
                None => self.clock.wait(&mut state),
            }
        }
    }

    /// Sends a thread to the queue if there is a turn to take.
    fn staff(self: &Arc<Self>, state: &mut State<K, R>, now: Instant) {
        if state.waking || !state.queue.has_next(Priority::Resync) {
            return;
        }
        let mut recount_at = now + Duration::from_secs(1);
        if state.room(now).is_some_and(|down_to| state.queue.has_next(down_to)) {
            match state.busy.last().map(|newest| newest.since + LULL) {
                Some(lull) if now < lull && !state.queue.has_next(Priority::Edit) => recount_at = lull,
                _ => state.waking = state.idle.pop().map(|idle| idle.unpark()).is_some() || self.spawn(),
            }
        }
        if !state.waking && state.recount_at.is_none_or(|planned| recount_at < planned) {
            state.recount_at = Some(recount_at);
            self.clock.notify_one();
        }
    }

    fn spawn(self: &Arc<Self>) -> bool {
        let pool = Arc::clone(self);
        thread::Builder::new().name("run".into()).stack_size(self.stack_size).spawn(move || pool.work()).is_ok()
    }

    fn work(self: Arc<Self>) {
        let slot = Arc::new(Slot { waits: AtomicU32::new(0), progress_ms: AtomicU64::new(0), epoch: self.epoch });
        let mut state = self.state.lock();
        state.waking = false;
        loop {
            let now = Instant::now();
            let Some(turn) = state.room(now).and_then(|down_to| state.queue.next(down_to)) else {
                self.staff(&mut state, now);
                if Self::rest(&mut state) {
                    continue;
                }
                return;
            };
            let key = turn.key.clone();
            slot.waits.store(0, Relaxed);
            slot.progress(now);
            state.busy.push(Busy { slot: Arc::clone(&slot), lane: key.lane(), since: now });
            self.staff(&mut state, now);
            MutexGuard::unlocked(&mut state, || (self.handler)(turn, &slot));
            state.busy.retain(|busy| !Arc::ptr_eq(&busy.slot, &slot));
            state.queue.done(&key);
            if state.stopping {
                self.drained.notify_all();
            }
        }
    }

    /// Sleeps until there is work. Returns false when the thread should end instead.
    fn rest(state: &mut MutexGuard<'_, State<K, R>>) -> bool {
        let (me, expiry) = (thread::current(), Instant::now() + IDLE_THREAD_LIFE);
        state.idle.push(me.clone());
        while let Some(place) = state.idle.iter().rposition(|idle| idle.id() == me.id()) {
            let left = expiry.saturating_duration_since(Instant::now());
            if state.stopping || left.is_zero() {
                state.idle.remove(place);
                return false;
            }
            MutexGuard::unlocked(state, || thread::park_timeout(left));
        }
        state.waking = false;
        true
    }
}

/// A stack counts whole against `ulimit -v` and `-d`, however little of it is used, and runs need most of that for data.
fn max_threads(stack_size: usize) -> usize {
    let limits = [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current);
    let stacks = limits.min().map_or(u64::MAX, |bytes| bytes / 3 / stack_size as u64);
    stacks.clamp(RESERVED_FOR_EDITS as u64 + 1, MAX_THREADS as u64) as usize
}

impl<K, R> State<K, R> {
    /// The least urgent work that may start now.
    fn room(&self, now: Instant) -> Option<Priority> {
        if self.stopping || self.total_limit.is_some_and(|limit| self.busy.len() >= limit) {
            return None;
        }
        let left = |most: usize, taken: usize| most.saturating_add(self.granted).saturating_sub(taken);
        let threads = if self.total_limit.is_some() { usize::MAX } else { left(self.max_threads, self.busy.len()) };
        let working = self.busy.iter().filter(|busy| busy.slot.is_working(now)).count();
        match left(IN_FLIGHT, working).min(threads) {
            0 => None,
            1..=RESERVED_FOR_EDITS => Some(Priority::Edit),
            _ => Some(Priority::Resync),
        }
    }
}

impl Slot {
    /// Notes that the run has moved on to another task.
    pub(crate) fn progress(&self, now: Instant) {
        self.progress_ms.store((now - self.epoch).as_millis() as u64, Relaxed);
    }

    fn is_working(&self, now: Instant) -> bool {
        let progressed = self.epoch + Duration::from_millis(self.progress_ms.load(Relaxed));
        self.waits.load(Relaxed) == 0 && now < progressed + STUCK
    }
}
