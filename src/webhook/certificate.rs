//! The serving certificate, which follows its files.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::report;

pub struct Certificate {
    files: Files,
    /// What the files last held, and the last pair that was good.
    current: Mutex<(Pem, Arc<ServerConfig>)>,
}

pub struct Files {
    pub chain: PathBuf,
    pub key: PathBuf,
}

#[derive(PartialEq)]
struct Pem {
    chain: Vec<u8>,
    key: Vec<u8>,
}

impl Certificate {
    pub fn load(files: Files) -> Result<Self> {
        let pem = files.read()?;
        let config = files.config(&pem)?;
        Ok(Self { files, current: Mutex::new((pem, config)) })
    }

    /// The acceptor for a new connection. Comparing contents notices every way of replacing the
    /// files, and connections are rare, because the API server keeps its own open.
    pub fn acceptor(&self) -> TlsAcceptor {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pem) = self.files.read().ok().filter(|pem| *pem != current.0) {
            match self.files.config(&pem) {
                Ok(config) => {
                    current.1 = config;
                    report::note("reloaded the certificate");
                }
                Err(error) => report::note(format_args!("keeping the old certificate: {error:#}")),
            }
            current.0 = pem;
        }
        current.1.clone().into()
    }
}

impl Files {
    fn read(&self) -> Result<Pem> {
        let read = |path: &PathBuf, flag: &str| {
            fs::read(path).with_context(|| format!("cannot read {} ({flag})", path.display()))
        };
        Ok(Pem { chain: read(&self.chain, "--tls-cert")?, key: read(&self.key, "--tls-key")? })
    }

    fn config(&self, pem: &Pem) -> Result<Arc<ServerConfig>> {
        let (chain_file, key_file) = (self.chain.display(), self.key.display());
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem.chain).collect();
        let chain = chain.with_context(|| format!("{chain_file} is not valid PEM"))?;
        ensure!(!chain.is_empty(), "{chain_file} holds no PEM certificate");
        let key = PrivateKeyDer::from_pem_slice(&pem.key)
            .with_context(|| format!("{key_file} holds no unencrypted PEM private key"))?;
        #[allow(deprecated, reason = "ring builds without cmake, and the cluster client uses it")]
        let provider = rustls::crypto::ring::default_provider();
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .with_context(|| format!("{key_file} is not a usable key for {chain_file}"))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config))
    }
}
