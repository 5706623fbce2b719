//! Base64, digests and names derived from them.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use sha2::Digest;
use uuid::Uuid;
use value::json::{self, Style};
use value::{Map, Value, python};

use super::Filter;
use crate::plugin::Call;
use crate::plugin::Origin::{Ansible, Moved};
use crate::{Error, Result};

pub(super) const FILTERS: &[Filter] = &[
    Ansible.plugin(&["b64encode"], "In base64.", encode),
    Ansible.plugin(&["b64decode"], "The text that base64 stands for.", decode),
    Ansible.plugin(&["hash"], "A digest in hex: SHA-1, or the kind named.", |call| {
        digest(call.input, call.bind(["hashtype"])?[0].str_or("sha1")?)
    }),
    Ansible.plugin(&["md5"], "The MD5 digest in hex.", |call| digest(call.alone()?, "md5")),
    Ansible.plugin(&["sha1", "checksum"], "The SHA-1 digest in hex.", |call| digest(call.alone()?, "sha1")),
    Ansible.plugin(&["to_uuid"], "A UUID that depends only on the text.", to_uuid),
    Moved(&["kubernetes.core", "community.kubernetes"]).plugin(
        &["k8s_config_resource_name"],
        "The name that `append_hash` gives a ConfigMap or a Secret.",
        config_resource_name,
    ),
];

const ANSIBLE_NAMESPACE: Uuid = Uuid::from_u128(0x361e6d51_faec_444a_9079_341386da8e2e);

fn bytes_of(value: &Value) -> Vec<u8> {
    if let Value::Bytes(bytes) = value { bytes.to_vec() } else { python::to_bytes(&value.to_text()) }
}

fn encode(call: Call<'_>) -> Result<Value> {
    let [encoding] = call.bind(["encoding"])?;
    let bytes = match call.input {
        Value::Bytes(bytes) => bytes.to_vec(),
        other => python::encode(&other.to_text(), encoding.str_or("utf-8")?, "surrogateescape")?,
    };
    Ok(base64::prelude::BASE64_STANDARD.encode(bytes).into())
}

fn decode(call: Call<'_>) -> Result<Value> {
    let encoding = call.bind(["encoding"])?[0].str_or("utf-8")?;
    Ok(python::decode(&lenient_base64(&bytes_of(call.input))?, encoding, "surrogateescape")?.into())
}

/// As Python reads it: other characters are skipped, and nothing counts after complete padding.
fn lenient_base64(text: &[u8]) -> Result<Vec<u8>> {
    const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone);
    const ENGINE: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT);
    let (mut digits, mut padding) = (Vec::with_capacity(text.len()), 0);
    for byte in text {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/') {
            digits.push(*byte);
            padding = 0;
        } else if *byte == b'=' && digits.len() % 4 >= 2 {
            padding += 1;
            if (digits.len() + padding).is_multiple_of(4) {
                break;
            }
        }
    }
    let decoded = ENGINE.decode(&digits).ok().filter(|_| (digits.len() + padding).is_multiple_of(4));
    decoded.ok_or_else(|| Error::new("Incorrect padding"))
}

fn digest(value: &Value, algorithm: &str) -> Result<Value> {
    let bytes = bytes_of(value);
    Ok(match algorithm.to_lowercase().replace("sha-", "sha").replace('-', "_").as_str() {
        "md5" => hex::encode(md5::Md5::digest(bytes)),
        "sha1" => hex::encode(sha1::Sha1::digest(bytes)),
        "sha224" => hex::encode(sha2::Sha224::digest(bytes)),
        "sha256" => hex::encode(sha2::Sha256::digest(bytes)),
        "sha384" => hex::encode(sha2::Sha384::digest(bytes)),
        "sha512" => hex::encode(sha2::Sha512::digest(bytes)),
        "sha512_224" => hex::encode(sha2::Sha512_224::digest(bytes)),
        "sha512_256" => hex::encode(sha2::Sha512_256::digest(bytes)),
        "blake2b" => hex::encode(blake2::Blake2b512::digest(bytes)),
        "blake2s" => hex::encode(blake2::Blake2s256::digest(bytes)),
        "sha3_224" => hex::encode(sha3::Sha3_224::digest(bytes)),
        "sha3_256" => hex::encode(sha3::Sha3_256::digest(bytes)),
        "sha3_384" => hex::encode(sha3::Sha3_384::digest(bytes)),
        "sha3_512" => hex::encode(sha3::Sha3_512::digest(bytes)),
        _ => {
            let error = Error::new(format!("unsupported hash type {algorithm}"));
            return Err(error.hint("use md5, sha1, blake2b, blake2s, or a SHA-2 or SHA-3 such as sha256 or sha3_256"));
        }
    }
    .into())
}

fn to_uuid(call: Call<'_>) -> Result<Value> {
    let [namespace] = call.bind(["namespace"])?;
    let namespace = match namespace.value {
        Some(_) => Uuid::parse_str(namespace.str()?).map_err(|_| Error::new("Invalid value for 'namespace'"))?,
        None => ANSIBLE_NAMESPACE,
    };
    Ok(Uuid::new_v5(&namespace, &bytes_of(call.input)).to_string().into())
}

fn config_resource_name(call: Call<'_>) -> Result<Value> {
    let name = call.alone()?["metadata"]["name"].as_str();
    let name = name.ok_or_else(|| Error::new("resource must have a metadata.name key to generate a resource name"))?;
    Ok(format!("{name}-{}", config_hash(call.input)?).into())
}

/// The ten characters that `append_hash` adds to the name of a ConfigMap or a Secret.
pub fn config_hash(resource: &Value) -> Result<String> {
    let field = |owner: &Value, key| owner.get(key).cloned().unwrap_or_else(|| "".into());
    let metadata = &resource["metadata"];
    let name =
        if field(metadata, "name") == "" && metadata["generateName"].is_truthy() { "generateName" } else { "name" };
    let mut content = Map::new()
        .with("data", sorted(&field(resource, "data"))?)
        .with("kind", &resource["kind"])
        .with(name, field(metadata, name));
    match resource["kind"].as_str() {
        Some("ConfigMap") => {}
        Some("Secret") => drop(content.insert("type", field(resource, "type"))),
        _ => return Err(Error::new("only a ConfigMap or a Secret has a hashed name")),
    }
    let style = Style { item_separator: ",", key_separator: ":", ..Style::PYTHON };
    let digest = hex::encode(sha2::Sha256::digest(json::dump(&content.into(), &style)?));
    // As in kubectl, these letters are swapped so that no word can form.
    Ok(digest.chars().take(10).map(|digit| "013ae".find(digit).map_or(digit, |at| char::from(b"ghkmt"[at]))).collect())
}

fn sorted(value: &Value) -> Result<Value> {
    let Value::Map(map) = value else { return Ok(value.clone()) };
    let mut entries: Vec<_> = map.iter().collect();
    python::sort_by_key(&mut entries, |(key, _)| key)?;
    entries.into_iter().map(|(key, item)| Ok((key, sorted(item)?))).collect()
}
