//! The language model's settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretKey;

/// A language model, and how it is asked.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ai {
    /// Whether results are sent to the model at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// The service that runs the model.
    /// +kubebuilder:default=openai
    pub backend: Backend,
    /// The model's name at that service.
    /// +kubebuilder:default="gpt-4o-mini"
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The service's API key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<SecretKey>,
    /// The service's address, if it is not the usual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// A proxy through which the service is reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy_endpoint: Option<String>,
    /// Further HTTP headers, as `name:value` pairs with commas between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_headers: Option<String>,
    /// The region, for services that have several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The project or account, for services that need one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    /// The name of the model's deployment on Azure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<String>,
    /// How Azure is signed in to.
    #[serde(rename = "azureAPIType", skip_serializing_if = "Option::is_none")]
    pub azure_api_type: Option<AzureApiType>,
    /// Masks the names of objects before the model sees them.
    /// +kubebuilder:default=true
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anonymized: Option<bool>,
    /// The language of the explanations.
    /// +kubebuilder:default=english
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// The longest answer, in tokens.
    /// +kubebuilder:default="2048"
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<String>,
    /// How many of the likeliest tokens the model chooses among.
    /// +kubebuilder:default="50"
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topk: Option<String>,
    /// What happens when the service fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub back_off: Option<BackOff>,
    /// Applies the model's suggestions to the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_remediation: Option<AutoRemediation>,
}

/// A service that runs language models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    IbmWatsonxAi,
    OpenAi,
    LocalAi,
    AzureOpenAi,
    AmazonBedrock,
    Cohere,
    AmazonSageMaker,
    Google,
    GoogleVertexAi,
    CustomRest,
}

/// A way to sign in to Azure's API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AzureApiType {
    Azure,
    AzureAd,
    CloudflareAzure,
}

/// A limit on failed requests.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackOff {
    /// Whether to stop asking a service that keeps failing.
    /// +kubebuilder:default=false
    pub enabled: bool,
    /// How many failures are put up with first.
    /// +kubebuilder:default=5
    pub max_retries: isize,
}

/// Repairs that are made without review.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AutoRemediation {
    /// Whether any are made.
    /// +kubebuilder:default=false
    pub enabled: bool,
    /// The kinds that may be changed.
    /// +kubebuilder:default={"Pod","Deployment","Service","Ingress"}
    pub resources: Vec<String>,
    /// How much of an object a repair has to leave as it is, in percent.
    /// +kubebuilder:default="90"
    pub similarity_requirement: String,
}
