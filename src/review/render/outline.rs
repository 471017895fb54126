//! Changes as a reader wants them: each cause once, however many versions and places have it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crdsmith_core::finding::Level;
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::wording::count;
use crdsmith_diff::rules::*;
use crdsmith_diff::{Change, Kind, access};

use crate::review::Note;
use crate::review::offer::Offer;

/// From this many places on, the same change to fields of different names is one cause.
const REPEATS: usize = 4;

/// From this many changes on, the safe ones are told briefly, and after the others.
const LONG_REPORT: usize = 30;

/// The groups of a report, the most severe first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Breaking,
    Risky,
    Accepted,
    Unreleased,
    New,
    Safe,
}

impl Group {
    pub const ALL: [Self; 6] =
        [Self::Breaking, Self::Risky, Self::Accepted, Self::Unreleased, Self::New, Self::Safe];

    pub fn of(change: &Change) -> Self {
        let excuses = [&change.waived, &change.settled_by, &change.level_set_by];
        match change.level {
            Level::Error => Self::Breaking,
            Level::Warning => Self::Risky,
            Level::Info if excuses.iter().any(|excuse| excuse.is_some()) => Self::Accepted,
            Level::Info if change.is_unreleased => Self::Unreleased,
            Level::Info if !change.fields.is_empty() => Self::New,
            Level::Info => Self::Safe,
        }
    }

    pub fn of_note(Note { finding, waived }: &Note) -> Self {
        match finding.level {
            Level::Error => Self::Breaking,
            Level::Warning => Self::Risky,
            Level::Info if waived.is_some() => Self::Accepted,
            Level::Info => Self::Safe,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Breaking => "breaking",
            Self::Risky => "risky",
            Self::Accepted => "accepted",
            Self::Unreleased => "unreleased",
            Self::New => "new",
            Self::Safe => "safe",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Breaking => "Breaking",
            Self::Risky => "Risky",
            Self::Accepted => "Accepted",
            Self::Unreleased => "Unreleased",
            Self::New => "New API",
            Self::Safe => "Safe",
        }
    }

    pub fn is_safe(self) -> bool {
        self >= Self::New
    }
}

/// One change at one place, in all the versions that have it.
pub struct Occurrence<'a> {
    pub change: &'a Change,
    /// The same change in each version, the first one included.
    pub in_versions: Vec<&'a Change>,
    /// Whether to leave out who is affected, as a long report does for safe changes.
    is_brief: bool,
}

impl<'a> Occurrence<'a> {
    pub fn crd(&self) -> &'a str {
        &self.change.crd
    }

    pub fn versions(&self) -> Vec<&'a str> {
        self.in_versions.iter().filter_map(|change| change.version.as_deref()).collect()
    }

    /// The field of the objects, as opposed to one of the CRD.
    pub fn field(&self) -> Option<&'a FieldPath> {
        self.change.path.as_ref().filter(|path| self.change.version.is_some() && !path.is_root())
    }

    /// The last key, with the `[]` and `*` after it.
    pub fn name(&self) -> &'a [Segment] {
        let segments = self.field().map_or(&[][..], FieldPath::segments);
        &segments[segments.iter().rposition(|step| matches!(step, Segment::Key(_))).unwrap_or(0)..]
    }

    pub fn message(&self) -> String {
        self.message_with(&self.change.what)
    }

    /// The message without what depends on the place, which for a move is most of its target.
    fn gist(&self) -> String {
        let Kind::Moved { from, to } = &self.change.kind else { return self.message() };
        let (_, [from, to]) = split_move(from, to);
        self.message_with(&format!("moved from `…{from}` to `…{to}`"))
    }

    fn message_with(&self, what: &str) -> String {
        let title = self.change.title(what);
        if self.is_brief { title } else { format!("{title}: {}", self.change.consequence()) }
    }
}

/// What the two ends of a move share, and the rest of each.
pub fn split_move(from: &FieldPath, to: &FieldPath) -> (FieldPath, [FieldPath; 2]) {
    let shared = from.segments().iter().zip(to.segments()).take_while(|(a, b)| a == b).count();
    (from.segments()[..shared].into(), [from, to].map(|path| path.segments()[shared..].into()))
}

/// One change, at one place or at many.
pub struct Cause<'a> {
    pub message: String,
    pub occurrences: Vec<Occurrence<'a>>,
}

impl<'a> Cause<'a> {
    fn new(occurrences: Vec<Occurrence<'a>>) -> Self {
        let message = match occurrences.as_slice() {
            [only] => only.message(),
            several => several[0].gist(),
        };
        Self { message, occurrences }
    }

    pub fn first(&self) -> &'a Change {
        self.occurrences[0].change
    }

    pub fn group(&self) -> Group {
        Group::of(self.first())
    }

    pub fn only(&self) -> Option<&Occurrence<'a>> {
        self.occurrences.first().filter(|_| self.occurrences.len() == 1)
    }

    pub fn changes(&self) -> impl Iterator<Item = &'a Change> {
        self.occurrences.iter().flat_map(|one| one.in_versions.iter().copied())
    }

    pub fn offer(&self) -> Option<Offer> {
        Offer::for_changes(self.first().rule, self.changes())
    }
}

#[derive(Default)]
pub struct Outline<'a> {
    pub is_long: bool,
    /// The most severe first, then by CRD and path.
    pub causes: Vec<Cause<'a>>,
    /// The parts of one more cause, an update of embedded Kubernetes types. The most severe first.
    pub update: Vec<Cause<'a>>,
    /// The description changes, which are one more cause, if there are several.
    pub documented: Vec<&'a Change>,
}

impl<'a> Outline<'a> {
    /// With `expand`, each place is a cause of its own.
    pub fn new(changes: &'a [Change], expand: bool) -> Self {
        let (mut documented, mut changes): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.rule == &DESCRIPTION_CHANGED);
        if documented.len() == 1 {
            changes.append(&mut documented);
        }
        let mut all = occurrences(changes);
        let is_long = all.len() >= LONG_REPORT;
        for one in &mut all {
            one.is_brief = is_long && !expand && Group::of(one.change).is_safe();
        }
        let is_update = |one: &Occurrence<'_>| one.change.kubernetes_field.is_some();
        let has_update = !expand && all.iter().filter(|one| is_update(one)).count() > 1;
        let (update, own): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|one| has_update && is_update(one));
        let mut causes: Vec<_> = if expand {
            own.into_iter().map(|one| Cause::new(vec![one])).collect()
        } else {
            causes(own)
        };
        causes.sort_by_cached_key(|cause| {
            let first = &cause.occurrences[0];
            (cause.group(), first.crd(), first.versions(), first.field())
        });
        let by_field = |one: &Occurrence<'a>| {
            (Group::of(one.change), &one.change.kubernetes_field, one.gist())
        };
        let update = grouped(update, by_field).map(Cause::new).collect();
        Self { is_long, causes, update, documented }
    }

    /// How many causes are in a group.
    pub fn count(&self, group: Group) -> usize {
        let folded = [
            self.update.first().map(Cause::group),
            self.documented.first().map(|it| Group::of(it)),
        ];
        self.causes
            .iter()
            .map(Cause::group)
            .chain(folded.into_iter().flatten())
            .filter(|it| *it == group)
            .count()
    }

    /// The one waiver for the update of Kubernetes' types.
    pub fn update_offer(&self) -> Option<Offer> {
        Offer::for_changes(&KUBERNETES_TYPE_UPDATED, self.update.iter().flat_map(Cause::changes))
    }

    /// All description changes, as one message.
    pub fn documentation(&self) -> Option<String> {
        let mut fields = BTreeSet::new();
        for change in &self.documented {
            if let Kind::Documented(paths) = &change.kind {
                fields.extend(paths.iter().map(|path| (&change.crd, path)));
            }
        }
        let crds: BTreeSet<_> = self.documented.iter().map(|change| &change.crd).collect();
        let (descriptions, crds) = (count(fields.len(), "description"), count(crds.len(), "CRD"));
        let message = format!("{descriptions} changed in {crds}: only readers of the docs notice");
        (!fields.is_empty()).then_some(message)
    }
}

fn grouped<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K) -> impl Iterator<Item = Vec<T>> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups.into_values()
}

/// Tells apart new fields that differ in more than their type.
fn fields_hash(change: &Change) -> u64 {
    let mut hasher = DefaultHasher::new();
    change.fields.hash(&mut hasher);
    hasher.finish()
}

fn occurrences<'a>(changes: Vec<&'a Change>) -> Vec<Occurrence<'a>> {
    let key = |it: &&'a Change| {
        (&it.crd, &it.path, it.level, it.message(), it.rule.id, &it.detail, fields_hash(it))
    };
    let occurrence = |in_versions: Vec<&'a Change>| Occurrence {
        change: in_versions[0],
        in_versions,
        is_brief: false,
    };
    grouped(changes, key).map(occurrence).collect()
}

fn causes<'a>(all: Vec<Occurrence<'a>>) -> Vec<Cause<'a>> {
    let alike = |one: &Occurrence<'a>| {
        let change = one.change;
        let role = access::is_subject(&change.crd).then_some(&change.crd);
        (Group::of(change), change.rule.id, one.gist(), &change.detail, fields_hash(change), role)
    };
    let mut causes = Vec::new();
    for alike in grouped(all, alike) {
        let first = alike[0].change;
        // That fields of different names were added or removed is not one change.
        if alike.len() >= REPEATS && first.fields.is_empty() && !first.is_removal() {
            causes.push(Cause::new(alike));
        } else {
            let name = |one: &Occurrence<'a>| {
                (one.name(), (first.rule == &CRD_REMOVED).then_some(one.crd()))
            };
            causes.extend(grouped(alike, name).map(Cause::new));
        }
    }
    causes
}
