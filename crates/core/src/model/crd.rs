//! A CRD's envelope: names, versions, subresources and conversion.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CrdScope, Extra, Schema, is_default, null_as_default};
use crate::path::FieldPath;

pub const CRD_API_VERSION: &str = "apiextensions.k8s.io/v1";
pub const CRD_KIND: &str = "CustomResourceDefinition";

/// An `apiextensions.k8s.io/v1` CustomResourceDefinition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Crd {
    #[serde(deserialize_with = "null_as_default")]
    pub api_version: String,
    #[serde(deserialize_with = "null_as_default")]
    pub kind: String,
    #[serde(deserialize_with = "null_as_default")]
    pub metadata: CrdMetadata,
    #[serde(deserialize_with = "null_as_default")]
    pub spec: CrdSpec,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<CrdStatus>,
    /// Keys to write although the model leaves zero values out, by their path in the document.
    #[serde(skip)]
    pub zero_values: BTreeMap<FieldPath, Value>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// The CRD's own metadata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CrdMetadata {
    #[serde(deserialize_with = "null_as_default")]
    pub name: String,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// What the CRD declares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CrdSpec {
    #[serde(deserialize_with = "null_as_default")]
    pub group: String,
    #[serde(deserialize_with = "null_as_default")]
    pub names: Names,
    #[serde(deserialize_with = "null_as_default")]
    pub scope: CrdScope,
    #[serde(deserialize_with = "null_as_default")]
    pub versions: Vec<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversion: Option<Conversion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserve_unknown_fields: Option<bool>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// What clients call the resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Names {
    #[serde(deserialize_with = "null_as_default")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list_kind: Option<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub plural: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub singular: Option<String>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub short_names: Vec<String>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub categories: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// One API version of the kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Version {
    #[serde(deserialize_with = "null_as_default")]
    pub name: String,
    #[serde(deserialize_with = "null_as_default")]
    pub served: bool,
    #[serde(deserialize_with = "null_as_default")]
    pub storage: bool,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub deprecated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecation_warning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<VersionSchema>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subresources: Option<Subresources>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub additional_printer_columns: Vec<PrinterColumn>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub selectable_fields: Vec<SelectableField>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// The wrapper around a version's root schema.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VersionSchema {
    #[serde(rename = "openAPIV3Schema", skip_serializing_if = "Option::is_none")]
    pub root: Option<Schema>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// The `/status` and `/scale` endpoints.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subresources {
    /// An empty object when the subresource is on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Extra>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// Where `/scale` reads and writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scale {
    #[serde(deserialize_with = "null_as_default")]
    pub spec_replicas_path: String,
    #[serde(deserialize_with = "null_as_default")]
    pub status_replicas_path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector_path: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// A column of `kubectl get`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PrinterColumn {
    #[serde(deserialize_with = "null_as_default")]
    pub name: String,
    #[serde(rename = "type", deserialize_with = "null_as_default")]
    pub column_type: String,
    #[serde(deserialize_with = "null_as_default")]
    pub json_path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub priority: i32,
    #[serde(flatten)]
    pub extra: Extra,
}

/// A field that `--field-selector` may name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SelectableField {
    #[serde(deserialize_with = "null_as_default")]
    pub json_path: String,
    #[serde(flatten)]
    pub extra: Extra,
}

/// How objects change version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Conversion {
    #[serde(deserialize_with = "null_as_default")]
    pub strategy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<ConversionWebhook>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// The server that converts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConversionWebhook {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_config: Option<WebhookClientConfig>,
    #[serde(deserialize_with = "null_as_default")]
    pub conversion_review_versions: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// How the API server reaches the webhook.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WebhookClientConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceReference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// A Service in the cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceReference {
    #[serde(deserialize_with = "null_as_default")]
    pub namespace: String,
    #[serde(deserialize_with = "null_as_default")]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<i32>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// What the server reports; only `storedVersions` bears on compatibility.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CrdStatus {
    #[serde(deserialize_with = "null_as_default")]
    pub stored_versions: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Crd {
    /// Reads a CRD from JSON. The error names the offending key.
    pub fn from_value(
        value: &Value,
    ) -> Result<Self, serde_path_to_error::Error<serde_json::Error>> {
        // Tracking the path is slow, so it is left to a second try.
        Self::deserialize(value).or_else(|_| serde_path_to_error::deserialize(value))
    }

    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("the model has only string keys")
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// Whether `name` is this CRD's name or its kind; the config accepts either.
    pub fn is_called(&self, name: &str) -> bool {
        self.name() == name || self.spec.names.kind == name
    }

    pub fn version(&self, name: &str) -> Option<&Version> {
        self.spec.versions.iter().find(|version| version.name == name)
    }

    /// Whether a webhook converts between its versions.
    pub fn has_webhook(&self) -> bool {
        self.spec.conversion.as_ref().is_some_and(|conversion| conversion.strategy == "Webhook")
    }

    pub fn storage_version(&self) -> Option<&Version> {
        self.spec.versions.iter().find(|version| version.storage)
    }

    pub fn is_namespaced(&self) -> bool {
        self.spec.scope != CrdScope::Cluster
    }
}

impl Version {
    pub fn root(&self) -> Option<&Schema> {
        self.schema.as_ref()?.root.as_ref()
    }

    pub fn root_mut(&mut self) -> Option<&mut Schema> {
        self.schema.as_mut()?.root.as_mut()
    }

    pub fn has_status_subresource(&self) -> bool {
        self.subresources.as_ref().is_some_and(|subresources| subresources.status.is_some())
    }
}
