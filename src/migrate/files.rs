//! Migrates one file: reads it, edits it, validates the result, and stages or shows it.

use std::path::Path;

use anyhow::Result;
use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::document::rules::FILE_IS_TEMPLATE;
use crdsmith_core::document::{File, Object, Text};
use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::migration::rules::{MANIFEST_OUTDATED, TARGET_NEARLY_MATCHED};
use crdsmith_core::migration::{Direction, Migration};
use crdsmith_core::model::split_api_version;
use crdsmith_core::wording::count;
use crdsmith_core::yaml::Encoding;

use super::editor::{self, Rewritten};
use super::{patches, template};
use crate::input::{is_stdin, read_text};
use crate::write::Batch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Show,
    Check,
    Write,
}

pub struct Job<'a> {
    /// In the order in which they run.
    pub migrations: &'a [Migration],
    pub direction: Direction,
    pub mode: Mode,
    pub catalog: Option<&'a Catalog>,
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
}

impl Job<'_> {
    /// Fails only if the result cannot be staged.
    pub fn run(&self, path: &Path) -> Result<Outcome> {
        let only = |findings| Outcome { findings, ..Outcome::default() };
        let source = match read_text(path) {
            Ok(source) => source,
            Err(finding) => return Ok(only(vec![*finding])),
        };
        let in_file =
            |found: Vec<Finding>| found.into_iter().map(|one| one.file(&source.path)).collect();
        let as_template = || {
            let lines = template::affected_lines(&source.text, self.migrations, self.direction);
            Outcome { is_template: true, ..only(in_file(lines)) }
        };
        // With its actions in quotes or comments, a template is valid YAML too.
        if source.text.contains("{{") && is_among_chart_templates(path) {
            return Ok(as_template());
        }
        let documents = match source.documents() {
            Ok(documents) => documents,
            Err(finding) if finding.rule == &FILE_IS_TEMPLATE => return Ok(as_template()),
            Err(finding) => return Ok(only(vec![*finding])),
        };
        let mut findings = patches::affected_patches(&documents, self.migrations, self.direction);
        let edited = match editor::rewrite(&source.text, documents, self.migrations, self.direction)
        {
            Ok(edited) => edited,
            Err(refusals) => return Ok(only(in_file(refusals))),
        };
        let is_shown = self.mode == Mode::Show && edited.text != source.text;
        let diff = is_shown.then(|| unified_diff(&source, &edited));
        findings.extend(edited.warnings);
        let (matched, changed) = (edited.matched, edited.changed);
        let mut outcome = Outcome { matched, changed, diff, ..only(in_file(findings)) };
        let new = Text {
            path: source.path.clone(),
            text: edited.text.into_owned(),
            encoding: source.encoding,
        };
        let new = File { source: new, documents: edited.documents };
        outcome.findings.extend(self.near_misses(&new));
        outcome.findings.extend(self.validate(&new, changed > 0));

        let bytes = || source.encoding.encode(&new.source.text);
        match self.mode {
            Mode::Write if has_errors(&outcome.findings) => {}
            Mode::Write if is_stdin(path) => outcome.filtered = Some(bytes()),
            _ if new.source.text == source.text => {}
            Mode::Write => outcome.staged.stage(path, &bytes())?,
            Mode::Show => {}
            Mode::Check => outcome.findings.push(outdated(&source, &new.source.text, changed)),
        }
        Ok(outcome)
    }

    fn near_misses(&self, file: &File) -> Vec<Finding> {
        let near_miss = |object: Object<'_>| {
            let mut targets = self.migrations.iter().map(|migration| &migration.target);
            let target = targets.find(|target| target.nearly_matches(object.value))?;
            let message =
                format!("this {} is left alone; the migration is for {target}", object.kind());
            let finding = Finding::new(&TARGET_NEARLY_MATCHED, message).file(file.path());
            Some(finding.line(object.layout.line).help("check its `apiVersion` and `kind`"))
        };
        let bare_list = |object: Object<'_>| {
            let (group, _) = split_api_version(object.api_version());
            let kind = object.kind().strip_suffix("List")?;
            object.value["items"].get(0)?;
            let mut targets = self.migrations.iter().map(|migration| &migration.target);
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
            self.migrations.iter().any(|migration| migration.target.concerns(group, object.kind()))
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

fn outdated(old: &Text, new: &str, objects: usize) -> Finding {
    let same = old.text.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let message = format!("{} left to migrate", count(objects, "object"));
    Finding::new(&MANIFEST_OUTDATED, message)
        .file(&old.path)
        .line((same + 1).min(old.text.lines().count()))
        .help("run the same command with --write in place of --check")
}

/// A diff that `git apply` and `patch -p1` take.
fn unified_diff(old: &Text, new: &Rewritten<'_>) -> String {
    let bom = if old.encoding == Encoding::Utf8Bom { "\u{FEFF}" } else { "" };
    let name = old.path.display().to_string();
    let name = name.trim_start_matches("./").trim_start_matches('/');
    // `patch` ends a name at the first space, unless a tab ends it.
    let end = if name.contains(' ') { "\t" } else { "" };
    format!("--- a/{name}{end}\n+++ b/{name}{end}\n{}", new.hunks(&old.text, bom))
}
