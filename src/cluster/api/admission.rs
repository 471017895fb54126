//! Whether admission webhooks see the writes to a kind. Only a dry run shows what they do.

use anyhow::Result;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, RuleWithOperations, ValidatingWebhookConfiguration,
};
use kube::core::params::ListParams;
use kube::core::{ObjectList, Request, Resource};
use serde::de::DeserializeOwned;

use super::client::Client;

/// Also true if the account may not look.
pub fn may_intercept(client: &Client, group: &str) -> Result<bool> {
    let (Some(mutating), Some(validating)) = (
        all::<MutatingWebhookConfiguration>(client)?,
        all::<ValidatingWebhookConfiguration>(client)?,
    ) else {
        return Ok(true);
    };
    let mutating = mutating.into_iter().flat_map(|one| one.webhooks).flatten().map(|it| it.rules);
    let validating =
        validating.into_iter().flat_map(|one| one.webhooks).flatten().map(|it| it.rules);
    let is_for_group = |rule: RuleWithOperations| {
        rule.api_groups.iter().flatten().any(|named| named == group || named == "*")
    };
    Ok(mutating.chain(validating).flatten().flatten().any(is_for_group))
}

fn all<K>(client: &Client) -> Result<Option<Vec<K>>>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned,
{
    let answer = client.send(Request::new(K::url_path(&(), None)).list(&ListParams::default())?)?;
    Ok(answer.parsed().ok().map(|list: ObjectList<K>| list.items))
}
