//! Where the analyser's pod may run.

use k8s_openapi::api::core::v1::PodSpec;

use super::v1alpha1::K8sGPTSpec;

impl K8sGPTSpec {
    /// `pod` with this spec's `nodeSelector` and `tolerations`. An empty one leaves no key behind.
    pub fn schedule(&self, pod: PodSpec) -> PodSpec {
        PodSpec {
            node_selector: Some(self.node_selector.clone()).filter(|labels| !labels.is_empty()),
            tolerations: Some(self.tolerations.clone()).filter(|all| !all.is_empty()),
            ..pod
        }
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;
    use serde_json::{Value, json};

    use super::*;

    fn scheduled(spec: &Value, pod: &Value) -> Value {
        let spec: K8sGPTSpec = serde_json::from_value(spec.clone()).unwrap();
        json!(spec.schedule(serde_json::from_value(pod.clone()).unwrap()))
    }

    #[test]
    fn both_fields_reach_the_pod_whole() {
        let spec = json!({
            "nodeSelector": {"pool": "gpu"},
            "tolerations": [
                {"key": "gpu", "operator": "Equal", "value": "a100", "effect": "NoExecute", "tolerationSeconds": 0},
            ],
        });
        let containers = json!([{"name": "analyser"}]);
        let mut expected = spec.clone();
        expected["containers"] = containers.clone();
        assert_eq!(scheduled(&spec, &json!({"containers": containers})), expected);
    }

    #[test]
    fn emptied_fields_leave_the_pod() {
        let pod =
            json!({"containers": [], "nodeSelector": {"a": "b"}, "tolerations": [{"key": "a"}]});
        assert_eq!(scheduled(&json!({"tolerations": []}), &pod), json!({"containers": []}));
    }
}
