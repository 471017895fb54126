//! How likely it is that an added field is a removed one.
//!
//! A subtree is known by its outline. A lone value has none, so it needs other evidence: its
//! name, its description, or its enum.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crdsmith_core::model::Schema;
use crdsmith_core::path::{FieldPath, Segment};

use super::evidence::{Frequency, description, element, have_same_enum, words};
use super::shape::Shape;

/// Greater is likelier. Nearness only decides between equal evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    evidence: u32,
    shared_ancestors: usize,
}

/// What is known about one field.
pub struct Profile<'a> {
    schema: &'a Schema,
    pub shape: Shape,
    /// How many named levels the field lies inside the subtree that was added or removed.
    pub depth: usize,
    /// Where it stands, or would stand, in NEW.
    pub path: FieldPath,
    /// The name without case and separators.
    pub name: String,
    words: Vec<String>,
    /// The description's words, without the field's own name.
    text: BTreeSet<String>,
    /// A hash of the path and shape of every named field below.
    pub outline: HashSet<u64>,
}

/// What two fields have in common.
struct Evidence {
    same_name: bool,
    /// `timeout` and `timeoutSeconds`, or `tlsCert` and `tls.cert`.
    related_name: bool,
    same_text: bool,
    other_text: bool,
    same_enum: bool,
    siblings: bool,
    /// One's parent holds the other.
    nested: bool,
    /// The value would have to enter or leave a list or map.
    crosses_list: bool,
}

impl<'a> Profile<'a> {
    pub fn new(schema: &'a Schema, path: FieldPath, depth: usize) -> Self {
        let key = path.last_key().unwrap_or_default();
        let text = description(schema, key).map(str::to_lowercase).collect();
        let mut outline = HashSet::new();
        schema.walk(&mut |inside, node| {
            if inside.last_key().is_some() {
                let mut hasher = DefaultHasher::new();
                (inside, Shape::of(node)).hash(&mut hasher);
                outline.insert(hasher.finish());
            }
        });
        let words = words(key);
        Self {
            schema,
            shape: Shape::of(schema),
            depth,
            name: words.concat(),
            words,
            path,
            text,
            outline,
        }
    }

    /// `None` if `to` is not plausibly this field, which has the same shape.
    pub fn likeness(&self, to: &Self) -> Option<Likeness> {
        let (from_steps, to_steps) = (self.path.segments(), to.path.segments());
        let shared = from_steps.iter().zip(to_steps).take_while(|(a, b)| a == b).count();
        // No step could say which item of one list belongs to which of another.
        let has_list =
            |steps: &[Segment]| steps[shared..].iter().any(|it| !matches!(it, Segment::Key(_)));
        if has_list(from_steps)
            && (self.depth > 1 || (has_list(to_steps) && self.depth + to.depth > 0))
        {
            return None;
        }
        let evidence = self.evidence(to, &from_steps[shared..], &to_steps[shared..]);
        // Far apart, two fields may merely share a type, and then all that is inside them agrees.
        let named = |steps: &[Segment]| steps[shared..].iter().filter_map(Segment::as_key).count();
        let is_far = has_list(to_steps)
            || (named(from_steps) > self.depth + 1 && named(to_steps) > to.depth + 1);
        let has_own_evidence = self.depth + to.depth == 0
            && (evidence.same_name || evidence.related_name || self.outline.is_empty());
        if is_far && !evidence.nested && !has_own_evidence {
            return None;
        }
        let size = self.outline.len().min(to.outline.len());
        let overlap = if self.outline.is_empty() && to.outline.is_empty() {
            self.is_same_value(to, &evidence).then_some(100)?
        } else {
            let common = self.outline.intersection(&to.outline).count();
            let overlap = 200 * common / (self.outline.len() + to.outline.len());
            evidence
                .supports_subtree(overlap, size, self.depth + to.depth)
                .then_some(overlap as u32)?
        };
        let points = [
            (evidence.same_name, 40),
            (evidence.related_name, 20),
            (evidence.same_text, 30),
            (evidence.same_enum, 10),
        ];
        let points: u32 = points.into_iter().filter(|(holds, _)| *holds).map(|(_, it)| it).sum();
        Some(Likeness { evidence: overlap + points, shared_ancestors: shared })
    }

    fn evidence(&self, to: &Self, from_rest: &[Segment], to_rest: &[Segment]) -> Evidence {
        let same_name = self.name == to.name;
        let (siblings, nested) = (
            from_rest.len() == 1 && to_rest.len() == 1,
            from_rest.len() == 1 || to_rest.len() == 1,
        );
        let lists =
            |rest: &[Segment]| rest.iter().filter(|step| !matches!(step, Segment::Key(_))).count();
        let described = self.text.len().min(to.text.len());
        let shared_words = self.text.intersection(&to.text).count();
        Evidence {
            same_name,
            related_name: !same_name
                && (is_variant(&self.words, &to.words)
                    || (nested && !siblings && spelled(from_rest) == spelled(to_rest))),
            same_text: described >= 3 && self.text == to.text,
            other_text: described > 0 && shared_words * 2 < described,
            same_enum: have_same_enum(element(self.schema), element(to.schema)),
            siblings,
            nested,
            crosses_list: lists(from_rest) != lists(to_rest),
        }
    }

    fn is_same_value(&self, to: &Self, evidence: &Evidence) -> bool {
        let inner = |schema: &Schema| schema.item_schema().or(schema.value_schema()).map(Shape::of);
        let Evidence { same_text, other_text, same_enum, siblings, nested, .. } = *evidence;
        if inner(self.schema) != inner(to.schema) {
            false
        } else if !evidence.same_name {
            let near = siblings || (nested && !evidence.crosses_list);
            (same_text && (near || self.depth + to.depth == 0))
                || (siblings && same_enum)
                || (near && evidence.related_name && !other_text)
        } else if siblings || same_text || same_enum {
            true
        } else if Frequency::of(&self.name) != Frequency::Rare {
            nested && !other_text && !evidence.crosses_list && self.depth + to.depth <= 1
        } else {
            !evidence.crosses_list || (nested && !other_text && self.depth + to.depth == 0)
        }
    }
}

impl Evidence {
    /// `overlap` is the percentage of the outlines that agrees, and `size` the smaller one's.
    fn supports_subtree(&self, overlap: usize, size: usize, depth: usize) -> bool {
        let hinted = self.related_name || self.same_text;
        if self.same_name {
            overlap >= 50
        } else if self.siblings {
            overlap >= 65 && (size >= 2 || hinted)
        } else {
            // Small types, such as a reference to a Secret, are used all over a schema.
            let is_distinct = size >= 5 || (size >= 3 && depth <= 1 && !self.other_text);
            overlap >= 75 && (hinted || (is_distinct && self.nested && !self.crosses_list))
        }
    }
}

fn spelled(steps: &[Segment]) -> String {
    steps.iter().filter_map(Segment::as_key).map(|key| words(key).concat()).collect()
}

/// Whether one name is the other with a word more, or with a typo fixed.
fn is_variant(a: &[String], b: &[String]) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if long.len() == short.len() + 1 {
        return long.starts_with(short) || long.ends_with(short);
    }
    // `field1` and `field2`, or `optionA` and `optionB`, are two fields and no typo.
    let mut differing = short.iter().zip(long).filter(|(x, y)| x != y);
    let is_word = |word: &str| word.len() >= 4 && word.chars().all(char::is_alphabetic);
    match (long.len() == short.len(), differing.next(), differing.next()) {
        (true, Some((x, y)), None) => {
            is_word(x) && is_word(y) && x.len().max(y.len()) > 4 && strsim::osa_distance(x, y) == 1
        }
        _ => false,
    }
}
