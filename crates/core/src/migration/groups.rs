//! Sorts steps into groups that cannot affect one another, so that each can be checked alone.

use std::collections::{BTreeMap, BTreeSet};

use super::{Effect, Step};
use crate::path::{FieldPath, Segment};

/// The indices of the steps, grouped and in order.
pub fn independent(steps: &[&Step]) -> Vec<Vec<usize>> {
    let wildcards = wildcards(steps);
    let widened = |path: &FieldPath| widen(path.segments(), &wildcards);
    let mut groups = Groups((0..steps.len()).collect());
    // One step that writes at each path, and all steps that depend on whether a path exists.
    let (mut writers, mut readers) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (index, step) in steps.iter().enumerate() {
        for path in step.paths() {
            groups.join(index, *writers.entry(widened(path)).or_insert(index));
        }
        for path in read_paths(step) {
            readers.entry(widened(&path)).or_default().push(index);
        }
    }
    let written = writers.iter().map(|(path, index)| (path, std::slice::from_ref(index)));
    for (path, users) in written.chain(readers.iter().map(|(path, all)| (path, all.as_slice()))) {
        for above in path.ancestors().filter_map(|ancestor| writers.get(&ancestor)) {
            users.iter().for_each(|user| groups.join(*user, *above));
        }
    }
    for (index, step) in steps.iter().enumerate() {
        for parent in new_parents(step) {
            let Some(users) = readers.get_mut(&widened(&parent)) else { continue };
            users.iter().for_each(|user| groups.join(*user, index));
            users.truncate(1);
        }
        // An expression may read anything in `parent`.
        if matches!(step.effect(), Effect::Computes(convert) if convert.reads_parent()) {
            let parent = widened(&step.path().parent().unwrap_or_default());
            let below =
                writers.range(parent.clone()..).take_while(|(path, _)| path.starts_with(&parent));
            below.for_each(|(_, other)| groups.join(index, *other));
        }
    }
    let mut members = BTreeMap::<_, Vec<_>>::new();
    (0..steps.len()).for_each(|index| members.entry(groups.first(index)).or_default().push(index));
    members.into_values().collect()
}

/// The parent that a step fills, and the fields by which it picks items.
fn read_paths(step: &Step) -> Vec<FieldPath> {
    let fills = [Effect::SetsField, Effect::AddsItem].contains(&step.effect());
    let keys = step.paths().flat_map(FieldPath::ancestors).filter_map(|path| {
        let Some(Segment::Match { key, .. }) = path.segments().last() else { return None };
        Some(path.key(key))
    });
    keys.chain(step.path().parent().filter(|_| fills)).collect()
}

/// The parents that a step may create.
fn new_parents(step: &Step) -> Vec<FieldPath> {
    match (step, step.destination()) {
        (_, Some(to)) => to.ancestors().filter(|path| !step.path().starts_with(path)).collect(),
        (
            Step::Default { create_parents: true, .. } | Step::Ensure { create_parents: true, .. },
            _,
        ) => step.path().ancestors().skip(1).collect(),
        _ => Vec::new(),
    }
}

/// The maps of which some step takes every value.
fn wildcards(steps: &[&Step]) -> BTreeSet<FieldPath> {
    let all = steps.iter().flat_map(|step| step.paths()).flat_map(FieldPath::ancestors);
    let mut maps: Vec<_> =
        all.filter(|path| path.segments().last() == Some(&Segment::Values)).collect();
    maps.sort_by_key(|path| path.segments().len());
    maps.iter().filter_map(FieldPath::parent).fold(BTreeSet::new(), |mut found, map| {
        found.insert(widen(map.segments(), &found));
        found
    })
}

/// The path with `[]` for any item and `*` for any key that a wildcard covers.
fn widen(path: &[Segment], wildcards: &BTreeSet<FieldPath>) -> FieldPath {
    path.iter().fold(FieldPath::root(), |mut wide, segment| {
        wide.push(match segment {
            Segment::Key(_) if !wildcards.contains(&wide) => segment.clone(),
            Segment::Key(_) | Segment::Values => Segment::Values,
            _ => Segment::Items,
        });
        wide
    })
}

/// For each step, an earlier one of its group, or itself.
struct Groups(Vec<usize>);

impl Groups {
    fn first(&mut self, mut index: usize) -> usize {
        while self.0[index] != index {
            self.0[index] = self.0[self.0[index]];
            index = self.0[index];
        }
        index
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
        self.0[a.max(b)] = a.min(b);
    }
}
