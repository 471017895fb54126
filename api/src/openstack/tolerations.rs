//! The tolerations that an operator's pod gets.

use k8s_openapi::api::core::v1::Toleration;

use super::v1beta1::OperatorSpec;

impl OperatorSpec {
    /// The defaults whose keys this spec does not name, and then all of its own tolerations.
    pub fn tolerations_over(&self, defaults: &[Toleration]) -> Vec<Toleration> {
        // Kubernetes reads an absent key and an empty one alike.
        fn key(toleration: &Toleration) -> &str {
            toleration.key.as_deref().unwrap_or_default()
        }
        let is_replaced = |default| self.tolerations.iter().any(|own| key(own) == key(default));
        let kept = defaults.iter().filter(|default| !is_replaced(default));
        kept.chain(&self.tolerations).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;
    use serde_json::{Value, json};

    use super::*;

    fn merged(own: Value, defaults: Value) -> Value {
        let spec: OperatorSpec =
            serde_json::from_value(json!({"name": "nova", "tolerations": own})).unwrap();
        let defaults: Vec<Toleration> = serde_json::from_value(defaults).unwrap();
        json!(spec.tolerations_over(&defaults))
    }

    #[test]
    fn replaces_the_same_key_and_adds_the_rest() {
        let defaults =
            json!([{"key": "not-ready", "tolerationSeconds": 120}, {"key": "unreachable"}]);
        let own = json!([{"key": "not-ready", "effect": "NoExecute"}, {"key": "gpu"}]);
        let expected = json!([{"key": "unreachable"}, own[0], own[1]]);
        assert_eq!(merged(own, defaults.clone()), expected);
        assert_eq!(merged(json!([]), defaults.clone()), defaults);
    }

    #[test]
    fn keeps_several_of_its_own_with_one_key() {
        let own =
            json!([{"key": "gpu", "effect": "NoSchedule"}, {"key": "gpu", "effect": "NoExecute"}]);
        assert_eq!(merged(own.clone(), json!([{"key": "gpu"}])), own);
    }

    #[test]
    fn an_empty_key_replaces_an_absent_one() {
        let own = json!([{"key": "", "operator": "Exists", "effect": "NoSchedule"}]);
        assert_eq!(merged(own.clone(), json!([{"operator": "Exists"}])), own);
    }
}
