//! Refuses a write that leaves different values at the old and the new path of a move.
//!
//! Without this, nothing would tell a controller which of the two the user wrote last.

use serde_json::Value;

use super::record::{Check, Lifted};
use super::spell::{fits, literal, presence, value};
use crate::migration::{Effect, Migration, Step};
use crate::model::{CelRule, Crd, Schema, SchemaType};
use crate::path::{FieldPath, Segment};

const ADVICE: &str = "; set only one of them";

pub fn is_one_value_rule(rule: &CelRule) -> bool {
    rule.message.as_ref().is_some_and(|message| message.ends_with(ADVICE))
}

/// One end of a move, with the default that the server may have stored there.
struct End<'a> {
    path: FieldPath,
    default: Option<&'a Value>,
}

/// Adds the rules to a CRD that has these migrations laid over it, oldest first. Gives, for each
/// migration, the steps that no rule can guard.
pub fn refuse_two_values(crd: &mut Crd, migrations: &[&Migration]) -> Vec<Vec<Lifted>> {
    let mut lifted = vec![Vec::new(); migrations.len()];
    for version in &mut crd.spec.versions {
        let name = version.name.clone();
        let Some(root) = version.root_mut() else { continue };
        drop_stale(root);
        let mut earlier: Vec<(&Migration, &Step)> = Vec::new();
        for (migration, lifted) in migrations.iter().zip(&mut lifted) {
            if migration.target.is_across() || !migration.target.has_version(&name) {
                continue;
            }
            for (index, step) in migration.steps.iter().enumerate() {
                let Some(to) = step.destination().filter(|_| is_exclusive(step)) else { continue };
                let end = |path: &FieldPath| End {
                    path: path.clone(),
                    default: migration.defaults.get(path),
                };
                let (mut old, new) = (end(step.path()), end(to));
                let mut is_unchanged = migration.moves_unchanged(step);
                let mut is_guarded = guard(root, &old, &new, is_unchanged);
                // A field that has moved before may still be at any of its earlier paths.
                for (before, step) in earlier.iter().rev() {
                    let to = step.destination().map(FieldPath::segments);
                    if let Some(below) = to.and_then(|to| old.path.segments().strip_prefix(to)) {
                        let path = step.path().join(below);
                        old = End { default: before.defaults.get(&path).or(old.default), path };
                        is_unchanged &= before.moves_unchanged(step);
                        is_guarded &= guard(root, &old, &new, is_unchanged);
                    }
                }
                let unguarded = Lifted { step: index, check: Check::OneValue };
                if !is_guarded && !lifted.contains(&unguarded) {
                    lifted.push(unguarded);
                }
                earlier.push((migration, step));
            }
        }
    }
    lifted
}

/// A migration that is laid afterwards may take the type of a field that such a rule reads. The
/// rule then no longer compiles, and has to be made again.
fn drop_stale(root: &mut Schema) {
    let mut found = Vec::new();
    root.walk(&mut |path, node| {
        let own = node.validations.iter().filter(|rule| is_one_value_rule(rule));
        found.extend(own.map(|rule| (path.clone(), rule.clone())));
    });
    for (path, rule) in found {
        if !fits(root, &path, std::slice::from_ref(&rule))
            && let Some(node) = root.at_mut(&path)
        {
            node.validations.retain(|it| *it != rule);
        }
    }
}

/// With `keepExisting` or `when`, the file says what two values mean. A user cannot empty a path
/// in `status`, and a rewrite sets `status` and the rest in two writes.
fn is_exclusive(step: &Step) -> bool {
    let in_status =
        step.paths().filter(|it| it.segments().first() == Some(&Segment::key("status")));
    let is_conditional = matches!(step.effect(), Effect::Computes(it) if it.when.is_some());
    !step.may_drop() && !is_conditional && in_status.count() != 1
}

/// Adds the most lenient rule that the server can afford there. False if there is none.
fn guard(root: &mut Schema, old: &End<'_>, new: &End<'_>, is_unchanged: bool) -> bool {
    if old.path.starts_with(&new.path) || new.path.starts_with(&old.path) {
        return true;
    }
    let home = FieldPath::from(&old.path.segments()[..old.path.common_prefix_len(&new.path)]);
    let message = Some(format!("{} has moved to {}{ADVICE}", old.path, new.path));
    let Some(node) = root.at(&home).filter(|_| !super::picks_items(&home)) else { return false };
    if node.validations.iter().any(|rule| rule.message == message) {
        return true;
    }
    let rule = |rule: String| CelRule {
        optional_old_self: rule.contains("oldSelf.hasValue()").then_some(true),
        message: message.clone(),
        rule,
        ..CelRule::default()
    };
    let [old, new] = [old, new].map(|end| Field {
        node,
        path: &end.path.segments()[home.segments().len()..],
        default: end.default.map(|default| literal(default, root.at(&end.path))),
    });
    let mut candidates = candidates(&old, &new, is_unchanged).into_iter().flatten().map(rule);
    let found = candidates.find(|rule| fits(root, &home, std::slice::from_ref(rule)));
    found.zip(root.at_mut(&home)).map(|(rule, node)| node.validations.push(rule)).is_some()
}

/// An end as a rule on `node` sees it.
struct Field<'a> {
    node: &'a Schema,
    path: &'a [Segment],
    default: Option<String>,
}

impl Field<'_> {
    const BEFORE: &'static str = "oldSelf.value()";

    fn value(&self, name: &str) -> Option<String> {
        value(self.node, self.path, name)
    }

    fn is_default(&self) -> Option<String> {
        Some(format!("{} == {}", self.value("self")?, self.default.as_ref()?))
    }

    fn is_untouched(&self) -> Option<String> {
        let had = presence(self.node, self.path, Self::BEFORE)?;
        Some(format!("{had} && {} == {}", self.value(Self::BEFORE)?, self.value("self")?))
    }

    fn holds_objects(&self) -> bool {
        let mut found = false;
        let own = self.node.at(&self.path.into());
        own.inspect(|own| own.walk(&mut |_, below| found |= below.is(SchemaType::Object)));
        found
    }
}

/// The rules, dearest first. Equal values pass, and so does a stored default beside a value.
fn candidates(old: &Field<'_>, new: &Field<'_>, is_unchanged: bool) -> Option<Vec<String>> {
    let has = |field: &Field<'_>| presence(field.node, field.path, "self");
    let not_both = format!("!({} && {})", has(old)?, has(new)?);
    let values = old.value("self").zip(new.value("self")).filter(|_| is_unchanged);
    let equal = values.map(|(old_value, new_value)| match new.holds_objects() {
        true => format!("{old_value} == dyn({new_value})"),
        false => format!("{old_value} == {new_value}"),
    });
    // A default gives way to the other path, so a write that sets one would have no effect.
    let stored_default = || {
        let (old_stays, new_stays) = (old.is_untouched()?, new.is_untouched()?);
        let new_is_default = new.is_default().map_or(String::new(), |it| format!("{it} || "));
        let otherwise =
            format!("oldSelf.hasValue() && {new_stays} && ({new_is_default}{old_stays})");
        Some(match old.is_default() {
            Some(is_default) => {
                format!("({is_default} ? !oldSelf.hasValue() || {old_stays} : {otherwise})")
            }
            None => new.default.as_ref().map(|_| otherwise)?,
        })
    };
    let mut rules = Vec::new();
    let defaults = stored_default().map(Some).into_iter().chain([old.is_default()]);
    for default in defaults {
        for equal in [&equal, &None] {
            let parts = [Some(&not_both), equal.as_ref(), default.as_ref()].into_iter().flatten();
            rules.push(parts.cloned().collect::<Vec<_>>().join(" || "));
        }
    }
    Some(rules)
}
