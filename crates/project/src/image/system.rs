//! What an image holds apart from the project.

use std::path::Path;

use base64::prelude::*;

use super::binary::{Binary, LIBRARIES};
use super::layer::{Entry, FOLDER, Layer};

pub(super) const HOME: &str = "/opt/ansible";
pub(super) const UID: u64 = 1001;
pub(super) const ENTRY_POINT: [&str; 5] =
    ["/tini", "--", "/usr/local/bin/ansible-operator", "run", "--watches-file=./watches.yaml"];

/// What stands in for a base: CA roots, and what name resolution reads.
pub(super) fn bare() -> Layer {
    let mut layer = Layer::default();
    for folder in ["etc", "etc/ssl", "etc/ssl/certs", "opt", "usr", "usr/local", "usr/local/bin"] {
        layer.add(folder, FOLDER);
    }
    let users = format!("root:x:0:0::/:/sbin/nologin\nansible:x:{UID}:0::{HOME}:/sbin/nologin\n");
    layer.add("etc/passwd", Entry::Text(users));
    layer.add("etc/group", Entry::Text("root:x:0:\n".into()));
    layer.add("etc/nsswitch.conf", Entry::Text("passwd: files\ngroup: files\nhosts: files dns\n".into()));
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|certificate| pem(certificate));
    layer.add("etc/ssl/certs/ca-certificates.crt", Entry::Text(roots.collect()));
    layer
}

/// It has no entries for folders such as `/usr/local/bin`, which would replace a base's links of those names.
pub(super) fn with_rolecall(binary: Binary) -> Layer {
    let mut layer = Layer::default();
    layer.add("tmp", Entry::Folder { mode: 0o1777, owner: 0 });
    layer.add("tini", Entry::Link("usr/local/bin/rolecall"));
    layer.add("usr/local/bin/rolecall", Entry::Program(binary.bytes));
    layer.add("usr/local/bin/ansible-operator", Entry::Link("rolecall"));
    for (name, source) in binary.libraries {
        layer.add(LIBRARIES, FOLDER);
        layer.add(Path::new(LIBRARIES).join(name), Entry::Copy(source));
    }
    layer
}

fn pem(certificate: &[u8]) -> String {
    let lines: String = certificate.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
