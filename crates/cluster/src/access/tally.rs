//! What a pass over the objects found, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::finding::{Finding, Level, has_errors};
use crdsmith_core::migration::object_name;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use serde_json::Value;

use super::Stop;
use crate::Result;

const LISTED_PER_RULE: usize = 100;

/// Findings about objects. Past a limit, those of a rule are only counted.
#[derive(Debug, Default)]
pub struct Findings {
    listed: Vec<Finding>,
    counts: BTreeMap<(&'static str, Level), usize>,
}

impl Findings {
    pub fn push(&mut self, finding: Finding) {
        let seen = self.counts.entry((finding.rule.id, finding.level)).or_default();
        *seen += 1;
        if *seen <= LISTED_PER_RULE {
            self.listed.push(finding);
        }
    }

    pub fn has_errors(&self) -> bool {
        has_errors(&self.listed)
    }

    pub fn into_vec(mut self) -> Vec<Finding> {
        for (kind, seen) in self.counts.into_iter().filter(|(_, seen)| *seen > LISTED_PER_RULE) {
            if let Some(last) =
                self.listed.iter().rfind(|finding| (finding.rule.id, finding.level) == kind)
            {
                let more = Finding::new(last.rule, format!("and {} more", seen - LISTED_PER_RULE));
                self.listed.push(Finding { crd: last.crd.clone(), ..more.level(last.level) });
            }
        }
        self.listed
    }
}

#[derive(Debug, Default)]
pub struct Tally {
    pub objects: usize,
    pub changed: usize,
    pub failed: usize,
    pub findings: Findings,
}

impl Tally {
    /// Adds another pass over the same objects.
    pub fn add(&mut self, other: Self) {
        self.objects = self.objects.max(other.objects);
        self.changed += other.changed;
        self.failed += other.failed;
        self.findings.listed.extend(other.findings.into_vec());
    }

    /// Counts one attempt, which says whether it changed its object.
    pub fn count(&mut self, attempt: Result<bool, Stop>) -> Result<()> {
        match attempt {
            Ok(changed) => self.changed += usize::from(changed),
            Err(Stop::Failed(finding)) => self.fail(*finding),
            Err(Stop::Fatal(error)) => return Err(error),
            Err(Stop::Conflict | Stop::Deleted) => {}
        }
        Ok(())
    }

    pub fn fail(&mut self, finding: Finding) {
        self.failed += 1;
        self.findings.push(finding);
    }
}

/// How many objects have something at each path, and the first of them.
#[derive(Default)]
pub struct ByPath(BTreeMap<FieldPath, (usize, String)>);

impl ByPath {
    pub fn add(&mut self, object: &Value, paths: impl IntoIterator<Item = FieldPath>) {
        let paths = paths.into_iter().map(|path| path.generalized());
        for path in paths.collect::<BTreeSet<FieldPath>>() {
            // Map keys can make every object's paths its own.
            if self.0.len() < LISTED_PER_RULE || self.0.contains_key(&path) {
                self.0.entry(path).or_insert_with(|| (0, object_name(object))).0 += 1;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each path, with words such as "3 objects (first default/a)".
    pub fn described(self) -> impl Iterator<Item = (FieldPath, String)> {
        self.0.into_iter().map(|(path, (objects, first))| {
            (path, format!("{} (first {first})", count(objects, "object")))
        })
    }
}
