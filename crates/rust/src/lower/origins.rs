//! Where in the Rust source each node of a schema comes from.

use std::path::PathBuf;
use std::sync::Arc;

use crdsmith_core::finding::Finding;
use crdsmith_core::path::{FieldPath, Segment};

/// A line of the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: PathBuf,
    pub line: usize,
}

/// The declarations behind one version's schema, by field path.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    pub(super) own: Option<Location>,
    /// Variants may take the same step. Then the first that has a location counts.
    pub(super) below: Vec<(Segment, Arc<Origins>)>,
}

impl Origins {
    fn at(&self, path: &[Segment]) -> Option<&Location> {
        let Some((first, rest)) = path.split_first() else { return self.own.as_ref() };
        self.below.iter().filter(|(step, _)| step == first).find_map(|(_, it)| it.at(rest))
    }

    /// Points a finding without a file at the Rust field that its path names. Inside a type from
    /// another crate that is the field that holds the type, and without a path the root type.
    pub fn locate(&self, finding: Finding) -> Finding {
        if finding.file.is_some() {
            return finding;
        }
        let steps = finding.path.iter().flat_map(FieldPath::segments).map(|step| match step {
            Segment::Index(_) | Segment::Match { .. } => Segment::Items,
            step => step.clone(),
        });
        let mut enclosing = std::iter::successors(Some(steps.collect()), FieldPath::parent);
        match enclosing.find_map(|path| self.at(path.segments())) {
            Some(location) => finding.file(&location.file).line(location.line),
            None => finding,
        }
    }
}
