//! The metrics that roles publish with `osdk_metric`, kept for the life of the process.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::OnceLock;

use parking_lot::Mutex;

/// A role that puts a resource's name into a metric's would otherwise grow without end.
const MAX_METRICS: usize = 10_000;
/// Those of Go's Prometheus client.
const BUCKETS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];

static METRICS: Mutex<BTreeMap<String, Metric>> = Mutex::new(BTreeMap::new());
static RESERVED: OnceLock<Vec<String>> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Counter,
    Gauge,
    Histogram,
    Summary,
}

#[derive(Clone, Copy)]
pub(super) enum Update {
    Add(f64),
    Set(f64),
    Observe(f64),
}

struct Metric {
    kind: Kind,
    help: String,
    /// The value, or the sum of the observations.
    total: f64,
    count: u64,
    at_most: [u64; BUCKETS.len()],
}

/// What roles have published with `osdk_metric`, in Prometheus's text format.
pub fn role_metrics() -> String {
    let mut text = String::new();
    for (name, metric) in METRICS.lock().iter() {
        let _ = metric.write(name, &mut text);
    }
    text
}

/// Keeps roles from the names of the process's own metrics: Prometheus refuses a page that has one twice.
pub fn reserve_metrics(names: impl FnOnce() -> Vec<String>) {
    RESERVED.get_or_init(names);
}

pub(super) fn record(name: &str, help: &str, kind: Kind, update: Update) -> Result<(), String> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | ':');
    if !name.chars().all(allowed) || !name.starts_with(|first: char| !first.is_ascii_digit()) {
        return Err(format!("{name:?} is not a metric name: use letters, digits and `_`, and start with a letter"));
    }
    let is_taken = |own: &String| matches!(name.strip_prefix(own), Some("" | "_bucket" | "_sum" | "_count"));
    if RESERVED.get().is_some_and(|reserved| reserved.iter().any(is_taken)) {
        return Err(format!("{name} is one of the operator's own metrics: choose another name"));
    }
    if kind == Kind::Counter && matches!(update, Update::Add(step) if step < 0.0) {
        return Err("counter metrics cannot decrease in value".into());
    }
    let mut metrics = METRICS.lock();
    if metrics.len() >= MAX_METRICS && !metrics.contains_key(name) {
        return Err(format!("cannot add {name}: roles may publish at most {MAX_METRICS} metrics"));
    }
    let new = || Metric { kind, help: help.into(), total: 0.0, count: 0, at_most: Default::default() };
    metrics.entry(name.into()).or_insert_with(new).update(name, kind, update)
}

impl Kind {
    pub(super) const ALL: [Self; 4] = [Self::Counter, Self::Gauge, Self::Histogram, Self::Summary];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Gauge => "gauge",
            Self::Histogram => "histogram",
            Self::Summary => "summary",
        }
    }

    /// A histogram and a summary take each other's observations.
    fn family(self) -> &'static str {
        if matches!(self, Self::Histogram | Self::Summary) { "histogram or summary" } else { self.name() }
    }
}

impl Metric {
    fn update(&mut self, name: &str, kind: Kind, update: Update) -> Result<(), String> {
        if kind.family() != self.kind.family() {
            return Err(format!("cannot change metric type of {name}, which is a {}", self.kind.family()));
        }
        match update {
            Update::Add(step) => self.total += step,
            Update::Set(value) => self.total = value,
            Update::Observe(value) => {
                self.total += value;
                self.count += 1;
                self.at_most.iter_mut().zip(BUCKETS).for_each(|(count, bound)| *count += u64::from(value <= bound));
            }
        }
        Ok(())
    }

    fn write(&self, name: &str, out: &mut String) -> fmt::Result {
        let Self { kind, help, total, count, at_most } = self;
        writeln!(out, "# HELP {name} {}", help.replace('\\', r"\\").replace('\n', r"\n"))?;
        writeln!(out, "# TYPE {name} {}", kind.name())?;
        if *kind == Kind::Histogram {
            for (bound, count) in BUCKETS.iter().zip(at_most) {
                writeln!(out, "{name}_bucket{{le=\"{bound}\"}} {count}")?;
            }
            writeln!(out, "{name}_bucket{{le=\"+Inf\"}} {count}")?;
        }
        match kind {
            Kind::Counter | Kind::Gauge => writeln!(out, "{name} {total}"),
            Kind::Histogram | Kind::Summary => writeln!(out, "{name}_sum {total}\n{name}_count {count}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_histogram_counts_into_every_bucket_that_holds_the_value() {
        record("test_seconds", "two\nlines", Kind::Histogram, Update::Observe(2.0)).unwrap();
        let text = role_metrics();
        let lines =
            [r"# HELP test_seconds two\nlines", r#"{le="1"} 0"#, r#"{le="2.5"} 1"#, r#"{le="+Inf"} 1"#, "_sum 2"];
        lines.iter().for_each(|line| assert!(text.contains(&format!("{line}\n")), "{line} in {text}"));
    }

    #[test]
    fn a_metric_keeps_its_type_and_a_counter_its_direction() {
        record("test_total", "", Kind::Counter, Update::Add(1.0)).unwrap();
        let refusal = |name, kind, step| record(name, "", kind, Update::Add(step)).unwrap_err();
        assert_eq!(
            refusal("test_total", Kind::Gauge, 1.0),
            "cannot change metric type of test_total, which is a counter"
        );
        assert_eq!(refusal("test_total", Kind::Counter, -1.0), "counter metrics cannot decrease in value");
        assert!(refusal("a 1\nb", Kind::Gauge, 1.0).contains("is not a metric name"));
        assert!(role_metrics().contains("\ntest_total 1\n"));
    }
}
