use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};

/// Everything secret about one plane. The certificate authority's key is dropped as soon as it has signed.
pub(super) struct Credentials {
    pub(super) ca: String,
    pub(super) serving_certificate: String,
    pub(super) serving_key: String,
    pub(super) token_signing_key: String,
    pub(super) admin_token: String,
    pub(super) controllers_token: String,
}

impl Credentials {
    pub(super) fn generate() -> Result<Self, rcgen::Error> {
        let mut ca = CertificateParams::default();
        ca.distinguished_name.push(DnType::CommonName, "rolecall throwaway cluster");
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

        let mut serving = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        serving.distinguished_name.push(DnType::CommonName, "kube-apiserver");
        serving.use_authority_key_identifier_extension = true;
        let serving_key = KeyPair::generate()?;

        let token = || uuid::Uuid::new_v4().simple().to_string();
        let signing_key = KeyPair::generate()?;
        Ok(Self {
            ca: ca.pem(),
            serving_certificate: serving.signed_by(&serving_key, &ca)?.pem(),
            serving_key: serving_key.serialize_pem(),
            // The server reads the private half from this file to sign, and the public half to verify.
            token_signing_key: signing_key.serialize_pem() + &signing_key.public_key_pem(),
            admin_token: token(),
            controllers_token: token(),
        })
    }
}
