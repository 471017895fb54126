//! The three limits on a CRD's size, and where its bytes are.

use std::cmp::Reverse;
use std::fmt::Write;

use super::rules::{CRD_TOO_LARGE, CRD_TOO_LARGE_TO_APPLY};
use crate::apiserver::validate::{ANNOTATION_BYTES, ETCD_BYTES, json_bytes};
use crate::finding::Finding;
use crate::model::{Crd, Schema};
use crate::path::FieldPath;

const REQUEST_BYTES: usize = 3 << 20;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What the server adds before it stores a CRD: the status, managed fields and etcd's key.
const SERVER_ADDED_BYTES: usize = 1_000;

const LISTED_PATHS: usize = 5;
const SHRINK: &str = "\
    cut descriptions with `maxDescLen`, or with `descriptions` for one subtree; or make a large \
    subtree free-form with `x-kubernetes-preserve-unknown-fields`";

pub fn check(crd: &Crd) -> Option<Finding> {
    let sent = json_bytes(crd);
    let applied = applied_bytes(crd, sent);
    if applied <= ANNOTATION_BYTES {
        return None;
    }
    let schemas = stored_schemas(crd);
    let repeats = crd.spec.versions.len().saturating_sub(schemas.len());
    let saved = schemas.first().filter(|_| repeats > 0).map_or(0, |it| repeats * json_bytes(it.1));
    let stored = sent.saturating_sub(saved) + SERVER_ADDED_BYTES;
    let (rule, bytes, limit, what) = if sent > REQUEST_BYTES {
        (&CRD_TOO_LARGE, sent, REQUEST_BYTES, "a request")
    } else if stored > ETCD_BYTES {
        (&CRD_TOO_LARGE, stored, ETCD_BYTES, "etcd")
    } else {
        (&CRD_TOO_LARGE_TO_APPLY, applied, ANNOTATION_BYTES, "client-side `kubectl apply`")
    };
    let other_way =
        if limit == ANNOTATION_BYTES { "use `kubectl apply --server-side`; or " } else { "" };
    let finding =
        Finding::new(rule, format!("the CRD takes {bytes} bytes, and {what} has room for {limit}"));
    Some(
        finding
            .help(format!("{other_way}{SHRINK}"))
            .detail(breakdown(&schemas, stored))
            .with("bytes", bytes)
            .with("limit", limit),
    )
}

/// The size of the annotations once kubectl has copied the CRD into one of them.
fn applied_bytes(crd: &Crd, sent: usize) -> usize {
    let annotations = &crd.metadata.annotations;
    let own = annotations.iter().filter(|(key, _)| *key != LAST_APPLIED);
    let own: usize = own.map(|(key, value)| key.len() + value.len()).sum();
    let earlier_copy = annotations.get(LAST_APPLIED).map_or(0, json_bytes);
    let empty_map = if annotations.is_empty() { r#""annotations":{},"#.len() } else { 0 };
    own + LAST_APPLIED.len() + sent - earlier_copy + empty_map + "\n".len()
}

/// A schema that all versions share is stored once.
fn stored_schemas(crd: &Crd) -> Vec<(&str, &Schema)> {
    let versions = crd.spec.versions.iter();
    let mut schemas: Vec<_> =
        versions.filter_map(|version| Some((version.name.as_str(), version.root()?))).collect();
    if schemas.windows(2).all(|pair| pair[0].1 == pair[1].1) {
        schemas.truncate(1);
    }
    schemas
}

/// The largest subtrees. One that holds over a quarter of all is shown by its parts.
fn breakdown(schemas: &[(&str, &Schema)], total: usize) -> String {
    let mut open: Vec<_> =
        schemas.iter().map(|(version, root)| (*version, FieldPath::root(), *root)).collect();
    let mut parts = Vec::new();
    while let Some((version, path, node)) = open.pop() {
        let is_leaf = node.children().next().is_none();
        // Descriptions alone rule out most large subtrees, and are quicker to count.
        let may_be_part = is_leaf || (!path.is_root() && descriptions(node, str::len) <= total / 4);
        match may_be_part.then(|| json_bytes(node)).filter(|bytes| is_leaf || *bytes <= total / 4) {
            Some(bytes) => parts.push((bytes, version, path)),
            None => open.extend(node.children().map(|(step, it)| (version, path.child(step), it))),
        }
    }
    parts.sort_by(|a, b| (Reverse(a.0), a.1, &a.2).cmp(&(Reverse(b.0), b.1, &b.2)));
    let described: usize = schemas.iter().map(|(_, root)| descriptions(root, json_bytes)).sum();
    let mut text = String::new();
    for (bytes, version, path) in parts.into_iter().take(LISTED_PATHS) {
        let _ = writeln!(text, "{bytes:>8} bytes  {version} {path}");
    }
    text + &format!("{described:>8} bytes  all descriptions")
}

/// The size of all descriptions at and below `node`.
fn descriptions(node: &Schema, size: fn(&str) -> usize) -> usize {
    node.child_schemas().map(|it| descriptions(it, size)).sum::<usize>()
        + node.description.as_deref().map_or(0, size)
}
