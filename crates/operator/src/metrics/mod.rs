//! The metrics of `ansible-operator` and controller-runtime, under their names and labels.

mod process;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, prometheus_text};
use prometheus_client::metrics::TypedMetric;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub(crate) use prometheus_text::CONTENT_TYPE;

use crate::schedule::Load;
use crate::watches::Gvk;

/// Most runs end below the first bucket that dashboards know, so these come before it.
const SHORT_BUCKETS: [f64; 3] = [0.0001, 0.0005, 0.001];
const RUN_BUCKETS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
const RECONCILE_BUCKETS: [f64; 40] = [
    0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.25, 1.5,
    1.75, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 15.0, 20.0, 25.0, 30.0, 40.0, 50.0, 60.0,
];

/// What one watch counts as it goes.
#[derive(Debug)]
pub(crate) struct WatchMetrics {
    /// Reconciles that asked for no further one.
    pub(crate) success: Counter,
    pub(crate) requeue_after: Counter,
    pub(crate) errors: Counter,
    pub(crate) panics: Counter,
    pub(crate) runs_succeeded: Counter,
    pub(crate) runs_failed: Counter,
    pub(crate) slowed: Counter,
    pub(crate) adds: Counter,
    pub(crate) retries: Counter,
    pub(crate) run_time: Histogram,
    pub(crate) reconcile_time: Histogram,
    pub(crate) queue_time: Histogram,
    pub(crate) work_time: Histogram,
}

impl Default for WatchMetrics {
    fn default() -> Self {
        let decades = || Histogram::new(exponential_buckets(1e-8, 10.0, 12));
        Self {
            success: Counter::default(),
            requeue_after: Counter::default(),
            errors: Counter::default(),
            panics: Counter::default(),
            runs_succeeded: Counter::default(),
            runs_failed: Counter::default(),
            slowed: Counter::default(),
            adds: Counter::default(),
            retries: Counter::default(),
            run_time: Histogram::new(SHORT_BUCKETS.into_iter().chain(RUN_BUCKETS)),
            reconcile_time: Histogram::new(SHORT_BUCKETS.into_iter().chain(RECONCILE_BUCKETS)),
            queue_time: decades(),
            work_time: decades(),
        }
    }
}

/// All that one scrape shows.
#[derive(Debug, Default)]
pub(crate) struct Snapshot {
    pub(crate) watches: Vec<WatchSnapshot>,
    pub(crate) host: String,
    /// Method, status code and count.
    pub(crate) requests: Vec<(String, String, u64)>,
    /// The Lease's name, and whether we hold it.
    pub(crate) lease: Option<(String, bool)>,
}

#[derive(Debug)]
pub(crate) struct WatchSnapshot {
    pub(crate) gvk: Gvk,
    pub(crate) controller: String,
    pub(crate) metrics: Arc<WatchMetrics>,
    pub(crate) load: Load,
    pub(crate) workers: usize,
    /// Each with its time of creation.
    pub(crate) resources: Vec<(cluster::Key, i64)>,
}

type Labels<'a> = Vec<(&'static str, &'a str)>;

/// The names of all our metrics.
pub(crate) fn names() -> Vec<String> {
    let page = Snapshot::default().render();
    page.lines().filter_map(|line| Some(line.strip_prefix("# TYPE ")?.split_once(' ')?.0.into())).collect()
}

impl Snapshot {
    pub(crate) fn render(self) -> String {
        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register_collector(Box::new(self));
        let _writing_to_a_string = prometheus_text::encode(&mut text, &registry);
        text
    }

    fn controllers(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let name = |metric| format!("controller_runtime_{metric}");
        let by_result = self.watches.iter().flat_map(|watch| {
            let WatchMetrics { success, errors, requeue_after, .. } = &*watch.metrics;
            let counts = [
                ("error", errors.get()),
                ("requeue", 0),
                ("requeue_after", requeue_after.get()),
                ("success", success.get()),
            ];
            counts.map(|(result, count)| (vec![("controller", &*watch.controller), ("result", result)], counter(count)))
        });
        family(out, &name("reconcile"), "Reconciles, by result.", by_result)?;
        let each = || self.watches.iter().map(|watch| (vec![("controller", &*watch.controller)], watch));
        let counts =
            |read: fn(&WatchMetrics) -> u64| each().map(move |(labels, watch)| (labels, counter(read(&watch.metrics))));
        family(out, &name("reconcile_errors"), "Reconciles that failed.", counts(|metrics| metrics.errors.get()))?;
        family(out, &name("reconcile_panics"), "Reconciles that crashed.", counts(|metrics| metrics.panics.get()))?;
        family(out, &name("terminal_reconcile_errors"), "Failures that are not retried.", counts(|_| 0))?;
        family(
            out,
            "rolecall_slowed_triggers",
            "Events held back to slow a loop.",
            counts(|metrics| metrics.slowed.get()),
        )?;
        let times = each().map(|(labels, watch)| (labels, watch.metrics.reconcile_time.clone()));
        family(out, &name("reconcile_time_seconds"), "How long reconciles take.", times)?;
        let active = each().map(|(labels, watch)| (labels, gauge(watch.load.running_for.len() as i64)));
        family(out, &name("active_workers"), "Reconciles under way.", active)?;
        let workers = each().map(|(labels, watch)| (labels, gauge(watch.workers as i64)));
        family(out, &name("max_concurrent_reconciles"), "Reconciles that may work at once.", workers)
    }

    fn queues(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let each = || {
            self.watches
                .iter()
                .map(|watch| (vec![("controller", &*watch.controller), ("name", &*watch.controller)], watch))
        };
        let counts = |read: fn(&WatchMetrics) -> &Counter| {
            each().map(move |(labels, watch)| (labels, read(&watch.metrics).clone()))
        };
        let times = |read: fn(&WatchMetrics) -> &Histogram| {
            each().map(move |(labels, watch)| (labels, read(&watch.metrics).clone()))
        };
        let loads =
            |read: fn(&Load) -> f64| each().map(move |(labels, watch)| (labels, ConstGauge::new(read(&watch.load))));
        family(out, "workqueue_adds", "Requests taken from the queue.", counts(|metrics| &metrics.adds))?;
        family(out, "workqueue_retries", "Requests put back for later.", counts(|metrics| &metrics.retries))?;
        family(
            out,
            "workqueue_queue_duration_seconds",
            "How long requests wait.",
            times(|metrics| &metrics.queue_time),
        )?;
        family(out, "workqueue_work_duration_seconds", "How long requests take.", times(|metrics| &metrics.work_time))?;
        let depths = each().map(|(labels, watch)| (labels, gauge(watch.load.queued as i64)));
        family(out, "workqueue_depth", "Requests that wait.", depths)?;
        let total = loads(|load| load.running_for.iter().sum::<Duration>().as_secs_f64());
        family(out, "workqueue_unfinished_work_seconds", "Time spent so far on requests under way.", total)?;
        let longest = loads(|load| load.running_for.iter().max().map_or(0.0, Duration::as_secs_f64));
        family(out, "workqueue_longest_running_processor_seconds", "Age of the oldest request under way.", longest)
    }

    fn runs(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let kinds: Vec<_> = self.watches.iter().map(|watch| (watch.gvk.to_string(), &watch.metrics)).collect();
        let results = kinds.iter().flat_map(|(gvk, metrics)| {
            let counts = [("failed", &metrics.runs_failed), ("succeeded", &metrics.runs_succeeded)];
            counts.map(|(result, count)| (vec![("GVK", gvk.as_str()), ("result", result)], gauge(count.get() as i64)))
        });
        family(out, "ansible_operator_reconcile_result", "Runs, by result.", results)?;
        let times = kinds.iter().map(|(gvk, metrics)| (vec![("GVK", gvk.as_str())], metrics.run_time.clone()));
        family(out, "ansible_operator_reconciles", "How long runs take, in seconds.", times)?;
        let created = self.watches.iter().flat_map(|watch| {
            let Gvk { group, version, kind } = &watch.gvk;
            watch.resources.iter().map(move |(key, at)| {
                let (name, namespace) = (("name", key.name()), ("namespace", key.namespace()));
                (vec![("group", &**group), ("kind", kind), name, namespace, ("version", version)], gauge(*at))
            })
        });
        family(out, "resource_created_at_seconds", "When each watched resource was created.", created)
    }
}

impl Collector for Snapshot {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let out = &mut encoder;
        let build = vec![("commit", crate::COMMIT), ("version", crate::VERSION)];
        family(out, "ansible_operator_build_info", "The version of rolecall.", [(build, gauge(1))])?;
        self.runs(out)?;
        self.controllers(out)?;
        self.queues(out)?;
        let requests = self.requests.iter().map(|(method, code, count)| {
            (vec![("code", code.as_str()), ("host", self.host.as_str()), ("method", method.as_str())], counter(*count))
        });
        family(out, "rest_client_requests", "Requests to the API server.", requests)?;
        let lease = self.lease.iter().map(|(name, held)| (vec![("name", name.as_str())], gauge((*held).into())));
        family(out, "leader_election_master_status", "1 on the leader, 0 on a standby.", lease)?;
        process::encode(out)
    }
}

fn counter(count: u64) -> ConstCounter {
    ConstCounter::new(count)
}

fn gauge(value: i64) -> ConstGauge {
    ConstGauge::new(value)
}

/// A counter's name gets `_total` added.
fn family<'a, M: EncodeMetric + TypedMetric>(
    out: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (Labels<'a>, M)>,
) -> fmt::Result {
    let mut encoder = out.encode_descriptor(name, help, None, M::TYPE)?;
    samples.into_iter().try_for_each(|(labels, metric)| metric.encode(encoder.encode_family(&labels)?))
}
