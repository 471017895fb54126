//! Where the objects of one kind and version are, and the requests for them.

use std::fmt;

use anyhow::Result;
use crdsmith_core::finding::{Finding, Rule};
use crdsmith_core::migration::object_name;
use crdsmith_core::model::{CRD_KIND, Crd, Version};
use kube::core::params::{GetParams, ListParams, PostParams};
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Resource};
use serde_json::Value;

use super::client::Request;

/// The field manager of every write.
pub const FIELD_MANAGER: &str = "crdsmith-migrate";

#[derive(Clone, Debug)]
pub struct Collection {
    pub crd: String,
    pub resource: ApiResource,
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
        let kind = GroupVersionKind::gvk(&crd.spec.group, &version.name, &crd.spec.names.kind);
        Self {
            crd: crd.name().to_owned(),
            resource: ApiResource::from_gvk_with_plural(&kind, &crd.spec.names.plural),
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
        let kind = GroupVersionKind::gvk("apiextensions.k8s.io", "v1", CRD_KIND);
        let resource = ApiResource::from_gvk(&kind);
        Self { crd: name.to_owned(), resource, is_namespaced: false, has_status: true }
    }

    pub fn version(&self) -> &str {
        &self.resource.version
    }

    pub fn api_version(&self) -> &str {
        &self.resource.api_version
    }

    /// Across all namespaces.
    pub fn list(&self, page: &ListParams) -> Result<Request> {
        Ok(self.around(&Value::Null).list(page)?)
    }

    pub fn get(&self, object: &Value) -> Result<Request> {
        Ok(self.around(object).get(name(object), &GetParams::default())?)
    }

    pub fn create(&self, object: &Value) -> Result<Request> {
        strict(self.around(object).create(&params(false), serde_json::to_vec(object)?)?)
    }

    pub fn replace(&self, part: Part, object: &Value, dry_run: bool) -> Result<Request> {
        let (at, params, body) =
            (self.around(object), params(dry_run), serde_json::to_vec(object)?);
        strict(match part {
            Part::Main => at.replace(name(object), &params, body)?,
            Part::Status => at.replace_subresource("status", name(object), &params, body)?,
        })
    }

    fn around(&self, object: &Value) -> kube::core::Request {
        let namespace = object["metadata"]["namespace"].as_str();
        kube::core::Request::new(DynamicObject::url_path(&self.resource, namespace))
    }

    pub fn finding(
        &self,
        rule: &'static Rule,
        object: &Value,
        message: impl AsRef<str>,
    ) -> Finding {
        let (kind, name) = (&self.resource.kind, object_name(object));
        self.about(Finding::new(rule, format!("{kind} {name}: {}", message.as_ref())), object)
    }

    /// Makes a finding one about `object`.
    pub fn about(&self, finding: Finding, object: &Value) -> Finding {
        finding.crd(&self.crd).version(self.version()).with("object", object_name(object))
    }
}

impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ApiResource { plural, group, version, .. } = &self.resource;
        write!(f, "{plural}.{group} {version}")
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn params(dry_run: bool) -> PostParams {
    PostParams { dry_run, field_manager: Some(FIELD_MANAGER.into()) }
}

/// `PostParams` has no field for this.
fn strict(mut request: Request) -> Result<Request> {
    *request.uri_mut() = format!("{}&fieldValidation=Strict", request.uri()).parse()?;
    Ok(request)
}
