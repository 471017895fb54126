//! Whether admission webhooks see the writes to a kind. Only a dry run shows what they do.

use serde_json::Value;

use super::Client;
use super::permissions::{Right, may};
use crate::Result;

const GROUP: &str = "admissionregistration.k8s.io";

/// Also true if the account may not look.
pub fn may_intercept(client: &Client, group: &str) -> Result<bool> {
    for kind in ["mutating", "validating"] {
        let resource = format!("{kind}webhookconfigurations");
        // Asking first keeps a refusal out of the audit log.
        if !may(client, Right::new("list", GROUP, &resource))? {
            return Ok(true);
        }
        let list = client.get(&format!("/apis/{GROUP}/v1/{resource}"))?;
        let webhooks = items(&list.body, "items").flat_map(|one| items(one, "webhooks"));
        let rules = webhooks.flat_map(|webhook| items(webhook, "rules"));
        let mut groups = rules.flat_map(|rule| items(rule, "apiGroups"));
        if !list.is_success() || groups.any(|named| named == group || named == "*") {
            return Ok(true);
        }
    }
    Ok(false)
}

fn items<'a>(parent: &'a Value, key: &str) -> std::slice::Iter<'a, Value> {
    parent[key].as_array().map_or(&[][..], Vec::as_slice).iter()
}
