//! One repository of a registry, entered with the user's Docker credentials.

use std::fs::File;
use std::io::{Read, Write};
use std::time::Duration;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures_util::{TryStreamExt, stream};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError as Error;
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use value::Diagnostic;

use super::blob::{Blob, Content, temporary_file_error};
use super::manifest::Image;
use super::{Result, progress};

const MANIFEST_TYPES: &[&str] =
    &[OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE];
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);
/// The answer to an upload comes only when all of it is sent.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1800);
const CHUNK_BYTES: u64 = 256 << 10;

#[derive(Clone)]
pub(super) struct Registry {
    pub(super) image: Reference,
    client: Client,
    auth: RegistryAuth,
}

impl Registry {
    /// As in Docker, a registry on loopback need not speak TLS, and is reached without a proxy.
    pub(super) fn open(image: &Reference, operation: RegistryOperation, plain_http: bool) -> Result<Self> {
        cluster::install_tls_provider();
        let auth = credentials(image.registry())?;
        let greet = |protocol| {
            let user_agent = concat!("rolecall/", env!("CARGO_PKG_VERSION"));
            let read_timeout = Some(ANSWER_TIMEOUT);
            let mut config =
                ClientConfig { protocol, user_agent, read_timeout, use_monolithic_push: true, ..Default::default() };
            if is_loopback(image.registry()) {
                // Only naming a proxy, here one that serves no host, keeps the client from taking the environment's.
                (config.https_proxy, config.no_proxy) = (Some("http://localhost".into()), Some("*,0.0.0.0/0".into()));
            }
            let client = Client::try_from(config)?;
            block_on(async { tokio::time::timeout(GREETING_TIMEOUT, client.auth(image, &auth, operation)).await })
                .map_err(|_| Error::GenericError(Some("it does not answer".into())))??;
            Ok(client)
        };
        let client = match greet(ClientProtocol::Https) {
            Err(Error::RequestError(_)) if plain_http || is_loopback(image.registry()) => greet(ClientProtocol::Http),
            outcome => outcome,
        };
        let client = client.map_err(|error| explain("reach", image, &error))?;
        Ok(Self { image: image.clone(), client, auth })
    }

    /// The image's own, or the one with this digest.
    pub(super) fn manifest(&self, digest: Option<String>) -> Result<Vec<u8>> {
        let image = digest.map_or_else(|| self.image.clone(), |digest| self.image.clone_with_digest(digest));
        let pulled = block_on(self.client.pull_manifest_raw(&image, &self.auth, MANIFEST_TYPES));
        Ok(pulled.map_err(|error| explain("pull", &self.image, &error))?.0.into())
    }

    /// Fails unless the content has the blob's digest and size.
    pub(super) fn download(&self, blob: &Blob) -> Result<File> {
        let failed = |error: Error| explain("pull", &self.image, &error);
        let mut file = tempfile::tempfile().map_err(temporary_file_error)?;
        let bar = progress(format!("pulling {}", blob.short_digest()), blob.size);
        let mut chunks = block_on(self.client.pull_blob_stream(&self.image, &*blob.digest)).map_err(failed)?;
        while let Some(chunk) = block_on(chunks.try_next()).map_err(|error| failed(error.into()))? {
            bar.wrap_write(&mut file).write_all(&chunk).map_err(temporary_file_error)?;
            if bar.position() > blob.size {
                break;
            }
        }
        if bar.position() != blob.size {
            return Err(Diagnostic::error(format!(
                "{} of {} has not the size that it claims",
                blob.digest, self.image
            )));
        }
        Ok(file)
    }

    /// The tag moves last, so a push that breaks off leaves it as it was.
    pub(super) fn push(&self, image: &Image) -> Result<()> {
        image.blobs().try_for_each(|blob| self.push_blob(blob))?;
        if image.index.is_some() {
            for manifest in image.variants.iter().map(|variant| &variant.manifest) {
                self.push_manifest(manifest, &self.image.clone_with_digest(manifest.digest.clone()))?;
            }
        }
        self.push_manifest(image.root(), &self.image)
    }

    fn push_blob(&self, blob: &Blob) -> Result<()> {
        // Both are short cuts. What is wrong with the registry, the upload will say.
        let is_there = block_on(self.client.blob_exists(&self.image, &blob.digest)).unwrap_or(false);
        let mount = || match &blob.content {
            Content::Remote(base) if base.image.registry() == self.image.registry() => {
                block_on(self.client.mount_blob(&self.image, &base.image, &blob.digest)).is_ok()
            }
            _ => false,
        };
        if is_there || mount() {
            return Ok(());
        }
        let content = blob.open()?;
        let mut content = progress(format!("pushing {}", blob.short_digest()), blob.size).wrap_read(content);
        let chunks = stream::iter(std::iter::from_fn(move || {
            let mut chunk = Vec::new();
            match content.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk) {
                Ok(0) => None,
                outcome => Some(outcome.map(|_| chunk.into()).map_err(Error::from)),
            }
        }));
        let pushed = block_on(self.client.push_blob_stream(&self.image, chunks, &blob.digest, Some(blob.size)));
        pushed.map(drop).map_err(|error| explain("push", &self.image, &error))
    }

    fn push_manifest(&self, manifest: &Blob, name: &Reference) -> Result<()> {
        let (Content::Memory(bytes), Ok(media_type)) = (&manifest.content, manifest.media_type.parse()) else {
            unreachable!("we write our manifests ourselves")
        };
        let pushed = block_on(self.client.push_manifest_raw(name, bytes.clone(), media_type));
        pushed.map(drop).map_err(|error| explain("push", &self.image, &error))
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    cluster::runtime().block_on(work)
}

pub(super) fn is_loopback(registry: &str) -> bool {
    cluster::is_loopback(registry.split(':').next().unwrap_or_default())
}

/// What `docker login` has stored, else what `podman login` has.
fn credentials(registry: &str) -> Result<RegistryAuth> {
    use CredentialRetrievalError::{ConfigNotFound, ConfigReadError, HelperFailure, NoCredentialConfigured};
    let docker_key = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    let found = docker_credential::get_credential(docker_key)
        .or_else(|error| docker_credential::get_podman_credential(registry).map_err(|_| error));
    match found {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(RegistryAuth::Basic(user, password)),
        // The registry that hands these out, Azure's, takes one as the password of this user.
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token))
        }
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured) => Ok(RegistryAuth::Anonymous),
        Err(HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => Ok(RegistryAuth::Anonymous),
        Err(error) => Err(Diagnostic::error(format!("cannot get the credentials for {registry}: {error}"))
            .hint("look at `auths`, `credsStore` and `credHelpers` in ~/.docker/config.json")),
    }
}

fn explain(action: &str, image: &Reference, error: &Error) -> Diagnostic {
    let root_cause = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source()).last();
    let problem = |cause: &dyn std::fmt::Display| Diagnostic::error(format!("cannot {action} {image}: {cause}"));
    match error {
        Error::AuthenticationFailure(_)
        | Error::UnauthorizedError { .. }
        | Error::ServerError { code: 401 | 403, .. } => problem(&"the registry refuses access")
            .hint(format!("check the name, and sign in with `docker login {}`", image.registry())),
        Error::RequestError(_) => problem(&root_cause.unwrap_or(error)).hint(
            "check the name; for a private CA set SSL_CERT_FILE, and for a registry without TLS pass --plain-http",
        ),
        Error::RegistryError { envelope, .. } => {
            problem(&envelope.errors.iter().map(|error| &*error.message).collect::<Vec<_>>().join("; "))
        }
        Error::GenericError(Some(cause)) => problem(cause),
        _ => problem(error),
    }
}
