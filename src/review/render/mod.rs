//! A review as text, Markdown, JSON or annotations.

mod markdown;
mod outline;
mod places;
mod text;
mod tree;

use anyhow::Result;
use crdsmith_core::finding::Level;
use crdsmith_core::wording::count;

use self::outline::Outline;
use super::Review;
use crate::report::{Format, Report};

impl Review {
    /// With `expand`, text and Markdown fold nothing that has a place of its own.
    pub fn render(&self, format: Format, expand: bool) -> Result<String> {
        let mut findings = match format {
            Format::Text => {
                return Ok(text::render(self, &Outline::new(&self.findings, expand), expand));
            }
            Format::Markdown => {
                return Ok(markdown::render(self, &Outline::new(&self.findings, expand)));
            }
            Format::Json | Format::Github => self.findings.clone(),
        };
        // GitHub shows only the first annotations of a job.
        if format == Format::Github {
            findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
        }
        let [old, new] = self.sides.clone();
        let mut report = Report::new(findings, "").with("old", old).with("new", new);
        if let Some((affected, checked)) = self.objects {
            report = report
                .with("objects", serde_json::json!({"checked": checked, "affected": affected}));
        }
        report.render(format)
    }

    /// "10 CRDs compared: 2 breaking, 1 risky, 30 safe".
    fn summary(&self) -> String {
        let changes = || self.findings.iter().filter(|finding| outline::is_change(finding));
        let accepted = changes().filter(|finding| outline::is_accepted(finding)).count();
        let at = |level| changes().filter(|finding| finding.level == level).count();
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
            Some((_, 0)) => "; no object of these kinds was found".into(),
            Some((affected, checked)) => {
                format!("; {affected} of {} affected", count(checked, "object"))
            }
            None => String::new(),
        };
        format!("{} compared: {counts}{objects}", count(self.crds, "CRD"))
    }
}
