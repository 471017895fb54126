//! Old paths that no kustomization on disk names: the patches and ignore lists of Flux and Argo
//! CD, Helm parameters, Kyverno rules, and the field paths of a Crossplane composition.

mod partial;
mod selector;
mod tools;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::PATCH_AFFECTED;
use crdsmith_core::migration::{Migration, Step};
use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml::{self, Document};
use serde_json::Value;

use self::partial::is_operation;
pub use self::partial::{Partial, output_path};
use self::selector::{may_select, names_old_version};
use super::route::Run;
use super::search;

/// Where Helm values stand in the objects that patches are written for.
const VALUES: [&[&str]; 2] = [&["spec", "values"], &["spec", "source", "helm", "valuesObject"]];
/// The fields that pick objects by their version.
const SELECTORS: [&str; 5] =
    ["target", "targetRef", "scaleTargetRef", "healthChecks", "healthCheckExprs"];

pub fn affected_patches(document: &Document, run: Run<'_>) -> Vec<Finding> {
    in_document(document, &Value::Null, run)
}

/// The patches and ignore lists that a patch gives to a Flux or Argo CD object.
pub fn within_patch(patch: &Document, run: Run<'_>) -> Vec<Finding> {
    let mut findings = affected_patches(patch, run);
    // A path of one step is that of one of the patch's own operations.
    findings.retain(|one| one.path.as_ref().is_some_and(|path| path.segments().len() > 1));
    findings
}

/// `context` picks the objects that an entry without a selector is for.
fn in_document(document: &Document, context: &Value, run: Run<'_>) -> Vec<Finding> {
    let mut search = Search { document, run, findings: Vec::new() };
    search::walk(&document.value, |keys, value| {
        let (at, field) = (|| search::path(keys), search::field(keys));
        match value {
            Value::Array(items) if field != "patch" && items.iter().any(is_operation) => {
                search.patch(&at(), value, context);
            }
            Value::String(_) | Value::Object(_) if field == "patchesStrategicMerge" => {
                search.patch(&at(), value, &Value::Null);
                return false;
            }
            Value::String(text)
                if text.contains("jsonPointers:") || text.contains("jqPathExpressions:") =>
            {
                search.customization(&at(), field, text, context);
            }
            Value::Object(entry) => {
                if SELECTORS.contains(&field) && names_old_version(value, run) {
                    search.report(&at(), None, "selector", &"toVersion");
                }
                for (key, inner) in entry {
                    search.field(|| at().key(key), [field, key], value, inner, context);
                }
            }
            _ => {}
        }
        // A schema may have fields of any name.
        field != "openAPIV3Schema"
    });
    search.findings.sort_by_key(|finding| finding.line);
    search.findings
}

struct Search<'a> {
    document: &'a Document,
    run: Run<'a>,
    findings: Vec<Finding>,
}

impl<'a> Search<'a> {
    /// `value` is under `key` in `entry`, which is under `field`.
    fn field(
        &mut self,
        at: impl Fn() -> FieldPath,
        [field, key]: [&str; 2],
        entry: &Value,
        value: &Value,
        context: &Value,
    ) {
        let selector = || {
            let own = Some(entry).filter(|entry| entry["kind"].is_string());
            entry.get("target").or(own).unwrap_or(context)
        };
        match (field, key) {
            (_, "patch") => self.patch(&at(), value, selector()),
            (_, "jsonPointers" | "jqPathExpressions") | ("ignore", "paths") => {
                self.ignore_list(&at(), value, selector());
            }
            ("parameters" | "fileParameters" | "set", "name") | ("valuesFrom", "targetPath") => {
                let Some(name) = value.as_str() else { return };
                self.parameter(&at(), name, &entry["value"]);
            }
            ("spec", "set") => {
                for (name, value) in value.as_object().into_iter().flatten() {
                    self.parameter(&at().key(name), name, value);
                }
            }
            ("spec", "location") if entry["applyTo"].is_array() => self.assignment(&at(), entry),
            ("generate", "data") => self.patch(&at(), value, entry),
            ("rules", "mutate") => self.mutation(&at(), &entry["match"], value),
            ("resources", "patches") => self.composition(&at(), &entry["base"], value),
            _ => {}
        }
    }

    fn steps<F: Fn(&Migration) -> bool>(
        &self,
        is_for: F,
    ) -> impl Iterator<Item = &'a Step> + use<'a, F> {
        self.run.migrations.iter().filter(move |one| is_for(one)).flat_map(|one| &one.steps)
    }

    fn steps_for(&self, selector: &Value) -> Vec<&'a Step> {
        self.steps(|one| may_select(selector, one, self.run.direction)).collect()
    }

    /// A Helm value that is set by its path, as with `--set`.
    fn parameter(&mut self, at: &FieldPath, name: &str, value: &Value) {
        let set = Partial::at_path(name, value.clone());
        let mut steps = self.steps(|one| one.target.is_any());
        if let Some(step) = steps.find(|step| set.is_outdated(step, self.run.direction)) {
            self.report(at, None, "Helm parameter", step);
        }
    }

    /// A patch of either sort, as text or as a value.
    fn patch(&mut self, at: &FieldPath, patch: &Value, target: &Value) {
        let inline = patch.as_str().and_then(|text| yaml::read(text).ok());
        if inline.is_none() && patch.is_string() {
            return self.unread_patch(at, patch.as_str().unwrap_or_default(), target);
        }
        for inner in inline.iter().flatten() {
            self.adopt(at, within_patch(inner, self.run));
        }
        let patches = inline.iter().flatten().map(|one| (&one.value, Some(&one.layout)));
        for (patch, layout) in patches.chain(inline.is_none().then_some((patch, None))) {
            let is_targeted = target.is_object() || patch.is_array();
            if !is_targeted && !patch["kind"].is_string() {
                continue;
            }
            let steps = self.steps_for(if is_targeted { target } else { patch });
            let (all, root) = (Partial::all_of(patch), FieldPath::root());
            let operations = patch.as_array().into_iter().flatten().enumerate();
            let parts = operations.map(|(index, operation)| (root.index(index), operation));
            for (path, part) in parts.chain(patch.is_object().then_some((root.clone(), patch))) {
                let partials = Partial::all_of(part);
                let Some(step) = partials.iter().find_map(|one| self.at_odds(one, &all, &steps))
                else {
                    if !is_targeted && names_old_version(patch, self.run) {
                        self.report(at, layout.map(|it| it.line), "patch", &"toVersion");
                    }
                    continue;
                };
                let old = step.input_path(self.run.direction);
                let path = if patch.is_object() { old } else { &path };
                match layout {
                    Some(layout) => self.report(at, Some(layout.line_of(path)), "patch", step),
                    None => self.report(&at.join(path.segments()), None, "patch", step),
                }
            }
        }
    }

    /// A patch with template actions in it is judged by the last key of each path.
    fn unread_patch(&mut self, at: &FieldPath, text: &str, target: &Value) {
        let is_named = |step: &&Step| {
            let key = step.input_path(self.run.direction).last_key();
            key.is_some_and(|key| text.contains(key))
        };
        if let Some(step) = self.steps_for(target).into_iter().find(is_named) {
            self.report(at, None, "patch, which is not YAML,", step);
        }
    }

    /// The first of `steps`, or of the steps for Helm values, that `one` is not written for. `all`
    /// is the whole patch.
    fn at_odds(&self, one: &Partial, all: &[Partial], steps: &[&'a Step]) -> Option<&'a Step> {
        let direction = self.run.direction;
        let is_at_odds = |step: &Step, root: &[&str]| {
            let has = |to| all.iter().filter_map(|other| other.below(root)).any(|it| it.has(to));
            one.below(root).is_some_and(|one| {
                one.is_outdated(step, direction)
                    || (one.erases_parent(step, direction)
                        && !output_path(step, direction).is_some_and(has))
            })
        };
        let mut for_values = self.steps(|one| one.target.is_any());
        (steps.iter().copied().find(|step| is_at_odds(step, &[])))
            .or_else(|| for_values.find(|step| VALUES.iter().any(|root| is_at_odds(step, root))))
    }

    /// While both paths are in use a list needs both, so an old path may stay beside the new one.
    fn ignore_list(&mut self, at: &FieldPath, list: &Value, selector: &Value) {
        let paths =
            list.as_array().into_iter().flatten().map(|path| path.as_str().unwrap_or_default());
        let all: Vec<_> = paths.map(|path| Partial::at_path(path, Value::Null)).collect();
        let direction = self.run.direction;
        let mut steps = self.steps_for(selector);
        steps.retain(|step| {
            !output_path(step, direction).is_some_and(|to| all.iter().any(|it| it.has(to)))
        });
        for (index, one) in all.iter().enumerate() {
            if let Some(step) = self.at_odds(one, &all, &steps) {
                self.report(&at.index(index), None, "ignored path", step);
            }
        }
    }

    /// Takes over the findings about the text at `at`.
    fn adopt(&mut self, at: &FieldPath, findings: Vec<Finding>) {
        self.findings.extend(findings.into_iter().map(|finding| {
            let line = search::line_within(&self.document.layout, at, finding.line);
            finding.line(line).path(at.clone())
        }));
    }

    /// `line` is that in the text at `path`.
    fn report(
        &mut self,
        path: &FieldPath,
        line: Option<usize>,
        what: &str,
        step: &dyn std::fmt::Display,
    ) {
        let finding = Finding::new(&PATCH_AFFECTED, format!("this {what} is affected by `{step}`"));
        let line = search::line_within(&self.document.layout, path, line);
        let help =
            "change it by hand; what names a parent of the old path has to name the new path too";
        self.findings.push(finding.line(line).path(path.clone()).help(help));
    }
}
