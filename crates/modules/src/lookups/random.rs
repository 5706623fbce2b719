//! `password`, `random_string` and `random_choice`.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use engine::{Args, Effect, Failure, Param, TaskCx};
use parking_lot::Mutex;
use template::{Error, HashOptions, Random, Templar};
use value::{Map, Value};

use super::lists::{MAX_ITEMS, too_many};
use super::{Found, each, inline_options, options};
use crate::os;

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;
const WHITESPACE: &str = " \t\n\r\x0b\x0c";

const PASSWORD: &[Param] = &[
    Param::int("length").default_int(20),
    Param::raw("chars"),
    Param::str("encrypt"),
    Param::str("ident"),
    Param::str("seed"),
];

pub(super) fn choice(_: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], _: &Map) -> Found {
    Ok(Vec::from_iter(terms.get(Random::system().below(terms.len())).cloned()))
}

pub(super) fn password(cx: &TaskCx<'_>, _: &Templar<'_>, terms: &[Value], given: &Map) -> Found {
    each(terms, |term| {
        let term = term.to_text();
        let (start, rest) = term.split_once(' ').unwrap_or((&term, ""));
        let (more, written) = inline_options("password", PASSWORD, &Value::unsafe_text(rest), given)?;
        let name = if more.is_empty() { start.to_owned() } else { format!("{start} {more}") };
        if !term.starts_with(&name) {
            return Err(Error::new("Unrecognized value after key=value parameters given to password lookup"));
        }
        let args = options(cx, "password", PASSWORD, &written)?;
        let line = match name.as_str() {
            "/dev/null" => complete(&args, None)?,
            _ => kept_in(cx, &args, &cx.resolve(cx.environment().expand(&name)))?,
        };
        let (password, salt) = line.rsplit_once(" salt=").unwrap_or((&line, ""));
        cx.secrets().add(&password.into());
        let Some(scheme) = args.opt_str("encrypt") else { return Ok(password.into()) };
        let (salt, ident) =
            salt.split_once(" ident=").map_or((salt, args.opt_str("ident")), |(salt, ident)| (salt, Some(ident)));
        Ok(template::password_hash(
            password.as_bytes(),
            scheme,
            &HashOptions { salt: Some(salt), ident, ..HashOptions::default() },
        )?
        .into())
    })
}

fn kept_in(cx: &TaskCx<'_>, args: &Args, path: &Path) -> Result<String, Error> {
    // Runs of several resources may share a file, and all must get the password that it ends up with.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let stored = match os::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        read => Some(
            String::from_utf8_lossy(&read.map_err(|error| Failure::io("read", path, error))?).trim_end().to_owned(),
        ),
    };
    let line = complete(args, stored.clone())?;
    if stored.as_ref() != Some(&line) {
        cx.permit(Effect::Files)?;
        store(path, &line).map_err(|error| Failure::io("write", path, error))?;
    }
    Ok(line)
}

fn store(path: &Path, line: &str) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    writeln!(file, "{line}")?;
    file.persist(path).map(drop).map_err(Into::into)
}

/// A password file's line, `password[ salt=...]`, with whatever it lacks made up.
fn complete(args: &Args, stored: Option<String>) -> Result<String, Error> {
    let new = || draw(&mut Random::seeded(&args.value("seed"))?, &alphabet(&args.value("chars")), args.int("length"));
    let mut line = stored.map_or_else(new, Ok)?;
    if let Some(scheme) = args.opt_str("encrypt").filter(|_| !line.contains(" salt=")) {
        let length = if scheme.starts_with("sha") { 16 } else { 8 };
        let salt = draw(
            &mut Random::system(),
            &[LOWER, UPPER, DIGITS, "./"].concat(),
            if scheme == "bcrypt" { 21 } else { length },
        )?;
        // The last letter of a bcrypt salt holds only two bits.
        line += &format!(" salt={salt}{}", if scheme == "bcrypt" { "." } else { "" });
    }
    Ok(line)
}

/// Each entry is the name of a constant in Python's `string`, or the letters themselves.
fn alphabet(chars: &Value) -> String {
    let entries: Vec<String> = match chars {
        Value::None => ["ascii_letters", "digits", ".,:-_"].map(str::to_owned).into(),
        Value::Text(text) => {
            text.contains(",,").then_some(",").into_iter().chain(text.split(',')).map(str::to_owned).collect()
        }
        other => other.items().iter().map(Value::to_string).collect(),
    };
    let letters = |entry: &String| match entry.as_str() {
        "ascii_letters" => [LOWER, UPPER].concat(),
        "ascii_lowercase" => LOWER.into(),
        "ascii_uppercase" => UPPER.into(),
        "digits" => DIGITS.into(),
        "hexdigits" => [DIGITS, &LOWER[..6], &UPPER[..6]].concat(),
        "octdigits" => DIGITS[..8].into(),
        "punctuation" => PUNCTUATION.into(),
        "whitespace" => WHITESPACE.into(),
        "printable" => [DIGITS, LOWER, UPPER, PUNCTUATION, WHITESPACE].concat(),
        letters => letters.into(),
    };
    entries.iter().map(letters).collect::<String>().replace(['"', '\''], "")
}

fn draw(random: &mut Random, alphabet: &str, count: i64) -> Result<String, Error> {
    let letters: Vec<char> = alphabet.chars().collect();
    if letters.is_empty() {
        return Err(Error::new("Available characters cannot be None, please change constraints"));
    }
    if count > MAX_ITEMS as i64 {
        return Err(too_many());
    }
    Ok((0..count).map(|_| letters[random.below(letters.len())]).collect())
}

pub(super) fn string(cx: &TaskCx<'_>, _: &Templar<'_>, _: &[Value], given: &Map) -> Found {
    const OPTIONS: &[Param] = &[
        Param::int("length").default_int(8),
        Param::bool("upper").default_bool(true),
        Param::bool("lower").default_bool(true),
        Param::bool("numbers").default_bool(true),
        Param::bool("special").default_bool(true),
        Param::int("min_upper"),
        Param::int("min_lower"),
        Param::int("min_numeric"),
        Param::int("min_special"),
        Param::str("override_special"),
        Param::str("override_all"),
        Param::bool("ignore_similar_chars"),
        Param::str("similar_chars").default_str("il1LoO0"),
        Param::bool("base64"),
        Param::str("seed").unsupported(),
    ];
    let args = options(cx, "random_string", OPTIONS, given)?;
    let distinct = |letters: &str| {
        letters.replace(|letter| args.bool("ignore_similar_chars") && args.str("similar_chars").contains(letter), "")
    };
    let special = args
        .opt_str("override_special")
        .filter(|letters| !letters.is_empty())
        .map_or_else(|| distinct(PUNCTUATION), str::to_owned);
    let classes = [
        ("upper", "min_upper", distinct(UPPER)),
        ("lower", "min_lower", distinct(LOWER)),
        ("numbers", "min_numeric", distinct(DIGITS)),
        ("special", "min_special", special),
    ];
    let (mut random, mut text, mut alphabet) = (Random::system(), String::new(), args.str("override_all").to_owned());
    for (switch, least, letters) in classes.iter().filter(|_| args.str("override_all").is_empty()) {
        alphabet += if args.bool(switch) { letters } else { "" };
        text += &draw(&mut random, letters, args.int(least))?;
    }
    text += &draw(&mut random, &alphabet, args.int("length").saturating_sub(text.chars().count() as i64))?;
    let mut letters: Vec<char> = text.chars().collect();
    random.shuffle(&mut letters);
    let text = String::from_iter(letters);
    let text = Value::from(if args.bool("base64") { BASE64_STANDARD.encode(text) } else { text });
    cx.secrets().add(&text);
    Ok(vec![text])
}
