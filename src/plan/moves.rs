//! Where the fields go that the new schema lacks. A step is decided only if one place stands out.

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_diff::Kind;

use super::draft::Draft;
use super::field::{Field, Fit, holds, likeness, scope, unmatched};
use super::proposal::Proposal;
use super::sense;

/// By how much a fit has to beat the next.
const MARGIN: f64 = 0.1;
/// Beyond this many pairs of an old and a new field, only those that `diff` detects are weighed.
const MOST_PAIRS: usize = 250_000;

struct Pair {
    from: FieldPath,
    to: FieldPath,
    fit: Fit,
    /// Why the values may mean something else there.
    doubt: Option<String>,
}

fn is_nested(a: &FieldPath, b: &FieldPath) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

impl Draft<'_> {
    /// The old fields whose values the new schema would prune.
    fn gone(&self) -> Vec<Field<'_>> {
        let mut fields = unmatched(&self.old, self.new);
        fields.retain(|field| {
            !self.new.at(&field.anchor).is_some_and(Schema::preserves_unknown_fields)
        });
        fields
    }

    /// `next.conditions` is gone, `legacy.conditions` is new, and `conditions` has changed: one
    /// value may have taken the place of the other.
    pub fn displace(&mut self) {
        let (gone, fresh) = (self.gone(), unmatched(self.new, &self.old));
        let mut found = Vec::new();
        for old in gone.iter().filter(|old| !old.is_topmost()) {
            let middle = old.anchor.key(old.key());
            let (Some(was), Some(is)) = (self.old.at(&middle), self.new.at(&middle)) else {
                continue;
            };
            let mut alike =
                fresh.iter().filter(|new| new.key() == old.key() && new.anchor == old.anchor);
            let Some(new) =
                alike.next().filter(|new| was != is && holds(is, old.node) && holds(new.node, was))
            else {
                continue;
            };
            let lead = likeness(old.node, is) + likeness(was, new.node)
                - likeness(old.node, new.node)
                - likeness(was, is);
            if lead > -MARGIN {
                found.push((
                    old.path.clone(),
                    middle,
                    new.path.clone(),
                    lead > MARGIN && alike.next().is_none(),
                ));
            }
        }
        for (from, middle, to, is_sure) in found {
            if [&from, &middle].iter().any(|path| self.old.at(path).is_none())
                || self.old.at(&to).is_some()
            {
                continue;
            }
            if !self.is_across {
                let question = format!(
                    "Does {from} go to {to}? If it takes the place of {middle}, and that goes \
                     there, the change needs a new version."
                );
                let step = self.relocate(&from, &to, None).ask(question);
                self.proposals.push(step);
                continue;
            }
            let mut steps =
                [self.relocate(&middle, &to, None), self.relocate(&from, &middle, None)];
            if !is_sure {
                let question = format!(
                    "Does {from} take the place of {middle}? Or does it go to {to} itself?"
                );
                steps = steps.map(|step| step.ask(&question));
            }
            self.proposals.extend(steps);
        }
    }

    /// Decides what can be decided, then suggests the likeliest of the rest, and so on.
    pub fn find_moves(&mut self) {
        loop {
            let pairs = self.pairs();
            let stands_out = |pair: &&Pair| rivals(pair, &pairs).next().is_none();
            let (sure, unsure): (Vec<_>, Vec<_>) = pairs
                .iter()
                .filter(stands_out)
                .partition(|pair| pair.fit.is_sure && pair.doubt.is_none());
            let chosen = if sure.is_empty() { unsure } else { sure };
            if chosen.is_empty() {
                return;
            }
            // Parents come first. What is inside them, at either end, is weighed again afterwards.
            for (index, Pair { from, to, fit, doubt }) in chosen.iter().copied().enumerate() {
                if chosen[..index]
                    .iter()
                    .any(|other| is_nested(&other.from, from) || is_nested(&other.to, to))
                {
                    continue;
                }
                let step = self.relocate(from, to, fit.conversion.as_ref());
                self.proposals.push(if fit.is_sure && doubt.is_none() {
                    step
                } else {
                    let step = doubt.iter().fold(step.guessed(), Proposal::comment);
                    step.ask(format!("Do the values of {from} belong in {to}?"))
                });
            }
        }
    }

    fn pairs(&self) -> Vec<Pair> {
        let (gone, fresh) = (self.gone(), unmatched(self.new, &self.old));
        if gone.is_empty() || fresh.is_empty() {
            return Vec::new();
        }
        let detected: std::collections::BTreeMap<_, _> = (self.changes().into_iter())
            .filter_map(|change| {
                if let Kind::Moved { from, to } = change.kind { Some((from, to)) } else { None }
            })
            .collect();
        let weighs_all = gone.len() * fresh.len() <= MOST_PAIRS;
        let mut pairs = Vec::new();
        for old in &gone {
            let detected = detected.get(&old.path);
            for new in fresh.iter().filter(|new| weighs_all || detected == Some(&new.path)) {
                let is_detected = detected == Some(&new.path);
                let is_in_reach =
                    old.is_beside(new) || (is_detected && scope(&old.path) == scope(&new.path));
                let fit = is_in_reach.then(|| old.fit(new, is_detected)).flatten();
                pairs.extend(fit.map(|fit| Pair {
                    from: old.path.clone(),
                    to: new.path.clone(),
                    doubt: sense::doubt(old, new, fit.conversion.is_some()),
                    fit,
                }));
            }
        }
        pairs.sort_by_key(|pair| pair.from.segments().len());
        pairs
    }

    /// A step for each field that is still without a place.
    pub fn remove_the_rest(&mut self) {
        let (pairs, gone, fresh) = (self.pairs(), self.gone(), unmatched(self.new, &self.old));
        let (mut steps, mut taken, mut placeless) = (Vec::new(), Vec::new(), Vec::new());
        let mut doubtful = Vec::new();
        for old in gone.iter().filter(|old| old.is_topmost()) {
            let own = pairs.iter().filter(|pair| pair.from == old.path && pair.fit.is_sure);
            let places: Vec<_> = own.map(|pair| pair.to.to_string()).collect();
            if !places.is_empty() {
                let comment = format!(
                    "The schemas do not tell where this field went. It fits {}.",
                    places.join(" or ")
                );
                let step = Proposal::step("move").path("from", &old.path).set("to", None);
                steps.push(step.comment(comment));
            } else if let Some(step) = self.move_to_successor(old) {
                steps.push(step);
            } else if let Some(places) = self.other_places(old, &fresh) {
                doubtful.push((old.path.clone(), places));
            } else {
                placeless.push(old.path.clone());
            }
            taken.push(old.path.clone());
        }
        steps.extend(self.doubtful_removals(&doubtful));
        steps.extend(self.plain_removals(&placeless));
        self.proposals.extend(steps);
        taken.iter().for_each(|path| drop(self.take(path)));
    }
}

/// The pairs that want one of this pair's fields, and fit about as well or better.
fn rivals<'a>(pair: &'a Pair, all: &'a [Pair]) -> impl Iterator<Item = &'a Pair> {
    all.iter().filter(move |other| {
        let is_near = match (other.from == pair.from, other.to == pair.to) {
            (true, false) => is_nested(&other.to, &pair.to),
            (false, true) => is_nested(&other.from, &pair.from),
            _ => return false,
        };
        other.fit.score > pair.fit.score - if is_near { 0.0 } else { MARGIN }
    })
}
