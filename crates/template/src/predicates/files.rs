//! Tests of paths on this machine.

use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Test;
use crate::plugin::Call;
use crate::plugin::Origin::Ansible;
use crate::{Error, Result, paths, vault};

pub(super) const TESTS: &[Test] = &[
    Ansible.plugin(&["exists"], "The path exists, following links.", |call| Ok(path(call)?.exists())),
    Ansible.plugin(&["link_exists"], "The path exists, if only as a broken link.", |call| {
        Ok(path(call)?.symlink_metadata().is_ok())
    }),
    Ansible.plugin(&["file", "is_file"], "The path is a file.", |call| Ok(path(call)?.is_file())),
    Ansible.plugin(&["directory", "is_dir"], "The path is a directory.", |call| Ok(path(call)?.is_dir())),
    Ansible.plugin(&["link", "is_link"], "The path is a symbolic link.", |call| Ok(path(call)?.is_symlink())),
    Ansible.plugin(&["abs", "is_abs"], "The path is absolute.", |call| {
        Ok(call.bind([]).and(call.str())?.starts_with('/'))
    }),
    Ansible.plugin(&["same_file", "is_same_file"], "Two paths lead to the same file.", same_file),
    Ansible.plugin(&["mount", "is_mount"], "The path is a mount point.", mount),
    Ansible.plugin(&["vaulted_file"], "The file is encrypted with Ansible Vault.", vaulted_file),
];

fn path(call: Call<'_>) -> Result<PathBuf> {
    Ok(paths::on_disk(call.templar.host, call.bind([]).and(call.str())?))
}

fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    Error::new(format!("cannot read {}: {cause}", path.display()))
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

fn same_file(call: Call<'_>) -> Result<bool> {
    let identify = |path: &str| {
        let path = paths::on_disk(call.templar.host, path);
        fs::metadata(&path).map(|file| identity(&file)).map_err(|cause| unreadable(&path, &cause))
    };
    Ok(identify(call.str()?)? == identify(call.bind(["f2"])?[0].str()?)?)
}

fn mount(call: Call<'_>) -> Result<bool> {
    let path = path(call)?;
    let (Ok(own), Ok(parent)) = (path.symlink_metadata(), path.join("..").metadata()) else { return Ok(false) };
    Ok(!own.is_symlink() && (own.dev() != parent.dev() || identity(&own) == identity(&parent)))
}

fn vaulted_file(call: Call<'_>) -> Result<bool> {
    let (path, mut start) = (path(call)?, Vec::new());
    fs::File::open(&path)
        .and_then(|file| file.take(64).read_to_end(&mut start))
        .map_err(|cause| unreadable(&path, &cause))?;
    Ok(vault::is_encrypted(&start))
}
