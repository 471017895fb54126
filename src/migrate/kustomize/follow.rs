//! Walks kustomizations in kustomize's order, so that each patch meets the objects that it patches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crdsmith_core::document::File;
use crdsmith_core::finding::Finding;
use crdsmith_core::yaml::{self, Document};
use serde_json::Value;

use super::fields::{self, field, field_mut, items};
use super::{Followed, FollowedFiles, identity, patch};
use crate::input::{kustomize, read_file, read_text};
use crate::migrate::embedded;
use crate::migrate::route::Run;

pub fn all(directories: &BTreeSet<PathBuf>, run: Run<'_>) -> FollowedFiles {
    let mut walk =
        Walk { run, followed: FollowedFiles::default(), built: BTreeMap::new(), open: Vec::new() };
    // A component has no objects but those of the kustomization that takes it in.
    let (components, others): (Vec<_>, Vec<_>) =
        directories.iter().partition(|one| is_component(one));
    for directory in others.into_iter().chain(components) {
        walk.built(directory);
    }
    walk.followed
}

pub fn is_component(directory: &Path) -> bool {
    read_kustomization(directory).is_some_and(|(_, value)| value["kind"] == "Component")
}

pub fn read_kustomization(directory: &Path) -> Option<(PathBuf, Value)> {
    let file = kustomize::file_in(directory)?;
    let mut documents = read_text(&file).ok()?.documents().ok()?;
    (documents.len() == 1).then(|| (file, documents.remove(0).value))
}

struct Walk<'a> {
    run: Run<'a>,
    followed: FollowedFiles,
    /// The objects of each directory, before the migration.
    built: BTreeMap<PathBuf, Vec<Value>>,
    /// The directories on the way here, against cycles.
    open: Vec<PathBuf>,
}

impl Walk<'_> {
    fn built(&mut self, directory: &Path) -> Vec<Value> {
        if !self.built.contains_key(directory) {
            let mut objects = Vec::new();
            self.kustomization(directory, &mut objects);
            self.built.insert(directory.to_owned(), objects);
        }
        self.built[directory].clone()
    }

    fn kustomization(&mut self, directory: &Path, objects: &mut Vec<Value>) {
        if self.open.iter().any(|open| open == directory) {
            return;
        }
        let Some((file, mut value)) = read_kustomization(directory) else { return };
        self.open.push(directory.to_owned());
        for path in
            ["resources", "bases"].into_iter().flat_map(|key| paths(directory, field(&value, key)))
        {
            match path.is_dir() {
                true => objects.extend(self.built(&path)),
                false => {
                    let file = read_file(&path);
                    objects
                        .extend(file.iter().flat_map(File::objects).map(|one| one.value.clone()));
                    self.followed.resources.insert(path);
                }
            }
        }
        for component in paths(directory, field(&value, "components")) {
            self.kustomization(&component, objects);
        }
        let mut findings = Vec::new();
        for patch in items(&mut value, "patchesStrategicMerge") {
            self.patch(directory, patch, &Value::Null, objects, &mut findings);
        }
        for entry in items(&mut value, "patches") {
            self.entry(directory, entry, objects, &mut findings);
        }
        objects.iter_mut().for_each(|object| identity::transform(&value, object));
        for entry in items(&mut value, "patchesJson6902") {
            self.entry(directory, entry, objects, &mut findings);
        }
        self.replacements(directory, &mut value, objects);
        let run = self.run;
        items(&mut value, "vars").for_each(|var| fields::follow_var(var, objects, run));
        items(&mut value, "labels")
            .for_each(|label| fields::follow_field_specs(label, objects, run));
        for configuration in items(&mut value, "configurations") {
            self.edit(directory, configuration, |documents| {
                documents.iter_mut().for_each(|one| fields::follow_field_specs(one, objects, run));
                (None, Vec::new())
            });
        }
        for source in items(&mut value, "transformers") {
            let inner = source.as_str().map(|name| directory.join(name)).filter(|it| it.is_dir());
            let Some(inner) = inner else {
                findings.extend(self.transformers(directory, source, objects));
                continue;
            };
            for file in resource_files(&inner) {
                self.transformers(directory, &mut file.to_string_lossy().into(), objects);
            }
        }
        let file = file.canonicalize().unwrap_or(file);
        // It may hold objects and Helm values, and a migration for any document is for it too.
        let documents = vec![embedded::migrated(&value, run).unwrap_or(value)];
        let followed =
            Followed { subject: None, documents, is_leaf: false, is_secret: false, findings };
        self.followed.edited.entry(file).or_insert(followed);
        self.open.pop();
    }

    fn transformers(
        &mut self,
        directory: &Path,
        source: &mut Value,
        objects: &mut Vec<Value>,
    ) -> Vec<Finding> {
        let Some(mut documents) = documents_of(directory, source) else { return Vec::new() };
        let mut findings = Vec::new();
        for one in &mut documents {
            self.transformer(directory, one, objects, &mut findings);
        }
        self.record(
            directory,
            source,
            Followed { subject: None, documents, is_leaf: false, is_secret: false, findings },
        )
    }

    fn transformer(
        &mut self,
        directory: &Path,
        value: &mut Value,
        objects: &mut Vec<Value>,
        findings: &mut Vec<Finding>,
    ) {
        match value["kind"].as_str().unwrap_or_default() {
            "PatchTransformer" | "PatchJson6902Transformer" => {
                self.entry(directory, value, objects, findings)
            }
            "PatchStrategicMergeTransformer" => {
                for path in items(value, "paths") {
                    self.patch(directory, path, &Value::Null, objects, findings);
                }
                if let Some(inline) = field_mut(value, "patches") {
                    self.patch(directory, inline, &Value::Null, objects, findings);
                }
            }
            "ReplacementTransformer" => self.replacements(directory, value, objects),
            _ => fields::follow_field_specs(value, objects, self.run),
        }
    }

    fn replacements(&mut self, directory: &Path, owner: &mut Value, objects: &[Value]) {
        let run = self.run;
        for replacement in items(owner, "replacements") {
            fields::follow_replacement(replacement, objects, run);
            let Some(path) = replacement.get_mut("path") else { continue };
            self.edit(directory, path, |documents| {
                for document in documents {
                    let all = match document {
                        Value::Array(all) => all.as_mut_slice(),
                        one => std::slice::from_mut(one),
                    };
                    all.iter_mut().for_each(|one| fields::follow_replacement(one, objects, run));
                }
                (None, Vec::new())
            });
        }
    }

    /// A patch with its `target`.
    fn entry(
        &mut self,
        directory: &Path,
        entry: &mut Value,
        objects: &mut Vec<Value>,
        findings: &mut Vec<Finding>,
    ) {
        let target = field(entry, "target").clone();
        let route = fields::route_of(&target, objects, self.run);
        if let Some((target, route)) = field_mut(entry, "target").zip(route) {
            fields::relabel(target, &route);
        }
        if entry.is_string() {
            return self.patch(directory, entry, &target, objects, findings);
        }
        for key in ["path", "patch", "jsonOp"] {
            if let Some(patch) = field_mut(entry, key) {
                self.patch(directory, patch, &target, objects, findings);
            }
        }
    }

    /// `source` is a file's name, or the patch itself.
    fn patch(
        &mut self,
        directory: &Path,
        source: &mut Value,
        target: &Value,
        objects: &mut Vec<Value>,
        findings: &mut Vec<Finding>,
    ) {
        let run = self.run;
        findings.extend(self.edit(directory, source, |documents| {
            let start = fields::route_of(target, objects, run).map(|route| route.start);
            // A patch for a Secret is masked, whether or not a migration is for it.
            let subject = start.or_else(|| (target["kind"] == "Secret").then(|| target.clone()));
            let stuck =
                documents.iter_mut().flat_map(|one| patch::follow(one, target, objects, run));
            (subject, stuck.collect())
        }));
    }

    /// Changes the documents of a file or of inline text. Gives back the findings about the latter.
    fn edit(
        &mut self,
        directory: &Path,
        source: &mut Value,
        change: impl FnOnce(&mut Vec<Value>) -> (Option<Value>, Vec<Finding>),
    ) -> Vec<Finding> {
        let Some(mut documents) = documents_of(directory, source) else { return Vec::new() };
        let (subject, findings) = change(&mut documents);
        let is_secret = subject.as_ref().is_some_and(|subject| subject["kind"] == "Secret");
        let subject = subject.filter(|_| documents.iter().all(Value::is_object));
        self.record(
            directory,
            source,
            Followed { subject, documents, is_leaf: true, is_secret, findings },
        )
    }

    fn record(&mut self, directory: &Path, source: &mut Value, followed: Followed) -> Vec<Finding> {
        let Value::String(text) = source else { return Vec::new() };
        if let Ok(file) = directory.join(&*text).canonicalize() {
            self.followed.edited.entry(file).or_insert(followed);
            return Vec::new();
        }
        let documents = yaml::read(text).unwrap_or_default();
        let new = followed
            .rewrite(text, documents, self.run)
            .map(|new| (new.text.into_owned(), new.findings));
        let mut findings = followed.findings;
        match new {
            Ok((new, more)) => {
                *text = new;
                findings.extend(more.into_iter().map(|(_, finding)| finding));
            }
            Err(refusals) => findings.extend(refusals),
        }
        // Their lines are those of the inline text.
        findings.into_iter().map(|finding| Finding { line: None, ..finding }).collect()
    }
}

/// The files that the kustomization in a directory of transformers has for resources.
pub fn resource_files(directory: &Path) -> Vec<PathBuf> {
    let (mut pending, mut seen) = (Vec::from_iter(directory.canonicalize()), Vec::new());
    while let Some(path) = pending.pop() {
        if !seen.contains(&path) {
            let inner = read_kustomization(&path)
                .map(|(_, value)| paths(&path, field(&value, "resources")));
            pending.extend(inner.into_iter().flatten().rev());
            seen.push(path);
        }
    }
    seen.into_iter().filter(|path| path.is_file()).collect()
}

/// The files and directories that a list names, as far as they are on this disk.
pub fn paths(directory: &Path, list: &Value) -> Vec<PathBuf> {
    let names = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    names.filter_map(|name| directory.join(name).canonicalize().ok()).collect()
}

/// The documents of the file that `source` names, or of its own text.
fn documents_of(directory: &Path, source: &Value) -> Option<Vec<Value>> {
    let text = source.as_str()?;
    let file = directory.join(text);
    let documents = if file.exists() {
        read_text(&file).ok()?.documents().ok()?
    } else {
        yaml::read(text).ok()?
    };
    let is_collection =
        |document: &Document| document.value.is_object() || document.value.is_array();
    documents
        .iter()
        .any(is_collection)
        .then(|| documents.into_iter().map(|one| one.value).collect())
}
