//! Python's `datetime` and `timedelta`. A `date` is jiff's own.

use std::cmp::Ordering;
use std::fmt;

use jiff::civil;

const MICROS_PER_DAY: i128 = 86_400_000_000;

/// A wall-clock time to the microsecond, with or without an offset from UTC.
#[derive(Clone, Copy, Debug)]
pub struct DateTime {
    pub civil: civil::DateTime,
    pub offset_seconds: Option<i32>,
}

/// A length of time, kept as Python keeps it: whole days, and the microseconds of a part of a day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimeDelta {
    days: i32,
    day_micros: i64,
}

impl DateTime {
    pub fn naive(civil: civil::DateTime) -> Self {
        Self { civil, offset_seconds: None }
    }

    /// Microseconds since 1970, taking a naive time as UTC.
    pub fn utc_micros(&self) -> i128 {
        let since = self.civil.duration_since(civil::date(1970, 1, 1).at(0, 0, 0, 0));
        since.as_micros() - i128::from(self.offset_seconds.unwrap_or(0)) * 1_000_000
    }

    /// `None` when only one of the two has an offset.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        (self.offset_seconds.is_some() == other.offset_seconds.is_some())
            .then(|| self.utc_micros().cmp(&other.utc_micros()))
    }

    pub fn microsecond(&self) -> i32 {
        self.civil.subsec_nanosecond() / 1000
    }

    pub fn isoformat(&self, separator: char) -> String {
        let fraction = match self.microsecond() {
            0 => String::new(),
            micros => format!(".{micros:06}"),
        };
        let clock = self.civil.strftime("%H:%M:%S");
        format!("{}{separator}{clock}{fraction}{}", self.civil.date(), self.offset_text(":"))
    }

    /// As in `+02:00`; empty for a naive time.
    pub fn offset_text(&self, separator: &str) -> String {
        self.offset_seconds.map_or_else(String::new, |offset| {
            let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
            format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
        })
    }
}

impl TimeDelta {
    /// `None` past Python's limit of 999,999,999 days.
    pub fn from_micros(micros: i128) -> Option<Self> {
        let days = i32::try_from(micros.div_euclid(MICROS_PER_DAY)).ok()?;
        (days.unsigned_abs() < 1_000_000_000)
            .then(|| Self { days, day_micros: micros.rem_euclid(MICROS_PER_DAY) as i64 })
    }

    pub fn micros(self) -> i128 {
        i128::from(self.days) * MICROS_PER_DAY + i128::from(self.day_micros)
    }

    /// Python's `days`, `seconds` and `microseconds`.
    pub fn parts(self) -> (i64, i64, i64) {
        (self.days.into(), self.day_micros / 1_000_000, self.day_micros % 1_000_000)
    }
}

impl fmt::Display for TimeDelta {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (days, seconds, micros) = self.parts();
        if days != 0 {
            write!(out, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" })?;
        }
        write!(out, "{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if micros == 0 { Ok(()) } else { write!(out, ".{micros:06}") }
    }
}
