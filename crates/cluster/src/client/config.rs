//! Finds the cluster and the credentials for it.

use std::env;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kube::config::{self, KubeConfigOptions};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::{Error, Result, runtime};

const TIMEOUT_VARIABLE: &str = "ROLECALL_API_TIMEOUT";
/// The server itself gives up on a write after 34 s.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(40);

/// How to reach a cluster. With no `kubeconfig` and no `host`, it is looked for in `KUBECONFIG`, then in the Pod's
/// service account, then in `~/.kube/config`. The other fields override what was found.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Connection {
    pub kubeconfig: Option<Kubeconfig>,
    pub context: Option<String>,
    pub host: Option<String>,
    pub token: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub validate_certs: Option<bool>,
    pub ca_cert: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub proxy: Option<String>,
    pub impersonate_user: Option<String>,
    pub impersonate_groups: Vec<String>,
    /// How long the server may stay silent in a call. Unset, it is `ROLECALL_API_TIMEOUT`, or 40 s.
    pub timeout: Option<Duration>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Kubeconfig {
    /// One file, or several joined as in `KUBECONFIG`.
    Path(PathBuf),
    /// YAML or JSON.
    Text(String),
}

impl Connection {
    pub(super) fn resolve(&self) -> Result<kube::Config> {
        let mut config = self.base()?;
        if let Some(host) = &self.host {
            config.cluster_url = address(host)?;
        }
        if let Some(proxy) = &self.proxy {
            config.proxy_url =
                Some(proxy.parse().map_err(|error| Error::Config(format!("bad proxy address: {error}")))?);
        }
        if let Some(validate) = self.validate_certs {
            config.accept_invalid_certs = !validate;
        }
        if let Some(path) = &self.ca_cert {
            (config.root_cert, config.root_cert_file) = (Some(certificates(path)?), None);
        }
        let auth = &mut config.auth_info;
        if self.token.is_some() || self.username.is_some() {
            (auth.token_file, auth.exec, auth.auth_provider) = (None, None, None);
            auth.token = self.token.clone().map(Into::into);
            auth.username = self.username.clone().filter(|_| self.token.is_none());
            auth.password = self.password.clone().map(Into::into);
        }
        if let Some(path) = &self.client_cert {
            (auth.client_certificate, auth.client_certificate_data) = (Some(path.display().to_string()), None);
        }
        if let Some(path) = &self.client_key {
            (auth.client_key, auth.client_key_data) = (Some(path.display().to_string()), None);
        }
        if self.impersonate_user.is_some() {
            auth.impersonate.clone_from(&self.impersonate_user);
        }
        if !self.impersonate_groups.is_empty() {
            auth.impersonate_groups = Some(self.impersonate_groups.clone());
        }
        // A quiet exec or watch may last for ever, and a retry must ask the fence again.
        (config.read_timeout, config.write_timeout, config.default_retry) = (None, None, false);
        Ok(config)
    }

    pub(super) fn timeout(&self) -> Result<Duration> {
        match (self.timeout, env::var(TIMEOUT_VARIABLE)) {
            (Some(timeout), _) => Ok(timeout),
            (None, Ok(text)) if !text.is_empty() => match value::duration::parse(&text) {
                Ok(timeout) if !timeout.is_zero() => Ok(timeout),
                _ => Err(Error::Invalid(format!("{TIMEOUT_VARIABLE} must be a duration such as 40s, not {text:?}"))),
            },
            _ => Ok(DEFAULT_TIMEOUT),
        }
    }

    fn base(&self) -> Result<kube::Config> {
        let from_environment = env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
        let file = match (&self.kubeconfig, &self.host, from_environment) {
            (Some(Kubeconfig::Path(paths)), ..) => read(paths)?,
            // The parser's message quotes the text, credentials included.
            (Some(Kubeconfig::Text(text)), ..) => config::Kubeconfig::from_yaml(text)
                .map_err(|_| Error::Config("the inline kubeconfig is not a valid kubeconfig".into()))?,
            (None, Some(host), _) => return Ok(kube::Config::new(address(host)?)),
            (None, None, Some(paths)) => read(Path::new(&paths))?,
            (None, None, None) => {
                let home = env::home_dir().map(|home| home.join(".kube/config")).filter(|path| path.exists());
                match (kube::Config::incluster(), home) {
                    (Ok(config), _) => return Ok(config),
                    (Err(_), Some(path)) => read(&path)?,
                    (Err(_), None) => {
                        let places = "KUBECONFIG is not set, this is not a Pod with a service account, and ~/.kube/config does not exist";
                        return Err(Error::Config(format!("no cluster is configured: {places}")));
                    }
                }
            }
        };
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let names_proxy = |server: &http::Uri, cluster: &config::Cluster| {
            cluster.proxy_url.is_some()
                && cluster.server.as_deref().and_then(|own| own.parse().ok()).as_ref() == Some(server)
        };
        let clusters: Vec<_> = file.clusters.iter().filter_map(|named| named.cluster.clone()).collect();
        let mut config = runtime()
            .block_on(kube::Config::from_custom_kubeconfig(file, &options))
            .map_err(|error| Error::Config(format!("cannot use the kubeconfig: {error}")))?;
        // As for `kubectl`, HTTPS_PROXY is not meant for a server on this machine.
        let server = &config.cluster_url;
        if server.host().is_some_and(is_loopback) && !clusters.iter().any(|cluster| names_proxy(server, cluster)) {
            config.proxy_url = None;
        }
        Ok(config)
    }
}

/// `host` is as in a URL, without the port.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// As for `kubectl`, files that do not exist are passed over, unless none does.
fn read(paths: &Path) -> Result<config::Kubeconfig> {
    let found: Vec<PathBuf> = env::split_paths(paths).filter(|path| path.exists()).collect();
    if found.is_empty() {
        return Err(Error::Config(format!("the kubeconfig {} does not exist", paths.display())));
    }
    found.iter().try_fold(config::Kubeconfig::default(), |merged, path| {
        config::Kubeconfig::read_from(path).and_then(|next| merged.merge(next)).map_err(|error| {
            // Further lines quote the file, credentials included.
            let cause = error.to_string();
            Error::Config(format!(
                "cannot use the kubeconfig {}: {}",
                path.display(),
                cause.lines().next().unwrap_or("")
            ))
        })
    })
}

fn address(host: &str) -> Result<http::Uri> {
    let address = if host.contains("://") { host.parse() } else { format!("https://{host}").parse() };
    address.map_err(|error| Error::Config(format!("{host:?} is not the address of a server: {error}")))
}

fn certificates(path: &Path) -> Result<Vec<Vec<u8>>> {
    CertificateDer::pem_file_iter(path)
        .and_then(|certificates| certificates.map(|certificate| certificate.map(|der| der.to_vec())).collect())
        .map_err(|error| Error::Config(format!("cannot read the certificates in {}: {error}", path.display())))
}
