//! The migration file that two sets of CRDs imply. Each step is right, or asks.

mod conversions;
mod draft;
mod field;
mod moves;
mod old_fields;
mod proposal;
mod removals;
mod save;
mod sense;
mod steps;
mod trial;

use std::collections::BTreeMap;

use crdsmith_core::migration::Migration;
use crdsmith_core::migration::format::FORMAT_VERSION;
use crdsmith_core::model::{Crd, Version};
use heck::ToKebabCase;

use self::draft::Draft;
use self::proposal::{Proposal, comment, scalar};
pub use self::save::save;
use self::trial::Trial;

/// A migration file, with one document for each kind and version that needs one, and after those
/// the questions that several kinds share.
#[derive(Default)]
pub struct Plan {
    documents: Vec<Document>,
    /// Breaking changes that no step can follow, in versions that need no migration.
    remarks: String,
}

struct Document {
    target: Target,
    proposals: Vec<Proposal>,
    old_fields: String,
    remarks: String,
}

#[derive(Clone, PartialEq)]
struct Target {
    group: String,
    kinds: Vec<String>,
    from: String,
    to: String,
}

/// The versions between which to migrate, where the user names them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Versions<'a> {
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
}

impl Plan {
    /// `old` and `new` are by name. The old paths of the `listed` migrations need no new step.
    pub fn new(
        old: &BTreeMap<&str, &Crd>,
        new: &BTreeMap<&str, &Crd>,
        listed: &[Migration],
        versions: Versions<'_>,
    ) -> Self {
        let mut plan = Self::default();
        for (name, new) in new {
            let Some(old) = old.get(name) else { continue };
            for version in &new.spec.versions {
                if let Some(before) =
                    old.version(&version.name).filter(|before| before.root() != version.root())
                {
                    plan.add(new, before, version, listed);
                }
            }
            if let Some((from, to)) = version_pair(old, new, versions) {
                plan.add(new, from, to, &[]);
            }
        }
        plan.share_questions();
        plan
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// How many steps there are, and how many of them are undecided.
    pub fn counts(&self) -> (usize, usize) {
        let all = || self.documents.iter().flat_map(|document| &document.proposals);
        (all().count(), all().filter(|proposal| proposal.is_undecided()).count())
    }

    /// For the file: the kind, and the first field or the new version.
    fn name(&self) -> String {
        let words =
            self.documents.iter().take(1).flat_map(|Document { target, proposals, .. }| {
                let field = proposals.iter().flat_map(Proposal::paths).find_map(|it| it.last_key());
                let what = field.filter(|_| target.from == target.to).unwrap_or(&target.to);
                [target.kinds.join("-").to_lowercase(), what.to_kebab_case()]
            });
        words.collect::<Vec<_>>().join("-")
    }

    pub fn text(&self) -> String {
        if self.is_empty() {
            return format!("# No object needs a migration.\n{}", self.remarks);
        }
        let text = |Document { target, proposals, old_fields, remarks }: &Document| {
            let steps: String = proposals.iter().map(Proposal::text).collect();
            format!(
                "{}steps:{}\n{steps}{old_fields}{remarks}",
                target.header(),
                if steps.is_empty() { " []" } else { "" }
            )
        };
        self.documents.iter().map(text).collect::<Vec<_>>().join("---\n") + &self.remarks
    }

    fn add(&mut self, crd: &Crd, from: &Version, to: &Version, listed: &[Migration]) {
        let Some(mut draft) = Draft::new(from, to) else { return };
        for path in listed.iter().filter(|one| one.target.names(crd)).flat_map(Migration::old_paths)
        {
            draft.forget(path);
        }
        let (start, trial) = (draft.old.clone(), Trial::new(crd, to));
        draft.displace();
        draft.find_moves();
        while draft.reshape() {
            draft.find_moves();
        }
        draft.remove_the_rest();
        let left_over = draft.fill_and_map(&trial);

        let kind = &crd.spec.names.kind;
        let target = Target {
            group: crd.spec.group.clone(),
            kinds: vec![kind.clone()],
            from: from.name.clone(),
            to: to.name.clone(),
        };
        let known: Vec<_> = left_over.iter().filter_map(|change| change.path.clone()).collect();
        let mut proposals = draft.proposals;
        proposals.extend(trial.questions(&target.header(), &from.name, &start, &proposals, &known));
        let mut remarks = String::new();
        for change in left_over {
            if remarks.is_empty() {
                remarks =
                    comment("", &format!("No step follows these changes to {kind} {}.", from.name));
                remarks += "# `crdsmith validate` finds the objects that they break:\n";
            }
            let path = change.path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default();
            remarks += &comment("", &format!("- {path}{}", change.what));
        }
        if proposals.is_empty() && from.name == to.name {
            return self.remarks.push_str(&remarks);
        }
        let paths = proposals.iter().flat_map(Proposal::paths);
        let roots = from.root().zip(to.root()).filter(|_| from.name == to.name);
        let old_fields =
            roots.map(|(old, new)| old_fields::text(old, new, paths)).unwrap_or_default();
        self.documents.push(Document { target, proposals, old_fields, remarks });
    }

    /// Moves each question that several kinds have to a document for all of them, unless a later
    /// step of its own document builds on it.
    fn share_questions(&mut self) {
        let mut askers = BTreeMap::<_, Vec<_>>::new();
        for (index, Document { target, proposals, .. }) in self.documents.iter().enumerate() {
            // Changes within a version have to run before the kind's way to the next one.
            let is_last =
                self.documents.get(index + 1).is_none_or(|next| next.target.kinds != target.kinds);
            for (at, proposal) in
                proposals.iter().enumerate().filter(|(_, one)| is_last && one.is_undecided())
            {
                if !proposals[at + 1..].iter().any(|later| later.touches(proposal)) {
                    let key = (
                        target.group.clone(),
                        target.from.clone(),
                        target.to.clone(),
                        proposal.text(),
                    );
                    askers.entry(key).or_default().push(index);
                }
            }
        }
        let own = self.documents.len();
        for ((.., text), indices) in askers.into_iter().filter(|(_, indices)| indices.len() > 1) {
            let kinds = indices
                .iter()
                .flat_map(|index| self.documents[*index].target.kinds.clone())
                .collect();
            let target = Target { kinds, ..self.documents[indices[0]].target.clone() };
            let take = |index: &usize| {
                self.documents[*index].proposals.extract_if(.., |one| one.text() == text).last()
            };
            let shared = indices.iter().filter_map(take).last();
            match self.documents[own..].iter_mut().find(|document| document.target == target) {
                Some(document) => document.proposals.extend(shared),
                None => self.documents.push(Document {
                    target,
                    proposals: Vec::from_iter(shared),
                    old_fields: String::new(),
                    remarks: String::new(),
                }),
            }
        }
    }
}

impl Target {
    /// A migration up to its steps.
    fn header(&self) -> String {
        let kinds = self.kinds.iter().map(|kind| scalar(kind)).collect::<Vec<_>>().join(", ");
        let kinds = if self.kinds.len() > 1 { format!("[{kinds}]") } else { kinds };
        let (group, from) = (scalar(&self.group), scalar(&self.from));
        let mut text = format!(
            "version: {FORMAT_VERSION}\ntarget:\n  group: {group}\n  kind: {kinds}\n  version: {from}\n"
        );
        if self.from != self.to {
            text += &format!("  toVersion: {}\n", scalar(&self.to));
        }
        text
    }
}

/// From the version that OLD stores to the one that NEW adds, unless the user says otherwise.
fn version_pair<'a>(
    old: &'a Crd,
    new: &'a Crd,
    versions: Versions<'_>,
) -> Option<(&'a Version, &'a Version)> {
    let from = versions.from.or_else(|| Some(&old.storage_version()?.name))?;
    let added = new.spec.versions.iter().filter(|version| old.version(&version.name).is_none());
    let to = match versions {
        Versions { to: Some(name), .. } => new.version(name),
        Versions { from: Some(_), .. } => new.storage_version(),
        _ => added.max_by_key(|version| version.storage).or_else(|| new.storage_version()),
    };
    // Changes within `from` have a document of their own, which runs first.
    let from = new.version(from).or_else(|| old.version(from))?;
    Some((from, to?)).filter(|(from, to)| from.name != to.name)
}
