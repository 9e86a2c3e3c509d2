//! The certificate of every HTTPS listener. One serves the whole process.

use std::{
    io,
    net::Ipv4Addr,
    sync::{Arc, LazyLock},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer},
};

pub(crate) struct Tls {
    pem: String,
    /// The authority's PEM in base64, as EKS shows it.
    pub encoded: String,
    pub acceptor: TlsAcceptor,
}

/// The PEM certificate that a client must trust.
pub fn certificate_authority() -> io::Result<&'static str> {
    Ok(&get_tls()?.pem)
}

pub(crate) fn get_tls() -> io::Result<&'static Tls> {
    static TLS: LazyLock<Result<Tls, String>> =
        LazyLock::new(|| generate_tls().map_err(|cause| cause.to_string()));
    TLS.as_ref().map_err(|cause| io::Error::other(cause.as_str()))
}

fn generate_tls() -> Result<Tls, Box<dyn std::error::Error>> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
    params.distinguished_name.push(DnType::CommonName, "kubernetes");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let mut params = CertificateParams::new([Ipv4Addr::LOCALHOST.to_string()])?;
    params.use_authority_key_identifier_extension = true;
    let chain = vec![params.signed_by(&key, &authority)?.der().clone()];
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    let pem = authority.pem();
    Ok(Tls { encoded: BASE64_STANDARD.encode(&pem), pem, acceptor: Arc::new(config).into() })
}
