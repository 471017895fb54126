//! The differences in what a CRD declares beside its versions.

use std::collections::BTreeMap;

use crdsmith_core::finding::Level;
use crdsmith_core::model::{Crd, Names, Version};
use crdsmith_core::path::FieldPath;
use serde_json::{Value, json};

use super::change::{Change, changed_keys, listed, quote_text, unclassified_keys, without};
use super::divergence;
use super::rules::*;

/// Annotations that say which tool last touched the CRD, not what it is.
const BOOKKEEPING: [&str; 2] =
    ["controller-gen.kubebuilder.io/version", "kubectl.kubernetes.io/last-applied-configuration"];

pub fn compare(old: &Crd, new: &Crd) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut add = |keys: &[&str], found: Vec<Change>| {
        let path = keys.iter().fold(FieldPath::root(), |path, key| path.key(*key));
        changes.extend(found.into_iter().map(|change| change.at(&path, &path)));
    };
    let (before, after) = (&old.metadata, &new.metadata);
    add(&["metadata", "labels"], metadata("label", &before.labels, &after.labels));
    add(
        &["metadata", "annotations"],
        metadata("annotation", &before.annotations, &after.annotations),
    );
    add(&["spec", "scope"], scope(old, new).into_iter().collect());
    add(&["spec", "names"], names(old, new));
    add(&["spec", "conversion"], conversion(old, new).into_iter().collect());
    add(&["spec", "preserveUnknownFields"], preserved(old, new).into_iter().collect());
    add(&["spec"], unclassified_keys(&old.spec.extra, &new.spec.extra));
    add(&[], unclassified_keys(&old.extra, &new.extra));
    changes
}

fn metadata(
    noun: &str,
    old: &BTreeMap<String, String>,
    new: &BTreeMap<String, String>,
) -> Vec<Change> {
    let changed = changed_keys(old, new).filter(|key| !BOOKKEEPING.contains(&key.as_str()));
    let change = |key: &String| {
        let name = quote_text(key);
        let what = match (old.get(key), new.get(key)) {
            (Some(old), Some(new)) => {
                format!("{noun} {name} changed from {} to {}", quote_text(old), quote_text(new))
            }
            (Some(_), None) => format!("{noun} {name} removed"),
            (None, _) => format!("{noun} {name} added"),
        };
        if key == "helm.sh/resource-policy" && old.get(key).is_some_and(|policy| policy == "keep") {
            let effect = "`helm uninstall` now deletes the CRD and all its objects";
            return Change::new(&CRD_METADATA_CHANGED, what, effect).level(Level::Warning);
        }
        Change::new(&CRD_METADATA_CHANGED, what, "objects are not affected")
    };
    changed.map(change).collect()
}

fn scope(old: &Crd, new: &Crd) -> Option<Change> {
    let (old, new) = (&old.spec.scope, &new.spec.scope);
    let effect = "the server refuses the update, and replacing the CRD deletes every object";
    (old != new)
        .then(|| Change::new(&SCOPE_CHANGED, format!("scope changed from {old} to {new}"), effect))
}

fn names(old_crd: &Crd, new_crd: &Crd) -> Vec<Change> {
    let (old, new) = (&old_crd.spec.names, &new_crd.spec.names);
    let singular =
        |names: &Names| names.singular.clone().unwrap_or_else(|| names.kind.to_lowercase());
    let list_kind =
        |names: &Names| names.list_kind.clone().unwrap_or_else(|| format!("{}List", names.kind));
    let fixed = "the server refuses the update, and every manifest and client names the old one";
    let mut renamed = vec![
        ("group", old_crd.spec.group.clone(), new_crd.spec.group.clone(), fixed, Level::Error),
        ("plural", old.plural.clone(), new.plural.clone(), fixed, Level::Error),
        ("kind", old.kind.clone(), new.kind.clone(), fixed, Level::Error),
    ];
    // The other names follow from the kind.
    if old.kind == new.kind {
        renamed.extend([
            (
                "listKind",
                list_kind(old),
                list_kind(new),
                "typed clients cannot decode lists",
                Level::Error,
            ),
            (
                "singular",
                singular(old),
                singular(new),
                "kubectl commands that use the old name fail",
                Level::Warning,
            ),
        ]);
    }
    let mut changes = unclassified_keys(&old.extra, &new.extra);
    for (key, old, new, effect, level) in renamed.into_iter().filter(|(_, old, new, ..)| old != new)
    {
        let what = format!("{key} changed from {} to {}", quote_text(&old), quote_text(&new));
        changes.push(Change::new(&NAME_CHANGED, what, effect).level(level));
    }
    for (noun, old, new) in [
        ("short name", &old.short_names, &new.short_names),
        ("category", &old.categories, &new.categories),
    ] {
        for (rule, names, verb, effect) in [
            (
                &ALIAS_REMOVED,
                without(old, new),
                "removed",
                "kubectl commands that use it no longer find these objects",
            ),
            (&ALIAS_ADDED, without(new, old), "added", "kubectl takes one more name"),
        ] {
            if !names.is_empty() {
                let names = listed(names.into_iter().map(|name| quote_text(name)));
                changes.push(Change::new(rule, format!("{noun} {names} {verb}"), effect));
            }
        }
    }
    changes
}

/// `spec.conversion` with the server's defaults, and without the CA that a cluster injects.
fn conversion_settings(crd: &Crd) -> Value {
    let mut conversion = crd.spec.conversion.clone().unwrap_or_default();
    if conversion.strategy.is_empty() {
        conversion.strategy = "None".into();
    }
    if let Some(client) = conversion.webhook.as_mut().and_then(|it| it.client_config.as_mut()) {
        client.ca_bundle = None;
        if let Some(service) = &mut client.service {
            service.port.get_or_insert(443);
        }
    }
    json!(conversion)
}

fn ca_bundle(crd: &Crd) -> Option<&str> {
    crd.spec.conversion.as_ref()?.webhook.as_ref()?.client_config.as_ref()?.ca_bundle.as_deref()
}

fn conversion(old: &Crd, new: &Crd) -> Option<Change> {
    let (before, after) = (conversion_settings(old), conversion_settings(new));
    let rule = &CONVERSION_CHANGED;
    let depends = "reading or writing any version but the stored one fails unless it answers";
    if before == after {
        let other_ca = ca_bundle(old).zip(ca_bundle(new)).is_some_and(|(old, new)| old != new);
        return other_ca.then(|| Change::new(rule, "the conversion webhook's CA changed", depends));
    }
    Some(match (old.has_webhook(), new.has_webhook()) {
        (false, true) => Change::new(rule, "conversion webhook added", depends),
        (true, false) if divergence::all(new).is_empty() => match divergence::stranded(old, new) {
            Some(Version { name, .. }) => {
                let effect = format!("objects that are still stored as {name} lose fields");
                let help = format!("keep the webhook until the release that drops {name}");
                Change::new(rule, "conversion webhook removed", effect)
                    .level(Level::Error)
                    .help(help)
            }
            None => webhook_removed(old, new),
        },
        (true, false) => {
            let effect = "the versions differ, so objects lose fields between them";
            Change::new(rule, "conversion webhook removed", effect).level(Level::Error)
        }
        (true, true) => {
            let detail = format!("- {}\n+ {}\n", before["webhook"], after["webhook"]);
            Change {
                detail: Some(detail),
                ..Change::new(rule, "conversion webhook changed", depends)
            }
        }
        (false, false) => Change::unclassified("conversion", Some(&before), Some(&after)),
    })
}

/// Server-side apply leaves another manager's `caBundle` in place, and the server refuses what is
/// then left of the webhook.
fn webhook_removed(old: &Crd, new: &Crd) -> Change {
    let (effect, level) = match ca_injector(old) {
        Some(manager) => {
            let manager = quote_text(manager);
            (
                format!("server-side apply is refused while {manager} owns its `caBundle`"),
                Level::Error,
            )
        }
        None if new.spec.versions.len() > 1 => {
            let effect = "objects still stored in another version are relabelled, not converted";
            (effect.into(), Level::Warning)
        }
        None => (
            "server-side apply is refused where its `caBundle` was injected".into(),
            Level::Warning,
        ),
    };
    let help = format!(
        "where another manager owns the `caBundle`, stop its injection, and before the upgrade run \
         `kubectl patch crd {} --type=merge -p '{}'`",
        old.name(),
        json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}})
    );
    Change::new(&CONVERSION_CHANGED, "conversion webhook removed", effect).level(level).help(help)
}

/// The manager that owns the `caBundle` and not the rest of the webhook. Only a cluster tells.
fn ca_injector(crd: &Crd) -> Option<&str> {
    let injects = |entry: &&Value| {
        let owned = &entry["fieldsV1"]["f:spec"]["f:conversion"];
        owned["f:webhook"]["f:clientConfig"].get("f:caBundle").is_some()
            && owned.get("f:strategy").is_none()
    };
    crd.metadata.extra.get("managedFields")?.as_array()?.iter().find(injects)?["manager"].as_str()
}

fn preserved(old: &Crd, new: &Crd) -> Option<Change> {
    let preserves = |crd: &Crd| crd.spec.preserve_unknown_fields == Some(true);
    match (preserves(old), preserves(new)) {
        (true, false) => {
            let effect = "objects lose every field that the schema does not name";
            Some(Change::new(
                &UNKNOWN_FIELDS_PRUNED,
                "unknown fields are no longer preserved",
                effect,
            ))
        }
        (false, true) => {
            let (what, effect) =
                ("unknown fields are now preserved", "the server refuses the update");
            Some(Change::new(&UNKNOWN_FIELDS_PRESERVED, what, effect).level(Level::Error))
        }
        _ => None,
    }
}
