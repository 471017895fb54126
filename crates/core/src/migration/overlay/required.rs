//! While both paths of a move exist, a required field is required at one of them.
//!
//! That is an `allOf` entry on their common parent, with an `anyOf` branch for each path. Unlike a
//! CEL rule, it costs nothing in a list of any length.

use serde_json::json;

use crate::migration::engine::tree::plant;
use crate::migration::{Direction, Effect, Step};
use crate::model::{Schema, SchemaType};
use crate::path::{FieldPath, Segment};

/// An object at `parent` needs a value at one of `paths`, which start at the root.
pub struct Requirement {
    parent: FieldPath,
    paths: Vec<FieldPath>,
}

/// Takes the requirements near `steps` out of `root`, and gives them as they must be while objects
/// have yet to go through those steps. `old` is the schema from before them, if it is known.
pub fn take(root: &mut Schema, steps: &[Step], old: Option<&Schema>) -> Vec<Requirement> {
    let mut all = take_near(root, steps);
    for step in steps.iter().rev() {
        let (from, Some(to)) = (step.path(), step.destination()) else { continue };
        let shared = from.common_prefix_len(to);
        let parent = FieldPath::from(&to.segments()[..shared]);
        let was_required = old.is_none_or(|old| {
            old.at(from).is_none()
                || is_required(old, &parent, from)
                || is_one_of_several(old, from)
        });
        if was_required && is_required(root, &parent, to) {
            all.push(Requirement { parent, paths: vec![to.clone()] });
        }
        for Requirement { paths, .. } in all.iter_mut().filter(|one| !one.parent.starts_with(to)) {
            let earlier = |path: &FieldPath| match path.segments().strip_prefix(to.segments()) {
                Some(rest) => Some(from.join(rest)),
                None => to.starts_with(path).then(|| from.clone()),
            };
            let earlier: Vec<_> = paths.iter().filter_map(earlier).collect();
            let missing: Vec<_> = earlier.into_iter().filter(|it| !paths.contains(it)).collect();
            paths.extend(missing);
        }
    }
    all.retain(|one| !steps.iter().any(|step| one.is_filled_by(step)));
    all
}

/// Takes out the paths that `steps` vacate. One that is left alone is simply required.
pub fn finish(root: &mut Schema, steps: &[Step]) {
    for mut one in take_near(root, steps) {
        let is_vacated = |path: &FieldPath| {
            steps.iter().filter_map(Step::old_path).any(|old| path.starts_with(old))
        };
        one.paths.retain(|path| !is_vacated(path));
        let [path] = &one.paths[..] else {
            one.put(root);
            continue;
        };
        for path in path.ancestors().skip(one.parent.segments().len() + 1) {
            let parent = path.parent().and_then(|parent| root.at_mut(&parent));
            if let Some((parent, key)) =
                parent.zip(path.last_key()).filter(|(it, key)| !it.requires(key))
            {
                parent.required.push(key.to_owned());
                parent.required.sort();
            }
        }
    }
}

/// Whether `root` requires a value either at `path` or at its counterpart.
pub fn is_one_of_several(root: &Schema, path: &FieldPath) -> bool {
    path.ancestors().any(|parent| {
        let entries = root.at(&parent).into_iter().flat_map(|node| &node.all_of);
        entries
            .filter_map(|entry| Requirement::read(&parent, entry))
            .any(|it| it.paths.contains(path))
    })
}

fn take_near(root: &mut Schema, steps: &[Step]) -> Vec<Requirement> {
    let mut taken = Vec::new();
    for parent in steps.iter().flat_map(Step::paths).flat_map(FieldPath::ancestors) {
        let Some(node) = root.at_mut(&parent) else { continue };
        node.all_of
            .retain(|entry| Requirement::read(&parent, entry).map(|it| taken.push(it)).is_none());
    }
    taken
}

/// Whether each key on the way from `parent` to `path` is required, and none has a default.
pub fn is_required(root: &Schema, parent: &FieldPath, path: &FieldPath) -> bool {
    let is_required = |path: FieldPath| {
        let above = path.parent().and_then(|parent| root.at(&parent));
        above.zip(path.last_key()).is_some_and(|(above, key)| above.requires(key))
            && root.at(&path).is_some_and(|node| node.default.is_none())
    };
    path != parent && path.ancestors().skip(parent.segments().len() + 1).all(is_required)
}

impl Requirement {
    fn read(parent: &FieldPath, entry: &Schema) -> Option<Self> {
        let path = |mut branch: &Schema| {
            let mut path = parent.clone();
            while let Some(key) = branch.required.first() {
                path.push(Segment::key(key));
                let Some(inner) = branch.properties.get(key) else { break };
                branch = inner;
            }
            path
        };
        let found = Self { parent: parent.clone(), paths: entry.any_of.iter().map(path).collect() };
        (found.entry().as_ref() == Some(entry)).then_some(found)
    }

    /// Nothing unless there are several paths, and only keys lead to each.
    fn entry(&self) -> Option<Schema> {
        let branch = |path: &FieldPath| {
            let below = FieldPath::from(path.segments().strip_prefix(self.parent.segments())?);
            below.keys()?.into_iter().rev().fold(None, |inner: Option<Schema>, key| {
                let mut branch = Schema { required: vec![key.to_owned()], ..Schema::default() };
                inner.into_iter().for_each(|inner| branch.properties.insert(key.to_owned(), inner));
                Some(branch)
            })
        };
        let any_of = self.paths.iter().map(branch).collect::<Option<Vec<_>>>()?;
        (any_of.len() > 1).then(|| Schema { any_of, ..Schema::default() })
    }

    /// Adds it to the schema, if the server takes it there.
    pub fn put(self, root: &mut Schema) {
        let is_object =
            |path: FieldPath| root.at(&path).is_some_and(|it| it.is(SchemaType::Object));
        let is_declared = |path: &FieldPath| {
            let parents = path.parent().into_iter().flat_map(|it| Vec::from_iter(it.ancestors()));
            root.at(path).is_some() && parents.skip(self.parent.segments().len()).all(is_object)
        };
        // With a status subresource, the root may have no `allOf`.
        let fits = !self.parent.is_root() && self.paths.iter().all(is_declared);
        if let Some(node) = root.at_mut(&self.parent).filter(|_| fits) {
            node.all_of.extend(self.entry());
        }
    }

    /// Whether the step gives a value to objects that have none, which are valid until then.
    fn is_filled_by(&self, step: &Step) -> bool {
        let mut empty = plant(&self.parent, json!({}));
        [Effect::SetsField, Effect::AddsItem].contains(&step.effect())
            && step.apply(&mut empty, Direction::Forward).is_ok()
            && self.paths.iter().any(|it| step.path().covers(it) || !it.select(&empty).is_empty())
    }
}
