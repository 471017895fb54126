//! Whether a value arrived whole. A chart may add to it, but not drop or change a part.

use crdsmith_core::path::FieldPath;
use serde_json::Value;

/// The paths in `sent` of the parts that `found` lacks or has changed.
pub fn missing(sent: &Value, found: &Value) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    compare(sent, found, &FieldPath::root(), &mut paths);
    paths
}

fn compare(sent: &Value, found: &Value, path: &FieldPath, paths: &mut Vec<FieldPath>) {
    match (sent, found) {
        (Value::Object(sent), Value::Object(_)) => {
            sent.iter().for_each(|(key, value)| compare(value, &found[key], &path.key(key), paths));
        }
        (Value::Array(sent), Value::Array(found)) => {
            for (index, item) in sent.iter().enumerate() {
                paths.extend(
                    missing_in_best_match(item, found)
                        .iter()
                        .map(|inner| path.index(index).join(inner.segments())),
                );
            }
        }
        _ if is_same_scalar(sent, found) => {}
        _ => paths.push(path.clone()),
    }
}

fn missing_in_best_match(sent: &Value, items: &[Value]) -> Vec<FieldPath> {
    // A chart may take `gpu` as short for `{key: gpu, operator: Exists}`.
    let is_spelled_out = |item: &Value| {
        item.as_object().is_some_and(|keys| keys.values().any(|value| is_same_scalar(sent, value)))
    };
    if items.iter().any(is_spelled_out) {
        return Vec::new();
    }
    let keys = sent.as_object().map_or(0, |keys| keys.len());
    let is_lost_whole = |paths: &Vec<FieldPath>| {
        paths.iter().any(FieldPath::is_root)
            || (keys > 0 && paths.iter().filter(|path| path.segments().len() == 1).count() == keys)
    };
    let near = items.iter().map(|item| missing(sent, item)).filter(|paths| !is_lost_whole(paths));
    near.min_by_key(Vec::len).unwrap_or_else(|| vec![FieldPath::root()])
}

/// `quote` may turn a number into text, as an environment variable needs.
fn is_same_scalar(sent: &Value, found: &Value) -> bool {
    match (sent, found) {
        (Value::Number(sent), Value::Number(found)) => sent.as_f64() == found.as_f64(),
        (Value::Number(_) | Value::Bool(_), Value::String(found)) => {
            found.parse::<Value>().is_ok_and(|found| found == *sent)
        }
        (Value::Object(_) | Value::Array(_), _) => false,
        _ => sent == found,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_what_is_lost_and_allows_additions() {
        let sent = json!([{"key": "a", "effect": "b"}, "gpu"]);
        for (found, lost) in [
            (
                json!([{"key": "own"}, {"key": "a", "effect": "b", "more": 1}, {"key": "gpu"}]),
                vec![],
            ),
            (json!([{"key": "a"}, "gpu"]), vec!["[0].effect"]),
            (json!([{"key": "own"}]), vec!["[0]", "[1]"]),
        ] {
            assert_eq!(
                missing(&sent, &found).iter().map(ToString::to_string).collect::<Vec<_>>(),
                lost
            );
        }
        assert_eq!(missing(&sent, &Value::Null), [FieldPath::root()]);
        assert_eq!(missing(&json!(4201), &json!("4201")), []);
    }
}
