//! The config's `diff` section: levels by rule and by maturity, and deprecation before removal.

use std::sync::LazyLock;

use crdsmith_core::apiserver::lint::Setting;
use crdsmith_core::finding::{Level, Rule};
use crdsmith_core::model::{Crd, Version};
use crdsmith_core::path::FieldPath;
use crdsmith_diff::Change;
use crdsmith_diff::rules::{DEPRECATION_SKIPPED, KUBERNETES_TYPE_UPDATED, STORED_VERSION_REMOVED};
use regex::Regex;

use super::Note;
use super::release::pruned_in_storage;
use crate::config::Policy;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Maturity {
    Alpha,
    Beta,
    Stable,
}

impl Maturity {
    fn of(version: &str) -> Self {
        match version.strip_prefix('v').map(|rest| rest.trim_matches(|c: char| c.is_ascii_digit()))
        {
            Some("alpha") => Self::Alpha,
            Some("beta") => Self::Beta,
            _ => Self::Stable,
        }
    }
}

impl Policy {
    fn level_of(&self, rule: &Rule) -> Option<Level> {
        Some(match self.rules.get(rule.id)? {
            Setting::Off | Setting::Info => Level::Info,
            Setting::Warning => Level::Warning,
            Setting::Error => Level::Error,
        })
    }

    pub(super) fn is_off(&self, rule: &Rule) -> bool {
        self.rules.get(rule.id) == Some(&Setting::Off)
    }

    /// Gives a change the level that the config asks for. `old` is the CRD that users have.
    pub(super) fn apply(&self, change: &mut Change, old: Option<&Crd>) {
        let mut level = (change.level, None);
        // What was shown to be harmless, or is settled, stays so.
        let is_cleared = change.level == Level::Info
            && (change.rule.level > Level::Info || change.settled_by.is_some());
        if let Some(own) = self.level_of(change.rule).filter(|_| !is_cleared) {
            level = (own, Some(format!("diff.rules.{}", change.rule.id)));
        }
        let update =
            self.level_of(&KUBERNETES_TYPE_UPDATED).filter(|_| change.kubernetes_field.is_some());
        if let Some(highest) = update.filter(|highest| *highest < level.0) {
            level = (highest, Some(format!("diff.rules.{}", KUBERNETES_TYPE_UPDATED.id)));
        }
        let (highest, key) = match maturity(change, old) {
            Maturity::Alpha => (self.maturity.alpha, "alpha"),
            Maturity::Beta => (self.maturity.beta, "beta"),
            Maturity::Stable => (self.maturity.stable, "stable"),
        };
        if let Some(highest) = highest.filter(|highest| *highest < level.0) {
            level = (highest, Some(format!("diff.maturity.{key}")));
        }
        if level.0 != change.level {
            (change.level, change.level_set_by) = level;
        }
    }

    pub(super) fn apply_to_notes(&self, notes: &mut Vec<Note>) {
        notes.retain(|note| !self.is_off(note.finding.rule));
        for Note { finding, .. } in notes {
            finding.level = self.level_of(finding.rule).unwrap_or(finding.level);
        }
    }

    /// A finding for each removal of a field that `released` has and does not call deprecated.
    pub(super) fn skipped_deprecations(&self, changes: &[Change], released: &Crd) -> Vec<Change> {
        let Some(level) = self.level_of(&DEPRECATION_SKIPPED) else { return Vec::new() };
        let skipped = |removal: &Change| {
            let (version, path) =
                (released.version(removal.version.as_ref()?)?, removal.old_path.as_ref()?);
            version.root()?.at(path).filter(|_| !is_deprecated(version, path))?;
            let change = Change::new(
                &DEPRECATION_SKIPPED,
                "not deprecated in a release before it went",
                "its users had no warning",
            )
            .help(
                "keep the field for one more release, and start its description with `Deprecated:`",
            )
            .level(level)
            .at(path, path);
            let mut change =
                Change { crd: removal.crd.clone(), version: removal.version.clone(), ..change };
            self.apply(&mut change, Some(released));
            Some(change)
        };
        let removals = changes.iter().filter(|it| it.is_removal() && it.kubernetes_field.is_none());
        removals.filter_map(skipped).collect()
    }
}

/// A change to the whole CRD affects its most mature version.
fn maturity(change: &Change, old: Option<&Crd>) -> Maturity {
    match change.version.as_deref().filter(|_| change.rule != &STORED_VERSION_REMOVED) {
        Some(version) => {
            let others = old.map(|crd| pruned_in_storage(change, crd, crd)).unwrap_or_default();
            others.iter().map(|it| Maturity::of(&it.name)).fold(Maturity::of(version), Ord::max)
        }
        None => {
            let versions = old.into_iter().flat_map(|crd| &crd.spec.versions);
            versions.map(|version| Maturity::of(&version.name)).max().unwrap_or(Maturity::Stable)
        }
    }
}

fn is_deprecated(version: &Version, path: &FieldPath) -> bool {
    static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(^|\. +)\W*(Deprecated|DEPRECATED)\b").expect("it is valid")
    });
    let says_so = |at: FieldPath| {
        let text = version.root()?.at(&at)?.description.as_ref()?;
        Some(NOTICE.is_match(text) || (at == *path && text.to_lowercase().contains("deprecated")))
    };
    version.deprecated || path.ancestors().any(|at| says_so(at) == Some(true))
}
