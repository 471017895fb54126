//! What OLD promised of a field, and a CRD that holds both shapes cannot.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::overlay::record::{Check, Open};
use crdsmith_core::migration::overlay::{
    checks_field, is_one_of_several, is_required, presence, rules_on,
};
use crdsmith_core::migration::{Effect, Listed, Step, default_at};
use crdsmith_core::model::{Crd, Schema, SchemaType, Version};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::cut;
use crdsmith_diff::change::quote;
use crdsmith_diff::outcome::Outcome;
use crdsmith_diff::rules::{DEFAULT_CHANGED, GUARANTEE_LIFTED};
use serde_json::json;

use super::phases::open_in;
use super::steps::Context;

pub const ANOTHER_WAY: &str = "give the field a new name and leave the old one as it is, or make the change in a new API version";
const NEW_VERSION: &str =
    "make the change in a new API version, or choose a new name beside the old one";
const OLD_FIELDS: &str = "give the old path's schema under `oldFields` in the migration, as `crdsmith migrate plan` does";
const SAME_RULE: &str =
    "give the new path the same rule, and lift it in a change of its own if you mean to";
const RULE_ABOVE: &str =
    "keep the rule on the parent that has it now, or make the change in a new API version";
const FILL: &str =
    "make that field optional, or give it a value with a `default` step after the move";

/// Findings for the change that opens a migration. `all` are the CRD's migrations.
pub fn findings(old: &Crd, new: &Crd, one: &Listed, all: &[&Listed]) -> Vec<Finding> {
    let migration = &one.migration;
    let open = open_in(new, migration).filter(|_| open_in(old, migration).is_none());
    let Some(open) = open.filter(|_| !migration.target.is_across()) else { return Vec::new() };
    let mut findings = Vec::new();
    for version in old.spec.versions.iter().filter(|it| migration.target.has_version(&it.name)) {
        let Some(context) = Context::of(old, new, &version.name, all) else { continue };
        for (index, step) in migration.steps.iter().enumerate() {
            // A CRD from before the record may hold both paths already.
            if context.old.at(step.path()).is_none()
                || step.destination().is_some() && !context.is_unprepared(step)
            {
                continue;
            }
            let lost = of_field(&context, &open, step).into_iter();
            let lost = lost.chain(of_rules(&context, &open, index)).chain(of_scale(version, step));
            let lost = lost.chain(of_parents(&context, &migration.steps, step));
            let lost = lost.chain(of_requirement(&context, step));
            let lost = lost.chain(of_lowered_rule(&context, old, &version.name, step));
            let lost = lost.chain(of_immutability(&context, &open, index));
            let lost =
                lost.map(|(message, help)| Finding::new(&GUARANTEE_LIFTED, message).help(help));
            findings.extend(lost.chain(changed_default(&context, &open, index)).map(|finding| {
                let finding =
                    finding.crd(new.name()).version(&version.name).path(step.path().clone());
                migration.locate(finding, Some(index))
            }));
        }
    }
    findings
}

/// The schemas do not show it: an open CRD has the defaults of a move in its record only.
fn changed_default(context: &Context<'_>, open: &Open, index: usize) -> Option<Finding> {
    let step = &open.migration.steps[index];
    let (from, to) = (step.path(), step.destination()?);
    let (old, new) = (default_at(context.old, from)?, open.migration.defaults.get(to)?);
    let message = format!(
        "the default changed from {} to {} with the move to {to}: the same manifest can give \
         the controller another value",
        quote(&old),
        quote(new)
    );
    let is_changed = open.migration.moves_unchanged(step) && old != *new;
    is_changed.then(|| Finding::new(&DEFAULT_CHANGED, message))
}

type Loss = (String, &'static str);

fn of_field(context: &Context<'_>, open: &Open, step: &Step) -> Option<Loss> {
    let path = step.path();
    let (old, new) = (context.old.at(path)?, context.new.at(path)?);
    let is_typed = |node: &Schema| node.schema_type.is_some() || node.int_or_string;
    let has_limits = |node: &Schema| {
        !node.enum_values.is_empty()
            || node.pattern.is_some()
            || node.max_length.is_some()
            || node.maximum.is_some()
    };
    let default = default_at(context.old, path);
    match step.destination() {
        _ if step.effect() == Effect::Drops => None,
        None if is_typed(old) && !is_typed(new) => Some((
            format!(
                "{path} changes its type in place, so the server checks neither the old type and \
                 its limits nor the new ones"
            ),
            ANOTHER_WAY,
        )),
        None if has_limits(old) && !has_limits(new) => {
            let help = if old.enum_values.is_empty() { ANOTHER_WAY } else { OLD_FIELDS };
            Some((format!("the server no longer limits the values of {path}"), help))
        }
        Some(_) if is_typed(old) && !is_typed(new) => {
            Some((format!("{path} loses its type and its limits"), OLD_FIELDS))
        }
        Some(_) if default.is_some() && default.as_ref() != open.migration.defaults.get(path) => {
            let message = format!(
                "the default that objects have stored at {path} would pass for a user's value"
            );
            Some((message, OLD_FIELDS))
        }
        _ => None,
    }
}

fn of_rules(context: &Context<'_>, open: &Open, index: usize) -> Vec<Loss> {
    let path = open.migration.steps[index].path();
    let lost = |check: &Check| match check {
        Check::OneValue => {
            Some(format!("no rule can refuse different values at {path} and its new path"))
        }
        _ if !checks_field(context.old, path) => None,
        Check::Rule(rule) => {
            Some(format!("the rule `{}` cannot hold for both shapes of {path}", cut(rule, 80)))
        }
        Check::Alternatives => Some(format!(
            "the `oneOf`, `anyOf` or `allOf` that names {path} cannot hold for both shapes"
        )),
    };
    let own = open.lifted.iter().filter(|lifted| lifted.step == index);
    own.filter_map(|lifted| Some((lost(&lifted.check)?, NEW_VERSION))).collect()
}

/// A move creates the parents of its new path, with none of their other fields.
fn of_parents(context: &Context<'_>, steps: &[Step], step: &Step) -> Option<Loss> {
    let (from, to) = (step.path(), step.destination()?);
    let depth = from.common_prefix_len(to);
    let shared = FieldPath::from(&to.segments()[..depth]);
    let is_there = |parent: &FieldPath| {
        is_required(context.old, &shared, parent)
            || default_at(context.old, parent).is_some()
            || steps.iter().any(|it| it.destination().unwrap_or(it.path()).covers(parent))
    };
    let parents = to.ancestors().skip(depth + 1).filter(|it| it.last_key().is_some());
    parents.filter(|parent| !is_there(parent)).find_map(|parent| {
        // The overlay has made optional whatever a step fills.
        let required = context.new.at(&parent)?.required.iter();
        let missing =
            required.map(|key| parent.key(key)).find(|it| default_at(context.new, it).is_none())?;
        let message = format!(
            "moving {from} can create {parent} without the required {missing}, and the new types \
             cannot read such an object"
        );
        Some((message, FILL))
    })
}

/// The overlay requires one of the two paths if the types require the new one.
fn of_requirement(context: &Context<'_>, step: &Step) -> Option<Loss> {
    let (from, to) = (step.path(), step.destination()?);
    let shared = FieldPath::from(&to.segments()[..from.common_prefix_len(to)]);
    // An earlier move requires its field through an `allOf`.
    let has_all_of =
        |path: FieldPath| context.old.at(&path).is_some_and(|node| !node.all_of.is_empty());
    let was_required = is_required(context.old, &shared, from) || from.ancestors().any(has_all_of);
    let message = format!("{from} was optional and {to} is required, so valid objects are refused");
    (is_one_of_several(context.new, to) && !was_required).then_some((message, FILL))
}

/// The overlay carries the rules of the new types only, and those may have left one behind.
fn of_immutability(context: &Context<'_>, open: &Open, index: usize) -> Option<Loss> {
    let step = &open.migration.steps[index];
    let (from, to) = (step.path(), step.destination()?);
    let stays_above = |rule: &str| {
        let mut above =
            from.ancestors().filter(|it| it != from).filter_map(|it| context.new.at(&it));
        above.any(|node| node.validations.iter().any(|it| it.rule == rule))
    };
    let mut rules = rules_on(context.old, from).into_iter();
    let rule = rules.find(|rule| rule.contains("oldSelf") && !stays_above(rule.as_str()))?;
    let is_kept = rules_on(context.new, to).iter().any(|rule| rule.contains("oldSelf"));
    let is_reported =
        open.lifted.iter().any(|it| it.step == index && matches!(it.check, Check::Rule(_)));
    let message = format!("the rule `{}` held for {from}, and none does for {to}", cut(&rule, 80));
    (!is_kept && !is_reported).then_some((message, SAME_RULE))
}

/// A rule that moves down with its field runs only where the object has that field or its new parent.
fn of_lowered_rule(context: &Context<'_>, crd: &Crd, version: &str, step: &Step) -> Option<Loss> {
    let (from, to) = (step.path(), step.destination()?);
    let (shared, below) = to.segments().split_at(from.common_prefix_len(to));
    let shared = FieldPath::from(shared);
    let (old, new) = (context.old.at(&shared)?, context.new.at(&shared)?);
    // Whether the overlay has brought the rule up, behind a test that these have its place.
    let is_lowered = |rule: &str, names: &[&str]| {
        (1..=below.len()).any(|depth| {
            let tests = names.iter().filter_map(|name| presence(new, &below[..depth], name));
            rule.contains(&format!("!({}) || ", Vec::from_iter(tests).join(" && ")))
        })
    };
    let (before, now) = (rules_on(context.old, from), rules_on(context.new, from));
    let mut own = old.validations.iter().map(|it| &it.rule).filter(|it| before.contains(it));

    let is_frozen = own.clone().any(|rule| {
        let bare: String = rule.split_whitespace().collect();
        bare == "self==oldSelf" || bare == "oldSelf==self"
    });
    let may_be_absent =
        !is_required(context.old, &shared, from) && default_at(context.old, from).is_none();
    let transitions: Vec<_> = now.iter().filter(|rule| rule.contains("oldSelf")).collect();
    if is_frozen
        && may_be_absent
        && !transitions.is_empty()
        && transitions.iter().all(|rule| is_lowered(rule, &["self", "oldSelf"]))
    {
        return Some((
            format!("{shared} was immutable, and {from} can now be added or removed"),
            RULE_ABOVE,
        ));
    }

    let rule = cut(own.find(|rule| !rule.contains("oldSelf"))?, 80);
    let message = format!("the rule `{rule}` no longer refuses objects that leave out {from}");
    let is_lifted = now.iter().any(|rule| is_lowered(rule, &["self"]))
        && accepts_empty(crd, version, new, &now)
        && !accepts_empty(crd, version, old, &before);
    is_lifted.then_some((message, RULE_ABOVE))
}

/// Whether `{}` passes those rules of `node` that are among `rules`. `crd` only lends its names.
fn accepts_empty(crd: &Crd, version: &str, node: &Schema, rules: &[String]) -> bool {
    let mut node = Schema { required: Vec::new(), ..node.clone() };
    node.validations.retain(|it| rules.contains(&it.rule));
    let mut crd = crd.clone();
    for root in crd.spec.versions.iter_mut().filter_map(Version::root_mut) {
        *root = Schema::of_type(SchemaType::Object);
        root.properties.insert("spec".to_owned(), node.clone());
    }
    let object = json!({
        "apiVersion": format!("{}/{version}", crd.spec.group),
        "kind": crd.spec.names.kind,
        "metadata": {"name": "example"},
        "spec": {},
    });
    let validator = Validator::new(&crd, KubeVersion::default());
    Outcome::of(&validator, &object, None).is_clean()
}

fn of_scale(old: &Version, step: &Step) -> Option<Loss> {
    let scale = old.subresources.as_ref()?.scale.as_ref()?;
    let replicas = scale.spec_replicas_path.strip_prefix('.')?.parse().ok()?;
    let message = format!(
        "/scale reads one path only, so autoscalers and `kubectl scale` fail for objects that set {replicas}"
    );
    step.old_path()?.covers(&replicas).then_some((message, "move the field in a new API version"))
}
