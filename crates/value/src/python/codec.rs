//! `str.encode` and `bytes.decode`, for the encodings that need no table.

use super::Error;

enum Codec {
    Utf8,
    /// One byte for each character up to this one.
    UpTo(char),
    Utf16 {
        big_endian: bool,
        with_mark: bool,
    },
}

impl Codec {
    fn named(name: &str) -> Result<Self, Error> {
        Ok(match name.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "utf8" => Self::Utf8,
            "ascii" | "usascii" => Self::UpTo('\x7f'),
            "latin1" | "iso88591" => Self::UpTo('\u{ff}'),
            "utf16" => Self::Utf16 { big_endian: false, with_mark: true },
            "utf16le" => Self::Utf16 { big_endian: false, with_mark: false },
            "utf16be" => Self::Utf16 { big_endian: true, with_mark: false },
            _ => return Err(Error::value_error(format!("unknown encoding: {name}"))),
        })
    }
}

/// What takes the place of a character that has no translation, by the handler that `errors` names.
fn substitute<T>(errors: &str, replacement: T, action: &str) -> Option<Result<T, Error>> {
    match errors {
        "ignore" => None,
        "replace" => Some(Ok(replacement)),
        _ => Some(Err(Error::value_error(format!("the codec can't {action} this: ordinal not in range")))),
    }
}

pub fn encode(text: &str, codec: &str, errors: &str) -> Result<Vec<u8>, Error> {
    match Codec::named(codec)? {
        Codec::Utf8 if errors == "surrogateescape" => Ok(to_bytes(text)),
        Codec::Utf8 => Ok(text.into()),
        Codec::UpTo(highest) => {
            let byte = |letter: char| {
                if letter <= highest { Some(Ok(letter as u8)) } else { substitute(errors, b'?', "encode") }
            };
            text.chars().filter_map(byte).collect()
        }
        Codec::Utf16 { big_endian, with_mark } => {
            let units = with_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
            Ok(units.flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
        }
    }
}

pub fn decode(bytes: &[u8], codec: &str, errors: &str) -> Result<String, Error> {
    let checked =
        |letter: Option<char>| letter.map(Ok).or_else(|| substitute(errors, char::REPLACEMENT_CHARACTER, "decode"));
    match Codec::named(codec)? {
        Codec::Utf8 if errors == "surrogateescape" => Ok(to_text(bytes)),
        Codec::Utf8 => bytes.utf8_chunks().try_fold(String::new(), |mut text, chunk| {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().first().and_then(|_| checked(None)).transpose()?);
            Ok(text)
        }),
        Codec::UpTo(highest) => bytes
            .iter()
            .filter_map(|byte| checked(Some(char::from(*byte)).filter(|letter| *letter <= highest)))
            .collect(),
        Codec::Utf16 { big_endian, with_mark } => {
            let (big_endian, bytes) = match bytes {
                [first @ 0xfe, 0xff, rest @ ..] | [first @ 0xff, 0xfe, rest @ ..] if with_mark => {
                    (*first == 0xfe, rest)
                }
                _ => (big_endian, bytes),
            };
            let (pairs, odd) = bytes.as_chunks();
            let units = pairs.iter().copied().map(if big_endian { u16::from_be_bytes } else { u16::from_le_bytes });
            char::decode_utf16(units).map(Result::ok).chain(odd.iter().map(|_| None)).filter_map(checked).collect()
        }
    }
}

/// Where Python has a lone surrogate for a byte that is not UTF-8, we have one of the last 128 private characters.
const ESCAPED_BYTES: u32 = 0x10_ff00;

fn escaped_byte(letter: char) -> Option<u8> {
    u32::from(letter).checked_sub(ESCAPED_BYTES).map(|byte| byte as u8).filter(|byte| !byte.is_ascii())
}

/// Ansible's `to_text`: any bytes as text, from which [`to_bytes`] gets the same bytes back.
pub fn to_text(bytes: &[u8]) -> String {
    let escaped = |byte: u8| char::from_u32(ESCAPED_BYTES + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match escaped_byte(letter) {
                Some(_) => text.extend(letter.encode_utf8(&mut [0; 4]).bytes().filter_map(escaped)),
                None => text.push(letter),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escaped));
    }
    text
}

/// Ansible's `to_bytes`: UTF-8, but for the bytes that [`to_text`] could not read.
pub fn to_bytes(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match escaped_byte(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}
