//! Conditions that only ask which fields are set, or which member of an enum.
//!
//! Such a choice has few cases, so each is put to the `validate` engine. That decides an edit however
//! its two sides are written: as junctors, as CEL, or one of each.

use std::collections::BTreeSet;

use crdsmith_core::apiserver::cel::syntax_tree;
use crdsmith_core::apiserver::cel::tree::{Access, Expr, Kind};
use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::{CelRule, Crd, Schema, SchemaType};
use serde_json::{Map, Value, json};

use super::{Node, is_never_set};
use crate::outcome::is_cel;

const MOST_CASES: usize = 1_024;

type Keys = BTreeSet<String>;

/// Whether every old object meets `wanted`, which holds one of NEW's junctors or CEL rules.
pub fn keeps_all(node: &Node<'_>, wanted: Schema) -> bool {
    try_cases(node, wanted) == Some(true)
}

/// Whether both rules are choices, and `new` has the members of `old` and more.
pub fn gains_members(node: &Node<'_>, old: &CelRule, new: &CelRule) -> bool {
    let [old, new] = [old, new].map(|rule| members(node, &with_rule(rule)));
    old.zip(new).is_some_and(|(old, new)| old.len() > 1 && old.is_subset(&new) && old != new)
}

pub fn with_rule(rule: &CelRule) -> Schema {
    Schema { validations: vec![rule.clone()], ..Schema::default() }
}

fn try_cases(node: &Node<'_>, mut new: Schema) -> Option<bool> {
    let mut keys = members(node, &new).filter(|_| node.old.is(SchemaType::Object))?;
    // To leave out a condition of OLD only adds cases.
    let mut old = Schema::default();
    for mut given in node.old.validations.iter().map(with_rule).chain([junctors_of(node.old)]) {
        if let Some(own) = members(node, &given).filter(|own| !own.is_disjoint(&keys)) {
            keys.extend(own);
            old.validations.append(&mut given.validations);
            old.all_of.extend(Some(given).filter(|given| *given != Schema::default()));
        }
    }
    let mut cases = vec![Map::new()];
    for key in keys {
        let after = node.new.properties.get(&key)?;
        if is_never_set(node.old, node.new, &key) {
            new.properties.insert(key, after.clone());
            continue;
        }
        let before = node.old.properties.get(&key).filter(|it| it.default == after.default)?;
        let (mut values, schema_type) = match listed(before) {
            Some(values) => (values, before.schema_type.clone()),
            // Only its presence counts, but the items of a CEL list must have one type.
            None if before.is(SchemaType::String) => (vec!["a".into()], before.schema_type.clone()),
            None if before.is(SchemaType::Integer) => (vec![1.into()], before.schema_type.clone()),
            None => (vec![true.into()], Some(SchemaType::Boolean)),
        };
        values.extend(before.nullable.then_some(Value::Null));
        let may_lack = !node.old.requires(&key) && before.default.is_none();
        let mut more = if may_lack { cases.clone() } else { Vec::new() };
        for (case, value) in cases.iter().flat_map(|case| values.iter().map(move |it| (case, it))) {
            more.push(case.clone().into_iter().chain([(key.clone(), value.clone())]).collect());
        }
        cases = Some(more).filter(|cases| cases.len() <= MOST_CASES)?;
        for (side, Schema { nullable, .. }) in [(&mut old, before), (&mut new, after)] {
            let (schema_type, nullable) = (schema_type.clone(), *nullable);
            side.properties
                .insert(key.clone(), Schema { schema_type, nullable, ..Schema::default() });
        }
    }
    let crds = [with_spec(old)?, with_spec(new)?];
    let [old, new] = crds.each_ref().map(|crd| Validator::new(crd, KubeVersion::default()));
    let object = |spec| json!({"apiVersion": "example.com/v1", "kind": "Choice", "metadata": {"name": "a"}, "spec": spec});
    let mut valid = cases.into_iter().map(object).collect::<Vec<_>>();
    valid.retain(|object| !old.judge(object, None).findings.iter().any(Finding::is_error));
    let is_doubt = |finding: &Finding| finding.is_error() || is_cel(finding);
    let passes = |object| !new.judge(object, None).findings.iter().any(is_doubt);
    Some(!valid.is_empty() && valid.iter().all(passes))
}

pub fn junctors_of(Schema { all_of, any_of, one_of, not, .. }: &Schema) -> Schema {
    let (all_of, any_of, one_of) = (all_of.clone(), any_of.clone(), one_of.clone());
    Schema { all_of, any_of, one_of, not: not.clone(), ..Schema::default() }
}

fn with_spec(spec: Schema) -> Option<Crd> {
    let spec = Schema { schema_type: Some(SchemaType::Object), ..spec };
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
    let names = json!({"kind": "Choice", "plural": "choices"});
    let spec =
        json!({"group": "example.com", "names": names, "scope": "Cluster", "versions": [version]});
    Crd::from_value(&json!({"metadata": {"name": "choices.example.com"}, "spec": spec})).ok()
}

/// Every value of an enum or a boolean.
fn listed(field: &Schema) -> Option<Vec<Value>> {
    match field.enum_values.as_slice() {
        [] => field.is(SchemaType::Boolean).then(|| vec![false.into(), true.into()]),
        values => Some(values.to_vec()),
    }
}

/// Whether the cases hold every value that an old object has at `key`.
fn is_listed(node: &Node<'_>, key: &str) -> bool {
    is_never_set(node.old, node.new, key) || node.old.properties.get(key).and_then(listed).is_some()
}

/// The fields that a condition is about. `None` if it is no choice.
fn members(node: &Node<'_>, condition: &Schema) -> Option<Keys> {
    let Schema { required, properties, validations, .. } = condition.clone();
    let is_free =
        |(key, field): (&String, &Schema)| *field == Schema::default() || is_listed(node, key);
    let mut keys: Keys = required.iter().chain(properties.keys()).cloned().collect();
    let known = Schema { required, properties, validations, ..junctors_of(condition) };
    if known != *condition || !condition.properties.iter().all(is_free) {
        return None;
    }
    for branch in condition.branches().chain(condition.not.as_deref()) {
        keys.extend(members(node, branch)?);
    }
    for rule in &condition.validations {
        add_members(node, &syntax_tree(&rule.rule)?, false, &mut keys)?;
    }
    Some(keys)
}

/// With `is_test`, the expression is only asked whether it has a value.
fn add_members(node: &Node<'_>, expr: &Expr, is_test: bool, keys: &mut Keys) -> Option<()> {
    match &expr.kind {
        Kind::Select(operand, field, access)
            if operand.dotted_name().as_deref() == Some("self") =>
        {
            let key = field.property.as_ref()?;
            keys.insert(key.clone());
            (is_test || *access == Access::Presence || is_listed(node, key)).then_some(())
        }
        Kind::Variable { name, .. } if name == "self" || name == "oldSelf" => None,
        Kind::Call(call)
            if call.name == "size"
                && let Kind::List(items) = &call.args.first()?.kind =>
        {
            items.iter().try_for_each(|item| add_members(node, &item.value, item.optional, keys))
        }
        kind => {
            let is_test = matches!(kind, Kind::Call(call) if call.name == "hasValue");
            expr.children().into_iter().try_for_each(|it| add_members(node, it, is_test, keys))
        }
    }
}
