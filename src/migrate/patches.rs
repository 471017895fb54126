//! Old paths in patches that no kustomization on disk names, such as those in a Flux
//! Kustomization or an Argo CD Application.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::PATCH_AFFECTED;
use crdsmith_core::migration::{Direction, Migration, Step, steps_of};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::{self, Document};
use serde_json::Value;

use super::kustomize::pointer_parts;

pub fn affected_patches(
    documents: &[Document],
    migrations: &[Migration],
    direction: Direction,
) -> Vec<Finding> {
    let search = Search { migrations, direction };
    let mut findings = Vec::new();
    for Document { value, layout, .. } in documents {
        search.walk(value, &mut Vec::new(), &mut |keys, step| {
            let path: FieldPath = keys.iter().map(Key::segment).collect();
            let message = format!("this patch looks affected by `{step}`");
            let help = "crdsmith edits a patch only if a kustomization names it; change it by hand";
            let finding = Finding::new(&PATCH_AFFECTED, message).line(layout.line_of(&path));
            findings.push(finding.path(path).help(help));
        });
    }
    findings
}

/// A step of a path that costs no allocation, since every value of every file is walked.
enum Key<'a> {
    Name(&'a str),
    Index(usize),
}

impl Key<'_> {
    fn segment(&self) -> Segment {
        match self {
            Self::Name(name) => Segment::key(*name),
            Self::Index(index) => Segment::Index(*index),
        }
    }
}

struct Search<'m> {
    migrations: &'m [Migration],
    direction: Direction,
}

impl Search<'_> {
    fn walk<'v>(
        &self,
        value: &'v Value,
        keys: &mut Vec<Key<'v>>,
        found: &mut impl FnMut(&[Key<'_>], &dyn std::fmt::Display),
    ) {
        let step = match (value, keys.last()) {
            (Value::String(text), Some(Key::Name("patch"))) => self.in_text(text),
            (Value::String(text), Some(Key::Index(_)))
                if matches!(keys.first(), Some(Key::Name("patchesStrategicMerge"))) =>
            {
                self.in_text(text)
            }
            (Value::Object(_), Some(Key::Index(_))) => self.in_operation(value),
            _ => None,
        };
        step.into_iter().for_each(|step| found(keys, step));
        if matches!(keys.last(), Some(Key::Name("target"))) && self.names_old_version(value) {
            found(keys, &"toVersion");
        }
        let fields = value.as_object().into_iter().flatten().map(|(name, v)| (Key::Name(name), v));
        let items =
            value.as_array().into_iter().flatten().enumerate().map(|(at, v)| (Key::Index(at), v));
        for (key, child) in fields.chain(items) {
            keys.push(key);
            self.walk(child, keys, found);
            keys.pop();
        }
    }

    fn names_old_version(&self, selector: &Value) -> bool {
        let [Some(version), Some(kind)] = ["version", "kind"].map(|key| selector[key].as_str())
        else {
            return false;
        };
        self.migrations.iter().map(|one| &one.target).any(|target| {
            let group = selector["group"].as_str().or(target.group.as_deref()).unwrap_or_default();
            let object =
                serde_json::json!({"apiVersion": format!("{group}/{version}"), "kind": kind});
            target.is_across() && target.matches(&object, self.direction)
        })
    }

    fn in_text(&self, text: &str) -> Option<&Step> {
        yaml::read(text).ok()?.into_iter().find_map(|Document { mut value, .. }| {
            if let Value::Array(operations) = &value {
                return operations.iter().find_map(|operation| self.in_operation(operation));
            }
            self.migrations.iter().filter(|one| !one.target.is_any()).find_map(|migration| {
                let mut steps = migration.steps_in(self.direction).map(|(_, step)| step);
                let is_target = migration.target.matches(&value, self.direction);
                let acts = |step: &&Step| {
                    step.apply(&mut value, self.direction).is_ok_and(|it| !it.changes.is_empty())
                };
                is_target.then(|| steps.find(acts))?
            })
        })
    }

    /// A JSON patch does not say what kind it is for, so the path alone decides.
    fn in_operation(&self, operation: &Value) -> Option<&Step> {
        operation.get("op")?.as_str()?;
        let names = pointer_parts(operation["path"].as_str()?)?;
        steps_of(self.migrations).filter(|step| step.old_path().is_some()).find(|step| {
            let old = step.input_path(self.direction);
            let agrees = |(segment, name): (&Segment, &String)| match segment {
                Segment::Key(key) => key == name,
                Segment::Values => true,
                _ => name == "-" || name.parse::<usize>().is_ok(),
            };
            let rest = FieldPath::from(old.segments().get(names.len()..).unwrap_or_default());
            old.segments().iter().zip(&names).all(agrees)
                && !rest.select(&operation["value"]).is_empty()
        })
    }
}
