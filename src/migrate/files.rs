//! Migrates one file: reads it, edits it, validates the result, and stages or shows it.

use std::path::Path;

use anyhow::Result;
use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::document::rules::FILE_IS_TEMPLATE;
use crdsmith_core::document::{File, Object, Text};
use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::migration::rules::{MANIFEST_OUTDATED, TARGET_NEARLY_MATCHED};
use crdsmith_core::model::split_api_version;
use crdsmith_core::secret;
use crdsmith_core::wording::count;
use crdsmith_core::yaml::{Document, Encoding};

use super::kustomize::{Followed, FollowedFiles};
use super::route::Run;
use super::{editor, embedded, encrypted, patches, template, variables};
use crate::input::markdown::{self, is_markdown};
use crate::input::{is_stdin, passed_over, read_text};
use crate::write::Batch;

const WORK: &str = "objects to migrate";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Show,
    Check,
    Write,
}

pub struct Job<'a> {
    pub run: Run<'a>,
    pub mode: Mode,
    pub catalog: Option<&'a Catalog>,
    pub followed: &'a FollowedFiles,
    /// Whether to give back the new content, which only a proof needs.
    pub keeps_new: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// Objects that a target matched, and those of them that changed.
    pub matched: usize,
    pub changed: usize,
    pub is_template: bool,
    /// With `Mode::Show`, a unified diff.
    pub diff: Option<String>,
    /// With `Mode::Write`, the new file; for standard input, its bytes.
    pub staged: Batch,
    pub filtered: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

/// What the migrations make of a file, or of a block in one.
#[derive(Default)]
pub(super) struct Edited {
    pub findings: Vec<Finding>,
    pub matched: usize,
    pub changed: usize,
    /// `None` if it stays as it is.
    pub text: Option<String>,
    hunks: Option<String>,
}

impl Job<'_> {
    /// Fails only if the result cannot be staged.
    pub fn run(&self, path: &Path) -> Result<Outcome> {
        let only = |findings| Outcome { findings, ..Outcome::default() };
        let source = match read_text(path) {
            Ok(source) => source,
            Err(finding) => return Ok(only(vec![*finding])),
        };
        let as_template = || Outcome { is_template: true, ..only(self.template(&source)) };
        let followed = self.followed.get(path);
        let edited = if is_markdown(path) {
            self.markdown(&source)
        } else if source.text.contains("{{") && is_among_chart_templates(path) {
            // With its actions in quotes or comments, a template is valid YAML too.
            return Ok(as_template());
        } else {
            match source.documents() {
                Ok(documents) => self.yaml(&source, documents, followed, followed.is_some()),
                Err(finding) if finding.rule == &FILE_IS_TEMPLATE => return Ok(as_template()),
                Err(finding) => return Ok(only(vec![*finding])),
            }
        };
        let Edited { findings, matched, changed, text, hunks } = edited;
        let findings = findings.into_iter().map(|one| one.file(&source.path)).collect();
        let mut outcome = Outcome { matched, changed, ..only(findings) };
        let bytes = || source.encoding.encode(text.as_ref().unwrap_or(&source.text));
        match (self.mode, &text) {
            (Mode::Write, _) if is_stdin(path) => outcome.filtered = Some(bytes()),
            (_, None) => {}
            (Mode::Write, Some(_)) => outcome.staged.stage(path, &bytes())?,
            (Mode::Show, Some(new)) => {
                let hunks = hunks
                    .unwrap_or_else(|| editor::searched_hunks(&source.text, new, bom(&source)));
                let is_secret = followed.is_some_and(|followed| followed.is_secret);
                outcome.diff = Some(diff_header(&source) + &masked(hunks, &source, new, is_secret));
            }
            (Mode::Check, Some(new)) => outcome.findings.push(outdated(&source, new, changed)),
        }
        outcome.new = (self.keeps_new && text.is_some()).then(bytes);
        Ok(outcome)
    }

    fn template(&self, source: &Text) -> Vec<Finding> {
        let Run { migrations, direction, .. } = self.run;
        let is_values = !is_among_chart_templates(&source.path) && !source.text.contains("kind:");
        let reading = if is_values { template::values_lines } else { template::affected_lines };
        let lines = reading(&source.text, migrations, direction).into_iter();
        lines.map(|one| one.file(&source.path)).collect()
    }

    /// Says so if a file that was not asked for would change.
    pub fn mention(&self, path: &Path) -> Vec<Finding> {
        let Ok(source) = read_text(path) else { return Vec::new() };
        let job = Job { catalog: None, mode: Mode::Check, ..*self };
        let first_line = |edited: Edited| match &edited.text {
            Some(new) => Some(first_changed_line(&source.text, new)),
            None => edited.findings.iter().find(|finding| finding.is_error())?.line,
        };
        if is_markdown(path) {
            let line = first_line(job.markdown(&source));
            return Vec::from_iter(line.map(|line| markdown::passed_over(path, line, WORK)));
        }
        if source.text.contains("{{") && is_among_chart_templates(path) {
            return self.template(&source);
        }
        let is_for_values = self.run.migrations.iter().any(|one| one.target.is_any())
            && path.file_name().is_some_and(|name| name.to_string_lossy().contains("values"));
        let line = match (is_for_values || self.run.is_named_in(&source.text))
            .then(|| source.documents())
        {
            Some(Ok(documents)) => first_line(job.yaml(&source, documents, None, true)),
            Some(Err(_)) => self.template(&source).first().and_then(|finding| finding.line),
            None => None,
        };
        Vec::from_iter(line.map(|line| passed_over::finding(path, line, WORK)))
    }

    pub(super) fn yaml(
        &self,
        source: &Text,
        documents: Vec<Document>,
        followed: Option<&Followed>,
        is_partial: bool,
    ) -> Edited {
        let run = self.run;
        let only = |findings| Edited { findings, ..Edited::default() };
        let mut findings: Vec<_> = documents
            .iter()
            .enumerate()
            .filter_map(|(index, one)| {
                let new = followed.and_then(|followed| followed.documents.get(index));
                encrypted::check(one, new, run)
            })
            .collect();
        if has_errors(&findings) {
            return only(findings);
        }
        let edited = match followed {
            Some(followed) => {
                findings.extend(followed.findings.iter().cloned());
                followed.rewrite(&source.text, documents, run)
            }
            None => {
                findings
                    .extend(documents.iter().flat_map(|one| patches::affected_patches(one, run)));
                let overrides = run.charts.overrides(&source.path, &documents);
                let holds_no_values = run.charts.holds_no_values(&source.path);
                let scope = editor::Scope { holds_no_values, ..Default::default() };
                embedded::rewrite(&source.text, documents, scope, &overrides, run)
            }
        };
        let edited = match edited {
            Ok(edited) => edited,
            Err(refusals) => return only([findings, refusals].concat()),
        };
        let is_changed = edited.text != source.text;
        let hunks = (is_changed && self.mode == Mode::Show)
            .then(|| edited.hunks(&source.text, bom(source)));
        findings.extend(edited.findings);
        let changed = if is_changed { edited.changed } else { 0 };
        let text = edited.text.into_owned();
        let new = Text { path: source.path.clone(), text, encoding: source.encoding };
        let new = File { source: new, documents: edited.documents };
        findings.extend(self.near_misses(&new));
        if !is_partial {
            findings.extend(self.validate(&new, is_changed));
        }
        let text = is_changed.then_some(new.source.text);
        Edited { findings, matched: edited.matched, changed, text, hunks }
    }

    fn near_misses(&self, file: &File) -> Vec<Finding> {
        let near_miss = |object: Object<'_>| {
            let mut targets = self.run.migrations.iter().map(|migration| &migration.target);
            let is_unknown = variables::has_variable(&object.value["apiVersion"]);
            let may_be_any_kind = variables::has_variable(&object.value["kind"]);
            let (group, _) = split_api_version(object.api_version());
            let target = targets.find(|target| {
                let has_kind = target.kinds.iter().any(|kind| kind == object.kind());
                target.nearly_matches(object.value)
                    || (may_be_any_kind && target.group.as_deref() == Some(group))
                    || (is_unknown && has_kind && !target.matches(object.value, self.run.direction))
            })?;
            let message =
                format!("this {} is left alone; the migration is for {target}", object.kind());
            let finding = Finding::new(&TARGET_NEARLY_MATCHED, message).file(file.path());
            Some(finding.line(object.layout.line).help("check its `apiVersion` and `kind`"))
        };
        let bare_list = |object: Object<'_>| {
            let (group, _) = split_api_version(object.api_version());
            let kind = object.kind().strip_suffix("List")?;
            object.value["items"].get(0)?;
            let mut targets = self.run.migrations.iter().map(|migration| &migration.target);
            targets.find(|target| !target.is_any() && target.has_kind(group, kind))?;
            let message = format!("the items of this {kind}List are left alone; one has no `kind`");
            let finding = Finding::new(&TARGET_NEARLY_MATCHED, message).file(file.path());
            Some(finding.line(object.layout.line).help("give each its `apiVersion` and `kind`"))
        };
        let objects = file.objects().into_iter();
        objects.filter_map(|object| near_miss(object).or_else(|| bare_list(object))).collect()
    }

    /// What the API server would refuse or prune among the objects of the targets' kinds.
    fn validate(&self, file: &File, is_changed: bool) -> Vec<Finding> {
        let Some(catalog) = self.catalog else { return Vec::new() };
        let is_targeted = |object: &Object<'_>| {
            let (group, _) = split_api_version(object.api_version());
            self.run
                .migrations
                .iter()
                .any(|migration| migration.target.concerns(group, object.kind()))
        };
        let verdicts = (file.objects().into_iter().filter(is_targeted))
            .filter_map(|object| catalog.judge(object, file.path(), None));
        let mut findings: Vec<_> = verdicts.flat_map(|verdict| verdict.findings).collect();
        for finding in findings.iter_mut().filter(|_| is_changed) {
            finding.message.push_str(" (after migration; the line is that of the migrated text)");
        }
        findings
    }
}

fn is_among_chart_templates(path: &Path) -> bool {
    let holds_templates = |directory: &Path| {
        directory.ends_with("templates") && directory.with_file_name("Chart.yaml").is_file()
    };
    path.canonicalize().is_ok_and(|path| path.ancestors().any(holds_templates))
}

fn first_changed_line(old: &str, new: &str) -> usize {
    let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    (same + 1).min(old.lines().count())
}

fn outdated(old: &Text, new: &str, objects: usize) -> Finding {
    let message = format!("{} left to migrate", count(objects, "object"));
    Finding::new(&MANIFEST_OUTDATED, message)
        .file(&old.path)
        .line(first_changed_line(&old.text, new))
        .help("run the same command with --write in place of --check")
}

fn bom(text: &Text) -> &'static str {
    if text.encoding == Encoding::Utf8Bom { "\u{FEFF}" } else { "" }
}

/// The start of a diff that `git apply` and `patch -p1` take.
fn diff_header(old: &Text) -> String {
    let name = old.path.display().to_string();
    let name = name.trim_start_matches("./").trim_start_matches('/');
    // `patch` ends a name at the first space, unless a tab ends it.
    let end = if name.contains(' ') { "\t" } else { "" };
    format!("--- a/{name}{end}\n+++ b/{name}{end}\n")
}

/// The hunks without the values of Secrets. `is_secret` says that the whole file is about one.
fn masked(hunks: String, old: &Text, new: &str, is_secret: bool) -> String {
    if !is_secret && !secret::is_in_text(&old.text) {
        return hunks;
    }
    let mask = |text: &str| match is_markdown(&old.path) {
        _ if is_secret => secret::mask_lines(text),
        true => text.split_inclusive("```").map(secret::mask_text).collect(),
        false => secret::mask_text(text).into_owned(),
    };
    editor::masked_hunks(&hunks, &mask(&old.text), &mask(new))
}
