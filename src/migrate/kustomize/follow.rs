//! Walks kustomizations in kustomize's order, so that each patch meets the objects that it patches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crdsmith_core::document::File;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::PATCH_AFFECTED;
use crdsmith_core::yaml::{self, Document};
use serde_json::Value;

use super::fields::{self, items};
use super::route::Run;
use super::{Followed, FollowedFiles, json_patch, merge_patch};
use crate::input::{kustomize, read_file, read_text};

pub fn all(directories: &BTreeSet<PathBuf>, run: Run<'_>) -> FollowedFiles {
    let mut walk =
        Walk { run, followed: BTreeMap::new(), built: BTreeMap::new(), open: Vec::new() };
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
        for path in ["resources", "bases"].into_iter().flat_map(|key| paths(directory, &value[key]))
        {
            match path.is_dir() {
                true => objects.extend(self.built(&path)),
                false => objects.extend(
                    read_file(&path).iter().flat_map(File::objects).map(|one| one.value.clone()),
                ),
            }
        }
        for component in paths(directory, &value["components"]) {
            self.kustomization(&component, objects);
        }
        let mut findings = Vec::new();
        for patch in items(&mut value, "patchesStrategicMerge") {
            self.patch(directory, patch, &Value::Null, objects, &mut findings);
        }
        for key in ["patches", "patchesJson6902"] {
            items(&mut value, key)
                .for_each(|entry| self.entry(directory, entry, objects, &mut findings));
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
        for transformer in items(&mut value, "transformers") {
            let Some(mut documents) = documents_of(directory, transformer) else { continue };
            let mut findings = Vec::new();
            documents
                .iter_mut()
                .for_each(|one| self.transformer(directory, one, objects, &mut findings));
            self.record(directory, transformer, Followed { subject: None, documents, findings });
        }
        let file = file.canonicalize().unwrap_or(file);
        // A migration for any document is for this one too.
        let value = run.migrated(&value).unwrap_or(value);
        self.followed.entry(file).or_insert(Followed {
            subject: None,
            documents: vec![value],
            findings,
        });
        self.open.pop();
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
        let target = entry["target"].clone();
        if let Some(route) = fields::route_of(&target, objects, self.run) {
            fields::relabel(&mut entry["target"], &route);
        }
        if entry.is_string() {
            return self.patch(directory, entry, &target, objects, findings);
        }
        for key in ["path", "patch", "jsonOp"] {
            if let Some(patch) = entry.get_mut(key) {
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
            let subject = fields::route_of(target, objects, run).map(|route| route.start);
            let stuck =
                documents.iter_mut().flat_map(|patch| follow_patch(patch, target, objects, run));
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
        let subject = subject.filter(|_| documents.iter().all(Value::is_object));
        self.record(directory, source, Followed { subject, documents, findings })
    }

    fn record(&mut self, directory: &Path, source: &mut Value, followed: Followed) -> Vec<Finding> {
        let Value::String(text) = source else { return Vec::new() };
        if let Ok(file) = directory.join(&*text).canonicalize() {
            self.followed.entry(file).or_insert(followed);
            return Vec::new();
        }
        let Run { migrations, direction } = self.run;
        let documents = yaml::read(text).unwrap_or_default();
        let new = followed
            .rewrite(text, documents, migrations, direction)
            .map(|new| (new.text.into_owned(), new.warnings));
        let mut findings = followed.findings;
        match new {
            Ok((new, more)) => {
                *text = new;
                findings.extend(more);
            }
            Err(refusals) => findings.extend(refusals),
        }
        // Their lines are those of the inline text.
        findings.into_iter().map(|finding| Finding { line: None, ..finding }).collect()
    }
}

fn follow_patch(
    patch: &mut Value,
    target: &Value,
    objects: &mut Vec<Value>,
    run: Run<'_>,
) -> Vec<Finding> {
    let own;
    let selector = if target.is_object() {
        target
    } else {
        own = serde_json::json!({"apiVersion": patch["apiVersion"], "kind": patch["kind"], "name": patch["metadata"]["name"]});
        &own
    };
    let route = match target.is_object() {
        true => fields::route_of(target, objects, run),
        false => run.route(patch),
    };
    // What becomes of objects that no migration is for does not matter.
    let Some(route) = route else { return Vec::new() };
    let is_met = |object: &Value| fields::selects(&route.start, object);
    let is_named = |object: &Value| is_met(object) && fields::names(selector, object);
    let is_only = objects.iter().filter(|object| is_met(object)).count() == 1;
    let mut met: Vec<_> = objects
        .iter_mut()
        .filter(|object| is_named(object) || (is_only && is_met(object)))
        .collect();
    let stuck = |what: String| {
        let finding = Finding::new(&PATCH_AFFECTED, format!("{what} cannot follow the migration"));
        finding.help("change it by hand")
    };
    let mut findings = Vec::new();
    if let Value::Array(operations) = patch {
        let (followed, indices) = json_patch::follow(operations, &mut met, &route);
        findings.extend(
            indices.iter().map(|at| stuck(format!("the operation on {}", operations[*at]["path"]))),
        );
        *operations = followed;
    } else {
        match merge_patch::follow(patch, &mut met, &route) {
            Ok(followed) => *patch = followed,
            Err(conflict) => findings.push(conflict.finding(patch)),
        }
    }
    objects.retain(Value::is_object);
    findings
}

/// The files and directories that a list names, as far as they are on this disk.
fn paths(directory: &Path, list: &Value) -> Vec<PathBuf> {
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
