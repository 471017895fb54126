//! Which of the user's own objects the new CRDs refuse or prune.

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::apiserver::validate::rules::OBJECT_NOT_APPLICABLE;
use crdsmith_core::document::rules::KEY_REPEATED;
use crdsmith_core::document::{File, Object};
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::split_api_version;
use crdsmith_core::path::FieldPath;
use crdsmith_diff::change::{Change, Kind};
use crdsmith_diff::outcome::{Outcome, is_cel};
use crdsmith_diff::rules::{LIST_TYPE_CHANGED, OBJECT_LOSES_DATA, OBJECT_NOW_REFUSED};
use rayon::prelude::*;

use super::sides::Sides;
use crate::input::{manifest_files, map_pieces, read_text};

#[derive(Debug, Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// How many objects are of a kind that OLD defines.
    pub objects: usize,
    pub affected: usize,
}

pub fn check(
    paths: &[PathBuf],
    sides: &Sides,
    changes: &[Change],
    kube: KubeVersion,
) -> Result<Checked> {
    let [old, new] =
        [&sides.old, &sides.new].map(|side| Catalog::new(side.crds().into_iter().cloned(), kube));
    let of_piece = |file: &File, lines_before: usize| {
        let mut checked =
            Checked { findings: file.repeated_keys().collect(), ..Checked::default() };
        for object in file.objects() {
            if let Some(findings) = judge(object, file.path(), (&old, &new), changes) {
                checked.objects += 1;
                checked.affected += usize::from(!findings.is_empty());
                checked.findings.extend(findings);
            } else if new.validator(object.value).is_none() {
                // A mistyped kind would otherwise pass unseen.
                let near_miss = old.near_miss(object, file.path());
                checked.findings.extend(near_miss.map(|it| it.level(Level::Warning)));
            }
        }
        let lines = checked.findings.iter_mut().filter_map(|finding| finding.line.as_mut());
        lines.for_each(|line| *line += lines_before);
        checked
    };
    let of_file = |path: &PathBuf| {
        (read_text(path).and_then(|text| map_pieces(text, of_piece))).unwrap_or_else(|unread| {
            vec![Checked { findings: vec![*unread], ..Checked::default() }]
        })
    };
    let pieces: Vec<_> = manifest_files(paths)?.par_iter().flat_map_iter(of_file).collect();
    let mut checked = Checked::default();
    for piece in pieces {
        checked.objects += piece.objects;
        checked.affected += piece.affected;
        checked.findings.extend(piece.findings);
    }
    // The order must not depend on where a file was cut into pieces.
    checked.findings.sort_by_key(|finding| finding.rule != &KEY_REPEATED);
    Ok(checked)
}

/// `None` for an object of a kind that OLD does not define.
fn judge(
    object: Object<'_>,
    file: &Path,
    (old, new): (&Catalog, &Catalog),
    changes: &[Change],
) -> Option<Vec<Finding>> {
    let old = old.validator(object.value)?;
    let crd = old.crd().name();
    let (_, version) = split_api_version(object.api_version());
    let metadata = &object.value["metadata"];
    let parts = [&object.value["kind"], &metadata["namespace"], &metadata["name"]];
    let name = parts.into_iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join("/");
    let finding = |rule, path: FieldPath, message: String| {
        let finding = Finding::new(rule, format!("{name} {message}")).crd(crd).version(version);
        finding.file(file).line(object.line_of(&path)).path(path).with("object", name.as_str())
    };
    let Some(new) = new.validator(object.value) else {
        let message = "would be refused: no CRD defines its kind any more".into();
        return Some(vec![finding(&OBJECT_NOW_REFUSED, FieldPath::root().key("kind"), message)]);
    };
    let mut after = Outcome::of(new, object.value, None);
    let changes_merging = |change: &Change| change.crd == crd && change.rule == &LIST_TYPE_CHANGED;
    if after.faults.is_empty() && changes.iter().any(changes_merging) {
        let [known, faults] =
            [old, new].map(|it| it.judge_apply(object.value, None, false).findings);
        let is_new =
            |fault: &Finding| fault.rule == &OBJECT_NOT_APPLICABLE && !known.contains(fault);
        after.faults.extend(faults.into_iter().filter(is_new));
    }
    if after.is_clean() {
        return Some(Vec::new());
    }
    let before = Outcome::of(old, object.value, None);
    let is_known = |fault: &Finding| {
        let is_same = |old: &Finding| old.rule == fault.rule && old.path == fault.path;
        before
            .faults
            .iter()
            .any(|old| is_same(old) && (!is_cel(fault) || old.message == fault.message))
    };
    let refusals = after.faults.into_iter().filter(|fault| !is_known(fault)).map(|fault| {
        let message = format!("would be refused: {}", fault.message);
        Finding {
            help: fault.help,
            ..finding(&OBJECT_NOW_REFUSED, fault.path.unwrap_or_default(), message)
        }
    });
    let is_new = |path: &FieldPath| !before.lost.iter().any(|old| path.starts_with(old));
    let losses = after.lost.into_iter().filter(is_new).map(|path| {
        let help = changes.iter().find_map(|change| match &change.kind {
            Kind::Moved { from, to } if change.crd == crd && from.covers(&path) => {
                Some(format!("it moved to `{to}`; `crdsmith migrate files` rewrites manifests"))
            }
            _ => None,
        });
        Finding { help, ..finding(&OBJECT_LOSES_DATA, path, "would lose this value".into()) }
    });
    Some(refusals.chain(losses).collect())
}
