//! Renders each chart whose values change, before and after, with each of its values files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crdsmith_core::document::Text;
use crdsmith_core::finding::Finding;
use crdsmith_core::json::{Lists, Merge, differences, first_difference, merge};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Effect;
use crdsmith_core::migration::engine::tree;
use crdsmith_core::migration::rules::{VALUES_DIFFER, VALUES_UNPROVEN};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::chart::{Chart, defaults, read_values};
use super::render::{Copy, Rendered, committed_templates};
use super::{Below, is_values};
use crate::input::manifest_files;
use crate::migrate::proof::{Changed, Proof, difference, shown};
use crate::migrate::route::{Route, Run};

pub fn prove(
    changed: &Changed,
    is_excluded: &dyn Fn(&Path) -> bool,
    run: Run<'_>,
    kube: KubeVersion,
) -> Result<Proof> {
    let mut proof = Proof::default();
    let Some(route) = run.route(&Value::Null) else { return Ok(proof) };
    for chart in run.charts.outermost() {
        let overrides_it = |file: &PathBuf| {
            matches!(run.charts.below(file), Some(Below::Chart(it)) if it.directory == chart.directory)
                && is_values(&read_values(file))
        };
        let mut files = manifest_files(std::slice::from_ref(&chart.directory))?;
        files.retain(|file| is_named_like_values(file, chart) && !changed.contains_key(file));
        files.extend(changed.keys().cloned());
        files.retain(|file| overrides_it(file) && !is_excluded(&shown(file)));
        let is_own =
            |file: &PathBuf| file.starts_with(&chart.directory) && file.ends_with("values.yaml");
        let has_new_defaults = changed.keys().any(is_own);
        if !has_new_defaults {
            files.retain(|file| changed.contains_key(file));
        }
        if !has_new_defaults && files.is_empty() {
            continue;
        }
        let findings =
            check(chart, &files, has_new_defaults, changed, &route, kube).with_context(|| {
                format!("cannot copy the chart {} to render it", chart.directory.display())
            })?;
        proof.proven += usize::from(findings.is_empty());
        proof.findings.extend(findings);
    }
    Ok(proof)
}

fn is_named_like_values(file: &Path, chart: &Chart) -> bool {
    let name = file.strip_prefix(&chart.directory).unwrap_or(file);
    name.starts_with("ci") || name.to_string_lossy().contains("values")
}

fn check(
    chart: &Chart,
    overrides: &[PathBuf],
    has_new_defaults: bool,
    changed: &Changed,
    route: &Route<'_>,
    kube: KubeVersion,
) -> Result<Vec<Finding>> {
    let directory = &chart.directory;
    let committed = if has_new_defaults { committed_templates(directory) } else { Vec::new() };
    let as_committed =
        |file: &Path| committed.iter().find(|(it, _)| it == file).map(|(_, bytes)| &bytes[..]);
    let trial = Trial {
        chart,
        route,
        kube,
        old: Copy::of(directory, |_| None)?,
        new: Copy::of(directory, |file| changed.get(file).map(Vec::as_slice))?,
        committed: (!committed.is_empty())
            .then(|| Copy::of(directory, as_committed))
            .transpose()?,
    };
    let with_file = |file: &PathBuf| {
        let old = read_values(file);
        let new = changed.get(file).and_then(|bytes| {
            Text::from_bytes(file, bytes.clone()).ok()?.documents().ok()?.into_iter().next()
        });
        let finding = trial.compare(&old, new.as_ref().map_or(&old, |document| &document.value));
        finding.map(|finding| finding.file(shown(file)))
    };
    let outcomes: Vec<_> = overrides.par_iter().map(with_file).collect();
    let alone = if has_new_defaults { trial.compare(&json!({}), &json!({})) } else { None };
    // A chart with a required value renders only with an override.
    let counts =
        |finding: &Finding| finding.rule == &VALUES_DIFFER || outcomes.iter().all(Option::is_some);
    Ok(match alone.filter(counts) {
        Some(finding) => vec![finding.file(shown(&directory.join("values.yaml")))],
        None => outcomes.into_iter().flatten().collect(),
    })
}

struct Trial<'a> {
    chart: &'a Chart,
    route: &'a Route<'a>,
    kube: KubeVersion,
    old: Copy,
    new: Copy,
    /// The old values with the last commit's templates, if those have been edited since.
    committed: Option<Copy>,
}

impl Trial<'_> {
    /// `old` and `new` are an override before and after the migration.
    fn compare(&self, old: &Value, new: &Value) -> Option<Finding> {
        let laid_over = |mut values: Value, other: &Value| {
            merge(&mut values, other, Merge::Rfc7386);
            values
        };
        let all_old = laid_over(self.chart.defaults.clone(), old);
        let all_new = laid_over(defaults(&self.new.chart()).1, new);
        // If the chart was migrated earlier, its values conflict with an old override.
        let wanted = self.migrated(&all_old).or_else(|| self.migrated(&all_new));
        let (mut wanted, mut got) = (wanted.unwrap_or_default(), all_new.clone());
        // An override cannot take away a parent that a move empties in the chart's values.
        [&mut wanted, &mut got].into_iter().for_each(remove_empty_maps);
        if wanted != got {
            let path = first_difference(&wanted, &got);
            let message = format!("laid over one another, the values would be wrong at {path}");
            let help = "migrate a chart and all its values files in one run";
            return Some(Finding::new(&VALUES_DIFFER, message).help(help));
        }

        let (before, after) = (self.old.render(old, self.kube), self.new.render(new, self.kube));
        let after = match (&before, after) {
            (_, Ok(after)) => after,
            (Ok(_), Err(why)) => {
                return Some(differs(format!("this would no longer render: {why}")));
            }
            (Err(_), Err(why)) => {
                let message = format!("it is not proven that the chart renders as before: {why}");
                let help = "compare what it renders before and after, and accept this with \
                            --rule values-unproven=warning";
                return Some(Finding::new(&VALUES_UNPROVEN, message).help(help));
            }
        };
        let differs_from = |wanted: Rendered| match wanted {
            Ok(wanted) if wanted == after => None,
            Ok(wanted) => {
                let again = self.new.render(new, self.kube).unwrap_or_default();
                let [wanted, after] = [wanted, after.clone()].map(|it| steady(it, &after, &again));
                difference(wanted, after, &[])
            }
            Err(why) => Some(format!("it does not render with the old values: {why}")),
        };
        let effects = self.effects(&all_old);
        if let Some(Ok(committed)) = self.committed.as_ref().map(|it| it.render(old, self.kube)) {
            let difference = differs_from(Ok(committed));
            if difference.is_none() || !effects.adds_or_drops {
                return difference.map(differs);
            }
        }
        let difference = differs_from(before)?;
        if effects.is_in_place {
            return Some(differs(difference));
        }
        // Templates that follow the migration give the same whether or not the old paths are set.
        let mut both = new.clone();
        merge(&mut both, &effects.moved, Merge::Helm);
        if both == *new {
            None
        } else {
            differs_from(self.new.render(&both, self.kube)).map(differs)
        }
    }

    fn migrated(&self, values: &Value) -> Option<Value> {
        let mut values = values.clone();
        for root in &self.chart.roots {
            if let Some(part) = tree::get_mut(&mut values, root.segments()) {
                *part = self.route.migrated(part)?;
            }
        }
        Some(values)
    }

    fn effects(&self, values: &Value) -> Effects {
        let mut effects = Effects { moved: json!({}), ..Effects::default() };
        for root in &self.chart.roots {
            let Some(old) = tree::get(values, root.segments()) else { continue };
            for step in &self.route.steps {
                let direction = self.route.direction;
                let made = step.apply(&mut old.clone(), direction);
                let changes = made.map(|account| account.changes).unwrap_or_default();
                if step.destination().is_some() {
                    for (path, _) in step.input_path(direction).select(old) {
                        // helm replaces a list whole, so one with a moved value goes back whole.
                        let keys = path.segments().iter().take_while(|it| it.as_key().is_some());
                        let keys = &path.segments()[..keys.count()];
                        let value = tree::get(old, keys).cloned().unwrap_or_default();
                        if keys.len() == path.segments().len() {
                            drop(tree::put(&mut effects.moved, root.join(keys).segments(), value));
                        } else {
                            effects.is_in_place = true;
                        }
                    }
                } else if matches!(
                    step.effect(),
                    Effect::Drops | Effect::SetsField | Effect::AddsItem
                ) {
                    effects.adds_or_drops |= !changes.is_empty();
                } else {
                    effects.is_in_place |= !changes.is_empty();
                }
            }
        }
        effects
    }
}

/// What the steps do to some values.
#[derive(Default)]
struct Effects {
    /// The values that leave their paths, at those paths.
    moved: Value,
    /// Whether the rendering is meant to change.
    adds_or_drops: bool,
    /// Whether a value changes where it is, so that it cannot be given in both forms.
    is_in_place: bool,
}

fn differs(message: String) -> Finding {
    let help = "make the templates read the new paths and shapes, and leave that edit uncommitted \
                until the values are migrated. If the difference is meant, accept it with --rule \
                values-differ=warning";
    Finding::new(&VALUES_DIFFER, message).help(help)
}

fn remove_empty_maps(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.values_mut().for_each(remove_empty_maps);
        fields.retain(|_, inner| *inner != json!({}));
    }
}

/// Without what differs between two renderings of the same values, such as a random password.
fn steady(objects: Vec<Value>, once: &[Value], again: &[Value]) -> Vec<Value> {
    let (mut objects, once, again) = (Value::from(objects), Value::from(once), Value::from(again));
    for random in differences(&once, &again, Lists::ByIndex) {
        tree::get_mut(&mut objects, random.path.segments()).map(Value::take);
    }
    objects.as_array_mut().map(std::mem::take).unwrap_or_default()
}
