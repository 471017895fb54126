//! A plan as findings: what drifted, and the command that mends it.

use super::orphans::Orphan;
use super::outputs::FreshFile;
use super::plan::Plan;
use super::rules::{OUTPUT_MISSING, OUTPUT_ORPHANED, OUTPUT_STALE};
use crate::finding::Finding;
use crate::report::excerpt;
use crate::yaml::{self, Encoding};

/// `command` is how the user runs `generate` on this config.
pub fn findings(plan: &Plan, command: &str) -> Vec<Finding> {
    let help = format!("run `{command}`");
    let missing = plan.missing.iter().map(|file| {
        Finding::new(&OUTPUT_MISSING, format!("{} is missing", file.path.display()))
            .file(&file.path)
    });
    let stale = plan.stale.iter().map(|(file, found)| stale(file, found));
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

fn stale(file: &FreshFile, found: &[u8]) -> Finding {
    let lossy = |_| (String::from_utf8_lossy(found).into_owned(), Encoding::Utf8);
    let (found, encoding) = yaml::decode(found.to_vec()).unwrap_or_else(lossy);
    let difference = excerpt::difference(&found, encoding, &file.text);
    let cause = difference.as_ref().map_or("is stale", |difference| difference.cause("is stale"));
    let finding =
        Finding::new(&OUTPUT_STALE, format!("{} {cause}", file.path.display())).file(&file.path);
    match difference {
        Some(difference) => difference.attach(finding),
        None => finding,
    }
}

pub struct Changes; // WIRE
impl Changes {
    pub fn between(_: &[crate::model::Crd], _: &[crate::model::Crd]) -> Option<Self> {
        None
    }
    pub fn attach(self, finding: Finding) -> Finding {
        finding
    }
}
