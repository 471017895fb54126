//! Where the objects of one kind and version are, and the requests for them.

use std::fmt;

use crdsmith_core::finding::{Finding, Rule};
use crdsmith_core::migration::object_name;
use crdsmith_core::model::{CRD_KIND, Crd, Version};
use http::Method;
use serde_json::Value;

use super::{Answer, Client};
use crate::Result;

/// The field manager of every write.
pub const FIELD_MANAGER: &str = "crdsmith-migrate";

#[derive(Clone, Debug)]
pub struct Collection {
    pub crd: String,
    pub group: String,
    version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
    pub has_status: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Main,
    Status,
}

impl Collection {
    pub fn new(crd: &Crd, version: &Version) -> Self {
        Self {
            crd: crd.name().to_owned(),
            group: crd.spec.group.clone(),
            version: version.name.clone(),
            kind: crd.spec.names.kind.clone(),
            plural: crd.spec.names.plural.clone(),
            is_namespaced: crd.is_namespaced(),
            has_status: version.has_status_subresource(),
        }
    }

    /// Nothing unless the CRD serves that version.
    pub fn served(crd: &Crd, version: &str) -> Option<Self> {
        crd.version(version).filter(|version| version.served).map(|version| Self::new(crd, version))
    }

    pub fn all_served(crd: &Crd) -> impl Iterator<Item = Self> {
        crd.spec.versions.iter().filter(|one| one.served).map(|version| Self::new(crd, version))
    }

    /// The version closest to what is stored.
    pub fn as_stored(crd: &Crd) -> Option<Self> {
        let served = crd.spec.versions.iter().filter(|version| version.served);
        served.min_by_key(|version| !version.storage).map(|version| Self::new(crd, version))
    }

    /// The CRDs themselves. Findings are about the one with this name.
    pub fn of_crds(name: &str) -> Self {
        Self {
            crd: name.to_owned(),
            group: "apiextensions.k8s.io".into(),
            version: "v1".into(),
            kind: CRD_KIND.into(),
            plural: "customresourcedefinitions".into(),
            is_namespaced: false,
            has_status: true,
        }
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    /// Across all namespaces.
    pub fn list(&self, client: &Client, query: &str) -> Result<Answer> {
        client.get(&format!("{}?{query}", self.url(&Value::Null)))
    }

    pub fn get(&self, client: &Client, object: &Value) -> Result<Answer> {
        client.get(&format!("{}/{}", self.url(object), name(object)))
    }

    pub fn create(&self, client: &Client, object: &Value) -> Result<Answer> {
        let url = format!("{}?{}", self.url(object), write_query(false));
        client.send(Method::POST, &url, Some(object))
    }

    pub fn replace(
        &self,
        client: &Client,
        part: Part,
        object: &Value,
        dry_run: bool,
    ) -> Result<Answer> {
        let part = if part == Part::Status { "/status" } else { "" };
        let url = format!("{}/{}{part}?{}", self.url(object), name(object), write_query(dry_run));
        client.send(Method::PUT, &url, Some(object))
    }

    /// The collection in the namespace of `object`, if it has one.
    fn url(&self, object: &Value) -> String {
        let namespace = object["metadata"]["namespace"].as_str();
        let namespace = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        format!("/apis/{}{namespace}/{}", self.api_version(), self.plural)
    }

    pub fn finding(
        &self,
        rule: &'static Rule,
        object: &Value,
        message: impl AsRef<str>,
    ) -> Finding {
        let (kind, name) = (&self.kind, object_name(object));
        self.about(Finding::new(rule, format!("{kind} {name}: {}", message.as_ref())), object)
    }

    /// Makes a finding one about `object`.
    pub fn about(&self, finding: Finding, object: &Value) -> Finding {
        finding.crd(&self.crd).version(self.version()).with("object", object_name(object))
    }
}

impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{} {}", self.plural, self.group, self.version)
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn write_query(dry_run: bool) -> String {
    let dry_run = if dry_run { "dryRun=All&" } else { "" };
    format!("{dry_run}fieldManager={FIELD_MANAGER}&fieldValidation=Strict")
}
