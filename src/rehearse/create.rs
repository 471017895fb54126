//! Creates the user's objects, and samples that fill every field.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::{Crd, Schema, Version, split_api_version};
use crdsmith_core::path::Segment;
use crdsmith_core::wording::{count, first_few};
use crdsmith_diff::witness::fill;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::cluster::{Cluster, object_path};
use super::edges;
use super::release::Release;
use super::rules::{NOT_REHEARSED, STORED_OBJECT_UNREADABLE};
use super::subject::{Subject, values_of};
use crate::control_plane::Answer;
use crate::input::{manifest_files, read_file};

/// The objects under `paths` whose kind a release has. Each is for the first that serves it.
pub fn users_objects(paths: &[PathBuf], releases: &[Release]) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for path in paths {
        let before = subjects.len();
        for file in manifest_files(std::slice::from_ref(path))? {
            let file = read_file(&file).map_err(Failure::from)?;
            for object in file.objects() {
                let (group, version) = split_api_version(object.api_version());
                let is_its = |crd: &&Crd| {
                    crd.spec.group == group
                        && crd.spec.names.kind.eq_ignore_ascii_case(object.kind())
                };
                let having = releases.iter().enumerate();
                let having = having.filter_map(|(at, it)| Some((at, it.crds.iter().find(is_its)?)));
                let is_unserved = |crd: &Crd| !crd.version(version).is_some_and(|it| it.served);
                let Some((born, crd)) = having.min_by_key(|(_, crd)| is_unserved(crd)) else {
                    continue;
                };
                let root = crd.version(version).and_then(Version::root);
                subjects.push(Subject {
                    crd: crd.name().to_owned(),
                    version: version.to_owned(),
                    manifest: values_of(with_metadata(without_nulls(object.value, root))),
                    born,
                    source: Some((file.path().to_owned(), object.layout.clone())),
                    ..Subject::default()
                });
            }
        }
        let path = path.display();
        ensure!(
            subjects.len() > before,
            "{path} has no object of a release's kind; check the path"
        );
    }
    Ok(subjects)
}

/// Drops each key without a value that is not `nullable`. So does `kubectl apply`, while server-side
/// apply refuses it.
fn without_nulls(value: &Value, schema: Option<&Schema>) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.iter().filter_map(|(key, value)| {
                let schema = schema.and_then(|it| it.child(&Segment::key(key)));
                let is_kept = !value.is_null() || schema.is_some_and(|it| it.nullable);
                is_kept.then(|| (key, without_nulls(value, schema)))
            });
            kept.collect()
        }
        Value::Array(items) => {
            let schema = schema.and_then(Schema::item_schema);
            items.iter().map(|item| without_nulls(item, schema)).collect()
        }
        scalar => scalar.clone(),
    }
}

fn with_metadata(mut object: Value) -> Value {
    if !object["metadata"].is_object() {
        object["metadata"] = json!({});
    }
    if let (None, Some(start)) =
        (object["metadata"]["name"].as_str(), object["metadata"]["generateName"].as_str())
    {
        object["metadata"]["name"] = format!("{start}0").into();
    }
    object
}

pub struct Creation<'a> {
    pub cluster: &'a Cluster,
    pub namespace: &'a str,
    pub born: usize,
    /// The releases that these objects will be upgraded to.
    pub later: &'a [Release],
    pub kube: KubeVersion,
    pub users_objects: &'a [Subject],
}

impl Creation<'_> {
    /// The objects of these kinds that now exist, and what kept fields from being filled.
    pub fn run(&self, crds: &[&Crd]) -> Result<(Vec<Subject>, Vec<Finding>)> {
        let made: Result<Vec<_>> = crds.par_iter().map(|crd| self.of_kind(crd)).collect();
        let (subjects, findings): (Vec<_>, Vec<_>) = made?.into_iter().unzip();
        Ok((subjects.concat(), findings.concat()))
    }

    fn of_kind(&self, crd: &Crd) -> Result<(Vec<Subject>, Vec<Finding>)> {
        let (mut subjects, mut findings) = (Vec::new(), Vec::new());
        let own =
            self.users_objects.iter().filter(|it| it.born == self.born && it.crd == crd.name());
        for subject in own {
            match self.create(crd, subject.clone(), &mut findings)? {
                Ok(subject) => subjects.push(subject),
                Err(answer) => {
                    let refusals = subject.refusals(&NOT_REHEARSED, "cannot be created", &answer);
                    let help = "give the object as the old release takes it";
                    findings
                        .extend(refusals.into_iter().map(|it| it.level(Level::Error).help(help)));
                }
            }
        }
        for version in self.cluster.readable(crd) {
            let mut refusal = None;
            // The fullest come first, for a kind of which a cluster can have only one object.
            let mut samples = fill::objects(crd, version, self.kube);
            samples.sort_by_cached_key(|sample| std::cmp::Reverse(sample.to_string().len()));
            let later = self.later.iter().filter_map(|release| release.crd(crd.name()));
            let edges: Vec<_> = later
                .flat_map(|later| edges::objects([crd, later], &version.name, &samples, self.kube))
                .collect();
            for manifest in samples.into_iter().chain(edges) {
                let (crd_name, version) = (crd.name().to_owned(), version.name.clone());
                let sample = Subject {
                    crd: crd_name,
                    version,
                    manifest,
                    born: self.born,
                    ..Subject::default()
                };
                match self.create(crd, sample, &mut findings)? {
                    Ok(subject) => subjects.push(subject),
                    Err(answer) => refusal = refusal.or(Some(answer.message().to_owned())),
                }
            }
            findings.extend(
                unfilled(crd, version, &subjects).map(|it| Finding { detail: refusal, ..it }),
            );
        }
        Ok((subjects, findings))
    }

    /// The inner error is the server's refusal.
    fn create(
        &self,
        crd: &Crd,
        mut subject: Subject,
        findings: &mut Vec<Finding>,
    ) -> Result<Result<Subject, Answer>> {
        let (api, version) = (self.cluster.api(), subject.version.clone());
        let has_status = crd.version(&version).is_some_and(Version::has_status_subresource);
        let fields = subject.manifest.as_object_mut().filter(|_| has_status);
        let status = fields.and_then(|fields| fields.remove("status"));
        if let Err(answer) = self.apply_somewhere(crd, &version, &mut subject.manifest)? {
            return Ok(Err(answer));
        }
        if let Some(status) = status {
            let path = object_path(crd, &version, &subject.manifest) + "/status";
            let answer = api.merge_patch(&path, &json!({"status": status}))?;
            // What a sample could not set is reported as unfilled.
            if !answer.is_success() && subject.source.is_some() {
                findings.extend(subject.refusals(&NOT_REHEARSED, "cannot get its status", &answer));
            }
        }
        for version in self.cluster.readable(crd) {
            let answer = api.get(&object_path(crd, &version.name, &subject.manifest))?;
            if answer.is_success() {
                subject.views.insert(version.name.clone(), values_of(answer.body));
            } else {
                let what = format!("cannot be read as {}", version.name);
                findings.extend(subject.refusals(&STORED_OBJECT_UNREADABLE, &what, &answer));
            }
        }
        subject.first_versions = subject.views.keys().cloned().collect();
        Ok(Ok(subject))
    }

    /// Applies `manifest` where no object is yet: under its own name, under another, or in another
    /// namespace.
    fn apply_somewhere(
        &self,
        crd: &Crd,
        version: &str,
        manifest: &mut Value,
    ) -> Result<Result<(), Answer>> {
        let api = self.cluster.api();
        let text = |key: &str| manifest["metadata"][key].as_str().map(str::to_owned);
        let name = text("name").unwrap_or_default();
        let namespace = text("namespace").unwrap_or_else(|| self.namespace.to_owned());
        let mut refusal = Answer { status: 409, body: "its name is taken".into() };
        for renames in [true, false].into_iter().take(1 + usize::from(crd.is_namespaced())) {
            for number in 1.. {
                let suffix = if number == 1 { String::new() } else { format!("-{number}") };
                let (name, namespace) = match renames {
                    true => (format!("{name}{suffix}"), namespace.clone()),
                    false => (name.clone(), format!("{namespace}{suffix}")),
                };
                manifest["metadata"]["name"] = name.into();
                if crd.is_namespaced() {
                    self.cluster.create_namespace(&namespace)?;
                    manifest["metadata"]["namespace"] = namespace.into();
                } else if let Some(metadata) = manifest["metadata"].as_object_mut() {
                    metadata.remove("namespace");
                }
                let path = object_path(crd, version, manifest);
                if let Err(why) = path.parse::<http::Uri>() {
                    return Ok(Err(Answer {
                        status: 400,
                        body: format!("its name: {why}").into(),
                    }));
                }
                if api.get(&path)?.body["metadata"]["uid"].is_string() {
                    continue;
                }
                refusal = api.apply(&path, manifest)?;
                if refusal.is_success() {
                    return Ok(Ok(()));
                }
                break;
            }
        }
        Ok(Err(refusal))
    }
}

fn unfilled(crd: &Crd, version: &Version, subjects: &[Subject]) -> Option<Finding> {
    let views: Vec<_> = subjects.iter().filter_map(|it| it.views.get(&version.name)).collect();
    let paths = fill::unfilled(version.root()?, &views);
    let paths = BTreeSet::from_iter(paths.iter().map(ToString::to_string));
    let paths = Vec::from_iter(paths);
    let (level, message) = match (views.len(), paths.len()) {
        (0, _) => (Level::Error, format!("found no valid {}", crd.spec.names.kind)),
        (_, 0) => return None,
        (_, fields) => {
            let few = first_few(&paths, 5);
            (Level::Warning, format!("could not fill {}: {few}", count(fields, "field")))
        }
    };
    let finding = Finding::new(&NOT_REHEARSED, message).level(level).with("fields", paths);
    let help = "pass objects that set these fields with `--objects`";
    Some(finding.crd(crd.name()).version(&version.name).help(help))
}
