//! Helm values, for a migration with `target: any`: where they stand, and what they override.

mod chart;
mod holders;
mod prove;
mod render;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crdsmith_core::finding::Finding;
use crdsmith_core::json::{Lists, differences};
use crdsmith_core::migration::engine::tree;
use crdsmith_core::migration::rules::PATCH_AFFECTED;
use crdsmith_core::migration::{Migration, Step};
use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml::Document;
use serde_json::Value;

use self::chart::{Chart, read_values};
pub use self::prove::prove;
use super::editor::Location;
use super::kustomize::merge_patch;
use super::patches::{Partial, output_path};
use super::route::Run;
use super::search;

/// The charts whose values a run migrates.
#[derive(Default)]
pub struct Charts {
    /// Whether there is a migration for any document.
    is_wanted: bool,
    /// Subcharts and their parents too.
    all: Vec<Chart>,
    /// The keys of ConfigMaps and Secrets that a HelmRelease reads values from.
    values_keys: BTreeSet<String>,
}

/// Values that are laid over a chart's. They may be text.
pub struct Override<'a> {
    pub location: Location,
    below: Below<'a>,
}

#[derive(Clone)]
enum Below<'a> {
    Unknown,
    File(Value),
    Chart(&'a Chart),
    /// The chart's own values.yaml overrides only its subcharts.
    Subcharts(&'a Chart),
}

/// The part of an override that is for one chart or subchart.
pub struct Part<'a> {
    pub location: Location,
    base: Option<&'a Value>,
}

/// A value to put at a path, or none to take away.
pub type Correction = (FieldPath, Option<Value>);

impl Charts {
    pub fn of(files: &[PathBuf], migrations: &[Migration]) -> Self {
        if !migrations.iter().any(|one| one.target.is_any()) {
            return Self::default();
        }
        Self {
            is_wanted: true,
            all: chart::around(files),
            values_keys: holders::values_keys(files),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The innermost chart that holds the file.
    fn holding(&self, file: &Path) -> Option<&Chart> {
        let around = self.all.iter().filter(|chart| file.starts_with(&chart.directory));
        around.max_by_key(|chart| &chart.directory)
    }

    fn outermost(&self) -> impl Iterator<Item = &Chart> {
        self.all.iter().filter(|chart| !chart.is_subchart)
    }

    fn only(&self) -> Option<&Chart> {
        self.outermost().next().filter(|_| self.outermost().count() == 1)
    }

    /// Whether the file is a part of a chart that has nothing to do with values.
    pub fn holds_no_values(&self, file: &Path) -> bool {
        let file = if self.is_empty() { None } else { file.canonicalize().ok() };
        file.is_some_and(|file| {
            self.holding(&file).is_some_and(|chart| !chart.may_hold_values(&file))
        })
    }

    pub fn overrides(&self, file: &Path, documents: &[Document]) -> Vec<Override<'_>> {
        let mut found = self.overrides_within(documents);
        let has_values = self.is_wanted && documents.iter().any(|one| is_values(&one.value));
        let file = has_values.then(|| file.canonicalize().ok()).flatten();
        let Some(below) = file.and_then(|file| self.below(&file)) else { return found };
        for (document, _) in documents.iter().enumerate().filter(|(_, one)| is_values(&one.value)) {
            let location = Location { document, path: FieldPath::root() };
            found.push(Override { location, below: below.clone() });
        }
        found
    }

    /// What a values file overrides. `None` if it stands by itself.
    fn below(&self, file: &Path) -> Option<Below<'_>> {
        let defaults = file.with_file_name("values.yaml");
        match self.holding(file) {
            Some(chart) if !chart.may_hold_values(file) => None,
            Some(chart) if file == chart.directory.join("values.yaml") => {
                Some(Below::Subcharts(chart))
            }
            Some(chart) => Some(Below::Chart(chart)),
            None if file != defaults && defaults.is_file() => {
                Some(Below::File(read_values(&defaults)))
            }
            None => {
                let is_named_so = file.file_name()?.to_string_lossy().contains("values");
                let unknown = (is_named_so && file != defaults).then_some(Below::Unknown);
                self.only().map(Below::Chart).or(unknown)
            }
        }
    }

    /// The values inside the documents of tools that install charts, and inside ConfigMaps.
    pub fn overrides_within(&self, documents: &[Document]) -> Vec<Override<'_>> {
        let mut found = Vec::new();
        for (document, read) in documents.iter().enumerate().filter(|_| self.is_wanted) {
            search::walk(&read.value, |keys, holder| {
                let (places, chart) = holders::places(keys, holder, &self.values_keys);
                for place in places {
                    if tree::get(holder, place.segments()).is_some()
                        && let Some(below) = self.named(chart.as_str())
                    {
                        let path = search::path(keys).join(place.segments());
                        found.push(Override { location: Location { document, path }, below });
                    }
                }
                true
            });
        }
        found
    }

    /// What a release of this chart overrides. `None` if the run is about other charts.
    fn named(&self, chart: Option<&str>) -> Option<Below<'_>> {
        let name = chart.and_then(|path| Path::new(path).file_name()?.to_str());
        match name.filter(|name| !self.all.is_empty() && !name.contains(['{', '$'])) {
            Some(name) => self.all.iter().find(|chart| chart.is_named(name)).map(Below::Chart),
            None => Some(self.only().map_or(Below::Unknown, Below::Chart)),
        }
    }
}

fn is_values(document: &Value) -> bool {
    document.is_object() && !(document["apiVersion"].is_string() && document["kind"].is_string())
}

impl Override<'_> {
    /// This one, as a document of its own text.
    pub fn as_document(&self, document: usize) -> Self {
        Self { location: Location { document, path: FieldPath::root() }, below: self.below.clone() }
    }

    /// None if the override is text.
    pub fn parts(&self, documents: &[Document]) -> Vec<Part<'_>> {
        let part = |root: &FieldPath, base| Part {
            location: Location { path: self.location.path.join(root.segments()), ..self.location },
            base,
        };
        let mut parts = Vec::new();
        match &self.below {
            Below::Unknown => parts.push(part(&FieldPath::root(), None)),
            Below::File(base) => parts.push(part(&FieldPath::root(), Some(base))),
            Below::Chart(chart) => {
                for root in &chart.roots {
                    parts.push(part(root, tree::get(&chart.defaults, root.segments())));
                }
            }
            Below::Subcharts(chart) => {
                for root in chart.roots.iter().filter(|root| !root.is_root()) {
                    parts.push(part(root, tree::get(&chart.inherited, root.segments())));
                }
            }
        }
        let document = &documents[self.location.document].value;
        parts.retain(|part| {
            tree::get(document, part.location.path.segments()).is_some_and(Value::is_object)
        });
        parts
    }
}

impl Part<'_> {
    /// What has to change beyond the steps, so that these values still give the migrated result
    /// when they are laid over the migrated chart's.
    pub fn corrections(
        &self,
        values: &Value,
        run: Run<'_>,
    ) -> Result<Vec<Correction>, Box<Finding>> {
        let Some(route) = run.route(&Value::Null) else { return Ok(Vec::new()) };
        let Some(base) = self.base else {
            let one = Partial::of(values.clone());
            let is_missed = |step: &&&Step| {
                one.erases_parent(step, run.direction)
                    && !output_path(step, run.direction).is_some_and(|to| one.has(to))
            };
            let Some(step) = route.steps.iter().find(is_missed) else { return Ok(Vec::new()) };
            let message =
                format!("a null in these values deletes a value that `{step}` takes along");
            let help = "set the new path to null too, or migrate the chart in the same run";
            return Err(Finding::new(&PATCH_AFFECTED, message).help(help).into());
        };
        // The editor reports a conflict.
        let Ok((stepped, followed)) = route.apply_to_override(values).and_then(|stepped| {
            Ok((stepped, merge_patch::follow(values, &mut [&mut base.clone()], &route)?))
        }) else {
            return Ok(Vec::new());
        };
        let found = differences(&stepped, &followed, Lists::AsEdits).into_iter();
        Ok(found.map(|one| (one.path, one.new.cloned())).collect())
    }
}
