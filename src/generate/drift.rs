//! A plan as findings: what drifted, and the command that fixes it.

use std::collections::HashMap;
use std::path::Path;

use crdsmith_core::document::{CrdSet, Text};
use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::wording::count;
use crdsmith_core::yaml::{self, Encoding};
use crdsmith_diff::{self as diff, Change};

use super::in_place::Holder;
use super::orphans::Orphan;
use super::outputs::FreshFile;
use super::plan::Plan;
use super::rules::{OUTPUT_MISSING, OUTPUT_ORPHANED, OUTPUT_STALE};
use crate::input::has_manifest_extension;
use crate::report::excerpt::{self, Difference};

/// `command` is how the user runs `generate` on this config.
pub fn findings(plan: &Plan, command: &str) -> Vec<Finding> {
    let help = format!("run `{command}`");
    let missing = plan.missing.iter().map(|file| {
        Finding::new(&OUTPUT_MISSING, format!("{} is missing", file.path.display()))
            .file(&file.path)
    });
    // Copies of one CRD usually go stale together, and comparing large ones is costly.
    let mut compared = HashMap::new();
    let stale = plan.stale.iter().map(|(file, found)| {
        let key = (found, &file.text, has_manifest_extension(&file.path));
        compared.entry(key).or_insert_with(|| Staleness::of(file, found)).finding(&file.path)
    });
    let orphaned = plan.orphans.iter().map(|file| orphaned(file, command));
    missing.chain(stale).map(|finding| finding.help(&help)).chain(orphaned).collect()
}

pub fn orphaned(orphan: &Orphan, command: &str) -> Finding {
    let path = orphan.path.display();
    let help = if orphan.holds_other_objects {
        "it holds other objects too, so --prune leaves it; move it, or list it under `ignore`"
            .into()
    } else {
        format!("run `{command} --prune` to delete it, or list it under `ignore`")
    };
    let message = format!("{path} is an orphan: the config does not produce it");
    Finding::new(&OUTPUT_ORPHANED, message).file(&orphan.path).help(help)
}

/// How a file on disk differs from fresh output, as text and as CRDs.
struct Staleness {
    difference: Option<Difference>,
    changes: Option<Changes>,
}

impl Staleness {
    fn of(file: &FreshFile, found: &[u8]) -> Self {
        let lossy = |_| (String::from_utf8_lossy(found).into_owned(), Encoding::Utf8);
        let (found, encoding) = yaml::decode(found.to_vec()).unwrap_or_else(lossy);
        // A file that is edited in place keeps its byte order mark.
        let fresh = file.text.trim_start_matches('\u{FEFF}');
        let (old, new) = rayon::join(|| crds_in(&file.path, &found), || crds_in(&file.path, fresh));
        let are_crds = !old.is_empty() && !new.is_empty();
        Self {
            difference: excerpt::difference(&found, encoding, fresh),
            changes: are_crds.then(|| Changes::between(&old, &new)).flatten(),
        }
    }

    fn finding(&self, path: &Path) -> Finding {
        let cause = self.difference.as_ref().map_or("is stale", |it| it.cause("is stale"));
        let mut finding =
            Finding::new(&OUTPUT_STALE, format!("{} {cause}", path.display())).file(path);
        if let Some(changes) = &self.changes {
            finding = changes.attach(finding);
        }
        match self.difference.clone() {
            Some(difference) => difference.attach(finding),
            None => finding,
        }
    }
}

/// The CRDs of a generated file. A damaged file or a page has none.
fn crds_in(path: &Path, text: &str) -> Vec<Crd> {
    let text = Text { path: path.to_owned(), text: text.to_owned(), encoding: Encoding::Utf8 };
    let file =
        has_manifest_extension(path).then(|| Holder::on_disk(text).parse(&[]).ok()).flatten();
    file.into_iter().flat_map(|file| CrdSet::of(file).crds).map(|found| found.crd).collect()
}

/// What `diff` says about a stale copy of some CRDs, by field path.
pub struct Changes(Vec<Change>);

impl Changes {
    const SHOWN: usize = 8;

    /// `None` if there is no difference that means anything to the API server or a reader.
    pub fn between(stale: &[Crd], fresh: &[Crd]) -> Option<Self> {
        Some(diff::compare(stale, fresh)).filter(|changes| !changes.is_empty()).map(Self)
    }

    /// Lists the changes below the finding's message, and places it at the first.
    pub fn attach(&self, mut finding: Finding) -> Finding {
        let line = |change: &Change| match change.path.as_ref().filter(|path| !path.is_root()) {
            Some(path) => format!("`{path}`: {}", change.what),
            None => change.what.clone(),
        };
        for change in self.0.iter().take(Self::SHOWN) {
            finding.message += &format!("\n{}", line(change));
        }
        if self.0.len() > Self::SHOWN {
            finding.message +=
                &format!("\nand {}", count(self.0.len() - Self::SHOWN, "more change"));
        }
        if let Some(first) = self.0.first().map(Change::finding) {
            finding =
                Finding { crd: first.crd, version: first.version, path: first.path, ..finding };
        }
        finding.with("changes", serde_json::to_value(&self.0).unwrap_or_default())
    }
}
