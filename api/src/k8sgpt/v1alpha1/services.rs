//! The other services that the analyser talks to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SecretKey, SecretName};

/// An analyser that is reached over the network.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct CustomAnalyzer {
    /// The name that its results carry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Where it listens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<Connection>,
}

/// A host and a port.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Connection {
    /// The host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<isize>,
}

/// Tools that add results.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Integrations {
    /// Vulnerability reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trivy: Option<Trivy>,
}

/// The Trivy scanner.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trivy {
    /// Whether its reports are included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// The namespace that it runs in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Uses the one that is installed already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_install: Option<bool>,
}

/// A receiver of results.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Sink {
    /// The protocol that it speaks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<SinkType>,
    /// The address that results are posted to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<String>,
    /// Holds that address, if it is confidential.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<SecretKey>,
    /// The chat channel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// The name that messages appear under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// The picture that messages appear with.
    #[serde(rename = "icon_url", skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
}

/// A protocol for announcing results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SinkType {
    Slack,
    Mattermost,
    CloudEvents,
}

/// A store for explanations.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct RemoteCache {
    /// The store's credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials: Option<SecretName>,
    /// Keeps them in Amazon S3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub s3: Option<S3Cache>,
    /// Keeps them in Google Cloud Storage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gcs: Option<GcsCache>,
    /// Keeps them in Azure Blob Storage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub azure: Option<AzureCache>,
    /// Keeps them in an Interplex server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interplex: Option<InterplexCache>,
}

/// A bucket in Amazon S3.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct S3Cache {
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket_name: Option<String>,
    /// Its region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

/// A bucket in Google Cloud Storage.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GcsCache {
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket_name: Option<String>,
    /// Its region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The project that owns it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
}

/// A container in Azure Blob Storage.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AzureCache {
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_name: Option<String>,
    /// The account that owns it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_account: Option<String>,
}

/// An Interplex server.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct InterplexCache {
    /// Its host and port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
}

/// Settings that only some platforms need.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ExtraOptions {
    /// Shows results in Backstage's catalogue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backstage: Option<Backstage>,
    /// The IAM role that the analyser's service account takes on EKS.
    #[serde(rename = "serviceAccountIRSA", skip_serializing_if = "Option::is_none")]
    pub service_account_irsa: Option<String>,
}

/// The link to Backstage.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Backstage {
    /// Whether results carry the label by which Backstage finds them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
}
