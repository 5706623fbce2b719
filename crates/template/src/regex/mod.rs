//! Python's `re`: its pattern syntax, its replacement templates and its rules for empty matches.

mod replacement;
mod translate;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use fancy_regex::{Captures, CompileError, RegexBuilder, RegexInput};
use value::Text;

use self::replacement::Replacement;
use self::translate::{Subject, translate};
use crate::cache::Cache;
use crate::{Error, ErrorKind, Result, limits};

static COMPILED: Cache<(Text, Flags), Result<Arc<Regex>>> = Cache::new(512);

/// A compiled pattern.
#[derive(Debug)]
pub struct Regex {
    pattern: Text,
    flags: Flags,
    /// The name of each group after the whole match, if it has one.
    groups: Vec<Option<String>>,
    /// One program for each [`Subject`], with and without empty matches. `None` can never match.
    programs: [OnceLock<Result<Option<fancy_regex::Regex>>>; 8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
}

pub struct Match<'a> {
    regex: &'a Regex,
    captures: Captures<'a, str>,
}

impl Regex {
    /// Compiles `pattern`, or finds it compiled.
    pub fn new(pattern: &str, flags: Flags) -> Result<Arc<Self>> {
        if pattern.len() > limits::REGEX_BYTES {
            let limit = limits::REGEX_BYTES >> 10;
            return Err(Error::of(
                ErrorKind::Limit,
                format!("the regular expression is past the limit of {limit} KiB"),
            ));
        }
        COMPILED.get_or_make((pattern.into(), flags), pattern.len(), || {
            let groups = translate(pattern, flags, Subject::SIMPLEST)?.groups;
            let regex = Self { pattern: pattern.into(), flags, groups, programs: Default::default() };
            regex.program(Subject::SIMPLEST, false)?;
            Ok(Arc::new(regex))
        })
    }

    /// How many groups it has, the whole match aside.
    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.groups.iter().position(|group| group.as_deref() == Some(name)).map(|index| index + 1)
    }

    /// `re.search`.
    pub fn search<'a>(&'a self, text: &'a str) -> Result<Option<Match<'a>>> {
        self.run(RegexInput::new(text), Subject::of(text), false)
    }

    /// `re.match`.
    pub fn match_start<'a>(&'a self, text: &'a str) -> Result<Option<Match<'a>>> {
        self.run(RegexInput::new(text).anchored(true), Subject::of(text), false)
    }

    /// `re.finditer`.
    pub fn find_all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Result<Match<'a>>> {
        let subject = Subject::of(text);
        let mut last = Some((0, false));
        std::iter::from_fn(move || {
            let (end, was_empty) = last.take()?;
            let found = self.next_match(text, subject, end, was_empty).transpose()?;
            last = found.as_ref().ok().map(|found| (found.range().end, found.range().is_empty()));
            Some(found)
        })
    }

    /// `re.subn`: the new text, and how many matches were replaced. A `count` of 0 replaces all.
    pub fn replace(&self, text: &str, template: &str, count: usize) -> Result<(String, usize)> {
        let replacement = Replacement::parse(template, self)?;
        let (mut out, mut end, mut replaced) = (String::with_capacity(text.len()), 0, 0);
        for found in self.find_all(text).take(if count == 0 { usize::MAX } else { count }) {
            let found = found?;
            out.push_str(&text[end..found.range().start]);
            replacement.write(&found, &mut out)?;
            (end, replaced) = (found.range().end, replaced + 1);
        }
        Ok((out + &text[end..], replaced))
    }

    /// After an empty match, Python first looks for a longer one at the same place.
    fn next_match<'a>(
        &'a self,
        text: &'a str,
        subject: Subject,
        at: usize,
        was_empty: bool,
    ) -> Result<Option<Match<'a>>> {
        let from = |start| RegexInput::new(text).from_pos(start);
        if !was_empty {
            return self.run(from(at), subject, false);
        }
        let Some(letter) = text[at..].chars().next() else { return Ok(None) };
        match self.run(from(at).anchored(true), subject, true)? {
            None => self.run(from(at + letter.len_utf8()), subject, false),
            longer => Ok(longer),
        }
    }

    fn run<'a>(&'a self, input: RegexInput<'a, str>, subject: Subject, not_empty: bool) -> Result<Option<Match<'a>>> {
        let Some(program) = self.program(subject, not_empty)? else { return Ok(None) };
        let captures = program.captures_input(input).map_err(|_| {
            let limit = limits::REGEX_BACKTRACKS;
            Error::of(ErrorKind::Limit, format!("the regular expression backtracks past the limit of {limit} steps"))
        })?;
        Ok(captures.map(|captures| Match { regex: self, captures }))
    }

    fn program(&self, subject: Subject, not_empty: bool) -> Result<Option<&fancy_regex::Regex>> {
        let index = usize::from(subject.ascii) + 2 * usize::from(subject.final_newline) + 4 * usize::from(not_empty);
        let compile = || {
            let mut builder = RegexBuilder::new(&translate(&self.pattern, self.flags, subject)?.pattern);
            match builder.backtrack_limit(limits::REGEX_BACKTRACKS).find_not_empty(not_empty).build() {
                Err(fancy_regex::Error::CompileError(cause))
                    if matches!(*cause, CompileError::PatternCanNeverMatch) =>
                {
                    Ok(None)
                }
                built => built.map(Some).map_err(|cause| invalid(&cause.to_string())),
            }
        };
        self.programs[index].get_or_init(compile).as_ref().map(Option::as_ref).map_err(Error::clone)
    }
}

impl<'a> Match<'a> {
    /// Where it is, in bytes.
    pub fn range(&self) -> Range<usize> {
        self.captures.get(0).map_or(0..0, |whole| whole.range())
    }

    /// Group 0 is the whole match. `None` if the group took no part in it.
    pub fn group(&self, index: usize) -> Option<&'a str> {
        self.captures.get(index).map(|group| group.as_str())
    }

    /// `Match.expand`: the template with `\1` and `\g<name>` filled in.
    pub fn expand(&self, template: &str) -> Result<String> {
        let mut out = String::new();
        Replacement::parse(template, self.regex)?.write(self, &mut out).map(|()| out)
    }
}

/// `re.escape`.
pub fn escape(text: &str) -> String {
    escape_each(text, "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c")
}

pub(crate) fn escape_each(text: &str, special: &str) -> String {
    text.chars().flat_map(|letter| special.contains(letter).then_some('\\').into_iter().chain([letter])).collect()
}

fn invalid(why: &str) -> Error {
    Error::new(format!("invalid regular expression: {why}"))
}

/// What a backslash and this letter stand for, in patterns and in replacements alike.
fn control_character(letter: char) -> Option<char> {
    "afnrtv".find(letter).map(|index| ['\x07', '\x0c', '\n', '\r', '\t', '\x0b'][index])
}

/// What the digits after a backslash mean.
enum Numbered {
    Character(char),
    Group(usize),
}

/// Reads from the start of `rest`, which is a digit. A zero or three octal digits make a character.
fn numbered(rest: &mut &str) -> Result<Numbered> {
    let run = |radix, most| rest.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
    let is_octal = rest.starts_with('0') || run(8, 3) == 3;
    let digits;
    (digits, *rest) = rest.split_at(if is_octal { run(8, 3) } else { run(10, 2) });
    if !is_octal {
        return Ok(Numbered::Group(digits.parse().unwrap_or_default()));
    }
    let byte = u8::from_str_radix(digits, 8).map_err(|_| invalid("octal escape value outside of range 0-0o377"))?;
    Ok(Numbered::Character(byte.into()))
}
