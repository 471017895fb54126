//! Tries a plan on objects that fill the old schema. Whatever they lose or break becomes a question.

use std::collections::BTreeSet;
use std::path::Path;

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::apiserver::validate::rules::{
    FIELD_MISSING, FIELD_UNKNOWN, VALUE_NOT_IN_ENUM, VALUE_WRONG_TYPE,
};
use crdsmith_core::conversion::place::Way;
use crdsmith_core::document::Text;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Migration;
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::model::{Crd, Schema, Version, VersionSchema};
use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml::Encoding;
use crdsmith_diff::conversion::{self, Break};
use crdsmith_diff::witness::fill;
use serde_json::{Value, json};

use super::proposal::Proposal;

/// The new version, as the judge of migrated objects.
pub struct Trial {
    crd: Crd,
    version: String,
}

impl Trial {
    pub fn new(crd: &Crd, to: &Version) -> Self {
        let mut crd = crd.clone();
        // Without the subresource, a write counts for `status` too.
        crd.spec.versions = vec![Version { served: true, subresources: None, ..to.clone() }];
        crd.spec.versions[0]
            .root_mut()
            .into_iter()
            .for_each(|root| root.for_each_mut(&mut |node| node.validations.clear()));
        Self { crd, version: to.name.clone() }
    }

    fn labelled(&self, mut object: Value, version: &str) -> Value {
        object["apiVersion"] = format!("{}/{version}", self.crd.spec.group).into();
        object["kind"] = self.crd.spec.names.kind.as_str().into();
        object["metadata"] = json!({"name": "a"});
        object
    }

    fn errors(&self, object: Value) -> Vec<Finding> {
        let validator = Validator::new(&self.crd, KubeVersion::default());
        let mut findings = validator.judge(&self.labelled(object, &self.version), None).findings;
        findings.retain(Finding::is_error);
        findings
    }

    pub fn accepts(&self, path: &FieldPath, value: &Value) -> bool {
        let object = Some(plant(path, value.clone())).filter(Value::is_object);
        let errors = object.map(|object| self.errors(object)).unwrap_or_default();
        !errors.iter().any(|error| error.path.as_ref().is_some_and(|at| path.covers(at)))
    }

    /// `header` is the migration up to its steps, and `known` are the paths that remarks name.
    pub fn questions(
        &self,
        header: &str,
        from: &str,
        old: &Schema,
        proposals: &[Proposal],
        known: &[FieldPath],
    ) -> Vec<Proposal> {
        let steps: String = proposals.iter().filter_map(Proposal::text_to_try).collect();
        let text = format!("{header}steps:{}\n{steps}", if steps.is_empty() { " []" } else { "" });
        let source = Text { path: Path::new("plan").into(), text, encoding: Encoding::Utf8 };
        let ask = |what: &str| {
            Proposal::default().ask(format!("{what}. Correct the steps, then delete this one."))
        };
        let migration = match Migration::parse(&source) {
            Ok(mut parsed) => parsed.remove(0),
            Err(failure) => return failure.0.iter().map(|finding| ask(&finding.message)).collect(),
        };
        let open = proposals.iter().filter(|one| one.is_undecided()).flat_map(Proposal::paths);
        let open: Vec<_> = open.chain(known).collect();
        let (mut asked, mut questions) = (BTreeSet::new(), Vec::new());
        let way = Way::forward(&migration.steps);
        let judge = Validator::new(&self.crd, KubeVersion::default());
        let trial = conversion::Trial { way: &way, from: old, judge: &judge };
        let schema = Some(VersionSchema { root: Some(old.clone()), ..VersionSchema::default() });
        let from = Version { name: from.to_owned(), schema, ..Version::default() };
        // Limits are a matter of their own, which `diff` reports.
        let telling = [&FIELD_UNKNOWN, &FIELD_MISSING, &VALUE_WRONG_TYPE, &VALUE_NOT_IN_ENUM];
        // No step can name an item that has no name. A run reports each such object.
        let lacks_its_key = |item: &FieldPath| {
            let mut keyed = migration.steps.iter().filter(|step| step.item_key().is_some());
            keyed.any(|step| item.parent().as_ref() == Some(step.path()))
        };
        for object in fill::objects(&self.crd, &from, KubeVersion::default()) {
            for Break { rule, path: at, message } in trial.breaks(&object) {
                let path = at.generalized();
                if rule.map_or(!lacks_its_key(&path), |rule| telling.contains(&rule))
                    && !open.iter().any(|open| open.covers(&at))
                    && asked.insert(path.clone())
                {
                    questions.push(ask(&format!(
                        "After these steps an object fails at {path}: {message}"
                    )));
                }
            }
        }
        questions
    }
}
