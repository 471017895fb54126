//! When a finding about a text arises. That orders the findings of its pieces.

use crdsmith_core::finding::Finding;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Encryption,
    RepeatedKeys,
    Patches,
    Refusal,
    Losses,
    /// With the indices of the migration, and of the step in the order of the run.
    Variables(usize, usize),
    Overrides,
    InnerTexts,
    /// From here on, lines are those of the new text.
    NearMisses,
    Validation,
}

pub type Staged = (Stage, Finding);

impl Stage {
    pub fn of(self, findings: impl IntoIterator<Item = Finding>) -> impl Iterator<Item = Staged> {
        findings.into_iter().map(move |finding| (self, finding))
    }
}
