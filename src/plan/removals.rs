//! The fields that no move has found a place for. Each of these steps loses values, and so asks.

use std::collections::BTreeMap;

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;

use super::draft::Draft;
use super::field::{Field, holds, scope};
use super::proposal::Proposal;
use super::sense::{is_same_word, words_of};

/// Each removed field asks about the new ones, so all of them would make a quadratic text.
const MOST_NAMED: usize = 20;

/// A field that both schemas have, and that may have taken over from one that is gone.
struct Successor {
    path: FieldPath,
    /// Whether it can take the old values as they are, and the schema says that it should.
    is_likely: bool,
}

impl Draft<'_> {
    /// The step for a field that has one likely successor.
    pub fn move_to_successor(&self, old: &Field<'_>) -> Option<Proposal> {
        let (path, successors) = (&old.path, self.successors(old));
        if let [Successor { path: to, .. }] =
            Vec::from_iter(successors.iter().filter(|one| one.is_likely))[..]
        {
            let step = Proposal::step("move").path("from", path).path("to", to);
            let step = step.set("keepExisting", Some("true".into()));
            return Some(step.comment("The field seems to have a successor.").ask(format!(
                "Do the values of {path} belong in {to}, and may they be lost where that is set too?"
            )));
        }
        None
    }

    /// The fields in which the values of `old` may belong, as a question names them.
    pub fn other_places(&self, old: &Field<'_>, fresh: &[Field<'_>]) -> Option<String> {
        let (path, successors) = (&old.path, self.successors(old));
        let could_take = |new: &&Field<'_>| {
            let mut fits = false;
            old.node.walk(&mut |_, part| fits |= holds(new.node, part));
            let is_near = new.path.starts_with(&old.anchor) && scope(&new.path) == scope(path);
            is_near
                || (fits && old.is_beside(new))
                || old.shares_a_word(new)
                || old.key() == new.key()
        };
        let mut places: Vec<_> = successors.iter().map(|one| &one.path).collect();
        for new in fresh.iter().filter(could_take) {
            if places.last().is_none_or(|last| !new.path.starts_with(last)) {
                places.push(&new.path);
            }
        }
        let mut named: Vec<_> = places.iter().take(MOST_NAMED).map(ToString::to_string).collect();
        if places.len() > MOST_NAMED {
            named.push(count(places.len() - MOST_NAMED, "other field"));
        }
        let new = if successors.is_empty() { "the new " } else { "" };
        (!places.is_empty()).then(|| format!("{new}{}", named.join(" or ")))
    }

    /// The steps for fields whose values may belong in other places. Across versions, one question
    /// covers neighbours that have the same places.
    pub fn doubtful_removals(&self, fields: &[(FieldPath, String)]) -> Vec<Proposal> {
        let step = |group: &[(FieldPath, String)]| {
            let paths: Vec<_> = group.iter().map(|(path, _)| path).collect();
            removal(&paths, &format!(", or do they belong in {}", group[0].1))
        };
        fields
            .chunk_by(|a, b| self.is_across && a.0.parent() == b.0.parent() && a.1 == b.1)
            .map(step)
            .collect()
    }

    /// The steps for fields whose values have nowhere to go. A new version may drop many, so there
    /// one question covers a parent's fields, and the same fields of other parents.
    pub fn plain_removals(&self, paths: &[FieldPath]) -> Vec<Proposal> {
        let mut by_parent = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            let parent = path.parent().filter(|_| self.is_across);
            by_parent.entry(parent.unwrap_or_else(|| path.clone())).or_default().push(path);
        }
        let mut by_names = BTreeMap::<_, Vec<_>>::new();
        for (parent, fields) in by_parent {
            let names: Vec<_> = fields.iter().map(|path| path.last_key()).collect();
            by_names
                .entry((names, (!self.is_across).then_some(parent)))
                .or_default()
                .extend(fields);
        }
        let mut groups: Vec<Vec<&FieldPath>> = by_names.into_values().collect();
        groups.sort();
        groups.iter().map(|group| removal(group, "")).collect()
    }

    fn successors(&self, old: &Field<'_>) -> Vec<Successor> {
        let text = old.node.description.as_deref().unwrap_or_default().to_lowercase();
        let notice = text.split_once("deprecated").map_or("", |(_, notice)| notice);
        let names = notice.split(|c: char| !c.is_alphanumeric() && c != '.');
        let names: Vec<_> = names.map(|name| format!(".{}", name.trim_matches('.'))).collect();
        let mut found = Vec::new();
        let Some(parent) = self.new.at(&old.anchor) else { return found };
        parent.walk(&mut |below, node| {
            let path = old.anchor.join(below.segments());
            let (Some(keys), Some(_)) = (below.keys(), self.old.at(&path)) else { return };
            let spelled = format!(".{below}").to_lowercase();
            let is_named = names.iter().any(|name| name.ends_with(&spelled));
            let (is_sibling, is_held) = (keys.len() == 1, holds(node, old.node));
            let has_same_name = below.last_key() == Some(old.key());
            let has_same_text = is_sibling
                && node.description.is_some()
                && node.description == old.node.description;
            if has_same_text
                || (is_held && (is_named || has_same_name))
                || (is_sibling && (is_named || is_related(old, keys[0], node)))
            {
                let is_likely = is_held && (has_same_text || (is_named && has_same_name));
                found.push(Successor { path, is_likely });
            }
        });
        found
    }
}

/// `alternative` ends the question.
fn removal(paths: &[&FieldPath], alternative: &str) -> Proposal {
    match *paths {
        [path] => Proposal::at("remove", path)
            .comment("The field is gone, and its values go with it.")
            .ask(format!("May the values of {path} be lost{alternative}?")),
        _ => (Proposal::step("remove").path_list("path", paths))
            .comment("These fields are gone, and their values go with them.")
            .ask(format!("May the values of these {} fields be lost{alternative}?", paths.len())),
    }
}

/// Whether a sibling has most of the old field's name, has its enum values, or has an enum value
/// that is its name, as `state: paused` has for `pause`.
fn is_related(old: &Field<'_>, name: &str, node: &Schema) -> bool {
    let (own, other) = (words_of(old.key()), words_of(name));
    let shared = own.iter().filter(|word| other.iter().any(|it| is_same_word(word, it))).count();
    let values = &node.item_schema().unwrap_or(node).enum_values;
    let mut texts = values.iter().filter_map(|value| value.as_str());
    2 * shared > own.len().max(other.len())
        || (values.len() > 1 && *values == old.node.enum_values)
        || texts.any(|text| is_same_word(&text.to_lowercase(), &old.key().to_lowercase()))
}
