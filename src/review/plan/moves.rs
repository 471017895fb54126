//! A plan's moves, in an order in which none gets in another's way.

use std::cmp::Reverse;

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;

use super::proposal::{Proposal, scalar};
use crate::diff::{Change, Kind};

/// An old path and a new one.
type Move<'a> = (&'a FieldPath, &'a FieldPath);

pub fn propose(changes: &[&Change], new: &Schema) -> Vec<Proposal> {
    let mut moves: Vec<Move<'_>> = Vec::new();
    let mut proposals = Vec::new();
    for change in changes {
        match &change.kind {
            Kind::Moved { from, to } => moves.push((from, to)),
            Kind::AmbiguousMove { from, candidates } => {
                let candidates: Vec<_> = candidates.iter().map(ToString::to_string).collect();
                let step = Proposal::step("move").set("from", Some(scalar(&from.to_string())));
                proposals.push(step.set("to", None).comment(format!(
                    "The schemas do not tell where this field went. It fits {}.",
                    candidates.join(" or ")
                )));
            }
            _ => {}
        }
    }
    // A field leaves a subtree before that subtree moves, and joins one after it has arrived.
    let all = moves.clone();
    let is_inner =
        |from: &FieldPath| all.iter().any(|(outer, _)| *outer != from && from.starts_with(outer));
    moves.sort_by_cached_key(|(from, to)| {
        let depth = if is_inner(from) { from.segments().len() } else { 0 };
        (Reverse(depth), to.segments().len())
    });

    let mut husks = Vec::new();
    for (index, (from, to)) in moves.iter().enumerate() {
        let later = &moves[index + 1..];
        let to = rebase(to, later.iter().map(|(from, to)| (*to, *from)));
        let verb = if from.parent() == to.parent() { "was renamed" } else { "moved" };
        let mut step = Proposal::step("move")
            .comment(format!("`{}` {verb}.", from.last_key().unwrap_or_default()))
            .set("from", Some(scalar(&from.to_string())))
            .set("to", Some(scalar(&to.to_string())));
        let finally = |path: &FieldPath| rebase(path, later.iter().copied());
        let emptied: Vec<_> = std::iter::successors(from.parent(), FieldPath::parent)
            .take_while(|parent| parent.last_key().is_some() && !to.starts_with(parent))
            .collect();
        if let Some(reason) = emptied.iter().find_map(|parent| must_stay(new, &finally(parent))) {
            step = step.comment(reason).set("keepParent", Some("true".into()));
            // `keepParent` keeps them all, those that the new schema lacks too.
            let mut gone = emptied.iter().map(finally).filter(|parent| new.at(parent).is_none());
            husks.extend(gone.next_back().filter(|parent| !husks.contains(parent)));
        }
        proposals.push(step);
    }
    let is_removed = |path: &FieldPath| {
        changes
            .iter()
            .any(|change| change.kind == Kind::Removed && change.path.as_ref() == Some(path))
    };
    let husks = husks.iter().filter(|path| !is_removed(path));
    proposals.extend(
        husks.map(|path| Proposal::at("remove", path).comment("This parent is now empty.")),
    );
    proposals
}

/// `path` with its longest matching prefix exchanged.
fn rebase<'a>(path: &FieldPath, prefixes: impl Iterator<Item = Move<'a>>) -> FieldPath {
    let matching = prefixes.filter(|(prefix, _)| path.starts_with(prefix));
    match matching.max_by_key(|(prefix, _)| prefix.segments().len()) {
        Some((prefix, other)) => other.join(&path.segments()[prefix.segments().len()..]),
        None => path.clone(),
    }
}

/// Why an object without the field at `path` would differ from one in which it is empty.
fn must_stay(root: &Schema, path: &FieldPath) -> Option<String> {
    let (node, key) = (root.at(path)?, path.last_key()?);
    let reason = if root.at(&path.parent()?)?.requires(key) {
        "it is required"
    } else if node.properties.values().any(|child| child.default.is_some()) {
        "its fields get their defaults only if it is there"
    } else if node.default.as_ref().is_some_and(|value| *value != serde_json::json!({})) {
        "it would otherwise get its default"
    } else {
        return None;
    };
    Some(format!("`{key}` stays even when it is empty, because {reason}."))
}
