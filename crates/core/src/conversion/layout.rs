//! The layouts of two versions that no conversion can make safe.
//!
//! Whoever may write an object may write its annotations. So the annotation can hold only what
//! that user could set and erase directly, and only where it is clear which list item it is for.

use super::condition::{Condition, conditions};
use super::hop::{WRITABLE_METADATA, is_under};
use super::place::{Trail, Way};
use super::rules::CONVERSION_UNSAFE;
use crate::apiserver::cel::escape;
use crate::apiserver::validate::is_resource_key;
use crate::finding::Finding;
use crate::migration::Step;
use crate::model::{Crd, Schema, SchemaType, Version};
use crate::path::{FieldPath, Segment};

/// Two versions of a CRD with no other one between them, in one direction.
pub struct Leg<'a> {
    pub crd: &'a Crd,
    pub from: &'a Version,
    pub to: &'a Version,
    pub way: Way<'a>,
    /// Whether it leads to the newer version.
    pub is_forward: bool,
}

/// A node of a leg's first schema.
pub struct Field<'a> {
    pub path: FieldPath,
    pub schema: &'a Schema,
    pub trail: Trail<'a>,
    /// Whether the other version has a place for it.
    pub is_carried: bool,
}

#[derive(Clone, Debug)]
pub struct Hazard {
    pub finding: Finding,
    pub remedy: Remedy,
}

/// What the webhook does about a hazard. `generate` fails on each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    RefuseToStart,
    /// A conversion to the storage version can fail the write that would lose the value.
    RefuseWrite,
    /// The annotation has no part in it.
    None,
}

impl<'a> Leg<'a> {
    /// The nodes that are carried, and the topmost ones that are not.
    pub fn fields(&self) -> Vec<Field<'a>> {
        let mut fields = Vec::new();
        if let (Some(from), Some(to)) = (self.from.root(), self.to.root()) {
            let own = from.children().filter(|(key, _)| !key.as_key().is_some_and(is_resource_key));
            own.for_each(|(key, node)| {
                self.collect([key].into_iter().collect(), node, to, &mut fields)
            });
        }
        fields
    }

    fn collect(&self, path: FieldPath, schema: &'a Schema, to: &Schema, all: &mut Vec<Field<'a>>) {
        let (mut trail, start) = (self.way.follow(&path), all.len());
        if !trail.is_computed() {
            schema.children().for_each(|(key, node)| self.collect(path.child(key), node, to, all));
        }
        let is_carried = trail.ends_in(to);
        let other = trail.to.as_ref().and_then(|path| to.at(path));
        trail.is_cut |= schema.preserves_unknown_fields()
            && !trail.is_computed()
            && other.is_some_and(|it| it.is(SchemaType::Object) && !it.preserves_unknown_fields());
        let is_alike = |it: &Field<'_>| !it.is_carried && it.trail.may_drop == trail.may_drop;
        if !is_carried {
            // Its fields may have moved out, or have steps of their own.
            if !all[start..].iter().all(is_alike) {
                return;
            }
            all.truncate(start);
        }
        all.insert(start, Field { path, schema, trail, is_carried });
    }

    pub fn hazards(&self) -> Vec<Hazard> {
        let mut hazards = self.status_boundary();
        hazards.extend(self.whole_maps());
        let Some(root) = self.from.root() else { return hazards };
        let (from, to) = (&self.from.name, &self.to.name);
        let (fields, mut guards) = (self.fields(), Vec::new());
        let ties = ties(root, &fields);
        for field in &fields {
            let Field { path, schema, trail, is_carried } = field;
            if !is_carried || trail.is_cut {
                hazards.extend(self.uncarried(field, root, &ties));
                continue;
            }
            let is_leaf = trail.is_computed() || schema.children().next().is_none();
            let guard = is_leaf.then(|| guard_of(root, path)).flatten();
            let Some(guard) = guard.filter(|guard| !guards.contains(guard)) else { continue };
            let other = self.to.root().zip(trail.to.as_ref());
            let (fault, help) = if other.is_some_and(|(root, path)| guard_of(root, path).is_none())
            {
                (format!("{to} has no such rule"), "give both versions the rule")
            } else if trail.is_computed() {
                let help = "give both versions the field, with one type";
                (format!("a write in {to} can change how it is spelled"), help)
            } else {
                continue;
            };
            let message = format!("an `oldSelf` rule guards {path} in {from}, and {fault}");
            hazards.push(self.hazard(path, message, help, Remedy::None));
            guards.push(guard);
        }
        hazards
    }

    /// Why the annotation cannot hold this field.
    fn uncarried(&self, field: &Field<'_>, root: &Schema, ties: &[Condition]) -> Option<Hazard> {
        let (Field { path, schema, trail, is_carried }, to) = (field, &self.to.name);
        let lacks = if *is_carried { "cannot hold all of" } else { "has no place for" };
        let lacks = format!("{to} {lacks} {path} of {}", self.from.name);
        let or_remove = if self.is_forward { ", or a `remove` step if it may be lost" } else { "" };
        let both = format!("give both versions the field{or_remove}");
        let mut is_guarded = guard_of(root, path).is_some();
        schema.walk(&mut |_, node| is_guarded |= transition_rules(node).next().is_some());
        if is_guarded {
            let message = format!("{lacks}, so a write in {to} could get past its `oldSelf` rule");
            return Some(self.hazard(
                path,
                message,
                "give both versions the field",
                Remedy::RefuseToStart,
            ));
        }
        if trail.may_drop {
            return None;
        }
        if is_under("status", path) && has_status_subresource(self.crd) {
            let message = format!("{lacks}, so any write in {to} would erase that status");
            return Some(self.hazard(path, message, &both, Remedy::RefuseToStart));
        }
        let remedy = if self.from.storage { Remedy::RefuseWrite } else { Remedy::RefuseToStart };
        let tie = ties.iter().find(|tie| tie.reads.iter().any(|read| path.covers(&read.path)));
        if let Some(Condition { name, .. }) = tie.filter(|_| !is_carried) {
            let message = format!("{lacks}, and {name} ties it to a field that {to} can change");
            return Some(self.hazard(path, message, &both, remedy));
        }
        let list = self.unkeyed_list(path)?;
        let message = format!("{lacks}, and nothing tells the items of {list} apart after an edit");
        let help = format!("give {list} `listType=map` and its keys in both versions, or {both}");
        Some(self.hazard(path, message, &help, remedy))
    }

    /// The list around `path` that both versions have, and whose items have no key.
    pub fn unkeyed_list(&self, path: &FieldPath) -> Option<FieldPath> {
        let ends = [self.from.root(), self.to.root()];
        let items = path.ancestors().filter(|it| it.segments().last() == Some(&Segment::Items));
        items.filter_map(|item| item.parent()).find(|list| {
            ends[1].is_some_and(|other| self.way.follow(list).ends_in(other))
                && self.way.item_keys(list, ends).is_empty()
        })
    }

    /// The steps that take a field to all labels or annotations. The way back would take every one.
    fn whole_maps(&self) -> impl Iterator<Item = Hazard> {
        self.way.0.iter().filter_map(|&(step, direction)| {
            let field = step.input_path(direction);
            let part =
                step.paths().filter(|it| *it != field).find_map(|it| match it.segments() {
                    [_, part] | [_, part, Segment::Values] if is_under("metadata", it) => {
                        part.as_key().filter(|part| WRITABLE_METADATA.contains(part))
                    }
                    _ => None,
                })?;
            let message = format!("`{step}` mixes {field} with the object's other {part}");
            let help = "move each key by its name, or give both versions the field";
            Some(self.hazard(field, message, help, Remedy::None))
        })
    }

    /// The ways in which a write to the object in one version is a write to the status in another.
    fn status_boundary(&self) -> Vec<Hazard> {
        let (from, to, mut hazards) = (&self.from.name, &self.to.name, Vec::new());
        let status = FieldPath::root().key("status");
        let has_status = self.to.root().is_some_and(|root| self.way.follow(&status).ends_in(root));
        if self.from.has_status_subresource() && !self.to.has_status_subresource() && has_status {
            let message = format!(
                "{to} lacks the status subresource, so any write in it sets {from}'s status"
            );
            let help = "give both versions the status subresource";
            hazards.push(self.hazard(&status, message, help, Remedy::RefuseToStart));
        }
        let crosses = |step: &&Step| {
            step.paths().any(|path| is_under("status", path) != is_under("status", step.path()))
        };
        if self.is_forward && has_status_subresource(self.crd) {
            for step in self.way.steps().filter(crosses) {
                let message = format!("`{step}` lets whoever may write the object set its status");
                let help = "keep the field on one side of the status subresource";
                hazards.push(self.hazard(step.path(), message, help, Remedy::RefuseToStart));
            }
        }
        hazards
    }

    fn hazard(&self, path: &FieldPath, message: String, help: &str, remedy: Remedy) -> Hazard {
        let finding = Finding::new(&CONVERSION_UNSAFE, message).crd(self.crd.name());
        Hazard { finding: finding.version(&self.from.name).path(path.clone()).help(help), remedy }
    }
}

/// The conditions that read a field which the other version has, so that a write there bears on them.
fn ties(root: &Schema, fields: &[Field<'_>]) -> Vec<Condition> {
    let lacking: Vec<_> = fields.iter().filter(|field| !field.is_carried).collect();
    let is_shown = |path: &FieldPath| !lacking.iter().any(|field| field.path.covers(path));
    let mut ties = if lacking.is_empty() { Vec::new() } else { conditions(root) };
    // No write changes an object's name or kind.
    let is_fixed = |path: &FieldPath| {
        path.segments().first().and_then(Segment::as_key).is_some_and(is_resource_key)
    };
    ties.retain(|tie| tie.reads.iter().any(|read| is_shown(&read.path) && !is_fixed(&read.path)));
    ties
}

pub fn has_status_subresource(crd: &Crd) -> bool {
    crd.spec.versions.iter().any(Version::has_status_subresource)
}

fn transition_rules(node: &Schema) -> impl Iterator<Item = &str> {
    node.validations.iter().map(|it| it.rule.as_str()).filter(|rule| rule.contains("oldSelf"))
}

/// The node at or above `path` that has a transition rule about it.
pub fn guard_of(root: &Schema, path: &FieldPath) -> Option<FieldPath> {
    path.ancestors().find(|above| {
        let below = &path.segments()[above.segments().len()..];
        root.at(above).into_iter().flat_map(transition_rules).any(|rule| reads(rule, below))
    })
}

/// Whether a rule may read the field `below` its own node. `self.a.b == oldSelf.a.b` reads `a` and
/// all of `a.b`, and not `a.c`.
fn reads(rule: &str, below: &[Segment]) -> bool {
    let below: Vec<_> = below.iter().map_while(Segment::as_key).collect();
    let is_in_chain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '?');
    rule.match_indices("self").chain(rule.match_indices("oldSelf")).any(|(start, _)| {
        let chain = rule[start..].split(|c| !is_in_chain(c)).next().unwrap_or_default();
        let mut names: Vec<_> = chain.split('.').skip(1).map(|it| it.trim_matches('?')).collect();
        if rule[start + chain.len()..].starts_with('(') {
            names.pop();
        }
        let is_same = |(name, key): (&&str, &&str)| {
            name == key || escape(key).is_some_and(|escaped| escaped == *name)
        };
        let only_asks_for_a_parent = rule[..start].ends_with("has(") && names.len() < below.len();
        !only_asks_for_a_parent && names.iter().zip(&below).all(is_same)
    })
}
