//! The waiver that a report offers for a cause. It names its findings, and so accepts no others.

use std::collections::BTreeSet;
use std::fmt;

use crdsmith_core::finding::{Finding, Level, Rule};
use crdsmith_diff::rules::{RULES, WAIVER_UNUSED};
use crdsmith_diff::{Change, Kind};
use serde_json::{Map, Value, json};

/// What a waiver's `only` calls a change. It follows from what changed and where, and neither from
/// the level nor from the rest of the report.
pub fn change_id(change: &Change) -> String {
    // A message lists only the first few.
    let lost = match &change.kind {
        Kind::EnumValuesRemoved { removed, .. } => removed.as_slice(),
        _ => &[],
    };
    let Change { rule, crd, version, path, what, detail, .. } = change;
    digest(&json!([rule.id, crd, version, path, what, detail, lost]))
}

/// The same for a finding that is no change.
pub fn note_id(Finding { rule, crd, version, path, message, file, .. }: &Finding) -> String {
    // How a file is spelled depends on the current directory.
    let message = message.replace(file.as_deref().unwrap_or_default(), "");
    digest(&json!([rule.id, crd, version, path, message]))
}

/// 48 bits of FNV-1a. Configs hold these, and the hasher of `std` may change with Rust.
fn digest(facts: &Value) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = facts.to_string().bytes().fold(0xcbf2_9ce4_8422_2325, step);
    format!("{:012x}", (hash >> 48 ^ hash) & 0xffff_ffff_ffff)
}

/// An entry for the config's `waivers`, but for its reason.
#[derive(serde::Serialize)]
pub struct Offer(Map<String, Value>);

impl Offer {
    /// For those of the changes that are breaking or risky, if there are any.
    pub fn for_changes<'a>(
        rule: &Rule,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Option<Self> {
        let open = changes.into_iter().filter(|change| change.level > Level::Info);
        Self::new(rule, &open.map(|it| (it.finding(), change_id(it))).collect::<Vec<_>>())
    }

    pub fn for_note(finding: &Finding) -> Option<Self> {
        let takes_waivers = RULES.contains(&finding.rule) && finding.rule != &WAIVER_UNUSED;
        Self::new(finding.rule, &[(finding.clone(), note_id(finding))])
            .filter(|_| takes_waivers && finding.level > Level::Info)
    }

    fn new(rule: &Rule, findings: &[(Finding, String)]) -> Option<Self> {
        let all = || findings.iter().map(|(finding, _)| finding);
        let first = all().next()?;
        let crds: BTreeSet<_> = all().map(|it| it.crd.as_ref()).collect::<Option<_>>()?;
        let version =
            first.version.as_ref().filter(|_| all().all(|it| it.version == first.version));
        let path = first.path.as_ref().filter(|_| all().all(|it| it.path == first.path));
        let only: BTreeSet<_> = findings.iter().map(|(_, id)| id).collect();
        let entries = [
            ("rule", json!(rule.id)),
            ("crd", if crds.len() == 1 { json!(first.crd) } else { json!(crds) }),
            ("version", json!(version)),
            ("path", json!(path.filter(|path| !path.is_root()))),
            ("only", json!(only)),
        ];
        let given = entries.into_iter().filter(|(_, value)| !value.is_null());
        Some(Self(given.map(|(key, value)| (key.to_owned(), value)).collect()))
    }

    /// Its keys and values as YAML, which JSON is.
    fn entries(&self) -> Vec<String> {
        let entry = |key: &str| Some(format!("{key}: {}", self.0.get(key)?));
        let entries = ["rule", "crd", "version", "path", "only"].into_iter().filter_map(entry);
        entries.chain(["reason: WHY".into()]).collect()
    }

    /// As the config's `waivers` key.
    pub fn yaml(&self) -> String {
        format!("waivers:\n  - {}\n", self.entries().join("\n    "))
    }
}

/// On one line.
impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", self.entries().join(", "))
    }
}
