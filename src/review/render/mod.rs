//! A review as text, Markdown, JSON, annotations or a page.

mod github;
mod html;
mod json;
mod markdown;
mod outline;
mod places;
mod text;
mod tree;
mod witness;

use anyhow::Result;
use crdsmith_core::wording::count;
use crdsmith_diff::Change;
use crdsmith_diff::new_api::NewField;

use self::outline::{Group, Outline};
use super::{ObjectCounts, Review};
use crate::report::{Format, Report};

impl Review<'_> {
    /// With `expand`, text and Markdown fold nothing that has a place of its own.
    pub fn render(&self, format: Format, expand: bool) -> Result<String> {
        if format == Format::Json {
            return Ok(json::render(self)?);
        }
        let outline = Outline::new(&self.changes, false);
        let summary = self.summary(|group| match group {
            Group::New => 0,
            Group::Safe => outline.count(Group::New) + outline.count(Group::Safe),
            _ => outline.count(group),
        });
        let expanded = expand.then(|| Outline::new(&self.changes, true));
        let shown = expanded.as_ref().unwrap_or(&outline);
        Ok(match format {
            Format::Markdown => markdown::render(self, shown, &summary, expand),
            Format::Github => {
                Report::new(github::annotations(self, &outline), "").render(format)?
            }
            Format::Html => html::render(self, &outline, expand),
            Format::Text | Format::Json => text::render(self, shown, &summary, expand),
        })
    }

    /// "10 CRDs compared: 2 breaking, 1 risky, 30 safe", which counts causes.
    fn summary(&self, causes: impl Fn(Group) -> usize) -> String {
        let counts = Group::ALL.into_iter().filter_map(|group| {
            let number = causes(group);
            (number > 0).then(|| format!("{number} {}", group.word()))
        });
        let counts: Vec<_> = counts.collect();
        let counts = if counts.is_empty() { "no changes".into() } else { counts.join(", ") };
        let objects = match self.objects {
            Some(ObjectCounts { checked: 0, .. }) => "; no object of these kinds was found".into(),
            Some(ObjectCounts { affected, checked }) => {
                format!("; {affected} of {} affected", count(checked, "object"))
            }
            None => String::new(),
        };
        format!("{} compared: {counts}{objects}", self.extent())
    }

    fn extent(&self) -> String {
        match self.sides.crd_count() {
            0 => "Roles and webhooks".into(),
            crds => count(crds, "CRD"),
        }
    }

    /// "from OLD to NEW", with each side's label as `name` writes it.
    fn sides_line(&self, name: impl Fn(&str) -> String) -> String {
        let released = self
            .sides
            .released
            .as_ref()
            .map(|side| format!(", with {} as the release", name(&side.label)));
        format!(
            "{} to {}{}",
            name(&self.sides.old.label),
            name(&self.sides.new.label),
            released.unwrap_or_default()
        )
    }
}

/// One line for each field that a change adds, unless the change's message says it all.
fn field_lines(change: &Change) -> impl Iterator<Item = String> {
    change.fields.iter().filter_map(|field| {
        let line = |facts: Vec<String>| {
            let parts = [facts.join(", "), description_line(field)];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" – ")
        };
        let type_name = Some(field.type_name.clone());
        if field.path.is_root() {
            let facts = type_name
                .filter(|_| field.has_type_detail)
                .into_iter()
                .chain(field.constraints.clone());
            return Some(line(facts.collect())).filter(|line| !line.is_empty());
        }
        Some(format!(
            "{}: {}",
            field.name(),
            line(type_name.into_iter().chain(field.terms()).collect())
        ))
    })
}

fn description_line(field: &NewField) -> String {
    field
        .description
        .as_deref()
        .unwrap_or_default()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}
