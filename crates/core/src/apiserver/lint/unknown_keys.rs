//! Keys that the server drops.

use super::junctors::branches;
use super::rules::CRD_KEY_UNKNOWN;
use super::structure::FORBIDDEN_KEYWORDS;
use super::{listed, selectable, versions};
use crate::apiserver::validate::metadata_keys;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{Crd, Extra, Schema};
use crate::path::FieldPath;
use crate::wording::did_you_mean;

const ENVELOPE_KEYS: &str = "\
    group names scope versions conversion preserveUnknownFields kind listKind plural singular \
    shortNames categories name served storage deprecated deprecationWarning schema \
    openAPIV3Schema subresources status scale specReplicasPath statusReplicasPath \
    labelSelectorPath additionalPrinterColumns type jsonPath description format priority \
    selectableFields strategy webhook clientConfig conversionReviewVersions url service caBundle \
    namespace path port labels annotations";

const SCHEMA_KEYS: &str = "\
    type format title description nullable default example externalDocs enum minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern items minItems \
    maxItems properties additionalProperties required minProperties maxProperties allOf anyOf \
    oneOf not x-kubernetes-int-or-string x-kubernetes-embedded-resource \
    x-kubernetes-preserve-unknown-fields x-kubernetes-list-type x-kubernetes-list-map-keys \
    x-kubernetes-map-type x-kubernetes-validations rule message messageExpression reason \
    fieldPath optionalOldSelf";

fn unknown(key: &str, known: &str, path: FieldPath) -> Finding {
    let message =
        format!("unknown key `{key}`: the server drops it, and `kubectl apply` refuses the CRD");
    let help = match key {
        "const" => Some("use `enum` with one value".into()),
        _ => did_you_mean(key, known.split(' ').filter(|known| *known != key)),
    };
    let help = help.unwrap_or_else(|| "remove it, or check its indentation".into());
    Finding::new(&CRD_KEY_UNKNOWN, message).path(path).help(help)
}

pub fn in_envelope(crd: &Crd, release: KubeVersion) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut look = |at: &FieldPath, extra: &Extra| {
        let is_metadata = |key: &str| {
            at.last_key() == Some("metadata") && metadata_keys().any(|known| known == key)
        };
        let keys = extra.keys().filter(|key| !is_metadata(key));
        found.extend(keys.map(|key| unknown(key, ENVELOPE_KEYS, at.key(key))));
    };
    let (root, spec) = (FieldPath::root(), FieldPath::root().key("spec"));
    look(&root, &crd.extra);
    look(&root.key("metadata"), &crd.metadata.extra);
    look(&spec, &crd.spec.extra);
    look(&spec.key("names"), &crd.spec.names.extra);
    for (at, version) in versions(crd) {
        look(&at, &version.extra);
        version.schema.iter().for_each(|schema| look(&at.key("schema"), &schema.extra));
        if let Some(subresources) = &version.subresources {
            let at = at.key("subresources");
            look(&at, &subresources.extra);
            subresources.status.iter().for_each(|status| look(&at.key("status"), status));
            subresources.scale.iter().for_each(|scale| look(&at.key("scale"), &scale.extra));
        }
        for (at, column) in
            listed(&at, "additionalPrinterColumns", &version.additional_printer_columns)
        {
            look(&at, &column.extra);
        }
        for (at, field) in listed(&at, selectable::KEY, &version.selectable_fields) {
            look(&at, &field.extra);
        }
    }
    if let Some(conversion) = &crd.spec.conversion {
        let at = spec.key("conversion");
        look(&at, &conversion.extra);
        conversion.webhook.iter().for_each(|webhook| look(&at.key("webhook"), &webhook.extra));
        if let Some(client) =
            conversion.webhook.as_ref().and_then(|hook| hook.client_config.as_ref())
        {
            let at = at.key("webhook").key("clientConfig");
            look(&at, &client.extra);
            client.service.iter().for_each(|service| look(&at.key("service"), &service.extra));
        }
    }
    for (at, version) in versions(crd) {
        if !selectable::is_supported(release) && !version.selectable_fields.is_empty() {
            let message = format!("Kubernetes {release} drops `{}`", selectable::KEY);
            let finding = Finding::new(&CRD_KEY_UNKNOWN, message).path(at.key(selectable::KEY));
            found.push(finding.help("selecting by fields needs 1.31 or later"));
        }
    }
    found
}

pub fn in_schema(root: &Schema) -> Vec<Finding> {
    let mut found = Vec::new();
    visit(root, &mut FieldPath::root(), &mut found);
    found
}

fn visit(node: &Schema, path: &mut FieldPath, found: &mut Vec<Finding>) {
    let own =
        (node.extra.keys()).filter(|key| FORBIDDEN_KEYWORDS.iter().all(|(name, _)| name != key));
    let of_rules = node.validations.iter().flat_map(|rule| rule.extra.keys());
    let of_docs = node.external_docs.iter().flat_map(|docs| docs.extra.keys());
    found.extend(
        own.chain(of_rules).chain(of_docs).map(|key| unknown(key, SCHEMA_KEYS, path.clone())),
    );
    for (_, _, branch) in branches(node) {
        visit(branch, path, found);
    }
    for (step, child) in node.children() {
        path.push(step);
        visit(child, path, found);
        path.pop();
    }
}
