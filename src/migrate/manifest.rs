//! Migrates one YAML text, and validates the result.

use crdsmith_core::document::{File, Object, Text};
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::TARGET_NEARLY_MATCHED;
use crdsmith_core::model::split_api_version;
use crdsmith_core::yaml::Document;

use super::editor::{Habits, Kept, Scope};
use super::files::Job;
use super::kustomize::Followed;
use super::stage::{Stage, Staged};
use super::{embedded, encrypted, patches, variables};

/// What a text is.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Whole,
    Piece(Habits<'a>),
    /// A Markdown block that shows only a part of an object.
    Fragment,
    /// A kustomization, or a patch that one names.
    Followed(&'a Followed),
}

/// What the migrations make of a file, or of a block or piece of one.
#[derive(Default)]
pub(super) struct Edited {
    pub findings: Vec<Staged>,
    pub matched: usize,
    pub changed: usize,
    /// `None` if it stays as it is.
    pub text: Option<String>,
    pub kept: Vec<Kept>,
}

impl Edited {
    /// Says which findings are about a text that the user has not seen.
    pub fn explained(mut self) -> Self {
        for (stage, finding) in &mut self.findings {
            if *stage == Stage::Validation && self.text.is_some() {
                finding.message += " (after migration; the line is that of the migrated text)";
            }
        }
        self
    }
}

impl Job<'_> {
    pub(super) fn edit(
        &self,
        source: &Text,
        documents: Vec<Document>,
        origin: Origin<'_>,
    ) -> Edited {
        let run = self.run;
        let only = |findings| Edited { findings, ..Edited::default() };
        let (followed, habits) = match origin {
            Origin::Followed(followed) => (Some(followed), None),
            Origin::Piece(habits) => (None, Some(habits)),
            Origin::Whole | Origin::Fragment => (None, None),
        };
        let encrypted = documents.iter().enumerate().filter_map(|(index, one)| {
            encrypted::check(one, followed.and_then(|followed| followed.documents.get(index)), run)
        });
        let mut findings: Vec<_> = Stage::Encryption.of(encrypted).collect();
        if !findings.is_empty() {
            return only(findings);
        }
        if !matches!(origin, Origin::Fragment) {
            findings.extend(Stage::RepeatedKeys.of(source.repeated_keys(&documents)));
        }
        let edited = match followed {
            Some(followed) => {
                findings.extend(Stage::Patches.of(followed.findings.iter().cloned()));
                followed.rewrite(&source.text, documents, run)
            }
            None => {
                let affected = documents.iter().flat_map(|one| patches::affected_patches(one, run));
                findings.extend(Stage::Patches.of(affected));
                let overrides = run.charts.overrides(&source.path, &documents);
                let holds_no_values = run.charts.holds_no_values(&source.path);
                let scope = Scope { holds_no_values, habits, ..Scope::default() };
                embedded::rewrite(&source.text, documents, scope, &overrides, run)
            }
        };
        let edited = match edited {
            Ok(edited) => edited,
            Err(refusals) => {
                findings.extend(Stage::Refusal.of(refusals));
                return only(findings);
            }
        };
        let is_changed = edited.text != source.text;
        findings.extend(edited.findings);
        let changed = if is_changed { edited.changed } else { 0 };
        let new = File {
            source: source.with_text(edited.text.into_owned()),
            documents: edited.documents,
        };
        findings.extend(Stage::NearMisses.of(self.near_misses(&new)));
        if matches!(origin, Origin::Whole | Origin::Piece(_)) {
            findings.extend(Stage::Validation.of(self.validate(&new)));
        }
        let text = is_changed.then_some(new.source.text);
        Edited { findings, matched: edited.matched, changed, text, kept: edited.kept }
    }

    fn near_misses(&self, file: &File) -> Vec<Finding> {
        let near_miss = |object: Object<'_>| {
            let mut targets = self.run.migrations.iter().map(|migration| &migration.target);
            let is_unknown = variables::has_variable(&object.value["apiVersion"]);
            let may_be_any_kind = variables::has_variable(&object.value["kind"]);
            let (group, _) = split_api_version(object.api_version());
            let kind = object.kind();
            let target = targets.find(|target| {
                if !may_be_any_kind && !target.kinds.iter().any(|it| it.eq_ignore_ascii_case(kind))
                {
                    return false;
                }
                let has_kind = target.kinds.iter().any(|wanted| wanted == kind);
                target.nearly_matches(object.value)
                    || (may_be_any_kind && target.group.as_deref() == Some(group))
                    || (is_unknown && has_kind && !target.matches(object.value, self.run.direction))
            })?;
            let message = format!("this {kind} is left alone; the migration is for {target}");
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
    fn validate(&self, file: &File) -> Vec<Finding> {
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
        verdicts.flat_map(|verdict| verdict.findings).collect()
    }
}
