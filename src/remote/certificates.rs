//! Whose certificates an HTTPS server may show.

use std::path::Path;
use std::sync::Arc;

use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// Trusts the system's authorities, and those in `extra`, as a company's proxy needs.
pub(super) fn tls_config(extra: &[impl AsRef<Path>]) -> TlsConfig {
    let mut found = load_native_certs().certs;
    for file in extra {
        found.extend(load_certs_from_paths(Some(file.as_ref()), None).certs);
    }
    let mut roots = Vec::new();
    for certificate in &found {
        roots.push(Certificate::from_der(certificate).to_owned());
    }
    // rustls prefers aws-lc for its post-quantum key exchange. Every clean build would have to compile that.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder()
        .root_certs(RootCerts::Specific(Arc::new(roots)))
        .unversioned_rustls_crypto_provider(provider)
        .build()
}
