//! A schema's `default`, judged as the server judges it when the CRD is written.

use serde_json::{Value, json};

use super::decode::{Decoding, is_resource_key, is_resource_metadata};
use super::keywords::{Keywords, Subject};
use super::lazy_path::LazyPath;
use super::patterns::Patterns;
use super::{metadata, rules};
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::Schema;
use crate::path::{FieldPath, Segment};

/// Judges the defaults of one root schema. CEL rules are not its part.
pub struct DefaultChecker<'a> {
    root: &'a Schema,
    patterns: Patterns,
    release: KubeVersion,
}

impl<'a> DefaultChecker<'a> {
    pub fn new(root: &'a Schema, release: KubeVersion) -> Self {
        Self { root, patterns: Patterns::of(root), release }
    }

    /// What is wrong with the default of the `node` at `path`, at paths inside that default.
    pub fn check(&self, path: &FieldPath, default: &Value, node: &Schema) -> Vec<Finding> {
        let mut found = match self.steps_into_resource_keys(path) {
            Some(steps) => check_in_resource(default, steps),
            None if path.is_root() => self.check_content(
                path,
                default,
                &Schema { embedded_resource: true, ..node.clone() },
            ),
            None => self.check_content(path, default, node),
        };
        let keywords =
            Keywords { patterns: &self.patterns, release: self.release, subject: Subject::Default };
        keywords.check(default, None, node, &LazyPath::Root, &mut found);
        found
    }

    /// The end of `path`, if it leads into an embedded resource's apiVersion, kind or metadata.
    fn steps_into_resource_keys<'p>(&self, path: &'p FieldPath) -> Option<&'p [Segment]> {
        (0..path.segments().len()).find_map(|depth| {
            let (resource, steps) = path.segments().split_at(depth);
            let is_key = matches!(&steps[0], Segment::Key(key) if is_resource_key(key));
            (is_key && self.root.at(&resource.into())?.embedded_resource).then_some(steps)
        })
    }

    fn check_content(&self, path: &FieldPath, default: &Value, node: &Schema) -> Vec<Finding> {
        let mut decoding = Decoding::default();
        decoding.value(&mut default.clone(), Some(node), false, &LazyPath::Root);
        let mut found = decoding.malformed;
        for unknown in decoding.pruned {
            // Unknown keys of metadata are dropped without complaint.
            let mut parents =
                std::iter::successors(path.join(unknown.segments()).parent(), FieldPath::parent);
            if !parents.any(|parent| is_resource_metadata(&parent, self.root)) {
                found.push(
                    Finding::new(&rules::FIELD_UNKNOWN, "there is no such field").path(unknown),
                );
            }
        }
        metadata::check_embedded(default, node, &LazyPath::Root, &mut found);
        found
    }
}

/// Builds a resource around the default, and checks that.
fn check_in_resource(default: &Value, steps: &[Segment]) -> Vec<Finding> {
    let mut resource = steps.iter().rev().fold(default.clone(), |inner, step| match step {
        Segment::Key(key) => json!({ key: inner }),
        _ => json!([inner]),
    });
    if let Value::Object(fields) = &mut resource {
        fields.entry("apiVersion").or_insert("v1".into());
        fields.entry("kind").or_insert("Example".into());
    }
    let schema = Schema { embedded_resource: true, ..Schema::default() };
    let mut decoding = Decoding::default();
    decoding.value(&mut resource, Some(&schema), false, &LazyPath::Root);
    let mut found = decoding.malformed;
    metadata::check_embedded(&resource, &schema, &LazyPath::Root, &mut found);
    found.into_iter().map(|finding| Finding { path: None, ..finding }).collect()
}
