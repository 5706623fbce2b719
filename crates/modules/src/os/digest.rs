//! Checksums, by the names that Python's `hashlib` gives them.

use std::io::{self, Read};
use std::path::Path;

use sha2::Digest;

pub(crate) const ALGORITHMS: &[&str] = &["md5", "sha1", "sha224", "sha256", "sha384", "sha512"];

pub(crate) fn of_file(algorithm: &str, path: &Path) -> io::Result<String> {
    of(algorithm, &mut std::fs::File::open(path)?)
}

/// In hexadecimal.
pub(crate) fn of(algorithm: &str, content: &mut dyn Read) -> io::Result<String> {
    match algorithm {
        "md5" => hash::<md5::Md5>(content),
        "sha1" => hash::<sha1::Sha1>(content),
        "sha224" => hash::<sha2::Sha224>(content),
        "sha256" => hash::<sha2::Sha256>(content),
        "sha384" => hash::<sha2::Sha384>(content),
        "sha512" => hash::<sha2::Sha512>(content),
        _ => Err(io::Error::other(format!(
            "Could not hash with algorithm '{algorithm}'. Available algorithms: {}",
            ALGORITHMS.join(", ")
        ))),
    }
}

fn hash<D: Digest>(content: &mut dyn Read) -> io::Result<String> {
    let (mut digest, mut buffer) = (D::new(), [0; 16 << 10]);
    loop {
        match content.read(&mut buffer)? {
            0 => return Ok(hex::encode(digest.finalize())),
            count => digest.update(&buffer[..count]),
        }
    }
}
