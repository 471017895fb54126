//! Makes the CEL rules that read a moved field hold wherever an object has that field.
//!
//! `self.new <= self.max` becomes `has(self.old) ? (self.old <= self.max) : (self.new <= self.max)`.
//! A rule that cannot see both paths is first brought up to their common parent.

use serde_json::Value;

use super::relax::{compares_whole, names_path};
use super::spell::{self, Use, enclosed, fits, presence, rewrite};
use super::{frozen, is_own_rule};
use crate::apiserver::cel::escape;
use crate::model::{CelRule, Schema};
use crate::path::{FieldPath, Segment};

pub struct Move<'a> {
    pub from: &'a FieldPath,
    pub to: &'a FieldPath,
    /// The new value in CEL, with `self` for the old one. Nothing if CEL cannot say it.
    pub value: Option<&'a str>,
    /// That of the new path, which the schema no longer has.
    pub default: Option<Value>,
}

/// What the server says when the rule fails.
pub fn message(rule: &CelRule) -> String {
    let words = || rule.rule.split_whitespace().collect::<Vec<_>>().join(" ");
    rule.message.clone().unwrap_or_else(|| format!("failed rule: {}", words()))
}

impl Move<'_> {
    /// Gives the rules that no longer hold for every object.
    pub fn carry_rules(&self, root: &mut Schema) -> Vec<String> {
        let mut lifted = frozen::split(root, self.from);
        lifted.extend(frozen::split(root, self.to));
        let mut places: Vec<_> = self.to.ancestors().filter(|path| path != self.to).collect();
        if let Some(moved) = root.at(self.to) {
            moved.walk(&mut |below, _| places.push(self.to.join(below.segments())));
        }
        let shared = self.from.common_prefix_len(self.to);
        for place in places {
            let Some(rules) = root.at(&place).map(|node| node.validations.clone()) else {
                continue;
            };
            let is_inside = place.starts_with(self.to);
            let home = FieldPath::from(&place.segments()[..place.segments().len().min(shared)]);
            for rule in rules.iter().filter(|rule| !is_own_rule(rule)) {
                // Inside the field, the old path has a copy, which misses only a write that moves it.
                let is_affected = match is_inside {
                    true => rule.rule.contains("oldSelf"),
                    false => self.is_read_by(&rule.rule, &place),
                };
                if !is_affected {
                    continue;
                }
                let carried = self.carried(root, rule, &place, &home);
                if let Some(node) = root.at_mut(&place).filter(|_| !is_inside) {
                    node.validations.retain(|it| it != rule);
                }
                match carried.zip(root.at_mut(&home)) {
                    Some((carried, node)) => node.validations.push(carried),
                    None => lifted.push(rule.rule.clone()),
                }
            }
        }
        lifted
    }

    fn is_read_by(&self, rule: &str, place: &FieldPath) -> bool {
        let below = &self.to.segments()[place.segments().len()..];
        let Some(keys) = escaped(below).filter(|_| !rule.contains("oldSelf.value()")) else {
            return names_path(rule, below) || compares_whole(rule);
        };
        compares_whole(rule) || ["self", "oldSelf"].iter().any(|name| reads(rule, name, &keys))
    }

    /// The rule at `place`, for `home`.
    fn carried(
        &self,
        root: &Schema,
        rule: &CelRule,
        place: &FieldPath,
        home: &FieldPath,
    ) -> Option<CelRule> {
        let (node, below) = (root.at(home)?, &place.segments()[home.segments().len()..]);
        let is_inside = place.starts_with(self.to);
        if rule.optional_old_self == Some(true) || (!is_inside && compares_whole(&rule.rule)) {
            return None;
        }
        let mut carried = CelRule { message: Some(message(rule)), ..rule.clone() };
        if !below.is_empty() {
            // The server runs a rule only where its field is set.
            let names = ["self", "oldSelf"].into_iter().filter(|name| rule.rule.contains(name));
            let tests: Option<Vec<_>> = names.map(|name| presence(node, below, name)).collect();
            let text = spell::from_above(&rule.rule, node, below)?;
            carried.rule = format!("!({}) || {}", tests?.join(" && "), enclosed(&text));
            (carried.message_expression, carried.field_path) = (None, None);
        }
        if is_inside {
            let (from, to) = (self.from, self.to);
            carried.message = Some(format!("{to}, which was {from}: {}", message(rule)));
        }
        // Objects at two paths have two types, which `==` compares only at run time.
        let untyped = rewrite(&carried.rule, |it| {
            let is_value = it.name == "oldSelf" && !it.is_test && !it.is_call;
            is_value.then(|| format!("dyn({})", it.text()))
        });
        [&carried.rule, &untyped].into_iter().find_map(|text| {
            let text = self.by_cases(root, home, text, "self")?;
            let rule = self.by_cases(root, home, &text, "oldSelf")?;
            let rule = [CelRule { rule, ..carried.clone() }];
            fits(root, home, &rule).then(|| rule[0].clone())
        })
    }

    /// `rule` for a `name` that has the old path, the new one, or only the default.
    fn by_cases(&self, root: &Schema, home: &FieldPath, rule: &str, name: &str) -> Option<String> {
        let (node, depth) = (root.at(home)?, home.segments().len());
        let (old, new) = (&self.from.segments()[depth..], &self.to.segments()[depth..]);
        let keys = escaped(new)?;
        if !reads(rule, name, &keys) {
            return Some(rule.to_owned());
        }
        let shared = self.from.common_prefix_len(self.to) - depth;
        let with = |value: Option<String>, test: String| {
            Substitution { name, keys: &keys, shared, value, test }.apply(rule)
        };
        let old_value = spell::value(node, old, name)?;
        let value = self.value.map(|value| match value {
            "self" => old_value.clone(),
            _ => enclosed(&rewrite(value, |it| Some(it.rebased(0, &old_value)))),
        });
        let has_old = presence(node, old, name)?;
        let test = has_old.rsplit(" && ").next()?.to_owned();
        let with_old = with(value, test)?;
        let Some(default) = &self.default else {
            return Some(format!("{has_old} ? {with_old} : {}", enclosed(rule)));
        };
        let default = spell::literal(default, root.at(self.to));
        let (has_new, new_value) = (presence(node, new, name)?, spell::value(node, new, name)?);
        Some(format!(
            "{has_old} && (!({has_new}) || {new_value} == {default}) ? {with_old} : {has_new} ? {} : {}",
            enclosed(rule),
            with(Some(default.clone()), "true".into())?
        ))
    }
}

/// Puts another value in the place of the field that `keys` select in `name`.
struct Substitution<'a> {
    name: &'a str,
    keys: &'a [String],
    /// How many of the keys lead to the old path too. The object may lack the other parents.
    shared: usize,
    value: Option<String>,
    /// What takes the place of `has` on the field.
    test: String,
}

impl Substitution<'_> {
    /// Nothing if the rule needs the value, and there is none.
    fn apply(&self, rule: &str) -> Option<String> {
        let mut is_complete = true;
        let text = rewrite(rule, |it| {
            let matched = Some(matched(it, self.keys)).filter(|_| it.name == self.name)?;
            let is_whole = matched == it.fields.len();
            if matched < self.keys.len() {
                return (it.is_test && matched > self.shared).then(|| match is_whole {
                    true => "true".to_owned(),
                    false => with_parents(it, self.shared),
                });
            }
            if it.is_test && is_whole {
                return Some(self.test.clone());
            }
            is_complete &= self.value.is_some();
            let value = self.value.as_ref()?;
            Some(match it.fields[..matched].iter().any(|field| field.starts_with('?')) {
                true => it.rebased(matched, &format!("optional.of({value})")),
                false => it.rebased(matched, value),
            })
        });
        is_complete.then(|| enclosed(&text))
    }
}

/// `has(self.a.b)` for an object that may lack `a`.
fn with_parents(test: &Use<'_>, present: usize) -> String {
    let has = |count| format!("has({}.{})", test.name, test.fields[..count].join("."));
    format!("({})", Vec::from_iter((present + 1..=test.fields.len()).map(has)).join(" && "))
}

fn escaped(path: &[Segment]) -> Option<Vec<String>> {
    path.iter().map(|segment| escape(segment.as_key()?)).collect()
}

/// How many of `keys` a use starts with.
fn matched(one: &Use<'_>, keys: &[String]) -> usize {
    let fields = &one.fields[..one.fields.len().saturating_sub(one.is_call.into())];
    let is_same = |(field, key): &(&&str, &String)| {
        let field = field.trim_start_matches('?');
        field == *key || escape(field).as_ref() == Some(key)
    };
    fields.iter().zip(keys).take_while(is_same).count()
}

fn reads(rule: &str, name: &str, keys: &[String]) -> bool {
    let mut is_read = false;
    rewrite(rule, |it| {
        is_read |= it.name == name && matched(it, keys) == keys.len();
        None
    });
    is_read
}
