//! Where the objects of one kind and version are.

use crdsmith_core::finding::{Finding, Rule};
use crdsmith_core::migration::object_name;
use crdsmith_core::model::{Crd, Version};
use serde_json::Value;

use super::client::escaped;

#[derive(Clone, Debug)]
pub struct Collection {
    pub crd: String,
    pub group: String,
    pub version: String,
    pub kind: String,
    plural: String,
    pub is_namespaced: bool,
    pub has_status: bool,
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

    /// The version closest to what is stored.
    pub fn as_stored(crd: &Crd) -> Option<Self> {
        let served = crd.spec.versions.iter().filter(|version| version.served);
        served.min_by_key(|version| !version.storage).map(|version| Self::new(crd, version))
    }

    /// The CRDs themselves.
    pub fn of_crds(name: &str) -> Self {
        Self {
            crd: name.to_owned(),
            group: "apiextensions.k8s.io".into(),
            version: "v1".into(),
            kind: crdsmith_core::model::CRD_KIND.into(),
            plural: "customresourcedefinitions".into(),
            is_namespaced: false,
            has_status: true,
        }
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    /// All objects, or those of one namespace.
    pub fn path(&self, namespace: Option<&str>) -> String {
        let scope =
            namespace.map(|name| format!("/namespaces/{}", escaped(name))).unwrap_or_default();
        let [group, version, plural] =
            [&self.group, &self.version, &self.plural].map(|part| escaped(part));
        format!("/apis/{group}/{version}{scope}/{plural}")
    }

    pub fn path_of(&self, object: &Value) -> String {
        let metadata = &object["metadata"];
        let name = escaped(metadata["name"].as_str().unwrap_or_default());
        format!("{}/{name}", self.path(metadata["namespace"].as_str()))
    }

    pub fn finding(
        &self,
        rule: &'static Rule,
        object: &Value,
        message: impl AsRef<str>,
    ) -> Finding {
        let message = format!("{} {}: {}", self.kind, object_name(object), message.as_ref());
        self.place(Finding::new(rule, message), object)
    }

    pub fn place(&self, finding: Finding, object: &Value) -> Finding {
        finding.crd(&self.crd).version(&self.version).with("object", object_name(object))
    }
}
