//! Compares a branch's changes with the last release, which is all that users have.
//!
//! A change counts if NEW breaks the release in a way that OLD did not already.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::model::{Crd, Version};
use crdsmith_core::path::FieldPath;
use crdsmith_diff::change::Trigger;
use crdsmith_diff::outcome::Outcome;
use crdsmith_diff::rules::*;
use crdsmith_diff::witness::Witness;
use crdsmith_diff::{Change, Kind, compare};

use super::Assessor;

/// One CRD on the three sides.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub released: Option<&'a Crd>,
    pub old: Option<&'a Crd>,
    pub new: Option<&'a Crd>,
}

/// Lowers the branch's changes to unreleased API, and adds the breaks that only the
/// release shows. Gives the warnings about migrations that are new against the release.
pub fn judge(
    assessor: &Assessor<'_>,
    history: History<'_>,
    branch: &mut Vec<Change>,
) -> Vec<Finding> {
    let History { released, old, new } = history;
    let (mut now, mut before) = (compare(released, new), compare(released, old));
    let mut warnings = assessor.settle(released, new, &mut now);
    let known = assessor.settle(released, old, &mut before);
    warnings.retain(|warning| !known.contains(warning));

    let (known, mut fresh): (Vec<_>, Vec<_>) =
        now.into_iter().partition(|change| was_broken(change, &before, branch));
    assessor.weigh(released, new, &mut fresh);
    fresh.retain(|change| change.level > Level::Info);

    let validator = released.map(|crd| Validator::new(crd, assessor.kube));
    let is_released = |Witness { object, before }: &Witness| {
        validator.as_ref().is_some_and(|release| {
            before.iter().all(|before| Outcome::of(release, before, None).is_clean())
                && Outcome::of(release, object, before.as_ref()).is_clean()
        })
    };
    let mut is_shown = vec![false; fresh.len()];
    for change in branch.iter_mut().filter(|change| change.level > Level::Info) {
        let has_field = || released.is_some_and(|crd| has_field(crd, change));
        let same = (0..fresh.len()).filter(|at| {
            is_same_break(change, &fresh[*at]) && (!change.is_removal() || has_field())
        });
        let same: Vec<_> = same.collect();
        same.iter().for_each(|at| is_shown[*at] = true);
        // An object that the release and OLD both keep settles the question.
        if change.witness.as_ref().is_some_and(is_released) {
            continue;
        }
        match same.iter().map(|at| &fresh[*at]).max_by_key(|it| it.level) {
            Some(of_release) => {
                let Change { level, effect, witness, level_set_by, .. } = of_release.clone();
                (change.level, change.effect) = (level, effect);
                (change.witness, change.level_set_by) = (witness, level_set_by);
            }
            None if affects_release_indirectly(change, history) => change.witness = None,
            None => {
                let is_known =
                    known.iter().any(|it| it.level > Level::Info && is_same_break(change, it));
                change.mark_safe(if is_known { BROKEN_BEFORE } else { UNRELEASED }.into());
                (change.is_unreleased, change.witness, change.level_set_by) = (true, None, None);
            }
        }
    }
    let unshown = fresh.into_iter().zip(is_shown).filter(|(_, is_shown)| !is_shown);
    branch.extend(unshown.map(|(change, _)| Change { is_since_release: true, ..change }));
    warnings
}

const UNRELEASED: &str = "users of the release are not affected";
const BROKEN_BEFORE: &str = "an earlier change already broke this for users of the release";

/// Whether released objects meet a change to API that was itself not released.
fn affects_release_indirectly(change: &Change, history: History<'_>) -> bool {
    let (Some(released), Some(new), Some(path)) = (history.released, history.new, &change.path)
    else {
        return false;
    };
    if change.is_removal() {
        let is_other = |version: &&Version| change.version.as_ref() != Some(&version.name);
        return pruned_in_storage(change, released, new).iter().any(is_other);
    }
    // A released object gets a new field's default, and a rule above it may depend on that.
    let has_parent = |crd: &Crd| {
        crd.version(change.version.as_ref()?)?
            .root()
            .map(|root| root.at(&path.parent().unwrap_or_default()).is_some())
    };
    let schema = change.version.as_ref().and_then(|version| new.version(version)?.root());
    let is_named = |above: FieldPath| {
        let rules = schema.and_then(|schema| schema.at(&above)).map(|node| &node.validations);
        rules
            .into_iter()
            .flatten()
            .any(|rule| path.last_key().is_some_and(|key| rule.rule.contains(key)))
    };
    [&DEFAULT_ADDED, &DEFAULT_CHANGED, &DEFAULT_REMOVED].contains(&change.rule)
        && has_parent(released) == Some(true)
        && path.ancestors().any(is_named)
}

/// The served versions of `users` whose objects lose a field because `new` stores them without it.
pub fn pruned_in_storage<'a>(change: &Change, users: &'a Crd, new: &Crd) -> Vec<&'a Version> {
    let is_stored =
        new.storage_version().is_some_and(|it| change.version.as_ref() == Some(&it.name));
    let has_field = |version: &&Version| {
        let field =
            version.root().zip(change.old_path.as_ref()).and_then(|(root, path)| root.at(path));
        version.served && field.is_some()
    };
    let is_pruned = change.is_removal() && is_stored && !new.has_webhook();
    users.spec.versions.iter().filter(|version| is_pruned && has_field(version)).collect()
}

fn has_field(crd: &Crd, change: &Change) -> bool {
    let field = || crd.version(change.version.as_ref()?)?.root()?.at(change.old_path.as_ref()?);
    field().is_some()
}

/// Whether OLD already did to the release what `change`, from the release to NEW, does.
fn was_broken(change: &Change, before: &[Change], branch: &[Change]) -> bool {
    let mut earlier = before.iter().filter(|earlier| earlier.version == change.version);
    earlier.any(|earlier| {
        if (earlier.rule, &earlier.old_path, earlier.level)
            == (change.rule, &change.old_path, change.level)
            && (&earlier.what, &earlier.detail) == (&change.what, &change.detail)
        {
            return true;
        }
        match (&earlier.kind, &change.kind) {
            _ if earlier.level == Level::Info => false,
            _ if earlier.is_removal() => {
                // A field that went and now seems to have moved brings changes inside it.
                let is_inside_move = earlier.moved_to().is_none() && change.old_path != change.path;
                (change.is_removal() || is_inside_move)
                    && covers(&earlier.old_path, &change.old_path)
            }
            _ if !is_same_break(earlier, change) || earlier.level < change.level => false,
            (
                Kind::EnumValuesRemoved { removed: known, .. },
                Kind::EnumValuesRemoved { removed, .. },
            ) => removed.iter().all(|value| known.contains(value)),
            (Kind::Retyped(_) | Kind::Required { .. }, _) => true,
            _ => !branch.iter().any(|own| own.level > Level::Info && is_same_break(own, change)),
        }
    })
}

fn covers(outer: &Option<FieldPath>, inner: &Option<FieldPath>) -> bool {
    outer.as_ref().zip(inner.as_ref()).is_some_and(|(outer, inner)| inner.starts_with(outer))
}

/// Whether two changes, counted from different sides, are about the same thing.
fn is_same_break(a: &Change, b: &Change) -> bool {
    if a.version != b.version {
        return false;
    }
    if a.is_removal() || b.is_removal() {
        let overlap = covers(&a.old_path, &b.old_path) || covers(&b.old_path, &a.old_path);
        return a.is_removal() && b.is_removal() && overlap;
    }
    // What is changed from one side is added, or removed in another way, from the other.
    let families = [
        &[&VERSION_REMOVED, &STORED_VERSION_REMOVED, &VERSION_UNSERVED][..],
        &[&ENUM_ADDED, &ENUM_VALUE_REMOVED],
        &[&PATTERN_ADDED, &PATTERN_CHANGED],
        &[&DEFAULT_ADDED, &DEFAULT_CHANGED, &DEFAULT_REMOVED],
        &[&CEL_RULE_ADDED, &CEL_RULE_CHANGED],
        &[&LIST_TYPE_CHANGED, &LIST_KEYS_CHANGED],
    ];
    let is_family = families.iter().any(|rules| rules.contains(&a.rule) && rules.contains(&b.rule));
    // Several changes of these rules may share a path.
    let is_told_by_text = [&CEL_RULE_REMOVED, &CHANGE_UNCLASSIFIED].contains(&a.rule)
        || (!is_family && (a.path.is_none() || a.version.is_none()));
    let is_same_rule = match (&a.trigger, &b.trigger) {
        (Some(Trigger::Rule(a)), Some(Trigger::Rule(b))) => a.rule == b.rule,
        _ => true,
    };
    (is_family || a.rule == b.rule)
        && (&a.path, a.keyword) == (&b.path, b.keyword)
        && is_same_rule
        && (!is_told_by_text || a.what == b.what)
}
