//! A small keep-alive HTTPS client that speaks JSON.

use serde_json::Value;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    url: String,
    authorization: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// A body that is not JSON is kept as a string.
    pub body: Value,
    /// The text of each `Warning` header.
    pub warnings: Vec<String>,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body of a request that has to succeed.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_success(), "{}: {}", self.status, self.body);
        self.body
    }

    /// Why the server refused.
    pub fn message(&self) -> &str {
        self.body["message"].as_str().or(self.body.as_str()).unwrap_or_default()
    }
}

impl Client {
    /// A client that trusts only `certificate`.
    pub fn new(url: String, certificate: &str, token: &str) -> Self {
        let root = Certificate::from_pem(certificate.as_bytes()).unwrap();
        #[allow(deprecated, reason = "ring is the provider that the tool is built with")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&[root]))
            .unversioned_rustls_crypto_provider(provider.into());
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(super::PATIENCE))
            .max_response_header_size(1 << 20)
            .max_idle_connections(16)
            .max_idle_connections_per_host(16);
        Self { agent: config.build().into(), url, authorization: format!("Bearer {token}") }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { authorization: format!("Bearer {token}"), ..self.clone() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Any request; `body` is a content type and its bytes. `path` may carry a query.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        body: Option<(&str, &[u8])>,
    ) -> Result<Response, ureq::Error> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", &self.authorization)
            .header("Accept", "application/json");
        let mut response = match body {
            Some((kind, bytes)) => {
                self.agent.run(request.header("Content-Type", kind).body(bytes)?)
            }
            None => self.agent.run(request.body(())?),
        }?;
        let warnings = response.headers().get_all("Warning").iter().map(|header| {
            let header = String::from_utf8_lossy(header.as_bytes());
            let quoted = header.trim_start_matches("299 - ");
            serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned())
        });
        let warnings = warnings.collect();
        let bytes = response.body_mut().with_config().limit(u64::MAX).read_to_vec()?;
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Ok(Response { status: response.status().as_u16(), body, warnings })
    }

    /// Like [`Self::try_send`], for a server that has to answer. It waits out a 429, which a kind
    /// gives while its cache fills.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: Option<(&str, &[u8])>) -> Response {
        let mut answer = None;
        super::wait_until("the server has room", || {
            let response = self.try_send(method, path, body);
            let response = response.unwrap_or_else(|error| panic!("{method} {path}: {error}"));
            answer.insert(response).status != 429
        });
        answer.unwrap()
    }

    #[track_caller]
    fn send_json(&self, method: &str, path: &str, kind: &str, body: &Value) -> Response {
        self.send(method, path, Some((kind, body.to_string().as_bytes())))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, None)
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Response {
        self.send("DELETE", path, None)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Response {
        self.send_json("POST", path, "application/json", body)
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: &Value) -> Response {
        self.send_json("PUT", path, "application/json", body)
    }

    #[track_caller]
    pub fn merge_patch(&self, path: &str, body: &Value) -> Response {
        self.send_json("PATCH", path, "application/merge-patch+json", body)
    }

    /// Server-side apply. Add `?force=true` to `path` to override conflicts.
    #[track_caller]
    pub fn apply(&self, path: &str, manager: &str, body: &Value) -> Response {
        let separator = if path.contains('?') { '&' } else { '?' };
        let path = format!("{path}{separator}fieldManager={manager}");
        self.send_json("PATCH", &path, "application/apply-patch+yaml", body)
    }
}
