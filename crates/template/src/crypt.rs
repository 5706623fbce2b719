//! The password hashes of `crypt(3)`, written as passlib writes them.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use sha2::{Digest, Sha256, Sha512};

use crate::cache::Cache;
use crate::{Error, ErrorKind, Random, Result, limits};

const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const MAX_SECRET_BYTES: usize = 4096;

/// A hash is slow on purpose, and a role with a fixed salt asks for the same one in every run. The keys are digests.
static HASHES: Cache<[u8; 32], Result<String>> = Cache::new(1024);

/// What is left out is as Ansible has it: a random salt, and its number of rounds.
#[derive(Clone, Copy, Debug, Default)]
pub struct HashOptions<'a> {
    pub salt: Option<&'a str>,
    pub salt_size: Option<usize>,
    pub rounds: Option<u32>,
    /// bcrypt's version: `2a`, `2b` or `2y`.
    pub ident: Option<&'a str>,
}

type Scheme = fn(&[u8], &str, &HashOptions<'_>) -> Result<String>;

/// `scheme` is `sha512`, `sha256`, `md5` or `blowfish`, passlib's name for one of them, or `apr_md5_crypt`.
pub fn password_hash(secret: &[u8], scheme: &str, options: &HashOptions<'_>) -> Result<String> {
    let (hash, salt_size): (Scheme, _) = match scheme {
        "sha512" | "sha512_crypt" => {
            (|secret, salt, options| sha_crypt::<Sha512>(secret, salt, options.rounds.unwrap_or(656_000)), 16)
        }
        "sha256" | "sha256_crypt" => {
            (|secret, salt, options| sha_crypt::<Sha256>(secret, salt, options.rounds.unwrap_or(535_000)), 16)
        }
        "md5" | "md5_crypt" if options.rounds.is_some() => return Err(Error::new("md5 takes no `rounds`")),
        "md5" | "md5_crypt" => (|secret, salt, _| Ok(md5_crypt(secret, salt, "$1$")), 8),
        "apr_md5_crypt" => (|secret, salt, _| Ok(md5_crypt(secret, salt, "$apr1$")), 8),
        "blowfish" | "bcrypt" => (blowfish, 22),
        _ => {
            let error = Error::new(format!("the hash type '{scheme}' is not supported"));
            return Err(error.hint("use sha512, sha256, md5 or blowfish"));
        }
    };
    let length = options.salt.map(str::len).or(options.salt_size).unwrap_or(salt_size);
    if length > salt_size || !options.salt.unwrap_or_default().bytes().all(|letter| ALPHABET.contains(&letter)) {
        return Err(Error::new(format!("the salt must be at most {salt_size} letters, digits, `.` and `/`")));
    } else if secret.len() > MAX_SECRET_BYTES || secret.contains(&0) {
        return Err(Error::new(format!("the secret must be at most {MAX_SECRET_BYTES} bytes, none of them zero")));
    }
    let Some(salt) = options.salt else {
        let mut random = Random::system();
        return hash(secret, &(0..length).map(|_| char::from(ALPHABET[random.below(64)])).collect::<String>(), options);
    };
    let key = Sha256::new().chain_update(format!("{scheme} {options:?}")).chain_update(secret).finalize();
    HASHES.get_or_make(key.into(), key.len(), || hash(secret, salt, options))
}

fn check_rounds(rounds: u64) -> Result<()> {
    if rounds > limits::HASH_ROUNDS.into() {
        return Err(Error::of(
            ErrorKind::Limit,
            format!("the hash would take more than the limit of {} rounds", limits::HASH_ROUNDS),
        ));
    }
    Ok(())
}

fn digest<D: Digest>(parts: &[&[u8]]) -> Vec<u8> {
    parts.iter().fold(D::new(), |hasher, part| hasher.chain_update(part)).finalize().to_vec()
}

fn repeated(bytes: &[u8], length: usize) -> Vec<u8> {
    bytes.iter().copied().cycle().take(length).collect()
}

/// One of two parts for each binary digit of `length`, the lowest first.
fn by_bits(length: usize, one: &[u8], zero: &[u8]) -> Vec<u8> {
    (0..usize::BITS - length.leading_zeros())
        .flat_map(|bit| if length >> bit & 1 == 1 { one } else { zero })
        .copied()
        .collect()
}

fn stretch<D: Digest>(start: Vec<u8>, secret: &[u8], salt: &[u8], rounds: u32) -> Vec<u8> {
    (0..rounds).fold(start, |last, round| {
        let (first, final_part) = if round % 2 == 1 { (secret, &last[..]) } else { (&last[..], secret) };
        digest::<D>(&[
            first,
            if round % 3 > 0 { salt } else { &[] },
            if round % 7 > 0 { secret } else { &[] },
            final_part,
        ])
    })
}

/// Each group of positions gives one number, which is written six bits at a time, the lowest first.
fn encode(digest: &[u8], groups: impl Iterator<Item = Vec<usize>>) -> String {
    let letters = groups.flat_map(|group| {
        let number = group.iter().fold(0, |number, position| number << 8 | usize::from(digest[*position]));
        (0..=group.len()).map(move |place| char::from(ALPHABET[number >> (6 * place) & 63]))
    });
    letters.collect()
}

fn md5_crypt(secret: &[u8], salt_text: &str, mark: &str) -> String {
    let salt = salt_text.as_bytes();
    let alternate = repeated(&digest::<md5::Md5>(&[secret, salt, secret]), secret.len());
    let bits = by_bits(secret.len(), &[0], secret.get(..1).unwrap_or_default());
    let hash = stretch::<md5::Md5>(
        digest::<md5::Md5>(&[secret, mark.as_bytes(), salt, &alternate, &bits]),
        secret,
        salt,
        1000,
    );
    let groups = (0..4).map(|index| vec![index, index + 6, index + 12]).chain([vec![4, 10, 5], vec![11]]);
    format!("{mark}{salt_text}${}", encode(&hash, groups))
}

fn sha_crypt<D: Digest>(secret: &[u8], salt_text: &str, rounds: u32) -> Result<String> {
    check_rounds(rounds.into())?;
    if rounds < 1000 {
        return Err(Error::new("rounds must be at least 1000"));
    }
    let salt = salt_text.as_bytes();
    let alternate = digest::<D>(&[secret, salt, secret]);
    let start =
        digest::<D>(&[secret, salt, &repeated(&alternate, secret.len()), &by_bits(secret.len(), &alternate, secret)]);
    let secret_part = repeated(&digest::<D>(&vec![secret; secret.len()]), secret.len());
    let salt_part = repeated(&digest::<D>(&vec![salt; 16 + usize::from(start[0])]), salt.len());
    let hash = stretch::<D>(start, &secret_part, &salt_part, rounds);
    let (third, is_long) = (hash.len() / 3, hash.len() == 64);
    let triple = |index: usize| {
        let turn = if is_long { index } else { 2 * index };
        (0..3).map(|place| index + third * ((place + turn) % 3)).collect()
    };
    let groups = (0..third).map(triple).chain([(3 * third..hash.len()).rev().collect()]);
    let rounds = if rounds == 5000 { String::new() } else { format!("rounds={rounds}$") };
    Ok(format!("${}${rounds}{salt_text}${}", if is_long { 6 } else { 5 }, encode(&hash, groups)))
}

fn blowfish(secret: &[u8], salt: &str, options: &HashOptions<'_>) -> Result<String> {
    const UNPADDED: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone);
    let version = match options.ident.unwrap_or("2b") {
        "2a" => bcrypt::Version::TwoA,
        "2b" => bcrypt::Version::TwoB,
        "2y" => bcrypt::Version::TwoY,
        _ => return Err(Error::new("ident must be 2a, 2b or 2y")),
    };
    let cost = options.rounds.unwrap_or(12);
    check_rounds(64 << cost.min(32))?;
    let salt = GeneralPurpose::new(&base64::alphabet::BCRYPT, UNPADDED)
        .decode(salt)
        .ok()
        .and_then(|salt| salt.try_into().ok());
    let salt = salt.ok_or_else(|| Error::new("the salt must be exactly 22 characters"))?;
    Ok(bcrypt::hash_with_salt(secret, cost, salt)
        .map_err(|cause| Error::new(cause.to_string()))?
        .format_for_version(version))
}
