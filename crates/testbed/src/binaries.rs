//! Where the control plane's programs come from: `KUBEBUILDER_ASSETS`, else the user's cache, filled from conda-forge.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

const ASSETS: &str = "KUBEBUILDER_ASSETS";
const MIRROR: &str = "ROLECALL_CONDA_CHANNEL";
const ATTEMPTS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Etcd,
    ApiServer,
    ControllerManager,
    Kubectl,
    Helm,
}

struct Package {
    file: &'static str,
    size: u64,
    sha256: &'static str,
    programs: &'static [Program],
}

const ETCD: Package = Package {
    file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
    size: 23_939_076,
    sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
    programs: &[Program::Etcd],
};
const SERVER: Package = Package {
    file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
    size: 62_080_794,
    sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
    programs: &[Program::ApiServer, Program::ControllerManager],
};
const CLIENT: Package = Package {
    file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
    size: 26_335_888,
    sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
    programs: &[Program::Kubectl],
};
const HELM: Package = Package {
    file: "kubernetes-helm-3.19.0-h519d9b9_0.conda",
    size: 13_138_650,
    sha256: "fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899",
    programs: &[Program::Helm],
};

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Kubectl => "kubectl",
            Self::Helm => "helm",
        }
    }

    fn package(self) -> &'static Package {
        match self {
            Self::Etcd => &ETCD,
            Self::ApiServer | Self::ControllerManager => &SERVER,
            Self::Kubectl => &CLIENT,
            Self::Helm => &HELM,
        }
    }

    /// The program's absolute path. Downloads it if this machine does not have it yet.
    pub fn path(self) -> Result<PathBuf> {
        let name = self.name();
        let provided = std::env::var_os(ASSETS).and_then(|dir| std::path::absolute(dir).ok()).map(|dir| dir.join(name));
        if let Some(path) = provided.filter(|path| path.is_file()) {
            return Ok(path);
        }
        let remedy = format!("set {ASSETS} to a directory that holds {name}");
        if Subdir::current() != Some(Subdir::Linux64) {
            return Err(Error::new(format!("{name} can be downloaded only for Linux on x86-64")).hint(remedy));
        }
        let cache = dirs::cache_dir().ok_or_else(|| {
            Error::new("there is no cache directory").hint(format!("set XDG_CACHE_HOME, or {remedy}"))
        })?;
        let package = self.package();
        let dir = cache.join("rolecall/bin").join(&package.sha256[..16]);
        if !dir.join(name).is_file() {
            package.install(&dir, &channel(), &remedy)?;
        }
        Ok(dir.join(name))
    }
}

fn channel() -> String {
    std::env::var(MIRROR).ok().filter(|url| !url.is_empty()).unwrap_or_else(|| {
        let config = ChannelConfig::default_with_root_dir(PathBuf::new());
        Channel::from_name("conda-forge", &config).base_url.as_str().to_owned()
    })
}

impl Package {
    fn install(&self, dir: &Path, channel: &str, remedy: &str) -> Result<()> {
        let cache_error = |err: io::Error| {
            Error::cannot(format_args!("write to {}", dir.display()), err)
                .hint(format!("set XDG_CACHE_HOME to a directory with 300 MB free, or {remedy}"))
        };
        // Whoever holds the lock downloads; everybody else then finds the programs in place.
        let lock = fs::create_dir_all(dir).and_then(|()| File::create(dir.join(".lock"))).map_err(cache_error)?;
        lock.lock().map_err(cache_error)?;
        if self.programs.iter().all(|program| dir.join(program.name()).is_file()) {
            return Ok(());
        }

        let style = ProgressStyle::with_template("{msg:44} {bar:24} {bytes}/{total_bytes}");
        let bar = ProgressBar::new(self.size).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.set_message(self.file);
        bar.suspend(|| {
            let _ = writeln!(io::stderr(), "Downloading {} ({} MB, once)", self.file, self.size / 1_000_000);
        });
        let url = format!("{}/{}/{}", channel.trim_end_matches('/'), Subdir::Linux64, self.file);
        let mut archive = tempfile::tempfile_in(dir).map_err(cache_error)?;
        let mut outcome = self.download(&url, &mut archive, &bar);
        for attempt in 1..ATTEMPTS {
            if outcome.is_err() {
                std::thread::sleep(Duration::from_millis(250) * attempt);
                outcome = self.download(&url, &mut archive, &bar);
            }
        }
        bar.finish_and_clear();
        outcome.map_err(|err| {
            Error::cannot(format_args!("download {}", self.file), err)
                .hint(format!("set HTTPS_PROXY, or {MIRROR} to the URL of a conda-forge mirror; or {remedy}"))
        })?;
        self.unpack(archive, dir).map_err(cache_error)
    }

    fn download(&self, url: &str, archive: &mut File, bar: &ProgressBar) -> io::Result<()> {
        let response = crate::api::http_client()
            .build()
            .and_then(|client| client.get(url).send()?.error_for_status())
            // A mirror's address may hold a token.
            .map_err(|err| io::Error::other(err.without_url()))?;
        archive.set_len(0)?;
        archive.rewind()?;
        bar.reset();
        let mut body = bar.wrap_read(response.take(self.size + 1));
        let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
        while let read @ 1.. = body.read(&mut buffer)? {
            hasher.update(&buffer[..read]);
            archive.write_all(&buffer[..read])?;
        }
        let found = hex::encode(hasher.finalize());
        if found != self.sha256 {
            return Err(io::Error::other(format!("its SHA-256 is {found}, and should be {}", self.sha256)));
        }
        archive.rewind()
    }

    fn unpack(&self, archive: File, dir: &Path) -> io::Result<()> {
        let Some(stem) = self.file.strip_suffix(".conda") else {
            return self.extract(bzip2::read::MultiBzDecoder::new(archive), dir);
        };
        let mut zip = zip::ZipArchive::new(archive)?;
        self.extract(zstd::Decoder::new(zip.by_name(&format!("pkg-{stem}.tar.zst"))?)?, dir)
    }

    fn extract(&self, tar: impl Read, dir: &Path) -> io::Result<()> {
        let mut wanted: Vec<&str> = self.programs.iter().map(|program| program.name()).collect();
        for entry in tar::Archive::new(tar).entries()? {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            let Some(index) = wanted.iter().position(|name| path == Path::new("bin").join(name)) else { continue };
            // A program is there whole or not at all, even if we are killed or the power fails.
            let partial = dir.join(".partial");
            let mut file = File::create(&partial)?;
            io::copy(&mut entry, &mut file)?;
            file.set_permissions(Permissions::from_mode(0o755))?;
            file.sync_all()?;
            drop(file);
            fs::rename(&partial, dir.join(wanted.swap_remove(index)))?;
            if wanted.is_empty() {
                return Ok(());
            }
        }
        Err(io::Error::other(format!("{} lacks {}", self.file, wanted.join(" and "))))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn package() -> (Package, Vec<u8>) {
        let mut tar = tar::Builder::new(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()));
        for path in ["bin/etcdctl", "bin/etcd"] {
            let mut header = tar::Header::new_gnu();
            header.set_size(path.len() as u64);
            tar.append_data(&mut header, path, path.as_bytes()).unwrap();
        }
        let bytes = tar.into_inner().unwrap().finish().unwrap();
        let sha256 = hex::encode(Sha256::digest(&bytes)).leak();
        (Package { file: "etcd.tar.bz2", size: bytes.len() as u64, sha256, programs: &[Program::Etcd] }, bytes)
    }

    /// A channel that answers with each body in turn, and the number of requests that it has had.
    fn serve(bodies: Vec<Vec<u8>>) -> (String, Arc<AtomicUsize>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let requests = Arc::new(AtomicUsize::new(0));
        let count = requests.clone();
        std::thread::spawn(move || {
            for (stream, body) in listener.incoming().zip(bodies.iter().cycle()) {
                let mut stream = stream.unwrap();
                BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
                count.fetch_add(1, Ordering::SeqCst);
                write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len()).unwrap();
                stream.write_all(body).unwrap();
            }
        });
        (url, requests)
    }

    #[test]
    fn concurrent_installs_download_once() {
        let (package, bytes) = package();
        let (url, requests) = serve(vec![bytes]);
        let dir = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| package.install(dir.path(), &url, "").unwrap());
            }
        });
        assert_eq!(requests.load(Ordering::SeqCst), 1);
        assert_eq!(fs::read_to_string(dir.path().join("etcd")).unwrap(), "bin/etcd");
        assert!(!dir.path().join("etcdctl").exists());
    }

    #[test]
    fn a_download_that_breaks_off_is_tried_again() {
        let (package, bytes) = package();
        let (url, _) = serve(vec![bytes[..20].to_vec(), bytes]);
        let dir = tempfile::tempdir().unwrap();
        package.install(dir.path(), &url, "").unwrap();
        assert!(dir.path().join("etcd").is_file());
    }

    #[test]
    fn a_wrong_checksum_installs_nothing_and_says_what_to_set() {
        let (url, _) = serve(vec![b"a captive portal".to_vec()]);
        let dir = tempfile::tempdir().unwrap();
        let error = package().0.install(dir.path(), &url, "set KUBEBUILDER_ASSETS").unwrap_err().to_string();
        for expected in ["SHA-256", "ROLECALL_CONDA_CHANNEL", "KUBEBUILDER_ASSETS"] {
            assert!(error.contains(expected), "{error}");
        }
        assert!(!dir.path().join("etcd").exists());
    }
}
