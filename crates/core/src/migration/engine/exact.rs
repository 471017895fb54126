//! Whether a value that went through a `convert` and back is still the same.

use std::sync::LazyLock;

use serde_json::Value;

use crate::apiserver::cel::{Evaluator, Expression};

/// Each holds if `self` and `parent` are two spellings of one value, such as `10m` and `600s`.
static SAME_MEANING: LazyLock<[Expression; 5]> = LazyLock::new(|| {
    [
        "duration(string(self)) == duration(string(parent))",
        "quantity(string(self)).compareTo(quantity(string(parent))) == 0",
        "timestamp(string(self)) == timestamp(string(parent))",
        "bool(self) == bool(parent)",
        "type(fromYaml(self)) in [map, list] && fromYaml(self) == fromYaml(parent)",
    ]
    .map(|source| source.to_owned().into())
});

/// Whether `b` has all that `a` has, however it is spelled.
pub fn means_the_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Value::Object(a), Value::Object(b)) => {
            let is_kept = |(key, a)| b.get(key).is_some_and(|b| means_the_same(a, b));
            a.iter().all(is_kept)
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| means_the_same(a, b))
        }
        (Value::Number(a), Value::Number(b)) => {
            (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()
        }
        _ => (SAME_MEANING.iter())
            .any(|test| Evaluator::default().run(test, a, b) == Ok(Some(true.into()))),
    }
}
