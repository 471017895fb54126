//! A review as text, Markdown, JSON or annotations.

mod json;
mod markdown;
mod outline;
mod places;
mod text;
mod tree;

use anyhow::Result;
use crdsmith_core::finding::Level;
use crdsmith_core::wording::count;

use self::outline::Outline;
use super::{ObjectCounts, Review};
use crate::diff::Change;
use crate::report::{Format, Report};

impl Review {
    /// With `expand`, text and Markdown fold nothing that has a place of its own.
    pub fn render(&self, format: Format, expand: bool) -> Result<String> {
        Ok(match format {
            Format::Text => text::render(self, &Outline::new(self, expand), expand),
            Format::Markdown => markdown::render(self, &Outline::new(self, expand)),
            Format::Json => json::render(self)?,
            Format::Github => {
                let notes = self.notes.iter().map(|note| note.finding.clone());
                let mut findings: Vec<_> =
                    self.changes.iter().map(Change::finding).chain(notes).collect();
                // GitHub shows only the first annotations of a job.
                findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
                Report::new(findings, "").render(format)?
            }
        })
    }

    /// "10 CRDs compared: 2 breaking, 1 risky, 30 safe".
    fn summary(&self) -> String {
        let accepted = self.changes.iter().filter(|change| change.is_accepted()).count();
        let at = |level| self.changes.iter().filter(|change| change.level == level).count();
        let counts = [
            (at(Level::Error), "breaking"),
            (at(Level::Warning), "risky"),
            (accepted, "accepted"),
            (at(Level::Info) - accepted, "safe"),
        ];
        let counts: Vec<_> = counts
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, word)| format!("{number} {word}"))
            .collect();
        let counts = if counts.is_empty() { "no changes".into() } else { counts.join(", ") };
        let objects = match self.objects {
            Some(ObjectCounts { checked: 0, .. }) => "; no object of these kinds was found".into(),
            Some(ObjectCounts { affected, checked }) => {
                format!("; {affected} of {} affected", count(checked, "object"))
            }
            None => String::new(),
        };
        format!("{} compared: {counts}{objects}", count(self.crds, "CRD"))
    }
}
