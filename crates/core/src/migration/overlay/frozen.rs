//! `self == oldSelf` above a moved field, which would refuse the move itself.
//!
//! It is split into a rule for each field, so that the moved one can be compared across its paths.

use super::carry::message;
use super::is_own_rule;
use super::relax::compares_whole;
use super::spell::{fits, presence, value};
use crate::model::{CelRule, Schema};
use crate::path::{FieldPath, Segment};

/// Splits each rule that freezes a parent of `path`. One that cannot be split is left out, and
/// returned. No rule is made for a path that is not in the schema, or that is `Deprecated`.
pub fn split(root: &mut Schema, path: &FieldPath) -> Vec<String> {
    let mut lifted = Vec::new();
    for place in path.ancestors().filter(|place| place != path) {
        let Some(node) = root.at(&place) else { break };
        let below = &path.segments()[place.segments().len()..];
        let mut rules = Vec::new();
        for rule in &node.validations {
            let frozen = (0..below.len()).find(|depth| freezes(&rule.rule, node, &below[..*depth]));
            if frozen.is_none() && (is_own_rule(rule) || !compares_whole(&rule.rule)) {
                rules.push(rule.clone());
                continue;
            }
            let part = |text| CelRule { rule: text, message: Some(message(rule)), ..rule.clone() };
            let parts = frozen.and_then(|depth| by_field(node, below, depth));
            let parts = parts.map(|parts| Vec::from_iter(parts.into_iter().map(part)));
            match parts.filter(|parts| fits(root, &place, parts)) {
                Some(parts) => rules.extend(parts),
                None => lifted.push(rule.rule.clone()),
            }
        }
        root.at_mut(&place).into_iter().for_each(|node| node.validations.clone_from(&rules));
    }
    lifted
}

/// Whether the rule says that the value at `path` below `node` never changes, and nothing else.
pub fn freezes(rule: &str, node: &Schema, path: &[Segment]) -> bool {
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    let Some(below) = value(node, path, "") else { return false };
    let spellings =
        [format!("self{below}==oldSelf{below}"), format!("oldSelf{below}==self{below}")];
    spellings.into_iter().chain(unchanged(node, path)).any(|it| bare(&it) == bare(rule))
}

/// A rule for each field beside the way from `depth` down `path`, and one for its end.
fn by_field(node: &Schema, path: &[Segment], depth: usize) -> Option<Vec<String>> {
    let mut rules = Vec::new();
    for depth in depth..path.len() {
        let parent = FieldPath::from(&path[..depth]);
        let Some(object) = node.at(&parent) else { break };
        if object.properties.is_empty() || object.preserves_unknown_fields() {
            return None;
        }
        for (key, field) in &object.properties {
            let is_on_the_way = depth + 1 < path.len() && path[depth].as_key() == Some(key);
            if !is_on_the_way && !super::widen::is_old_path(field) {
                rules.push(unchanged(node, parent.key(key).segments())?);
            }
        }
    }
    Some(rules)
}

fn unchanged(node: &Schema, path: &[Segment]) -> Option<String> {
    let (has, had) = (presence(node, path, "self")?, presence(node, path, "oldSelf")?);
    let field = value(node, path, "")?;
    Some(format!("{has} ? {had} && self{field} == oldSelf{field} : !({had})"))
}
