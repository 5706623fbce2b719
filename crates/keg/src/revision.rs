//! The Secret in which Helm keeps one revision of a release.

use std::io::{Read, Write};

use base64::prelude::*;
use cluster::Session;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use value::{Value, json};

use crate::found;
use crate::record::Id;

/// Records a revision on which Helm was cut short as failed, which Helm has no command for. Unlike an uninstall or a
/// rollback, this leaves the release's objects alone. Returns false if Helm keeps it in some other way.
pub(crate) fn mark_failed(session: &Session, id: &Id, revision: &Value) -> cluster::Result<bool> {
    let secrets = session.resource("v1", "Secret")?;
    let name = format!("sh.helm.release.v1.{}.v{revision}", id.name);
    let at = secrets.at(&id.namespace, &name);
    let Some(mut secret) = found(session.get(at))? else { return Ok(false) };
    let Some(failed) = as_failed(&secret["data"]["release"].to_text()) else { return Ok(false) };
    *secret.entry(&["data", "release"]) = failed.into();
    *secret.entry(&["metadata", "labels", "status"]) = "failed".into();
    session.replace(at, &secret).map(|_| true)
}

/// Helm stores gzipped JSON as base64, and a Secret adds its own.
fn as_failed(stored: &str) -> Option<String> {
    let packed = BASE64_STANDARD.decode(BASE64_STANDARD.decode(stored).ok()?).ok()?;
    let mut text = String::new();
    GzDecoder::new(&*packed).take(crate::MAX_PACKAGE_BYTES).read_to_string(&mut text).ok()?;
    let mut release = json::parse(text).ok()?;
    *release.entry(&["info", "status"]) = "failed".into();
    *release.entry(&["info", "description"]) = "Helm was cut short".into();
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    packer.write_all(&json::to_vec(&release)).ok()?;
    Some(BASE64_STANDARD.encode(BASE64_STANDARD.encode(packer.finish().ok()?)))
}
