//! Findings as a reader wants them: each cause once, however many versions and places have it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::wording::count;
use serde_json::Value;

use crate::diff::rules::*;

/// From this many places on, a change is one entry with a count.
const REPEATS: usize = 4;

/// From this many changes on, the safe ones are told briefly, and after the others.
const LONG_REPORT: usize = 30;

/// One change at one place, in all the versions that have it.
pub struct Spot<'a> {
    pub finding: &'a Finding,
    pub versions: Vec<&'a str>,
    /// The finding's message, or in a long report of a safe change only what changed.
    pub message: &'a str,
}

impl<'a> Spot<'a> {
    pub fn crd(&self) -> &'a str {
        self.finding.crd.as_deref().unwrap_or_default()
    }

    /// The field of the objects, as opposed to one of the CRD.
    pub fn field(&self) -> Option<&'a FieldPath> {
        self.finding.path.as_ref().filter(|path| !self.versions.is_empty() && !path.is_root())
    }

    /// The last key, with the `[]` and `*` after it.
    pub fn name(&self) -> &'a [Segment] {
        let segments = self.field().map_or(&[][..], FieldPath::segments);
        &segments[segments.iter().rposition(|step| matches!(step, Segment::Key(_))).unwrap_or(0)..]
    }
}

/// One change at many places.
pub struct Repeated<'a> {
    pub message: String,
    pub spots: Vec<Spot<'a>>,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub is_long: bool,
    /// By CRD, then path.
    pub single: Vec<Spot<'a>>,
    /// The gravest first.
    pub repeated: Vec<Repeated<'a>>,
    /// All description changes, as one message.
    pub documented: Option<String>,
    /// Findings about objects, waivers, migrations and files.
    pub others: Vec<&'a Finding>,
}

pub fn is_change(finding: &Finding) -> bool {
    let others = [&OBJECT_NOW_REFUSED, &OBJECT_LOSES_DATA, &MIGRATION_SKIPS_PHASES, &WAIVER_UNUSED];
    RULES.iter().any(|rule| rule.id == finding.rule.id) && !others.contains(&finding.rule)
}

pub fn is_accepted(finding: &Finding) -> bool {
    finding.data.contains_key("waived") || finding.data.contains_key("settledBy")
}

pub fn is_safe(finding: &Finding) -> bool {
    finding.level == Level::Info && !is_accepted(finding)
}

/// What changed, without who is affected, and without a new field's type.
fn brief(finding: &Finding) -> &str {
    let what = finding.message.rsplit_once(": ").map_or(&*finding.message, |(what, _)| what);
    if finding.rule == &FIELD_ADDED && !what.contains("default") { "added" } else { what }
}

impl<'a> Outline<'a> {
    pub fn new(findings: &'a [Finding], expand: bool) -> Self {
        let (changes, others): (Vec<_>, Vec<_>) = findings.iter().partition(|it| is_change(it));
        let (documented, mut changes): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|finding| finding.rule == &DESCRIPTION_CHANGED);
        let mut outline = Self { others, ..Self::default() };
        match documented.as_slice() {
            [] => {}
            [only] => changes.push(only),
            several => outline.documented = Some(documentation(several)),
        }
        let mut alike = BTreeMap::<_, Vec<Spot<'a>>>::new();
        let spots = spots(changes);
        outline.is_long = spots.len() >= LONG_REPORT;
        for mut spot in spots {
            if outline.is_long && !expand && is_safe(spot.finding) {
                spot.message = brief(spot.finding);
            }
            let Finding { level, rule, detail, .. } = spot.finding;
            alike.entry((Reverse(*level), rule.id, gist(&spot), detail)).or_default().push(spot);
        }
        for ((.., message, _), spots) in alike {
            let (mut names, total) = (HashMap::<_, usize>::new(), spots.len());
            spots.iter().for_each(|spot| *names.entry(spot.name()).or_default() += 1);
            // That fields of different names were added is not one change.
            let name_matters =
                [&FIELD_ADDED, &FIELD_REMOVED, &FIELD_MOVED].contains(&spots[0].finding.rule);
            let is_repeated = |spot: &Spot<'_>| {
                !expand && (if name_matters { names[spot.name()] } else { total }) >= REPEATS
            };
            let (spots, single): (Vec<_>, Vec<_>) = spots.into_iter().partition(is_repeated);
            outline.single.extend(single);
            if !spots.is_empty() {
                outline.repeated.push(Repeated { message, spots });
            }
        }
        outline.single.sort_by_key(|spot| (spot.crd(), spot.versions.clone(), spot.field()));
        outline
    }
}

fn spots<'a>(changes: Vec<&'a Finding>) -> Vec<Spot<'a>> {
    let mut spots = BTreeMap::new();
    for finding in changes {
        let key = (&finding.crd, &finding.path, finding.level, &finding.message, &finding.detail);
        let spot = spots.entry(key).or_insert(Spot {
            finding,
            versions: Vec::new(),
            message: &finding.message,
        });
        spot.versions.extend(finding.version.as_deref());
    }
    spots.into_values().collect()
}

/// The message without what depends on the place, which for a move is most of its target.
fn gist(Spot { finding, message, .. }: &Spot<'_>) -> String {
    let target = finding.data.get("to").and_then(Value::as_str);
    let ends = target.and_then(|to| Some((finding.path.as_ref()?, to.parse::<FieldPath>().ok()?)));
    let Some((from, to)) = ends else { return (*message).to_owned() };
    let shared = from.segments().iter().zip(to.segments()).take_while(|(a, b)| a == b).count();
    let rest = |path: &FieldPath| FieldPath::from(&path.segments()[shared..]);
    message.replacen(
        &format!("to `{to}`"),
        &format!("from `…{}` to `…{}`", rest(from), rest(&to)),
        1,
    )
}

fn documentation(findings: &[&Finding]) -> String {
    let paths = findings.iter().flat_map(|finding| {
        let paths = finding.data.get("paths").and_then(Value::as_array).into_iter().flatten();
        paths.map(|path| (&finding.crd, path.as_str()))
    });
    let crds: BTreeSet<_> = findings.iter().map(|finding| &finding.crd).collect();
    let descriptions = count(paths.collect::<BTreeSet<_>>().len(), "description");
    format!(
        "{descriptions} changed in {}: only readers of the docs notice",
        count(crds.len(), "CRD")
    )
}
