//! The JSON Schemas of Kubernetes' own kinds, and what server-side apply refuses by them.

use std::sync::LazyLock;

use crdsmith_core::apiserver::validate::rules::{
    FIELD_UNKNOWN, OBJECT_KIND_MISSPELLED, OBJECT_NOT_APPLICABLE, VALUE_WRONG_TYPE,
};
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::split_api_version;
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::wording::did_you_mean;
use crdsmith_rust::kubernetes;
use serde_json::{Value, json};

use super::sample::dereferenced;
use super::workload::Manifest;

/// The Kubernetes release that these schemas describe.
const RELEASE: KubeVersion = KubeVersion { minor: 34 };

/// Where the references in these schemas lead.
pub static ROOT: LazyLock<Value> = LazyLock::new(|| {
    let entry = |name| Some((name, kubernetes::definition(name)?));
    json!({"$defs": kubernetes::definition_names().filter_map(entry).collect::<Value>()})
});

/// The same, with the keys by which lists merge.
static ROOT_WITH_FACTS: LazyLock<Value> = LazyLock::new(|| {
    let mut root = ROOT.clone();
    let definitions = root["$defs"].as_object_mut().into_iter().flatten();
    definitions.for_each(|(name, definition)| kubernetes::restore_facts(name, definition));
    root
});

pub fn schema_of(manifest: &Manifest) -> Option<&'static Value> {
    ROOT["$defs"].get(definition_name(manifest))
}

fn definition_name(manifest: &Manifest) -> String {
    let (group, version) = split_api_version(manifest.api_version());
    let package = match group.split_once('.') {
        Some((package, "k8s.io" | "authorization.k8s.io" | "apiserver.k8s.io")) => package,
        _ if group.is_empty() => "core",
        _ => group,
    };
    format!("io.k8s.api.{package}.{version}.{}", manifest.kind())
}

/// Such as `kind: Deploymnet`, or a Deployment of `v1`. Any other unknown kind may have a CRD.
pub fn misspelling(manifest: &Manifest) -> Option<Finding> {
    let (api_version, kind, name) =
        (manifest.api_version(), manifest.kind(), definition_name(manifest));
    // Other releases have other alpha and beta versions.
    if schema_of(manifest).is_some() || ["alpha", "beta"].iter().any(|it| api_version.contains(it))
    {
        return None;
    }
    let kinds = || {
        let is_kind = |name: &&str| ROOT["$defs"][*name]["properties"].get("metadata").is_some();
        kubernetes::definition_names().filter(is_kind).filter_map(|name| name.rsplit_once('.'))
    };
    let (package, _) = name.rsplit_once('.')?;
    let beside = kinds().filter(|(other, _)| *other == package).map(|(_, kind)| kind);
    // The group of a CRD has a dot.
    let is_elsewhere = || !api_version.contains('.') && kinds().any(|(_, other)| other == kind);
    let (key, help) = match did_you_mean(kind, beside) {
        Some(help) => ("kind", help),
        None if is_elsewhere() => ("apiVersion", "see `kubectl api-resources`".into()),
        None => return None,
    };
    let message = format!("Kubernetes has no {kind} in {api_version}");
    Some(Finding::new(&OBJECT_KIND_MISSPELLED, message).path(FieldPath::root().key(key)).help(help))
}

/// Calls `visit` with each value in `manifest` that `schema` describes. `root` is where its
/// references lead.
pub fn walk<'m>(
    manifest: &'m Manifest,
    root: &Value,
    schema: &Value,
    mut visit: impl FnMut(&FieldPath, &'m Value, &Value),
) {
    let mut pending = vec![(FieldPath::root(), &manifest.value, schema)];
    while let Some((path, value, schema)) = pending.pop() {
        let schema = dereferenced(root, schema);
        if !schema.is_object() {
            continue;
        }
        visit(&path, value, schema);
        let children = [Segment::Values, Segment::Items].map(|step| step.select(value));
        pending.extend(children.into_iter().flatten().rev().map(|(step, child)| {
            let inner = match step.as_key() {
                Some(key) => {
                    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])
                }
                None => &schema["items"],
            };
            (path.child(step), child, inner)
        }));
    }
}

/// Such as `port: "80"`. A boolean or number in place of a string is for `value-unquoted` to report.
pub fn wrong_types(manifest: &Manifest) -> Vec<Finding> {
    let mut findings = Vec::new();
    walk(manifest, &ROOT, schema_of(manifest).unwrap_or(&Value::Null), |path, value, schema| {
        let is_scalar = !value.is_array() && !value.is_object();
        let (fits, wanted) = match schema["type"].as_str() {
            Some("integer") => (value.as_f64().is_some_and(|it| it.fract() == 0.0), "an integer"),
            Some("boolean") => (value.is_boolean(), "a boolean"),
            Some("string") => (is_scalar, "a string"),
            Some("array") => (value.is_array(), "a list"),
            Some("object") => (value.is_object(), "a map"),
            _ => return,
        };
        if !fits && !value.is_null() {
            let finding = Finding::new(&VALUE_WRONG_TYPE, format!("this has to be {wanted}"));
            let help = "check the value's type, and the template's quotes and indentation";
            findings.push(finding.path(path.clone()).help(help));
        }
    });
    findings
}

/// Unknown fields and repeated list keys. Helm 3 lets both through, and Helm 4 does not.
pub fn apply_refusals(manifest: &Manifest, kube: KubeVersion) -> Vec<Finding> {
    let (root, mut findings) = (&*ROOT_WITH_FACTS, Vec::new());
    // A later release may have the field.
    let level = if kube > RELEASE { Level::Warning } else { Level::Error };
    walk(manifest, root, &root["$defs"][definition_name(manifest)], |path, value, schema| {
        if let Some((fields, known)) = value.as_object().zip(schema["properties"].as_object()) {
            for key in fields.keys().filter(|key| !known.contains_key(*key)) {
                let message = format!("Kubernetes {RELEASE} has no field `{key}` here");
                let help = did_you_mean(key, known.keys().map(String::as_str))
                    .unwrap_or("remove it, or check its indentation".into());
                let finding = Finding::new(&FIELD_UNKNOWN, message).level(level).help(help);
                findings.push(finding.path(path.key(key)));
            }
        }
        let keys = schema["x-kubernetes-list-map-keys"].as_array();
        let Some((items, keys)) = value.as_array().zip(keys) else { return };
        let fields = &dereferenced(root, &schema["items"])["properties"];
        let key_of = |item: &Value| -> Value {
            let part = |key| (key, item.get(key).unwrap_or(&fields[key]["default"]).clone());
            keys.iter().filter_map(Value::as_str).map(part).collect()
        };
        let keys: Vec<_> = items.iter().map(key_of).collect();
        for (index, key) in keys.iter().enumerate().filter(|(at, key)| keys[..*at].contains(key)) {
            let message = format!("server-side apply refuses a second item with the key {key}");
            let finding = Finding::new(&OBJECT_NOT_APPLICABLE, message).path(path.index(index));
            findings.push(finding.help("render it once; Helm 4 applies server-side"));
        }
    });
    findings
}
