//! The serving certificate and its key.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use super::Error;
use super::event::{Event, Log};

/// The serving certificate and its key.
pub struct Identity {
    /// From the last pair that was good.
    config: Arc<ServerConfig>,
    /// The files to follow, and what they last held.
    files: Option<(Files, Pem)>,
}

struct Files {
    chain: PathBuf,
    key: PathBuf,
}

#[derive(PartialEq)]
struct Pem {
    chain: Vec<u8>,
    key: Vec<u8>,
}

impl Identity {
    /// Takes a certificate chain and its unencrypted private key.
    pub fn from_pem(chain: impl Into<Vec<u8>>, key: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let pem = Pem { chain: chain.into(), key: key.into() };
        Ok(Self { config: pem.config("the certificate", "the key")?, files: None })
    }

    /// Reads PEM files, and again whenever they change, as when cert-manager renews them.
    pub fn from_files(chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Result<Self, Error> {
        let files = Files { chain: chain.into(), key: key.into() };
        let pem = files.read()?;
        Ok(Self { config: files.config(&pem)?, files: Some((files, pem)) })
    }

    /// The acceptor for a new connection. Comparing contents notices every way of replacing the
    /// files, and connections are rare, because the API server keeps its own open.
    pub(super) fn acceptor(&mut self, log: &Log) -> TlsAcceptor {
        if let Some((files, last)) = &mut self.files
            && let Some(pem) = files.read().ok().filter(|pem| pem != last)
        {
            match files.config(&pem) {
                Ok(config) => {
                    self.config = config;
                    log.tell(Event::CertificateReloaded);
                }
                Err(error) => log.tell(Event::CertificateKept(error)),
            }
            *last = pem;
        }
        self.config.clone().into()
    }
}

impl Files {
    fn read(&self) -> Result<Pem, Error> {
        let read = |file: &PathBuf| {
            fs::read(file)
                .map_err(|cause| Error::Unreadable { file: file.clone(), cause: cause.into() })
        };
        Ok(Pem { chain: read(&self.chain)?, key: read(&self.key)? })
    }

    fn config(&self, pem: &Pem) -> Result<Arc<ServerConfig>, Error> {
        pem.config(&self.chain.to_string_lossy(), &self.key.to_string_lossy())
    }
}

impl Pem {
    fn config(&self, chain_name: &str, key_name: &str) -> Result<Arc<ServerConfig>, Error> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&self.chain).collect();
        let chain = (chain.ok().filter(|chain| !chain.is_empty()))
            .ok_or_else(|| Error::Identity(format!("{chain_name} holds no PEM certificate")))?;
        let key = PrivateKeyDer::from_pem_slice(&self.key).map_err(|_| {
            Error::Identity(format!("{key_name} holds no unencrypted PEM private key"))
        })?;
        #[allow(deprecated, reason = "ring builds without cmake, and kube's client uses it")]
        let provider = rustls::crypto::ring::default_provider();
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|why| {
                Error::Identity(format!("{key_name} is not a usable key for {chain_name}: {why}"))
            })?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config))
    }
}
