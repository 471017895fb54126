//! One served version, and the steps that a write to it goes through, in the server's order.

use std::sync::OnceLock;

use serde_json::{Map, Value};

use super::decode::{decode, decode_for, prune};
use super::hints::FieldIndex;
use super::keywords::{Keywords, Subject};
use super::lazy_path::LazyPath;
use super::patterns::Patterns;
use super::validator::Verdict;
use super::{apply, metadata, rules, scale, uniqueness};
use crate::apiserver::{cel, ratchet};
use crate::finding::{Finding, Rule};
use crate::kube_version::KubeVersion;
use crate::model::{Crd, Schema, Version, version_of};
use crate::path::FieldPath;

/// After one of these the server runs no CEL rule, since rules rely on types and bounds.
static STOPS_CEL: [&Rule; 5] = [
    &rules::VALUE_WRONG_TYPE,
    &rules::VALUE_WRONG_FORMAT,
    &rules::FIELD_MISSING,
    &rules::VALUE_NOT_IN_ENUM,
    &rules::VALUE_TOO_LONG,
];

/// A hint searches the schema, so an object gets only so many.
const HINTED_FIELDS: usize = 20;

/// Stands for the five random characters that the server adds to a `generateName`.
const NAME_SUFFIX: &str = "x7k2p";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Write {
    Object,
    Status,
}

/// What is worked out once per version.
pub struct Prepared {
    patterns: Patterns,
    rules: cel::Rules,
    fields: OnceLock<FieldIndex>,
    has_embedded_resources: bool,
    /// Whether objects are stored, unconverted, under another schema.
    is_stored_otherwise: bool,
}

impl Prepared {
    pub fn new(crd: &Crd, root: &Schema, release: KubeVersion) -> Self {
        let is_other = |stored: &Schema| !std::ptr::eq(stored, root) && stored != root;
        Self {
            patterns: Patterns::of(root),
            rules: cel::Rules::compile(root, release),
            fields: OnceLock::new(),
            has_embedded_resources: root.has_embedded_resources(),
            is_stored_otherwise: !crd.has_webhook()
                && crd.storage_version().and_then(Version::root).is_some_and(is_other),
        }
    }
}

pub struct Endpoint<'a> {
    pub crd: &'a Crd,
    pub version: &'a Version,
    pub root: &'a Schema,
    pub release: KubeVersion,
    pub prepared: &'a Prepared,
}

impl Endpoint<'_> {
    pub fn judge(
        &self,
        object: &Value,
        old: Option<&Value>,
        write: Write,
        is_apply: bool,
    ) -> Verdict {
        let mut verdict = self.judge_merged(object, old, write, is_apply);
        if is_apply {
            let Verdict { findings, stored } = &mut verdict;
            let mut refusals = apply::check(object, self.root);
            refusals.retain(|new| !findings.iter().any(|it| it.is_error() && it.path == new.path));
            findings.append(&mut refusals);
            // A read drops the nulls that the write let through.
            prune(stored, self.root);
        }
        verdict
    }

    fn judge_merged(
        &self,
        object: &Value,
        old: Option<&Value>,
        write: Write,
        is_apply: bool,
    ) -> Verdict {
        let mut new = object.clone();
        let decoding = decode_for(&mut new, self.root, is_apply);
        let mut findings: Vec<_> = (decoding.pruned.iter().enumerate())
            .map(|(index, path)| self.unknown(path, index < HINTED_FIELDS))
            .collect();
        if !decoding.malformed.is_empty() {
            findings.extend(decoding.malformed);
            return Verdict { findings, stored: new };
        }
        let mut old = old.and_then(|old| self.read_old(old, object, &mut findings));
        let write = if self.version.has_status_subresource() { write } else { Write::Object };
        if write == Write::Status {
            let status = take(&mut new, "status");
            new = old.get_or_insert(new).clone();
            put(&mut new, "status", status);
        } else if self.version.has_status_subresource() {
            let given = take(&mut new, "status");
            let kept = old.as_ref().and_then(|old| old.get("status"));
            if has_content(&object["status"]) && given.as_ref() != kept {
                let message = "the status is neither checked nor stored by this write";
                findings
                    .push(LazyPath::Root.key("status").finding(&rules::STATUS_IGNORED, message));
            }
            put(&mut new, "status", kept.cloned());
        }
        let is_name_generated = self.settle_metadata(&mut new, old.is_some());
        self.check(&new, old.as_ref(), write, &mut findings);
        if is_name_generated {
            take(&mut new["metadata"], "name");
        }
        self.store(&mut new, &mut findings);
        Verdict { findings, stored: new }
    }

    fn unknown(&self, path: &FieldPath, is_hinted: bool) -> Finding {
        let key = path.last_key().unwrap_or_default();
        let message = format!("unknown field `{key}`, which the server would not keep");
        let fields = self.prepared.fields.get_or_init(|| FieldIndex::of(self.root));
        let help = is_hinted.then(|| fields.hint(path, self.root, self.crd));
        Finding { help, ..Finding::new(&rules::FIELD_UNKNOWN, message).path(path.clone()) }
    }

    /// The old object as the server would read it from storage under this CRD.
    fn read_old(&self, old: &Value, new: &Value, findings: &mut Vec<Finding>) -> Option<Value> {
        let version = version_of(old);
        if version != self.version.name && self.crd.has_webhook() {
            let message = format!(
                "judged as a create: only the webhook can convert the old {version} object"
            );
            let finding =
                LazyPath::Root.key("apiVersion").finding(&rules::VALUE_NOT_CHECKED, message);
            findings.push(finding.help(format!("give the old object as {}", self.version.name)));
            return None;
        }
        let mut old = old.clone();
        put(&mut old, "apiVersion", new.get("apiVersion").cloned());
        self.read_back(&mut old);
        Some(old)
    }

    /// Drops the namespace of a cluster-wide object. Says whether it made up a name.
    fn settle_metadata(&self, object: &mut Value, is_update: bool) -> bool {
        let Some(metadata) = object.get_mut("metadata") else { return false };
        if !self.crd.is_namespaced() {
            take(metadata, "namespace");
        }
        let prefix = metadata["generateName"].as_str();
        let Some(prefix) = prefix.filter(|_| !is_update && metadata.get("name").is_none()) else {
            return false;
        };
        let name = format!("{}{NAME_SUFFIX}", &prefix[..prefix.floor_char_boundary(58)]);
        put(metadata, "name", Some(name.into()));
        true
    }

    fn check(&self, new: &Value, old: Option<&Value>, write: Write, found: &mut Vec<Finding>) {
        let patterns = &self.prepared.patterns;
        let keywords = Keywords { patterns, release: self.release, subject: Subject::Object };
        let since = if write == Write::Status { ratchet::STATUS_SINCE } else { ratchet::SINCE };
        let ratchets = self.release.at_least(since);
        let forgivable = old.filter(|_| ratchets);
        let scale = self.version.subresources.as_ref().and_then(|all| all.scale.as_ref());
        if write == Write::Object {
            metadata::check_root(&new["metadata"], old.map(|old| &old["metadata"]), found);
            keywords.check(new, forgivable, self.root, &LazyPath::Root, found);
            found.extend(scale.and_then(|scale| scale::check_spec(new, scale)));
            if self.prepared.has_embedded_resources {
                metadata::check_embedded(new, self.root, &LazyPath::Root, found);
            }
        } else if let Some((status, schema)) =
            new.get("status").zip(self.root.properties.get("status"))
        {
            let old = forgivable.and_then(|old| old.get("status"));
            keywords.check(status, old, schema, &LazyPath::Root.key("status"), found);
        }
        found.extend(scale.into_iter().flat_map(|scale| scale::check_status(new, scale)));
        self.check_uniqueness(new, old, found);
        if !found.iter().any(|finding| finding.is_error() && STOPS_CEL.contains(&finding.rule)) {
            found.extend(self.prepared.rules.check(self.root, new, old, ratchets));
        }
    }

    /// An update is spared this if the old object fails it anywhere.
    fn check_uniqueness(&self, new: &Value, old: Option<&Value>, found: &mut Vec<Finding>) {
        let faults_of = |object| {
            let mut faults = Vec::new();
            uniqueness::check(object, self.root, &LazyPath::Root, &mut faults);
            faults
        };
        if old.is_none_or(|old| faults_of(old).is_empty()) {
            // The schema's own check has mostly reported an item of the wrong type already.
            let is_of_type = |fault: &Finding| fault.rule == &rules::VALUE_WRONG_TYPE;
            let has_one = found.iter().any(|fault| fault.is_error() && is_of_type(fault));
            found
                .extend(faults_of(new).into_iter().filter(|fault| !(has_one && is_of_type(fault))));
        }
    }

    fn store(&self, object: &mut Value, found: &mut Vec<Finding>) {
        let status_default = self.root.properties.get("status").and_then(|s| s.default.as_ref());
        let regains_status = status_default.is_some() && object.get("status").is_none();
        let Prepared { has_embedded_resources, is_stored_otherwise, .. } = *self.prepared;
        if !(regains_status || has_embedded_resources || is_stored_otherwise) {
            // A read would return the object as it is.
            return;
        }
        let storage = self.crd.storage_version().map_or("", |version| &version.name);
        for path in self.read_back(object).into_iter().filter(|_| is_stored_otherwise) {
            let message = format!("the storage version {storage} lacks this field");
            let help = "the write succeeds and the value is lost; the CRD needs a conversion";
            found.push(Finding::new(&rules::FIELD_NOT_STORED, message).path(path).help(help));
        }
    }

    /// Makes an object what a read returns, and says what the storage version pruned. Only that
    /// version's defaults are filled in.
    fn read_back(&self, object: &mut Value) -> Vec<FieldPath> {
        let storage = self.crd.storage_version().and_then(Version::root);
        let Some(storage) = storage.filter(|_| self.prepared.is_stored_otherwise) else {
            return decode(object, self.root).pruned;
        };
        let lost = decode(object, storage).pruned;
        prune(object, self.root);
        lost
    }
}

fn has_content(value: &Value) -> bool {
    !value.is_null() && !value.as_object().is_some_and(Map::is_empty)
}

fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

fn put(object: &mut Value, key: &str, value: Option<Value>) {
    match (object.as_object_mut(), value) {
        (Some(fields), Some(value)) => fields.insert(key.to_owned(), value),
        (Some(fields), None) => fields.remove(key),
        (None, _) => None,
    };
}
