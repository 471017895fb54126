//! The administrator's requests. Unlike a migration's, they patch, and do not wait out a refusal.

use std::fmt::Display;

use anyhow::{Result, ensure};
use crdsmith_cluster::Transport;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request};
use serde_json::Value;

use super::wait_until;
use crate::kubeconfig::KubeTransport;

pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub struct Api(KubeTransport);

pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl Answer {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Why the server refused.
    pub fn message(&self) -> &str {
        self.body["message"].as_str().or(self.body.as_str()).unwrap_or_default().trim()
    }

    /// The body, or an error that says "cannot `action`" and the server's reason.
    pub fn accepted(self, action: impl Display) -> Result<Value> {
        ensure!(self.is_success(), "cannot {action}: {}", self.message());
        Ok(self.body)
    }
}

impl Api {
    pub fn new(url: &str, certificate: Vec<u8>, token: String) -> Result<Self> {
        let mut config = kube::Config::new(url.parse()?);
        config.root_cert = Some(vec![certificate]);
        config.auth_info.token = Some(token.into());
        KubeTransport::new(config).map(Self)
    }

    pub fn get(&self, path: &str) -> Result<Answer> {
        self.send(&Method::GET, path, "application/json", None)
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Answer> {
        self.send(&Method::POST, path, "application/json", Some(body))
    }

    pub fn put(&self, path: &str, body: &Value) -> Result<Answer> {
        self.send(&Method::PUT, path, "application/json", Some(body))
    }

    pub fn merge_patch(&self, path: &str, body: &Value) -> Result<Answer> {
        self.send(&Method::PATCH, path, "application/merge-patch+json", Some(body))
    }

    /// As `kubectl apply --server-side --force-conflicts` does. `path` may have a query.
    pub fn apply(&self, path: &str, body: &Value) -> Result<Answer> {
        self.apply_as("kubectl", path, body)
    }

    pub fn apply_as(&self, manager: &str, path: &str, body: &Value) -> Result<Answer> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let path = format!("{path}{separator}fieldManager={manager}&force=true");
        self.send(&Method::PATCH, &path, "application/apply-patch+yaml", Some(body))
    }

    /// Waits out a 429, which a kind gives while its cache fills.
    fn send(
        &self,
        method: &Method,
        path: &str,
        kind: &str,
        body: Option<&Value>,
    ) -> Result<Answer> {
        let mut answer = Answer { status: 0, body: Value::Null };
        wait_until("the API server has room", || {
            let request = (Request::builder().method(method).uri(path))
                .header(ACCEPT, "application/json")
                .header(CONTENT_TYPE, kind)
                .body(body.map(Value::to_string).unwrap_or_default().into_bytes())?;
            let (head, bytes) = self.0.send(request)?.into_parts();
            let text = || String::from_utf8_lossy(&bytes).into();
            answer.body = serde_json::from_slice(&bytes).unwrap_or_else(|_| text());
            answer.status = head.status.as_u16();
            Ok(answer.status != 429)
        })?;
        Ok(answer)
    }
}
