//! Rewrites a Python pattern in the syntax of `fancy-regex`, refusing what Python refuses.

use std::fmt::Write;

use super::{Flags, Numbered, control_character, invalid, numbered};
use crate::Result;

/// What is known of the text to search. Most texts allow a much smaller program, and one that never backtracks.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub(super) ascii: bool,
    /// Python's `$` also matches before it.
    pub(super) final_newline: bool,
}

impl Subject {
    pub(super) const SIMPLEST: Self = Self { ascii: true, final_newline: false };

    pub(super) fn of(text: &str) -> Self {
        Self { ascii: text.is_ascii(), final_newline: text.ends_with('\n') }
    }
}

pub(super) struct Translated {
    pub(super) pattern: String,
    pub(super) groups: Vec<Option<String>>,
}

pub(super) fn translate(pattern: &str, flags: Flags, subject: Subject) -> Result<Translated> {
    let mode = Mode { multiline: flags.multiline, verbose: false, ascii: subject.ascii };
    let out =
        [(flags.ignore_case, "(?i)"), (flags.dot_all, "(?s)")].map(|(on, flag)| if on { flag } else { "" }).concat();
    let mut translator = Translator {
        rest: pattern,
        out,
        subject,
        mode,
        outer_modes: Vec::new(),
        groups: Vec::new(),
        last: Last::Start,
    };
    while let Some(letter) = translator.next() {
        translator.last = translator.element(letter)?;
    }
    if !translator.outer_modes.is_empty() {
        return Err(invalid("missing ), unterminated subpattern"));
    }
    Ok(Translated { pattern: translator.out, groups: translator.groups })
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    subject: Subject,
    mode: Mode,
    /// One for each open bracket.
    outer_modes: Vec<Mode>,
    groups: Vec<Option<String>>,
    last: Last,
}

/// The flags that change how we rewrite. The others are passed on.
#[derive(Clone, Copy)]
struct Mode {
    multiline: bool,
    verbose: bool,
    ascii: bool,
}

/// What came before, which decides whether a repeat may follow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    Start,
    Boundary,
    Atom,
    Repeat,
}

enum Member {
    Character(char),
    Class(&'static str),
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let inside;
        (inside, self.rest) = self.rest.split_once(end).ok_or_else(|| invalid(&format!("missing {end}")))?;
        Ok(inside)
    }

    fn emit(&mut self, text: &str, last: Last) -> Result<Last> {
        self.out.push_str(text);
        Ok(last)
    }

    fn member(&mut self, member: Member) -> Result<Last> {
        let _ = match member {
            Member::Class(class) => self.out.write_str(class),
            Member::Character(letter) if letter.is_alphanumeric() => self.out.write_char(letter),
            Member::Character(letter) => write!(self.out, "\\x{{{:x}}}", u32::from(letter)),
        };
        Ok(Last::Atom)
    }

    fn element(&mut self, letter: char) -> Result<Last> {
        match letter {
            ' ' | '\t'..='\r' if self.mode.verbose => Ok(self.last),
            '#' if self.mode.verbose => {
                self.rest = self.rest.split_once('\n').unwrap_or_default().1;
                Ok(self.last)
            }
            '.' => self.emit(".", Last::Atom),
            '|' => self.emit("|", Last::Boundary),
            '^' => self.emit(if self.mode.multiline { "(?m:^)" } else { r"\A" }, Last::Boundary),
            '$' if self.mode.multiline => self.emit("(?m:$)", Last::Boundary),
            '$' => self.emit(if self.subject.final_newline { r"(?=\n?\z)" } else { r"\z" }, Last::Boundary),
            '*' | '+' | '?' => self.repeat(&letter.to_string()),
            '{' => self.braces(),
            '[' => self.set(),
            '(' => self.open(),
            ')' => {
                self.mode = self.outer_modes.pop().ok_or_else(|| invalid("unbalanced parenthesis"))?;
                self.emit(")", Last::Atom)
            }
            '\\' => self.escape(),
            _ => self.member(Member::Character(letter)),
        }
    }

    fn repeat(&mut self, operator: &str) -> Result<Last> {
        match self.last {
            Last::Start | Last::Boundary => return Err(invalid("nothing to repeat")),
            Last::Repeat => return Err(invalid("multiple repeat")),
            Last::Atom => self.out.push_str(operator),
        }
        let manner = ["?", "+"].into_iter().find(|manner| self.eat(manner));
        self.emit(manner.unwrap_or_default(), Last::Repeat)
    }

    /// A brace that starts no count is itself.
    fn braces(&mut self) -> Result<Last> {
        let after = self.rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ',');
        let inside = &self.rest[..self.rest.len() - after.len()];
        let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
        if inside.is_empty() || most.contains(',') || !after.starts_with('}') {
            return self.member(Member::Character('{'));
        }
        self.rest = &after[1..];
        let least = if least.is_empty() { "0" } else { least };
        if matches!((least.parse::<u64>(), most.parse()), (Ok(least), Ok(most)) if least > most) {
            return Err(invalid("min repeat greater than max repeat"));
        }
        self.repeat(&format!("{{{least},{most}}}"))
    }

    fn set(&mut self) -> Result<Last> {
        let opener = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opener);
        loop {
            let first = self.set_member()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                let last = self.set_member()?;
                if !matches!((&first, &last), (Member::Character(low), Member::Character(high)) if low <= high) {
                    return Err(invalid("bad character range"));
                }
                self.member(first)?;
                self.out.push('-');
                self.member(last)?;
            } else {
                self.member(first)?;
            }
            if self.eat("]") {
                return self.emit("]", Last::Atom);
            }
        }
    }

    fn set_member(&mut self) -> Result<Member> {
        match self.next().ok_or_else(|| invalid("unterminated character set"))? {
            '\\' if self.eat("b") => Ok(Member::Character('\x08')),
            '\\' if self.rest.starts_with(|digit: char| digit.is_digit(8)) => {
                let digits = self.rest.chars().take(3).take_while(|digit| digit.is_digit(8)).count();
                self.code(digits, 8)
            }
            '\\' => self.escaped_member(),
            letter => Ok(Member::Character(letter)),
        }
    }

    fn escape(&mut self) -> Result<Last> {
        if let Some((_, anchor)) =
            [("A", r"\A"), ("Z", r"\z"), ("b", r"\b"), ("B", r"\B")].iter().find(|(name, _)| self.eat(name))
        {
            return self.emit(anchor, Last::Boundary);
        }
        if !self.rest.starts_with(|digit: char| digit.is_ascii_digit()) {
            return self.escaped_member().and_then(|member| self.member(member));
        }
        match numbered(&mut self.rest)? {
            Numbered::Character(letter) => self.member(Member::Character(letter)),
            Numbered::Group(index) if index > self.groups.len() => {
                Err(invalid(&format!("invalid group reference {index}")))
            }
            Numbered::Group(index) => self.emit(&format!(r"(?:\{index})"), Last::Atom),
        }
    }

    fn escaped_member(&mut self) -> Result<Member> {
        let letter = self.next().ok_or_else(|| invalid("bad escape (end of pattern)"))?;
        Ok(Member::Class(match (letter, self.mode.ascii) {
            ('d', true) => "[0-9]",
            ('D', true) => "[^0-9]",
            ('w', true) => "[0-9A-Za-z_]",
            ('W', true) => "[^0-9A-Za-z_]",
            ('s', true) => r"[\t-\r\x1c-\x20]",
            ('S', true) => r"[^\t-\r\x1c-\x20]",
            ('d', false) => r"\d",
            ('D', false) => r"\D",
            ('w', false) => r"[\p{L}\p{N}_]",
            ('W', false) => r"[^\p{L}\p{N}_]",
            ('s', false) => r"[\s\x1c-\x1f]",
            ('S', false) => r"[^\s\x1c-\x1f]",
            ('x', _) => return self.code(2, 16),
            ('u', _) => return self.code(4, 16),
            ('U', _) => return self.code(8, 16),
            _ if !letter.is_ascii_alphanumeric() => return Ok(Member::Character(letter)),
            _ => {
                let control = control_character(letter).map(Member::Character);
                return control.ok_or_else(|| invalid(&format!("bad escape \\{letter}")));
            }
        }))
    }

    fn code(&mut self, length: usize, radix: u32) -> Result<Member> {
        let digits = self.rest.get(..length).filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)));
        let letter = digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, radix).ok()?));
        let letter = letter.ok_or_else(|| invalid("incomplete escape"))?;
        self.rest = &self.rest[length..];
        Ok(Member::Character(letter))
    }

    fn open(&mut self) -> Result<Last> {
        if self.eat("?#") {
            return self.until(')').map(|_| self.last);
        } else if self.eat("?P=") {
            return self.reference().and_then(|index| self.emit(&format!(r"(?:\{index})"), Last::Atom));
        }
        self.outer_modes.push(self.mode);
        self.out.push('(');
        if self.eat("?P<") {
            let name = self.until('>')?;
            let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            if !is_name || self.groups.iter().flatten().any(|known| known == name) {
                return Err(invalid("bad or repeated group name"));
            }
            self.groups.push(Some(name.to_owned()));
        } else if let Some(kind) = ["?:", "?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind)) {
            self.out.push_str(kind);
        } else if self.eat("?(") {
            return self.reference().and_then(|index| self.emit(&format!("?({index})"), Last::Boundary));
        } else if self.eat("?") {
            return self.flags();
        } else {
            self.groups.push(None);
        }
        Ok(Last::Boundary)
    }

    fn reference(&mut self) -> Result<usize> {
        let name = self.until(')')?;
        let named = self.groups.iter().position(|group| group.as_deref() == Some(name)).map(|index| index + 1);
        let numbered = || name.parse().ok().filter(|index| (1..=self.groups.len()).contains(index));
        named.or_else(numbered).ok_or_else(|| invalid(&format!("unknown group '{name}'")))
    }

    /// `(?i)` for the whole pattern, or `(?i-s:` for a group.
    fn flags(&mut self) -> Result<Last> {
        let (mut on, mut passed) = (true, String::new());
        self.out.pop();
        loop {
            match self.next() {
                Some('-') if on => on = false,
                Some(flag @ ('i' | 's')) => passed += &format!("(?{}{flag})", if on { "" } else { "-" }),
                Some('m') => self.mode.multiline = on,
                Some('x') => self.mode.verbose = on,
                Some('a') if on => self.mode.ascii = true,
                Some('u') if on => {}
                Some(':') => return self.emit(&format!("(?:{passed}"), Last::Boundary),
                Some(')') if on && self.last == Last::Start => {
                    self.outer_modes.pop();
                    return self.emit(&passed, Last::Start);
                }
                Some(')') if on => return Err(invalid("global flags not at the start of the expression")),
                _ => return Err(invalid("unknown extension after (?")),
            }
        }
    }
}
