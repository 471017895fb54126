//! `allOf`, `anyOf`, `oneOf` and `not`. Nothing inside them is paired with an old value.

use serde_json::Value;

use super::keywords::Keywords;
use super::lazy_path::LazyPath;
use super::rules::{VALUE_FITS_NO_BRANCH, VALUE_NOT_CHECKED};
use crate::finding::Finding;
use crate::model::Schema;

pub fn check(
    keywords: Keywords,
    value: &Value,
    schema: &Schema,
    at: &LazyPath,
    found: &mut Vec<Finding>,
) {
    for branch in &schema.all_of {
        keywords.check(value, None, branch, at, found);
    }
    let not = schema.not.as_deref().map(std::slice::from_ref).unwrap_or_default();
    for (keyword, branches) in [("anyOf", &*schema.any_of), ("oneOf", &schema.one_of), ("not", not)]
    {
        if branches.is_empty() {
            continue;
        }
        let mut outcomes = Vec::new();
        for branch in branches {
            let mut faults = Vec::new();
            keywords.check(value, None, branch, at, &mut faults);
            let is_settled = keyword == "anyOf" && faults.is_empty();
            outcomes.push(faults);
            if is_settled {
                break;
            }
        }
        found.extend(conclude(keyword, branches, &outcomes, at));
    }
}

fn conclude(
    keyword: &str,
    branches: &[Schema],
    outcomes: &[Vec<Finding>],
    at: &LazyPath,
) -> Option<Finding> {
    if let Some(doubt) = outcomes.iter().flatten().find(|fault| fault.rule == &VALUE_NOT_CHECKED) {
        return Some(doubt.clone());
    }
    let holding: Vec<_> = (branches.iter().zip(outcomes))
        .filter_map(|(branch, faults)| faults.is_empty().then_some(branch))
        .collect();
    let message = match (keyword, holding.len()) {
        ("not", 0) | ("oneOf", 1) | ("anyOf", 1..) => return None,
        ("not", _) => format!("the value fits what `not` forbids: {}", demand(holding[0])),
        (_, 0) => {
            let reasons =
                outcomes.iter().filter_map(|faults| Some(faults.first()?.message.clone()));
            format!(
                "the value fits no branch of `{keyword}`: {}",
                reasons.collect::<Vec<_>>().join("; or ")
            )
        }
        (_, several) => {
            let demands = holding.into_iter().map(demand).collect::<Vec<_>>().join("; and ");
            format!("the value fits {several} branches of `oneOf`, and may fit only one: {demands}")
        }
    };
    Some(at.finding(&VALUE_FITS_NO_BRANCH, message))
}

fn demand(branch: &Schema) -> String {
    if branch.required.is_empty() {
        super::describe::shown(&serde_json::to_value(branch).unwrap_or_default())
    } else {
        format!("it has `{}`", branch.required.join("`, `"))
    }
}
