//! An admission webhook, with the fields that Go writes and leaves out.

use std::collections::BTreeMap;

use crdsmith_core::json::{Merge, merge};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Declares structs whose fields may be absent when read, and are left out when they are empty,
/// but for those before the `;`.
macro_rules! go_structs {
    ($($name:ident { $($always:ident: $always_type:ty),*; $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        pub struct $name {
            $(pub $always: $always_type,)*
            $(#[serde(skip_serializing_if = "is_empty")] pub $field: $type,)*
        }
    )*};
}

go_structs! {
    Webhook {
        name: String,
        client_config: ClientConfig,
        side_effects: String,
        admission_review_versions: Vec<String>;
        rules: Vec<Rule>,
        failure_policy: Option<String>,
        match_policy: Option<String>,
        namespace_selector: Option<Selector>,
        object_selector: Option<Selector>,
        timeout_seconds: Option<i32>,
        reinvocation_policy: Option<String>,
        match_conditions: Vec<Condition>
    }
    ClientConfig { ; url: Option<String>, service: Option<Service>, ca_bundle: String }
    Service { name: String, namespace: String; path: Option<String>, port: Option<i32> }
    Rule {
        ;
        operations: Vec<String>,
        api_groups: Vec<String>,
        api_versions: Vec<String>,
        resources: Vec<String>,
        scope: Option<String>
    }
    Selector { ; match_labels: BTreeMap<String, String>, match_expressions: Vec<Requirement> }
    Requirement { key: String, operator: String; values: Vec<String> }
    Condition { name: String, expression: String; }
}

fn is_empty<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Webhook {
    /// Applies a strategic merge patch. No list that a marker sets has a merge key, so each is
    /// replaced whole.
    pub fn patched(&self, patch: &str) -> Result<Self, String> {
        let patch: Value = serde_json::from_str(patch).map_err(|error| error.to_string())?;
        if !patch.is_object() {
            return Err("it is not a JSON object".into());
        }
        let mut webhook = serde_json::json!(self);
        merge(&mut webhook, &patch, Merge::Strategic);
        serde_path_to_error::deserialize(webhook).map_err(|error| {
            let why = crdsmith_core::wording::with_spelling_hint(&error.inner().to_string());
            format!("at `{}`, {why}", error.path())
        })
    }
}
