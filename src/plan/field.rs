//! The fields that only one of two schemas has, and how well an old one fits a new one.

use std::collections::BTreeSet;

use crdsmith_core::model::Schema;
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_diff::evidence::{self, Frequency, element, have_same_enum, overlap};
use crdsmith_diff::shape::Shape;

use super::conversions::{self, Conversion};

type Words = BTreeSet<String>;

/// A name that gains or loses one of these may have another unit, or the opposite meaning.
const TELLING_WORDS: &str = "seconds sec millis ms micros nanos minutes hours days bytes kb mb gb \
    percent ratio enabled disabled allow deny block include exclude whitelist blacklist min max \
    minimum maximum no not skip ignore insecure ingress egress read write source destination \
    requests limits soft hard start end";
const FILLER: [&str; 14] =
    ["a", "an", "the", "is", "of", "to", "be", "for", "in", "that", "this", "and", "or", "it"];

pub struct Field<'a> {
    pub path: FieldPath,
    pub node: &'a Schema,
    /// The nearest ancestor that both schemas have.
    pub anchor: FieldPath,
    /// The words of its name, of the names from its anchor down, and of its whole path.
    name: Words,
    trail: Words,
    context: Words,
    description: Words,
    children: Words,
    /// The words of every name below it.
    inside: Words,
}

/// What speaks for an old field's values going to a new field.
pub struct Fit {
    pub score: f64,
    /// Whether that is enough to decide, if nothing else fits as well.
    pub is_sure: bool,
    pub conversion: Option<Conversion>,
}

/// The fields of `own` that `other` lacks, parents first. Those inside such a list or map are left
/// out, since they can only go where it goes.
pub fn unmatched<'a>(own: &'a Schema, other: &Schema) -> Vec<Field<'a>> {
    fn walk<'a>(own: &'a Schema, other: &Schema, path: &FieldPath, found: &mut Vec<Field<'a>>) {
        if Shape::of(own) != Shape::of(other) {
            return;
        }
        for (segment, child) in own.children() {
            let is_resource = path.is_root() || own.embedded_resource;
            match (other.child(&segment), segment.as_key()) {
                (_, Some("apiVersion" | "kind" | "metadata")) if is_resource => {}
                (Some(other), _) => walk(child, other, &path.child(segment), found),
                (None, Some(_)) => collect(child, path.child(segment), path, found),
                (None, None) => {}
            }
        }
    }
    fn collect<'a>(
        node: &'a Schema,
        path: FieldPath,
        anchor: &FieldPath,
        found: &mut Vec<Field<'a>>,
    ) {
        found.push(Field::new(path.clone(), node, anchor.clone()));
        node.properties
            .iter()
            .for_each(|(key, child)| collect(child, path.key(key), anchor, found));
    }
    let mut found = Vec::new();
    walk(own, other, &FieldPath::root(), &mut found);
    found
}

impl<'a> Field<'a> {
    fn new(path: FieldPath, node: &'a Schema, anchor: FieldPath) -> Self {
        let keys = |from: usize| {
            path.segments()[from..].iter().filter_map(Segment::as_key).flat_map(words).collect()
        };
        let key = path.last_key().unwrap_or_default();
        let description = evidence::description(node, key).flat_map(words).collect();
        let mut inside = Words::new();
        node.walk(&mut |path, _| inside.extend(path.last_key().into_iter().flat_map(words)));
        let children = element(node).properties.keys().cloned().collect();
        // `name` says little without the `classRef` that it stands in.
        let is_common = Frequency::of(key) == Frequency::Everywhere;
        let most = path.segments().len().saturating_sub(if is_common { 2 } else { 1 });
        let (name, trail, context) =
            (words(key).collect(), keys(anchor.segments().len().min(most)), keys(0));
        Self { path, node, anchor, name, trail, context, description, children, inside }
    }

    pub fn key(&self) -> &str {
        self.path.last_key().unwrap_or_default()
    }

    pub fn is_topmost(&self) -> bool {
        self.path.segments().len() == self.anchor.segments().len() + 1
    }

    /// Whether both stand in the same item of the same lists and maps, under `spec` or `status`.
    pub fn is_beside(&self, other: &Self) -> bool {
        let is_same_part = self.path.segments()[0] == other.path.segments()[0]
            || self.anchor.is_root()
            || other.anchor.is_root();
        is_same_part && scope(&self.path) == scope(&other.path)
    }

    pub fn shares_a_word(&self, other: &Self) -> bool {
        !self.has_common_name() && !other.has_common_name() && !self.name.is_disjoint(&other.name)
    }

    fn has_common_name(&self) -> bool {
        Frequency::of(self.key()) == Frequency::Everywhere
    }

    /// `None` if nothing speaks for it. `is_detected` says that `diff` takes it for a move.
    pub fn fit(&self, new: &Self, is_detected: bool) -> Option<Fit> {
        let conversion = conversions::between(self, new);
        let is_held = holds(new.node, self.node);
        let is_same_name =
            self.key() == new.key() || (self.name == new.name && !self.name.is_empty());
        if !is_held
            && conversion.is_none()
            && !is_detected
            && (!is_same_name || self.has_common_name())
        {
            return None;
        }
        let text = (self.description.len() > 2 && new.description.len() > 2)
            .then(|| overlap(&self.description, &new.description));
        let says = |least: f64| text.is_some_and(|text| text >= least);
        let is_name_within = !self.name.is_disjoint(&new.name)
            && (self.name.is_subset(&new.trail) || new.name.is_subset(&self.trail));
        let (children, inside) =
            (overlap(&self.children, &new.children), overlap(&self.inside, &new.inside));
        let has_same_fields =
            self.children.intersection(&new.children).count() > 1 && children >= 0.5;
        let has_same_values = have_same_enum(self.node, new.node);

        let is_container = !self.children.is_empty() && !new.children.is_empty();
        let is_telling_name =
            is_same_name && (!self.has_common_name() || self.anchor == new.anchor);
        let signs = [
            conversion.is_some(),
            is_detected,
            is_telling_name && (!is_container || inside > 0.0),
            is_name_within && !is_same_name && (says(0.6) || inside >= 0.3),
            has_same_fields,
            has_same_values && (self.node.enum_values.len() > 2 || says(0.5)),
            says(0.9),
        ];
        let signs = signs.into_iter().filter(|sign| *sign).count();
        let is_contradicted =
            text.is_some() && !says(0.25) && !is_container && conversion.is_none();
        let is_named_alike = self.shares_a_word(new)
            || !self.name.is_disjoint(&new.trail)
                && self.name.is_subset(&new.trail)
                && !self.has_common_name();
        if signs == 0 && !says(0.45) && !has_same_values && !is_named_alike {
            return None;
        }
        let shared = self
            .anchor
            .segments()
            .iter()
            .zip(new.anchor.segments())
            .take_while(|(a, b)| a == b)
            .count();
        let (up, down) =
            (self.anchor.segments().len() - shared, new.anchor.segments().len() - shared);
        let trail = overlap(&self.name, &new.trail).max(overlap(&self.trail, &new.trail));
        let score = (overlap(&self.name, &new.name) + trail) / 2.0
            + text.unwrap_or_default()
            + (children + inside + overlap(&self.context, &new.context)) / 2.0
            + 0.3 * signs as f64
            - 0.15 * (up + down) as f64;
        let needed = if up > 0 && down > 0 && !is_detected { 2 } else { 1 };
        let mut differing = self.name.symmetric_difference(&new.name);
        let may_differ_in_meaning = conversion.is_none()
            && differing.any(|word| {
                words(TELLING_WORDS)
                    .any(|one| *word == one || (one.len() > 3 && word.starts_with(&one)))
            });
        let is_sure = !may_differ_in_meaning
            && signs >= needed
            && !is_contradicted
            && (is_held || conversion.is_some());
        Some(Fit { score, is_sure, conversion })
    }
}

/// Whether `new` takes the type of value that `old` describes.
pub fn holds(new: &Schema, old: &Schema) -> bool {
    match (Shape::of(old), Shape::of(new)) {
        (Shape::List, Shape::List) | (Shape::Map, Shape::Map) => {
            new.children().zip(old.children()).all(|((_, new), (_, old))| holds(new, old))
        }
        (Shape::Integer, Shape::Number) | (Shape::Integer | Shape::String, Shape::IntOrString) => {
            true
        }
        (old, new) => old == new || new == Shape::Any,
    }
}

/// The path up to its last list or map.
pub fn scope(path: &FieldPath) -> &[Segment] {
    let end = path.segments().iter().rposition(|segment| segment.as_key().is_none());
    &path.segments()[..end.map_or(0, |last| last + 1)]
}

/// How alike two nodes are, from 0 to 1, by all that they say of themselves and what is below.
pub fn likeness(a: &Schema, b: &Schema) -> f64 {
    let traits = |node: &Schema| {
        let mut found = Words::new();
        node.walk(&mut |path, below| {
            found.insert(format!("{path} {}", Shape::of(below)));
            let text = below.description.iter().flat_map(|text| text.split_whitespace());
            found.extend(
                text.chain(below.required.iter().map(String::as_str))
                    .map(|word| format!("{path}:{word}")),
            );
        });
        found
    };
    overlap(&traits(a), &traits(b))
}

/// The words of a name, cut short so that `enable` is `enabled` and `host` is `hosts`.
fn words(name: &str) -> impl Iterator<Item = String> + use<> {
    let stem = |word: String| match word.contains(|c: char| c.is_ascii_digit()) {
        true => word,
        false => word.strip_suffix('s').unwrap_or(&word).chars().take(5).collect(),
    };
    let all = evidence::words(name).into_iter();
    all.filter(|word| !word.is_empty() && !FILLER.contains(&word.as_str())).map(stem)
}
