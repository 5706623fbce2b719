//! How long a script may answer "not ready".

use std::time::Duration;

use value::Diagnostic;
use value::yaml::Node;

/// An interval of zero would spin, and would use up any number of attempts at once.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_SECONDS: f64 = 365.0 * 86_400.0;

/// The retry keys that one script sets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retries {
    max_attempts: Option<i64>,
    timeout_seconds: Option<f64>,
    interval_seconds: Option<f64>,
}

impl Retries {
    /// Reads `script` and the retry keys from the map that holds them, and refuses any other key.
    pub fn parse(check: &Node) -> Result<(&Node, Self), Diagnostic> {
        check.only_keys(&["script", "maxAttempts", "timeoutSeconds", "intervalSeconds"])?;
        let script = check.get("script").filter(|name| name.as_str().is_some());
        let script = script.ok_or_else(|| Diagnostic::error("`script` must name a file").at(&check.span))?;
        let number = |key: &str, wanted: &str, fits: fn(f64) -> bool| {
            let read = |node: &Node| {
                let number = node.value.as_f64().filter(|number| number.is_finite() && fits(*number));
                let number = number.filter(|_| node.value.as_bool().is_none());
                number.ok_or_else(|| Diagnostic::error(format!("`{key}` must be {wanted}")).at(&node.span))
            };
            check.get(key).filter(|node| !node.is_null()).map(read).transpose()
        };
        let retries = Self {
            max_attempts: number("maxAttempts", "a whole number", |n| n.fract() == 0.0)?.map(|n| n as i64),
            timeout_seconds: number("timeoutSeconds", "a number above 0", |n| n > 0.0)?,
            interval_seconds: number("intervalSeconds", "a number", |_| true)?,
        };
        Ok((script, retries))
    }

    pub fn schedule(&self, defaults: &RetryDefaults) -> Schedule {
        let seconds = |seconds: f64| Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_SECONDS));
        let max_attempts = self.max_attempts.unwrap_or(defaults.max_attempts.into());
        let timeout = self.timeout_seconds.unwrap_or(defaults.timeout_seconds.into());
        let interval = self.interval_seconds.unwrap_or(defaults.interval_seconds.into());
        Schedule {
            max_attempts: u32::try_from(max_attempts).ok().map(|attempts| attempts.max(1)),
            timeout: seconds(timeout.min(defaults.max_timeout_seconds.into())),
            interval: seconds(interval).max(SHORTEST_INTERVAL),
        }
    }
}

/// The process's settings, for scripts that set none of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryDefaults {
    max_attempts: i32,
    timeout_seconds: i32,
    interval_seconds: i32,
    max_timeout_seconds: i32,
}

impl RetryDefaults {
    pub fn from_environment(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Diagnostic> {
        let read = |name: &str, default: i32, must_be_positive: bool| {
            let Some(text) = variable(name).filter(|text| !text.is_empty()) else { return Ok(default) };
            let wanted = if must_be_positive { "a whole number above 0" } else { "a whole number" };
            let number = text.trim().parse().ok().filter(|number| *number > 0 || !must_be_positive);
            number.ok_or_else(|| Diagnostic::error(format!("{name} must be {wanted}, not `{text}`")))
        };
        Ok(Self {
            max_attempts: read("ROLECALL_READY_MAX_ATTEMPTS", 10, false)?,
            timeout_seconds: read("ROLECALL_READY_TIMEOUT_SECONDS", 300, true)?,
            interval_seconds: read("ROLECALL_READY_INTERVAL_SECONDS", 5, false)?,
            max_timeout_seconds: read("ROLECALL_READY_MAX_TIMEOUT_SECONDS", 3600, true)?,
        })
    }
}

/// The kegd driver's timetable: two attempts at once, then one per interval.
///
/// Attempts are counted by that timetable and not by calls, so checks made because an object changed are free.
/// Times run from the end of the first attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    max_attempts: Option<u32>,
    timeout: Duration,
    interval: Duration,
}

impl Schedule {
    /// How often to look at objects that cannot be watched.
    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// How long "not ready" may last.
    pub fn patience(&self) -> Duration {
        self.last_attempt().map_or(self.timeout, |last| last.min(self.timeout))
    }

    /// Why the wait is over, if "not ready" after this long ends it. The words are the driver's.
    pub fn exhausted(&self, waited: Duration) -> Option<String> {
        if waited < self.patience() {
            return None;
        }
        let exceeded = match self.max_attempts.filter(|_| self.last_attempt() <= Some(self.timeout)) {
            Some(most) => format!("max attempts of {most} (attempts {most})"),
            None => format!(
                "timeout of {} seconds after {} attempts (started {:.6} seconds ago)",
                self.timeout.as_secs_f64(),
                2 + self.timeout.as_millis() / self.interval.as_millis(),
                waited.as_secs_f64()
            ),
        };
        Some(format!("Retryable task Ready Check has exceeded {exceeded}"))
    }

    fn last_attempt(&self) -> Option<Duration> {
        self.max_attempts.map(|attempts| self.interval.saturating_mul(attempts.saturating_sub(2)))
    }
}

#[cfg(test)]
mod tests {
    use value::{Source, yaml};

    use super::*;

    fn schedule(keys: &str) -> Result<Schedule, String> {
        let node = yaml::load(&Source::new("kegd.yaml", format!("{{script: r.py, {keys}}}"))).unwrap();
        let (_, retries) = Retries::parse(&node).map_err(|error| error.message.clone())?;
        Ok(retries.schedule(&RetryDefaults::from_environment(|_| None).unwrap()))
    }

    #[test]
    fn patience_is_what_the_drivers_timetable_gives() {
        for (keys, millis) in [
            ("", 40_000),
            ("maxAttempts: 0", 0),
            ("maxAttempts: 3, intervalSeconds: 2", 2_000),
            ("maxAttempts: -1", 300_000),
            ("maxAttempts: -1, timeoutSeconds: 86400", 3_600_000),
            ("maxAttempts: 20, timeoutSeconds: 6, intervalSeconds: 2", 6_000),
            ("intervalSeconds: -1", 800),
            ("maxAttempts: 4000000000, intervalSeconds: 1.0e+300", 300_000),
        ] {
            assert_eq!(schedule(keys).unwrap().patience().as_millis(), millis, "{keys}");
        }
    }

    #[test]
    fn the_limit_that_comes_first_is_named() {
        let after = |keys, millis| schedule(keys).unwrap().exhausted(Duration::from_millis(millis));
        assert_eq!(after("maxAttempts: 3", 4_999), None);
        assert!(after("maxAttempts: 3", 5_000).unwrap().ends_with("max attempts of 3 (attempts 3)"));
        let timed_out = after("timeoutSeconds: 2, intervalSeconds: 2", 2_100).unwrap();
        assert!(timed_out.ends_with("timeout of 2 seconds after 3 attempts (started 2.100000 seconds ago)"));
    }

    #[test]
    fn bad_keys_are_named() {
        assert_eq!(schedule("timeoutSeconds: 0").unwrap_err(), "`timeoutSeconds` must be a number above 0");
        assert_eq!(schedule("maxAttempts: many").unwrap_err(), "`maxAttempts` must be a whole number");
        assert_eq!(schedule("attempts: 3").unwrap_err(), "unknown key `attempts`");
    }
}
