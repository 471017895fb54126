//! Migrates one file: reads it, edits it, validates the result, and stages or shows it.

use std::path::Path;

use anyhow::Result;
use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::document::Text;
use crdsmith_core::document::rules::FILE_IS_TEMPLATE;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::MANIFEST_OUTDATED;
use crdsmith_core::wording::count;
use crdsmith_core::yaml::Encoding;

use super::diff::Diff;
use super::kustomize::{Followed, FollowedFiles};
use super::manifest::{Edited, Origin};
use super::route::Run;
use super::template;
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
    pub diff: Option<Diff>,
    /// With `Mode::Write`, the new file; for standard input, its bytes.
    pub staged: Batch,
    pub filtered: Option<Vec<u8>>,
    /// With `keeps_new`, unless the diff holds it.
    pub new: Option<Vec<u8>>,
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
            match self.yaml(&source, followed) {
                Ok(edited) => edited,
                Err(finding) if finding.rule == &FILE_IS_TEMPLATE => return Ok(as_template()),
                Err(finding) => return Ok(only(vec![*finding])),
            }
        };
        let Edited { findings, matched, changed, text, kept } = edited;
        let findings = findings.into_iter().map(|(_, one)| one.file(&source.path)).collect();
        let mut outcome = Outcome { matched, changed, ..only(findings) };
        let (keeps_new, encoding) = (self.keeps_new, source.encoding);
        match (self.mode, text) {
            (Mode::Write, text) if is_stdin(path) => {
                outcome.filtered = Some(encoded(text.unwrap_or(source.text), encoding));
            }
            (_, None) => {}
            (Mode::Write, Some(new)) => {
                drop(source);
                let bytes = encoded(new, encoding);
                outcome.staged.stage(path, &bytes)?;
                outcome.new = keeps_new.then_some(bytes);
            }
            (Mode::Show, Some(new)) => {
                let is_secret = followed.is_some_and(|followed| followed.is_secret);
                outcome.diff = Some(Diff::of(source, new, &kept, is_secret));
            }
            (Mode::Check, Some(new)) => {
                outcome.findings.push(outdated(&source, &new, changed));
                outcome.new = keeps_new.then(|| encoded(new, encoding));
            }
        }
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
        let job = Job { catalog: None, mode: Mode::Check, keeps_new: false, ..*self };
        let first_line = |edited: Edited| match &edited.text {
            Some(new) => Some(first_changed_line(&source.text, new)),
            None => edited.findings.iter().find(|(_, one)| one.is_error())?.1.line,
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
            .then(|| job.yaml(&source, None))
        {
            Some(Ok(edited)) => first_line(edited),
            Some(Err(_)) => self.template(&source).first().and_then(|finding| finding.line),
            None => None,
        };
        Vec::from_iter(line.map(|line| passed_over::finding(path, line, WORK)))
    }

    fn yaml(&self, source: &Text, followed: Option<&Followed>) -> Result<Edited, Box<Finding>> {
        if followed.is_none()
            && let Some(edited) = self.in_pieces(source, self.piece_bytes())
        {
            return Ok(edited.explained());
        }
        source.check_if_large()?;
        let origin = followed.map_or(Origin::Whole, Origin::Followed);
        let documents = source.documents()?;
        source.check_lists(&documents)?;
        Ok(self.edit(source, documents, origin).explained())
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

/// Plain UTF-8 takes no copy.
pub(super) fn encoded(text: String, encoding: Encoding) -> Vec<u8> {
    if encoding.is_plain() { text.into_bytes() } else { encoding.encode(&text) }
}
