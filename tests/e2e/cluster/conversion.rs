//! `crdsmith webhook` for one test's kind, and requests in its old version.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::process::{Child, ChildStderr, Stdio};

use base64::Engine;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::fleet::Fleets;
use crate::server::{Client, Response};

pub struct Webhook {
    pub process: Child,
    pub url: String,
    pub certificate: String,
    pub log: Lines<BufReader<ChildStderr>>,
}

pub fn write_certificate(fleets: &Fleets<'_>) -> String {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fleets
        .scratch
        .write("tls.crt", identity.cert.pem())
        .write("tls.key", identity.signing_key.serialize_pem());
    identity.cert.pem()
}

impl Webhook {
    pub fn start(fleets: &Fleets<'_>, more: &str) -> Self {
        let arguments = format!(
            "webhook -m move.yaml --tls-cert tls.crt --tls-key tls.key --listen 127.0.0.1:0 {more}"
        );
        Self::with_arguments(fleets, arguments.trim_end())
    }

    pub fn with_arguments(fleets: &Fleets<'_>, arguments: &str) -> Self {
        let certificate = write_certificate(fleets);
        let mut process = fleets.command(arguments).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines();
        let url =
            log.find_map(|line| Some(line.unwrap().strip_prefix("listening on ")?.to_owned()));
        Self { process, url: url.expect("the webhook did not start"), certificate, log }
    }

    /// Posts a ConversionReview of one object.
    pub fn review(&self, object: &Value, api_version: &str) -> Response {
        let review = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview",
            "request": {"uid": "1", "desiredAPIVersion": api_version, "objects": [object]},
        });
        Client::new(self.url.clone(), &self.certificate, "").post("/", &review)
    }

    /// A connection for a request that is sent in pieces.
    pub fn connect(&self, certificate: &str) -> impl Read + Write + use<> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()).unwrap();
        #[allow(deprecated, reason = "ring is the provider that the tool is built with")]
        let config =
            rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let session =
            rustls::ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
        let socket = std::net::TcpStream::connect(self.url.trim_start_matches("https://")).unwrap();
        socket.set_nodelay(true).unwrap();
        rustls::StreamOwned::new(session, socket)
    }

    fn conversion(&self) -> Value {
        let authority = base64::engine::general_purpose::STANDARD.encode(&self.certificate);
        json!({"strategy": "Webhook", "webhook": {
            "conversionReviewVersions": ["v1"],
            "clientConfig": {"url": format!("{}/convert", self.url), "caBundle": authority},
        }})
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn use_webhook(fleets: &Fleets<'_>, webhook: &Webhook) {
    let mut crd = fleets.file("new.json");
    crd["spec"]["conversion"] = webhook.conversion();
    fleets.scratch.write("new.json", crd.to_string());
}

pub fn old_manifest(fleets: &Fleets<'_>, name: &str, spec: Value) -> Value {
    let mut manifest = fleets.manifest(name, spec);
    manifest["apiVersion"] = format!("{}/v1beta1", fleets.group).into();
    manifest
}

pub fn apply_old(fleets: &Fleets<'_>, name: &str, manager: &str, spec: Value) -> Response {
    fleets.server.apply(
        &fleets.path_in("v1beta1", name),
        manager,
        &old_manifest(fleets, name, spec),
    )
}
