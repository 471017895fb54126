//! How the API server reaches crdsmith-operator's webhook: the Service, and each CRD's `conversion`.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Listed;
use crdsmith_core::model::{
    Conversion, ConversionWebhook, Crd, ServiceReference, WebhookClientConfig,
};
use crdsmith_core::path::FieldPath;
use serde_json::json;

use super::template::{self, RELEASE_NAMESPACE};
use crate::config::{Operator, Output};

pub const SERVICE_PORT: i32 = 443;
/// Where the library listens by default.
const TARGET_PORT: u16 = 9443;

/// Sends a kind's conversions to the operator, if a migration joins its versions and its source
/// names no other way. A CRD that is applied before the operator runs then fails requests, where
/// it would otherwise drop values.
pub fn convert_by(operator: &Operator, listed: &[Listed], crd: &mut Crd) {
    let mut targets = listed.iter().map(|listed| &listed.migration.target);
    if crd.spec.versions.len() < 2 || !targets.any(|it| it.to_version.is_some() && it.names(crd)) {
        return;
    }
    let service = ServiceReference {
        namespace: operator.namespace().into(),
        name: operator.service(),
        path: Some("/convert".into()),
        port: Some(SERVICE_PORT),
        ..Default::default()
    };
    let webhook = ConversionWebhook {
        client_config: Some(WebhookClientConfig { service: Some(service), ..Default::default() }),
        conversion_review_versions: vec!["v1".into()],
        ..Default::default()
    };
    crd.spec.conversion.get_or_insert(Conversion {
        strategy: "Webhook".into(),
        webhook: Some(webhook),
        ..Default::default()
    });
}

/// The document of a `service` output. Its name has no prefix, since a cluster has each CRD once.
pub fn service(operator: &Operator, output: &Output) -> Result<String, Box<Finding>> {
    let namespace =
        if output.template.is_some() { RELEASE_NAMESPACE } else { operator.namespace() };
    let target = output.target_port.map_or(TARGET_PORT, u16::from);
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": operator.service(), "namespace": namespace},
        "spec": {
            "selector": output.selector,
            "ports": [{"name": "https", "port": SERVICE_PORT, "targetPort": target}],
            // Start-up reads objects, which may take conversion.
            "publishNotReadyAddresses": true,
        },
    });
    let root = FieldPath::root();
    let labels = output.selector.keys().map(|key| root.key("spec").key("selector").key(key));
    let names: Vec<_> = labels.chain([root.key("metadata").key("namespace")]).collect();
    template::document(output, template::with_metadata(output, service), &names)
}
