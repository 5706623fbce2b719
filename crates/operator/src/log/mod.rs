//! The operator's log: lines as controller-runtime writes them on stderr, and Ansible's text on stdout.

mod sink;

use std::fmt::{Display, Write};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;
use parking_lot::Mutex;

use self::sink::Sink;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    #[default]
    Info,
    Warn,
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Encoding {
    /// JSON lines, beside Ansible's text.
    #[default]
    #[value(skip)]
    Mixed,
    /// JSON lines and nothing else.
    Json,
    /// Tab-separated lines, beside Ansible's text.
    Console,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum TimeEncoding {
    #[default]
    Rfc3339,
    Rfc3339Nano,
    Iso8601,
    Epoch,
    Millis,
    Nanos,
}

#[derive(Clone, Debug, Default)]
pub enum Destination {
    /// Stderr and stdout.
    #[default]
    Standard,
    /// Both streams, appended to a file.
    File(PathBuf),
    Nowhere,
}

#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    pub level: Level,
    pub encoding: Encoding,
    pub time: TimeEncoding,
    pub destination: Destination,
}

/// A handle on the log; cheap to clone.
#[derive(Clone)]
pub struct Log {
    level: Level,
    console: bool,
    time: TimeEncoding,
    lines: Option<Arc<Sink>>,
    text: Option<Arc<Sink>>,
    said: Arc<Mutex<HashSet<u64>>>,
}

/// A line being put together. It is written when dropped.
pub struct Line<'a> {
    sink: Option<&'a Sink>,
    text: String,
}

impl std::str::FromStr for Level {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match &*word.to_lowercase() {
            "debug" => Ok(Self::Debug),
            "info" => Ok(Self::Info),
            "warn" => Ok(Self::Warn),
            "error" | "panic" => Ok(Self::Error),
            number if number.parse::<u32>().is_ok_and(|verbosity| verbosity > 0) => Ok(Self::Debug),
            _ => Err("use debug, info, warn, error or a number above 0"),
        }
    }
}

impl Log {
    pub fn open(options: &LogOptions) -> std::io::Result<Self> {
        let lines = match &options.destination {
            Destination::Standard => Some(Sink::new(Box::new(std::io::stderr()))?),
            Destination::File(path) => {
                Some(Sink::new(Box::new(std::fs::File::options().create(true).append(true).open(path)?))?)
            }
            Destination::Nowhere => None,
        };
        let text = match options.destination {
            _ if options.encoding == Encoding::Json => None,
            Destination::Standard => Some(Sink::new(Box::new(std::io::stdout()))?),
            _ => lines.clone(),
        };
        Ok(Self {
            level: options.level,
            console: options.encoding == Encoding::Console,
            time: options.time,
            lines,
            text,
            said: Arc::default(),
        })
    }

    pub fn debug(&self, logger: &str, message: impl Display) -> Line<'_> {
        self.line(Level::Debug, logger, &message)
    }

    pub fn info(&self, logger: &str, message: impl Display) -> Line<'_> {
        self.line(Level::Info, logger, &message)
    }

    pub fn warn(&self, logger: &str, message: impl Display) -> Line<'_> {
        self.line(Level::Warn, logger, &message)
    }

    pub fn error(&self, logger: &str, message: impl Display) -> Line<'_> {
        self.line(Level::Error, logger, &message)
    }

    pub(crate) fn shows(&self, level: Level) -> bool {
        level >= self.level && self.lines.is_some()
    }

    pub(crate) fn shows_text(&self, level: Level) -> bool {
        level >= self.level && self.text.is_some()
    }

    /// Writes whole lines of Ansible's output.
    pub(crate) fn text(&self, level: Level, text: &str) {
        if let Some(sink) = self.text.as_ref().filter(|_| level >= self.level && !text.is_empty()) {
            sink.write(text);
        }
    }

    /// Whether this is the first time that it is asked about `text`, as far as it remembers.
    pub(crate) fn is_first(&self, text: &str) -> bool {
        const REMEMBERED: usize = 4096;
        let mut said = self.said.lock();
        if said.len() >= REMEMBERED {
            said.clear();
        }
        said.insert(crate::digest(text))
    }

    pub fn flush(&self) {
        [&self.text, &self.lines].into_iter().flatten().for_each(|sink| sink.flush());
    }

    pub(crate) fn line(&self, level: Level, logger: &str, message: &dyn Display) -> Line<'_> {
        if !self.shows(level) {
            return Line { sink: None, text: String::new() };
        }
        let mut text = String::with_capacity(384);
        self.open_line(&mut text, level, Timestamp::now(), logger, message);
        Line { sink: self.lines.as_deref(), text }
    }

    fn open_line(&self, text: &mut String, level: Level, now: Timestamp, logger: &str, message: &dyn Display) {
        let level = ["debug", "info", "warn", "error"][level as usize];
        if self.console {
            self.time.write(text, now, "");
            text.extend(["\t", &level.to_uppercase(), "\t", logger, "\t"]);
            let _ = write!(Escaped(text), "{message}");
            text.push_str("\t{");
        } else {
            text.extend(["{\"level\":\"", level, "\",\"ts\":"]);
            self.time.write(text, now, "\"");
            text.extend([",\"logger\":\"", logger, "\",\"msg\":\""]);
            let _ = write!(Escaped(text), "{message}");
            text.push('"');
        }
    }
}

impl TimeEncoding {
    fn write(self, text: &mut String, now: Timestamp, quote: &str) {
        let _ = match self {
            Self::Rfc3339 => write!(text, "{quote}{now:.0}{quote}"),
            Self::Rfc3339Nano => write!(text, "{quote}{now}{quote}"),
            Self::Iso8601 => write!(text, "{quote}{now:.3}{quote}"),
            Self::Epoch => write!(text, "{}", now.as_microsecond() as f64 / 1e6),
            Self::Millis => write!(text, "{}", now.as_microsecond() as f64 / 1e3),
            Self::Nanos => write!(text, "{}", now.as_nanosecond()),
        };
    }
}

impl Line<'_> {
    /// Adds a text field.
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        if self.key(key) {
            self.text.push('"');
            let _ = write!(Escaped(&mut self.text), "{value}");
            self.text.push('"');
        }
        self
    }

    /// Adds a field whose text is JSON already, such as a number.
    pub fn with_json(mut self, key: &str, json: impl Display) -> Self {
        if self.key(key) {
            let _ = write!(self.text, "{json}");
        }
        self
    }

    fn key(&mut self, key: &str) -> bool {
        if self.sink.is_some() {
            self.text.extend([if self.text.ends_with('{') { "\"" } else { ",\"" }, key, "\":"]);
        }
        self.sink.is_some()
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        let Some(sink) = self.sink else { return };
        match self.text.strip_suffix("\t{") {
            Some(without_fields) => self.text.truncate(without_fields.len()),
            None => self.text.push('}'),
        }
        self.text.push('\n');
        sink.write(&self.text);
    }
}

/// Writes the inside of a JSON string, so that no one's text can end a field or forge a line.
struct Escaped<'a>(&'a mut String);

impl Write for Escaped<'_> {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        if text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
            return self.0.write_str(text);
        }
        let quoted = serde_json::to_string(text).map_err(|_| std::fmt::Error)?;
        self.0.write_str(&quoted[1..quoted.len() - 1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(encoding: Encoding, level: Level, write: impl FnOnce(&Log)) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        let destination = Destination::File(file.path().into());
        let log = Log::open(&LogOptions { level, encoding, destination, ..LogOptions::default() }).unwrap();
        write(&log);
        log.flush();
        std::fs::read_to_string(file.path()).unwrap()
    }

    #[test]
    fn hostile_text_stays_inside_its_field() {
        let hostile = "a\"}\n{\"level\":\"error\\\u{1b}";
        let text = written(Encoding::Json, Level::Info, |log| {
            log.info("test", hostile).with("name", hostile).with_json("count", 3);
            log.text(Level::Error, "TASK [x]\n");
        });
        let line: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert_eq!((&line["msg"], &line["name"], &line["count"]), (&hostile.into(), &hostile.into(), &3.into()));
        assert!(line["ts"].as_str().unwrap().parse::<Timestamp>().is_ok());
    }

    #[test]
    fn console_lines_are_tab_separated_and_the_level_holds_for_text_too() {
        let text = written(Encoding::Console, Level::Error, |log| {
            log.info("test", "hidden");
            log.text(Level::Info, "TASK [hidden]\n");
            log.error("test", "bare");
            log.error("test", "full").with("a", "b").with_json("c", 1);
        });
        let lines: Vec<_> = text.lines().map(|line| line.split_once('\t').unwrap().1).collect();
        assert_eq!(lines, ["ERROR\ttest\tbare", "ERROR\ttest\tfull\t{\"a\":\"b\",\"c\":1}"]);
    }
}
