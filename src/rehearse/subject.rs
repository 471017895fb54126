//! An object whose values the rehearsal follows.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use crdsmith_core::finding::{Finding, Rule};
use crdsmith_core::migration::object_name;
use crdsmith_core::path::FieldPath;
use crdsmith_core::secret;
use crdsmith_core::yaml::Node;
use regex::Regex;
use serde_json::{Value, json};

use crate::control_plane::Answer;

#[derive(Clone, Default)]
pub struct Subject {
    pub crd: String,
    /// The version of `manifest`.
    pub version: String,
    /// What its user applies.
    pub manifest: Value,
    /// The index of the release in which it was created.
    pub born: usize,
    /// The file and its lines, unless it is a sample.
    pub source: Option<(PathBuf, Node)>,
    /// The versions that were served when it was created.
    pub first_versions: Vec<String>,
    /// Its values in each version, when that was first read.
    pub views: BTreeMap<String, Value>,
}

impl Subject {
    pub fn finding(&self, rule: &'static Rule, path: Option<FieldPath>, what: &str) -> Finding {
        let finding = Finding::new(rule, format!("{self} {what}"));
        let finding = finding.crd(&self.crd).version(&self.version);
        let finding = Finding { path, ..finding.with("object", object_name(&self.manifest)) };
        let Some((file, layout)) = &self.source else { return finding };
        let line = layout.line_of(&finding.path.clone().unwrap_or_default());
        finding.file(file).line(line)
    }

    /// One finding for each field that the server names in a refusal.
    pub fn refusals(&self, rule: &'static Rule, what: &str, answer: &Answer) -> Vec<Finding> {
        static UNDECLARED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\.(\S+): (field not declared in schema|expected \w+)").expect("a pattern")
        });
        let causes = answer.body["details"]["causes"].as_array().into_iter().flatten();
        let mut faults: Vec<_> = causes
            .filter_map(|cause| {
                Some((field(cause["field"].as_str()?)?, cause["message"].as_str()?))
            })
            .map(|(path, why)| (Some(path), why))
            .collect();
        let undeclared = UNDECLARED.captures_iter(answer.message()).map(|it| it.extract().1);
        faults.extend(undeclared.map(|[path, why]| (field(path), why)));
        if faults.is_empty() {
            faults.push((None, answer.message()));
        }
        let finding = |(path, why)| {
            self.finding(
                rule,
                path,
                &secret::mask_message(&self.manifest, format!("{what}: {why}")),
            )
        };
        faults.into_iter().map(finding).collect()
    }
}

/// A path as the server writes it, such as `spec.ports[name="a"].number`.
fn field(text: &str) -> Option<FieldPath> {
    static BY_KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[[^\]]*=[^\]]*\]").expect("a pattern"));
    BY_KEY.replace_all(text, "[]").parse().ok().filter(|_| text != "<nil>")
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.manifest["kind"].as_str().unwrap_or_default();
        write!(f, "{kind} {}", object_name(&self.manifest))
    }
}

/// An object without what the server and crdsmith keep in its metadata.
pub fn values_of(mut object: Value) -> Value {
    let mut metadata = object["metadata"].take();
    object["metadata"] = json!({});
    if let Some(annotations) = metadata["annotations"].as_object_mut() {
        annotations.retain(|key, _| !key.starts_with("crdsmith/"));
    }
    for key in ["name", "namespace", "labels", "annotations"] {
        if !metadata[key].is_null() && metadata[key] != json!({}) {
            object["metadata"][key] = metadata[key].take();
        }
    }
    object
}
