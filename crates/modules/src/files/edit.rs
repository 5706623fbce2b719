//! What `lineinfile`, `blockinfile` and `replace` share: reading a text file, and saving it if it has changed.

use std::sync::Arc;

use engine::{Args, Failure, Outcome, Param, TaskCx};
use template::regex::{Flags, Regex};
use value::{Value, value};

use super::Place;
use super::attributes::{self, Attributes, Changes};
use super::write::Draft;
use crate::os;
use crate::params::joined;

pub(super) const PARAMS: &[Param] = joined![
    &[
        Param::path("path").alias("dest").alias("destfile").alias("name").required(),
        Param::bool("backup").default_bool(false),
        Param::str("validate"),
    ],
    attributes::PARAMS,
];

pub(super) struct Edit<'a> {
    cx: &'a TaskCx<'a>,
    args: &'a Args,
    pub(super) place: Place,
    /// `None` if there is no such file.
    pub(super) original: Option<String>,
    /// The file is not UTF-8, so each byte was read as one character, and is written back as it was.
    is_binary: bool,
}

pub(super) struct Saved {
    /// With `changed` and `msg`.
    pub(super) outcome: Outcome,
    pub(super) backup: Option<String>,
    pub(super) diff: Value,
}

impl<'a> Edit<'a> {
    pub(super) fn open(cx: &'a TaskCx<'a>, args: &'a Args) -> Result<Self, Failure> {
        let place = Place::new(cx, args.str("path"));
        if place.is_dir() {
            return Err(Failure::new(format!("Path {place} is a directory !")).with("rc", 256));
        }
        let content =
            place.exists().then(|| os::read(&place)).transpose().map_err(place.cannot("read"))?.map(String::from_utf8);
        let is_binary = matches!(content, Some(Err(_)));
        let original =
            content.map(|text| text.unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect()));
        Ok(Self { cx, args, place, original, is_binary })
    }

    pub(super) fn text(&self) -> &str {
        self.original.as_deref().unwrap_or_default()
    }

    /// Fails if the file is missing and the task may not create it. `noun` is what the module calls it.
    pub(super) fn require(&self, noun: &str) -> Result<(), Failure> {
        if self.original.is_none() && !self.args.bool("create") {
            return Err(Failure::new(format!("{noun} {} does not exist !", self.place)).with("rc", 257));
        }
        Ok(())
    }

    /// A text argument, in the form that the file's text has.
    pub(super) fn argument(&self, name: &str) -> Option<String> {
        self.args
            .opt_str(name)
            .map(|text| if self.is_binary { text.bytes().map(char::from).collect() } else { text.to_owned() })
    }

    pub(super) fn regex(&self, pattern: &str, name: &str) -> Result<Arc<Regex>, Failure> {
        Regex::new(pattern, Flags::default()).map_err(|error| Failure::from(error).at(self.args.span(name)))
    }

    /// Writes `text` if it is new, and sets the attributes. `message` says what changed, if anything did.
    pub(super) fn save(&self, text: &str, message: &str) -> Result<Saved, Failure> {
        let differs = self.original.as_deref() != Some(text) && !message.is_empty();
        let target = self.place.followed();
        let backup = if differs && !self.cx.check_mode() { self.write(&target, text)? } else { None };
        let mut changes = Changes::default();
        let adjusted = target.exists() && Attributes::new(self.cx, self.args).apply_noting(&target, &mut changes)?;
        let parts = [differs.then_some(message), adjusted.then_some("ownership, perms or SE linux context changed")];
        let outcome =
            Outcome::new(differs || adjusted).with("msg", Vec::from_iter(parts.into_iter().flatten()).join(" and "));

        let (before, after) = if self.cx.diff_mode() { (self.text(), text) } else { ("", "") };
        let titled = |mut diff: Value, title: &str| {
            diff.make_map()
                .extend(["before_header", "after_header"].map(|key| (key, format!("{} ({title})", self.place))));
            diff
        };
        let content = titled(value!({"before": before, "after": after}), "content");
        Ok(Saved { outcome, backup, diff: value!([content, titled(changes.into_diff(), "file attributes")]) })
    }

    fn write(&self, target: &Place, text: &str) -> Result<Option<String>, Failure> {
        target.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(target.cannot("make the directory of"))?;
        let bytes =
            if self.is_binary { text.chars().map(|letter| letter as u8).collect() } else { text.as_bytes().to_vec() };
        let draft = Draft::new(self.args, target, &mut &bytes[..])?;
        match draft.objection(self.cx, self.args)? {
            Some(output) => {
                Err(Failure::new(format!("failed to validate: rc:{} error:{}", output.code, output.stderr())))
            }
            None => draft.commit(self.args),
        }
    }
}
