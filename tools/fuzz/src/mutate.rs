//! Makes a new input from known ones.

use fastrand::Rng;

const MAX_LETTERS: usize = 2000;

#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "\0", "\n", "\r\n", "\t", " ", "é", "ß", "😀", "\u{feff}", "\u{2028}", "٣", "\\", "\\u", "\\x", "'", "\"", "'''", "(", ")", "[",
    "]", "{", "}", "{{", "}}", "{%", "%}", "{#", "-", "=", ":", ",", ".", "%", "_", "*", "0", "-1", "1e999", "0x",
    "2147483648", "9223372036854775807", "-9223372036854775808", "18446744073709551616", "none", "''", "[]",
];

pub(crate) fn mutant(random: &mut Rng, corpus: &[String]) -> String {
    let mut text = pick(random, corpus);
    for _ in 0..=random.usize(..3) {
        let place = part(random, &text);
        let replacement = match random.u8(..8) {
            0 => Vec::new(),
            1 => text[place.clone()].repeat(if random.bool() { 2 } else { random.usize(..500) }),
            2..=4 => pick(random, AWKWARD),
            _ => {
                let other = pick(random, corpus);
                other[part(random, &other)].to_vec()
            }
        };
        text.splice(place, replacement);
        text.truncate(MAX_LETTERS);
    }
    text.into_iter().collect()
}

fn pick(random: &mut Rng, texts: &[impl AsRef<str>]) -> Vec<char> {
    texts[random.usize(..texts.len())].as_ref().chars().collect()
}

/// A few letters, or a whole word.
fn part(random: &mut Rng, text: &[char]) -> std::ops::Range<usize> {
    let start = random.usize(..=text.len());
    if random.bool() {
        return start..text.len().min(start + random.usize(..12));
    }
    let is_word = |letter: &&char| letter.is_alphanumeric() || **letter == '_';
    start - text[..start].iter().rev().take_while(is_word).count()
        ..start + text[start..].iter().take_while(is_word).count()
}
