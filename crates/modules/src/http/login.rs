//! Basic and Digest authentication.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use url::{Position, Url};

use crate::os::{digest, words};

pub(crate) struct Login {
    pub(crate) user: String,
    pub(crate) password: String,
}

impl Login {
    /// Removes `user:password@` from the URL.
    pub(super) fn take_from(url: &mut Url) -> Option<Self> {
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = Self { user: decode(url.username()), password: decode(url.password().unwrap_or_default()) };
        url.set_username("").and(url.set_password(None)).ok()?;
        Some(login).filter(|login| !login.user.is_empty())
    }

    pub(super) fn from_netrc(file: &Path, host: &str) -> Option<Self> {
        let words = words::split(&std::fs::read_to_string(file).ok()?).ok()?;
        let named = words.windows(2).position(|pair| pair[0] == "machine" && pair[1] == host).map(|at| at + 2);
        let start = named.or_else(|| Some(words.iter().position(|word| word == "default")? + 1))?;
        let entry = || words[start..].chunks_exact(2).take_while(|pair| !matches!(&*pair[0], "machine" | "default"));
        let field = |name: &str| entry().find(|pair| pair[0] == name).map(|pair| pair[1].clone());
        Some(Self { user: field("login")?, password: field("password")? })
    }

    pub(super) fn basic(&self) -> Option<HeaderValue> {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", self.user, self.password))).try_into().ok()
    }

    /// The `Authorization` that a 401 with these headers asks for, if it is of a kind that we know.
    pub(super) fn answer(&self, headers: &HeaderMap, method: &Method, url: &Url) -> Option<HeaderValue> {
        let challenges = || headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|challenge| challenge.to_str().ok());
        let offered = |scheme: &str| challenges().find(|challenge| challenge.to_lowercase().contains(scheme));
        match offered("digest ") {
            Some(challenge) => self.digest(challenge, method, &url[Position::BeforePath..Position::AfterQuery]),
            None => offered("basic").and_then(|_| self.basic()),
        }
    }

    /// RFC 7616.
    fn digest(&self, challenge: &str, method: &Method, target: &str) -> Option<HeaderValue> {
        let field = |name: &str| {
            let (_, rest) = [' ', ','].iter().find_map(|before| challenge.split_once(&format!("{before}{name}=")))?;
            rest.strip_prefix('"').map_or_else(|| rest.split(',').next(), |quoted| quoted.split('"').next())
        };
        let (realm, nonce, algorithm) = (field("realm")?, field("nonce")?, field("algorithm").unwrap_or("MD5"));
        let name = algorithm.to_lowercase().replace('-', "");
        let hash = |text: String| digest::of(&name, &mut text.as_bytes()).ok();
        let (secret, request) =
            (hash(format!("{}:{realm}:{}", self.user, self.password))?, hash(format!("{method}:{target}"))?);

        let user = self.user.replace('\\', r"\\").replace('"', r#"\""#);
        let mut header = format!(r#"Digest username="{user}", realm="{realm}", nonce="{nonce}", uri="{target}""#);
        let mut signed = format!("{secret}:{nonce}");
        if field("qop").is_some() {
            let own_nonce = format!("{:016x}", getrandom::u64().ok()?);
            header += &format!(r#", qop=auth, nc=00000001, cnonce="{own_nonce}""#);
            signed += &format!(":00000001:{own_nonce}:auth");
        }
        if let Some(opaque) = field("opaque") {
            header += &format!(r#", opaque="{opaque}""#);
        }
        let response = hash(format!("{signed}:{request}"))?;
        format!(r#"{header}, algorithm={algorithm}, response="{response}""#).try_into().ok()
    }
}
