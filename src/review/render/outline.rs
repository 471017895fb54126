//! Findings as a reader wants them: each cause once, however many versions and places have it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use crdsmith_core::finding::Level;
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::wording::count;

use crate::diff::rules::*;
use crate::diff::{Change, Kind};
use crate::review::Review;

/// From this many places on, a change is one entry with a count.
const REPEATS: usize = 4;

/// From this many changes on, the safe ones are told briefly, and after the others.
const LONG_REPORT: usize = 30;

/// One change at one place, in all the versions that have it.
pub struct Occurrence<'a> {
    pub change: &'a Change,
    pub versions: Vec<&'a str>,
    /// The change's message, or in a long report of a safe change only what changed.
    pub message: String,
}

impl<'a> Occurrence<'a> {
    pub fn crd(&self) -> &'a str {
        &self.change.crd
    }

    /// The field of the objects, as opposed to one of the CRD.
    pub fn field(&self) -> Option<&'a FieldPath> {
        self.change.path.as_ref().filter(|path| !self.versions.is_empty() && !path.is_root())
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
    pub occurrences: Vec<Occurrence<'a>>,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub is_long: bool,
    /// By CRD, then path.
    pub single: Vec<Occurrence<'a>>,
    /// The gravest first.
    pub repeated: Vec<Repeated<'a>>,
    /// All description changes, as one message.
    pub documented: Option<String>,
}

pub fn is_safe(change: &Change) -> bool {
    change.level == Level::Info && !change.is_accepted()
}

/// What changed, without who is affected, and without a new field's type.
fn brief(change: &Change) -> &str {
    if change.rule == &FIELD_ADDED && !change.what.contains("default") {
        "added"
    } else {
        &change.what
    }
}

impl<'a> Outline<'a> {
    pub fn new(review: &'a Review, expand: bool) -> Self {
        let (documented, mut changes): (Vec<_>, Vec<_>) =
            review.changes.iter().partition(|change| change.rule == &DESCRIPTION_CHANGED);
        let mut outline = Self::default();
        match documented.as_slice() {
            [] => {}
            [only] => changes.push(only),
            several => outline.documented = Some(documentation(several)),
        }
        let mut alike = BTreeMap::<_, Vec<Occurrence<'a>>>::new();
        let occurrences = occurrences(changes);
        outline.is_long = occurrences.len() >= LONG_REPORT;
        for mut one in occurrences {
            if outline.is_long && !expand && is_safe(one.change) {
                one.message = brief(one.change).to_owned();
            }
            let Change { level, rule, detail, .. } = one.change;
            alike.entry((Reverse(*level), rule.id, gist(&one), detail)).or_default().push(one);
        }
        for ((.., message, _), occurrences) in alike {
            let (mut names, total) = (HashMap::<_, usize>::new(), occurrences.len());
            occurrences.iter().for_each(|one| *names.entry(one.name()).or_default() += 1);
            // That fields of different names were added is not one change.
            let name_matters =
                [&FIELD_ADDED, &FIELD_REMOVED, &FIELD_MOVED].contains(&occurrences[0].change.rule);
            let is_repeated = |one: &Occurrence<'_>| {
                !expand && (if name_matters { names[one.name()] } else { total }) >= REPEATS
            };
            let (occurrences, single): (Vec<_>, Vec<_>) =
                occurrences.into_iter().partition(is_repeated);
            outline.single.extend(single);
            if !occurrences.is_empty() {
                outline.repeated.push(Repeated { message, occurrences });
            }
        }
        outline.single.sort_by_key(|one| (one.crd(), one.versions.clone(), one.field()));
        outline
    }
}

fn occurrences<'a>(changes: Vec<&'a Change>) -> Vec<Occurrence<'a>> {
    let mut occurrences = BTreeMap::new();
    for change in changes {
        let message = change.message();
        let key = (&change.crd, &change.path, change.level, message.clone(), &change.detail);
        let one =
            occurrences.entry(key).or_insert(Occurrence { change, versions: Vec::new(), message });
        one.versions.extend(change.version.as_deref());
    }
    occurrences.into_values().collect()
}

/// The message without what depends on the place, which for a move is most of its target.
fn gist(Occurrence { change, message, .. }: &Occurrence<'_>) -> String {
    let Kind::Moved { from, to } = &change.kind else { return message.clone() };
    let shared = from.segments().iter().zip(to.segments()).take_while(|(a, b)| a == b).count();
    let rest = |path: &FieldPath| FieldPath::from(&path.segments()[shared..]);
    message.replacen(
        &format!("to `{to}`"),
        &format!("from `…{}` to `…{}`", rest(from), rest(to)),
        1,
    )
}

fn documentation(changes: &[&Change]) -> String {
    let mut fields = BTreeSet::new();
    for change in changes {
        if let Kind::Documented(paths) = &change.kind {
            fields.extend(paths.iter().map(|path| (&change.crd, path)));
        }
    }
    let crds: BTreeSet<_> = changes.iter().map(|change| &change.crd).collect();
    let (descriptions, crds) = (count(fields.len(), "description"), count(crds.len(), "CRD"));
    format!("{descriptions} changed in {crds}: only readers of the docs notice")
}
