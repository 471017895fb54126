//! `allOf`, `anyOf`, `oneOf` and `not`.

use std::borrow::Cow;

use crdsmith_core::model::{Schema, SchemaType};
use serde_json::{Value, json};

use super::term::{AND, OR, Term};
use super::{Node, allows_more, choices, is_never_set};
use crate::change::{Change, listed, quote, without};
use crate::rules::*;

/// The node without junctors that are only a spelling: the `anyOf` that goes with int-or-string,
/// and `allOf` branches whose keywords could stand on the node itself.
pub fn simplified(schema: &Schema) -> Cow<'_, Schema> {
    if schema.all_of.is_empty() && !schema.int_or_string {
        return Cow::Borrowed(schema);
    }
    let either = [Schema::of_type(SchemaType::Integer), Schema::of_type(SchemaType::String)];
    let mut simple = Schema { all_of: Vec::new(), ..schema.clone() };
    if simple.int_or_string && simple.any_of == either {
        simple.any_of.clear();
    }
    for branch in &schema.all_of {
        let mut rest = branch.clone();
        if simple.int_or_string && rest.any_of == either {
            rest.any_of.clear();
        }
        if simple.enum_values.is_empty() || simple.enum_values == rest.enum_values {
            simple.enum_values = std::mem::take(&mut rest.enum_values);
        }
        lift(&mut simple.pattern, &mut rest.pattern);
        lift(&mut simple.min_length, &mut rest.min_length);
        lift(&mut simple.max_length, &mut rest.max_length);
        if rest != Schema::default() {
            simple.all_of.push(rest);
        }
    }
    Cow::Owned(simple)
}

fn lift<T: PartialEq>(node: &mut Option<T>, branch: &mut Option<T>) {
    if node.is_none() || node == branch {
        *node = branch.take();
    }
}

pub fn compare(node: &Node<'_>) -> Vec<Change> {
    let (old, new) = (node.old, node.new);
    let not = |schema: &Schema| schema.not.as_deref().cloned().into_iter().collect::<Vec<_>>();
    let changes = [
        junctor(node, "allOf", &old.all_of, &new.all_of),
        junctor(node, "anyOf", &old.any_of, &new.any_of),
        junctor(node, "oneOf", &old.one_of, &new.one_of),
        junctor(node, "not", &not(old), &not(new)),
    ];
    changes.into_iter().flatten().collect()
}

fn junctor(node: &Node<'_>, key: &'static str, old: &[Schema], new: &[Schema]) -> Option<Change> {
    let (old, new) = (canonical(old), canonical(new));
    let (lost, gained) = (without(&old, &new), without(&new, &old));
    // In `oneOf`, a branch that is there twice can never be the only match.
    let repeats_differ = key == "oneOf" && old.len() + gained.len() != new.len() + lost.len();
    if lost.is_empty() && gained.is_empty() && !repeats_differ {
        return None;
    }
    let only_widens = new.is_empty()
        || match key {
            "allOf" => gained.is_empty(),
            "anyOf" => !old.is_empty() && lost.is_empty(),
            "oneOf" => {
                !old.is_empty()
                    && lost.is_empty()
                    && !repeats_differ
                    && gained
                        .iter()
                        .all(|new| old.iter().all(|old| exclude_each_other(node, old, new)))
            }
            _ => false,
        }
        || still_holds(node, key, &new);
    let values = |branches: &[&Schema]| -> Vec<Value> {
        branches.iter().map(|branch| json!(branch)).collect()
    };
    let (lost, gained) = (values(&lost), values(&gained));
    let names = |branches: &[Value]| listed(branches.iter().map(quote));
    let what = match (lost.is_empty(), gained.is_empty()) {
        _ if old.is_empty() => format!("{key} {} added", names(&gained)),
        _ if new.is_empty() => format!("{key} {} removed", names(&lost)),
        (true, true) => format!("{key} repeats other branches"),
        (true, false) => format!("{key} gained {}", names(&gained)),
        (false, true) => format!("{key} lost {}", names(&lost)),
        (false, false) => format!("{key} lost {} and gained {}", names(&lost), names(&gained)),
    };
    let change = if only_widens {
        allows_more(&JUNCTOR_LOOSENED, what)
    } else {
        node.part.may_refuse(&JUNCTOR_CHANGED, what, node.search())
    };
    let text = |branches: &[Value]| (!branches.is_empty()).then(|| json!(branches).to_string());
    Some(change.keyword(key).both_if_long(text(&lost).as_deref(), text(&gained).as_deref()))
}

/// Branches with `required` and `enum` in one order.
fn canonical(branches: &[Schema]) -> Vec<Schema> {
    let mut branches = branches.to_vec();
    for branch in &mut branches {
        branch.for_each_mut(&mut |schema| {
            schema.required.sort();
            schema.enum_values.sort_by_cached_key(Value::to_string);
        });
    }
    branches
}

/// Whether no value can match both, because they list other values for it or for a tag.
fn exclude_each_other(node: &Node<'_>, a: &Schema, b: &Schema) -> bool {
    let differ = |a: &Schema, b: &Schema| {
        let (a, b) = (&a.enum_values, &b.enum_values);
        !a.is_empty() && !b.is_empty() && a.iter().all(|it| it.is_string() && !b.contains(it))
    };
    let is_tag = |(key, own): (&String, &Schema)| {
        [node.old, a, b].iter().any(|schema| schema.requires(key))
            && b.properties.get(key).is_some_and(|other| differ(own, other))
    };
    differ(a, b) || a.properties.iter().any(is_tag)
}

/// Whether every old object meets the junctor `key` with these branches.
fn still_holds(node: &Node<'_>, key: &str, branches: &[Schema]) -> bool {
    let mut wanted = Schema::default();
    match key {
        "allOf" => wanted.all_of = branches.to_vec(),
        "anyOf" => wanted.any_of = branches.to_vec(),
        "oneOf" => wanted.one_of = branches.to_vec(),
        _ => wanted.not = branches.first().cloned().map(Box::new),
    }
    fold(node, &choices::junctors_of(node.old)).implies(&fold(node, &wanted))
        || choices::keeps_all(node, wanted)
}

/// What a branch asks of an old object, which has no new field and no new member of an enum.
fn fold(node: &Node<'_>, branch: &Schema) -> Term {
    let each = |branches: &[Schema]| branches.iter().map(|it| fold(node, it)).collect::<Vec<_>>();
    let test = |value: Value| Term::Apply(value.to_string(), Vec::new());
    let is_new = |key: &str| is_never_set(node.old, node.new, key);
    let mut parts = each(&branch.all_of);
    for key in &branch.required {
        parts.push(if is_new(key) { Term::Known(false) } else { test(json!(key)) });
    }
    for (key, field) in branch.properties.iter().filter(|(key, _)| !is_new(key)) {
        let mut field = field.clone();
        let old = node.old.properties.get(key).filter(|old| !old.enum_values.is_empty());
        if let Some(old) = old.filter(|_| !field.enum_values.is_empty()) {
            field.enum_values.retain(|value| !value.is_string() || old.enum_values.contains(value));
            if field.enum_values.is_empty() {
                let is_there = branch.requires(key) || node.old.requires(key);
                parts.push(if is_there { Term::Known(false) } else { test(json!(key)).negated() });
                continue;
            }
        }
        parts.push(test(json!([key, field])));
    }
    if !branch.any_of.is_empty() {
        parts.push(Term::junction(OR, each(&branch.any_of)));
    }
    if !branch.one_of.is_empty() {
        let mut open = each(&branch.one_of);
        open.retain(|term| *term != Term::Known(false));
        open.sort();
        parts.push(match open.len() {
            0 | 1 => Term::junction(OR, open),
            _ => Term::Apply("oneOf".into(), open),
        });
    }
    parts.extend(branch.not.iter().map(|refused| fold(node, refused).negated()));
    let Schema { all_of, any_of, one_of, not, required, properties, .. } = Schema::default();
    let rest = Schema { all_of, any_of, one_of, not, required, properties, ..branch.clone() };
    parts.extend((rest != Schema::default()).then(|| test(json!(rest))));
    Term::junction(AND, parts)
}
