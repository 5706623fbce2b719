//! Ansible Vault's format: AES-256 in counter mode, keyed by PBKDF2 and signed with HMAC-SHA256.

use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::cache::Cache;
use crate::{Error, Result};

const MARK: &str = "$ANSIBLE_VAULT";
const KEY_ROUNDS: u32 = 10_000;

/// Deriving keys takes milliseconds, and every run reads the same values again.
static KEYS: Cache<(Vec<u8>, Vec<u8>), Keys> = Cache::new(1024);

#[derive(Clone, Copy)]
struct Keys {
    cipher: [u8; 32],
    signing: [u8; 32],
    counter: [u8; 16],
}

pub fn is_encrypted(content: &[u8]) -> bool {
    content.starts_with(MARK.as_bytes())
}

/// The content of a vault file or a `!vault` value.
pub fn decrypt(vault: &str, password: &[u8]) -> Result<Vec<u8>> {
    let (header, body) = vault.trim_start().split_once('\n').unwrap_or_default();
    if !is_encrypted(header.as_bytes()) || header.split(';').nth(2).map(str::trim) != Some("AES256") {
        return Err(Error::new("the text is not an AES256 vault"));
    }
    let damaged = || Error::new("the vault is damaged: its body is not three fields in hex");
    let body = hex::decode(body.split_whitespace().collect::<String>()).map_err(|_| damaged())?;
    let fields: Result<Vec<_>, _> = body.split(|byte| *byte == b'\n').map(hex::decode).collect();
    let [salt, signature, mut content] =
        fields.ok().and_then(|fields| <[_; 3]>::try_from(fields).ok()).ok_or_else(damaged)?;
    let keys = Keys::derive(password, &salt);
    keys.signer(&content)
        .verify_slice(&signature)
        .map_err(|_| Error::new("Decryption failed (no vault secrets were found that could decrypt)"))?;
    keys.apply(&mut content);
    let length = content.last().and_then(|padding| content.len().checked_sub(usize::from(*padding)));
    content.truncate(length.ok_or_else(damaged)?);
    Ok(content)
}

/// A vault of `content`. Any `id` but `default` goes into its header.
pub fn encrypt(content: &[u8], password: &[u8], salt: &[u8], id: &str) -> String {
    let (keys, padding) = (Keys::derive(password, salt), 16 - content.len() % 16);
    let mut sealed = [content, &vec![padding as u8; padding]].concat();
    keys.apply(&mut sealed);
    let signature = keys.signer(&sealed).finalize().into_bytes();
    let body = hex::encode([salt, &signature, &sealed].map(hex::encode).join("\n"));
    let header =
        if matches!(id, "" | "default") { format!("{MARK};1.1;AES256\n") } else { format!("{MARK};1.2;AES256;{id}\n") };
    body.as_bytes().chunks(80).fold(header, |vault, line| vault + &String::from_utf8_lossy(line) + "\n")
}

impl Keys {
    fn derive(password: &[u8], salt: &[u8]) -> Self {
        KEYS.get_or_make((password.to_vec(), salt.to_vec()), password.len() + salt.len(), || {
            let mut bytes = [0; 80];
            pbkdf2::pbkdf2_hmac::<Sha256>(password, salt, KEY_ROUNDS, &mut bytes);
            Self {
                cipher: std::array::from_fn(|index| bytes[index]),
                signing: std::array::from_fn(|index| bytes[32 + index]),
                counter: std::array::from_fn(|index| bytes[64 + index]),
            }
        })
    }

    fn signer(&self, sealed: &[u8]) -> Hmac<Sha256> {
        Hmac::<Sha256>::new_from_slice(&self.signing).expect("HMAC takes a key of any length").chain_update(sealed)
    }

    fn apply(&self, content: &mut [u8]) {
        ctr::Ctr128BE::<aes::Aes256>::new(&self.cipher.into(), &self.counter.into()).apply_keystream(content);
    }
}
