//! Carries the edits to a typed object over to the JSON that it was read from.

use serde_json::Value;

/// `raw`, changed as `before` was to `after`. Types add nulls and empty lists, which are no edits.
pub fn with_edits(raw: &Value, before: &Value, after: Value) -> Value {
    match (raw, before, after) {
        (_, _, after) if after == *before => raw.clone(),
        (Value::Object(raw), Value::Object(before), Value::Object(after)) => {
            let mut fields = raw.clone();
            fields.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
            for (key, after) in after {
                match (raw.get(&key), before.get(&key)) {
                    (Some(raw), Some(before)) => fields.insert(key, with_edits(raw, before, after)),
                    (None, Some(before)) if *before == after => None,
                    _ => fields.insert(key, after),
                };
            }
            fields.into()
        }
        (Value::Array(raw), Value::Array(before), Value::Array(after))
            if raw.len() == before.len() =>
        {
            let sources = sources(before, &after);
            let item = |(item, source): (Value, Option<usize>)| match source {
                // A set type may have put scalars in another order.
                Some(at) if item.is_object() => with_edits(&raw[at], &before[at], item),
                _ => item,
            };
            after.into_iter().zip(sources).map(item).collect()
        }
        (_, _, after) => after,
    }
}

/// For each item of `after`, the one of `before` that it is: an equal one, or else one of the same
/// name, or else the one in its place. None is taken twice.
fn sources(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let is_same: [&dyn Fn(usize, usize) -> bool; 3] = [
        &|was, now| before[was] == after[now],
        &|was, now| before[was]["name"].is_string() && before[was]["name"] == after[now]["name"],
        &|was, now| {
            was == now && before.len() == after.len() && before[was]["name"] == after[now]["name"]
        },
    ];
    let (mut sources, mut is_taken) = (vec![None; after.len()], vec![false; before.len()]);
    for is_same in is_same {
        for (now, source) in sources.iter_mut().enumerate().filter(|(_, source)| source.is_none()) {
            let mut candidates = (now..before.len()).take(1).chain(0..before.len());
            *source = candidates.find(|was| !is_taken[*was] && is_same(*was, now));
            source.iter().for_each(|was| is_taken[*was] = true);
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_item_keeps_its_own_unknown_fields() {
        let raw = json!([{"name": "x", "extra": 1}, {"name": "x", "extra": 2}, {"name": "y", "extra": 3}]);
        let before = json!([{"name": "x"}, {"name": "x"}, {"name": "y"}]);
        let after = json!([{"name": "x"}, {"name": "x"}, {"name": "x"}, {"name": "y", "size": 9}]);
        let expected = json!([raw[0], raw[1], {"name": "x"}, {"name": "y", "extra": 3, "size": 9}]);
        assert_eq!(super::with_edits(&raw, &before, after), expected);
    }
}
