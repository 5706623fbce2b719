//! Durations as Go writes them, such as `1h30m` or `1.5s`.

use std::time::Duration;

const UNITS: [(&str, u128); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("μs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

/// Reads what Go's `time.ParseDuration` reads, and fails with its messages. A negative duration gives zero.
pub fn parse(text: &str) -> Result<Duration, String> {
    let invalid = || format!("time: invalid duration {text:?}");
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Ok(Duration::ZERO);
    }
    let mut nanos = 0;
    loop {
        let whole = take_while(&mut rest, |letter| letter.is_ascii_digit());
        let mut fraction = "";
        if let Some(after) = rest.strip_prefix('.') {
            rest = after;
            fraction = take_while(&mut rest, |letter| letter.is_ascii_digit());
        }
        if whole.is_empty() && fraction.is_empty() {
            return Err(invalid());
        }
        let unit = take_while(&mut rest, |letter| letter != '.' && !letter.is_ascii_digit());
        let Some((_, scale)) = UNITS.iter().find(|(name, _)| *name == unit) else {
            return Err(match unit {
                "" => format!("time: missing unit in duration {text:?}"),
                _ => format!("time: unknown unit {unit:?} in duration {text:?}"),
            });
        };
        let fraction = &fraction[..fraction.len().min(18)];
        let number = |digits: &str| format!("0{digits}").parse::<u64>().map(u128::from).map_err(|_| invalid());
        nanos += number(whole)? * scale + number(fraction)? * scale / 10_u128.pow(fraction.len() as u32);
        let total = i64::try_from(nanos).map_err(|_| invalid())?;
        if rest.is_empty() {
            return Ok(if text.starts_with('-') { Duration::ZERO } else { Duration::from_nanos(total as u64) });
        }
    }
}

/// Writes it as Go's `Duration.String` does.
pub fn format(duration: Duration) -> String {
    let nanos = duration.as_nanos();
    let decimal = |nanos: u128, scale: u128, unit: &str| {
        let fraction = format!(".{:0width$}", nanos % scale, width = scale.ilog10() as usize);
        format!("{}{}{unit}", nanos / scale, fraction.trim_end_matches('0').trim_end_matches('.'))
    };
    let minutes = duration.as_secs() / 60;
    let seconds = decimal(nanos % 60_000_000_000, 1_000_000_000, "s");
    match nanos {
        1..1_000 => format!("{nanos}ns"),
        1_000..1_000_000 => decimal(nanos, 1_000, "µs"),
        1_000_000..1_000_000_000 => decimal(nanos, 1_000_000, "ms"),
        _ if minutes >= 60 => format!("{}h{}m{seconds}", minutes / 60, minutes % 60),
        _ if minutes > 0 => format!("{minutes}m{seconds}"),
        _ => seconds,
    }
}

fn take_while<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|letter| !wanted(letter)).unwrap_or(rest.len()));
    taken
}
