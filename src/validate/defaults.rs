//! A schema's `default`, judged as the server judges it when the CRD is written.

use serde_json::{Value, json};

use super::decode::Decoding;
use super::keywords::{Keywords, Subject};
use super::patterns::Patterns;
use super::place::Place;
use super::{metadata, rules};
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::Schema;
use crate::path::Segment;

/// Judges the defaults of one root schema. CEL rules are not its part.
pub struct DefaultChecker {
    patterns: Patterns,
    release: KubeVersion,
}

impl DefaultChecker {
    pub fn new(root: &Schema, release: KubeVersion) -> Self {
        Self { patterns: Patterns::of(root), release }
    }

    /// What is wrong with the default of `node`, at paths inside that default. If the node is part
    /// of an embedded resource's apiVersion, kind or metadata, `in_resource` leads there from the
    /// resource.
    pub fn check(
        &self,
        default: &Value,
        node: &Schema,
        in_resource: Option<&[Segment]>,
    ) -> Vec<Finding> {
        let mut decoding = Decoding::default();
        let mut found = Vec::new();
        if let Some(steps) = in_resource {
            let schema = Schema { embedded_resource: true, ..Schema::default() };
            let mut resource = resource_around(default, steps);
            decoding.value(&mut resource, Some(&schema), false, &Place::Root);
            found = decoding.malformed;
            metadata::check_embedded(&resource, &schema, &Place::Root, &mut found);
            found.iter_mut().for_each(|finding| finding.path = None);
        } else {
            decoding.value(&mut default.clone(), Some(node), false, &Place::Root);
            // Unknown keys of embedded metadata are dropped without complaint.
            let is_metadata = |steps: &[Segment]| match steps {
                [resource @ .., Segment::Key(key)] if key == "metadata" => {
                    node.at(&resource.into()).is_some_and(|node| node.embedded_resource)
                }
                _ => false,
            };
            let unknown = (decoding.pruned.into_iter()).filter(|path| {
                !(1..path.segments().len()).any(|end| is_metadata(&path.segments()[..end]))
            });
            found.extend(unknown.map(|path| {
                Finding::new(&rules::FIELD_UNKNOWN, "the schema has no such field").path(path)
            }));
            found.extend(decoding.malformed);
            metadata::check_embedded(default, node, &Place::Root, &mut found);
        }
        let keywords =
            Keywords { patterns: &self.patterns, release: self.release, subject: Subject::Default };
        keywords.check(default, None, node, &Place::Root, &mut found);
        found
    }
}

fn resource_around(default: &Value, steps: &[Segment]) -> Value {
    let mut resource = steps.iter().rev().fold(default.clone(), |inner, step| match step {
        Segment::Key(key) => json!({ key: inner }),
        _ => json!([inner]),
    });
    if let Value::Object(fields) = &mut resource {
        fields.entry("apiVersion").or_insert("v1".into());
        fields.entry("kind").or_insert("Example".into());
    }
    resource
}
