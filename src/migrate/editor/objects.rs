//! Which values of a file a migration is for.

use crdsmith_core::document::list_items;
use crdsmith_core::migration::engine::tree;
use crdsmith_core::migration::{Direction, Migration, Step};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::Document;
use serde_json::Value;

use super::{Habits, Location};
use crate::migrate::route::suits_override;
use crate::migrate::search;

/// What the text alone does not say about its documents.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    /// The `apiVersion` and `kind` of the objects that a patch with a `target` meets.
    pub subject: Option<Value>,
    /// Helm values that are laid over others. `target: any` is for them.
    pub overrides: Vec<Location>,
    /// Whether `target: any` is for nothing else.
    pub holds_no_values: bool,
    pub habits: Option<Habits<'a>>,
}

pub struct Objects<'a> {
    scope: &'a Scope<'a>,
    migrations: &'a [Migration],
    direction: Direction,
    /// Each document, or in place of a `kind: List` its items.
    outer: Vec<Location>,
    nested: Vec<Location>,
}

impl<'a> Objects<'a> {
    pub fn of(
        documents: &[Document],
        scope: &'a Scope<'a>,
        migrations: &'a [Migration],
        direction: Direction,
    ) -> Self {
        let mut objects = Self { scope, migrations, direction, outer: vec![], nested: vec![] };
        for (document, read) in documents.iter().enumerate() {
            objects.unpack(&read.value, Location { document, path: FieldPath::root() });
        }
        objects
    }

    fn unpack(&mut self, value: &Value, location: Location) {
        let below = |path: &[Segment]| Location { path: location.path.join(path), ..location };
        if let Some(items) = list_items(value) {
            for (index, item) in items.iter().enumerate() {
                self.unpack(item, below(&[Segment::key("items"), Segment::Index(index)]));
            }
            return;
        }
        search::walk(value, |keys, inner| {
            if !keys.is_empty() && is_object_for(inner, self.migrations) {
                self.nested.push(below(search::path(keys).segments()));
            }
            may_hold_objects(search::field(keys), inner)
        });
        self.outer.push(location);
    }

    /// What the migration with this index is for, once the earlier ones have run.
    pub fn targets(&self, documents: &[Document], index: usize) -> Vec<&Location> {
        let (target, direction) = (&self.migrations[index].target, self.direction);
        let matches = |location: &&Location| {
            let object = tree::get(&documents[location.document].value, location.path.segments());
            object.is_some_and(|object| target.matches(object, direction))
        };
        let overrides = &self.scope.overrides;
        if target.is_any() {
            let is_whole =
                |one: &&Location| !self.scope.holds_no_values && !overrides.contains(one);
            return self.outer.iter().filter(is_whole).chain(overrides).filter(matches).collect();
        }
        let Some(mut subject) = self.scope.subject.clone() else {
            return self.outer.iter().chain(&self.nested).filter(matches).collect();
        };
        for earlier in &self.migrations[..index] {
            if earlier.target.matches(&subject, direction) {
                earlier.relabel(&mut subject, direction);
            }
        }
        self.outer.iter().filter(|_| target.matches(&subject, direction)).collect()
    }

    /// Whether a step of a migration for any document runs on this one.
    pub fn takes(&self, location: &Location, object: &Value, step: &Step) -> bool {
        let mut overrides = self.scope.overrides.iter();
        if self.scope.overrides.contains(location) {
            return suits_override(step, object);
        }
        // A `default` for Helm values is none for the HelmRelease around them.
        let holds_values = object["kind"].is_string()
            && overrides.any(|inner| inner.document == location.document);
        !holds_values
            || step.path().segments().first().is_some_and(|it| !it.select(object).is_empty())
    }
}

/// Whether this is an object of a migrated kind, and no mere reference to one.
fn is_object_for(value: &Value, migrations: &[Migration]) -> bool {
    let Some(kind) = value["kind"].as_str() else { return false };
    migrations.iter().any(|one| one.target.kinds.iter().any(|wanted| wanted == kind))
        && ["metadata", "spec", "data", "stringData"].iter().any(|key| value.get(key).is_some())
}

/// A patch is no whole object, kubectl's annotation is history, and the examples of a migration
/// are old on purpose.
pub fn may_hold_objects(field: &str, value: &Value) -> bool {
    const OTHERS: [&str; 3] =
        ["patch", "patchesStrategicMerge", "kubectl.kubernetes.io/last-applied-configuration"];
    let is_migration =
        field.is_empty() && ["target", "steps"].iter().all(|key| value.get(key).is_some());
    !OTHERS.contains(&field) && !is_migration
}
