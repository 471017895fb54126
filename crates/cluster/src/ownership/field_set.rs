//! The sets of fields in `managedFields`, and how they relate to an object.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::model::{ListType, MapType, Schema};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Map, Value};

/// A member of a set as the server spells it: `f:spec`, `f:items`, `k:{"name":"a"}`.
pub type Member = Vec<String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldSet(BTreeSet<Member>);

/// A member, and where it is in an object.
pub struct Located<'a> {
    pub member: &'a Member,
    pub path: FieldPath,
    /// Whether the set has nothing below it.
    pub is_leaf: bool,
}

impl FieldSet {
    pub fn read(fields_v1: &Value) -> Self {
        fn collect(node: &Value, at: &mut Member, set: &mut BTreeSet<Member>) {
            let Some(children) = node.as_object() else { return };
            if !at.is_empty() && (children.is_empty() || children.contains_key(".")) {
                set.insert(at.clone());
            }
            for (step, child) in children.iter().filter(|(step, _)| *step != ".") {
                at.push(step.clone());
                collect(child, at, set);
                at.pop();
            }
        }
        let mut set = BTreeSet::new();
        collect(fields_v1, &mut Vec::new(), &mut set);
        Self(set)
    }

    pub fn to_value(&self) -> Value {
        let mut root = Value::Object(Map::new());
        for member in &self.0 {
            let node = member.iter().fold(&mut root, |node, step| &mut node[step]);
            *node = Value::Object(Map::new());
            if !self.is_leaf(member) {
                node["."] = Value::Object(Map::new());
            }
        }
        root
    }

    /// Every field of `value` that can have an owner under `schema`.
    pub fn of_value(value: &Value, schema: &Schema) -> Self {
        let mut set = Self::default();
        set.add_children(value, Some(schema), &mut Vec::new());
        set
    }

    fn add_children(&mut self, value: &Value, schema: Option<&Schema>, at: &mut Member) {
        let list_type = schema.and_then(|schema| schema.list_type.as_ref());
        let is_atomic = schema.is_some_and(|schema| schema.map_type == Some(MapType::Atomic));
        let mut add = |step: String, child, schema, descend| {
            at.push(step);
            self.0.insert(at.clone());
            if descend {
                self.add_children(child, schema, at);
            }
            at.pop();
        };
        match (value, schema) {
            (Value::Object(fields), _) if !is_atomic => {
                for (key, child) in fields {
                    let schema = schema.and_then(|schema| schema.child(&Segment::key(key)));
                    add(format!("f:{key}"), child, schema, true);
                }
            }
            (Value::Array(items), _) if list_type == Some(&ListType::Set) => {
                items.iter().for_each(|item| add(format!("v:{item}"), item, None, false));
            }
            (Value::Array(items), Some(schema)) if schema.is_map_list() => {
                for item in items {
                    let keys = schema.list_map_keys.iter();
                    let keys: BTreeMap<_, _> =
                        keys.filter_map(|key| Some((key, item.get(key)?))).collect();
                    add(format!("k:{}", serde_json::json!(keys)), item, schema.item_schema(), true);
                }
            }
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, member: &Member) -> bool {
        self.0.contains(member)
    }

    fn is_leaf(&self, member: &Member) -> bool {
        let next = self.0.range::<Member, _>(member..).nth(1);
        next.is_none_or(|next| !next.starts_with(member))
    }

    /// Takes out the members that start with `step`, and returns them without it.
    pub fn take_below(&mut self, step: &str) -> Self {
        let taken = self.0.extract_if(.., |member| member[0] == step);
        taken.filter(|member| member.len() > 1).map(|member| member[1..].to_vec()).collect()
    }

    /// The same members, each behind `step`.
    pub fn below(self, step: &str) -> Self {
        self.into_iter().map(|member| [vec![step.to_owned()], member].concat()).collect()
    }

    /// The members that `object` has.
    pub fn locate<'a>(&'a self, object: &Value) -> Vec<Located<'a>> {
        // Neighbours share most of their steps, and finding a list item is the costly one.
        let mut trail: Vec<(&str, Segment, &Value)> = Vec::new();
        let mut located = Vec::new();
        for member in &self.0 {
            let shared = trail.iter().zip(member).take_while(|(was, step)| was.0 == *step).count();
            trail.truncate(shared);
            for step in &member[shared..] {
                let parent = trail.last().map_or(object, |last| last.2);
                let Some((segment, child)) = follow(parent, step) else { break };
                trail.push((step, segment, child));
            }
            if trail.len() == member.len() {
                let path = trail.iter().map(|step| step.1.clone()).collect();
                located.push(Located { member, path, is_leaf: self.is_leaf(member) });
            }
        }
        located
    }

    /// Whether a member lies at or below `pattern`, whether or not an object still has it.
    pub fn reaches(&self, pattern: &FieldPath) -> bool {
        self.0.iter().any(|member| Self::lies_in(member, pattern))
    }

    /// Drops the members at or below `patterns` that `object` does not have.
    pub fn forget_absent(&mut self, patterns: &[FieldPath], object: &Value) {
        let present: BTreeSet<_> = self.locate(object).iter().map(|it| it.member.clone()).collect();
        let is_covered = |member| patterns.iter().any(|pattern| Self::lies_in(member, pattern));
        self.0 =
            self.0.iter().filter(|it| present.contains(*it) || !is_covered(it)).cloned().collect();
    }

    fn lies_in(member: &Member, pattern: &FieldPath) -> bool {
        let fits = |(segment, step): (&Segment, &String)| match (segment, step.strip_prefix("f:")) {
            (Segment::Key(key), Some(field)) => key == field,
            (Segment::Key(_), None) => false,
            (Segment::Values, field) => field.is_some(),
            (_, field) => field.is_none(),
        };
        let pattern = pattern.segments();
        member.len() >= pattern.len() && pattern.iter().zip(member).all(fits)
    }
}

/// The child of `parent` that one step of a member names.
pub fn follow<'a>(parent: &'a Value, step: &str) -> Option<(Segment, &'a Value)> {
    let (kind, text) = step.split_once(':')?;
    if kind == "f" {
        return Some((Segment::key(text), parent.get(text)?));
    }
    let (wanted, items): (Value, _) = (serde_json::from_str(text).ok()?, parent.as_array()?);
    let index = match kind {
        "k" => {
            let keys = wanted.as_object()?;
            items.iter().position(|item| keys.iter().all(|(key, value)| item[key] == *value))?
        }
        "v" => items.iter().position(|item| *item == wanted)?,
        _ => return None,
    };
    Some((Segment::Index(index), &items[index]))
}

impl FromIterator<Member> for FieldSet {
    fn from_iter<I: IntoIterator<Item = Member>>(members: I) -> Self {
        Self(members.into_iter().collect())
    }
}

impl Extend<Member> for FieldSet {
    fn extend<I: IntoIterator<Item = Member>>(&mut self, members: I) {
        self.0.extend(members);
    }
}

impl IntoIterator for FieldSet {
    type Item = Member;
    type IntoIter = std::collections::btree_set::IntoIter<Member>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_set_reads_back_and_finds_its_members() {
        let fields =
            json!({"f:spec": {"f:l": {"k:{\"n\":\"b\"}": {".": {}, "f:x": {}}}, "f:gone": {}}});
        let set = FieldSet::read(&fields);
        assert_eq!(set.to_value(), fields);

        let object = json!({"spec": {"l": [{"n": "a"}, {"n": "b", "x": 1}]}});
        let located = set.locate(&object);
        let found: Vec<_> = located.iter().map(|one| (one.path.to_string(), one.is_leaf)).collect();
        assert_eq!(found, [("spec.l[1]".into(), false), ("spec.l[1].x".into(), true)]);
        assert!(set.reaches(&"spec.l[].x".parse().unwrap()));
        assert!(!set.reaches(&"spec.l[].y".parse().unwrap()));
    }
}
