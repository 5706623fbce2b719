//! Password hashes and vaults.

use value::Value;

use super::Filter;
use crate::plugin::Origin::Ansible;
use crate::plugin::{Arg, Call};
use crate::{Error, HashOptions, Random, Result, password_hash, vault};

pub(super) const FILTERS: &[Filter] = &[
    Ansible.plugin(&["password_hash"], "A hash for `/etc/shadow` or htpasswd: sha512, sha256, md5 or blowfish.", hash),
    Ansible.plugin(&["vault"], "Encrypted with Ansible Vault.", encrypt),
    Ansible.plugin(&["unvault"], "Decrypted from Ansible Vault.", decrypt),
];

fn hash(call: Call<'_>) -> Result<Value> {
    let [scheme, salt, salt_size, rounds, ident] = call.bind(["hashtype", "salt", "salt_size", "rounds", "ident"])?;
    let count = |arg: Arg<'_>| -> Result<Option<u32>> {
        let count = arg.value.filter(|value| value.is_truthy()).map(value::python::to_int).transpose()?;
        let small = |count: Value| count.as_int().and_then(|count| count.try_into().ok());
        count.map(|count| small(count).ok_or_else(|| Error::new("a count is out of range"))).transpose()
    };
    let salt = salt.value.filter(|salt| salt.is_truthy()).map(Value::to_text);
    let options = HashOptions {
        salt: salt.as_deref(),
        salt_size: count(salt_size)?.map(|size| size as usize),
        rounds: count(rounds)?,
        ident: ident.optional_str()?.filter(|ident| !ident.is_empty()),
    };
    password_hash(call.str()?.as_bytes(), scheme.str_or("sha512")?, &options).map(Value::from)
}

fn encrypt(call: Call<'_>) -> Result<Value> {
    let [secret, salt, id, wrap] = call.bind(["secret", "salt", "vault_id", "wrap_object"])?;
    if wrap.flag()? {
        return Err(Error::new("the option `wrap_object` is not supported"));
    }
    let salt: Vec<u8> = match salt.given() {
        Some(salt) if !salt.is_truthy() => return Err(Error::new("Empty or invalid salt")),
        Some(salt) => salt.to_string().into(),
        None => (0..32).map(|_| Random::system().below(256) as u8).collect(),
    };
    Ok(vault::encrypt(call.str()?.as_bytes(), secret.str()?.as_bytes(), &salt, id.str_or("filter_default")?).into())
}

fn decrypt(call: Call<'_>) -> Result<Value> {
    let (secret, text) = (call.bind(["secret", "vault_id"])?[0].str()?, call.str()?);
    if !vault::is_encrypted(text.as_bytes()) {
        return Ok(call.input.clone());
    }
    Ok(value::python::to_text(&vault::decrypt(text, secret.as_bytes())?).into())
}
