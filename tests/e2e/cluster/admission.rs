//! A mutating admission webhook for updates to one test's kind.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value, json};

use super::fleet::Fleets;
use crate::server::Server;

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// Its configuration is deleted when it is dropped.
pub struct Admission<'a>(&'a Server, String);

impl<'a> Admission<'a> {
    /// `patch` gives the JSON patch for an object.
    pub fn start(fleets: &Fleets<'a>, patch: fn(&Value) -> Value) -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        #[allow(deprecated, reason = "ring is the provider that the tool is built with")]
        let tls = (rustls::ServerConfig::builder().with_no_client_auth())
            .with_single_cert(vec![identity.cert.der().clone()], key.into());
        let (tls, listener) = (Arc::new(tls.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": fleets.group},
            "webhooks": [{
                "name": fleets.group, "sideEffects": "None", "admissionReviewVersions": ["v1"],
                "timeoutSeconds": 30,
                "clientConfig": {
                    "url": format!("https://{}/", listener.local_addr().unwrap()),
                    "caBundle": BASE64_STANDARD.encode(identity.cert.pem()),
                },
                "rules": [{
                    "apiGroups": [fleets.group], "apiVersions": ["*"], "resources": ["fleets"],
                    "operations": ["UPDATE"],
                }],
            }],
        });
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let session = rustls::ServerConnection::new(tls.clone()).unwrap();
                std::thread::spawn(move || {
                    answer(rustls::StreamOwned::new(session, socket), patch)
                });
            }
        });
        fleets.server.post(CONFIGURATIONS, &configuration).ok();
        Self(fleets.server, format!("{CONFIGURATIONS}/{}", fleets.group))
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        let _ = self.0.try_send("DELETE", &self.1, None);
    }
}

fn answer(stream: impl Read + Write, patch: fn(&Value) -> Value) -> Option<()> {
    let mut stream = BufReader::new(stream);
    stream.by_ref().lines().map_while(Result::ok).find(String::is_empty)?;
    let review: Value =
        serde_json::Deserializer::from_reader(&mut stream).into_iter().next()?.ok()?;
    let patch = BASE64_STANDARD.encode(patch(&review["request"]["object"]).to_string());
    let body = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": {
        "uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch,
    }});
    let (body, head) = (body.to_string(), "Content-Type: application/json\r\nConnection: close");
    let answer =
        format!("HTTP/1.1 200 OK\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.get_mut().write_all(answer.as_bytes()).ok()
}
